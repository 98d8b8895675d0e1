//! Numbers and spans of time, written for people.

/// Exact where a double can be, which `pow` does not promise.
pub fn power_of_ten(exponent: i32) -> f64 {
    format!("1e{exponent}").parse().unwrap_or(f64::NAN)
}

/// The power of ten of the first digit.
pub fn exponent(value: f64) -> i32 {
    (libm::log10(value.abs()) + 1e-9).floor() as i32
}

fn with_minus(text: String) -> String {
    text.replace('-', "−")
}

fn without_trailing_zeros(text: &str) -> &str {
    if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text }
}

/// Three significant digits, or all that stand before the point.
pub fn rounded(value: f64) -> String {
    if value == 0.0 || !value.is_finite() {
        return value.abs().to_string();
    }
    if !(-4..15).contains(&exponent(value)) {
        let text = format!("{value:.2e}");
        let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
        return with_minus(format!("{}e{exponent}", without_trailing_zeros(digits)));
    }
    let text = format!("{:.*}", (2 - exponent(value)).max(0) as usize, value.abs());
    let mut text = without_trailing_zeros(&text).to_owned();
    if !text.contains('.') {
        for at in (1..text.len()).rev().skip(2).step_by(3) {
            text.insert(at, ',');
        }
    }
    if value < 0.0 { format!("−{text}") } else { text }
}

fn prefix(value: f64) -> (f64, &'static str) {
    match exponent(value) {
        3..=5 => (1e3, "k"),
        6..=8 => (1e6, "M"),
        9..=11 => (1e9, "G"),
        12..=14 => (1e12, "T"),
        _ => (1.0, ""),
    }
}

/// Three significant digits, with thousands as `k`, millions as `M` and so on.
pub fn brief(value: f64) -> String {
    let (size, prefix) = prefix(value);
    format!("{}{prefix}", rounded(value / size))
}

/// The label of a tick, with as many digits as tell it from the next.
pub fn tick(value: f64, step: f64, largest: f64) -> String {
    if value == 0.0 {
        return "0".to_owned();
    }
    if !(1e-4..1e15).contains(&largest) {
        return with_minus(format!(
            "{value:.*e}",
            (exponent(largest) - exponent(step)).max(0) as usize
        ));
    }
    let (size, prefix) = match prefix(largest) {
        (size, prefix) if largest >= 1e4 && step >= size / 10.0 => (size, prefix),
        _ => (1.0, ""),
    };
    with_minus(format!("{:.*}{prefix}", (-exponent(step / size)).max(0) as usize, value / size))
}

/// The unit for an axis that reaches so many seconds: its length and its name.
pub fn time_unit(seconds: f64) -> (f64, &'static str) {
    match seconds {
        ..0.5 => (0.001, "ms"),
        ..=300.0 => (1.0, "s"),
        ..=10_800.0 => (60.0, "min"),
        ..=345_600.0 => (3600.0, "h"),
        _ => (86_400.0, "days"),
    }
}

/// A span of time in the largest unit of which it has at least one.
pub fn duration(seconds: f64) -> String {
    let units =
        [(86_400.0, "d"), (3600.0, "h"), (60.0, "min"), (1.0, "s"), (1e-3, "ms"), (1e-6, "µs")];
    let (size, name) =
        units.into_iter().find(|(size, _)| seconds.abs() >= size * 0.9995).unwrap_or((1.0, "s"));
    format!("{} {name}", rounded(seconds / size))
}

pub fn percent(fraction: f64) -> String {
    format!("{}%", rounded(fraction * 100.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_three_digits() {
        let shown = [0.0, 0.012_345, 12.0, 999.6, -1_234_567.8, 1e-7].map(rounded);
        assert_eq!(shown, ["0", "0.0123", "12", "1,000", "−1,234,568", "1e−7"]);
        assert_eq!([0.5, 1000.0, 2_345_678.0].map(brief), ["0.5", "1k", "2.35M"]);
    }

    #[test]
    fn spans_of_time_take_a_fitting_unit() {
        let shown = [0.0, 0.1, 59.0, 90.0, 3600.0, 2_592_000.0].map(duration);
        assert_eq!(shown, ["0 s", "100 ms", "59 s", "1.5 min", "1 h", "30 d"]);
    }
}
