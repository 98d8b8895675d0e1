//! Dates and times of day, in the orders in which people write them. `jiff` parses them.

use jiff::civil::{Date, DateTime, Time, date};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::Offset;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::input::{Problem, excerpt};

/// What may stand between day, month and year. The formats below have `-` for each.
const SEPARATORS: [char; 4] = ['-', '/', '.', ' '];
/// The formats that leave no doubt. `%bt` is for "Sept".
const CERTAIN_DATES: [&str; 13] = [
    "%Y-%m-%d",
    "%Y-%b-%d",
    "%Y-%B-%d",
    "%Y-%bt-%d",
    "%d-%b-%Y",
    "%d-%B-%Y",
    "%d-%bt-%Y",
    "%d-%b,-%Y",
    "%d-%B,-%Y",
    "%b-%d-%Y",
    "%B-%d-%Y",
    "%b-%d,-%Y",
    "%B-%d,-%Y",
];
const EPOCH: DateTime = date(1970, 1, 1).at(0, 0, 0, 0);

/// How to read a date such as 01/02/2024.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum DateOrder {
    /// The first of February.
    DayFirst,
    /// The second of January.
    MonthFirst,
    /// Dates are a spreadsheet's day numbers, such as 45123.5.
    Spreadsheet,
    /// Dates are digits alone, such as 20240201 or 20240201133000.
    Compact,
}

/// A date and a time as a file has them.
pub(super) struct Written {
    pub clock: DateTime,
    pub offset: Option<Offset>,
    /// The order of day and month, if the text shows it.
    pub order: Option<DateOrder>,
}

impl Written {
    fn local(clock: DateTime) -> Self {
        Self { clock, offset: None, order: None }
    }

    /// Unix seconds, if the clock is this far ahead of UTC.
    pub fn seconds_at(&self, offset: Offset) -> f64 {
        let since = self.clock.duration_since(EPOCH);
        (since.as_secs() - i64::from(offset.seconds())) as f64
            + f64::from(since.subsec_nanos()) / 1e9
    }

    /// From a spreadsheet's days since 30 December 1899, to its millisecond.
    pub fn from_serial(days: f64) -> Option<Self> {
        let millis = ((days - 25_569.0) * 86_400_000.0).round() as i64;
        EPOCH.checked_add(jiff::SignedDuration::from_millis(millis)).ok().map(Self::local)
    }

    /// From the digits of year, month and day, and perhaps those of the time.
    pub fn from_compact(text: &str) -> Option<Self> {
        let format = match text.len() {
            8 => "%Y%m%d",
            12 => "%Y%m%d%H%M",
            14 => "%Y%m%d%H%M%S",
            _ => return None,
        };
        let clock = BrokenDownTime::parse(format, text).ok()?.to_datetime().ok()?;
        (1970..2100).contains(&clock.year()).then(|| Self::local(clock))
    }

    /// Nothing if the text is no date.
    pub fn parse(text: &str, order: Option<DateOrder>) -> Result<Option<Self>, Problem> {
        let first_separator = text.matches(SEPARATORS).next();
        let Some(separator) = first_separator.filter(|mark| text.matches(mark).nth(1).is_some())
        else {
            return Ok(None);
        };
        let dashed = text.replacen(separator, "-", 2);
        let read = |format| {
            let (parts, rest) = parse_start(format, &dashed)?;
            // `%Y` would also take a day, or a year without its century.
            with_time(parts.to_date().ok().filter(|date| date.year() >= 1000)?, rest)
        };
        if let Some(written) = CERTAIN_DATES.into_iter().find_map(read) {
            return Ok(Some(written));
        }
        let in_order = |format, order| Some(Self { order: Some(order), ..read(format)? });
        let day_first = in_order("%d-%m-%Y", DateOrder::DayFirst);
        let month_first = in_order("%m-%d-%Y", DateOrder::MonthFirst);
        Ok(match (order, day_first, month_first) {
            (Some(DateOrder::DayFirst), written, _) | (Some(DateOrder::MonthFirst), _, written) => {
                written
            }
            (_, Some(one), Some(other)) if one.clock == other.clock => {
                Some(Self { order: None, ..one })
            }
            // Where dates are written with points, the day comes first.
            (_, written, _) if separator == "." => written,
            (_, Some(_), Some(_)) => {
                let message =
                    format!("in `{}` the day or the month could come first", excerpt(text));
                return Err(Problem::new(message).help(
                    "say which with `dates = \"day-first\"` or `\"month-first\"` (`--dates`)",
                ));
            }
            (_, day_first, month_first) => day_first.or(month_first),
        })
    }
}

/// Unix seconds, or nothing if the text is no date. A time without an offset is taken as UTC.
pub fn parse_date(text: &str, order: Option<DateOrder>) -> Result<Option<f64>, Problem> {
    let seconds = |written: Written| written.seconds_at(written.offset.unwrap_or(Offset::UTC));
    Ok(Written::parse(text, order)?.map(seconds))
}

/// What the start of the text holds in this format, and the rest of it.
fn parse_start<'a>(format: &str, text: &'a str) -> Option<(BrokenDownTime, &'a str)> {
    let (parts, length) = BrokenDownTime::parse_prefix(format, text).ok()?;
    Some((parts, text.get(length..)?))
}

/// The date with what follows it: `T13:05:09.5+01:00`, ` 1:05 PM` or nothing.
fn with_time(date: Date, text: &str) -> Option<Written> {
    if text.is_empty() {
        return Some(Written::local(date.to_datetime(Time::midnight())));
    }
    let text = text.strip_prefix(['T', ' ', ','])?.trim_start();
    let (mut time, suffix) =
        parse_start("%H:%M:%S%.f", text).or_else(|| parse_start("%H:%M", text))?;
    let suffix = suffix.trim_start();
    let read = |format| BrokenDownTime::parse(format, suffix).ok();
    let offset = match suffix {
        "" => None,
        "Z" | "UTC" | "GMT" => Some(Offset::UTC),
        _ if suffix.starts_with(['+', '-']) => {
            ["%:z", "%z", "%:::z"].into_iter().find_map(read)?.offset()
        }
        _ => {
            time.set_meridiem(read("%p").filter(|_| time.hour() <= Some(12))?.meridiem());
            None
        }
    };
    Some(Written { clock: date.to_datetime(time.to_time().ok()?), offset, order: None })
}
