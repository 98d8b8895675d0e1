//! The warning of a trace's jobs that are too large for the cluster.

use std::collections::BTreeMap;

use crate::input::{Problem, Table, excerpt};
use crate::resources::Quantities;
use crate::scenario::AgentPlan;
use crate::work::{JobRules, Spread};
use crate::workload::{Trace, TracedJob};

/// The jobs of a trace with a task that no agent could hold, even if it were empty.
#[derive(Default)]
pub struct Misfits {
    jobs: u64,
    /// The first of them, in words.
    example: Option<String>,
}

impl Misfits {
    pub fn add(&mut self, trace: &Trace, rules: &JobRules, agents: &[AgentPlan]) {
        let allowed = agents.iter().filter(|agent| {
            rules.constraints.iter().all(|each| each.allows(&agent.info, &Spread::default()))
        });
        let totals = allowed.flat_map(|agent| {
            agent.changes.iter().filter_map(|(_, size)| size.as_ref()).chain([&agent.total])
        });
        // Each size once, as most agents share theirs with many.
        let by_amounts = |size: Quantities| {
            (size.iter().map(|(name, amount)| (name.to_owned(), amount)).collect::<Vec<_>>(), size)
        };
        let mut totals: Vec<_> = totals.collect();
        totals.dedup();
        let sizes: BTreeMap<_, _> =
            totals.into_iter().map(|total| by_amounts(total.firm().quantities())).collect();
        let fits = |request: &Quantities| sizes.values().any(|size| size.contains(request));
        if fits(trace.largest_request()) {
            return;
        }
        for TracedJob { job, .. } in trace.jobs().flatten() {
            let mut requests = job.stages.iter().map(|stage| &stage.resources);
            if let Some(request) = requests.find(|request| !fits(&request.quantities())) {
                self.jobs += 1;
                let name = job.label.as_deref().map(|label| format!("job `{}`", excerpt(label)));
                let name = name.unwrap_or_else(|| format!("the job at {} s", job.at));
                let within = match sizes.len() {
                    _ if rules.constraints.is_empty() => "",
                    0 => ", and its constraints allow no agent",
                    _ => " on the agents that its constraints allow",
                };
                self.example
                    .get_or_insert_with(|| format!("{name} has a task of {request}{within}"));
            }
        }
    }

    pub fn warning(self, table: &Table<'_>) -> Option<Problem> {
        let message = match self.jobs {
            1 => "1 job of this trace fits on no agent, and will never finish".into(),
            jobs => format!("{jobs} jobs of this trace fit on no agent, and will never finish"),
        };
        let help = "cut jobs into tasks with `cpus_per_task` (a number, or \"node\") or `gpus_per_task`, \
            leave amounts out of `request`, or add larger agents";
        Some(table.problem("path", message).note(self.example?).help(help).warning())
    }
}
