//! The trait that every scheduler without offers implements.

use super::{Cluster, Mistake, PlacedTask, TenantId};
use crate::machines::WorkId;
use crate::record::{AgentId, Counter, JobId, TaskOutcome};

/// Places the tasks of all tenants, with the whole cluster in view. Only [`Scheduler::schedule`]
/// is required.
///
/// The [`Cluster`] keeps track of jobs, stages, retries and failures, so that a scheduler holds
/// only its own history. A callback that returns a [`Mistake`] stops the run with its message.
#[allow(unused_variables, reason = "the names document the callbacks that do nothing")]
pub trait Scheduler {
    /// Something has changed, and all else that is due at this instant has happened. It follows
    /// every other callback but [`Scheduler::task_started`], and may come twice in an instant.
    fn schedule(&mut self, cluster: &mut Cluster<'_>) -> Result<(), Mistake>;

    /// Tasks of this job became pending: new ones, a later stage, or one to be tried again. The
    /// job may be waiting already.
    fn job_waiting(&mut self, cluster: &mut Cluster<'_>, job: JobId) -> Result<(), Mistake> {
        Ok(())
    }

    /// A task that has stopped is pending again. [`Scheduler::job_waiting`] follows, once its job
    /// may be placed.
    fn task_requeued(&mut self, cluster: &mut Cluster<'_>, task: WorkId) -> Result<(), Mistake> {
        Ok(())
    }

    /// A job has finished, failed or been cancelled, and the cluster no longer knows it or its
    /// owner. Its tasks may take a while to stop.
    fn job_ended(&mut self, cluster: &mut Cluster<'_>, job: JobId) -> Result<(), Mistake> {
        Ok(())
    }

    /// A placed task has begun to run, or stood on its agent from the start.
    fn task_started(
        &mut self,
        cluster: &mut Cluster<'_>,
        task: &PlacedTask,
    ) -> Result<(), Mistake> {
        Ok(())
    }

    /// A placed task has left its agent. If it is to run again, [`Scheduler::job_waiting`] follows.
    fn task_stopped(
        &mut self,
        cluster: &mut Cluster<'_>,
        task: &PlacedTask,
        outcome: TaskOutcome,
    ) -> Result<(), Mistake> {
        Ok(())
    }

    /// An agent joined, left, failed, returned, was deactivated or has a new total.
    fn agent_changed(&mut self, cluster: &mut Cluster<'_>, agent: AgentId) -> Result<(), Mistake> {
        Ok(())
    }

    /// The time that [`Cluster::decide`] took on this job is over. The job may have ended since.
    fn decided(&mut self, cluster: &mut Cluster<'_>, job: JobId) -> Result<(), Mistake> {
        Ok(())
    }

    /// A timer set with [`Cluster::set_timer`] is due.
    fn timer(&mut self, cluster: &mut Cluster<'_>, token: u64) -> Result<(), Mistake> {
        Ok(())
    }

    /// Its own figures about a tenant, for `frameworks.NAME.counters` in the summary.
    fn counters(&self, cluster: &Cluster<'_>, tenant: TenantId) -> Vec<Counter> {
        Vec::new()
    }

    /// What it takes no notice of. A scenario that uses any of these gets a warning.
    /// The cluster enforces none of them but gangs. This is asked when the scenario is read, of an
    /// instance that takes no part in a run.
    fn ignores(&self) -> Vec<Feature> {
        Vec::new()
    }
}

/// Something that a scenario can ask of a scheduler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Feature {
    /// That the jobs of a `gang` framework start whole. If ignored, they are ordinary jobs.
    Gangs,
    /// `job_decision_time` and `task_decision_time`.
    DecisionTimes,
    /// The weights of roles.
    Weights,
    /// The guarantees and limits of roles.
    Quota,
    /// A framework's `order` of its own jobs.
    Order,
}
