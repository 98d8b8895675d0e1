//! The jobs and nodes of Alibaba's trace of spot GPUs of 2026.

use super::{Format, Reader, Syntax, amount, run_time, submit_time};
use crate::input::Problem;
use crate::input::delimited::{Fault, Shape};
use crate::workload::entry::{Entry, Part};
use crate::workload::log::Intake;
use crate::workload::machines::Fleet;
use crate::workload::source::{Row, Source, Tally};

pub static JOBS: Format =
    Format::new("alibaba-spot-2026-jobs", Syntax::Table(&JOB_LIST), Reader::Jobs(read_jobs));
pub static NODES: Format =
    Format::new("alibaba-spot-2026-nodes", Syntax::Table(&NODE_LIST), Reader::Machines(read_nodes));

const NAME: usize = 0;
const MODEL: usize = 1;
const CPUS: usize = 2;
const GPUS: usize = 3;
const WORKERS: usize = 4;
const SUBMIT: usize = 5;
const DURATION: usize = 6;
const CLASS: usize = 7;

static JOB_LIST: Shape = Shape {
    columns: &[
        &["job_name", "job"],
        &["gpu_model"],
        &["cpu_request", "cpus"],
        &["gpu_request", "gpus"],
        &["worker_num", "tasks"],
        &["submit_time", "submit"],
        &["duration"],
        &["job_type"],
        &["organization", "user"],
    ],
    required: &[&[MODEL], &[CPUS], &[GPUS], &[WORKERS], &[SUBMIT], &[DURATION], &[CLASS]],
    fits: None,
    is_log: false,
};

static NODE_LIST: Shape = Shape {
    columns: &[&["node_name"], &["gpu_model"], &["cpu_num"], &["gpu_capacity_num"]],
    required: &[&[NAME], &[CPUS], &[GPUS]],
    fits: None,
    is_log: false,
};

fn read_jobs(source: &Source, intake: &mut Intake, tally: &mut Tally) -> Result<(), Problem> {
    let (mut instances, mut spot_jobs) = (0_u64, 0_u64);
    source.each_row(tally, |row, _| {
        let entry = Entry { split: intake.split(row.split())?, kept: row.kept(), ..read_job(row)? };
        instances += u64::from(entry.parts[0].count);
        spot_jobs += u64::from(!entry.production);
        Ok(intake.push(&entry)?)
    })?;
    tally.set_extra("instances", instances);
    tally.set_extra("spot_jobs", spot_jobs);
    Ok(())
}

/// The requests are those of each worker.
fn read_job(row: &Row<'_>) -> Result<Entry, Fault> {
    let submit = submit_time(row, SUBMIT, 1.0)?;
    let seconds = run_time(row.seconds(DURATION, 1.0)?)?;
    let workers =
        row.whole(WORKERS)?.filter(|workers| *workers > 0).ok_or(Fault::Skipped("no_tasks"))?;
    let production = match row.text(CLASS) {
        class if class.eq_ignore_ascii_case("HP") => true,
        class if class.eq_ignore_ascii_case("Spot") => false,
        _ => return Err(row.malformed(CLASS, "`HP` or `Spot`")),
    };
    let part = Part::new(workers, [amount(row, CPUS)?, 0.0, amount(row, GPUS)?, 0.0], seconds)?;
    Ok(Entry {
        priority: u8::from(production).into(),
        production,
        gpu_models: row.text(MODEL).into(),
        ..Entry::new(row.text(NAME), submit, part)?
    })
}

fn read_nodes(source: &Source, fleet: &mut Fleet, tally: &mut Tally) -> Result<(), Problem> {
    source.each_row(tally, |row, _| {
        let size = [amount(row, CPUS)?, 0.0, amount(row, GPUS)?, 0.0];
        fleet.add(row.text(NAME), size, &[("model", row.text(MODEL))])
    })
}
