//! What a framework can see and do during a callback.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::settings::OnMaintenance;
use super::{Footprint, FrameworkSettings, JobBook, ModelSettings};
use crate::allocator::AgentInfo;
use crate::engine::{Duration, Stream, Time};
use crate::machines::{Executor, WorkId};
use crate::master::{Call, Master, Offer, Unavailability};
use crate::record::{AgentId, FrameworkId, JobId, KindId, OfferId, RoleId, TaskId};
use crate::resources::Resources;
use crate::work::{Activity, BookTimer};

const MOST_WARNINGS: usize = 20;

/// A framework's view of the run, and its line to the master.
///
/// Calls are sent in order when the callback returns. One that makes no sense any more, such as
/// accepting a rescinded offer, gets the answer that Mesos gives. One that has no answer and names
/// another framework's task or job stops the run with an error.
pub struct Context<'a> {
    pub(super) master: &'a Master,
    pub(super) outbox: &'a mut Outbox,
    pub(super) profile: &'a Profile,
    pub(super) book: &'a mut JobBook,
    pub(super) random: &'a mut Stream,
}

pub struct Profile {
    pub id: FrameworkId,
    pub name: String,
    pub settings: Arc<FrameworkSettings>,
    pub model_settings: ModelSettings,
    pub footprint: Footprint,
}

/// What callbacks leave for the simulation. All frameworks share one.
#[derive(Default)]
pub struct Outbox {
    pub calls: Vec<Call>,
    pub timers: Vec<(Time, Timer)>,
    pub ended_jobs: Vec<(FrameworkId, KindId, JobId)>,
    pub activity: Activity,
    /// The framework of each job that has not ended.
    pub job_owners: FxHashMap<JobId, FrameworkId>,
    /// Why a model stopped the run.
    pub failure: Option<String>,
    /// The models' warnings, each with its remedy.
    pub warnings: Vec<(String, String)>,
}

impl Outbox {
    pub fn warn(&mut self, message: String, help: String) {
        let warning = (message, help);
        if self.warnings.len() < MOST_WARNINGS && !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }
}

/// What a framework is to be woken for.
#[derive(Clone, Copy)]
pub enum Timer {
    /// With the model's own token.
    Model(u64),
    Book(BookTimer),
    /// The offers up to the one of this number have been held for long enough.
    OffersDue(u64),
    Decided,
}

impl Context<'_> {
    /// The virtual time.
    pub fn now(&self) -> Time {
        self.master.now()
    }

    /// The framework's name; a copy's own, such as `batch-3`.
    pub fn name(&self) -> &str {
        &self.profile.name
    }

    /// The framework's own random stream.
    pub fn random(&mut self) -> &mut Stream {
        self.random
    }

    /// Its jobs.
    pub fn jobs(&self) -> &JobBook {
        self.book
    }

    /// An agent's name and attributes.
    pub fn agent(&self, agent: AgentId) -> &AgentInfo {
        self.master.agent_info(agent)
    }

    /// All that an agent has, used or not.
    pub fn agent_total(&self, agent: AgentId) -> &Resources {
        self.master.agent_total(agent)
    }

    /// All agents of the scenario, present or not: what a framework could know of where data lives.
    pub fn agents(&self) -> impl ExactSizeIterator<Item = AgentId> + use<> {
        (0..self.master.agent_count()).map(AgentId::from_index)
    }

    /// The maintenance announced for an agent.
    pub fn unavailability(&self, agent: AgentId) -> Option<Unavailability> {
        self.master.unavailability(agent)
    }

    /// The framework's running executor of this id on an agent.
    pub fn executor(&self, agent: AgentId, id: u64) -> Option<&Executor> {
        self.master.executor(self.profile.id, agent, id)
    }

    /// A role's name.
    pub fn role_name(&self, role: RoleId) -> &str {
        self.master.allocator().role_name(role)
    }

    /// The framework's `principal`.
    pub fn principal(&self) -> Option<&str> {
        self.profile.settings.principal.as_deref()
    }

    /// The framework's `refuse`: its filter on an offer that it declines.
    pub fn refuse(&self) -> Duration {
        self.profile.model_settings.refuse
    }

    /// The framework's `refuse_rest`: its filter on what is left of an offer that it uses.
    pub fn refuse_rest(&self) -> Duration {
        self.profile.model_settings.refuse_rest.unwrap_or(self.refuse())
    }

    /// Declines an offer with the framework's usual filter.
    #[inline]
    pub fn decline(&mut self, offer: &Offer) {
        self.decline_for(offer.id(), self.refuse());
    }

    /// Declines each of these offers with the framework's usual filter.
    pub fn decline_all(&mut self, offers: &[Offer]) {
        let [first, later @ ..] = offers else { return };
        self.decline(first);
        let start = first.id().number() + 1;
        let is_a_run = later.iter().zip(start..).all(|(offer, id)| offer.id().number() == id);
        match self.outbox.calls.last_mut() {
            Some(Call::Decline { offers, .. }) if is_a_run => offers.end += later.len() as u64,
            _ => later.iter().for_each(|offer| self.decline(offer)),
        }
    }

    /// Declines an offer with a filter of this length; zero sets none.
    #[inline]
    pub fn decline_for(&mut self, offer: OfferId, refuse: Duration) {
        let number = offer.number();
        match self.outbox.calls.last_mut() {
            Some(Call::Decline { offers, refuse: same })
                if offers.end == number && *same == refuse =>
            {
                offers.end += 1
            }
            _ => self.outbox.calls.push(Call::Decline { offers: number..number + 1, refuse }),
        }
    }

    /// Asks for no more offers.
    pub fn suppress(&mut self) {
        self.outbox.calls.push(Call::Suppress);
    }

    /// Asks for offers again, clears the framework's filters, and starts an allocation cycle.
    pub fn revive(&mut self) {
        self.outbox.calls.push(Call::Revive);
    }

    /// Kills a launched task. If it stands for a job's task, that is retried as if it were lost.
    pub fn kill(&mut self, task: TaskId) {
        self.outbox.calls.push(Call::Kill(task));
    }

    /// Tells a launched task that its work is done, so that it ends as finished.
    pub fn finish(&mut self, task: TaskId) {
        self.check_own_task("finish", task);
        self.outbox.calls.push(Call::Finish(task));
    }

    /// Kills one of its own tasks for a pending one. `preemptions.csv` names the cause, and counts
    /// the preemption as wasted unless the beneficiary is next launched on the victim's agent.
    pub fn preempt(&mut self, victim: TaskId, beneficiary: WorkId, cause: &'static str) {
        self.check_own_task("preempt", victim);
        self.check_own_job("preempt", beneficiary.job());
        self.outbox.calls.push(Call::Preempt { victim, cause, beneficiary });
    }

    /// Declares the preemptions made for this task so far as wasted.
    pub fn forfeit(&mut self, beneficiary: WorkId) {
        self.check_own_job("forfeit", beneficiary.job());
        self.outbox.calls.push(Call::Forfeit(beneficiary));
    }

    /// Stops an executor with all its tasks.
    pub fn shut_down_executor(&mut self, agent: AgentId, executor: u64) {
        self.outbox.calls.push(Call::ShutDownExecutor { agent, executor });
    }

    /// Answers an inverse offer, and asks not to get another for the agent for this long.
    pub fn answer_inverse_offer(&mut self, agent: AgentId, refuse: Duration) {
        self.outbox.calls.push(Call::AnswerInverseOffer { agent, refuse });
    }

    pub(super) fn answer_inverse_offer_as_usual(&mut self, agent: AgentId) {
        if self.profile.settings.on_maintenance == OnMaintenance::Migrate {
            let mut doomed = Vec::new();
            for job in self.book.iter() {
                for (work, placement) in
                    job.placed().filter(|(_, placement)| placement.agent == agent)
                {
                    let start = placement.running_since.unwrap_or(self.now());
                    doomed.extend(
                        placement
                            .task
                            .filter(|_| self.meets_maintenance(agent, start, job.run_time(work))),
                    );
                }
            }
            doomed.into_iter().for_each(|task| self.kill(task));
        }
        self.answer_inverse_offer(agent, self.refuse());
    }

    /// Whether a task that starts then would still run when the agent's maintenance begins.
    pub(super) fn meets_maintenance(
        &self,
        agent: AgentId,
        start: Time,
        run_time: Option<Duration>,
    ) -> bool {
        self.unavailability(agent).is_some_and(|window| {
            let is_past = window.duration.is_some_and(|length| window.start + length <= self.now());
            !is_past && run_time.is_none_or(|run_time| start + run_time > window.start)
        })
    }

    /// Has [`Framework::timer`](super::Framework::timer) called with this token after this long.
    pub fn set_timer(&mut self, after: Duration, token: u64) {
        self.outbox.activity.note_timer(self.master.now(), after);
        self.set_own_timer(after, Timer::Model(token));
    }

    pub(super) fn set_own_timer(&mut self, after: Duration, timer: Timer) {
        self.outbox.timers.push((self.now() + after, timer));
    }

    /// Says that work will move on within this time, so that a run without a `duration` is not
    /// called stuck meanwhile. Needed only where that takes an hour or more and several timers.
    pub fn expect_progress(&mut self, within: Duration) {
        self.outbox.activity.expect_progress_at(self.master.now() + within);
    }

    /// Tells the user of a surprise, and of its remedy, when the run ends. Repeats are dropped,
    /// as is all after a run's twentieth.
    pub fn warn(&mut self, message: impl Into<String>, help: impl Into<String>) {
        self.outbox.warn(message.into(), help.into());
    }

    /// Stops the whole run with an error.
    pub fn abort(&mut self, message: impl Into<String>) {
        self.outbox.failure.get_or_insert_with(|| message.into());
    }
}
