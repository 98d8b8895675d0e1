//! An agent as the master knows it, together with what really goes on there.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::accept::Place;
use super::executors::Hosted;
use super::maintenance::Drain;
use super::usage::Load;
use super::{Cluster, HostSettings};
use crate::allocator::AgentInfo;
use crate::engine::{Duration, Time};
use crate::record::{AgentId, FrameworkId, TaskId};
use crate::resources::{Quantities, Resources};

/// A window of maintenance that an operator has announced for an agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Unavailability {
    /// When it is to begin.
    pub start: Time,
    /// How long it is to last; `None` if for good.
    pub duration: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Registration {
    /// It has not joined, or it left in good order.
    Absent,
    Registered,
    Unreachable,
    Gone,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    Up,
    /// Nothing gets through, and the master has not noticed.
    Silent,
    Broken,
}

/// The unit that is evicted or killed whole: an executor with its tasks, or a task without one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Container {
    Task(TaskId),
    Executor(u64),
}

pub struct Agent {
    pub info: Arc<AgentInfo>,
    pub host: Arc<HostSettings>,
    /// With its reservations and volumes, which outlast any absence.
    pub total: Resources,
    pub registration: Registration,
    pub registered_at: Time,
    /// Counts its removals from the allocator.
    pub life: u32,
    pub link: Link,
    /// Counts its outages, so that the timeout of an earlier one is ignored.
    pub outage: u32,
    pub deactivated: bool,
    pub drain: Option<Drain>,
    pub unavailability: Option<Unavailability>,
    pub machine_down: bool,
    /// Outstanding, each with a number that tells it from earlier ones.
    pub inverse_offers: Vec<(FrameworkId, u64)>,
    pub inverse_offer_count: u64,
    /// In no particular order.
    pub tasks: Vec<TaskId>,
    pub executors: Vec<Hosted>,
    /// Launches that wait for evicted tenants to exit, in the order accepted.
    pub waiting: VecDeque<TaskId>,
    /// Evicted containers that have yet to exit, with the launch that each makes room for.
    pub victims: Vec<(Container, TaskId)>,
    /// When each image is there.
    pub images: BTreeMap<Arc<str>, Time>,
    pub load: Load,
}

impl Agent {
    pub fn new(info: Arc<AgentInfo>, total: Resources, host: Arc<HostSettings>) -> Self {
        Self {
            info,
            host,
            total,
            registration: Registration::Absent,
            registered_at: Time::ZERO,
            life: 0,
            link: Link::Up,
            outage: 0,
            deactivated: false,
            drain: None,
            unavailability: None,
            machine_down: false,
            inverse_offers: Vec::new(),
            inverse_offer_count: 0,
            tasks: Vec::new(),
            executors: Vec::new(),
            waiting: VecDeque::new(),
            victims: Vec::new(),
            images: BTreeMap::new(),
            load: Load::default(),
        }
    }

    pub fn is_registered(&self) -> bool {
        self.registration == Registration::Registered
    }

    /// Whether the master makes offers of it.
    pub fn is_active(&self) -> bool {
        self.is_registered() && self.link != Link::Broken && !self.deactivated
    }

    /// Whether what happens on it reaches the master.
    pub fn is_heard(&self) -> bool {
        self.is_registered() && self.link == Link::Up
    }

    /// Its tasks in the order in which they were made.
    pub fn tasks_by_age(&self) -> Vec<TaskId> {
        let mut tasks = self.tasks.clone();
        tasks.sort_unstable();
        tasks
    }
}

impl Cluster {
    pub fn agent_info(&self, agent: AgentId) -> &AgentInfo {
        &self.agents[agent.index()].info
    }

    pub fn agent_total(&self, agent: AgentId) -> &Resources {
        &self.agents[agent.index()].total
    }

    pub fn is_agent_active(&self, agent: AgentId) -> bool {
        self.agents[agent.index()].is_active()
    }

    /// Whether it is in an outage, as opposed to up or away on purpose.
    pub fn has_failed(&self, agent: AgentId) -> bool {
        let state = &self.agents[agent.index()];
        state.link != Link::Up && state.registration != Registration::Absent
    }

    /// What each framework holds in offers, and in tasks and executors.
    pub fn holdings(&self) -> Vec<(Quantities, Quantities)> {
        let mut holdings = vec![<(Quantities, Quantities)>::default(); self.frameworks.len()];
        for agent in self.agent_ids() {
            for offer in self.offers.standing_on(agent) {
                holdings[offer.framework.index()].0 += &offer.resources.quantities();
            }
            for (place, resources) in self.allocations_on(agent) {
                holdings[place.framework.index()].1 += &resources.quantities();
            }
        }
        holdings
    }

    /// Who has what in the tasks and executors of an agent.
    pub(super) fn allocations_on(
        &self,
        agent: AgentId,
    ) -> impl Iterator<Item = (Place, &Resources)> {
        let state = &self.agents[agent.index()];
        let tasks = state
            .tasks
            .iter()
            .map(|task| &self.tasks[task])
            .map(|launch| (launch.place, &launch.task.resources));
        tasks.chain(state.executors.iter().map(|hosted| (hosted.place, &hosted.executor.resources)))
    }

    pub fn unavailability(&self, agent: AgentId) -> Option<Unavailability> {
        self.agents[agent.index()].unavailability
    }
}
