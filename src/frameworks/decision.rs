//! The time that a framework takes to decide, during which it holds its offers.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::context::Timer;
use super::{Context, Counter, Framework, FrameworkSettings, Job};
use crate::engine::{Duration, Time};
use crate::master::Offer;
use crate::record::{JobId, JobOutcome, OfferId};

/// Stands between the master's offers and the model.
#[derive(Default)]
pub struct Decider {
    /// Offers that wait out the framework's `decision_time`, by id.
    delayed: VecDeque<Offer>,
    /// Offers that wait for the decision on a job, by id.
    in_hand: VecDeque<Offer>,
    /// Jobs by rank and then by when they joined, so that a retried job goes to the back.
    line: BTreeSet<(i64, u64, JobId)>,
    joined: u64,
    /// For each job in the line or being decided, the decisions since it had new work.
    attempts: BTreeMap<JobId, u32>,
    /// How many of those have had none.
    untried: usize,
    deciding: Option<(JobId, Time)>,
    busy: Duration,
    decisions: u64,
    jobs: u64,
    waited: Duration,
    abandoned: u64,
}

fn decides_by_job(settings: &FrameworkSettings) -> bool {
    !settings.job_decision_time.is_zero() || !settings.task_decision_time.is_zero()
}

impl Decider {
    #[inline]
    pub fn receive(
        &mut self,
        model: &mut dyn Framework,
        context: &mut Context<'_>,
        offers: &[Offer],
    ) {
        let hold = context.profile.settings.decision_time;
        match offers.last().filter(|_| !hold.is_zero()) {
            Some(last) => {
                self.delayed.extend(offers.iter().cloned());
                context.set_own_timer(hold, Timer::OffersDue(last.id().number()));
            }
            None => self.consider(model, context, offers),
        }
    }

    /// Passes on the delayed offers up to the one of this number.
    pub fn release(&mut self, model: &mut dyn Framework, context: &mut Context<'_>, last: u64) {
        let count = self.delayed.partition_point(|offer| offer.id().number() <= last);
        let due: Vec<_> = self.delayed.drain(..count).collect();
        if !due.is_empty() {
            self.consider(model, context, &due);
        }
    }

    /// The job that is being decided on, or that the next offers will start a decision on.
    pub fn next_job(&self) -> Option<JobId> {
        self.deciding.map(|(job, _)| job).or(self.line.first().map(|&(.., job)| job))
    }

    /// Drops a rescinded offer, and says whether the model has yet to see it.
    pub fn forget(&mut self, offer: OfferId) -> bool {
        [&mut self.delayed, &mut self.in_hand].into_iter().any(|offers| {
            let index = offers.binary_search_by_key(&offer, Offer::id);
            index.is_ok_and(|index| offers.remove(index).is_some())
        })
    }

    pub fn work_queued(&mut self, context: &Context<'_>, job: JobId) {
        let has_own_time = |job: &Job| job.rules().job_decision_time.is_some();
        let needs_decision = decides_by_job(&context.profile.settings)
            || context.jobs().job(job).is_some_and(has_own_time);
        if needs_decision && !self.attempts.contains_key(&job) {
            self.join_line(context, job, 0);
        }
    }

    fn join_line(&mut self, context: &Context<'_>, job: JobId, attempts: u32) {
        if let Some(rank) = context.jobs().job(job).map(|job| job.rank()) {
            self.joined += 1;
            self.line.insert((rank, self.joined, job));
            self.attempts.insert(job, attempts);
            self.untried += usize::from(attempts == 0);
        }
    }

    /// Forgets a job that has left the line, and gives the decisions that it had.
    fn take_attempts(&mut self, job: JobId) -> u32 {
        let attempts = self.attempts.remove(&job);
        self.untried -= usize::from(attempts == Some(0));
        attempts.unwrap_or(0)
    }

    fn consider(&mut self, model: &mut dyn Framework, context: &mut Context<'_>, offers: &[Offer]) {
        if self.deciding.is_none() && !self.begin_decision(context) {
            return model.offers(context, offers);
        }
        self.in_hand.extend(offers.iter().cloned());
    }

    fn begin_decision(&mut self, context: &mut Context<'_>) -> bool {
        while let Some((_, _, id)) = self.line.pop_first() {
            let Some(job) = context.jobs().job(id).filter(|job| job.pending_count() > 0) else {
                self.take_attempts(id);
                continue;
            };
            if !job.has_begun() && self.attempts[&id] == 0 {
                self.jobs += 1;
                self.waited += context.now() - job.submitted();
            }
            let settings = &context.profile.settings;
            let own_time = job.rules().job_decision_time;
            let time = own_time.unwrap_or(settings.job_decision_time)
                + settings.task_decision_time.times(job.pending_count().into());
            self.decisions += 1;
            self.deciding = Some((id, context.now()));
            context.set_own_timer(time, Timer::Decided);
            if self.attempts[&id] == 0 {
                context.expect_progress(time);
            }
            return true;
        }
        false
    }

    /// Lets the model place the job that was decided on.
    pub fn finish_decision(&mut self, model: &mut dyn Framework, context: &mut Context<'_>) {
        let Some((job, since)) = self.deciding.take() else {
            return;
        };
        self.busy += context.now() - since;
        let offers = Vec::from(std::mem::take(&mut self.in_hand));
        context.book.set_focus(Some(job));
        model.offers(context, &offers);
        context.book.set_focus(None);

        let attempts = self.take_attempts(job) + 1;
        // The offers went back with filters, which must not hold up a job that has had no turn.
        if self.untried > 0 {
            context.revive();
        }
        if context.jobs().job(job).is_some_and(|job| job.pending_count() > 0) {
            if context.profile.settings.max_attempts.is_some_and(|most| attempts >= most) {
                self.abandoned += 1;
                context.end_job(job, JobOutcome::Failed);
            } else {
                self.join_line(context, job, attempts);
            }
        }
    }

    pub fn counters(&self, context: &Context<'_>) -> Vec<Counter> {
        if !decides_by_job(&context.profile.settings) && self.decisions == 0 {
            return Vec::new();
        }
        let busy =
            self.busy + self.deciding.map_or(Duration::ZERO, |(_, since)| context.now() - since);
        let over = |amount: f64, whole: f64| if whole > 0.0 { amount / whole } else { 0.0 };
        vec![
            Counter::mean("busyness", over(busy.as_secs_f64(), context.now().as_secs_f64())),
            Counter::mean(
                "decision_wait_seconds",
                over(self.waited.as_secs_f64(), self.jobs as f64),
            ),
            Counter::mean("decisions_per_job", over(self.decisions as f64, self.jobs as f64)),
            Counter::total("decisions", self.decisions as f64),
            Counter::total("jobs_abandoned", self.abandoned as f64),
        ]
    }
}
