//! What a framework is told of offers, jobs and tasks. These are copies, which it may keep.

use offersim::Duration;
use offersim::framework::{self as model, Context};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::framework::Settings;
use crate::values::{Agent, Resources};

macro_rules! serial_ids {
    ($($name:ident),*) => {$(
        #[pyclass(module = "offersim", frozen, eq, ord, hash)]
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Hash)]
        pub struct $name(pub model::$name);

        #[pymethods]
        impl $name {
            #[getter]
            fn number(&self) -> u64 {
                self.0.number()
            }

            fn __repr__(&self) -> String {
                format!("<{} {}>", stringify!($name), self.0.number())
            }
        }
    )*};
}

serial_ids!(JobId, OfferId, TaskId);

#[pyclass(module = "offersim", frozen, eq, ord, hash)]
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Hash)]
pub struct Work(pub model::WorkId);

#[pymethods]
impl Work {
    #[getter]
    fn job(&self) -> JobId {
        JobId(self.0.job())
    }

    #[getter]
    fn index(&self) -> u32 {
        self.0.index()
    }

    fn __repr__(&self) -> String {
        format!("<Work {} of job {}>", self.0.index(), self.0.job().number())
    }
}

#[pyclass(module = "offersim", frozen)]
pub struct Offer {
    pub offer: model::Offer,
    #[pyo3(get)]
    agent: Agent,
    #[pyo3(get)]
    role: String,
}

impl Offer {
    pub fn of(context: &Context<'_>, offer: &model::Offer) -> Self {
        Self {
            offer: offer.clone(),
            agent: Agent::of(context, offer.agent()),
            role: context.role_name(offer.role()).to_owned(),
        }
    }
}

#[pymethods]
impl Offer {
    #[getter]
    fn id(&self) -> OfferId {
        OfferId(self.offer.id())
    }

    #[getter]
    fn resources(&self) -> Resources {
        Resources(self.offer.resources().clone())
    }

    fn __repr__(&self) -> String {
        let number = self.offer.id().number();
        format!("<Offer {number} of {}>", self.offer.resources())
    }
}

/// Empty once it is submitted.
#[pyclass(module = "offersim")]
pub struct Plan(Option<model::Plan>);

impl Plan {
    pub fn get(&self) -> PyResult<&model::Plan> {
        self.0.as_ref().ok_or_else(submitted)
    }

    pub fn get_mut(&mut self) -> PyResult<&mut model::Plan> {
        self.0.as_mut().ok_or_else(submitted)
    }

    pub fn take(&mut self) -> PyResult<model::Plan> {
        self.0.take().ok_or_else(submitted)
    }
}

fn submitted() -> PyErr {
    PyRuntimeError::new_err("this plan was submitted already")
}

#[pymethods]
impl Plan {
    #[new]
    fn new(offer: &Offer) -> Self {
        Self(Some(model::Plan::new(&offer.offer)))
    }

    fn merge(&mut self, offer: &Offer) -> PyResult<bool> {
        Ok(self.get_mut()?.merge(&offer.offer))
    }

    fn set_aside(&mut self, resources: &Resources) -> PyResult<()> {
        self.get_mut().map(|plan| plan.set_aside(&resources.0))
    }

    #[getter]
    fn remaining(&self) -> PyResult<Resources> {
        Ok(Resources(self.get()?.remaining().clone()))
    }

    #[getter]
    fn is_empty(&self) -> PyResult<bool> {
        Ok(self.get()?.is_empty())
    }
}

#[pyclass(module = "offersim", frozen)]
pub struct Job {
    #[pyo3(get)]
    id: JobId,
    #[pyo3(get)]
    kind: String,
    #[pyo3(get)]
    role: String,
    #[pyo3(get)]
    submitted: f64,
    #[pyo3(get)]
    priority: i32,
    #[pyo3(get)]
    is_production: bool,
    #[pyo3(get)]
    estimate: Option<f64>,
    #[pyo3(get)]
    task_count: u32,
    columns: Vec<(String, String)>,
    settings: Settings,
}

impl Job {
    pub fn of(context: &Context<'_>, job: &model::Job) -> Self {
        Self::new(job, context.role_name(job.role()))
    }

    pub fn new(job: &model::Job, role: &str) -> Self {
        Self {
            id: JobId(job.id()),
            kind: job.kind().to_owned(),
            role: role.to_owned(),
            submitted: job.submitted().as_secs_f64(),
            priority: job.priority(),
            is_production: job.is_production(),
            estimate: job.estimate().map(Duration::as_secs_f64),
            task_count: job.task_count(),
            columns: job.columns().map(|(name, value)| (name.into(), value.into())).collect(),
            settings: job.settings().cloned().unwrap_or_default(),
        }
    }
}

#[pymethods]
impl Job {
    #[getter]
    fn settings<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.settings.to_dict(py).map(Bound::into_any)
    }

    fn column(&self, name: &str) -> Option<&str> {
        self.columns.iter().find_map(|(own, value)| (own == name).then_some(value.as_str()))
    }

    fn __repr__(&self) -> String {
        format!("<Job {} of the kind {}>", self.id.0.number(), self.kind)
    }
}

#[pyclass(module = "offersim", frozen, get_all)]
pub struct Placement {
    work: Work,
    agent: Agent,
    task: Option<TaskId>,
    running_since: Option<f64>,
}

impl Placement {
    pub fn of(context: &Context<'_>, work: model::WorkId, placement: model::Placement) -> Self {
        Self {
            work: Work(work),
            agent: Agent::of(context, placement.agent),
            task: placement.task.map(TaskId),
            running_since: placement.running_since.map(|time| time.as_secs_f64()),
        }
    }
}

#[pyclass(module = "offersim", frozen, get_all)]
pub struct TaskStatus {
    task: TaskId,
    work: Option<Work>,
    agent: Option<Agent>,
    state: &'static str,
    reason: Option<&'static str>,
    message: String,
    outcome: Option<&'static str>,
}

impl TaskStatus {
    pub fn of(context: &Context<'_>, status: &model::TaskStatus) -> Self {
        Self {
            task: TaskId(status.task),
            work: status.work.map(Work),
            agent: status.agent.map(|agent| Agent::of(context, agent)),
            state: status.state.name(),
            reason: status.reason.map(model::Reason::name),
            message: status.message.clone(),
            outcome: status.outcome().map(model::TaskOutcome::name),
        }
    }
}

#[pyclass(module = "offersim", frozen)]
pub struct Stop(pub model::Stop);

#[pymethods]
impl Stop {
    #[getter]
    fn work(&self) -> Work {
        Work(self.0.work)
    }

    #[getter]
    fn outcome(&self) -> &'static str {
        self.0.outcome.name()
    }

    #[getter]
    fn ran(&self) -> Option<f64> {
        self.0.ran.map(Duration::as_secs_f64)
    }

    #[getter]
    fn wanted(&self) -> bool {
        self.0.wanted
    }
}
