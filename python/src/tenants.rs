//! What a scheduler is told of tenants, roles and placed tasks. These are copies, which it may keep.

use offersim::scheduler::{self as model, AgentId, Cluster, RoleId, TenantId};
use pyo3::exceptions::PyLookupError;
use pyo3::prelude::*;

use crate::values::{Agent, Resources};
use crate::work::Work;

#[pyclass(module = "offersim", frozen, eq, hash)]
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Role {
    id: RoleId,
    #[pyo3(get)]
    name: String,
    parent: Option<Box<Role>>,
}

impl Role {
    pub fn of(cluster: &Cluster<'_>, id: RoleId) -> Self {
        let role = cluster.role(id);
        let parent = role.parent().map(|parent| Box::new(Self::of(cluster, parent)));
        Self { id, name: role.name().into(), parent }
    }

    pub fn within<'a>(&self, cluster: &'a Cluster<'_>) -> PyResult<&'a model::Role> {
        let found = cluster.roles().get(self.id.index());
        found.filter(|role| role.name() == self.name).ok_or_else(|| foreign("role", &self.name))
    }
}

#[pymethods]
impl Role {
    #[getter]
    fn index(&self) -> usize {
        self.id.index()
    }

    #[getter]
    fn parent(&self) -> Option<Self> {
        self.parent.as_deref().cloned()
    }

    fn __repr__(&self) -> String {
        format!("<Role {}>", self.name)
    }
}

#[pyclass(module = "offersim", frozen, eq, hash)]
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Tenant {
    id: TenantId,
    #[pyo3(get)]
    name: String,
    #[pyo3(get)]
    role: Role,
}

impl Tenant {
    pub fn of(cluster: &Cluster<'_>, tenant: &model::Tenant) -> Self {
        Self { id: tenant.id(), name: tenant.name().into(), role: Role::of(cluster, tenant.role()) }
    }

    pub fn within<'a>(&self, cluster: &'a Cluster<'_>) -> PyResult<&'a model::Tenant> {
        let found = cluster.tenants().get(self.id.index());
        found.filter(|it| it.name() == self.name).ok_or_else(|| foreign("tenant", &self.name))
    }
}

#[pymethods]
impl Tenant {
    #[getter]
    fn index(&self) -> usize {
        self.id.index()
    }

    fn __repr__(&self) -> String {
        format!("<Tenant {}>", self.name)
    }
}

impl Agent {
    pub fn in_cluster(cluster: &Cluster<'_>, id: AgentId) -> Self {
        Self::new(id, cluster.agent(id).info())
    }

    pub fn within<'a>(&self, cluster: &'a Cluster<'_>) -> PyResult<&'a model::Agent> {
        let found = cluster.agents().get(self.id.index());
        found.filter(|it| it.info().name() == self.name).ok_or_else(|| foreign("agent", &self.name))
    }
}

/// A class attribute can carry a value from one run of a sweep into the next.
fn foreign(what: &str, name: &str) -> PyErr {
    PyLookupError::new_err(format!("the {what} `{name}` is of another run"))
}

#[pyclass(module = "offersim", frozen)]
pub struct PlacedTask {
    #[pyo3(get)]
    work: Work,
    #[pyo3(get)]
    tenant: Tenant,
    #[pyo3(get)]
    agent: Agent,
    resources: offersim::Resources,
    #[pyo3(get)]
    priority: i32,
    #[pyo3(get)]
    placed: f64,
    #[pyo3(get)]
    started: Option<f64>,
    #[pyo3(get)]
    preempted_for: Option<Work>,
}

impl PlacedTask {
    pub fn of(cluster: &Cluster<'_>, task: &model::PlacedTask) -> Self {
        Self {
            work: Work(task.task),
            tenant: Tenant::of(cluster, cluster.tenant(task.tenant)),
            agent: Agent::in_cluster(cluster, task.agent),
            resources: task.resources.clone(),
            priority: task.priority,
            placed: task.placed.as_secs_f64(),
            started: task.started.map(|time| time.as_secs_f64()),
            preempted_for: task.preempted_for.map(Work),
        }
    }
}

#[pymethods]
impl PlacedTask {
    #[getter]
    fn resources(&self) -> Resources {
        Resources(self.resources.clone())
    }

    fn __repr__(&self) -> String {
        let (index, job) = (self.work.0.index(), self.work.0.job().number());
        format!("<PlacedTask {index} of job {job} on {}>", self.agent.name)
    }
}
