//! One allocation cycle: its stages, the order of their agents, and when to run the next.

use super::ids::NodeId;
use super::shares::Kind;
use super::stage::Stage;
use super::visit::Visit;
use super::visit_states::VisitState;
use super::{AgentOrder, Allocator, Cycle, SlackScheme};
use crate::engine::Time;
use crate::record::{AgentId, FrameworkId};

impl Allocator {
    /// Runs a cycle over these agents, or over all. `cycle` is cleared and filled.
    pub fn allocate(&mut self, now: Time, agents: Option<&[AgentId]>, cycle: &mut Cycle) {
        self.decide(now, agents, &mut cycle.inverse_offers);
        cycle.offers.clear();
        cycle.offers.extend(self.granted());
    }

    /// Runs a cycle, and leaves its offers to be read from [`granted`](Self::granted).
    pub fn decide(
        &mut self,
        now: Time,
        agents: Option<&[AgentId]>,
        inverse_offers: &mut Vec<(FrameworkId, AgentId)>,
    ) {
        inverse_offers.clear();
        self.grants.clear();
        self.clock = self.clock.at(now);
        if self.roles.has_unread_weights() {
            let is_active = |id: &AgentId| self.agent(*id).is_some_and(|agent| agent.active);
            if agents.map_or(self.active_agents > 0, |agents| agents.iter().any(is_active)) {
                self.roles.read_weights();
            }
        }
        if now >= self.expiries.next() {
            self.expire_filters(now);
        }
        if self.may_offer && self.shares.active_clients() > 0 {
            // After a cycle over only some agents, the others may still have something to offer.
            self.may_offer = self.run_stages(agents) || agents.is_some();
            if !self.grants.is_empty() {
                self.grants.group(self.frameworks.len());
                self.clock.cycles_with_offers += 1;
                self.wake_maintenance();
            }
        }
        if now >= self.next_inverse_offer {
            self.make_inverse_offers(agents, inverse_offers);
        }
    }

    /// Runs the stages, and says whether another cycle could make an offer if nothing changes.
    fn run_stages(&mut self, agents: Option<&[AgentId]>) -> bool {
        let mut budget = std::mem::take(&mut self.budget);
        self.compute_headroom(&mut budget);
        self.budget = budget;
        self.shares.begin_stage();
        let mut visits = std::mem::take(&mut self.visits);
        let mut may_offer = if self.policy.is_some() {
            self.list_agents(Stage::FairShares, agents, &mut visits);
            self.run_policy(&visits, agents.is_none()) || !self.grants.is_empty()
        } else {
            if !self.budget.required().is_empty() {
                self.meet_guarantees(agents, &mut visits);
            }
            self.share_fairly(agents, &mut visits)
        };
        if self.settings.slack != SlackScheme::Off && self.slack_shares.active_clients() > 0 {
            may_offer |= self.lend_slack(agents, &mut visits);
        }
        self.visits = visits;
        may_offer
    }

    /// Fills `visits` with the agents that have something to offer, in the stage's order.
    fn list_agents(&mut self, stage: Stage, agents: Option<&[AgentId]>, visits: &mut Vec<AgentId>) {
        let visit_states = if stage == Stage::Slack {
            &mut self.slack_visit_states
        } else {
            &mut self.visit_states
        };
        visit_states.list(agents, visits);
        if self.settings.agent_order == AgentOrder::Random && visits.len() > 1 {
            self.clock.random(stage).shuffle(visits);
        }
    }

    /// Runs the first stage, until the guarantees are met or the agents run out.
    fn meet_guarantees(&mut self, agents: Option<&[AgentId]>, visits: &mut Vec<AgentId>) {
        let mut needy = std::mem::take(&mut self.needy);
        let top_level = self.shares.node(NodeId::ROOT).children.iter();
        needy.fill(top_level.filter_map(|node| {
            let Kind::Role(role) = self.shares.node(*node).kind else {
                return None;
            };
            let own = self.roles[role].own;
            let mut member = self.shares.member(own);
            member.node = *node;
            (self.shares.node(own).active > 0 && self.is_needy(role)).then_some(member)
        }));
        if needy.len() > 0 {
            needy.sort(|node| self.shares.sort_key(node));
            self.list_agents(Stage::Guarantees, agents, visits);
            for &agent in visits.iter() {
                if needy.len() == 0 || self.budget.required().is_empty() {
                    break;
                }
                if self.visit_states.is_due(agent) {
                    self.visit_for_guarantees(agent, &mut needy);
                    if self.agents.get(agent).free().is_empty() {
                        self.visit_states.set(agent, VisitState::Absent);
                    }
                }
            }
        }
        self.needy = needy;
    }

    /// Runs the second stage, and says whether running it again could grant more.
    fn share_fairly(&mut self, agents: Option<&[AgentId]>, visits: &mut Vec<AgentId>) -> bool {
        self.list_agents(Stage::FairShares, agents, visits);
        // After a deferral it is not known yet whether an agent stays due, so one is taken to.
        let any_due = self.defer_fair_shares(visits) || self.offer_fair_shares(visits);
        any_due && !self.grants.is_empty()
    }

    /// Runs the second stage on one agent by the slow path. Says whether the agent is still due.
    pub(super) fn offer_fair_shares_by_slow_path(&mut self, agent: AgentId) -> bool {
        let mut visit = Visit::new(agent, Stage::FairShares);
        self.visit(&mut visit);
        let state = match visit {
            _ if self.agents.get(agent).free().is_empty() => VisitState::Absent,
            // If quota cut an offer, the agent stays due, because a change on any other agent may
            // change what quota allows.
            Visit { granted: true, .. } | Visit { is_cut_by_quota: true, .. } => VisitState::Due,
            _ => VisitState::Asleep,
        };
        self.visit_states.set(agent, state);
        state == VisitState::Due
    }

    /// Runs the third stage, and says whether any agent is still due for it.
    fn lend_slack(&mut self, agents: Option<&[AgentId]>, visits: &mut Vec<AgentId>) -> bool {
        self.slack_shares.begin_stage();
        self.list_agents(Stage::Slack, agents, visits);
        let mut any_due = false;
        for &id in visits.iter() {
            // A filter on the slack alone does not block an offer of slack and firm resources
            // together, so an agent with a grant in this cycle is visited even if it is asleep.
            if self.slack_visit_states.is_due(id)
                || self.grants.is_current(self.agents.get(id).last_cold_grant)
            {
                let mut visit = Visit::new(id, Stage::Slack);
                self.visit(&mut visit);
                let lending = self.agents.get(id).cold.lending.as_ref();
                let state = match visit {
                    _ if !lending.is_some_and(|lending| lending.has_offerable()) => {
                        VisitState::Absent
                    }
                    Visit { granted: true, .. } => VisitState::Due,
                    _ => VisitState::Asleep,
                };
                self.slack_visit_states.set(id, state);
                any_due |= state == VisitState::Due;
            }
        }
        any_due
    }
}
