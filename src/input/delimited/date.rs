//! Dates and times of day, in the orders in which people write them.

use jiff::civil::{DateTime, date};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::input::{Problem, excerpt};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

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
}

/// Unix seconds from a spreadsheet's days since 30 December 1899, to its millisecond.
pub fn from_serial(days: f64) -> f64 {
    ((days - 25_569.0) * 86_400_000.0).round() / 1000.0
}

/// Unix seconds, or nothing if the text is no date. A time without an offset is taken as UTC.
pub fn parse_date(text: &str, order: Option<DateOrder>) -> Result<Option<f64>, Problem> {
    let Some(([first, second, third], separator, rest)) = split_date(text) else {
        return Ok(None);
    };
    let number = |part: &str| part.parse::<i16>().ok();
    let parts = if first.len() == 4 && number(first).is_some() {
        (number(first), number(second).or_else(|| month(second)), number(third))
    } else if third.len() != 4 {
        return Ok(None);
    } else if let Some(month) = month(second) {
        (number(third), Some(month), number(first))
    } else if let Some(month) = month(first) {
        (number(third), Some(month), number(second))
    } else {
        let (Some(first), Some(second)) = (number(first), number(second)) else {
            return Ok(None);
        };
        let is_day_first = match order.filter(|order| *order != DateOrder::Spreadsheet) {
            Some(order) => order == DateOrder::DayFirst,
            None if separator == '.' || first > 12 || first == second => true,
            None if second > 12 => false,
            None => {
                let message =
                    format!("in `{}` the day or the month could come first", excerpt(text));
                return Err(Problem::new(message).help(
                    "say which with `dates = \"day-first\"` or `\"month-first\"` (`--dates`)",
                ));
            }
        };
        let (month, day) = if is_day_first { (second, first) } else { (first, second) };
        (number(third), Some(month), Some(day))
    };
    let (Some(year), Some(month), Some(day)) = parts else {
        return Ok(None);
    };
    Ok(midnight(year, month, day).zip(time_of_day(rest)).map(|(midnight, time)| midnight + time))
}

/// The three parts of the date, the first separator, and what follows.
fn split_date(text: &str) -> Option<([&str; 3], char, &str)> {
    const SEPARATORS: [char; 4] = ['-', '/', '.', ' '];
    let (first, rest) = text.split_once(SEPARATORS)?;
    let separator = text[first.len()..].chars().next()?;
    let (second, rest) = rest.split_once(separator)?;
    let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
    let (third, rest) = rest.split_at(digits);
    let second = second.trim_end_matches(',');
    let has_month_name = || month(first).or_else(|| month(second)).is_some();
    (separator != ' ' || has_month_name()).then_some(([first, second, third], separator, rest))
}

fn month(name: &str) -> Option<i16> {
    let is_named = |month: &&str| {
        name.len() >= 3
            && month.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name))
    };
    MONTHS.iter().position(is_named).map(|index| index as i16 + 1)
}

fn midnight(year: i16, month: i16, day: i16) -> Option<f64> {
    let midnight =
        DateTime::new(year, month.try_into().ok()?, day.try_into().ok()?, 0, 0, 0, 0).ok()?;
    Some(midnight.duration_since(date(1970, 1, 1).at(0, 0, 0, 0)).as_secs() as f64)
}

/// Seconds after midnight UTC, from `T13:05:09.5+01:00`, ` 1:05 PM` or nothing.
fn time_of_day(text: &str) -> Option<f64> {
    if text.is_empty() {
        return Some(0.0);
    }
    let text = text.strip_prefix(['T', ' ', ','])?.trim_start();
    let length = text.bytes().take_while(|byte| matches!(byte, b'0'..=b'9' | b':' | b'.')).count();
    let (clock, suffix) = text.split_at(length);
    let mut parts = clock.splitn(3, ':');
    let hours: u8 = parts.next()?.parse().ok().filter(|hours| *hours < 24)?;
    let minutes: u8 = parts.next()?.parse().ok().filter(|minutes| *minutes < 60)?;
    let seconds: f64 =
        parts.next().unwrap_or("0").parse().ok().filter(|seconds| *seconds < 61.0)?;
    let (hours, offset) = match suffix.trim_start() {
        "" | "Z" | "UTC" | "GMT" => (hours, 0.0),
        "AM" | "am" if hours <= 12 => (hours % 12, 0.0),
        "PM" | "pm" if hours <= 12 => (hours % 12 + 12, 0.0),
        offset => (hours, offset_seconds(offset)?),
    };
    Some(f64::from(hours) * 3600.0 + f64::from(minutes) * 60.0 + seconds - offset)
}

/// `+01`, `+0100` or `+01:00`.
fn offset_seconds(text: &str) -> Option<f64> {
    let (hours, minutes) = text.strip_prefix(['+', '-'])?.split_at_checked(2)?;
    let minutes = if minutes.is_empty() { "0" } else { minutes.trim_start_matches(':') };
    let (hours, minutes): (u8, u8) = (hours.parse().ok()?, minutes.parse().ok()?);
    let seconds = f64::from(hours) * 3600.0 + f64::from(minutes) * 60.0;
    (hours < 24 && minutes < 60).then_some(if text.starts_with('-') { -seconds } else { seconds })
}
