//! Why tasks wait under a scheduler without offers.
//!
//! What the cluster lacks comes first: a task that has no room would wait whatever the scheduler
//! did. Only where there is room does the scheduler's own word count.

use std::rc::Rc;

use super::Waits;
use crate::engine::Time;
use crate::explain::cause::Reason;
use crate::explain::places::Shape;
use crate::machines::WorkId;
use crate::record::{JobId, WaitCause};
use crate::schedulers::{Shortage, State};

fn reason_for(noted: Option<WaitCause>, shortage: Option<Shortage>) -> Reason {
    match (noted, shortage) {
        (_, Some(Shortage::NotStarted)) => Reason::NotSubscribed,
        (_, Some(Shortage::TooLarge)) => Reason::TooLarge,
        (_, Some(Shortage::GangTooLarge)) => Reason::GangTooLarge,
        (_, Some(Shortage::AllRuledOut)) => Reason::AllRuledOut,
        (Some(WaitCause::Limit), _) | (_, Some(Shortage::Limit)) => Reason::QuotaLimit,
        (_, Some(Shortage::AgentsDown)) => Reason::AgentsDown,
        (_, Some(Shortage::Constraints)) => Reason::Constraints,
        (_, Some(Shortage::Fragmented)) => Reason::Fragmented,
        (_, Some(Shortage::Full)) => Reason::ClusterFull,
        (Some(WaitCause::Room), None) => Reason::AwaitsWholeRoom,
        (Some(WaitCause::Deciding), None) => Reason::SchedulerDeciding,
        (Some(WaitCause::Conflict), None) => Reason::Conflict,
        (Some(WaitCause::Backoff), None) => Reason::Backoff,
        (Some(WaitCause::Queued) | None, None) => Reason::Queued,
    }
}

impl Waits {
    /// The job that a queue needs to itself: one with constraints, or a gang of which the scheduler
    /// has said nothing, since it may be too large as a whole.
    pub(super) fn job_of_queue(&self, id: JobId) -> Option<JobId> {
        let job = self.jobs.get(&id)?;
        let is_gang = !self.has_offers && self.gangs.are_of(job.framework) && job.noted.is_none();
        (is_gang || self.kinds[&job.kind].1).then_some(id)
    }

    /// Moves a job's pending tasks to the queues of this cause.
    pub(super) fn note_cause(&mut self, now: Time, id: JobId, noted: Option<WaitCause>) {
        let Some(job) = self.jobs.get_mut(&id).filter(|job| job.noted != noted) else {
            return;
        };
        job.noted = noted;
        let mut batches = std::mem::take(&mut job.batches);
        let (constrained, mut last) = (self.job_of_queue(id), u32::MAX);
        for (&first, batch) in batches.iter_mut().rev() {
            let after = Rc::new(Shape { noted, constrained, ..(*batch.shape).clone() });
            let before = std::mem::replace(&mut batch.shape, after);
            if batch.pending > 0 {
                let marks = self.marks.range((id, first)..=(id, last));
                let followed: Vec<_> = marks.map(|(work, _)| *work).collect();
                self.leave(now, &before, batch.pending, &followed);
                self.join(now, &batch.shape, id, batch.pending, followed.iter().map(|work| work.1));
            }
            last = first.saturating_sub(1);
        }
        self.jobs.entry(id).and_modify(|job| job.batches = batches);
    }

    /// A beneficiary waits for its victims only until they have left.
    pub(super) fn release_beneficiaries(&mut self, now: Time, state: &State) {
        let has_none =
            |&(job, index): &(JobId, u32)| state.victims_left(WorkId { job, index }) == 0;
        let released = self.beneficiaries.iter().filter(|(_, work)| has_none(work));
        for preemption in released.map(|(&preemption, _)| preemption).collect::<Vec<_>>() {
            self.stop_awaiting_victim(now, preemption);
        }
    }

    pub(super) fn look_at_scheduler(&mut self, now: Time, state: &State) {
        self.cluster.find_top_holders();
        for (shape, queue) in &mut self.queues {
            let job = shape.constrained.and_then(|job| state.book(shape.framework).job(job));
            let shortage = state.shortage(shape.framework, &shape.request, job);
            queue.wait_for(now, reason_for(shape.noted, shortage), &self.cluster);
        }
    }
}
