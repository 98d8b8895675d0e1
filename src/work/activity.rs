//! The totals over all job books of a run, which tell a finished or stuck run from a live one.

use super::WorkMemory;
use crate::engine::{Duration, Time};
use crate::record::{JobId, TaskId};

#[derive(Debug, Default)]
pub struct Activity {
    pub(super) finite_jobs: u64,
    pub(super) waiting_tasks: u64,
    pub(super) restarts_since_progress: u64,
    memory: WorkMemory,
    most_waiting_tasks: u64,
    expected_until: Time,
    longest_timer: Duration,
    jobs_submitted: u64,
    tasks_launched: u64,
}

impl Activity {
    /// The unended jobs that can end by themselves.
    pub fn finite_jobs(&self) -> u64 {
        self.finite_jobs
    }

    /// The tasks that are queued and not running.
    pub fn waiting_tasks(&self) -> u64 {
        self.waiting_tasks
    }

    #[inline]
    pub fn memory(&self) -> &WorkMemory {
        &self.memory
    }

    pub fn memory_mut(&mut self) -> &mut WorkMemory {
        &mut self.memory
    }

    pub fn most_waiting_tasks(&self) -> u64 {
        self.most_waiting_tasks
    }

    /// The last progress, or the latest instant at which some is expected.
    pub fn expected_until(&self) -> Time {
        self.expected_until
    }

    /// The retries since a job was last submitted or a task last ended for good.
    pub fn restarts_since_progress(&self) -> u64 {
        self.restarts_since_progress
    }

    /// The longest of the models' timers that outlasted all expected progress when it was set.
    pub fn longest_timer(&self) -> Duration {
        self.longest_timer
    }

    #[inline]
    pub fn expect_progress_at(&mut self, at: Time) {
        self.expected_until = self.expected_until.max(at);
    }

    /// Notes a timer of a model, which may or may not lead to progress.
    pub fn note_timer(&mut self, now: Time, after: Duration) {
        if now + after > self.expected_until {
            self.longest_timer = self.longest_timer.max(after);
        }
    }

    pub fn next_launch_id(&mut self) -> TaskId {
        self.tasks_launched += 1;
        TaskId(self.tasks_launched - 1)
    }

    pub(super) fn next_job_id(&mut self) -> JobId {
        self.jobs_submitted += 1;
        JobId(self.jobs_submitted - 1)
    }

    pub(super) fn note_queued(&mut self, tasks: u32) {
        self.waiting_tasks += u64::from(tasks);
        self.most_waiting_tasks = self.most_waiting_tasks.max(self.waiting_tasks);
    }

    pub(super) fn note_progress(&mut self, now: Time) {
        self.expect_progress_at(now);
        self.restarts_since_progress = 0;
    }
}
