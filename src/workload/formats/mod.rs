//! The formats of traces and machine tables. A new one is a file here and a line in [`FORMATS`].

mod alibaba;
mod alibaba_gpu;
mod alibaba_serving;
mod alibaba_spot;
mod batsim;
mod dependencies;
mod ends;
mod google_machines;
mod google_tasks;
mod json_jobs;
mod linker;
mod plain;
mod reversals;
mod sacct;
mod serials;
mod swf;
mod workflows;

use serde_json::Value;

use super::log::Intake;
use super::machines::Fleet;
use super::source::{Row, Source, Tally};
use super::units::{CPUS, DISK, GPUS, MEM};
use crate::input::Problem;
use crate::input::delimited::{Dialect, Fault, Head, Shape};

/// The first that fits a file is its format, so the plain tables, which fit most, come last.
pub static FORMATS: &[&Format] = &[
    &swf::JOBS,
    &sacct::JOBS,
    &sacct::JSON,
    &batsim::JOBS,
    &google_tasks::TASKS_2011,
    &google_machines::MACHINES_2011,
    &google_machines::MACHINES_2019,
    &alibaba::TASKS_2017,
    &alibaba::TASKS_2018,
    &alibaba::MACHINES_2018,
    &alibaba_gpu::NODES,
    &alibaba_gpu::PODS,
    &alibaba_serving::INSTANCES,
    &alibaba_spot::JOBS,
    &alibaba_spot::NODES,
    &workflows::GWF,
    &workflows::WTF,
    &workflows::OPENDC,
    &plain::JOBS,
    &plain::MACHINES,
];

/// How to know and read one kind of file.
#[derive(Debug)]
pub struct Format {
    pub name: &'static str,
    pub syntax: Syntax,
    pub reader: Reader,
    /// What the largest machine has of CPUs and of memory, where the file normalises them.
    pub full_scale: [Option<f64>; 2],
    pub rows: RowKind,
    /// The amounts that tasks ask for, unless the scenario names others.
    pub requested: &'static [usize],
    /// Whether rows may name others that they wait for.
    pub has_dependencies: bool,
    /// Whether a column of numbers that is not read gets a warning.
    pub names_unread_columns: bool,
    /// Whether the user says what bare numbers count in.
    pub has_free_units: bool,
    /// Whose order of columns a file without a header is taken to have, if the format has none.
    pub order_guessed: Option<&'static str>,
}

/// What the amounts in a row of jobs are of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowKind {
    /// Of each of its tasks.
    Tasks,
    /// Of one task, unless the scenario cuts it into several.
    Totals,
    /// Of a job of many processors, which is always cut into tasks.
    Wide,
}

#[derive(Clone, Copy, Debug)]
pub enum Syntax {
    Table(&'static Shape),
    /// With a test of the file's start.
    Json(fn(&str) -> bool),
}

#[derive(Clone, Copy, Debug)]
pub enum Reader {
    Jobs(fn(&Source, &mut Intake, &mut Tally) -> Result<(), Problem>),
    Machines(fn(&Source, &mut Fleet, &mut Tally) -> Result<(), Problem>),
}

/// What a file lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    Jobs,
    Machines,
}

impl Format {
    /// A format whose rows are tasks or machines in real units.
    const fn new(name: &'static str, syntax: Syntax, reader: Reader) -> Self {
        Self {
            name,
            syntax,
            reader,
            full_scale: [None; 2],
            rows: RowKind::Tasks,
            requested: &[CPUS, MEM, GPUS, DISK],
            has_dependencies: false,
            names_unread_columns: true,
            has_free_units: false,
            order_guessed: None,
        }
    }

    /// A format whose rows are jobs of many processors.
    const fn wide(name: &'static str, syntax: Syntax, reader: Reader) -> Self {
        Self { rows: RowKind::Wide, requested: &[CPUS], ..Self::new(name, syntax, reader) }
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        FORMATS.iter().copied().find(|format| format.name.eq_ignore_ascii_case(name))
    }

    pub fn names() -> impl Iterator<Item = &'static str> {
        FORMATS.iter().map(|format| format.name)
    }

    pub fn content(&self) -> Content {
        match self.reader {
            Reader::Jobs(_) => Content::Jobs,
            Reader::Machines(_) => Content::Machines,
        }
    }
}

impl PartialEq for Format {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

/// The format that a file's header plainly belongs to, though it may lack columns. Read as a plain
/// table instead, the steps of Slurm's jobs would count as jobs.
pub fn incomplete_format(head: &Head) -> Option<&'static Format> {
    let is_sacct = |line: &str| line.contains('|') && line.split('|').any(|name| name == "JobID");
    head.text().lines().take(5).any(is_sacct).then_some(&sacct::JOBS)
}

/// Names a file that is published beside the formats and easily taken for one.
pub fn unread_kind(head: &Head) -> Option<Problem> {
    let holds = |shape| head.layout(shape, &Dialect::default()).is_some();
    let (kind, help) = if holds(&google_tasks::JOB_EVENTS) {
        ("Google's `job_events`, which has no resources", "use the parts of `task_events`")
    } else if head.text().starts_with('{') && head.text().contains("\"collection_id\"") {
        (
            "a Google 2019 table other than `machine_events`",
            "export the jobs as a plain CSV with `submit`, `duration` and `cpus`",
        )
    } else if holds(&workflows::OPENDC_FRAGMENTS) {
        ("OpenDC's `fragments`, which has no submissions", "use the `tasks.parquet` beside it")
    } else if holds(&sacct::WITHOUT_HEADER) {
        (
            "output of `sacct` without its header",
            "list its columns in order, in `columns` (`--columns JobID,Submit,Elapsed,NCPUS`)",
        )
    } else if head.text().lines().take(5).any(|line| line.starts_with("------------ ")) {
        (
            "a table in aligned columns, which `sacct` cuts short",
            "run `sacct` again with `--parsable2`",
        )
    } else {
        return None;
    };
    Some(Problem::new(format!("this looks like {kind}")).help(help))
}

/// An amount that every row must state.
fn amount(row: &Row<'_>, column: usize) -> Result<f64, Fault> {
    row.number(column)?
        .filter(|amount| *amount >= 0.0)
        .ok_or_else(|| row.malformed(column, "a number of 0 or more"))
}

/// A row's time of submission in seconds, where a bare number counts in `unit` seconds.
fn submit_time(row: &Row<'_>, column: usize, unit: f64) -> Result<f64, Fault> {
    row.instant(column, unit)?.filter(|submit| *submit >= 0.0).ok_or(Fault::Skipped("no_submit"))
}

/// A duration that is known and above zero.
fn run_time(seconds: Option<f64>) -> Result<f64, Fault> {
    seconds.filter(|seconds| *seconds > 0.0).ok_or(Fault::Skipped("no_runtime"))
}

/// A finite number, which exporters often write as text.
fn json_number(value: &Value) -> Option<f64> {
    value
        .as_f64()
        .or_else(|| value.as_str()?.trim().parse().ok())
        .filter(|number| number.is_finite())
}

/// A name, which may be written as a number; empty for null.
fn json_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests;
