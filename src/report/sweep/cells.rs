//! The cells of a sweep, read from its folder. Several runs are read as cells too.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use indexmap::{IndexMap, IndexSet};
use serde::Deserialize;
use serde_json::Value as Json;

use super::dimension::Dimension;
use crate::input::Problem;
use crate::report::check_is_no_file;
use crate::report::sheet::{Sheet, damaged};
use crate::report::table::{Table, Value};
use crate::results::{self, Folder};
use crate::sweep::{CELLS, CURVES, CellCurves, RUNS, STORE, SWEEP};

pub struct Cells {
    pub folder: PathBuf,
    /// All of `sweep.json`.
    pub info: Json,
    /// At least one.
    pub dimensions: Vec<Dimension>,
    /// At least one.
    pub cells: Vec<Cell>,
    pub metrics: IndexSet<String>,
    /// If it is no sweep, the run that each cell stands for.
    pub runs: Vec<Folder>,
}

pub struct Cell {
    /// For each dimension, the index of its value.
    pub at: Vec<usize>,
    /// By the index of the metric: the mean, and the difference from the baseline.
    pub(super) estimates: Vec<[Option<Estimate>; 2]>,
}

/// By seed, the values of some metrics in the runs of one cell.
pub type Samples = BTreeMap<String, Vec<Option<f64>>>;

#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    pub runs: u64,
    pub mean: f64,
    /// The 95% confidence interval, which takes two runs.
    pub interval: Option<(f64, f64)>,
}

impl Estimate {
    /// How far the interval reaches to either side of the mean.
    pub fn reach(&self) -> Option<f64> {
        self.interval.map(|(low, high)| (high - low) / 2.0)
    }
}

impl Cells {
    /// Opens one sweep, or any number of runs.
    pub fn of(folders: &[PathBuf]) -> Result<Self, Problem> {
        folders.iter().try_for_each(|folder| check_is_no_file(folder))?;
        match (folders, folders.iter().find(|folder| Self::is_at(folder))) {
            ([_], Some(sweep)) => Self::open(sweep),
            (_, Some(sweep)) => {
                let message = format!(
                    "`{}` holds a sweep, and only runs can be shown together",
                    sweep.display()
                );
                Err(Problem::new(message)
                    .help("give it alone, or add the other cases to it as variants"))
            }
            (_, None) => Self::of_runs(folders),
        }
    }

    pub fn is_at(folder: &Path) -> bool {
        folder.join(SWEEP).is_file() || folder.join(STORE).is_dir()
    }

    pub fn open(folder: &Path) -> Result<Self, Problem> {
        let unfinished = |why: &str| {
            Problem::new(format!("the sweep in `{}` {why}", folder.display()))
                .help("run its `offersim sweep` command again, which resumes it")
        };
        if !folder.join(SWEEP).exists() || !folder.join(CELLS).exists() {
            return Err(unfinished("is not finished"));
        }
        let info = results::read_json(&folder.join(SWEEP))?;
        let mut sheet = Sheet::open(folder.join(CELLS))?;
        let (metric, runs) = (sheet.column("metric")?, sheet.column("n")?);
        if runs < metric {
            return Err(sheet.fault("its columns are in another order"));
        }
        let columns = |names: [&str; 3]| {
            Ok::<_, Problem>([
                sheet.column(names[0])?,
                sheet.column(names[1])?,
                sheet.column(names[2])?,
            ])
        };
        let mean = columns(["mean", "ci_low", "ci_high"])?;
        let difference = sheet.column("diff").ok().filter(|column| *column > metric);
        let difference =
            difference.map(|_| columns(["diff", "diff_ci_low", "diff_ci_high"])).transpose()?;

        let mut values = vec![IndexSet::<String>::new(); metric];
        let mut metrics = IndexSet::new();
        let mut cells = IndexMap::<Vec<usize>, Vec<[Option<Estimate>; 2]>>::new();
        while sheet.advance()? {
            let at = values
                .iter_mut()
                .enumerate()
                .map(|(column, known)| intern(known, sheet.text(column)))
                .collect();
            let index = intern(&mut metrics, sheet.text(metric));
            let estimates = cells.entry(at).or_default();
            estimates.resize(estimates.len().max(index + 1), [None; 2]);
            if estimates[index][0].is_some() {
                return Err(sheet.fault("this cell has this metric twice"));
            }
            let difference =
                difference.map(|columns| estimate(&sheet, runs, columns)).transpose()?;
            estimates[index] = [estimate(&sheet, runs, mean)?, difference.flatten()];
        }
        if cells.is_empty() {
            return Err(unfinished("has no finished run"));
        }
        let paths = &sheet.header()[..metric];
        let mut dimensions: Vec<Dimension> = paths
            .iter()
            .zip(values)
            .map(|(path, values)| Dimension::new(path, paths, values.into_iter().collect()))
            .collect();
        let mut cells: Vec<Cell> =
            cells.into_iter().map(|(at, estimates)| Cell { at, estimates }).collect();
        if dimensions.is_empty() {
            // A sweep over seeds alone has one cell, which needs a place like any other.
            dimensions.push(Dimension::new(
                "scenario",
                &[],
                vec![info["name"].as_str().unwrap_or_default().to_owned()],
            ));
            cells[0].at.push(0);
        }
        Ok(Self { folder: folder.to_owned(), info, dimensions, cells, metrics, runs: Vec::new() })
    }

    pub fn scenario(&self) -> Result<String, Problem> {
        let path = self.folder.join(results::SCENARIO);
        fs::read_to_string(&path).map_err(|error| Problem::io("read", &path, &error))
    }

    pub fn estimate(&self, cell: &Cell, metric: &str, difference: bool) -> Option<Estimate> {
        cell.estimates.get(self.metrics.get_index_of(metric)?)?[usize::from(difference)]
    }

    pub fn has_differences(&self) -> bool {
        self.cells
            .iter()
            .flat_map(|cell| &cell.estimates)
            .any(|[_, difference]| difference.is_some())
    }

    /// A table with a column for each dimension, and then these.
    pub fn table(&self, columns: &[&str]) -> Table {
        let paths = self.dimensions.iter().map(|dimension| dimension.path.as_str());
        Table::new(&paths.chain(columns.iter().copied()).collect::<Vec<_>>())
    }

    /// A row of such a table.
    pub fn row(&self, cell: &Cell, rest: impl IntoIterator<Item = Value>) -> Vec<Value> {
        let values = self.dimensions.iter().zip(&cell.at).map(|(it, at)| it.value(*at));
        values.chain(rest).collect()
    }

    /// A cell's values as the sweep's files write them.
    fn labels(&self, cell: &Cell) -> Vec<&str> {
        self.dimensions.iter().zip(&cell.at).map(|(it, at)| it.values[*at].as_str()).collect()
    }

    /// What to run again, if the folder has no curves.
    pub fn lack_of_curves(&self) -> Option<Problem> {
        let command = self.info["command"].as_str().filter(|command| !command.is_empty());
        (self.runs.is_empty() && !self.folder.join(CURVES).exists()).then(|| {
            let message = format!(
                "the sweep in `{}` has no `{CURVES}` with distributions and time series, which version 0.1.0 did not write",
                self.folder.display()
            );
            Problem::new(message).help(match command {
                Some(command) => format!("run it again, with this folder as `--out`: {command}"),
                None => "run it again with `offersim sweep`".to_owned(),
            })
        })
    }

    /// The curves of these cells. The others' lines are only skimmed, as there may be very many.
    pub fn curves(&self, cells: &[&Cell]) -> Result<Vec<CellCurves>, Problem> {
        #[derive(Deserialize)]
        struct Head {
            cell: Vec<String>,
        }
        if !self.runs.is_empty() {
            return cells.iter().map(|cell| super::runs::curves(&self.runs[cell.at[0]])).collect();
        }
        let path = self.folder.join(CURVES);
        let file = File::open(&path).map_err(|error| damaged(&path, error))?;
        let wanted: Vec<Vec<&str>> = cells.iter().map(|cell| self.labels(cell)).collect();
        let mut found = vec![None; cells.len()];
        for (line, number) in BufReader::new(file).lines().zip(1_u64..) {
            let line = line.map_err(|error| damaged(&path, error))?;
            let fault = |error| damaged(&path, error).at_line(number);
            let Head { cell } = serde_json::from_str(&line).map_err(fault)?;
            // The one cell of a sweep over seeds alone has no values.
            if let Some(index) = wanted.iter().position(|it| cell.is_empty() || *it == cell) {
                found[index] = Some(serde_json::from_str(&line).map_err(fault)?);
            }
        }
        found.into_iter().collect::<Option<_>>().ok_or_else(|| damaged(&path, "it lacks a cell"))
    }

    /// For each of these cells, the values of these metrics in its runs.
    pub fn samples(&self, cells: &[&Cell], metrics: &[String]) -> Result<Vec<Samples>, Problem> {
        let mut samples = vec![Samples::new(); cells.len()];
        if !self.folder.join(RUNS).exists() {
            return Ok(samples);
        }
        let mut sheet = Sheet::open(self.folder.join(RUNS))?;
        let seed = sheet.column("seed")?;
        // A metric that has the path of an axis has a prefix.
        let column = |metric| sheet.column(&format!("summary.{metric}")).or(sheet.column(metric));
        let columns = metrics.iter().map(|it| column(it)).collect::<Result<Vec<_>, _>>()?;
        let places: BTreeMap<_, usize> =
            cells.iter().map(|cell| self.labels(cell)).zip(0..).collect();
        while sheet.advance()? {
            let labels: Vec<&str> = (0..seed).map(|column| sheet.text(column)).collect();
            if let Some(place) = places.get(&labels).copied() {
                let values = columns.iter().map(|column| sheet.text(*column).parse().ok());
                samples[place].insert(sheet.text(seed).to_owned(), values.collect());
            }
        }
        Ok(samples)
    }
}

fn intern(known: &mut IndexSet<String>, text: &str) -> usize {
    known.get_index_of(text).unwrap_or_else(|| known.insert_full(text.to_owned()).0)
}

fn estimate(
    sheet: &Sheet,
    runs: usize,
    [mean, low, high]: [usize; 3],
) -> Result<Option<Estimate>, Problem> {
    let runs = sheet.number(runs)?.unwrap_or(0.0) as u64;
    let interval = sheet.number(low)?.zip(sheet.number(high)?);
    Ok(sheet.number(mean)?.map(|mean| Estimate { runs, mean, interval }))
}
