//! Whole agents, each to the first client in the tree of shares that has not refused it.

use super::{Renewal, note_grants, renew_answer};
use crate::allocator::agent::{Agents, Offeree};
use crate::allocator::client::Client;
use crate::allocator::ids::{ClientId, NodeId};
use crate::allocator::quota::Budget;
use crate::allocator::roles::Roles;
use crate::allocator::rules::check_capabilities;
use crate::allocator::shares::Shares;
use crate::allocator::visit_states::VisitState;
use crate::allocator::{Allocator, Capabilities};
use crate::record::AgentId;
use crate::resources::Quantities;

/// How a search for the offeree of a whole agent ends.
enum Search {
    Found(ClientId),
    AllRefused,
    /// The cached answer may not hold for the first client, for its constraints, minimum or quota.
    NeedsSlowPath,
}

/// What a search reads and changes.
struct Searcher<'a> {
    shares: &'a mut Shares,
    clients: &'a mut [Client],
    uncharged: &'a mut Vec<ClientId>,
    /// Only if there is quota.
    budget: Option<(&'a mut Budget, &'a Roles)>,
}

/// All that is free on an agent, and the clients that have refused it.
struct WholeAgent<F> {
    amounts: Quantities,
    requires: Capabilities,
    is_blocked: F,
}

impl Searcher<'_> {
    /// Finds the first client below a node that takes the agent. The nodes on the way that have an
    /// active sibling are charged and moved back in their order.
    #[inline(always)]
    fn search(&mut self, node: NodeId, agent: &WholeAgent<impl Fn(ClientId) -> bool>) -> Search {
        self.shares.prepare(node);
        let mut start = 0;
        let is_unfiltered =
            |sole: Option<ClientId>| sole.is_none_or(|client| !(agent.is_blocked)(client));
        while let Some((position, member)) =
            self.shares.level(node).find(start, |member| is_unfiltered(member.sole))
        {
            let search = match member.sole {
                Some(client) => self.try_client(client, &agent.amounts, agent.requires),
                None => self.search_below(member.inner, agent),
            };
            match search {
                Search::Found(_) => {
                    self.shares.charge_if_contested(node, position, member.node, &agent.amounts)
                }
                Search::NeedsSlowPath => {}
                Search::AllRefused => {
                    start = position + 1;
                    continue;
                }
            }
            return search;
        }
        Search::AllRefused
    }

    #[inline(never)]
    fn search_below(
        &mut self,
        node: NodeId,
        agent: &WholeAgent<impl Fn(ClientId) -> bool>,
    ) -> Search {
        self.search(node, agent)
    }

    #[inline(always)]
    fn try_client(&mut self, id: ClientId, amounts: &Quantities, requires: Capabilities) -> Search {
        let client = &mut self.clients[id.index()];
        if check_capabilities(client.capabilities, requires).is_err() {
            return Search::AllRefused;
        }
        if !client.is_unconstrained {
            return Search::NeedsSlowPath;
        }
        if let Some((budget, roles)) = &mut self.budget
            && !budget.try_spend(roles[client.role].quota, amounts)
        {
            return Search::NeedsSlowPath;
        }
        note_grants((id, client), (amounts, 1), self.uncharged);
        Search::Found(id)
    }
}

impl Allocator {
    /// Serves these agents up to the first that needs the slow path, and returns those left.
    #[inline(never)]
    pub(super) fn offer_by_tree<'a>(&mut self, visits: &'a [AgentId]) -> &'a [AgentId] {
        let Agents { hot_states, cold_states, cached_requirements, .. } = &mut self.agents;
        let (hot_states, cached_requirements) = (&mut hot_states[..], &mut cached_requirements[..]);
        let mut searcher = Searcher {
            shares: &mut self.shares,
            clients: &mut self.clients,
            uncharged: &mut self.uncharged,
            budget: (!self.quotas.is_empty()).then_some((&mut self.budget, &self.roles)),
        };
        let active = self.active.as_first();
        for (index, &id) in visits.iter().enumerate() {
            if !self.visit_states.is_due(id) {
                continue;
            }
            let (hot, cached) = (&mut hot_states[id.index()], &mut cached_requirements[id.index()]);
            let search = if let Some(requires) = cached.filter(|_| hot.offeree == Offeree::NOBODY) {
                if active.is_some_and(|active| active.is_within(&hot.refused_by)) {
                    self.visit_states.set(id, VisitState::Asleep);
                    continue;
                }
                let is_blocked = |client| hot.refused_by.contains(client);
                let amounts = hot.free_or_offered.plain_quantities();
                searcher.search(NodeId::ROOT, &WholeAgent { amounts, requires, is_blocked })
            } else {
                let (grants, minimums) = (&self.grants, &self.settings.min_allocatable[..]);
                let renewal = Renewal { grants, minimums, blocked: &mut self.blocked };
                let Some(requires) =
                    renew_answer(id, (hot, &mut cold_states[id.index()]), cached, renewal)
                else {
                    return &visits[index..];
                };
                self.blocked.first.add_all(hot.refused_by);
                let is_blocked = |client| self.blocked.contains(client);
                let amounts = hot.free_or_offered.plain_quantities();
                searcher.search_below(NodeId::ROOT, &WholeAgent { amounts, requires, is_blocked })
            };
            let Search::Found(offeree) = search else {
                return &visits[index..];
            };
            hot.offeree = Offeree::of_whole(offeree);
            self.visit_states.set(id, VisitState::Absent);
            self.grants.add_hot(offeree, id);
        }
        &[]
    }
}
