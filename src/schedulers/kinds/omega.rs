//! `central` and `shared-state`, as in the simulator of the Omega paper.
//!
//! A scheduler decides on one job at a time, and then puts its tasks on agents drawn at random.
//! The central one sees the cluster as it is when the decision ends. Under shared state each
//! tenant has a scheduler that sees the cluster as it was when the decision began, so its places
//! are chosen then, and are only claims until the decision ends.

use std::collections::{BTreeSet, VecDeque};

use rustc_hash::{FxHashMap, FxHashSet};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::schedulers::{
    AgentId, Cluster, Counter, Draft, Duration, Feature, JobId, JobOutcome, Mistake, Room,
    Scheduler, TenantId, Time, WaitCause, WorkId,
};

const RETRY_PAUSE: Duration = Duration::from_secs(1);
const MOST_ATTEMPTS: u32 = 1000;
const MOST_FRUITLESS_ATTEMPTS: u32 = 100;
/// After this many agents without room, the rest are looked up instead of drawn one by one.
const MOST_MISSES: usize = 16;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CentralSettings {
    /// Whether a job fails after more than 100 attempts with nothing placed, or more than 1,000 in all.
    abandon: bool,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SharedStateSettings {
    /// Which claims are refused. Default: `fine`.
    conflicts: Conflicts,
    /// What a refusal does to the job's other claims. Default: `incremental`.
    transactions: Transactions,
    /// Whether a job fails after more than 100 attempts with nothing placed, or more than 1,000 in all.
    abandon: bool,
}

impl Default for CentralSettings {
    fn default() -> Self {
        Self { abandon: true }
    }
}

impl Default for SharedStateSettings {
    fn default() -> Self {
        Self { conflicts: Conflicts::Fine, transactions: Transactions::Incremental, abandon: true }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Conflicts {
    /// Those that no longer fit.
    Fine,
    /// Also those on an agent that another scheduler has used since the decision began.
    Coarse,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Transactions {
    /// Those that pass take effect.
    Incremental,
    /// None takes effect.
    AllOrNothing,
}

#[derive(Default)]
pub struct Omega {
    is_shared: bool,
    settings: SharedStateSettings,
    /// One for each tenant under shared state, and else only one.
    queues: Vec<Queue>,
    /// The queues that may have a job to begin on.
    idle: BTreeSet<usize>,
    /// The jobs that are queued, being decided on, or pausing before a retry.
    jobs: FxHashMap<JobId, Attempts>,
    /// The jobs whose first decision has begun, until they end.
    seen: FxHashSet<JobId>,
    /// The pauses are all equally long, so they end in this order.
    pausing: VecDeque<JobId>,
    /// For each agent, how many claims have been applied to it.
    versions: Vec<u64>,
    tallies: Vec<Tally>,
}

#[derive(Default)]
struct Queue {
    jobs: VecDeque<JobId>,
    decision: Option<Decision>,
}

struct Decision {
    tenant: TenantId,
    since: Time,
    claims: Vec<Claim>,
}

struct Claim {
    task: WorkId,
    agent: AgentId,
    /// The agent's version in the scheduler's own view, just before this claim.
    version: u64,
}

struct Attempts {
    queue: usize,
    count: u32,
    has_placed: bool,
}

#[derive(Clone, Default)]
struct Tally {
    busy: Duration,
    waited: Duration,
    jobs: u64,
    decisions: u64,
    clean_transactions: u64,
    conflicts: u64,
    abandoned: u64,
}

impl Omega {
    pub fn central(settings: &CentralSettings) -> Self {
        let settings = SharedStateSettings { abandon: settings.abandon, ..Default::default() };
        Self { settings, ..Self::default() }
    }

    pub fn shared_state(settings: &SharedStateSettings) -> Self {
        Self { is_shared: true, settings: settings.clone(), ..Self::default() }
    }

    fn queue_of(&self, tenant: TenantId) -> usize {
        if self.is_shared { tenant.index() } else { 0 }
    }

    fn join_queue(&mut self, job: JobId, queue: usize) {
        self.queues[queue].jobs.push_back(job);
        self.idle.insert(queue);
    }

    /// Begins on the first job of an idle queue that still waits.
    fn begin_decision(&mut self, cluster: &mut Cluster<'_>, queue: usize) -> Result<(), Mistake> {
        while let Some(id) = self.queues[queue].jobs.pop_front() {
            let waiting = cluster.job(id).zip(cluster.owner(id)).filter(|_| cluster.is_waiting(id));
            let Some((job, tenant)) = waiting.map(|(job, tenant)| (job, tenant.id())) else {
                self.jobs.remove(&id);
                continue;
            };
            let (since, time) = (cluster.now(), cluster.decision_time(id, job.pending_count()));
            let tally = &mut self.tallies[tenant.index()];
            tally.decisions += 1;
            if self.seen.insert(id) {
                tally.jobs += 1;
                tally.waited += since - job.submitted();
                cluster.expect_progress(time);
            }
            let claims = if self.is_shared { self.choose(cluster, id) } else { Vec::new() };
            self.queues[queue].decision = Some(Decision { tenant, since, claims });
            return cluster.decide(id, time);
        }
        Ok(())
    }

    /// Draws a place for each pending task of a job, for as long as there is room.
    fn choose(&self, cluster: &mut Cluster<'_>, job: JobId) -> Vec<Claim> {
        let stages = cluster.job(job).into_iter().flat_map(|job| job.pending_by_stage());
        let (mut draft, mut skipped) = (Draft::new(job), 0);
        for count in stages.map(|(_, count)| count as usize).collect::<Vec<_>>() {
            draw_places(cluster, &mut draft, job, skipped..skipped + count);
            skipped += count;
        }
        let mut own: FxHashMap<AgentId, u64> = FxHashMap::default();
        let claim = |&(task, agent): &(WorkId, AgentId)| {
            let mut version = 0;
            if self.settings.conflicts == Conflicts::Coarse {
                let next = own.entry(agent).or_insert(self.versions[agent.index()]);
                version = std::mem::replace(next, *next + 1);
            }
            Claim { task, agent, version }
        };
        draft.places().iter().map(claim).collect()
    }

    /// Tests claims against the cluster as it is. Gives those that stand, and whether any failed.
    fn commit(&mut self, cluster: &Cluster<'_>, job: JobId, claims: &[Claim]) -> (Draft, bool) {
        let (mut passed, mut has_conflict) = (Draft::new(job), false);
        for claim in claims {
            let version = &mut self.versions[claim.agent.index()];
            let is_current =
                self.settings.conflicts == Conflicts::Fine || *version == claim.version;
            if is_current && passed.add(cluster, claim.task, claim.agent) {
                *version += 1;
            } else if self.settings.transactions == Transactions::AllOrNothing {
                return (Draft::new(job), true);
            } else {
                has_conflict = true;
            }
        }
        (passed, has_conflict)
    }

    fn abandon(
        &mut self,
        cluster: &mut Cluster<'_>,
        job: JobId,
        tenant: TenantId,
    ) -> Result<(), Mistake> {
        self.tallies[tenant.index()].abandoned += 1;
        cluster.warn(
            "the scheduler abandoned jobs for which it found no room in many attempts; they count as failed, and `counters.jobs_abandoned` has their number",
            "set `abandon = false` in its `[schedulers.NAME]` table to let them wait",
        );
        cluster.end_job(job, JobOutcome::Failed)
    }
}

/// Adds the job's pending tasks of these positions, which are alike, to the draft. Each goes to an
/// agent drawn uniformly from those that have room for it.
fn draw_places(
    cluster: &mut Cluster<'_>,
    draft: &mut Draft,
    job: JobId,
    positions: std::ops::Range<usize>,
) {
    let tasks = |cluster: &Cluster<'_>, count: usize| -> Vec<WorkId> {
        let pending = cluster.job(job).into_iter().flat_map(|job| job.pending());
        pending.skip(positions.start).take(count).collect()
    };
    let Some(&first) = tasks(cluster, 1).first() else {
        return;
    };
    // No more can be placed than the sum of what is free allows, however many are pending.
    let most = cluster.total(Room::Free).count_of(&cluster.size(first)).min(positions.len() as u64);
    let (agents, mut listed) = (cluster.agents().len() as u64, None::<Vec<AgentId>>);
    'tasks: for task in tasks(cluster, most as usize) {
        for _ in (0..MOST_MISSES).filter(|_| listed.is_none() && agents > 0) {
            let index = cluster.random().below(agents) as usize;
            if draft.add(cluster, task, cluster.agents()[index].id()) {
                continue 'tasks;
            }
        }
        let roomy = listed.get_or_insert_with(|| {
            cluster.agents_for(task, Room::Free).map(|agent| agent.id()).collect()
        });
        while !roomy.is_empty() {
            let index = cluster.random().below(roomy.len() as u64) as usize;
            if draft.add(cluster, task, roomy[index]) {
                continue 'tasks;
            }
            roomy.swap_remove(index);
        }
        return;
    }
}

impl Scheduler for Omega {
    fn job_waiting(&mut self, cluster: &mut Cluster<'_>, job: JobId) -> Result<(), Mistake> {
        if self.queues.is_empty() {
            self.queues.resize_with(cluster.tenants().len(), Queue::default);
            self.tallies.resize(cluster.tenants().len(), Tally::default());
            self.versions.resize(cluster.agents().len(), 0);
        }
        if let Some(tenant) = cluster.owner(job).filter(|_| !self.jobs.contains_key(&job)) {
            let queue = self.queue_of(tenant.id());
            self.jobs.insert(job, Attempts { queue, count: 0, has_placed: false });
            self.join_queue(job, queue);
        }
        Ok(())
    }

    fn job_ended(&mut self, _: &mut Cluster<'_>, job: JobId) -> Result<(), Mistake> {
        self.seen.remove(&job);
        Ok(())
    }

    fn schedule(&mut self, cluster: &mut Cluster<'_>) -> Result<(), Mistake> {
        while let Some(queue) = self.idle.pop_first() {
            if self.queues[queue].decision.is_none() {
                self.begin_decision(cluster, queue)?;
            }
        }
        Ok(())
    }

    fn decided(&mut self, cluster: &mut Cluster<'_>, job: JobId) -> Result<(), Mistake> {
        let Some(mut attempts) = self.jobs.remove(&job) else {
            return Ok(());
        };
        let Some(Decision { tenant, since, mut claims }) =
            self.queues[attempts.queue].decision.take()
        else {
            return Ok(());
        };
        self.idle.insert(attempts.queue);
        self.tallies[tenant.index()].busy += cluster.now() - since;
        if !cluster.is_waiting(job) {
            return Ok(());
        }
        if !self.is_shared {
            claims = self.choose(cluster, job);
        }
        let (passed, has_conflict) = self.commit(cluster, job, &claims);
        let tally = &mut self.tallies[tenant.index()];
        tally.conflicts += u64::from(has_conflict);
        tally.clean_transactions += u64::from(!has_conflict && !claims.is_empty());
        if !passed.places().is_empty() {
            cluster.place_gang(passed.places())?;
            attempts.has_placed = true;
        }
        if !cluster.is_waiting(job) {
            return Ok(());
        }
        attempts.count += 1;
        let most = if attempts.has_placed { MOST_ATTEMPTS } else { MOST_FRUITLESS_ATTEMPTS };
        if self.settings.abandon && attempts.count > most {
            return self.abandon(cluster, job, tenant);
        }
        self.jobs.insert(job, attempts);
        self.pausing.push_back(job);
        cluster.note_wait(
            job,
            Some(if has_conflict { WaitCause::Conflict } else { WaitCause::Backoff }),
        );
        cluster.set_timer(RETRY_PAUSE, 0);
        Ok(())
    }

    fn timer(&mut self, cluster: &mut Cluster<'_>, _: u64) -> Result<(), Mistake> {
        if let Some(job) = self.pausing.pop_front() {
            cluster.note_wait(job, None);
            self.join_queue(job, self.jobs[&job].queue);
        }
        Ok(())
    }

    fn counters(&self, cluster: &Cluster<'_>, tenant: TenantId) -> Vec<Counter> {
        let tally = self.tallies.get(tenant.index()).cloned().unwrap_or_default();
        let decision = self.queues.get(self.queue_of(tenant)).and_then(|it| it.decision.as_ref());
        let under_way = decision.filter(|decision| decision.tenant == tenant);
        let busy = tally.busy + under_way.map_or(Duration::ZERO, |it| cluster.now() - it.since);
        let busyness = busy.as_secs_f64() / cluster.now().as_secs_f64().max(f64::MIN_POSITIVE);
        // The copies of a framework share the central scheduler, and else have one each.
        let over_copies = if self.is_shared { Counter::mean } else { Counter::total };
        let jobs = tally.jobs as f64;
        vec![
            over_copies("busyness", busyness),
            Counter::ratio(
                "conflict_fraction",
                tally.conflicts as f64,
                tally.clean_transactions as f64,
            ),
            Counter::ratio("decision_wait_seconds", tally.waited.as_secs_f64(), jobs),
            Counter::ratio("decisions_per_job", tally.decisions as f64, jobs),
            Counter::total("decisions", tally.decisions as f64),
            Counter::total("conflicts", tally.conflicts as f64),
            Counter::total("jobs_abandoned", tally.abandoned as f64),
        ]
    }

    fn ignores(&self) -> Vec<Feature> {
        vec![Feature::Gangs, Feature::Weights, Feature::Quota, Feature::Order]
    }
}
