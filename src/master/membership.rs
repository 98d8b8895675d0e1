//! Agents that register, change, fail, become unreachable, return and leave.

use std::collections::{BTreeMap, BTreeSet};

use super::agent::Membership;
use super::liveness::Liveness;
use super::tasks::Progress;
use super::{Change, Master, Message, Timer};
use crate::machines::{Command, Container, Registration, Update, oversubscribed};
use crate::record::{AgentId, FrameworkId, HoldState, Reason, Record, TaskState};
use crate::resources::Resources;

impl Master {
    pub(super) fn register(&mut self, agent: AgentId, registration: Registration) {
        let state = &self.agents[agent.index()];
        if state.membership == Membership::Gone || state.is_machine_down {
            return self.command(agent, Command::ShutDown);
        }
        let is_new = !state.is_registered();
        let listed: BTreeSet<_> = registration.containers.iter().map(|&(_, each)| each).collect();
        let known: BTreeSet<_> = self.known_on(agent).into_iter().map(|(_, each)| each).collect();
        self.shut_down_strays(agent, &registration, &known);
        let mut missing: Vec<_> = known.difference(&listed).copied().collect();
        let mut killed = self.tasks_on(agent);
        killed.retain(|&id| {
            let is_live = registration.ended.iter().all(|&(ended, _)| ended != id);
            !is_new && self.tasks[id].is_killed && is_live && listed.contains(&Container::Task(id))
        });
        if is_new {
            self.forget_missing(agent, &std::mem::take(&mut missing));
            self.add_agent(agent, registration);
        } else {
            self.reconnect(agent, registration.total);
        }
        self.announce_activity(agent);
        self.command(agent, Command::Registered { is_new, missing });
        // The first kill may have been lost.
        killed.into_iter().for_each(|task| self.command(agent, Command::Kill(task)));
        self.send_drain(agent);
    }

    /// Shuts down the containers that an agent reports and the master does not know. They belong to
    /// frameworks that were removed.
    fn shut_down_strays(
        &mut self,
        agent: AgentId,
        registration: &Registration,
        known: &BTreeSet<Container>,
    ) {
        let mut strays: BTreeMap<FrameworkId, Vec<Container>> = BTreeMap::new();
        for &(framework, container) in &registration.containers {
            if !known.contains(&container) {
                strays.entry(framework).or_default().push(container);
            }
        }
        let is_new = !self.agents[agent.index()].is_registered();
        for (framework, containers) in strays {
            // For an agent that stayed registered, Mesos looks only for unknown tasks, not
            // executors.
            if is_new || containers.iter().any(|each| matches!(each, Container::Task(_))) {
                self.command(agent, Command::ShutDownFramework(framework, containers));
            }
        }
    }

    /// Forgets tasks and executors, and frees their resources. It sends no task status, because the
    /// frameworks were told when the agent became unreachable, or by the caller.
    fn forget_missing(&mut self, agent: AgentId, missing: &[Container]) {
        for &container in missing {
            match container {
                Container::Task(task) => self.forget_task(task),
                Container::Executor(key) => self.drop_executors(agent, |known| known.key == key),
            }
        }
    }

    /// Takes in an agent that is not registered, with all that it runs.
    fn add_agent(&mut self, agent: AgentId, registration: Registration) {
        for &(id, Update(state, _)) in &registration.ended {
            if let Some(known) = self.tasks.get_mut(id) {
                known.progress = Progress::Ended;
                self.tell_framework(id, Update(state, Some(Reason::AgentReregistered)));
            }
        }
        let state = &mut self.agents[agent.index()];
        let was_unreachable = state.membership == Membership::Unreachable;
        (state.membership, state.total) = (Membership::Registered, registration.total);
        state.liveness = Liveness::registered_at(self.now);
        let mut used: Vec<(_, _, Resources)> = Vec::new();
        for (holder, resources) in self.allocations_on(agent) {
            match used.iter_mut().find(|sum| (sum.0, sum.1) == (holder.framework, holder.role)) {
                Some((_, _, sum)) => *sum += resources,
                None => used.push((holder.framework, holder.role, resources.clone())),
            }
        }
        let state = &self.agents[agent.index()];
        self.allocator.add_agent(agent, state.info.clone(), state.total.clone(), &used);
        if state.unavailability.is_some() {
            self.allocator.set_unavailable(agent, true);
        }
        self.announce_total(agent);
        self.cycles.request(agent);
        for index in 0..self.agents[agent.index()].executors.len() {
            self.hold_executor(agent, index, HoldState::Used);
        }
        for id in self.tasks_on(agent).into_iter().filter(|_| was_unreachable) {
            if let Some(known) = self.tasks.get_mut(id) {
                known.is_killed = false;
            }
            self.take_update(
                agent,
                id,
                Update(TaskState::Running, Some(Reason::AgentReregistered)),
            );
        }
    }

    /// Reconnects an agent that is still registered. The total that the agent reports replaces the
    /// master's, which undoes any conversion that the agent missed.
    fn reconnect(&mut self, agent: AgentId, total: Resources) {
        let state = &mut self.agents[agent.index()];
        state.liveness.come_back(self.timers_pending_from, &self.settings);
        // In Mesos the agent has nothing revocable until its estimate follows a moment later.
        if !state.total.revocable().is_empty() {
            self.rescind_on(agent, |offer| !oversubscribed(&offer.resources).is_empty());
            self.cycles.request(agent);
        }
        self.resize(agent, total);
        self.await_deadline(agent);
    }

    pub(super) fn announce_total(&mut self, agent: AgentId) {
        let state = &self.agents[agent.index()];
        let total = state.is_registered().then_some(&state.total);
        self.sink.emit(self.now, Record::AgentChanged { agent, total });
        self.announce(|| Change::Agent(agent));
        self.touch_slack(agent);
    }

    /// Takes an agent's new estimate of its oversubscribed resources. Every offer that holds such
    /// resources is rescinded, whether the estimate rose or fell.
    pub(super) fn take_estimate(&mut self, agent: AgentId, revocable: &Resources) {
        self.rescind_on(agent, |offer| !oversubscribed(&offer.resources).is_empty());
        self.resize(agent, &self.agents[agent.index()].total.firm() + revocable);
        self.finish_drain(agent);
    }

    /// Gives an agent a new total. What is in use stays, even if it no longer fits.
    pub(super) fn resize(&mut self, agent: AgentId, total: Resources) {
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

    pub(super) fn note_failure(&mut self, agent: AgentId, breaks_connection: bool) {
        self.sink.emit(self.now, Record::AgentFailed { agent });
        let liveness = &mut self.agents[agent.index()].liveness;
        liveness.fall_silent(self.timers_pending_from, &self.settings);
        if breaks_connection {
            liveness.disconnect(self.now);
        }
        self.await_deadline(agent);
        if !breaks_connection {
            return;
        }
        self.announce_activity(agent);
        self.rescind_all_on(agent);
        let mut lost = self.known_on(agent);
        lost.retain(|(holder, _)| {
            !self.frameworks[holder.framework.index()].subscription().checkpoint
        });
        self.end_all(agent, &lost, Update(TaskState::Lost, Some(Reason::AgentDisconnected)));
    }

    /// Ends these tasks and executors in the master's books, without word from their agent.
    pub(super) fn end_all<T>(&mut self, agent: AgentId, ended: &[(T, Container)], update: Update) {
        for &(_, container) in ended {
            if let Container::Task(task) = container {
                self.tell_framework(task, update);
            }
            self.forget_missing(agent, &[container]);
        }
    }

    fn await_deadline(&mut self, agent: AgentId) {
        if let Some(deadline) = self.agents[agent.index()].liveness.deadline(&self.settings) {
            self.set_timer(deadline.max(self.now), Timer::AgentTimesOut(agent));
        }
    }

    /// Marks the agent unreachable if its deadline still stands.
    pub(super) fn time_out_agent(&mut self, agent: AgentId) {
        let state = &self.agents[agent.index()];
        let deadline = state.liveness.deadline(&self.settings);
        if !state.is_registered() || deadline.is_none_or(|deadline| deadline > self.now) {
            return;
        }
        self.rescind_all_on(agent);
        for task in self.tasks.ids_by_age(agent) {
            self.tell_framework(task, Update(TaskState::Unreachable, Some(Reason::AgentRemoved)));
            self.release_task(task);
        }
        for index in 0..self.agents[agent.index()].executors.len() {
            self.release_executor(agent, index);
        }
        self.change_membership(agent, Membership::Unreachable);
        self.command(agent, Command::PingsStop);
    }

    /// The agent leaves in good order. It may register again.
    pub(super) fn unregister(&mut self, agent: AgentId) {
        self.remove(agent, Membership::Absent, Update(TaskState::Lost, Some(Reason::AgentRemoved)));
    }

    pub(super) fn mark_gone(&mut self, agent: AgentId) {
        let was_registered = self.agents[agent.index()].is_registered();
        let update = Update(TaskState::GoneByOperator, Some(Reason::AgentRemovedByOperator));
        self.remove(agent, Membership::Gone, update);
        if was_registered {
            self.command(agent, Command::ShutDown);
        }
    }

    fn remove(&mut self, agent: AgentId, membership: Membership, update: Update) {
        let state = &mut self.agents[agent.index()];
        if state.membership == Membership::Gone {
            return;
        }
        state.drain = None;
        state.is_deactivated &= membership != Membership::Gone;
        self.rescind_all_on(agent);
        self.end_all(agent, &self.known_on(agent), update);
        self.change_membership(agent, membership);
    }

    /// Takes an agent that holds nothing any more out of the allocator, and tells the frameworks.
    fn change_membership(&mut self, agent: AgentId, membership: Membership) {
        let state = &mut self.agents[agent.index()];
        if std::mem::replace(&mut state.membership, membership) != Membership::Registered {
            return self.announce(|| Change::Agent(agent));
        }
        state.removals += 1;
        self.allocator.remove_agent(agent);
        self.announce_total(agent);
        for framework in (0..self.frameworks.len()).map(FrameworkId::from_index) {
            if self.frameworks[framework.index()].is_connected() {
                self.send(framework, Message::AgentLost(agent));
            }
        }
    }
}
