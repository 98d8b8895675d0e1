//! What tasks still hold of an agent that was made smaller under them.
//!
//! Those resources are in use, and so they count as capacity until they are released. Otherwise
//! shares and rates of use would pass 1.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::amounts::Amounts;
use super::piece::{Class, Piece};
use crate::record::{AgentId, HoldState};

#[derive(Debug, Default)]
pub struct Excess {
    /// By agent, the reservations and the lent slack that are staging or in use. What is held of
    /// the unreserved resources follows from what is free, which costs a plain hold nothing.
    held: FxHashMap<AgentId, BTreeMap<(usize, Class, bool), i64>>,
    /// Only the agents that have any excess.
    counted: FxHashMap<AgentId, Vec<Piece>>,
    stale: Vec<AgentId>,
}

impl Excess {
    pub fn note_total(&mut self, agent: AgentId) {
        self.stale.push(agent);
    }

    /// Nothing can be launched beyond an agent's total, so a hold can only change an excess that is
    /// there already.
    #[inline]
    pub fn note_hold(&mut self, agent: AgentId) {
        if !self.counted.is_empty() && self.counted.contains_key(&agent) {
            self.stale.push(agent);
        }
    }

    pub fn count_piece(&mut self, agent: AgentId, state: HoldState, piece: Piece) {
        if state != HoldState::Offered && matches!(piece.class, Class::Reserved(_) | Class::Slack) {
            let key = (piece.resource, piece.class, state == HoldState::Staging);
            *self.held.entry(agent).or_default().entry(key).or_default() += piece.amount;
        }
    }

    #[inline]
    pub fn next_stale(&mut self) -> Option<AgentId> {
        self.stale.pop()
    }

    /// Works an agent's excess out anew from its total and from what its firm holds leave `free`.
    /// Gives the pieces by which that changes the capacity.
    pub fn recompute(&mut self, agent: AgentId, total: &[Piece], free: &Amounts) -> Vec<Piece> {
        let before = self.counted.remove(&agent).unwrap_or_default();
        let excess = self.find(agent, total, free);
        let undone = before.into_iter().map(|piece| piece.times(-1));
        let changes = undone.chain(excess.iter().copied()).collect();
        if !excess.is_empty() {
            self.counted.insert(agent, excess);
        }
        changes
    }

    fn find(&self, agent: AgentId, total: &[Piece], free: &Amounts) -> Vec<Piece> {
        let mut spare = BTreeMap::<(usize, Class), i64>::new();
        free.each(|resource, amount| _ = spare.insert((resource, Class::Unreserved), amount));
        let mut set_apart = |resource, class, amount: i64| {
            *spare.entry((resource, class)).or_default() += amount;
            *spare.entry((resource, Class::Unreserved)).or_default() -= amount;
        };
        for piece in total.iter().filter(|piece| matches!(piece.class, Class::Reserved(_))) {
            set_apart(piece.resource, piece.class, piece.amount);
        }
        let mut room_for_tenants = free.clone();
        for (&(resource, class, is_staging), &amount) in self.held.get(&agent).into_iter().flatten()
        {
            if class == Class::Slack {
                room_for_tenants.add(resource, -amount);
            } else {
                set_apart(resource, class, -amount);
                // An owner that has not started may be waiting for a tenant to leave.
                room_for_tenants.add(resource, if is_staging { amount } else { 0 });
            }
        }
        let short = spare.into_iter().filter(|(_, amount)| *amount < 0);
        let mut excess: Vec<_> = short
            .map(|((resource, class), amount)| Piece { resource, amount: -amount, class })
            .collect();
        excess.iter().for_each(|piece| room_for_tenants.add(piece.resource, piece.amount));
        room_for_tenants.each(|resource, amount| {
            if amount < 0 {
                excess.push(Piece { resource, amount: -amount, class: Class::Unreserved });
            }
        });
        excess
    }
}
