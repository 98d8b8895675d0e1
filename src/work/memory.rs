//! An estimate of the memory that unfinished work takes, which is the same on every machine.

use crate::workload::{self, Durations};

/// These were measured on x86-64, with the metrics and the tables that follow the work.
const JOB_BYTES: u64 = 880;
const STAGE_BYTES: u64 = 180;
const DURATION_BYTES: u64 = 8;
const PLACED_TASK_BYTES: u64 = 768;
/// So many placed tasks belong to the size of the cluster, which has a limit of its own.
const FREE_TASKS_AN_AGENT: u64 = 32;

/// What decides the memory of a job, from its submission to its end.
#[derive(Clone, Copy, Debug, Default)]
pub struct JobSize {
    pub stages: u64,
    pub tasks: u64,
    /// The tasks that have a duration of their own.
    pub durations: u64,
}

impl JobSize {
    pub fn of(job: &workload::Job) -> Self {
        let mut size = Self { stages: job.stages.len() as u64, ..Self::default() };
        for stage in &job.stages {
            size.tasks += u64::from(stage.tasks);
            if let Durations::Each(durations) = &stage.durations {
                size.durations += durations.len() as u64;
            }
        }
        size
    }

    /// `bytes_a_task` is what the framework's model keeps of each task, placed or not.
    pub fn bytes(self, bytes_a_task: u64) -> u64 {
        let tasks = bytes_a_task.saturating_mul(self.tasks);
        tasks
            .saturating_add(JOB_BYTES + STAGE_BYTES * self.stages + DURATION_BYTES * self.durations)
    }
}

/// The unfinished work of all job books, against the memory that it may take.
#[derive(Debug, Default)]
pub struct WorkMemory {
    /// `None` sets no limit.
    room: Option<u64>,
    free_tasks: u64,
    jobs: u64,
    job_bytes: u64,
    /// The tasks that have been placed and are not over.
    tasks: u64,
    is_exhausted: bool,
}

impl WorkMemory {
    pub fn set_room(&mut self, bytes: u64, agents: usize) {
        (self.room, self.free_tasks) = (Some(bytes), FREE_TASKS_AN_AGENT * agents as u64);
    }

    /// Whether the work has ever outgrown its room. No task is placed from then on, since one
    /// callback could otherwise place millions more before the run can be stopped.
    #[inline]
    pub fn is_exhausted(&self) -> bool {
        self.is_exhausted
    }

    pub fn has_room_for(&self, bytes: u64) -> bool {
        self.room.is_none_or(|room| self.bytes().saturating_add(bytes) <= room)
    }

    pub fn bytes(&self) -> u64 {
        self.job_bytes + PLACED_TASK_BYTES * self.tasks.saturating_sub(self.free_tasks)
    }

    /// The unfinished jobs, and their tasks that have been placed.
    pub fn counts(&self) -> (u64, u64) {
        (self.jobs, self.tasks)
    }

    pub(super) fn add_job(&mut self, bytes: u64) {
        self.jobs += 1;
        self.job_bytes += bytes;
    }

    pub(super) fn remove_job(&mut self, bytes: u64, placed_tasks: usize) {
        self.jobs -= 1;
        self.job_bytes -= bytes;
        self.tasks -= placed_tasks as u64;
    }

    pub(super) fn add_task(&mut self) {
        self.tasks += 1;
        self.is_exhausted |= !self.has_room_for(0);
    }

    pub(super) fn remove_task(&mut self) {
        self.tasks -= 1;
    }
}
