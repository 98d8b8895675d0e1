//! Mesos's allocator, which decides who is offered what. It is a pure state machine: the caller
//! tells it the time.
//!
//! A *client* is one framework in one role, and a *grant* is what the master turns into an offer.
//! `books` records what each client holds on each agent, and keeps the tree of shares (`shares`) in
//! step. A cycle (`cycle`) visits the agents that are due, walks the tree for each (`visit`), and
//! grants what `rules` allows. Most grants come from a cache of the rules' answers, in
//! `fast_paths`. A declined offer leaves a filter (`filters`) until it ends (`expiries`). Offers
//! that would be declined without one can be counted and never made (`deferral`). `probe` asks the
//! same rules why an offer is not made.
//!
//! *Firm* resources are those that are not revocable. *Slack* is idle reservations that are lent to
//! other roles as revocable resources, which Mesos does not do.

mod agent;
mod agents;
mod attributes;
mod books;
mod bounds;
mod capabilities;
mod client;
mod client_set;
mod constraints;
mod cycle;
mod deferral;
mod demand;
mod expiries;
mod fast_paths;
mod filters;
mod frameworks;
mod grants;
mod holdings;
mod ids;
mod level;
mod maintenance;
mod minimums;
mod obstacle;
mod past_use;
mod policy;
mod prefetch;
mod probe;
mod quota;
mod roles;
mod rules;
mod settings;
mod shares;
mod slack;
mod sorter;
mod stage;
mod visit;
mod visit_states;

use std::cell::OnceCell;
use std::collections::BTreeMap;

pub use agent::BATCH;
pub use attributes::{AgentInfo, Attributes};
pub use capabilities::Capabilities;
pub use client::FrameworkInfo;
pub use constraints::OfferConstraints;
pub use demand::{Demand, GrantSize, Opening, PendingTasks, TaskFit};
pub use grants::{Cycle, Grant};
pub use obstacle::Obstacle;
pub use policy::{Claim, Host, POLICIES, Pick, Policy, Round};
pub use probe::{EmptyFit, Need, Probe, Rank};
pub use settings::{AgentOrder, AllocatorSettings, SlackScheme};
pub use slack::SlackBooks;
pub use sorter::{Contender, SORTERS, Sorter};

use crate::engine::Time;
use crate::record::AgentId;
use crate::resources::Quantities;
use agent::Agents;
use client::{Client, Framework};
use client_set::ClientSet;
use deferral::Deferral;
use expiries::Expiries;
use fast_paths::FlatOrder;
use grants::Grants;
use ids::ClientId;
use level::Level;
use maintenance::Maintenance;
use past_use::PastUse;
use policy::Hosts;
use quota::{Budget, Quotas};
use roles::Roles;
use shares::Shares;
use stage::Clock;
use visit_states::VisitStates;

/// Mesos's hierarchical allocator.
///
/// Ids are chosen by the caller, densely from 0. A call that names an unknown agent or framework
/// does nothing.
pub struct Allocator {
    settings: AllocatorSettings,
    /// `None` means DRF, whose order is kept up to date instead of being sorted for each agent.
    sorter: Option<Box<dyn Sorter>>,
    /// `None` means Mesos's two stages: quota guarantees, then fair shares.
    policy: Option<Box<dyn Policy>>,
    /// What the policy sees of the agents.
    hosts: Box<Hosts>,
    /// Who first asked to stop the run, `"sorter"` or `"policy"`, and why.
    failure: OnceCell<(&'static str, String)>,
    /// Kept only for a sorter that was supplied, since no built-in one reads it.
    past_use: Option<PastUse>,

    /// For each resource, the least that any framework's next task needs. It is computed on first
    /// use, and dropped when demand changes.
    least_demand: OnceCell<Quantities>,
    agents: Agents,
    active_agents: usize,
    frameworks: Vec<Framework>,
    clients: Vec<Client>,
    /// How many clients have replaced `min_allocatable` with minimums of their own.
    own_minimums: usize,
    /// Whether any client has ever had offer constraints.
    has_constraints: bool,
    roles: Roles,
    quotas: Quotas,
    maintenance: BTreeMap<AgentId, Maintenance>,

    /// Shares of everything but allocation slack.
    shares: Shares,
    /// Shares of allocation slack, under the same node ids; unused if slack is off.
    slack_shares: Shares,
    /// The clients that want offers.
    active: ClientSet,
    expiries: Expiries,
    visit_states: VisitStates,
    slack_visit_states: VisitStates,
    /// False only if no cycle can make an offer until a filter ends or a call changes something.
    may_offer: bool,
    /// No cycle before this time can make an inverse offer.
    next_inverse_offer: Time,

    clock: Clock,
    budget: Budget,
    /// Scratch space: the roles that the first stage still serves.
    needy: Level,
    /// Whether this stage skips some roles for their quota limits. If so, the order of the
    /// top-level roles must be rebuilt when the stage ends.
    has_narrowed_roles: bool,
    grants: Grants,
    deferral: Option<Deferral>,
    flat_order: Box<FlatOrder>,
    /// The clients whose grants from a fast path have yet to be charged in full.
    uncharged: Vec<ClientId>,
    /// Scratch space: the clients that have refused all that is free on the visited agent.
    blocked: ClientSet,
    /// Scratch space: the clients that have refused the unreserved part of what is free on the
    /// visited agent. It is empty if nothing free there is reserved.
    blocked_unless_owner: ClientSet,
    /// The agents of the latest stage, in its order. A `deferral` goes on in this list.
    visits: Vec<AgentId>,
    /// Scratch space: the positions, in their levels, of the members that the walk has granted to.
    moved: Vec<usize>,
}

impl Allocator {
    /// An allocator with no agents or frameworks. A sorter or policy whose name is not built in
    /// must be supplied with [`set_sorter`](Self::set_sorter) or [`set_policy`](Self::set_policy).
    pub fn new(settings: &AllocatorSettings, seed: u64) -> Self {
        let sorter = SORTERS.iter().find(|(name, _)| *name == settings.sorter && *name != "drf");
        let policy = POLICIES.iter().find(|(name, _)| *name == settings.policy);
        Self {
            settings: settings.clone(),
            sorter: sorter.map(|(_, make)| make()),
            policy: policy.map(|(_, make)| make()),
            hosts: Box::default(),
            failure: OnceCell::new(),
            past_use: None,
            least_demand: OnceCell::new(),
            agents: Agents::new(policy.is_some()),
            active_agents: 0,
            frameworks: Vec::new(),
            clients: Vec::new(),
            own_minimums: 0,
            has_constraints: false,
            roles: Roles::default(),
            quotas: Quotas::default(),
            maintenance: BTreeMap::new(),
            shares: Shares::new(&settings.fair_sharing_excluded),
            slack_shares: Shares::new(&settings.fair_sharing_excluded),
            active: ClientSet::default(),
            expiries: Expiries::new(),
            visit_states: VisitStates::default(),
            slack_visit_states: VisitStates::default(),
            may_offer: false,
            next_inverse_offer: Time::NEVER,
            clock: Clock::new(seed),
            budget: Budget::default(),
            needy: Level::default(),
            has_narrowed_roles: false,
            grants: Grants::default(),
            deferral: None,
            flat_order: Box::default(),
            uncharged: Vec::new(),
            blocked: ClientSet::default(),
            blocked_unless_owner: ClientSet::default(),
            visits: Vec::new(),
            moved: Vec::new(),
        }
    }

    /// Orders roles and frameworks by this sorter. Call it before anything is allocated.
    pub fn set_sorter(&mut self, sorter: Box<dyn Sorter>) {
        self.sorter = Some(sorter);
        self.past_use = Some(PastUse::new(self.settings.use_half_life));
    }

    /// Lets this policy run the cycle from now on.
    pub fn set_policy(&mut self, policy: Box<dyn Policy>) {
        self.policy = Some(policy);
        self.agents.track_changes();
        self.wake_all();
    }

    /// Whether the `sorter` or the `policy` has asked to stop the run, and why.
    pub fn failure(&self) -> Option<&(&'static str, String)> {
        self.failure.get()
    }

    /// The scalars of all agents together, which shares are measured against.
    pub fn pool(&self) -> &Quantities {
        self.shares.pool()
    }

    /// The earliest time at which a cycle over all agents could make an offer or an inverse
    /// offer, unless another call comes first. `None` is never.
    #[inline]
    pub fn next_useful_cycle(&self) -> Option<Time> {
        if self.roles.has_unread_weights() && self.active_agents > 0 {
            // The cycle marks these weights as read, after which `set_weight` may have no effect.
            // Skipping the cycle could therefore change later offers.
            return Some(Time::ZERO);
        }
        let next_offer = match self.shares.active_clients() {
            0 => Time::NEVER,
            _ if self.may_offer => Time::ZERO,
            _ => self.expiries.next(),
        };
        Some(next_offer.min(self.next_inverse_offer)).filter(|time| *time != Time::NEVER)
    }

    /// Makes the next cycle visit every agent that has something to offer.
    fn wake_all(&mut self) {
        self.visit_states.wake_all();
        self.slack_visit_states.wake_all();
        self.may_offer = true;
        self.wake_maintenance();
    }

    /// Whether a change on one agent can change the offers on others, as under quota or a policy.
    #[inline]
    fn ties_agents_together(&self) -> bool {
        !self.quotas.is_empty() || self.policy.is_some()
    }

    /// Applies a change to `shares`, and to `slack_shares` if slack is on, so their nodes match.
    fn for_each_tree(&mut self, change: impl Fn(&mut Shares)) {
        change(&mut self.shares);
        if self.settings.slack != SlackScheme::Off {
            change(&mut self.slack_shares);
        }
    }
}

#[cfg(test)]
mod tests;
