//! The tree of shares: Mesos's role sorter and all its framework sorters in one.
//!
//! Below a role's node are its sub-roles and one node, named `.`, for the role's own frameworks.
//! That node is Mesos's virtual leaf. It affects the order only where the role has sub-roles.

use std::cell::OnceCell;

use super::ids::{ClientId, NodeId};
use super::level::{Level, Member};
use super::minimums::Minimums;
use crate::record::RoleId;
use crate::resources::{Quantities, Scalar, ShareDivisor};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Root,
    Role(RoleId),
    /// The frameworks of a role, as against its sub-roles.
    Own(RoleId),
    Client(ClientId),
}

/// What must be done to a node's level before it is walked.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Repair {
    None,
    Sort,
    Fill,
}

/// The figures of a node that every grant and recovery changes.
pub(super) struct Account {
    pub held: Quantities,
    pub grants: u64,
    pub weight: f64,
    pub parent: NodeId,
    repair: Repair,
}

impl Account {
    #[inline(always)]
    fn share(&self, divisor: &ShareDivisor) -> f64 {
        let share = divisor.share(&self.held);
        if self.weight == 1.0 { share } else { share / self.weight }
    }

    #[inline(always)]
    fn sort_key(&self, divisor: &ShareDivisor) -> (f64, u64) {
        (self.share(divisor), self.grants)
    }
}

pub(super) struct Node {
    pub kind: Kind,
    pub name: String,
    /// The children that are in the tree now, in the order of their names.
    pub children: Vec<NodeId>,
    /// How many active clients are at or below the node.
    pub active: u32,
    /// The exclusive or of those clients' ids, which is the client's id when there is just one.
    active_ids: u32,
}

impl Node {
    /// The only active client at or below it, if there is just one.
    #[inline]
    pub fn sole_client(&self) -> Option<ClientId> {
        (self.active == 1).then_some(ClientId(self.active_ids))
    }
}

pub(super) struct Shares {
    accounts: Vec<Account>,
    levels: Vec<Level>,
    nodes: Vec<Node>,
    pool: Quantities,
    excluded: Vec<String>,
    /// The pool without the excluded names.
    divisor: ShareDivisor,
    pool_changed: bool,
    /// Computed on first use after the tree or a weight changes.
    relative_weights: OnceCell<RelativeWeights>,
}

struct RelativeWeights {
    by_node: Vec<f64>,
    /// Whether it is the same for the frameworks of each role together.
    are_equal_for_roles: bool,
}

impl Shares {
    pub fn new(excluded: &[String]) -> Self {
        let mut shares = Self {
            accounts: Vec::new(),
            levels: Vec::new(),
            nodes: Vec::new(),
            pool: Quantities::default(),
            excluded: excluded.to_vec(),
            divisor: ShareDivisor::new(Quantities::default()),
            pool_changed: false,
            relative_weights: OnceCell::new(),
        };
        shares.create(Kind::Root, NodeId::ROOT);
        shares
    }

    /// The id that the next node will have.
    pub fn next_id(&self) -> NodeId {
        NodeId(self.nodes.len() as u32)
    }

    /// Makes a node, which is not yet among its parent's children.
    pub fn create(&mut self, kind: Kind, parent: NodeId) {
        let held = Quantities::default();
        self.accounts.push(Account { held, grants: 0, weight: 1.0, parent, repair: Repair::Fill });
        self.levels.push(Level::default());
        self.relative_weights.take();
        let (name, children) = (String::new(), Vec::new());
        self.nodes.push(Node { kind, name, children, active: 0, active_ids: 0 });
    }

    /// Puts a node into the tree, inactive and with no grants counted.
    pub fn attach(&mut self, id: NodeId, name: &str) {
        let parent = self.account(id).parent.index();
        let precedes = |other: &NodeId| (&*self.node(*other).name, *other) < (name, id);
        let position = self.nodes[parent].children.partition_point(precedes);
        self.nodes[parent].children.insert(position, id);
        name.clone_into(&mut self.nodes[id.index()].name);
        self.accounts[id.index()].grants = 0;
        self.relative_weights.take();
    }

    /// Takes out a node that is inactive and holds nothing.
    pub fn detach(&mut self, id: NodeId) {
        let parent = self.account(id).parent.index();
        self.nodes[parent].children.retain(|child| *child != id);
        self.relative_weights.take();
    }

    #[inline]
    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id.index()]
    }

    #[inline]
    pub fn account(&self, id: NodeId) -> &Account {
        &self.accounts[id.index()]
    }

    #[inline]
    pub fn active_clients(&self) -> u32 {
        self.nodes[0].active
    }

    pub fn pool(&self) -> &Quantities {
        &self.pool
    }

    /// The pool without the names that are excluded from fair sharing.
    pub fn counted_pool(&self) -> &Quantities {
        self.divisor.total()
    }

    pub fn change_pool(&mut self, removed: &Quantities, added: &Quantities) {
        if removed != added {
            self.pool -= removed;
            self.pool += added;
            let mut counted = self.pool.clone();
            self.excluded.iter().for_each(|name| counted.set(name, Scalar::ZERO));
            self.divisor = ShareDivisor::new(counted);
            self.pool_changed = true;
        }
    }

    pub fn set_weight(&mut self, id: NodeId, weight: f64) {
        self.accounts[id.index()].weight = weight;
        self.relative_weights.take();
        self.mark_unsorted(id);
    }

    pub fn copy_grants(&mut self, from: NodeId, to: NodeId) {
        self.accounts[to.index()].grants = self.account(from).grants;
        self.mark_unsorted(to);
    }

    pub fn set_active(&mut self, id: NodeId, client: ClientId, active: bool) {
        if (self.node(id).active > 0) == active {
            return;
        }
        let mut at = id;
        loop {
            let node = &mut self.nodes[at.index()];
            node.active = if active { node.active + 1 } else { node.active - 1 };
            node.active_ids ^= client.0;
            self.accounts[at.index()].repair = Repair::Fill;
            if at == NodeId::ROOT {
                return;
            }
            at = self.account(at).parent;
        }
    }

    /// Changes the account of a node and of each above it.
    #[inline(always)]
    fn upwards(&mut self, id: NodeId, change: impl Fn(&mut Account)) {
        let mut at = id;
        loop {
            let account = &mut self.accounts[at.index()];
            change(account);
            if at == NodeId::ROOT {
                return;
            }
            at = account.parent;
        }
    }

    /// Adds to what a node and its ancestors hold, and to their counts of grants. The caller must
    /// then restore the order with [`demote`](Self::demote) or
    /// [`mark_unsorted`](Self::mark_unsorted).
    #[inline(always)]
    pub fn charge(&mut self, id: NodeId, amounts: &Quantities, grants: u64) {
        self.upwards(id, |account| {
            account.held.add_bounded(amounts);
            account.grants += grants;
        });
    }

    /// Charges one grant to `child` alone and moves it back in the level of `id`, if the child has
    /// an active sibling. Otherwise its share decides no order, and `charge_if_uncontested` adds it
    /// later.
    #[inline(always)]
    pub fn charge_if_contested(
        &mut self,
        id: NodeId,
        position: usize,
        child: NodeId,
        amounts: &Quantities,
    ) {
        let level = &mut self.levels[id.index()];
        if level.is_contested() {
            let account = &mut self.accounts[child.index()];
            account.held.add_bounded(amounts);
            account.grants += 1;
            level.demote(position, account.sort_key(&self.divisor));
        }
    }

    /// Charges an active node and its ancestors, but skips each that has an active sibling. The
    /// fast paths have charged those already.
    pub fn charge_if_uncontested(&mut self, mut id: NodeId, amounts: &Quantities, grants: u64) {
        loop {
            let account = &mut self.accounts[id.index()];
            if self.nodes[id.index()].active == self.nodes[account.parent.index()].active {
                account.held.add_bounded(amounts);
                account.grants += grants;
            }
            if id == NodeId::ROOT {
                return;
            }
            id = account.parent;
        }
    }

    #[inline(always)]
    pub fn refund(&mut self, id: NodeId, amounts: &Quantities) {
        self.upwards(id, |account| {
            account.held.subtract_part(amounts);
            account.repair = account.repair.max(Repair::Sort);
        });
    }

    /// What a node holds, to be changed without the nodes above it.
    pub fn held_mut(&mut self, id: NodeId) -> &mut Quantities {
        &mut self.accounts[id.index()].held
    }

    /// Marks the levels above a node to be sorted before their next walk.
    pub fn mark_unsorted(&mut self, id: NodeId) {
        let parent = self.account(id).parent;
        self.upwards(parent, |account| account.repair = account.repair.max(Repair::Sort));
    }

    /// The dominant share of a node, divided by its weight.
    #[inline(always)]
    pub fn share(&self, id: NodeId) -> f64 {
        self.account(id).share(&self.divisor)
    }

    #[inline]
    pub fn sort_key(&self, id: NodeId) -> (f64, u64) {
        self.account(id).sort_key(&self.divisor)
    }

    /// A node's part of all weight, with each node's part divided among its children by their
    /// weights.
    #[inline]
    pub fn relative_weight(&self, id: NodeId) -> f64 {
        self.relative_weights.get_or_init(|| self.divide_weight()).by_node[id.index()]
    }

    /// Whether the frameworks of each role together have the same relative weight.
    #[inline]
    pub fn have_roles_equal_weights(&self) -> bool {
        self.relative_weights.get_or_init(|| self.divide_weight()).are_equal_for_roles
    }

    /// Computes every relative weight. A node is created after its parent, so one pass suffices.
    fn divide_weight(&self) -> RelativeWeights {
        let mut parts = vec![0.0; self.nodes.len()];
        parts[NodeId::ROOT.index()] = 1.0;
        for (index, node) in self.nodes.iter().enumerate() {
            let weight = |child: &NodeId| self.account(*child).weight;
            let all: f64 = node.children.iter().map(weight).sum();
            for child in &node.children {
                parts[child.index()] = parts[index] * weight(child) / all;
            }
        }
        let nodes = self.nodes.iter().zip(&parts);
        let in_use = nodes
            .filter(|(node, _)| matches!(node.kind, Kind::Own(_)) && !node.children.is_empty());
        let weights: Vec<_> = in_use.map(|(_, part)| *part).collect();
        let are_equal_for_roles = weights.iter().all(|weight| *weight == weights[0]);
        RelativeWeights { by_node: parts, are_equal_for_roles }
    }

    #[inline]
    pub fn member(&self, id: NodeId) -> Member {
        let node = self.node(id);
        let inner = match node.children[..] {
            [only] if matches!(node.kind, Kind::Role(_)) => only,
            _ => id,
        };
        Member { node: id, inner, sole: node.sole_client(), within_limit: Minimums::ALL }
    }

    /// Records which minimums the quota limit of the top-level role at `position` leaves room for.
    /// With none, the role leaves the order. [`restore_root`](Self::restore_root) undoes both.
    pub fn narrow_in_root(&mut self, position: usize, within_limit: Minimums) {
        let level = &mut self.levels[NodeId::ROOT.index()];
        if within_limit == Minimums::NONE {
            level.remove(position)
        } else {
            level.narrow(position, within_limit)
        }
    }

    pub fn restore_root(&mut self) {
        self.accounts[NodeId::ROOT.index()].repair = Repair::Fill;
    }

    /// Marks every level as unsorted if the pool has changed, since that changes every share. Call
    /// it before the first walk of a stage.
    pub fn begin_stage(&mut self) {
        if std::mem::take(&mut self.pool_changed) {
            for account in &mut self.accounts {
                account.repair = account.repair.max(Repair::Sort);
            }
        }
    }

    /// Brings the order of a node's active children up to date.
    #[inline(always)]
    pub fn prepare(&mut self, id: NodeId) {
        if self.account(id).repair != Repair::None {
            self.repair(id);
        }
    }

    #[inline(never)]
    fn repair(&mut self, id: NodeId) {
        self.refill(id);
        let Self { levels, accounts, divisor, .. } = self;
        levels[id.index()].sort(|child| accounts[child.index()].sort_key(divisor));
        accounts[id.index()].repair = Repair::None;
    }

    /// Brings the members of a node's level up to date, but not their order.
    fn refill(&mut self, id: NodeId) {
        if self.account(id).repair == Repair::Fill {
            let mut level = std::mem::take(&mut self.levels[id.index()]);
            let active =
                self.node(id).children.iter().filter(|child| self.node(**child).active > 0);
            level.fill(active.map(|child| self.member(*child)));
            self.levels[id.index()] = level;
            self.accounts[id.index()].repair = Repair::Sort;
        }
    }

    /// The highest node that has several active children. There must be several active clients.
    pub fn highest_fork(&mut self) -> NodeId {
        let mut node = NodeId::ROOT;
        loop {
            self.refill(node);
            match self.level(node).members() {
                [only] => node = only.inner,
                _ => return node,
            }
        }
    }

    /// Charges a node but not its ancestors, and marks the levels above it as unsorted.
    pub fn charge_alone(&mut self, id: NodeId, amounts: &Quantities, grants: u64) {
        let account = &mut self.accounts[id.index()];
        account.held.add_bounded(amounts);
        account.grants += grants;
        self.mark_unsorted(id);
    }

    pub fn divisor(&self) -> &ShareDivisor {
        &self.divisor
    }

    #[inline]
    pub fn level(&self, id: NodeId) -> &Level {
        &self.levels[id.index()]
    }

    /// Moves the child at this position of a node's level to its later position after a grant.
    #[inline(always)]
    pub fn demote(&mut self, id: NodeId, position: usize) {
        let level = self.level(id);
        if level.len() > 1 {
            let sort_key = self.sort_key(level.get(position).node);
            self.levels[id.index()].demote(position, sort_key);
        }
    }
}
