//! Whole agents among clients that all compete at one level. Their order is kept in a tournament,
//! and the tree of shares is charged afterwards.

use super::tournament::{Entry, First, Tournament};
use super::{Renewal, note_grants, renew_answer};
use crate::allocator::agent::{Agents, Offeree};
use crate::allocator::client_set::FirstClients;
use crate::allocator::ids::{ClientId, NodeId};
use crate::allocator::rules::check_capabilities;
use crate::allocator::visit_states::VisitState;
use crate::allocator::{Allocator, BATCH, Capabilities};
use crate::record::AgentId;

#[derive(Default)]
pub(in crate::allocator) struct FlatOrder {
    tournament: Tournament,
    /// Each active client, and the node by which it competes.
    entrants: Vec<(ClientId, NodeId)>,
    /// For each capability that an agent may require, the entrants that lack it.
    lacking: [FirstClients; REQUIRABLE.len()],
}

const REQUIRABLE: [Capabilities; 2] = [Capabilities::GPU_RESOURCES, Capabilities::REGION_AWARE];

impl Allocator {
    /// Enters the active clients in the tournament, and says whether this path can serve them all.
    pub(super) fn try_flat_order(&mut self) -> bool {
        let is_flat = self.shares.active_clients() > 1
            && self.active.as_first().is_some()
            && self.sorter.is_none()
            && self.quotas.is_empty();
        if !is_flat {
            return false;
        }
        let (fork, FlatOrder { tournament, entrants, lacking }) =
            (self.shares.highest_fork(), &mut *self.flat_order);
        tournament.clear();
        entrants.clear();
        *lacking = Default::default();
        for (rank, member) in self.shares.level(fork).members().iter().enumerate() {
            let account = self.shares.account(member.node);
            let sole = member.sole.filter(|id| self.clients[id.index()].is_unconstrained);
            let Some(id) = sole else {
                return false;
            };
            let entry =
                Entry::new(id, rank, (account.held.clone(), account.grants), account.weight);
            tournament.enter(id, entry, self.shares.divisor());
            entrants.push((id, member.node));
            for (clients, required) in lacking.iter_mut().zip(REQUIRABLE) {
                if check_capabilities(self.clients[id.index()].capabilities, required).is_err() {
                    clients.insert(id);
                }
            }
        }
        true
    }

    /// Serves these agents up to the first that needs the slow path, and returns those left.
    pub(super) fn offer_in_flat_order<'a>(&mut self, visits: &'a [AgentId]) -> &'a [AgentId] {
        let (mut served, uses_tree) = (0, self.flat_order.tournament.close());
        for batch in visits.chunks(BATCH) {
            self.agents.prefetch_for_stage(batch);
            let count = if uses_tree {
                self.offer_batch_in_flat_order::<true>(batch)
            } else {
                self.offer_batch_in_flat_order::<false>(batch)
            };
            served += count;
            if count < batch.len() {
                break;
            }
        }
        for &(id, node) in &self.flat_order.entrants {
            let (entry, account) =
                (self.flat_order.tournament.entry(id), self.shares.account(node));
            let amounts = &entry.held - &account.held;
            let grants = entry.grants - account.grants;
            if grants > 0 {
                self.shares.charge_alone(node, &amounts, grants);
                let client = (id, &mut self.clients[id.index()]);
                note_grants(client, (&amounts, grants as u32), &mut self.uncharged);
            }
        }
        &visits[served..]
    }

    /// Serves these agents up to the first that needs the slow path, and counts those served.
    #[inline(never)]
    fn offer_batch_in_flat_order<const USES_TREE: bool>(&mut self, visits: &[AgentId]) -> usize {
        let Agents { hot_states, cold_states, cached_requirements, .. } = &mut self.agents;
        let (hot_states, cached_requirements) = (&mut hot_states[..], &mut cached_requirements[..]);
        let FlatOrder { tournament, lacking, .. } = &mut *self.flat_order;
        let (divisor, minimums) = (self.shares.divisor(), &self.settings.min_allocatable[..]);
        for (index, &id) in visits.iter().enumerate() {
            if !self.visit_states.is_due(id) {
                continue;
            }
            let (hot, cached) = (&mut hot_states[id.index()], &mut cached_requirements[id.index()]);
            let mut refusers = FirstClients::default();
            let requires = if let Some(requires) = cached.filter(|_| hot.offeree == Offeree::NOBODY)
            {
                requires
            } else {
                let renewal =
                    Renewal { grants: &self.grants, minimums, blocked: &mut self.blocked };
                let Some(requires) =
                    renew_answer(id, (hot, &mut cold_states[id.index()]), cached, renewal)
                else {
                    return index;
                };
                refusers = self.blocked.first;
                requires
            };
            if requires != Capabilities::NONE {
                let unfit = lacking.iter().zip(REQUIRABLE).filter(|(_, it)| requires.has(*it));
                unfit.for_each(|(clients, _)| refusers.add_all(*clients));
            }
            refusers.add_all(hot.refused_by);
            let offeree = match tournament.first::<USES_TREE>(refusers) {
                First::Is(offeree) => offeree,
                First::TooManyRefused => return index,
                First::AllRefused => {
                    self.visit_states.set(id, VisitState::Asleep);
                    continue;
                }
            };
            tournament.grant::<USES_TREE>(offeree, &hot.free_or_offered, divisor);
            hot.offeree = Offeree::of_whole(offeree);
            self.visit_states.set(id, VisitState::Absent);
            self.grants.add_hot(offeree, id);
        }
        visits.len()
    }
}
