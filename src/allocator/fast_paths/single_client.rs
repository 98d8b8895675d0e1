//! One active client that has no filters: it gets each agent, less what quota and other roles'
//! reservations keep from it. Its offers are either made or, after a deferral, only counted.

use super::{Renewal, note_grants, renew_answer};
use crate::allocator::agent::{AgentView, Agents, HotState, Offeree};
use crate::allocator::ids::{ClientId, NodeId};
use crate::allocator::rules::{Basis, Ceiling, Rules, cut_by_quota};
use crate::allocator::visit_states::VisitState;
use crate::allocator::{Allocator, BATCH, Obstacle};
use crate::record::AgentId;
use crate::resources::{Limits, Quantities, Resources};

impl Allocator {
    pub(in crate::allocator) fn single_client(&self) -> Option<ClientId> {
        self.shares.member(NodeId::ROOT).sole.filter(|id| {
            self.clients[id.index()].is_unconstrained && self.expiries.of(*id).next().is_none()
        })
    }

    /// Serves these agents up to the first that needs the slow path, and returns those left.
    #[inline(never)]
    pub(super) fn offer_to_single_client<'a>(
        &mut self,
        id: ClientId,
        mut visits: &'a [AgentId],
        any_due: &mut bool,
    ) -> &'a [AgentId] {
        let Agents { hot_states, cold_states, cached_requirements, remainders, .. } =
            &mut self.agents;
        let (hot_states, cached_requirements) = (&mut hot_states[..], &mut cached_requirements[..]);
        let (client, minimums) = (&self.clients[id.index()], &self.settings.min_allocatable);
        let quota = self.roles[client.role].quota;
        let (mut spare, mut granted) = (self.budget.spare(quota), Quantities::default());
        let (grants_before, is_limited) = (self.grants.len(), !spare.is_empty());
        while let [agent, later @ ..] = visits {
            let (agent, hot) = (*agent, &mut hot_states[agent.index()]);
            if !self.visit_states.is_due(agent) {
                visits = later;
                continue;
            }
            if hot.offeree != Offeree::NOBODY {
                break;
            }
            let is_capable = |required| client.capabilities.has(required);
            let cached = &mut cached_requirements[agent.index()];
            let mut is_whole = cached.is_some_and(is_capable);
            if !is_whole {
                let cold = &mut cold_states[agent.index()];
                if !cold.suits_fast_paths(&self.grants) || cold.owners.contains(&client.top) {
                    break;
                }
                hot.take_over_refusal(cold);
                let renewal =
                    Renewal { grants: &self.grants, minimums, blocked: &mut self.blocked };
                is_whole =
                    renew_answer(agent, (hot, cold), cached, renewal).is_some_and(is_capable);
            }
            let is_within_quota =
                !is_limited || spare.contains(&hot.free_or_offered.plain_quantities());
            if !is_whole || !is_within_quota {
                let mut offer = hot.free_or_offered.clone();
                let is_offered = if is_whole {
                    cut_by_quota(&mut offer, &spare, minimums)
                } else {
                    let rules = Rules::new(id, &self.clients, &self.roles, &self.settings);
                    let view =
                        AgentView::without_hot_offer(agent, hot, &cold_states[agent.index()]);
                    ask_rules(rules, view, &spare).map(|answer| offer = answer).is_ok()
                };
                if !is_offered {
                    // If quota cut the offer the agent stays due, as another agent may free quota.
                    if is_within_quota {
                        self.visit_states.set(agent, VisitState::Asleep);
                    } else {
                        *any_due = true;
                    }
                    visits = later;
                    continue;
                }
                if !HotState::can_hold(&offer) {
                    break;
                }
                is_whole = offer.is_same(&hot.free_or_offered);
                if !is_whole {
                    let free = std::mem::replace(&mut hot.free_or_offered, offer);
                    remainders[agent.index()] = free - &hot.free_or_offered;
                }
            }
            if is_whole {
                hot.offeree = Offeree::of_whole(id);
                self.visit_states.set(agent, VisitState::Absent);
            } else {
                (hot.offeree, *any_due) = (Offeree::of_partial(id), true);
            }
            if is_limited {
                spare.subtract_plain_part(&hot.free_or_offered);
            }
            granted.add_plain_part(&hot.free_or_offered);
            self.grants.add_hot(id, agent);
            visits = later;
        }
        let count = (self.grants.len() - grants_before) as u32;
        note_grants((id, &mut self.clients[id.index()]), (&granted, count), &mut self.uncharged);
        self.budget.spend_surplus(quota, &granted);
        visits
    }

    /// How many of these agents would be offered to the client. No offer is made.
    #[inline(never)]
    pub(in crate::allocator) fn count_offers_to_single_client(
        &mut self,
        id: ClientId,
        visits: &[AgentId],
    ) -> u64 {
        let client = &self.clients[id.index()];
        let (capabilities, quota) = (client.capabilities, self.roles[client.role].quota);
        let (mut spare, mut count) = (self.budget.spare(quota), 0);
        let is_limited = !spare.is_empty();
        for batch in visits.chunks(BATCH) {
            self.agents.prefetch_for_stage(batch);
            self.agents.prefetch_uncached(batch);
            for &agent in batch {
                if !self.visit_states.is_due(agent) {
                    continue;
                }
                let hot = &self.agents.hot_states[agent.index()];
                let cached = self.agents.cached_requirements[agent.index()];
                let is_whole = hot.offeree == Offeree::NOBODY
                    && cached.is_some_and(|required| capabilities.has(required));
                if !is_whole {
                    let offer = self.renew_and_ask_rules(id, agent, &spare);
                    count += u64::from(offer.is_ok());
                    offer.iter().for_each(|offer| spare.subtract_plain_part(offer));
                } else if !is_limited {
                    count += 1;
                } else {
                    let mut offer = hot.free_or_offered.clone();
                    if cut_by_quota(&mut offer, &spare, &self.settings.min_allocatable) {
                        spare.subtract_plain_part(&offer);
                        count += 1;
                    }
                }
            }
        }
        count
    }

    /// What the rules would offer the client on an agent. The next count finds the answer cached,
    /// if it can be.
    #[inline(never)]
    fn renew_and_ask_rules(
        &mut self,
        id: ClientId,
        agent: AgentId,
        spare: &Limits,
    ) -> Result<Resources, Obstacle> {
        let Agents { hot_states, cold_states, cached_requirements, .. } = &mut self.agents;
        let states = (&mut hot_states[agent.index()], &mut cold_states[agent.index()]);
        let (grants, minimums) = (&self.grants, &self.settings.min_allocatable[..]);
        let renewal = Renewal { grants, minimums, blocked: &mut self.blocked };
        renew_answer(agent, states, &mut cached_requirements[agent.index()], renewal);
        let rules = Rules::new(id, &self.clients, &self.roles, &self.settings);
        ask_rules(rules, self.agents.get(agent), spare)
    }
}

#[inline(never)]
fn ask_rules(
    rules: Rules<'_>,
    agent: AgentView<'_>,
    spare: &Limits,
) -> Result<Resources, Obstacle> {
    rules.without_filters().within(Ceiling::Fixed(spare)).offer_for(
        agent,
        Basis::FairShare,
        &mut (),
    )
}
