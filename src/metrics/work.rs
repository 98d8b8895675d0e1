//! Enters jobs and the attempts of their tasks in the books.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::account::Measure;
use super::amounts::{Amounts, PerResource};
use super::fragmentation::Fragmentation;
use super::histogram::Sample;
use super::job::{Batch, Job, span};
use super::ledger::{Count, Ledger, Tally};
use super::period::{self, Loss, Period, PeriodSamples, SampleKind};
use super::piece::Holding;
use crate::engine::{Duration, Time};
use crate::record::{Attempt, FrameworkId, JobId, JobOutcome, KindId, RoleId, TaskOutcome, Wait};

/// The finest grain at which work is counted; every figure sums over some of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WorkKey {
    pub framework: FrameworkId,
    pub role: RoleId,
    pub kind: KindId,
}

#[derive(Debug, Default)]
pub struct Work {
    /// In the order of the ledger's tallies, each with a place for every period.
    pub lines: IndexMap<WorkKey, Vec<PeriodSamples>, FxBuildHasher>,
    jobs: IndexMap<JobId, Job, FxBuildHasher>,
    slowdown_bound: Duration,
}

/// What a record about work is entered in.
pub struct Books<'a> {
    pub now: Time,
    pub periods: &'a [Period],
    pub ledger: &'a mut Ledger,
    pub fragmentation: &'a mut Fragmentation,
}

/// The books, opened at one line.
struct Page<'a> {
    books: Books<'a>,
    index: usize,
    line: WorkKey,
    samples: &'a mut [PeriodSamples],
}

impl<'a> Page<'a> {
    #[inline]
    fn open(
        books: Books<'a>,
        lines: &'a mut IndexMap<WorkKey, Vec<PeriodSamples>, FxBuildHasher>,
        index: usize,
    ) -> Self {
        let (line, samples) = lines.get_index_mut(index).expect("a job's line is never removed");
        Self { books, index, line: *line, samples }
    }

    #[inline]
    fn tally(&mut self) -> &mut Tally {
        &mut self.books.ledger.tallies[self.index]
    }

    #[inline]
    fn count(&mut self, what: Count, count: u32) {
        self.tally().counts[what as usize] += u64::from(count);
    }

    #[inline]
    fn sample(&mut self, kind: SampleKind, began: Time, sample: Sample) {
        period::record(self.books.periods, self.samples, kind, began, sample);
    }

    /// Changes the number of running or pending tasks, and the demand with it.
    #[inline]
    fn add_tasks(&mut self, measure: Measure, tasks: i64, demand: Option<&Amounts>) {
        let (now, WorkKey { framework, role, .. }) = (self.books.now, self.line);
        self.books.ledger.accounts.change_all((framework, role), |_, account| {
            account.gauges[measure as usize].add(now, tasks);
            if let Some(demand) = demand {
                demand.each(|resource, amount| {
                    *account.demand.at(resource) += i128::from(amount) * i128::from(tasks);
                });
            }
        });
    }

    #[inline]
    fn add_pending(&mut self, batch: &mut Batch, tasks: i64) {
        let (now, was_waiting) = (self.books.now, batch.pending > 0);
        batch.pending = (i64::from(batch.pending) + tasks) as u32;
        self.tally().pending.add(now, tasks);
        self.add_tasks(Measure::Pending, tasks, batch.is_firm.then_some(&batch.request));
        match (was_waiting, batch.pending > 0) {
            (false, true) if batch.is_firm => self.books.fragmentation.add_shape(&batch.request),
            (true, false) if batch.is_firm => self.books.fragmentation.remove_shape(&batch.request),
            _ => {}
        }
    }

    #[inline]
    fn add_running(&mut self, batch: &Batch, Holding { all, firm }: &Holding, tasks: i64) {
        let (now, tally) = (self.books.now, self.tally());
        tally.running.add(now, tasks);
        all.each(|resource, amount| tally.held.at(resource).add(now, amount * tasks));
        self.add_tasks(Measure::Running, tasks, batch.is_firm.then_some(firm));
    }

    #[inline]
    fn add_alive(&mut self, batch: &mut Batch, tasks: i64) {
        batch.alive = (i64::from(batch.alive) + tasks) as u32;
        if batch.is_endless {
            let Books { now, ledger, .. } = &mut self.books;
            batch.request.each(|resource, amount| {
                ledger.asked_for_ever.at(resource).add(*now, amount.wrapping_mul(tasks));
            });
        }
    }

    /// What was lost is the running time just before now, which may lie in several periods.
    fn lose(&mut self, held: &Amounts, lost: Duration, outcome: TaskOutcome) {
        let enter = |losses: &mut PerResource<Loss>, lost: Duration| {
            held.each(|resource, amount| {
                let Loss { preemption, failure } = losses.at(resource);
                let cause = if outcome == TaskOutcome::Preempted { preemption } else { failure };
                *cause += i128::from(amount) * i128::from(lost.as_micros());
            });
        };
        enter(&mut self.tally().lost, lost);
        let now = self.books.now;
        let since = Time::from_micros(now.as_micros().saturating_sub(lost.as_micros()));
        for (period, samples) in self.books.periods.iter().zip(&mut *self.samples) {
            enter(&mut samples.lost, period.overlap(since, now));
        }
    }
}

/// The end of an attempt.
#[derive(Debug)]
pub struct Stop {
    /// `None` if it never started.
    pub holding: Option<Holding>,
    pub outcome: TaskOutcome,
    pub requeued: bool,
    pub lost: Duration,
}

/// Tasks that have become runnable.
#[derive(Debug)]
pub struct Arrival {
    pub first: u32,
    pub count: u32,
    pub request: Amounts,
    pub is_firm: bool,
    pub work: Option<Duration>,
}

// Records that name no live job or task are ignored here: judging them is the checker's job.
impl Work {
    pub fn new(slowdown_bound: Duration) -> Self {
        Self { slowdown_bound, ..Self::default() }
    }

    pub fn submit(
        &mut self,
        books: Books<'_>,
        id: JobId,
        line: WorkKey,
        tasks: u32,
        time_alone: Option<Duration>,
    ) {
        let entry = self.lines.entry(line);
        let index = entry.index();
        entry.or_insert_with(|| {
            books.ledger.tallies.push(Tally::default());
            vec![PeriodSamples::default(); books.periods.len()]
        });
        let job = Job {
            line: index,
            submitted: books.now,
            time_alone,
            unstarted: tasks,
            unended: tasks,
            batches: Default::default(),
            requeued: IndexMap::default(),
        };
        self.jobs.insert(id, job);
        let mut page = Page::open(books, &mut self.lines, index);
        page.count(Count::JobsSubmitted, 1);
        page.count(Count::TasksSubmitted, tasks);
    }

    pub fn queue(&mut self, books: Books<'_>, id: JobId, arrival: Arrival) {
        let Arrival { first, count, request, is_firm, work } = arrival;
        let Some(job) = self.jobs.get_mut(&id).filter(|_| count > 0) else {
            return;
        };
        let micros = i128::from(work.unwrap_or_default().as_micros());
        request.each(|resource, amount| {
            *books.ledger.asked.at(resource) += i128::from(amount) * micros
        });
        let (queued, is_endless) = (books.now, work.is_none());
        let mut batch = Batch {
            first,
            count,
            queued,
            request,
            is_firm,
            is_endless,
            fresh: count,
            pending: 0,
            alive: 0,
        };
        let mut page = Page::open(books, &mut self.lines, job.line);
        page.add_pending(&mut batch, count.into());
        page.add_alive(&mut batch, count.into());
        let place = job.batches.partition_point(|other| other.first <= first);
        job.batches.insert(place, batch);
    }

    #[inline]
    pub fn start(
        &mut self,
        books: Books<'_>,
        (id, task): (JobId, u32),
        wait: Wait,
        holding: &Holding,
    ) -> Option<()> {
        let (now, job) = (books.now, self.jobs.get_mut(&id)?);
        let mut page = Page::open(books, &mut self.lines, job.line);
        let batch = job.batch(task)?;
        page.add_pending(batch, -1);
        page.add_running(batch, holding, 1);
        let kind = job.end_wait(task, wait)?;
        page.sample(kind, wait.since, span(wait.since, now, 1, false));
        if wait.is_first {
            job.unstarted = job.unstarted.checked_sub(1)?;
            if job.unstarted == 0 {
                page.sample(SampleKind::JobWait, job.submitted, span(job.submitted, now, 1, false));
            }
        }
        Some(())
    }

    #[inline]
    pub fn stop(&mut self, books: Books<'_>, attempt: &Attempt<'_>, stop: Stop) -> Option<()> {
        let Attempt { task, wait, .. } = *attempt;
        let (now, job) = (books.now, self.jobs.get_mut(&attempt.job)?);
        let mut page = Page::open(books, &mut self.lines, job.line);
        let batch = job.batch(task)?;
        page.count(count_of(stop.outcome), 1);
        if let Some(holding) = &stop.holding {
            page.add_running(batch, holding, -1);
            if !stop.lost.is_zero() {
                page.lose(&holding.all, stop.lost, stop.outcome);
            }
        }
        if stop.requeued {
            if stop.holding.is_some() {
                page.add_pending(batch, 1);
                job.requeued.insert(task, now);
            }
            // A task that finishes and is started anew is a new one, and its job is a service.
            if stop.outcome == TaskOutcome::Finished {
                page.count(Count::TasksSubmitted, 1);
                job.time_alone = None;
            }
            return Some(());
        }
        page.add_alive(batch, -1);
        page.count(Count::TasksDropped, (stop.outcome != TaskOutcome::Finished).into());
        if stop.holding.is_none() {
            page.add_pending(batch, -1);
            let kind = job.end_wait(task, wait)?;
            // An invalid task was not starved, so it has no wait. Any other would flatter the figure.
            if !(wait.is_first && stop.outcome == TaskOutcome::Error) {
                page.sample(kind, wait.since, span(wait.since, now, 1, true));
            }
        }
        job.unended = job.unended.saturating_sub(1);
        Some(())
    }

    pub fn end(
        &mut self,
        books: Books<'_>,
        id: JobId,
        outcome: JobOutcome,
        time_alone: Option<Duration>,
    ) {
        let (now, Some(mut job)) = (books.now, self.jobs.swap_remove(&id)) else {
            return;
        };
        let mut page = Page::open(books, &mut self.lines, job.line);
        job.time_alone = job.time_alone.and(time_alone);
        let count = match outcome {
            JobOutcome::Finished => Count::JobsFinished,
            JobOutcome::Failed => Count::JobsFailed,
            JobOutcome::Cancelled => Count::JobsCancelled,
            JobOutcome::Rejected => Count::JobsRejected,
        };
        page.count(count, 1);
        page.count(Count::TasksDropped, job.unended);
        if outcome != JobOutcome::Rejected {
            let mut enter = |kind, began, sample| page.sample(kind, began, sample);
            job.open_waits(now, &mut enter);
            job.completion(now, outcome != JobOutcome::Finished, self.slowdown_bound, &mut enter);
        }
        for batch in job.batches.iter_mut().filter(|batch| batch.alive > 0) {
            page.add_pending(batch, -i64::from(batch.pending));
            page.add_alive(batch, -i64::from(batch.alive));
        }
    }

    /// By line and period, all samples, with those of unfinished work censored at `now`.
    pub fn samples(&self, now: Time, periods: &[Period]) -> Vec<Vec<PeriodSamples>> {
        let mut all: Vec<_> = self.lines.values().cloned().collect();
        for job in self.jobs.values() {
            let mut enter = |kind, began, sample| {
                period::record(periods, &mut all[job.line], kind, began, sample)
            };
            job.open_waits(now, &mut enter);
            job.completion(now, true, self.slowdown_bound, &mut enter);
        }
        all
    }
}

fn count_of(outcome: TaskOutcome) -> Count {
    match outcome {
        TaskOutcome::Finished => Count::TasksFinished,
        TaskOutcome::Failed => Count::TasksFailed,
        TaskOutcome::Error => Count::TasksError,
        TaskOutcome::Killed => Count::TasksKilled,
        TaskOutcome::Preempted => Count::TasksPreempted,
        TaskOutcome::Lost => Count::TasksLost,
    }
}
