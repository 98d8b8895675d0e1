//! One agent's turn in a stage: walking roles and frameworks in the sorter's order.

use super::Allocator;
use super::ids::{ClientId, NodeId};
use super::level::{Level, Member};
use super::minimums::Minimums;
use super::obstacle::Obstacle;
use super::rules::{Basis, RuleObserver};
use super::shares::{Kind, Shares};
use super::sorter::SorterView;
use super::stage::Stage;
use crate::record::AgentId;
use crate::resources::{Resources, Traits};

/// Who could still be offered something on an agent.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Eligible {
    Nobody,
    /// Only roles with a reservation there.
    Owners,
    Everyone,
}

/// The state of one stage's work on one agent.
pub(super) struct Visit {
    pub agent: AgentId,
    pub stage: Stage,
    pub granted: bool,
    /// Whether quota cut down an offer.
    pub is_cut_by_quota: bool,
    pub eligible: Eligible,
    /// The `min_allocatable` entries that the agent's free unreserved resources meet, once the
    /// quota headroom is set aside. It is computed only in the second stage, and only if there is
    /// quota.
    pub covered: Minimums,
}

impl Visit {
    pub fn new(agent: AgentId, stage: Stage) -> Self {
        let (eligible, covered) = (Eligible::Everyone, Minimums::ALL);
        Self { agent, stage, granted: false, is_cut_by_quota: false, eligible, covered }
    }
}

impl RuleObserver for Visit {
    #[inline(always)]
    fn note_cut(&mut self, rule: Obstacle, _: &Resources) {
        self.is_cut_by_quota |= matches!(rule, Obstacle::QuotaLimit | Obstacle::QuotaHeadroom);
    }
}

impl Allocator {
    /// Makes the grants of the second or third stage on an agent.
    #[inline(never)]
    pub(super) fn visit(&mut self, visit: &mut Visit) {
        self.begin_visit(visit);
        if visit.eligible == Eligible::Nobody {
            return;
        }
        visit.is_cut_by_quota |= self.has_narrowed_roles;
        if self.sorter.is_none() {
            self.walk(NodeId::ROOT, visit);
        } else {
            self.walk_by_sorter(visit);
        }
    }

    /// Fills `blocked` and `blocked_unless_owner`, so that the walk can skip filtered clients.
    #[inline(always)]
    fn gather_blocked(&mut self, visit: &Visit) {
        let agent = self.agents.get(visit.agent);
        self.blocked_unless_owner.clear();
        if visit.stage == Stage::Slack {
            return self.blocked.clear();
        }
        agent.gather_blocked(agent.free(), &mut self.blocked);
        if agent.free().traits().any(Traits::RESERVED) {
            agent.gather_blocked(&agent.free().unreserved(), &mut self.blocked_unless_owner);
        }
    }

    /// Makes the grants of the first stage on one agent, and keeps `needy` in order.
    pub(super) fn visit_for_guarantees(&mut self, agent: AgentId, needy: &mut Level) {
        let mut visit = Visit::new(agent, Stage::Guarantees);
        self.begin_visit(&mut visit);
        if self.sorter.is_some() {
            return self.walk_by_sorter(&mut visit);
        }
        let role_of = |shares: &Shares, member: Member| match shares.node(member.node).kind {
            Kind::Role(role) => role,
            kind => unreachable!("only roles have guarantees, not {kind:?}"),
        };
        let mut start = 0;
        while visit.eligible != Eligible::Nobody
            && let Some((position, member)) = needy.find(start, |member| {
                self.is_unfiltered(member, agent)
                    && self.could_meet_guarantee(role_of(&self.shares, *member), agent)
            })
        {
            let own = self.roles[role_of(&self.shares, member)].own;
            if self.serve(member, &mut visit) {
                self.shares.mark_unsorted(own);
                self.moved.push(position);
            }
            start = position + 1;
        }
        while let Some(position) = self.moved.pop() {
            let member = needy.get(position);
            if self.is_needy(role_of(&self.shares, member)) {
                needy.demote(position, self.shares.sort_key(member.node));
            } else {
                needy.remove(position);
            }
        }
    }

    fn begin_visit(&mut self, visit: &mut Visit) {
        self.gather_blocked(visit);
        if self.active.is_within(&self.blocked) {
            visit.eligible = Eligible::Nobody;
        } else {
            self.update_eligible(visit);
        }
    }

    #[inline]
    pub(super) fn tree(&self, stage: Stage) -> &Shares {
        if stage == Stage::Slack { &self.slack_shares } else { &self.shares }
    }

    #[inline]
    fn tree_mut(&mut self, stage: Stage) -> &mut Shares {
        if stage == Stage::Slack { &mut self.slack_shares } else { &mut self.shares }
    }

    /// False if the member has just one active client and that client is blocked on the agent.
    #[inline]
    fn is_unfiltered(&self, member: &Member, agent: AgentId) -> bool {
        member.sole.is_none_or(|client| !self.is_blocked(client, agent))
    }

    /// Whether a client has refused all that it could be offered on the visited agent.
    #[inline(always)]
    fn is_blocked(&self, client: ClientId, agent: AgentId) -> bool {
        let owners = &self.agents.cold_states[agent.index()].owners;
        self.blocked.contains(client)
            || (self.blocked_unless_owner.contains(client)
                && owners.iter().all(|role| *role != self.clients[client.index()].top))
    }

    /// Offers the agent to every client below a node in DRF order, and says whether any got a
    /// grant. Members move to their new positions only at the end, because a walk keeps the order
    /// that it began with.
    fn walk(&mut self, node: NodeId, visit: &mut Visit) -> bool {
        self.tree_mut(visit.stage).prepare(node);
        let (mut start, moved_before) = (0, self.moved.len());
        while let Some((position, member)) = self.next_member(node, start, visit) {
            if node == NodeId::ROOT
                && visit.stage == Stage::FairShares
                && let Some(within_limit) = self.minimums_within_limit(member.node)
                && !within_limit.allow(visit.covered)
            {
                // The role's quota limit leaves no room for an offer here. Recording that in the
                // level lets later visits skip the role without the same test.
                self.shares.narrow_in_root(position, within_limit);
                (self.has_narrowed_roles, visit.is_cut_by_quota, start) = (true, true, position);
                continue;
            }
            if self.serve(member, visit) {
                if visit.eligible == Eligible::Nobody {
                    self.tree_mut(visit.stage).demote(node, position);
                    self.demote_moved(node, moved_before, visit.stage);
                    return true;
                }
                self.moved.push(position);
            }
            start = position + 1;
        }
        self.demote_moved(node, moved_before, visit.stage)
    }

    /// Re-sorts the members in `moved` from index `kept` on, and says whether there were any.
    #[inline]
    fn demote_moved(&mut self, node: NodeId, kept: usize, stage: Stage) -> bool {
        let any = self.moved.len() > kept;
        while self.moved.len() > kept
            && let Some(position) = self.moved.pop()
        {
            self.tree_mut(stage).demote(node, position);
        }
        any
    }

    #[inline]
    fn next_member(&self, node: NodeId, start: usize, visit: &Visit) -> Option<(usize, Member)> {
        let level = self.tree(visit.stage).level(node);
        let is_unfiltered = |member: &Member| {
            member.within_limit.allow(visit.covered) && self.is_unfiltered(member, visit.agent)
        };
        if visit.eligible == Eligible::Owners && node == NodeId::ROOT {
            let owners = &self.agents.get(visit.agent).cold.owners;
            let owns =
                |member: &Member| owners.iter().any(|role| self.roles[*role].node == member.node);
            return level.find(start, |member| owns(member) && is_unfiltered(member));
        }
        level.find(start, is_unfiltered)
    }

    /// Offers the agent to the clients at or below a member, and says whether any got a grant.
    #[inline]
    fn serve(&mut self, member: Member, visit: &mut Visit) -> bool {
        match member.sole {
            Some(client) => self.try_grant(client, visit),
            None => self.walk(member.inner, visit),
        }
    }

    /// Does the work of `walk` for a sorter other than DRF, whose order is computed for each agent.
    fn walk_by_sorter(&mut self, visit: &mut Visit) {
        if visit.eligible == Eligible::Nobody {
            return;
        }
        let (stage, agent) = (visit.stage, visit.agent);
        let view = SorterView::new(self, self.clock, stage, agent);
        for role in view.order_roles(&|client| !self.is_blocked(client, agent)) {
            if stage == Stage::Guarantees && !self.is_needy(role) {
                continue;
            }
            let view = SorterView::new(self, self.clock, stage, agent);
            for client in view.order_clients(role, &|client| !self.is_blocked(client, agent)) {
                self.try_grant(client, visit);
                if visit.eligible == Eligible::Nobody {
                    return;
                }
            }
        }
    }

    /// Grants the client what the rules allow on the visited agent. Says whether that was anything.
    fn try_grant(&mut self, client: ClientId, visit: &mut Visit) -> bool {
        let agent = self.agents.get(visit.agent);
        let basis = match visit.stage {
            Stage::Guarantees => Basis::Guarantee,
            Stage::FairShares => Basis::FairShare,
            Stage::Slack => Basis::Slack { beside: self.grants.get(client, agent.last_cold_grant) },
        };
        let Ok(offer) = self.rules_for(client).offer_for(agent, basis, visit) else {
            return false;
        };
        if !self.quotas.is_empty() {
            let quota = self.roles[self.clients[client.index()].role].quota;
            let plain = offer.plain_quantities();
            match visit.stage {
                Stage::Guarantees => self.budget.spend(quota, &plain, self.shares.pool()),
                Stage::FairShares | Stage::Slack => self.budget.spend_surplus(quota, &plain),
            }
        }
        self.grant(client, visit.agent, offer);
        visit.granted = true;
        self.update_eligible(visit);
        true
    }
}
