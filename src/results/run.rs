//! Running a scenario into a folder.

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;

use indexmap::IndexSet;
use serde_json::Value;

use super::{InputFile, RunInfo, TableChoice, TableWriter, write_run};
use crate::input::{Problem, fingerprint};
use crate::record::Observer;
use crate::scenario::Scenario;
use crate::simulation::{self, Outcome, Progress, RunOptions};

/// Runs a scenario and writes all of its result folder but the figures. `command` is the one that
/// repeats it, and `progress` cancels it by returning false.
pub fn run_into(
    scenario: &Scenario,
    folder: &Path,
    command: &str,
    check: bool,
    progress: &mut dyn FnMut(Progress) -> bool,
) -> Result<Outcome, Problem> {
    // Hashed first, since the scenario may well be edited during a long run.
    let inputs = scenario_files(scenario).chain(data_files(scenario)).collect();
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
    let outcome = simulation::run(scenario, options)?;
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
        traces: scenario.reports.iter().map(report).collect(),
        ..RunInfo::default()
    };
    write_run(folder, &info, &outcome.summary, &outcome.tables, &scenario.document.to_toml())?;
    Ok(outcome)
}

/// A scenario that came through a pipe cannot be read again, and is left out.
fn scenario_files(scenario: &Scenario) -> impl Iterator<Item = InputFile> {
    let files = scenario.document.files().iter().filter(|path| path.is_file());
    files.filter_map(|path| {
        Some(InputFile { path: path.display().to_string(), sha256: fingerprint(path).ok()?.1 })
    })
}

/// The traces and machine tables that a scenario has read.
pub fn data_files(scenario: &Scenario) -> Vec<InputFile> {
    let files =
        scenario.reports.iter().filter_map(|(_, report)| report["files"].as_array()).flatten();
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    files
        .map(|file| InputFile { path: text(&file["name"]), sha256: text(&file["sha256"]) })
        .collect()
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
