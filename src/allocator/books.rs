//! The books: what each client holds on each agent, and what that adds to shares and quota.

use super::expiries::Expiry;
use super::holdings::Held;
use super::ids::{ClientId, NodeId};
use super::visit_states::VisitState;
use super::{Allocator, SlackScheme};
use crate::engine::Time;
use crate::record::{AgentId, FrameworkId, RoleId};
use crate::resources::{Conversion, Quantities, Resources, Traits};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Charge,
    Refund,
}

impl Direction {
    pub fn apply(self, sum: &mut Quantities, amounts: &Quantities) {
        match self {
            Self::Charge => *sum += amounts,
            Self::Refund => *sum -= amounts,
        }
    }
}

/// The calls that move resources between free, offered and allocated. Each returns whether it found
/// the resources in the state that it expects. If not, as when the framework or the agent is gone,
/// nothing changes.
impl Allocator {
    /// Offered resources become allocated. Shares do not change.
    pub fn accept(
        &mut self,
        framework: FrameworkId,
        role: RoleId,
        agent: AgentId,
        resources: &Resources,
    ) -> bool {
        let Some(client) = self.tracked_client(framework, role, agent) else {
            return false;
        };
        if resources.is_empty() {
            return true;
        }
        let entries = &mut self.clients[client.index()].holding_count;
        if let Some(state) = self.agents.take_from_offer(agent, client, resources) {
            state.holdings.enter(Held::Allocated, client, resources.clone(), entries);
        } else {
            let state = &mut self.agents.write_back(agent);
            if !state.holdings.withdraw(Held::Offered, client, resources, entries) {
                return false;
            }
            state.holdings.enter(Held::Allocated, client, resources.clone(), entries);
        }
        self.note_use(Direction::Charge, client, resources);
        if resources.traits().any(Traits::RESERVED) && self.settings.slack != SlackScheme::Off {
            self.recount_idle(agent);
            self.wake(agent);
        }
        if self.policy.is_some() {
            // A policy subtracts outstanding offers from a framework's demand. This offer has just
            // shrunk, so the policy may have more to grant.
            self.may_offer = true;
        }
        true
    }

    /// Allocates free resources without an offer, and says whether they were free.
    pub fn allocate_free(
        &mut self,
        framework: FrameworkId,
        role: RoleId,
        agent: AgentId,
        resources: &Resources,
    ) -> bool {
        let client = self.tracked_client(framework, role, agent);
        let Some(client) = client.filter(|_| self.agents.get(agent).free().contains(resources))
        else {
            return false;
        };
        if !resources.is_empty() {
            self.hold(Held::Allocated, client, agent, resources.clone());
            self.change_free(agent, |agent| *agent.free -= resources);
        }
        true
    }

    /// Frees offered resources that were declined, rescinded or left over from an accept. With
    /// `filter_until`, a filter keeps them from this framework in this role until that time. No
    /// filter is stored if the framework is suppressed in this role.
    #[inline]
    pub fn recover_offered(
        &mut self,
        framework: FrameworkId,
        role: RoleId,
        agent: AgentId,
        resources: &Resources,
        filter_until: Option<Time>,
    ) -> bool {
        self.tracked_client(framework, role, agent).is_some_and(|client| {
            self.recover_hot_offers(client, &[(agent, resources)], |offer| *offer, filter_until)
                == 1
                || self.release(Held::Offered, client, agent, resources, filter_until)
        })
    }

    /// Allocated resources come back.
    pub fn recover_allocated(
        &mut self,
        framework: FrameworkId,
        role: RoleId,
        agent: AgentId,
        resources: &Resources,
    ) -> bool {
        self.recover_allocated_with_filter(framework, role, agent, resources, None)
    }

    /// Frees allocated resources, and may set a filter on them. Mesos's allocator allows this,
    /// though its master never asks for it.
    pub(crate) fn recover_allocated_with_filter(
        &mut self,
        framework: FrameworkId,
        role: RoleId,
        agent: AgentId,
        resources: &Resources,
        filter_until: Option<Time>,
    ) -> bool {
        self.tracked_client(framework, role, agent).is_some_and(|client| {
            self.release(Held::Allocated, client, agent, resources, filter_until)
        })
    }
}

impl Allocator {
    /// Converts offered resources, and the agent's total with them, and returns what they became.
    /// A conversion that consumes nothing adds copies of a shared volume to the offer alone. If
    /// the conversions do not apply, nothing changes.
    pub fn update_allocation(
        &mut self,
        framework: FrameworkId,
        role: RoleId,
        agent: AgentId,
        offered: &Resources,
        conversions: &[Conversion],
    ) -> Result<Resources, String> {
        let not_offered = || format!("`{offered}` is not on offer to the framework");
        let client = self.tracked_client(framework, role, agent).ok_or_else(not_offered)?;
        let converted = offered.apply_all(conversions)?;
        let mut real = conversions.iter().filter(|conversion| !conversion.consumed.is_empty());
        let total = real.try_fold(self.total(agent).clone(), |total, next| total.apply(next))?;
        if !offered.is_empty() {
            let entries = &mut self.clients[client.index()].holding_count;
            let state = &mut self.agents.write_back(agent);
            if !state.holdings.withdraw(Held::Offered, client, offered, entries) {
                return Err(not_offered());
            }
            self.account_any(Direction::Refund, client, agent, offered);
        }
        if !converted.is_empty() {
            self.hold(Held::Offered, client, agent, converted.clone());
            self.mark_unsorted(client);
        }
        self.replace_total(agent, total);
        Ok(converted)
    }

    /// The framework's client in this role, if the agent is known and the client is in the tree.
    #[inline(always)]
    pub(super) fn tracked_client(
        &self,
        framework: FrameworkId,
        role: RoleId,
        agent: AgentId,
    ) -> Option<ClientId> {
        self.agent(agent)?;
        let client = self.framework(framework)?.client(role)?;
        self.clients[client.index()].tracked.then_some(client)
    }

    pub(super) fn holdings_on(&self, agent: AgentId) -> Vec<(Held, ClientId, Resources)> {
        let agent = self.agents.get(agent);
        let offers = agent.offers().map(|holding| (Held::Offered, holding));
        let all = offers
            .chain(agent.holdings.iter(Held::Allocated).map(|holding| (Held::Allocated, holding)));
        all.map(|(held, (client, resources))| (held, client, resources.clone())).collect()
    }

    /// Enters usage that an agent declared. It counts in shares only once its framework is known.
    pub(super) fn load_usage(&mut self, client: ClientId, agent: AgentId, resources: Resources) {
        if resources.is_empty() {
            return;
        }
        if self.framework(self.clients[client.index()].framework).is_some() {
            self.track(client);
            self.shares.charge(self.clients[client.index()].node, &Quantities::default(), 1);
            self.mark_unsorted(client);
        }
        self.note_use(Direction::Charge, client, &resources);
        self.hold(Held::Allocated, client, agent, resources);
        self.change_free(agent, |agent| agent.recompute_free());
        self.recount_idle(agent);
        self.wake(agent);
        self.wake_maintenance();
    }

    pub(super) fn mark_unsorted(&mut self, client: ClientId) {
        let node = self.clients[client.index()].node;
        self.for_each_tree(|tree| tree.mark_unsorted(node));
    }

    /// Charges a client and records its holding. The caller updates the agent's free resources.
    fn hold(&mut self, held: Held, client: ClientId, agent: AgentId, resources: Resources) {
        self.account_any(Direction::Charge, client, agent, &resources);
        let entries = &mut self.clients[client.index()].holding_count;
        self.agents.write_back(agent).holdings.enter(held, client, resources, entries);
    }

    /// Records an offer of free resources or of slack, and charges the client's share. The caller
    /// must then move the client to its new position in the DRF order.
    pub(super) fn grant(&mut self, id: ClientId, agent: AgentId, offer: Resources) {
        let client = &mut self.clients[id.index()];
        if self.agents.offer_whole(agent, id, &offer, &self.grants) {
            self.grants.add_hot(id, agent);
            client.holding_count += 1;
            return self.shares.charge(client.node, &offer.quantities(), 1);
        }
        let state = &mut self.agents.write_back(agent);
        self.grants.add_cold(id, agent, &mut state.last_cold_grant, &offer);
        let traits = offer.traits();
        if !traits.any(Traits::SPECIAL) {
            self.shares.charge(client.node, &offer.quantities(), 1);
            *state.free -= &offer;
            state.holdings.enter(Held::Offered, id, offer, &mut client.holding_count);
            return;
        }
        let tree =
            if traits.any(Traits::SLACK) { &mut self.slack_shares } else { &mut self.shares };
        tree.charge(client.node, &Quantities::default(), 1);
        if !traits.any(Traits::SLACK) {
            self.change_free(agent, |agent| *agent.free -= &offer.without(Traits::SHARED));
        }
        self.hold(Held::Offered, id, agent, offer);
    }

    /// Frees resources that a client holds, if it does hold them.
    pub(super) fn release(
        &mut self,
        held: Held,
        id: ClientId,
        agent: AgentId,
        resources: &Resources,
        filter_until: Option<Time>,
    ) -> bool {
        if resources.is_empty() {
            return true;
        }
        let (client, state) = (&mut self.clients[id.index()], &mut self.agents.write_back(agent));
        if !state.holdings.withdraw(held, id, resources, &mut client.holding_count) {
            return false;
        }
        if let Some(until) = client.filter_that_matters(filter_until) {
            let refusal = state.filters.add(id, resources);
            self.expiries.queue(id, until).push_back(Expiry { until, agent, refusal });
        }
        if resources.traits().any(Traits::SPECIAL) || state.overcommitted || !client.tracked {
            self.release_any(held, id, agent, resources);
        } else {
            self.shares.refund(client.node, &resources.quantities());
            *state.free += resources;
        }
        if held == Held::Allocated {
            self.note_use(Direction::Refund, id, resources);
        }
        self.untrack_if_idle(id);
        self.wake_unless_refused(agent);
        true
    }

    /// The general case of `release`: for reserved, revocable or shared resources, an overcommitted
    /// agent, or a client that is not in the tree.
    #[inline(never)]
    fn release_any(&mut self, held: Held, client: ClientId, agent: AgentId, resources: &Resources) {
        self.account_any(Direction::Refund, client, agent, resources);
        self.change_free(agent, |agent| {
            if agent.overcommitted {
                agent.recompute_free();
            } else {
                *agent.free += &resources.without(Traits::SHARED | Traits::SLACK);
            }
        });
        if held == Held::Allocated && resources.traits().any(Traits::RESERVED) {
            self.recount_idle(agent);
        }
    }

    /// Wakes an agent, unless every active framework has refused what is free there.
    #[inline]
    fn wake_unless_refused(&mut self, id: AgentId) {
        let before = self.may_offer;
        self.wake(id);
        let agent = self.agents.get(id);
        if self.visit_states.is_due(id)
            && agent.filters.is_refused_by_all(&self.active, agent.free())
        {
            self.visit_states.set(id, VisitState::Asleep);
            self.may_offer = before || self.ties_agents_together() || agent.lending.is_some();
        }
    }

    /// Charges or refunds resources of any kind, reserved, revocable and shared ones included.
    /// The agent's holdings must not include them.
    fn account_any(
        &mut self,
        direction: Direction,
        id: ClientId,
        agent: AgentId,
        resources: &Resources,
    ) {
        let client = &self.clients[id.index()];
        let (node, tracked, traits) = (client.node, client.tracked, resources.traits());
        if traits.any(Traits::SLACK) && self.settings.slack != SlackScheme::Off {
            let slack = resources.quantities_with(Traits::SLACK);
            self.change_lent(agent, |lent| direction.apply(lent, &slack));
            match direction {
                _ if !tracked => {}
                Direction::Charge => self.slack_shares.charge(node, &slack, 0),
                Direction::Refund => self.slack_shares.refund(node, &slack),
            }
        }
        if !tracked {
            return;
        }
        let exclusive = resources.without(Traits::SHARED | Traits::SLACK);
        self.account_from(direction, id, node, &exclusive);
        if traits.any(Traits::SHARED) {
            self.account_shared(direction, id, agent, resources);
        }
    }

    /// Charges or refunds shared volumes. A volume counts once for a client and once for a role,
    /// however many copies they hold.
    fn account_shared(
        &mut self,
        direction: Direction,
        id: ClientId,
        agent: AgentId,
        resources: &Resources,
    ) {
        let (role, node) = (self.clients[id.index()].role, self.clients[id.index()].node);
        let without_copies_of = |holds: &dyn Fn(ClientId) -> bool| {
            let holdings = self.agents.get(agent).holdings();
            let held = holdings.filter(|(holder, _)| holds(*holder));
            let held: Vec<_> = held.flat_map(|(_, resources)| resources.entries()).collect();
            resources.filter(|entry| entry.shared && !held.contains(entry))
        };
        let new_to_client = without_copies_of(&|other| other == id);
        let new_to_role = without_copies_of(&|other| {
            let other = &self.clients[other.index()];
            other.tracked && other.role == role
        });
        direction.apply(self.shares.held_mut(node), &new_to_client.quantities());
        self.account_from(direction, id, self.roles[role].own, &new_to_role);
    }

    /// Charges or refunds `node` and its ancestors, and updates the sums that quota reads.
    fn account_from(
        &mut self,
        direction: Direction,
        id: ClientId,
        node: NodeId,
        resources: &Resources,
    ) {
        let amounts = resources.quantities();
        match direction {
            Direction::Charge => self.shares.charge(node, &amounts, 0),
            Direction::Refund => self.shares.refund(node, &amounts),
        }
        if resources.traits().any(Traits::SPECIAL) {
            let top = &mut self.roles[self.clients[id.index()].top];
            let outside_quota = resources.quantities_with(Traits::RESERVED | Traits::REVOCABLE);
            direction.apply(&mut top.held_outside_quota, &outside_quota);
            let reserved = resources.quantities_with(Traits::RESERVED);
            direction.apply(&mut self.quotas.held_reserved, &reserved);
        }
    }
}
