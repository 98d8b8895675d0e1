//! Asking a sorter for its order on one agent. Nothing is changed or kept.

use std::cell::OnceCell;

use smallvec::SmallVec;

use super::simple::Drf;
use super::{Contender, Sorter};
use crate::allocator::Allocator;
use crate::allocator::client::ClientId;
use crate::allocator::cycle::{Clock, Stage};
use crate::allocator::shares::{Kind, Node, NodeId, Shares};
use crate::engine::{KeyedRandom, Time};
use crate::record::{AgentId, RoleId};
use crate::resources::{Quantities, Scalar};

/// Siblings are mostly few, and then their order needs no heap.
type List<T> = SmallVec<[T; 16]>;

pub(in crate::allocator) struct SorterView<'a> {
    pub(super) allocator: &'a Allocator,
    pub(super) tree: &'a Shares,
    pub(super) now: Time,
    sorter: &'a dyn Sorter,
    random_key: [u64; 2],
    exhausted: OnceCell<Quantities>,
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
        }
    }

    /// The roles that have an active framework of their own, in the order that they are served. A
    /// role is left out if its only active client fails `is_open`, which saves computing its key.
    pub fn order_roles(&self, is_open: &impl Fn(ClientId) -> bool) -> List<RoleId> {
        let mut leaves = List::new();
        self.gather_leaves(NodeId::ROOT, is_open, &mut leaves);
        if self.sorter.is_flat() {
            self.sort(&mut leaves);
        }
        let roles = leaves.iter().filter_map(|leaf| match self.tree.node(*leaf).kind {
            Kind::Role(role) | Kind::Own(role) => Some(role),
            Kind::Root | Kind::Client(_) => None,
        });
        roles.collect()
    }

    /// The active and open frameworks of a role, in the order that they are served.
    pub fn order_clients(
        &self,
        role: RoleId,
        is_open: &impl Fn(ClientId) -> bool,
    ) -> List<ClientId> {
        let mut nodes = self.open_children(self.allocator.roles[role].own, is_open);
        self.sort(&mut nodes);
        nodes.iter().filter_map(|node| self.tree.node(*node).sole_client()).collect()
    }

    fn gather_leaves(
        &self,
        node: NodeId,
        is_open: &impl Fn(ClientId) -> bool,
        leaves: &mut List<NodeId>,
    ) {
        let mut children = self.open_children(node, is_open);
        if !self.sorter.is_flat() {
            self.sort(&mut children);
        }
        for &child in &children {
            let below = self.tree.node(child);
            match below.kind {
                Kind::Role(role) if below.children != [self.allocator.roles[role].own] => {
                    self.gather_leaves(child, is_open, leaves);
                }
                _ => leaves.push(child),
            }
        }
    }

    fn open_children(&self, node: NodeId, is_open: &impl Fn(ClientId) -> bool) -> List<NodeId> {
        let children = self.tree.node(node).children.iter().copied();
        let is_wanted = |node: &Node| node.active > 0 && node.sole_client().is_none_or(is_open);
        children.filter(|child| is_wanted(self.tree.node(*child))).collect()
    }

    /// Sorts by key, then by grants. The nodes arrive in the order of their names and the sort is
    /// stable, so names break the remaining ties.
    fn sort(&self, nodes: &mut [NodeId]) {
        if nodes.len() < 2 {
            return;
        }
        let keyed = nodes.iter().map(|&node| {
            let key = self.sorter.key(&Contender { view: self, node });
            // The sign of a NaN differs between machines; adding zero turns -0 into 0.
            let key = if key.is_nan() { f64::INFINITY } else { key + 0.0 };
            (key, self.tree.account(node).grants, node)
        });
        let mut keyed: List<_> = keyed.collect();
        keyed.sort_by(|left, right| left.0.total_cmp(&right.0).then(left.1.cmp(&right.1)));
        nodes.iter_mut().zip(&keyed).for_each(|(node, (.., next))| *node = *next);
    }

    pub(super) fn random(&self, node: NodeId) -> f64 {
        KeyedRandom::new(&[self.random_key[0], self.random_key[1], node.index() as u64]).unit()
    }

    /// The exhausted resources, each with the least that a waiting task needs of it.
    pub(super) fn exhausted(&self) -> &Quantities {
        self.exhausted.get_or_init(|| {
            let free = self.tree.pool() - &self.tree.account(NodeId::ROOT).held;
            let least = self.allocator.least_demand.get_or_init(|| self.least_demand());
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

    fn least_demand(&self) -> Quantities {
        let mut least = Quantities::default();
        let frameworks = self.allocator.frameworks.iter();
        for framework in frameworks.filter(|known| known.present && known.demand.count > 0) {
            for (name, amount) in framework.demand.task.quantities().iter() {
                if least.get(name) == Scalar::ZERO || amount < least.get(name) {
                    least.set(name, amount);
                }
            }
        }
        least
    }
}
