//! Taking resources apart into the plain amounts that figures are kept of.

use rustc_hash::FxHashMap;

use super::amounts::{Amounts, Form, Names, bounded};
use crate::record::{AgentId, Catalog, HoldState, RoleId};
use crate::resources::{Entry, Resources, Tenure};

/// An amount of one resource; negative when it is given back.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    pub resource: usize,
    pub amount: i64,
    pub class: Class,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    Unreserved,
    /// For this role, or for one below it that the run does not otherwise know.
    Reserved(Option<RoleId>),
    /// Lent from idle reservations, and so part of the physical capacity.
    Slack,
    /// Held by others but not consumed, and so beyond the physical capacity.
    Oversubscribed,
}

impl Class {
    pub fn is_firm(self) -> bool {
        matches!(self, Self::Unreserved | Self::Reserved(_))
    }
}

impl Piece {
    pub fn times(self, sign: i64) -> Self {
        Self { amount: self.amount * sign, ..self }
    }
}

/// Turns the names in resources into numbers.
#[derive(Debug)]
pub struct Splitter {
    pub names: Names,
    roles: FxHashMap<String, RoleId>,
}

impl Splitter {
    pub fn new(catalog: &Catalog) -> Self {
        let roles = catalog.roles.iter().enumerate();
        let roles = roles.map(|(index, role)| (role.name.clone(), RoleId::from_index(index)));
        Self { names: Names::default(), roles: roles.collect() }
    }

    /// Visits each piece, with its id if it is a copy of a shared volume.
    pub fn split(&mut self, resources: &Resources, mut visit: impl FnMut(Piece, Option<&str>)) {
        for entry in resources.entries() {
            visit(self.piece(&entry), entry.volume.filter(|_| entry.shared));
        }
    }

    /// The pieces of an agent's total, which tells what form each name has.
    pub fn total(&mut self, total: &Resources) -> Vec<Piece> {
        let piece = |entry: Entry<'_>| {
            let piece = self.piece(&entry);
            let form = entry.value.as_scalar().map_or(Form::Discrete, |_| Form::Scalar);
            self.names[piece.resource] = self.names[piece.resource].max(form);
            piece
        };
        total.entries().map(piece).collect()
    }

    /// What a task has to itself, and the firm part of that.
    #[inline]
    pub fn task(&mut self, resources: &Resources) -> Holding {
        if let Some(all) = Amounts::of_plain(resources) {
            return Holding { firm: all.clone(), all };
        }
        let mut holding = Holding::default();
        self.split(resources, |piece, shared| {
            if shared.is_none() {
                holding.all.add(piece.resource, piece.amount);
                if piece.class.is_firm() {
                    holding.firm.add(piece.resource, piece.amount);
                }
            }
        });
        holding
    }

    fn piece(&mut self, entry: &Entry<'_>) -> Piece {
        let class = match (entry.tenure, entry.role()) {
            (Tenure::Slack, _) => Class::Slack,
            (Tenure::Revocable, _) => Class::Oversubscribed,
            (Tenure::Firm, None) => Class::Unreserved,
            (Tenure::Firm, Some(role)) => Class::Reserved(self.nearest_role(role)),
        };
        let amount = bounded(entry.value.measure());
        Piece { resource: self.names.number(entry.name), amount, class }
    }

    fn nearest_role(&self, mut name: &str) -> Option<RoleId> {
        loop {
            if let Some(role) = self.roles.get(name) {
                return Some(*role);
            }
            name = name.rsplit_once('/')?.0;
        }
    }
}

/// The resources of one task, without shared volumes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Holding {
    pub all: Amounts,
    pub firm: Amounts,
}

/// Counts the copies of shared volumes, so that each volume enters each set of books once.
#[derive(Debug, Default)]
pub struct SharedVolumes(FxHashMap<(Option<usize>, AgentId, String), [i64; 3]>);

impl SharedVolumes {
    /// Notes a copy that an account, or with `None` the cluster, took or gave back. Calls `change`
    /// to move the volume to the most active state that any of its copies now has.
    pub fn count(
        &mut self,
        (account, agent, volume): (Option<usize>, AgentId, &str),
        state: HoldState,
        sign: i64,
        mut change: impl FnMut(HoldState, i64),
    ) {
        const STATES: [HoldState; 3] = [HoldState::Used, HoldState::Staging, HoldState::Offered];
        let most_active =
            |copies: &[i64; 3]| STATES.into_iter().find(|state| copies[*state as usize] > 0);
        let key = (account, agent, volume.to_owned());
        let mut copies = self.0.remove(&key).unwrap_or_default();
        if let Some(before) = most_active(&copies) {
            change(before, -1);
        }
        copies[state as usize] += sign;
        if let Some(after) = most_active(&copies) {
            change(after, 1);
            self.0.insert(key, copies);
        }
    }
}
