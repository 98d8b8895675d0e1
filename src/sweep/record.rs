//! What is kept of one run: its summary as a flat row and its curves, or why it failed.

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::curves::RunCurves;
use crate::input::{Problem, split_path};
use crate::metrics::flatten;

/// The column that counts a run's failed expectations.
pub const EXPECTATIONS_FAILED: &str = "expectations_failed";

/// The few metrics that sum up a run.
pub const HEADLINES: [&str; 4] =
    ["cluster.utilisation.cpus", "fairness.jain_vs_ideal", "wait_seconds.mean", "wait_seconds.p95"];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Record {
    /// By dotted path.
    pub values: IndexMap<String, Value>,
    pub failure: Option<String>,
    /// They are needed once, and the values often, so [`Store::curves`](super::store::Store::curves)
    /// alone reads them back.
    #[serde(skip_deserializing)]
    pub curves: Option<RunCurves>,
}

impl Record {
    pub fn of_summary(summary: &Value) -> Self {
        let values = flatten(summary).into_iter().filter(|(path, _)| path != "seed");
        Self { values: values.collect(), ..Self::default() }
    }

    pub fn of_failure(message: String) -> Self {
        Self { failure: Some(message), ..Self::default() }
    }

    /// A metric as a number; truth counts as 1, so that its mean is a frequency.
    pub fn number(&self, metric: &str) -> Option<f64> {
        let value = self.values.get(metric)?;
        value.as_f64().or_else(|| value.as_bool().map(|truth| f64::from(u8::from(truth))))
    }

    /// The paths whose values can be averaged, though they may be null in this run.
    pub fn metrics(&self) -> impl Iterator<Item = &str> {
        let metrics =
            self.values.iter().filter(|(path, value)| !value.is_string() && *path != "format");
        metrics.map(|(path, _)| path.as_str())
    }
}

/// The metrics of any of these runs, in the order in which they first appear.
pub fn metrics_of<'a>(records: impl IntoIterator<Item = &'a Record>) -> IndexSet<&'a str> {
    records.into_iter().flat_map(Record::metrics).collect()
}

/// The goodput that must stand beside a metric, if that is the utilisation of a resource on which
/// work was thrown away, and so overstates what was done.
pub fn goodput_beside(metric: &str, is_positive: impl Fn(&str) -> bool) -> Option<String> {
    let resource = metric.strip_prefix("cluster.utilisation.")?;
    is_positive(&format!("cluster.lost_seconds.{resource}"))
        .then(|| format!("cluster.goodput.{resource}"))
}

/// The metrics at or under these paths, of which each must have some.
pub fn matching_metrics<'a>(
    all: &IndexSet<&'a str>,
    patterns: &[String],
) -> Result<IndexSet<&'a str>, Problem> {
    let mut chosen = IndexSet::new();
    for pattern in patterns {
        let mut found = all.iter().copied().filter(|metric| matches(pattern, metric)).peekable();
        if found.peek().is_none() {
            return Err(Problem::new(format!("`{pattern}` is not a metric"))
                .suggest(pattern, all.iter().copied()));
        }
        chosen.extend(found);
    }
    Ok(chosen)
}

/// Whether a metric lies at or under a path, in which `*` stands for any one name.
pub fn matches(pattern: &str, metric: &str) -> bool {
    let (Ok(pattern), Ok(metric)) = (split_path(pattern), split_path(metric)) else {
        return false;
    };
    pattern.len() <= metric.len()
        && pattern.iter().zip(&metric).all(|(wanted, name)| wanted == "*" || wanted == name)
}
