//! The values of a Parquet column as text. The items of a list are separated by spaces.

use std::fs::File;
use std::sync::Arc;

use jiff::Timestamp;
use jiff::tz::Offset;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader};
use parquet::data_type::DataType;
use parquet::errors::Result;
use parquet::file::metadata::RowGroupMetaData;
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor, SchemaDescriptor};

use super::pages::{Pages, damaged};
use crate::input::lines::LONGEST_LINE;

/// What the whole numbers or the bytes of a column stand for.
#[derive(Clone, Copy)]
enum Meaning {
    Plain,
    Unsigned,
    Float16,
    Decimal {
        scale: i32,
    },
    /// Counted from 1970, in units of so many nanoseconds.
    Instant {
        nanos: i64,
        is_utc: bool,
    },
    Duration {
        unit: &'static str,
    },
}

pub struct Column {
    reader: ColumnReader,
    descriptor: ColumnDescPtr,
    meaning: Meaning,
}

/// The name of each leaf of the schema, as in `resources.cpus`. A list goes by its own name, and
/// the row numbers of pandas go by none, as in its CSV.
pub fn names(schema: &SchemaDescriptor) -> Vec<String> {
    let name = |column: &ColumnDescPtr| {
        let is_wrapper = |part: &str| {
            column.max_rep_level() > 0
                && ["list", "element", "item", "array", "bag"].contains(&part)
        };
        let parts = column.path().parts().iter().enumerate();
        let parts = parts.filter(|(depth, part)| *depth == 0 || !is_wrapper(part));
        let name = parts.map(|(_, part)| part.as_str()).collect::<Vec<_>>().join(".");
        if name.starts_with("__index_level_") { String::new() } else { in_one_line(&name) }
    };
    schema.columns().iter().map(name).collect()
}

/// `units` has the unit of each column that holds durations.
pub fn columns(
    file: &Arc<File>,
    group: &RowGroupMetaData,
    units: &[Option<&'static str>],
) -> Result<Vec<Column>> {
    let columns = group.columns().iter().zip(units).map(|(chunk, unit)| {
        let descriptor = chunk.column_descr_ptr();
        let pages = Pages::new(file, chunk, group.num_rows().try_into()?)?;
        let meaning = match (meaning(&descriptor), unit) {
            (Meaning::Plain, Some(unit)) => Meaning::Duration { unit },
            (stated, _) => stated,
        };
        let reader = get_column_reader(descriptor.clone(), Box::new(pages));
        Ok(Column { reader, meaning, descriptor })
    });
    columns.collect()
}

fn meaning(column: &ColumnDescriptor) -> Meaning {
    let of_unit = |unit: &TimeUnit| match unit {
        TimeUnit::MILLIS => (1_000_000, "ms"),
        TimeUnit::MICROS => (1000, "us"),
        TimeUnit::NANOS => (1, "ns"),
    };
    match (column.logical_type_ref(), column.converted_type()) {
        (Some(LogicalType::Timestamp(kind)), _) => {
            Meaning::Instant { nanos: of_unit(&kind.unit).0, is_utc: kind.is_adjusted_to_u_t_c }
        }
        (Some(LogicalType::Time(kind)), _) => Meaning::Duration { unit: of_unit(&kind.unit).1 },
        (Some(LogicalType::Float16), _) => Meaning::Float16,
        (_, ConvertedType::TIMESTAMP_MILLIS) => Meaning::Instant { nanos: 1_000_000, is_utc: true },
        (_, ConvertedType::TIMESTAMP_MICROS) => Meaning::Instant { nanos: 1000, is_utc: true },
        (_, ConvertedType::TIME_MILLIS) => Meaning::Duration { unit: "ms" },
        (_, ConvertedType::TIME_MICROS) => Meaning::Duration { unit: "us" },
        (_, ConvertedType::DATE) => Meaning::Instant { nanos: 86_400_000_000_000, is_utc: false },
        (_, ConvertedType::DECIMAL) => Meaning::Decimal { scale: column.type_scale() },
        (_, ConvertedType::UINT_32 | ConvertedType::UINT_64) => Meaning::Unsigned,
        _ => Meaning::Plain,
    }
}

impl Column {
    /// The text of the next rows; empty where a row has no value.
    pub fn cells(&mut self, rows: usize) -> Result<Vec<String>> {
        let cells = self.read(rows)?;
        if cells.len() != rows {
            return Err(damaged(format!(
                "the column `{}` has too few rows",
                self.descriptor.name()
            )));
        }
        Ok(cells)
    }

    /// Insists that no row is left.
    pub fn finish(mut self) -> Result<()> {
        if !self.read(1)?.is_empty() {
            return Err(damaged(format!(
                "the column `{}` has too many rows",
                self.descriptor.name()
            )));
        }
        Ok(())
    }

    fn read(&mut self, rows: usize) -> Result<Vec<String>> {
        let (meaning, defined) = (self.meaning, self.descriptor.max_def_level());
        let batch = Batch { rows, defined };
        let is_unsigned = matches!(meaning, Meaning::Unsigned);
        match &mut self.reader {
            ColumnReader::BoolColumnReader(reader) => batch.read(reader, bool::to_string),
            ColumnReader::Int32ColumnReader(reader) => batch.read(reader, |value| {
                meaning.show(if is_unsigned {
                    value.cast_unsigned().into()
                } else {
                    (*value).into()
                })
            }),
            ColumnReader::Int64ColumnReader(reader) => batch.read(reader, |value| {
                meaning.show(if is_unsigned {
                    value.cast_unsigned().into()
                } else {
                    (*value).into()
                })
            }),
            ColumnReader::Int96ColumnReader(reader) => batch.read(reader, |value| {
                Meaning::Instant { nanos: 1000, is_utc: true }.show(value.to_micros().into())
            }),
            ColumnReader::FloatColumnReader(reader) => batch.read(reader, show_float),
            ColumnReader::DoubleColumnReader(reader) => batch.read(reader, show_float),
            ColumnReader::ByteArrayColumnReader(reader) => {
                batch.read(reader, |value| meaning.show_bytes(value.data()))
            }
            ColumnReader::FixedLenByteArrayColumnReader(reader) => {
                batch.read(reader, |value| meaning.show_bytes(value.data()))
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Batch {
    rows: usize,
    /// The definition level of a value that is present.
    defined: i16,
}

impl Batch {
    fn read<T: DataType>(
        self,
        reader: &mut ColumnReaderImpl<T>,
        show: impl Fn(&T::T) -> String,
    ) -> Result<Vec<String>> {
        let (mut definitions, mut repetitions, mut values) = (Vec::new(), Vec::new(), Vec::new());
        let (_, _, levels) = reader.read_records(
            self.rows,
            Some(&mut definitions),
            Some(&mut repetitions),
            &mut values,
        )?;
        let (mut cells, mut values) = (Vec::<String>::with_capacity(self.rows), values.iter());
        for index in 0..levels {
            let is_present = definitions.get(index).is_none_or(|level| *level == self.defined);
            let value = if is_present { values.next() } else { None };
            let is_further_item = repetitions.get(index).is_some_and(|level| *level > 0);
            match cells.last_mut().filter(|_| is_further_item) {
                None => cells.push(value.map(&show).unwrap_or_default()),
                // Whoever reads the text refuses a line that is longer.
                Some(list) if list.len() > LONGEST_LINE => {}
                Some(list) => list.extend([" ".into(), value.map(&show).unwrap_or_default()]),
            }
        }
        Ok(cells)
    }
}

impl Meaning {
    fn show(self, number: i128) -> String {
        match self {
            Self::Plain | Self::Unsigned | Self::Float16 | Self::Decimal { scale: 0 } => {
                number.to_string()
            }
            Self::Decimal { scale } => {
                show_float(&format!("{number}e-{scale}").parse().unwrap_or(f64::NAN))
            }
            // A negative number is known for what it is, and a negative duration is not.
            Self::Duration { .. } if number < 0 => number.to_string(),
            Self::Duration { unit } => format!("{number}{unit}"),
            Self::Instant { nanos, is_utc } => {
                match Timestamp::from_nanosecond(number * i128::from(nanos)) {
                    Ok(instant) if is_utc => instant.to_string(),
                    Ok(instant) => Offset::UTC.to_datetime(instant).to_string(),
                    Err(_) => "out of range".into(),
                }
            }
        }
    }

    fn show_bytes(self, bytes: &[u8]) -> String {
        if let (Self::Decimal { .. }, [first, rest @ ..], ..=16) = (self, bytes, bytes.len()) {
            let sign = i128::from(first.cast_signed());
            return self.show(rest.iter().fold(sign, |high, byte| high << 8 | i128::from(*byte)));
        }
        if let (Self::Float16, [low, high]) = (self, bytes) {
            return show_float(&half::f16::from_le_bytes([*low, *high]));
        }
        let bytes = &bytes[..bytes.len().min(LONGEST_LINE + 1)];
        match str::from_utf8(bytes) {
            Ok(text) => in_one_line(text),
            // The prefix keeps the digits from passing for a number.
            Err(_) => bytes.iter().fold("0x".into(), |text, byte| text + &format!("{byte:02x}")),
        }
    }
}

/// pandas stores a missing number as NaN.
fn show_float<T: Copy + Into<f64> + ToString>(number: &T) -> String {
    if (*number).into().is_nan() { String::new() } else { number.to_string() }
}

fn in_one_line(text: &str) -> String {
    text.replace(['\n', '\r'], " ")
}
