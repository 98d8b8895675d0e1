//! The account of what became of a file's rows.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use crate::input::Problem;
use crate::input::delimited::Fault;

/// How many, by reason.
#[derive(Clone, Debug, Default)]
pub struct Counts(BTreeMap<&'static str, u64>);

impl Counts {
    pub fn add(&mut self, reason: &'static str, count: u64) {
        if count > 0 {
            *self.0.entry(reason).or_default() += count;
        }
    }

    pub fn remove(&mut self, reason: &str) {
        self.0.remove(reason);
    }

    pub fn get(&self, reason: &str) -> u64 {
        self.0.get(reason).copied().unwrap_or_default()
    }

    pub fn to_json(&self) -> Value {
        json!(self.0)
    }

    /// As in `8 no_runtime, 1 malformed`.
    pub fn to_words(&self) -> String {
        let counts: Vec<_> =
            self.0.iter().map(|(reason, count)| format!("{count} {reason}")).collect();
        counts.join(", ")
    }
}

/// A sum that keeps what rounding drops (Neumaier's), so that the order of rows hardly shows.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sum {
    sum: f64,
    lost: f64,
}

impl Sum {
    pub fn add(&mut self, value: f64) {
        let sum = self.sum + value;
        self.lost += if self.sum.abs() >= value.abs() {
            (self.sum - sum) + value
        } else {
            (value - sum) + self.sum
        };
        self.sum = sum;
    }

    pub fn get(self) -> f64 {
        self.sum + self.lost
    }
}

/// A figure to six decimals, and without a point if it is whole.
pub fn rounded(number: f64) -> Value {
    let number: f64 = format!("{number:.6}").parse().unwrap_or(number);
    if number.fract() == 0.0 && number.abs() < 9e15 { json!(number as i64) } else { json!(number) }
}

/// What became of the rows.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    pub rows: u64,
    pub skipped: Counts,
    pub altered: Counts,
    /// Figures that only some formats have.
    pub extras: Map<String, Value>,
    pub warnings: Vec<Problem>,
    first_malformed: Option<Problem>,
}

impl Tally {
    /// Counts one row, and how it ended. `locate` places a problem at it.
    pub fn count_row(
        &mut self,
        outcome: Result<(), Fault>,
        locate: impl Fn(Problem) -> Problem,
    ) -> Result<(), Problem> {
        self.rows += 1;
        self.count_fault(outcome, locate)
    }

    /// Counts what went wrong with something whose rows are already counted.
    pub fn count_fault(
        &mut self,
        outcome: Result<(), Fault>,
        locate: impl Fn(Problem) -> Problem,
    ) -> Result<(), Problem> {
        match outcome {
            Ok(()) => {}
            Err(Fault::Skipped(reason)) => self.skipped.add(reason, 1),
            Err(Fault::Fatal(problem)) => return Err(locate(problem)),
            Err(Fault::Malformed(why)) => {
                self.skipped.add("malformed", 1);
                let problem = || locate(Problem::new(format!("this row cannot be read: {why}")));
                self.first_malformed.get_or_insert_with(problem);
            }
        }
        Ok(())
    }

    /// Keeps the first few, so that a file full of one fault does not bury the rest.
    pub fn warn(&mut self, warning: Problem) {
        const MOST_WARNINGS: usize = 20;
        if self.warnings.len() < MOST_WARNINGS {
            self.warnings.push(warning);
        }
    }

    pub fn set_extra(&mut self, name: &str, value: impl Into<Value>) {
        self.extras.insert(name.into(), value.into());
    }

    /// Points at the first malformed row: with a warning, or an error if no row was any better.
    pub fn close(&mut self) -> Result<(), Problem> {
        let Some(problem) = self.first_malformed.take() else {
            return Ok(());
        };
        let (count, rows) = (self.skipped.get("malformed"), self.rows);
        if count == rows {
            return Err(problem.help("nor can any other row; check the format and the columns"));
        }
        let help = format!("such rows are skipped as `malformed`: {count} of {rows}");
        self.warnings.push(problem.help(help).warning());
        Ok(())
    }
}
