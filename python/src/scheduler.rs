//! A Python object as a scheduler without offers.

use offersim::scheduler::{
    self as model, AgentId, Counter, Feature, Mistake, Scheduler, TaskOutcome, TenantId,
};
use pyo3::call::PyCallArgs;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::cluster::Cluster;
use crate::errors::{RAISED_MESSAGE, add_note, attempt, has_raised, raised_by};
use crate::framework::{Callbacks, Keywords, counters_from, overridden, to_dict};
use crate::loan::ClusterLoan;
use crate::tenants::{PlacedTask, Tenant};
use crate::values::{Agent, choice};
use crate::work::{JobId, Work};

const FEATURES: [(&str, Feature); 5] = [
    ("gangs", Feature::Gangs),
    ("decision_times", Feature::DecisionTimes),
    ("weights", Feature::Weights),
    ("quota", Feature::Quota),
    ("order", Feature::Order),
];

pub struct PythonScheduler {
    kind: String,
    /// An exception waits for the first callback, since one object is also made while the scenario
    /// is read, where nothing could raise it.
    made: PyResult<(Callbacks, Vec<Feature>)>,
}

impl PythonScheduler {
    pub fn new(kind: &str, class: &Py<PyAny>, settings: &Keywords) -> Self {
        let mut settings = settings.clone();
        settings.retain(|key, _| key != "kind");
        let made = Python::attach(|py| {
            let object = class.bind(py).call((), Some(&to_dict(py, &settings)?))?;
            Ok((overridden(&object, "Scheduler")?, ignored_by(&object)?))
        });
        if let Err(exception) = &made {
            add_note(exception, &format!("raised in making a scheduler of the kind `{kind}`"));
        }
        Self { kind: kind.into(), made }
    }

    /// `None` if the object does not override it, or could not be made.
    fn method(&self, name: &str) -> Option<&Py<PyAny>> {
        match &self.made {
            Ok((callbacks, _)) => callbacks.get(name),
            Err(exception) => attempt(|py| Err(exception.clone_ref(py)), || None),
        }
    }

    /// Calls a method with the `arguments` around a `value`, which is made only if it is needed.
    fn tell<V, A: for<'py> PyCallArgs<'py>>(
        &self,
        name: &str,
        cluster: &mut model::Cluster<'_>,
        value: impl FnOnce(&model::Cluster<'_>) -> V,
        arguments: impl FnOnce(Cluster, V) -> A,
    ) -> Result<(), Mistake> {
        if let Some(method) = self.method(name) {
            let (value, now) = (value(cluster), cluster.now());
            ClusterLoan::of_writable(cluster, |loan| {
                let call =
                    |py: Python<'_>| method.call1(py, arguments(Cluster(loan), value)).map(drop);
                attempt(call, || raised_by("scheduler", &self.kind, now))
            });
        }
        if has_raised() { Err(Mistake::new(RAISED_MESSAGE)) } else { Ok(()) }
    }
}

fn ignored_by(object: &Bound<'_, PyAny>) -> PyResult<Vec<Feature>> {
    let words = object.call_method0("ignores")?;
    if words.is_instance_of::<PyString>() {
        return Err(PyTypeError::new_err("`ignores` must return a list of words, not one word"));
    }
    words
        .try_iter()?
        .map(|word| choice("feature", &word?.extract::<String>()?, &FEATURES))
        .collect()
}

type Outcome = Result<(), Mistake>;

impl Scheduler for PythonScheduler {
    fn schedule(&mut self, cluster: &mut model::Cluster<'_>) -> Outcome {
        self.tell("schedule", cluster, |_| (), |lent, ()| (lent,))
    }

    fn job_waiting(&mut self, cluster: &mut model::Cluster<'_>, job: model::JobId) -> Outcome {
        self.tell("job_waiting", cluster, |_| JobId(job), pair)
    }

    fn task_requeued(&mut self, cluster: &mut model::Cluster<'_>, task: model::WorkId) -> Outcome {
        self.tell("task_requeued", cluster, |_| Work(task), pair)
    }

    fn job_ended(&mut self, cluster: &mut model::Cluster<'_>, job: model::JobId) -> Outcome {
        self.tell("job_ended", cluster, |_| JobId(job), pair)
    }

    fn task_started(
        &mut self,
        cluster: &mut model::Cluster<'_>,
        task: &model::PlacedTask,
    ) -> Outcome {
        self.tell("task_started", cluster, |cluster| PlacedTask::of(cluster, task), pair)
    }

    fn task_stopped(
        &mut self,
        cluster: &mut model::Cluster<'_>,
        task: &model::PlacedTask,
        outcome: TaskOutcome,
    ) -> Outcome {
        let arguments = |lent, task| (lent, task, outcome.name());
        self.tell("task_stopped", cluster, |cluster| PlacedTask::of(cluster, task), arguments)
    }

    fn agent_changed(&mut self, cluster: &mut model::Cluster<'_>, agent: AgentId) -> Outcome {
        self.tell("agent_changed", cluster, |cluster| Agent::in_cluster(cluster, agent), pair)
    }

    fn decided(&mut self, cluster: &mut model::Cluster<'_>, job: model::JobId) -> Outcome {
        self.tell("decided", cluster, |_| JobId(job), pair)
    }

    fn timer(&mut self, cluster: &mut model::Cluster<'_>, token: u64) -> Outcome {
        self.tell("timer", cluster, |_| token, pair)
    }

    fn counters(&self, cluster: &model::Cluster<'_>, tenant: TenantId) -> Vec<Counter> {
        let answer = self.method("counters").and_then(|method| {
            let tenant = Tenant::of(cluster, cluster.tenant(tenant));
            ClusterLoan::of_readable(cluster, |loan| {
                let call = |py: Python<'_>| {
                    counters_from(&method.bind(py).call1((Cluster(loan), tenant))?)
                };
                attempt(call, || raised_by("scheduler", &self.kind, cluster.now()))
            })
        });
        answer.unwrap_or_default()
    }

    fn ignores(&self) -> Vec<Feature> {
        self.made.as_ref().map(|(_, ignored)| ignored.clone()).unwrap_or_default()
    }
}

fn pair<V>(lent: Cluster, value: V) -> (Cluster, V) {
    (lent, value)
}
