//! Running what a sweep's store lacks, and finishing the sweep once it lacks nothing.

use std::collections::BTreeSet;
use std::fs::File;
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;

use super::record::Record;
use super::review::review;
use super::simulate::simulate_within;
use super::store::Store;
use super::tables::{Tables, replaced_files};
use super::{Shard, Sweep};
use crate::input::{Problem, Problems};
use crate::scenario::Scenario;

/// How far a sweep has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct SweepProgress {
    /// Runs that this call has finished.
    pub done: u64,
    /// Runs that this call has to do; it grows when a precision asks for more seeds.
    pub total: u64,
}

/// What a sweep's call did.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct SweepOutcome {
    /// Runs that were done now.
    pub ran: u64,
    /// Runs that were found in the folder.
    pub reused: u64,
    /// Runs that are still to do, for other shards. The tables are written when there are none.
    pub missing: u64,
    /// The shards that hold the missing runs.
    pub missing_shards: Vec<Shard>,
    /// An error for each cell in which runs failed, and warnings.
    pub problems: Problems,
    /// Other shards wait with their tables and figures until this is dropped.
    pub(crate) _lock: Option<File>,
}

/// Is told of progress from several threads, and returns whether to go on.
pub(super) type Watcher<'a> = &'a (dyn Fn(SweepProgress) -> bool + Sync);

/// Which of the runs that are not stored a call does.
#[derive(Clone, Copy)]
enum Duty {
    All,
    Shard(Shard),
    None,
}

impl Sweep<'_> {
    /// All of [`Sweep::run`] but the figures. Those of these kinds are removed if they go stale.
    pub(crate) fn run_missing(
        &self,
        folder: &Path,
        figure_kinds: &[&str],
        shard: Option<Shard>,
        watcher: &(dyn Fn(SweepProgress) -> bool + Sync),
    ) -> Result<SweepOutcome, Problem> {
        let duty = shard.map_or(Duty::All, Duty::Shard);
        self.execute(folder, figure_kinds, duty, shard.map(|shard| shard.count), watcher)
    }

    /// Runs nothing: writes the tables, or else names the missing shards. Their number is `asked`,
    /// or the one that the folder remembers, or else at most `usual`.
    pub(crate) fn merge(
        &self,
        folder: &Path,
        figure_kinds: &[&str],
        asked: Option<usize>,
        usual: Option<usize>,
    ) -> Result<SweepOutcome, Problem> {
        let most = self.grid.len() * if self.precision.is_some() { 1 } else { self.seeds as usize };
        let count =
            asked.or(Store::open(folder)?.shard_count()).or(usual.map(|usual| usual.min(most)));
        self.execute(folder, figure_kinds, Duty::None, count, &|_| true)
    }

    fn execute(
        &self,
        folder: &Path,
        figure_kinds: &[&str],
        duty: Duty,
        shard_count: Option<usize>,
        watcher: Watcher,
    ) -> Result<SweepOutcome, Problem> {
        self.files_read.check(replaced_files(self, folder, figure_kinds))?;
        let store = Store::open(folder)?;
        if let Duty::Shard(shard) = duty {
            store.set_shard_count(Some(shard.count))?;
        }
        let execution = Execution {
            sweep: self,
            shard_count,
            store,
            watcher,
            done: AtomicU64::new(0),
            total: AtomicU64::new(0),
            is_stopped: AtomicBool::new(false),
        };
        self.threads.install(|| execution.complete(folder, figure_kinds, duty))
    }
}

struct Execution<'a> {
    sweep: &'a Sweep<'a>,
    store: Store,
    shard_count: Option<usize>,
    watcher: Watcher<'a>,
    done: AtomicU64,
    total: AtomicU64,
    is_stopped: AtomicBool,
}

/// A cell, and the index of a seed.
type Run = (usize, u64);

impl Execution<'_> {
    fn complete(
        &self,
        folder: &Path,
        figure_kinds: &[&str],
        duty: Duty,
    ) -> Result<SweepOutcome, Problem> {
        let (mut seed_counts, mut missing) = self.rounds(duty)?;
        if let Duty::Shard(_) = duty {
            // Other shards may have finished meanwhile.
            (seed_counts, missing) = self.rounds(Duty::None)?;
        }
        let ran = self.done.load(Relaxed);
        let mut outcome =
            SweepOutcome { ran, missing: missing.len() as u64, ..SweepOutcome::default() };
        outcome.reused = seed_counts.iter().sum::<u64>().saturating_sub(ran + outcome.missing);
        if let Some(count) = self.shard_count {
            let numbers: BTreeSet<usize> =
                missing.iter().map(|run| self.shard_of(*run, count).number).collect();
            outcome.missing_shards =
                numbers.into_iter().map(|number| Shard { number, count }).collect();
        }
        if missing.is_empty() {
            outcome._lock = self.store.lock();
            Tables { sweep: self.sweep, store: &self.store, seed_counts: &seed_counts }
                .write(folder, figure_kinds)?;
            self.store.set_shard_count(None)?;
            outcome.problems = review(self.sweep, &self.store, &seed_counts)?;
        }
        Ok(outcome)
    }

    /// Gives each cell its seeds, then more to those that are short of the precision, and so on.
    /// Returns how many each cell has, and the runs among them that are not stored.
    fn rounds(&self, duty: Duty) -> Result<(Vec<u64>, Vec<Run>), Problem> {
        let mut round: Vec<Range<u64>> = vec![0..self.sweep.seeds; self.sweep.grid.len()];
        let mut missing = Vec::new();
        while round.iter().any(|seeds| !seeds.is_empty()) {
            let runs = round
                .iter()
                .enumerate()
                .flat_map(|(cell, seeds)| seeds.clone().map(move |index| (cell, index)));
            missing.extend(self.run_round(&runs.collect::<Vec<_>>(), duty)?);
            let waiting: BTreeSet<usize> = missing.iter().map(|(cell, _)| *cell).collect();
            let next = |(cell, seeds): (usize, &Range<u64>)| match &self.sweep.precision {
                Some(precision) if !seeds.is_empty() && !waiting.contains(&cell) => {
                    let records = self.sweep.stored(&self.store, cell, seeds.end)?;
                    precision.check_metric(&records)?;
                    Ok(seeds.end..precision.next_count(&records))
                }
                _ => Ok(seeds.end..seeds.end),
            };
            round = round.par_iter().enumerate().map(next).collect::<Result<_, Problem>>()?;
        }
        Ok((round.iter().map(|seeds| seeds.end).collect(), missing))
    }

    /// Returns the runs that are neither stored nor this call's duty. Failed runs are tried again.
    fn run_round(&self, runs: &[Run], duty: Duty) -> Result<Vec<Run>, Problem> {
        let listed = self.store.list(&self.sweep.keys);
        let sort = |&(cell, index): &Run| {
            let is_duty = match duty {
                Duty::All => true,
                Duty::Shard(shard) => self.shard_of((cell, index), shard.count) == shard,
                Duty::None => false,
            };
            let seed = listed[cell].get(&self.sweep.seed(index));
            let stored = seed.and_then(|seed| self.store.get(&self.sweep.keys[cell], *seed));
            let is_open = stored.is_none_or(|record| is_duty && record.failure.is_some());
            is_open.then_some(((cell, index), is_duty))
        };
        let open: Vec<(Run, bool)> = runs.par_iter().filter_map(sort).collect();
        let (own, others): (Vec<_>, Vec<_>) = open.into_iter().partition(|(_, is_duty)| *is_duty);
        self.total.fetch_add(own.len() as u64, Relaxed);
        // Handing out one run at a time keeps every thread busy when cells differ in cost.
        own.into_iter().par_bridge().try_for_each(|(run, _)| self.run_one(run))?;
        Ok(others.into_iter().map(|(run, _)| run).collect())
    }

    fn run_one(&self, (cell, index): Run) -> Result<(), Problem> {
        let stopped = || Problem::new("the sweep was stopped").help("the same call resumes it");
        if !self.go_on() {
            return Err(stopped());
        }
        let record = match self.sweep.scenario(cell, index) {
            Ok((scenario, key)) if key == self.sweep.keys[cell] => self.simulate(cell, &scenario),
            Ok(_) => {
                return Err(Problem::new("a data file changed during the sweep")
                    .help("run the same command again"));
            }
            Err(problems) => Record::of_failure(problems.errors_in_words()),
        };
        if record.failure.is_some() && !self.go_on() {
            return Err(stopped());
        }
        self.store.put(&self.sweep.keys[cell], self.sweep.seed(index), &record)?;
        self.done.fetch_add(1, Relaxed);
        Ok(())
    }

    fn simulate(&self, cell: usize, scenario: &Scenario) -> Record {
        let (wrapper, values) = (self.sweep.wrapper.as_deref(), self.sweep.grid.describe(cell));
        simulate_within(wrapper, &values, scenario, &|| self.go_on())
    }

    fn go_on(&self) -> bool {
        let progress =
            SweepProgress { done: self.done.load(Relaxed), total: self.total.load(Relaxed) };
        if !(self.watcher)(progress) {
            self.is_stopped.store(true, Relaxed);
        }
        !self.is_stopped.load(Relaxed)
    }

    /// A cell that adds seeds as it goes must stay within one shard.
    fn shard_of(&self, (cell, index): Run, count: usize) -> Shard {
        match self.sweep.precision {
            Some(_) => Shard::holding(cell, count),
            None => Shard::holding(cell * self.sweep.seeds as usize + index as usize, count),
        }
    }
}
