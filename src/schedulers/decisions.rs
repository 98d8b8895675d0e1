//! What a scheduler can do, and the rules that each call is held to.

use super::{Cluster, Draft, Mistake, Request, TenantId, Timer};
use crate::engine::Duration;
use crate::machines::WorkId;
use crate::record::{AgentId, JobId, JobOutcome, Party, Record, WaitCause};
use crate::resources::Revocable;

impl Cluster<'_> {
    /// Launches a pending task on an agent on which it fits.
    pub fn place(&mut self, task: WorkId, agent: AgentId) -> Result<(), Mistake> {
        let tenant = self.check_pending(task, "place")?;
        if self.is_gang(task.job()) {
            return self.place_gang(&[(task, agent)]);
        }
        if !self.fits(task, agent) {
            return Err(self.misfit(task, agent, ""));
        }
        self.launch(tenant, &[(task, agent)])
    }

    /// Launches pending tasks of one job together: all of them or, with an error, none. For a
    /// gang they must be all its pending tasks.
    pub fn place_gang(&mut self, places: &[(WorkId, AgentId)]) -> Result<(), Mistake> {
        let &(first, _) = places.first().ok_or_else(|| Mistake::new("a gang has no tasks"))?;
        let (tenant, job) = (self.check_pending(first, "place")?, first.job());
        let mut tasks: Vec<_> = places.iter().map(|&(task, _)| task).collect();
        tasks.sort_unstable();
        if let Some(pair) = tasks.windows(2).find(|pair| pair[0] == pair[1]) {
            return Err(self.refusal("place", pair[0], "it is listed twice"));
        }
        let mut draft = Draft::new(job);
        for &(task, agent) in places {
            if task.job() != job {
                return Err(self.refusal("place", task, "the gang's first task is of another job"));
            }
            self.check_pending(task, "place")?;
            if !draft.add(self, task, agent) {
                let beside = if self.fits(task, agent) { " beside the gang's others" } else { "" };
                return Err(self.misfit(task, agent, beside));
            }
        }
        let pending = self.job(job).map_or(0, |job| job.pending_count() as usize);
        if self.is_gang(job) && places.len() < pending {
            let reason = format!(
                "its job is a gang, whose {pending} pending tasks start together; give them all to `place_gang`, or list gangs among what the scheduler ignores"
            );
            return Err(self.refusal("place", first, &reason));
        }
        self.launch(tenant, places)
    }

    /// Takes a placed task of any tenant off its agent, for a pending one. The victim runs on for
    /// the grace period and is then killed, which takes its job's `shutdown_time`. Its room is
    /// not kept for the beneficiary: `preemptions.csv` counts the preemption as wasted unless
    /// that is next placed on the same agent.
    pub fn preempt(
        &mut self,
        victim: WorkId,
        beneficiary: WorkId,
        grace: Duration,
    ) -> Result<(), Mistake> {
        let tenant = self.check_pending(beneficiary, "preempt for")?;
        match self.placed(victim) {
            None => Err(self.refusal("preempt", victim, "it is not placed")),
            Some(placed) if placed.preempted_for.is_some() => {
                Err(self.refusal("preempt", victim, "it is being preempted already"))
            }
            Some(_) => {
                self.state.beneficiaries.entry(beneficiary).or_default().insert(victim);
                self.evict(victim, (tenant, beneficiary), "scheduler", grace);
                Ok(())
            }
        }
    }

    /// Takes this long to decide on a job, and then has
    /// [`Scheduler::decided`](super::Scheduler::decided) called. `explain` counts the job's wait
    /// meanwhile as deciding.
    pub fn decide(&mut self, job: JobId, time: Duration) -> Result<(), Mistake> {
        self.check_job(job, "decide on")?;
        self.note_wait(job, Some(WaitCause::Deciding));
        self.activity.note_timer(self.state.now, time);
        self.set_own_timer(time, Timer::Decided(job));
        Ok(())
    }

    /// Tells `explain` why a job's pending tasks wait from now on. With `None` it looks at the
    /// cluster: if there is room, the job is behind others.
    pub fn note_wait(&mut self, job: JobId, cause: Option<WaitCause>) {
        self.state.sink.emit_if_wanted(self.now(), Record::WaitNoted { job, cause });
    }

    /// Ends a job now: its placed tasks are killed, and its waiting ones dropped.
    pub fn end_job(&mut self, job: JobId, outcome: JobOutcome) -> Result<(), Mistake> {
        let tenant = self.check_job(job, "end")?;
        let state = &mut *self.state;
        state.change_book(self.activity, tenant, |book, driver| book.end_job(driver, job, outcome));
        state.remove_job(job, tenant);
        Ok(())
    }

    /// Has [`Scheduler::timer`](super::Scheduler::timer) called with this token after this long.
    pub fn set_timer(&mut self, after: Duration, token: u64) {
        self.activity.note_timer(self.state.now, after);
        self.set_own_timer(after, Timer::Scheduler(token));
    }

    /// Says that work will move on within this time, so that a run without a `duration` is not
    /// called stuck meanwhile. Needed only where that takes an hour or more and several timers.
    pub fn expect_progress(&mut self, within: Duration) {
        self.activity.expect_progress_at(self.state.now + within);
    }

    /// Tells the user of a surprise, and of its remedy, when the run ends. Repeats are dropped.
    pub fn warn(&mut self, message: impl Into<String>, help: impl Into<String>) {
        self.state.requests.push(Request::Warn { message: message.into(), help: help.into() });
    }

    fn set_own_timer(&mut self, after: Duration, timer: Timer) {
        self.state.requests.push(Request::Timer(self.now() + after, timer));
    }

    pub(super) fn evict(
        &mut self,
        victim: WorkId,
        (framework, task): (TenantId, WorkId),
        cause: &'static str,
        grace: Duration,
    ) {
        let Some(placed) = self.state.placed.get_mut(&victim) else {
            return;
        };
        placed.preempted_for = Some(task);
        let (owner, work, victim) = (placed.tenant, victim, placed.launch);
        let beneficiary = Party { framework, task: Some((task.job(), task.index())) };
        self.state.requests.push(Request::Preempt { victim, cause, beneficiary });
        if grace.is_zero() {
            self.state.requests.push(Request::Kill(owner, victim));
        } else {
            self.expect_progress(grace);
            self.set_own_timer(grace, Timer::GraceEnds(work, victim));
        }
    }

    /// Launches tasks of one job that are known to fit.
    fn launch(&mut self, tenant: TenantId, places: &[(WorkId, AgentId)]) -> Result<(), Mistake> {
        let role = self.tenant(tenant).role();
        for &(work, agent) in places {
            if self.activity.memory().is_exhausted() {
                return Err(Mistake::new("the memory budget is used up"));
            }
            let free = self.agent(agent).free();
            let found = self.request(work).and_then(|request| free.find(request, Revocable::Never));
            let task = found
                .and_then(|found| {
                    self.state.enter_task(self.activity, (tenant, work), agent, found)
                })
                .expect("a pending task that fits can be launched");
            self.state.requests.push(Request::Launch { tenant, role, agent, task });
        }
        self.state.recount_pending(places[0].0.job(), tenant);
        Ok(())
    }

    fn check_job(&self, job: JobId, verb: &str) -> Result<TenantId, Mistake> {
        let ended = || Mistake::new(format!("cannot {verb} job {}: it has ended", job.number()));
        self.job(job).and(self.owner(job)).map(|tenant| tenant.id()).ok_or_else(ended)
    }

    #[inline]
    fn check_pending(&self, task: WorkId, verb: &str) -> Result<TenantId, Mistake> {
        let owner = self.owner(task.job());
        let reason = match owner.and_then(|owner| Some((owner, owner.book.job(task.job())?))) {
            None => "its job has ended",
            Some((owner, job)) if job.is_pending(task) => match self.is_waiting(job.id()) {
                true => return Ok(owner.id()),
                false if owner.has_started => "the rest of its gang has yet to stop",
                false => "its tenant has not started",
            },
            Some(_) if self.placed(task).is_some() => "it is placed already",
            Some(_) => "it is not pending",
        };
        Err(self.refusal(verb, task, reason))
    }

    fn misfit(&self, task: WorkId, agent: AgentId, beside: &str) -> Mistake {
        let (agent, job) = (self.agent(agent), self.job(task.job()));
        let name = &agent.info().name;
        let reason = match job {
            _ if !agent.is_active() => format!("`{name}` is not active"),
            Some(job) if job.allows(agent.info()) => format!(
                "it does not fit on `{name}`{beside}: it asks for {}, and what is free is {}",
                job.request(task),
                if agent.free().is_empty() { "nothing".into() } else { agent.free().to_string() }
            ),
            _ => format!("its job's constraints rule out `{name}`"),
        };
        self.refusal("place", task, &reason)
    }

    fn refusal(&self, verb: &str, task: WorkId, reason: &str) -> Mistake {
        let owner = self.owner(task.job()).map(|tenant| format!(" of `{}`", tenant.name()));
        let (index, job, owner) = (task.index(), task.job().number(), owner.unwrap_or_default());
        Mistake::new(format!("cannot {verb} task {index} of job {job}{owner}: {reason}"))
    }
}
