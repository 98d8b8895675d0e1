//! What a Python framework can see and do during a callback. The stubs have the docs.

use offersim::Duration;
use offersim::framework::{self as model, Framework, Operation, Retry};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::errors::job_has_ended;
use crate::framework::Usual;
use crate::loan::ContextLoan;
use crate::values::{Agent, Resources, duration};
use crate::work::{Job, JobId, Offer, Placement, Plan, Stop, TaskId, Work};

/// The cause under which `preemptions.csv` lists a Python framework's victims.
const PREEMPTION_CAUSE: &str = "framework";

#[pyclass(module = "offersim", frozen)]
pub struct Context(pub ContextLoan);

impl Context {
    fn with_job<T>(
        &self,
        id: model::JobId,
        read: impl FnOnce(&model::Context<'_>, &model::Job) -> T,
    ) -> PyResult<T> {
        let found = self.0.read(|context| Some(read(context, context.jobs().job(id)?)))?;
        found.ok_or_else(|| job_has_ended(id))
    }
}

#[pymethods]
impl Context {
    #[getter]
    fn now(&self) -> PyResult<f64> {
        self.0.read(|context| context.now().as_secs_f64())
    }

    #[getter]
    fn name(&self) -> PyResult<String> {
        self.0.read(|context| context.name().to_owned())
    }

    fn random(&self) -> PyResult<f64> {
        self.0.write(|context| context.random().unit())
    }

    fn agents(&self) -> PyResult<Vec<Agent>> {
        self.0.read(|context| context.agents().map(|id| Agent::of(context, id)).collect())
    }

    fn agent_total(&self, agent: &Agent) -> PyResult<Resources> {
        self.0.read(|context| Resources(context.agent_total(agent.id).clone()))
    }

    #[getter]
    fn pending_count(&self) -> PyResult<u64> {
        self.0.read(|context| context.jobs().pending_count())
    }

    fn next_tasks(&self) -> PyResult<Vec<Work>> {
        self.0.read(|context| context.jobs().next_tasks().map(Work).collect())
    }

    fn jobs(&self) -> PyResult<Vec<Job>> {
        self.0.read(|context| {
            let jobs = context.jobs().iter();
            jobs.map(|job| Job::of(context, job)).collect()
        })
    }

    fn job(&self, job: &JobId) -> PyResult<Job> {
        self.with_job(job.0, Job::of)
    }

    fn pending(&self, job: &JobId) -> PyResult<Vec<Work>> {
        self.with_job(job.0, |_, job| job.pending().map(Work).collect())
    }

    fn placed(&self, job: &JobId) -> PyResult<Vec<Placement>> {
        self.with_job(job.0, |context, job| {
            let copy = |(work, placement)| Placement::of(context, work, placement);
            job.placed().map(copy).collect()
        })
    }

    fn request(&self, work: &Work) -> PyResult<Resources> {
        self.with_job(work.0.job(), |_, job| Resources(job.request(work.0).clone()))
    }

    fn run_time(&self, work: &Work) -> PyResult<Option<f64>> {
        self.with_job(work.0.job(), |_, job| job.run_time(work.0).map(Duration::as_secs_f64))
    }

    fn fit(&self, plan: &Plan, work: &Work) -> PyResult<Option<Resources>> {
        let plan = plan.get()?;
        self.0.read(|context| context.fit(plan, work.0).map(Resources))
    }

    fn place(&self, plan: &mut Plan, work: &Work) -> PyResult<Option<TaskId>> {
        let plan = plan.get_mut()?;
        self.0.write(|context| context.place(plan, work.0).map(TaskId))
    }

    fn place_next(&self, plan: &mut Plan) -> PyResult<Option<Work>> {
        let plan = plan.get_mut()?;
        self.0.write(|context| context.place_next(plan).map(Work))
    }

    #[pyo3(signature = (plan, resources, run_time = None))]
    fn launch(
        &self,
        plan: &mut Plan,
        resources: &Resources,
        run_time: Option<f64>,
    ) -> PyResult<TaskId> {
        let (plan, run_time) = (plan.get_mut()?, run_time.map(duration).transpose()?);
        self.0.write(|context| {
            let task = context.bare_task(resources.0.clone()).runs_for(run_time);
            let id = TaskId(task.id());
            context.add(plan, Operation::Launch(task));
            id
        })
    }

    fn add(&self, plan: &mut Plan, operation: &str, resources: &Resources) -> PyResult<()> {
        let operation = match operation {
            "reserve" => Operation::Reserve,
            "unreserve" => Operation::Unreserve,
            "create_volume" => Operation::Create,
            "destroy_volume" => Operation::Destroy,
            other => {
                return Err(PyValueError::new_err(format!(
                    "there is no operation `{other}`; \
                     use reserve, unreserve, create_volume or destroy_volume"
                )));
            }
        };
        let plan = plan.get_mut()?;
        self.0.write(|context| context.add(plan, operation(resources.0.clone())))
    }

    #[pyo3(signature = (plan, refuse = None))]
    fn submit(&self, plan: &mut Plan, refuse: Option<f64>) -> PyResult<()> {
        let refuse = refuse.map(duration).transpose()?;
        self.0.write(|context| {
            plan.take().map(|plan| match refuse {
                Some(refuse) => context.submit_refusing(plan, refuse),
                None => context.submit(plan),
            })
        })?
    }

    #[pyo3(signature = (offer, refuse = None))]
    fn decline(&self, offer: &Offer, refuse: Option<f64>) -> PyResult<()> {
        let refuse = refuse.map(duration).transpose()?;
        self.0.write(|context| {
            context.decline_for(offer.offer.id(), refuse.unwrap_or(context.refuse()));
        })
    }

    fn suppress(&self) -> PyResult<()> {
        self.0.write(|context| context.suppress())
    }

    fn revive(&self) -> PyResult<()> {
        self.0.write(|context| context.revive())
    }

    fn kill(&self, task: &TaskId) -> PyResult<()> {
        self.0.write(|context| context.kill(task.0))
    }

    fn finish(&self, task: &TaskId) -> PyResult<()> {
        self.0.write(|context| context.finish(task.0))
    }

    fn give_up(&self, work: &Work) -> PyResult<()> {
        self.0.write(|context| context.give_up(work.0))
    }

    fn preempt(&self, victim: &TaskId, beneficiary: &Work) -> PyResult<()> {
        self.0.write(|context| context.preempt(victim.0, beneficiary.0, PREEMPTION_CAUSE))
    }

    fn usual_retry(&self, stop: &Stop) -> PyResult<Option<f64>> {
        self.0.read(|context| match context.usual_retry(&stop.0) {
            Retry::After(delay) => Some(delay.as_secs_f64()),
            _ => None,
        })
    }

    #[pyo3(signature = (agent, refuse = None))]
    fn answer_inverse_offer(&self, agent: &Agent, refuse: Option<f64>) -> PyResult<()> {
        let refuse = refuse.map(duration).transpose()?;
        self.0.write(|context| match refuse {
            Some(refuse) => context.answer_inverse_offer(agent.id, refuse),
            None => Usual.inverse_offer(context, agent.id),
        })
    }

    #[pyo3(signature = (after, token = 0))]
    fn set_timer(&self, after: f64, token: u64) -> PyResult<()> {
        let after = duration(after)?;
        self.0.write(|context| context.set_timer(after, token))
    }

    fn expect_progress(&self, within: f64) -> PyResult<()> {
        let within = duration(within)?;
        self.0.write(|context| context.expect_progress(within))
    }
}
