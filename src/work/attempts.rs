//! One attempt of a task: it is placed, runs and ends, and the task is then retried or over.

use super::job::{Requeued, TaskEntry};
use super::{BookTimer, Driver, JobBook, News, Placement, Recovery};
use crate::engine::{Duration, Time};
use crate::machines::{Task, TaskStatus, WorkId};
use crate::record::{AgentId, Record, TaskId, TaskOutcome, TaskState, Wait};
use crate::resources::Resources;

/// Room for up to so many tasks is made when a job's first is placed.
const INITIAL_CAPACITY: u32 = 64;

/// The end of one attempt of a job's task.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Stop {
    /// The task.
    pub work: WorkId,
    /// How the attempt ended.
    pub outcome: TaskOutcome,
    /// How long it ran; `None` if it never started.
    pub ran: Option<Duration>,
    /// Whether the framework itself asked for the end, other than by preempting.
    pub wanted: bool,
}

/// What becomes of a task whose attempt has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Retry {
    /// It is over.
    Never,
    /// It becomes pending again after this long.
    After(Duration),
}

impl Stop {
    /// The end, at this instant, of the attempt that is placed so.
    pub(crate) fn at(now: Time, work: WorkId, placement: Placement, outcome: TaskOutcome) -> Self {
        let ran = placement.running_since.map(|since| now - since);
        Self { work, outcome, ran, wanted: false }
    }
}

impl JobBook {
    /// Takes a pending task for an agent, or one assigned to it, and gives the number of this attempt.
    fn claim(
        &mut self,
        driver: &mut impl Driver,
        work: WorkId,
        agent: AgentId,
        launch: Option<TaskId>,
    ) -> Option<u32> {
        let job = self.jobs.get_mut(work.job)?;
        if !job.is_pending(work) {
            let entry = job.tasks.get_mut(&work.index)?;
            let placement = entry.placement.as_mut();
            placement.filter(|place| place.is_only_assigned() && place.agent == agent)?.task =
                launch;
            return Some(entry.attempts);
        }
        let stage = job.stage_of(work);
        job.stages[stage].take(work.index);
        self.pending_count -= 1;
        if job.stages[stage].pending_count() == 0 {
            self.queue.remove(job, stage);
        }
        job.kind.rules.count_in(driver.agent_info(agent), &mut job.spreads);
        if job.tasks.capacity() == 0 {
            job.tasks.reserve_exact(job.live.min(INITIAL_CAPACITY) as usize);
        }
        let entry = job.tasks.entry(work.index).or_insert_with(|| {
            driver.activity().memory_mut().add_task();
            TaskEntry::default()
        });
        entry.placement = Some(Placement { agent, task: launch, running_since: None });
        entry.attempts += 1;
        let placed = Record::TaskPlaced { job: work.job, task: work.index, launch };
        driver.sink().emit_if_wanted(driver.now(), placed);
        Some(entry.attempts)
    }

    /// Takes a pending or assigned task, and gives what to launch on the agent for it.
    pub(crate) fn launch(
        &mut self,
        driver: &mut impl Driver,
        work: WorkId,
        agent: AgentId,
        resources: Resources,
    ) -> Option<Task> {
        let id = driver.activity().next_launch_id();
        let attempt = self.claim(driver, work, agent, Some(id))?;
        let job = self.job(work.job)?;
        let task = Task::new(id, Some(work), resources).runs_for(job.run_time(work));
        Some(job.kind.rules.equip(task, || job.draws(work, attempt)))
    }

    /// Keeps a pending task for an agent, without a launch. False if it was not pending.
    pub(crate) fn assign(
        &mut self,
        driver: &mut impl Driver,
        work: WorkId,
        agent: AgentId,
    ) -> bool {
        self.placement(work).is_none() && self.claim(driver, work, agent, None).is_some()
    }

    /// Makes a task that was only assigned pending again.
    pub(crate) fn unassign(&mut self, driver: &impl Driver, work: WorkId) {
        let Some(job) = self.jobs.get_mut(work.job) else {
            return;
        };
        let Some(entry) = job.tasks.get_mut(&work.index) else {
            return;
        };
        let Some(placement) = entry.placement.take_if(|place| place.is_only_assigned()) else {
            return;
        };
        entry.attempts -= 1;
        job.kind.rules.count_out(driver.agent_info(placement.agent), &mut job.spreads);
        self.make_pending(driver, work);
    }

    /// Starts a pending or assigned task that needs no launch. False if it was neither.
    pub(crate) fn start_without_launch(
        &mut self,
        driver: &mut impl Driver,
        work: WorkId,
        agent: AgentId,
        resources: &Resources,
    ) -> bool {
        let is_claimed = self.claim(driver, work, agent, None).is_some();
        if is_claimed {
            self.mark_running(driver, work, resources);
        }
        is_claimed
    }

    fn entry_mut(&mut self, work: WorkId) -> Option<&mut TaskEntry> {
        self.jobs.get_mut(work.job)?.tasks.get_mut(&work.index)
    }

    /// Notes that a launch leaves no room for its executor, so that its refusal is no fault.
    pub(crate) fn note_reliance_on_executor(&mut self, work: WorkId) {
        if let Some(entry) = self.entry_mut(work) {
            entry.relies_on_executor = true;
        }
    }

    /// Kills a launched task for good.
    pub(crate) fn give_up(&mut self, driver: &mut impl Driver, work: WorkId) {
        if let Some(entry) = self.entry_mut(work)
            && let Some(launch) = entry.placement.and_then(|placement| placement.task)
        {
            entry.kill_is_wanted = true;
            driver.kill(launch);
        }
    }

    /// Takes a checkpoint of a running task: a later attempt goes on from here.
    pub(crate) fn save_progress(&mut self, driver: &impl Driver, work: WorkId) {
        if let Some(entry) = self.entry_mut(work)
            && let Some(since) = entry.placement.and_then(|place| place.running_since)
        {
            entry.saved = entry.progress + (driver.now() - since);
        }
    }

    fn mark_running(&mut self, driver: &mut impl Driver, work: WorkId, resources: &Resources) {
        let now = driver.now();
        let Some(job) = self.jobs.get_mut(work.job) else {
            return;
        };
        let stage = &job.stages[job.stage_of(work)];
        let Some(entry) = job.tasks.get_mut(&work.index) else {
            return;
        };
        let Some(placement) = entry.placement.as_mut().filter(|it| it.running_since.is_none())
        else {
            return;
        };
        placement.running_since = Some(now);
        entry.resources = (*resources != stage.spec.resources).then(|| resources.clone().into());
        let (agent, wait) = (placement.agent, entry.wait(stage));
        driver.emit(Record::TaskStarted {
            job: work.job,
            task: work.index,
            agent,
            resources,
            wait,
        });
        let activity = driver.activity();
        activity.waiting_tasks -= 1;
        activity.expect_progress_at(now + job.run_time(work).unwrap_or_default());
    }

    /// Takes a status into the book. If it ends an attempt, the caller must pass that end to
    /// [`JobBook::close_attempt`].
    pub(crate) fn take_status(
        &mut self,
        driver: &mut impl Driver,
        status: &TaskStatus,
    ) -> Option<Stop> {
        let work = status.work?;
        let entry = self.job(work.job).and_then(|job| job.tasks.get(&work.index));
        let placement = entry
            .and_then(|entry| entry.placement)
            .filter(|placement| placement.task == Some(status.task));
        let (Some(entry), Some(placement)) = (entry, placement) else {
            // It came back with its agent after it was replaced or given up.
            if status.state == TaskState::Running {
                driver.kill(status.task);
            }
            return None;
        };
        let wanted = entry.kill_is_wanted;
        if status.state == TaskState::Running {
            self.mark_running(driver, work, &status.resources);
        }
        Some(Stop { wanted, ..Stop::at(driver.now(), work, placement, status.outcome()?) })
    }

    /// What the job's `on_preempt`, `on_lost` and `retries` say of an attempt's end.
    pub(crate) fn usual_retry(&self, stop: &Stop) -> Retry {
        let job = self.job(stop.work.job);
        let Some((rules, entry)) =
            job.and_then(|job| Some((&job.kind.rules, job.tasks.get(&stop.work.index)?)))
        else {
            return Retry::Never;
        };
        let pause = || Retry::After(rules.retry_pause(entry.retries));
        match stop.outcome {
            _ if stop.wanted => Retry::Never,
            TaskOutcome::Preempted if rules.on_preempt != Recovery::Drop => {
                Retry::After(Duration::ZERO)
            }
            TaskOutcome::Error if entry.relies_on_executor => Retry::After(Duration::ZERO),
            TaskOutcome::Lost if stop.ran.is_none() => Retry::After(Duration::ZERO),
            TaskOutcome::Lost | TaskOutcome::Killed if rules.on_lost != Recovery::Drop => pause(),
            TaskOutcome::Failed if entry.failures < rules.retries => pause(),
            _ => Retry::Never,
        }
    }

    /// Ends an attempt, and either has its task wait again or takes that out of the book.
    pub(crate) fn close_attempt(&mut self, driver: &mut impl Driver, stop: &Stop, retry: Retry) {
        let (now, Stop { work, outcome, ran, wanted }) = (driver.now(), *stop);
        let Some(job) = self.jobs.get_mut(work.job) else {
            return;
        };
        let stage = job.stage_of(work);
        let Some((slot, _, entry)) = job.tasks.get_full(&work.index) else {
            return;
        };
        let Some(placement) = entry.placement else {
            return;
        };
        let rules = &job.kind.rules;
        rules.count_out(driver.agent_info(placement.agent), &mut job.spreads);
        let requeued = retry != Retry::Never;
        let progress = entry.progress + ran.unwrap_or_default();
        let kept = match outcome {
            _ if !requeued => Duration::ZERO,
            _ if ran.is_none() => entry.progress,
            TaskOutcome::Preempted => rules.kept(rules.on_preempt, progress).max(entry.saved),
            TaskOutcome::Lost | TaskOutcome::Killed => {
                rules.kept(rules.on_lost, progress).max(entry.saved)
            }
            _ => entry.saved,
        };
        let is_useful = wanted || outcome == TaskOutcome::Finished;
        let lost = if is_useful { Duration::ZERO } else { progress - kept };
        let attempt = &job.attempt(self.settings.framework, work.index, &job.stages[stage], entry);
        driver.emit(Record::TaskStopped { attempt, outcome, requeued, lost });
        let activity = driver.activity();
        activity.waiting_tasks =
            activity.waiting_tasks + u64::from(requeued) - u64::from(ran.is_none());

        if let Retry::After(pause) = retry {
            let is_fault = outcome != TaskOutcome::Preempted && ran.is_some();
            let wait = attempt.run.map_or(attempt.wait, |_| Wait { since: now, is_first: false });
            job.tasks[slot] = TaskEntry {
                requeued: Some(Box::new(Requeued { at: now, wait })),
                progress: kept,
                saved: entry.saved,
                failures: entry.failures + u32::from(outcome == TaskOutcome::Failed),
                retries: entry.retries + u32::from(is_fault),
                attempts: entry.attempts,
                ..TaskEntry::default()
            };
            activity.restarts_since_progress += 1;
            return self.requeue(driver, work, pause);
        }
        job.tasks.swap_remove_index(slot);
        activity.memory_mut().remove_task();
        job.live -= 1;
        job.stages[stage].unfinished -= u32::from(outcome == TaskOutcome::Finished);
        activity.note_progress(now);
        if job.stages[stage].unfinished == 0 || job.live == 0 {
            self.queue_ready_stages(driver, work.job);
        }
    }

    fn requeue(&mut self, driver: &mut impl Driver, work: WorkId, pause: Duration) {
        if pause.is_zero() {
            return self.make_pending(driver, work);
        }
        let due = driver.now() + pause;
        self.delayed.insert((due, work));
        driver.set_timer(pause, BookTimer::Retry);
        driver.activity().expect_progress_at(due);
    }

    pub(super) fn release_delayed(&mut self, driver: &impl Driver) {
        while let Some(&(_, work)) = self.delayed.first().filter(|(due, _)| *due <= driver.now()) {
            self.delayed.pop_first();
            self.make_pending(driver, work);
        }
    }

    /// Puts a task that is neither placed nor pending back in the queue, unless its job has ended.
    fn make_pending(&mut self, driver: &impl Driver, work: WorkId) {
        let Some(job) = self.jobs.get_mut(work.job) else {
            return;
        };
        let stage = job.stage_of(work);
        job.stages[stage].put_back(work.index);
        if job.stages[stage].pending_count() == 1 {
            self.queue.insert(job, stage);
        }
        self.pending_count += 1;
        self.news.extend([News::Requeued(work), News::Queued(work.job)]);
        let pending = Record::TaskPending { job: work.job, task: work.index };
        driver.sink().emit_if_wanted(driver.now(), pending);
    }
}
