//! How much of an agent is within a framework's reach, and what keeps the rest from it.

use smallvec::SmallVec;

use super::{Need, Probe};
use crate::allocator::Obstacle;
use crate::allocator::rules::{Ceiling, RuleObserver};
use crate::engine::Time;
use crate::record::{AgentId, FrameworkId, RoleId};
use crate::resources::{Limits, Quantities, Resources};

/// An agent's resources as one framework in one role finds them, with the slack that it could be
/// lent. The fields from `unused` to `free` narrow the resources down step by step.
pub struct Room {
    /// What no task or executor has.
    pub unused: Resources,
    /// Each rule other than quota that narrows `unused` down, with what the rule leaves.
    pub cuts: SmallVec<[(Obstacle, Resources); 3]>,
    /// `free`, plus the framework's own offers in this role.
    pub unclaimed: Resources,
    /// What the rules leave of the resources that are in no offer.
    pub free: Resources,
    /// Why the framework is offered nothing at all there.
    pub barrier: Option<Obstacle>,
}

struct Cuts<'a> {
    slack: &'a Resources,
    list: SmallVec<[(Obstacle, Resources); 3]>,
}

impl RuleObserver for Cuts<'_> {
    fn note_cut(&mut self, rule: Obstacle, left: &Resources) {
        self.list.push((rule, left + self.slack));
    }
}

/// The unreserved firm scalars that quota lets a role have on top of what it holds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct QuotaRoom {
    /// What its limit leaves; `None` if it has none.
    pub below_limit: Option<Quantities>,
    /// What its limit and the guarantees of others leave; `None` if neither holds anything back.
    pub grantable: Option<Quantities>,
}

impl Probe<'_> {
    /// How many agents may be offered.
    pub fn active_agents(&self) -> usize {
        self.allocator.active_agents
    }

    /// What no task or executor has on an agent; `None` if the agent is not offered at all.
    pub fn unused(&self, agent: AgentId) -> Option<Resources> {
        Some(self.active_agent(agent)?.unused())
    }

    /// An agent's offers, with those that have yet to reach the master.
    pub fn offers(&self, agent: AgentId) -> impl Iterator<Item = (FrameworkId, &Resources)> {
        let clients = &self.allocator.clients;
        let offers = self.allocator.agent(agent).into_iter();
        offers
            .flat_map(|agent| agent.offers())
            .map(|(holder, offer)| (clients[holder.index()].framework, offer))
    }

    /// [`Obstacle::Inactive`] or [`Obstacle::Suppressed`], if it gets no offers in this role.
    pub fn why_inactive(&self, framework: FrameworkId, role: RoleId) -> Option<Obstacle> {
        let client = self.client(framework, role);
        client
            .map_or(Some(Obstacle::Inactive), |id| self.allocator.clients[id.index()].why_inactive)
    }

    /// The framework's room on an agent; `None` if the agent is not offered at all, or the
    /// framework is not subscribed to the role.
    pub fn room(&self, framework: FrameworkId, role: RoleId, id: AgentId) -> Option<Room> {
        let (client, agent) = (self.client(framework, role)?, self.active_agent(id)?);
        let (rules, unused) = (self.rules(client), agent.unused());
        let slack = rules.slack(agent);
        let mut cuts = Cuts { slack: &slack, list: SmallVec::new() };
        rules.as_if_free(&unused).usable(agent, &mut cuts);
        let free = rules.usable(agent, &mut ()) + &slack;
        let own_offers = agent.offers().filter(|(holder, _)| *holder == client);
        Some(Room {
            cuts: cuts.list,
            unused: unused + &slack,
            unclaimed: own_offers.fold(free.clone(), |sum, (_, offer)| sum + offer),
            free,
            barrier: rules.admit(agent).err(),
        })
    }

    /// What quota leaves a role.
    pub fn quota_room(&self, role: RoleId) -> QuotaRoom {
        let (pool, budget) = (self.allocator.pool(), &self.budget);
        let Some(quota) = self.allocator.roles[role].quota else {
            return QuotaRoom {
                below_limit: None,
                grantable: (!budget.required().is_empty()).then(|| budget.surplus().clamp(pool)),
            };
        };
        let limit = budget.below_limit(quota);
        QuotaRoom {
            below_limit: (!limit.is_empty()).then(|| limit.clamp(pool)),
            grantable: Some(budget.towards_guarantee(quota, pool).in_all),
        }
    }

    /// Whether the minimum or a filter stops an offer on an agent, once quota has cut the offer
    /// down to `most`. If so, gives that obstacle, what would still be offered for the task, and
    /// when the first filter ends that stops a part of the offer.
    pub fn blocking_obstacle(
        &self,
        need: &Need<'_>,
        agent: AgentId,
        most: Option<&Quantities>,
    ) -> Option<(Obstacle, Resources, Option<Time>)> {
        let (client, agent) = (self.client(need.framework, need.role)?, self.active_agent(agent)?);
        let most = most.map(|most| Limits::at(most, self.allocator.pool()));
        let ceiling = most.as_ref().map_or(Ceiling::None, Ceiling::Fixed);
        let forecast =
            self.forecast(self.rules(client).within(ceiling).as_if_active(), need, agent);
        let ends = forecast.blocking_obstacles().filter_map(|obstacle| match obstacle {
            Obstacle::Filtered(until) => Some(until),
            _ => None,
        });
        Some((forecast.blocking_obstacles().max()?, forecast.offer(), ends.min()))
    }
}
