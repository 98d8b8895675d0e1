//! What a policy sees: frameworks with work waiting, and agents with something free.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use super::Hosts;
use super::backlog::Backlog;
use crate::allocator::{AgentInfo, Allocator, Attributes};
use crate::engine::{KeyedRandom, Time};
use crate::record::{AgentId, FrameworkId};
use crate::resources::Quantities;

/// The cluster as it stands before one pick.
pub struct Round<'a> {
    pub(super) allocator: &'a Allocator,
    pub(super) claims: &'a [Claim],
    pub(super) hosts: &'a Hosts,
    pub(super) random: &'a RefCell<KeyedRandom>,
    pub(super) has_read_clock: &'a Cell<bool>,
}

/// A framework that wants offers and has tasks waiting.
#[derive(Debug)]
pub struct Claim {
    pub(super) framework: FrameworkId,
    pub(super) name: String,
    pub(super) weight: f64,
    pub(super) held: Quantities,
    pub(super) task: Quantities,
    pub(super) backlog: Backlog,
}

/// An agent that is part of this cycle.
#[derive(Debug)]
pub struct Host {
    pub(super) agent: AgentId,
    pub(super) info: Arc<AgentInfo>,
    pub(super) total: Quantities,
    pub(super) free: Quantities,
}

impl<'a> Round<'a> {
    /// The time of the cycle.
    pub fn now(&self) -> Time {
        self.has_read_clock.set(true);
        self.allocator.clock.now
    }

    /// What the cluster has, without the names that are excluded from fair sharing.
    pub fn total(&self) -> &'a Quantities {
        self.allocator.shares.counted_pool()
    }

    /// The frameworks that still have tasks waiting, in the order of their names.
    pub fn claims(&self) -> impl Iterator<Item = &'a Claim> + use<'a> {
        self.claims.iter().filter(|claim| claim.waiting() > 0)
    }

    /// The agents that had something free when the cycle began, in the scenario's `agent_order`.
    pub fn hosts(&self) -> impl Iterator<Item = &'a Host> + use<'a> {
        self.hosts.starting_at(0)
    }

    /// The agents on which the framework's next task [fits](Self::fits).
    pub fn hosts_for(&self, claim: &'a Claim) -> impl Iterator<Item = &'a Host> {
        let hosts = self.hosts.starting_at(claim.backlog.first_host());
        hosts.filter(move |host| self.fits(claim, host))
    }

    /// The first of the [hosts for](Self::hosts_for) a framework that have the least key. The key
    /// must follow from [`Host::total`] and [`Host::free`] alone: it is asked for once for all
    /// hosts that are alike in these, so that a pick takes no longer on a large cluster.
    pub fn best_host<K: Ord>(&self, claim: &Claim, key: impl Fn(&Host) -> K) -> Option<&'a Host> {
        let key = |host: &Host| claim.backlog.may_fit(host.free()).then(|| key(host));
        self.hosts.ranked(claim.backlog.first_host(), key).find(|host| self.fits(claim, host))
    }

    /// Whether the framework would put its next task on this agent, and the pick would be
    /// granted. An agent on which it has declined room for that task does not fit, until a cycle
    /// has found the task no other.
    pub fn fits(&self, claim: &Claim, host: &Host) -> bool {
        claim.backlog.untried_fit(self.allocator, host).is_some()
    }

    /// The next uniform number in [0, 1) of a sequence that follows from the seed and the cycle.
    pub fn random(&self) -> f64 {
        self.random.borrow_mut().unit()
    }

    /// Stops the whole run with an error, once this instant is over.
    pub fn abort(&self, message: impl Into<String>) {
        let failure = &self.allocator.failure;
        failure.get_or_init(|| ("policy", message.into()));
    }
}

impl Claim {
    /// The framework's id.
    pub fn framework(&self) -> FrameworkId {
        self.framework
    }

    /// The framework's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its part of the cluster's weight: its role's, multiplied down the tree of roles and split
    /// equally among the role's frameworks.
    pub fn weight(&self) -> f64 {
        self.weight
    }

    /// What it holds in tasks and offers, with the picks of this cycle.
    pub fn held(&self) -> &Quantities {
        &self.held
    }

    /// What its next task needs, with what its framework adds. That task is the first in the
    /// framework's order that fits on some host, or else the first of all.
    pub fn task(&self) -> &Quantities {
        &self.task
    }

    /// How many of its tasks are pending, less those that its offers have room for.
    pub fn waiting(&self) -> u64 {
        self.backlog.waiting()
    }
}

impl Host {
    /// The agent's id.
    pub fn agent(&self) -> AgentId {
        self.agent
    }

    /// The agent's name.
    pub fn name(&self) -> &str {
        &self.info.name
    }

    /// The agent's attributes.
    pub fn attributes(&self) -> &Attributes {
        &self.info.attributes
    }

    /// All that it has, reserved or not.
    pub fn total(&self) -> &Quantities {
        &self.total
    }

    /// What is neither offered nor in use, reserved or not.
    pub fn free(&self) -> &Quantities {
        &self.free
    }
}
