//! Transcripts of the master: inputs from frameworks, agents and an operator, each with all that
//! the master sent in return. They are replayed through the master and the machines of a run.

mod calls;
mod input;
mod observed;
mod replay;
#[cfg(test)]
mod tests;

pub use input::Step;

use super::{Stop, Verdict};
use crate::input::Problem;
use input::Input;
use replay::Replay;

/// Whether a transcript that starts with this line is a master's. Only the `init` of an allocator
/// states how that is set up.
pub fn is_first_line(line: &str) -> bool {
    let line: serde_json::Value = serde_json::from_str(line).unwrap_or_default();
    line["op"] == "init"
        && line.get("sorter").is_none()
        && line.get("filter_gpu_resources").is_none()
}

pub fn replay(steps: &[(usize, Step)]) -> Result<Verdict, Problem> {
    let mut verdict = Verdict::default();
    let mut replay: Option<Replay> = None;
    for (line, step) in steps {
        verdict.operations += 1;
        let outcome = match (&step.input, &mut replay) {
            (Input::Init(init), None) => {
                Replay::new(init).and_then(|new| replay.insert(new).compare(step))
            }
            (_, Some(replay)) => replay.apply(step).and_then(|()| replay.compare(step)),
            (_, None) => Err(Stop::Invalid("a transcript must start with `init`".into())),
        };
        if let Err(stop) = outcome {
            verdict.difference = Some(stop.at_line(*line)?);
            break;
        }
        verdict.offers += step.recorded.entries(input::Field::Offers).len();
    }
    Ok(verdict)
}
