//! Running scenarios and sweeps, and opening their results: what every front end does.

#[cfg_attr(not(feature = "figures"), path = "api/no_figures.rs")]
mod figures;

use std::path::{Path, PathBuf};

use serde_json::Value;

#[cfg(feature = "figures")]
pub use figures::Results;

use crate::input::{Problem, Problems};
use crate::results::{self, Inputs, RunFiles, Staging};
use crate::scenario::Scenario;
use crate::simulation::{self, Outcome, Progress};
use crate::sweep::{Shard, Sweep, SweepOutcome, SweepProgress};

/// How to run a scenario. By default the run writes nothing, and nothing cancels it.
#[derive(Default)]
#[must_use]
pub struct RunOptions<'a> {
    folder: Option<PathBuf>,
    command: String,
    explain: bool,
    check: bool,
    watcher: Option<Box<dyn FnMut(Progress) -> bool + 'a>>,
}

impl<'a> RunOptions<'a> {
    /// Writes a result folder. It must be new, empty or the folder of an earlier run, whose results
    /// are replaced. A run that would replace a file that it reads is refused.
    pub fn folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.folder = Some(folder.into());
        self
    }

    /// Names, in the folder's `run.json`, the command that repeats the run.
    pub fn command(mut self, command: impl Into<String>) -> Self {
        self.command = command.into();
        self
    }

    /// Adds the causes of waits to the folder, which takes a second run.
    pub fn explain(mut self, explain: bool) -> Self {
        self.explain = explain;
        self
    }

    /// Audits the books and the conservation of resources and tasks after every event. It changes
    /// no result, and lists what breaks in [`RunOutcome::failed_checks`].
    pub fn check(mut self, check: bool) -> Self {
        self.check = check;
        self
    }

    /// Has `watcher` called now and then, and once at the end. False cancels the run, which then
    /// leaves no results.
    ///
    /// ```
    /// use offersim::{RunOptions, Scenario};
    ///
    /// let scenario = Scenario::load("scenarios/first.toml")?;
    /// let first_minute = RunOptions::default().watcher(|at| at.now.as_secs_f64() < 60.0);
    /// let problem = scenario.run(first_minute).unwrap_err();
    /// assert!(problem.message().contains("cancelled"));
    /// # Ok::<(), offersim::Problems>(())
    /// ```
    pub fn watcher(mut self, watcher: impl FnMut(Progress) -> bool + 'a) -> Self {
        self.watcher = Some(Box::new(watcher));
        self
    }
}

/// What a run gave.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RunOutcome {
    /// The contents of `summary.json`.
    pub summary: Value,
    /// A fingerprint of the run's decisions.
    pub digest: String,
    /// An error for each `[[expect]]` that did not hold.
    pub failed_expectations: Problems,
    /// An error for each of the first faults that [`RunOptions::check`] found.
    pub failed_checks: Problems,
    /// What came up during the run. The scenario has warnings of its own.
    pub warnings: Problems,
    /// The pictures that were drawn into the folder.
    pub figures: Vec<PathBuf>,
    /// A row for each copy of a framework.
    pub(crate) frameworks: Vec<results::FrameworkRow>,
}

impl Scenario {
    /// Runs it, on this thread.
    ///
    /// ```
    /// use offersim::{RunOptions, Scenario};
    ///
    /// let scenario = Scenario::load("scenarios/first.toml")?;
    /// let outcome = scenario.run(RunOptions::default())?;
    /// assert_eq!(outcome.summary["frameworks"]["render"]["tasks"]["finished"], 1500);
    /// # Ok::<(), offersim::Problems>(())
    /// ```
    pub fn run(&self, options: RunOptions<'_>) -> Result<RunOutcome, Problem> {
        let watcher = &mut *options.watcher.unwrap_or_else(|| Box::new(|_| true));
        let Some(folder) = options.folder else {
            let options = simulation::RunOptions {
                progress: Some(watcher),
                check: options.check,
                ..Default::default()
            };
            return conclude(simulation::run(self, options)?, watcher);
        };
        let files = RunFiles {
            name: self.name().to_owned(),
            inputs: Inputs::new(self.files_read()),
            scenario: results::scenario_text(self, &folder),
            figure_kinds: figures::run_kinds(),
        };
        let staging = Staging::create(&folder, files)?;
        let outcome = results::run_into(
            self,
            (staging.path(), &folder),
            &options.command,
            options.check,
            watcher,
        )?;
        if options.explain {
            let everyone = crate::explain::Subject::default();
            crate::explain::explain(self, &everyone, watcher)?.write_into(staging.path())?;
        }
        let mut outcome = conclude(outcome, watcher)?;
        if self.output.figures {
            let drawn = or_warn(figures::draw_basics(staging.path()), &mut outcome.warnings);
            let published =
                |path: PathBuf| Some(folder.join(path.strip_prefix(staging.path()).ok()?));
            outcome.figures = drawn.into_iter().flatten().filter_map(published).collect();
        }
        outcome.warnings.extend(staging.publish()?);
        Ok(outcome)
    }
}

fn conclude(
    outcome: Outcome,
    watcher: &mut dyn FnMut(Progress) -> bool,
) -> Result<RunOutcome, Problem> {
    let now = outcome.end;
    let expected_end = Some(now);
    if !watcher(Progress { now, expected_end }) {
        return Err(simulation::cancelled(now));
    }
    Ok(RunOutcome {
        summary: outcome.summary,
        digest: outcome.digest,
        failed_expectations: outcome.failed_expectations,
        failed_checks: outcome.failed_checks,
        warnings: outcome.warnings,
        figures: Vec::new(),
        frameworks: outcome.tables.frameworks,
    })
}

/// The tables are what matters; figures that cannot be drawn do not undo them.
fn or_warn<T>(drawn: Result<T, Problems>, warnings: &mut Problems) -> Option<T> {
    let warn = |problems: Problems| warnings.extend(problems.into_iter().map(Problem::warning));
    drawn.map_err(warn).ok()
}

impl Sweep<'_> {
    /// Does the runs that the folder lacks, or one shard's part of them, and writes the tables and
    /// figures if then it lacks none. If `watcher` returns false it stops with an error, and can
    /// be resumed.
    ///
    /// ```
    /// use offersim::{Document, Registry, Results, Sweep, SweepOptions};
    ///
    /// let mut document = Document::load("scenarios/drf-two-users.toml")?;
    /// document.set("output.figures", "false")?;
    /// let mut options = SweepOptions::default();
    /// options.vary.push("allocator.sorter=drf,random".into());
    /// options.seeds = Some(3);
    ///
    /// let (registry, folder) = (Registry::default(), tempfile::tempdir()?);
    /// let sweep = Sweep::new(&document, &options, &registry, None)?;
    /// assert_eq!(sweep.run(&folder, None, &|_| true)?.ran, 6);
    /// assert!(Results::open(&folder)?.is_sweep());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn run(
        &self,
        folder: impl AsRef<Path>,
        shard: Option<Shard>,
        watcher: &(dyn Fn(SweepProgress) -> bool + Sync),
    ) -> Result<SweepOutcome, Problem> {
        let mut outcome =
            self.run_missing(folder.as_ref(), &figures::sweep_kinds(), shard, watcher)?;
        self.draw(folder.as_ref(), &mut outcome);
        Ok(outcome)
    }

    /// Draws the figures and the report, if they are wanted and no run is missing. Says if it did.
    pub(crate) fn draw(&self, folder: &Path, outcome: &mut SweepOutcome) -> bool {
        self.wants_figures
            && outcome.missing == 0
            && or_warn(figures::draw_sweep(folder), &mut outcome.problems).is_some()
    }
}
