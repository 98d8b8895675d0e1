//! The task tables of OpenDC and the Workflow Trace Archive, whose rows may wait for others.

use std::ops::Range;

use super::linker::{Linker, Ties, ids};
use super::{Format, Reader, RowKind, Syntax, run_time, submit_time};
use crate::input::Problem;
use crate::input::delimited::{Fault, Shape};
use crate::workload::entry::{Entry, Part};
use crate::workload::log::Intake;
use crate::workload::source::{Row, Source, Tally, rounded};

/// GWF as OpenDC has it, which is not the layout of the Grid Workloads Archive.
pub static GWF: Format = Format {
    has_dependencies: true,
    ..Format::wide("gwf-workflows", Syntax::Table(&GWF_SHAPE), Reader::Jobs(read_gwf))
};

pub static WTF: Format = Format {
    rows: RowKind::Totals,
    has_dependencies: true,
    ..Format::new("wtf-tasks", Syntax::Table(&WTF_SHAPE), Reader::Jobs(read_wtf))
};

pub static OPENDC: Format = Format {
    rows: RowKind::Totals,
    has_dependencies: true,
    ..Format::new("opendc-tasks", Syntax::Table(&OPENDC_SHAPE), Reader::Jobs(read_opendc))
};

const ID: usize = 0;
const SUBMIT: usize = 1;
const DURATION: usize = 2;
const CPUS: usize = 3;
const PARENTS: usize = 4;
const WORKFLOW: usize = 5;

const GWF_REQUESTED_CPUS: usize = 6;

const OPENDC_MEMORY: usize = 6;
const OPENDC_GPUS: usize = 7;
/// A speed in megahertz, which bears on nothing here.
const OPENDC_CPU_CAPACITY: usize = 8;

const MILLISECOND: f64 = 1e-3;

static GWF_SHAPE: Shape = Shape {
    columns: &[
        &["JobID"],
        &["SubmitTime"],
        &["RunTime"],
        &["NProcs"],
        &["Dependencies"],
        &["WorkflowID"],
        &["ReqNProcs"],
    ],
    required: &[&[ID], &[SUBMIT], &[DURATION], &[CPUS], &[PARENTS], &[WORKFLOW]],
    fits: None,
    is_log: false,
};

/// The columns after the user are ids, or say how the task fared.
static WTF_SHAPE: Shape = Shape {
    columns: &[
        &["id"],
        &["ts_submit"],
        &["runtime"],
        &["resource_amount_requested"],
        &["parents"],
        &["workflow_id"],
        &["user_id", "user"],
        &["group_id"],
        &["children"],
        &["submission_site"],
        &["resource_used"],
        &["wait_time"],
    ],
    required: &[&[ID], &[SUBMIT], &[DURATION], &[CPUS]],
    fits: None,
    is_log: false,
};

static OPENDC_SHAPE: Shape = Shape {
    columns: &[
        &["id"],
        &["submission_time"],
        &["duration"],
        &["cpu_count"],
        &["parents"],
        &["workflow_id"],
        &["mem_capacity"],
        &["gpu_count"],
        &["cpu_capacity"],
        &["gpu_capacity"],
        &["children"],
    ],
    required: &[&[ID], &[SUBMIT], &[DURATION], &[CPUS], &[OPENDC_MEMORY], &[OPENDC_CPU_CAPACITY]],
    fits: None,
    is_log: false,
};

/// What each task uses over time.
pub static OPENDC_FRAGMENTS: Shape = Shape {
    columns: &[&["id"], &["duration"], &["cpu_usage"]],
    required: &[&[0], &[1], &[2]],
    fits: None,
    is_log: false,
};

fn read_gwf(source: &Source, intake: &mut Intake, tally: &mut Tally) -> Result<(), Problem> {
    read(source, intake, tally, &mut |row| {
        let cpus = known(row, CPUS)?.or(known(row, GWF_REQUESTED_CPUS)?);
        read_task(row, 1.0, cpus, [0.0; 2])
    })
}

fn read_wtf(source: &Source, intake: &mut Intake, tally: &mut Tally) -> Result<(), Problem> {
    read_milliseconds(source, intake, tally, &mut |row| {
        read_task(row, MILLISECOND, known(row, CPUS)?, [0.0; 2])
    })
}

fn read_opendc(source: &Source, intake: &mut Intake, tally: &mut Tally) -> Result<(), Problem> {
    let mut max_kilobytes = 0.0_f64;
    read_milliseconds(source, intake, tally, &mut |row| {
        let kilobytes = known(row, OPENDC_MEMORY)?.unwrap_or(0.0);
        let gpus = known(row, OPENDC_GPUS)?.unwrap_or(0.0);
        let entry = read_task(row, MILLISECOND, known(row, CPUS)?, [kilobytes / 1024.0, gpus])?;
        max_kilobytes = max_kilobytes.max(kilobytes);
        Ok(entry)
    })?;
    tally.set_extra("max_mem", rounded(max_kilobytes));
    Ok(())
}

/// An amount above zero; -1 stands for an unknown one.
fn known(row: &Row<'_>, column: usize) -> Result<Option<f64>, Fault> {
    Ok(row.number(column)?.filter(|amount| *amount > 0.0))
}

/// A bare time counts in `unit` seconds.
fn read_task(
    row: &Row<'_>,
    unit: f64,
    cpus: Option<f64>,
    [megabytes, gpus]: [f64; 2],
) -> Result<Entry, Fault> {
    let submit = submit_time(row, SUBMIT, unit)?;
    let seconds = run_time(row.seconds(DURATION, unit)?)?;
    let cpus = cpus.ok_or(Fault::Skipped("no_cpus"))?;
    Entry::new(row.text(ID), submit, Part::new(1, [cpus, megabytes, gpus, 0.0], seconds)?)
}

/// Reads a format whose times are milliseconds, and warns if they all look like Unix seconds.
fn read_milliseconds(
    source: &Source,
    intake: &mut Intake,
    tally: &mut Tally,
    read_row: &mut dyn FnMut(&Row<'_>) -> Result<Entry, Fault>,
) -> Result<(), Problem> {
    // The years 2001 to 2096 in seconds. A clock of milliseconds hardly starts 12 to 46 days in.
    const UNIX_SECONDS: Range<f64> = 1e9..4e9;
    let mut are_like_seconds = None;
    read(source, intake, tally, &mut |row| {
        let entry = read_row(row)?;
        let stated = entry.submit.as_secs_f64() / MILLISECOND;
        *are_like_seconds.get_or_insert(true) &= UNIX_SECONDS.contains(&stated);
        Ok(entry)
    })?;
    if are_like_seconds == Some(true) {
        let message = format!(
            "the times of submission look like Unix seconds, but the format `{}` counts in milliseconds",
            source.format.name
        );
        let help = "if they are seconds, multiply them by 1000, or read the file as a plain table with `columns`";
        tally.warn(source.locate(Problem::new(message).help(help)).warning());
    }
    Ok(())
}

fn read(
    source: &Source,
    intake: &mut Intake,
    tally: &mut Tally,
    read_row: &mut dyn FnMut(&Row<'_>) -> Result<Entry, Fault>,
) -> Result<(), Problem> {
    let mut linker = Linker::new(source.reading.dependencies.unwrap_or(true));
    source.each_row(tally, |row, tally| {
        let split = intake.split(row.split())?;
        let outcome = read_row(row).map(|entry| Entry { split, kept: row.kept(), ..entry });
        let ties = Ties {
            workflow: row.layout().has(WORKFLOW).then(|| row.text(WORKFLOW)),
            id: row.text(ID),
            parents: ids(row.text(PARENTS)),
            pause_seconds: 0.0,
        };
        linker.take(&ties, outcome, intake, tally)
    })?;
    linker.finish(source, intake, tally)
}
