//! Frameworks that come, go, change, suppress and revive.

use smallvec::SmallVec;

use super::client::{Client, Framework};
use super::holdings::Held;
use super::ids::ClientId;
use super::shares::Kind;
use super::{Allocator, Capabilities, Demand, FrameworkInfo, Obstacle, SlackScheme};
use crate::record::{AgentId, FrameworkId, RoleId};
use crate::resources::Resources;

impl Allocator {
    /// Adds a framework. What agents have already declared as its usage now enters the shares.
    pub fn add_framework(&mut self, id: FrameworkId, info: FrameworkInfo, active: bool) {
        if self.framework(id).is_some() {
            return;
        }
        let usage = self.release_framework(id);
        let framework = self.framework_slot(id);
        (framework.present, framework.active) = (true, active);
        framework.name.clone_from(&info.name);
        self.least_demand.take();
        self.update_framework(id, info);
        for (agent, client, resources) in usage {
            self.load_usage(client, agent, resources);
        }
    }

    /// Replaces a framework's roles, suppression, capabilities, minimums and constraints.
    pub fn update_framework(&mut self, id: FrameworkId, info: FrameworkInfo) {
        if self.framework(id).is_none() {
            return;
        }
        self.frameworks[id.index()].capabilities = info.capabilities;
        // New roles enter the tree before old ones leave it. Otherwise a parent role that they
        // share would leave too, and lose its count of grants.
        for role in &info.roles {
            let client = self.client_slot(id, *role);
            self.track(client);
        }
        for client_id in self.clients_of(id, &[]) {
            let client = &mut self.clients[client_id.index()];
            let was_suppressed = client.suppressed;
            self.own_minimums -= usize::from(client.minimum.is_some());
            client.describe(&info, &self.settings.min_allocatable);
            self.own_minimums += usize::from(client.minimum.is_some());
            let loses_filters = !client.subscribed || (was_suppressed && !client.suppressed);
            client.excluded.clear();
            if !client.constraints.is_empty() {
                self.has_constraints = true;
                let infos = self.agents.iter().map(|agent| agent.cold.info.as_deref());
                let excluded =
                    infos.map(|info| info.is_some_and(|info| !client.constraints.admits(info)));
                client.excluded.extend(excluded);
            }
            if loses_filters {
                self.clear_filters(client_id);
            }
            self.refresh_activity(client_id);
            self.untrack_if_idle(client_id);
        }
        self.clear_inverse_filters(id);
        self.wake_all();
    }

    /// Removes a framework and frees all that it holds. Later calls to recover those resources do
    /// nothing.
    pub fn remove_framework(&mut self, id: FrameworkId) {
        if self.framework(id).is_none() {
            return;
        }
        self.update_framework(id, FrameworkInfo::default());
        self.release_framework(id);
        self.forget_inverse_offers(id);
        let framework = &mut self.frameworks[id.index()];
        (framework.present, framework.demand) = (false, Demand::default());
        self.least_demand.take();
    }

    /// An inactive framework gets no offers and loses its filters, but keeps what it holds.
    pub fn set_framework_active(&mut self, id: FrameworkId, active: bool) {
        if self.framework(id).is_none() {
            return;
        }
        self.frameworks[id.index()].active = active;
        for client in self.clients_of(id, &[]) {
            if !active {
                self.clear_filters(client);
            }
            self.refresh_activity(client);
        }
        if active {
            self.wake_all();
        } else {
            self.clear_inverse_filters(id);
        }
    }

    /// Stops offers to a framework in these roles, or in all if none is named.
    pub fn suppress(&mut self, id: FrameworkId, roles: &[RoleId]) {
        for client_id in self.clients_of(id, roles) {
            let client = &mut self.clients[client_id.index()];
            client.suppressed = client.subscribed;
            self.refresh_activity(client_id);
        }
    }

    /// Resumes offers and clears filters in these roles, or in all if none is named.
    pub fn revive(&mut self, id: FrameworkId, roles: &[RoleId]) {
        for client in self.clients_of(id, roles) {
            self.clients[client.index()].suppressed = false;
            self.clear_filters(client);
            self.refresh_activity(client);
        }
        self.clear_inverse_filters(id);
        self.wake_all();
    }

    /// Whether a policy runs the cycle in place of Mesos's stages.
    #[inline]
    pub fn has_policy(&self) -> bool {
        self.policy.is_some()
    }

    /// Whether the sorter or the policy reads demand, so that it must be kept up to date.
    pub fn wants_demand(&self) -> bool {
        self.policy.is_some() || self.sorter.as_ref().is_some_and(|sorter| sorter.wants_demand())
    }

    /// Says what a framework is waiting to run.
    pub fn set_demand(&mut self, id: FrameworkId, demand: Demand) {
        let framework = self.framework_slot(id);
        let has_work = demand.count > 0;
        let had_work = std::mem::replace(&mut framework.demand, demand).count > 0;
        framework.tried.keep_only(&framework.demand);
        if had_work || has_work {
            self.least_demand.take();
            self.may_offer |= self.policy.is_some();
        }
    }

    #[inline]
    pub(super) fn framework(&self, id: FrameworkId) -> Option<&Framework> {
        self.frameworks.get(id.index()).filter(|framework| framework.present)
    }

    pub(super) fn framework_slot(&mut self, id: FrameworkId) -> &mut Framework {
        if self.frameworks.len() <= id.index() {
            self.frameworks.resize_with(id.index() + 1, Framework::default);
        }
        &mut self.frameworks[id.index()]
    }

    /// The client of a framework in a role, which is created if needed. The framework need not have
    /// been added, because an agent may report its tasks first.
    pub(super) fn client_slot(&mut self, id: FrameworkId, role: RoleId) -> ClientId {
        if let Some(client) = self.framework_slot(id).client(role) {
            return client;
        }
        let client = ClientId(self.clients.len() as u32);
        let node = self.create_node(Kind::Client(client), self.roles[role].own);
        self.clients.push(Client::new(id, role, self.roles[role].top, node));
        self.expiries.add_client();
        self.grants.add_client(id, role);
        self.frameworks[id.index()].clients.push((role, client));
        client
    }

    /// A framework's clients in these roles, or in all if none is named.
    fn clients_of(&self, id: FrameworkId, roles: &[RoleId]) -> SmallVec<[ClientId; 4]> {
        let clients = self.frameworks.get(id.index()).into_iter().flat_map(|known| &known.clients);
        let named = clients.filter(|(role, _)| roles.is_empty() || roles.contains(role));
        named.map(|(_, client)| *client).collect()
    }

    fn refresh_activity(&mut self, id: ClientId) {
        let client = &mut self.clients[id.index()];
        client.why_inactive =
            if self.frameworks[client.framework.index()].active && client.subscribed {
                client.suppressed.then_some(Obstacle::Suppressed)
            } else {
                Some(Obstacle::Inactive)
            };
        let active = client.why_inactive.is_none();
        if active {
            self.active.insert(id);
        } else {
            self.active.remove(id);
        }
        self.shares.set_active(client.node, id, active);
        if self.settings.slack != SlackScheme::Off {
            let borrows = active && client.capabilities.has(Capabilities::REVOCABLE_RESOURCES);
            self.slack_shares.set_active(client.node, id, borrows);
        }
        if self.policy.is_some() {
            // A policy may choose differently once the set of active clients has changed.
            self.may_offer = true;
        }
    }

    /// Frees all that a framework holds, and returns what of it was allocated.
    fn release_framework(&mut self, id: FrameworkId) -> Vec<(AgentId, ClientId, Resources)> {
        let mut allocated = Vec::new();
        for client in self.clients_of(id, &[]) {
            for agent in (0..self.agents.len()).map(AgentId::from_index) {
                if self.clients[client.index()].holding_count == 0 {
                    break;
                }
                for (held, holder, resources) in self.holdings_on(agent) {
                    if holder == client {
                        self.release(held, client, agent, &resources, None);
                        allocated.extend(
                            (held == Held::Allocated).then_some((agent, client, resources)),
                        );
                    }
                }
            }
        }
        allocated
    }
}
