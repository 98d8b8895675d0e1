//! The runs that a result folder records, as scenarios that can be run again.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use csv::StringRecord;
use serde::Deserialize;

use super::axes::{self, Axis, VARIANT};
use super::run_table::RunTable;
use super::{FAILURES, RUNS, SWEEP, SweepOptions};
use crate::input::{Document, Problem, Problems, toml_string};
use crate::registry::OwnPart;
use crate::results::{self, Finder, Folder, InputFile};

const DIGEST: &str = "digest";

/// What `run.json` or `sweep.json` adds to `scenario.toml`. Older folders lack some of it.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Origin {
    pub inputs: Vec<InputFile>,
    /// For each path of data as the cells have it, where it leads from the folder.
    pub paths: BTreeMap<String, String>,
    /// As `--variant` takes them.
    pub variants: Vec<String>,
    pub models: Vec<OwnPart>,
}

/// The folder of a run or of a sweep.
pub struct Recorded {
    folder: PathBuf,
    /// Of the offersim that wrote it.
    pub(super) version: String,
    pub(super) models: Vec<OwnPart>,
    /// A run that failed has no digest.
    pub(super) runs: RunTable,
    pub(super) finder: Finder,
    document: Document,
    /// Those that the scenario declares. Any other was typed, and its labels are its values.
    axes: Vec<Axis>,
}

impl Recorded {
    /// `inputs` is a folder in which to look for the data first.
    pub fn open(folder: &Path, inputs: Option<&Path>) -> Result<Self, Problems> {
        let (description, runs) = match folder.join(SWEEP).is_file() {
            true => (folder.join(SWEEP), runs_of_sweep(folder)?),
            false => (folder.join(results::RUN), only_run(folder)?),
        };
        let info = results::read_json(&description)?;
        let origin = Origin::deserialize(&info)
            .map_err(|error| Problem::io("read", &description, &error).help("run it again"))?;
        let mut document = Document::load(folder.join(results::SCENARIO))?;
        if let Some(name) = info["name"].as_str().filter(|_| !document.root().has("name")) {
            document.set("name", &toml_string(name))?;
        }
        let options = SweepOptions { variants: origin.variants, ..SweepOptions::default() };
        let axes = match runs.axes() {
            [] => Vec::new(),
            _ => axes::gather(&document, &options, &[], info["first_seed"].as_u64().unwrap_or(1))?,
        };
        document.count_uses(axes::values(&axes));
        Ok(Self {
            folder: folder.to_owned(),
            version: info["version"].as_str().unwrap_or_default().to_owned(),
            models: origin.models,
            runs,
            finder: Finder::new(folder, origin.inputs, origin.paths, inputs),
            document,
            axes,
        })
    }

    /// Keeps only the runs that have each `PATH=VALUE`, and this seed.
    pub fn narrow(&mut self, choices: &[String], seed: Option<u64>) -> Result<(), Problem> {
        self.runs.keep_matching(choices)?;
        let seeds = || self.runs.rows.iter().map(|(seed, _)| *seed);
        let Some((first, last)) = seeds().min().zip(seeds().max()) else {
            return Err(Problem::new("this folder has no run").in_file(&self.folder));
        };
        self.runs.rows.retain(|(own, _)| seed.is_none_or(|seed| seed == *own));
        if let Some(seed) = seed.filter(|_| self.runs.rows.is_empty()) {
            let message = format!("{} has no such run with seed {seed}", self.folder.display());
            return Err(Problem::new(message).help(format!(
                "its seeds are {first} to {last}; `--set seed={seed}` runs the same values with another"
            )));
        }
        Ok(())
    }

    /// The scenario of the one cell that is left, with the first of its seeds, and warnings.
    pub fn into_only_cell(mut self) -> Result<(Document, Problems), Problems> {
        if let Some((axis, [first, second])) = self.runs.open_axis() {
            let folder = self.folder.display();
            let problem =
                Problem::new(format!("{folder} has several cells, which differ in `{axis}`"));
            let help =
                format!("pick one, as in `--where {axis}={first}` or `--where {axis}={second}`");
            return Err(problem.help(help).into());
        }
        let rows = 0..self.runs.rows.len();
        let first = rows.min_by_key(|row| self.runs.rows[*row].0).unwrap_or_default();
        let mut document = self.cell_document(first)?;
        document.set("seed", &self.runs.rows[first].0.to_string())?;
        Ok((document, self.finder.changes))
    }

    /// The scenario of a row's cell, which reads its data from where that now lies.
    pub(super) fn cell_document(&mut self, row: usize) -> Result<Document, Problems> {
        let mut document = self.document.clone();
        for (path, label) in self.runs.cell(&self.runs.rows[row].1) {
            let declared = self.axes.iter().filter(|axis| axis.paths[0] == *path);
            match declared.flat_map(|axis| &axis.choices).find(|choice| choice.labels[0] == label) {
                Some(choice) => choice.apply(&mut document)?,
                None if path == VARIANT => {
                    let message = format!("this folder does not record the variant `{label}`");
                    let problem = Problem::new(message).in_file(self.folder.join(SWEEP));
                    return Err(problem
                        .help("run its `command` again, which writes that down")
                        .into());
                }
                None => document.set(path, label)?,
            }
        }
        self.finder.mend(&mut document)?;
        Ok(document)
    }

    /// The digest that a row's run had, unless it failed.
    pub(super) fn digest(&self, row: usize) -> Option<&str> {
        self.runs.rows[row].1.get(self.runs.axes().len() + 1)
    }
}

fn runs_of_sweep(folder: &Path) -> Result<RunTable, Problem> {
    let mut runs = RunTable::read_columns(&folder.join(RUNS), |name| name == DIGEST)?;
    if folder.join(FAILURES).is_file() {
        let failed = RunTable::read_columns(&folder.join(FAILURES), |_| false)?;
        if failed.axes() == runs.axes() {
            runs.rows.extend(failed.rows);
        }
    }
    Ok(runs)
}

fn only_run(folder: &Path) -> Result<RunTable, Problem> {
    let info = Folder::open(folder)?.info().clone();
    let mut runs = RunTable::default();
    runs.rows.push((info.seed, StringRecord::from(vec![info.seed.to_string(), info.digest])));
    Ok(runs)
}
