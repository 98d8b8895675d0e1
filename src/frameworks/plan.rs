//! Building the answer to one agent's offers.

use smallvec::{SmallVec, smallvec};

use super::settings::{ExecutorSettings, OnMaintenance};
use super::{Context, Job};
use crate::engine::Duration;
use crate::machines::{Executor, Task, WorkId};
use crate::master::{Call, Offer, Operation};
use crate::record::{AgentId, JobId, OfferId, RoleId, TaskId};
use crate::resources::{Resources, Revocable, Scalar};
use crate::work::Spread;

/// Operations on offers of one agent and role, to be sent with [`Context::submit`].
#[derive(Debug)]
#[must_use = "nothing is launched or declined until the plan is submitted"]
pub struct Plan {
    offers: SmallVec<[OfferId; 2]>,
    agent: AgentId,
    role: RoleId,
    remaining: Resources,
    operations: Vec<Operation>,
    /// The executors that the plan's tasks name.
    executors: Vec<Executor>,
}

impl Plan {
    /// An empty plan for an offer.
    #[inline]
    pub fn new(offer: &Offer) -> Self {
        Self {
            offers: smallvec![offer.id()],
            agent: offer.agent(),
            role: offer.role(),
            remaining: offer.resources().clone(),
            operations: Vec::new(),
            executors: Vec::new(),
        }
    }

    /// Adds another offer, to be used together. False, and nothing changes, if it is of another
    /// agent or role.
    pub fn merge(&mut self, offer: &Offer) -> bool {
        let is_alike = (offer.agent(), offer.role()) == (self.agent, self.role);
        if is_alike {
            self.offers.push(offer.id());
            self.remaining += offer.resources();
        }
        is_alike
    }

    /// Its offers.
    pub fn offers(&self) -> &[OfferId] {
        &self.offers
    }

    /// Keeps these resources from the tasks that are placed from now on.
    pub fn set_aside(&mut self, resources: &Resources) {
        self.remaining -= resources;
    }

    /// The agent of its offers.
    pub fn agent(&self) -> AgentId {
        self.agent
    }

    /// The role of its offers.
    pub fn role(&self) -> RoleId {
        self.role
    }

    /// What its operations so far leave of its offers.
    pub fn remaining(&self) -> &Resources {
        &self.remaining
    }

    /// Whether it has no operation yet.
    pub fn is_empty(&self) -> bool {
        self.operations.is_empty()
    }

    /// What a task may take in place of its first choice of tenure, where that leaves no room of
    /// the same tenure for what runs beside it in its container.
    pub(super) fn other_choices(
        &self,
        request: &Resources,
        revocable: Revocable,
        beside: &Resources,
    ) -> [Option<Resources>; 2] {
        let opposite = match revocable {
            Revocable::Prefer => Revocable::Fallback,
            Revocable::Fallback => Revocable::Prefer,
            Revocable::Never | Revocable::Only => return [None, None],
        };
        let both = self.remaining.find(&(request + beside), revocable);
        [
            both.and_then(|both| both.find(request, revocable)),
            self.remaining.find(request, opposite),
        ]
    }

    /// Takes away what a task uses, except the shared volumes.
    #[inline]
    fn deduct(&mut self, resources: &Resources) {
        self.remaining -= resources;
        if !resources.is_plain() {
            self.remaining += &resources.shared();
        }
    }
}

impl Context<'_> {
    /// Places the first pending task, in the framework's `order`, that fits what the plan has left.
    #[inline]
    pub fn place_next(&mut self, plan: &mut Plan) -> Option<WorkId> {
        let work = self.next_fit(plan)?;
        self.place(plan, work).map(|_| work)
    }

    /// The first pending task, in the framework's `order`, that fits what the plan has left.
    #[inline]
    pub fn next_fit(&self, plan: &Plan) -> Option<WorkId> {
        if self.book.focus().is_some() {
            return self.book.next_tasks().find(|&work| self.fit(plan, work).is_some());
        }
        let heads = self.book.heads();
        heads
            .filter(|(_, shape)| {
                shape.role == plan.role
                    && plan.remaining.find(&shape.request, shape.revocable).is_some()
            })
            .filter_map(|(&key, _)| self.book.next_task(key))
            .find(|&work| self.fit(plan, work).is_some())
    }

    /// The resources that a task would take from the plan, if its role, its constraints and its
    /// size let it run there.
    pub fn fit(&self, plan: &Plan, work: WorkId) -> Option<Resources> {
        let job = self.book.job(work.job)?;
        self.fit_with_executor(plan, job, work, job.spreads()).map(|(resources, _)| resources)
    }

    /// If all pending tasks of a job fit these plans together: each task with the index of its
    /// plan, in the order in which to place them. A plan is filled before the next is begun.
    pub fn fit_all(&self, plans: &[Plan], job: JobId) -> Option<Vec<(WorkId, usize)>> {
        let job = self.book.job(job)?;
        let draft = |plan: &Plan| Plan {
            offers: SmallVec::new(),
            remaining: plan.remaining.clone(),
            operations: Vec::new(),
            executors: plan.executors.clone(),
            ..*plan
        };
        // Most jobs need only the first few plans, so each is copied when it is first tried.
        let mut drafts = Vec::with_capacity(plans.len().min(job.pending_count() as usize));
        let (mut spreads, mut last) = (job.spreads().to_vec(), 0);
        let mut places = Vec::with_capacity(job.pending_count() as usize);
        for work in job.pending() {
            let asks_for_nothing = job.request(work).is_empty();
            let (index, (resources, executor)) =
                (last..plans.len()).chain(0..last).find_map(|index| {
                    if index == drafts.len() {
                        drafts.push(draft(&plans[index]));
                    }
                    let draft = Some(&drafts[index])
                        .filter(|draft| asks_for_nothing || !draft.remaining.is_empty())?;
                    Some((index, self.fit_with_executor(draft, job, work, &spreads)?))
                })?;
            let draft = &mut drafts[index];
            draft.deduct(&resources);
            self.deduct_executor(draft, executor.as_ref());
            job.rules().count_in(self.agent(draft.agent), &mut spreads);
            places.push((work, index));
            last = index;
        }
        Some(places)
    }

    fn fit_with_executor(
        &self,
        plan: &Plan,
        job: &Job,
        work: WorkId,
        spreads: &[Spread],
    ) -> Option<(Resources, Option<Executor>)> {
        let settings = &self.profile.settings;
        let minds_maintenance = settings.on_maintenance != OnMaintenance::Ignore;
        if job.role() != plan.role
            || self.outbox.activity.memory().is_exhausted()
            || !job.allows_with(self.agent(plan.agent), spreads)
            || (minds_maintenance
                && self.meets_maintenance(plan.agent, self.now(), job.run_time(work)))
        {
            return None;
        }
        let resources = plan.remaining.find(job.request(work), job.revocable())?;
        let Some(wanted) = &settings.executor else {
            return Some((resources, None));
        };
        self.add_executor(plan, resources, wanted).or_else(|| {
            let others = plan.other_choices(job.request(work), job.revocable(), &wanted.resources);
            others.into_iter().flatten().find_map(|other| self.add_executor(plan, other, wanted))
        })
    }

    /// The executor for a task that takes these resources: one that is there, or one that fits.
    fn add_executor(
        &self,
        plan: &Plan,
        resources: Resources,
        wanted: &ExecutorSettings,
    ) -> Option<(Resources, Option<Executor>)> {
        // A container cannot mix roles, nor firm and revocable resources of one name, so there is
        // an executor for each role and each set of revocable names.
        let borrowed = resources.revocable();
        let is_borrowed = |name: &str| borrowed.scalar(name) > Scalar::ZERO;
        let names = wanted.resources.entries().take(32);
        let id = names.fold(plan.role.index() as u64, |id, entry| {
            id << 1 | u64::from(is_borrowed(entry.name))
        });
        if let Some(executor) = self.known_executor(plan, id) {
            return Some((resources, Some(executor.clone())));
        }
        let left = &plan.remaining - &resources;
        let revocable = wanted.resources.filter(|entry| is_borrowed(entry.name));
        let mut own = left.find(&(&wanted.resources - &revocable), Revocable::Never)?;
        if !revocable.is_empty() {
            own += &left.revocable().find(&revocable, Revocable::Only)?;
        }
        let executor =
            wanted.idle_timeout.into_iter().fold(Executor::new(id, own), Executor::idle_timeout);
        Some((resources, Some(executor)))
    }

    fn known_executor<'a>(&'a self, plan: &'a Plan, id: u64) -> Option<&'a Executor> {
        plan.executors
            .iter()
            .find(|executor| executor.id() == id)
            .or_else(|| self.executor(plan.agent, id))
    }

    /// Adds the launch of a pending task to the plan, if it fits.
    pub fn place(&mut self, plan: &mut Plan, work: WorkId) -> Option<TaskId> {
        self.place_with(plan, work, |task| task)
    }

    /// As [`Context::place`], but lets `change` alter the task first.
    pub fn place_with(
        &mut self,
        plan: &mut Plan,
        work: WorkId,
        change: impl FnOnce(Task) -> Task,
    ) -> Option<TaskId> {
        let job = self.book.job(work.job)?;
        let (resources, executor) = self.fit_with_executor(plan, job, work, job.spreads())?;
        let task = self.task_for(work, plan.agent, resources)?;
        if executor
            .as_ref()
            .is_some_and(|executor| self.executor(plan.agent, executor.id()).is_some())
            && task.resources().validate().is_ok()
        {
            self.book.note_reliance_on_executor(work);
        }
        let task = change(executor.into_iter().fold(task, Task::executor));
        let id = task.id();
        self.add(plan, Operation::Launch(task));
        Some(id)
    }

    /// Takes a pending or assigned task, to run on exactly these resources, with no check
    /// that it fits. The result must be launched on that agent with [`Context::add`].
    pub fn task_for(&mut self, work: WorkId, agent: AgentId, resources: Resources) -> Option<Task> {
        self.with_book(|book, driver| book.launch(driver, work, agent, resources))
    }

    /// A task that belongs to no job, such as a long-lived worker. It runs until it is killed or
    /// told to finish.
    pub fn bare_task(&mut self, resources: Resources) -> Task {
        Task::new(self.outbox.activity.next_launch_id(), None, resources)
    }

    /// Adds any operation to the plan. Only the master checks it.
    pub fn add(&self, plan: &mut Plan, operation: Operation) {
        let mut executor = None;
        for task in operation.tasks() {
            plan.deduct(task.resources());
            executor = task.executor_of();
        }
        match &operation {
            Operation::LaunchGroup(own, _) => executor = Some(own),
            Operation::Launch(_) => {}
            other => {
                if let Ok(converted) =
                    other.conversion().and_then(|conversion| plan.remaining.apply(&conversion))
                {
                    plan.remaining = converted;
                }
            }
        }
        self.deduct_executor(plan, executor);
        plan.operations.push(operation);
    }

    fn deduct_executor(&self, plan: &mut Plan, executor: Option<&Executor>) {
        if let Some(executor) =
            executor.filter(|executor| self.known_executor(plan, executor.id()).is_none())
        {
            plan.remaining -= executor.resources();
            plan.executors.push(executor.clone());
        }
    }

    /// Sends the plan with the framework's usual filters. An empty one declines its offers.
    #[inline]
    pub fn submit(&mut self, plan: Plan) {
        let refuse = if plan.is_empty() { self.refuse() } else { self.refuse_rest() };
        self.submit_refusing(plan, refuse);
    }

    /// Sends the plan, with a filter of this length on what it leaves.
    #[inline]
    pub fn submit_refusing(&mut self, plan: Plan, refuse: Duration) {
        match plan.offers[..] {
            [offer] if plan.is_empty() => self.decline_for(offer, refuse),
            _ => self.outbox.calls.push(Call::Accept {
                offers: plan.offers,
                operations: plan.operations,
                refuse,
            }),
        }
    }
}
