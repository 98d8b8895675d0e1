//! Gangs that launch a daemon for each task as offers come, and run the program once all are up.

use std::collections::BTreeMap;

use super::offers::first_job;
use super::{Gang, Timer, is_fatal_loss};
use crate::frameworks::models::support::{Meter, Timers, kill_stray};
use crate::frameworks::{Context, Job, Plan, Retry};
use crate::machines::{TaskStatus, WorkId};
use crate::master::{Offer, Operation};
use crate::record::{AgentId, JobId, JobOutcome, Reason, TaskId, TaskOutcome, TaskState};
use crate::resources::Resources;

struct Daemon {
    work: WorkId,
    agent: AgentId,
    resources: Resources,
    is_up: bool,
    has_begun: bool,
    timer: Option<u64>,
}

/// The daemons of one job.
#[derive(Default)]
struct Ring {
    members: BTreeMap<TaskId, Daemon>,
    starting: u32,
    /// Those whose task has begun and not ended.
    busy: u32,
}

#[derive(Default)]
pub struct Daemons {
    rings: BTreeMap<JobId, Ring>,
    owners: BTreeMap<TaskId, JobId>,
    /// The job that has some of its daemons and lacks others.
    gathering: Option<JobId>,
    /// What daemons hold before their program starts.
    pub idle: Meter,
}

impl Daemons {
    pub fn gathering(&self) -> Option<JobId> {
        self.gathering
    }

    /// Gives up the daemons of the job that lacks some.
    pub(super) fn disband(&mut self, context: &mut Context<'_>, timers: &mut Timers<Timer>) {
        let Some(job) = self.gathering else {
            return;
        };
        for (task, daemon) in self.remove(context, job, timers, |daemon| !daemon.has_begun) {
            context.kill(task);
            context.unassign(daemon.work);
        }
    }

    /// Stops the daemons of a job that has ended.
    pub(super) fn dismiss(
        &mut self,
        context: &mut Context<'_>,
        job: JobId,
        timers: &mut Timers<Timer>,
    ) {
        for (task, _) in self.remove(context, job, timers, |_| true) {
            context.kill(task);
        }
    }

    fn remove(
        &mut self,
        context: &Context<'_>,
        job: JobId,
        timers: &mut Timers<Timer>,
        chosen: impl Fn(&Daemon) -> bool,
    ) -> BTreeMap<TaskId, Daemon> {
        let Some(mut ring) = self.rings.remove(&job) else {
            return BTreeMap::new();
        };
        let mut removed: BTreeMap<_, _>;
        (removed, ring.members) = ring.members.into_iter().partition(|(_, daemon)| chosen(daemon));
        for (task, daemon) in &mut removed {
            self.owners.remove(task);
            timers.cancel(&mut daemon.timer);
            ring.starting -= u32::from(!daemon.is_up);
            if !daemon.has_begun {
                self.idle.remove(context.now(), &daemon.resources);
            }
        }
        if ring.members.values().all(|daemon| daemon.has_begun) {
            self.gathering.take_if(|gathering| *gathering == job);
        }
        if !ring.members.is_empty() {
            self.rings.insert(job, ring);
        }
        removed
    }
}

impl Gang {
    pub(super) fn launch_daemons(&mut self, context: &mut Context<'_>, offer: &Offer) {
        let mut plan = Plan::new(offer);
        loop {
            let gathering = self.daemons.gathering.and_then(|job| context.jobs().job(job));
            let Some(job) = gathering.or_else(|| first_job(context)) else {
                break;
            };
            let is_last = job.pending_count() == 1;
            let fit = |(work, _)| Some((work, context.fit(&plan, work)?));
            let Some((work, resources)) = job.pending_by_stage().find_map(fit) else {
                break;
            };
            let (job, agent) = (work.job(), plan.agent());
            let task = context.worker_for(job, resources.clone());
            context.assign(work, agent);
            self.daemons.idle.add(context.now(), &resources);
            self.daemons.owners.insert(task.id(), job);
            self.daemons.gathering = Some(job).filter(|_| !is_last);
            let ring = self.daemons.rings.entry(job).or_default();
            ring.starting += 1;
            ring.members.insert(
                task.id(),
                Daemon { work, agent, resources, is_up: false, has_begun: false, timer: None },
            );
            context.add(&mut plan, Operation::Launch(task));
            if is_last {
                self.note_start();
            }
        }
        context.submit(plan);
    }

    pub(super) fn daemon_status(&mut self, context: &mut Context<'_>, status: &TaskStatus) {
        let owner = self.daemons.owners.get(&status.task);
        let Some(ring) = owner.and_then(|job| self.daemons.rings.get_mut(job)) else {
            return kill_stray(context, status);
        };
        let Some(daemon) = ring.members.get_mut(&status.task) else {
            return;
        };
        let (work, has_begun) = (daemon.work, daemon.has_begun);
        match status.outcome() {
            None if status.state == TaskState::Running && !daemon.is_up => {
                daemon.is_up = true;
                ring.starting -= 1;
                if ring.starting == 0 {
                    self.start_program(context, work.job());
                }
            }
            None => {}
            // Its task has finished, and it only waited for the others.
            Some(_) if has_begun && context.jobs().placement(work).is_none() => {}
            Some(outcome) if has_begun => self.end_program(context, work, outcome),
            Some(outcome) => {
                let was_launched = status.reason != Some(Reason::InvalidOffers);
                self.daemons
                    .remove(context, work.job(), &mut self.timers, |daemon| daemon.work == work);
                if outcome == TaskOutcome::Error
                    || (was_launched && is_fatal_loss(context, work.job(), outcome))
                {
                    context.end(work, outcome, Some(Retry::Never));
                    context.end_job(work.job(), JobOutcome::Failed);
                } else {
                    context.unassign(work);
                }
            }
        }
    }

    fn start_program(&mut self, context: &mut Context<'_>, job: JobId) {
        let is_whole = context.jobs().job(job).map(Job::pending_count) == Some(0);
        let Some(ring) = self.daemons.rings.get_mut(&job).filter(|_| is_whole) else {
            return;
        };
        for daemon in ring.members.values_mut().filter(|daemon| !daemon.has_begun) {
            daemon.has_begun = true;
            ring.busy += 1;
            self.daemons.idle.remove(context.now(), &daemon.resources);
            context.begin_in(daemon.work, daemon.agent, &daemon.resources);
            daemon.timer = context.fate(daemon.work).map(|(after, outcome)| {
                self.timers.set(context, after, Timer::ProgramEnds(daemon.work, outcome))
            });
        }
    }

    /// Ends a task of the program: alone if it has finished, and else with all the others.
    pub(super) fn end_program(
        &mut self,
        context: &mut Context<'_>,
        work: WorkId,
        outcome: TaskOutcome,
    ) {
        let job = work.job();
        let is_fatal = is_fatal_loss(context, job, outcome);
        let retry = context.end(work, outcome, is_fatal.then_some(Retry::Never));
        let Some(ring) = self.daemons.rings.get_mut(&job) else {
            return;
        };
        if outcome == TaskOutcome::Finished {
            ring.busy -= 1;
            if ring.busy == 0 {
                let done =
                    self.daemons.remove(context, job, &mut self.timers, |daemon| daemon.has_begun);
                done.into_keys().for_each(|task| context.finish(task));
            }
        } else if retry == Retry::Never {
            context.end_job(job, JobOutcome::Failed);
        } else {
            let shared =
                if outcome == TaskOutcome::Preempted { outcome } else { TaskOutcome::Killed };
            for (task, daemon) in self.daemons.remove(context, job, &mut self.timers, |_| true) {
                context.kill(task);
                context.end(daemon.work, shared, Some(retry));
            }
        }
    }
}
