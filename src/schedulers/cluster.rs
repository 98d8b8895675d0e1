//! What a scheduler can see. What it can do is in `decisions`.

use super::{Agent, Draft, PlacedTask, Role, Room, State, Tenant, TenantId};
use crate::engine::{Duration, Stream, Time};
use crate::machines::WorkId;
use crate::record::{AgentId, JobId, RoleId};
use crate::resources::{Quantities, Resources, Revocable};
use crate::work::{Activity, Job};

/// A scheduler's view of the run, and the means to act on it.
///
/// A placement shows at once. The room of a task that stops is free from the next callback on.
pub struct Cluster<'a> {
    pub(super) state: &'a mut State,
    pub(super) activity: &'a mut Activity,
}

impl Cluster<'_> {
    /// The virtual time.
    pub fn now(&self) -> Time {
        self.state.now
    }

    /// The scheduler's own random stream.
    pub fn random(&mut self) -> &mut Stream {
        &mut self.state.random
    }

    /// All tenants, by their ids.
    pub fn tenants(&self) -> &[Tenant] {
        &self.state.tenants
    }

    /// A tenant.
    pub fn tenant(&self, id: TenantId) -> &Tenant {
        &self.state.tenants[id.index()]
    }

    /// The tenants that have a waiting job.
    pub fn waiting_tenants(&self) -> impl ExactSizeIterator<Item = &Tenant> {
        self.state.waiting_tenants.iter().map(|&id| self.tenant(id))
    }

    /// The largest fraction of any of the active agents' resources that a tenant holds.
    pub fn dominant_share(&self, tenant: TenantId) -> f64 {
        self.tenant(tenant).held().dominant_share(self.total(Room::Active))
    }

    /// All roles, by their ids.
    pub fn roles(&self) -> &[Role] {
        &self.state.roles
    }

    /// A role.
    pub fn role(&self, id: RoleId) -> &Role {
        &self.state.roles[id.index()]
    }

    /// Whether a tenant's roles would stay within their limits if it held this much more.
    pub fn is_within_limits(&self, tenant: TenantId, more: &Quantities) -> bool {
        self.state.is_within_limits(tenant, more)
    }

    /// All agents, by their ids.
    pub fn agents(&self) -> &[Agent] {
        self.state.agents.list()
    }

    /// An agent.
    pub fn agent(&self, id: AgentId) -> &Agent {
        &self.agents()[id.index()]
    }

    /// The sum of this room over all agents.
    pub fn total(&self, room: Room) -> &Quantities {
        self.state.agents.sum(room)
    }

    /// A job that has not ended.
    pub fn job(&self, id: JobId) -> Option<&Job> {
        self.state.job(id)
    }

    /// The tenant of a job that has not ended.
    pub fn owner(&self, job: JobId) -> Option<&Tenant> {
        self.state.owners.get(&job).map(|&tenant| self.tenant(tenant))
    }

    /// Whether a job's pending tasks must be placed together, with [`Cluster::place_gang`].
    pub fn is_gang(&self, job: JobId) -> bool {
        self.owner(job).is_some_and(|tenant| tenant.setup.has_gangs)
    }

    /// Whether a job has pending tasks that may be placed now.
    pub fn is_waiting(&self, job: JobId) -> bool {
        self.state.waiting.contains_key(&job)
    }

    /// The waiting jobs of all tenants, oldest first.
    pub fn waiting_jobs(&self) -> impl Iterator<Item = &Job> {
        self.state.waiting.keys().filter_map(|&job| self.job(job))
    }

    /// A tenant's first pending task of each size, in the tenant's `order`. The others fit no
    /// better, so these are all that need trying. A job with constraints counts as a size.
    pub fn next_tasks(&self, tenant: TenantId) -> impl Iterator<Item = WorkId> {
        let book = self.state.book(tenant);
        let first_waiting = |shape| book.next_tasks_of(shape).find(|it| self.is_waiting(it.job()));
        book.heads().filter_map(move |(_, shape)| first_waiting(shape))
    }

    /// What a task asks for, unless its job has ended.
    pub fn request(&self, task: WorkId) -> Option<&Resources> {
        Some(self.job(task.job())?.request(task))
    }

    /// The scalars that a task asks for, without ports and the like; nothing if its job has ended.
    pub fn size(&self, task: WorkId) -> Quantities {
        self.state
            .agents
            .scalars_of(self.request(task).map(Resources::quantities).unwrap_or_default())
    }

    /// The sum of the sizes of a waiting job's pending tasks.
    pub fn pending_size(&self, job: JobId) -> Quantities {
        self.state.waiting.get(&job).cloned().unwrap_or_default()
    }

    /// The scenario's time to decide on this many tasks of a job: `job_decision_time`, and
    /// `task_decision_time` for each task.
    pub fn decision_time(&self, job: JobId, tasks: u32) -> Duration {
        let Some((tenant, job)) = self.owner(job).zip(self.job(job)) else {
            return Duration::ZERO;
        };
        job.rules().job_decision_time.unwrap_or(tenant.setup.job_decision_time)
            + tenant.setup.task_decision_time.times(tasks.into())
    }

    /// A task that is placed.
    pub fn placed(&self, task: WorkId) -> Option<&PlacedTask> {
        self.state.placed.get(&task)
    }

    /// How many victims of preemptions for this pending task still hold their resources. Those
    /// from before it was last placed do not count.
    pub fn victims_left(&self, task: WorkId) -> u32 {
        self.state.victims_left(task)
    }

    /// Whether an agent has room for a task now, and the job's constraints allow it there.
    pub fn fits(&self, task: WorkId, agent: AgentId) -> bool {
        let agent = self.agent(agent);
        self.job(task.job()).is_some_and(|job| fits(job, task, agent, Room::Free))
    }

    /// As [`Cluster::fits`], if those of these tasks that are on the agent had left it.
    pub fn fits_without(&self, task: WorkId, agent: AgentId, victims: &[WorkId]) -> bool {
        let agent = self.agent(agent);
        let mut room = agent.free().clone();
        let leaving = agent.tasks().filter(|it| victims.contains(it));
        leaving.filter_map(|it| self.placed(it)).for_each(|it| room += &it.resources);
        self.job(task.job()).is_some_and(|job| {
            let has_room = room.find(job.request(task), Revocable::Never).is_some();
            agent.is_active() && has_room && job.allows(agent.info())
        })
    }

    /// The agents on which a task fits in this room, in their order. An index skips the others.
    pub fn agents_for(&self, task: WorkId, room: Room) -> impl Iterator<Item = &Agent> {
        self.job(task.job()).into_iter().flat_map(move |job| {
            let candidates = self.state.agents.candidates(job.request(task), room);
            candidates.filter(move |agent| fits(job, task, agent, room))
        })
    }

    /// The first agents that have this room for all pending tasks of a job together, if there are
    /// enough. An agent is filled before the next is begun.
    pub fn first_fit(&self, job: JobId, room: Room) -> Option<Draft> {
        self.state.first_fit(job, room)
    }
}

#[inline]
fn fits(job: &Job, task: WorkId, agent: &Agent, room: Room) -> bool {
    let found = agent.room(room).and_then(|room| room.find(job.request(task), Revocable::Never));
    found.is_some() && job.allows(agent.info())
}
