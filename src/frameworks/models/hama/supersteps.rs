//! A job's supersteps, and what follows when it loses a peer.

use std::collections::BTreeSet;

use super::settings::OnLoss;
use super::{Hama, Timer, settings_of};
use crate::engine::Duration;
use crate::frameworks::models::support::Timers;
use crate::frameworks::{Context, Job, Retry};
use crate::input::Fraction;
use crate::machines::WorkId;
use crate::record::{AgentId, JobId, JobOutcome, TaskOutcome};

const AT_ONCE: Retry = Retry::After(Duration::ZERO);

/// The progress of a job's present peers.
#[derive(Default)]
pub struct Run {
    /// Each peer's time over all supersteps; `None` until the first has begun.
    lengths: Option<Vec<Duration>>,
    dispatched: usize,
    /// How many peers it had when they were last counted.
    peer_count: usize,
    superstep: u32,
    checkpoint: u32,
    /// The drawn lengths of the job's supersteps so far, and of those up to the checkpoint.
    drawn: Duration,
    drawn_at_checkpoint: Duration,
    recovering: BTreeSet<WorkId>,
    is_broken: bool,
    barrier: Option<u64>,
    failure: Option<u64>,
    pub detection: Option<u64>,
}

impl Run {
    pub(super) fn halt(&mut self, timers: &mut Timers<Timer>) {
        timers.cancel(&mut self.barrier);
        timers.cancel(&mut self.failure);
    }
}

fn peers_of(context: &Context<'_>, job: JobId) -> Vec<WorkId> {
    let placed = context.jobs().job(job).into_iter().flat_map(Job::placed);
    let mut peers: Vec<_> = placed.map(|(work, _)| work).collect();
    peers.sort_unstable();
    peers
}

impl Hama {
    pub(super) fn dispatch(&mut self, context: &mut Context<'_>, work: WorkId, agent: AgentId) {
        let (job, slot) = (work.job(), self.slot_of(work).cloned().unwrap_or_default());
        let Some(run) = self.runs.get_mut(&job) else {
            return;
        };
        let counts = &mut self.counts;
        *(if run.recovering.remove(&work) {
            &mut counts.recovery_dispatches
        } else {
            &mut counts.dispatches
        }) += 1;
        let chance = self.settings.dispatch_failure_probability.map(Fraction::get);
        if chance.is_some_and(|chance| context.random().chance(chance)) {
            counts.failed_dispatches += 1;
            return self.break_run(context, job, self.settings.on_groom_loss, TaskOutcome::Lost);
        }
        run.dispatched += usize::from(context.begin_in(work, agent, &slot));
        let Some(whole) = context.jobs().job(job).filter(|job| job.pending_count() == 0) else {
            return;
        };
        if run.dispatched >= run.peer_count {
            run.peer_count = whole.placed().count();
        }
        if run.is_broken || run.dispatched < run.peer_count {
            return;
        }
        let peers = peers_of(context, job);
        if run.lengths.is_none() {
            run.lengths = peers.iter().map(|&peer| whole.run_time(peer)).collect();
        }
        let fates = peers.iter().filter_map(|&peer| Some((context.fate(peer)?, peer)));
        let failures = fates.filter(|((_, outcome), _)| *outcome == TaskOutcome::Failed);
        let first = failures.map(|((after, _), peer)| (after, peer)).min();
        run.failure =
            first.map(|(after, peer)| self.timers.set(context, after, Timer::PeerFails(peer)));
        self.begin_superstep(context, job);
    }

    /// A superstep lasts as long as its slowest peer.
    fn begin_superstep(&mut self, context: &mut Context<'_>, job: JobId) -> Option<()> {
        let (run, settings) = (self.runs.get_mut(&job)?, settings_of(context, job)?);
        let (count, factor, barrier) = (
            settings.supersteps.unwrap_or(1),
            settings.superstep_factor.clone(),
            settings.barrier_time,
        );
        let draw = |length: &Duration| {
            factor.as_ref().map_or(*length, |factor| length.scaled(factor.sample(context.random())))
        };
        let slowest = run.lengths.as_ref()?.iter().map(draw).max()?;
        let elapsed = |steps: u32| slowest.scaled(f64::from(steps) / f64::from(count));
        let length = elapsed(run.superstep + 1) - elapsed(run.superstep);
        run.drawn += length;
        run.barrier =
            Some(self.timers.await_progress(context, length + barrier, Timer::Barrier(job)));
        Some(())
    }

    pub(super) fn pass_barrier(&mut self, context: &mut Context<'_>, job: JobId) {
        let (Some(run), Some(settings)) = (self.runs.get_mut(&job), settings_of(context, job))
        else {
            return;
        };
        run.superstep += 1;
        self.counts.supersteps += 1;
        if run.superstep == settings.supersteps.unwrap_or(1) {
            let drawn = run.drawn;
            let next_stage = Run { drawn, drawn_at_checkpoint: drawn, ..Run::default() };
            std::mem::replace(run, next_stage).halt(&mut self.timers);
            if settings.superstep_factor.is_some() {
                context.set_time_alone(job, drawn);
            }
            for peer in peers_of(context, job) {
                context.end(peer, TaskOutcome::Finished, None);
                self.remove_peer(context, peer);
            }
            return;
        }
        if settings.checkpoint_every.is_some_and(|every| run.superstep.is_multiple_of(every)) {
            (run.checkpoint, run.drawn_at_checkpoint) = (run.superstep, run.drawn);
            peers_of(context, job).into_iter().for_each(|peer| context.save_progress(peer));
        }
        self.begin_superstep(context, job);
    }

    /// The peer stops, and stays assigned to its place for as long as Hama has not noticed.
    pub(super) fn lose_peer(
        &mut self,
        context: &mut Context<'_>,
        work: WorkId,
        outcome: TaskOutcome,
    ) {
        let Some(placement) = context.jobs().placement(work) else {
            return;
        };
        let is_loss = !matches!(outcome, TaskOutcome::Preempted | TaskOutcome::Failed);
        let mut policy = if is_loss { self.settings.on_groom_loss } else { OnLoss::Recover };
        if placement.running_since.is_some() {
            if context.end(work, outcome, is_loss.then_some(AT_ONCE)) == Retry::Never {
                policy = OnLoss::Fail;
            }
            context.assign(work, placement.agent);
        }
        self.break_run(context, work.job(), policy, outcome);
    }

    fn break_run(
        &mut self,
        context: &mut Context<'_>,
        job: JobId,
        policy: OnLoss,
        outcome: TaskOutcome,
    ) {
        let Some(run) = self.runs.get_mut(&job) else {
            return;
        };
        run.halt(&mut self.timers);
        run.is_broken = true;
        if policy == OnLoss::Fail && outcome != TaskOutcome::Lost {
            context.end_job(job, JobOutcome::Failed);
        } else if policy != OnLoss::Stall && run.detection.is_none() {
            let timer = Timer::LossIsNoticed(job, policy, outcome);
            run.detection =
                Some(self.timers.await_progress(context, self.settings.detection_delay, timer));
        }
    }

    pub(super) fn notice_loss(
        &mut self,
        context: &mut Context<'_>,
        job: JobId,
        policy: OnLoss,
        outcome: TaskOutcome,
    ) {
        let Some(run) = self.runs.get_mut(&job).filter(|_| policy == OnLoss::Recover) else {
            return context.end_job(job, JobOutcome::Failed);
        };
        (run.is_broken, run.detection) = (false, None);
        (run.superstep, run.drawn, run.dispatched) = (run.checkpoint, run.drawn_at_checkpoint, 0);
        self.counts.recoveries += 1;
        let peers = peers_of(context, job);
        run.recovering.extend(
            context.jobs().job(job).into_iter().flat_map(Job::pending).chain(peers.iter().copied()),
        );
        let shared = if outcome == TaskOutcome::Preempted { outcome } else { TaskOutcome::Killed };
        for peer in peers {
            let placement = context.jobs().placement(peer);
            let has_begun = placement.is_some_and(|placement| placement.running_since.is_some());
            // One that never ran ends as lost, so that endless recoveries are seen as such.
            if has_begun || self.groom_of.contains_key(&peer) {
                context.end(
                    peer,
                    if has_begun { shared } else { TaskOutcome::Lost },
                    Some(AT_ONCE),
                );
            } else {
                context.unassign(peer);
            }
            self.remove_peer(context, peer);
        }
    }
}
