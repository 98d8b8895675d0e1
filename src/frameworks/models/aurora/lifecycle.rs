//! A task from its launch on: its states, their timeout, kills, and its replacement.

use super::hosts::{Placed, State};
use super::need::Amounts;
use super::settings::AuroraJobSettings;
use super::{Aurora, Timer};
use crate::frameworks::{Context, Retry, Stop};
use crate::machines::{TaskStatus, WorkId};
use crate::record::{AgentId, Reason, TaskId, TaskOutcome, TaskState};
use crate::resources::Resources;

/// What a task inherits from its ancestors.
#[derive(Clone, Copy, Default)]
pub struct History {
    /// How many in a row flapped.
    pub flaps: u32,
    failures: u32,
}

impl Aurora {
    /// Notes a task that was given to an agent, where it and its executor hold `held`.
    pub(super) fn track(
        &mut self,
        context: &mut Context<'_>,
        task: TaskId,
        work: WorkId,
        agent: AgentId,
        held: &Resources,
    ) {
        let Some(account) = self.accounts.get_mut(&work.job()) else {
            return;
        };
        account.placed.insert(work, task);
        let held = held.firm();
        let placed = Placed {
            task,
            work,
            precedence: account.precedence,
            amounts: Amounts::of(&held),
            held,
            state: State::Assigned,
            changed_at: context.now(),
            kill_retries: 0,
        };
        self.hosts.add_task(agent, placed);
        self.watch(context, task);
    }

    pub(super) fn enter_state(&mut self, context: &mut Context<'_>, task: TaskId, state: State) {
        let now = context.now();
        self.hosts.change_task(task, |placed| (placed.state, placed.changed_at) = (state, now));
        if state != State::Started {
            self.watch(context, task);
        }
    }

    /// All timeouts are of one length, so one timer serves them in turn.
    fn watch(&mut self, context: &mut Context<'_>, task: TaskId) {
        let timeout = self.settings.transient_task_state_timeout;
        if self.watched.is_empty() {
            Timer::StateTimesOut.set(context, timeout, 0);
        }
        self.watched.push_back((context.now(), task));
    }

    pub(super) fn time_out_tasks(&mut self, context: &mut Context<'_>) {
        let timeout = self.settings.transient_task_state_timeout;
        while let Some(&(since, task)) = self.watched.front() {
            let is_unchanged =
                |placed: &Placed| placed.state != State::Started && placed.changed_at == since;
            if self.hosts.task(task.number()).is_some_and(is_unchanged) {
                if context.now() < since + timeout {
                    return Timer::StateTimesOut.set(context, since + timeout - context.now(), 0);
                }
                self.counts.timed_out_tasks += 1;
                self.lose(context, task);
            }
            self.watched.pop_front();
        }
    }

    /// Declares a task lost, though the master has not.
    pub(super) fn lose(&mut self, context: &mut Context<'_>, task: TaskId) {
        if let Some(work) = self.hosts.task(task.number()).map(|placed| placed.work) {
            context.write_off(work, |context, stop| self.replace(context, stop));
            self.forget_task(context, task);
        }
    }

    pub(super) fn follow_status(&mut self, context: &mut Context<'_>, status: &TaskStatus) {
        if status.reason == Some(Reason::InvalidOffers) {
            self.counts.offer_accept_races += 1;
            self.counts.schedule_attempts_failed += 1;
        }
        if status.state.is_over() {
            self.forget_task(context, status.task);
        } else if let Some(placed) = self.hosts.task(status.task.number())
            && matches!(placed.state, State::Assigned | State::Started)
            && status.state != TaskState::Killing
        {
            self.enter_state(context, status.task, State::Started);
        }
    }

    /// Follows a kill that the user asked for, and that has been sent.
    pub(super) fn await_kill(&mut self, context: &mut Context<'_>, task: TaskId) {
        self.enter_state(context, task, State::Killing);
        Timer::KillIsOverdue.set(context, self.settings.first_kill_retry(), task.number());
    }

    pub(super) fn repeat_kill(&mut self, context: &mut Context<'_>, number: u64) {
        let Some(placed) = self.hosts.task(number) else {
            return;
        };
        let (task, retries) = (placed.task, placed.kill_retries + 1);
        self.hosts.change_task(task, |placed| placed.kill_retries = retries);
        self.counts.task_kill_retries += 1;
        context.kill(task);
        let wait = self.settings.first_kill_retry().times(1 << retries.min(63));
        Timer::KillIsOverdue.set(context, wait, number);
    }

    /// Decides whether a task that has ended is replaced, and for how long that is throttled.
    pub(super) fn replace(&mut self, context: &mut Context<'_>, stop: &Stop) -> Retry {
        let (now, work) = (context.now(), stop.work);
        let (Some(job), Some(account)) =
            (context.jobs().job(work.job()), self.accounts.get_mut(&work.job()))
        else {
            return Retry::Never;
        };
        let placed = account.placed.remove(&work).and_then(|task| self.hosts.task(task.number()));
        let has_flapped = placed.is_some_and(|placed| {
            placed.state != State::Draining
                && now - placed.changed_at < self.settings.flapping_task_threshold
        });
        let ended = account.histories.remove(&work).unwrap_or_default();
        let next = History {
            flaps: if has_flapped { ended.flaps + 1 } else { 0 },
            failures: ended.failures + u32::from(stop.outcome == TaskOutcome::Failed),
        };
        let usual = match context.usual_retry(stop) {
            Retry::After(pause) => Some(pause),
            _ => None,
        };
        let pause = job
            .settings::<AuroraJobSettings>()
            .and_then(|own| is_replaced(own, stop.outcome, next.failures))
            .map_or(usual, |is_replaced| is_replaced.then(|| usual.unwrap_or_default()));
        let Some(pause) = pause else {
            let request = job.request(work).quantities();
            self.owners.refund(account, &request);
            return Retry::Never;
        };
        // Aurora decides on throttling by the ended task's ancestors, and on its length by the new one's.
        let flaps = if ended.flaps > 0 { next.flaps } else { 0 };
        let throttle = self.settings.flapping_penalty(flaps, context.random());
        let pause = pause.max(throttle);
        account.histories.insert(work, next);
        account.returning.insert((now + pause, work));
        Retry::After(pause)
    }
}

/// `None` leaves it to the keys that all jobs have.
fn is_replaced(job: &AuroraJobSettings, outcome: TaskOutcome, failures: u32) -> Option<bool> {
    match outcome {
        TaskOutcome::Finished | TaskOutcome::Failed if job.service => Some(true),
        TaskOutcome::Failed => job
            .max_task_failures
            .map(|most| u32::try_from(most).ok().is_none_or(|most| failures < most)),
        _ => None,
    }
}
