//! Planning a sweep, and checking every cell before the first one runs.

use std::collections::BTreeSet;
use std::num::NonZero;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use rayon::ThreadPool;
use rayon::prelude::*;

use super::grid::Grid;
use super::precision::{self, Precision};
use super::record::Record;
use super::recorded::Origin;
use super::simulate::{scenario_with_seed, threads};
use super::store::{CellKey, Store};
use super::{SweepOptions, axes};
use crate::input::{Document, Problem, Problems, fingerprint};
use crate::registry::Registry;
use crate::results::{Inputs, Locator, data_files};
use crate::scenario::{DataPaths, Scenario, SweepSettings};

const RUNS_MAX: u64 = 1_000_000;
/// Cells are checked so many at a time, so that a fault in all of them is reported at once.
const CELLS_CHECKED_AT_ONCE: usize = 256;

/// Starts a run, given its cell and seed in words. An error fails that run.
pub type Wrapper = dyn Fn(&str, &mut (dyn FnMut() + Send)) -> Result<(), String> + Send + Sync;

/// A grid of scenarios times seeds, every cell of which has been checked.
pub struct Sweep<'a> {
    pub(super) registry: &'a Registry,
    pub(super) threads: ThreadPool,
    pub(super) grid: Grid,
    pub(super) keys: Vec<CellKey>,
    pub(super) seeds: u64,
    pub(super) precision: Option<Precision>,
    pub(super) name: String,
    pub(super) command: String,
    /// As `output.figures` says.
    pub(crate) wants_figures: bool,
    /// The data files of all cells.
    inputs: IndexSet<(PathBuf, String)>,
    /// Their paths as they are written, and as they are reached from the working folder.
    data_paths: IndexSet<(String, PathBuf)>,
    /// The variants that the options added to the scenario's.
    variants: Vec<String>,
    /// Whether no cell's jobs depend on the seed.
    pub(super) replays_same_jobs: bool,
    /// The data files, and and the scenario's own files.
    pub(super) files_read: Inputs,
    pub(super) wrapper: Option<Box<Wrapper>>,
    written: Document,
    /// The scenario without its `[sweep]` table, which must not tell stored runs apart.
    base: Document,
    first_seed: u64,
    models_version: String,
    warnings: Problems,
}

/// What is kept of a checked cell, since its scenario may be large.
struct SoundCell {
    key: CellKey,
    name: String,
    wants_figures: bool,
    inputs: Vec<(PathBuf, String)>,
    data_paths: Vec<DataPaths>,
    replays_same_jobs: bool,
    files_read: Inputs,
    warnings: Problems,
}

impl SoundCell {
    fn of(scenario: &Scenario, key: CellKey, has_seeds: bool) -> Self {
        let mut warnings = scenario.warnings().clone();
        if has_seeds {
            warnings.extend(scenario.redrawn_clusters());
        }
        Self {
            key,
            name: scenario.name().to_owned(),
            wants_figures: scenario.output.figures,
            inputs: data_files(scenario),
            data_paths: DataPaths::of(&scenario.document),
            replays_same_jobs: scenario.replays_same_jobs(),
            files_read: Inputs::new(scenario.files_read()),
            warnings,
        }
    }
}

impl<'a> Sweep<'a> {
    /// Plans a sweep that will use `jobs` threads, or else one for each core.
    pub fn new(
        document: &Document,
        options: &SweepOptions,
        registry: &'a Registry,
        jobs: Option<NonZero<usize>>,
    ) -> Result<Self, Problems> {
        let (settings, first_seed) = read_settings(&document.with_parameters()?.0, options)?;
        let axes = axes::gather(document, options, &settings.zip, first_seed)?;
        let mut base = document.clone();
        base.remove("sweep");
        base.remove("seed");
        base.count_uses(axes::values(&axes));
        let warnings = axes::overridden(&axes);
        let grid = Grid::new(axes, &settings.baseline, settings.sample, first_seed)?;
        let precision = settings
            .precision
            .map(|text| Precision::parse(&text, settings.max_seeds))
            .transpose()?;
        let seeds = settings.seeds.max(if precision.is_some() {
            precision::SEEDS_MIN.min(settings.max_seeds)
        } else {
            0
        });
        if !(1..=RUNS_MAX).contains(&seeds.saturating_mul(grid.len() as u64))
            || settings.max_seeds > RUNS_MAX
        {
            let message =
                format!("a sweep may have from 1 to {RUNS_MAX} runs, counting cells times seeds");
            return Err(Problem::new(message).into());
        }
        let mut sweep = Self {
            registry,
            threads: threads(jobs)?,
            grid,
            keys: Vec::new(),
            seeds,
            precision,
            name: String::new(),
            command: options.command.clone(),
            wants_figures: true,
            inputs: IndexSet::new(),
            data_paths: IndexSet::new(),
            variants: options.variants.clone(),
            replays_same_jobs: true,
            files_read: Inputs::default(),
            wrapper: None,
            written: document.with_parameters()?.0,
            base,
            first_seed,
            models_version: options
                .models_version
                .clone()
                .unwrap_or_else(|| models_version(registry)),
            warnings,
        };
        sweep.check()?;
        Ok(sweep)
    }

    fn check(&mut self) -> Result<(), Problems> {
        let mut seen = BTreeSet::new();
        let cells: Vec<usize> = (0..self.grid.len()).collect();
        for batch in cells.chunks(CELLS_CHECKED_AT_ONCE) {
            let check = |cell: &usize| {
                self.scenario(*cell, 0)
                    .map(|(scenario, key)| SoundCell::of(&scenario, key, self.seeds > 1))
            };
            let checked: Vec<_> = self.threads.install(|| batch.par_iter().map(check).collect());
            for (cell, checked) in batch.iter().zip(checked) {
                let found = checked.map_or_else(|problems| problems, |sound| self.admit(sound));
                let new = found.into_iter().filter(|problem| seen.insert(problem.to_string()));
                let noted: Vec<Problem> = new.map(|problem| self.in_cell(problem, *cell)).collect();
                self.warnings.extend(noted);
            }
            if self.warnings.has_errors() {
                return Err(std::mem::take(&mut self.warnings));
            }
        }
        Ok(())
    }

    /// Takes note of a sound cell, and returns its warnings.
    fn admit(&mut self, cell: SoundCell) -> Problems {
        if self.keys.is_empty() {
            (self.name, self.wants_figures) = (cell.name, cell.wants_figures);
        }
        self.keys.push(cell.key);
        self.files_read.add(cell.files_read);
        self.inputs.extend(cell.inputs);
        self.data_paths.extend(cell.data_paths.into_iter().flat_map(|table| table.paths));
        self.replays_same_jobs &= cell.replays_same_jobs;
        cell.warnings
    }

    pub(super) fn in_cell(&self, problem: Problem, cell: usize) -> Problem {
        match self.grid.describe(cell) {
            values if values.is_empty() => problem,
            values => problem.note(format!("with {values}")),
        }
    }

    /// A cell's scenario for the seed at an index, and the key of all that decides it but the seed.
    pub(super) fn scenario(
        &self,
        cell: usize,
        seed_index: u64,
    ) -> Result<(Scenario, CellKey), Problems> {
        let document = self.grid.document(&self.base, cell)?;
        let root = document.root();
        if let Some(key) = ["seed", "sweep"].into_iter().find(|key| root.has(key)) {
            let problem = root.problem(key, format!("`{key}` cannot differ between cells"));
            return Err(problem.help("set it for the whole sweep").into());
        }
        let scenario = scenario_with_seed(&document, self.seed(seed_index), self.registry)?;
        let (text, inputs) = (document.to_portable_toml(), data_files(&scenario));
        let build =
            [env!("CARGO_PKG_VERSION"), env!("OFFERSIM_SOURCE_HASH"), &self.models_version, &text];
        let hashes = inputs.iter().map(|(_, sha256)| sha256.as_str());
        let key = CellKey::of(build.into_iter().chain(hashes).chain(self.registry.metric_names()));
        Ok((scenario, key))
    }

    pub(super) fn seed(&self, index: u64) -> u64 {
        self.first_seed.wrapping_add(index)
    }

    /// A cell's first runs, which must all be in the store.
    pub(super) fn stored(
        &self,
        store: &Store,
        cell: usize,
        count: u64,
    ) -> Result<Vec<Record>, Problem> {
        let records: Option<_> = (0..count)
            .into_par_iter()
            .map(|index| store.get(&self.keys[cell], self.seed(index)))
            .collect();
        records.ok_or_else(|| {
            self.in_cell(
                Problem::new("a stored run has gone").help("run the same command again"),
                cell,
            )
        })
    }

    /// The text of `scenario.toml` in the sweep's folder.
    pub(super) fn resolved_scenario(&self, folder: &Path) -> String {
        // Reading tells which numbers are names. It need not be sound without a cell's changes.
        let _ = Scenario::from_document(&self.written, self.registry);
        // A path that follows a parameter may differ between cells, so it stays as it is written.
        let locator = Locator::new(folder);
        DataPaths::rewritten(&self.written, &DataPaths::of(&self.base), |path| {
            if path.0.contains("${") { path.0.clone() } else { locator.relocate(path) }
        })
    }

    /// What `sweep.json` must say for each run to be made again from the folder.
    pub(super) fn origin(&self, folder: &Path) -> Origin {
        let locator = Locator::new(folder);
        let inputs: IndexSet<_> = self.inputs.iter().map(|file| locator.input(file)).collect();
        let paths = self.data_paths.iter().map(|path| (path.0.clone(), locator.relocate(path)));
        Origin {
            inputs: inputs.into_iter().collect(),
            paths: paths.collect(),
            variants: self.variants.clone(),
            models: self.registry.own_parts(),
        }
    }

    /// Has `wrapper` start each run, on the run's thread, given its cell and seed in words. An
    /// error fails that run. It is for the Python package, and outside the promise of compatibility.
    #[doc(hidden)]
    pub fn wrap_runs(&mut self, wrapper: Box<Wrapper>) {
        self.wrapper = Some(wrapper);
    }

    /// The scenario's name.
    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// The varied paths.
    pub(crate) fn paths(&self) -> Vec<&str> {
        self.grid.paths()
    }

    /// Each cell's values, in the order of [`Sweep::paths`].
    pub(crate) fn cells(&self) -> impl ExactSizeIterator<Item = Vec<&str>> {
        (0..self.grid.len()).map(|cell| self.grid.labels(cell))
    }

    /// The metric whose precision decides the number of seeds.
    pub(crate) fn precise_metric(&self) -> Option<&str> {
        self.precision.as_ref().map(|precision| precision.metric.as_str())
    }

    /// How many seeds each cell starts with.
    pub(crate) fn seeds(&self) -> u64 {
        self.seeds
    }

    /// What checking the cells gave cause to warn of.
    pub fn warnings(&self) -> &Problems {
        &self.warnings
    }
}

/// The `[sweep]` table with the options laid over it, and the scenario's seed.
fn read_settings(
    document: &Document,
    options: &SweepOptions,
) -> Result<(SweepSettings, u64), Problems> {
    let (root, mut problems) = (document.root(), Problems::default());
    let seed = root.get("seed", &mut problems).unwrap_or(1);
    let mut settings: SweepSettings = root.get("sweep", &mut problems).unwrap_or_default();
    if problems.has_errors() {
        return Err(problems);
    }
    settings.sample = options.sample.or(settings.sample);
    settings.seeds = options.seeds.unwrap_or(settings.seeds);
    settings.precision = options.precision.clone().or(settings.precision);
    settings.max_seeds = options.max_seeds.unwrap_or(settings.max_seeds);
    if !options.baseline.is_empty() {
        settings.baseline = options.baseline.clone().into();
    }
    Ok((settings, seed))
}

/// A program with models of its own may change them at every build.
fn models_version(registry: &Registry) -> String {
    let program = std::env::current_exe().ok().filter(|_| !registry.is_built_in());
    program.and_then(|path| fingerprint(&path).ok()).map(|(_, hash)| hash).unwrap_or_default()
}
