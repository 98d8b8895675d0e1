//! Running a result folder again, and comparing the digests.

use std::num::NonZero;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;

use super::SweepProgress;
use super::execute::Watcher;
use super::plan::Wrapper;
use super::recorded::Recorded;
use super::simulate::{describe_run, scenario_with_seed, simulate_within, threads};
use crate::input::{Document, Problem, Problems};
use crate::registry::Registry;
use crate::scenario::Scenario;

/// So many of the runs that differ are named.
const DIFFERENCES_SHOWN_MAX: usize = 5;

/// What came of running a folder again.
pub struct Reproduction {
    /// How many runs were made again.
    pub runs: usize,
    /// How many of them gave another digest, or none.
    pub differing: usize,
    /// What is not as it was, and an error for each of the first runs that differ.
    pub problems: Problems,
}

/// A cell's values in words, and its scenario.
type Cell = (String, Document);

/// A run, by the index of its cell and its row in the table of runs.
type CellAndRow = (usize, usize);

impl Recorded {
    /// Runs everything that has a digest again, and writes nothing.
    pub fn reproduce(
        mut self,
        registry: &Registry,
        jobs: Option<NonZero<usize>>,
        wrapper: Option<&Wrapper>,
        watcher: Watcher,
    ) -> Result<Reproduction, Problems> {
        let (cells, runs) = self.plan()?;
        let mut problems = self.doubts(registry, self.runs.rows.len() - runs.len());
        let Some((_, first)) = cells.first() else {
            problems.push(Problem::new("this folder has no finished run to repeat"));
            return Err(problems);
        };
        // An edited input that no longer loads is an answer. Anything else is in the way of one.
        if let Err(faults) = Scenario::from_document(first, registry)
            && self.finder.changes.is_empty()
        {
            problems.extend(faults);
            return Err(problems);
        }
        let done = AtomicU64::new(0);
        let go_on =
            || watcher(SweepProgress { done: done.load(Relaxed), total: runs.len() as u64 });
        let repeat = |&(cell, row): &(usize, usize)| {
            let ((values, document), seed) = (&cells[cell], self.runs.rows[row].0);
            let digest = match go_on().then(|| scenario_with_seed(document, seed, registry))? {
                Ok(scenario) => {
                    let record = simulate_within(wrapper, values, &scenario, &go_on);
                    let digest = record.values.get("digest").and_then(|digest| digest.as_str());
                    digest.map(String::from).ok_or(record.failure.unwrap_or_default())
                }
                Err(faults) => Err(faults.errors_in_words()),
            };
            done.fetch_add(1, Relaxed);
            difference(&describe_run(values, seed), self.digest(row)?, digest)
        };
        let differences: Vec<Problem> =
            threads(jobs)?.install(|| runs.par_iter().with_max_len(1).filter_map(repeat).collect());
        if !go_on() {
            return Err(Problem::new("the reproduction was stopped").into());
        }
        let differing = differences.len();
        problems.extend(differences.into_iter().take(DIFFERENCES_SHOWN_MAX));
        Ok(Reproduction { runs: runs.len(), differing, problems })
    }

    /// The cells, and each run that has a digest.
    fn plan(&mut self) -> Result<(Vec<Cell>, Vec<CellAndRow>), Problems> {
        let (mut cells, mut runs) = (Vec::<Cell>::new(), Vec::new());
        for row in 0..self.runs.rows.len() {
            if self.digest(row).is_none() {
                continue;
            }
            let values = self.runs.cell(&self.runs.rows[row].1);
            let values: Vec<_> = values.map(|(path, label)| format!("{path}={label}")).collect();
            let values = values.join(", ");
            if cells.last().is_none_or(|(last, _)| *last != values) {
                cells.push((values, self.cell_document(row)?));
            }
            runs.push((cells.len() - 1, row));
        }
        Ok((cells, runs))
    }

    fn doubts(&self, registry: &Registry, failed: usize) -> Problems {
        let mut doubts = self.finder.changes.clone();
        let present = registry.own_parts();
        doubts.extend(self.models.iter().filter_map(|part| part.doubt_among(&present)));
        if self.version != env!("CARGO_PKG_VERSION") {
            let message = format!("this folder was written by offersim {}", self.version);
            doubts.push(Problem::new(message).note("a release may correct a result").warning());
        }
        if failed > 0 {
            let message = format!("{failed} of its runs failed, and are not tried again");
            doubts.push(Problem::new(message).warning());
        }
        doubts
    }
}

fn difference(which: &str, recorded: &str, digest: Result<String, String>) -> Option<Problem> {
    let short = |digest: &str| digest.chars().take(16).collect::<String>();
    let outcome = match digest {
        Ok(digest) if digest == recorded => return None,
        Ok(digest) => format!("has the digest {}, not {}", short(&digest), short(recorded)),
        Err(failure) => format!("now fails: {failure}"),
    };
    Some(Problem::new(format!("the run with {which} {outcome}")))
}
