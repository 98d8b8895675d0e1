//! `fenzo`: holds offers, and gives each task to the host of the highest fitness.

mod hosts;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Deserialize;

use super::support::Timers;
use crate::engine::{Duration, Time};
use crate::frameworks::model::Builtin;
use crate::frameworks::{Context, Counter, Findings, Framework, GrantSize, Job, Site};
use crate::input::{Fraction, OneOrMany};
use crate::machines::{TaskStatus, WorkId};
use crate::master::Offer;
use crate::record::{AgentId, JobId, OfferId, TaskId};
use crate::resources::{Quantities, Resources, Scalar};
use crate::work::{Constraint, Cursor, Spread};
use hosts::{HostId, Hosts, Load};

const MOMENT: Duration = Duration::from_micros(1);
/// Fenzo scores hosts so many at a time, and finishes a batch in which one is good enough.
const HOSTS_IN_A_BATCH: usize = 10;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// How it rates a host. Default: `constant`.
    fitness: Fitness,
    /// The resources over which fitness is averaged. Default: `cpus` and `mem`.
    fitness_on: Option<OneOrMany<String>>,
    /// The search ends with the batch of ten hosts in which one scores above this. Default: every host is scored.
    good_enough: Option<Fraction>,
    /// An unused host is given back when it has an offer older than this. Default: 120 s.
    lease_expiry: Duration,
    /// The most hosts that it gives back in that time. Default: 4.
    max_rejections: u32,
    /// The time between its rounds. Default: 50 ms.
    loop_pause: Duration,
}

impl Settings {
    fn measured(&self) -> Vec<String> {
        self.fitness_on.as_ref().map_or(vec!["cpus".into(), "mem".into()], |names| names.to_vec())
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            fitness: Fitness::Constant,
            fitness_on: None,
            good_enough: None,
            lease_expiry: Duration::from_secs(120),
            max_rejections: 4,
            loop_pause: Duration::from_millis(50),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Fitness {
    /// All hosts are alike.
    Constant,
    /// Bin packing: the fuller a host would be with its own tasks, the better.
    Pack,
    /// The emptier, the better. It refuses a task that would fill a host.
    Spread,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct JobSettings {
    /// As `constraints`, but they only raise the score of the hosts that meet them.
    soft_constraints: Vec<Constraint>,
}

#[derive(Default)]
pub struct Fenzo {
    settings: Settings,
    measured: Vec<String>,
    hosts: Hosts,
    tasks: BTreeMap<TaskId, (AgentId, Quantities)>,
    timers: Timers<()>,
    next_round: Option<(Time, u64)>,
    /// How many hosts it has lately given back, and when the last.
    recent_rejections: (u32, Time),
    rejections: u64,
}

/// A job's soft constraints, each with where the job's tasks stand.
fn preferences<'a>(context: &Context<'_>, job: &'a Job) -> Vec<(&'a Constraint, Spread)> {
    let constraints =
        job.settings::<JobSettings>().into_iter().flat_map(|settings| &settings.soft_constraints);
    let with_spread = |constraint: &'a Constraint| {
        let mut spread = Spread::default();
        job.placed().for_each(|(_, placement)| {
            constraint.count_in(context.agent(placement.agent), &mut spread)
        });
        (constraint, spread)
    };
    constraints.map(with_spread).collect()
}

/// The remaining 0.15 is for Fenzo's resource sets, which no task here asks for.
fn score(fitness: f64, preferences_met: f64) -> f64 {
    0.35 * fitness + 0.5 * preferences_met
}

/// No host with less on offer has room for the task. Other names may be counts of ports.
fn least_offer(job: &Job, work: WorkId) -> Quantities {
    let mut least = job.request(work).quantities();
    least.retain_custom(|_| false);
    least
}

impl Fenzo {
    fn fitness(&self, load: &Load, task: &Quantities) -> f64 {
        if self.settings.fitness == Fitness::Constant {
            return 1.0;
        }
        let (mut sum, mut count) = (0.0, 0.0);
        for name in &self.measured {
            let running = load.running.get(name).to_f64();
            let whole = running + load.offered.get(name).to_f64();
            if whole > 0.0 {
                (sum, count) = (sum + (running + task.get(name).to_f64()) / whole, count + 1.0);
            }
        }
        match self.settings.fitness {
            _ if count == 0.0 => 1.0,
            Fitness::Spread => 1.0 - sum / count,
            _ => sum / count,
        }
    }

    /// The host of the highest score for a task, and of those the first by agent.
    fn best_host(&self, context: &Context<'_>, work: WorkId) -> Option<HostId> {
        let job = context.jobs().job(work.job())?;
        let (preferences, task) = (preferences(context, job), job.request(work).quantities());
        let least = least_offer(job, work);
        let groups = self.hosts.by_load().filter(|(load, _)| load.offered.contains(&least));
        let groups = groups.map(|(load, hosts)| (self.fitness(load, &task), hosts));
        let groups: Vec<_> = groups.filter(|(fitness, _)| *fitness > 0.0).collect();
        let score_of = |fitness, host: HostId| {
            context.fit(self.hosts.plan(host), work)?;
            let met = preferences
                .iter()
                .filter(|(constraint, spread)| constraint.allows(context.agent(host.0), spread));
            Some(match preferences.len() {
                0 => score(fitness, 1.0),
                count => score(fitness, met.count() as f64 / count as f64),
            })
        };
        let first_good = self.settings.good_enough.and_then(|enough| {
            let is_good = |score: f64| score > enough.get();
            let hopeful = groups.iter().filter(|(fitness, _)| is_good(score(*fitness, 1.0)));
            let firsts = hopeful.filter_map(|(fitness, hosts)| {
                hosts.iter().find(|host| score_of(*fitness, **host).is_some_and(is_good))
            });
            firsts.min()
        });
        let last = first_good.and_then(|good| {
            let mut batch_ends =
                self.hosts.ids().skip(HOSTS_IN_A_BATCH - 1).step_by(HOSTS_IN_A_BATCH);
            batch_ends.find(|end| end >= good)
        });
        let mut best: Option<(f64, Reverse<HostId>)> = None;
        for &(fitness, hosts) in &groups {
            for &host in hosts.iter().take_while(|host| last.is_none_or(|last| **host <= last)) {
                if Some((score(fitness, 1.0), Reverse(host))) < best {
                    break;
                }
                let rated = score_of(fitness, host).map(|score| (score, Reverse(host)));
                best = if rated > best { rated } else { best };
            }
        }
        best.map(|(_, Reverse(host))| host)
    }

    fn has_room(&self, context: &Context<'_>, job: &Job, work: WorkId) -> bool {
        let least = least_offer(job, work);
        let groups = self.hosts.by_load().filter(|(load, _)| load.offered.contains(&least));
        let mut hosts = groups.flat_map(|(_, hosts)| hosts);
        hosts.any(|host| context.fit(self.hosts.plan(*host), work).is_some())
    }

    fn assign(&mut self, context: &mut Context<'_>) {
        let (mut cursor, mut used) = (Cursor::default(), BTreeSet::new());
        while let Some(head) =
            context.jobs().next_fitting(&mut cursor, |job, work| self.has_room(context, job, work))
        {
            while let Some(work) = next_of_stage(context, head)
                && let Some(host) = self.best_host(context, work)
                && let Some(plan) = self.hosts.plan_mut(host)
                && let Some(held) = context.fit(plan, work).map(|held| held.quantities())
                && let Some(task) = context.place(plan, work)
            {
                self.hosts.change_running(host.0, |running| *running += &held);
                self.tasks.insert(task, (host.0, held));
                used.insert(host);
            }
        }
        let now = context.now();
        used.into_iter()
            .filter_map(|id| self.hosts.take(now, id))
            .for_each(|it| context.submit(it));
    }

    /// Gives back hosts with an expired offer, and says when more may be due.
    fn reject_expired(&mut self, context: &mut Context<'_>) -> Option<Time> {
        let (now, expiry) = (context.now(), self.settings.lease_expiry);
        let (count, last) = &mut self.recent_rejections;
        if now - *last > expiry {
            *count = 0;
        }
        let expired = self.hosts.offers().take_while(|(_, since)| now - *since > expiry);
        let mut hosts: Vec<_> = expired.map(|(offer, _)| offer.agent()).collect();
        hosts.sort_unstable();
        hosts.dedup();
        context.random().shuffle(&mut hosts);
        hosts.truncate((self.settings.max_rejections - *count) as usize);
        if !hosts.is_empty() {
            (*count, *last) = (*count + hosts.len() as u32, now);
            self.rejections += hosts.len() as u64;
            let ids: Vec<_> = hosts.into_iter().flat_map(|agent| self.hosts.on(agent)).collect();
            let plans = ids.into_iter().filter_map(|id| self.hosts.take(now, id));
            let offers: BTreeSet<_> = plans.flat_map(|plan| plan.offers().to_vec()).collect();
            offers.into_iter().for_each(|offer| context.decline_for(offer, context.refuse()));
        }
        let &(_, oldest) = self.hosts.offers().next()?;
        let since = if *count < self.settings.max_rejections { oldest } else { oldest.max(*last) };
        Some(since + expiry + MOMENT)
    }

    fn round(&mut self, context: &mut Context<'_>) {
        if context.jobs().has_pending() && !self.hosts.is_empty() {
            self.assign(context);
        }
        if let Some(due) = self.reject_expired(context) {
            self.round_from(context, due);
        }
    }

    /// Rounds in which nothing has changed are left out.
    fn round_from(&mut self, context: &mut Context<'_>, earliest: Time) {
        let pause = self.settings.loop_pause.max(MOMENT).as_micros();
        let due = Time::from_micros(earliest.as_micros().div_ceil(pause).saturating_mul(pause));
        if due == context.now() {
            self.round(context);
        } else if self.next_round.is_none_or(|(planned, _)| due < planned) {
            let token = self.timers.set(context, due - context.now(), ());
            let earlier = self.next_round.replace((due, token));
            self.timers.cancel(&mut earlier.map(|(_, token)| token));
        }
    }
}

fn next_of_stage(context: &Context<'_>, head: WorkId) -> Option<WorkId> {
    let job = context.jobs().job(head.job())?;
    job.pending_by_stage()
        .map(|(work, _)| work)
        .find(|&work| job.stage_of(work) == job.stage_of(head))
}

impl Framework for Fenzo {
    fn offers(&mut self, context: &mut Context<'_>, offers: &[Offer]) {
        offers.iter().for_each(|offer| self.hosts.hold(context.now(), offer));
        self.round_from(context, context.now());
    }

    fn work_queued(&mut self, context: &mut Context<'_>, _: JobId) {
        self.round_from(context, context.now());
    }

    fn offer_rescinded(&mut self, context: &mut Context<'_>, offer: OfferId) {
        self.hosts.forget(context.now(), offer);
    }

    fn status(&mut self, _: &mut Context<'_>, status: &TaskStatus) {
        if status.state.is_over()
            && let Some((agent, held)) = self.tasks.remove(&status.task)
        {
            self.hosts.change_running(agent, |running| *running -= &held);
        }
    }

    fn timer(&mut self, context: &mut Context<'_>, token: u64) {
        if self.timers.take(token).is_some() {
            self.next_round = None;
            self.round(context);
        }
    }

    fn counters(&self, context: &Context<'_>) -> Vec<Counter> {
        let [cpus, mem] = self.hosts.meter.seconds(context.now());
        vec![
            Counter::total("hoarded_cpu_seconds", cpus),
            Counter::total("hoarded_mem_seconds", mem),
            Counter::total("hosts_rejected", self.rejections as f64),
        ]
    }
}

impl Builtin for Fenzo {
    const NAME: &'static str = "fenzo";
    type Settings = Settings;
    type JobSettings = JobSettings;

    fn new(settings: &Settings) -> Self {
        Self { settings: settings.clone(), measured: settings.measured(), ..Self::default() }
    }

    fn footprint(settings: &Settings, request: &Resources, site: Site<'_>) -> Option<GrantSize> {
        let mut whole = request.clone();
        if settings.fitness == Fitness::Spread && !site.has_grant {
            // It refuses a task that would fill its offers, so it needs a trifle more of the
            // resource that is least scarce.
            let part = |name: &str| request.scalar(name).to_f64() / site.room.scalar(name).to_f64();
            let names = settings.measured().into_iter().filter(|name| part(name) < 1.0);
            if let Some(name) = names.min_by(|one, other| part(one).total_cmp(&part(other))) {
                whole.set_scalar(&name, request.scalar(&name) + Scalar::from_milli(1));
            }
        }
        Some(whole.into())
    }

    fn check(settings: &Settings, findings: &mut Findings<'_, '_>) {
        if settings.max_rejections == 0 {
            findings.error(
                "max_rejections",
                "it could never give a host back",
                "write 1 or more; a long `lease_expiry` keeps offers",
            );
        }
        if settings.fitness == Fitness::Constant && settings.fitness_on.is_some() {
            findings.error(
                "fitness_on",
                "constant fitness measures no resource",
                "set `fitness` to \"pack\" or \"spread\"",
            );
        }
    }
}
