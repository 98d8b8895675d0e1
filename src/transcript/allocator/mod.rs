//! Transcripts of the allocator. There are three kinds: calls to an allocator, benchmarks that add
//! bulk operations to those, and independent cases of resource arithmetic.

mod arithmetic;
mod bulk;
mod names;
mod operation;
mod replay;
mod roster;

use super::{Stop, Stopwatch, Verdict, difference};
use crate::input::Problem;
use names::Names;
pub use operation::Operation;
use replay::Replay;

pub struct Transcript {
    /// Each operation with its line.
    steps: Vec<(usize, Operation)>,
    agents: Names,
    frameworks: Names,
}

impl Transcript {
    pub fn new(steps: Vec<(usize, Operation)>) -> Result<Self, Problem> {
        let (agents, frameworks) = names::collect(&steps)?;
        Ok(Self { steps, agents, frameworks })
    }

    pub fn replay(&self, stopwatch: &mut dyn Stopwatch) -> Result<Verdict, Problem> {
        let (replay, stop) = self.replay_first(self.steps.len(), stopwatch);
        let mut verdict = Verdict {
            operations: self.steps.len(),
            offers: replay.map_or(0, |replay| replay.offers),
            ..Verdict::default()
        };
        let Some((index, stop)) = stop else {
            return Ok(verdict);
        };
        let mut difference = stop.at_line(self.steps[index].0)?;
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
