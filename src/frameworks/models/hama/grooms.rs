//! Grooms: launching them, giving them their peers, and releasing them.

use std::collections::{BTreeMap, BTreeSet};

use super::{Hama, settings_of};
use crate::frameworks::models::support::{find_beside, overhead_on, room_beside};
use crate::frameworks::{Context, Job, Plan, Retry};
use crate::machines::{TaskStatus, WorkId};
use crate::master::Operation;
use crate::record::{AgentId, JobId, JobOutcome, Reason, RoleId, TaskId, TaskOutcome};
use crate::resources::{Resources, Revocable};

pub struct Groom {
    agent: AgentId,
    role: RoleId,
    /// Each peer's slot.
    peers: BTreeMap<WorkId, Resources>,
    free: Resources,
    is_registered: bool,
}

/// The next peer for an agent with this much free: one that prefers it, else one that runs anywhere.
fn next_peer(
    context: &Context<'_>,
    choosy_jobs: &BTreeSet<JobId>,
    (agent, role): (AgentId, RoleId),
    free: &Resources,
) -> Option<(WorkId, Resources)> {
    let (host, book) = (context.agent(agent), context.jobs());
    let slot = |job: &Job, work| {
        let is_welcome = job.role() == role && job.allows(host);
        is_welcome.then(|| free.find(job.request(work), job.revocable()))?
    };
    let fitting = || book.fitting_tasks(|job, work| slot(job, work).is_some());
    let hosts = |work: &WorkId| settings_of(context, work.job())?.preferred_hosts.as_ref();
    let prefers_it = |work: &WorkId| hosts(work).is_some_and(|hosts| hosts.contains(&host.name));
    let preferring = if choosy_jobs.is_empty() { None } else { fitting().find(prefers_it) };
    let work = preferring.or_else(|| fitting().find(|work| hosts(work).is_none()))?;
    Some((work, slot(book.job(work.job())?, work)?))
}

impl Hama {
    /// The groom's own part of an offer, beside its first peer. The real one never takes the last port of a range.
    fn own_part(
        &self,
        context: &Context<'_>,
        plan: &Plan,
        slot: &Resources,
    ) -> Result<Resources, Resources> {
        let wanted = overhead_on(context, plan.agent(), &self.overhead);
        let mut usable = plan.remaining().clone();
        for (_, last) in plan.remaining().ranges("ports") {
            let port = format!("ports:[{last}-{last}]").parse().unwrap_or_default();
            usable -= &usable.find(&port, Revocable::Never).unwrap_or_default();
        }
        find_beside(slot, &wanted, &usable).ok_or(wanted)
    }

    pub(super) fn launch_groom(
        &mut self,
        context: &mut Context<'_>,
        plan: &mut Plan,
    ) -> Option<()> {
        let (agent, role) = (plan.agent(), plan.role());
        let (first, slot) = next_peer(context, &self.choosy_jobs, (agent, role), plan.remaining())?;
        let job = context.jobs().job(first.job())?;
        let overhead = overhead_on(context, agent, &self.overhead);
        let others = plan.other_choices(job.request(first), job.revocable(), &overhead);
        let mut slots = [slot].into_iter().chain(others.into_iter().flatten());
        let (own, mut free) = slots.find_map(|slot| {
            let (own, free) = match self.own_part(context, plan, &slot) {
                Ok(own) | Err(own) if self.settings.ignore_overhead => {
                    (own, plan.remaining().clone())
                }
                Ok(own) => (own.clone(), plan.remaining() - &own),
                Err(_) => return None,
            };
            let free = if free.is_plain() { free } else { room_beside(&slot, &free) };
            next_peer(context, &self.choosy_jobs, (agent, role), &free).map(|_| (own, free))
        })?;
        let (mut whole, mut peers) = (own, BTreeMap::new());
        while let Some((work, slot)) = next_peer(context, &self.choosy_jobs, (agent, role), &free) {
            // One container cannot hold a resource both as firm and as revocable.
            if !free.is_plain() && slot.validate().is_ok() && (&whole + &slot).validate().is_err() {
                break;
            }
            free -= &slot;
            whole += &slot;
            context.assign(work, agent);
            peers.insert(work, slot);
        }
        peers.first_key_value()?;
        let task = context.worker_for(first.job(), whole);
        self.groom_of.extend(peers.keys().map(|&work| (work, task.id())));
        self.grooms.insert(
            task.id(),
            Groom { agent, role, peers, free: Resources::default(), is_registered: false },
        );
        self.counts.grooms += 1;
        context.add(plan, Operation::Launch(task));
        Some(())
    }

    pub(super) fn fill_free_slots(&mut self, context: &mut Context<'_>) {
        let mut due = Vec::new();
        for (&id, groom) in self.grooms.iter_mut().filter(|(_, groom)| !groom.free.is_empty()) {
            while let Some((work, slot)) =
                next_peer(context, &self.choosy_jobs, (groom.agent, groom.role), &groom.free)
            {
                groom.free -= &slot;
                groom.peers.insert(work, slot);
                self.groom_of.insert(work, id);
                context.assign(work, groom.agent);
                due.extend(groom.is_registered.then_some((work, groom.agent)));
            }
        }
        due.into_iter().for_each(|(work, agent)| self.dispatch(context, work, agent));
    }

    /// The part of its groom that a peer has.
    pub(super) fn slot_of(&self, work: WorkId) -> Option<&Resources> {
        self.grooms.get(self.groom_of.get(&work)?)?.peers.get(&work)
    }

    pub(super) fn register(&mut self, context: &mut Context<'_>, id: TaskId) {
        let Some(groom) = self.grooms.get_mut(&id).filter(|groom| !groom.is_registered) else {
            return;
        };
        groom.is_registered = true;
        let (agent, peers) = (groom.agent, Vec::from_iter(groom.peers.keys().copied()));
        peers.into_iter().for_each(|work| self.dispatch(context, work, agent));
    }

    /// Takes a peer off its groom. A groom that is left empty is killed, which is its normal end.
    pub(super) fn remove_peer(&mut self, context: &mut Context<'_>, work: WorkId) {
        let Some(id) = self.groom_of.remove(&work) else {
            return;
        };
        let Some(groom) = self.grooms.get_mut(&id) else {
            return;
        };
        groom.free += &groom.peers.remove(&work).unwrap_or_default();
        if groom.peers.is_empty() {
            self.grooms.remove(&id);
            context.kill(id);
        }
    }

    pub(super) fn lose_groom(
        &mut self,
        context: &mut Context<'_>,
        status: &TaskStatus,
        outcome: TaskOutcome,
    ) {
        let Some(groom) = self.grooms.remove(&status.task) else {
            return;
        };
        for &work in groom.peers.keys() {
            self.groom_of.remove(&work);
            if status.reason == Some(Reason::InvalidOffers) {
                context.unassign(work);
            } else if outcome == TaskOutcome::Error {
                context.end(work, outcome, Some(Retry::Never));
            } else {
                self.lose_peer(context, work, outcome);
            }
        }
        for work in groom.peers.keys().filter(|_| outcome == TaskOutcome::Error) {
            context.end_job(work.job(), JobOutcome::Failed);
        }
    }
}
