//! A user's own metrics, and the view of the records that they get.

use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use serde_json::{Map, Value};

use crate::engine::{Duration, Time};
use crate::record::{
    Attempt, Catalog, FrameworkId, JobId, JobOutcome, KindId, Record, RoleId, TaskOutcome,
};
use crate::resources::Resources;

/// The table of the summary that holds them.
pub const CUSTOM: &str = "custom";

/// A figure of your own, which the summary gives as `custom.NAME`.
///
/// Each run has a new one. It is told of every attempt and every job once: as it ends, or else when
/// the run does. That includes the warm-up.
pub trait Metric {
    /// An attempt of a task, as in a row of `tasks.csv`.
    fn attempt(&mut self, _attempt: &AttemptRecord<'_>) {}

    /// A job, as in a row of `jobs.csv`. It comes after all its attempts.
    fn job(&mut self, _job: &JobRecord<'_>) {}

    /// The figure. `None`, and what is not finite, is null in the summary and left out of means.
    fn value(&self, run: &RunRecord<'_>) -> Option<f64>;
}

/// A job, from its submission to its end.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct JobRecord<'a> {
    /// Its number in the run.
    pub id: JobId,
    /// The name of its framework in the scenario, which all copies share.
    pub framework: &'a str,
    /// The name of the copy, such as `batch-3`; without copies, that of the framework.
    pub copy: &'a str,
    /// The role that it was submitted in.
    pub role: &'a str,
    /// The name of its table of jobs, or of its trace.
    pub kind: &'a str,
    /// Its name in the trace.
    pub label: Option<&'a str>,
    /// Its tasks, over all stages.
    pub tasks: u32,
    /// When it was submitted.
    pub submitted: Time,
    /// Whether that was during the warm-up, whose jobs the shipped waits and slowdowns leave out.
    pub is_in_warmup: bool,
    /// When its first task started.
    pub started: Option<Time>,
    /// When and how it ended, unless the run ended first.
    pub ended: Option<(Time, JobOutcome)>,
    /// How long it takes on an empty cluster without bounds. A service has no such time.
    pub time_alone: Option<Duration>,
}

/// One try at running a task.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct AttemptRecord<'a> {
    /// Its job, as it stands.
    pub job: JobRecord<'a>,
    /// The task's number in its job, from 0.
    pub task: u32,
    /// Which attempt it is, from 1.
    pub number: u32,
    /// When it began to wait.
    pub queued: Time,
    /// When it began to run.
    pub started: Option<Time>,
    /// Where it ran.
    pub agent: Option<&'a str>,
    /// What it held or, if it never started, what it asked for.
    pub resources: &'a Resources,
    /// When it ended or was dropped with its job, unless the run ended first.
    pub ended: Option<Time>,
    /// How it ended; `None` if it was dropped, or the run ended first.
    pub outcome: Option<TaskOutcome>,
    /// The running time that was thrown away.
    pub lost: Duration,
}

/// A run that has ended.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct RunRecord<'a> {
    /// When it ended.
    pub end: Time,
    /// Its summary, with all the shipped figures.
    pub summary: &'a Value,
}

struct LiveJob {
    framework: FrameworkId,
    role: RoleId,
    kind: KindId,
    label: Option<Box<str>>,
    tasks: u32,
    submitted: Time,
    started: Option<Time>,
    time_alone: Option<Duration>,
}

/// Hands the records of a run to a user's metrics.
pub struct CustomMetrics {
    metrics: Vec<(String, Box<dyn Metric>)>,
    names: Names,
    jobs: IndexMap<JobId, LiveJob, FxBuildHasher>,
}

struct Names {
    catalog: Arc<Catalog>,
    warmup: Duration,
}

impl Names {
    fn job<'a>(&'a self, id: JobId, job: &'a LiveJob) -> JobRecord<'a> {
        let copy = &self.catalog.frameworks[job.framework.index()];
        JobRecord {
            id,
            framework: &self.catalog.framework_groups[copy.group],
            copy: &copy.name,
            role: &self.catalog.roles[job.role.index()].name,
            kind: &self.catalog.kinds[job.kind.index()].name,
            label: job.label.as_deref(),
            tasks: job.tasks,
            submitted: job.submitted,
            is_in_warmup: job.submitted < Time::ZERO + self.warmup,
            started: job.started,
            ended: None,
            time_alone: job.time_alone,
        }
    }
}

impl CustomMetrics {
    /// Nothing without a metric, so that other runs pay nothing.
    pub fn new(
        metrics: Vec<(String, Box<dyn Metric>)>,
        catalog: Arc<Catalog>,
        warmup: Duration,
    ) -> Option<Self> {
        let names = Names { catalog, warmup };
        (!metrics.is_empty()).then(|| Self { metrics, names, jobs: IndexMap::default() })
    }

    pub fn observe(&mut self, now: Time, record: &Record<'_>) {
        match *record {
            Record::JobSubmitted { job, framework, role, kind, label, tasks, time_alone } => {
                let (label, submitted, started) = (label.map(Box::from), now, None);
                let live =
                    LiveJob { framework, role, kind, label, tasks, submitted, started, time_alone };
                self.jobs.insert(job, live);
            }
            Record::TaskStarted { job, .. } => {
                if let Some(job) = self.jobs.get_mut(&job) {
                    job.started.get_or_insert(now);
                }
            }
            Record::TaskStopped { attempt, outcome, lost, .. } => {
                self.tell_attempts(attempt, 1, Some(now), Some(outcome), lost);
            }
            Record::TasksUnfinished { attempt, count, dropped } => {
                self.tell_attempts(attempt, count, dropped.then_some(now), None, Duration::ZERO);
            }
            Record::JobEnded { job: id, outcome, time_alone } => {
                if let Some(job) = self.jobs.swap_remove(&id) {
                    let ended = Some((now, outcome));
                    let record = JobRecord { ended, time_alone, ..self.names.job(id, &job) };
                    self.metrics.iter_mut().for_each(|(_, metric)| metric.job(&record));
                }
            }
            _ => {}
        }
    }

    fn tell_attempts(
        &mut self,
        attempt: &Attempt<'_>,
        count: u32,
        ended: Option<Time>,
        outcome: Option<TaskOutcome>,
        lost: Duration,
    ) {
        let Some(job) = self.jobs.get(&attempt.job) else { return };
        for task in attempt.task..attempt.task + count {
            let record = AttemptRecord {
                job: self.names.job(attempt.job, job),
                task,
                number: attempt.number,
                queued: attempt.queued,
                started: attempt.run.map(|run| run.started),
                agent: attempt.run.map(|run| &*self.names.catalog.agents[run.agent.index()].name),
                resources: attempt.resources(),
                ended,
                outcome,
                lost,
            };
            self.metrics.iter_mut().for_each(|(_, metric)| metric.attempt(&record));
        }
    }

    /// Tells of the unfinished jobs, and adds the figures to the summary.
    pub fn finish(mut self, end: Time, summary: &mut Value) {
        self.jobs.sort_unstable_keys();
        for (id, job) in &self.jobs {
            let record = self.names.job(*id, job);
            self.metrics.iter_mut().for_each(|(_, metric)| metric.job(&record));
        }
        let run = RunRecord { end, summary };
        let values =
            self.metrics.iter().map(|(name, metric)| (name.clone(), metric.value(&run).into()));
        summary[CUSTOM] = values.collect::<Map<_, _>>().into();
    }
}
