//! Alibaba's GPU trace of 2025: the instances of services that run recommendation models.

use super::ends::{Ends, latest_in, latest_time};
use super::{Format, Reader, Syntax, amount};
use crate::input::Problem;
use crate::input::delimited::{Fault, Shape};
use crate::workload::entry::Entry;
use crate::workload::log::Intake;
use crate::workload::source::{Row, Source, Sum, Tally, rounded};
use crate::workload::units::{Amounts, CPUS, DISK, GPUS, MEM};

pub static INSTANCES: Format = Format {
    requested: &[CPUS, MEM, GPUS],
    ..Format::new("alibaba-gpu-2025-instances", Syntax::Table(&SHAPE), Reader::Jobs(read))
};

const NAME: usize = 4;
const CREATED: usize = 5;
const SCHEDULED: usize = 6;
const DELETED: usize = 7;

/// The requests come first, in the order of [`Amounts`]. Limits do not bear on placement.
static SHAPE: Shape = Shape {
    columns: &[
        &["cpu_request"],
        &["memory_request"],
        &["gpu_request"],
        &["disk_request"],
        &["instance_sn"],
        &["creation_time"],
        &["scheduled_time"],
        &["deletion_time"],
        &["cpu_limit"],
        &["memory_limit"],
        &["gpu_limit"],
        &["disk_limit"],
        &["rdma_limit"],
    ],
    required: &[&[NAME], &[CPUS], &[CREATED], &[SCHEDULED], &[DELETED]],
    fits: None,
    is_log: false,
};

fn read(source: &Source, intake: &mut Intake, tally: &mut Tally) -> Result<(), Problem> {
    let last_time = latest_time(source, |row| latest_in(row, &[CREATED, SCHEDULED, DELETED]))?;
    let window = Ends::CutAt(last_time);
    let ends = if source.reading.keep_partial { window } else { Ends::Skip };
    let (mut cpu_seconds, mut gpu_seconds) = (Sum::default(), Sum::default());
    source.each_row(tally, |row, _| {
        let created = row.instant(CREATED, 1.0)?.filter(|created| *created >= 0.0);
        let (scheduled, deleted) = (row.instant(SCHEDULED, 1.0)?, row.instant(DELETED, 1.0)?);
        let amounts = amounts(row)?;
        if let Ok(life) = window.life(created, scheduled, deleted) {
            cpu_seconds.add(amounts[CPUS] * life.seconds);
            gpu_seconds.add(amounts[GPUS] * life.seconds);
        }
        let entry = ends.life(created, scheduled, deleted)?.entry(row.text(NAME), amounts)?;
        let split = intake.split(row.split())?;
        Ok(intake.push(&Entry { split, kept: row.kept(), ..entry })?)
    })?;
    tally.set_extra("last_time", rounded(last_time));
    tally.set_extra("cpu_seconds_in_window", rounded(cpu_seconds.get()));
    tally.set_extra("gpu_seconds_in_window", rounded(gpu_seconds.get()));
    Ok(())
}

/// Memory and disk are stated in GiB.
fn amounts(row: &Row<'_>) -> Result<Amounts, Fault> {
    let stated = |column| if row.layout().has(column) { amount(row, column) } else { Ok(0.0) };
    Ok([stated(CPUS)?, stated(MEM)? * 1024.0, stated(GPUS)?, stated(DISK)? * 1024.0])
}
