//! A Parquet file as a stream of CSV, so that it can hold any table that a text file can.
//!
//! Line 1 is the header, and each row is one line. Only a page of each column is in memory.

mod cells;
mod durations;
mod pages;

use std::any::Any;
use std::cell::Cell;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Once};

use parquet::errors::ParquetError;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};

use super::Problem;
use cells::Column;

/// So many rows are decoded at a time.
const BATCH_ROWS: usize = 128;
const MOST_COLUMNS: usize = 10_000;

pub(super) struct Table {
    file: Arc<File>,
    metadata: ParquetMetaData,
    /// The unit of each column that holds durations.
    units: Vec<Option<&'static str>>,
    next_group: usize,
    /// Those of the current row group.
    columns: Vec<Column>,
    rows_left: usize,
    text: Cursor<Vec<u8>>,
}

impl Table {
    pub(super) fn open(file: File) -> Result<Self, Problem> {
        let metadata = guarded(|| ParquetMetaDataReader::new().parse_and_finish(&file));
        let metadata =
            metadata.map_err(|why| Problem::new(why).help("copy or download it again"))?;
        let schema = metadata.file_metadata().schema_descr();
        if schema.num_columns() > MOST_COLUMNS {
            return Err(Problem::new(format!(
                "this file has over {MOST_COLUMNS} columns, the limit"
            )));
        }
        let mut chunks = metadata.row_groups().iter().flat_map(|group| group.columns());
        chunks.try_for_each(pages::check_codec)?;
        // The mark says that the text is UTF-8, whichever encoding the user names.
        let mut text = "\u{feff}".as_bytes().to_vec();
        write_lines(&mut text, [cells::names(schema).iter()].into_iter());
        Ok(Self {
            file: Arc::new(file),
            units: durations::units(metadata.file_metadata()),
            metadata,
            next_group: 0,
            columns: Vec::new(),
            rows_left: 0,
            text: Cursor::new(text),
        })
    }

    /// The text of the next rows; empty at the end.
    fn next_batch(&mut self) -> Result<Vec<u8>, ParquetError> {
        while self.rows_left == 0 {
            self.columns.drain(..).try_for_each(Column::finish)?;
            let Some(group) = self.metadata.row_groups().get(self.next_group) else {
                return Ok(Vec::new());
            };
            self.next_group += 1;
            self.rows_left = group.num_rows().try_into()?;
            self.columns = cells::columns(&self.file, group, &self.units)?;
            if self.columns.is_empty() {
                self.rows_left = 0;
            }
        }
        let count = self.rows_left.min(BATCH_ROWS);
        self.rows_left -= count;
        let columns = self.columns.iter_mut().map(|column| column.cells(count));
        let columns = columns.collect::<Result<Vec<_>, _>>()?;
        let mut text = Vec::new();
        write_lines(&mut text, (0..count).map(|row| columns.iter().map(move |cells| &cells[row])));
        Ok(text)
    }
}

impl Read for Table {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.text.position() == self.text.get_ref().len() as u64 {
            self.text = Cursor::new(guarded(|| self.next_batch()).map_err(io::Error::other)?);
        }
        self.text.read(buffer)
    }
}

fn write_lines<'a>(
    text: &mut Vec<u8>,
    rows: impl Iterator<Item = impl Iterator<Item = &'a String>>,
) {
    let mut writer = csv::Writer::from_writer(text);
    for row in rows {
        writer.write_record(row).expect("rows of one width can be written to memory");
    }
}

thread_local! {
    /// Whether a panic on this thread becomes an error, and so should print nothing.
    static IS_GUARDED: Cell<bool> = const { Cell::new(false) };
}

/// Calls the library, which panics on some damaged files, and says in words what went wrong.
fn guarded<T>(call: impl FnOnce() -> Result<T, ParquetError>) -> Result<T, String> {
    static SILENCE: Once = Once::new();
    SILENCE.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_GUARDED.get() {
                usual(panic);
            }
        }));
    });
    IS_GUARDED.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(call));
    IS_GUARDED.set(false);
    let why = match outcome {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(ParquetError::NYI(what))) => {
            return Err(format!("this Parquet file has what is not supported: {what}"));
        }
        Ok(Err(ParquetError::General(why) | ParquetError::EOF(why))) => why,
        Ok(Err(error)) => error.to_string(),
        Err(panic) => words_of(&*panic).into(),
    };
    let why: String = why.chars().take(200).collect();
    Err(format!("this Parquet file is damaged or cut short: {why}"))
}

fn words_of(panic: &dyn Any) -> &str {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    text.or_else(|| panic.downcast_ref::<&str>().copied()).unwrap_or("it cannot be decoded")
}

#[cfg(test)]
mod tests;
