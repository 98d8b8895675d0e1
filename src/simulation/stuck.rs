//! Saying who waits for what in a run that can make no more progress.

use serde::Serialize;

use super::{Ended, Simulation};
use crate::allocator::{EmptyFit, Need, Obstacle, Probe};
use crate::engine::Time;
use crate::frameworks::Job;
use crate::input::Problem;
use crate::record::{AgentId, FrameworkId};
use crate::resources::Quantities;
use crate::schedulers::Shortage;

const MOST_LINES: usize = 10;
const TOO_LARGE: &str = "such a task fits on no agent";
const RULED_OUT: &str = "its constraints rule out every agent that is large enough";
const AGENTS_DOWN: &str = "every agent that would do is down or deactivated";

/// A framework's work that will never run.
#[derive(Clone, Debug, Serialize)]
pub struct Waiter {
    framework: String,
    job: String,
    tasks: u64,
    resources: String,
    reason: String,
    #[serde(skip)]
    holds_while_waiting: bool,
}

enum Diagnosis {
    /// Why the task could not run even if nothing else did.
    Misfit(&'static str),
    Waits(Option<Obstacle>),
    /// A scheduler without offers has room for it.
    Unplaced,
}

impl Simulation<'_> {
    /// Who is stuck at the end. A run with a `duration` is judged by its second half.
    pub fn waiters(&self, end: Time, ended: Ended) -> Vec<Waiter> {
        let quiet = (end - Time::ZERO).scaled(0.5).min(self.base_patience());
        let since = self.expected_until().max(self.outages.repaired_by);
        let is_idle =
            self.outbox.activity.finite_jobs() > 0 && !quiet.is_zero() && since + quiet <= end;
        if ended != Ended::Stuck && !is_idle {
            return Vec::new();
        }
        let may_go_on = ended != Ended::Stuck && since + self.longest_pause() > end;
        let holdings = self.master().holdings();
        let probe = self.master().allocator().probe(end);
        let waiter = |index: usize| {
            let book = self.book(FrameworkId::from_index(index));
            let work = book.next_tasks().next().or_else(|| {
                book.iter()
                    .find_map(|job| job.placed().next().filter(|_| job.estimate().is_some()))
                    .map(|(work, _)| work)
            })?;
            let job = book.job(work.job())?;
            let need = Need {
                framework: FrameworkId::from_index(index),
                role: job.role(),
                request: job.request(work),
                revocable: job.revocable(),
            };
            let (misfit, obstacle) = match self.diagnose(&probe, &need, job) {
                _ if self.is_restarting_in_vain() => {
                    (Some("tasks start again and again, and none ends for good"), None)
                }
                Diagnosis::Misfit(reason) => (Some(reason), None),
                Diagnosis::Waits(obstacle) => (None, obstacle),
                Diagnosis::Unplaced if may_go_on || book.pending_count() == 0 => return None,
                Diagnosis::Unplaced => (
                    Some(
                        "there is room for it, but the scheduler holds it back, as behind another job",
                    ),
                    None,
                ),
            };
            if may_go_on && misfit.is_none() {
                return None;
            }
            Some(Waiter {
                framework: self.scenario.catalog.frameworks[index].name.clone(),
                job: job.kind().into(),
                tasks: book.pending_count(),
                resources: job.request(work).to_string(),
                holds_while_waiting: misfit.is_none()
                    && job.estimate().is_some()
                    && holdings[index] != Default::default(),
                reason: misfit
                    .map_or_else(|| self.contention(&holdings, index, obstacle), str::to_owned),
            })
        };
        (0..self.scenario.frameworks.len()).filter_map(waiter).collect()
    }

    /// Why the task could not run even on an empty cluster. If it could, what keeps it from the
    /// agent where it comes nearest to running.
    fn diagnose(&self, probe: &Probe<'_>, need: &Need<'_>, job: &Job) -> Diagnosis {
        if let Some(state) = self.scheduler() {
            return diagnose_shortage(state.shortage(need.framework, need.request, Some(job)));
        }
        let master = self.master();
        let (mut best, mut nearest) = (EmptyFit::TooLarge, Obstacle::AgentInactive);
        for agent in (0..master.agent_count()).map(AgentId::from_index) {
            let is_ruled_out = || !job.allows(master.agent_info(agent));
            let fit = probe.fit_when_empty(need, (agent, master.agent_total(agent)), is_ruled_out);
            best = best.max(fit);
            if fit == EmptyFit::Fits {
                match probe.obstacle(need, agent) {
                    Some(obstacle) => nearest = nearest.max(obstacle),
                    None => return Diagnosis::Waits(None),
                }
            }
        }
        Diagnosis::Misfit(match best {
            EmptyFit::TooLarge => TOO_LARGE,
            // Estimates of what is revocable come and go, so this need not last.
            EmptyFit::NoRevocable => return Diagnosis::Waits(Some(Obstacle::NoRevocable)),
            EmptyFit::Reserved => "such a task fits on no agent in what its role may use",
            EmptyFit::Capability => "such a task needs resources that its `capabilities` hide",
            EmptyFit::Constraints => RULED_OUT,
            EmptyFit::RemoteRegion => {
                "every agent that would do is in another region, and Mesos hides those without `capabilities = [\"REGION_AWARE\"]`"
            }
            EmptyFit::GpuFiltering => {
                "every agent that would do has GPUs, and Mesos hides those without `capabilities = [\"GPU_RESOURCES\"]`"
            }
            EmptyFit::BelowMinimum => {
                "no agent that would do has as much as `min_allocatable`, even when it is empty"
            }
            EmptyFit::Fits if nearest == Obstacle::AgentInactive => AGENTS_DOWN,
            EmptyFit::Fits => return Diagnosis::Waits(Some(nearest)),
        })
    }

    fn contention(
        &self,
        holdings: &[(Quantities, Quantities)],
        framework: usize,
        obstacle: Option<Obstacle>,
    ) -> String {
        let mut holders: Vec<_> =
            (0..holdings.len()).filter(|&index| holdings[index] != Default::default()).collect();
        holders.sort_by_key(|&index| index != framework);
        let describe = |&index: &usize| {
            let name = if index == framework {
                "it".into()
            } else {
                format!("`{}`", self.scenario.catalog.frameworks[index].name)
            };
            match &holdings[index] {
                (offered, used) if used.is_empty() => format!("{name} holds {offered} in offers"),
                (offered, used) if offered.is_empty() => format!("{name} holds {used} in tasks"),
                (offered, used) => format!("{name} holds {used} in tasks and {offered} in offers"),
            }
        };
        let holders = holders.iter().take(3).map(describe).collect::<Vec<_>>().join(", ");
        // Who holds what says all about a lack of room, and a filter ends by itself.
        let rule = obstacle.filter(|obstacle| {
            !matches!(obstacle, Obstacle::InUse | Obstacle::HeldInOffers | Obstacle::Filtered(_))
        });
        match (rule, holders.is_empty()) {
            (Some(rule), true) => rule.to_string(),
            (Some(rule), false) => format!("{rule}; {holders}"),
            (None, true) => "nothing is held, yet it is offered nothing that it takes".into(),
            (None, false) => holders,
        }
    }
}

fn diagnose_shortage(shortage: Option<Shortage>) -> Diagnosis {
    Diagnosis::Misfit(match shortage {
        None => return Diagnosis::Unplaced,
        Some(Shortage::NotStarted) => "its `start` has yet to come",
        Some(Shortage::Limit) => return Diagnosis::Waits(Some(Obstacle::QuotaLimit)),
        Some(Shortage::TooLarge) => TOO_LARGE,
        Some(Shortage::GangTooLarge) => "the whole gang does not fit on the cluster",
        Some(Shortage::AllRuledOut) => RULED_OUT,
        Some(Shortage::AgentsDown) => AGENTS_DOWN,
        Some(Shortage::Constraints) => return Diagnosis::Waits(Some(Obstacle::Constraints)),
        Some(Shortage::Fragmented | Shortage::Full) => return Diagnosis::Waits(None),
    })
}

pub fn describe(waiters: &[Waiter], end: Time, ended: Ended) -> Option<Problem> {
    if waiters.is_empty() && ended != Ended::Stuck {
        return None;
    }
    let what = match waiters.iter().filter(|waiter| waiter.holds_while_waiting).count() {
        0 | 1 => "no more progress is possible",
        _ => "deadlock: frameworks hold part of what they need and wait for the rest",
    };
    let mut message = if ended == Ended::Stuck {
        format!("the run is stuck and stopped at {end} s; {what}")
    } else {
        format!("the run ended stuck; {what}")
    };
    for Waiter { framework, job, tasks, resources, reason, .. } in waiters.iter().take(MOST_LINES) {
        message += &format!(
            "\n`{framework}` has {tasks} waiting, first a task of `{job}` with {resources}: {reason}"
        );
    }
    if waiters.len() > MOST_LINES {
        message += &format!(
            "\nand {} more frameworks, listed under `stuck` in summary.json",
            waiters.len() - MOST_LINES
        );
    }
    let mut problem = Problem::new(message);
    if ended == Ended::Stuck {
        problem = problem
            .note("time averages end with its last progress")
            .note("if work would go on after a longer pause, raise `stuck_after` (default: 1 h)");
    }
    Some(problem.help("`offersim explain` splits the waiting into its causes").warning())
}
