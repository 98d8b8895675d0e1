//! Slurm's accounting, from `sacct --parsable2` or `--parsable`.

mod gpus;
mod json;
mod overlap;

use super::reversals::Reversals;
use super::{Format, Reader, Syntax, run_time};
use crate::input::delimited::{Fault, Fields, Shape, parse_date};
use crate::input::{Problem, excerpt, parse_duration, parse_size};
use crate::workload::entry::{Entry, Part, estimate};
use crate::workload::log::Intake;
use crate::workload::source::{Reading, Row, Source, Tally};
use gpus::Gpus;
pub use json::JSON;
use overlap::Overlap;

pub static JOBS: Format = Format {
    order_guessed: Some("the 26 columns that Open XDMoD asks `sacct` for"),
    // Slurm defines all of its many columns, and those that state a request are read.
    names_unread_columns: false,
    ..Format::wide("sacct", Syntax::Table(&SHAPE), Reader::Jobs(read))
};

const JOB: usize = 0;
const JOB_RAW: usize = 1;
const CLUSTER: usize = 2;
const SUBMIT: usize = 10;
const START: usize = 12;
const END: usize = 13;
const ELAPSED: usize = 14;
const STATE: usize = 16;
const NODES: usize = 17;
const CPUS: usize = 18;
const MEMORY: usize = 20;
const REQUESTED: usize = 21;
const ALLOCATED: usize = 22;
const LIMIT: usize = 23;
/// How many columns Open XDMoD's exports have. They have no header, and are much passed around.
const XDMOD_COLUMNS: usize = 26;
const PRIORITY: usize = 26;
const ALLOCATED_CPUS: usize = 27;
const ALLOCATED_GRES: usize = 28;
const REQUESTED_GRES: usize = 29;

static SHAPE: Shape = Shape {
    columns: &[
        &["JobID"],
        &["JobIDRaw"],
        &["Cluster"],
        &["Partition"],
        &["QOS"],
        &["Account"],
        &["Group"],
        &["GID"],
        &["User"],
        &["UID"],
        &["Submit"],
        &["Eligible"],
        &["Start"],
        &["End"],
        &["Elapsed", "ElapsedRaw"],
        &["ExitCode"],
        &["State"],
        &["NNodes", "AllocNodes"],
        &["NCPUS"],
        &["ReqCPUS"],
        &["ReqMem"],
        &["ReqTRES"],
        &["AllocTRES"],
        &["Timelimit"],
        &["NodeList"],
        &["JobName"],
        &["Priority"],
        &["AllocCPUS"],
        &["AllocGRES"],
        &["ReqGRES"],
    ],
    required: &[
        &[JOB, JOB_RAW],
        &[SUBMIT],
        &[ELAPSED, START],
        &[ELAPSED, END],
        &[ALLOCATED_CPUS, CPUS, ALLOCATED],
    ],
    fits: Some(|fields| {
        let is_time = |position| {
            is_date(fields, position) || matches!(fields.get(position), "Unknown" | "None")
        };
        fields.len_down_to(XDMOD_COLUMNS) == XDMOD_COLUMNS
            && is_date(fields, SUBMIT)
            && (SUBMIT..=END).all(is_time)
            && clock_seconds(fields.get(ELAPSED)).is_some()
            && is_state(fields.get(STATE))
            && (NODES..MEMORY).all(|position| fields.is_number(position))
    }),
    is_log: false,
};

/// Rows in an order that only the user knows.
pub static WITHOUT_HEADER: Shape = Shape {
    columns: &[&["JobID"]],
    required: &[&[]],
    fits: Some(|fields| {
        (0..fields.len()).any(|position| is_date(fields, position)) && fields.iter().any(is_state)
    }),
    is_log: false,
};

fn is_date(fields: &Fields, position: usize) -> bool {
    !matches!(parse_date(fields.get(position), None), Ok(None))
}

fn is_state(text: &str) -> bool {
    ["COMPLETED", "CANCELLED", "FAILED", "TIMEOUT", "RUNNING", "PENDING"]
        .iter()
        .any(|state| text.starts_with(state))
}

fn read(source: &Source, intake: &mut Intake, tally: &mut Tally) -> Result<(), Problem> {
    let (mut overlap, mut reversals) = (Overlap::new(), Reversals::default());
    source.each_row(tally, |row, tally| {
        let split = intake.split(row.split())?;
        let entry =
            Entry { split, kept: row.kept(), ..read_job(row, &source.reading, &mut reversals)? };
        // Where the dump has no start, the end or the length tells a job's runs apart.
        let time = [START, END].into_iter().find_map(|column| instant(row, column, None).ok()?);
        let time = time.unwrap_or(entry.parts[0].duration.as_secs_f64());
        Ok(overlap.take(row.text(CLUSTER), time, &entry, tally)?)
    })?;
    if tally.rows > 0 && tally.skipped.get("job_step") == tally.rows {
        let problem =
            Problem::new("every `JobID` has a point, so every row is a step and none a job")
                .note("a spreadsheet or pandas may have turned ids such as `12` into `12.0`");
        return Err(source.locate(problem.help(KEEP_IDS)));
    }
    tally.warnings.extend(reversals.warning());
    overlap.finish(intake, tally)
}

const KEEP_IDS: &str = "use the output of `sacct` as it is, or save `JobID` as text";

/// Whether a job has not ended. One that has started may be kept, with its time so far.
fn is_live(state: &str) -> bool {
    ["PENDING", "RUNNING", "SUSPENDED"].iter().any(|live| state.eq_ignore_ascii_case(live))
}

/// The seconds that a job is replayed for, if it is.
fn replayed_seconds(elapsed: Option<f64>, is_live: bool, reading: &Reading) -> Result<f64, Fault> {
    match run_time(elapsed) {
        Ok(seconds) if reading.keep_partial => Ok(seconds),
        _ if is_live => Err(Fault::Skipped("not_finished")),
        seconds => seconds,
    }
}

fn read_job(row: &Row<'_>, reading: &Reading, reversals: &mut Reversals) -> Result<Entry, Fault> {
    let id = row.text(if row.layout().has(JOB) { JOB } else { JOB_RAW });
    let state = row.text(STATE).split([' ', '.']).next().unwrap_or_default();
    let is_live = is_live(state) || row.text(END).eq_ignore_ascii_case("Unknown");
    let has_point = |column: &usize| row.text(*column).ends_with(".0");
    // Slurm writes counts without a point, so this row has been through a table of floats.
    if id.ends_with(".0") && [ALLOCATED_CPUS, CPUS, NODES].iter().any(has_point) {
        let message = format!(
            "whole numbers here have gained a `.0`, as a spreadsheet or pandas writes them, so the job `{}` cannot be told from a step",
            excerpt(id)
        );
        return Err(Problem::new(message).help(KEEP_IDS).into());
    } else if id.contains('.') {
        return Err(Fault::Skipped("job_step"));
    } else if is_live && !reading.keep_partial {
        return Err(Fault::Skipped("not_finished"));
    }
    let submit = instant(row, SUBMIT, None)?
        .filter(|submit| *submit >= 0.0)
        .ok_or(Fault::Skipped("no_submit"))?;
    let seconds = replayed_seconds(elapsed(row, submit, reversals)?, is_live, reading)?;
    let cpus = count(row, if row.layout().has(ALLOCATED_CPUS) { ALLOCATED_CPUS } else { CPUS })?;
    let cpus = cpus.or_else(|| shortened(tracked(row, "cpu")?));
    let cpus = cpus.filter(|cpus| *cpus > 0.0).ok_or(Fault::Skipped("no_cpus"))?;
    let nodes = count(row, NODES)
        .ok()
        .flatten()
        .or_else(|| shortened(tracked(row, "node")?))
        .unwrap_or(0.0);
    let memory = tracked(row, "mem").and_then(|size| parse_size(size).ok());
    let memory = memory.or_else(|| requested_memory(row.text(MEMORY), cpus, nodes.max(1.0)));
    let gpus = gpus(row, nodes.max(1.0));
    let part = Part::new(1, [cpus, memory.unwrap_or(0.0), gpus.count(), 0.0], seconds)?;
    Ok(Entry {
        priority: row.number(PRIORITY).ok().flatten().unwrap_or(0.0),
        estimate: estimate(clock_seconds(row.text(LIMIT))),
        gpu_models: gpus.models(),
        ..Entry::new(id, submit, Part { nodes: nodes as u32, is_cut: is_live, ..part })?
    })
}

/// As allocated, or else as requested. Older versions of Slurm state GPUs only as GRES.
fn gpus<'a>(row: &'a Row<'_>, nodes: f64) -> Gpus<'a> {
    let in_tres = |column| {
        let counts = pairs(row, column).filter_map(|(name, count)| Some((name, shortened(count)?)));
        Gpus::of(counts.filter_map(|(name, count)| Some((name.strip_prefix("gres/")?, count))))
    };
    let stated = [
        in_tres(ALLOCATED),
        Gpus::in_gres(row.text(ALLOCATED_GRES), 1.0),
        in_tres(REQUESTED),
        Gpus::in_gres(row.text(REQUESTED_GRES), nodes),
    ];
    stated.into_iter().find(|gpus| gpus.count() > 0.0).unwrap_or_default()
}

fn instant(row: &Row<'_>, column: usize, earliest: Option<f64>) -> Result<Option<f64>, Fault> {
    let text = row.text(column);
    if text.eq_ignore_ascii_case("Unknown") || text.eq_ignore_ascii_case("None") {
        return Ok(None);
    }
    match row.instant_after(column, 1.0, earliest)? {
        // Slurm can print Unix seconds, but none from 1970.
        Some(seconds)
            if (1.0..1e7).contains(&seconds) && matches!(parse_date(text, None), Ok(None)) =>
        {
            Err(Problem::new(format!(
                "`{text}` is no date; a spreadsheet may have made it a number of days"
            ))
            .help("save dates as 2024-01-31T12:00:00")
            .into())
        }
        seconds => Ok(seconds),
    }
}

fn elapsed(row: &Row<'_>, submit: f64, reversals: &mut Reversals) -> Result<Option<f64>, Fault> {
    if !row.layout().has(ELAPSED) {
        let start = instant(row, START, Some(submit))?;
        let times = start.zip(instant(row, END, start)?);
        return Ok(times.map(|(start, end)| reversals.length(row, start, end)));
    }
    clock_seconds(row.text(ELAPSED))
        .map_or_else(|| row.seconds(ELAPSED, 1.0), |seconds| Ok(Some(seconds)))
}

/// `[D-]HH:MM:SS` or `MM:SS`.
fn clock_seconds(text: &str) -> Option<f64> {
    let micros = match text.matches(':').count() {
        1 if !text.contains('-') => parse_duration(&format!("0:{text}")),
        2 => parse_duration(text),
        _ => return None,
    };
    Some(micros.ok()? as f64 / 1e6)
}

fn count(row: &Row<'_>, column: usize) -> Result<Option<f64>, Fault> {
    match row.text(column) {
        text if text.ends_with(['K', 'M']) => {
            shortened(text).map(Some).ok_or_else(|| row.malformed(column, "a number"))
        }
        _ => row.number(column),
    }
}

/// A count that may be shortened in steps of 1024, as `1.50K` is.
fn shortened(text: &str) -> Option<f64> {
    let (digits, unit) = match (text.strip_suffix('K'), text.strip_suffix('M')) {
        (Some(digits), _) => (digits, 1024.0),
        (_, Some(digits)) => (digits, 1024.0 * 1024.0),
        _ => (text, 1.0),
    };
    Some((digits.parse::<f64>().ok()? * unit).round()).filter(|count| count.is_finite())
}

/// The names and amounts in a column of trackable resources.
fn pairs<'a>(row: &'a Row<'_>, column: usize) -> impl Iterator<Item = (&'a str, &'a str)> {
    row.text(column).split(',').filter_map(|pair| pair.split_once('='))
}

/// One of the trackable resources, as allocated or else as requested.
fn tracked<'a>(row: &'a Row<'_>, name: &str) -> Option<&'a str> {
    let mut stated = pairs(row, ALLOCATED).chain(pairs(row, REQUESTED));
    stated.find(|(key, _)| *key == name).map(|(_, value)| value)
}

/// The job's megabytes, from a size that ends in `c` (for each CPU), `n` (each node) or neither.
fn requested_memory(text: &str, cpus: f64, nodes: f64) -> Option<f64> {
    /// The bit by which older versions of Slurm mean "for each CPU", and sometimes print.
    const PER_CPU_FLAG: f64 = 2_147_483_648.0;
    let megabytes = parse_size(text.trim_end_matches(['c', 'n'])).ok()?;
    Some(match text.chars().last() {
        _ if megabytes >= PER_CPU_FLAG => (megabytes - PER_CPU_FLAG) * cpus,
        Some('c') => megabytes * cpus,
        Some('n') => megabytes * nodes,
        _ => megabytes,
    })
}
