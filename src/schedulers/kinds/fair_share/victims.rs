//! Choosing victims for a starved tenant, and keeping their room for it.

use std::collections::{BTreeMap, BTreeSet};

use super::FairShare;
use crate::schedulers::{Agent, AgentId, Cluster, Mistake, Quantities, TenantId, WorkId};

/// The pending tasks for which room is being made, by their agents.
#[derive(Default)]
pub struct Claims(BTreeMap<AgentId, Vec<WorkId>>);

impl Claims {
    /// What an agent will have free for others once its victims have left and its claims are met.
    fn room_to_come(&self, cluster: &Cluster<'_>, agent: &Agent) -> Quantities {
        let mut room = agent.free().quantities();
        if let Some(claims) = self.0.get(&agent.id()) {
            let placed = agent.tasks().filter_map(|task| cluster.placed(task));
            let leaving = placed.filter(|placed| placed.preempted_for.is_some());
            leaving.for_each(|placed| room += &placed.resources.quantities());
            claims.iter().for_each(|&task| room -= &cluster.size(task));
        }
        room
    }

    /// Whether a task of this size takes nothing that is kept for another.
    pub fn leave_room(&self, cluster: &Cluster<'_>, agent: &Agent, size: &Quantities) -> bool {
        !self.0.contains_key(&agent.id()) || self.room_to_come(cluster, agent).contains(size)
    }

    /// Places the tasks whose room has come, and drops the claims that can no longer be met.
    pub fn serve(&mut self, cluster: &mut Cluster<'_>) -> Result<(), Mistake> {
        for (agent, claims) in std::mem::take(&mut self.0) {
            let mut tasks = cluster.agent(agent).tasks().filter_map(|task| cluster.placed(task));
            let has_victims = tasks.any(|placed| placed.preempted_for.is_some());
            drop(tasks);
            for task in claims {
                let is_pending = cluster.job(task.job()).is_some_and(|job| job.is_pending(task));
                let Some(tenant) = cluster.owner(task.job()).filter(|_| is_pending) else {
                    continue;
                };
                let is_allowed = cluster.is_within_limits(tenant.id(), &cluster.size(task));
                if is_allowed && cluster.fits(task, agent) {
                    cluster.place(task, agent)?;
                } else if has_victims {
                    self.0.entry(agent).or_default().push(task);
                }
            }
        }
        Ok(())
    }
}

impl FairShare {
    /// Makes room for those of a tenant's pending tasks that fit wholly in what it is owed.
    pub(super) fn preempt_for(
        &mut self,
        cluster: &mut Cluster<'_>,
        tenant: TenantId,
        mut owed: Quantities,
        shares: &BTreeMap<TenantId, Quantities>,
    ) -> Result<(), Mistake> {
        let mut marked: BTreeMap<TenantId, Quantities> = BTreeMap::new();
        let with_claims = self.claims.0.keys().flat_map(|&agent| cluster.agent(agent).tasks());
        for victim in with_claims.filter_map(|task| cluster.placed(task)) {
            if victim.preempted_for.is_some() {
                *marked.entry(victim.tenant).or_default() += &victim.resources.quantities();
            }
        }
        let claimed: BTreeSet<_> = self.claims.0.values().flatten().copied().collect();
        let mut tasks = Vec::new();
        let book = cluster.tenant(tenant).jobs();
        for (first, job) in book.next_tasks().filter_map(|task| Some((task, book.job(task.job())?)))
        {
            let (size, stage) = (cluster.size(first), job.stage_of(first));
            let alike = job.pending().filter(|&task| job.stage_of(task) == stage);
            for task in alike.take(owed.count_of(&size).min(u32::MAX.into()) as usize) {
                owed -= &size;
                tasks.extend((!claimed.contains(&task)).then_some(task));
            }
            if owed.is_empty() {
                break;
            }
        }
        // The agents before the last one chosen have no more to give to a task of the same size.
        let (mut last_size, mut start) = (None, 0);
        for task in tasks {
            let size = Some((
                cluster.size(task),
                cluster.job(task.job()).map(|job| job.kind().to_owned()),
            ));
            if size != last_size {
                (last_size, start) = (size, 0);
            }
            let found = cluster.agents()[start..].iter().find_map(|agent| {
                Some((agent.id(), self.victims_on(cluster, agent, task, shares, &marked)?))
            });
            start = found.as_ref().map_or(cluster.agents().len(), |(agent, _)| agent.index());
            let Some((agent, victims)) = found else {
                continue;
            };
            self.claims.0.entry(agent).or_default().push(task);
            *self.victims_taken.entry(tenant).or_default() += victims.len() as u64;
            for (victim, owner, amounts) in victims {
                *marked.entry(owner).or_default() += &amounts;
                cluster.preempt(victim, task, self.settings.wait_before_kill)?;
            }
        }
        Ok(())
    }

    /// Victims that make room for a task on this agent, each of whose tenants keeps its fair share
    /// of some resource that the victim holds.
    fn victims_on(
        &self,
        cluster: &Cluster<'_>,
        agent: &Agent,
        task: WorkId,
        shares: &BTreeMap<TenantId, Quantities>,
        marked: &BTreeMap<TenantId, Quantities>,
    ) -> Option<Vec<(WorkId, TenantId, Quantities)>> {
        let (job, starved) = cluster.job(task.job()).zip(cluster.owner(task.job()))?;
        let size = cluster.size(task);
        if !agent.is_active()
            || !job.allows(agent.info())
            || !cluster.is_within_limits(starved.id(), &size)
        {
            return None;
        }
        let mut room = self.claims.room_to_come(cluster, agent);
        let mut victims = Vec::new();
        let mut left: BTreeMap<TenantId, Quantities> = BTreeMap::new();
        for placed in agent.tasks().filter_map(|task| cluster.placed(task)) {
            if room.contains(&size) {
                break;
            }
            let (owner, amounts) = (placed.tenant, placed.resources.quantities());
            let is_of_use = !amounts.min(&(&size - &room)).is_empty();
            let Some(share) = shares.get(&owner).filter(|_| owner != starved.id()) else {
                continue;
            };
            let held = left.entry(owner).or_insert_with(|| {
                cluster.tenant(owner).held() - &marked.get(&owner).cloned().unwrap_or_default()
            });
            let after = &*held - &amounts;
            let keeps_share = amounts.iter().any(|(name, _)| after.get(name) >= share.get(name));
            if is_of_use && keeps_share && placed.preempted_for.is_none() {
                *held = after;
                room += &amounts;
                victims.push((placed.task, owner, amounts));
            }
        }
        room.contains(&size).then_some(victims)
    }
}
