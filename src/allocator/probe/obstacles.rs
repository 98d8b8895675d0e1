//! Which rule keeps one task off one agent, both now and if the agent were empty.

use super::{Need, Probe};
use crate::allocator::Obstacle;
use crate::allocator::agent::{Agent, AgentView, HotState};
use crate::allocator::ids::ClientId;
use crate::allocator::rules::{RuleObserver, Rules};
use crate::record::AgentId;
use crate::resources::{Resources, Revocable};

/// How a task would fare on an empty agent. Each variant implies that the task passes the tests of
/// the earlier ones, so the greatest over all agents describes the whole cluster.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum EmptyFit {
    #[default]
    TooLarge,
    /// It runs on revocable resources only, and the agent has too few.
    NoRevocable,
    Reserved,
    /// It needs a kind of resource that the framework's capabilities hide.
    Capability,
    /// The job's constraints or the framework's offer constraints rule the agent out.
    Constraints,
    RemoteRegion,
    GpuFiltering,
    BelowMinimum,
    Fits,
}

/// Finds the first rule that leaves too little for a task.
struct Shortfall<'a> {
    need: &'a Need<'a>,
    slack: &'a Resources,
    rule: Option<Obstacle>,
}

impl RuleObserver for Shortfall<'_> {
    fn note_cut(&mut self, rule: Obstacle, left: &Resources) {
        if self.rule.is_none() && !self.need.fits(&(left + self.slack)) {
            self.rule = Some(rule);
        }
    }
}

fn shortfall(rules: Rules<'_>, need: &Need<'_>, agent: AgentView<'_>) -> Option<Obstacle> {
    let mut shortfall = Shortfall { need, slack: &rules.slack(agent), rule: None };
    // A pick is the basis that quota cuts down least.
    let _ = rules.offer_for(agent, need.pick(), &mut shortfall);
    shortfall.rule
}

/// Why a task does not fit in all that an agent has, if it does not.
fn misfit(need: &Need<'_>, whole: &Resources) -> Option<Obstacle> {
    if need.fits(whole) {
        None
    } else if whole.find(need.request, Revocable::Fallback).is_some() {
        Some(Obstacle::NoRevocable)
    } else {
        Some(Obstacle::TooLarge)
    }
}

impl Probe<'_> {
    /// What stops the next cycle from offering room for this task on this agent. With `None`, only
    /// the order of the sorter or the choice of the policy can.
    pub fn obstacle(&self, need: &Need<'_>, agent: AgentId) -> Option<Obstacle> {
        let Some(agent) = self.active_agent(agent) else {
            return Some(Obstacle::AgentInactive);
        };
        let Some(client) = self.client(need.framework, need.role) else {
            return Some(Obstacle::Inactive);
        };
        let rules = self.rules(client);
        let forecast = self.forecast(rules, need, agent);
        if need.fits(&forecast.offer()) {
            return None;
        }
        let blocking = match need.fits(&rules.slack(agent)) {
            true => forecast.blocking_obstacles().max(),
            false => forecast.blocking_obstacles().next(),
        };
        Some(self.lack_of_room(client, need, agent).or(blocking).unwrap_or(Obstacle::InUse))
    }

    /// Narrows the agent down step by step, and names the step that leaves the task no room.
    fn lack_of_room(
        &self,
        client: ClientId,
        need: &Need<'_>,
        agent: AgentView<'_>,
    ) -> Option<Obstacle> {
        let (rules, clients) = (self.rules(client), &self.allocator.clients);
        let (slack, unused) = (rules.slack(agent), agent.unused());
        let whole = &agent.total + &rules.as_if_empty(&agent.total).slack(agent);
        if let Some(obstacle) = misfit(need, &whole).or(rules.admit(agent).err()) {
            return Some(obstacle);
        }
        let room = &unused + &slack;
        if !need.fits(&room) {
            let scalars = need.request.scalar_part(&agent.total);
            let has_scalars = Need { request: &scalars, ..*need }.fits(&room);
            return Some(if has_scalars { Obstacle::PortsTaken } else { Obstacle::InUse });
        }
        // Offers count against quota, which would leave more room if they came back.
        let is_own =
            |(holder, _): (ClientId, _)| clients[holder.index()].top == clients[client.index()].top;
        let despite_offers = shortfall(rules.as_if_free(&unused), need, agent).filter(|rule| {
            *rule != Obstacle::QuotaHeadroom
                && (*rule != Obstacle::QuotaLimit || !agent.offers().any(is_own))
        });
        let is_free = need.fits(&(rules.usable(agent, &mut ()) + &slack));
        despite_offers
            .or((!is_free).then_some(Obstacle::HeldInOffers))
            .or_else(|| shortfall(rules, need, agent))
    }

    /// How a task would fare on an agent of this total if the agent were up and empty.
    /// `is_ruled_out` says whether the job's own constraints keep it off the agent.
    pub fn fit_when_empty(
        &self,
        need: &Need<'_>,
        (id, total): (AgentId, &Resources),
        is_ruled_out: impl FnOnce() -> bool,
    ) -> EmptyFit {
        let absent;
        let agent = match self.allocator.agent(id) {
            Some(agent) => agent,
            None => {
                absent = (HotState::default(), Agent::default());
                AgentView::without_hot_offer(id, &absent.0, &absent.1)
            }
        };
        let rules = match self.client(need.framework, need.role) {
            Some(client) => self.rules(client),
            None => Rules::for_role(&self.allocator.roles[need.role]),
        };
        let rules = rules.as_if_empty(total);
        let slack = rules.slack(agent);
        let mut shortfall = Shortfall { need, slack: &slack, rule: None };
        rules.usable(agent, &mut shortfall);
        match (misfit(need, &(total + &slack)).or(shortfall.rule), rules.admit(agent)) {
            (Some(Obstacle::NoRevocable), _) => EmptyFit::NoRevocable,
            (Some(Obstacle::Reserved), _) => EmptyFit::Reserved,
            (Some(Obstacle::Capability), _) => EmptyFit::Capability,
            (Some(_), _) => EmptyFit::TooLarge,
            _ if is_ruled_out() => EmptyFit::Constraints,
            (_, Err(Obstacle::GpuFiltering)) => EmptyFit::GpuFiltering,
            (_, Err(Obstacle::RemoteRegion)) => EmptyFit::RemoteRegion,
            (_, Err(_)) => EmptyFit::Constraints,
            _ if need.fits(&self.forecast(rules, need, agent).offer()) => EmptyFit::Fits,
            _ => EmptyFit::BelowMinimum,
        }
    }
}
