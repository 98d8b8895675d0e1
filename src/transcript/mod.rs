//! Replaying recordings of the real Mesos allocator through ours.
//!
//! A transcript has one JSON object a line: an operation, with what Mesos answered. There are
//! three kinds: calls to an allocator, benchmarks that add bulk operations to those, and
//! independent cases of resource arithmetic.

mod arithmetic;
mod bulk;
mod difference;
mod names;
mod operation;
mod replay;
mod roster;

use std::path::{Path, PathBuf};

pub use difference::Difference;

use crate::input::{Lines, Problem};
use names::Names;
use operation::Operation;
use replay::Replay;

/// A transcript that has been read, and can be replayed any number of times.
pub struct Transcript {
    path: PathBuf,
    /// Each operation with its line.
    steps: Vec<(usize, Operation)>,
    agents: Names,
    frameworks: Names,
}

/// What a replay found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Verdict {
    /// The operations that were replayed.
    pub operations: usize,
    /// The offers that matched.
    pub offers: usize,
    /// The first recorded result that did not match. The replay stops there.
    pub difference: Option<Difference>,
}

/// Lets a benchmark leave out the replayer's own work: sorting and hashing offers, and working
/// out what is left of them.
pub trait Stopwatch {
    /// The replayer's own work begins.
    fn pause(&mut self) {}
    /// It has ended.
    fn resume(&mut self) {}
}

impl Stopwatch for () {}

/// Why a replay stops early.
enum Stop {
    /// The transcript contradicts itself or asks for the impossible.
    Invalid(String),
    Differs(Box<Difference>),
}

impl From<String> for Stop {
    fn from(fault: String) -> Self {
        Self::Invalid(fault)
    }
}

impl Transcript {
    /// Reads a transcript, plain or compressed.
    pub fn read(path: &Path) -> Result<Self, Problem> {
        let mut lines = Lines::open(path)?;
        let mut steps = Vec::new();
        while let Some(line) = lines.next_line()? {
            if !line.trim().is_empty() {
                let parsed = Operation::parse(line);
                let operation =
                    parsed.map_err(|problem| problem.in_file(path).at_line(lines.number()))?;
                steps.push((lines.number(), operation));
            }
        }
        if steps.is_empty() {
            return Err(Problem::new("this file has no operations")
                .help(operation::FORM)
                .in_file(path));
        }
        let (agents, frameworks) =
            names::collect(&steps).map_err(|problem| problem.in_file(path))?;
        Ok(Self { path: path.into(), steps, agents, frameworks })
    }

    /// Applies each operation in turn, and compares what is recorded with our own result.
    pub fn replay(&self, stopwatch: &mut dyn Stopwatch) -> Result<Verdict, Problem> {
        let (replay, stop) = self.replay_first(self.steps.len(), stopwatch);
        let mut verdict = Verdict {
            operations: self.steps.len(),
            offers: replay.map_or(0, |replay| replay.offers),
            difference: None,
        };
        let Some((index, stop)) = stop else {
            return Ok(verdict);
        };
        let line = self.steps[index].0;
        let mut difference = match stop {
            Stop::Invalid(fault) => {
                return Err(Problem::new(fault).in_file(&self.path).at_line(line));
            }
            Stop::Differs(difference) => *difference,
        };
        difference.line = line;
        if self.steps[index].1.is_cycle() {
            // The cycle has changed the shares that led to it, so go back to just before it.
            let before = self.replay_first(index, &mut ()).0;
            difference.shares = before.map(|replay| replay.shares()).unwrap_or_default();
        }
        (verdict.operations, verdict.difference) = (index + 1, Some(difference));
        Ok(verdict)
    }

    fn replay_first(
        &self,
        count: usize,
        stopwatch: &mut dyn Stopwatch,
    ) -> (Option<Replay<'_>>, Option<(usize, Stop)>) {
        let mut replay: Option<Replay<'_>> = None;
        for (index, (_, operation)) in self.steps[..count].iter().enumerate() {
            let outcome = match (operation, &mut replay) {
                (Operation::Init(init), None) => {
                    Replay::new(self, init).map(|new| replay = Some(new))
                }
                (operation, Some(replay)) => replay.apply(operation, stopwatch),
                (operation, None) => arithmetic::check(operation),
            };
            if let Err(stop) = outcome {
                return (replay, Some((index, stop)));
            }
        }
        (replay, None)
    }
}
