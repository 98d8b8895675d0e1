//! Whole agents, each to the first client in a sorter's order that has not refused it.

use super::{Renewal, renew_answer};
use crate::allocator::agent::{Agents, Offeree};
use crate::allocator::ids::ClientId;
use crate::allocator::rules::check_capabilities;
use crate::allocator::sorter::SorterView;
use crate::allocator::stage::Stage;
use crate::allocator::visit_states::VisitState;
use crate::allocator::{Allocator, Capabilities};
use crate::record::AgentId;

impl Allocator {
    /// Serves these agents up to the first that needs the slow path, and returns those left.
    #[inline(never)]
    pub(super) fn offer_by_sorter<'a>(&mut self, visits: &'a [AgentId]) -> &'a [AgentId] {
        let is_slow =
            |id: &AgentId| self.visit_states.is_due(*id) && self.try_grant_whole(*id).is_none();
        &visits[visits.iter().position(is_slow).unwrap_or(visits.len())..]
    }

    /// Grants the whole agent to the first open client. `None` leaves the agent to the slow path.
    #[inline(always)]
    fn try_grant_whole(&mut self, id: AgentId) -> Option<ClientId> {
        let requires = self.gather_refusers(id)?;
        let is_capable = |client: ClientId| {
            check_capabilities(self.clients[client.index()].capabilities, requires).is_ok()
        };
        let is_open = |client: ClientId| {
            !self.blocked.contains(client) & (requires == Capabilities::NONE || is_capable(client))
        };
        let view = SorterView::new(self, self.clock, Stage::FairShares, id);
        let offeree = view.first_client(&is_open)?;
        let (client, hot) =
            (&mut self.clients[offeree.index()], &mut self.agents.hot_states[id.index()]);
        let (amounts, quota) =
            (hot.free_or_offered.plain_quantities(), self.roles[client.role].quota);
        if !client.is_unconstrained
            || !(self.quotas.is_empty() || self.budget.try_spend(quota, &amounts))
        {
            return None;
        }
        // A sorter may read any node's share, so the charge cannot wait for the end of the stage.
        self.shares.charge(client.node, &amounts, 1);
        client.holding_count += 1;
        hot.offeree = Offeree::of_whole(offeree);
        self.visit_states.set(id, VisitState::Absent);
        self.grants.add_hot(offeree, id);
        Some(offeree)
    }

    /// Fills `blocked` and gives what the agent requires, if the rules offer it whole.
    #[inline(always)]
    fn gather_refusers(&mut self, id: AgentId) -> Option<Capabilities> {
        let Agents { hot_states, cold_states, cached_requirements, .. } = &mut self.agents;
        let (hot, cached) = (&mut hot_states[id.index()], &mut cached_requirements[id.index()]);
        let requires = if let Some(requires) = cached.filter(|_| hot.offeree == Offeree::NOBODY) {
            self.blocked.clear();
            requires
        } else {
            let (grants, minimums) = (&self.grants, &self.settings.min_allocatable[..]);
            let renewal = Renewal { grants, minimums, blocked: &mut self.blocked };
            renew_answer(id, (hot, &mut cold_states[id.index()]), cached, renewal)?
        };
        self.blocked.first.add_all(hot.refused_by);
        Some(requires)
    }
}
