//! Reruns with probes: the causes of waits, one moment close up, where two runs part, and a timeline.
//!
//! `waits` follows every waiting task. Pending tasks of one shape stand in a `queue`, which knows
//! its `places` on each agent, and revisits only the agents that the `cluster_view` saw change.

mod account;
mod cause;
mod cluster_view;
mod divergence;
mod empty_fit;
mod finding;
mod gang;
mod moment;
mod overtakers;
mod perfetto;
mod places;
mod queue;
mod remedy;
mod subject;
#[cfg(test)]
mod tests;
mod trial;
mod waits;

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;

use serde_json::{Map, Value, json};

pub use divergence::{Difference, first_difference};
pub use finding::Verdict;
pub use moment::{Moment, look_at};
pub use perfetto::export_timeline;
pub use subject::Subject;

use crate::engine::Time;
use crate::input::Problem;
use crate::results::{self, csv_text};
use crate::scenario::Scenario;
use crate::simulation::{self, Outcome, Progress, RunOptions, Simulation};
use waits::{Following, Waits};

/// Why the work of a run waited.
pub struct Explanation {
    pub outcome: Outcome,
    /// One for each framework that was asked about, the longest waiting first.
    pub verdicts: Vec<Verdict>,
    /// The rows of `wait_causes.csv`: framework, cause, task-seconds, and the framework's copy.
    causes: Vec<(String, &'static str, f64, String)>,
}

/// Runs the scenario with probes on. `progress` cancels it by returning false.
pub fn explain(
    scenario: &Scenario,
    subject: &Subject,
    progress: &mut dyn FnMut(Progress) -> bool,
) -> Result<Explanation, Problem> {
    let selection = subject.resolve(&scenario.catalog)?;
    let options = RunOptions { progress: Some(progress), ..RunOptions::default() };
    let (outcome, waits) = watch(scenario, selection.following(), options)?;
    let mut verdicts: Vec<_> = selection
        .accounts(&scenario.catalog, &waits, &outcome)?
        .into_iter()
        .map(|(name, account)| Verdict::new(scenario, &outcome.summary, name, &account))
        .collect();
    remedy::drop_refused(scenario, &mut verdicts);
    verdicts.sort_by_key(|verdict| std::cmp::Reverse(verdict.micros));
    let mut causes = Vec::new();
    for (id, name, account) in selection.copy_accounts(&scenario.catalog, &waits) {
        let copy = &scenario.catalog.frameworks[id.index()].name;
        let row = |(cause, micros)| (name.to_owned(), cause, cause::seconds(micros), copy.clone());
        causes.extend(finding::ranked_causes(&account).into_iter().map(row));
    }
    Ok(Explanation { outcome, verdicts, causes })
}

fn watch(
    scenario: &Scenario,
    following: Following,
    options: RunOptions<'_>,
) -> Result<(Outcome, Waits), Problem> {
    let waits = Rc::new(RefCell::new(Waits::new(scenario, following)));
    let outcome = {
        let mut probe = |simulation: &Simulation<'_>, until: Time| {
            waits.borrow_mut().look(simulation, until);
        };
        let mut progress = options.progress;
        let options = RunOptions {
            observer: Some(waits.clone()),
            probe: Some(&mut probe),
            progress: Some(&mut |at| progress.as_mut().is_none_or(|progress| progress(at))),
            runs_idle_cycles: options.runs_idle_cycles,
            check: options.check,
            ..RunOptions::default()
        };
        simulation::run(scenario, options)?
    };
    let waits = Rc::into_inner(waits).expect("the run has let go of its observers");
    let mut waits = waits.into_inner();
    waits.finish(outcome.end);
    Ok((outcome, waits))
}

impl Explanation {
    pub fn to_json(&self) -> Value {
        let entry = |verdict: &Verdict| (verdict.framework.clone(), verdict.to_json());
        json!({
            "format": results::FORMAT,
            "seed": self.outcome.summary["seed"],
            "simulated_seconds": self.outcome.end.as_secs_f64(),
            "digest": self.outcome.digest,
            "frameworks": self.verdicts.iter().map(entry).collect::<Map<_, _>>(),
        })
    }

    /// Adds the table of causes to a result folder, whose report then shows them.
    pub fn write_into(&self, folder: &Path) -> Result<(), Problem> {
        let path = folder.join(results::WAIT_CAUSES);
        let write = || -> std::io::Result<()> {
            let mut table = csv::Writer::from_path(&path)?;
            let has_copies = self.causes.iter().any(|(framework, .., copy)| framework != copy);
            let columns = if has_copies { 4 } else { 3 };
            table.write_record(&["framework", "cause", "task_seconds", "copy"][..columns])?;
            for (framework, cause, seconds, copy) in &self.causes {
                let row = [&csv_text(framework), *cause, &seconds.to_string(), &csv_text(copy)];
                table.write_record(&row[..columns])?;
            }
            table.flush()
        };
        write().map_err(|error| Problem::io("write", &path, &error))
    }
}
