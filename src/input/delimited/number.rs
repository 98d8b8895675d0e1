//! Numbers with either decimal mark, and with or without marks between thousands.

use schemars::JsonSchema;
use serde::Deserialize;

/// What stands before a number's decimals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum DecimalMark {
    /// 1,234.5
    #[serde(alias = ".")]
    Point,
    /// 1.234,5
    #[serde(alias = ",")]
    Comma,
}

#[derive(Debug, PartialEq)]
pub(super) enum Unread {
    NotANumber,
    /// As `1,234` is when the file's mark is unknown.
    Ambiguous,
}

/// Reads a finite number. The file's mark settles only what the text leaves open.
pub(super) fn parse_number(text: &str, mark: Option<DecimalMark>) -> Result<f64, Unread> {
    if let Ok(whole) = text.parse::<i64>() {
        return Ok(whole as f64);
    }
    if mark == Some(DecimalMark::Point)
        && let Some(number) = finite(text)
    {
        return Ok(number);
    }
    let text = &text.chars().map(half_width).collect::<String>();
    match (read_with(text, '.', ','), read_with(text, ',', '.'), mark) {
        (None, None, _) => Err(Unread::NotANumber),
        (Some(point), Some(comma), None) if point != comma => Err(Unread::Ambiguous),
        (_, Some(number), Some(DecimalMark::Comma))
        | (Some(number), _, _)
        | (_, Some(number), _) => Ok(number),
    }
}

pub(super) fn is_number(text: &str) -> bool {
    parse_number(text, Some(DecimalMark::Point)).is_ok()
}

/// The mark that the text can only be read with, if there is one.
pub(super) fn mark_shown_by(text: &str) -> Option<DecimalMark> {
    if !text.contains(['.', ',']) {
        return None;
    }
    match (read_with(text, '.', ','), read_with(text, ',', '.')) {
        (Some(_), None) => Some(DecimalMark::Point),
        (None, Some(_)) => Some(DecimalMark::Comma),
        _ => None,
    }
}

/// East Asian keyboards type digits and marks in full width.
fn half_width(letter: char) -> char {
    match letter {
        '！'..='～' => char::from((u32::from(letter) - 0xfee0) as u8),
        _ => letter,
    }
}

fn finite(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}

fn read_with(text: &str, decimal: char, thousands: char) -> Option<f64> {
    let (sign, digits) = match text.strip_prefix(['-', '−']) {
        Some(digits) => (-1.0, digits),
        None => (1.0, text.strip_prefix('+').unwrap_or(text)),
    };
    if !digits.starts_with(|letter: char| letter.is_ascii_digit() || letter == decimal) {
        return None;
    }
    let (whole, fraction) = digits.split_once(decimal).unwrap_or((digits, ""));
    let groups: Vec<_> = whole.split([thousands, ' ', '\u{a0}', '\u{202f}', '\'']).collect();
    if let [first, later @ ..] = &groups[..]
        && !later.is_empty()
    {
        let is_grouped = (1..=3).contains(&first.len())
            && !first.starts_with('0')
            && later.iter().all(|group| group.len() == 3)
            && groups.iter().all(|group| group.bytes().all(|byte| byte.is_ascii_digit()));
        if !is_grouped {
            return None;
        }
    }
    let point = if digits.contains(decimal) { "." } else { "" };
    Some(sign * finite(&format!("{}{point}{fraction}", groups.concat()))?)
}
