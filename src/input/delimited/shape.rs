//! What a kind of table looks like, whichever file holds it.

use super::fields::{BLANKS, Fields};
use super::{Columns, Dialect};

pub(super) const DELIMITERS: [u8; 4] = *b",;\t|";

/// The columns of a kind of table.
#[derive(Debug)]
pub struct Shape {
    /// Each column's names, the usual one first, in the order of a file without a header.
    pub columns: &'static [&'static [&'static str]],
    /// A header is this table's if it has one column of each of these groups.
    pub required: &'static [&'static [usize]],
    /// Whether a row of a file without a header is one of this table's.
    pub fits: Option<fn(&Fields) -> bool>,
    /// Whether it is a log: blanks between fields, `;` before comments, and extra fields ignored.
    pub is_log: bool,
}

/// A column's name without case, blanks and punctuation.
pub fn fold(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

impl Shape {
    /// The column that has this name.
    pub fn column(&self, name: &str) -> Option<usize> {
        let name = fold(name);
        self.columns.iter().position(|names| names.iter().any(|known| fold(known) == name))
    }

    /// The usual name of each column.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.columns.iter().map(|names| names[0])
    }

    /// Where a header has each column.
    pub(super) fn positions_in(&self, header: &[String], dialect: &Dialect) -> Vec<Option<usize>> {
        let folded: Vec<String> = header.iter().map(|name| fold(name)).collect();
        // Of `cpu%` and `cpu`, the one that is spelled alike is meant.
        let find = |name: &str| {
            let (alike, name) =
                (header.iter().position(|found| found.eq_ignore_ascii_case(name)), fold(name));
            let position = alike.or_else(|| folded.iter().position(|found| *found == name));
            position.filter(|_| !dialect.ignores(&name))
        };
        let renamed: Vec<_> = match &dialect.columns {
            Some(Columns::Renamed(names)) => {
                names.iter().map(|(ours, theirs)| (self.column(ours), find(theirs))).collect()
            }
            _ => Vec::new(),
        };
        let is_free = |position: &usize| renamed.iter().all(|(_, taken)| *taken != Some(*position));
        let position = |(column, names): (usize, &&[&str])| match renamed
            .iter()
            .find(|(ours, _)| *ours == Some(column))
        {
            Some((_, position)) => *position,
            None => names.iter().find_map(|name| find(name).filter(is_free)),
        };
        self.columns.iter().enumerate().map(position).collect()
    }

    /// The required groups of which no column is present.
    pub(super) fn lacking(&self, positions: &[Option<usize>]) -> Vec<&'static [usize]> {
        let is_lacking = |group: &&[usize]| group.iter().all(|column| positions[*column].is_none());
        self.required.iter().copied().filter(is_lacking).collect()
    }

    pub(super) fn delimiters(&self) -> impl Iterator<Item = u8> {
        self.is_log.then_some(BLANKS).into_iter().chain(DELIMITERS)
    }
}
