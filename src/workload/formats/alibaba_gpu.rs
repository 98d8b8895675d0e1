//! The node and pod lists of Alibaba's GPU trace of 2023.

use super::ends::Ends;
use super::{Format, Reader, Syntax, amount};
use crate::input::Problem;
use crate::input::delimited::{Fault, Shape};
use crate::workload::entry::Entry;
use crate::workload::log::Intake;
use crate::workload::machines::Fleet;
use crate::workload::source::{Row, Source, Tally};

pub static NODES: Format =
    Format::new("alibaba-gpu-2023-nodes", Syntax::Table(&NODE_LIST), Reader::Machines(read_nodes));
pub static PODS: Format =
    Format::new("alibaba-gpu-2023-pods", Syntax::Table(&POD_LIST), Reader::Jobs(read_pods));

const NAME: usize = 0;
const MILLICORES: usize = 1;
const MEMORY: usize = 2;
const DEVICES: usize = 3;
const MODEL: usize = 4;
const DEVICE_THOUSANDTHS: usize = 5;
const QOS: usize = 6;
const CREATED: usize = 7;
const DELETED: usize = 8;
const SCHEDULED: usize = 9;

/// Classes of service, from the lowest priority up. The last two are production.
const CLASSES: [&str; 4] = ["BE", "Burstable", "LS", "Guaranteed"];

static NODE_LIST: Shape = Shape {
    columns: &[&["sn"], &["cpu_milli"], &["memory_mib"], &["gpu"], &["model"]],
    required: &[&[NAME], &[MILLICORES], &[MEMORY], &[DEVICES]],
    fits: None,
    is_log: false,
};

static POD_LIST: Shape = Shape {
    columns: &[
        &["name"],
        &["cpu_milli"],
        &["memory_mib"],
        &["num_gpu"],
        &["gpu_spec"],
        &["gpu_milli"],
        &["qos"],
        &["creation_time"],
        &["deletion_time"],
        &["scheduled_time"],
    ],
    required: &[&[MILLICORES], &[MEMORY], &[DEVICES], &[DEVICE_THOUSANDTHS]],
    fits: None,
    is_log: false,
};

fn read_nodes(source: &Source, fleet: &mut Fleet, tally: &mut Tally) -> Result<(), Problem> {
    source.each_row(tally, |row, _| {
        let size =
            [amount(row, MILLICORES)? / 1000.0, amount(row, MEMORY)?, amount(row, DEVICES)?, 0.0];
        fleet.add(row.text(NAME), size, &[("model", row.text(MODEL))])
    })
}

fn read_pods(source: &Source, intake: &mut Intake, tally: &mut Tally) -> Result<(), Problem> {
    let ends = Ends::of(source, &[CREATED, SCHEDULED, DELETED])?;
    source.each_row(tally, |row, _| {
        let entry =
            Entry { split: intake.split(row.split())?, kept: row.kept(), ..read_pod(row, ends)? };
        Ok(intake.push(&entry)?)
    })
}

fn read_pod(row: &Row<'_>, ends: Ends) -> Result<Entry, Fault> {
    let created = row.instant(CREATED, 1.0)?.filter(|created| *created >= 0.0);
    let deleted = row.instant(DELETED, 1.0)?;
    let can_be_cut = ends.keeps_partial() && row.layout().has(CREATED) && row.layout().has(DELETED);
    if created.and(deleted).is_none() && !can_be_cut {
        return Err(Fault::Skipped("no_times"));
    }
    let life = ends.life(created, row.instant(SCHEDULED, 1.0)?, deleted)?;
    let devices = amount(row, DEVICES)?;
    let gpus =
        if devices > 0.0 { devices * amount(row, DEVICE_THOUSANDTHS)? / 1000.0 } else { 0.0 };
    let amounts = [amount(row, MILLICORES)? / 1000.0, amount(row, MEMORY)?, gpus, 0.0];
    let class =
        CLASSES.iter().position(|class| class.eq_ignore_ascii_case(row.text(QOS))).unwrap_or(0);
    Ok(Entry {
        priority: class as f64,
        production: class >= 2,
        gpu_models: row.text(MODEL).into(),
        ..life.entry(row.text(NAME), amounts)?
    })
}
