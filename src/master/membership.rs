//! Agents that join, fail, become unreachable, return and leave.

use schemars::JsonSchema;
use serde::Deserialize;

use super::agent::{Link, Registration};
use super::lifecycle::Phase;
use super::messages::Event;
use super::status::{Ending, KILLED};
use super::{Cluster, Message, Reason, TaskState};
use crate::engine::Duration;
use crate::record::{AgentId, FrameworkId, HoldState, Record};
use crate::resources::Resources;

/// How an agent fails.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outage {
    /// The machine stops with its tasks, and the master sees the connection break.
    #[default]
    Crash,
    /// The network is cut. Tasks go on, and the master notices only when its pings time out.
    Silent,
    /// The agent's process stops. Tasks of frameworks that checkpoint go on.
    Disconnect,
}

const DIED_WITH_MACHINE: Ending = Ending(TaskState::Gone, Some(Reason::Reconciliation));
const NEVER_ARRIVED: Ending = Ending(TaskState::Dropped, Some(Reason::Reconciliation));

impl Cluster {
    /// Brings an agent up: for the first time, after an outage, or after it left.
    pub fn join(&mut self, agent: AgentId) {
        let state = &mut self.agents[agent.index()];
        if state.registration == Registration::Gone || state.is_heard() {
            return;
        }
        state.link = Link::Up;
        state.outage += 1;
        if state.machine_down {
            return;
        }
        let was_registered = state.is_registered();
        self.reconcile(agent);
        if !was_registered {
            self.register(agent);
        }
        self.allocator.set_agent_active(agent, self.agents[agent.index()].is_active());
        for task in self.agents[agent.index()].tasks_by_age() {
            if self
                .tasks
                .get_mut(&task)
                .is_some_and(|launch| std::mem::take(&mut launch.kill_is_owed))
            {
                self.kill(task, KILLED, None);
            }
        }
        self.after_departure(agent);
        self.note_load(agent);
    }

    /// Tells the master what ended while it could not hear the agent.
    fn reconcile(&mut self, agent: AgentId) {
        for task in self.agents[agent.index()].tasks_by_age() {
            if let Some(ending) = self.tasks[&task].unseen_end {
                self.report(task, ending);
                self.forget(task);
            }
        }
        self.remove_executors(agent, |hosted| hosted.doomed && hosted.tasks == 0);
    }

    fn register(&mut self, agent: AgentId) {
        let state = &mut self.agents[agent.index()];
        (state.registration, state.registered_at) = (Registration::Registered, self.now);
        let tasks = state.tasks_by_age();
        let mut used: Vec<(_, _, Resources)> = Vec::new();
        for (place, resources) in self.allocations_on(agent) {
            match used
                .iter_mut()
                .find(|(framework, role, _)| (*framework, *role) == (place.framework, place.role))
            {
                Some((_, _, sum)) => *sum += resources,
                None => used.push((place.framework, place.role, resources.clone())),
            }
        }
        let state = &self.agents[agent.index()];
        self.allocator.add_agent(agent, state.info.clone(), state.total.clone(), &used);
        if state.unavailability.is_some() {
            self.allocator.set_unavailable(agent, true);
        }
        let serials: Vec<_> = state.executors.iter().map(|hosted| hosted.serial).collect();
        self.announce_total(agent);
        self.cycles.request(agent);
        for serial in serials {
            self.hold_executor(agent, serial, Some(HoldState::Used));
        }
        for task in tasks {
            if self.tasks[&task].phase == Phase::Running {
                self.hold_task(task, Some(HoldState::Used));
                self.report(task, Ending(TaskState::Running, Some(Reason::AgentReregistered)));
            } else {
                self.start_task(task);
            }
        }
        self.estimate(agent);
    }

    pub(super) fn announce_total(&mut self, agent: AgentId) {
        let state = &self.agents[agent.index()];
        self.sink.emit(
            self.now,
            Record::AgentChanged { agent, total: state.is_registered().then_some(&state.total) },
        );
        self.touch_slack(agent);
    }

    /// Gives an agent a new total. What is in use stays, even if it no longer fits.
    pub fn resize(&mut self, agent: AgentId, total: Resources) {
        if total == self.agents[agent.index()].total {
            return;
        }
        let lost = &self.agents[agent.index()].total - &total;
        self.rescind_on(agent, |offer| offer.resources.overlaps(&lost));
        let state = &mut self.agents[agent.index()];
        state.total = total;
        if state.is_registered() {
            self.allocator.update_agent(agent, state.total.clone());
            self.announce_total(agent);
            self.rescind_overlent(agent);
            self.cycles.request(agent);
        }
    }

    pub fn fail(&mut self, agent: AgentId, outage: Outage) {
        let state = &mut self.agents[agent.index()];
        if matches!(state.registration, Registration::Absent | Registration::Gone) {
            return;
        }
        let before = state.link;
        // A break behind a cut network goes unseen too.
        if before == Link::Up {
            state.link = if outage == Outage::Silent { Link::Silent } else { Link::Broken };
            self.sink.emit(self.now, Record::AgentFailed { agent });
            self.start_timeout(agent);
        }
        for task in self.agents[agent.index()].tasks_by_age() {
            if outage == Outage::Crash {
                self.end_task(task, DIED_WITH_MACHINE);
            } else if self.tasks[&task].phase != Phase::Running {
                self.end_task(task, NEVER_ARRIVED);
            }
        }
        let state = &mut self.agents[agent.index()];
        state.waiting.clear();
        if outage == Outage::Crash {
            state.executors.iter_mut().for_each(|hosted| hosted.doomed = true);
        }
        if before == Link::Up && outage != Outage::Silent {
            self.notice_break(agent);
        }
    }

    fn start_timeout(&mut self, agent: AgentId) {
        let state = &self.agents[agent.index()];
        let ping = self.settings.agent_ping_timeout;
        let since_ping =
            (self.now - state.registered_at).as_micros().checked_rem(ping.as_micros()).unwrap_or(0);
        let next_ping =
            if since_ping == 0 { Duration::ZERO } else { ping - Duration::from_micros(since_ping) };
        let mut delay = next_ping + ping.times(self.settings.max_agent_ping_timeouts.into());
        if state.link == Link::Broken {
            delay = delay.min(self.settings.agent_reregister_timeout);
        }
        self.schedule(delay, Event::AgentTimesOut(agent, state.outage));
    }

    fn notice_break(&mut self, agent: AgentId) {
        self.allocator.set_agent_active(agent, false);
        self.withdraw_from(agent);
        let frameworks = self.frameworks.iter();
        let checkpoints: Vec<bool> =
            frameworks.map(|subscriber| subscriber.subscription.checkpoint).collect();
        for task in self.agents[agent.index()].tasks_by_age() {
            if !checkpoints[self.tasks[&task].place.framework.index()] {
                self.report(task, Ending(TaskState::Lost, Some(Reason::AgentDisconnected)));
                self.forget(task);
            }
        }
        self.remove_executors(agent, |hosted| !checkpoints[hosted.place.framework.index()]);
    }

    pub(super) fn time_out_agent(&mut self, agent: AgentId, outage: u32) {
        let state = &self.agents[agent.index()];
        if state.outage == outage && state.is_registered() {
            self.remove(agent, Registration::Unreachable, |_| {
                Ending(TaskState::Unreachable, Some(Reason::AgentRemoved))
            });
        }
    }

    /// Shuts an agent down in good order. It may join again.
    pub fn leave(&mut self, agent: AgentId) {
        self.remove(agent, Registration::Absent, |_| {
            Ending(TaskState::Lost, Some(Reason::AgentRemoved))
        });
    }

    pub(super) fn mark_gone(&mut self, agent: AgentId) {
        self.remove(agent, Registration::Gone, |partition_aware| {
            let reason =
                if partition_aware { Reason::AgentRemovedByOperator } else { Reason::AgentRemoved };
            Ending(TaskState::GoneByOperator, Some(reason))
        });
    }

    fn remove(
        &mut self,
        agent: AgentId,
        registration: Registration,
        ending: impl Fn(bool) -> Ending,
    ) {
        if self.agents[agent.index()].registration == Registration::Gone {
            return;
        }
        let may_return = registration == Registration::Unreachable;
        self.withdraw_from(agent);
        if may_return {
            self.end_tenants(agent);
        }
        for task in self.agents[agent.index()].tasks_by_age() {
            let launch = &self.tasks[&task];
            let survives = may_return && launch.unseen_end.is_none();
            self.report(task, ending(self.is_partition_aware(launch.place.framework)));
            if survives {
                self.release_task(task);
            } else {
                self.forget(task);
            }
        }
        self.remove_executors(agent, |hosted| !may_return || hosted.doomed || hosted.tasks == 0);
        let serials: Vec<_> =
            self.agents[agent.index()].executors.iter().map(|hosted| hosted.serial).collect();
        serials.into_iter().for_each(|serial| self.release_executor(agent, serial));

        let state = &mut self.agents[agent.index()];
        state.outage += 1;
        if std::mem::replace(&mut state.registration, registration) == Registration::Registered {
            state.life += 1;
            self.allocator.remove_agent(agent);
            self.announce_total(agent);
            self.note_load(agent);
            for framework in (0..self.frameworks.len()).map(FrameworkId::from_index) {
                if self.frameworks[framework.index()].connected {
                    self.send(framework, Message::AgentLost(agent));
                }
            }
        }
    }
}
