//! A recorded workload as a stream of jobs, after the scenario's transformations.

mod cut;
mod describe;
mod plan;
mod select;
mod settings;
mod shape;
mod window;

use std::sync::Arc;

use serde_json::{Value, json};

use super::entry::Links;
use super::formats::Content;
use super::job::Job;
use super::log::Log;
use super::source::{Counts, FileSettings, Reading, Source, rounded};
use super::units::GPU_SHARES;
use crate::engine::{Duration, Time};
use crate::input::{Fraction, Problem, Problems, Table};
use crate::resources::{Quantities, Scalar};
pub use describe::describe_jobs;
use plan::{Plan, Survey};
pub use select::Lottery;
use select::Selection;
pub use settings::TraceSettings;
use settings::factor;
use shape::Shaper;
use window::draw_window;

/// A trace that has been read and checked, and can be replayed any number of times.
#[derive(Clone, Debug)]
pub struct Trace {
    log: Arc<Log>,
    plan: Plan,
    survey: Survey,
    split_values: Vec<String>,
    /// For each of the log's split values, its place in `split_values`.
    split_places: Arc<[u32]>,
    /// If it is one of [`Trace::by_gpu_models`], the models that its jobs name.
    gpu_models: Option<String>,
    /// If it is a `window`, where that starts, counted as `from` is.
    window_start: Option<Duration>,
    warnings: Vec<Problem>,
}

/// A job of a trace, with what it waits for.
#[derive(Clone, Debug)]
pub struct TracedJob {
    pub job: Job,
    pub links: Option<Links>,
    /// Which of the job's repeats it is. It waits for the same repeat of each parent.
    pub copy: u32,
}

impl Trace {
    /// Reads the trace that `files` name; `table` is where the settings were read, and `capacity` is
    /// what a `load` is a fraction of. With `keeps_user`, jobs carry any column `user` unasked.
    pub fn open(
        files: &FileSettings,
        settings: &TraceSettings,
        table: &Table<'_>,
        seed: u64,
        capacity: &Quantities,
        keeps_user: bool,
    ) -> Result<Self, Problems> {
        let mut reading = Reading {
            kept: settings.keep_columns.iter().map(|name| name.as_str().into()).collect(),
            split_by: settings.split_by.clone(),
            dependencies: settings.dependencies,
            keep_partial: settings.keep_partial,
            ..files.reading()
        };
        if keeps_user {
            reading.keep_any_user();
        }
        let log = Log::shared(Source::of_table(table, files, reading, Content::Jobs)?)?;
        let mut selection = select(settings, &log, table, seed)?;
        let window_start = settings
            .window
            .map(|length| draw_window(&mut selection, length, &log, table))
            .transpose()?
            .map(|offset| settings.from + offset);
        let shaper = Shaper::new(files, settings, &log, table)?;
        let mut plan = Plan {
            selection,
            shaper,
            priority: settings.priority,
            production: settings.production,
            heeds_gpu_models: settings.gpu_model_attribute.is_some(),
        };
        let mut survey = plan.survey(&log, capacity)?;
        if settings.load.is_some() && survey.jobs > 0 {
            plan.aim(settings, survey.load, table)?;
            survey = plan.survey(&log, capacity)?;
        }
        check(&survey, capacity, table)?;
        let present = log
            .split_values
            .iter()
            .zip(&survey.has_split_value)
            .filter(|(_, is_present)| **is_present);
        let mut split_values: Vec<String> = present.map(|(value, _)| value.clone()).collect();
        split_values.sort_unstable();
        let place = |value| split_values.binary_search(value).unwrap_or_default() as u32;
        let split_places = log.split_values.iter().map(place).collect();
        let mut warnings = log.tally.warnings.clone();
        warnings
            .extend(doubts(settings, &log, &survey, &split_values, table).map(Problem::warning));
        Ok(Self {
            log,
            plan,
            survey,
            split_values,
            split_places,
            gpu_models: None,
            window_start,
            warnings,
        })
    }

    /// Divides the jobs by the models of GPU that they accept, if the scenario heeds those. Each
    /// part comes with its models, which are none for jobs that accept any.
    pub fn by_gpu_models(self) -> Vec<(Vec<String>, Self)> {
        if self.survey.gpu_choices.is_empty() {
            return vec![(Vec::new(), self)];
        }
        let part = |choice: &String| {
            let models = choice.split('|').map(str::trim).filter(|model| !model.is_empty());
            let trace = Self { gpu_models: Some(choice.clone()), ..self.clone() };
            (models.map(String::from).collect(), trace)
        };
        self.survey.gpu_choices.iter().map(part).collect()
    }

    /// The most that any task asks for of each resource.
    pub fn largest_request(&self) -> &Quantities {
        &self.survey.largest
    }

    /// The values that [`Job::split`] indexes, sorted; `unknown` stands for none. Empty without a split.
    pub fn split_values(&self) -> &[String] {
        &self.split_values
    }

    pub fn warnings(&self) -> &[Problem] {
        &self.warnings
    }

    pub fn uses_gpus(&self) -> bool {
        self.survey.work("gpus") > 0.0
    }

    /// Whether the seed decides which jobs it has.
    pub fn is_drawn(&self) -> bool {
        let Selection { sample, repeats, .. } = self.plan.selection;
        self.window_start.is_some() || sample < 1.0 || repeats.fract() != 0.0
    }

    /// Whether its arrivals stop so long before `end` that the gap is no ordinary pause.
    pub fn ends_well_before(&self, end: Duration) -> bool {
        const USUAL_GAPS: u64 = 5;
        let (span, idle) = (self.span(), end - self.span());
        // Jobs that all come at once are a batch to be worked off, not a stream that stops.
        !span.is_zero()
            && idle.times(10) > end
            && idle.as_micros() / USUAL_GAPS > span.as_micros() / self.survey.jobs
    }

    /// From the start of the run to the last submission.
    pub fn span(&self) -> Duration {
        self.survey.last - Time::ZERO
    }

    /// What the files hold, what was left out or altered, and what is replayed.
    pub fn report(&self) -> Value {
        let mut report = self.log.report();
        report.insert("altered".into(), self.survey.altered.to_json());
        report.insert("left_out".into(), self.survey.left_out.to_json());
        report.insert(
            "largest_machine".into(),
            self.plan.shaper.units.report(self.log.source.format),
        );
        let mut replayed = json!({
            "jobs": self.survey.jobs,
            "tasks": self.survey.tasks,
            "cpu_seconds": rounded(self.survey.work("cpus")),
            "span_seconds": rounded(self.span().as_secs_f64()),
            "load": self.survey.load.map(rounded),
        });
        if let Some(start) = self.window_start {
            replayed["window_from_seconds"] = rounded(start.as_secs_f64());
        }
        report.insert("replayed".into(), replayed);
        report.into()
    }

    /// The jobs in time order.
    pub fn jobs(&self) -> Box<dyn Iterator<Item = Result<TracedJob, Problem>> + Send> {
        let (log, plan, places) = (self.log.clone(), self.plan.clone(), self.split_places.clone());
        let (end, mut counted_before) = (plan.selection.end, Counts::default());
        let wanted_models = self.gpu_models.clone();
        let entries = log
            .entries()
            .take_while(move |entry| entry.as_ref().map_or(true, |entry| entry.submit < end));
        let jobs =
            (0..).zip(entries).filter_map(move |(index, entry)| {
                let copies = match &entry {
                    Ok(entry) if wanted_models.iter().any(|only| *only != entry.gpu_models) => None,
                    Ok(entry) => plan.selection.copies(entry, index).ok(),
                    Err(_) => Some(1),
                }?;
                let traced = entry.and_then(|mut entry| {
                    let links = entry.links.take();
                    let links = links
                        .map(|links| Links { pause: plan.selection.gap(links.pause), ..links });
                    let job = plan.job(entry, &log, &mut counted_before)?;
                    Ok((
                        Job { split: places.get(job.split as usize).copied().unwrap_or(0), ..job },
                        links,
                    ))
                });
                let repeats = (0..).zip(std::iter::repeat_n(traced, copies as usize));
                Some(repeats.map(|(copy, traced)| {
                    traced.map(|(job, links)| TracedJob { job, links, copy })
                }))
            });
        Box::new(jobs.flatten())
    }
}

fn select(
    settings: &TraceSettings,
    log: &Log,
    table: &Table<'_>,
    seed: u64,
) -> Result<Selection, Problem> {
    let Some((first, _)) = log.facts.submits else {
        let why = match log.tally.rows {
            0 => "it has no rows".into(),
            _ => format!("all were skipped: {}", log.tally.skipped.to_words()),
        };
        return Err(table.problem("path", format!("this trace has no job to replay; {why}")));
    };
    if settings.scales_gaps_to_load() && settings.scale.arrivals.is_some() {
        let problem =
            table.problem("load", "both `load` and `scale.arrivals` set the arrival rate");
        return Err(problem.help("remove one, or set `load_by = \"resampling\"`"));
    }
    let origin = settings.origin.unwrap_or(first);
    Ok(Selection {
        start: origin + settings.from,
        end: settings.until.map_or(Time::NEVER, |until| origin + until),
        sample: settings.sample.map_or(1.0, Fraction::get),
        repeats: 1.0,
        speed: factor(settings.scale.arrivals),
        lottery: Lottery::new(seed, &["trace", &table.path()]),
    })
}

fn check(survey: &Survey, capacity: &Quantities, table: &Table<'_>) -> Result<(), Problem> {
    let lacks = |wanted, other| {
        survey.work(wanted) > 0.0
            && capacity.get(wanted) == Scalar::ZERO
            && capacity.get(other) > Scalar::ZERO
    };
    if survey.jobs == 0 {
        let problem = table.problem(
            "path",
            format!("no job of this trace is left: {}", survey.left_out.to_words()),
        );
        Err(problem.help(
            "widen `from` and `until`, which count from the first usable job, or raise `sample`",
        ))
    } else if survey.last - Time::ZERO >= Duration::LONGEST {
        Err(table.problem(
            "path",
            "at this arrival rate the trace would last over 1000 years, the limit",
        ))
    } else if lacks(GPU_SHARES, "gpus") || lacks("gpus", GPU_SHARES) {
        let problem = table
            .problem("gpu_fractions", "the trace and the agents differ on whether GPUs are shared");
        Err(problem.help("shared GPUs are `gpu_shares`: give both the same `gpu_fractions`, or write that name in the agents' resources"))
    } else {
        Ok(())
    }
}

fn doubts(
    settings: &TraceSettings,
    log: &Log,
    survey: &Survey,
    split_values: &[String],
    table: &Table<'_>,
) -> impl Iterator<Item = Problem> {
    let rounded_up = survey.altered.get("gpus_rounded_up");
    let gpus = (rounded_up > 0 && settings.gpu_fractions.is_none()).then(|| {
        table
            .problem(
                "path",
                format!("{rounded_up} rows ask for part of a GPU, and get a whole one"),
            )
            .help("choose with `gpu_fractions = \"round-up\"` or `\"share\"`")
    });
    let split = (split_values == ["unknown"])
        .then(|| table.problem("split_by", "no job has a value to split by"));
    let models = (settings.gpu_model_attribute.is_some() && !log.facts.has_gpu_models())
        .then(|| table.problem("gpu_model_attribute", "no job names a model of GPU"));
    let empty = settings.keep_columns.iter().find(|name| !survey.filled_columns.contains(*name));
    let kept = empty.map(|name| {
        table.problem("keep_columns", format!("no job has a value in the column `{name}`"))
    });
    gpus.into_iter().chain(split).chain(models).chain(kept)
}

#[cfg(test)]
mod tests;
