//! Bringing the tasks that are about to end into the processor's cache.
//!
//! The end of a task reads a dozen places that have not been touched since its launch. Reading
//! them for several tasks in one tight loop lets the processor wait for all of those at once.

use std::hint::black_box;

use super::Simulation;
use crate::engine::Time;
use crate::machines::WorkId;
use crate::record::{FrameworkId, TaskId};

/// How many events are looked ahead.
const LOOKAHEAD: usize = 48;
/// Up to this many tasks stay in the processor's cache, and need no prefetching.
const FEW_TASKS: usize = 500;

#[derive(Default)]
pub struct Prefetcher {
    /// The tasks that end before this time have been fetched.
    done_until: Time,
    tasks: Vec<TaskId>,
    work: Vec<(FrameworkId, WorkId)>,
}

impl Simulation<'_> {
    #[inline]
    pub(super) fn prefetch_task_ends(&mut self) {
        if self.network.now() > self.prefetcher.done_until && self.master().task_count() > FEW_TASKS
        {
            self.prefetch_next_batch();
        }
    }

    fn prefetch_next_batch(&mut self) {
        let Prefetcher { done_until, tasks, work } = &mut self.prefetcher;
        *done_until = self.network.upcoming_task_ends(LOOKAHEAD, tasks).unwrap_or_default();
        self.network.machines().prefetch(tasks);
        self.network.master().prefetch(tasks, work);
        let work = self.prefetcher.work.iter().copied();
        black_box(
            work.clone().filter_map(|(owner, work)| self.book(owner).placement(work)).count(),
        );
        if let Some(state) = self.scheduler() {
            state.prefetch(work.map(|(_, work)| work));
        }
    }
}
