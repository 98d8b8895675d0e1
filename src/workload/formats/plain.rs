//! Plain tables of jobs and of machines, for data that is in no published format.

use super::serials::Serials;
use super::{Format, Reader, Syntax};
use crate::engine::Time;
use crate::input::Problem;
use crate::input::delimited::{Fault, Shape};
use crate::workload::log::{Entry, Intake, Part, estimate, span};
use crate::workload::machines::{Change, Fleet};
use crate::workload::source::{Reading, Row, Source, Tally};
use crate::workload::units::Amounts;

pub static JOBS: Format = Format {
    has_free_units: true,
    ..Format::new("csv", Syntax::Table(&JOB_LIST), Reader::Jobs(read_jobs))
};

pub static MACHINES: Format = Format {
    has_free_units: true,
    ..Format::new("csv-machines", Syntax::Table(&MACHINE_LIST), Reader::Machines(read_machines))
};

const CPUS: usize = 0;
const MEMORY: usize = 1;
const GPUS: usize = 2;
const DISK: usize = 3;
const NAME: usize = 4;

const SUBMIT: usize = 5;
const DURATION: usize = 6;
const START: usize = 7;
const END: usize = 8;
const TASKS: usize = 9;
const PRIORITY: usize = 10;
const PRODUCTION: usize = 11;
const ESTIMATE: usize = 12;

const JOINS: usize = 5;
const LEAVES: usize = 6;

const CPU_NAMES: &[&str] = &[
    "cpus",
    "cpu",
    "cores",
    "ncpus",
    "ncpu",
    "num_cpus",
    "num_cpu",
    "cpu_count",
    "vcpus",
    "ncores",
    "num_cores",
    "processors",
    "num_processors",
    "procs",
    "nprocs",
    "num_procs",
];
const GPU_NAMES: &[&str] = &["gpus", "gpu", "ngpus", "num_gpus", "num_gpu", "gpu_count"];
const MEMORY_NAMES: &[&str] = &["mem", "memory", "ram"];

static JOB_LIST: Shape = Shape {
    columns: &[
        CPU_NAMES,
        MEMORY_NAMES,
        GPU_NAMES,
        &["disk"],
        &["job", "job_id", "id", "name"],
        &["submit", "submit_time", "submitted", "arrival", "arrival_time"],
        &["duration", "runtime"],
        &["start", "start_time", "started"],
        &["end", "end_time", "ended"],
        &["tasks", "instances", "ntasks", "num_tasks", "task_count"],
        &["priority"],
        &["production"],
        &["estimate"],
        &["user"],
    ],
    required: &[&[SUBMIT], &[DURATION, END]],
    fits: None,
    is_log: false,
};

static MACHINE_LIST: Shape = Shape {
    columns: &[
        CPU_NAMES,
        MEMORY_NAMES,
        GPU_NAMES,
        &["disk"],
        &["machine", "agent", "hostname", "host", "node"],
        &["joins"],
        &["leaves"],
    ],
    required: &[&[NAME], &[CPUS]],
    fits: None,
    is_log: false,
};

fn amounts(row: &Row<'_>, reading: &Reading) -> Result<Amounts, Fault> {
    let mut amounts = [0.0; 4];
    for (column, amount) in amounts.iter_mut().enumerate() {
        let stated = match column {
            MEMORY | DISK => row.megabytes(column, reading.size_unit.unwrap_or(1.0))?,
            _ => row.number(column)?,
        };
        *amount = stated.unwrap_or(0.0);
        if *amount < 0.0 {
            return Err(row.malformed(column, "an amount of 0 or more"));
        }
    }
    Ok(amounts)
}

fn read_jobs(source: &Source, intake: &mut Intake, tally: &mut Tally) -> Result<(), Problem> {
    let (mut serials, mut is_first) = (Serials::default(), true);
    source.each_row(tally, |row, tally| {
        if std::mem::take(&mut is_first) {
            doubt_about_cpus(row).into_iter().for_each(|doubt| tally.warn(doubt));
        }
        serials.note(row, SUBMIT);
        let entry = Entry { split: intake.split(row.split())?, ..read_job(row, &source.reading)? };
        Ok(intake.push(&entry)?)
    })?;
    serials.judge(&source.reading, tally)
}

/// Without `cpus`, any unread column of numbers may be the one that holds them.
fn doubt_about_cpus(row: &Row<'_>) -> Option<Problem> {
    let layout = row.layout();
    if layout.has(CPUS) || layout.near_misses().any(|(_, ours)| ours == "cpus") {
        return None;
    }
    let numeric = layout.other_columns().filter(|(at, _)| row.field(*at).parse::<f64>().is_ok());
    let names: Vec<_> = numeric.map(|(_, name)| name).collect();
    let help = format!(
        "if one holds the cpus, name it, as in `columns = {{ cpus = {:?} }}`",
        names.first()?
    );
    let problem = Problem::new(
        "there is no column `cpus`, so each task gets 1 unless the scenario says otherwise",
    )
    .note(format!("these columns of numbers are not read: `{}`", names.join("`, `")));
    Some(row.locate(problem.help(help)).warning())
}

fn read_job(row: &Row<'_>, reading: &Reading) -> Result<Entry, Fault> {
    let (unit, layout) = (reading.time_unit.unwrap_or(1.0), row.layout());
    let submit = row
        .instant(SUBMIT, unit)?
        .filter(|submit| *submit >= 0.0)
        .ok_or(Fault::Skipped("no_submit"))?;
    let seconds = if layout.has(DURATION) {
        row.seconds(DURATION, unit)?
    } else {
        let start = if layout.has(START) {
            row.instant_after(START, unit, Some(submit))?
        } else {
            Some(submit)
        };
        start.zip(row.instant_after(END, unit, start)?).map(|(start, end)| end - start)
    };
    let seconds = seconds.filter(|seconds| *seconds > 0.0).ok_or(Fault::Skipped("no_runtime"))?;
    let mut amounts = amounts(row, reading)?;
    if !layout.has(CPUS) {
        amounts[CPUS] = 1.0;
    }
    let tasks = if layout.has(TASKS) { row.whole(TASKS)?.unwrap_or(0) } else { 1 };
    if tasks == 0 {
        return Err(Fault::Skipped("no_tasks"));
    } else if row.text(CPUS).is_empty() && layout.has(CPUS) || amounts[..=GPUS] == [0.0; 3] {
        return Err(Fault::Skipped("no_resources"));
    }
    let production = match row.text(PRODUCTION).to_lowercase().as_str() {
        "true" | "yes" | "1" => true,
        "false" | "no" | "0" | "" => false,
        _ => return Err(row.malformed(PRODUCTION, "true or false")),
    };
    Ok(Entry {
        priority: row.number(PRIORITY)?.unwrap_or(0.0) as i32,
        production,
        estimate: estimate(row.seconds(ESTIMATE, unit)?),
        ..Entry::new(row.text(NAME), submit, Part::new(tasks, amounts, seconds)?)?
    })
}

/// Every column that is not a resource or a time is an attribute.
fn read_machines(source: &Source, fleet: &mut Fleet, tally: &mut Tally) -> Result<(), Problem> {
    let mut serials = Serials::default();
    source.each_row(tally, |row, _| {
        serials.note(row, JOINS);
        serials.note(row, LEAVES);
        if row.text(CPUS).is_empty() {
            return Err(row.malformed(CPUS, "a number"));
        }
        let time = |column| match row.instant(column, source.reading.time_unit.unwrap_or(1.0))? {
            Some(seconds) => Ok::<_, Fault>(Some(Time::ZERO + span(seconds)?)),
            None => Ok(None),
        };
        let (name, size) = (row.text(NAME), amounts(row, &source.reading)?);
        let attributes: Vec<_> =
            row.layout().other_columns().map(|(at, name)| (name, row.field(at))).collect();
        let (joins, leaves) = (time(JOINS)?, time(LEAVES)?);
        if leaves.is_some_and(|leaves| leaves <= joins.unwrap_or(Time::ZERO)) {
            return Err(row.malformed(LEAVES, "a time after it joins"));
        }
        match joins {
            Some(joins) => fleet.see(name, joins, Change::Join, Some(size), &attributes)?,
            None => fleet.add(name, size, &attributes)?,
        }
        leaves.map_or(Ok(()), |leaves| fleet.see(name, leaves, Change::Leave, None, &[]))
    })?;
    serials.judge(&source.reading, tally)
}
