//! The part of the public API that needs the `figures` feature.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::input::{Problem, Problems};
use crate::report::{self, Format, PlotOptions};
pub(super) use crate::report::{draw_basics, run_kinds, sweep_kinds};
use crate::results::{self, Folder};

/// Draws a finished sweep's figures as SVG, and its report.
pub(super) fn draw_sweep(folder: &Path) -> Result<(), Problems> {
    let options = PlotOptions { formats: vec![Format::Svg], ..PlotOptions::default() };
    report::plot(&[folder.to_owned()], &options).map(drop)
}

/// The result folder of a run or of a sweep, in a format that this version reads.
///
/// ```
/// use offersim::{Results, RunOptions, Scenario};
///
/// let folder = tempfile::tempdir()?;
/// let scenario = Scenario::load("scenarios/drf-two-users.toml")?;
/// let outcome = scenario.run(RunOptions::default().folder(folder.path()))?;
///
/// let results = Results::open(&folder)?;
/// assert_eq!(results.summary(), Some(&outcome.summary));
/// assert!(results.figures()?.iter().any(|(name, svg)| name == "shares" && svg.contains("<svg")));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Results {
    folder: PathBuf,
    info: Value,
    summary: Option<Value>,
}

impl Results {
    /// Refuses a folder that holds no results, those of an unfinished sweep, or a newer format.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self, Problem> {
        let folder = folder.as_ref().to_owned();
        let (info, summary) = match report::Cells::is_at(&folder) {
            true => (report::Cells::open(&folder)?.info, None),
            false => {
                let summary = Folder::open(&folder)?.summary().clone();
                let info = results::read_json(&folder.join(results::RUN))?;
                (info, Some(summary))
            }
        };
        Ok(Self { folder, info, summary })
    }

    /// Whether it holds a sweep, not one run.
    pub fn is_sweep(&self) -> bool {
        self.summary.is_none()
    }

    /// The contents of `run.json` or `sweep.json`.
    pub fn info(&self) -> &Value {
        &self.info
    }

    /// The contents of a run's `summary.json`.
    pub fn summary(&self) -> Option<&Value> {
        self.summary.as_ref()
    }

    /// Draws what `offersim plot` does by default, as pairs of a name and an SVG document. Writes
    /// nothing.
    pub fn figures(&self) -> Result<Vec<(String, String)>, Problems> {
        let folders = std::slice::from_ref(&self.folder);
        let (drawings, _) = report::drawings(folders, &PlotOptions::default())?;
        Ok(drawings.into_iter().map(|drawing| (drawing.name, drawing.svg)).collect())
    }
}
