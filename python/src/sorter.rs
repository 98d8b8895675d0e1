//! A Python function as a sorter, and what it sees of a role or a framework.

use offersim::policy::{self as model, Sorter};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::errors::{RAISED_MESSAGE, attempt, raised_by};
use crate::framework::{Keywords, to_dict};
use crate::loan::Loan;
use crate::values::Resources;

pub struct PythonSorter {
    name: String,
    /// The function and its keyword arguments; absent if the run is ending already.
    key: Option<(Py<PyAny>, Py<PyDict>)>,
}

impl PythonSorter {
    pub fn new(name: &str, key: &Py<PyAny>, settings: &Keywords) -> Self {
        let key = attempt(|py| Ok((key.clone_ref(py), to_dict(py, settings)?.unbind())), || None);
        Self { name: name.to_owned(), key }
    }
}

impl Sorter for PythonSorter {
    fn key(&self, contender: &model::Contender<'_>) -> f64 {
        let ask = |py: Python<'_>, (key, settings): &(Py<PyAny>, Py<PyDict>)| {
            let key: f64 = Loan::of_contender(*contender, |loan| {
                let path = Vec::new();
                key.call(py, (Contender { loan, path },), Some(settings.bind(py)))?.extract(py)
            })?;
            match key.is_nan() {
                true => Err(PyValueError::new_err("a key must be a number, not NaN")),
                false => Ok(key),
            }
        };
        let note = || raised_by("sorter", &self.name, contender.now());
        let answer = self.key.as_ref().and_then(|key| attempt(|py| ask(py, key), note));
        answer.unwrap_or_else(|| {
            contender.abort(RAISED_MESSAGE);
            0.0
        })
    }

    /// A function cannot say, and tracking demand costs little beside calling it.
    fn wants_demand(&self) -> bool {
        true
    }
}

#[pyclass(module = "offersim", frozen)]
pub struct Contender {
    loan: Loan,
    /// The places among members that lead here from the one that is lent.
    path: Vec<usize>,
}

impl Contender {
    fn read<T>(&self, read: impl FnOnce(model::Contender<'_>) -> T) -> PyResult<T> {
        self.loan.contender(|lent| {
            let mut path = self.path.iter();
            let found = path.try_fold(lent, |above, index| above.members().nth(*index));
            read(found.expect("members stay as they are"))
        })
    }
}

#[pymethods]
impl Contender {
    #[getter]
    fn name(&self) -> PyResult<String> {
        self.read(|contender| contender.name().to_owned())
    }

    #[getter]
    fn is_framework(&self) -> PyResult<bool> {
        self.read(|contender| contender.is_framework())
    }

    #[getter]
    fn held(&self) -> PyResult<Resources> {
        self.read(|contender| contender.held().into())
    }

    #[getter]
    fn total(&self) -> PyResult<Resources> {
        self.read(|contender| contender.total().into())
    }

    #[getter]
    fn dominant_share(&self) -> PyResult<f64> {
        self.read(|contender| contender.dominant_share())
    }

    fn used(&self, name: &str) -> PyResult<f64> {
        self.read(|contender| contender.used(name))
    }

    #[getter]
    fn dominant_use(&self) -> PyResult<f64> {
        self.read(|contender| contender.dominant_use())
    }

    #[getter]
    fn now(&self) -> PyResult<f64> {
        self.read(|contender| contender.now().as_secs_f64())
    }

    #[getter]
    fn weight(&self) -> PyResult<f64> {
        self.read(|contender| contender.weight())
    }

    #[getter]
    fn relative_weight(&self) -> PyResult<f64> {
        self.read(|contender| contender.relative_weight())
    }

    #[getter]
    fn grants(&self) -> PyResult<u64> {
        self.read(|contender| contender.grants())
    }

    #[getter]
    fn pending(&self) -> PyResult<u64> {
        self.read(|contender| contender.pending())
    }

    #[getter]
    fn is_blocked(&self) -> PyResult<bool> {
        self.read(|contender| contender.is_blocked())
    }

    fn share_of(&self, name: &str) -> PyResult<f64> {
        self.read(|contender| contender.share_of(name))
    }

    fn is_exhausted(&self, name: &str) -> PyResult<bool> {
        self.read(|contender| contender.is_exhausted(name))
    }

    fn members(&self) -> PyResult<Vec<Self>> {
        let member = |index| Self { loan: self.loan, path: [&self.path[..], &[index]].concat() };
        self.read(|contender| (0..contender.members().count()).map(member).collect())
    }

    fn random(&self) -> PyResult<f64> {
        self.read(|contender| contender.random())
    }
}
