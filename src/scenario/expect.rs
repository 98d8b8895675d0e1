//! The `[[expect]]` tables, and how a summary is held to them.

use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::RunSettings;
use super::load::Loader;
use crate::engine::Time;
use crate::input::{NonNegative, Problem, Table, split_path};
use crate::metrics::{CUSTOM, Metrics, MetricsSettings, check_path, lookup};
use crate::record::Catalog;

/// Covers the last bits of a figure that was computed in floating point.
const ROUNDING: f64 = 1e-9;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct ExpectSettings {
    /// A dotted path in `summary.json`.
    pub metric: String,
    /// Test the summary as it stood at this time. Default: at the end.
    pub at: Option<Time>,
    /// The value that it must have: a number, or text.
    pub equals: Option<Value>,
    /// How far it may be from `equals`. Default: 0.
    pub tolerance: Option<NonNegative>,
    /// The least that it may be.
    pub min: Option<f64>,
    /// The most that it may be.
    pub max: Option<f64>,
}

pub struct Expectation {
    pub settings: ExpectSettings,
    /// Whether its metric is known only once the tables are written.
    pub needs_tables: bool,
    /// An empty problem at the table's `metric`, to be given its message.
    place: Problem,
}

impl Expectation {
    /// Why it does not hold, if it does not.
    pub fn failure(&self, summary: &Value) -> Option<Problem> {
        let ExpectSettings { metric, at, .. } = &self.settings;
        let when = at.map(|at| format!(" at {at} s")).unwrap_or_default();
        let message = match lookup(summary, metric) {
            Ok(value) if self.settings.accepts(value) => None,
            Ok(value) => {
                Some(format!("`{metric}` is {value}{when}, but {} was expected", self.settings))
            }
            Err(fault) => Some(fault),
        };
        message.map(|message| self.place.clone().with_message(message))
    }
}

impl ExpectSettings {
    fn accepts(&self, value: &Value) -> bool {
        let Some(number) = value.as_f64() else {
            return self.equals.as_ref() == Some(value);
        };
        let slack = ROUNDING * number.abs().max(1.0);
        let is_near = |wanted: f64| {
            (number - wanted).abs() <= self.tolerance.map_or(0.0, NonNegative::get) + slack
        };
        self.equals.as_ref().is_none_or(|wanted| wanted.as_f64().is_some_and(is_near))
            && self.min.is_none_or(|min| number >= min - slack)
            && self.max.is_none_or(|max| number <= max + slack)
    }
}

impl fmt::Display for ExpectSettings {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.equals, self.tolerance, self.min, self.max) {
            (Some(value), Some(tolerance), ..) => {
                write!(formatter, "{value} ± {}", tolerance.get())
            }
            (Some(value), ..) => write!(formatter, "{value}"),
            (_, _, Some(min), Some(max)) => write!(formatter, "{min} to {max}"),
            (_, _, Some(min), _) => write!(formatter, "at least {min}"),
            (.., max) => write!(formatter, "at most {}", max.unwrap_or_default()),
        }
    }
}

impl Loader<'_> {
    pub fn read_expectations(
        &mut self,
        root: &Table<'_>,
        catalog: &Arc<Catalog>,
        metrics: &MetricsSettings,
        run: Option<&RunSettings>,
    ) -> Vec<Expectation> {
        let tables = root.list("expect", &mut self.problems);
        let outline = (!tables.is_empty()).then(|| {
            let mut outline = Metrics::new(catalog.clone(), metrics).summary(Time::ZERO, self.seed);
            self.registry.metric_names().for_each(|name| outline[CUSTOM][name] = Value::Null);
            outline
        });
        let is_sound = !self.problems.has_errors();
        let end = run
            .filter(|run| !run.drain)
            .and_then(|run| run.duration)
            .map_or(Time::NEVER, |duration| Time::ZERO + duration);
        tables
            .iter()
            .filter_map(|table| {
                self.read_expectation(
                    table,
                    outline.as_ref().map(|outline| (outline, is_sound)),
                    end,
                )
            })
            .collect()
    }

    fn read_expectation(
        &mut self,
        table: &Table<'_>,
        outline: Option<(&Value, bool)>,
        end: Time,
    ) -> Option<Expectation> {
        let settings: Option<ExpectSettings> = table.read(&mut self.problems);
        table.finish(&mut self.problems);
        let settings = settings?;
        if settings.equals.is_some() == (settings.min.is_some() || settings.max.is_some()) {
            self.error(
                table,
                "metric",
                "an expectation needs either `equals`, or `min` and `max`",
                "write one of them",
            );
        } else if settings.tolerance.is_some() && settings.equals.is_none() {
            self.error(
                table,
                "tolerance",
                "`tolerance` goes with `equals`",
                "widen `min` and `max` instead",
            );
        } else if settings.at.is_some_and(|at| at > end) {
            self.warning(
                table,
                "at",
                "this is after the end of the run",
                "the summary at the end is tested in its place",
            );
        }
        let is_added_later = settings.metric == "ended" || settings.metric.starts_with("stuck");
        // A fault in another table can keep a role or a window out of the outline.
        let may_be_missing =
            ["roles.", "windows."].iter().any(|start| settings.metric.starts_with(start));
        if let Some(Err(fault)) = outline
            .filter(|&(_, is_sound)| !is_added_later && (is_sound || !may_be_missing))
            .map(|(outline, _)| check_path(outline, &settings.metric))
        {
            self.error(table, "metric", fault, "a metric is a dotted path in summary.json");
        }
        let is_custom = split_path(&settings.metric).is_ok_and(|parts| parts[0] == CUSTOM);
        if is_custom && settings.at.is_some() {
            self.error(table, "at", "a metric of your own is known only at the end", "remove `at`");
        }
        let needs_tables = is_custom && self.registry.table_metrics().is_some();
        Some(Expectation { settings, needs_tables, place: table.problem("metric", "") })
    }
}
