//! Saying who waits for what in a run that can make no more progress.

use serde::Serialize;

use super::{Ended, Simulation};
use crate::allocator::Capabilities;
use crate::engine::Time;
use crate::frameworks::Job;
use crate::input::Problem;
use crate::master::WorkId;
use crate::record::AgentId;
use crate::resources::{Quantities, Resources, Revocable, Scalar};

const MOST_LINES: usize = 10;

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
        let may_go_on = ended != Ended::Stuck && since + self.longest_lull() > end;
        let holdings = self.cluster.holdings();
        let waiter = |index: usize| {
            let book = self.schedulers[index].book();
            let work = book.next_tasks().next().or_else(|| {
                book.iter()
                    .find_map(|job| job.placed().next().filter(|_| job.estimate().is_some()))
                    .map(|(work, _)| work)
            })?;
            let job = book.job(work.job())?;
            let restarts = self
                .is_restarting_in_vain()
                .then_some("tasks start again and again, and none ends for good");
            let misfit = restarts.or_else(|| self.misfit(index, job, work));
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
                reason: misfit.map_or_else(|| self.contention(&holdings, index), str::to_owned),
            })
        };
        (0..self.schedulers.len()).filter_map(waiter).collect()
    }

    /// Why the task could not run even on an empty cluster.
    fn misfit(&self, framework: usize, job: &Job, work: WorkId) -> Option<&'static str> {
        let cluster = &self.cluster;
        let role = cluster.allocator().role_name(job.role());
        let fits = |total: Resources| {
            job.revocable() != Revocable::Never
                || total.find(job.request(work), Revocable::Never).is_some()
        };
        let knows_gpus = self.scenario.frameworks[framework]
            .subscription
            .info
            .capabilities
            .has(Capabilities::GPU_RESOURCES);
        let hides_gpus = self.scenario.allocator.filter_gpu_resources && !knows_gpus;
        let tests: [(&dyn Fn(AgentId) -> bool, &str); 5] = [
            (
                &|agent| {
                    cluster
                        .agent_total(agent)
                        .quantities()
                        .contains(&job.request(work).quantities())
                },
                "such a task fits on no agent",
            ),
            (
                &|agent| fits(cluster.agent_total(agent).allocatable_to(role)),
                "such a task fits on no agent in what its role may use",
            ),
            (
                &|agent| job.allows(cluster.agent_info(agent)),
                "its constraints rule out every agent that is large enough",
            ),
            (
                &|agent| !hides_gpus || cluster.agent_total(agent).scalar("gpus") == Scalar::ZERO,
                "every agent that would do has GPUs, and Mesos hides those without `capabilities = [\"GPU_RESOURCES\"]`",
            ),
            (
                &|agent| cluster.is_agent_active(agent),
                "every agent that would do is down or deactivated",
            ),
        ];
        let mut agents: Vec<_> = (0..cluster.agent_count()).map(AgentId::from_index).collect();
        tests.into_iter().find_map(|(passes, reason)| {
            agents.retain(|&agent| passes(agent));
            agents.is_empty().then_some(reason)
        })
    }

    fn contention(&self, holdings: &[(Quantities, Quantities)], framework: usize) -> String {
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
        match holders.iter().take(3).map(describe).collect::<Vec<_>>().join(", ") {
            text if text.is_empty() => {
                "nothing is held, yet it is offered nothing that it takes".into()
            }
            text => text,
        }
    }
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
