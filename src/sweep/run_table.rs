//! Reading `runs.csv` or `failures.csv` back, and picking runs by their values.

use std::path::Path;

use csv::StringRecord;
use indexmap::IndexSet;

use super::grid::find_label;
use crate::input::{Problem, join_path, split_assignment, split_path};
use crate::results::plain_text;

/// A table whose columns are the axes, `seed`, and then any others.
#[derive(Default)]
pub struct RunTable {
    pub header: Vec<String>,
    /// Each with its seed.
    pub rows: Vec<(u64, StringRecord)>,
    axis_count: usize,
}

impl RunTable {
    pub fn read(path: &Path) -> Result<Self, Problem> {
        Self::read_columns(path, |_| true)
    }

    /// Keeps only those of the columns after `seed` that pass the test.
    pub fn read_columns(path: &Path, is_wanted: impl Fn(&str) -> bool) -> Result<Self, Problem> {
        let unreadable = |error| Problem::io("read", path, &error);
        let damaged = || {
            let problem = Problem::new("this table is not as offersim wrote it");
            problem.in_file(path).help("run the sweep again")
        };
        let mut reader = csv::Reader::from_path(path).map_err(unreadable)?;
        let names = reader.headers().map_err(unreadable)?.iter().map(plain_text);
        let names: Vec<String> = names.map(String::from).collect();
        let axis_count = names.iter().position(|name| name == "seed").ok_or_else(damaged)?;
        let kept =
            (0..names.len()).filter(|column| *column <= axis_count || is_wanted(&names[*column]));
        let kept: Vec<usize> = kept.collect();
        let mut rows = Vec::new();
        for row in reader.records() {
            let row = row.map_err(unreadable)?;
            let seed = row[axis_count].parse().map_err(|_| damaged())?;
            rows.push((seed, kept.iter().map(|column| &row[*column]).collect()));
        }
        let header = kept.iter().map(|column| names[*column].clone()).collect();
        Ok(Self { header, rows, axis_count })
    }

    /// The varied paths.
    pub fn axes(&self) -> &[String] {
        &self.header[..self.axis_count]
    }

    /// A row's value of each varied path.
    pub fn cell<'a>(
        &'a self,
        row: &'a StringRecord,
    ) -> impl Iterator<Item = (&'a String, &'a str)> {
        self.axes().iter().zip(row.iter().map(plain_text))
    }

    /// Keeps the rows that have each `PATH=VALUE`.
    pub fn keep_matching(&mut self, choices: &[String]) -> Result<(), Problem> {
        for choice in choices {
            let (path, value) = split_assignment(choice).ok_or_else(|| {
                Problem::new(format!("`{choice}` has no value")).help("write PATH=VALUE")
            })?;
            let path = split_path(path).map(join_path).map_err(Problem::new)?;
            let column = self.axes().iter().position(|axis| *axis == path).ok_or_else(|| {
                Problem::new(format!("`{path}` is not varied in this sweep"))
                    .suggest(&path, self.axes().iter().map(String::as_str))
            })?;
            let labels = self.labels(column);
            let label = labels[find_label(&path, &labels, value)?].to_owned();
            self.rows.retain(|(_, row)| plain_text(&row[column]) == label);
        }
        Ok(())
    }

    /// The first path in which the rows still differ, with two of its values.
    pub fn open_axis(&self) -> Option<(&str, [&str; 2])> {
        self.axes()
            .iter()
            .enumerate()
            .find_map(|(column, axis)| Some((axis.as_str(), *self.labels(column).first_chunk()?)))
    }

    fn labels(&self, column: usize) -> Vec<&str> {
        let labels = self.rows.iter().map(|(_, row)| plain_text(&row[column]));
        labels.collect::<IndexSet<_>>().into_iter().collect()
    }
}
