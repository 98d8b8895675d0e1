//! The Standard Workload Format of the Parallel Workloads Archive.

use super::linker::{Linker, Ties, ids};
use super::{Format, Reader, Syntax};
use crate::input::Problem;
use crate::input::delimited::{Fault, Fields, Head, Shape};
use crate::workload::entry::{Entry, Part, estimate};
use crate::workload::log::Intake;
use crate::workload::source::{Row, Source, Tally};

pub static JOBS: Format = Format {
    has_dependencies: true,
    ..Format::wide("swf", Syntax::Table(&SHAPE), Reader::Jobs(read))
};

const FIELDS: usize = 18;
const PRECEDING: usize = 16;
const THINK_TIME: usize = 17;

static SHAPE: Shape = Shape {
    columns: &[
        &["job", "job_number"],
        &["submit_time"],
        &["wait_time"],
        &["run_time"],
        &["allocated_processors"],
        &["average_cpu_time"],
        &["used_memory"],
        &["requested_processors"],
        &["requested_time"],
        &["requested_memory"],
        &["status"],
        &["user", "user_id"],
        &["group", "group_id"],
        &["application", "executable"],
        &["queue"],
        &["partition"],
        &["preceding_job"],
        &["think_time"],
    ],
    required: &[&[1], &[3], &[4, 7]],
    fits: Some(fits),
    is_log: true,
};

/// With other delimiters than blanks, any wide table of numbers would fit; the -1 tells them apart.
fn fits(fields: &Fields) -> bool {
    let is_resaved = || {
        fields.len_down_to(FIELDS) == FIELDS && fields.iter().any(|field| field.starts_with("-1"))
    };
    (0..FIELDS).all(|at| fields.is_number(at) || is_list_of_jobs(at, fields.get(at)))
        && (fields.is_blank_separated() || is_resaved())
}

/// Alea's workflows join several preceding jobs with `&`.
fn is_list_of_jobs(column: usize, text: &str) -> bool {
    column == PRECEDING && text.split('&').all(|job| job.parse::<u64>().is_ok())
}

fn read(source: &Source, intake: &mut Intake, tally: &mut Tally) -> Result<(), Problem> {
    let head = Head::read(&source.files[0].path)?;
    let max_procs = head.text().lines().find_map(|line| {
        let (key, value) = line.trim_start().strip_prefix(';')?.split_once(':')?;
        value
            .split_whitespace()
            .next()?
            .parse::<u64>()
            .ok()
            .filter(|_| key.trim().eq_ignore_ascii_case("MaxProcs"))
    });
    tally.set_extra("header_max_procs", max_procs);
    let mut linker = Linker::new(source.reading.dependencies.unwrap_or(false));
    source.each_row(tally, |row, tally| {
        let split = intake.split(row.split())?;
        let outcome = read_job(row).map(|entry| Entry { split, kept: row.kept(), ..entry });
        let ties = Ties {
            workflow: None,
            id: row.text(0),
            parents: ids(row.text(PRECEDING)),
            pause_seconds: row.number(THINK_TIME).ok().flatten().unwrap_or(0.0),
        };
        linker.take(&ties, outcome, intake, tally)
    })?;
    linker.finish(source, intake, tally)
}

fn read_job(row: &Row<'_>) -> Result<Entry, Fault> {
    let mut fields = [-1.0; FIELDS];
    for (column, field) in fields.iter_mut().enumerate() {
        if !is_list_of_jobs(column, row.text(column)) {
            *field = row.number(column)?.unwrap_or(-1.0);
        }
    }
    let [
        _,
        submit,
        _,
        run_time,
        allocated,
        _,
        used_memory,
        requested,
        requested_time,
        requested_memory,
        status,
        ..,
    ] = fields;
    let cpus = if allocated > 0.0 { allocated } else { requested };
    if (2.0..=4.0).contains(&status) {
        return Err(Fault::Skipped("partial_record"));
    } else if submit < 0.0 {
        return Err(Fault::Skipped("no_submit"));
    } else if run_time <= 0.0 {
        return Err(Fault::Skipped("no_runtime"));
    } else if cpus <= 0.0 {
        return Err(Fault::Skipped("no_cpus"));
    }
    let kilobytes_each = if requested_memory > 0.0 { requested_memory } else { used_memory };
    let part = Part::new(1, [cpus, cpus * kilobytes_each / 1024.0, 0.0, 0.0], run_time)?;
    Ok(Entry { estimate: estimate(Some(requested_time)), ..Entry::new(row.text(0), submit, part)? })
}
