//! Maintenance schedules, inverse offers, deactivation and draining.

use super::cycle::LONGEST_FILTER;
use super::messages::Event;
use super::operator::Handled;
use super::status::Ending;
use super::{Cluster, Message, Reason, TaskState, Unavailability};
use crate::engine::Duration;
use crate::record::{AgentId, Detail, FrameworkId};

#[derive(Clone, Copy, Debug)]
pub struct Drain {
    mark_gone: bool,
}

impl Cluster {
    /// Replaces the schedule. As in Mesos, that rescinds every offer in the cluster.
    pub(super) fn schedule_maintenance(
        &mut self,
        windows: &[(AgentId, Unavailability)],
    ) -> Handled {
        let mut schedule = vec![None; self.agents.len()];
        windows.iter().for_each(|&(agent, window)| schedule[agent.index()] = Some(window));
        if self
            .agents
            .iter()
            .zip(&schedule)
            .any(|(agent, window)| agent.machine_down && window.is_none())
        {
            return Err("a machine that is down must stay on the schedule".into());
        }
        let mut rescinded = 0;
        for (agent, window) in self.agent_ids().zip(schedule) {
            rescinded += self.withdraw_from(agent);
            self.agents[agent.index()].unavailability = window;
            if self.agents[agent.index()].is_registered() {
                self.allocator.set_unavailable(agent, window.is_some());
                self.cycles.request(agent);
            }
        }
        Ok(rescinded)
    }

    pub(super) fn take_machine_down(&mut self, agent: AgentId) -> Handled {
        let state = &mut self.agents[agent.index()];
        if state.unavailability.is_none() || state.machine_down {
            return Err(
                "only a machine that is scheduled for maintenance and up can go down".into()
            );
        }
        state.machine_down = true;
        let rescinded = self.withdraw_from(agent);
        self.leave(agent);
        Ok(rescinded)
    }

    pub(super) fn bring_machine_up(&mut self, agent: AgentId) -> Handled {
        let state = &mut self.agents[agent.index()];
        if !std::mem::take(&mut state.machine_down) {
            return Err("the machine is not down".into());
        }
        state.unavailability = None;
        self.join(agent);
        Ok(0)
    }

    /// Rescinds an agent's offers and inverse offers, and counts the offers.
    pub(super) fn withdraw_from(&mut self, agent: AgentId) -> u32 {
        for (framework, _) in std::mem::take(&mut self.agents[agent.index()].inverse_offers) {
            self.allocator.answer_inverse_offer(framework, agent, None);
        }
        self.rescind_on(agent, |_| true)
    }

    pub fn deactivate(&mut self, agent: AgentId) -> u32 {
        self.agents[agent.index()].deactivated = true;
        self.allocator.set_agent_active(agent, false);
        self.withdraw_from(agent)
    }

    pub(super) fn reactivate(&mut self, agent: AgentId) -> Handled {
        let state = &mut self.agents[agent.index()];
        if state.drain.is_some() {
            return Err("the agent is still draining".into());
        } else if !std::mem::take(&mut state.deactivated) {
            return Err("the agent is not deactivated".into());
        }
        self.allocator.set_agent_active(agent, state.is_active());
        Ok(0)
    }

    pub(super) fn drain(
        &mut self,
        agent: AgentId,
        longest_grace: Option<Duration>,
        mark_gone: bool,
    ) -> u32 {
        let rescinded = self.deactivate(agent);
        for task in self.agents[agent.index()].tasks_by_age() {
            let is_aware = self
                .tasks
                .get(&task)
                .is_some_and(|launch| self.is_partition_aware(launch.place.framework));
            let state =
                if mark_gone && is_aware { TaskState::GoneByOperator } else { TaskState::Killed };
            self.kill(task, Ending(state, Some(Reason::AgentDraining)), longest_grace);
        }
        self.agents[agent.index()].drain = Some(Drain { mark_gone });
        self.finish_drain(agent);
        rescinded
    }

    pub(super) fn finish_drain(&mut self, agent: AgentId) {
        let state = &mut self.agents[agent.index()];
        let is_empty = state.tasks.is_empty();
        if let Some(drain) = state.drain.take_if(|_| is_empty) {
            self.remove_executors(agent, |_| true);
            if drain.mark_gone {
                self.mark_gone(agent);
            }
        }
    }

    pub(super) fn make_inverse_offers(&mut self, inverse_offers: &[(FrameworkId, AgentId)]) {
        for &(framework, agent) in inverse_offers {
            let state = &mut self.agents[agent.index()];
            // As in Mesos, one that cannot be sent stays outstanding in the allocator.
            if !state.is_active() || !self.frameworks[framework.index()].connected {
                continue;
            }
            state.inverse_offer_count += 1;
            let number = state.inverse_offer_count;
            state.inverse_offers.push((framework, number));
            self.sink.detail(self.now, || Detail {
                event: "inverse_offer",
                framework: Some(framework),
                agent: Some(agent),
                ..Detail::default()
            });
            self.send(framework, Message::InverseOffer(agent));
            if let Some(timeout) = self.settings.offer_timeout {
                self.schedule(timeout, Event::InverseOfferTimesOut(framework, agent, number));
            }
        }
    }

    pub(super) fn answer_inverse_offer(
        &mut self,
        framework: FrameworkId,
        agent: AgentId,
        refuse: Duration,
    ) {
        let outstanding = &mut self.agents[agent.index()].inverse_offers;
        if let Some(index) = outstanding.iter().position(|&(holder, _)| holder == framework) {
            outstanding.remove(index);
            let until = (!refuse.is_zero()).then(|| self.now + refuse.min(LONGEST_FILTER));
            self.allocator.answer_inverse_offer(framework, agent, until);
        }
    }

    pub(super) fn time_out_inverse_offer(
        &mut self,
        framework: FrameworkId,
        agent: AgentId,
        number: u64,
    ) {
        if self.agents[agent.index()].inverse_offers.contains(&(framework, number)) {
            self.answer_inverse_offer(framework, agent, Duration::ZERO);
        }
    }
}
