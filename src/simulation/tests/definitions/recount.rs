//! The figures of jobs and tasks, worked out from a list of everything that happened.
//!
//! It follows each task itself and trusts nothing that an attempt's record says of the past, so it
//! checks those records too.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Faults, Figures, STATISTICS};
use crate::engine::{Duration, Time};
use crate::record::{
    AgentId, Attempt, Catalog, FrameworkId, JobId, JobOutcome, KindId, Observer, Record, RoleId,
    TaskOutcome,
};
use crate::resources::{Quantities, Resources};
use crate::scenario::Scenario;

type Owner = (FrameworkId, RoleId, KindId);

/// All that happened to the jobs of one owner.
#[derive(Clone, Default)]
struct History {
    /// When, the table and key of the count, and how many.
    counts: Vec<(Time, [&'static str; 2], u32)>,
    /// The statistic, when the sample began, its value, and whether it is censored.
    samples: Vec<(&'static str, Time, f64, bool)>,
    /// From when until when a task was pending; what has not ended lasts for ever.
    waits: Vec<(Time, Time)>,
    /// The same for running, with what it held and how much time was lost at its end.
    runs: Vec<(Time, Time, Quantities, Duration)>,
    /// The tasks of live jobs whose stages are not yet runnable.
    unqueued: u32,
}

#[derive(Clone)]
struct Job {
    owner: Owner,
    submitted: Time,
    time_alone: Option<Duration>,
    unqueued: u32,
    never_ran: u32,
    /// Those that are queued and not over.
    tasks: BTreeMap<u32, Task>,
}

#[derive(Clone)]
struct Task {
    attempt: u32,
    queued: Time,
    waiting_since: Time,
    has_run: bool,
    run: Option<(AgentId, Time, Resources)>,
    is_reported_unfinished: bool,
}

impl Task {
    fn wait_statistic(&self) -> &'static str {
        if self.has_run { "requeue_wait_seconds" } else { "wait_seconds" }
    }

    fn agrees_with(&self, attempt: &Attempt<'_>) -> bool {
        let run = attempt.run.map(|run| (run.agent, run.started, run.resources.clone()));
        (attempt.number, attempt.queued, run) == (self.attempt, self.queued, self.run.clone())
            && (attempt.wait.since, attempt.wait.is_first) == (self.waiting_since, !self.has_run)
    }
}

impl History {
    fn sample(&mut self, statistic: &'static str, began: Time, now: Time, is_censored: bool) {
        self.samples.push((statistic, began, (now - began).as_secs_f64(), is_censored));
    }

    /// Enters what is left of a job when it ends or, without an outcome, when the run does.
    fn close(&mut self, job: &Job, now: Time, outcome: Option<JobOutcome>) {
        let until = outcome.map_or(Time::NEVER, |_| now);
        let is_sampled = outcome != Some(JobOutcome::Rejected);
        for task in job.tasks.values() {
            if let Some((_, started, held)) = &task.run {
                self.runs.push((*started, until, own_amounts(held), Duration::ZERO));
                continue;
            }
            self.waits.push((task.waiting_since, until));
            if is_sampled {
                self.sample(task.wait_statistic(), task.waiting_since, now, true);
            }
        }
        if job.never_ran > 0 && is_sampled {
            self.sample("job_wait_seconds", job.submitted, now, true);
        }
        if let Some(alone) = job.time_alone.filter(|_| is_sampled) {
            let is_censored = outcome != Some(JobOutcome::Finished);
            self.sample("completion_seconds", job.submitted, now, is_censored);
            let bounded = (now - job.submitted).as_secs_f64() / alone.as_secs_f64().max(10.0);
            self.samples.push(("bounded_slowdown", job.submitted, bounded.max(1.0), is_censored));
            if !alone.is_zero() {
                let slowdown = (now - job.submitted).as_secs_f64() / alone.as_secs_f64();
                self.samples.push(("slowdown", job.submitted, slowdown.max(1.0), is_censored));
            }
        }
        match outcome {
            Some(outcome) => {
                self.counts.push((now, ["jobs", outcome.name()], 1));
                self.counts.push((
                    now,
                    ["tasks", "dropped"],
                    job.unqueued + job.tasks.len() as u32,
                ));
            }
            None => self.unqueued += job.unqueued,
        }
    }
}

fn own_amounts(resources: &Resources) -> Quantities {
    resources.filter(|entry| !entry.shared).quantities()
}

pub struct Recount {
    catalog: Arc<Catalog>,
    warmup: Time,
    windows: Vec<(String, Time, Time)>,
    histories: BTreeMap<Owner, History>,
    jobs: BTreeMap<JobId, Job>,
    faults: Vec<String>,
}

impl Observer for Recount {
    fn observe(&mut self, now: Time, record: &Record<'_>) {
        if self.follow(now, record).is_none() {
            self.faults
                .push(format!("at {now} s, this disagrees with earlier records: {record:?}"));
        }
    }
}

/// A stretch of the run. Counts may cover more of it than averages and samples do.
#[derive(Clone, Copy)]
struct Period {
    counted_from: Time,
    from: Time,
    until: Time,
    end_of_run: Time,
    has_averages: bool,
}

impl Period {
    fn overlap(self, from: Time, (start, end): (Time, Time)) -> f64 {
        (end.min(self.until).min(self.end_of_run) - start.max(from)).as_secs_f64()
    }
}

impl Recount {
    pub fn new(scenario: &Scenario) -> Self {
        Self {
            catalog: scenario.catalog.clone(),
            warmup: Time::ZERO + scenario.metrics.warmup,
            windows: scenario.metrics.windows.clone(),
            histories: BTreeMap::new(),
            jobs: BTreeMap::new(),
            faults: Vec::new(),
        }
    }

    fn open(&mut self, id: JobId) -> Option<(&mut Job, &mut History)> {
        let job = self.jobs.get_mut(&id)?;
        let history = self.histories.entry(job.owner).or_default();
        Some((job, history))
    }

    /// `None` if the record does not fit what came before.
    fn follow(&mut self, now: Time, record: &Record<'_>) -> Option<()> {
        match *record {
            Record::JobSubmitted {
                job: id,
                framework,
                role,
                kind,
                tasks: count,
                time_alone,
                ..
            } => {
                let (owner, tasks) = ((framework, role, kind), BTreeMap::new());
                let job = Job {
                    owner,
                    submitted: now,
                    time_alone,
                    unqueued: count,
                    never_ran: count,
                    tasks,
                };
                self.jobs.insert(id, job);
                let submitted =
                    [(now, ["jobs", "submitted"], 1), (now, ["tasks", "submitted"], count)];
                self.open(id)?.1.counts.extend(submitted);
            }
            Record::TasksQueued { job, first, count, .. } => {
                let (job, _) = self.open(job)?;
                let task = Task {
                    attempt: 1,
                    queued: now,
                    waiting_since: now,
                    has_run: false,
                    run: None,
                    is_reported_unfinished: false,
                };
                job.tasks.extend((first..first + count).map(|index| (index, task.clone())));
                job.unqueued -= count;
            }
            Record::TaskStarted { job, task, agent, resources, .. } => {
                let (job, history) = self.open(job)?;
                let task = job.tasks.get_mut(&task)?;
                task.run = Some((agent, now, resources.clone()));
                history.waits.push((task.waiting_since, now));
                history.sample(task.wait_statistic(), task.waiting_since, now, false);
                job.never_ran -= u32::from(!task.has_run);
                if !task.has_run && job.never_ran == 0 {
                    history.sample("job_wait_seconds", job.submitted, now, false);
                }
            }
            Record::TaskStopped { attempt, outcome, requeued, lost } => {
                self.stop(now, attempt, outcome, requeued, lost)?;
            }
            Record::TasksUnfinished { attempt, count, .. } => {
                let (job, _) = self.open(attempt.job)?;
                for index in attempt.task..attempt.task + count {
                    let task =
                        job.tasks.get_mut(&index).filter(|task| !task.is_reported_unfinished)?;
                    task.is_reported_unfinished = task.agrees_with(attempt);
                }
            }
            Record::JobEnded { job, outcome, time_alone } => {
                let mut job = self.jobs.remove(&job)?;
                job.time_alone = job.time_alone.and(time_alone);
                self.histories.get_mut(&job.owner)?.close(&job, now, Some(outcome));
                return job.tasks.values().all(|task| task.is_reported_unfinished).then_some(());
            }
            _ => {}
        }
        Some(())
    }

    fn stop(
        &mut self,
        now: Time,
        attempt: &Attempt<'_>,
        outcome: TaskOutcome,
        requeued: bool,
        lost: Duration,
    ) -> Option<()> {
        let (job, history) = self.open(attempt.job)?;
        let mut task = job.tasks.remove(&attempt.task).filter(|task| task.agrees_with(attempt))?;
        history.counts.push((now, ["tasks", outcome.name()], 1));
        if let Some((_, started, held)) = task.run.take() {
            history.runs.push((started, now, own_amounts(&held), lost));
            (task.waiting_since, task.has_run) = (now, true);
        } else if !requeued {
            history.waits.push((task.waiting_since, now));
            if task.has_run || outcome != TaskOutcome::Error {
                history.sample(task.wait_statistic(), task.waiting_since, now, true);
            }
        }
        match (requeued, outcome == TaskOutcome::Finished) {
            (true, true) => {
                history.counts.push((now, ["tasks", "submitted"], 1));
                job.time_alone = None;
            }
            (false, false) => history.counts.push((now, ["tasks", "dropped"], 1)),
            _ => {}
        }
        if requeued {
            job.tasks.insert(attempt.task, Task { attempt: task.attempt + 1, queued: now, ..task });
        }
        Some(())
    }

    pub(super) fn compare(&self, run: &Figures<'_>, faults: &mut Faults) {
        faults.0.extend(self.faults.iter().take(3).cloned());
        let end_of_run =
            Time::from_micros((run.get("simulated_seconds").number() * 1e6).round() as u64);
        let mut histories = self.histories.clone();
        for (id, job) in &self.jobs {
            histories.entry(job.owner).or_default().close(job, end_of_run, None);
            if !job.tasks.values().all(|task| task.is_reported_unfinished) {
                faults.0.push(format!(
                    "the unfinished tasks of {id:?} were not reported as they stand"
                ));
            }
        }
        // The averages of a stuck run end with its last progress.
        let has_averages = run.get("ended").value != "stuck";
        let whole = Period {
            counted_from: Time::ZERO,
            from: self.warmup,
            until: Time::NEVER,
            end_of_run,
            has_averages,
        };
        self.compare_period(run, whole, &histories, faults);
        for &(ref name, from, until) in self.windows.iter().filter(|window| window.1 <= end_of_run)
        {
            let window = Period { counted_from: from, from, until, end_of_run, has_averages: true };
            self.compare_period(&run.at(&["windows", name]), window, &histories, faults);
        }
        let ends = ["finished", "dropped", "running", "pending"]
            .map(|key| run.at(&["tasks", key]).number());
        let unqueued = histories.values().map(|history| f64::from(history.unqueued));
        faults.equal(&run.at(&["tasks", "submitted"]), unqueued.chain(ends).sum::<f64>());
    }

    fn compare_period(
        &self,
        figures: &Figures<'_>,
        period: Period,
        histories: &BTreeMap<Owner, History>,
        faults: &mut Faults,
    ) {
        let catalog = &self.catalog;
        let mut compare = |figures: &Figures<'_>, is_part: &dyn Fn(Owner) -> bool| {
            let parts = histories.iter().filter(|(owner, _)| is_part(**owner));
            let parts: Vec<_> = parts.map(|(_, history)| history).collect();
            compare_counts(figures, period, &parts, faults);
            compare_samples(figures, period, &parts, faults);
        };
        compare(figures, &|_| true);
        for (index, kind) in catalog.kinds.iter().enumerate() {
            let framework = &catalog.framework_groups[kind.framework_group];
            let figures = figures.at(&["frameworks", framework, "kinds", &kind.name]);
            compare(&figures, &|(.., own)| own.index() == index);
        }
        for (index, role) in catalog.roles.iter().enumerate() {
            compare(&figures.at(&["roles", &role.name]), &|(_, own, _)| {
                catalog.lineage(own).any(|role| role.index() == index)
            });
        }
    }
}

fn compare_counts(figures: &Figures<'_>, period: Period, parts: &[&History], faults: &mut Faults) {
    let mut expected = BTreeMap::<[&str; 2], f64>::new();
    for &(at, key, count) in parts.iter().flat_map(|part| &part.counts) {
        if (period.counted_from..period.until).contains(&at) {
            *expected.entry(key).or_default() += f64::from(count);
        }
    }
    let waits = parts.iter().flat_map(|part| &part.waits).map(|span| ("pending", *span));
    let runs = || parts.iter().flat_map(|part| &part.runs);
    let mut areas = BTreeMap::from([("pending", 0.0), ("running", 0.0)]);
    for (state, span) in waits.chain(runs().map(|run| ("running", (run.0, run.1)))) {
        let is_so_at_the_end = span.0 < period.until && period.until <= span.1;
        *expected.entry(["tasks", state]).or_default() += f64::from(is_so_at_the_end);
        *areas.entry(state).or_default() += period.overlap(period.from, span);
    }
    for table in ["jobs", "tasks"] {
        for key in figures.get(table).keys().filter(|key| !key.ends_with("_mean")) {
            let count = expected.get(&[table, key]).copied().unwrap_or(0.0);
            faults.equal(&figures.at(&[table, key]), count);
        }
    }
    let seconds = period.overlap(period.from, (Time::ZERO, Time::NEVER));
    for (state, area) in areas.into_iter().filter(|_| period.has_averages) {
        let mean = (seconds > 0.0).then_some(area / seconds);
        faults.equal(&figures.at(&["tasks", &format!("{state}_mean")]), mean);
    }
    for resource in figures.get("task_seconds").keys() {
        let (mut done, mut lost) = (0.0, 0.0);
        for &(start, end, ref held, time_lost) in runs() {
            let amount = held.get(resource).to_f64();
            done += amount * period.overlap(period.counted_from, (start, end));
            let since = Time::from_micros(end.as_micros().saturating_sub(time_lost.as_micros()));
            lost += amount * period.overlap(period.counted_from, (since, end));
        }
        faults.equal(&figures.at(&["task_seconds", resource]), done);
        faults.equal(&figures.at(&["lost_seconds", resource]), lost);
    }
}

fn compare_samples(figures: &Figures<'_>, period: Period, parts: &[&History], faults: &mut Faults) {
    for statistic in STATISTICS {
        let figure = |key| figures.at(&[statistic, key]);
        let samples = parts.iter().flat_map(|part| &part.samples).filter(|(name, began, ..)| {
            *name == statistic && (period.from..period.until).contains(began)
        });
        faults.equal(&figure("censored"), samples.clone().filter(|sample| sample.3).count() as f64);
        // The summary keeps millionths.
        let mut values: Vec<f64> = samples.map(|sample| (sample.2 * 1e6).round() / 1e6).collect();
        values.sort_by(f64::total_cmp);
        let count = values.len();
        faults.equal(&figure("count"), count as f64);
        if count == 0 {
            ["mean", "p50", "p95", "p99", "max"]
                .into_iter()
                .for_each(|key| faults.equal(&figure(key), None));
            continue;
        }
        let mut near =
            |key, low: f64, high: f64| faults.within(&figure(key), low - 1e-6, high + 1e-6);
        let mean = values.iter().sum::<f64>() / count as f64;
        near("mean", mean, mean);
        near("max", values[count - 1], values[count - 1]);
        for (key, percent) in [("p50", 50), ("p95", 95), ("p99", 99)] {
            let exact = values[(count * percent).div_ceil(100) - 1];
            near(key, exact, exact * 1.004);
        }
    }
}
