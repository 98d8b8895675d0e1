//! What is said about a task: by its agent, and to its framework.

use super::WorkId;
use crate::record::{AgentId, Reason, TaskId, TaskOutcome, TaskState};
use crate::resources::Resources;

/// News of a task, for its framework.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TaskStatus {
    /// The launch that this is about.
    pub task: TaskId,
    /// The job's task that the launch stands for, if any.
    pub work: Option<WorkId>,
    /// Where it is or was, if the master knows.
    pub agent: Option<AgentId>,
    /// What it holds or asked for.
    pub resources: Resources,
    /// Its state.
    pub state: TaskState,
    /// Why, where Mesos gives a reason.
    pub reason: Option<Reason>,
    /// What was wrong with an invalid launch; empty otherwise.
    pub message: String,
    /// Whether it ended to make room for other work.
    pub preempted: bool,
}

impl TaskStatus {
    /// How the attempt ended, if it has.
    pub fn outcome(&self) -> Option<TaskOutcome> {
        Some(match self.state {
            TaskState::Starting | TaskState::Running | TaskState::Killing => return None,
            TaskState::Finished => TaskOutcome::Finished,
            _ if self.preempted => TaskOutcome::Preempted,
            TaskState::Failed => TaskOutcome::Failed,
            TaskState::Error => TaskOutcome::Error,
            TaskState::Killed if self.reason != Some(Reason::FrameworkRemoved) => {
                TaskOutcome::Killed
            }
            _ => TaskOutcome::Lost,
        })
    }
}

/// A task's new state, with the reason for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Update(pub TaskState, pub Option<Reason>);

impl Update {
    pub const FINISHED: Self = Self(TaskState::Finished, None);
    pub const KILLED: Self = Self(TaskState::Killed, None);
    pub const PREEMPTED: Self = Self(TaskState::Gone, Some(Reason::ContainerPreempted));
}
