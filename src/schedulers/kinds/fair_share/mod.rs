//! `fair-share`: DRF between tenants, with preemption modelled on YARN's Fair Scheduler.
//!
//! A role is a queue, and a tenant an application in it. `order` says who gets the next place,
//! `shares` what each is entitled to, `starvation` who is owed how much, and `victims` who gives it.

mod order;
mod shares;
mod starvation;
mod victims;

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Deserialize;

use crate::input::Fraction;
use crate::schedulers::{
    AgentId, Cluster, Counter, Duration, Feature, JobId, Mistake, PlacedTask, Role, Room,
    Scheduler, TenantId, Time, WorkId,
};
use starvation::Starvation;
use victims::Claims;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// How long a tenant stays below `threshold` of its fair share before it preempts. Default: never.
    fair_share_timeout: Option<Duration>,
    /// How long a role stays below its `guarantee` before it preempts. Default: never.
    min_share_timeout: Option<Duration>,
    /// The fraction of its fair share that a tenant preempts for. Default: 0.5.
    threshold: Option<Fraction>,
    /// Nothing is preempted unless more than this fraction of some resource is in use. Default: 0.8.
    utilisation_threshold: Option<Fraction>,
    /// How long a victim runs on. Default: 15 s.
    wait_before_kill: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            fair_share_timeout: None,
            min_share_timeout: None,
            threshold: None,
            utilisation_threshold: None,
            wait_before_kill: Duration::from_secs(15),
        }
    }
}

#[derive(Default)]
pub struct FairShare {
    settings: Settings,
    /// The tenants that have jobs, with when they got the first of those and which they are.
    applications: BTreeMap<TenantId, (Time, BTreeSet<JobId>)>,
    owners: BTreeMap<JobId, TenantId>,
    starvation: Starvation,
    claims: Claims,
    victims_taken: BTreeMap<TenantId, u64>,
}

/// A tenant's role, and each role above that.
fn roles_above<'a>(cluster: &'a Cluster<'_>, tenant: TenantId) -> impl Iterator<Item = &'a Role> {
    let own = cluster.role(cluster.tenant(tenant).role());
    std::iter::successors(Some(own), |role| role.parent().map(|parent| cluster.role(parent)))
}

impl FairShare {
    pub fn new(settings: &Settings) -> Self {
        Self { settings: settings.clone(), ..Self::default() }
    }

    /// The tenant's first task that its limits allow and that fits, with the first agent for it.
    fn next_place(&self, cluster: &Cluster<'_>, tenant: TenantId) -> Option<(WorkId, AgentId)> {
        cluster.next_tasks(tenant).find_map(|task| {
            let size =
                Some(cluster.size(task)).filter(|size| cluster.is_within_limits(tenant, size))?;
            let mut agents = cluster.agents_for(task, Room::Free);
            Some((task, agents.find(|agent| self.claims.leave_room(cluster, agent, &size))?.id()))
        })
    }

    /// Gives one place at a time to the tenant that is furthest behind, until none has any.
    fn fill(&mut self, cluster: &mut Cluster<'_>) -> Result<(), Mistake> {
        let mut tenants: Vec<_> = cluster.waiting_tenants().map(|tenant| tenant.id()).collect();
        tenants.retain(|&tenant| self.next_place(cluster, tenant).is_some());
        while let Some(index) = self.first_of(cluster, &tenants) {
            match self.next_place(cluster, tenants[index]) {
                Some((task, agent)) => cluster.place(task, agent)?,
                None => drop(tenants.swap_remove(index)),
            }
        }
        Ok(())
    }
}

impl Scheduler for FairShare {
    fn job_waiting(&mut self, cluster: &mut Cluster<'_>, job: JobId) -> Result<(), Mistake> {
        if let Some(tenant) = cluster.owner(job).map(|tenant| tenant.id()) {
            self.owners.insert(job, tenant);
            let (_, jobs) =
                self.applications.entry(tenant).or_insert((cluster.now(), BTreeSet::new()));
            jobs.insert(job);
        }
        Ok(())
    }

    fn task_started(
        &mut self,
        cluster: &mut Cluster<'_>,
        task: &PlacedTask,
    ) -> Result<(), Mistake> {
        // A job that stood on its agents from the start has never waited.
        self.job_waiting(cluster, task.task.job())
    }

    fn job_ended(&mut self, _: &mut Cluster<'_>, job: JobId) -> Result<(), Mistake> {
        if let Some(tenant) = self.owners.remove(&job)
            && let Some((_, jobs)) = self.applications.get_mut(&tenant)
            && jobs.remove(&job)
            && jobs.is_empty()
        {
            self.applications.remove(&tenant);
        }
        Ok(())
    }

    fn schedule(&mut self, cluster: &mut Cluster<'_>) -> Result<(), Mistake> {
        self.claims.serve(cluster)?;
        self.fill(cluster)?;
        if self.settings.fair_share_timeout.or(self.settings.min_share_timeout).is_some() {
            self.relieve_starvation(cluster)?;
        }
        Ok(())
    }

    fn counters(&self, _: &Cluster<'_>, tenant: TenantId) -> Vec<Counter> {
        let victims = self.victims_taken.get(&tenant).copied().unwrap_or(0);
        vec![Counter::total("victims_taken", victims as f64)]
    }

    fn ignores(&self) -> Vec<Feature> {
        vec![Feature::Gangs, Feature::DecisionTimes]
    }
}
