//! Drawing the stretch of a trace that a `window` replays.

use super::select::Selection;
use crate::engine::{Duration, Time};
use crate::input::{Problem, Table};
use crate::workload::log::Log;

/// A stretch without a job is drawn again, at most this often.
const MOST_DRAWS: u64 = 100;
const SECOND: u64 = 1_000_000;

/// Narrows the selection to a stretch of this length, and returns how far its start has moved.
/// Every whole second at which the stretch still ends within the trace is equally likely.
pub fn draw_window(
    selection: &mut Selection,
    length: Duration,
    log: &Log,
    table: &Table<'_>,
) -> Result<Duration, Problem> {
    let (first, last) = log.facts.submits.unwrap_or_default();
    let start = selection.start.max(first);
    let available = selection.end.min(last + Duration::from_micros(1)) - start;
    if length.is_zero() || length > available {
        let message = format!(
            "a window of {:.0} s does not fit in the {:.0} s of submissions between `from` and `until`",
            length.as_secs_f64(),
            available.as_secs_f64()
        );
        let help = "make it above zero and several times shorter than that, so that the seeds' stretches differ";
        return Err(table.problem("window", message).help(help));
    }
    let choices = (available - length).as_micros() / SECOND + 1;
    let draw = |number| {
        start + Duration::from_secs(selection.lottery.draw("window", number).bits() % choices)
    };
    let starts: Vec<Time> = (0..MOST_DRAWS).map(draw).collect();
    // One pass finds the first draw that has a job, as only earlier draws can still replace it.
    let mut chosen = starts.len();
    for entry in log.entries() {
        let submit = entry?.submit;
        let holds_it = |start: &Time| (*start..*start + length).contains(&submit);
        chosen = starts[..chosen].iter().position(holds_it).unwrap_or(chosen);
        if chosen == 0 {
            break;
        }
    }
    let Some(&drawn) = starts.get(chosen) else {
        let message = format!("none of {MOST_DRAWS} stretches of this length has a job");
        return Err(table.problem("window", message).help("make the window longer"));
    };
    let moved = drawn - selection.start;
    (selection.start, selection.end) = (drawn, drawn + length);
    Ok(moved)
}
