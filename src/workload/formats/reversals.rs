//! Rows that end before they start, as they do when a local clock is set back in between.

use crate::input::Problem;
use crate::workload::source::Row;

#[derive(Default)]
pub struct Reversals {
    count: u64,
    first: Option<Problem>,
}

impl Reversals {
    /// The seconds from a row's start to its end.
    pub fn length(&mut self, row: &Row<'_>, start: f64, end: f64) -> f64 {
        let seconds = end - start;
        // An end of 0 or less stands for none.
        if seconds < 0.0 && end > 0.0 {
            self.count += 1;
            self.first.get_or_insert_with(|| {
                row.locate(Problem::new("this job's end precedes its start"))
            });
        }
        seconds
    }

    pub fn warning(self) -> Option<Problem> {
        let note = format!("such rows are skipped as `no_runtime`: {}", self.count);
        let help = "if the clocks were set back then, name the zone, as in \
            `time_zone = \"Europe/Berlin\"` (`--time-zone`)";
        Some(self.first?.note(note).help(help).warning())
    }
}
