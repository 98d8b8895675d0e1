//! What a job book needs from whoever places its tasks.

use super::Activity;
use crate::allocator::AgentInfo;
use crate::engine::{Duration, Time};
use crate::record::{AgentId, JobId, KindId, Record, Sink, TaskId};

/// A book's line to the rest of the run.
pub trait Driver {
    fn now(&self) -> Time;

    fn sink(&self) -> &Sink;

    fn agent_info(&self, agent: AgentId) -> &AgentInfo;

    /// The totals that all books of the run share.
    fn activity(&mut self) -> &mut Activity;

    /// Has [`JobBook::fire`](super::JobBook::fire) called with this timer after this long.
    fn set_timer(&mut self, after: Duration, timer: BookTimer);

    /// Kills a launch that no longer stands for any task.
    fn kill(&mut self, launch: TaskId);

    /// A job of this kind has left the book, so that its source may submit another.
    fn job_ended(&mut self, job: JobId, kind: KindId);

    #[inline]
    fn emit(&self, record: Record<'_>) {
        self.sink().emit(self.now(), record);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BookTimer {
    /// The pause before some task's retry is over.
    Retry,
    /// This job's `cancel_after` has passed.
    Cancel(JobId),
}
