//! The job book: a framework's jobs, and which of their tasks are pending.

use std::collections::{BTreeSet, VecDeque};

use super::jobs::Jobs;
use super::queue::{Queue, Turn};
use super::{Job, Placement};
use crate::engine::Time;
use crate::master::WorkId;
use crate::record::JobId;

/// A framework's jobs. It changes through the [`Context`](super::Context) and as statuses come.
#[derive(Default)]
pub struct JobBook {
    pub(super) jobs: Jobs,
    pub(super) queue: Queue,
    pub(super) pending_count: u64,
    /// Tasks that become pending again at a later time.
    pub(super) delayed: BTreeSet<(Time, WorkId)>,
    /// The one job whose tasks count as pending, while a decision on it is carried out.
    pub(super) focus: Option<JobId>,
    /// What the model has yet to be told.
    pub(super) news: VecDeque<News>,
}

#[derive(Clone, Copy)]
pub enum News {
    Submitted(JobId),
    Queued(JobId),
    Ended(JobId),
}

impl JobBook {
    /// Whether any task could be placed now.
    pub fn has_pending(&self) -> bool {
        !self.queue.is_empty()
    }

    /// How many tasks could be placed now.
    pub fn pending_count(&self) -> u64 {
        self.pending_count
    }

    /// The next pending task of each job, or of each of its stages, in the framework's `order`.
    pub fn next_tasks(&self) -> impl Iterator<Item = WorkId> {
        let turns = self.queue.turns().filter(|turn| self.focus.is_none_or(|job| job == turn.job));
        turns.filter_map(|turn| self.next_task(turn))
    }

    /// A job that has not ended.
    pub fn job(&self, id: JobId) -> Option<&Job> {
        self.jobs.get(id)
    }

    /// The jobs that have not ended, oldest first.
    pub fn iter(&self) -> impl Iterator<Item = &Job> {
        self.jobs.iter()
    }

    /// Where a task is placed, if it is.
    pub fn placement(&self, work: WorkId) -> Option<Placement> {
        self.job(work.job)?.placement(work)
    }

    pub(super) fn next_task(&self, turn: Turn) -> Option<WorkId> {
        let job = self.job(turn.job)?;
        job.stages[turn.stage as usize].pending().next().map(|index| job.work(index))
    }
}
