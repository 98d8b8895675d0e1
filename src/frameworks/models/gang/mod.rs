//! `gang`: MPI jobs, which start all their tasks at once or none.

mod backfill;
mod daemons;
mod offers;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::pool::Pool;
use super::support::{CONTAINER_KEYS, Timers, refuse_keys};
use crate::engine::{Duration, Time};
use crate::frameworks::model::Builtin;
use crate::frameworks::{
    Context, Counter, Findings, Framework, JobRules, ModelSettings, Retry, Stop,
};
use crate::machines::{TaskStatus, WorkId};
use crate::master::Offer;
use crate::record::{JobId, OfferId, TaskOutcome};
use crate::work::Recovery;
use daemons::Daemons;

/// Timeouts in a row for which a run without a `duration` waits before it is called stuck.
const HOPEFUL_TIMEOUTS: u32 = 8;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// What it holds until a whole job fits. Default: `offers`.
    hoard: Hoard,
    /// After this long it gives back what it holds, and pauses for `refuse` plus a random part of
    /// this time. Default: never.
    hoard_timeout: Option<Duration>,
    /// Whether later jobs may start before the first. Default: `none`.
    backfill: Backfill,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Hoard {
    /// Unanswered offers.
    #[default]
    Offers,
    /// Launched daemons that do nothing.
    Daemons,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Backfill {
    /// Jobs start strictly in order.
    #[default]
    None,
    /// Any job may start that, by the estimates, does not delay the first.
    Easy,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct JobSettings {
    /// What becomes of the whole gang when one task is lost. Default: `drop`, so the job fails.
    on_lost: Option<Recovery>,
}

enum Timer {
    HoardTimesOut,
    PauseEnds,
    ProgramEnds(WorkId, TaskOutcome),
}

#[derive(Default)]
pub struct Gang {
    settings: Settings,
    pool: Pool,
    daemons: Daemons,
    timers: Timers<Timer>,
    timeout: Option<u64>,
    paused_until: Option<Time>,
    /// Gangs that lost a task and are to run again, and from when.
    regrouping: BTreeMap<JobId, Time>,
    /// The end of a task that takes its gang with it, until the book has taken it in.
    casualty: Option<(Stop, Retry)>,
    timeouts: u64,
    timeouts_in_a_row: u32,
    backfilled: u64,
}

/// Whether a task that ends so makes its job fail although other kinds would run it again.
fn is_fatal_loss(context: &Context<'_>, job: JobId, outcome: TaskOutcome) -> bool {
    matches!(outcome, TaskOutcome::Lost | TaskOutcome::Killed)
        && context.jobs().job(job).is_none_or(|job| gang_fails_on_loss(job.settings()))
}

/// Whether a gang with these keys in its job's table fails when it loses a task.
pub fn gang_fails_on_loss(settings: Option<&JobSettings>) -> bool {
    settings.and_then(|settings| settings.on_lost).is_none_or(|rule| rule == Recovery::Drop)
}

impl Gang {
    fn note_start(&mut self) {
        self.timers.cancel(&mut self.timeout);
        self.timeouts_in_a_row = 0;
    }

    /// Keeps the timeout running for as long as something is hoarded.
    fn watch_hoard(&mut self, context: &mut Context<'_>) {
        let Some(timeout) = self.settings.hoard_timeout else {
            return;
        };
        if self.pool.is_empty() && self.daemons.gathering().is_none() {
            self.timers.cancel(&mut self.timeout);
        } else if self.timeout.is_none() {
            self.timeout = Some(self.timers.set(context, timeout, Timer::HoardTimesOut));
            if self.timeouts_in_a_row < HOPEFUL_TIMEOUTS {
                context.expect_progress(timeout.times(2) + context.refuse());
            }
        }
    }

    /// Without the random pause, two gangs that time out together would only swap their hoards.
    fn time_out(&mut self, context: &mut Context<'_>) {
        let timeout = self.settings.hoard_timeout.unwrap_or_default();
        let pause = context.refuse() + timeout.scaled(context.random().unit());
        self.timeout = None;
        self.timeouts += 1;
        self.timeouts_in_a_row += 1;
        self.paused_until = Some(context.now() + pause);
        self.timers.set(context, pause, Timer::PauseEnds);
        self.pool.decline(context, pause, |_| true);
        self.daemons.disband(context, &mut self.timers);
    }

    fn advance(&mut self, context: &mut Context<'_>) {
        if !self.pool.is_empty() {
            self.start_from_pool(context);
        }
        self.watch_hoard(context);
    }
}

impl Framework for Gang {
    fn offers(&mut self, context: &mut Context<'_>, offers: &[Offer]) {
        if let Some(until) = self.paused_until {
            let pause = until - context.now();
            return offers.iter().for_each(|offer| context.decline_for(offer.id(), pause));
        }
        match self.settings.hoard {
            Hoard::Offers => self.pool.hold(context.now(), offers),
            Hoard::Daemons => offers.iter().for_each(|offer| self.launch_daemons(context, offer)),
        }
        self.advance(context);
    }

    fn work_queued(&mut self, context: &mut Context<'_>, _: JobId) {
        self.advance(context);
    }

    fn job_ended(&mut self, context: &mut Context<'_>, job: JobId) {
        self.regrouping.remove(&job);
        self.daemons.dismiss(context, job, &mut self.timers);
        self.advance(context);
    }

    fn offer_rescinded(&mut self, context: &mut Context<'_>, offer: OfferId) {
        self.pool.forget(context.now(), offer);
        self.watch_hoard(context);
    }

    fn retry(&mut self, context: &mut Context<'_>, stop: &Stop) -> Retry {
        self.judge(context, stop)
    }

    fn status(&mut self, context: &mut Context<'_>, status: &TaskStatus) {
        if status.work.is_none() {
            self.daemon_status(context, status);
            self.watch_hoard(context);
        } else if let Some((stop, retry)) = self.casualty.take() {
            self.break_up(context, &stop, retry);
        }
    }

    fn timer(&mut self, context: &mut Context<'_>, token: u64) {
        match self.timers.take(token) {
            Some(Timer::HoardTimesOut) => self.time_out(context),
            Some(Timer::PauseEnds) => self.paused_until = None,
            Some(Timer::ProgramEnds(work, outcome)) => self.end_program(context, work, outcome),
            None => {}
        }
    }

    fn wants_offers(&self, context: &Context<'_>) -> bool {
        self.paused_until.is_none() && context.jobs().has_pending()
    }

    fn counters(&self, context: &Context<'_>) -> Vec<Counter> {
        let [cpus, mem] = match self.settings.hoard {
            Hoard::Offers => self.pool.meter.seconds(context.now()),
            Hoard::Daemons => self.daemons.idle.seconds(context.now()),
        };
        vec![
            Counter::total("hoarded_cpu_seconds", cpus),
            Counter::total("hoarded_mem_seconds", mem),
            Counter::total("hoard_timeouts", self.timeouts as f64),
            Counter::total("jobs_backfilled", self.backfilled as f64),
        ]
    }
}

impl Builtin for Gang {
    const NAME: &'static str = "gang";
    type Settings = Settings;
    type JobSettings = JobSettings;

    fn new(settings: &Settings) -> Self {
        Self { settings: settings.clone(), ..Self::default() }
    }

    /// The real framework lives for one job, so it gets no offers between jobs.
    fn default_settings(_: &Settings) -> ModelSettings {
        ModelSettings { suppress: true, is_gang: true, ..ModelSettings::default() }
    }

    fn check(settings: &Settings, findings: &mut Findings<'_, '_>) {
        if settings.hoard_timeout.is_some_and(|timeout| timeout < Duration::from_millis(1)) {
            findings.error(
                "hoard_timeout",
                "nothing could be hoarded in so short a time",
                "write a time such as \"5m\", or leave the key out",
            );
        }
        if settings.hoard == Hoard::Daemons {
            refuse_keys(findings, &["executor"], "a daemon is its own executor");
            if settings.backfill != Backfill::None {
                findings.error(
                    "backfill",
                    "the first job's daemons leave nothing to backfill",
                    "set `hoard = \"offers\"`",
                );
            }
        }
    }

    fn check_job(
        settings: &Settings,
        _: &JobSettings,
        _: &JobRules,
        findings: &mut Findings<'_, '_>,
    ) {
        if settings.hoard == Hoard::Daemons {
            refuse_keys(findings, &CONTAINER_KEYS, "the tasks run inside daemons");
        }
    }
}
