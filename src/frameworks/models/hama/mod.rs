//! `hama`: bulk-synchronous jobs, whose peers run in the slots of grooms.

mod grooms;
mod settings;
mod supersteps;

use std::collections::{BTreeMap, BTreeSet};

use super::support::{Timers, agents_named, kill_stray};
use crate::frameworks::{Context, Counter, Framework, Plan};
use crate::machines::{TaskStatus, WorkId};
use crate::master::Offer;
use crate::record::{AgentId, JobId, TaskId, TaskOutcome, TaskState};
use crate::resources::Resources;
use grooms::Groom;
use settings::{JobSettings, OnLoss, Settings};
use supersteps::Run;

enum Timer {
    Registers(TaskId),
    Barrier(JobId),
    PeerFails(WorkId),
    LossIsNoticed(JobId, OnLoss, TaskOutcome),
}

#[derive(Default)]
pub struct Hama {
    settings: Settings,
    overhead: Resources,
    grooms: BTreeMap<TaskId, Groom>,
    /// Each assigned peer's groom.
    groom_of: BTreeMap<WorkId, TaskId>,
    runs: BTreeMap<JobId, Run>,
    /// The jobs that have `preferred_hosts`.
    choosy_jobs: BTreeSet<JobId>,
    timers: Timers<Timer>,
    counts: Counts,
}

#[derive(Default)]
struct Counts {
    grooms: u64,
    dispatches: u64,
    recovery_dispatches: u64,
    failed_dispatches: u64,
    supersteps: u64,
    recoveries: u64,
}

fn settings_of<'a>(context: &'a Context<'_>, job: JobId) -> Option<&'a JobSettings> {
    context.jobs().job(job)?.settings()
}

impl Framework for Hama {
    fn offers(&mut self, context: &mut Context<'_>, offers: &[Offer]) {
        for offer in offers {
            let mut plan = Plan::new(offer);
            if context.jobs().has_pending() {
                self.launch_groom(context, &mut plan);
            }
            context.submit(plan);
        }
    }

    fn job_submitted(&mut self, context: &mut Context<'_>, job: JobId) {
        self.runs.insert(job, Run::default());
        if let Some(names) = settings_of(context, job).and_then(|job| job.preferred_hosts.clone()) {
            agents_named(context, "preferred_hosts", &names);
            self.choosy_jobs.insert(job);
        }
    }

    fn work_queued(&mut self, context: &mut Context<'_>, _: JobId) {
        if self.settings.reuse_grooms && context.jobs().has_pending() {
            self.fill_free_slots(context);
        }
    }

    fn job_ended(&mut self, context: &mut Context<'_>, job: JobId) {
        if let Some(mut run) = self.runs.remove(&job) {
            run.halt(&mut self.timers);
            self.timers.cancel(&mut run.detection);
        }
        self.choosy_jobs.remove(&job);
        let peers: Vec<_> =
            self.groom_of.range(WorkId::all_of(job)).map(|(work, _)| *work).collect();
        peers.into_iter().for_each(|work| self.remove_peer(context, work));
    }

    fn status(&mut self, context: &mut Context<'_>, status: &TaskStatus) {
        if !self.grooms.contains_key(&status.task) {
            kill_stray(context, status);
        } else if let Some(outcome) = status.outcome() {
            self.lose_groom(context, status, outcome);
        } else if status.state == TaskState::Running {
            self.timers.await_progress(
                context,
                self.settings.registration_time,
                Timer::Registers(status.task),
            );
        }
    }

    fn timer(&mut self, context: &mut Context<'_>, token: u64) {
        match self.timers.take(token) {
            Some(Timer::Registers(groom)) => self.register(context, groom),
            Some(Timer::Barrier(job)) => self.pass_barrier(context, job),
            Some(Timer::PeerFails(work)) => self.lose_peer(context, work, TaskOutcome::Failed),
            Some(Timer::LossIsNoticed(job, policy, outcome)) => {
                self.notice_loss(context, job, policy, outcome)
            }
            None => {}
        }
    }

    fn unsuitable_agents(&self, context: &Context<'_>, work: WorkId) -> Vec<AgentId> {
        let hosts = settings_of(context, work.job()).and_then(|job| job.preferred_hosts.as_ref());
        hosts.map_or_else(Vec::new, |hosts| {
            context.agents().filter(|agent| !hosts.contains(&context.agent(*agent).name)).collect()
        })
    }

    fn counters(&self, _: &Context<'_>) -> Vec<Counter> {
        let counts = &self.counts;
        [
            ("grooms", counts.grooms),
            ("dispatches", counts.dispatches),
            ("recovery_dispatches", counts.recovery_dispatches),
            ("failed_dispatches", counts.failed_dispatches),
            ("supersteps", counts.supersteps),
            ("recoveries", counts.recoveries),
        ]
        .map(|(name, count)| Counter::total(name, count as f64))
        .into()
    }
}
