//! The end of a task's attempt, and the one fate that all tasks of a gang share.

use super::{Cluster, Mistake, Request, TenantId};
use crate::engine::Duration;
use crate::record::{JobId, JobOutcome, TaskOutcome};
use crate::work::{Job, Retry, Stop};

impl Cluster<'_> {
    /// Has a task whose attempt has ended wait again or be over, by its job's rules.
    pub(super) fn close_attempt(&mut self, tenant: TenantId, stop: &Stop) -> Result<(), Mistake> {
        let (job, now) = (stop.work.job(), self.now());
        let is_casualty = stop.outcome != TaskOutcome::Finished && self.is_gang(job);
        let due = self.state.regrouping.get(&job).copied();
        let retry = match due {
            Some(due) if is_casualty => Retry::After(due - now),
            _ => self.state.book(tenant).usual_retry(stop),
        };
        self.state.change_book(self.activity, tenant, |book, driver| {
            book.close_attempt(driver, stop, retry)
        });
        match retry {
            _ if !is_casualty || due.is_some() || self.job(job).is_none() => {}
            Retry::After(pause) => self.break_up(tenant, stop, pause),
            Retry::Never => self.end_job(job, JobOutcome::Failed)?,
        }
        Ok(())
    }

    /// Stops the rest of a gang, which is kept from the scheduler until all of it has stopped.
    fn break_up(&mut self, tenant: TenantId, stop: &Stop, pause: Duration) {
        let job = stop.work.job();
        self.state.regrouping.insert(job, self.now() + pause);
        self.state.recount_pending(job, tenant);
        let others: Vec<_> = self.job(job).into_iter().flat_map(Job::placed).collect();
        for (task, placement) in others {
            // A task that is a victim already stays that of its own beneficiary.
            let is_victim = self.placed(task).is_some_and(|it| it.preempted_for.is_some());
            if stop.outcome == TaskOutcome::Preempted && !is_victim {
                self.evict(task, (tenant, stop.work), "gang", Duration::ZERO);
            } else {
                self.state.requests.extend(placement.task.map(|it| Request::Kill(tenant, it)));
            }
        }
    }

    /// Lets a gang wait again if none of it is placed any more. Says whether it had to.
    pub(super) fn finish_regrouping(&mut self, job: JobId) -> bool {
        let has_stopped = |job: &Job| job.placed().next().is_none();
        self.state.regrouping.contains_key(&job)
            && self.job(job).is_some_and(has_stopped)
            && self.state.regrouping.remove(&job).is_some()
    }
}
