//! One framework at run time: its model and its book, driven by messages, jobs and timers.

use std::sync::Arc;

use super::context::{Profile, Timer};
use super::decision::Decider;
use super::demand;
use super::settings::OnMaintenance;
use super::{Context, Footprint, Framework, FrameworkSettings, JobBook, ModelSettings, Outbox};
use crate::allocator::Demand;
use crate::engine::{Duration, Stream};
use crate::machines::Task;
use crate::master::{Call, Master, Message};
use crate::record::{AgentId, FrameworkId, JobId, JobOutcome, KindId};
use crate::resources::Resources;
use crate::work::{BookSettings, News, Submission};

pub struct FrameworkDriver {
    model: Box<dyn Framework>,
    profile: Profile,
    book: JobBook,
    random: Stream,
    decider: Decider,
    suppressed: bool,
    /// What it would take from a policy, as of its latest callback. `None` without a policy.
    surveyed: Option<Demand>,
}

/// The parts of a driver that a callback works with.
struct Parts<'a> {
    model: &'a mut dyn Framework,
    decider: &'a mut Decider,
    context: Context<'a>,
}

/// Whether the model has revived of its own accord in this callback.
fn has_revived(outbox: &Outbox) -> bool {
    outbox.calls.iter().any(|call| matches!(call, Call::Revive))
}

impl FrameworkDriver {
    pub fn new(
        id: FrameworkId,
        name: &str,
        model: Box<dyn Framework>,
        settings: Arc<FrameworkSettings>,
        model_settings: ModelSettings,
        footprint: Footprint,
        seed: u64,
    ) -> Self {
        let book = JobBook::new(BookSettings {
            framework: id,
            order: settings.order,
            revocable: settings.revocable,
            fit_depends_on_duration: settings.on_maintenance != OnMaintenance::Ignore,
        });
        Self {
            model,
            book,
            random: Stream::new(seed, &["framework", name]),
            decider: Decider::default(),
            suppressed: model_settings.suppress,
            surveyed: None,
            profile: Profile { id, name: name.into(), settings, model_settings, footprint },
        }
    }

    pub fn book(&self) -> &JobBook {
        &self.book
    }

    /// Whether it may be given a cycle's offers in parts.
    pub fn takes_offers_in_parts(&self) -> bool {
        self.model.takes_offers_in_parts()
            && self.profile.model_settings.suppress
            && self.profile.settings.decision_time.is_zero()
    }

    /// If its latest callback showed that it would decline any further offers and then suppress:
    /// the `refuse` of those declines.
    pub fn declines_further_offers(&self, outbox: &Outbox) -> Option<Duration> {
        let is_done = self.suppressed
            && matches!(outbox.calls.last(), Some(Call::Suppress))
            // A revive before the declines would have their filters stored.
            && !has_revived(outbox)
            && self.decider.next_job().is_none();
        is_done.then_some(self.profile.model_settings.refuse)
    }

    /// What it asks a policy for or, for a sorter, its next task and how many are pending.
    pub fn demand(&self) -> Demand {
        if let Some(demand) = &self.surveyed {
            return demand.clone();
        }
        let task = self.book.heads().next().map(|(_, shape)| shape.request.clone());
        Demand {
            task: task.unwrap_or_default(),
            count: self.book.pending_count(),
            groups: Vec::new(),
        }
    }

    fn parts<'a>(&'a mut self, master: &'a Master, outbox: &'a mut Outbox) -> Parts<'a> {
        let context = Context {
            master,
            outbox,
            profile: &self.profile,
            book: &mut self.book,
            random: &mut self.random,
        };
        Parts { model: &mut *self.model, decider: &mut self.decider, context }
    }

    /// Runs a callback, tells the model what the book did meanwhile, and suppresses or revives.
    #[inline]
    fn act<T>(
        &mut self,
        master: &Master,
        outbox: &mut Outbox,
        action: impl FnOnce(&mut Parts<'_>) -> T,
    ) -> T {
        let mut suppressed = self.suppressed;
        let mut parts = self.parts(master, outbox);
        let result = action(&mut parts);
        let Parts { model, decider, context } = &mut parts;
        let mut has_new_work = false;
        while let Some(news) = context.book.take_news() {
            match news {
                News::Submitted(job) => {
                    if context.jobs().job(job).is_some() {
                        context.outbox.job_owners.insert(job, context.profile.id);
                    }
                    model.job_submitted(context, job);
                }
                News::Queued(job) if context.jobs().job(job).is_none() => {}
                News::Queued(job) => {
                    has_new_work = true;
                    decider.work_queued(context, job);
                    model.work_queued(context, job);
                }
                News::Requeued(_) => {}
                News::Ended(job) => model.job_ended(context, job),
            }
        }
        if context.profile.model_settings.suppress {
            let wants_offers = model.wants_offers(context);
            if wants_offers && (suppressed || has_new_work) {
                model.offers_wanted(context);
            } else if !wants_offers && (!suppressed || has_revived(context.outbox)) {
                context.suppress();
            }
            suppressed = !wants_offers;
        }
        if master.allocator().has_policy() {
            self.surveyed = Some(demand::survey(*model, context, decider.next_job()));
        }
        self.suppressed = suppressed;
        result
    }

    /// Submits a job whose first tasks stand on these agents already, and gives their launches.
    pub fn submit(
        &mut self,
        master: &Master,
        outbox: &mut Outbox,
        submission: Submission,
        places: &[(AgentId, Resources)],
    ) -> (JobId, Vec<(AgentId, Task)>) {
        self.act(master, outbox, |Parts { context, .. }| {
            let job = context.with_book(|book, driver| book.submit(driver, submission));
            let pending: Vec<_> = context
                .jobs()
                .job(job)
                .into_iter()
                .flat_map(|job| job.pending())
                .take(places.len())
                .collect();
            let launch = |(work, (agent, resources)): (_, &(AgentId, Resources))| {
                Some((*agent, context.task_for(work, *agent, resources.clone())?))
            };
            (job, pending.into_iter().zip(places).filter_map(launch).collect())
        })
    }

    /// Cancels its unended jobs, or those of one kind.
    pub fn cancel_jobs(&mut self, master: &Master, outbox: &mut Outbox, kind: Option<KindId>) {
        self.act(master, outbox, |Parts { context, .. }| {
            for job in context.jobs().ids_of(kind) {
                context.end_job(job, JobOutcome::Cancelled);
            }
        });
    }

    pub fn receive(&mut self, master: &Master, outbox: &mut Outbox, message: &Message<'_>) {
        self.act(master, outbox, |Parts { model, decider, context }| match message {
            Message::Offers(offers) => decider.receive(*model, context, offers),
            Message::Status(status) => {
                if let Some(stop) =
                    context.with_book(|book, driver| book.take_status(driver, status))
                {
                    let retry = model.retry(context, &stop);
                    context.close_attempt(&stop, retry);
                }
                model.status(context, status);
            }
            Message::Rescinded(offer) if decider.forget(*offer) => {}
            Message::Rescinded(offer) => model.offer_rescinded(context, *offer),
            Message::Subscribed => model.subscribed(context),
            Message::Disconnected => model.disconnected(context),
            Message::InverseOffer(agent) => model.inverse_offer(context, *agent),
            Message::OperationFailed(reason) => model.operation_failed(context, reason),
            Message::AgentLost(agent) => model.agent_lost(context, *agent),
            Message::ExecutorExited { agent, executor } => {
                model.executor_exited(context, *agent, *executor)
            }
        });
    }

    pub fn fire(&mut self, master: &Master, outbox: &mut Outbox, timer: Timer) {
        self.act(master, outbox, |Parts { model, decider, context, .. }| match timer {
            Timer::Model(token) => model.timer(context, token),
            Timer::Book(timer) => context.with_book(|book, driver| book.fire(driver, timer)),
            Timer::OffersDue(last) => decider.release(*model, context, last),
            Timer::Decided => decider.finish_decision(*model, context),
        });
    }

    pub fn report_counters(&mut self, master: &Master, outbox: &mut Outbox) {
        let framework = self.profile.id;
        let Parts { model, decider, context, .. } = self.parts(master, outbox);
        for counter in model.counters(&context).iter().chain(&decider.counters(&context)) {
            master.sink().emit(master.now(), counter.record(framework));
        }
    }
}
