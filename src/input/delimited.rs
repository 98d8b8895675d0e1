//! Tables of text, read a row at a time, whatever their delimiter, header, title or number style.

mod date;
mod decoration;
mod fields;
mod head;
mod instants;
mod layout;
mod number;
mod shape;
mod zone;

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::lines::LONGEST_LINE;
use super::{Encoding, Lines, Problem, excerpt, parse_duration, parse_size};
pub use date::{DateOrder, parse_date};
pub use fields::Fields;
pub use head::Head;
pub use layout::Layout;
pub use number::DecimalMark;
use number::{Unread, parse_number};
pub use shape::{Shape, fold};
pub use zone::TimeZone;

/// What the user says about a table that cannot speak for itself.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Dialect {
    pub columns: Option<Columns>,
    /// The header's names of the columns to leave unread.
    pub ignored: Vec<String>,
    pub decimal: Option<DecimalMark>,
    pub dates: Option<DateOrder>,
    /// Of dates without an offset; UTC if absent.
    pub time_zone: Option<TimeZone>,
    pub encoding: Option<Encoding>,
}

impl Dialect {
    pub fn ignores(&self, name: &str) -> bool {
        self.ignored.iter().any(|ignored| fold(ignored) == fold(name))
    }

    pub fn has_serial_dates(&self) -> bool {
        self.dates == Some(DateOrder::Spreadsheet)
    }
}

/// Which column holds what.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "expected a list of names, or a table such as { submit = \"arrival\" }"
)]
pub enum Columns {
    /// The name of each column of a file that has no header.
    Listed(Vec<String>),
    /// For each of the format's columns, the name that it has in the file's header.
    Renamed(IndexMap<String, String>),
}

/// Why a row gives nothing.
#[derive(Debug)]
pub enum Fault {
    /// It is well formed, but left out for this reason.
    Skipped(&'static str),
    /// It cannot be read, as explained; the other rows may be fine.
    Malformed(String),
    /// Reading on could misread the whole file.
    Fatal(Problem),
}

impl From<Problem> for Fault {
    fn from(problem: Problem) -> Self {
        Self::Fatal(problem)
    }
}

/// A cursor over the rows of one file, without its title, header, comments and empty rows.
pub struct Rows {
    lines: Lines,
    path: PathBuf,
    layout: Layout,
    fields: Fields,
    /// Where this row starts.
    line: usize,
    /// Pairs of positions whose columns have one name, and so must agree.
    repeated_columns: Vec<(usize, usize)>,
    evidence: RefCell<instants::Evidence>,
    sums: Option<Box<decoration::Sums>>,
    /// A warning of the first row that is read although it is labelled as totals.
    kept_total: Option<Problem>,
}

impl Rows {
    pub fn open(path: &Path, layout: Layout) -> Result<Self, Problem> {
        Ok(Self {
            lines: Lines::open_as(path, layout.encoding)?,
            path: path.to_owned(),
            fields: Fields::new(layout.delimiter),
            line: 0,
            repeated_columns: layout.repeated_columns(),
            evidence: RefCell::default(),
            sums: None,
            kept_total: None,
            layout,
        })
    }

    /// Moves to the next row, if there is one.
    pub fn advance(&mut self) -> Result<bool, Problem> {
        loop {
            self.line = self.lines.number() + 1;
            let Some(text) = self.lines.next_line()? else {
                return Ok(false);
            };
            if self.line < self.layout.first_line {
                continue;
            }
            let is_marked = text.trim_start().starts_with(self.layout.comment_marks());
            if !self.fields.split(text) && !is_marked {
                let text = text.to_owned();
                self.read_to_closing_quote(text)?;
            }
            if !self.layout.ignores(&self.fields, is_marked) {
                return Ok(true);
            }
        }
    }

    fn read_to_closing_quote(&mut self, mut text: String) -> Result<(), Problem> {
        const MOST_LINES: usize = 200;
        for _ in 0..MOST_LINES {
            match self.lines.next_line()? {
                Some(more) if text.len() < LONGEST_LINE => {
                    text.extend(["\n", more]);
                    if more.contains('"') && self.fields.split(&text) {
                        return Ok(());
                    }
                }
                _ => break,
            }
        }
        Err(self
            .locate(Problem::new("a quote opens here and never closes").help("close or remove it")))
    }

    /// Places a problem at this row.
    pub fn locate(&self, problem: Problem) -> Problem {
        problem.in_file(&self.path).at_line(self.line)
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Whether the row has as many fields as it should, and one value for each column.
    pub fn check_width(&self) -> Result<(), Fault> {
        if !self.layout.admits(&self.fields) {
            let (found, wanted) = (self.fields.len(), self.layout.width);
            return Err(Fault::Malformed(format!("it has {found} fields, not {wanted}")));
        }
        for &(read, other) in &self.repeated_columns {
            let [first, second] = [read, other].map(|position| self.field(position));
            if first != second {
                let message = format!(
                    "the header has the column `{}` twice, and this row has `{}` in one and `{}` in the other",
                    self.layout.header[read],
                    excerpt(first),
                    excerpt(second)
                );
                return Err(Problem::new(message)
                    .help("rename or delete the duplicate that should not be read")
                    .into());
            }
        }
        Ok(())
    }

    /// The field at a position in the file.
    pub fn field(&self, position: usize) -> &str {
        self.fields.get(position)
    }

    /// The text in one of the shape's columns; empty if the file lacks that column.
    pub fn text(&self, column: usize) -> &str {
        self.layout.positions[column].map_or("", |position| self.fields.get(position))
    }

    /// Says that a column's text is not what it should be.
    pub fn malformed(&self, column: usize, wanted: &str) -> Fault {
        let (name, text) = (self.layout.name_of(column), excerpt(self.text(column)));
        Fault::Malformed(format!("`{name}` is `{text}`, not {wanted}"))
    }

    /// A finite number, or nothing if the field is empty.
    pub fn number(&self, column: usize) -> Result<Option<f64>, Fault> {
        self.number_or(column, "a number", |_| None)
    }

    /// A whole number that is not negative, exact to all 64 bits. `12.0` is one.
    pub fn whole(&self, column: usize) -> Result<Option<u64>, Fault> {
        if let Ok(number) = self.text(column).parse() {
            return Ok(Some(number));
        }
        match self.number(column)? {
            Some(number) if number < 0.0 || number.fract() != 0.0 => {
                Err(self.malformed(column, "a whole number"))
            }
            number => Ok(number.map(|number| number as u64)),
        }
    }

    /// Seconds, from a duration with units, or from a bare number of `unit` seconds.
    pub fn seconds(&self, column: usize, unit: f64) -> Result<Option<f64>, Fault> {
        let spelled = |text: &str| Some(parse_duration(text).ok()? as f64 / 1e6 / unit);
        Ok(self.number_or(column, "a duration", spelled)?.map(|number| number * unit))
    }

    /// Megabytes, from a size with a unit, or from a bare number of `unit` megabytes.
    pub fn megabytes(&self, column: usize, unit: f64) -> Result<Option<f64>, Fault> {
        let spelled = |text: &str| Some(parse_size(text).ok()? / unit);
        Ok(self.number_or(column, "a size", spelled)?.map(|number| number * unit))
    }

    fn number_or(
        &self,
        column: usize,
        wanted: &str,
        spelled: impl Fn(&str) -> Option<f64>,
    ) -> Result<Option<f64>, Fault> {
        let text = self.text(column);
        if text.is_empty() {
            return Ok(None);
        }
        match parse_number(text, self.layout.decimal) {
            Ok(number) => Ok(Some(number)),
            Err(Unread::NotANumber) => {
                spelled(text).map(Some).ok_or_else(|| self.malformed(column, wanted))
            }
            Err(Unread::Ambiguous) => {
                let name = self.layout.name_of(column);
                let message =
                    format!("`{name}` is `{text}`, whose mark could set off decimals or thousands");
                Err(Problem::new(message)
                    .help("name the decimal mark with `decimal = \"point\"` or `\"comma\"` (`--decimal`)")
                    .into())
            }
        }
    }
}

#[cfg(test)]
mod tests;
