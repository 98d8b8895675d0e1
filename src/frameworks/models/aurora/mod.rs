//! `aurora`: Apache Aurora, which holds offers, tries groups of tasks on timers, and preempts.

mod accounts;
mod attempt;
mod checks;
mod groups;
mod holding;
mod hosts;
mod lifecycle;
mod need;
mod offer_index;
mod preemptor;
mod settings;
mod slots;
mod updates;
mod vetoes;
mod warnings;

use std::collections::{BTreeMap, VecDeque};

use rustc_hash::FxHashMap;

use self::accounts::{Account, Owners};
use self::groups::{Groups, RateLimit};
use self::hosts::{GroupKey, Hosts};
use self::need::{Need, Supply};
use self::offer_index::OfferIndex;
use self::settings::{AuroraJobSettings, AuroraSettings, HostMode};
use crate::allocator::Capabilities;
use crate::engine::{Duration, Time};
use crate::frameworks::model::Builtin;
use crate::frameworks::{
    Context, Counter, Findings, Framework, GrantSize, JobRules, ModelSettings, Retry, Site, Stop,
};
use crate::machines::{TaskStatus, WorkId};
use crate::master::Offer;
use crate::record::{AgentId, JobId, OfferId, TaskId};
use crate::resources::{Resources, Revocable};

#[derive(Default)]
pub struct Aurora {
    settings: AuroraSettings,
    hosts: Hosts,
    offer_index: OfferIndex,
    /// The agent of each held offer, by the offer's number.
    offers: FxHashMap<u64, AgentId>,
    mode_changes: Vec<(AgentId, HostMode)>,
    accounts: FxHashMap<JobId, Account>,
    owners: Owners,
    groups: Groups,
    group_count: u64,
    rate_limit: RateLimit,
    /// The agent last reserved for each group. Its host knows whether that still holds.
    reserved: FxHashMap<GroupKey, AgentId>,
    /// Tasks that entered a transient state, and when.
    watched: VecDeque<(Time, TaskId)>,
    /// The new instances that wait for old ones to stop.
    successors: FxHashMap<TaskId, (GroupKey, WorkId)>,
    /// The most tasks in a job of each kind that was looked at for surprises.
    largest_seen: BTreeMap<String, u32>,
    has_subscribed: bool,
    started_at: Time,
    disconnected_at: Option<Time>,
    search_at: Option<Time>,
    counts: Counts,
}

#[derive(Default)]
struct Counts {
    schedule_attempts_fired: u64,
    schedule_attempts_no_match: u64,
    schedule_attempts_failed: u64,
    preemptor_attempts: u64,
    preemptor_tasks_preempted: u64,
    preemptor_no_slots_found: u64,
    preemptor_missing_attributes: u64,
    offer_accept_races: u64,
    timed_out_tasks: u64,
    task_kill_retries: u64,
}

#[derive(Clone, Copy)]
enum Timer {
    OfferExpires,
    PenaltyOver,
    TurnComes,
    StateTimesOut,
    KillIsOverdue,
    SlotSearch,
    ModeChanges,
}

impl Timer {
    const ALL: [Self; 7] = [
        Self::OfferExpires,
        Self::PenaltyOver,
        Self::TurnComes,
        Self::StateTimesOut,
        Self::KillIsOverdue,
        Self::SlotSearch,
        Self::ModeChanges,
    ];
    const KINDS: u64 = Self::ALL.len() as u64;

    fn set(self, context: &mut Context<'_>, after: Duration, subject: u64) {
        context.set_timer(after, subject * Self::KINDS + self as u64);
    }
}

impl Aurora {
    /// Jobs may come before the subscription or after it.
    fn meet_agents(&mut self, context: &mut Context<'_>) {
        if self.hosts.agents.is_empty() {
            self.hosts = Hosts::new(context);
            self.plan_maintenance(context);
        }
    }
}

impl Framework for Aurora {
    fn offers(&mut self, context: &mut Context<'_>, offers: &[Offer]) {
        offers.iter().for_each(|offer| self.hold(context, offer));
    }

    fn subscribed(&mut self, context: &mut Context<'_>) {
        self.meet_agents(context);
        let is_first = !std::mem::replace(&mut self.has_subscribed, true);
        // Only in a failover does the subscription follow the loss of the old one at once.
        let is_restart = self.disconnected_at.take() == Some(context.now());
        if is_restart {
            self.restart(context);
        }
        if is_first || is_restart {
            (self.started_at, self.search_at) = (context.now(), None);
            self.plan_search(context);
        }
        self.expect_attempts(context);
    }

    fn disconnected(&mut self, context: &mut Context<'_>) {
        self.meet_agents(context);
        self.disconnected_at = Some(context.now());
        for agent in context.agents() {
            self.unshelve(agent);
        }
    }

    fn job_submitted(&mut self, context: &mut Context<'_>, job: JobId) {
        self.meet_agents(context);
        self.admit(context, job);
    }

    fn work_queued(&mut self, context: &mut Context<'_>, job: JobId) {
        self.find_new_work(context, job);
    }

    fn job_ended(&mut self, context: &mut Context<'_>, job: JobId) {
        self.close_account(context, job);
    }

    fn offer_rescinded(&mut self, _: &mut Context<'_>, offer: OfferId) {
        self.drop_offer(offer.number());
    }

    fn status(&mut self, context: &mut Context<'_>, status: &TaskStatus) {
        self.follow_status(context, status);
    }

    fn retry(&mut self, context: &mut Context<'_>, stop: &Stop) -> Retry {
        self.replace(context, stop)
    }

    fn agent_lost(&mut self, context: &mut Context<'_>, agent: AgentId) {
        self.meet_agents(context);
        self.hosts.change(agent).is_lost = true;
    }

    fn timer(&mut self, context: &mut Context<'_>, token: u64) {
        let subject = token / Timer::KINDS;
        match Timer::ALL[(token % Timer::KINDS) as usize] {
            Timer::OfferExpires => {
                if let Some(offer) = self.drop_offer(subject) {
                    context.decline(&offer);
                }
            }
            Timer::PenaltyOver => self.end_penalty(context, subject),
            Timer::TurnComes => self.take_turn(context, subject),
            Timer::StateTimesOut => self.time_out_tasks(context),
            Timer::KillIsOverdue => self.repeat_kill(context, subject),
            Timer::SlotSearch => self.search_slots(context),
            Timer::ModeChanges => self.change_mode(context, subject as usize),
        }
    }

    fn unsuitable_agents(&self, context: &Context<'_>, work: WorkId) -> Vec<AgentId> {
        let judge = context.jobs().job(work.job()).and_then(|job| {
            let key = (job.id(), job.stage_of(work));
            self.judge(context, key, &self.accounts.get(&key.0)?.stages.get(&key.1)?.shape)
        });
        judge.map_or_else(Vec::new, |judge| {
            context.agents().filter(|agent| !judge.host_vetoes(*agent).is_empty()).collect()
        })
    }

    fn counters(&self, context: &Context<'_>) -> Vec<Counter> {
        let counts = &self.counts;
        let reserved = self.hosts.iter().filter_map(|host| host.reserved_for(context.now()));
        [
            ("schedule_attempts_fired", counts.schedule_attempts_fired),
            ("schedule_attempts_no_match", counts.schedule_attempts_no_match),
            ("schedule_attempts_failed", counts.schedule_attempts_failed),
            ("preemptor_attempts", counts.preemptor_attempts),
            ("preemptor_tasks_preempted", counts.preemptor_tasks_preempted),
            ("preemptor_no_slots_found", counts.preemptor_no_slots_found),
            ("preemptor_missing_attributes", counts.preemptor_missing_attributes),
            ("offer_accept_races", counts.offer_accept_races),
            ("timed_out_tasks", counts.timed_out_tasks),
            ("task_kill_retries", counts.task_kill_retries),
            ("outstanding_offers", self.offers.len() as u64),
            ("schedule_queue_size", self.groups.len() as u64),
            ("reservation_cache_size", reserved.count() as u64),
        ]
        .map(|(name, count)| Counter::total(name, count as f64))
        .into()
    }
}

impl Builtin for Aurora {
    const NAME: &'static str = "aurora";
    const BYTES_AN_AGENT: u64 = 420;
    type Settings = AuroraSettings;
    type JobSettings = AuroraJobSettings;

    fn new(settings: &AuroraSettings) -> Self {
        Self { settings: settings.clone(), ..Self::default() }
    }

    fn default_settings(settings: &AuroraSettings) -> ModelSettings {
        let mut model_settings = ModelSettings {
            refuse: settings.offer_filter_duration,
            checkpoint: !settings.is_early(),
            failover_timeout: Duration::from_secs(21 * 86_400),
            ..ModelSettings::default()
        };
        if settings.receive_revocable_resources && !settings.is_early() {
            model_settings.capabilities = Capabilities::REVOCABLE_RESOURCES;
        }
        model_settings
    }

    fn footprint(
        settings: &AuroraSettings,
        request: &Resources,
        site: Site<'_>,
    ) -> Option<GrantSize> {
        // It holds one offer of an agent, and launches one task on it.
        if site.has_grant {
            return None;
        }
        let own = site.kind.and_then(|kind| kind.model_settings.downcast_ref());
        let overhead = &settings.executor_overhead;
        match Supply::of(settings, own, site.revocable) {
            Supply::Usual(_) => Some((request + overhead).into()),
            tier => Need::new(request, overhead, tier).find_in(site.room).map(GrantSize::from),
        }
    }

    fn needs_revocable(settings: &AuroraSettings, job: &AuroraJobSettings) -> bool {
        let supply = Supply::of(settings, Some(job), Revocable::Never);
        matches!(supply, Supply::Tier { cpus, mem } if cpus || mem)
    }

    fn bytes_a_task(_: &AuroraJobSettings) -> u64 {
        56
    }

    fn check(settings: &AuroraSettings, findings: &mut Findings<'_, '_>) {
        checks::check(settings, findings);
    }

    fn check_job(
        settings: &AuroraSettings,
        job: &AuroraJobSettings,
        rules: &JobRules,
        findings: &mut Findings<'_, '_>,
    ) {
        checks::check_job(settings, job, rules, findings);
    }
}
