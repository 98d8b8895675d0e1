//! Which columns hold durations. Parquet has no type for them, so writers store bare numbers and
//! note the unit beside the schema: pandas as JSON, and pyarrow and Polars as an Arrow schema.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use parquet::file::metadata::FileMetaData;
use serde_json::Value;

use super::MOST_COLUMNS;

/// In the order of Arrow's `TimeUnit`.
const UNITS: [&str; 4] = ["s", "ms", "us", "ns"];
/// The number of `Duration` in Arrow's union `Type`.
const DURATION: u8 = 18;

/// For each leaf of the schema, the unit of its durations if it has such.
pub fn units(about: &FileMetaData) -> Vec<Option<&'static str>> {
    let note = |key: &str| {
        let pair = about.key_value_metadata()?.iter().find(|pair| pair.key == key)?;
        pair.value.as_deref()
    };
    let pandas = note("pandas").and_then(|text| serde_json::from_str(text).ok());
    let pandas: Value = pandas.unwrap_or_default();
    let arrow = note("ARROW:schema").and_then(|text| STANDARD.decode(text).ok());
    let arrow = arrow.unwrap_or_default();
    let mut by_name: BTreeMap<_, _> = in_pandas(&pandas).collect();
    by_name.extend(in_arrow(&arrow).into_iter().flatten());
    let columns = about.schema_descr().columns().iter();
    columns.map(|column| by_name.get(column.path().string().as_bytes()).copied()).collect()
}

fn in_pandas(note: &Value) -> impl Iterator<Item = (&[u8], &'static str)> {
    note["columns"].as_array().into_iter().flatten().filter_map(|column| {
        let is_its = |unit: &&str| column["numpy_type"] == format!("timedelta64[{unit}]");
        Some((column["field_name"].as_str()?.as_bytes(), UNITS.into_iter().find(is_its)?))
    })
}

/// The numbers are those of the fields in Arrow's `Message.fbs` and `Schema.fbs`.
fn in_arrow(note: &[u8]) -> Option<impl Iterator<Item = (&[u8], &'static str)>> {
    // The message follows its length, and since Arrow 0.15 a marker before that.
    let bytes = note.strip_prefix(&[0xff; 4]).unwrap_or(note).get(4..)?;
    let message = Place { bytes, at: 0 }.follow()?;
    let fields = message.field(2)?.follow()?.field(1)?.follow()?;
    Some((1..=fields.count()?.min(MOST_COLUMNS)).filter_map(move |number| {
        let field = fields.after(4 * number)?.follow()?;
        if field.field(2)?.take()? != [DURATION] {
            return None;
        }
        // A field that has its default, which here is milliseconds, is left out.
        let duration = field.field(3)?.follow()?;
        let unit = if duration.offset_of(0)? == 0 { 1 } else { duration.field(0)?.short()? };
        let name = field.field(0)?.follow()?;
        Some((name.after(4)?.rest()?.get(..name.count()?)?, *UNITS.get(unit)?))
    }))
}

/// A position in a FlatBuffer. Whatever lies outside the buffer is absent.
#[derive(Clone, Copy)]
struct Place<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Place<'a> {
    fn rest(self) -> Option<&'a [u8]> {
        self.bytes.get(self.at..)
    }

    fn take<const N: usize>(self) -> Option<[u8; N]> {
        self.rest()?.first_chunk().copied()
    }

    fn short(self) -> Option<usize> {
        self.take().map(|bytes| u16::from_le_bytes(bytes).into())
    }

    fn count(self) -> Option<usize> {
        u32::from_le_bytes(self.take()?).try_into().ok()
    }

    fn after(self, distance: usize) -> Option<Self> {
        Some(Self { at: self.at.checked_add(distance)?, ..self })
    }

    /// The table, list or text that the offset here leads to.
    fn follow(self) -> Option<Self> {
        self.after(self.count()?)
    }

    /// A field of the table that starts here.
    fn field(self, number: usize) -> Option<Self> {
        self.after(self.offset_of(number).filter(|offset| *offset > 0)?)
    }

    /// From the table's list of offsets; 0 if the field is left out.
    fn offset_of(self, number: usize) -> Option<usize> {
        let back = isize::try_from(i32::from_le_bytes(self.take()?)).ok()?;
        let offsets = Self { at: self.at.checked_add_signed(back.checked_neg()?)?, ..self };
        let slot = 4 + 2 * number;
        if slot < offsets.short()? { offsets.after(slot)?.short() } else { Some(0) }
    }
}

#[cfg(test)]
mod tests {
    use parquet::file::metadata::ParquetMetaDataReader;

    use super::*;
    use crate::engine::Stream;
    use crate::testing::seed_count;

    /// A changed byte may change a name or a unit, so then only the absence of a panic is known.
    #[test]
    fn a_schema_of_arrow_that_is_cut_short_gives_no_wrong_unit() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/traces/durations.parquet");
        let file = std::fs::File::open(path).unwrap();
        let metadata = ParquetMetaDataReader::new().parse_and_finish(&file).unwrap();
        let note = &metadata.file_metadata().key_value_metadata().unwrap()[0];
        let whole = STANDARD.decode(note.value.as_ref().unwrap()).unwrap();
        let units = |note: &[u8]| -> Vec<_> {
            in_arrow(note).into_iter().flatten().map(|(name, unit)| (name.to_vec(), unit)).collect()
        };
        let known = units(&whole);
        assert_eq!(known.len(), 4);
        for seed in 0..seed_count(500) {
            let (mut draws, mut bytes) = (Stream::new(seed, &["arrow"]), whole.clone());
            let place = draws.below(bytes.len() as u64) as usize;
            assert!(
                units(&bytes[..place]).iter().all(|found| known.contains(found)),
                "seed {seed}"
            );
            bytes[place] = draws.bits() as u8;
            units(&bytes);
        }
    }
}
