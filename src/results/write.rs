//! Writes what a run leaves at its end: the summary, its origin and the small tables.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use serde::Serialize;
use serde_json::Value;

use super::sheet::{Fields, Sheet};
use super::{
    ClusterPoint, Distribution, FairnessPoint, FrameworkRow, RunInfo, SharePoint, WaitBucket,
};
use crate::input::Problem;
use crate::metrics::Tables;

/// Writes everything but the streamed tables and the figures.
pub fn write_run(
    folder: &Path,
    info: &RunInfo,
    summary: &Value,
    tables: &Tables,
    scenario_toml: &str,
) -> Result<(), Problem> {
    let scenario = folder.join(super::SCENARIO);
    fs::write(&scenario, scenario_toml).map_err(|error| Problem::io("write", &scenario, &error))?;
    write_cluster(folder, &tables.cluster_series)?;
    write_shares(folder, super::FRAMEWORK_SERIES, "framework", &tables.framework_series)?;
    write_shares(folder, super::ROLE_SERIES, "role", &tables.role_series)?;
    write_fairness(folder, &tables.fairness_series)?;
    write_frameworks(folder, &tables.frameworks)?;
    write_waits(folder, &tables.waits)?;
    write_distributions(folder, &tables.distributions)?;
    write_json(&folder.join(super::SUMMARY), summary)?;
    write_json(&folder.join(super::RUN), info)
}

pub(super) fn write_json(path: &Path, value: &impl Serialize) -> Result<(), Problem> {
    let write = || -> io::Result<()> {
        let mut file = BufWriter::new(File::create(path)?);
        serde_json::to_writer_pretty(&mut file, value)?;
        file.write_all(b"\n")?;
        file.flush()
    };
    write().map_err(|error| Problem::io("write", path, &error))
}

/// How a field of a row is written.
trait Cell {
    fn write<'a>(&self, row: &'a mut Fields) -> &'a mut Fields;
}

impl Cell for String {
    fn write<'a>(&self, row: &'a mut Fields) -> &'a mut Fields {
        row.text(self)
    }
}

impl Cell for u64 {
    fn write<'a>(&self, row: &'a mut Fields) -> &'a mut Fields {
        row.count(*self)
    }
}

impl Cell for f64 {
    fn write<'a>(&self, row: &'a mut Fields) -> &'a mut Fields {
        row.number(*self)
    }
}

impl Cell for Option<f64> {
    fn write<'a>(&self, row: &'a mut Fields) -> &'a mut Fields {
        row.maybe(*self, Fields::number)
    }
}

/// Writes rows with a column for each field, under its own name unless another is given.
/// The pattern is exhaustive, so a new field cannot be forgotten.
macro_rules! write_table {
    ($folder:expr, $file:expr, $rows:expr, $Row:ident { $($field:ident $(as $column:expr)?),* $(,)? }) => {{
        let columns = [$(write_table!(@name $field $($column)?)),*];
        let mut sheet = Sheet::create($folder, $file, columns);
        for $Row { $($field),* } in $rows {
            sheet.row(|row| {
                $($field.write(row);)*
                row
            });
        }
        sheet.finish()
    }};
    (@name $field:ident) => { stringify!($field) };
    (@name $field:ident $column:expr) => { $column };
}

fn write_cluster(folder: &Path, rows: &[ClusterPoint]) -> Result<(), Problem> {
    write_table! { folder, super::CLUSTER_SERIES, rows, ClusterPoint {
        time, seconds, resource, capacity, used, staging, offered, reserved_idle, free, revocable,
        slack_total, slack_lent, slack_held_back,
    }}
}

fn write_shares(folder: &Path, file: &str, who: &str, rows: &[SharePoint]) -> Result<(), Problem> {
    write_table! { folder, file, rows, SharePoint {
        time, seconds, name as who, dominant_share, ideal_share, allocated_share, revocable_share,
        tasks_running, tasks_pending,
    }}
}

fn write_fairness(folder: &Path, rows: &[FairnessPoint]) -> Result<(), Problem> {
    write_table! { folder, super::FAIRNESS_SERIES, rows, FairnessPoint {
        time, seconds, jain, jain_vs_ideal, contended,
    }}
}

fn write_frameworks(folder: &Path, rows: &[FrameworkRow]) -> Result<(), Problem> {
    write_table! { folder, super::FRAMEWORKS, rows, FrameworkRow {
        framework, group, role, jobs_submitted, jobs_finished, tasks_submitted, tasks_finished,
        tasks_failed, tasks_preempted, tasks_lost, tasks_running, tasks_pending, offers_made,
        offers_accepted, offers_declined, offers_rescinded, wait_mean, wait_p50, wait_p95, wait_p99,
        wait_max, wait_censored, job_wait_mean, slowdown_mean, dominant_share_mean,
        dominant_share_final, ideal_share_mean, allocated_share_mean, revocable_share_mean,
        longest_starvation_seconds,
    }}
}

fn write_waits(folder: &Path, rows: &[WaitBucket]) -> Result<(), Problem> {
    write_table! { folder, super::WAITS, rows, WaitBucket { framework, seconds, count } }
}

fn write_distributions(folder: &Path, distributions: &[Distribution]) -> Result<(), Problem> {
    let columns = ["framework", "role", "kind", "metric", "value", "count"];
    let mut sheet = Sheet::create(folder, super::DISTRIBUTIONS, columns);
    for Distribution { framework, role, kind, metric, samples } in distributions {
        for &(value, count) in samples {
            sheet.row(|row| {
                row.text(framework).text(role).text(kind).word(metric).number(value).count(count)
            });
        }
    }
    sheet.finish()
}
