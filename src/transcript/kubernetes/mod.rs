//! Transcripts of kube-scheduler: nodes and pods that come and go, and each attempt on a pod. They
//! are replayed through the scheduling cycle of the kind `kubernetes`.

mod line;
mod replay;
#[cfg(test)]
mod tests;

pub use line::Line;

use super::{Difference, Stop, Verdict};
use crate::input::Problem;
use replay::Replay;

/// Whether a transcript that starts with this line is kube-scheduler's.
pub fn is_first_line(line: &str) -> bool {
    let line: serde_json::Value = serde_json::from_str(line).unwrap_or_default();
    line["op"] == "init" && line.get("strategy").is_some()
}

pub fn replay(lines: &[(usize, Line)]) -> Result<Verdict, Problem> {
    let mut verdict = Verdict { attempts: Some(0), ..Verdict::default() };
    let mut replay: Option<Replay<'_>> = None;
    for (number, line) in lines {
        verdict.operations += 1;
        let outcome = match (line, &mut replay) {
            (Line::Init(init), None) => {
                replay = Some(Replay::new(init, lines.iter().map(|(_, line)| line)));
                Ok(())
            }
            (_, Some(replay)) => replay.apply(line),
            (_, None) => Err(Stop::Invalid("a transcript must start with `init`".into())),
        };
        if let Err(stop) = outcome {
            verdict.difference = Some(Difference { real: "Kubernetes", ..stop.at_line(*number)? });
            break;
        }
        if let (Line::Attempt(_), Some(attempts)) = (line, &mut verdict.attempts) {
            *attempts += 1;
        }
    }
    Ok(verdict)
}
