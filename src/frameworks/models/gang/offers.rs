//! Gangs that hoard offers, and launch when those cover a whole job.

use super::{Backfill, Gang, is_fatal_loss};
use crate::frameworks::{Context, Job, Plan, Retry, Stop};
use crate::machines::WorkId;
use crate::master::Offer;
use crate::record::{JobOutcome, TaskOutcome};
use crate::resources::Scalar;

/// A quick test that spares most trials: are there enough cpus and memory in all?
pub fn may_cover(held: [Scalar; 2], job: &Job) -> bool {
    ["cpus", "mem"].into_iter().zip(held).all(|(name, held)| {
        let asked = |(work, count): (WorkId, u32)| {
            i128::from(job.request(work).scalar(name).milli()) * i128::from(count)
        };
        job.pending_by_stage().map(asked).sum::<i128>() <= held.milli().into()
    })
}

pub fn launch(context: &mut Context<'_>, plans: &mut [Plan], places: &[(WorkId, usize)]) {
    for &(work, index) in places {
        context.place(&mut plans[index], work);
    }
}

impl Gang {
    /// Whether all that is left of the job waits, with no task of an earlier attempt in the way.
    pub(super) fn is_ready(&self, context: &Context<'_>, job: &Job) -> bool {
        let is_regrouped = |due: &_| *due <= context.now() && job.placed().next().is_none();
        self.regrouping.get(&job.id()).is_none_or(is_regrouped)
    }

    pub(super) fn start_from_pool(&mut self, context: &mut Context<'_>) {
        let mut plans = Vec::new();
        while let Some(first) = first_job(context)
            && self.is_ready(context, first)
            && may_cover(self.pool.meter.level(), first)
        {
            if plans.is_empty() {
                plans = self.pool.plans();
            }
            let id = first.id();
            let Some(places) = context.fit_all(&plans, id) else {
                break;
            };
            launch(context, &mut plans, &places);
            self.regrouping.remove(&id);
            self.note_start();
        }
        if self.settings.backfill == Backfill::Easy {
            if plans.is_empty() {
                plans = self.pool.plans();
            }
            self.backfill(context, &mut plans);
        }
        if !plans.is_empty() {
            self.pool.submit(context, plans);
        }
        let Some(first) = first_job(context) else {
            return self.pool.decline_all(context);
        };
        let offers = self.pool.iter();
        let useless: Vec<_> =
            offers.filter(|offer| !is_of_use(context, first, offer)).map(Offer::id).collect();
        if !useless.is_empty() {
            self.pool.decline(context, context.refuse(), |offer| {
                useless.binary_search(&offer.id()).is_ok()
            });
        }
    }

    /// What becomes of a task whose attempt has ended. All tasks of a gang share one fate.
    pub(super) fn judge(&mut self, context: &Context<'_>, stop: &Stop) -> Retry {
        if stop.outcome == TaskOutcome::Finished {
            return Retry::Never;
        }
        let job = stop.work.job();
        if let Some(&due) = self.regrouping.get(&job) {
            return Retry::After(due - context.now());
        }
        let retry = if stop.ran.is_some() && is_fatal_loss(context, job, stop.outcome) {
            Retry::Never
        } else {
            context.usual_retry(stop)
        };
        self.casualty = Some((*stop, retry));
        retry
    }

    pub(super) fn break_up(&mut self, context: &mut Context<'_>, stop: &Stop, retry: Retry) {
        let job = stop.work.job();
        let Retry::After(pause) = retry else {
            return context.end_job(job, JobOutcome::Failed);
        };
        self.regrouping.insert(job, context.now() + pause);
        let others = context.jobs().job(job).into_iter().flat_map(Job::placed);
        for task in others.filter_map(|(_, placement)| placement.task).collect::<Vec<_>>() {
            match stop.outcome {
                TaskOutcome::Preempted => context.preempt(task, stop.work, "gang"),
                _ => context.kill(task),
            }
        }
    }
}

pub fn first_job<'a>(context: &'a Context<'_>) -> Option<&'a Job> {
    context.jobs().job(context.jobs().next_tasks().next()?.job())
}

fn is_of_use(context: &Context<'_>, job: &Job, offer: &Offer) -> bool {
    let mut unmet = job.unmet_constraints(context.agent(offer.agent()));
    job.role() == offer.role() && unmet.all(|(_, may_change)| may_change)
}
