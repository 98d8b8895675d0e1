//! How jobs and their tasks move through the book, and the records that this leaves.

use super::book::News;
use super::context::Timer;
use super::job::{Tracked, lay_out};
use super::rules::Recovery;
use super::settings::Order;
use super::{Context, Job, Placement, Retry, Stop, Submission};
use crate::engine::{Duration, Stream};
use crate::master::{Call, TaskState, TaskStatus, WorkId};
use crate::record::{AgentId, JobId, JobOutcome, Record, TaskId, TaskOutcome};
use crate::resources::{Resources, Revocable};

/// Room for up to so many tasks is made when a job's first is placed.
const TASKS_FORESEEN: u32 = 64;

impl Context<'_> {
    pub(super) fn enter(&mut self, Submission { kind, role, spec, draw_key }: Submission) -> JobId {
        let id = self.outbox.next_job();
        let (stages, time_alone) = lay_out(spec.stages);
        let job = Job {
            id,
            role,
            revocable: kind.rules.revocable.unwrap_or(self.profile.settings.revocable),
            submitted: self.now(),
            priority: spec.priority,
            production: spec.production,
            estimate: spec.estimate,
            time_alone,
            rank: match self.profile.settings.order {
                Order::Fifo => 0,
                Order::Shortest => spec
                    .estimate
                    .or(time_alone)
                    .map_or(i64::MAX, |time| time.min(Duration::LONGEST).as_micros() as i64),
                Order::Priority => -i64::from(spec.priority),
            },
            draw_key,
            stages,
            tasks: Default::default(),
            live: 0,
            spreads: vec![Default::default(); kind.rules.constraints.len()],
            kind,
        };
        let (framework, kind, label) = (self.profile.id, job.kind.id, spec.label.as_deref());
        self.emit(Record::JobSubmitted {
            job: id,
            framework,
            role,
            kind,
            label,
            tasks: job.task_count(),
            time_alone,
        });
        if let Some(patience) = &job.kind.rules.cancel_after {
            let after = patience.sample(&mut Stream::new(draw_key, &["cancel"]));
            self.set_own_timer(after, Timer::Cancel, id.number());
            self.expect_progress(after);
        }
        self.outbox.activity.finite_jobs += u64::from(time_alone.is_some());
        self.book.jobs.insert(job);
        self.book.news.push_back(News::Submitted(id));
        self.note_progress();
        self.queue_ready_stages(id);
        id
    }

    /// Queues the stages whose predecessors have finished, and ends the job if nothing is left.
    fn queue_ready_stages(&mut self, id: JobId) {
        let Some(job) = self.book.jobs.get_mut(id) else {
            return;
        };
        let mut is_news = false;
        for index in 0..job.stages.len() {
            let stage = &job.stages[index];
            if stage.is_queued
                || stage
                    .spec
                    .after
                    .iter()
                    .any(|&earlier| job.stages[earlier as usize].unfinished > 0)
            {
                continue;
            }
            let (first, count, resources) = (stage.first, stage.spec.tasks, &stage.spec.resources);
            let (firm, work) = (
                job.revocable != Revocable::Only,
                stage.total_and_longest().map(|(total, _)| total),
            );
            self.cluster.sink().emit(
                self.cluster.now(),
                Record::TasksQueued { job: id, first, count, resources, firm, work },
            );
            job.stages[index].is_queued = true;
            job.live += count;
            self.book.pending_count += u64::from(count);
            let activity = &mut self.outbox.activity;
            activity.waiting_tasks += u64::from(count);
            activity.most_waiting_tasks = activity.most_waiting_tasks.max(activity.waiting_tasks);
            if count > 0 {
                self.book.queue.insert(job, index);
                is_news = true;
            }
        }
        if is_news {
            self.book.news.push_back(News::Queued(id));
        } else if job.live == 0 {
            let outcome = if job.finished_count() == job.task_count() {
                JobOutcome::Finished
            } else {
                JobOutcome::Failed
            };
            self.end_job(id, outcome);
        }
    }

    /// Takes a pending task for an agent, or one assigned to it, and gives the number of this attempt.
    pub(super) fn claim(
        &mut self,
        work: WorkId,
        agent: AgentId,
        task: Option<TaskId>,
    ) -> Option<u32> {
        let job = self.book.jobs.get_mut(work.job)?;
        if !job.is_pending(work) {
            let tracked = job.tasks.get_mut(&work.index)?;
            let placement = tracked.placement.as_mut();
            placement.filter(|place| place.is_only_assigned() && place.agent == agent)?.task = task;
            return Some(tracked.attempts);
        }
        let stage = job.stage_of(work);
        job.stages[stage].take(work.index);
        self.book.pending_count -= 1;
        if job.stages[stage].pending_count() == 0 {
            self.book.queue.remove(job, stage);
        }
        for (constraint, spread) in job.kind.rules.constraints.iter().zip(&mut job.spreads) {
            constraint.count_in(self.cluster.agent_info(agent), spread);
        }
        if job.tasks.capacity() == 0 {
            job.tasks.reserve_exact(job.live.min(TASKS_FORESEEN) as usize);
        }
        let tracked = job.tasks.entry(work.index).or_default();
        tracked.placement = Some(Placement { agent, task, running_since: None });
        tracked.attempts += 1;
        self.cluster.sink().emit_if_wanted(
            self.cluster.now(),
            Record::TaskPlaced { job: work.job, task: work.index, launch: task },
        );
        Some(tracked.attempts)
    }

    pub(super) fn note_reliance_on_executor(&mut self, work: WorkId) {
        if let Some(tracked) =
            self.book.jobs.get_mut(work.job).and_then(|job| job.tasks.get_mut(&work.index))
        {
            tracked.relies_on_executor = true;
        }
    }

    pub(super) fn mark_running(&mut self, work: WorkId, resources: &Resources) {
        let now = self.now();
        let Some(job) = self.book.jobs.get_mut(work.job) else {
            return;
        };
        let placement =
            job.tasks.get_mut(&work.index).and_then(|tracked| tracked.placement.as_mut());
        let Some(placement) = placement.filter(|placement| placement.running_since.is_none())
        else {
            return;
        };
        placement.running_since = Some(now);
        let agent = placement.agent;
        self.cluster
            .sink()
            .emit(now, Record::TaskStarted { job: work.job, task: work.index, agent, resources });
        let activity = &mut self.outbox.activity;
        activity.waiting_tasks -= 1;
        activity.expected_until =
            activity.expected_until.max(now + job.run_time(work).unwrap_or_default());
    }

    /// Takes a status into the book. Gives the attempt's end if this is it, for the model to judge.
    pub(super) fn take_status(&mut self, status: &TaskStatus) -> Option<Stop> {
        let work = status.work?;
        let tracked = self.book.job(work.job).and_then(|job| job.tasks.get(&work.index));
        let placement = tracked
            .and_then(|tracked| tracked.placement)
            .filter(|placement| placement.task == Some(status.task));
        let (Some(tracked), Some(placement)) = (tracked, placement) else {
            // It came back with its agent after it was replaced or given up.
            if status.state == TaskState::Running {
                self.outbox.calls.push(Call::Kill(status.task));
            }
            return None;
        };
        let wanted = tracked.kill_is_wanted;
        if status.state == TaskState::Running {
            self.mark_running(work, &status.resources);
        }
        let outcome = status.outcome()?;
        Some(Stop {
            work,
            outcome,
            ran: placement.running_since.map(|since| self.now() - since),
            wanted,
        })
    }

    /// What the job's `on_preempt`, `on_lost` and `retries` say of an attempt's end.
    pub fn usual_retry(&self, stop: &Stop) -> Retry {
        let job = self.book.job(stop.work.job);
        let Some((rules, tracked)) =
            job.and_then(|job| Some((&job.kind.rules, job.tasks.get(&stop.work.index)?)))
        else {
            return Retry::Never;
        };
        let pause = || Retry::After(rules.retry_pause(tracked.retries));
        match stop.outcome {
            _ if stop.wanted => Retry::Never,
            TaskOutcome::Preempted if rules.on_preempt != Recovery::Drop => {
                Retry::After(Duration::ZERO)
            }
            TaskOutcome::Error if tracked.relies_on_executor => Retry::After(Duration::ZERO),
            TaskOutcome::Lost if stop.ran.is_none() => Retry::After(Duration::ZERO),
            TaskOutcome::Lost | TaskOutcome::Killed if rules.on_lost != Recovery::Drop => pause(),
            TaskOutcome::Failed if tracked.failures < rules.retries => pause(),
            _ => Retry::Never,
        }
    }

    pub(super) fn close_attempt(&mut self, stop: &Stop, retry: Retry) {
        let (now, Stop { work, outcome, ran, wanted }) = (self.now(), *stop);
        let Some(job) = self.book.jobs.get_mut(work.job) else {
            return;
        };
        let Some(tracked) = job.tasks.get_mut(&work.index) else {
            return;
        };
        let Some(placement) = tracked.placement.take() else {
            return;
        };
        for (constraint, spread) in job.kind.rules.constraints.iter().zip(&mut job.spreads) {
            constraint.count_out(self.cluster.agent_info(placement.agent), spread);
        }
        let rules = &job.kind.rules;
        let progress = tracked.progress + ran.unwrap_or_default();
        let kept = match outcome {
            _ if retry == Retry::Never => Duration::ZERO,
            TaskOutcome::Preempted => rules.kept(rules.on_preempt, progress).max(tracked.saved),
            TaskOutcome::Lost | TaskOutcome::Killed => {
                rules.kept(rules.on_lost, progress).max(tracked.saved)
            }
            _ => tracked.saved,
        };
        let kept = if ran.is_none() && retry != Retry::Never { tracked.progress } else { kept };
        let lost = if wanted || outcome == TaskOutcome::Finished {
            Duration::ZERO
        } else {
            progress - kept
        };
        let requeued = retry != Retry::Never;
        self.cluster.sink().emit(
            now,
            Record::TaskStopped { job: work.job, task: work.index, outcome, requeued, lost },
        );
        let activity = &mut self.outbox.activity;
        activity.waiting_tasks =
            activity.waiting_tasks + u64::from(requeued) - u64::from(ran.is_none());

        if let Retry::After(pause) = retry {
            let is_fault = outcome != TaskOutcome::Preempted && ran.is_some();
            *tracked = Tracked {
                is_delayed: true,
                progress: kept,
                saved: tracked.saved,
                failures: tracked.failures + u32::from(outcome == TaskOutcome::Failed),
                retries: tracked.retries + u32::from(is_fault),
                attempts: tracked.attempts,
                ..Tracked::default()
            };
            activity.restarts_since_progress += 1;
            return self.requeue(work, pause);
        }
        job.tasks.swap_remove(&work.index);
        job.live -= 1;
        let stage = job.stage_of(work);
        job.stages[stage].unfinished -= u32::from(outcome == TaskOutcome::Finished);
        let may_move_on = job.stages[stage].unfinished == 0 || job.live == 0;
        self.note_progress();
        if may_move_on {
            self.queue_ready_stages(work.job);
        }
    }

    fn requeue(&mut self, work: WorkId, pause: Duration) {
        if pause.is_zero() {
            return self.make_pending(work);
        }
        self.book.delayed.insert((self.now() + pause, work));
        self.set_own_timer(pause, Timer::Retry, 0);
        self.expect_progress(pause);
    }

    pub(super) fn release_delayed(&mut self) {
        while let Some(&(_, work)) = self.book.delayed.first().filter(|(due, _)| *due <= self.now())
        {
            self.book.delayed.pop_first();
            self.make_pending(work);
        }
    }

    pub(super) fn make_pending(&mut self, work: WorkId) {
        let Some(job) = self.book.jobs.get_mut(work.job) else {
            return;
        };
        if !job
            .tasks
            .get_mut(&work.index)
            .is_some_and(|tracked| std::mem::take(&mut tracked.is_delayed))
        {
            return;
        }
        let stage = job.stage_of(work);
        job.stages[stage].returned.insert(work.index);
        if job.stages[stage].pending_count() == 1 {
            self.book.queue.insert(job, stage);
        }
        self.book.pending_count += 1;
        self.book.news.push_back(News::Queued(work.job));
        let (job, task) = (work.job, work.index);
        let sink = self.cluster.sink();
        sink.emit_if_wanted(self.now(), Record::TaskPending { job, task });
    }

    /// Ends a job now: its placed tasks are killed, and its waiting ones dropped.
    pub fn end_job(&mut self, id: JobId, outcome: JobOutcome) {
        let Some(job) = self.book.jobs.remove(id) else {
            return;
        };
        let mut waiting = job.live;
        for (work, placement) in job.placed() {
            self.outbox.calls.extend(placement.task.map(Call::Kill));
            if let Some(since) = placement.running_since {
                let lost =
                    if outcome == JobOutcome::Failed { self.now() - since } else { Duration::ZERO };
                self.emit(Record::TaskStopped {
                    job: id,
                    task: work.index,
                    outcome: TaskOutcome::Killed,
                    requeued: false,
                    lost,
                });
                waiting -= 1;
            }
        }
        for (index, stage) in
            job.stages.iter().enumerate().filter(|(_, stage)| stage.pending_count() > 0)
        {
            self.book.pending_count -= u64::from(stage.pending_count());
            self.book.queue.remove(&job, index);
        }
        self.emit(Record::JobEnded { job: id, outcome });
        self.outbox.activity.waiting_tasks -= u64::from(waiting);
        self.outbox.activity.finite_jobs -= u64::from(job.time_alone.is_some());
        self.outbox.ended_jobs.push((self.profile.id, job.kind.id));
        self.book.news.push_back(News::Ended(id));
        self.note_progress();
    }

    fn note_progress(&mut self) {
        let activity = &mut self.outbox.activity;
        activity.expected_until = activity.expected_until.max(self.cluster.now());
        activity.restarts_since_progress = 0;
    }

    fn emit(&self, record: Record<'_>) {
        self.cluster.sink().emit(self.now(), record);
    }
}
