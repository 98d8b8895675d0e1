//! Noticing the columns of numbers that nothing reads, so that none is dropped in silence.

use indexmap::IndexMap;

use super::Source;
use crate::input::delimited::{Layout, Rows, fold};
use crate::input::{Problem, excerpt};
use crate::workload::formats::Content;

/// A column is judged by so many of its values.
const JUDGED_VALUES: u32 = 100;

pub struct UnreadColumns<'a> {
    source: &'a Source,
    /// By folded name, over all files.
    columns: IndexMap<String, Column>,
    /// For each column still to be judged, its position in this file and its index in `columns`.
    watched: Vec<(usize, usize)>,
    lacks_cpus: bool,
}

#[derive(Default)]
struct Column {
    name: String,
    values: u32,
    numbers: u32,
}

impl<'a> UnreadColumns<'a> {
    pub fn new(source: &'a Source) -> Self {
        Self { source, columns: IndexMap::new(), watched: Vec::new(), lacks_cpus: false }
    }

    /// `is_named` says whether the scenario splits by, or keeps, the column at a position.
    pub fn begin_file(&mut self, layout: &Layout, is_named: impl Fn(usize) -> bool) {
        let (format, dialect) = (self.source.format, &self.source.reading.dialect);
        self.watched.clear();
        // The other columns of a machine table are attributes.
        if !format.names_unread_columns || format.content() == Content::Machines {
            return;
        }
        // In a plain table these have a warning of their own.
        let near: IndexMap<_, _> = layout.near_misses().filter(|_| format.has_free_units).collect();
        self.lacks_cpus = format.has_free_units
            && layout.position("cpus").is_none()
            && near.values().all(|ours| *ours != "cpus");
        for (position, name) in layout.other_columns() {
            if !is_named(position) && !near.contains_key(name) && !dialect.ignores(name) {
                let entry = self.columns.entry(fold(name));
                self.watched.push((position, entry.index()));
                entry.or_insert_with(|| Column { name: name.into(), ..Column::default() });
            }
        }
    }

    pub fn see(&mut self, row: &Rows) {
        self.watched.retain(|(position, index)| {
            let (text, column) = (row.field(*position), &mut self.columns[*index]);
            // Published traces write -1 for what they do not know.
            if !["", "-1", "[]"].contains(&text) {
                column.values += 1;
                column.numbers += u32::from(is_numeric(text));
            }
            column.values < JUDGED_VALUES
        });
    }

    /// One warning that names every column whose values are mostly numbers.
    pub fn warning(&self) -> Option<Problem> {
        let numeric = self.columns.values().filter(|column| column.numbers * 2 > column.values);
        let names: Vec<_> = numeric.map(|column| excerpt(&column.name)).collect();
        if names.is_empty() {
            return None;
        }
        let unread = format!("these columns of numbers are not read: `{}`", names.join("`, `"));
        let silence = "list them in `ignore_columns` (`--ignore-columns`)";
        let example = if let [only] = &names[..] { only } else { "NAME" };
        let problem = if self.lacks_cpus {
            Problem::new(
                "there is no column `cpus`, so each task gets 1 unless the scenario says otherwise",
            )
            .note(unread)
            .help(format!(
                "if one holds the cpus, name it, as in `columns = {{ cpus = \"{example}\" }}`; else {silence}"
            ))
        } else if self.source.format.has_free_units {
            Problem::new(unread).help(format!(
                "if one is needed, say what it holds, as in `columns = {{ tasks = \"{example}\" }}`; else {silence}"
            ))
        } else {
            Problem::new(unread).help(format!("if the replay does not need them, {silence}"))
        };
        Some(problem.warning())
    }
}

/// Whether a value is a number, or a list of numbers such as the ids of a job's parents.
fn is_numeric(text: &str) -> bool {
    let mut items = text.split([' ', ',', ';', '&', '[', ']']).filter(|item| !item.is_empty());
    let is_number = |item: &str| item.parse::<f64>().is_ok_and(f64::is_finite);
    items.next().is_some_and(is_number) && items.all(is_number)
}
