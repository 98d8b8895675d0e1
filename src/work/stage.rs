//! A stage of a job in the book, and which of its tasks are pending.

use std::collections::BTreeSet;
use std::ops::Range;

use smallvec::SmallVec;

use crate::engine::{Duration, Time};
use crate::record::Wait;
use crate::workload::{self, Durations};

pub struct Stage {
    pub(super) spec: workload::Stage,
    /// The number of its first task within the job.
    pub(super) first: u32,
    pub(super) unfinished: u32,
    /// When it became runnable.
    queued: Option<Time>,
    /// Tasks from this number on were never placed.
    untouched: u32,
    /// The pending ones below that.
    returned: BTreeSet<u32>,
}

impl Stage {
    /// The number after that of its last task.
    pub fn end(&self) -> u32 {
        self.first + self.spec.tasks
    }

    pub fn is_queued(&self) -> bool {
        self.queued.is_some()
    }

    pub fn queue(&mut self, now: Time) {
        self.queued = Some(now);
    }

    /// The wait with which each of its tasks begins, once the stage is queued.
    pub fn first_wait(&self) -> Wait {
        Wait { since: self.queued.unwrap_or(Time::NEVER), is_first: true }
    }

    pub fn untouched(&self) -> Range<u32> {
        self.untouched..self.end()
    }

    pub fn returned(&self) -> impl Iterator<Item = u32> {
        self.returned.iter().copied()
    }

    pub fn pending(&self) -> impl Iterator<Item = u32> {
        let untouched = if self.is_queued() { self.untouched } else { self.end() };
        self.returned().chain(untouched..self.end())
    }

    pub fn pending_count(&self) -> u32 {
        if self.is_queued() { self.returned.len() as u32 + self.end() - self.untouched } else { 0 }
    }

    pub fn is_pending(&self, index: u32) -> bool {
        self.is_queued() && (self.untouched().contains(&index) || self.returned.contains(&index))
    }

    pub fn take(&mut self, index: u32) {
        if index >= self.untouched {
            self.returned.extend(self.untouched..index);
            self.untouched = index + 1;
        } else {
            self.returned.remove(&index);
        }
    }

    pub fn put_back(&mut self, index: u32) {
        self.returned.insert(index);
    }

    /// The sum and the greatest of its tasks' durations; `None` if they never end.
    pub fn total_and_longest(&self) -> Option<(Duration, Duration)> {
        match &self.spec.durations {
            Durations::Forever => None,
            Durations::Same(each) => Some((each.times(self.spec.tasks.into()), *each)),
            Durations::Each(all) => {
                Some(all.iter().fold(
                    Default::default(),
                    |(total, longest): (Duration, Duration), &each| {
                        (total + each, longest.max(each))
                    },
                ))
            }
        }
    }
}

/// Numbers the tasks of a job's stages, and finds the length of its longest chain.
pub fn lay_out(
    specs: impl IntoIterator<Item = workload::Stage>,
) -> (SmallVec<[Stage; 1]>, Option<Duration>) {
    let mut stages = SmallVec::<[Stage; 1]>::new();
    let mut ends = SmallVec::<[Option<Duration>; 1]>::new();
    for spec in specs {
        let first = stages.last().map_or(0, Stage::end);
        let start = spec
            .after
            .iter()
            .try_fold(Duration::ZERO, |start, &earlier| Some(start.max(ends[earlier as usize]?)));
        let stage = Stage {
            first,
            queued: None,
            untouched: first,
            returned: BTreeSet::new(),
            unfinished: spec.tasks,
            spec,
        };
        ends.push(
            start.zip(stage.total_and_longest()).map(|(start, (_, longest))| start + longest),
        );
        stages.push(stage);
    }
    (stages, ends.iter().try_fold(Duration::ZERO, |latest, end| Some(latest.max((*end)?))))
}
