//! What a sorter sees of a role or a framework.

use super::SorterView;
use crate::allocator::Demand;
use crate::allocator::ids::{ClientId, NodeId};
use crate::allocator::shares::Kind;
use crate::engine::Time;
use crate::resources::{Quantities, Scalar};

/// A role or a framework, as it stands when an agent is about to be offered.
///
/// A role that has both sub-roles and frameworks competes with its sub-roles for the sake of
/// those frameworks, under its own name and with weight 1.
#[derive(Clone, Copy)]
pub struct Contender<'a> {
    pub(super) view: &'a SorterView<'a>,
    pub(super) node: NodeId,
}

impl<'a> Contender<'a> {
    /// The framework's name, or the role's full name.
    pub fn name(&self) -> &'a str {
        match self.kind() {
            Kind::Role(role) | Kind::Own(role) => self.view.allocator.role_name(role),
            Kind::Client(_) | Kind::Root => &self.view.tree.node(self.node).name,
        }
    }

    /// Whether this is a framework, in one of its roles.
    pub fn is_framework(&self) -> bool {
        matches!(self.kind(), Kind::Client(_))
    }

    /// What it holds in offers and tasks, with all below it.
    pub fn held(&self) -> &'a Quantities {
        &self.view.tree.account(self.node).held
    }

    /// What the cluster has, without the names that are excluded from fair sharing.
    pub fn total(&self) -> &'a Quantities {
        self.view.tree.counted_pool()
    }

    /// The fraction of one resource that it holds.
    pub fn share_of(&self, name: &str) -> f64 {
        match self.total().get(name) {
            Scalar::ZERO => 0.0,
            total => self.held().get(name).to_f64() / total.to_f64(),
        }
    }

    /// The largest fraction of any resource that it holds.
    pub fn dominant_share(&self) -> f64 {
        self.held().dominant_share(self.total())
    }

    /// How much of one resource its tasks and executors have had so far, with all below it, as
    /// amount times seconds. Offers do not count. It fades if `allocator.use_half_life` is set.
    pub fn used(&self, name: &str) -> f64 {
        let past_use = self.view.allocator.past_use.as_ref();
        past_use.map_or(0.0, |past_use| past_use.of(self.node, name, self.now()))
    }

    /// The largest [use so far](Self::used) of any resource, in seconds of the whole cluster as
    /// it is now.
    pub fn dominant_use(&self) -> f64 {
        let seconds = self.total().iter().map(|(name, total)| self.used(name) / total.to_f64());
        seconds.fold(0.0, f64::max)
    }

    /// Its weight among its siblings. That of a framework is 1.
    pub fn weight(&self) -> f64 {
        self.view.tree.account(self.node).weight
    }

    /// Its part of the whole cluster's weight, from 0 to 1.
    pub fn relative_weight(&self) -> f64 {
        self.view.tree.relative_weight(self.node)
    }

    /// How many grants it has had.
    pub fn grants(&self) -> u64 {
        self.view.tree.account(self.node).grants
    }

    /// The sub-roles of a role, or else its frameworks.
    pub fn members(&self) -> impl Iterator<Item = Contender<'a>> + use<'a> {
        let view = self.view;
        let mut children = &view.tree.node(self.node).children[..];
        if let [only] = children
            && matches!(view.tree.node(*only).kind, Kind::Own(_))
        {
            children = &view.tree.node(*only).children;
        }
        children.iter().map(move |node| Contender { view, node: *node })
    }

    /// How many tasks it has waiting, with all below it. Needs [`Sorter::wants_demand`].
    ///
    /// [`Sorter::wants_demand`]: super::Sorter::wants_demand
    pub fn pending(&self) -> u64 {
        match self.kind() {
            Kind::Client(client) => self.demand_of(client).count,
            _ => self.members().fold(0, |sum, member| sum.saturating_add(member.pending())),
        }
    }

    /// Whether this resource is used up, or too little is free for any task that waits for it.
    /// Needs [`Sorter::wants_demand`].
    ///
    /// [`Sorter::wants_demand`]: super::Sorter::wants_demand
    pub fn is_exhausted(&self, name: &str) -> bool {
        self.view.exhausted().get(name) > Scalar::ZERO
    }

    /// Whether it can use nothing more: it has no task waiting that does not need an exhausted
    /// resource. Needs [`Sorter::wants_demand`].
    ///
    /// [`Sorter::wants_demand`]: super::Sorter::wants_demand
    pub fn is_blocked(&self) -> bool {
        // Clients that are not active count as blocked, so a sole active one decides for all.
        let node = self.view.tree.node(self.node);
        let Some(client) = node.sole_client() else {
            return node.active == 0 || self.members().all(|member| member.is_blocked());
        };
        let demand = self.demand_of(client);
        demand.count == 0 || !demand.task.quantities().min(self.view.exhausted()).is_empty()
    }

    /// A uniform number in [0, 1) that follows from the seed, and is new for each contender,
    /// agent and cycle.
    pub fn random(&self) -> f64 {
        self.view.random(self.node)
    }

    /// The time of the cycle.
    pub fn now(&self) -> Time {
        self.view.clock.now
    }

    /// Stops the whole run with an error, once this instant is over.
    pub fn abort(&self, message: impl Into<String>) {
        let failure = &self.view.allocator.failure;
        failure.get_or_init(|| ("sorter", message.into()));
    }

    fn kind(&self) -> Kind {
        self.view.tree.node(self.node).kind
    }

    fn demand_of(&self, client: ClientId) -> &'a Demand {
        let allocator = self.view.allocator;
        &allocator.frameworks[allocator.clients[client.index()].framework.index()].demand
    }
}
