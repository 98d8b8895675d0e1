//! Asking a sorter for its order on one agent. Nothing is changed or kept.

use std::cell::OnceCell;

use smallvec::SmallVec;

use super::simple::Drf;
use super::{Contender, Sorter};
use crate::allocator::Allocator;
use crate::allocator::ids::{ClientId, NodeId};
use crate::allocator::shares::{Kind, Shares};
use crate::allocator::stage::{Clock, Stage};
use crate::engine::KeyedRandom;
use crate::record::{AgentId, RoleId};
use crate::resources::{Quantities, Scalar};

/// Siblings are mostly few, and then their order needs no heap.
type List<T> = SmallVec<[T; 16]>;

pub(in crate::allocator) struct SorterView<'a> {
    pub(super) allocator: &'a Allocator,
    pub(super) tree: &'a Shares,
    pub(super) clock: Clock,
    stage: Stage,
    agent: AgentId,
    sorter: &'a dyn Sorter,
    /// Keyed on first use, since few sorters ask for random numbers.
    random: OnceCell<KeyedRandom>,
    exhausted: OnceCell<Quantities>,
}

impl<'a> SorterView<'a> {
    pub fn new(allocator: &'a Allocator, clock: Clock, stage: Stage, agent: AgentId) -> Self {
        Self {
            allocator,
            tree: allocator.tree(stage),
            clock,
            stage,
            agent,
            sorter: allocator.sorter.as_deref().unwrap_or(&Drf),
            random: OnceCell::new(),
            exhausted: OnceCell::new(),
        }
    }

    /// The roles that have an active framework of their own, in the order that they are served. A
    /// role is left out if its only active client fails `is_open`, which saves computing its key.
    pub fn order_roles(&self, is_open: &impl Fn(ClientId) -> bool) -> List<RoleId> {
        let mut roles = List::new();
        self.find_in_roles::<()>(NodeId::ROOT, is_open, &mut |role| {
            roles.push(role);
            None
        });
        roles
    }

    /// The active and open frameworks of a role, in the order that they are served.
    pub fn order_clients(
        &self,
        role: RoleId,
        is_open: &impl Fn(ClientId) -> bool,
    ) -> List<ClientId> {
        let mut clients = List::new();
        self.find_in_clients::<()>(role, is_open, |client| {
            clients.push(client);
            None
        });
        clients
    }

    /// The open client that is served first.
    #[inline]
    pub fn first_client(&self, is_open: &impl Fn(ClientId) -> bool) -> Option<ClientId> {
        self.find_in_roles(NodeId::ROOT, is_open, &mut |role| {
            self.find_in_clients(role, is_open, Some)
        })
    }

    /// The first answer of `ask` for the roles below a node, taken in their order.
    fn find_in_roles<T>(
        &self,
        node: NodeId,
        is_open: &impl Fn(ClientId) -> bool,
        ask: &mut impl FnMut(RoleId) -> Option<T>,
    ) -> Option<T> {
        let mut nodes = List::new();
        self.gather(node, self.sorter.is_flat(), is_open, &mut nodes);
        self.find_in_order(&nodes, |child| match self.tree.node(child).kind {
            _ if self.has_sub_roles(child) => self.find_in_roles(child, is_open, ask),
            Kind::Role(role) | Kind::Own(role) => ask(role),
            Kind::Root | Kind::Client(_) => None,
        })
    }

    #[inline]
    fn find_in_clients<T>(
        &self,
        role: RoleId,
        is_open: &impl Fn(ClientId) -> bool,
        mut ask: impl FnMut(ClientId) -> Option<T>,
    ) -> Option<T> {
        let own = self.allocator.roles[role].own;
        if let Some(client) = self.tree.node(own).sole_client() {
            return Some(client).filter(|client| is_open(*client)).and_then(ask);
        }
        let mut nodes = List::new();
        self.gather(own, false, is_open, &mut nodes);
        self.find_in_order(&nodes, |node| ask(self.tree.node(node).sole_client()?))
    }

    /// Lists a node's active and open children by name. With `flattens`, a role that has sub-roles
    /// is replaced by what is below it.
    fn gather(
        &self,
        node: NodeId,
        flattens: bool,
        is_open: &impl Fn(ClientId) -> bool,
        nodes: &mut List<NodeId>,
    ) {
        let children = &self.tree.node(node).children;
        // No branch depends on a filter, because the processor cannot predict who has refused.
        for chunk in children.chunks(u64::BITS as usize) {
            let mut open = 0u64;
            for (bit, &id) in chunk.iter().enumerate() {
                let child = self.tree.node(id);
                open |= u64::from(child.sole_client().map_or(child.active > 0, is_open)) << bit;
            }
            while open != 0 {
                let id = chunk[open.trailing_zeros() as usize];
                open &= open - 1;
                if flattens && self.has_sub_roles(id) {
                    self.gather(id, flattens, is_open, nodes);
                } else {
                    nodes.push(id);
                }
            }
        }
    }

    #[inline]
    fn has_sub_roles(&self, id: NodeId) -> bool {
        let node = self.tree.node(id);
        matches!(node.kind, Kind::Role(role) if node.children != [self.allocator.roles[role].own])
    }

    /// The first answer of `ask` for these nodes, taken by key and then by grants. They arrive in
    /// the order of their names, which breaks the remaining ties.
    #[inline]
    fn find_in_order<T>(
        &self,
        nodes: &[NodeId],
        mut ask: impl FnMut(NodeId) -> Option<T>,
    ) -> Option<T> {
        if nodes.len() < 2 {
            return ask(*nodes.first()?);
        }
        let mut keyed = List::new();
        for &node in nodes {
            keyed.push((self.rank(node), node));
        }
        // The first mostly answers, and then the others need no sorting.
        let (_, first) = *keyed.iter().min_by_key(|(rank, _)| *rank)?;
        ask(first).or_else(|| {
            keyed.sort_by_key(|(rank, _)| *rank);
            keyed[1..].iter().find_map(|(_, node)| ask(*node))
        })
    }

    /// A node's key and its grants, as one number that orders as the pair does.
    #[inline]
    fn rank(&self, node: NodeId) -> u128 {
        let key = self.sorter.key(&Contender { view: self, node });
        // The sign of a NaN differs between machines; adding zero turns -0 into 0.
        let key = if key.is_nan() { f64::INFINITY } else { key + 0.0 };
        // Doubles order as their bits do, once the negative ones are inverted and put first.
        let bits = if key < 0.0 { !key.to_bits() } else { key.to_bits() | 1 << 63 };
        u128::from(bits) << 64 | u128::from(self.tree.account(node).grants)
    }

    pub(super) fn random(&self, node: NodeId) -> f64 {
        let Self { clock, stage, agent, .. } = *self;
        let generator = || KeyedRandom::new(&[clock.random(stage).bits(), agent.index() as u64]);
        self.random.get_or_init(generator).clone().keyed(node.index() as u64).unit()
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
