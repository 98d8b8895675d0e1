//! Runs under the schedulers that make no offers.

mod batch;
mod contract;
mod fair_share;
mod kubernetes;
mod omega;
mod properties;

pub use properties::{SCHEDULERS, under};

use super::Trial;

/// When each of a framework's tasks began to run.
fn starts(trial: &Trial, framework: &str) -> Vec<f64> {
    trial.times(framework, "TASK_RUNNING")
}
