//! Asking a sorter for its order on one agent. Nothing is changed or kept.

use std::cell::OnceCell;

use super::simple::Drf;
use super::{Contender, Sorter};
use crate::allocator::Allocator;
use crate::allocator::client::ClientId;
use crate::allocator::cycle::{Clock, Stage};
use crate::allocator::shares::{Kind, NodeId, Shares};
use crate::engine::{KeyedRandom, Time};
use crate::record::{AgentId, RoleId};
use crate::resources::{Quantities, Scalar};

pub(in crate::allocator) struct SorterView<'a> {
    pub(super) allocator: &'a Allocator,
    pub(super) tree: &'a Shares,
    pub(super) now: Time,
    sorter: &'a dyn Sorter,
    random_key: [u64; 2],
    exhausted: OnceCell<Quantities>,
    relative_weights: OnceCell<Vec<f64>>,
}

impl<'a> SorterView<'a> {
    pub fn new(allocator: &'a Allocator, clock: Clock, stage: Stage, agent: AgentId) -> Self {
        Self {
            allocator,
            tree: allocator.tree(stage),
            now: clock.now,
            sorter: allocator.sorter.as_deref().unwrap_or(&Drf),
            random_key: [clock.random(stage).bits(), agent.index() as u64],
            exhausted: OnceCell::new(),
            relative_weights: OnceCell::new(),
        }
    }

    /// The roles that have an active framework of their own, in the order that they are served.
    pub fn order_roles(&self) -> Vec<RoleId> {
        let mut leaves = Vec::new();
        self.gather_leaves(NodeId::ROOT, &mut leaves);
        if self.sorter.is_flat() {
            self.sort(&mut leaves);
        }
        let roles = leaves.into_iter().filter_map(|leaf| match self.tree.node(leaf).kind {
            Kind::Role(role) | Kind::Own(role) => Some(role),
            Kind::Root | Kind::Client(_) => None,
        });
        roles.collect()
    }

    /// The active frameworks of a role, in the order that they are served.
    pub fn order_clients(&self, role: RoleId) -> Vec<ClientId> {
        let mut nodes = self.active_children(self.allocator.roles[role].own);
        self.sort(&mut nodes);
        nodes.into_iter().filter_map(|node| self.tree.member(node).sole).collect()
    }

    fn gather_leaves(&self, node: NodeId, leaves: &mut Vec<NodeId>) {
        let mut children = self.active_children(node);
        if !self.sorter.is_flat() {
            self.sort(&mut children);
        }
        for child in children {
            let below = self.tree.node(child);
            match below.kind {
                Kind::Role(role) if below.children != [self.allocator.roles[role].own] => {
                    self.gather_leaves(child, leaves);
                }
                _ => leaves.push(child),
            }
        }
    }

    fn active_children(&self, node: NodeId) -> Vec<NodeId> {
        let children = self.tree.node(node).children.iter().copied();
        children.filter(|child| self.tree.node(*child).active > 0).collect()
    }

    /// The sort is stable, and the nodes come in the order of their names.
    fn sort(&self, nodes: &mut Vec<NodeId>) {
        if nodes.len() < 2 {
            return;
        }
        let keyed = nodes.drain(..).map(|node| {
            let key = self.sorter.key(&Contender { view: self, node });
            // The sign of a NaN differs between machines; adding zero turns -0 into 0.
            let key = if key.is_nan() { f64::INFINITY } else { key + 0.0 };
            (key, self.tree.account(node).grants, node)
        });
        let mut keyed: Vec<_> = keyed.collect();
        keyed.sort_by(|left, right| left.0.total_cmp(&right.0).then(left.1.cmp(&right.1)));
        nodes.extend(keyed.into_iter().map(|(_, _, node)| node));
    }

    pub(super) fn random(&self, node: NodeId) -> f64 {
        KeyedRandom::new(&[self.random_key[0], self.random_key[1], node.index() as u64]).unit()
    }

    pub(super) fn relative_weight(&self, node: NodeId) -> f64 {
        self.relative_weights.get_or_init(|| self.tree.relative_weights())[node.index()]
    }

    /// The exhausted resources, each with the least that a waiting task needs of it.
    pub(super) fn exhausted(&self) -> &Quantities {
        self.exhausted.get_or_init(|| {
            let free = self.tree.pool() - &self.tree.account(NodeId::ROOT).held;
            let mut least = Quantities::default();
            let frameworks = self.allocator.frameworks.iter();
            for framework in frameworks.filter(|known| known.present && known.demand.count > 0) {
                for (name, amount) in framework.demand.task.quantities().iter() {
                    if least.get(name) == Scalar::ZERO || amount < least.get(name) {
                        least.set(name, amount);
                    }
                }
            }
            let mut exhausted = Quantities::default();
            // Names outside the pool, such as ports, are never counted as exhausted.
            for (name, _) in self.tree.pool().iter() {
                // What is used up is exhausted even if no task waits for it.
                let needed = least.get(name).max(Scalar::from_milli(1));
                if free.get(name) < needed {
                    exhausted.set(name, needed);
                }
            }
            exhausted
        })
    }
}
