//! The delay before an app's next launch, which grows as its instances fail.

use super::{Marathon, Timer, settings_of};
use crate::engine::{Duration, Time};
use crate::frameworks::{Context, Framework};
use crate::machines::TaskStatus;
use crate::record::{JobId, Reason, TaskState};

/// How often Marathon looks for delays to forget.
const CLEANUP_INTERVAL: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Backoff {
    failures: u32,
    /// The first cleanup after `max_backoff` has passed with no failure and no start.
    forgotten_at: Time,
    /// The timer that ends the present delay.
    timer: Option<u64>,
}

/// Whether an instance that ends so lengthens the delay. One that was killed does not, nor one
/// that may still be running on an agent that the master cannot reach.
fn is_failure(status: &TaskStatus) -> bool {
    use Reason::{AgentDisconnected, AgentRemoved, Reconciliation};
    match status.state {
        TaskState::Killed | TaskState::Unreachable | TaskState::Unknown => false,
        TaskState::Lost => {
            !matches!(status.reason, Some(AgentDisconnected | AgentRemoved | Reconciliation))
        }
        state => state.is_over(),
    }
}

impl Marathon {
    pub(super) fn is_backing_off(&self, job: JobId) -> bool {
        self.backoffs.get(&job).is_some_and(|backoff| backoff.timer.is_some())
    }

    /// Follows the status of one of the app's instances, which runs or is to be replaced.
    pub(super) fn update_backoff(
        &mut self,
        context: &mut Context<'_>,
        job: JobId,
        status: &TaskStatus,
    ) {
        let is_forgotten = |backoff: &Backoff| backoff.forgotten_at <= context.now();
        if status.reason == Some(Reason::AgentDraining)
            || self.backoffs.get(&job).is_some_and(is_forgotten)
        {
            self.reset_backoff(job);
        }
        if is_failure(status) && status.reason != Some(Reason::AgentDraining) {
            self.backoffs.entry(job).or_default().failures += 1;
            self.backoff_count += 1;
            self.restart_delay(context, job);
        } else if matches!(status.state, TaskState::Starting | TaskState::Running) {
            self.restart_delay(context, job);
        }
    }

    /// Lets the app's delay, if it has one, count from this instant.
    fn restart_delay(&mut self, context: &mut Context<'_>, job: JobId) {
        let (Some(app), Some(backoff)) = (settings_of(context, job), self.backoffs.get_mut(&job))
        else {
            return;
        };
        let growth = libm::pow(app.backoff_factor.get(), (backoff.failures - 1).into());
        let delay = app.backoff.scaled(growth).min(app.max_backoff);
        let cleanups = (context.now() + app.max_backoff).as_micros() / CLEANUP_INTERVAL.as_micros();
        backoff.forgotten_at = Time::ZERO + CLEANUP_INTERVAL.times(cleanups + 1);
        self.timers.cancel(&mut backoff.timer);
        backoff.timer = Some(self.timers.await_progress(context, delay, Timer::BackoffEnds(job)));
    }

    pub(super) fn end_delay(&mut self, context: &mut Context<'_>, job: JobId) {
        if let Some(backoff) = self.backoffs.get_mut(&job) {
            backoff.timer = None;
        }
        self.offers_wanted(context);
    }

    pub(super) fn reset_backoff(&mut self, job: JobId) {
        if let Some(mut backoff) = self.backoffs.remove(&job) {
            self.timers.cancel(&mut backoff.timer);
        }
    }
}
