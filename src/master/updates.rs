//! News of tasks and executors: from their agents to the master, and on to their frameworks.

use super::agent::KnownExecutor;
use super::tasks::Progress;
use super::{Master, Message};
use crate::allocator::Capabilities;
use crate::machines::{Command, ExecutorKey, Task, TaskStatus, Update};
use crate::record::{AgentId, Detail, FrameworkId, HoldState, Reason, Record, TaskId, TaskState};

impl Master {
    pub(super) fn note_waiting(&mut self, id: TaskId) {
        if let Some(known) = self.tasks.get_mut(id) {
            known.progress = Progress::Waiting;
            self.report_task_hold(id, HoldState::Staging);
        }
    }

    pub(super) fn take_update(&mut self, agent: AgentId, id: TaskId, update: Update) {
        match update.0 {
            TaskState::Starting => self.note_progress(id, Progress::Starting),
            TaskState::Running => self.note_progress(id, Progress::Running),
            TaskState::Killing => {}
            _ => return self.note_end(agent, id, update),
        }
        self.tell_framework(id, update);
    }

    fn note_progress(&mut self, id: TaskId, progress: Progress) {
        let Some(known) = self.tasks.get_mut(id) else {
            return;
        };
        let (holder, executor) = (known.holder, known.executor);
        if std::mem::replace(&mut known.progress, progress) == Progress::Waiting {
            let (framework, delay) = (holder.framework, self.now - known.accepted_at);
            if !delay.is_zero() && known.resources.slack().is_empty() {
                self.sink.emit(self.now, Record::OwnerDelayed { framework, delay });
            }
            self.resolve_evictions(id, true);
        }
        if progress == Progress::Starting {
            return self.report_task_hold(id, HoldState::Staging);
        }
        if let Some(index) = executor.and_then(|key| self.executor_index(holder.agent, key)) {
            self.hold_executor(holder.agent, index, HoldState::Used);
        }
        self.report_task_hold(id, HoldState::Used);
    }

    /// Frees an ended task's resources at once. The master keeps the task until its framework can
    /// hear of the end; a framework acknowledges an update as soon as it hears it.
    fn note_end(&mut self, agent: AgentId, id: TaskId, update: Update) {
        let Some(framework) = self.tasks.get(id).map(|known| known.holder.framework) else {
            return;
        };
        self.tell_framework(id, update);
        self.release_task(id);
        if self.frameworks[framework.index()].hears() {
            self.tasks.remove(id);
            self.command(agent, Command::Acknowledge(id));
            self.finish_drain(agent);
        } else if let Some(known) = self.tasks.get_mut(id) {
            known.progress = Progress::Ended;
        }
    }

    pub(super) fn note_executor_exit(&mut self, agent: AgentId, key: ExecutorKey) {
        if let Some(index) = self.executor_index(agent, key) {
            let known = self.forget_executor(agent, index);
            let executor = known.executor.id();
            self.send(known.holder.framework, Message::ExecutorExited { agent, executor });
        }
    }

    /// Forgets the executors that `chosen` picks, although their agent has reported no exit.
    pub(super) fn drop_executors(
        &mut self,
        agent: AgentId,
        chosen: impl Fn(&KnownExecutor) -> bool,
    ) {
        while let Some(index) = self.agents[agent.index()].executors.iter().position(&chosen) {
            let known = self.forget_executor(agent, index);
            let executor = known.executor.id();
            self.send_if_reconciling(
                known.holder.framework,
                Message::ExecutorExited { agent, executor },
            );
        }
    }

    /// Sends a status of a task that the master knows.
    pub(super) fn tell_framework(&mut self, id: TaskId, Update(state, reason): Update) {
        let Some(known) = self.tasks.get(id) else {
            return;
        };
        let status = TaskStatus {
            task: id,
            work: known.work,
            agent: Some(known.holder.agent),
            resources: known.resources.clone(),
            state,
            reason,
            message: String::new(),
            preempted: reason == Some(Reason::ContainerPreempted)
                || (known.is_victim && state == TaskState::Killed),
        };
        self.send_status(known.holder.framework, status);
    }

    /// Sends the status of a task that is never launched.
    pub(super) fn reject_task(
        &mut self,
        framework: FrameworkId,
        agent: Option<AgentId>,
        task: &Task,
        Update(state, reason): Update,
        message: &str,
    ) {
        let status = TaskStatus {
            task: task.id(),
            work: task.work(),
            agent,
            resources: task.resources().clone(),
            state,
            reason,
            message: message.into(),
            preempted: false,
        };
        self.send_status(framework, status);
    }

    /// Sends a status in the terms that the framework's capabilities allow.
    pub(super) fn send_status(&mut self, framework: FrameworkId, mut status: TaskStatus) {
        let subscriber = &self.frameworks[framework.index()];
        let capabilities = subscriber.subscription().info.capabilities;
        let is_hidden = status.state == TaskState::Killing
            && !capabilities.has(Capabilities::TASK_KILLING_STATE);
        if is_hidden || !subscriber.hears() {
            return;
        }
        if !capabilities.has(Capabilities::PARTITION_AWARE) {
            (status.state, status.reason) =
                without_partition_awareness(status.state, status.reason);
        }
        self.sink.detail(self.now, || Detail::Status {
            framework,
            agent: status.agent,
            task: status.task,
            resources: &status.resources,
            state: status.state,
            reason: status.reason,
            message: &status.message,
        });
        self.send(framework, Message::Status(status));
    }
}

/// What a framework that is not partition-aware is told in place of the newer states.
fn without_partition_awareness(
    state: TaskState,
    reason: Option<Reason>,
) -> (TaskState, Option<Reason>) {
    use TaskState::{Dropped, Gone, GoneByOperator, Killed, Lost, Unknown, Unreachable};
    match (state, reason) {
        (GoneByOperator, Some(Reason::AgentDraining)) => (Killed, reason),
        (GoneByOperator, _) => (Lost, Some(Reason::AgentRemoved)),
        (Dropped | Unreachable | Gone | Unknown, _) => (Lost, reason),
        _ => (state, reason),
    }
}
