//! How one file holds a table.

use super::shape::{Shape, fold};
use super::{DateOrder, DecimalMark, Fields, TimeZone};
use crate::input::Encoding;

/// Parts of names that give a column of resources away.
const STEMS: [(&str, &str); 5] =
    [("cpu", "cpus"), ("gpu", "gpus"), ("mem", "mem"), ("rss", "mem"), ("disk", "disk")];

/// Where the rows start, how they are split, and where each column is.
#[derive(Clone, Debug)]
pub struct Layout {
    pub(super) shape: &'static Shape,
    pub(super) delimiter: u8,
    pub(super) first_line: usize,
    pub(super) width: usize,
    /// Where each of the shape's columns is.
    pub(super) positions: Vec<Option<usize>>,
    /// As written; empty if there is none.
    pub(super) header: Vec<String>,
    pub(super) decimal: Option<DecimalMark>,
    pub(super) dates: Option<DateOrder>,
    pub(super) time_zone: Option<TimeZone>,
    pub(super) encoding: Option<Encoding>,
}

impl Layout {
    /// Whether the file has one of the shape's columns.
    pub fn has(&self, column: usize) -> bool {
        self.positions[column].is_some()
    }

    /// Whether the columns are known only by their order.
    pub fn is_positional(&self) -> bool {
        self.header.is_empty()
    }

    /// The position of a column of the file, by its name there or in the shape.
    pub fn position(&self, name: &str) -> Option<usize> {
        let known = self.shape.column(name).and_then(|column| self.positions[column]);
        known.or_else(|| self.header.iter().position(|found| fold(found) == fold(name)))
    }

    /// The names that [`Layout::position`] knows.
    pub fn names(&self) -> Vec<&str> {
        match self.is_positional() {
            true => self.shape.names().take(self.width).collect(),
            false => {
                self.header.iter().map(String::as_str).filter(|name| !name.is_empty()).collect()
            }
        }
    }

    /// The positions and names of the columns that are none of the shape's.
    pub fn other_columns(&self) -> impl Iterator<Item = (usize, &str)> {
        let all = self.header.iter().map(String::as_str).enumerate();
        all.filter(|(position, name)| {
            !name.is_empty() && !self.positions.contains(&Some(*position))
        })
    }

    /// Other columns that are named much as one of the shape's that the file lacks, as
    /// `mem (GB)` and `ReqMem` are, each with that column's name.
    pub fn near_misses(&self) -> impl Iterator<Item = (&str, &'static str)> {
        self.other_columns().filter_map(|(_, name)| {
            let by_stem = || {
                let (_, ours) = STEMS.iter().find(|(stem, _)| fold(name).contains(stem))?;
                self.shape.column(ours)
            };
            let first_word = name.split(['(', '[', '（', '_', ' ']).next()?;
            let column = self.shape.column(first_word).or_else(by_stem)?;
            (!self.has(column)).then(|| (name, self.shape.columns[column][0]))
        })
    }

    /// The position of each column that is read, with that of every other of the same name.
    pub(super) fn repeated_columns(&self) -> Vec<(usize, usize)> {
        let repeats = |read: usize| {
            let is_same =
                move |name| self.header.get(read).is_some_and(|own| own.eq_ignore_ascii_case(name));
            self.other_columns()
                .filter(move |(_, name)| is_same(name))
                .map(move |(other, _)| (read, other))
        };
        self.positions.iter().flatten().copied().flat_map(repeats).collect()
    }

    /// What the file calls one of the shape's columns.
    pub fn name_of(&self, column: usize) -> &str {
        let written = self.positions[column].and_then(|position| self.header.get(position));
        written.map_or(self.shape.columns[column][0], String::as_str)
    }

    pub(super) fn comment_marks(&self) -> &'static [char] {
        if self.shape.is_log { &['#', ';'] } else { &['#'] }
    }

    pub(super) fn admits(&self, fields: &Fields) -> bool {
        fields.len() == self.width || (self.shape.is_log && fields.len() > self.width)
    }

    /// Whether a line is empty, a comment, a code fence or the header once more.
    pub(super) fn ignores(&self, fields: &Fields, has_comment_mark: bool) -> bool {
        let is_header = || {
            fields.iter().zip(&self.header).all(|(field, name)| field.eq_ignore_ascii_case(name))
        };
        // Slurm does not quote line breaks, so there a short line is the rest of a broken row.
        let is_fragment = self.delimiter == b'|'
            && !self.admits(fields)
            && (has_comment_mark || fields.len() > 1);
        let is_comment = has_comment_mark && (self.shape.is_log || !self.admits(fields));
        (!is_fragment && (is_comment || fields.iter().all(str::is_empty)))
            || (fields.len() == 1 && fields.get(0).starts_with("```"))
            || (!self.is_positional() && self.admits(fields) && is_header())
    }
}
