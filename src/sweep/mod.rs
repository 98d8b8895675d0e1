//! Many runs of one scenario: grids of values times seeds, their statistics, and shards.

mod axes;
mod compare;
mod curves;
mod execute;
mod grid;
mod options;
mod plan;
mod precision;
mod record;
mod recorded;
mod reproduce;
mod review;
mod run_table;
mod settling;
mod side;
mod simulate;
pub mod slurm;
mod statistics;
mod store;
mod tables;
mod values;

pub use axes::{VARIANT, apply_variant};
pub use compare::{Comparison, Difference, compare};
pub use curves::{CellCurves, RunCurves, SeriesPoint};
pub use execute::{SweepOutcome, SweepProgress};
pub use grid::find_label;
pub use options::{Shard, SweepOptions};
pub use plan::Sweep;
pub use record::{HEADLINES, goodput_beside, matches, matching_metrics};
pub use recorded::Recorded;
pub use reproduce::Reproduction;
pub use side::Side;
pub use statistics::Estimate;
pub use store::STORE;
pub use values::rounded;

pub const SWEEP: &str = "sweep.json";
pub const RUNS: &str = "runs.csv";
pub const CELLS: &str = "cells.csv";
pub const CURVES: &str = "curves.jsonl";
pub const FAILURES: &str = "failures.csv";
