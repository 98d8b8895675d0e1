//! Executors, and containers as a whole.

use super::launch::Phase;
use super::machine::Machine;
use super::{Executor, Launch, Machines, Report, Timer, Update};
use crate::engine::{Duration, Time};
use crate::record::{AgentId, FrameworkId, TaskId};
use crate::resources::{Quantities, Resources};

/// One instance of an executor. A framework can use an executor's id again, but no key is reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ExecutorKey(pub u64);

/// The unit that is evicted or killed whole: an executor with its tasks, or a task without one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Container {
    Task(TaskId),
    Executor(ExecutorKey),
}

impl Container {
    /// The container in which a task runs.
    pub fn of(task: TaskId, executor: Option<ExecutorKey>) -> Self {
        executor.map_or(Self::Task(task), Self::Executor)
    }
}

pub struct LiveExecutor {
    pub key: ExecutorKey,
    pub executor: Executor,
    pub framework: FrameworkId,
    pub checkpoint: bool,
    /// Whether it takes up room on the machine, which it does from its first task's admission.
    pub is_admitted: bool,
    tasks: u32,
    idle_since: Time,
}

/// What takes up room on a machine: all but oversubscribed resources and shared volumes.
pub fn occupied(resources: &Resources) -> Quantities {
    let mut amount = resources.firm().filter(|entry| !entry.shared).quantities();
    amount += &resources.slack().quantities();
    amount
}

/// The revocable resources that an estimator made up, as opposed to lent reservations.
pub fn oversubscribed(resources: &Resources) -> Resources {
    &resources.revocable() - &resources.slack()
}

impl Machine {
    pub(super) fn executor_mut(&mut self, key: ExecutorKey) -> Option<&mut LiveExecutor> {
        self.executors.iter_mut().find(|live| live.key == key)
    }
}

impl Machines {
    /// The instance of a framework's executor that runs on the agent.
    pub fn executor_key(
        &self,
        agent: AgentId,
        framework: FrameworkId,
        id: u64,
    ) -> Option<ExecutorKey> {
        let mut executors = self.machines[agent.index()].executors.iter();
        executors
            .find(|live| live.framework == framework && live.executor.id == id)
            .map(|live| live.key)
    }

    /// Counts a task into its executor, if it has one, and starts that if it is new.
    pub(super) fn join_executor(&mut self, agent: AgentId, launch: &Launch) {
        let Some((key, executor)) = launch.executor.zip(launch.task.executor_of()) else {
            return;
        };
        let machine = &mut self.machines[agent.index()];
        match machine.executor_mut(key) {
            Some(live) => live.tasks += 1,
            None => machine.executors.push(LiveExecutor {
                key,
                executor: executor.clone(),
                framework: launch.framework,
                checkpoint: launch.checkpoint,
                is_admitted: false,
                tasks: 1,
                idle_since: self.now,
            }),
        }
    }

    pub(super) fn leave_executor(&mut self, agent: AgentId, key: ExecutorKey) {
        let Some(live) = self.machines[agent.index()].executor_mut(key) else {
            return;
        };
        live.tasks -= 1;
        live.idle_since = self.now;
        if let Some(timeout) = live.executor.idle_timeout.filter(|_| live.tasks == 0) {
            self.set_timer(timeout, Timer::ExecutorIdles(agent, key));
        }
    }

    pub(super) fn exit_if_idle(&mut self, agent: AgentId, key: ExecutorKey) {
        let is_due = |live: &mut LiveExecutor| {
            let timeout = live.executor.idle_timeout;
            live.tasks == 0 && timeout.is_some_and(|timeout| live.idle_since + timeout <= self.now)
        };
        if self.machines[agent.index()].executor_mut(key).is_some_and(is_due) {
            self.destroy(agent, Container::Executor(key), Update::FINISHED);
        }
    }

    /// The live tasks of a container, oldest first.
    pub(super) fn tasks_in(&self, agent: AgentId, container: Container) -> Vec<TaskId> {
        if let Container::Task(task) = container {
            return self.tasks.get(task).map(|_| task).into_iter().collect();
        }
        let mut tasks = self.tasks.ids_by_age(agent);
        tasks.retain(|&task| self.tasks[task].container() == container);
        tasks
    }

    /// A machine's containers with all that each holds, executors first.
    pub(super) fn containers(&self, agent: AgentId) -> Vec<(Container, Resources)> {
        let executors = &self.machines[agent.index()].executors;
        let mut containers: Vec<_> = (executors.iter())
            .map(|live| (Container::Executor(live.key), live.executor.resources.clone()))
            .collect();
        for (_, live) in self.tasks.on(agent) {
            match executors.iter().position(|executor| Some(executor.key) == live.executor) {
                Some(index) => containers[index].1 += &live.task.resources,
                None => containers.push((live.container(), live.task.resources.clone())),
            }
        }
        containers
    }

    /// Has a container exit after its grace period, which one that never started does not get.
    pub(super) fn evict(
        &mut self,
        agent: AgentId,
        victim: Container,
        beneficiary: TaskId,
        grace: Duration,
    ) {
        let machine = &mut self.machines[agent.index()];
        let is_admitted = match victim {
            Container::Task(task) => self.tasks.get(task).map(|live| live.phase != Phase::Waiting),
            Container::Executor(key) => machine.executor_mut(key).map(|live| live.is_admitted),
        };
        if let Some(is_admitted) = is_admitted {
            machine.victims.push((victim, beneficiary));
            let grace = if is_admitted { grace } else { Duration::ZERO };
            self.set_timer(grace, Timer::VictimExits(agent, victim));
        }
    }

    /// Stops a container at once, with all its tasks.
    pub(super) fn destroy(&mut self, agent: AgentId, container: Container, end: Update) {
        for task in self.tasks_in(agent, container) {
            self.remove_task(task, Some(end));
        }
        if let Container::Executor(key) = container
            && self.remove_executor(agent, key)
        {
            self.report(agent, Report::ExecutorExited(key));
        }
        self.admit_waiting(agent);
    }

    /// Stops and forgets containers without a report.
    pub(super) fn discard(&mut self, agent: AgentId, containers: &[Container]) {
        for &container in containers {
            for task in self.tasks_in(agent, container) {
                self.remove_task(task, None);
            }
            match container {
                Container::Executor(key) => drop(self.remove_executor(agent, key)),
                Container::Task(task) => {
                    self.machines[agent.index()].unacknowledged.retain(|ended| ended.task != task)
                }
            }
        }
    }

    /// Says whether it was there.
    fn remove_executor(&mut self, agent: AgentId, key: ExecutorKey) -> bool {
        let machine = &mut self.machines[agent.index()];
        machine.victims.retain(|&(victim, _)| victim != Container::Executor(key));
        let position = machine.executors.iter().position(|live| live.key == key);
        position.map(|position| machine.executors.remove(position)).is_some()
    }
}
