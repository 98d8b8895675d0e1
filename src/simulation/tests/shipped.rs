//! Every shipped scenario runs under the checks of `run --check`, and its expectations hold.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::Trial;
use crate::scenario::Scenario;
use crate::simulation::RunOptions;

pub fn shipped_scenarios() -> Vec<PathBuf> {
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

#[test]
fn every_shipped_scenario_meets_its_expectations() {
    let paths = shipped_scenarios();
    assert!(paths.len() > 20);
    let fault = |path: &PathBuf| match Scenario::load(path) {
        Ok(scenario) if scenario.expectations.is_empty() => {
            Some(format!("{} expects nothing", path.display()))
        }
        Ok(scenario) => {
            Trial::conduct(&scenario, false, RunOptions { check: true, ..Default::default() })
                .err()
                .map(|fault| format!("{}: {fault}", path.display()))
        }
        Err(problems) => Some(problems.to_string()),
    };
    let faults: Vec<_> = paths.par_iter().filter_map(fault).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
