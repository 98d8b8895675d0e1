//! Working out from the start of a file where its table is and how it is written.

use std::io::Read;
use std::path::Path;

use super::number::mark_shown_by;
use super::shape::{DELIMITERS, Shape};
use super::{Columns, DecimalMark, Dialect, Fields, Layout};
use crate::input::{Problem, Text, unreadable};

const HEAD_BYTES: usize = 1 << 18;
/// How many lines with content may stand above the table.
const SEARCHED_LINES: usize = 60;

/// The start of a file.
pub struct Head {
    text: String,
    is_whole: bool,
}

/// A line that is nearly the header of some shape.
pub struct NearHeader {
    pub line: usize,
    /// How many of the shape's columns it has.
    pub found: usize,
    /// What it needs besides, each in words.
    pub lacking: Vec<String>,
}

impl Head {
    pub fn read(path: &Path) -> Result<Self, Problem> {
        Self::read_as(path, &Dialect::default())
    }

    /// The same in the encoding that the dialect names, if any.
    pub fn read_as(path: &Path, dialect: &Dialect) -> Result<Self, Problem> {
        let mut bytes = Vec::new();
        let mut text = Text::open(path, dialect.encoding)?.take(HEAD_BYTES as u64);
        text.read_to_end(&mut bytes).map_err(|error| unreadable(path, &error))?;
        // The cut may fall inside a character.
        let text = String::from_utf8_lossy(&bytes).replace("\r\n", "\n").replace('\r', "\n");
        Ok(Self { text, is_whole: bytes.len() < HEAD_BYTES })
    }

    /// Its text, with LF at the end of each line.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether the whole file holds nothing but blanks and comments.
    pub fn is_empty(&self) -> bool {
        self.is_whole
            && self
                .text
                .lines()
                .all(|line| line.trim_start().chars().next().is_none_or(|mark| ";#".contains(mark)))
    }

    /// The whole lines that have content, with their numbers.
    fn lines(&self, is_log: bool) -> impl Iterator<Item = (usize, &str)> {
        let end = if self.is_whole { self.text.len() } else { self.text.rfind('\n').unwrap_or(0) };
        (1..).zip(self.text[..end].lines()).filter(move |(_, line)| {
            let line = line.trim_start();
            !(line.is_empty() || (is_log && line.starts_with([';', '#'])))
        })
    }

    /// Each line that could start the table, split in each way that gives several fields.
    fn splits(&self, shape: &Shape) -> impl Iterator<Item = (usize, u8, Fields)> {
        self.lines(shape.is_log).take(SEARCHED_LINES).flat_map(|(number, line)| {
            shape.delimiters().filter_map(move |delimiter| {
                let mut fields = Fields::new(delimiter);
                fields.split(line);
                (fields.len() > 1).then_some((number, delimiter, fields))
            })
        })
    }

    /// Finds a table of this shape: by the columns given, else by its header, else by its rows.
    pub fn layout(&self, shape: &'static Shape, dialect: &Dialect) -> Option<Layout> {
        let layout = |first_line, delimiter, width, positions, header| Layout {
            shape,
            delimiter,
            first_line,
            width,
            positions,
            header,
            decimal: None,
            dates: dialect.dates,
            time_zone: dialect.time_zone.clone(),
            encoding: dialect.encoding,
        };
        let named = |header: &[String]| {
            Some(shape.positions_in(header, dialect))
                .filter(|positions| shape.lacking(positions).is_empty())
        };
        let found = if let Some(Columns::Listed(names)) = &dialect.columns {
            let positions = named(names)?;
            let has_width = |fields: &Fields| fields.len_down_to(names.len()) == names.len();
            let (line, delimiter, fields) =
                self.splits(shape).find(|(_, _, fields)| has_width(fields))?;
            layout(
                self.first_row(shape, delimiter, line),
                delimiter,
                fields.len(),
                positions,
                names.clone(),
            )
        } else {
            self.splits(shape).find_map(|(line, delimiter, fields)| {
                if shape.fits.is_some_and(|fits| fits(&fields)) {
                    let count = shape.columns.len();
                    let width = if shape.is_log { count } else { fields.len() };
                    let first_line = self.first_row(shape, delimiter, line);
                    return Some(layout(
                        first_line,
                        delimiter,
                        width,
                        (0..count)
                            .map(|position| Some(position).filter(|_| position < width))
                            .collect(),
                        Vec::new(),
                    ));
                }
                let header: Vec<String> = fields.iter().map(str::to_owned).collect();
                Some(layout(line + 1, delimiter, header.len(), named(&header)?, header))
            })?
        };
        Some(self.adapt(found, dialect))
    }

    /// The layout of a later part that has no header of its own, if its rows have the same width.
    pub fn continuing(&self, previous: &Layout) -> Option<Layout> {
        let mut splits = self.splits(previous.shape).take(DELIMITERS.len());
        let is_row = |fields: &Fields| {
            previous.admits(fields) && (0..fields.len()).any(|at| fields.is_number(at))
        };
        let continues =
            splits.any(|(_, delimiter, fields)| delimiter == previous.delimiter && is_row(&fields));
        continues.then(|| Layout { first_line: 1, ..previous.clone() })
    }

    /// The header that comes nearest to being this shape's, if it lacks something.
    pub fn nearest_header(&self, shape: &Shape, dialect: &Dialect) -> Option<NearHeader> {
        let candidates = self.splits(shape).map(|(line, _, fields)| {
            let header: Vec<String> = match &dialect.columns {
                Some(Columns::Listed(names)) => names.clone(),
                _ => fields.iter().map(str::to_owned).collect(),
            };
            (line, shape.positions_in(&header, dialect))
        });
        let (line, positions) =
            candidates.min_by_key(|(_, found)| found.iter().filter(|at| at.is_none()).count())?;
        let names = |group: &&[usize]| {
            let names: Vec<_> =
                group.iter().map(|column| format!("`{}`", shape.columns[*column][0])).collect();
            names.join(" or ")
        };
        let lacking: Vec<_> = shape.lacking(&positions).iter().map(names).collect();
        let found = positions.iter().flatten().count();
        (found >= 2 && !lacking.is_empty()).then_some(NearHeader { line, found, lacking })
    }

    /// Damaged rows above the first good one are rows all the same; titles and headers are not.
    fn first_row(&self, shape: &Shape, delimiter: u8, first_good: usize) -> usize {
        let mut fields = Fields::new(delimiter);
        let mut above = self.lines(shape.is_log).take_while(|(number, _)| *number < first_good);
        let damaged = above.find(|(_, line)| {
            fields.split(line);
            let numbers = (0..fields.len()).filter(|position| fields.is_number(*position)).count();
            numbers >= 2 && numbers * 3 >= fields.len()
        });
        damaged.map_or(first_good, |(number, _)| number)
    }

    /// Settles the decimal mark, by the numbers that can be read in one way only.
    fn adapt(&self, mut layout: Layout, dialect: &Dialect) -> Layout {
        let (mut fields, mut points, mut commas) = (Fields::new(layout.delimiter), false, false);
        let mut has_comma = false;
        for (_, line) in
            self.lines(layout.shape.is_log).filter(|(number, _)| *number >= layout.first_line)
        {
            fields.split(line);
            for field in layout.positions.iter().flatten().map(|position| fields.get(*position)) {
                let mark = mark_shown_by(field);
                points |= mark == Some(DecimalMark::Point);
                commas |= mark == Some(DecimalMark::Comma);
                has_comma |= field.contains(',') && super::number::is_number(field);
            }
        }
        layout.decimal = dialect.decimal.or(match (points, commas) {
            (true, false) => Some(DecimalMark::Point),
            (false, true) if layout.delimiter != b'|' => Some(DecimalMark::Comma),
            // Semicolons are what spreadsheets use where the comma is the decimal mark.
            (false, false) if layout.delimiter != b';' && !has_comma => Some(DecimalMark::Point),
            _ => None,
        });
        layout
    }
}
