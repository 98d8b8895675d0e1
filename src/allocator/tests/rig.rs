//! A few words for telling the allocator a story. Each framework is named for its role.

use std::sync::Arc;

use crate::allocator::{
    AgentInfo, AgentOrder, Allocator, AllocatorSettings, Capabilities, Cycle, Demand,
    FrameworkInfo, Grant,
};
use crate::engine::{Duration, Time};
use crate::record::{AgentId, FrameworkId, RoleId};
use crate::resources::{Resources, Revocable};

pub fn of(text: &str) -> Resources {
    text.parse().unwrap()
}

pub struct Rig {
    pub allocator: Allocator,
    pub now: Time,
    agents: usize,
    roles: Vec<RoleId>,
}

impl Rig {
    pub fn new() -> Self {
        Self::with(|_| {})
    }

    pub fn with(change: impl FnOnce(&mut AllocatorSettings)) -> Self {
        let mut settings =
            AllocatorSettings { agent_order: AgentOrder::Id, ..AllocatorSettings::default() };
        change(&mut settings);
        Self {
            allocator: Allocator::new(&settings, 1),
            now: Time::ZERO,
            agents: 0,
            roles: Vec::new(),
        }
    }

    pub fn agent(&mut self, total: &str) -> AgentId {
        self.described_agent(total, AgentInfo::default())
    }

    pub fn described_agent(&mut self, total: &str, info: AgentInfo) -> AgentId {
        let id = AgentId::from_index(self.agents);
        self.agents += 1;
        self.allocator.add_agent(id, Arc::new(info), of(total), &[]);
        id
    }

    pub fn framework(&mut self, role: &str) -> FrameworkId {
        self.capable(role, Capabilities::NONE)
    }

    pub fn capable(&mut self, role: &str, capabilities: Capabilities) -> FrameworkId {
        let (id, roles) =
            (FrameworkId::from_index(self.roles.len()), vec![self.allocator.role(role)]);
        self.roles.push(roles[0]);
        let info =
            FrameworkInfo { name: role.into(), roles, capabilities, ..FrameworkInfo::default() };
        self.allocator.add_framework(id, info, true);
        id
    }

    /// A framework with endless tasks of this size.
    pub fn user(&mut self, role: &str, task: &str) -> FrameworkId {
        let id = self.framework(role);
        self.demand(id, task, 1_000_000);
        id
    }

    pub fn demand(&mut self, id: FrameworkId, task: &str, count: u64) {
        let demand = Demand::uniform(self.roles[id.index()], of(task), Revocable::Never, count);
        self.allocator.set_demand(id, demand);
    }

    pub fn weight(&mut self, role: &str, weight: f64) {
        let role = self.allocator.role(role);
        self.allocator.set_weight(role, weight);
    }

    pub fn quota(&mut self, role: &str, guarantees: &str, limits: &str) {
        let role = self.allocator.role(role);
        self.allocator.set_quota(role, guarantees.parse().unwrap(), limits.parse().unwrap());
    }

    pub fn wait(&mut self, seconds: u64) {
        self.now = self.now + Duration::from_secs(seconds);
    }

    pub fn cycle(&mut self) -> Vec<Grant> {
        let mut cycle = Cycle::default();
        self.allocator.allocate(self.now, None, &mut cycle);
        cycle.offers
    }

    /// Runs a cycle, and gives each offer as its role and its resources.
    pub fn offers(&mut self) -> Vec<String> {
        let offers = self.cycle();
        offers
            .iter()
            .map(|offer| format!("{} {}", self.allocator.role_name(offer.role), offer.resources))
            .collect()
    }

    pub fn launch(&mut self, framework: FrameworkId, agent: AgentId, task: &str) {
        assert!(self.allocator.accept(framework, self.roles[framework.index()], agent, &of(task)));
    }

    pub fn finish(&mut self, framework: FrameworkId, agent: AgentId, task: &str) {
        assert!(self.allocator.recover_allocated(
            framework,
            self.roles[framework.index()],
            agent,
            &of(task)
        ));
    }

    /// Returns all that is on offer on an agent, refused for this long.
    pub fn decline(&mut self, agent: AgentId, seconds: u64) {
        let until = Some(self.now + Duration::from_secs(seconds));
        for holder in self.allocator.probe(self.now).holders(agent) {
            assert!(self.allocator.recover_offered(
                holder.framework,
                holder.role,
                agent,
                &holder.offered,
                until
            ));
        }
    }

    /// Each user launches one task an offer until none fits. Returns how many each then runs.
    pub fn fill(&mut self) -> Vec<u64> {
        let task_of =
            |rig: &Self, id: FrameworkId| rig.allocator.frameworks[id.index()].demand.task.clone();
        while let offers = self.cycle()
            && !offers.is_empty()
        {
            for Grant { framework, role, agent, resources } in offers {
                let task = task_of(self, framework);
                if self.allocator.accept(framework, role, agent, &task) {
                    self.allocator.recover_offered(
                        framework,
                        role,
                        agent,
                        &(resources - &task),
                        None,
                    );
                } else {
                    self.allocator.recover_offered(
                        framework,
                        role,
                        agent,
                        &resources,
                        Some(Time::NEVER),
                    );
                }
            }
        }
        let users = (0..self.roles.len()).map(FrameworkId::from_index);
        let counts = users.map(|id| {
            let client =
                &self.allocator.clients[self.allocator.frameworks[id.index()].clients[0].1.index()];
            self.allocator
                .shares
                .account(client.node)
                .held
                .count_of(&task_of(self, id).quantities())
        });
        counts.collect()
    }
}
