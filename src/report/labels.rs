//! Words and units for the dotted paths of a summary.

use super::chart::Unit;
use super::numbers;
use crate::input::split_path;

/// The statistics of a distribution that are in the distribution's own unit.
const STATISTICS: [(&str, &str); 5] =
    [("mean", "mean"), ("p50", "median"), ("p95", "p95"), ("p99", "p99"), ("max", "longest")];

const DISTRIBUTIONS: [(&str, &str, Unit); 7] = [
    ("wait_seconds", "task wait", Unit::Seconds),
    ("job_wait_seconds", "job wait", Unit::Seconds),
    ("requeue_wait_seconds", "requeue wait", Unit::Seconds),
    ("completion_seconds", "completion time", Unit::Seconds),
    ("owner_delay_seconds", "delay of owners", Unit::Seconds),
    ("slowdown", "slowdown", Unit::Plain),
    ("bounded_slowdown", "bounded slowdown", Unit::Plain),
];

/// A figure of the summary, as a reader would name it.
#[derive(Debug, PartialEq)]
pub struct Quantity {
    pub label: String,
    pub unit: Unit,
}

impl Quantity {
    /// A path with no known meaning keeps its own words.
    pub fn of(path: &str) -> Self {
        let parts = split_path(path).unwrap_or_else(|_| vec![path.to_owned()]);
        let parts: Vec<&str> = parts.iter().map(String::as_str).collect();
        let (owners, rest) = owners(&parts);
        let (words, unit) = describe(rest);
        let mut letters = words.chars();
        let mut label: String = match words.starts_with("p9") {
            true => words.clone(),
            false => {
                letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
            }
        };
        for owner in owners {
            label = format!("{label}, {owner}");
        }
        Self { label, unit }
    }
}

impl Unit {
    /// A value with its unit, to three digits.
    pub fn show(self, value: f64) -> String {
        match self {
            Self::Seconds => numbers::duration(value),
            Self::Fraction => numbers::percent(value),
            Self::Plain | Self::Count => numbers::rounded(value),
        }
    }
}

/// Splits off the names of the framework, role, kind of job, group of agents or window.
pub fn owners<'a>(mut parts: &'a [&'a str]) -> (Vec<&'a str>, &'a [&'a str]) {
    let mut owners = Vec::new();
    while let ["frameworks" | "roles" | "kinds" | "agents" | "windows", name, rest @ ..] = parts
        && !rest.is_empty()
    {
        owners.push(*name);
        parts = rest;
    }
    (owners, parts)
}

/// Whether a path, without its owners, is a statistic of waits, completion times or slowdowns.
pub fn is_statistic(parts: &[&str]) -> bool {
    matches!(parts, [name, statistic] if DISTRIBUTIONS.iter().any(|known| known.0 == *name)
        && STATISTICS.iter().any(|known| known.0 == *statistic))
}

fn describe(parts: &[&str]) -> (String, Unit) {
    let spaced = |parts: &[&str]| parts.join(" ").replace('_', " ");
    let is_amount = |name: &str| name == "capacity" || name.ends_with("_seconds");
    if let [name, statistic] = parts
        && let Some((_, noun, unit)) = DISTRIBUTIONS.iter().find(|known| known.0 == *name)
        && let Some((_, adjective)) = STATISTICS.iter().find(|known| known.0 == *statistic)
    {
        let adjective = if *unit == Unit::Plain {
            adjective.replace("longest", "greatest")
        } else {
            (*adjective).to_owned()
        };
        return (format!("{adjective} {noun}"), *unit);
    }
    match parts.strip_prefix(&["cluster"]).unwrap_or(parts) {
        ["utilisation", resource] => (format!("utilisation of {resource}"), Unit::Fraction),
        [state, resource] if parts[0] == "cluster" && !is_amount(state) => {
            (format!("{}, {resource}", spaced(&[state])), Unit::Fraction)
        }
        ["reservation_use", resource] => (format!("reservation use, {resource}"), Unit::Fraction),
        [name, resource]
            if name.ends_with("_seconds")
                && !DISTRIBUTIONS.iter().any(|known| known.0 == *name) =>
        {
            (
                format!(
                    "{resource}-seconds {}",
                    name.replace("task", "held").trim_end_matches("_seconds").replace('_', " ")
                ),
                Unit::Plain,
            )
        }
        ["fairness", "jain"] => ("Jain's index".to_owned(), Unit::Plain),
        ["fairness", "jain_vs_ideal"] => ("Jain's index vs. ideal".to_owned(), Unit::Plain),
        ["fairness", "contended_fraction"] => ("time contended".to_owned(), Unit::Fraction),
        [share, when] if share.ends_with("_share") => (spaced(&[when, share]), Unit::Fraction),
        [share] if share.ends_with("_share") => (spaced(&[share]), Unit::Fraction),
        ["counters", name] => (spaced(&[name]), Unit::Plain),
        ["simulated_seconds"] => ("simulated time".to_owned(), Unit::Seconds),
        [.., name] if name.ends_with("_fraction") => {
            (spaced(&[name.trim_end_matches("_fraction")]), Unit::Fraction)
        }
        [.., name] if name.ends_with("_seconds") => {
            (spaced(&[name.trim_end_matches("_seconds")]), Unit::Seconds)
        }
        ["custom", name] => (spaced(&[name]), Unit::Plain),
        other => (spaced(other), Unit::Plain),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_become_words_with_units() {
        for (path, label, unit) in [
            ("wait_seconds.p95", "p95 task wait", Unit::Seconds),
            ("wait_seconds.count", "Wait seconds count", Unit::Plain),
            ("cluster.utilisation.cpus", "Utilisation of cpus", Unit::Fraction),
            ("cluster.lost_seconds.cpus", "Cpus-seconds lost", Unit::Plain),
            ("cluster.slack_lent.mem", "Slack lent, mem", Unit::Fraction),
            ("roles.a.reserved.mem", "Reserved mem, a", Unit::Plain),
            ("fairness.longest_starvation_seconds", "Longest starvation", Unit::Seconds),
            (
                "frameworks.\"a.b\".kinds.web.slowdown.max",
                "Greatest slowdown, a.b, web",
                Unit::Plain,
            ),
            ("roles.prod.dominant_share.mean", "Mean dominant share, prod", Unit::Fraction),
            ("custom.late_jobs", "Late jobs", Unit::Plain),
            ("custom.lateness_seconds", "Lateness", Unit::Seconds),
            ("tasks.preempted", "Tasks preempted", Unit::Plain),
        ] {
            assert_eq!(Quantity::of(path), Quantity { label: label.to_owned(), unit }, "{path}");
        }
    }
}
