//! What a pending task lacks, for `explain` and for the warning of a stuck run.

use super::{Agent, Room, State, TenantId};
use crate::resources::{Resources, Revocable};
use crate::work::Job;

/// Why the cluster has no place for a task, or for the gang that it belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shortage {
    NotStarted,
    /// Its role is at its limit.
    Limit,
    /// It fits on no agent, even an empty one.
    TooLarge,
    GangTooLarge,
    /// Its constraints rule out every agent that is large enough.
    AllRuledOut,
    /// It fits only on agents that are not active.
    AgentsDown,
    /// There is room, but only where its constraints do not let it run.
    Constraints,
    /// Enough is free in the cluster, but on no one agent.
    Fragmented,
    Full,
}

impl State {
    /// `None` if there is room now for a task of this request. With its job, that job's
    /// constraints count too, and for a gang all its pending tasks.
    pub fn shortage(
        &self,
        tenant: TenantId,
        request: &Resources,
        job: Option<&Job>,
    ) -> Option<Shortage> {
        let tenant = &self.tenants[tenant.index()];
        let gang = job.filter(|_| tenant.setup.has_gangs);
        let roomy = |room| {
            let found = move |agent: &&Agent| agent.room(room)?.find(request, Revocable::Never);
            self.agents.candidates(request, room).filter(move |agent| found(agent).is_some())
        };
        let has_room = |room| roomy(room).next().is_some();
        let fits_alone = |room| roomy(room).any(|it| job.is_none_or(|job| job.allows(it.info())));
        let fits = |room| {
            fits_alone(room) && gang.is_none_or(|job| self.first_fit(job.id(), room).is_some())
        };
        let wanted = gang.map_or_else(|| request.quantities(), Job::pending_amounts);
        Some(if !tenant.has_started {
            Shortage::NotStarted
        } else if self.has_quota && !self.is_within_limits(tenant.id(), &wanted) && fits(Room::All)
        {
            Shortage::Limit
        } else if fits(Room::Free) {
            return None;
        } else if has_room(Room::Free) && !fits_alone(Room::Free) && fits(Room::Active) {
            Shortage::Constraints
        } else if fits(Room::Active) {
            let is_enough = self.agents.sum(Room::Free).contains(&self.agents.scalars_of(wanted));
            if is_enough { Shortage::Fragmented } else { Shortage::Full }
        } else if fits(Room::All) {
            Shortage::AgentsDown
        } else if fits_alone(Room::All) {
            Shortage::GangTooLarge
        } else if has_room(Room::All) {
            Shortage::AllRuledOut
        } else {
            Shortage::TooLarge
        })
    }
}
