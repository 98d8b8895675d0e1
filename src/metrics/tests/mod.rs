//! The observers against streams of records whose figures were worked out from the rules.

mod cluster;
mod digest;
mod model;
mod shares;
mod waits;

use serde_json::Value;

use super::{Metrics, MetricsSettings, lookup};
use crate::record::script::{Script, catalog, seconds};

fn script_with(frameworks: &[(&str, &str)], settings: MetricsSettings) -> Script<Metrics> {
    Script::new(catalog(frameworks), |catalog| Metrics::new(catalog, &settings))
}

/// Frameworks `a`, `b` and `c`, each in a role of its own name.
fn script() -> Script<Metrics> {
    script_with(&ABC, MetricsSettings::default())
}

const ABC: [(&str, &str); 3] = [("a", "a"), ("b", "b"), ("c", "c")];

fn summary(script: &mut Script<Metrics>, at: u64) -> Value {
    script.observer.summary(seconds(at), 1)
}

#[track_caller]
fn check(summary: &Value, expected: &[(&str, f64)]) {
    for (path, expected) in expected {
        let found = lookup(summary, path).unwrap();
        let is_close = found.as_f64().is_some_and(|found| (found - expected).abs() < 1e-11);
        assert!(is_close, "{path} is {found}, not {expected}");
    }
}
