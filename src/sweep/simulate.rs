//! One run among many, and the threads that they share.

use std::num::NonZero;
use std::panic::{AssertUnwindSafe, catch_unwind};

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::curves::{RunCurves, SERIES_POINTS};
use super::plan::Wrapper;
use super::record::{EXPECTATIONS_FAILED, Record};
use crate::input::{Document, Problem, Problems};
use crate::registry::Registry;
use crate::results;
use crate::scenario::Scenario;

const THREADS_MAX: usize = 1024;

/// A pool of so many threads, or of one for each core.
pub fn threads(jobs: Option<NonZero<usize>>) -> Result<ThreadPool, Problem> {
    let pool =
        ThreadPoolBuilder::new().num_threads(jobs.map_or(0, NonZero::get).min(THREADS_MAX)).build();
    pool.map_err(|error| {
        Problem::new(format!("cannot start threads: {error}")).help("ask for fewer with `--jobs`")
    })
}

pub fn scenario_with_seed(
    document: &Document,
    seed: u64,
    registry: &Registry,
) -> Result<Scenario, Problems> {
    let mut document = document.clone();
    document.set("seed", &seed.to_string())?;
    Scenario::from_document(&document, registry)
}

/// `values, seed=N`, or without values only the seed.
pub fn describe_run(values: &str, seed: u64) -> String {
    format!("{values}{}seed={seed}", if values.is_empty() { "" } else { ", " })
}

/// Has the wrapper, if there is one, start [`simulate`] for the cell with these values.
pub fn simulate_within(
    wrapper: Option<&Wrapper>,
    values: &str,
    scenario: &Scenario,
    go_on: &(dyn Fn() -> bool + Sync),
) -> Record {
    let Some(wrapper) = wrapper else {
        return simulate(scenario, go_on);
    };
    let mut record = Record::default();
    let which = describe_run(values, scenario.seed());
    match wrapper(&which, &mut || record = simulate(scenario, go_on)) {
        Ok(()) => record,
        Err(message) => Record::of_failure(message),
    }
}

/// Runs a scenario for as long as `go_on` says. Even a panic fails only this run.
pub fn simulate(scenario: &Scenario, go_on: &(dyn Fn() -> bool + Sync)) -> Record {
    let run = || results::measure(scenario, SERIES_POINTS, &mut |_| go_on());
    match catch_unwind(AssertUnwindSafe(run)) {
        Ok(Ok(outcome)) => {
            let mut record = Record::of_summary(&outcome.summary);
            record.values.insert(
                EXPECTATIONS_FAILED.into(),
                outcome.failed_expectations.iter().count().into(),
            );
            record.values.insert("digest".into(), outcome.digest.into());
            let warmup = scenario.metrics.warmup.as_secs_f64();
            record.curves = Some(RunCurves::of(&outcome.tables, warmup));
            record
        }
        Ok(Err(problem)) => Record::of_failure(problem.message().to_owned()),
        Err(panic) => {
            let text = panic
                .downcast_ref::<String>()
                .map(String::as_str)
                .or_else(|| panic.downcast_ref().copied());
            Record::of_failure(format!(
                "the simulator or a model panicked: {}",
                text.unwrap_or("no message")
            ))
        }
    }
}
