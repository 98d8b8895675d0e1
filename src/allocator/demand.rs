//! What a framework is waiting to run. Mesos never learns this; policies and some sorters need it.

use std::fmt;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::AgentInfo;
use crate::record::{AgentId, JobId, RoleId};
use crate::resources::{Quantities, Resources, Revocable};

/// A framework's pending work.
#[derive(Clone, Debug, Default)]
pub struct Demand {
    /// The request of its next task.
    pub task: Resources,
    /// How many tasks are pending.
    pub count: u64,
    /// Under a policy, the pending tasks in the order in which the framework serves them. The list
    /// may stop once the tasks in it would fill an empty cluster.
    pub groups: Vec<PendingTasks>,
}

/// Pending tasks that would take the same grants.
#[derive(Clone, Debug)]
pub struct PendingTasks {
    /// The job and the number of the first of them.
    pub first: (JobId, u32),
    pub count: u64,
    pub role: RoleId,
    pub request: Resources,
    pub revocable: Revocable,
    /// A lower bound on what one task takes. An agent with less free is skipped without asking
    /// `fit`.
    pub least: Quantities,
    pub fit: Arc<dyn TaskFit>,
}

/// An agent on which a policy may make room for some tasks.
#[derive(Clone, Copy)]
pub struct Opening<'a> {
    pub id: AgentId,
    pub info: &'a AgentInfo,
    pub total: &'a Resources,
    /// The part of the agent that the framework could have in the tasks' role.
    pub room: &'a Resources,
    /// What the framework's tasks and executors hold there in that role, if anything.
    pub used: Option<&'a Resources>,
    /// How many of the tasks have yet to be given room.
    pub tasks: u64,
    /// Whether the framework holds any offer there.
    pub is_on_offer: bool,
    /// The roles in which those offers have room for some of its tasks.
    pub served_roles: &'a [RoleId],
}

/// The least offer on which a framework launches something, and how many tasks that runs.
#[derive(Clone, Debug)]
pub struct GrantSize {
    pub resources: Resources,
    pub tasks: u32,
}

/// The size for one task.
impl From<Resources> for GrantSize {
    fn from(resources: Resources) -> Self {
        Self { resources, tasks: 1 }
    }
}

/// Lets a framework tell the allocator where some of its tasks would go, and what they would take.
pub trait TaskFit: Send + Sync {
    /// What the next task would take of the opening's room; `None` if it would not go there.
    fn size_on(&self, opening: &Opening<'_>) -> Option<GrantSize>;

    /// The fit that applies once this many more tasks of the job are on the agent; `None` if the
    /// fit stays the same.
    fn after_placing(&self, agent: &AgentInfo, tasks: u32) -> Option<Arc<dyn TaskFit>>;
}

impl fmt::Debug for dyn TaskFit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("TaskFit")
    }
}

#[cfg(test)]
impl Demand {
    /// Tasks that go anywhere, and take just their request.
    pub fn uniform(role: RoleId, request: Resources, revocable: Revocable, count: u64) -> Self {
        struct Anywhere(Resources);

        impl TaskFit for Anywhere {
            fn size_on(&self, _: &Opening<'_>) -> Option<GrantSize> {
                Some(self.0.clone().into())
            }

            fn after_placing(&self, _: &AgentInfo, _: u32) -> Option<Arc<dyn TaskFit>> {
                None
            }
        }

        let (task, fit) = (request.clone(), Arc::new(Anywhere(request.clone())));
        let (first, least) = ((JobId(0), 0), Quantities::default());
        let groups = vec![PendingTasks { first, count, role, request, revocable, least, fit }];
        Self { task, count, groups }
    }
}

/// For tasks that are still pending, the agents on which they have been granted room.
///
/// A framework may decline room for reasons that it does not state. A policy that prefers that
/// agent would pick it for ever, so the agent is passed over until no other has room.
#[derive(Default)]
pub(super) struct Tried(pub FxHashMap<(JobId, u32), FxHashSet<AgentId>>);

impl Tried {
    /// Forgets the tasks that have been placed.
    pub fn keep_only(&mut self, demand: &Demand) {
        if !self.0.is_empty() {
            let firsts = demand.groups.iter().map(|group| group.first);
            self.0 = firsts.filter_map(|first| self.0.remove_entry(&first)).collect();
        }
    }
}
