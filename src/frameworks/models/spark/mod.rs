//! `spark`: an application whose jobs share executors, coarse or fine grained.

mod coarse;
mod dynamic;
mod fine;
mod settings;
mod sizing;

use std::collections::BTreeMap;

use super::support::overhead_on;
use crate::engine::Duration;
use crate::frameworks::{Context, Counter, Framework, Plan, Retry, Stop};
use crate::machines::{TaskStatus, WorkId};
use crate::master::Offer;
use crate::record::{AgentId, JobId, JobOutcome, TaskOutcome};
use crate::resources::{Resources, Scalar};
use coarse::Coarse;
use fine::Fine;
use settings::{Mode, Settings};

/// The two modes have only the settings and the counting of failures in common.
pub struct Spark(Box<dyn Framework>);

impl Spark {
    fn with(settings: &Settings) -> Self {
        Self(match settings.mode {
            Mode::Coarse => Box::new(Coarse::new(settings)),
            Mode::Fine => Box::new(Fine::new(settings)),
        })
    }
}

impl Framework for Spark {
    fn offers(&mut self, context: &mut Context<'_>, offers: &[Offer]) {
        self.0.offers(context, offers);
    }

    fn job_submitted(&mut self, context: &mut Context<'_>, job: JobId) {
        self.0.job_submitted(context, job);
    }

    fn work_queued(&mut self, context: &mut Context<'_>, job: JobId) {
        self.0.work_queued(context, job);
    }

    fn job_ended(&mut self, context: &mut Context<'_>, job: JobId) {
        self.0.job_ended(context, job);
    }

    fn status(&mut self, context: &mut Context<'_>, status: &TaskStatus) {
        self.0.status(context, status);
    }

    fn retry(&mut self, context: &mut Context<'_>, stop: &Stop) -> Retry {
        self.0.retry(context, stop)
    }

    fn executor_exited(&mut self, context: &mut Context<'_>, agent: AgentId, executor: u64) {
        self.0.executor_exited(context, agent, executor);
    }

    fn timer(&mut self, context: &mut Context<'_>, token: u64) {
        self.0.timer(context, token);
    }

    fn wants_offers(&self, context: &Context<'_>) -> bool {
        self.0.wants_offers(context)
    }

    fn counters(&self, context: &Context<'_>) -> Vec<Counter> {
        self.0.counters(context)
    }
}

/// How often each task has failed.
#[derive(Default)]
struct Failures {
    counts: BTreeMap<JobId, BTreeMap<WorkId, u32>>,
    aborted: Option<JobId>,
}

impl Failures {
    /// Counts a failure. `None` leaves the retry of a lost task to the job's own rules.
    fn judge(&mut self, work: WorkId, outcome: TaskOutcome, settings: &Settings) -> Option<Retry> {
        let count = self.counts.entry(work.job()).or_default().entry(work).or_default();
        *count += 1;
        if *count < settings.max_failures {
            return is_failure(outcome).then_some(Retry::After(Duration::ZERO));
        }
        self.aborted = Some(work.job());
        Some(Retry::Never)
    }

    /// Fails the job whose task has just failed once too often.
    fn fail_aborted_job(&mut self, context: &mut Context<'_>) {
        if let Some(job) = self.aborted.take() {
            context.end_job(job, JobOutcome::Failed);
        }
    }
}

fn is_failure(outcome: TaskOutcome) -> bool {
    matches!(outcome, TaskOutcome::Failed | TaskOutcome::Error)
}

fn is_application_over(context: &Context<'_>, settings: &Settings) -> bool {
    !settings.long_lived && context.jobs().iter().next().is_none()
}

/// An executor's own needs on an agent.
fn executor_base(
    context: &Context<'_>,
    agent: AgentId,
    cores: u32,
    settings: &Settings,
) -> Resources {
    let mut base = Resources::default();
    base.set_scalar("cpus", Scalar::from_f64(cores.into()));
    base.set_scalar("mem", settings.executor_memory.0);
    overhead_on(context, agent, &base)
}

/// Whether the agent's name or attributes rule it out for every job that waits.
fn breaks_constraints(context: &Context<'_>, agent: AgentId) -> bool {
    let jobs = context.jobs();
    let mut waiting = jobs.next_tasks().filter_map(|work| jobs.job(work.job())).peekable();
    waiting.peek().is_some()
        && waiting.all(|job| {
            job.unmet_constraints(context.agent(agent)).any(|(_, may_change)| !may_change)
        })
}

/// Gives the offers one turn each, again and again, until none takes more.
fn sweep(
    context: &mut Context<'_>,
    offers: &[Offer],
    settings: &Settings,
    mut turn: impl FnMut(&mut Context<'_>, &mut Plan) -> bool,
) -> Vec<Plan> {
    let mut plans = Vec::new();
    for offer in offers {
        if breaks_constraints(context, offer.agent()) {
            context.decline_for(offer.id(), settings.reject_duration);
        } else {
            plans.push(Plan::new(offer));
        }
    }
    let mut open: Vec<_> = (0..plans.len()).collect();
    while !open.is_empty() {
        open.retain(|&index| turn(context, &mut plans[index]));
    }
    plans
}
