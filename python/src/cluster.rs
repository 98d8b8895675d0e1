//! What a Python scheduler can see and do during a callback. The stubs have the docs.

use offersim::Duration;
use offersim::scheduler::{self as model, JobOutcome, Room, WaitCause};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::errors::{Mistake, job_has_ended};
use crate::loan::ClusterLoan;
use crate::tenants::{PlacedTask, Role, Tenant};
use crate::values::{Agent, Resources, choice, duration};
use crate::work::{Job, JobId, Work};

const ROOMS: [(&str, Room); 3] =
    [("free", Room::Free), ("active", Room::Active), ("all", Room::All)];
const CAUSES: [(&str, WaitCause); 6] = [
    ("queued", WaitCause::Queued),
    ("deciding", WaitCause::Deciding),
    ("conflict", WaitCause::Conflict),
    ("backoff", WaitCause::Backoff),
    ("room", WaitCause::Room),
    ("limit", WaitCause::Limit),
];
const OUTCOMES: [JobOutcome; 4] =
    [JobOutcome::Finished, JobOutcome::Failed, JobOutcome::Cancelled, JobOutcome::Rejected];

#[pyclass(module = "offersim", frozen)]
pub struct Cluster(pub ClusterLoan);

impl Cluster {
    fn read<T>(&self, read: impl FnOnce(&model::Cluster<'_>) -> PyResult<T>) -> PyResult<T> {
        self.0.read(read)?
    }

    fn with_job<T>(
        &self,
        id: model::JobId,
        read: impl FnOnce(&model::Cluster<'_>, &model::Job) -> T,
    ) -> PyResult<T> {
        self.read(|it| Ok(read(it, it.job(id).ok_or_else(|| job_has_ended(id))?)))
    }

    /// Makes a call that the rules may refuse.
    fn act(
        &self,
        act: impl FnOnce(&mut model::Cluster<'_>) -> Result<(), model::Mistake>,
    ) -> PyResult<()> {
        self.0.write(act)?.map_err(|mistake| Mistake::new_err(mistake.to_string()))
    }

    fn id_of(&self, agent: &Agent) -> PyResult<model::AgentId> {
        self.read(|it| Ok(agent.within(it)?.id()))
    }
}

fn copy_job(cluster: &model::Cluster<'_>, job: &model::Job) -> Job {
    Job::new(job, cluster.role(job.role()).name())
}

fn first<T>(items: impl Iterator<Item = T>, limit: Option<usize>) -> Vec<T> {
    items.take(limit.unwrap_or(usize::MAX)).collect()
}

fn not_one_of(kinds: &str, value: &Bound<'_, PyAny>) -> PyErr {
    PyTypeError::new_err(format!("expected {kinds}, not {value:?}"))
}

#[pymethods]
impl Cluster {
    #[getter]
    fn now(&self) -> PyResult<f64> {
        self.0.read(|it| it.now().as_secs_f64())
    }

    fn random(&self) -> PyResult<f64> {
        self.0.write(|it| it.random().unit())
    }

    fn tenants(&self) -> PyResult<Vec<Tenant>> {
        self.0.read(|it| it.tenants().iter().map(|tenant| Tenant::of(it, tenant)).collect())
    }

    fn waiting_tenants(&self) -> PyResult<Vec<Tenant>> {
        self.0.read(|it| it.waiting_tenants().map(|tenant| Tenant::of(it, tenant)).collect())
    }

    fn roles(&self) -> PyResult<Vec<Role>> {
        self.0.read(|it| it.roles().iter().map(|role| Role::of(it, role.id())).collect())
    }

    fn held(&self, holder: &Bound<'_, PyAny>) -> PyResult<Resources> {
        if let Ok(tenant) = holder.cast::<Tenant>() {
            return self.read(|it| Ok(tenant.get().within(it)?.held().into()));
        }
        let role = holder.cast::<Role>().map_err(|_| not_one_of("a Tenant or a Role", holder))?;
        self.read(|it| Ok(role.get().within(it)?.held().into()))
    }

    fn pending_size(&self, of: &Bound<'_, PyAny>) -> PyResult<Resources> {
        if let Ok(job) = of.cast::<JobId>() {
            return self.0.read(|it| (&it.pending_size(job.get().0)).into());
        } else if let Ok(tenant) = of.cast::<Tenant>() {
            return self.read(|it| Ok(tenant.get().within(it)?.pending().into()));
        }
        let role = of.cast::<Role>().map_err(|_| not_one_of("a JobId, a Tenant or a Role", of))?;
        self.read(|it| Ok(role.get().within(it)?.pending().into()))
    }

    fn dominant_share(&self, tenant: &Tenant) -> PyResult<f64> {
        self.read(|it| Ok(it.dominant_share(tenant.within(it)?.id())))
    }

    fn used(&self, tenant: &Tenant, name: &str) -> PyResult<f64> {
        self.read(|it| Ok(tenant.within(it)?.used(name, it.now())))
    }

    fn weight(&self, role: &Role) -> PyResult<f64> {
        self.read(|it| Ok(role.within(it)?.weight()))
    }

    fn guarantee(&self, role: &Role) -> PyResult<Resources> {
        self.read(|it| Ok(role.within(it)?.guarantee().into()))
    }

    fn limit(&self, role: &Role, name: &str) -> PyResult<Option<f64>> {
        self.read(|it| Ok(role.within(it)?.limit(name).map(|limit| limit.to_f64())))
    }

    fn is_within_limits(&self, tenant: &Tenant, more: &Resources) -> PyResult<bool> {
        self.read(|it| Ok(it.is_within_limits(tenant.within(it)?.id(), &more.0.quantities())))
    }

    fn agents(&self) -> PyResult<Vec<Agent>> {
        self.0.read(|it| {
            it.agents().iter().map(|agent| Agent::new(agent.id(), agent.info())).collect()
        })
    }

    fn agent_total(&self, agent: &Agent) -> PyResult<Resources> {
        self.read(|it| Ok(Resources(agent.within(it)?.total().clone())))
    }

    fn free(&self, agent: &Agent) -> PyResult<Resources> {
        self.read(|it| Ok(Resources(agent.within(it)?.free().clone())))
    }

    fn is_active(&self, agent: &Agent) -> PyResult<bool> {
        self.read(|it| Ok(agent.within(it)?.is_active()))
    }

    fn total(&self, room: &str) -> PyResult<Resources> {
        let room = choice("room", room, &ROOMS)?;
        self.0.read(|it| it.total(room).into())
    }

    #[pyo3(signature = (tenant, limit = None))]
    fn jobs(&self, tenant: &Tenant, limit: Option<usize>) -> PyResult<Vec<Job>> {
        self.read(|it| {
            Ok(first(tenant.within(it)?.jobs().iter().map(|job| copy_job(it, job)), limit))
        })
    }

    #[pyo3(signature = (limit = None))]
    fn waiting_jobs(&self, limit: Option<usize>) -> PyResult<Vec<Job>> {
        self.0.read(|it| first(it.waiting_jobs().map(|job| copy_job(it, job)), limit))
    }

    fn job(&self, job: &JobId) -> PyResult<Job> {
        self.with_job(job.0, copy_job)
    }

    fn has_ended(&self, job: &JobId) -> PyResult<bool> {
        self.0.read(|it| it.job(job.0).is_none())
    }

    fn owner(&self, job: &JobId) -> PyResult<Tenant> {
        self.read(|it| Ok(Tenant::of(it, it.owner(job.0).ok_or_else(|| job_has_ended(job.0))?)))
    }

    fn is_gang(&self, job: &JobId) -> PyResult<bool> {
        self.0.read(|it| it.is_gang(job.0))
    }

    fn is_waiting(&self, job: &JobId) -> PyResult<bool> {
        self.0.read(|it| it.is_waiting(job.0))
    }

    fn decision_time(&self, job: &JobId, tasks: u32) -> PyResult<f64> {
        self.with_job(job.0, |it, job| it.decision_time(job.id(), tasks).as_secs_f64())
    }

    fn next_tasks(&self, tenant: &Tenant) -> PyResult<Vec<Work>> {
        self.read(|it| Ok(it.next_tasks(tenant.within(it)?.id()).map(Work).collect()))
    }

    #[pyo3(signature = (job, limit = None))]
    fn pending(&self, job: &JobId, limit: Option<usize>) -> PyResult<Vec<Work>> {
        self.with_job(job.0, |_, job| first(job.pending().map(Work), limit))
    }

    fn pending_count(&self, job: &JobId) -> PyResult<u32> {
        self.with_job(job.0, |_, job| job.pending_count())
    }

    fn finished_count(&self, job: &JobId) -> PyResult<u32> {
        self.with_job(job.0, |_, job| job.finished_count())
    }

    fn request(&self, work: &Work) -> PyResult<Resources> {
        self.with_job(work.0.job(), |_, job| Resources(job.request(work.0).clone()))
    }

    fn size(&self, work: &Work) -> PyResult<Resources> {
        self.with_job(work.0.job(), |it, _| (&it.size(work.0)).into())
    }

    fn run_time(&self, work: &Work) -> PyResult<Option<f64>> {
        self.with_job(work.0.job(), |_, job| job.run_time(work.0).map(Duration::as_secs_f64))
    }

    fn tasks(&self, of: &Bound<'_, PyAny>) -> PyResult<Vec<PlacedTask>> {
        let tasks: Vec<_> = if let Ok(job) = of.cast::<JobId>() {
            self.with_job(job.get().0, |_, job| job.placed().map(|(task, _)| task).collect())?
        } else if let Ok(tenant) = of.cast::<Tenant>() {
            self.read(|it| Ok(tenant.get().within(it)?.tasks().collect()))?
        } else {
            let agent = of.cast::<Agent>();
            let agent = agent.map_err(|_| not_one_of("a JobId, a Tenant or an Agent", of))?;
            self.read(|it| Ok(agent.get().within(it)?.tasks().collect()))?
        };
        self.0.read(|it| {
            tasks
                .into_iter()
                .filter_map(|task| Some(PlacedTask::of(it, it.placed(task)?)))
                .collect()
        })
    }

    fn placed(&self, work: &Work) -> PyResult<Option<PlacedTask>> {
        self.0.read(|it| it.placed(work.0).map(|task| PlacedTask::of(it, task)))
    }

    fn victims_left(&self, work: &Work) -> PyResult<u32> {
        self.0.read(|it| it.victims_left(work.0))
    }

    fn allows(&self, job: &JobId, agent: &Agent) -> PyResult<bool> {
        self.with_job(job.0, |it, job| Ok(job.allows(agent.within(it)?.info())))?
    }

    fn fits(&self, work: &Work, agent: &Agent) -> PyResult<bool> {
        self.read(|it| Ok(it.fits(work.0, agent.within(it)?.id())))
    }

    fn fits_without(
        &self,
        work: &Work,
        agent: &Agent,
        victims: Vec<PyRef<'_, Work>>,
    ) -> PyResult<bool> {
        let victims: Vec<_> = victims.iter().map(|victim| victim.0).collect();
        self.read(|it| Ok(it.fits_without(work.0, agent.within(it)?.id(), &victims)))
    }

    #[pyo3(signature = (work, room = "free", limit = None))]
    fn agents_for(&self, work: &Work, room: &str, limit: Option<usize>) -> PyResult<Vec<Agent>> {
        let room = choice("room", room, &ROOMS)?;
        let copy = |agent: &model::Agent| Agent::new(agent.id(), agent.info());
        self.0.read(|it| first(it.agents_for(work.0, room).map(copy), limit))
    }

    #[pyo3(signature = (job, room = "free"))]
    fn first_fit(&self, job: &JobId, room: &str) -> PyResult<Option<Draft>> {
        let room = choice("room", room, &ROOMS)?;
        self.0.read(|it| {
            let draft = it.first_fit(job.0, room)?;
            let copy = |&(task, agent): &(_, _)| (Work(task), Agent::in_cluster(it, agent));
            let places = draft.places().iter().map(copy).collect();
            Some(Draft { draft, places })
        })
    }

    fn place(&self, work: &Work, agent: &Agent) -> PyResult<()> {
        let agent = self.id_of(agent)?;
        self.act(|it| it.place(work.0, agent))
    }

    fn place_gang(&self, places: Vec<(PyRef<'_, Work>, PyRef<'_, Agent>)>) -> PyResult<()> {
        let places = places.iter().map(|(work, agent)| Ok((work.0, self.id_of(agent)?)));
        let places = places.collect::<PyResult<Vec<_>>>()?;
        self.act(|it| it.place_gang(&places))
    }

    #[pyo3(signature = (victim, beneficiary, grace = 0.0))]
    fn preempt(&self, victim: &Work, beneficiary: &Work, grace: f64) -> PyResult<()> {
        let grace = duration(grace)?;
        self.act(|it| it.preempt(victim.0, beneficiary.0, grace))
    }

    fn decide(&self, job: &JobId, time: f64) -> PyResult<()> {
        let time = duration(time)?;
        self.act(|it| it.decide(job.0, time))
    }

    fn note_wait(&self, job: &JobId, cause: Option<&str>) -> PyResult<()> {
        let cause = cause.map(|word| choice("cause", word, &CAUSES)).transpose()?;
        self.0.write(|it| it.note_wait(job.0, cause))
    }

    fn end_job(&self, job: &JobId, outcome: &str) -> PyResult<()> {
        let outcome = choice("outcome", outcome, &OUTCOMES.map(|each| (each.name(), each)))?;
        self.act(|it| it.end_job(job.0, outcome))
    }

    #[pyo3(signature = (after, token = 0))]
    fn set_timer(&self, after: f64, token: u64) -> PyResult<()> {
        let after = duration(after)?;
        self.0.write(|it| it.set_timer(after, token))
    }

    fn expect_progress(&self, within: f64) -> PyResult<()> {
        let within = duration(within)?;
        self.0.write(|it| it.expect_progress(within))
    }

    fn warn(&self, message: &str, help: &str) -> PyResult<()> {
        self.0.write(|it| it.warn(message, help))
    }
}

#[pyclass(module = "offersim")]
pub struct Draft {
    draft: model::Draft,
    #[pyo3(get)]
    places: Vec<(Work, Agent)>,
}

#[pymethods]
impl Draft {
    #[new]
    fn new(job: &JobId) -> Self {
        Self { draft: model::Draft::new(job.0), places: Vec::new() }
    }

    fn add(&mut self, cluster: &Cluster, work: &Work, agent: &Agent) -> PyResult<bool> {
        let fits = cluster.read(|it| Ok(self.draft.add(it, work.0, agent.within(it)?.id())))?;
        self.places.extend(fits.then(|| (*work, agent.clone())));
        Ok(fits)
    }
}
