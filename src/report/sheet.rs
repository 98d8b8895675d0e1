//! Reads the tidy CSV files that are no part of a run's own tables.

use std::path::{Path, PathBuf};

use csv::StringRecord;

use crate::input::{Problem, excerpt};
use crate::results::plain_text;

pub struct Sheet {
    path: PathBuf,
    reader: csv::Reader<std::fs::File>,
    header: Vec<String>,
    row: StringRecord,
}

pub fn damaged(path: &Path, why: impl std::fmt::Display) -> Problem {
    Problem::new(format!("cannot read this result file: {why}"))
        .in_file(path)
        .help("the file is not as offersim wrote it; run the command that made it again")
}

impl Sheet {
    pub fn open(path: PathBuf) -> Result<Self, Problem> {
        let mut reader = csv::Reader::from_path(&path).map_err(|error| damaged(&path, error))?;
        let header = reader.headers().map_err(|error| damaged(&path, error))?;
        let header = header.iter().map(|name| plain_text(name).to_owned()).collect();
        Ok(Self { path, reader, header, row: StringRecord::new() })
    }

    pub fn header(&self) -> &[String] {
        &self.header
    }

    /// The last column of this name, since those that users name come first.
    pub fn column(&self, name: &str) -> Result<usize, Problem> {
        let found = self.header.iter().rposition(|known| known == name);
        found.ok_or_else(|| damaged(&self.path, format!("it has no column `{name}`")).at_line(1))
    }

    /// Moves to the next row, if there is one.
    pub fn advance(&mut self) -> Result<bool, Problem> {
        self.reader.read_record(&mut self.row).map_err(|error| damaged(&self.path, error))
    }

    pub fn text(&self, column: usize) -> &str {
        plain_text(&self.row[column])
    }

    /// `None` for an empty field.
    pub fn number(&self, column: usize) -> Result<Option<f64>, Problem> {
        match self.text(column).trim() {
            "" => Ok(None),
            text => match text.parse::<f64>() {
                Ok(number) if number.is_finite() => Ok(Some(number)),
                _ => Err(self.fault(format!(
                    "`{}` in column `{}` is no number",
                    excerpt(text),
                    self.header[column]
                ))),
            },
        }
    }

    /// A problem at the current row.
    pub fn fault(&self, why: impl std::fmt::Display) -> Problem {
        damaged(&self.path, why).at_line(self.row.position().map_or(1, csv::Position::line))
    }
}
