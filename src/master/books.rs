//! Read-only queries about the master's agents, tasks and executors.

use super::agent::Membership;
use super::holder::Holder;
use super::tasks::Progress;
use super::{Master, Unavailability};
use crate::allocator::{AgentInfo, SlackScheme};
use crate::machines::{Executor, ExecutorKey};
use crate::record::{AgentId, FrameworkId, TaskId};
use crate::resources::{Quantities, Resources};

/// The state of a registered agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AgentMode {
    Active,
    /// Disconnected or deactivated.
    Inactive,
    Draining,
    Drained,
}

impl Master {
    pub fn agent_count(&self) -> usize {
        self.agents.len()
    }

    pub fn agent_ids(&self) -> impl Iterator<Item = AgentId> + use<> {
        (0..self.agents.len()).map(AgentId::from_index)
    }

    pub fn agent_info(&self, agent: AgentId) -> &AgentInfo {
        &self.agents[agent.index()].info
    }

    pub fn agent_total(&self, agent: AgentId) -> &Resources {
        &self.agents[agent.index()].total
    }

    pub fn is_agent_active(&self, agent: AgentId) -> bool {
        self.agents[agent.index()].is_active()
    }

    /// Whether an agent was removed, other than for maintenance or for being unreachable.
    pub fn has_agent_left(&self, agent: AgentId) -> bool {
        let state = &self.agents[agent.index()];
        match state.membership {
            Membership::Gone => true,
            Membership::Absent => state.removals > 0 && !state.is_machine_down,
            Membership::Registered | Membership::Unreachable => false,
        }
    }

    /// `None` if the agent is not registered.
    pub fn agent_mode(&self, agent: AgentId) -> Option<AgentMode> {
        let state = &self.agents[agent.index()];
        state.is_registered().then(|| match state.drain {
            Some(drain) if drain.is_drained => AgentMode::Drained,
            Some(_) => AgentMode::Draining,
            None if state.is_active() => AgentMode::Active,
            None => AgentMode::Inactive,
        })
    }

    pub fn unavailability(&self, agent: AgentId) -> Option<Unavailability> {
        self.agents[agent.index()].unavailability
    }

    pub fn slack_scheme(&self) -> SlackScheme {
        self.slack
    }

    /// Whether the allocator has granted resources that the master has yet to see.
    pub fn has_grants_in_flight(&self) -> bool {
        self.cycles.has_grants_in_flight()
    }

    /// The framework of a task that the master takes to be alive.
    pub fn owner_of(&self, task: TaskId) -> Option<FrameworkId> {
        self.tasks.get(task).filter(|known| known.is_live()).map(|known| known.holder.framework)
    }

    pub fn task_count(&self) -> usize {
        self.tasks.len()
    }

    /// The tasks that the master takes to be alive on an agent, oldest first.
    pub fn tasks_on(&self, agent: AgentId) -> Vec<TaskId> {
        let mut tasks = self.tasks.ids_by_age(agent);
        tasks.retain(|&task| self.tasks[task].is_live());
        tasks
    }

    /// Whether an accepted task is kept off its machine until evicted tenants have left.
    pub fn awaits_eviction(&self, task: TaskId) -> bool {
        self.tasks.get(task).is_some_and(|known| known.progress == Progress::Waiting)
    }

    /// The framework's live executor of this id on the agent.
    pub fn executor(&self, framework: FrameworkId, agent: AgentId, id: u64) -> Option<&Executor> {
        let index = self.find_executor(framework, agent, id)?;
        Some(&self.agents[agent.index()].executors[index].executor)
    }

    pub(super) fn executor_key(
        &self,
        framework: FrameworkId,
        agent: AgentId,
        id: u64,
    ) -> Option<ExecutorKey> {
        let index = self.find_executor(framework, agent, id)?;
        Some(self.agents[agent.index()].executors[index].key)
    }

    pub(super) fn find_executor(
        &self,
        framework: FrameworkId,
        agent: AgentId,
        id: u64,
    ) -> Option<usize> {
        self.agents[agent.index()].executors.iter().position(|known| {
            known.holder.framework == framework && known.executor.id() == id && !known.is_leaving
        })
    }

    /// What each framework holds in offers, and in tasks and executors.
    pub fn holdings(&self) -> Vec<(Quantities, Quantities)> {
        let mut holdings = vec![<(Quantities, Quantities)>::default(); self.frameworks.len()];
        for agent in self.registered_agents() {
            for offer in self.offers.outstanding_on(agent) {
                holdings[offer.framework.index()].0 += &offer.resources.quantities();
            }
            for (holder, resources) in self.allocations_on(agent) {
                holdings[holder.framework.index()].1 += &resources.quantities();
            }
        }
        holdings
    }

    /// What each live task and each executor of an agent holds.
    pub fn used_on(&self, agent: AgentId) -> impl Iterator<Item = &Resources> {
        self.allocations_on(agent).map(|(_, resources)| resources)
    }

    pub(super) fn allocations_on(
        &self,
        agent: AgentId,
    ) -> impl Iterator<Item = (Holder, &Resources)> {
        let tasks = self.tasks.on(agent).filter(|(_, known)| known.is_live());
        let tasks = tasks.map(|(_, known)| (known.holder, &known.resources));
        let executors = self.agents[agent.index()].executors.iter();
        tasks.chain(executors.map(|known| (known.holder, known.executor.resources())))
    }

    pub(super) fn registered_agents(&self) -> impl Iterator<Item = AgentId> {
        self.agent_ids().filter(|agent| self.agents[agent.index()].is_registered())
    }
}
