//! The times of a plain table of jobs: their units, and whether they agree.

use super::{DURATION, END, ESTIMATE, JOB_LIST, START, SUBMIT};
use crate::input::Problem;
use crate::input::delimited::{Fault, Layout, fold};
use crate::workload::formats::ends::Ends;
use crate::workload::formats::reversals::Reversals;
use crate::workload::formats::{run_time, submit_time};
use crate::workload::source::{Reading, Row};

const COLUMNS: [usize; 5] = [SUBMIT, DURATION, START, END, ESTIMATE];

/// The units that a column's name may end in, with their seconds.
const NAMED_UNITS: [(&str, f64); 8] = [
    ("seconds", 1.0),
    ("sec", 1.0),
    ("s", 1.0),
    ("ms", 1e-3),
    ("us", 1e-6),
    ("ns", 1e-9),
    ("minutes", 60.0),
    ("hours", 3600.0),
];

/// The columns that mark a table of the simulator fleetsim, whose `submit_time` is in microseconds.
const FLEETSIM_COLUMNS: [&str; 5] = ["tenant", "class", "num_chips", "chip_type", "duration_s"];

/// The seconds in a bare number of each column of times.
#[derive(Default)]
pub struct TimeUnits {
    /// By the column's number in the shape.
    named: [Option<f64>; ESTIMATE + 1],
    otherwise: f64,
}

impl TimeUnits {
    /// Takes the units from the header of each new file.
    pub fn follow(&mut self, row: &Row<'_>, reading: &Reading) {
        if !row.is_first() {
            return;
        }
        let layout = row.layout();
        COLUMNS.into_iter().for_each(|column| self.named[column] = named_unit(layout, column));
        let is_fleetsim = FLEETSIM_COLUMNS.iter().all(|name| layout.names().contains(name));
        self.otherwise = reading.time_unit.unwrap_or(if is_fleetsim { 1e-6 } else { 1.0 });
    }

    pub fn of(&self, column: usize) -> f64 {
        self.named[column].unwrap_or(self.otherwise)
    }

    pub fn is_named(&self, column: usize) -> bool {
        self.named[column].is_some()
    }

    /// The latest time that a row states.
    pub fn latest(&self, row: &Row<'_>) -> Option<f64> {
        let times = [SUBMIT, START, END].into_iter();
        times.filter_map(|column| row.instant(column, self.of(column)).ok()?).reduce(f64::max)
    }
}

/// The unit in a name such as `duration_s`, `Wall (ms)` or `submitTimeMs`.
fn named_unit(layout: &Layout, column: usize) -> Option<f64> {
    let name = layout.name_of(column);
    let words =
        name.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    let last_word = words.skip(1).last().map(str::to_lowercase);
    // Without a separator, a last `s` is more likely a plural.
    let is_joined = |unit: &str| {
        let folded = fold(name);
        unit != "s"
            && folded.strip_suffix(unit).and_then(|stem| JOB_LIST.column(stem)) == Some(column)
    };
    let is_named = |unit: &str| last_word.as_deref() == Some(unit) || is_joined(unit);
    NAMED_UNITS.into_iter().find(|(unit, _)| is_named(unit)).map(|(_, seconds)| seconds)
}

/// A row's time of submission, its seconds, and whether it is cut to the trace's end.
pub fn read(
    row: &Row<'_>,
    units: &TimeUnits,
    ends: Ends,
    mismatches: &mut Mismatches,
) -> Result<(f64, f64, bool), Fault> {
    let (submit, layout) = (submit_time(row, SUBMIT, units.of(SUBMIT))?, row.layout());
    let start = || match layout.has(START) {
        true => row.instant_after(START, units.of(START), Some(submit)),
        false => Ok(Some(submit)),
    };
    let stated = row.seconds(DURATION, units.of(DURATION))?;
    if stated.is_none() && layout.has(END) && row.text(END).is_empty() && ends.keeps_partial() {
        let seconds = start()?.zip(ends.end(None).ok()).map(|(start, end)| end - start);
        return Ok((submit, run_time(seconds)?, true));
    }
    let times = || {
        let start = start()?;
        Ok::<_, Fault>(start.zip(row.instant_after(END, units.of(END), start)?))
    };
    if !layout.has(DURATION) {
        let length = |(start, end)| mismatches.reversals.length(row, start, end);
        return Ok((submit, run_time(times()?.map(length))?, false));
    }
    let seconds = run_time(stated)?;
    if layout.has(START)
        && let Ok(Some((start, end))) = times()
    {
        mismatches.compare(row, seconds, end - start);
    }
    Ok((submit, seconds, false))
}

/// The rows whose times contradict each other.
#[derive(Default)]
pub struct Mismatches {
    reversals: Reversals,
    /// How many have a duration other than their end less their start, and the first of them.
    unequal: u64,
    first_unequal: Option<Problem>,
}

impl Mismatches {
    fn compare(&mut self, row: &Row<'_>, stated: f64, between: f64) {
        // Each of the times may have been rounded to a second.
        if (stated - between).abs() <= 1.0 {
            return;
        }
        self.unequal += 1;
        self.first_unequal.get_or_insert_with(|| {
            let [duration, start, end] = [DURATION, START, END].map(|at| row.layout().name_of(at));
            let message = format!(
                "`{duration}` is not `{end}` less `{start}`: here it is {stated} s, and that is {between} s"
            );
            row.locate(Problem::new(message).help(format!(
                "if it includes the wait, leave it unread with `ignore_columns = [{duration:?}]` (`--ignore-columns`)"
            )))
        });
    }

    pub fn warnings(self) -> impl Iterator<Item = Problem> {
        let note = format!("the stated duration is used; rows that differ: {}", self.unequal);
        let unequal = self.first_unequal.map(|problem| problem.note(note).warning());
        unequal.into_iter().chain(self.reversals.warning())
    }
}
