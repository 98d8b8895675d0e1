//! The trait that every framework model implements.

use super::{Context, Retry, Stop};
use crate::machines::{TaskStatus, WorkId};
use crate::master::Offer;
use crate::record::{AgentId, Counter, JobId, OfferId};

/// How a framework answers offers. Only [`Framework::offers`] is required.
///
/// The [`JobBook`](super::JobBook) in the [`Context`] keeps track of jobs, follows the statuses
/// of their tasks and retries what is lost, so that a model holds only what makes it different.
#[allow(unused_variables, reason = "the names document the callbacks that do nothing")]
pub trait Framework {
    /// Offers have come. One that is not answered stays with the framework until it is rescinded.
    fn offers(&mut self, context: &mut Context<'_>, offers: &[Offer]);

    /// The framework has subscribed, for the first time or again.
    fn subscribed(&mut self, context: &mut Context<'_>) {}

    /// It lost its connection or failed over. Its offers were rescinded.
    fn disconnected(&mut self, context: &mut Context<'_>) {}

    /// A job was submitted. [`Framework::work_queued`] follows.
    fn job_submitted(&mut self, context: &mut Context<'_>, job: JobId) {}

    /// Tasks of this job became pending: new ones, a later stage, or one to be tried again.
    fn work_queued(&mut self, context: &mut Context<'_>, job: JobId) {}

    /// A job has left the book.
    fn job_ended(&mut self, context: &mut Context<'_>, job: JobId) {}

    /// The master took an offer back.
    fn offer_rescinded(&mut self, context: &mut Context<'_>, offer: OfferId) {}

    /// News of a task. The book has taken it in already.
    fn status(&mut self, context: &mut Context<'_>, status: &TaskStatus) {}

    /// An attempt of a job's task has ended: is the task to run again? By default the job's
    /// `on_preempt`, `on_lost` and `retries` decide.
    fn retry(&mut self, context: &mut Context<'_>, stop: &Stop) -> Retry {
        context.usual_retry(stop)
    }

    /// The master dropped an operation other than a launch, for this reason.
    fn operation_failed(&mut self, context: &mut Context<'_>, reason: &str) {}

    /// The master asks for an agent back, for maintenance. By default `on_maintenance` decides.
    fn inverse_offer(&mut self, context: &mut Context<'_>, agent: AgentId) {
        context.answer_inverse_offer_as_usual(agent);
    }

    /// The master removed an agent.
    fn agent_lost(&mut self, context: &mut Context<'_>, agent: AgentId) {}

    /// One of the framework's executors is gone.
    fn executor_exited(&mut self, context: &mut Context<'_>, agent: AgentId, executor: u64) {}

    /// A timer set with [`Context::set_timer`] is due.
    fn timer(&mut self, context: &mut Context<'_>, token: u64) {}

    /// Whether offers are of any use now. With `suppress = true` this drives suppress and revive.
    fn wants_offers(&self, context: &Context<'_>) -> bool {
        context.jobs().has_pending()
    }

    /// A promise that makes runs with `suppress = true` faster, and changes no result: the model
    /// acts the same if one call's offers come in several calls in a row, and it would
    /// [`decline`](Context::decline) every offer once it no longer
    /// [`wants_offers`](Framework::wants_offers). Those offers are then counted and never built.
    /// It is asked once. `--check` builds every offer, so its digest shows if the promise is kept.
    fn takes_offers_in_parts(&self) -> bool {
        false
    }

    /// The agents on which it would not put this pending task, whatever room they had, so that a
    /// policy makes room elsewhere. The job's constraints need not be repeated. The answer holds
    /// until the next callback, so it must not depend on the time.
    fn unsuitable_agents(&self, context: &Context<'_>, work: WorkId) -> Vec<AgentId> {
        Vec::new()
    }

    /// With `suppress = true`, offers are wanted again or new work has come. By default it revives
    /// at once.
    fn offers_wanted(&mut self, context: &mut Context<'_>) {
        context.revive();
    }

    /// The model's own figures, for `frameworks.NAME.counters` in the summary.
    fn counters(&self, context: &Context<'_>) -> Vec<Counter> {
        Vec::new()
    }
}
