//! The values that all models meet: resources, agents and lengths of time.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};

use offersim::framework::{AgentId, AgentInfo, Attributes, Context};
use offersim::{Duration, Quantities};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

#[pyclass(module = "offersim", frozen, eq, hash, mapping)]
#[derive(PartialEq, Eq, Hash)]
pub struct Resources(pub offersim::Resources);

impl From<&Quantities> for Resources {
    fn from(quantities: &Quantities) -> Self {
        Self(quantities.into())
    }
}

#[pymethods]
impl Resources {
    #[new]
    #[pyo3(signature = (text = ""))]
    fn new(text: &str) -> PyResult<Self> {
        text.parse().map(Self).map_err(PyValueError::new_err)
    }

    fn __getitem__(&self, name: &str) -> f64 {
        self.0.scalar(name).to_f64()
    }

    fn __add__(&self, other: &Self) -> Self {
        Self(&self.0 + &other.0)
    }

    fn __sub__(&self, other: &Self) -> Self {
        Self(&self.0 - &other.0)
    }

    fn __bool__(&self) -> bool {
        !self.0.is_empty()
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self) -> String {
        format!("Resources({:?})", self.0.to_string())
    }

    fn quantities(&self) -> BTreeMap<String, f64> {
        let quantities = self.0.quantities();
        let amounts = quantities.iter();
        amounts.map(|(name, amount)| (name.to_owned(), amount.to_f64())).collect()
    }

    fn ranges(&self, name: &str) -> Vec<(u64, u64)> {
        self.0.ranges(name)
    }

    fn contains(&self, other: &Self) -> bool {
        self.0.contains(&other.0)
    }

    fn count_of(&self, part: &Self) -> u64 {
        self.0.quantities().count_of(&part.0.quantities())
    }

    fn dominant_share(&self, total: &Self) -> f64 {
        self.0.quantities().dominant_share(&total.0.quantities())
    }

    fn firm(&self) -> Self {
        Self(self.0.firm())
    }

    fn revocable(&self) -> Self {
        Self(self.0.revocable())
    }

    fn reserved(&self) -> Self {
        Self(self.0.reserved())
    }

    fn unreserved(&self) -> Self {
        Self(self.0.unreserved())
    }

    fn volumes(&self) -> Self {
        Self(self.0.volumes())
    }
}

#[pyclass(module = "offersim", frozen, eq, hash)]
#[derive(Clone)]
pub struct Agent {
    pub id: AgentId,
    #[pyo3(get)]
    pub name: String,
    attributes: Attributes,
}

impl Agent {
    pub fn of(context: &Context<'_>, id: AgentId) -> Self {
        Self::new(id, context.agent(id))
    }

    pub fn new(id: AgentId, info: &AgentInfo) -> Self {
        Self { id, name: info.name().into(), attributes: info.attributes().clone() }
    }
}

impl PartialEq for Agent {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Hash for Agent {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}

#[pymethods]
impl Agent {
    #[getter]
    fn index(&self) -> usize {
        self.id.index()
    }

    fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.get(name)
    }

    fn __repr__(&self) -> String {
        format!("<Agent {}>", self.name)
    }
}

/// The value that a word stands for, out of a fixed list.
pub fn choice<T: Copy>(what: &str, word: &str, choices: &[(&str, T)]) -> PyResult<T> {
    let found = choices.iter().find(|(name, _)| *name == word);
    found.map(|&(_, value)| value).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|&(name, _)| name).collect();
        PyValueError::new_err(format!("there is no {what} `{word}`; use {}", names.join(", ")))
    })
}

pub fn duration(seconds: f64) -> PyResult<Duration> {
    if seconds >= 0.0 {
        return Ok(Duration::from_secs_f64(seconds));
    }
    Err(PyValueError::new_err(format!("a length of time must be 0 seconds or more, not {seconds}")))
}
