//! Agents that come, go and change.

use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::agent::{Agent, AgentMut, AgentView};
use super::visit_states::VisitState;
use super::{AgentInfo, Allocator, Capabilities, SlackScheme};
use crate::record::{AgentId, FrameworkId, RoleId};
use crate::resources::{Conversion, Quantities, Resources, Scalar, Traits};

impl Allocator {
    /// Adds an active agent, on which `used` is already allocated. An agent that was removed may
    /// be added again.
    pub fn add_agent(
        &mut self,
        id: AgentId,
        info: Arc<AgentInfo>,
        total: Resources,
        used: &[(FrameworkId, RoleId, Resources)],
    ) {
        self.remove_agent(id);
        if self.agents.len() <= id.index() {
            self.agents.grow(id.index() + 1);
            self.visit_states.grow(self.agents.len());
            if self.settings.slack != SlackScheme::Off {
                self.slack_visit_states.grow(self.agents.len());
            }
        }
        if self.has_constraints {
            for client in self.clients.iter_mut().filter(|client| !client.constraints.is_empty()) {
                client.excluded.resize(self.agents.len(), false);
                client.excluded[id.index()] = !client.constraints.admits(&info);
            }
        }
        let agent = &mut self.agents.write_back(id);
        (agent.present, agent.active, agent.info) = (true, true, Some(info));
        self.active_agents += 1;
        self.replace_total(id, total);
        for (framework, role, resources) in used {
            let client = self.client_slot(*framework, *role);
            self.load_usage(client, id, resources.clone());
        }
    }

    /// Removes an agent, with all that is held or filtered on it.
    pub fn remove_agent(&mut self, id: AgentId) {
        if self.agent(id).is_none() {
            return;
        }
        self.set_agent_active(id, false);
        for (held, client, resources) in self.holdings_on(id) {
            self.release(held, client, id, &resources, None);
        }
        self.replace_total(id, Resources::default());
        self.maintenance.remove(&id);
        let mut agent = self.agents.write_back(id);
        *agent = Agent { filters: agent.filters.successor(), ..Agent::default() };
    }

    /// An inactive agent is not offered, but still counts in shares and in quota headroom.
    pub fn set_agent_active(&mut self, id: AgentId, active: bool) {
        if self.agent(id).is_some_and(|agent| agent.active != active) {
            self.agents.write_back(id).active = active;
            self.active_agents =
                if active { self.active_agents + 1 } else { self.active_agents - 1 };
            self.wake(id);
        }
    }

    /// Replaces an agent's total. What is held stays, even beyond it, and so do filters.
    pub fn update_agent(&mut self, id: AgentId, total: Resources) {
        if self.agent(id).is_some_and(|agent| agent.total != total) {
            self.replace_total(id, total);
        }
    }

    /// Applies an operator's conversions to an agent's free resources: all of them, or none.
    pub fn update_available(&mut self, id: AgentId, conversions: &[Conversion]) -> bool {
        let agent = self.agent(id).filter(|agent| agent.free().apply_all(conversions).is_ok());
        let Some(Ok(total)) = agent.map(|agent| agent.total.apply_all(conversions)) else {
            return false;
        };
        self.replace_total(id, total);
        true
    }

    /// All that an agent has; nothing if it is unknown.
    pub fn total(&self, id: AgentId) -> &Resources {
        static NOTHING: Resources = Resources::NONE;
        self.agent(id).map_or(&NOTHING, |agent| &agent.cold.total)
    }

    /// What is neither offered nor allocated on an agent, and all its shared volumes.
    pub fn free(&self, id: AgentId) -> Resources {
        self.agent(id).map(|agent| agent.free().clone()).unwrap_or_default()
    }

    #[inline]
    pub(super) fn agent(&self, id: AgentId) -> Option<AgentView<'_>> {
        (id.index() < self.agents.len()).then(|| self.agents.get(id)).filter(|agent| agent.present)
    }

    pub(super) fn replace_total(&mut self, id: AgentId, total: Resources) {
        let old = std::mem::replace(&mut self.agents.write_back(id).total, total.clone());
        self.shares.change_pool(&old.quantities(), &total.quantities());
        for (top, amounts) in self.reservations_by_top_role(&old) {
            self.roles[top].reserved -= &amounts;
            self.quotas.reserved -= &amounts;
        }
        let reservations = self.reservations_by_top_role(&total);
        for (top, amounts) in &reservations {
            self.roles[*top].reserved += amounts;
            self.quotas.reserved += amounts;
        }
        let agent = &mut self.agents.write_back(id);
        agent.owners = reservations.keys().copied().collect();
        agent.requires = Capabilities::NONE;
        if self.settings.filter_gpu_resources && total.scalar("gpus") > Scalar::ZERO {
            agent.requires |= Capabilities::GPU_RESOURCES;
        }
        if let Some(home) = &self.settings.region
            && let Some(info) = &agent.info
            && info.attributes.get("region").is_some_and(|region| region != home)
        {
            agent.requires |= Capabilities::REGION_AWARE;
        }
        self.change_free(id, |agent| agent.recompute_free());
        self.recount_idle(id);
        self.wake(id);
    }

    fn reservations_by_top_role(
        &mut self,
        total: &Resources,
    ) -> IndexMap<RoleId, Quantities, FxBuildHasher> {
        let mut sums = IndexMap::default();
        for entry in total.only(Traits::RESERVED).entries() {
            let role = entry.role().unwrap_or_default();
            let top = self.role(role.split('/').next().unwrap_or_default());
            let sum: &mut Quantities = sums.entry(top).or_default();
            let amount = entry.value.as_scalar().unwrap_or_default();
            sum.set(entry.name, sum.get(entry.name) + amount);
        }
        sums
    }

    /// Changes what is free on an agent, and keeps count of the revocable part.
    pub(super) fn change_free(&mut self, id: AgentId, change: impl FnOnce(&mut AgentMut<'_>)) {
        let agent = &mut self.agents.write_back(id);
        if agent.free.traits().any(Traits::REVOCABLE) {
            self.quotas.free_revocable -= &agent.free.quantities_with(Traits::REVOCABLE);
        }
        change(agent);
        if agent.free.traits().any(Traits::REVOCABLE) {
            self.quotas.free_revocable += &agent.free.quantities_with(Traits::REVOCABLE);
        }
    }

    /// Has the next cycle visit an agent that has changed, if it is active and has anything to
    /// offer.
    #[inline(always)]
    pub(super) fn wake(&mut self, id: AgentId) {
        let agent = self.agents.get(id);
        let state = |has_any| {
            if agent.active && has_any { VisitState::Due } else { VisitState::Absent }
        };
        self.visit_states.set(id, state(!agent.free().is_empty()));
        if self.settings.slack != SlackScheme::Off {
            let lends = agent.lending.as_ref().is_some_and(|lending| lending.has_offerable());
            self.slack_visit_states.set(id, state(lends));
        }
        self.may_offer = true;
    }
}
