//! Writing result folders, and reading them back.

mod events;
mod finder;
mod folder;
mod info;
mod inputs;
mod jobs;
mod locations;
mod rows;
mod run;
mod sheet;
mod staging;
mod tasks;
#[cfg(test)]
mod tests;
mod text;
mod write;
mod writer;

pub use crate::metrics::{
    ClusterPoint, Distribution, FairnessPoint, FrameworkRow, SharePoint, WaitBucket,
};
pub use finder::Finder;
pub use folder::{Folder, read_json};
pub use info::{InputFile, RunInfo};
pub use inputs::{Inputs, outdated_scenario};
pub use locations::{Locator, data_files};
pub use rows::TaskRow;
pub use run::{measure, run_into, scenario_text};
#[cfg(feature = "cli")]
pub use staging::short_hash;
pub use staging::{RunFiles, Staging};
pub use text::{csv_text, plain_text};
pub use write::write_run;
pub use writer::{TableChoice, TableWriter};

/// The format of the result folders that this version writes, and the newest that it reads.
pub const FORMAT: u64 = crate::metrics::FORMAT;

pub const SUMMARY: &str = "summary.json";
pub const RUN: &str = "run.json";
pub const SCENARIO: &str = "scenario.toml";
/// The folder of figures, which `report` writes.
pub const FIGURES: &str = "figures";
/// The page that `report` writes.
pub const REPORT: &str = "report.html";
/// The causes of waits, which `explain` writes.
pub const WAIT_CAUSES: &str = "wait_causes.csv";

/// The files that one figure may have: its pictures and its data.
pub const FIGURE_EXTENSIONS: [&str; 4] = ["svg", "png", "pdf", "csv"];

const CLUSTER_SERIES: &str = "cluster_series.csv";
const FRAMEWORK_SERIES: &str = "framework_series.csv";
const ROLE_SERIES: &str = "role_series.csv";
const FAIRNESS_SERIES: &str = "fairness_series.csv";
const FRAMEWORKS: &str = "frameworks.csv";
const WAITS: &str = "waits.csv";
const DISTRIBUTIONS: &str = "distributions.csv";
const TASKS: &str = "tasks.csv";
const JOBS: &str = "jobs.csv";
const PREEMPTIONS: &str = "preemptions.csv";
const EVENTS: &str = "events.csv";

/// Every file that a new run makes stale, in the order in which a run publishes them: the summary
/// and the mark of a result folder come last.
pub const FILES: &[&str] = &[
    SCENARIO,
    REPORT,
    WAIT_CAUSES,
    CLUSTER_SERIES,
    FRAMEWORK_SERIES,
    ROLE_SERIES,
    FAIRNESS_SERIES,
    FRAMEWORKS,
    WAITS,
    DISTRIBUTIONS,
    TASKS,
    JOBS,
    PREEMPTIONS,
    EVENTS,
    SUMMARY,
    RUN,
];
