//! Maintenance schedules, inverse offers, deactivation and draining.

use super::agent::{DrainState, InverseOffer, Membership};
use super::cycle::LONGEST_FILTER;
use super::request::{Handled, HttpError};
use super::{Master, Message, Timer, Unavailability};
use crate::engine::Duration;
use crate::machines::{Command, Drain};
use crate::record::{AgentId, Detail, FrameworkId};

impl Master {
    /// Replaces the schedule. As in Mesos, that rescinds every offer in the cluster.
    pub(super) fn schedule_maintenance(
        &mut self,
        windows: &[(AgentId, Unavailability)],
    ) -> Handled {
        let mut schedule = vec![None; self.agents.len()];
        windows.iter().for_each(|&(agent, window)| schedule[agent.index()] = Some(window));
        let mut planned = self.agents.iter().zip(&schedule);
        if planned.any(|(agent, window)| agent.is_machine_down && window.is_none()) {
            return Err(HttpError::bad_request("a machine that is down must stay on the schedule"));
        }
        let mut rescinded = 0;
        for (agent, window) in self.agent_ids().zip(schedule) {
            rescinded += self.rescind_all_on(agent);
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
        if state.unavailability.is_none() || state.is_machine_down {
            let message = "only a machine that is scheduled for maintenance and up can go down";
            return Err(HttpError::bad_request(message));
        }
        state.is_machine_down = true;
        if !state.is_registered() {
            return Ok(0);
        }
        let rescinded = self.rescind_all_on(agent);
        self.unregister(agent);
        self.command(agent, Command::ShutDown);
        Ok(rescinded)
    }

    pub(super) fn bring_machine_up(&mut self, agent: AgentId) -> Handled {
        let state = &mut self.agents[agent.index()];
        if !std::mem::take(&mut state.is_machine_down) {
            return Err(HttpError::bad_request("the machine is not down"));
        }
        state.unavailability = None;
        self.command(agent, Command::MachineUp);
        Ok(0)
    }

    /// Rescinds an agent's offers and inverse offers, and counts the offers.
    pub(super) fn rescind_all_on(&mut self, agent: AgentId) -> u32 {
        self.rescind_inverse_offers(agent, |_| true);
        self.rescind_on(agent, |_| true)
    }

    /// Stops offers of an agent until it is reactivated, even if it leaves and registers again.
    /// Returns how many offers were rescinded.
    pub fn deactivate(&mut self, agent: AgentId) -> u32 {
        self.agents[agent.index()].is_deactivated = true;
        self.announce_activity(agent);
        self.rescind_all_on(agent)
    }

    pub(super) fn reactivate(&mut self, agent: AgentId) -> Handled {
        let state = &mut self.agents[agent.index()];
        if state.drain.is_some_and(|drain| !drain.is_drained) {
            return Err(HttpError::bad_request("the agent is still draining"));
        } else if !std::mem::take(&mut state.is_deactivated) {
            return Err(HttpError::bad_request("the agent is not deactivated"));
        }
        state.drain = None;
        if state.membership == Membership::Unreachable {
            return Err(HttpError::conflict(
                "the agent is unreachable, and is active from its return",
            ));
        }
        self.announce_activity(agent);
        Ok(0)
    }

    pub(super) fn drain(&mut self, agent: AgentId, drain: Drain) -> Handled {
        let state = &mut self.agents[agent.index()];
        if state.is_registered() && state.unavailability.is_some() {
            return Err(HttpError::bad_request(
                "an agent on the maintenance schedule cannot be drained",
            ));
        }
        state.drain = Some(DrainState { drain, is_drained: false });
        let rescinded = self.deactivate(agent);
        self.send_drain(agent);
        Ok(rescinded)
    }

    /// Tells a registered agent of its drain, if it has one.
    pub(super) fn send_drain(&mut self, agent: AgentId) {
        let state = &self.agents[agent.index()];
        if let Some(DrainState { drain, .. }) = state.drain.filter(|_| state.is_registered()) {
            self.command(agent, Command::Drain(drain));
            self.finish_drain(agent);
        }
    }

    /// Ends a drain once the master knows no task on the agent, not even an unacknowledged one.
    pub(super) fn finish_drain(&mut self, agent: AgentId) {
        let Some(state) = &mut self.agents[agent.index()].drain else {
            return;
        };
        state.is_drained |= self.tasks.on(agent).next().is_none();
        if state.is_drained && state.drain.mark_gone {
            self.mark_gone(agent);
        }
    }

    pub(super) fn make_inverse_offers(&mut self, inverse_offers: &[(FrameworkId, AgentId)]) {
        for &(framework, agent) in inverse_offers {
            let state = &mut self.agents[agent.index()];
            // As in Mesos, an inverse offer that cannot be sent stays outstanding in the allocator.
            if !state.is_active() || !self.frameworks[framework.index()].is_connected() {
                continue;
            }
            state.inverse_offers_made += 1;
            let number = state.inverse_offers_made;
            state.inverse_offers.push(InverseOffer { framework, number });
            self.sink.detail(self.now, || Detail::InverseOfferMade { framework, agent });
            self.send(framework, Message::InverseOffer(agent));
            if let Some(timeout) = self.settings.offer_timeout {
                self.set_timer(self.now + timeout, Timer::InverseOfferTimesOut(agent, number));
            }
        }
    }

    /// Ends the framework's inverse offer on an agent. Unlike an offer's filter, this filter may be
    /// shorter than the allocation interval.
    pub(super) fn answer_inverse_offer(
        &mut self,
        framework: FrameworkId,
        agent: AgentId,
        refuse: Duration,
    ) {
        let outstanding = &mut self.agents[agent.index()].inverse_offers;
        if let Some(index) = outstanding.iter().position(|offer| offer.framework == framework) {
            outstanding.remove(index);
            let until = (!refuse.is_zero()).then(|| self.now + refuse.min(LONGEST_FILTER));
            self.allocator.answer_inverse_offer(framework, agent, until);
        }
    }

    pub(super) fn rescind_inverse_offers(
        &mut self,
        agent: AgentId,
        chosen: impl Fn(&InverseOffer) -> bool,
    ) {
        let outstanding = &mut self.agents[agent.index()].inverse_offers;
        for InverseOffer { framework, .. } in outstanding.extract_if(.., |offer| chosen(offer)) {
            self.allocator.answer_inverse_offer(framework, agent, None);
            self.sink.detail(self.now, || Detail::InverseOfferRescinded { framework, agent });
        }
    }
}
