//! What a framework can do to its jobs, and to tasks that run inside something it launched earlier.

use super::context::Timer;
use super::{Context, JobBook, Outbox, Retry, Stop};
use crate::allocator::AgentInfo;
use crate::engine::{Duration, Time};
use crate::machines::{Task, WorkId};
use crate::master::{Call, Master};
use crate::record::{AgentId, FrameworkId, JobId, JobOutcome, KindId, Sink, TaskId, TaskOutcome};
use crate::resources::{Resources, Revocable, Scalar};
use crate::work::{Activity, BookTimer, Driver};

/// Turns what a framework's book asks for into calls to the master and timers.
pub(super) struct BookDriver<'a> {
    framework: FrameworkId,
    master: &'a Master,
    outbox: &'a mut Outbox,
}

impl Driver for BookDriver<'_> {
    #[inline]
    fn now(&self) -> Time {
        self.master.now()
    }

    #[inline]
    fn sink(&self) -> &Sink {
        self.master.sink()
    }

    #[inline]
    fn agent_info(&self, agent: AgentId) -> &AgentInfo {
        self.master.agent_info(agent)
    }

    #[inline]
    fn activity(&mut self) -> &mut Activity {
        &mut self.outbox.activity
    }

    fn set_timer(&mut self, after: Duration, timer: BookTimer) {
        self.outbox.timers.push((self.master.now() + after, Timer::Book(timer)));
    }

    fn kill(&mut self, launch: TaskId) {
        self.outbox.calls.push(Call::Kill(launch));
    }

    fn job_ended(&mut self, job: JobId, kind: KindId) {
        self.outbox.job_owners.remove(&job);
        self.outbox.ended_jobs.push((self.framework, kind, job));
    }
}

impl Context<'_> {
    #[inline]
    pub(super) fn with_book<T>(
        &mut self,
        change: impl FnOnce(&mut JobBook, &mut BookDriver<'_>) -> T,
    ) -> T {
        let (framework, master) = (self.profile.id, self.master);
        change(self.book, &mut BookDriver { framework, master, outbox: self.outbox })
    }

    /// Ends a job now: its placed tasks are killed, and its waiting ones dropped.
    pub fn end_job(&mut self, id: JobId, outcome: JobOutcome) {
        self.check_own_job("end_job", id);
        self.with_book(|book, driver| book.end_job(driver, id, outcome));
    }

    /// What the job's `on_preempt`, `on_lost` and `retries` say of an attempt's end.
    pub fn usual_retry(&self, stop: &Stop) -> Retry {
        self.book.usual_retry(stop)
    }

    /// Kills a job's launched task for good.
    pub fn give_up(&mut self, work: WorkId) {
        self.check_own_job("give_up", work.job());
        if self.book.placement(work).is_some_and(|placement| placement.task.is_none()) {
            self.abort("`give_up` was called with a task that has no launch; call `end` for it");
        }
        self.with_book(|book, driver| book.give_up(driver, work));
    }

    /// Declares a placed task lost without word from the master, and kills it in case it runs.
    /// `judge` does the part of [`Framework::retry`](super::Framework::retry).
    pub fn write_off(&mut self, work: WorkId, judge: impl FnOnce(&mut Self, &Stop) -> Retry) {
        self.check_own_job("write_off", work.job());
        let Some(placement) = self.book.placement(work) else {
            return;
        };
        self.outbox.calls.extend(placement.task.map(Call::Kill));
        let stop = Stop::at(self.now(), work, placement, TaskOutcome::Lost);
        let retry = judge(self, &stop);
        self.close_attempt(&stop, retry);
    }

    pub(super) fn close_attempt(&mut self, stop: &Stop, retry: Retry) {
        self.with_book(|book, driver| book.close_attempt(driver, stop, retry));
    }

    /// A [`Context::bare_task`] that starts up and shuts down as the tasks of this job do.
    pub fn worker_for(&mut self, job: JobId, resources: Resources) -> Task {
        let task = self.bare_task(resources);
        match self.book.job(job) {
            Some(job) => job.rules().equip_worker(task, self.random),
            None => task,
        }
    }

    /// Takes a pending task out of the queue and keeps it for an agent, where its job's
    /// constraints count it. It goes on waiting until [`Context::begin`] or
    /// [`Context::task_for`] names that agent. False if it was not pending.
    pub fn assign(&mut self, work: WorkId, agent: AgentId) -> bool {
        self.with_book(|book, driver| book.assign(driver, work, agent))
    }

    /// Makes a task that was only assigned pending again.
    pub fn unassign(&mut self, work: WorkId) {
        self.check_own_job("unassign", work.job());
        self.with_book(|book, driver| book.unassign(driver, work));
    }

    /// Starts a pending or assigned task inside something that the framework has already
    /// launched on firm resources. It runs until [`Context::end`]. False if it was neither.
    pub fn begin(&mut self, work: WorkId, agent: AgentId) -> bool {
        self.begin_in(work, agent, &Resources::default())
    }

    /// As [`Context::begin`], inside something that holds these resources. What that holds as
    /// revocable is revocable for the task too.
    pub fn begin_in(&mut self, work: WorkId, agent: AgentId, host: &Resources) -> bool {
        let Some(job) = self.book.job(work.job()) else {
            return false;
        };
        let (request, revocable) = (job.request(work), host.revocable());
        let borrowed = request.filter(|entry| revocable.scalar(entry.name) > Scalar::ZERO);
        let held = match revocable.find(&borrowed, Revocable::Only) {
            Some(found) => (request - &borrowed) + &found,
            None => request.clone(),
        };
        self.with_book(|book, driver| book.start_without_launch(driver, work, agent, &held))
    }

    /// Corrects the time that a job needs alone, against which its slowdown is measured, where the
    /// model runs its tasks for other times than their `duration`.
    pub fn set_time_alone(&mut self, job: JobId, time: Duration) {
        self.check_own_job("set_time_alone", job);
        self.book.set_time_alone(job, time);
    }

    /// After how long a task that has just begun is due to finish or to fail, by its job's
    /// `duration`, `failure_probability` and `time_to_failure`. `None` if it runs for ever.
    pub fn fate(&self, work: WorkId) -> Option<(Duration, TaskOutcome)> {
        self.book.job(work.job)?.fate(work)
    }

    /// Takes a checkpoint of a running task: a later attempt goes on from here.
    pub fn save_progress(&mut self, work: WorkId) {
        self.check_own_job("save_progress", work.job());
        self.with_book(|book, driver| book.save_progress(driver, work));
    }

    /// Ends a task that was assigned or begun. Without `retry`, the job's own rules decide.
    /// Gives what became of it.
    pub fn end(&mut self, work: WorkId, outcome: TaskOutcome, retry: Option<Retry>) -> Retry {
        self.check_own_job("end", work.job());
        let Some(placement) = self.book.placement(work) else {
            return Retry::Never;
        };
        if placement.task.is_some() {
            self.abort("`end` was called with a launched task; call `kill` or `finish` for it");
            return Retry::Never;
        }
        let stop = Stop::at(self.now(), work, placement, outcome);
        let retry = retry.unwrap_or_else(|| self.usual_retry(&stop));
        self.close_attempt(&stop, retry);
        retry
    }
}
