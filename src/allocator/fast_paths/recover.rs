//! Taking back offers whose resources have stayed in their agents' hot states.

use crate::allocator::agent::{Agents, Offeree};
use crate::allocator::client_set::FirstClients;
use crate::allocator::expiries::Expiry;
use crate::allocator::holdings::Held;
use crate::allocator::ids::ClientId;
use crate::allocator::visit_states::VisitState;
use crate::allocator::{Allocator, BATCH};
use crate::engine::Time;
use crate::record::{AgentId, FrameworkId, RoleId};
use crate::resources::{Quantities, Resources};

impl Allocator {
    /// Does as [`recover_offered`](Self::recover_offered) for each of a client's offers, and says
    /// whether the client held them all.
    pub fn recover_offered_batch<T>(
        &mut self,
        (framework, role): (FrameworkId, RoleId),
        offers: &[T],
        read: impl Fn(&T) -> (AgentId, &Resources),
        filter_until: Option<Time>,
    ) -> bool {
        let Some(client) = self.framework(framework).and_then(|known| known.client(role)) else {
            return false;
        };
        let mut held_all = true;
        for mut batch in offers.chunks(BATCH) {
            if !self.quotas.is_empty() {
                self.agents.prefetch_for_partial_offers(batch.iter().map(|offer| read(offer).0));
            }
            while let [other, later @ ..] =
                &batch[self.recover_hot_offers(client, batch, &read, filter_until)..]
            {
                let (agent, resources) = read(other);
                held_all &= self.tracked_client(framework, role, agent).is_some()
                    && self.release(Held::Offered, client, agent, resources, filter_until);
                batch = later;
            }
        }
        held_all
    }

    /// Takes back these offers up to the first that no hot state holds, and counts them.
    #[inline(always)]
    pub(in crate::allocator) fn recover_hot_offers<'a, T>(
        &mut self,
        id: ClientId,
        offers: &'a [T],
        read: impl Fn(&'a T) -> (AgentId, &'a Resources),
        filter_until: Option<Time>,
    ) -> usize {
        let filter_until = self.clients[id.index()].filter_that_matters(filter_until);
        let Agents { hot_states, remainders, .. } = &mut self.agents;
        let (hot_states, mut amounts, mut count) = (&mut hot_states[..], Quantities::default(), 0);
        for (agent, resources) in offers.iter().map(&read) {
            let hot = hot_states.get_mut(agent.index());
            let Some(hot) = hot.filter(|hot| hot.free_or_offered.is_same(resources)) else {
                break;
            };
            if hot.offeree != Offeree::of_whole(id) {
                // The hot refusal covers all that was free, so a filter on a part needs the slow
                // path.
                if hot.offeree != Offeree::of_partial(id) || filter_until.is_some() {
                    break;
                }
                hot.free_or_offered =
                    std::mem::take(&mut remainders[agent.index()]) + &hot.free_or_offered;
            }
            hot.offeree = Offeree::NOBODY;
            amounts.add_plain_part(resources);
            self.visit_states.set(agent, VisitState::Due);
            count += 1;
        }
        if count > 0 {
            let agents = offers[..count].iter().map(|offer| read(offer).0);
            let any_due =
                filter_until.is_none_or(|until| self.filter_hot_offers(id, agents, until));
            self.may_offer |= any_due || self.ties_agents_together();
            let client = &mut self.clients[id.index()];
            client.holding_count -= count as u32;
            self.shares.refund(client.node, &amounts);
            self.untrack_if_idle(id);
        }
        count
    }

    /// Sets filters on agents that have just come back whole. Says whether any stays awake.
    #[inline(always)]
    fn filter_hot_offers(
        &mut self,
        id: ClientId,
        agents: impl ExactSizeIterator<Item = AgentId>,
        until: Time,
    ) -> bool {
        let Agents { hot_states, cold_states, cached_requirements, .. } = &mut self.agents;
        let (hot_states, queue) = (&mut hot_states[..], self.expiries.queue(id, until));
        if !FirstClients::can_hold(id) {
            queue.extend(agents.map(|agent| {
                cached_requirements[agent.index()] = None;
                Expiry { until, agent, refusal: cold_states[agent.index()].filters.join_latest(id) }
            }));
            return true;
        }
        let (refuser, active, mut awake) =
            (FirstClients::of(id), self.active.as_first(), agents.len());
        queue.extend(agents.map(|agent| {
            let hot = &mut hot_states[agent.index()];
            hot.refused_by.add_all(refuser);
            if active.is_some_and(|active| active.is_within(&hot.refused_by)) {
                self.visit_states.set(agent, VisitState::Asleep);
                awake -= 1;
            }
            Expiry { until, agent, refusal: hot.refusal.unwrap_or_default() }
        }));
        awake > 0
    }
}
