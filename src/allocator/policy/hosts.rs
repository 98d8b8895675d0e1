//! The agents as a policy sees them, kept from cycle to cycle and grouped by their room.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap, VecDeque};

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::Host;
use crate::allocator::agent::{AgentView, Agents};
use crate::record::AgentId;
use crate::resources::Quantities;

/// The hosts that have the same total and the same free amounts.
#[derive(Default)]
struct Class {
    /// Where they stand in this cycle's order, ascending.
    positions: VecDeque<u32>,
    is_in_cycle: bool,
}

#[derive(Default)]
pub(in crate::allocator) struct Hosts {
    /// Each agent's host, by agent id.
    table: Vec<Host>,
    /// Each agent's index in `classes`.
    class_of: Vec<usize>,
    /// Each agent's index in `order`. It is stale unless `order` has the agent at that index.
    positions: Vec<u32>,
    /// By total and by what is free.
    classes: IndexMap<(Quantities, Quantities), Class, FxBuildHasher>,
    classes_in_cycle: Vec<usize>,
    /// The agents of this cycle.
    order: Vec<AgentId>,
    with_offers: BTreeSet<AgentId>,
}

impl Hosts {
    /// Takes in the changes to agents since the last cycle, and leaves no host in the order.
    pub fn catch_up(&mut self, agents: &mut Agents) {
        self.order.clear();
        for index in self.classes_in_cycle.drain(..) {
            self.classes[index].positions.clear();
            self.classes[index].is_in_cycle = false;
        }
        // Classes that have lost all their hosts are dropped by starting afresh.
        if self.classes.len() > 2 * self.table.len() + 64 {
            *self = Self::default();
        }
        let known = self.table.len();
        self.class_of.resize(agents.len(), 0);
        self.positions.resize(agents.len(), 0);
        let new = (known..agents.len()).map(AgentId::from_index);
        for id in new.chain(agents.take_changed()) {
            self.enter(agents.get(id));
        }
    }

    fn enter(&mut self, agent: AgentView<'_>) {
        let (total, free) = (agent.total.quantities(), agent.free().quantities());
        let class = self.classes.entry((total.clone(), free.clone()));
        self.class_of[agent.id.index()] = class.index();
        class.or_default();
        let info = agent.info.clone().unwrap_or_default();
        let host = Host { agent: agent.id, info, total, free };
        match self.table.get_mut(agent.id.index()) {
            Some(known) => *known = host,
            None => self.table.push(host),
        }
        if agent.offers().next().is_some() {
            self.with_offers.insert(agent.id);
        } else {
            self.with_offers.remove(&agent.id);
        }
    }

    /// The agents on which something is on offer, by id.
    pub fn with_offers(&self) -> impl Iterator<Item = AgentId> {
        self.with_offers.iter().copied()
    }

    /// Makes these the agents of the cycle.
    pub fn begin(&mut self, order: &[AgentId]) {
        self.order.extend_from_slice(order);
        for (position, &agent) in (0..).zip(order) {
            self.positions[agent.index()] = position;
            self.positions_like(agent).push_back(position);
        }
    }

    /// The positions in the class of this agent, which is part of the cycle from now on.
    #[inline]
    fn positions_like(&mut self, agent: AgentId) -> &mut VecDeque<u32> {
        let index = self.class_of[agent.index()];
        let class = &mut self.classes[index];
        if !std::mem::replace(&mut class.is_in_cycle, true) {
            self.classes_in_cycle.push(index);
        }
        &mut class.positions
    }

    pub fn is_in_cycle(&self, agent: AgentId) -> bool {
        let position = self.positions.get(agent.index());
        position.is_some_and(|position| self.order.get(*position as usize) == Some(&agent))
    }

    /// Takes in a grant on an agent of the cycle.
    pub fn update(&mut self, agent: AgentView<'_>) {
        let position = self.positions[agent.id.index()];
        let before = self.positions_like(agent.id);
        before.remove(before.partition_point(|other| *other < position));
        self.enter(agent);
        let after = self.positions_like(agent.id);
        after.insert(after.partition_point(|other| *other < position), position);
    }

    /// Whether what is free on some host of the cycle passes a test.
    pub fn any(&self, test: impl Fn(&Quantities) -> bool) -> bool {
        let mut classes = self.classes_in_cycle.iter().filter_map(|it| self.classes.get_index(*it));
        classes.any(|((_, free), class)| !class.positions.is_empty() && test(free))
    }

    /// The hosts of the cycle in its order, from this position on.
    pub fn starting_at(&self, position: usize) -> impl Iterator<Item = &Host> {
        InOrder {
            agents: self.order.get(position..).unwrap_or_default().iter(),
            table: &self.table,
        }
    }

    /// The hosts of the cycle from position `start` on, by ascending key; equal keys keep the cycle's
    /// order. The key must depend on a host's amounts alone, and is `None` for a host to leave out.
    pub fn ranked<K: Ord>(
        &self,
        start: usize,
        key: impl Fn(&Host) -> Option<K>,
    ) -> impl Iterator<Item = &Host> {
        let host_at = |position: u32| &self.table[self.order[position as usize].index()];
        let firsts = self.classes_in_cycle.iter().filter_map(|&class| {
            let positions = &self.classes[class].positions;
            let index = positions.partition_point(|position| (*position as usize) < start);
            let position = *positions.get(index)?;
            Some(Reverse((key(host_at(position))?, position, class, index)))
        });
        let mut heap: BinaryHeap<_> = firsts.collect();
        std::iter::from_fn(move || {
            let Reverse((key, position, class, index)) = heap.pop()?;
            if let Some(&next) = self.classes[class].positions.get(index + 1) {
                heap.push(Reverse((key, next, class, index + 1)));
            }
            Some(host_at(position))
        })
    }
}

/// Unlike a `map`, it jumps to its `nth` host, which a policy in Python asks for at every access.
struct InOrder<'a> {
    agents: std::slice::Iter<'a, AgentId>,
    table: &'a [Host],
}

impl<'a> Iterator for InOrder<'a> {
    type Item = &'a Host;

    fn next(&mut self) -> Option<&'a Host> {
        self.agents.next().map(|agent| &self.table[agent.index()])
    }

    fn nth(&mut self, skipped: usize) -> Option<&'a Host> {
        self.agents.nth(skipped).map(|agent| &self.table[agent.index()])
    }
}
