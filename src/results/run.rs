//! Running a scenario into a folder.

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;

use indexmap::IndexSet;
use serde_json::Value;

use super::write::write_json;
use super::{Locator, RunInfo, TableChoice, TableWriter, write_run};
use crate::input::Problem;
use crate::metrics::CUSTOM;
use crate::record::Observer;
use crate::scenario::{DataPaths, Scenario};
use crate::simulation::{self, Outcome, Progress, RunOptions};

/// Runs a scenario and writes all of its result folder but the figures, into `folder`, which will
/// become `out`. `command` is the one that repeats it, and `progress` cancels it by returning false.
pub fn run_into(
    scenario: &Scenario,
    (folder, out): (&Path, &Path),
    command: &str,
    check: bool,
    progress: &mut dyn FnMut(Progress) -> bool,
) -> Result<Outcome, Problem> {
    // Hashed first, since the scenario may well be edited during a long run.
    let inputs = Locator::new(out).inputs(scenario);
    let output = &scenario.output;
    let choice = TableChoice { tasks: output.tasks, jobs: output.jobs, events: output.events };
    let writer =
        TableWriter::new(folder, scenario.catalog.clone(), choice, resource_names(scenario));
    let writer = Rc::new(RefCell::new(writer));
    let observer: Rc<RefCell<dyn Observer>> = writer.clone();
    let options = RunOptions {
        observer: Some(observer),
        progress: Some(progress),
        check,
        ..RunOptions::default()
    };
    let mut outcome = simulation::run(scenario, options)?;
    let writer = Rc::into_inner(writer).expect("the run has let go of its observers");
    writer.into_inner().finish()?;

    let report = |(path, report): &(String, Value)| {
        (path.strip_prefix("traces.").unwrap_or(path).to_owned(), report.clone())
    };
    let info = RunInfo {
        name: scenario.name().to_owned(),
        seed: scenario.seed(),
        digest: outcome.digest.clone(),
        command: command.to_owned(),
        inputs,
        models: scenario.registry.own_parts(),
        traces: scenario.reports.iter().map(report).collect(),
        ..RunInfo::default()
    };
    write_run(folder, &info, &outcome.summary, &outcome.tables, &scenario_text(scenario, out))?;
    if let Some(metrics) = scenario.registry.table_metrics() {
        for (name, value) in metrics.measure(folder).map_err(Problem::new)? {
            outcome.summary[CUSTOM][name] = value.into();
        }
        write_json(&folder.join(super::SUMMARY), &outcome.summary)?;
        let late = scenario.expectations.iter().filter(|each| each.needs_tables);
        outcome.failed_expectations.extend(late.filter_map(|each| each.failure(&outcome.summary)));
    }
    Ok(outcome)
}

/// Runs a scenario for its summary. Tables are written only if a metric needs them, and not kept.
/// Otherwise its series have at most `series_points`.
pub fn measure(
    scenario: &Scenario,
    series_points: usize,
    progress: &mut dyn FnMut(Progress) -> bool,
) -> Result<Outcome, Problem> {
    if scenario.registry.table_metrics().is_none() {
        let options = RunOptions {
            progress: Some(progress),
            most_series_points: Some(series_points),
            ..RunOptions::default()
        };
        return simulation::run(scenario, options);
    }
    let folder =
        tempfile::tempdir().map_err(|error| Problem::io("make", "a temporary folder", &error))?;
    run_into(scenario, (folder.path(), folder.path()), "", false, progress)
}

/// The `scenario.toml` of a run's folder.
pub fn scenario_text(scenario: &Scenario, out: &Path) -> String {
    let (locator, document) = (Locator::new(out), &scenario.document);
    DataPaths::rewritten(document, &DataPaths::of(document), |path| locator.relocate(path))
}

/// The scalars that any agent has at any time.
fn resource_names(scenario: &Scenario) -> Vec<String> {
    let mut names: IndexSet<String> =
        scenario.capacity.iter().map(|(name, _)| name.to_owned()).collect();
    for total in scenario
        .agents
        .iter()
        .flat_map(|agent| &agent.changes)
        .filter_map(|(_, total)| total.as_ref())
    {
        for (name, _) in total.quantities().iter() {
            if !names.contains(name) {
                names.insert(name.to_owned());
            }
        }
    }
    names.into_iter().collect()
}
