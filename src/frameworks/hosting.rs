//! Tasks that run inside something that their framework launched, unseen by the master.

use super::{Context, Retry, Stop};
use crate::engine::Duration;
use crate::master::{Task, WorkId};
use crate::record::{AgentId, JobId, TaskOutcome};
use crate::resources::Resources;

impl Context<'_> {
    /// A [`Context::bare_task`] that starts up and shuts down as the tasks of this job do.
    pub fn worker_for(&mut self, job: JobId, resources: Resources) -> Task {
        let task = self.bare_task(resources);
        match self.book.job(job) {
            Some(job) => job.kind.rules.equip_worker(task, self.random),
            None => task,
        }
    }

    /// Takes a pending task out of the queue and keeps it for an agent, where its job's
    /// constraints count it. It goes on waiting until [`Context::begin`] or
    /// [`Context::task_for`] names that agent. False if it was not pending.
    pub fn assign(&mut self, work: WorkId, agent: AgentId) -> bool {
        self.book.placement(work).is_none() && self.claim(work, agent, None).is_some()
    }

    /// Makes a task that was only assigned pending again.
    pub fn unassign(&mut self, work: WorkId) {
        let Some(job) = self.book.jobs.get_mut(work.job) else {
            return;
        };
        let Some(tracked) = job.tasks.get_mut(&work.index) else {
            return;
        };
        let Some(placement) = tracked.placement.take_if(|place| place.is_only_assigned()) else {
            return;
        };
        tracked.attempts -= 1;
        tracked.is_delayed = true;
        for (constraint, spread) in job.kind.rules.constraints.iter().zip(&mut job.spreads) {
            constraint.count_out(self.cluster.agent_info(placement.agent), spread);
        }
        self.make_pending(work);
    }

    /// Starts a pending or assigned task inside something that the framework has already
    /// launched. It runs until [`Context::end`]. False if it was neither.
    pub fn begin(&mut self, work: WorkId, agent: AgentId) -> bool {
        let request = self
            .claim(work, agent, None)
            .and_then(|_| self.book.job(work.job))
            .map(|job| job.request(work).clone());
        request.map(|request| self.mark_running(work, &request)).is_some()
    }

    /// After how long a task that has just begun is due to finish or to fail, by its job's
    /// `duration`, `failure_probability` and `time_to_failure`. `None` if it runs for ever.
    pub fn fate(&self, work: WorkId) -> Option<(Duration, TaskOutcome)> {
        let job = self.book.job(work.job)?;
        let attempt = job.tasks.get(&work.index)?.attempts;
        let run_time = job.run_time(work);
        let rules = &job.kind.rules;
        (rules.can_fail())
            .then(|| rules.failure(run_time, &mut job.draws(work, attempt)))
            .flatten()
            .map(|age| (age, TaskOutcome::Failed))
            .or(run_time.map(|run_time| (run_time, TaskOutcome::Finished)))
    }

    /// Takes a checkpoint of a running task: a later attempt goes on from here.
    pub fn save_progress(&mut self, work: WorkId) {
        let now = self.now();
        let job = self.book.jobs.get_mut(work.job);
        if let Some(tracked) = job.and_then(|job| job.tasks.get_mut(&work.index))
            && let Some(since) = tracked.placement.and_then(|place| place.running_since)
        {
            tracked.saved = tracked.progress + (now - since);
        }
    }

    /// Ends a task that was assigned or begun. Without `retry`, the job's own rules decide.
    /// Gives what became of it.
    pub fn end(&mut self, work: WorkId, outcome: TaskOutcome, retry: Option<Retry>) -> Retry {
        let placement = self.book.placement(work);
        let Some(placement) = placement.filter(|placement| placement.task.is_none()) else {
            return Retry::Never;
        };
        let stop = Stop {
            work,
            outcome,
            ran: placement.running_since.map(|since| self.now() - since),
            wanted: false,
        };
        let retry = retry.unwrap_or_else(|| self.usual_retry(&stop));
        self.close_attempt(&stop, retry);
        retry
    }
}
