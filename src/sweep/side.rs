//! One side of a comparison: a scenario, a run's folder, or a cell of a sweep.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use super::record::Record;
use super::run_table::RunTable;
use super::{RUNS, SWEEP};
use crate::input::{Document, Problem, Problems};
use crate::registry::Registry;
use crate::results::{self, Finder, Folder};
use crate::scenario::Scenario;

/// Runs that are at hand, and the scenario that gives more.
pub struct Side {
    /// By seed.
    pub(super) runs: BTreeMap<u64, Record>,
    /// Says which folder and version the stored run is of, if that is not this version.
    other_version: Option<String>,
    pub(super) document: Option<Document>,
    pub(super) first_seed: u64,
    pub(super) warnings: Problems,
    pub(super) replays_same_jobs: bool,
    /// Warnings that matter only with several seeds.
    pub(super) redrawn_clusters: Problems,
}

impl Side {
    /// Each `PATH=VALUE` of `choices` changes a scenario, or picks a cell of a sweep.
    pub fn open(path: &Path, choices: &[String], registry: &Registry) -> Result<Self, Problems> {
        if path.join(SWEEP).is_file() {
            return Ok(Self::of_cell(path, choices)?);
        }
        if !path.is_dir() {
            return Self::of_scenario(Document::load(path)?, choices, registry);
        }
        let folder = Folder::open(path)?;
        let (info, shown) = (folder.info(), path.display());
        let mut finder = Finder::new(path, info.inputs.clone(), BTreeMap::new(), None);
        let again = Document::load(path.join(results::SCENARIO)).and_then(|mut document| {
            // A file that is missing does no harm if a choice names another.
            let _ = finder.mend(&mut document);
            Self::of_scenario(document, choices, registry)
        });
        let edited = finder.changes.iter().next().map(|change| change.message().to_owned());
        if !choices.is_empty() {
            let mut side = again?;
            // A choice may name another file on purpose.
            let keeps_files = choices.iter().all(|choice| !choice.contains("path"));
            side.warnings.extend(edited.filter(|_| keeps_files).map(|edited| {
                Problem::new(format!("{edited}, and the changed side reads it as it is now"))
                    .warning()
            }));
            return Ok(side);
        }
        let side = match (again, edited) {
            (Err(problems), _) => {
                let first = problems.iter().find(|problem| !problem.is_warning());
                let why = first.map_or("", Problem::message);
                Err(format!("the scenario in {shown} no longer loads ({why})"))
            }
            (_, Some(edited)) => Err(edited),
            (Ok(side), None) => Ok(side),
        };
        let runs = BTreeMap::from([(info.seed, Record::of_summary(folder.summary()))]);
        Ok(match side {
            Ok(side) => {
                let other_version = (info.version != env!("CARGO_PKG_VERSION"))
                    .then(|| format!("{shown} was run by version {}", info.version));
                let (first_seed, warnings) = (info.seed, Problems::default());
                Self { runs, other_version, first_seed, warnings, ..side }
            }
            Err(why) => {
                let message =
                    format!("{why}, so it gives only its stored run, of seed {}", info.seed);
                let help =
                    "for more seeds, restore what it was run with, or compare scenario files";
                let warnings = Problem::new(message).help(help).warning().into();
                Self { warnings, ..Self::of_runs(runs, info.seed) }
            }
        })
    }

    /// Forgets a stored run of another version unless it is all that these seeds need, since that
    /// version may have decided or counted otherwise. Gives the warning if so.
    pub(super) fn drop_other_version(&mut self, seeds: &[u64]) -> Option<Problem> {
        let needs_more = seeds.iter().any(|seed| !self.runs.contains_key(seed));
        let origin = self.other_version.take_if(|_| needs_more)?;
        self.runs.clear();
        let problem =
            Problem::new(format!("{origin}, so all its seeds are run again with this one"));
        Some(problem.help("`--seeds 1` compares the stored run itself").warning())
    }

    fn of_runs(runs: BTreeMap<u64, Record>, first_seed: u64) -> Self {
        let [warnings, redrawn_clusters] = Default::default();
        Self {
            runs,
            other_version: None,
            document: None,
            first_seed,
            warnings,
            replays_same_jobs: false,
            redrawn_clusters,
        }
    }

    fn of_scenario(
        mut document: Document,
        changes: &[String],
        registry: &Registry,
    ) -> Result<Self, Problems> {
        document.assign_all(changes)?;
        let scenario = Scenario::from_document(&document, registry)?;
        Ok(Self {
            runs: BTreeMap::new(),
            other_version: None,
            document: Some(document),
            first_seed: scenario.seed(),
            warnings: scenario.warnings().clone(),
            replays_same_jobs: scenario.replays_same_jobs(),
            redrawn_clusters: scenario.redrawn_clusters(),
        })
    }

    fn of_cell(folder: &Path, choices: &[String]) -> Result<Self, Problem> {
        results::read_json(&folder.join(SWEEP))?;
        let path = folder.join(RUNS);
        let mut table = RunTable::read(&path)?;
        table.keep_matching(choices)?;
        if let Some((axis, [first, second])) = table.open_axis() {
            let problem = Problem::new(format!(
                "{} has several cells, which differ in `{axis}`",
                folder.display()
            ));
            return Err(problem.help(format!(
                "pick one for each side, as in `--a {axis}={first} --b {axis}={second}`"
            )));
        }
        let mut runs = BTreeMap::new();
        for (seed, row) in &table.rows {
            let value = |field: &str| {
                serde_json::from_str(field)
                    .unwrap_or_else(|_| if field.is_empty() { Value::Null } else { field.into() })
            };
            let values = table.header.iter().cloned().zip(row.iter().map(value));
            let values = values.skip(table.axes().len() + 1).collect();
            runs.insert(*seed, Record { values, ..Record::default() });
        }
        let first_seed = *runs
            .keys()
            .next()
            .ok_or_else(|| Problem::new("this sweep has no finished run").in_file(&path))?;
        Ok(Self::of_runs(runs, first_seed))
    }
}
