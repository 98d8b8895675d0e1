//! A Python object as a framework model.

use std::collections::BTreeMap;
use std::sync::Arc;

use offersim::framework::{self as model, AgentId, Counter, Framework, Retry};
use pyo3::call::PyCallArgs;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::context::Context;
use crate::errors::{RAISED_MESSAGE, attempt, has_raised, raised_by};
use crate::loan::ContextLoan;
use crate::values::{Agent, duration};
use crate::work::{JobId, Offer, OfferId, Stop, TaskStatus};

/// The one key that a Python model adds to the tables of its frameworks and jobs.
#[derive(Clone, Default, Deserialize)]
pub struct Settings {
    #[serde(default)]
    settings: Arc<Keywords>,
}

impl Settings {
    pub fn to_dict<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        to_dict(py, &self.settings)
    }
}

/// A table of the scenario that Python code takes as keyword arguments.
pub type Keywords = Map<String, Value>;

pub fn to_dict<'py>(py: Python<'py>, keywords: &Keywords) -> PyResult<Bound<'py, PyDict>> {
    let text = Value::Object(keywords.clone()).to_string();
    let loaded = py.import("json")?.call_method1("loads", (text,))?;
    Ok(loaded.cast_into()?)
}

/// Has nothing but the trait's own answers.
pub struct Usual;

impl Framework for Usual {
    fn offers(&mut self, _: &mut model::Context<'_>, _: &[model::Offer]) {}
}

/// The methods that an object overrides, by name. The others cost no call of Python.
pub type Callbacks = BTreeMap<String, Py<PyAny>>;

/// `base` names the class in `offersim._models` that the object must inherit from.
pub fn overridden(object: &Bound<'_, PyAny>, base: &str) -> PyResult<Callbacks> {
    let models = object.py().import("offersim._models")?;
    models.call_method1("overridden", (object, models.getattr(base)?))?.extract()
}

/// Reads what a `counters` method returns: for each name a total, or the two parts of a quotient.
pub fn counters_from(answer: &Bound<'_, PyAny>) -> PyResult<Vec<Counter>> {
    let counter = |(name, value): (String, Bound<'_, PyAny>)| {
        let finite = |number: f64| match number.is_finite() {
            true => Ok(number),
            false => Err(PyValueError::new_err(format!(
                "the counter `{name}` is {number}, not a finite number"
            ))),
        };
        if value.is_instance_of::<PyTuple>() {
            let (numerator, denominator) = value.extract()?;
            return Ok(Counter::ratio(&name, finite(numerator)?, finite(denominator)?));
        }
        Ok(Counter::total(&name, finite(value.extract()?)?))
    };
    answer.extract::<BTreeMap<_, _>>()?.into_iter().map(counter).collect()
}

pub struct PythonFramework(Callbacks);

impl PythonFramework {
    pub fn new(kind: &str, class: &Py<PyAny>, settings: &Settings) -> Self {
        let make = |py: Python<'_>| {
            overridden(&class.bind(py).call((), Some(&settings.to_dict(py)?))?, "Framework")
        };
        let note = || Some(format!("raised in making a framework of the kind `{kind}`"));
        Self(attempt(make, note).unwrap_or_default())
    }

    /// Gives `None` if the object lacks the method, or if it raised and the run is ending.
    fn ask<T>(
        &self,
        name: &str,
        context: &mut model::Context<'_>,
        call: impl FnOnce(&Bound<'_, PyAny>, Context) -> PyResult<T>,
    ) -> Option<T> {
        let answer = self.0.get(name).and_then(|method| {
            ContextLoan::of_writable(context, |loan| Self::call(method, loan, call))
        });
        if has_raised() {
            context.abort(RAISED_MESSAGE);
        }
        answer
    }

    /// The same for a callback that cannot stop the run. The next that can, does.
    fn consult<T>(
        &self,
        name: &str,
        context: &model::Context<'_>,
        call: impl FnOnce(&Bound<'_, PyAny>, Context) -> PyResult<T>,
    ) -> Option<T> {
        let method = self.0.get(name)?;
        ContextLoan::of_readable(context, |loan| Self::call(method, loan, call))
    }

    fn call<T>(
        method: &Py<PyAny>,
        loan: ContextLoan,
        call: impl FnOnce(&Bound<'_, PyAny>, Context) -> PyResult<T>,
    ) -> Option<T> {
        let note =
            |context: &model::Context<'_>| raised_by("framework", context.name(), context.now());
        attempt(|py| call(method.bind(py), Context(loan)), || loan.read(note).ok()?)
    }

    fn tell<A: for<'py> PyCallArgs<'py>>(
        &self,
        name: &str,
        context: &mut model::Context<'_>,
        arguments: impl FnOnce(Context) -> A,
    ) -> Option<()> {
        self.ask(name, context, |method, lent| method.call1(arguments(lent)).map(drop))
    }
}

impl Framework for PythonFramework {
    fn offers(&mut self, context: &mut model::Context<'_>, offers: &[model::Offer]) {
        let offers: Vec<_> = offers.iter().map(|each| Offer::of(context, each)).collect();
        self.tell("offers", context, |lent| (lent, offers));
    }

    fn subscribed(&mut self, context: &mut model::Context<'_>) {
        self.tell("subscribed", context, |lent| (lent,));
    }

    fn disconnected(&mut self, context: &mut model::Context<'_>) {
        self.tell("disconnected", context, |lent| (lent,));
    }

    fn job_submitted(&mut self, context: &mut model::Context<'_>, job: model::JobId) {
        self.tell("job_submitted", context, |lent| (lent, JobId(job)));
    }

    fn work_queued(&mut self, context: &mut model::Context<'_>, job: model::JobId) {
        self.tell("work_queued", context, |lent| (lent, JobId(job)));
    }

    fn job_ended(&mut self, context: &mut model::Context<'_>, job: model::JobId) {
        self.tell("job_ended", context, |lent| (lent, JobId(job)));
    }

    fn offer_rescinded(&mut self, context: &mut model::Context<'_>, offer: model::OfferId) {
        self.tell("offer_rescinded", context, |lent| (lent, OfferId(offer)));
    }

    fn status(&mut self, context: &mut model::Context<'_>, status: &model::TaskStatus) {
        if self.0.contains_key("status") {
            let status = TaskStatus::of(context, status);
            self.tell("status", context, |lent| (lent, status));
        }
    }

    fn retry(&mut self, context: &mut model::Context<'_>, stop: &model::Stop) -> Retry {
        let answer = self.ask("retry", context, |method, lent| {
            let delay: Option<f64> = method.call1((lent, Stop(*stop)))?.extract()?;
            delay.map_or(Ok(Retry::Never), |delay| duration(delay).map(Retry::After))
        });
        answer.unwrap_or_else(|| Usual.retry(context, stop))
    }

    fn operation_failed(&mut self, context: &mut model::Context<'_>, reason: &str) {
        self.tell("operation_failed", context, |lent| (lent, reason));
    }

    fn inverse_offer(&mut self, context: &mut model::Context<'_>, id: AgentId) {
        let agent = Agent::of(context, id);
        self.tell("inverse_offer", context, |lent| (lent, agent))
            .unwrap_or_else(|| Usual.inverse_offer(context, id));
    }

    fn agent_lost(&mut self, context: &mut model::Context<'_>, agent: AgentId) {
        let agent = Agent::of(context, agent);
        self.tell("agent_lost", context, |lent| (lent, agent));
    }

    fn executor_exited(&mut self, context: &mut model::Context<'_>, agent: AgentId, executor: u64) {
        let agent = Agent::of(context, agent);
        self.tell("executor_exited", context, |lent| (lent, agent, executor));
    }

    fn timer(&mut self, context: &mut model::Context<'_>, token: u64) {
        self.tell("timer", context, |lent| (lent, token));
    }

    fn wants_offers(&self, context: &model::Context<'_>) -> bool {
        let answer = self
            .consult("wants_offers", context, |method, lent| method.call1((lent,))?.is_truthy());
        answer.unwrap_or_else(|| Usual.wants_offers(context))
    }

    fn offers_wanted(&mut self, context: &mut model::Context<'_>) {
        self.tell("offers_wanted", context, |lent| (lent,))
            .unwrap_or_else(|| Usual.offers_wanted(context));
    }

    fn counters(&self, context: &model::Context<'_>) -> Vec<Counter> {
        let answer = self
            .consult("counters", context, |method, lent| counters_from(&method.call1((lent,))?));
        answer.unwrap_or_default()
    }
}
