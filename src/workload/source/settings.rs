//! The keys that name the files of a trace or a machine table, and say how to read them.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Reading;
use crate::engine::Duration;
use crate::input::delimited::{Columns, DateOrder, DecimalMark, Dialect, TimeZone};
use crate::input::{Encoding, OneOrMany, parse_size};
use crate::resources::Quantities;

/// The files of a trace or a machine table.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct FileSettings {
    /// A file, a folder of parts, a name with `*`, or a list of these.
    pub path: OneOrMany<String>,
    /// Its format; recognised by content if absent.
    pub format: Option<String>,
    /// The columns of a file without a header, or what its header calls each of the format's.
    pub columns: Option<Columns>,
    /// Columns to leave unread, without a warning.
    pub ignore_columns: Option<OneOrMany<String>>,
    /// The decimal mark, where the numbers leave it open.
    pub decimal: Option<DecimalMark>,
    /// The order of day and month, where the dates leave it open, or that they are numbers.
    pub dates: Option<DateOrder>,
    /// The zone of dates without an offset, such as "Europe/Berlin"; UTC by default.
    pub time_zone: Option<TimeZone>,
    /// The encoding of a file without a byte-order mark, such as "shift_jis"; detected if absent.
    pub encoding: Option<Encoding>,
    /// What a bare time in a plain CSV counts in; seconds by default.
    pub time_unit: Option<Duration>,
    /// What a bare size in a plain CSV counts in, such as "1GiB"; megabytes by default.
    size_unit: Option<SizeUnit>,
    /// The real size of the machine that normalised amounts are parts of; 64 CPUs and 256 GiB by default.
    pub largest_machine: Option<Quantities>,
}

impl FileSettings {
    pub(in crate::workload) fn reading(&self) -> Reading {
        Reading {
            format: self.format.clone(),
            dialect: Dialect {
                columns: self.columns.clone(),
                ignored: self.ignore_columns.as_deref().unwrap_or_default().to_vec(),
                decimal: self.decimal,
                dates: self.dates,
                time_zone: self.time_zone.clone(),
                encoding: self.encoding,
            },
            time_unit: self.time_unit.map(Duration::as_secs_f64),
            size_unit: self.size_unit.map(|unit| unit.0),
            ..Reading::default()
        }
    }
}

/// A size such as "1GiB" or "1B".
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
struct SizeUnit(f64);

impl TryFrom<String> for SizeUnit {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        parse_size(&text).map(Self)
    }
}
