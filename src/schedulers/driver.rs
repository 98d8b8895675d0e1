//! Keeps a scheduler's view up to date, and calls it back.

use super::Presence;
use super::{Cluster, Feature, Mistake, Request, Scheduler, State, TenantId, Timer};
use crate::engine::Time;
use crate::machines::{Task, TaskStatus};
use crate::record::{AgentId, JobId, JobOutcome, KindId, RoleId, TaskState};
use crate::resources::{Limits, Quantities, Resources};
use crate::work::{Activity, News, Submission};

/// A scheduler at run time. After each input, take its requests and carry them out.
pub struct SchedulerDriver {
    scheduler: Box<dyn Scheduler>,
    state: State,
    /// The agents that have changed, of which the scheduler has yet to be told.
    changed_agents: Vec<AgentId>,
    /// Whether anything has changed since [`Scheduler::schedule`] was last called.
    is_due: bool,
}

impl SchedulerDriver {
    pub fn new(scheduler: Box<dyn Scheduler>, mut state: State) -> Self {
        state.has_quota = !scheduler.ignores().contains(&Feature::Quota);
        Self { scheduler, state, changed_agents: Vec::new(), is_due: false }
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn advance_to(&mut self, now: Time) {
        self.state.now = now;
    }

    pub fn is_due(&self) -> bool {
        self.is_due
    }

    /// Swaps the requests so far for an empty list.
    pub fn take_requests(&mut self, empty: &mut Vec<Request>) {
        std::mem::swap(&mut self.state.requests, empty);
    }

    /// `free` is `None` for an inactive agent. The scheduler hears of it with the next input.
    pub fn update_agent(&mut self, agent: AgentId, total: &Resources, presence: Presence) {
        self.is_due = true;
        if self.state.agents.update(agent, total, presence) {
            self.changed_agents.push(agent);
        }
    }

    pub fn set_weight(&mut self, role: RoleId, weight: f64) {
        (self.state.roles[role.index()].weight, self.is_due) = (weight, true);
    }

    pub fn set_quota(&mut self, role: RoleId, guarantee: Quantities, limit: Limits) {
        let role = &mut self.state.roles[role.index()];
        (role.guarantee, role.limit, self.is_due) = (guarantee, limit, true);
    }

    pub fn schedule(&mut self, activity: &mut Activity) -> Result<(), Mistake> {
        self.is_due = false;
        self.act(activity, |scheduler, cluster| scheduler.schedule(cluster))
    }

    /// Shows the scheduler a tenant's jobs from now on.
    pub fn start(&mut self, activity: &mut Activity, tenant: TenantId) -> Result<(), Mistake> {
        self.state.tenants[tenant.index()].has_started = true;
        self.state.changed_books.push(tenant);
        self.act(activity, |_, _| Ok(()))
    }

    /// Submits a job whose first tasks stand on these agents already, and gives their launches.
    pub fn submit(
        &mut self,
        activity: &mut Activity,
        tenant: TenantId,
        submission: Submission,
        places: &[(AgentId, Resources)],
    ) -> Result<(JobId, Vec<(AgentId, Task)>), Mistake> {
        let state = &mut self.state;
        let job =
            state.change_book(activity, tenant, |book, driver| book.submit(driver, submission));
        state.owners.insert(job, tenant);
        let pending = state.job(job).into_iter().flat_map(|job| job.pending());
        let initial_tasks: Vec<_> = pending.zip(places).collect();
        let launch = |(task, (agent, resources)): (_, &(AgentId, Resources))| {
            Some((*agent, state.enter_task(activity, (tenant, task), *agent, resources.clone())?))
        };
        let launches = initial_tasks.into_iter().filter_map(launch).collect();
        self.act(activity, |_, _| Ok((job, launches)))
    }

    /// Cancels a tenant's unended jobs, or those of one kind.
    pub fn cancel_jobs(
        &mut self,
        activity: &mut Activity,
        tenant: TenantId,
        kind: Option<KindId>,
    ) -> Result<(), Mistake> {
        self.act(activity, |_, cluster| {
            let jobs = cluster.state.book(tenant).ids_of(kind);
            jobs.into_iter().try_for_each(|job| cluster.end_job(job, JobOutcome::Cancelled))
        })
    }

    pub fn take_status(
        &mut self,
        activity: &mut Activity,
        tenant: TenantId,
        status: &TaskStatus,
    ) -> Result<(), Mistake> {
        self.is_due |= status.outcome().is_some();
        self.act(activity, |scheduler, cluster| {
            let (now, state) = (cluster.now(), &mut *cluster.state);
            let stop = state.change_book(cluster.activity, tenant, |book, driver| {
                book.take_status(driver, status)
            });
            let placed = status.work.and_then(|task| state.placed.get_mut(&task));
            let Some(placed) = placed.filter(|placed| placed.launch == status.task) else {
                return Ok(());
            };
            if status.state == TaskState::Running && placed.started.is_none() {
                placed.started = Some(now);
                let placed = placed.clone();
                return scheduler.task_started(cluster, &placed);
            }
            let task = placed.task;
            let Some((outcome, placed)) =
                status.outcome().and_then(|outcome| Some((outcome, state.remove_task(task)?)))
            else {
                return Ok(());
            };
            if let Some(stop) = stop {
                cluster.close_attempt(tenant, &stop)?;
            }
            let has_regrouped = cluster.finish_regrouping(task.job());
            scheduler.task_stopped(cluster, &placed, outcome)?;
            if has_regrouped && cluster.state.recount_pending(task.job(), tenant) {
                scheduler.job_waiting(cluster, task.job())?;
            }
            Ok(())
        })
    }

    pub fn fire(&mut self, activity: &mut Activity, timer: Timer) -> Result<(), Mistake> {
        self.is_due |= matches!(timer, Timer::Scheduler(_) | Timer::Decided(_));
        self.act(activity, |scheduler, cluster| match timer {
            Timer::Scheduler(token) => scheduler.timer(cluster, token),
            Timer::Decided(job) => {
                cluster.note_wait(job, None);
                scheduler.decided(cluster, job)
            }
            Timer::Book(tenant, timer) => {
                let state = &mut *cluster.state;
                state
                    .change_book(cluster.activity, tenant, |book, driver| book.fire(driver, timer));
                Ok(())
            }
            Timer::GraceEnds(task, launch) => {
                let victim = cluster.placed(task).filter(|placed| placed.launch == launch);
                let kill = victim.map(|victim| Request::Kill(victim.tenant, launch));
                cluster.state.requests.extend(kill);
                Ok(())
            }
        })
    }

    pub fn report_counters(&mut self, activity: &mut Activity) {
        let cluster = Cluster { state: &mut self.state, activity };
        for tenant in cluster.tenants().iter().map(|tenant| tenant.id()) {
            for counter in self.scheduler.counters(&cluster, tenant) {
                cluster.state.sink.emit(cluster.now(), counter.record(tenant));
            }
        }
    }

    /// Tells the scheduler of changed agents, runs an action, and tells it what the books did.
    #[inline]
    fn act<T>(
        &mut self,
        activity: &mut Activity,
        action: impl FnOnce(&mut dyn Scheduler, &mut Cluster<'_>) -> Result<T, Mistake>,
    ) -> Result<T, Mistake> {
        let (scheduler, cluster) =
            (&mut *self.scheduler, &mut Cluster { state: &mut self.state, activity });
        for agent in self.changed_agents.drain(..) {
            scheduler.agent_changed(cluster, agent)?;
        }
        let result = action(scheduler, cluster)?;
        while let Some(tenant) = cluster.state.changed_books.pop() {
            while let Some(news) = cluster.state.take_news(tenant) {
                self.is_due = true;
                match news {
                    News::Queued(job) if cluster.state.recount_pending(job, tenant) => {
                        scheduler.job_waiting(cluster, job)?
                    }
                    News::Requeued(task) if cluster.job(task.job()).is_some() => {
                        scheduler.task_requeued(cluster, task)?
                    }
                    News::Submitted(_) | News::Queued(_) | News::Requeued(_) => {}
                    News::Ended(job) => {
                        cluster.state.remove_job(job, tenant);
                        scheduler.job_ended(cluster, job)?;
                    }
                }
            }
        }
        Ok(result)
    }
}

impl State {
    /// The news of a tenant that has not started stays in its book.
    fn take_news(&mut self, tenant: TenantId) -> Option<News> {
        let tenant = &mut self.tenants[tenant.index()];
        tenant.has_started.then(|| tenant.book.take_news())?
    }
}
