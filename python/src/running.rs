//! Runs, sweeps, result folders and the command line, all without the interpreter's lock.

use std::ffi::OsString;
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use std::{panic, thread};

use offersim::internals::{self, Recorded};
use offersim::{Document, Registry, Results, RunOptions, Scenario, Sweep, SweepOptions};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::errors::{RAISED_MESSAGE, add_note, attempt, catching, error, has_raised, texts};
use crate::parts::Parts;

/// How often the lock is taken to look for Ctrl-C.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// A scenario with the models that it may name.
#[pyclass(module = "offersim._native", frozen)]
pub struct Study {
    document: Document,
    registry: Registry,
}

#[derive(FromPyObject)]
enum Source {
    Json(String),
    File(PathBuf),
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct SweepArguments {
    vary: Vec<String>,
    zip: Vec<String>,
    variants: Vec<String>,
    sample: Option<usize>,
    seeds: Option<u64>,
    baseline: Vec<String>,
    precision: Option<String>,
    max_seeds: Option<u64>,
    command: String,
    models_version: Option<String>,
}

#[pymethods]
impl Study {
    #[new]
    fn new(source: Source, changes: Vec<(String, String)>, parts: Parts) -> PyResult<Self> {
        let mut document = match source {
            Source::File(path) => Document::load(path),
            Source::Json(text) => {
                let value = serde_json::from_str(&text);
                let value = value.map_err(|why| PyValueError::new_err(why.to_string()))?;
                Document::from_json(&value, "")
            }
        }
        .map_err(error)?;
        for (path, value) in changes {
            document.set(&path, &value).map_err(error)?;
        }
        Ok(Self { document, registry: parts.into_registry() })
    }

    /// Gives the warnings and the failed expectations. It stays on the caller's thread, where a
    /// debugger can reach the models.
    #[expect(clippy::disallowed_methods, reason = "the clock only paces looks for Ctrl-C")]
    fn run(
        &self,
        py: Python<'_>,
        folder: PathBuf,
        command: String,
        explain: bool,
        check: bool,
    ) -> PyResult<Vec<String>> {
        py.detach(|| {
            let scenario =
                Scenario::from_document(&self.document, &self.registry).map_err(error)?;
            let mut checked = Instant::now();
            let watcher = move |_| {
                if checked.elapsed() > SIGNAL_INTERVAL {
                    attempt(|py| py.check_signals(), || None);
                    checked = Instant::now();
                }
                !has_raised()
            };
            let options = RunOptions::default().folder(folder).command(command);
            let options = options.explain(explain).check(check).watcher(watcher);
            let outcome = catching(|| scenario.run(options))?.map_err(error)?;
            if !outcome.failed_checks.is_empty() {
                return Err(error(outcome.failed_checks));
            }
            let warnings = texts(scenario.warnings()).chain(texts(&outcome.warnings));
            Ok(warnings.chain(texts(&outcome.failed_expectations)).collect())
        })
    }

    /// Gives the warnings, and an error for each cell in which runs failed.
    fn sweep(
        &self,
        py: Python<'_>,
        folder: PathBuf,
        arguments: SweepArguments,
        jobs: Option<NonZero<usize>>,
    ) -> PyResult<Vec<String>> {
        let raised = Arc::new(OnceLock::new());
        let sweep = || {
            let options = arguments.into_options();
            let mut sweep = Sweep::new(&self.document, &options, &self.registry, jobs)?;
            sweep.wrap_runs(Box::new(host_runs(raised.clone())));
            let outcome = sweep.run(folder, None, &|_| raised.get().is_none())?;
            let problems = texts(sweep.warnings()).chain(texts(&outcome.problems));
            Ok::<_, offersim::Problems>(problems.collect())
        };
        let result = py.detach(|| minding_signals(sweep, &raised));
        match raised.get() {
            Some(exception) => Err(exception.clone_ref(py)),
            None => result.map_err(error),
        }
    }
}

impl SweepArguments {
    fn into_options(self) -> SweepOptions {
        let mut options = SweepOptions::default();
        options.vary = self.vary;
        options.zip = self.zip;
        options.variants = self.variants;
        options.sample = self.sample;
        options.seeds = self.seeds;
        options.baseline = self.baseline;
        options.precision = self.precision;
        options.max_seeds = self.max_seeds;
        options.command = self.command;
        // The default would be a hash of the interpreter.
        options.models_version = self.models_version.or(Some(String::new()));
        options
    }
}

/// Gives whether every digest agrees, and what is not as it was.
#[pyfunction]
pub fn reproduce(
    py: Python<'_>,
    folder: PathBuf,
    inputs: Option<PathBuf>,
    parts: Parts,
    jobs: Option<NonZero<usize>>,
) -> PyResult<(bool, Vec<String>)> {
    let (registry, raised) = (parts.into_registry(), Arc::new(OnceLock::new()));
    let reproduce = || {
        let recorded = Recorded::open(&folder, inputs.as_deref())?;
        let wrapper = host_runs(raised.clone());
        let found =
            recorded.reproduce(&registry, jobs, Some(&wrapper), &|_| raised.get().is_none())?;
        Ok::<_, offersim::Problems>((found.differing == 0, texts(&found.problems).collect()))
    };
    let result = py.detach(|| minding_signals(reproduce, &raised));
    match raised.get() {
        Some(exception) => Err(exception.clone_ref(py)),
        None => result.map_err(error),
    }
}

/// Keeps the first exception of a sweep's runs, and fails each run that raised one.
fn host_runs(
    raised: Arc<OnceLock<PyErr>>,
) -> impl Fn(&str, &mut (dyn FnMut() + Send)) -> Result<(), String> + Send + Sync {
    move |which, run| {
        // This gives the thread one Python state for the run, not a new one for each callback.
        let result = Python::attach(|py| py.detach(|| catching(run)));
        result.map_err(|exception| {
            add_note(&exception, &format!("in the run with {which}"));
            drop(raised.set(exception));
            RAISED_MESSAGE.into()
        })
    }
}

/// Does the work on another thread, since only the main one hears of Ctrl-C.
fn minding_signals<T: Send>(work: impl FnOnce() -> T + Send, raised: &OnceLock<PyErr>) -> T {
    let (alive, ended) = mpsc::channel::<()>();
    thread::scope(|scope| {
        let worker = scope.spawn(move || {
            let _alive = alive;
            work()
        });
        while ended.recv_timeout(SIGNAL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            if let Err(exception) = Python::attach(|py| py.check_signals()) {
                drop(raised.set(exception));
            }
        }
        worker.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
    })
}

/// Gives `run.json` or `sweep.json`, and a run's summary, as JSON.
#[pyfunction]
pub fn open(py: Python<'_>, folder: PathBuf) -> PyResult<(String, Option<String>)> {
    let results = py.detach(|| Results::open(folder)).map_err(error)?;
    let summary = results.summary().map(ToString::to_string);
    Ok((results.info().to_string(), summary))
}

/// A figure's name, caption, SVG, SVG in the embedded font, and CSV.
type Drawing = (String, String, String, String, String);

/// Gives what `offersim plot` would draw with these arguments, and its warnings.
#[pyfunction]
pub fn plot(py: Python<'_>, arguments: Vec<OsString>) -> PyResult<(Vec<Drawing>, Vec<String>)> {
    let (drawings, warnings) = py.detach(|| internals::plot(arguments)).map_err(error)?;
    let fields = |it: internals::Drawing| (it.name, it.caption, it.svg, it.svg_for_print, it.csv);
    Ok((drawings.into_iter().map(fields).collect(), texts(&warnings).collect()))
}

/// Gives what `offersim table` would print with these arguments, and its warnings.
#[pyfunction]
pub fn table(py: Python<'_>, arguments: Vec<OsString>) -> PyResult<(String, Vec<String>)> {
    let (table, warnings) = py.detach(|| internals::table(arguments)).map_err(error)?;
    Ok((table, texts(&warnings).collect()))
}

#[pyfunction]
pub fn convert(py: Python<'_>, svg: &str, extension: &str) -> PyResult<Vec<u8>> {
    py.detach(|| internals::convert(svg, extension)).map_err(error)
}

#[pyfunction]
pub fn main(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| offersim::main_with_arguments(&Registry::default(), arguments))
}
