//! Every shipped scenario runs under the checks of `run --check`, and its expectations hold.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::Trial;
use crate::scenario::Scenario;
use crate::simulation::RunOptions;

fn shipped_scenarios() -> Vec<PathBuf> {
    scenarios_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("scenarios"))
}

fn scenarios_in(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let is_whole = |path: &Path| path.extension().is_some_and(|extension| extension == "toml");
    let found = |path: PathBuf| match path.is_dir() {
        // These are included by others, and are no scenarios by themselves.
        true if path.ends_with("parts") => Vec::new(),
        true => scenarios_in(&path),
        false => is_whole(&path).then_some(path).into_iter().collect(),
    };
    entries.flat_map(found).collect()
}

/// What the first release gave for a scenario, unless a correction has changed that since.
fn released_digest(path: &Path) -> Option<&'static str> {
    let lines = include_str!("../../../tests/fixtures/digests-0.1.txt").lines();
    let mut digests = lines.filter_map(|line| line.split_once(' '));
    digests.find(|(_, name)| path.ends_with(Path::new("scenarios").join(name))).map(|(it, _)| it)
}

#[test]
fn every_shipped_scenario_meets_its_expectations_and_keeps_its_digest() {
    let paths = shipped_scenarios();
    assert!(paths.iter().filter_map(|path| released_digest(path)).count() > 80);
    let fault = |path: &PathBuf| match Scenario::load(path) {
        Ok(scenario) if scenario.expectations.is_empty() => {
            Some(format!("{} expects nothing", path.display()))
        }
        Ok(scenario) => {
            let options = RunOptions { check: true, ..Default::default() };
            let fault = match Trial::conduct(&scenario, false, options) {
                Ok(trial) => released_digest(path)
                    .filter(|released| *released != trial.outcome.digest)
                    .map(|released| format!("its digest was {released} in the first release")),
                Err(fault) => Some(fault),
            };
            fault.map(|fault| format!("{}: {fault}", path.display()))
        }
        Err(problems) => Some(problems.to_string()),
    };
    let faults: Vec<_> = paths.par_iter().filter_map(fault).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
