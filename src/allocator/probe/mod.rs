//! Looking into the allocator to explain its decisions. A probe changes nothing.

mod forecast;
mod obstacles;
mod room;

use std::cell::RefCell;

use rustc_hash::FxHashMap;

pub use obstacles::EmptyFit;

use super::Allocator;
use super::agent::AgentView;
use super::filters::RefusalId;
use super::holdings::Held;
use super::ids::ClientId;
use super::quota::Budget;
use super::rules::{Basis, Ceiling, RuleObserver, Rules};
use super::sorter::SorterView;
use super::stage::Stage;
use crate::engine::Time;
use crate::record::{AgentId, FrameworkId, RoleId};
use crate::resources::{Resources, Revocable};

/// The allocator as a cycle at one instant would find it. Make one, and ask it many questions.
pub struct Probe<'a> {
    allocator: &'a Allocator,
    now: Time,
    budget: Budget,
    /// For each client that was asked about, when each of its filters ends.
    filter_ends: RefCell<FxHashMap<ClientId, FilterEnds>>,
}

type FilterEnds = FxHashMap<(AgentId, RefusalId), Time>;

/// A framework in one of its roles, as the sorter sees it.
#[derive(Clone, Debug, PartialEq)]
pub struct Rank {
    pub framework: FrameworkId,
    pub role: RoleId,
    /// Whether it wants offers. Those that do not come last, and take no part in the order.
    pub active: bool,
    /// The role's dominant share, with its sub-roles and offers, over its weight.
    pub role_share: f64,
    /// The framework's dominant share in this role, with its offers.
    pub share: f64,
    /// How many grants it has had in this role, which breaks ties.
    pub grants: u64,
}

/// What a framework holds on an agent in one of its roles.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Holder {
    pub framework: FrameworkId,
    pub role: RoleId,
    pub offered: Resources,
    pub allocated: Resources,
}

/// A task that waits, and the client on whose offers it depends.
#[derive(Clone, Copy)]
pub struct Need<'a> {
    pub framework: FrameworkId,
    pub role: RoleId,
    pub request: &'a Resources,
    pub revocable: Revocable,
}

impl Need<'_> {
    fn fits(&self, resources: &Resources) -> bool {
        !resources.is_empty() && resources.find(self.request, self.revocable).is_some()
    }

    fn pick(&self) -> Basis<'_> {
        Basis::Pick { request: self.request, revocable: self.revocable }
    }
}

impl Allocator {
    /// Whether the framework is without a connection, or has been removed.
    pub fn is_disconnected(&self, framework: FrameworkId) -> bool {
        self.framework(framework).is_none_or(|known| !known.active)
    }

    /// A view for explaining decisions, as of `now`.
    pub fn probe(&self, now: Time) -> Probe<'_> {
        let mut budget = Budget::default();
        self.compute_headroom(&mut budget);
        Probe { allocator: self, now, budget, filter_ends: RefCell::default() }
    }
}

impl Probe<'_> {
    /// The frameworks in the order in which the fair-share stage would offer them this agent.
    pub fn ranks(&self, agent: AgentId) -> Vec<Rank> {
        let allocator = self.allocator;
        let view =
            SorterView::new(allocator, allocator.clock.at(self.now), Stage::FairShares, agent);
        let active = view.order_roles(&|_| true).into_iter();
        let active = active.flat_map(|role| view.order_clients(role, &|_| true));
        let all = (0..allocator.clients.len() as u32).map(ClientId);
        let passive = all
            .filter(|id| allocator.clients[id.index()].tracked && !allocator.active.contains(*id));
        let ranks = active.chain(passive).map(|id| {
            let client = &allocator.clients[id.index()];
            let (share, grants) = allocator.shares.sort_key(client.node);
            Rank {
                framework: client.framework,
                role: client.role,
                active: allocator.active.contains(id),
                role_share: allocator.shares.share(allocator.roles[client.role].node),
                share,
                grants,
            }
        });
        ranks.collect()
    }

    /// Who holds what on an agent, by framework and role.
    pub fn holders(&self, agent: AgentId) -> Vec<Holder> {
        let Some(agent) = self.allocator.agent(agent) else {
            return Vec::new();
        };
        let holders = agent.holdings().map(|(holder, _)| {
            let client = &self.allocator.clients[holder.index()];
            let add_own =
                |sum: Resources, (other, part)| if other == holder { sum + part } else { sum };
            let offered = agent.offers().fold(Resources::default(), add_own);
            let allocated =
                agent.holdings.iter(Held::Allocated).fold(Resources::default(), add_own);
            Holder { framework: client.framework, role: client.role, offered, allocated }
        });
        let mut holders: Vec<_> = holders.collect();
        holders.sort_by_key(|holder| (holder.framework, holder.role));
        holders.dedup();
        holders
    }

    /// The client of a framework that is subscribed to the role.
    fn client(&self, framework: FrameworkId, role: RoleId) -> Option<ClientId> {
        let id = self.allocator.framework(framework)?.client(role)?;
        self.allocator.clients[id.index()].subscribed.then_some(id)
    }

    /// The rules by which the next cycle would judge a client.
    fn rules(&self, client: ClientId) -> Rules<'_> {
        self.allocator.rules_for(client).within(Ceiling::Budget(&self.budget))
    }

    fn active_agent(&self, id: AgentId) -> Option<AgentView<'_>> {
        self.allocator.agent(id).filter(|agent| agent.active)
    }
}

/// An ended filter is dropped only by the next cycle, so a probe must check when each filter ends.
impl RuleObserver for &Probe<'_> {
    fn filter_end(
        &mut self,
        id: ClientId,
        agent: AgentView<'_>,
        offer: &Resources,
    ) -> Option<Time> {
        let mut ends = self.filter_ends.borrow_mut();
        let ends = ends.entry(id).or_insert_with(|| {
            let all = self.allocator.expiries.of(id);
            all.map(|expiry| ((expiry.agent, expiry.refusal), expiry.until)).collect()
        });
        let until = agent.refusals(id, offer).filter_map(|refusal| ends.get(&(agent.id, refusal)));
        until.max().copied().filter(|until| *until > self.now)
    }
}
