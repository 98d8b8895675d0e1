//! Coarse-grained mode: a Mesos task is a long-lived executor, and Spark's tasks run inside it.

use std::collections::{BTreeMap, BTreeSet};

use super::settings::{JobSettings, Settings};
use super::sizing::Pattern;
use super::{Failures, is_application_over, is_failure, sweep};
use crate::engine::Time;
use crate::frameworks::models::support::{Timers, agents_named, kill_stray};
use crate::frameworks::{Context, Counter, Framework, Plan};
use crate::machines::{TaskStatus, WorkId};
use crate::master::{Offer, Operation};
use crate::record::{AgentId, JobId, JobOutcome, Reason, RoleId, TaskId, TaskOutcome, TaskState};
use crate::resources::{Resources, Revocable};

pub struct Executor {
    pub agent: AgentId,
    role: RoleId,
    cores: u32,
    /// What its tasks leave of it.
    room: Resources,
    is_up: bool,
    tasks: BTreeSet<WorkId>,
    idle_timer: Option<u64>,
}

/// One of Spark's tasks in its executor.
pub struct Tenant {
    executor: TaskId,
    share: Resources,
    timer: Option<u64>,
}

pub enum Timer {
    TaskEnds(WorkId, TaskOutcome),
    Idle(TaskId),
    Backlog,
}

#[derive(Default)]
pub struct Coarse {
    pub(super) settings: Settings,
    pub(super) executors: BTreeMap<TaskId, Executor>,
    /// The executors that are up and may have room.
    open: BTreeSet<TaskId>,
    pub(super) starting: u32,
    cores: u32,
    pub(super) running: BTreeMap<WorkId, Tenant>,
    /// The latest task that waited, by which executors are sized when none does.
    pub(super) pattern: Option<Pattern>,
    pub(super) timers: Timers<Timer>,
    /// The most executors, and by how many dynamic allocation next raises that.
    pub(super) limit: u32,
    pub(super) step: u32,
    pub(super) backlog_timer: Option<u64>,
    pub(super) short_since: Option<Time>,
    failures: Failures,
    agent_failures: BTreeMap<AgentId, u32>,
    launched: u64,
    most_executors: usize,
}

impl Coarse {
    pub fn new(settings: &Settings) -> Self {
        let mut coarse = Self { settings: settings.clone(), ..Self::default() };
        coarse.reset_limit();
        coarse
    }

    fn cores_under_cap(&self) -> u32 {
        self.settings.max_cores.unwrap_or(u32::MAX) - self.cores
    }

    fn is_at_limit(&self) -> bool {
        self.pattern.is_none() || self.executors.len() >= self.limit as usize
    }

    fn launch_executor(&mut self, context: &mut Context<'_>, plan: &mut Plan) -> Option<()> {
        let (agent, jobs) = (plan.agent(), context.jobs());
        let is_excluded =
            self.agent_failures.get(&agent) >= Some(&self.settings.max_agent_failures);
        if self.is_at_limit() || is_excluded || self.waits_for_locality(context, agent) {
            return None;
        }
        let waiting = jobs.distinct_tasks().map(|(job, work)| Pattern::of(job, work));
        let (pattern, (cores, resources)) = waiting
            .chain(self.pattern.clone().filter(|_| !jobs.has_pending()))
            .filter(|pattern| {
                jobs.job(pattern.job).is_none_or(|job| job.allows(context.agent(agent)))
            })
            .find_map(|pattern| {
                let executor =
                    pattern.executor(context, plan, self.cores_under_cap(), &self.settings)?;
                Some((pattern, executor))
            })?;
        let task = context.worker_for(pattern.job, resources.clone());
        let executor = Executor {
            agent,
            role: plan.role(),
            cores,
            room: resources,
            is_up: false,
            tasks: BTreeSet::new(),
            idle_timer: None,
        };
        self.executors.insert(task.id(), executor);
        self.cores = self.cores.saturating_add(cores);
        self.starting += 1;
        self.launched += 1;
        self.most_executors = self.most_executors.max(self.executors.len());
        context.add(plan, Operation::Launch(task));
        Some(())
    }

    fn begin_task(&mut self, context: &mut Context<'_>, id: TaskId) -> Option<()> {
        let executor = self.executors.get_mut(&id)?;
        let tasks = context.jobs().distinct_tasks();
        let (work, share) =
            tasks.filter(|(job, _)| job.role() == executor.role).find_map(|(job, work)| {
                let tenure = if job.revocable() == Revocable::Never {
                    Revocable::Never
                } else {
                    Revocable::Prefer
                };
                let share = executor.room.find(job.request(work), tenure)?;
                job.allows(context.agent(executor.agent)).then_some((work, share))
            })?;
        executor.room -= &share;
        executor.tasks.insert(work);
        self.timers.cancel(&mut executor.idle_timer);
        context.begin_in(work, executor.agent, &share);
        let timer = context.fate(work).map(|(after, outcome)| {
            self.timers.set(context, after, Timer::TaskEnds(work, outcome))
        });
        self.running.insert(work, Tenant { executor: id, share, timer });
        Some(())
    }

    /// Deals the pending tasks round the executors, and sees to those that are left empty.
    fn dispatch(&mut self, context: &mut Context<'_>) {
        let jobs = context.jobs();
        if let Some(work) = jobs.next_tasks().next() {
            self.pattern = jobs.job(work.job()).map(|job| Pattern::of(job, work));
        }
        let candidates = std::mem::take(&mut self.open);
        let mut turns = Vec::from_iter(candidates.iter().copied());
        while !turns.is_empty() {
            turns.retain(|&id| self.begin_task(context, id).is_some());
        }
        for id in candidates {
            let Some(executor) =
                self.executors.get_mut(&id).filter(|executor| executor.tasks.is_empty())
            else {
                continue;
            };
            if context.jobs().has_pending() {
                // It suits no task that waits, and keeps the cap from one that would.
                self.release(context, id);
                context.revive();
            } else if let Some(dynamic) =
                self.settings.dynamic.filter(|_| executor.idle_timer.is_none())
            {
                executor.idle_timer =
                    Some(self.timers.set(context, dynamic.idle_timeout, Timer::Idle(id)));
            }
        }
        self.follow_backlog(context);
    }

    fn vacate(&mut self, work: WorkId) {
        let Some(mut tenant) = self.running.remove(&work) else {
            return;
        };
        self.timers.cancel(&mut tenant.timer);
        if let Some(executor) = self.executors.get_mut(&tenant.executor) {
            executor.room += &tenant.share;
            executor.tasks.remove(&work);
            self.open.insert(tenant.executor);
        }
    }

    fn end_task(&mut self, context: &mut Context<'_>, work: WorkId, outcome: TaskOutcome) {
        self.vacate(work);
        // However an executor is lost, Spark counts that against each of its tasks.
        let retry = match outcome {
            TaskOutcome::Finished => None,
            _ => self.failures.judge(work, outcome, &self.settings),
        };
        context.end(work, outcome, retry);
        self.failures.fail_aborted_job(context);
    }

    fn remove(&mut self, id: TaskId) -> Option<Executor> {
        let mut executor = self.executors.remove(&id)?;
        self.timers.cancel(&mut executor.idle_timer);
        self.cores = self.cores.saturating_sub(executor.cores);
        self.starting -= u32::from(!executor.is_up);
        Some(executor)
    }

    fn release(&mut self, context: &mut Context<'_>, id: TaskId) {
        if self.remove(id).is_some() {
            context.kill(id);
        }
    }

    fn lose_executor(
        &mut self,
        context: &mut Context<'_>,
        status: &TaskStatus,
        outcome: TaskOutcome,
    ) {
        let Some(executor) = self.remove(status.task) else {
            return;
        };
        let is_own_fault =
            matches!(status.reason, Some(Reason::InvalidOffers | Reason::FrameworkRemoved));
        if !is_own_fault && (is_failure(outcome) || outcome == TaskOutcome::Lost) {
            *self.agent_failures.entry(executor.agent).or_default() += 1;
        }
        if let Some(pattern) = self.pattern.as_ref().filter(|_| outcome == TaskOutcome::Error) {
            context.end_job(pattern.job, JobOutcome::Failed);
        }
        executor.tasks.into_iter().for_each(|work| self.end_task(context, work, outcome));
        context.revive();
    }
}

impl Framework for Coarse {
    fn offers(&mut self, context: &mut Context<'_>, offers: &[Offer]) {
        if self.is_at_limit() {
            return offers.iter().for_each(|offer| context.decline(offer));
        }
        let settings = self.settings.clone();
        for plan in sweep(context, offers, &settings, |context, plan| {
            self.launch_executor(context, plan).is_some()
        }) {
            if plan.is_empty() && self.cores_under_cap() == 0 {
                context.submit_refusing(plan, settings.reject_duration);
            } else {
                context.submit(plan);
            }
        }
    }

    fn job_submitted(&mut self, context: &mut Context<'_>, job: JobId) {
        let settings = context.jobs().job(job).and_then(|job| job.settings::<JobSettings>());
        if let Some(names) = settings.and_then(|settings| settings.preferred_hosts.clone()) {
            agents_named(context, "preferred_hosts", &names);
        }
    }

    fn work_queued(&mut self, context: &mut Context<'_>, _: JobId) {
        self.open.extend(
            self.executors.iter().filter(|(_, executor)| executor.is_up).map(|(&id, _)| id),
        );
        self.dispatch(context);
    }

    fn job_ended(&mut self, context: &mut Context<'_>, job: JobId) {
        self.failures.counts.remove(&job);
        let left: Vec<_> = self.running.range(WorkId::all_of(job)).map(|(work, _)| *work).collect();
        left.into_iter().for_each(|work| self.vacate(work));
        if !is_application_over(context, &self.settings) {
            return self.dispatch(context);
        }
        if !self.executors.is_empty() && self.cores_under_cap() == 0 {
            // The next application would be a new framework, with no filters.
            context.revive();
        }
        Vec::from_iter(self.executors.keys().copied())
            .into_iter()
            .for_each(|id| self.release(context, id));
        self.timers.cancel(&mut self.backlog_timer);
        self.agent_failures.clear();
        (self.pattern, self.short_since) = (None, None);
        self.reset_limit();
    }

    fn status(&mut self, context: &mut Context<'_>, status: &TaskStatus) {
        let Some(executor) = self.executors.get_mut(&status.task) else {
            return kill_stray(context, status);
        };
        if let Some(outcome) = status.outcome() {
            self.lose_executor(context, status, outcome);
        } else if status.state == TaskState::Running && !executor.is_up {
            executor.is_up = true;
            self.starting -= 1;
            self.open.insert(status.task);
        }
        self.dispatch(context);
    }

    fn timer(&mut self, context: &mut Context<'_>, token: u64) {
        let least = self.settings.dynamic.map_or(0, |dynamic| dynamic.min) as usize;
        match self.timers.take(token) {
            Some(Timer::TaskEnds(work, outcome)) => self.end_task(context, work, outcome),
            Some(Timer::Backlog) => self.raise_limit(context),
            Some(Timer::Idle(id)) if self.executors.len() > least => {
                self.release(context, id);
                self.limit = self.limit.min(self.executors.len() as u32);
                context.revive();
            }
            Some(Timer::Idle(_)) | None => return,
        }
        self.dispatch(context);
    }

    fn wants_offers(&self, _: &Context<'_>) -> bool {
        !self.is_at_limit() && self.cores_under_cap() >= self.settings.executor_cores.unwrap_or(1)
    }

    fn counters(&self, _: &Context<'_>) -> Vec<Counter> {
        vec![
            Counter::total("executors_launched", self.launched as f64),
            Counter::total("most_executors", self.most_executors as f64),
        ]
    }
}
