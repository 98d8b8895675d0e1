//! Plain tables of jobs and of machines, for data that is in no published format.

mod times;

use super::ends::Ends;
use super::serials::Serials;
use super::{Format, Reader, RowKind, Syntax};
use crate::engine::Time;
use crate::input::Problem;
use crate::input::delimited::{Fault, Shape};
use crate::workload::entry::{Entry, Part, estimate, span};
use crate::workload::log::Intake;
use crate::workload::machines::{Change, Fleet};
use crate::workload::source::{Reading, Row, Source, Tally};
use crate::workload::units::Amounts;
use times::{Mismatches, TimeUnits};

pub static JOBS: Format = Format {
    has_free_units: true,
    rows: RowKind::Totals,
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
const NODES: usize = 13;
const GPU_MODEL: usize = 14;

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
    "cpu_num",
    "processors_req",
];
const GPU_NAMES: &[&str] = &[
    "gpus",
    "gpu",
    "ngpus",
    "num_gpus",
    "num_gpu",
    "gpu_count",
    "gpu_num",
    "gpus_req",
    "num_chips",
];
const MEMORY_NAMES: &[&str] = &["mem", "memory", "ram", "mem_req"];

/// The names of a column of times, then each with the units that are often added to it.
macro_rules! with_units {
    ($($name:literal),+ $(; $last_resort:literal)?) => {
        &[
            $($name,)+
            $(concat!($name, "_s"), concat!($name, "_sec"), concat!($name, "_seconds"),)+
            $(concat!($name, "_ms"), concat!($name, "_us"), concat!($name, "_ns"),)+
            $($last_resort,)?
        ]
    };
}

static JOB_LIST: Shape = Shape {
    columns: &[
        CPU_NAMES,
        MEMORY_NAMES,
        GPU_NAMES,
        &["disk"],
        &["job", "job_id", "id", "name"],
        with_units!["submit", "submit_time", "submitted", "arrival", "arrival_time"; "timestamp"],
        with_units!["duration", "runtime"],
        with_units!["start", "start_time", "started"],
        with_units!["end", "end_time", "ended"],
        &["tasks", "instances", "ntasks", "num_tasks", "task_count"],
        &["priority"],
        &["production"],
        &["estimate"],
        &["nodes", "node_num", "num_nodes", "nnodes", "nodes_req", "node_count"],
        &["gpu_model", "gpu_type", "chip_type"],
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
    let (reading, mut units) = (&source.reading, TimeUnits::default());
    let ends = Ends::with_times(source, |row| {
        units.follow(row, reading);
        units.latest(row)
    })?;
    let (mut serials, mut mismatches) = (Serials::default(), Mismatches::default());
    source.each_row(tally, |row, _| {
        units.follow(row, reading);
        if !units.is_named(SUBMIT) {
            serials.note(row, SUBMIT);
        }
        let split = intake.split(row.split())?;
        Ok(intake.push(&Entry {
            split,
            kept: row.kept(),
            ..read_job(row, reading, &units, ends, &mut mismatches)?
        })?)
    })?;
    tally.warnings.extend(mismatches.warnings());
    serials.judge(reading, tally)
}

fn read_job(
    row: &Row<'_>,
    reading: &Reading,
    units: &TimeUnits,
    ends: Ends,
    mismatches: &mut Mismatches,
) -> Result<Entry, Fault> {
    let (submit, seconds, is_cut) = times::read(row, units, ends, mismatches)?;
    let (mut amounts, layout) = (amounts(row, reading)?, row.layout());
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
    let part = Part {
        // In some tables this column lists the machines' names.
        nodes: row.whole(NODES).ok().flatten().unwrap_or(0).try_into().unwrap_or(u32::MAX),
        lacks_cpus: !layout.has(CPUS),
        is_cut,
        ..Part::new(tasks, amounts, seconds)?
    };
    Ok(Entry {
        gpu_models: if amounts[GPUS] > 0.0 { row.text(GPU_MODEL).into() } else { String::new() },
        priority: row.number(PRIORITY)?.unwrap_or(0.0),
        production,
        estimate: estimate(row.seconds(ESTIMATE, units.of(ESTIMATE))?),
        ..Entry::new(row.text(NAME), submit, part)?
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
        let is_read = |(_, name): &(usize, &str)| !source.reading.dialect.ignores(name);
        let others = row.layout().other_columns().filter(is_read);
        let attributes: Vec<_> = others.map(|(at, name)| (name, row.field(at))).collect();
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
