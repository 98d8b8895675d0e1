//! Work that began before a trace or outlived it, which is skipped or cut to the trace's ends.

use super::run_time;
use crate::input::Problem;
use crate::input::delimited::Fault;
use crate::workload::entry::{Entry, Part};
use crate::workload::source::{Row, Source, Tally};
use crate::workload::units::Amounts;

/// What becomes of such work in a trace whose clock starts at 0.
#[derive(Clone, Copy)]
pub enum Ends {
    Skip,
    /// With the trace's latest time, in seconds.
    CutAt(f64),
}

/// The part of a row's life that is replayed.
pub struct Life {
    submit: f64,
    pub seconds: f64,
    is_cut: bool,
}

/// The latest of the times that `time_of` finds in any row. It takes a pass over the files.
pub fn latest_time(
    source: &Source,
    mut time_of: impl FnMut(&Row<'_>) -> Option<f64>,
) -> Result<f64, Problem> {
    let mut latest = 0.0;
    source.each_row(&mut Tally::default(), |row, _| {
        latest = time_of(row).map_or(latest, |time| time.max(latest));
        Ok(())
    })?;
    Ok(latest)
}

/// The latest time in these columns of seconds.
pub fn latest_in(row: &Row<'_>, columns: &[usize]) -> Option<f64> {
    columns.iter().filter_map(|column| row.instant(*column, 1.0).ok()?).reduce(f64::max)
}

impl Ends {
    /// As the user asked, for a table whose times are seconds in these columns.
    pub fn of(source: &Source, columns: &[usize]) -> Result<Self, Problem> {
        Self::with_times(source, |row| latest_in(row, columns))
    }

    /// As the user asked, given the latest time of each row.
    pub fn with_times(
        source: &Source,
        time_of: impl FnMut(&Row<'_>) -> Option<f64>,
    ) -> Result<Self, Problem> {
        match source.reading.keep_partial {
            true => latest_time(source, time_of).map(Self::CutAt),
            false => Ok(Self::Skip),
        }
    }

    pub fn keeps_partial(self) -> bool {
        matches!(self, Self::CutAt(_))
    }

    pub fn start(self, stated: Option<f64>) -> Result<f64, Fault> {
        stated.or(self.keeps_partial().then_some(0.0)).ok_or(Fault::Skipped("before_trace"))
    }

    pub fn end(self, stated: Option<f64>) -> Result<f64, Fault> {
        match (stated, self) {
            (Some(end), _) | (None, Self::CutAt(end)) => Ok(end),
            (None, Self::Skip) => Err(Fault::Skipped("never_ended")),
        }
    }

    /// The life of something that was created, scheduled and deleted, as a pod is.
    pub fn life(
        self,
        created: Option<f64>,
        scheduled: Option<f64>,
        deleted: Option<f64>,
    ) -> Result<Life, Fault> {
        let submit = self.start(created)?;
        let start = scheduled
            .or(created.is_none().then_some(submit))
            .ok_or(Fault::Skipped("never_scheduled"))?;
        // Published times carry the noise of floats, which must not pass for a duration.
        let micros = ((self.end(deleted)? - start.max(0.0)) * 1e6).round();
        let seconds = run_time(Some(micros / 1e6))?;
        Ok(Life { submit, seconds, is_cut: created.and(deleted).is_none() })
    }
}

impl Life {
    /// A job of one task.
    pub fn entry(&self, label: &str, amounts: Amounts) -> Result<Entry, Fault> {
        let part = Part { is_cut: self.is_cut, ..Part::new(1, amounts, self.seconds)? };
        Entry::new(label, self.submit, part)
    }
}
