//! A job as it is submitted, whichever generator or trace it comes from.

use smallvec::SmallVec;

use super::JobColumns;
use crate::engine::{Duration, Time};
use crate::resources::Resources;

/// The most tasks that one job may have.
pub const MOST_TASKS: u32 = 10_000_000;

/// Tasks that are submitted together.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Job {
    /// When it is submitted.
    pub at: Time,
    /// What a trace calls it.
    pub label: Option<String>,
    /// At least one.
    pub stages: SmallVec<[Stage; 1]>,
    /// Higher goes first, in frameworks that preempt.
    pub priority: i32,
    /// Whether it may preempt jobs that are not production.
    pub production: bool,
    /// How long its owner expects it to run.
    pub estimate: Option<Duration>,
    /// Which of a trace's split values it has; 0 without a split.
    pub split: u32,
    /// What its trace says of it in the kept columns.
    pub columns: JobColumns,
}

/// Tasks of one size that become ready together.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Stage {
    /// At least one.
    pub tasks: u32,
    /// What each task asks for.
    pub resources: Resources,
    /// How long each task runs.
    pub durations: Durations,
    /// The earlier stages that must finish first, by index.
    pub after: Vec<u32>,
}

/// How long the tasks of a stage run.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Durations {
    /// Until they are stopped.
    Forever,
    /// All equally long.
    Same(Duration),
    /// One duration for each task.
    Each(Vec<Duration>),
}

impl Durations {
    /// The duration of one task, unless it runs for ever.
    pub fn get(&self, index: u32) -> Option<Duration> {
        match self {
            Self::Forever => None,
            Self::Same(duration) => Some(*duration),
            Self::Each(durations) => durations.get(index as usize).copied(),
        }
    }
}

impl Stage {
    /// The sum of its tasks' durations, unless they run for ever.
    pub(crate) fn task_seconds(&self) -> Option<f64> {
        match &self.durations {
            Durations::Forever => None,
            Durations::Same(duration) => Some(duration.as_secs_f64() * f64::from(self.tasks)),
            Durations::Each(durations) => {
                Some(durations.iter().map(|duration| duration.as_secs_f64()).sum())
            }
        }
    }
}
