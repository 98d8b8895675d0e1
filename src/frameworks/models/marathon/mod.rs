//! `marathon`: keeps apps at their number of instances, with backoff and launch tokens.

mod backoff;
mod residents;
mod settings;

use std::collections::{BTreeMap, BTreeSet};

use super::support::Timers;
use crate::engine::{Duration, Time};
use crate::frameworks::{Context, Counter, Framework, Plan, Retry, Stop};
use crate::machines::{TaskStatus, WorkId};
use crate::master::Offer;
use crate::record::{AgentId, JobId, JobOutcome, TaskId, TaskOutcome, TaskState};
use crate::work::Cursor;
use backoff::Backoff;
use residents::Residents;
use settings::{JobSettings, Settings};

/// The filter on an offer that only lacked a launch token.
const SHORT_REFUSAL: Duration = Duration::from_secs(5);

enum Timer {
    Revive,
    BackoffEnds(JobId),
    LaunchTimesOut(TaskId),
    ReservationTimesOut(WorkId),
    ScaleDown(JobId, u32),
}

#[derive(Default)]
pub struct Marathon {
    settings: Settings,
    timers: Timers<Timer>,
    backoffs: BTreeMap<JobId, Backoff>,
    /// The instance that has just ended and is replaced. Its status comes next.
    replaced: Option<WorkId>,
    /// The tasks that are launched and do not run yet, with their timers.
    unconfirmed: BTreeMap<TaskId, u64>,
    /// Instances that are being killed to scale their app down.
    leaving: BTreeSet<WorkId>,
    residents: Residents,
    /// The period of `token_refresh`, and the tokens that are out in it.
    tokens_spent: (u64, u32),
    revives_left: u32,
    revive_is_set: bool,
    last_revive: Option<Time>,
    revives: u64,
    backoff_count: u64,
}

fn settings_of<'a>(context: &'a Context<'_>, job: JobId) -> Option<&'a JobSettings> {
    context.jobs().job(job)?.settings()
}

impl Marathon {
    fn has_token(&mut self, now: Time) -> bool {
        let period = now.as_micros() / self.settings.token_refresh.as_micros();
        if self.tokens_spent.0 != period {
            self.tokens_spent = (period, 0);
        }
        self.tokens_spent.1 < self.settings.launch_tokens
    }

    fn note_launch(&mut self, context: &mut Context<'_>, task: TaskId) {
        self.tokens_spent.1 += 1;
        let timer =
            self.timers.set(context, self.settings.launch_timeout, Timer::LaunchTimesOut(task));
        self.unconfirmed.insert(task, timer);
    }

    /// Lets the apps take turns, one instance each.
    fn fill(&mut self, context: &mut Context<'_>, plan: &mut Plan, mut room: u32) {
        while room > 0 && context.next_fit(plan).is_some() {
            let before = room;
            let mut cursor = Cursor::default();
            while let Some(work) = context
                .jobs()
                .next_fitting(&mut cursor, |_, work| context.fit(plan, work).is_some())
            {
                if room == 0 || !self.has_token(context.now()) {
                    return;
                }
                if self.is_backing_off(work.job()) {
                    continue;
                }
                if settings_of(context, work.job()).is_some_and(|app| app.volume.is_some()) {
                    room -= u32::from(self.reserve(context, plan, work).is_some());
                } else if let Some(task) = context.place(plan, work) {
                    self.note_launch(context, task);
                    room -= 1;
                }
            }
            if room == before {
                return;
            }
        }
    }

    fn revive(&mut self, context: &mut Context<'_>) {
        self.revive_is_set = self.revives_left > 0 && self.wants_offers(context);
        if self.revive_is_set {
            context.revive();
            self.revives += 1;
            self.revives_left -= 1;
            self.last_revive = Some(context.now());
            self.timers.set(context, self.settings.revive_interval, Timer::Revive);
        }
    }

    fn scale_down(&mut self, context: &mut Context<'_>, id: JobId, to: u32) {
        if to == 0 {
            return context.end_job(id, JobOutcome::Cancelled);
        }
        let Some(job) = context.jobs().job(id) else {
            return;
        };
        let mut instances: Vec<_> = job.pending().map(|work| (Time::NEVER, work, None)).collect();
        let placed = job.placed().filter(|(work, _)| !self.leaving.contains(work));
        instances.extend(
            placed.map(|(work, place)| {
                (place.running_since.unwrap_or(Time::NEVER), work, place.task)
            }),
        );
        instances.sort_unstable();
        for &(_, work, task) in instances.iter().skip(to as usize) {
            self.residents.retire(work);
            if task.is_some() {
                self.leaving.insert(work);
                context.give_up(work);
            } else {
                // Only a task that has a place can be ended.
                if let Some(any) = context.agents().next() {
                    context.assign(work, any);
                }
                context.end(work, TaskOutcome::Killed, Some(Retry::Never));
            }
        }
    }
}

impl Framework for Marathon {
    fn offers(&mut self, context: &mut Context<'_>, offers: &[Offer]) {
        for offer in offers {
            let mut plan = Plan::new(offer);
            let launched = self.serve_residents(context, &mut plan);
            self.fill(context, &mut plan, self.settings.max_tasks_per_offer - launched);
            if plan.is_empty() && !self.has_token(context.now()) && self.wants_offers(context) {
                context.submit_refusing(plan, SHORT_REFUSAL.min(context.refuse()));
            } else {
                context.submit(plan);
            }
        }
    }

    fn job_submitted(&mut self, context: &mut Context<'_>, job: JobId) {
        let steps = settings_of(context, job).map(|app| app.scale_down.clone());
        for step in steps.into_iter().flatten() {
            self.timers.await_progress(context, step.after, Timer::ScaleDown(job, step.to));
        }
    }

    fn work_queued(&mut self, context: &mut Context<'_>, job: JobId) {
        self.residents.send_home(context, job);
        self.offers_wanted(context);
    }

    fn job_ended(&mut self, context: &mut Context<'_>, job: JobId) {
        self.reset_backoff(job);
        while let Some(&work) = self.leaving.range(WorkId::all_of(job)).next() {
            self.leaving.remove(&work);
        }
        if self.residents.wipe(job) {
            self.offers_wanted(context);
        }
    }

    fn retry(&mut self, context: &mut Context<'_>, stop: &Stop) -> Retry {
        let job = stop.work.job();
        let is_replaced = match stop.outcome {
            _ if stop.wanted => false,
            TaskOutcome::Finished => {
                settings_of(context, job).is_some_and(|app| app.replace_finished)
            }
            TaskOutcome::Failed => true,
            _ => context.usual_retry(stop) != Retry::Never,
        };
        if !is_replaced {
            self.residents.retire(stop.work);
            return Retry::Never;
        }
        self.replaced = Some(stop.work);
        Retry::After(Duration::ZERO)
    }

    fn status(&mut self, context: &mut Context<'_>, status: &TaskStatus) {
        let is_current = |work: &WorkId| {
            context.jobs().placement(*work).is_some_and(|place| place.task == Some(status.task))
        };
        if let Some(work) = self.replaced.take().or(status.work.filter(is_current)) {
            self.update_backoff(context, work.job(), status);
        }
        if let Some(work) = status.work.filter(|_| status.state == TaskState::Running) {
            self.residents.note_running(work);
        }
        if status.state != TaskState::Starting
            && let Some(timer) = self.unconfirmed.remove(&status.task)
        {
            self.timers.take(timer);
            let given_back = u32::from(status.state == TaskState::Running);
            self.tokens_spent.1 = self.tokens_spent.1.saturating_sub(given_back);
        }
    }

    fn timer(&mut self, context: &mut Context<'_>, token: u64) {
        match self.timers.take(token) {
            Some(Timer::Revive) => self.revive(context),
            Some(Timer::BackoffEnds(job)) => self.end_delay(context, job),
            Some(Timer::LaunchTimesOut(task)) => context.kill(task),
            Some(Timer::ReservationTimesOut(work)) => self.time_out_reservation(context, work),
            Some(Timer::ScaleDown(job, to)) => self.scale_down(context, job, to),
            None => {}
        }
    }

    fn wants_offers(&self, context: &Context<'_>) -> bool {
        let mut waiting = context.jobs().next_tasks().chain(self.residents.waiting());
        self.residents.has_leftovers() || waiting.any(|work| !self.is_backing_off(work.job()))
    }

    fn unsuitable_agents(&self, context: &Context<'_>, work: WorkId) -> Vec<AgentId> {
        if self.is_backing_off(work.job()) { context.agents().collect() } else { Vec::new() }
    }

    fn offers_wanted(&mut self, context: &mut Context<'_>) {
        self.revives_left = self.settings.revive_repetitions;
        if !std::mem::replace(&mut self.revive_is_set, true) {
            let due =
                self.last_revive.map_or(Time::ZERO, |last| last + self.settings.revive_interval);
            self.timers.set(context, due - context.now(), Timer::Revive);
        }
    }

    fn counters(&self, _: &Context<'_>) -> Vec<Counter> {
        vec![
            Counter::total("revives", self.revives as f64),
            Counter::total("backoffs", self.backoff_count as f64),
            Counter::total("reservations", self.residents.made as f64),
        ]
    }
}
