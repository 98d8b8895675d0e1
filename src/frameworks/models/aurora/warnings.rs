//! Warnings for jobs that Aurora's overhead, implicit limits or vetoes keep from running.

use std::collections::BTreeSet;

use super::Aurora;
use super::hosts::LIMITED;
use super::need::Amounts;
use super::vetoes::{Judge, Veto};
use crate::frameworks::Context;
use crate::record::JobId;

const LIFT_LIMITS: &str = "set the framework's `implicit_constraints = false`, or give the job its own constraint on that attribute";

type Warning = (String, &'static str);

impl Aurora {
    /// Looks at a job that was just admitted. Each kind of job is warned of once.
    pub(super) fn warn_if_unplaceable(&mut self, context: &mut Context<'_>, id: JobId) {
        let Some((&stage, first)) =
            self.accounts.get(&id).and_then(|it| it.stages.first_key_value())
        else {
            return;
        };
        let Some(judge) = self.judge(context, (id, stage), &first.shape) else {
            return;
        };
        let (kind, tasks) = (judge.job.kind(), judge.job.pending_count());
        // Looking costs a pass over all agents, so it is repeated only for a much larger job.
        let seen = self.largest_seen.get(kind).copied();
        if tasks == 0 || seen.is_some_and(|seen| tasks <= seen.saturating_add(seen / 4)) {
            return;
        }
        let warning = self.misfit(&judge).or_else(|| self.crowding(&judge, tasks));
        let kind = kind.to_owned();
        let seen = if warning.is_some() { u32::MAX } else { tasks };
        if let Some((message, help)) = warning {
            context.warn(format!("job `{kind}`: {message}"), help);
        }
        self.largest_seen.insert(kind, seen);
    }

    /// Why no agent could take a task even if it were empty.
    fn misfit(&self, judge: &Judge<'_>) -> Option<Warning> {
        let (context, need) = (judge.context, &judge.shape.need);
        let mut nearest = None;
        for agent in context.agents() {
            let total = context.agent_total(agent);
            // An agent that has yet to join may bring anything, as may revocable resources.
            let room = if need.is_firm() && !total.is_empty() {
                self.read_offer(total).greatest(self.read_offer(&total.reserved()))
            } else {
                Amounts([i64::MAX; 5])
            };
            let mut vetoes = judge.vetoes(agent, &room);
            vetoes.retain(|veto| !matches!(veto, Veto::Limit(_) | Veto::Maintenance));
            let distance = (vetoes.iter().map(Veto::score).sum::<i64>(), vetoes.len());
            if vetoes.is_empty() {
                return None;
            } else if nearest.as_ref().is_none_or(|(least, _, _)| distance < *least) {
                nearest = Some((distance, agent, vetoes));
            }
        }
        let (_, agent, vetoes) = nearest?;
        let help = match vetoes[0] {
            Veto::Mismatch("rack") if judge.shape.limits[1] => {
                "a production service is limited to one task a rack: give the agents a `rack` attribute, or set the framework's `implicit_constraints = false`"
            }
            Veto::Insufficient { .. } => {
                "give the agents more, or change the framework's `executor_overhead`"
            }
            _ => "compare the job's `constraints` with the agents' `attributes`",
        };
        let vetoes: Vec<_> = vetoes.iter().map(Veto::to_string).collect();
        let message = format!(
            "Aurora vetoes every agent for a task that needs {} with its executor; the nearest is `{}`: {}",
            need.total,
            context.agent(agent).name(),
            vetoes.join(", ")
        );
        Some((message, help))
    }

    fn crowding(&self, judge: &Judge<'_>, tasks: u32) -> Option<Warning> {
        (0..LIMITED.len()).filter(|&index| judge.shape.limits[index]).rev().find_map(|index| {
            let labels = self.hosts.iter().flat_map(|host| &host.labels[index]);
            let (name, count) = (LIMITED[index], labels.collect::<BTreeSet<_>>().len());
            let message = format!(
                "Aurora puts at most one task of this job on each {name}, so only {count} of its {tasks} tasks can run at once"
            );
            (tasks as usize > count).then_some((message, LIFT_LIMITS))
        })
    }
}
