//! The files of a finished sweep: `runs.csv`, `cells.csv`, `failures.csv`, `curves.jsonl` and
//! `sweep.json`.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use rayon::prelude::*;
use serde_json::{Map, Value, json};

use super::curves::{CellCurves, RunCurves};
use super::record::{Record, metrics_of};
use super::recorded::Origin;
use super::statistics::Estimate;
use super::store::Store;
use super::{CELLS, CURVES, FAILURES, RUNS, SWEEP, Sweep};
use crate::input::{Problem, fingerprint};
use crate::results::{self, csv_text};

/// So many cells are in memory at once.
const CELLS_AT_ONCE: usize = 64;

/// Writes the tables from the store, in an order that depends on the plan alone.
pub struct Tables<'a> {
    pub sweep: &'a Sweep<'a>,
    pub store: &'a Store,
    /// For each cell, how many seeds it has.
    pub seed_counts: &'a [u64],
}

impl Tables<'_> {
    pub fn write(&self, folder: &Path, figure_kinds: &[&str]) -> Result<(), Problem> {
        let columns = self.columns()?;
        let mut files = [RUNS, CELLS, FAILURES, CURVES].map(|name| Draft::new(folder, name));
        let mut has_failures = false;
        for (file, header) in files.iter_mut().zip(self.headers(&columns)) {
            file.add(&header)?;
        }
        for cells in self.batches() {
            let texts: Result<Vec<_>, Problem> =
                cells.into_par_iter().map(|cell| self.rows(cell, &columns)).collect();
            for texts in texts? {
                has_failures |= !texts[2].is_empty();
                files.iter_mut().zip(&texts).try_for_each(|(file, text)| file.add(text))?;
            }
        }
        let mut scenario = Draft::new(folder, results::SCENARIO);
        scenario.add(&self.sweep.resolved_scenario(folder))?;
        let mut description = Draft::new(folder, SWEEP);
        description.add(&format!("{:#}\n", self.description(folder)))?;

        // While the files change places, the folder must not pass for a finished sweep.
        let [runs, mut cells, failures, curves] = files;
        for stale in [SWEEP, FAILURES] {
            let _ = fs::remove_file(folder.join(stale));
        }
        if cells.differs() {
            remove_figures(folder, figure_kinds);
        }
        let finished = [
            Some(runs),
            Some(cells),
            Some(curves),
            has_failures.then_some(failures),
            Some(scenario),
            Some(description),
        ];
        finished.into_iter().flatten().try_for_each(Draft::publish)
    }

    fn batches(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        let count = self.seed_counts.len();
        (0..count).step_by(CELLS_AT_ONCE).map(move |first| first..count.min(first + CELLS_AT_ONCE))
    }

    fn records(&self, cell: usize) -> Result<Vec<Record>, Problem> {
        self.sweep.stored(self.store, cell, self.seed_counts[cell])
    }

    /// The paths of all runs, in the order in which they first appear.
    fn columns(&self) -> Result<IndexSet<String>, Problem> {
        let of_cell = |cell| {
            Ok(self
                .records(cell)?
                .into_iter()
                .flat_map(|record| record.values.into_keys())
                .collect())
        };
        let mut columns = IndexSet::new();
        for cells in self.batches() {
            let found: Result<Vec<IndexSet<String>>, Problem> =
                cells.into_par_iter().map(of_cell).collect();
            columns.extend(found?.into_iter().flatten());
        }
        Ok(columns)
    }

    fn headers(&self, columns: &IndexSet<String>) -> [String; 3] {
        let paths = self.sweep.grid.paths();
        let header = |rest: &[&str]| line(paths.iter().chain(rest).map(|name| text(name)));
        let distinct = |path: &String| {
            if paths.contains(&path.as_str()) { format!("summary.{path}") } else { path.clone() }
        };
        let columns: Vec<String> = columns.iter().map(distinct).collect();
        let runs: Vec<&str> =
            ["seed"].into_iter().chain(columns.iter().map(String::as_str)).collect();
        let mut cells = vec!["metric", "n", "mean", "sd", "ci_low", "ci_high"];
        if self.sweep.grid.baseline_of(0).is_some() {
            cells.extend(["diff", "diff_ci_low", "diff_ci_high"]);
        }
        [header(&runs), header(&cells), header(&["seed", "error"])]
    }

    /// A cell's lines of the three tables, and of the curves.
    fn rows(&self, cell: usize, columns: &IndexSet<String>) -> Result<[String; 4], Problem> {
        let labels: Vec<String> = self.sweep.grid.labels(cell).into_iter().map(text).collect();
        let row = |rest: Vec<String>| line(labels.iter().cloned().chain(rest));
        let records = self.records(cell)?;
        let baseline =
            self.sweep.grid.baseline_of(cell).map(|other| self.records(other)).transpose()?;
        let [mut runs, mut cells, mut failures] = [const { String::new() }; 3];
        for (index, record) in records.iter().enumerate() {
            let seed = self.sweep.seed(index as u64).to_string();
            match &record.failure {
                Some(failure) => failures += &row(vec![seed, text(failure)]),
                None => {
                    runs += &row([seed]
                        .into_iter()
                        .chain(columns.iter().map(|path| field(record.values.get(path))))
                        .collect())
                }
            }
        }
        for metric in metrics_of(&records) {
            let estimate = Estimate::of_metric(&records, metric);
            let mut fields =
                vec![text(metric), estimate.map_or(0, |estimate| estimate.count).to_string()];
            let [mean, low, high] = mean_and_interval(estimate);
            fields.extend([
                mean,
                number(estimate.and_then(|estimate| estimate.deviation)),
                low,
                high,
            ]);
            if let Some(baseline) = &baseline {
                fields
                    .extend(mean_and_interval(Estimate::of_difference(baseline, &records, metric)));
            }
            cells += &row(fields);
        }
        Ok([runs, cells, failures, self.curves(cell)])
    }

    fn curves(&self, cell: usize) -> String {
        let stored = |index| self.store.curves(&self.sweep.keys[cell], self.sweep.seed(index));
        let runs: Vec<RunCurves> =
            (0..self.seed_counts[cell]).into_par_iter().filter_map(stored).collect();
        let labels = self.sweep.grid.labels(cell).into_iter().map(String::from).collect();
        serde_json::to_string(&CellCurves::of(labels, &runs)).expect("every key is a text") + "\n"
    }

    fn description(&self, folder: &Path) -> Value {
        let Sweep { grid, name, command, .. } = self.sweep;
        let Origin { inputs, paths, variants, models } = self.sweep.origin(folder);
        let axes: Vec<Value> =
            grid.values().map(|(path, values)| json!({ "path": path, "values": values })).collect();
        let baseline: Map<String, Value> =
            grid.baseline().map(|(path, value)| (path.clone(), json!(value))).collect();
        json!({
            "format": results::FORMAT,
            "version": env!("CARGO_PKG_VERSION"),
            "name": name,
            "command": command,
            "axes": axes,
            "first_seed": self.sweep.seed(0),
            "seeds": self.seed_counts.iter().max(),
            "baseline": (!baseline.is_empty()).then_some(baseline),
            "inputs": inputs,
            "paths": paths,
            "variants": variants,
            "models": models,
        })
    }
}

/// The files in its folder that a sweep may replace or remove.
pub fn replaced_files(sweep: &Sweep, folder: &Path, figure_kinds: &[&str]) -> Vec<PathBuf> {
    let mut paths = figure_files(folder, figure_kinds);
    paths.extend(
        [RUNS, CELLS, FAILURES, CURVES, SWEEP, results::REPORT].map(|name| folder.join(name)),
    );
    // Resolving the scenario reads its traces again, so that is done only where it matters.
    if sweep.files_read.check([folder.join(results::SCENARIO)]).is_err() {
        paths.extend(results::outdated_scenario(folder, &sweep.resolved_scenario(folder)));
    }
    paths
}

/// The files that have the name of a figure of these kinds, or of its data.
fn figure_files(folder: &Path, kinds: &[&str]) -> Vec<PathBuf> {
    let is_figure = |path: &PathBuf| {
        let name = format!("-{}", path.file_name().unwrap_or_default().display());
        name.rsplit_once('.').is_some_and(|(stem, extension)| {
            results::FIGURE_EXTENSIONS.contains(&extension)
                && kinds.iter().any(|kind| stem.ends_with(&format!("-{kind}")))
        })
    };
    let entries = fs::read_dir(folder.join(results::FIGURES)).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).filter(is_figure).collect()
}

/// Removes the report and the figures, each of which is a picture with its data. Other files stay.
fn remove_figures(folder: &Path, kinds: &[&str]) {
    let mut paths = figure_files(folder, kinds);
    paths.retain(|path| {
        let has = |extension: &str| path.with_extension(extension).exists();
        has("csv") && results::FIGURE_EXTENSIONS.into_iter().any(|it| it != "csv" && has(it))
    });
    for path in paths.into_iter().chain([folder.join(results::REPORT)]) {
        let _ = fs::remove_file(path);
    }
}

pub fn mean_and_interval(estimate: Option<Estimate>) -> [String; 3] {
    let (low, high) = estimate.and_then(|estimate| estimate.interval()).unzip();
    [estimate.map(|estimate| estimate.mean), low, high].map(number)
}

/// Twelve digits hide the rounding errors of averaging.
pub fn number(value: Option<f64>) -> String {
    value.map_or(String::new(), |value| (super::values::rounded(value, 12) + 0.0).to_string())
}

fn field(value: Option<&Value>) -> String {
    match value {
        None | Some(Value::Null) => String::new(),
        Some(Value::String(words)) => text(words),
        Some(other) => other.to_string(),
    }
}

/// A user's text, guarded against spreadsheets unless it is a plain number.
pub fn text(words: &str) -> String {
    let is_number = words.parse::<f64>().is_ok_and(f64::is_finite);
    if is_number { words.to_owned() } else { csv_text(words).into_owned() }
}

/// One line of CSV.
pub fn line(fields: impl IntoIterator<Item = String>) -> String {
    let quoted = |field: String| match field.contains([',', '"', '\n', '\r']) {
        true => format!("\"{}\"", field.replace('"', "\"\"")),
        false => field,
    };
    fields.into_iter().map(quoted).collect::<Vec<_>>().join(",") + "\n"
}

/// A file that takes its name only when it is whole.
struct Draft {
    path: PathBuf,
    draft_path: PathBuf,
    file: Option<BufWriter<File>>,
}

impl Draft {
    fn new(folder: &Path, name: &str) -> Self {
        Self {
            path: folder.join(name),
            draft_path: folder.join(format!(".{name}.draft")),
            file: None,
        }
    }

    fn add(&mut self, text: &str) -> Result<(), Problem> {
        self.with_file(|file| file.write_all(text.as_bytes()))
    }

    /// Whether it would change the file, of which figures may have been drawn.
    fn differs(&mut self) -> bool {
        let digest = |path: &Path| fingerprint(path).ok();
        self.with_file(BufWriter::flush).is_ok() && digest(&self.path) != digest(&self.draft_path)
    }

    fn publish(mut self) -> Result<(), Problem> {
        self.with_file(BufWriter::flush)?;
        self.file = None;
        fs::rename(&self.draft_path, &self.path)
            .map_err(|error| Problem::io("write", &self.path, &error))
    }

    fn with_file(
        &mut self,
        act: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
    ) -> Result<(), Problem> {
        let done = match &mut self.file {
            Some(file) => act(file),
            None => File::create(&self.draft_path)
                .and_then(|file| act(self.file.insert(BufWriter::new(file)))),
        };
        done.map_err(|error| {
            Problem::io("write", &self.path, &error)
                .help("the runs are kept; the same command writes the tables again")
        })
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        // After `publish` there is nothing to remove.
        let _ = fs::remove_file(&self.draft_path);
    }
}
