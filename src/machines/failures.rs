//! Machines that start, fail, return and are shut down.

use schemars::JsonSchema;
use serde::Deserialize;

use super::launch::Phase;
use super::machine::Condition;
use super::{Container, Machines, Registration, Report, Timer, Update};
use crate::record::{AgentId, FrameworkId, Reason, TaskState};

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

/// An agent's answer about a task that it lacks, whether that never came or died in a crash.
const UNKNOWN_TO_AGENT: Update = Update(TaskState::Dropped, Some(Reason::Reconciliation));

impl Machines {
    pub(super) fn start(&mut self, agent: AgentId) {
        let machine = &mut self.machines[agent.index()];
        if std::mem::replace(&mut machine.condition, Condition::Up) == Condition::Up {
            return;
        }
        let ended = machine.unacknowledged.iter().map(|ended| (ended.task, ended.update)).collect();
        let registration = Registration {
            total: machine.total.clone(),
            ended,
            containers: self.inventory(agent, |_| true),
        };
        self.report(agent, Report::Register(Box::new(registration)));
    }

    /// Each task, live or not acknowledged, and each executor, if `chosen` picks its `checkpoint`.
    fn inventory(&self, agent: AgentId, chosen: fn(bool) -> bool) -> Vec<(FrameworkId, Container)> {
        let machine = &self.machines[agent.index()];
        let live = self.tasks.ids_by_age(agent).into_iter().map(|id| (id, &self.tasks[id]));
        let live = live.map(|(id, live)| (live.checkpoint, live.framework, Container::Task(id)));
        let ended = (machine.unacknowledged.iter())
            .map(|ended| (ended.checkpoint, ended.framework, Container::Task(ended.task)));
        let executors = (machine.executors.iter())
            .map(|live| (live.checkpoint, live.framework, Container::Executor(live.key)));
        let all = live.chain(ended).chain(executors);
        all.filter(|each| chosen(each.0)).map(|(_, owner, container)| (owner, container)).collect()
    }

    fn discard_where(&mut self, agent: AgentId, chosen_by_checkpoint: fn(bool) -> bool) {
        let containers = self.inventory(agent, chosen_by_checkpoint).into_iter();
        self.discard(agent, &containers.map(|(_, container)| container).collect::<Vec<_>>());
    }

    /// The master has answered a registration, so the agent says what the master has missed.
    pub(super) fn resume(&mut self, agent: AgentId, is_new: bool, missing: &[Container]) {
        let machine = &mut self.machines[agent.index()];
        machine.is_registered = true;
        if is_new {
            machine.registered_at = self.now;
        }
        let ended = machine.unacknowledged.iter();
        let mut updates: Vec<_> = ended.map(|ended| (ended.task, ended.update)).collect();
        let mut executors = Vec::new();
        for &container in missing {
            match container {
                Container::Task(task) => updates.push((task, UNKNOWN_TO_AGENT)),
                Container::Executor(key) => executors.push(Report::ExecutorMissing(key)),
            }
        }
        updates.sort_by_key(|&(task, _)| task);
        let updates = updates.into_iter().map(|(task, update)| Report::Update(task, update));
        updates.chain(executors).for_each(|report| self.report(agent, report));
        for task in self.tasks.ids_by_age(agent) {
            // Only a task that was placed before the machine started has yet to run.
            if self.tasks.get(task).is_some_and(|live| live.phase != Phase::Running) {
                self.start_task(task);
            }
        }
        if is_new {
            self.estimate(agent);
        }
        self.note_load(agent);
    }

    pub(super) fn resend_updates(&mut self, agent: AgentId, framework: FrameworkId) {
        for ended in self.machines[agent.index()].unacknowledged.clone() {
            if ended.framework == framework {
                self.report(agent, Report::Update(ended.task, ended.update));
            }
        }
    }

    pub(super) fn fail(&mut self, agent: AgentId, outage: Outage) {
        if self.machines[agent.index()].condition == Condition::Off {
            return;
        }
        // A break behind a network that is already cut goes unseen, as this report is lost.
        self.report(agent, Report::Failed { breaks_connection: outage != Outage::Silent });
        self.cut_off(agent);
        match outage {
            Outage::Crash => self.discard_where(agent, |_| true),
            Outage::Disconnect => self.discard_where(agent, |checkpoint| !checkpoint),
            Outage::Silent => {}
        }
    }

    /// A task that has not started when its agent is cut off never does.
    fn cut_off(&mut self, agent: AgentId) {
        let machine = &mut self.machines[agent.index()];
        machine.condition = Condition::Failed;
        machine.outages += 1;
        let mut unstarted = self.tasks.ids_by_age(agent);
        unstarted.retain(|&task| self.tasks[task].phase != Phase::Running);
        unstarted.into_iter().for_each(|task| drop(self.remove_task(task, None)));
    }

    /// The master has given the agent up. If it is healthy, it finds that out by its own timeout.
    pub(super) fn lose_master(&mut self, agent: AgentId) {
        self.machines[agent.index()].is_registered = false;
        if self.is_up(agent) {
            self.cut_off(agent);
            if let Some(timeout) = self.settings.ping_timeout {
                let outage = self.machines[agent.index()].outages;
                self.set_timer(timeout, Timer::PingsTimeOut(agent, outage));
            }
        }
        // Slack goes with its agent, so its tenants cannot return with it.
        let containers = self.containers(agent).into_iter();
        let tenants = containers.filter(|(_, resources)| !resources.slack().is_empty());
        self.discard(agent, &tenants.map(|(container, _)| container).collect::<Vec<_>>());
        self.note_load(agent);
    }

    pub(super) fn register_again(&mut self, agent: AgentId, outage: u32) {
        if self.has_failed(agent) && self.machines[agent.index()].outages == outage {
            self.start(agent);
        }
    }

    pub(super) fn switch_off(&mut self, agent: AgentId) {
        let machine = &mut self.machines[agent.index()];
        machine.condition = Condition::Off;
        let was_registered = std::mem::take(&mut machine.is_registered);
        self.discard_where(agent, |_| true);
        if was_registered {
            self.note_load(agent);
        }
    }
}
