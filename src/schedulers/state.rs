//! The books behind a scheduler's view: tenants, roles, agents, waiting jobs and placed tasks.

use std::collections::{BTreeMap, BTreeSet};
use std::hint::black_box;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::agents::Agents;
use super::requests::BookDriver;
use super::{Request, Role, Tenant, TenantId, TenantSetup};
use crate::allocator::AgentInfo;
use crate::engine::{Stream, Time};
use crate::machines::{Task, WorkId};
use crate::record::{AgentId, JobId, RoleEntry, RoleId, Sink, TaskId};
use crate::resources::{Quantities, Resources};
use crate::work::{Activity, Job, JobBook};

/// A task that holds resources on an agent.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PlacedTask {
    /// The task.
    pub task: WorkId,
    /// Its tenant.
    pub tenant: TenantId,
    /// Its agent.
    pub agent: AgentId,
    /// What it holds.
    pub resources: Resources,
    /// Its job's priority.
    pub priority: i32,
    /// When it was placed.
    pub placed: Time,
    /// When it began to run; `None` while it is being launched.
    pub started: Option<Time>,
    /// The task that it is preempted for, if it is.
    pub preempted_for: Option<WorkId>,
    pub(super) launch: TaskId,
}

pub struct State {
    pub(super) now: Time,
    /// Whether the scheduler takes notice of quota.
    pub(super) has_quota: bool,
    pub(super) sink: Sink,
    pub(super) random: Stream,
    pub(super) tenants: Vec<Tenant>,
    pub(super) roles: Vec<Role>,
    pub(super) agents: Agents,
    /// The tenant of each job that has not ended.
    pub(super) owners: FxHashMap<JobId, TenantId>,
    /// The jobs that may be placed now, each with what its pending tasks ask for.
    pub(super) waiting: BTreeMap<JobId, Quantities>,
    pub(super) waiting_tenants: BTreeSet<TenantId>,
    /// How many of each tenant's jobs are waiting.
    waiting_counts: Vec<u32>,
    pub(super) placed: FxHashMap<WorkId, PlacedTask>,
    /// The pending tasks for which others were preempted, each with its victims that are left.
    pub(super) beneficiaries: BTreeMap<WorkId, FxHashSet<WorkId>>,
    /// Gangs that lost a task and are to run again, and from when.
    pub(super) regrouping: BTreeMap<JobId, Time>,
    /// The tenants whose books may have news.
    pub(super) changed_books: Vec<TenantId>,
    pub(super) requests: Vec<Request>,
}

impl State {
    pub fn new(
        tenants: impl Iterator<Item = TenantSetup>,
        roles: &[RoleEntry],
        agents: impl ExactSizeIterator<Item = (Arc<AgentInfo>, Resources)>,
        sink: Sink,
        seed: u64,
    ) -> Self {
        let tenant = |(index, setup)| Tenant::new(TenantId::from_index(index), setup);
        let role = |(index, entry)| Role::new(RoleId::from_index(index), entry);
        let tenants: Vec<_> = tenants.enumerate().map(tenant).collect();
        Self {
            now: Time::ZERO,
            has_quota: false,
            sink,
            random: Stream::new(seed, &["scheduler"]),
            waiting_counts: vec![0; tenants.len()],
            tenants,
            roles: roles.iter().cloned().enumerate().map(role).collect(),
            agents: Agents::new(agents),
            owners: FxHashMap::default(),
            waiting: BTreeMap::new(),
            waiting_tenants: BTreeSet::new(),
            placed: FxHashMap::default(),
            beneficiaries: BTreeMap::new(),
            regrouping: BTreeMap::new(),
            changed_books: Vec::new(),
            requests: Vec::new(),
        }
    }

    pub fn book(&self, tenant: TenantId) -> &JobBook {
        &self.tenants[tenant.index()].book
    }

    /// Brings what the ends of these tasks will read into the processor's cache.
    pub fn prefetch(&self, tasks: impl Iterator<Item = WorkId> + Clone) {
        let placed = tasks.filter_map(|task| self.placed.get(&task));
        let is_listed = |it: &&PlacedTask| self.tenants[it.tenant.index()].tasks.contains(&it.task);
        black_box(placed.clone().filter(is_listed).count());
        let agents = placed.map(|placed| &self.agents.list()[placed.agent.index()]);
        black_box(
            agents.filter(|agent| agent.tasks().next().is_some_and(|it| it.index() == 0)).count(),
        );
    }

    #[inline]
    pub(super) fn job(&self, id: JobId) -> Option<&Job> {
        self.book(*self.owners.get(&id)?).job(id)
    }

    pub(super) fn is_within_limits(&self, tenant: TenantId, more: &Quantities) -> bool {
        let role = |id: RoleId| &self.roles[id.index()];
        let own = role(self.tenants[tenant.index()].role());
        std::iter::successors(Some(own), |below| below.parent().map(role))
            .all(|role| role.limit.is_empty() || role.limit.contains(&(&role.held + more)))
    }

    /// How many victims of preemptions for this task still hold their resources.
    pub fn victims_left(&self, task: WorkId) -> u32 {
        self.beneficiaries.get(&task).map_or(0, |victims| victims.len() as u32)
    }

    #[inline]
    pub(super) fn change_book<T>(
        &mut self,
        activity: &mut Activity,
        tenant: TenantId,
        change: impl FnOnce(&mut JobBook, &mut BookDriver<'_>) -> T,
    ) -> T {
        if self.changed_books.last() != Some(&tenant) {
            self.changed_books.push(tenant);
        }
        let Self { now, sink, agents, requests, tenants, .. } = self;
        let driver = &mut BookDriver { tenant, now: *now, sink, agents, activity, requests };
        change(&mut tenants[tenant.index()].book, driver)
    }

    /// Brings a job's entry among the waiting ones up to date, and says whether it has one.
    pub(super) fn recount_pending(&mut self, id: JobId, tenant: TenantId) -> bool {
        let owner = &self.tenants[tenant.index()];
        let job = owner.book.job(id).filter(|job| job.pending_count() > 0);
        let job = job.filter(|_| owner.has_started && !self.regrouping.contains_key(&id));
        let after = job.map(|job| self.agents.scalars_of(job.pending_amounts()));
        let before = match &after {
            Some(amounts) => self.waiting.insert(id, amounts.clone()),
            None => self.waiting.remove(&id),
        };
        let (is_waiting, count) = (after.is_some(), &mut self.waiting_counts[tenant.index()]);
        if is_waiting != before.is_some() {
            *count = if is_waiting { *count + 1 } else { *count - 1 };
            match *count {
                0 => self.waiting_tenants.remove(&tenant),
                _ => self.waiting_tenants.insert(tenant),
            };
        }
        let (before, after) = (before.unwrap_or_default(), after.unwrap_or_default());
        self.change_sums(tenant, |_, pending| {
            *pending += &after;
            *pending -= &before;
        });
        is_waiting
    }

    /// Takes a pending task out of its book, to run on these resources, and gives its launch.
    pub(super) fn enter_task(
        &mut self,
        activity: &mut Activity,
        (tenant, task): (TenantId, WorkId),
        agent: AgentId,
        resources: Resources,
    ) -> Option<Task> {
        let priority = self.book(tenant).job(task.job())?.priority();
        let launch = self.change_book(activity, tenant, |book, driver| {
            book.launch(driver, task, agent, resources.clone())
        })?;
        self.agents.add_task(agent, task, &resources);
        let amounts = resources.quantities();
        self.change_held(tenant, |held| *held += &amounts);
        self.tenants[tenant.index()].tasks.insert(task);
        self.beneficiaries.remove(&task);
        let (placed, started, preempted_for) = (self.now, None, None);
        let launch_id = launch.id();
        let entry = PlacedTask {
            task,
            tenant,
            agent,
            resources,
            priority,
            placed,
            started,
            preempted_for,
            launch: launch_id,
        };
        self.placed.insert(task, entry);
        Some(launch)
    }

    pub(super) fn remove_task(&mut self, task: WorkId) -> Option<PlacedTask> {
        let placed = self.placed.remove(&task)?;
        self.agents.remove_task(placed.agent, task);
        let amounts = placed.resources.quantities();
        self.change_held(placed.tenant, |held| *held -= &amounts);
        self.tenants[placed.tenant.index()].tasks.swap_remove(&task);
        if let Some(left) = placed.preempted_for.and_then(|task| self.beneficiaries.get_mut(&task))
        {
            left.remove(&task);
        }
        Some(placed)
    }

    /// Forgets a job that has left its book.
    pub(super) fn remove_job(&mut self, job: JobId, tenant: TenantId) {
        self.owners.remove(&job);
        self.regrouping.remove(&job);
        self.recount_pending(job, tenant);
        while let Some((&task, _)) = self.beneficiaries.range(WorkId::all_of(job)).next() {
            self.beneficiaries.remove(&task);
            self.requests.push(Request::Forfeit(tenant, task));
        }
    }

    #[inline]
    fn change_held(&mut self, tenant: TenantId, change: impl Fn(&mut Quantities)) {
        let owner = &mut self.tenants[tenant.index()];
        owner.used.advance(&owner.held, self.now);
        self.change_sums(tenant, |held, _| change(held));
    }

    /// Changes what is held and what is pending, for a tenant and for each role above it.
    #[inline]
    fn change_sums(&mut self, tenant: TenantId, change: impl Fn(&mut Quantities, &mut Quantities)) {
        let tenant = &mut self.tenants[tenant.index()];
        change(&mut tenant.held, &mut tenant.pending);
        let mut above = Some(tenant.role());
        while let Some(role) = above.map(|role| &mut self.roles[role.index()]) {
            change(&mut role.held, &mut role.pending);
            above = role.parent();
        }
    }
}
