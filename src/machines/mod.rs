//! The agents, and the tasks and executors that really run on them.
//!
//! [`Machines`] is a state machine that is told the time. It takes [`Command`]s from whoever
//! places tasks, [`Incident`]s from outside and its own [`Timer`]s, and leaves [`Output`]s. What
//! it holds is the truth, which the master knows only as far as reports have reached it.

mod containers;
mod failures;
mod launch;
mod machine;
mod messages;
mod settings;
mod status;
mod table;
mod task;
mod usage;

use std::collections::VecDeque;
use std::hint::black_box;
use std::sync::Arc;

pub use containers::{Container, ExecutorKey, occupied, oversubscribed};
pub use failures::Outage;
pub use messages::{Command, Drain, Incident, Launch, Output, Registration, Report, Timer};
pub use settings::{HostSettings, MachineSettings};
pub use status::{TaskStatus, Update};
pub use table::TaskTable;
pub use task::{Executor, Task, WorkId};

use crate::engine::{Duration, Stream, Time};
use crate::record::{AgentId, Reason, TaskId, TaskState};
use crate::resources::Resources;
use launch::LiveTask;
use machine::{Condition, Machine};

pub struct Machines {
    now: Time,
    settings: MachineSettings,
    machines: Vec<Machine>,
    tasks: TaskTable<LiveTask>,
    startup_draws: Stream,
    outputs: VecDeque<Output>,
}

impl Machines {
    pub fn new(settings: MachineSettings, seed: u64) -> Self {
        Self {
            now: Time::ZERO,
            settings,
            machines: Vec::new(),
            tasks: TaskTable::default(),
            startup_draws: Stream::new(seed, &["startup"]),
            outputs: VecDeque::new(),
        }
    }

    /// Adds a machine that is switched off. Machines are numbered in the order of these calls.
    pub fn declare(&mut self, total: Resources, host: Arc<HostSettings>) {
        self.machines.push(Machine::new(total, host));
    }

    pub fn advance_to(&mut self, now: Time) {
        self.now = now;
    }

    /// The next thing that the machines have done, in the order in which they did them.
    #[inline]
    pub fn next_output(&mut self) -> Option<Output> {
        self.outputs.pop_front()
    }

    /// Whether the agent is in an outage, as opposed to up or away on purpose.
    pub fn has_failed(&self, agent: AgentId) -> bool {
        self.machines[agent.index()].condition == Condition::Failed
    }

    /// The agent's live tasks, oldest first.
    pub fn tasks_on(&self, agent: AgentId) -> Vec<TaskId> {
        self.tasks.ids_by_age(agent)
    }

    /// Brings what the ends of these tasks will read into the processor's cache.
    pub fn prefetch(&self, tasks: &[TaskId]) {
        let live = tasks.iter().filter_map(|id| self.tasks.get(*id));
        black_box(
            live.clone().filter(|live| live.task.resources.is_plain() & live.checkpoint).count(),
        );
        let touch = |agent: AgentId| {
            let machine = &self.machines[agent.index()];
            machine.waiting.len() + machine.unacknowledged.len() + self.tasks.touch(agent)
        };
        black_box(live.map(|live| touch(live.agent)).sum::<usize>());
    }

    pub fn receive(&mut self, agent: AgentId, command: Command) {
        if command.can_be_lost() && !self.is_up(agent) {
            return;
        }
        match command {
            Command::Launch(launch) => self.launch(agent, launch),
            Command::Kill(task) => self.kill(task, Update::KILLED, None),
            Command::End(task, update) => self.end_task(task, update),
            Command::Evict { victim, beneficiary, grace } => {
                self.evict(agent, victim, beneficiary, grace)
            }
            Command::ShutDownExecutor(key) => {
                let update = Update(TaskState::Killed, Some(Reason::ExecutorTerminated));
                self.destroy(agent, Container::Executor(key), update);
            }
            Command::ShutDownFramework(_, containers) => {
                self.discard(agent, &containers);
                self.admit_waiting(agent);
            }
            Command::Drain(drain) => self.drain(agent, drain),
            Command::Apply(_, conversion) => {
                let total = &mut self.machines[agent.index()].total;
                *total = total.apply(&conversion).expect("the master knows the agent's total");
            }
            Command::Acknowledge(task) => {
                self.machines[agent.index()].unacknowledged.retain(|ended| ended.task != task)
            }
            Command::ResendUpdates(framework) => self.resend_updates(agent, framework),
            Command::Registered { is_new, missing } => self.resume(agent, is_new, &missing),
            Command::PingsStop => self.lose_master(agent),
            Command::ShutDown => self.switch_off(agent),
            Command::MachineUp if self.settings.ping_timeout.is_some() => self.start(agent),
            Command::MachineUp => {}
        }
    }

    pub fn undergo(&mut self, agent: AgentId, incident: Incident) {
        match incident {
            Incident::Start => self.start(agent),
            Incident::Fail(outage) => self.fail(agent, outage),
            Incident::Leave => {
                self.outputs.push_back(Output::Report(agent, Report::Unregistered));
                self.switch_off(agent);
            }
            Incident::Resize(total) => {
                self.machines[agent.index()].total = total.clone();
                self.outputs.push_back(Output::Report(agent, Report::Resized(total)));
            }
            Incident::Oversubscribe(revocable) => self.set_estimate(agent, revocable),
            Incident::TaskEnds(task, update) => self.end_task(task, update),
            Incident::ExecutorDies(key) => {
                let update = Update(TaskState::Failed, Some(Reason::ExecutorTerminated));
                self.destroy(agent, Container::Executor(key), update);
            }
        }
    }

    pub fn fire(&mut self, timer: Timer) {
        match timer {
            Timer::TaskStarts(task) => self.start_task(task),
            Timer::TaskEnds(task, update) => self.end_task(task, update),
            Timer::UsageSteps(task, step) => self.step_usage(task, step),
            Timer::ExecutorIdles(agent, key) => self.exit_if_idle(agent, key),
            Timer::VictimExits(agent, victim) => self.destroy(agent, victim, Update::PREEMPTED),
            Timer::PingsTimeOut(agent, outage) => self.register_again(agent, outage),
            Timer::Estimate(agent) => self.estimate(agent),
            Timer::QosCheck(agent) => self.check_qos(agent),
        }
    }

    fn is_up(&self, agent: AgentId) -> bool {
        self.machines[agent.index()].condition == Condition::Up
    }

    /// Sends a report, which is lost unless the agent is up.
    fn report(&mut self, agent: AgentId, report: Report) {
        if self.is_up(agent) {
            self.outputs.push_back(Output::Report(agent, report));
        }
    }

    fn set_timer(&mut self, after: Duration, timer: Timer) {
        self.outputs.push_back(Output::Timer(self.now + after, timer));
    }
}
