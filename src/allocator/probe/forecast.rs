//! What the next cycle would offer a client that came first in every stage.

use super::{Need, Probe};
use crate::allocator::Obstacle;
use crate::allocator::agent::AgentView;
use crate::allocator::rules::{Basis, Ceiling, Rules};
use crate::record::{AgentId, FrameworkId, RoleId};
use crate::resources::{Resources, Traits};

/// The answers of the rules for the two parts of one offer.
pub(super) struct Forecast {
    /// From the first two stages, or from a policy's pick.
    pub firm: Result<Resources, Obstacle>,
    pub slack: Result<Resources, Obstacle>,
}

impl Forecast {
    pub fn offer(&self) -> Resources {
        self.firm.iter().chain(&self.slack).fold(Resources::default(), |sum, part| sum + part)
    }

    /// The obstacles that stop a part of the offer although the agent and quota have room for it.
    pub fn blocking_obstacles(&self) -> impl Iterator<Item = Obstacle> {
        let errors = [&self.firm, &self.slack].into_iter().filter_map(|part| part.as_ref().err());
        errors.copied().filter(|obstacle| obstacle.keeps_back_offer())
    }
}

impl Probe<'_> {
    /// What Mesos's stages would offer the framework on an agent, if it came first in each.
    pub fn next_offer(
        &self,
        framework: FrameworkId,
        role: RoleId,
        agent: AgentId,
    ) -> Result<Resources, Obstacle> {
        let agent = self.active_agent(agent).ok_or(Obstacle::AgentInactive)?;
        let rules = self.rules(self.client(framework, role).ok_or(Obstacle::Inactive)?);
        let forecast = self.add_slack(rules, agent, self.firm_part(rules, role, agent));
        match (&forecast.firm, &forecast.slack) {
            (Err(obstacle), Err(_)) => {
                Err(forecast.blocking_obstacles().next().unwrap_or(match obstacle {
                    Obstacle::InUse if agent.offers().next().is_some() => Obstacle::HeldInOffers,
                    other => *other,
                }))
            }
            _ => Ok(forecast.offer()),
        }
    }

    /// The offer for a task: that of Mesos's stages, or what a policy's pick of it would grant.
    pub(super) fn forecast(
        &self,
        rules: Rules<'_>,
        need: &Need<'_>,
        agent: AgentView<'_>,
    ) -> Forecast {
        if !self.allocator.has_policy() {
            return self.add_slack(rules, agent, self.firm_part(rules, need.role, agent));
        }
        match rules.offer_for(agent, need.pick(), &mut &*self) {
            // A pick holds whatever slack its task needs.
            Ok(offer) => Forecast { firm: Ok(offer), slack: Err(Obstacle::NoRevocable) },
            refused => self.add_slack(rules, agent, refused),
        }
    }

    fn firm_part(
        &self,
        rules: Rules<'_>,
        role: RoleId,
        agent: AgentView<'_>,
    ) -> Result<Resources, Obstacle> {
        let first = match rules.offer_for(agent, Basis::Guarantee, &mut &*self) {
            Ok(first) => first,
            Err(first) => {
                let second = rules.offer_for(agent, Basis::FairShare, &mut &*self);
                return second.map_err(|second| second.max(first));
            }
        };
        let (mut budget, quota) = (self.budget.clone(), self.allocator.roles[role].quota);
        budget.spend(quota, &first.plain_quantities(), self.allocator.pool());
        let left = agent.free() - &first.without(Traits::SHARED);
        let rules = rules.within(Ceiling::Budget(&budget)).as_if_free(&left);
        Ok(first + &rules.offer_for(agent, Basis::FairShare, &mut &*self).unwrap_or_default())
    }

    fn add_slack(
        &self,
        rules: Rules<'_>,
        agent: AgentView<'_>,
        firm: Result<Resources, Obstacle>,
    ) -> Forecast {
        let basis = Basis::Slack { beside: firm.as_ref().ok() };
        Forecast { slack: rules.offer_for(agent, basis, &mut &*self), firm }
    }
}
