//! One attempt of a task as a whole, so that no observer has to piece it together.

use super::{AgentId, FrameworkId, JobId, KindId};
use crate::engine::Time;
use crate::resources::Resources;

/// One try at running a task, from when it began to wait until the time of its record.
///
/// Every attempt is in exactly one record: [`TaskStopped`](super::Record::TaskStopped), which has
/// its outcome, or [`TasksUnfinished`](super::Record::TasksUnfinished).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Attempt<'a> {
    pub job: JobId,
    /// The task's number in its job, from 0.
    pub task: u32,
    /// Counted from 1.
    pub number: u32,
    pub framework: FrameworkId,
    pub kind: KindId,
    pub request: &'a Resources,
    /// When its stage became runnable or, for a later attempt, when the one before it ended.
    pub queued: Time,
    pub wait: Wait,
    /// `None` if it never started.
    pub run: Option<Run<'a>>,
}

/// The time that a task spends between becoming runnable and running. An attempt that never
/// starts does not end it, so one wait can span several attempts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Wait {
    pub since: Time,
    /// Whether the task has not run before it.
    pub is_first: bool,
}

/// Where, since when and on what an attempt runs.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Run<'a> {
    pub agent: AgentId,
    pub started: Time,
    pub resources: &'a Resources,
}

impl<'a> Attempt<'a> {
    /// What it held or, if it never started, what it asked for.
    pub fn resources(&self) -> &'a Resources {
        self.run.map_or(self.request, |run| run.resources)
    }
}
