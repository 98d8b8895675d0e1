//! What must be remembered of a live job: its counts, and the waits that have not ended.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::amounts::Amounts;
use super::gauge::MICROS;
use super::histogram::Sample;
use super::period::SampleKind;
use crate::engine::{Duration, Time};
use crate::record::Wait;

/// Tasks that became runnable together.
#[derive(Debug)]
pub struct Batch {
    pub first: u32,
    pub count: u32,
    pub queued: Time,
    pub request: Amounts,
    pub is_firm: bool,
    pub is_endless: bool,
    /// How many are still in their first wait.
    pub fresh: u32,
    pub pending: u32,
    /// How many have not ended for good.
    pub alive: u32,
}

#[derive(Debug)]
pub struct Job {
    pub line: usize,
    pub submitted: Time,
    pub time_alone: Option<Duration>,
    /// Over all stages: the tasks that have not run yet, and those that have not ended for good.
    pub unstarted: u32,
    pub unended: u32,
    /// In the order of their first tasks.
    pub batches: SmallVec<[Batch; 1]>,
    /// Since when each task waits that has run before.
    pub requeued: IndexMap<u32, Time, FxBuildHasher>,
}

impl Job {
    #[inline]
    pub fn batch(&mut self, task: u32) -> Option<&mut Batch> {
        let after = self.batches.partition_point(|batch| batch.first <= task);
        self.batches[..after].last_mut().filter(|batch| task - batch.first < batch.count)
    }

    /// Takes a wait off the open ones, and says which statistic it belongs to.
    #[inline]
    pub fn end_wait(&mut self, task: u32, wait: Wait) -> Option<SampleKind> {
        if wait.is_first {
            self.batch(task)?.fresh -= 1;
            return Some(SampleKind::Wait);
        }
        self.requeued.swap_remove(&task).map(|_| SampleKind::RequeueWait)
    }

    /// The samples of the waits that are still going on, each with the instant at which it began.
    pub fn open_waits(&self, now: Time, mut visit: impl FnMut(SampleKind, Time, Sample)) {
        let mut censored = |kind, began, count: u32| {
            if count > 0 {
                visit(kind, began, span(began, now, count, true));
            }
        };
        for batch in &self.batches {
            censored(SampleKind::Wait, batch.queued, batch.fresh);
        }
        for &since in self.requeued.values() {
            censored(SampleKind::RequeueWait, since, 1);
        }
        censored(SampleKind::JobWait, self.submitted, self.unstarted.min(1));
    }

    /// The samples of its time in the system. A service, which is not meant to end, has none.
    pub fn completion(
        &self,
        now: Time,
        is_censored: bool,
        slowdown_bound: Duration,
        mut visit: impl FnMut(SampleKind, Time, Sample),
    ) {
        let Some(alone) = self.time_alone else {
            return;
        };
        let sample = span(self.submitted, now, 1, is_censored);
        visit(SampleKind::Completion, self.submitted, sample);
        let bounded = alone.max(slowdown_bound);
        for (kind, alone) in [(SampleKind::Slowdown, alone), (SampleKind::BoundedSlowdown, bounded)]
        {
            if let Some(slowdown) = slowdown(now - self.submitted, alone) {
                let value = (slowdown * MICROS).round() as u64;
                visit(kind, self.submitted, Sample { value, ..sample });
            }
        }
    }
}

/// A job's time in the system over its time alone; `None` if it needs no time.
///
/// It is at least 1. An unfinished job will take at least its time alone, and one that was told to
/// finish early has shown that it needed no more than it took.
pub fn slowdown(taken: Duration, alone: Duration) -> Option<f64> {
    (!alone.is_zero()).then(|| taken.max(alone).as_micros() as f64 / alone.as_micros() as f64)
}

#[inline]
pub fn span(began: Time, now: Time, count: u32, is_censored: bool) -> Sample {
    Sample { value: (now - began).as_micros(), count: count.into(), is_censored }
}
