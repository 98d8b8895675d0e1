//! Bounds on what the rules can offer, by which a stage skips many clients without asking.
//!
//! A bound can only rule a client out. Every grant still comes from the rules.

use super::Allocator;
use super::agent::AgentView;
use super::ids::NodeId;
use super::minimums::{Minimums, meets_minimum};
use super::shares::Kind;
use super::stage::Stage;
use super::visit::{Eligible, Visit};
use crate::record::{AgentId, RoleId};
use crate::resources::{Resources, Traits};

impl Allocator {
    /// Works out who could still be offered something in this visit.
    pub(super) fn update_eligible(&self, visit: &mut Visit) {
        let (agent, minimums) = (self.agents.get(visit.agent), &self.settings.min_allocatable);
        let could_do = |offer: &Resources| {
            !offer.is_empty() && (meets_minimum(minimums, offer) || self.own_minimums > 0)
        };
        let everyone_if = |is_open| if is_open { Eligible::Everyone } else { Eligible::Nobody };
        let free = agent.free();
        visit.eligible = match visit.stage {
            Stage::Slack => {
                everyone_if(agent.lending.as_ref().is_some_and(|lending| lending.has_offerable()))
            }
            Stage::Guarantees => everyone_if(
                could_do(free) && !free.plain_quantities().min(self.budget.required()).is_empty(),
            ),
            Stage::FairShares => {
                let mut common = free.unreserved();
                visit.is_cut_by_quota |= common.chop(self.budget.surplus()) && could_do(free);
                if !self.quotas.is_empty() {
                    visit.covered = Minimums::such_that(minimums, |least| common.covers(least));
                }
                if could_do(&common) {
                    Eligible::Everyone
                } else if self.has_open_owner(agent) && could_do(free) {
                    Eligible::Owners
                } else {
                    Eligible::Nobody
                }
            }
        };
    }

    /// False if no reservation is free on the agent, or its owners have refused all that is free.
    #[inline]
    fn has_open_owner(&self, agent: AgentView<'_>) -> bool {
        let is_open = |role: &RoleId| {
            let node = self.shares.node(self.roles[*role].node);
            node.active > 0
                && node.sole_client().is_none_or(|id| !agent.is_refused(id, agent.free()))
        };
        agent.free().traits().any(Traits::RESERVED) && agent.owners.iter().any(is_open)
    }

    /// False if no framework of the role can be offered anything on the agent in the first stage.
    #[inline]
    pub(super) fn could_meet_guarantee(&self, role: RoleId, agent: AgentId) -> bool {
        let Some(quota) = self.roles[role].quota else {
            return false;
        };
        let plain = self.agents.get(agent).free().plain_quantities();
        !plain.min(self.budget.unsatisfied(quota)).is_empty()
    }

    /// The `min_allocatable` entries that a top-level role's quota limits still leave room for.
    /// `None` if the role has no quota, or could get an offer that its limits do not restrict.
    #[inline]
    pub(super) fn minimums_within_limit(&self, node: NodeId) -> Option<Minimums> {
        let Kind::Role(role) = self.shares.node(node).kind else {
            return None;
        };
        let role = &self.roles[role];
        let (room, minimums) =
            (self.budget.below_limit(role.quota?), &self.settings.min_allocatable);
        // Limits do not bind ranges, sub-roles, reservations or what is revocable.
        let are_binding = !minimums.is_empty()
            && self.own_minimums == 0
            && self.shares.node(node).children == [role.own]
            && role.reserved.is_empty()
            && self.quotas.free_revocable.is_empty();
        let is_within_limit = |least: &_| room.contains(least) || !self.pool().contains(least);
        are_binding.then(|| Minimums::such_that(minimums, is_within_limit))
    }
}
