//! Putting off the later agents of a cycle, until it is known whether their offers are wanted.
//!
//! After a revive, one framework is offered every agent. It often fills its job from the first few,
//! declines the others and suppresses. Such offers leave no trace but their number, so it is enough
//! to count them. A framework that allows it is therefore given the cycle's offers in growing
//! parts. Until the last part has been granted or counted, no other call may change the allocator.

use super::ids::ClientId;
use super::{Allocator, SlackScheme};
use crate::record::{AgentId, FrameworkId, RoleId};
use crate::resources::Quantities;

/// How many agents the first part has. Tests have few agents, and must defer too.
const FIRST_PART: usize = if cfg!(test) { 1 } else { 64 };
/// How many times larger each part is than all before it.
const GROWTH: usize = 4;

/// The second stage of a cycle, stopped before one of the agents in `Allocator::visits`.
#[derive(Clone, Copy)]
pub(super) struct Deferral {
    client: ClientId,
    next_visit: usize,
}

impl Allocator {
    /// Lets cycles that serve this framework alone stop early, as [`has_deferred`] then shows.
    ///
    /// [`has_deferred`]: Self::has_deferred
    pub fn allow_deferral(&mut self, id: FrameworkId) {
        self.framework_slot(id).allows_deferral = true;
    }

    /// Whether the latest cycle has agents left. The caller must then go on with
    /// [`grant_deferred`](Self::grant_deferred) or [`count_deferred`](Self::count_deferred).
    #[inline]
    pub fn has_deferred(&self) -> bool {
        self.deferral.is_some()
    }

    /// Takes over the second stage if its later agents can wait, and says whether it did. It then
    /// runs only until the cycle has some grants, which those of the first stage may be.
    pub(super) fn defer_fair_shares(&mut self, visits: &[AgentId]) -> bool {
        let allows = |id: &ClientId| {
            self.frameworks[self.clients[id.index()].framework.index()].allows_deferral
                && visits.len() > FIRST_PART
                // What the first stage left of an agent would join an offer that is out already.
                && (self.grants.agents_with_cold_grants())
                    .all(|agent| self.visit_states.is_absent(agent))
                // So would slack.
                && self.settings.slack == SlackScheme::Off
                // Inverse offers depend on all grants of the cycle.
                && self.maintenance.is_empty()
        };
        let Some(client) = self.single_client().filter(allows) else {
            return false;
        };
        self.deferral = Some(Deferral { client, next_visit: 0 });
        self.grant_next_part(visits);
        true
    }

    /// Runs the next part of the cycle, whose offers replace those in [`granted`](Self::granted).
    pub fn grant_deferred(&mut self) {
        let visits = std::mem::take(&mut self.visits);
        self.grants.clear();
        self.grant_next_part(&visits);
        self.visits = visits;
    }

    fn grant_next_part(&mut self, visits: &[AgentId]) {
        while self.grants.is_empty()
            && let Some(Deferral { client, next_visit }) = self.deferral
        {
            let end = visits.len().min(next_visit + FIRST_PART.max(GROWTH * next_visit));
            self.offer_fair_shares(&visits[next_visit..end]);
            self.deferral = (end < visits.len()).then_some(Deferral { client, next_visit: end });
        }
    }

    /// Ends the cycle as if its remaining offers were made, and came back at once without filters.
    /// Gives the framework and role to which they would have gone, and their number.
    pub fn count_deferred(&mut self) -> Option<(FrameworkId, RoleId, u64)> {
        let Deferral { client, next_visit } = self.deferral.take()?;
        let visits = std::mem::take(&mut self.visits);
        let count = self.count_offers_to_single_client(client, &visits[next_visit..]);
        self.visits = visits;
        self.shares.charge(self.clients[client.index()].node, &Quantities::default(), count);
        self.mark_unsorted(client);
        let client = &self.clients[client.index()];
        Some((client.framework, client.role, count))
    }
}
