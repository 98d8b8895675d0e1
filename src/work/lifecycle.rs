//! How jobs enter the book, move from stage to stage, and leave it.

use std::sync::Arc;

use super::stage::lay_out;
use super::{BookTimer, Driver, Job, JobBook, JobKind, News};
use crate::engine::{Duration, Stream};
use crate::record::{JobId, JobOutcome, Record, RoleId, TaskOutcome};
use crate::resources::Revocable;
use crate::workload;

/// A job as it comes to its book.
pub struct Submission {
    pub kind: Arc<JobKind>,
    pub role: RoleId,
    pub spec: workload::Job,
    pub draw_key: u64,
    /// What it counts against the memory budget.
    pub bytes: u64,
}

impl JobBook {
    pub(crate) fn submit(&mut self, driver: &mut impl Driver, submission: Submission) -> JobId {
        let Submission { kind, role, spec, draw_key, bytes } = submission;
        let (id, now) = (driver.activity().next_job_id(), driver.now());
        let (stages, time_alone) = lay_out(spec.stages);
        let job = Job {
            id,
            role,
            revocable: kind.rules.revocable.unwrap_or(self.settings.revocable),
            submitted: now,
            priority: spec.priority,
            production: spec.production,
            estimate: spec.estimate,
            columns: spec.columns,
            time_alone,
            rank: self.settings.order.rank(spec.estimate.or(time_alone), spec.priority),
            draw_key,
            bytes,
            stages,
            tasks: Default::default(),
            live: 0,
            spreads: vec![Default::default(); kind.rules.constraints.len()],
            kind,
        };
        driver.emit(Record::JobSubmitted {
            job: id,
            framework: self.settings.framework,
            role,
            kind: job.kind.id,
            label: spec.label.as_deref(),
            tasks: job.task_count(),
            time_alone,
        });
        if let Some(patience) = &job.kind.rules.cancel_after {
            let after = patience.sample(&mut Stream::new(draw_key, &["cancel"]));
            driver.set_timer(after, BookTimer::Cancel(id));
            driver.activity().expect_progress_at(now + after);
        }
        driver.activity().finite_jobs += u64::from(time_alone.is_some());
        driver.activity().memory_mut().add_job(bytes);
        driver.activity().note_progress(now);
        self.jobs.insert(job);
        self.news.push_back(News::Submitted(id));
        self.queue_ready_stages(driver, id);
        id
    }

    /// Acts on a timer that the book has set.
    pub(crate) fn fire(&mut self, driver: &mut impl Driver, timer: BookTimer) {
        match timer {
            BookTimer::Retry => self.release_delayed(driver),
            BookTimer::Cancel(job) => self.end_job(driver, job, JobOutcome::Cancelled),
        }
    }

    /// Queues the stages whose predecessors have finished, and ends the job if nothing is left.
    pub(super) fn queue_ready_stages(&mut self, driver: &mut impl Driver, id: JobId) {
        let Some(job) = self.jobs.get_mut(id) else {
            return;
        };
        let mut is_news = false;
        for index in 0..job.stages.len() {
            let stage = &job.stages[index];
            let is_unfinished = |&earlier: &u32| job.stages[earlier as usize].unfinished > 0;
            if stage.is_queued() || stage.spec.after.iter().any(is_unfinished) {
                continue;
            }
            let count = stage.spec.tasks;
            driver.emit(Record::TasksQueued {
                job: id,
                first: stage.first,
                count,
                resources: &stage.spec.resources,
                firm: job.revocable != Revocable::Only,
                work: stage.total_and_longest().map(|(total, _)| total),
            });
            job.stages[index].queue(driver.now());
            job.live += count;
            self.pending_count += u64::from(count);
            driver.activity().note_queued(count);
            if count > 0 {
                self.queue.insert(job, index);
                is_news = true;
            }
        }
        if is_news {
            self.news.push_back(News::Queued(id));
        } else if job.live == 0 {
            let is_done = job.finished_count() == job.task_count();
            let outcome = if is_done { JobOutcome::Finished } else { JobOutcome::Failed };
            self.end_job(driver, id, outcome);
        }
    }

    /// Corrects the time that a job needs alone. A job that never ends keeps having none.
    pub(crate) fn set_time_alone(&mut self, id: JobId, time: Duration) {
        if let Some(alone) = self.jobs.get_mut(id).and_then(|job| job.time_alone.as_mut()) {
            *alone = time;
        }
    }

    /// Ends a job now: its placed tasks are killed, and its waiting ones dropped.
    pub(crate) fn end_job(&mut self, driver: &mut impl Driver, id: JobId, outcome: JobOutcome) {
        let Some(job) = self.jobs.remove(id) else {
            return;
        };
        let (now, framework, mut waiting) = (driver.now(), self.settings.framework, job.live);
        for (work, placement) in job.placed() {
            if let Some(launch) = placement.task {
                driver.kill(launch);
            }
            if let Some(since) = placement.running_since {
                let lost = if outcome == JobOutcome::Failed { now - since } else { Duration::ZERO };
                let attempt =
                    &job.attempt(framework, work.index, job.stage(work), &job.tasks[&work.index]);
                let outcome = TaskOutcome::Killed;
                driver.emit(Record::TaskStopped { attempt, outcome, requeued: false, lost });
                waiting -= 1;
            }
        }
        job.each_live_attempt(framework, |attempt, count| {
            if attempt.run.is_none() {
                driver.emit(Record::TasksUnfinished { attempt, count, dropped: true });
            }
        });
        for (index, stage) in job.stages.iter().enumerate() {
            if stage.pending_count() > 0 {
                self.pending_count -= u64::from(stage.pending_count());
                self.queue.remove(&job, index);
            }
        }
        driver.emit(Record::JobEnded { job: id, outcome, time_alone: job.time_alone });
        driver.job_ended(job.id, job.kind.id);
        let activity = driver.activity();
        activity.waiting_tasks -= u64::from(waiting);
        activity.finite_jobs -= u64::from(job.time_alone.is_some());
        activity.memory_mut().remove_job(job.bytes, job.tasks.len());
        activity.note_progress(now);
        self.news.push_back(News::Ended(id));
    }
}
