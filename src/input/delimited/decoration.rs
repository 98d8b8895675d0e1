//! Rows that people add to a table, and that are no data: units and totals.

use super::number::parse_number;
use super::{DecimalMark, Rows};
use crate::input::Problem;

/// The sum of each of the shape's columns. It reads the file behind the main cursor, so that only
/// a file that may have totals pays for them.
pub(super) struct Sums {
    rows: Rows,
    columns: Vec<f64>,
}

impl Sums {
    fn add_row(&mut self) {
        for (column, sum) in self.columns.iter_mut().enumerate() {
            *sum += self.rows.summand(column).unwrap_or(0.0);
        }
    }
}

impl Rows {
    /// A warning if the row holds units or totals.
    pub fn decoration(&mut self) -> Option<Problem> {
        let is_below_header = self.line == self.layout.first_line && !self.layout.is_positional();
        let problem = if self.has_label_of_totals() && self.holds_totals() {
            Problem::new("this row is taken for totals, and ignored")
        } else if is_below_header
            && !self.fields.iter().any(|field| field.contains(char::is_numeric))
        {
            Problem::new("this row is taken for units, and ignored")
                .help("in a plain CSV, set units other than seconds and megabytes with `time_unit` and `size_unit`")
        } else {
            return None;
        };
        Some(self.locate(problem).warning())
    }

    fn has_label_of_totals(&self) -> bool {
        let label = self.fields.get(0).trim_end_matches(':');
        ["total", "totals", "grand total"].iter().any(|known| label.eq_ignore_ascii_case(known))
    }

    /// A job may be named `total` too. It has what a row needs, and not only the sums of those above.
    fn holds_totals(&mut self) -> bool {
        let is_empty = |column: &usize| self.text(*column).is_empty();
        let lacks_value = self
            .layout
            .shape
            .required
            .iter()
            .any(|group| !group.is_empty() && group.iter().all(is_empty));
        if lacks_value || !self.layout.admits(&self.fields) {
            return true;
        }
        let Some(mut sums) = self.sums_above() else {
            return false;
        };
        let holds_sums = sums.columns.iter().enumerate().all(|(column, sum)| {
            // Spreadsheets round what they show.
            let is_sum = |number: f64| (number - sum).abs() <= sum.abs() * 1e-3;
            self.layout.positions[column] == Some(0)
                || self.text(column).is_empty()
                || self.summand(column).is_some_and(is_sum)
        });
        if !holds_sums {
            sums.add_row();
        }
        self.sums = Some(sums);
        if !holds_sums && self.kept_total.is_none() {
            let problem = Problem::new(
                "this row is labelled as totals, but does not hold the sums of those above",
            )
            .help("it is read like any other row; delete it if it is no data");
            self.kept_total = Some(self.locate(problem).warning());
        }
        holds_sums
    }

    /// Nothing if the file cannot be read again, which the main cursor would report.
    fn sums_above(&mut self) -> Option<Box<Sums>> {
        let mut sums = self.sums.take().or_else(|| {
            let rows = Self::open(&self.path, self.layout.clone()).ok()?;
            Some(Box::new(Sums { rows, columns: vec![0.0; self.layout.positions.len()] }))
        })?;
        while sums.rows.advance().ok()? && sums.rows.line < self.line {
            sums.add_row();
        }
        Some(sums)
    }

    fn summand(&self, column: usize) -> Option<f64> {
        parse_number(self.text(column), self.layout.decimal.or(Some(DecimalMark::Point))).ok()
    }
}
