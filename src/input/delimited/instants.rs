//! The instants in a file's rows, and what they show when taken together.

use std::collections::BTreeMap;

use jiff::tz::{AmbiguousOffset, Offset};

use super::date::Written;
use super::{DateOrder, Fault, Rows};
use crate::input::{Problem, excerpt};

/// What the instants read so far have shown.
#[derive(Default)]
pub(super) struct Evidence {
    /// The order of day and month, and the line that first showed it.
    order: Option<(DateOrder, usize)>,
    /// For each column of bare numbers, a refusal for as long as all of them spell dates.
    compact: BTreeMap<usize, Option<Problem>>,
    /// Warnings of the first time that the zone's clocks show twice, and the first that they skip.
    repeated: Option<Problem>,
    skipped: Option<Problem>,
}

impl Rows {
    /// Unix seconds from a date, or else what [`Rows::seconds`] gives. A time that the zone's
    /// clocks show twice is the earlier of the two.
    pub fn instant(&self, column: usize, unit: f64) -> Result<Option<f64>, Fault> {
        self.instant_after(column, unit, None)
    }

    /// The same for an instant that cannot precede another, as an end cannot precede its start:
    /// a time that the clocks show twice is the later of the two if the earlier is too early.
    pub fn instant_after(
        &self,
        column: usize,
        unit: f64,
        earliest: Option<f64>,
    ) -> Result<Option<f64>, Fault> {
        let text = self.text(column);
        let no_date = || self.malformed(column, "a date");
        let written = match (Written::parse(text, self.layout.dates)?, self.layout.dates) {
            (Some(written), _) => written,
            _ if text.is_empty() => return Ok(None),
            (None, Some(DateOrder::Spreadsheet)) => {
                let days = self.number_or(column, "a date", |_| None)?;
                days.and_then(Written::from_serial).ok_or_else(no_date)?
            }
            (None, Some(DateOrder::Compact)) => Written::from_compact(text).ok_or_else(no_date)?,
            (None, _) => return self.bare_instant(column, unit),
        };
        self.check_order(column, written.order)?;
        Ok(Some(written.seconds_at(self.offset_of(column, &written, earliest))))
    }

    /// The warnings about the file as a whole, once its rows are read. It is refused if its times
    /// look like dates such as 20240301, unless the user has said what bare times count in.
    pub fn finish(&self, has_time_unit: bool) -> Result<Vec<Problem>, Problem> {
        let Evidence { compact, repeated, skipped, .. } = self.evidence.take();
        match compact.into_values().flatten().next() {
            Some(refusal) if !has_time_unit => Err(refusal),
            _ => Ok([self.lines.doubt(), self.kept_total.clone(), repeated, skipped]
                .into_iter()
                .flatten()
                .collect()),
        }
    }

    fn bare_instant(&self, column: usize, unit: f64) -> Result<Option<f64>, Fault> {
        let seconds = self.seconds(column, unit).map_err(|fault| match fault {
            Fault::Malformed(_) => self.malformed(column, "a date or a time"),
            other => other,
        })?;
        // A negative number stands for an unknown time.
        if seconds >= Some(0.0) {
            let (text, mut evidence) = (self.text(column), self.evidence.borrow_mut());
            let refusal = evidence.compact.entry(column).or_insert_with(|| {
                let problem = Problem::new(format!("times such as `{text}` could be seconds, or dates without separators"));
                Some(self.locate(problem.help(
                    "say which with `dates = \"compact\"` (`--dates`) or `time_unit = \"1s\"` (`--time-unit`)",
                )))
            });
            refusal.take_if(|_| Written::from_compact(text).is_none());
        }
        Ok(seconds)
    }

    fn check_order(&self, column: usize, shown: Option<DateOrder>) -> Result<(), Problem> {
        let Some(shown) = shown else {
            return Ok(());
        };
        let (first, line) = *self.evidence.borrow_mut().order.get_or_insert((shown, self.line));
        if first == shown {
            return Ok(());
        }
        let leading = |order| if order == DateOrder::DayFirst { "day" } else { "month" };
        let message = format!(
            "in `{}` the {} comes first, but on line {line} the {} does",
            excerpt(self.text(column)),
            leading(shown),
            leading(first)
        );
        Err(Problem::new(message)
            .help("write all dates of a file in one order, best as 2024-01-31"))
    }

    fn offset_of(&self, column: usize, written: &Written, earliest: Option<f64>) -> Offset {
        let (None, Some(zone)) = (written.offset, &self.layout.time_zone) else {
            return written.offset.unwrap_or(Offset::UTC);
        };
        let warning = |what: &str, help: &str| {
            let problem = Problem::new(format!("`{}` {what}", excerpt(self.text(column))));
            self.locate(problem.help(help)).warning()
        };
        let mut evidence = self.evidence.borrow_mut();
        match zone.offset_at(written.clock) {
            AmbiguousOffset::Unambiguous { offset } => offset,
            AmbiguousOffset::Fold { before, after }
                if Some(written.seconds_at(before)) < earliest =>
            {
                after
            }
            AmbiguousOffset::Fold { before, .. } => {
                evidence.repeated.get_or_insert_with(|| warning(
                    "occurs twice in this time zone, as the clocks go back",
                    "such a time is read as the earlier one, unless its row rules that out; times in UTC leave no doubt",
                ));
                before
            }
            AmbiguousOffset::Gap { before, .. } => {
                evidence.skipped.get_or_insert_with(|| warning(
                    "does not occur in this time zone, as the clocks go forward",
                    "check `time_zone`; such a time is read as if the clocks had not changed yet",
                ));
                before
            }
        }
    }
}
