//! An axis of a sweep: its values, and how they and it are named.

use crate::input::{parse_duration, parse_size, split_path};
use crate::report::chart::{Axis, Unit};
use crate::report::numbers;
use crate::report::table::Value;

/// The tables of a scenario whose keys are the user's own names, which say nothing by themselves.
const NAMED_BY_USER: [&str; 15] = [
    "agents",
    "attributes",
    "frameworks",
    "guarantee",
    "jobs",
    "limit",
    "machines",
    "quota",
    "reserve",
    "resources",
    "roles",
    "schedulers",
    "traces",
    "weights",
    "windows",
];

/// An axis of the sweep, under a name that does not clash with the axes of figures.
pub struct Dimension {
    pub path: String,
    pub label: String,
    pub values: Vec<String>,
    /// The values as numbers, seconds or megabytes, if all of them are one of these.
    pub numbers: Option<Vec<f64>>,
    pub unit: Unit,
}

impl Dimension {
    pub fn new(path: &str, all_paths: &[String], values: Vec<String>) -> Self {
        let all = |read: fn(&str) -> Option<f64>| {
            values.iter().map(|value| read(value)).collect::<Option<Vec<f64>>>()
        };
        let mut label = short_name(path, all_paths);
        let (numbers, unit) = if let Some(numbers) =
            all(|text| text.parse().ok().filter(|number: &f64| number.is_finite()))
        {
            let whole = numbers.iter().all(|number| number.fract() == 0.0);
            (Some(numbers), if whole { Unit::Count } else { Unit::Plain })
        } else if let Some(seconds) =
            all(|text| parse_duration(text).ok().map(|micros| micros as f64 / 1e6))
        {
            (Some(seconds), Unit::Seconds)
        } else if let Some(megabytes) = all(|text| parse_size(text).ok()) {
            label += " (MB)";
            (Some(megabytes), Unit::Plain)
        } else {
            (None, Unit::Plain)
        };
        Self { path: path.to_owned(), label, values, numbers, unit }
    }

    /// An axis with these of its values at even steps.
    pub fn named_axis(&self, values: &[usize]) -> Axis {
        Axis::categories(&self.label, values.iter().map(|value| self.name(*value)).collect())
    }

    /// A value as the user wrote it, unless it is a number with many digits.
    pub fn name(&self, value: usize) -> String {
        match &self.numbers {
            Some(numbers) if self.values[value].len() > 6 && self.unit == Unit::Plain => {
                numbers::rounded(numbers[value])
            }
            Some(numbers) if self.values[value].len() > 6 && self.unit == Unit::Seconds => {
                numbers::duration(numbers[value])
            }
            _ => self.values[value].clone(),
        }
    }

    /// A value for a table.
    pub fn value(&self, value: usize) -> Value {
        let text = self.values[value].as_str();
        text.parse::<f64>()
            .ok()
            .filter(|_| self.numbers.is_some())
            .map_or(text.into(), Value::Number)
    }
}

/// The last part of a path, with as many before it as tell it from the other axes and make sense.
fn short_name(path: &str, all_paths: &[String]) -> String {
    let parts = split_path(path).unwrap_or_else(|_| vec![path.to_owned()]);
    let too_general =
        ["count", "mean", "min", "max", "at", "weight", "cpus", "mem", "gpus", "disk"];
    let least = match parts.as_slice() {
        [.., table, _] if NAMED_BY_USER.contains(&table.as_str()) => 2,
        [.., last] if too_general.contains(&last.as_str()) || last.parse::<u64>().is_ok() => 2,
        _ => 1,
    };
    let is_shared = |end: &[String]| {
        all_paths
            .iter()
            .any(|other| other != path && split_path(other).is_ok_and(|other| other.ends_with(end)))
    };
    let start =
        (0..=parts.len().saturating_sub(least)).rev().find(|start| !is_shared(&parts[*start..]));
    parts[start.unwrap_or(0)..].join(".")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_axis_is_named_as_briefly_as_is_clear() {
        let paths =
            ["frameworks.a.refuse", "frameworks.b.refuse", "agents.node.count", "allocator.sorter"]
                .map(String::from);
        let names = paths.each_ref().map(|path| short_name(path, &paths));
        assert_eq!(names, ["a.refuse", "b.refuse", "node.count", "sorter"]);
    }

    #[test]
    fn an_axis_is_never_named_by_a_users_name_or_an_index_alone() {
        let paths =
            ["agents.node.reserve.svc", "roles.a.limit.fpgas", "events.0", "parameters.load"];
        let names = paths.map(|path| short_name(path, &[]));
        assert_eq!(names, ["reserve.svc", "limit.fpgas", "events.0", "load"]);
    }

    #[test]
    fn durations_and_sizes_are_numbers_and_words_are_not() {
        let numbers = |values: &[&str]| {
            Dimension::new("x", &[], values.iter().map(|value| value.to_string()).collect()).numbers
        };
        assert_eq!(numbers(&["0", "5s", "2m"]), Some(vec![0.0, 5.0, 120.0]));
        assert_eq!(numbers(&["512MB", "2GiB"]), Some(vec![512.0, 2048.0]));
        assert_eq!(numbers(&["1", "inf"]), None);
    }
}
