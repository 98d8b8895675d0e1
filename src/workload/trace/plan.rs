//! How a trace's entries become jobs, and what those jobs add up to.

use std::collections::BTreeSet;

use super::select::Selection;
use super::settings::{LoadBy, TraceSettings, factor};
use super::shape::Shaper;
use crate::engine::Time;
use crate::input::{Problem, Table, excerpt};
use crate::resources::Quantities;
use crate::workload::columns::JobColumns;
use crate::workload::entry::Entry;
use crate::workload::job::Job;
use crate::workload::log::Log;
use crate::workload::source::{Counts, Sum};
use crate::workload::units::{GPU_SHARES, NAMES};

const MOST_REPEATS: f64 = 1000.0;
/// Each choice of GPU models takes a pass of its own over the trace.
const MOST_GPU_CHOICES: usize = 100;

/// How entries become jobs.
#[derive(Clone, Debug)]
pub struct Plan {
    pub selection: Selection,
    pub shaper: Shaper,
    pub priority: Option<i32>,
    pub production: Option<bool>,
    /// Whether the models of GPU that jobs name become constraints.
    pub heeds_gpu_models: bool,
}

/// What a plan makes of a log.
#[derive(Clone, Debug, Default)]
pub struct Survey {
    pub jobs: u64,
    pub tasks: u64,
    /// Resource-seconds by name.
    work: Vec<(String, Sum)>,
    /// The part of the cluster's most needed resource that the jobs ask for over the window.
    pub load: Option<f64>,
    pub last: Time,
    pub left_out: Counts,
    pub altered: Counts,
    pub has_split_value: Vec<bool>,
    /// The kept columns in which some job has a value.
    pub filled_columns: BTreeSet<String>,
    /// The most that any task asks for of each resource.
    pub largest: Quantities,
    /// The distinct `gpu_models` of the jobs, if they are heeded.
    pub gpu_choices: BTreeSet<String>,
}

impl Plan {
    pub fn job(&self, entry: Entry, log: &Log, altered: &mut Counts) -> Result<Job, Problem> {
        let too_large = |fault| {
            log.source.locate(Problem::new(format!(
                "job `{}` is too large: {fault}",
                excerpt(&entry.label)
            )))
        };
        Ok(Job {
            at: self.selection.time_of(entry.submit),
            stages: self.shaper.stages(&entry.parts, altered).map_err(too_large)?,
            priority: self.priority.unwrap_or_else(|| log.facts.priority(entry.priority)),
            production: self.production.unwrap_or(entry.production),
            estimate: entry.estimate.map(|estimate| estimate.scaled(self.shaper.duration_factor())),
            split: entry.split,
            columns: JobColumns::new(&log.source.reading.kept, &entry.kept),
            label: Some(entry.label).filter(|label| !label.is_empty()),
        })
    }

    pub fn survey(&self, log: &Log, capacity: &Quantities) -> Result<Survey, Problem> {
        let mut names: Vec<&str> = NAMES
            .into_iter()
            .chain([GPU_SHARES])
            .chain(capacity.iter().map(|(name, _)| name))
            .collect();
        names.sort_unstable();
        names.dedup();
        let mut survey = Survey {
            work: names.into_iter().map(|name| (name.into(), Sum::default())).collect(),
            altered: log.tally.altered.clone(),
            has_split_value: vec![false; log.split_values.len().max(1)],
            ..Survey::default()
        };
        if self.heeds_gpu_models {
            survey.altered.remove("gpu_model_ignored");
        }
        for (index, entry) in (0..).zip(log.entries()) {
            let entry = entry?;
            let rows = entry.parts.len() as u64;
            match self.selection.copies(&entry, index) {
                Err(reason) => survey.left_out.add(reason, rows),
                Ok(copies) => {
                    survey.altered.add("repeated", if copies > 1 { rows } else { 0 });
                    if self.heeds_gpu_models {
                        survey.add_gpu_choice(&entry.gpu_models, log)?;
                    }
                    let job = self.job(entry, log, &mut survey.altered)?;
                    survey.add(&job, copies);
                }
            }
        }
        let seconds = self.selection.length(log.facts.submits.unwrap_or_default().1).as_secs_f64();
        let shares =
            capacity.iter().map(|(name, total)| survey.work(name) / total.to_f64() / seconds);
        survey.load = Some(shares.fold(0.0, f64::max)).filter(|load| load.is_normal());
        Ok(survey)
    }

    /// Changes the plan so that jobs which ask for `present` ask for the settings' load.
    pub fn aim(
        &mut self,
        settings: &TraceSettings,
        present: Option<f64>,
        table: &Table<'_>,
    ) -> Result<(), Problem> {
        let Some(present) = present else {
            let problem = table.problem("load", "this trace has no load to change");
            return Err(problem.help(
                "its jobs must come at different times, and ask for something that the cluster has",
            ));
        };
        let ratio = factor(settings.load) / present;
        match settings.load_by {
            LoadBy::Arrivals => self.selection.speed *= ratio,
            LoadBy::Resampling if ratio <= MOST_REPEATS => self.selection.repeats = ratio,
            LoadBy::Resampling => {
                let message = format!(
                    "this load would repeat each job {ratio:.0} times, above the limit of {MOST_REPEATS}"
                );
                return Err(table
                    .problem("load", message)
                    .help("use a smaller cluster, or `load_by = \"arrivals\"`"));
            }
        }
        Ok(())
    }
}

impl Survey {
    fn add_gpu_choice(&mut self, models: &str, log: &Log) -> Result<(), Problem> {
        if self.gpu_choices.insert(models.into()) && self.gpu_choices.len() > MOST_GPU_CHOICES {
            let message = format!(
                "the jobs name over {MOST_GPU_CHOICES} different choices of GPU models, the limit"
            );
            return Err(log
                .source
                .locate(Problem::new(message).help("remove `gpu_model_attribute`")));
        }
        Ok(())
    }

    fn add(&mut self, job: &Job, copies: u32) {
        self.jobs += u64::from(copies);
        self.last = job.at;
        self.has_split_value[job.split as usize] = true;
        for (name, _) in job.columns.iter() {
            if !self.filled_columns.contains(name) {
                self.filled_columns.insert(name.into());
            }
        }
        for stage in &job.stages {
            self.tasks += u64::from(stage.tasks) * u64::from(copies);
            let seconds = stage.task_seconds().unwrap_or(0.0) * f64::from(copies);
            for (name, work) in &mut self.work {
                let amount = stage.resources.scalar(name);
                work.add(amount.to_f64() * seconds);
                if amount > self.largest.get(name) {
                    self.largest.set(name, amount);
                }
            }
        }
    }

    pub fn work(&self, name: &str) -> f64 {
        self.work.iter().find(|(known, _)| known == name).map_or(0.0, |(_, work)| work.get())
    }
}
