//! A Python object as a policy, and what it sees of a round.

use offersim::framework::AgentId;
use offersim::policy::{self as model, Policy};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::errors::{RAISED_MESSAGE, attempt, raised_by};
use crate::framework::{Keywords, to_dict};
use crate::loan::Loan;
use crate::values::Resources;

pub struct PythonPolicy {
    name: String,
    /// The object's method; absent if making it raised.
    pick: Option<Py<PyAny>>,
}

impl PythonPolicy {
    pub fn new(name: &str, class: &Py<PyAny>, settings: &Keywords) -> Self {
        let pick = attempt(
            |py| class.call(py, (), Some(&to_dict(py, settings)?))?.getattr(py, "pick"),
            || Some(format!("raised in making the policy `{name}`")),
        );
        let name = name.to_owned();
        Self { name, pick }
    }
}

impl Policy for PythonPolicy {
    fn pick(&mut self, round: &model::Round<'_>) -> Option<model::Pick> {
        let ask = |py: Python<'_>, pick: &Py<PyAny>| {
            let answer = Loan::of_round(round, |loan| pick.bind(py).call1((Round(loan),)))?;
            match answer.cast::<Pick>() {
                Ok(pick) => Ok(Some(pick.get().0.clone())),
                Err(_) if answer.is_none() => Ok(None),
                Err(_) => Err(PyTypeError::new_err(format!(
                    "`pick` must return a Pick or None, not {answer:?}"
                ))),
            }
        };
        let answer = self.pick.as_ref().and_then(|pick| {
            attempt(|py| ask(py, pick), || raised_by("policy", &self.name, round.now()))
        });
        if answer.is_none() {
            round.abort(RAISED_MESSAGE);
        }
        answer?
    }
}

#[pyclass(module = "offersim", frozen)]
pub struct Round(Loan);

#[pymethods]
impl Round {
    #[getter]
    fn now(&self) -> PyResult<f64> {
        self.0.round(|round| round.now().as_secs_f64())
    }

    #[getter]
    fn total(&self) -> PyResult<Resources> {
        self.0.round(|round| round.total().into())
    }

    fn claims(&self) -> PyResult<Vec<Claim>> {
        let count = self.0.round(|round| round.claims().count())?;
        Ok((0..count).map(|index| Claim(self.0, index)).collect())
    }

    fn hosts(&self) -> PyResult<Vec<Host>> {
        let count = self.0.round(|round| round.hosts().count())?;
        Ok((0..count).map(|index| Host(self.0, index)).collect())
    }

    fn hosts_for(&self, claim: &Claim) -> PyResult<Vec<Host>> {
        self.0.round(|round| {
            claim.read(|claim| {
                let mut all = round.hosts().map(model::Host::agent).enumerate();
                let place = |agent: AgentId| all.find(|(_, other)| *other == agent);
                let fitting = round.hosts_for(claim).map(model::Host::agent);
                let places = fitting.filter_map(place);
                places.map(|(index, _)| Host(self.0, index)).collect()
            })
        })?
    }

    fn fits(&self, claim: &Claim, host: &Host) -> PyResult<bool> {
        self.0.round(|round| claim.read(|claim| host.read(|host| round.fits(claim, host))))??
    }

    fn random(&self) -> PyResult<f64> {
        self.0.round(|round| round.random())
    }
}

/// A loan of a round, and a place among its claims.
#[pyclass(module = "offersim", frozen, eq, hash)]
#[derive(PartialEq, Hash)]
pub struct Claim(Loan, usize);

impl Claim {
    fn read<T>(&self, read: impl FnOnce(&model::Claim) -> T) -> PyResult<T> {
        self.0.round(|round| read(round.claims().nth(self.1).expect("a round stays as it is")))
    }
}

#[pymethods]
impl Claim {
    #[getter]
    fn name(&self) -> PyResult<String> {
        self.read(|claim| claim.name().to_owned())
    }

    #[getter]
    fn weight(&self) -> PyResult<f64> {
        self.read(model::Claim::weight)
    }

    #[getter]
    fn held(&self) -> PyResult<Resources> {
        self.read(|claim| claim.held().into())
    }

    #[getter]
    fn task(&self) -> PyResult<Resources> {
        self.read(|claim| claim.task().into())
    }

    #[getter]
    fn waiting(&self) -> PyResult<u64> {
        self.read(model::Claim::waiting)
    }
}

/// A loan of a round, and a place among its hosts.
#[pyclass(module = "offersim", frozen, eq, hash)]
#[derive(PartialEq, Hash)]
pub struct Host(Loan, usize);

impl Host {
    fn read<T>(&self, read: impl FnOnce(&model::Host) -> T) -> PyResult<T> {
        self.0.round(|round| read(round.hosts().nth(self.1).expect("a round stays as it is")))
    }
}

#[pymethods]
impl Host {
    #[getter]
    fn name(&self) -> PyResult<String> {
        self.read(|host| host.name().to_owned())
    }

    #[getter]
    fn total(&self) -> PyResult<Resources> {
        self.read(|host| host.total().into())
    }

    #[getter]
    fn free(&self) -> PyResult<Resources> {
        self.read(|host| host.free().into())
    }

    fn attribute(&self, name: &str) -> PyResult<Option<String>> {
        self.read(|host| host.attributes().get(name).map(String::from))
    }
}

#[pyclass(module = "offersim", frozen)]
pub struct Pick(model::Pick);

#[pymethods]
impl Pick {
    #[new]
    #[pyo3(signature = (claim, host, amount = None))]
    fn new(claim: &Claim, host: &Host, amount: Option<&Resources>) -> PyResult<Self> {
        let pick =
            model::Pick::new(claim.read(model::Claim::framework)?, host.read(model::Host::agent)?);
        Ok(Self(match amount {
            Some(amount) => pick.amount(amount.0.clone()),
            None => pick,
        }))
    }
}
