//! Carrying an exception from a model through the simulator, and problems back as exceptions.

use std::cell::RefCell;

use offersim::framework::JobId;
use offersim::{Problem, Problems, Time};
use pyo3::exceptions::PyLookupError;
use pyo3::prelude::*;

pyo3::import_exception!(offersim._errors, Error);
pyo3::import_exception!(offersim._errors, Mistake);

thread_local! {
    /// The first exception of the run on this thread. A run never leaves its thread.
    static RAISED: RefCell<Option<PyErr>> = const { RefCell::new(None) };
}

/// What the simulator is told in place of the exception.
pub const RAISED_MESSAGE: &str = "it raised an exception";

pub fn error(problems: impl Into<Problems>) -> PyErr {
    Error::new_err(problems.into().to_string())
}

pub fn job_has_ended(job: JobId) -> PyErr {
    PyLookupError::new_err(format!("job {} has ended", job.number()))
}

pub fn texts(problems: &Problems) -> impl Iterator<Item = String> {
    problems.iter().map(Problem::to_string)
}

/// Runs a simulation, and gives the exception that stopped it in place of its result.
pub fn catching<T>(simulate: impl FnOnce() -> T) -> PyResult<T> {
    // A run that panicked may have left one.
    drop(RAISED.take());
    let result = simulate();
    RAISED.take().map_or(Ok(result), Err)
}

pub fn has_raised() -> bool {
    RAISED.with_borrow(Option::is_some)
}

/// Calls Python and keeps its exception, with a note. After one, Python is called no more.
pub fn attempt<T>(
    call: impl FnOnce(Python<'_>) -> PyResult<T>,
    note: impl FnOnce() -> Option<String>,
) -> Option<T> {
    if has_raised() {
        return None;
    }
    let keep = |exception: PyErr| {
        if let Some(note) = note() {
            add_note(&exception, &note);
        }
        RAISED.set(Some(exception));
    };
    Python::attach(call).map_err(keep).ok()
}

pub fn raised_by(culprit: &str, name: &str, now: Time) -> Option<String> {
    Some(format!("raised by the {culprit} `{name}` at {now} s of simulated time"))
}

pub fn add_note(exception: &PyErr, note: &str) {
    // An exception that takes no note is still worth raising.
    Python::attach(|py| drop(exception.value(py).call_method1("add_note", (note,))));
}
