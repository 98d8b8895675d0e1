//! The rows of `jobs.csv`.

use std::path::Path;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::sheet::{Fields, Sheet};
use super::tasks::JobNames;
use crate::engine::Time;
use crate::input::Problem;
use crate::metrics::slowdown;
use crate::record::{Catalog, FrameworkId, JobId, JobOutcome, KindId, Record};

const JOB_COLUMNS: [&str; 10] = [
    "framework",
    "kind",
    "job",
    "label",
    "tasks",
    "submitted",
    "started",
    "ended",
    "outcome",
    "slowdown",
];

#[derive(Debug)]
struct Job {
    framework: FrameworkId,
    kind: KindId,
    label: Option<Box<str>>,
    tasks: u32,
    submitted: Time,
    started: Option<Time>,
}

#[derive(Debug)]
pub struct JobTable {
    sheet: Sheet,
    names: JobNames,
    live: IndexMap<JobId, Job, FxBuildHasher>,
}

impl JobTable {
    pub fn new(folder: &Path, catalog: &Catalog) -> Self {
        Self {
            sheet: Sheet::create(folder, super::JOBS, JOB_COLUMNS),
            names: JobNames::new(catalog),
            live: IndexMap::default(),
        }
    }

    #[inline]
    pub fn observe(&mut self, now: Time, record: &Record<'_>) {
        match *record {
            Record::JobSubmitted { job: id, framework, kind, label, tasks, .. } => {
                let (label, submitted) = (label.map(Box::from), now);
                let job = Job { framework, kind, label, tasks, submitted, started: None };
                self.live.insert(id, job);
            }
            Record::TaskStarted { job, .. } => {
                if let Some(job) = self.live.get_mut(&job) {
                    job.started.get_or_insert(now);
                }
            }
            Record::JobEnded { job: id, outcome, time_alone } => {
                if let Some(job) = self.live.swap_remove(&id) {
                    let alone = time_alone.filter(|_| outcome == JobOutcome::Finished);
                    let slowdown = alone.and_then(|alone| slowdown(now - job.submitted, alone));
                    self.write(id, &job, Some((now, outcome)), slowdown);
                }
            }
            _ => {}
        }
    }

    fn write(
        &mut self,
        id: JobId,
        job: &Job,
        end: Option<(Time, JobOutcome)>,
        slowdown: Option<f64>,
    ) {
        let (ended, outcome) = end.unzip();
        let unfinished = if job.started.is_some() { "running" } else { "pending" };
        self.sheet.row(|row| {
            self.names.begin_row(row, job.framework, job.kind, id);
            row.maybe(job.label.as_deref(), Fields::text).count(job.tasks);
            row.time(job.submitted).maybe(job.started, Fields::time).maybe(ended, Fields::time);
            row.word(outcome.map_or(unfinished, JobOutcome::name));
            row.maybe(slowdown, Fields::number)
        });
    }

    pub fn finish(mut self) -> Result<(), Problem> {
        self.live.sort_unstable_keys();
        for (id, job) in std::mem::take(&mut self.live) {
            self.write(id, &job, None, None);
        }
        self.sheet.finish()
    }
}
