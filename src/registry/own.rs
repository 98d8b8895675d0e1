//! A user's own metrics, and what a result folder records of all that a user has added.

use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::Registry;
use crate::input::Problem;
use crate::metrics::Metric;

/// One thing that a user has registered.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct OwnPart {
    /// `framework`, `scheduler`, `sorter`, `policy` or `metric`.
    pub kind: String,
    /// The name that it was registered under.
    pub name: String,
    /// For one in Python: its module and its name there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub python: Option<String>,
    /// The hash of that module's file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sha256: Option<String>,
}

impl OwnPart {
    /// A warning, if a run with these parts may decide otherwise for want of this one.
    pub(crate) fn doubt_among(&self, present: &[Self]) -> Option<Problem> {
        let Self { kind, name, python, sha256 } = self;
        let problem = match present.iter().find(|part| (&part.kind, &part.name) == (kind, name)) {
            _ if kind == "metric" => return None,
            Some(part) if part.sha256 == *sha256 => return None,
            Some(_) => Problem::new(format!("the file of the {kind} `{name}` has changed since")),
            None => {
                let problem = Problem::new(format!(
                    "this folder was run with a {kind} of the user's, `{name}`"
                ));
                problem.help(match python {
                    Some(source) => format!("it is `{source}` in Python; give it to `offersim.reproduce` as to `offersim.run`"),
                    None => "use the program that registers it".into(),
                })
            }
        };
        Some(problem.warning())
    }
}

type Measure = dyn Fn(&Path) -> Result<Vec<Option<f64>>, String> + Send + Sync;

/// Metrics that are functions of a finished run's folder.
#[derive(Clone)]
pub struct TableMetrics {
    names: Vec<String>,
    measure: Arc<Measure>,
}

impl TableMetrics {
    /// Each name with its value for the run in this folder.
    pub fn measure(
        &self,
        folder: &Path,
    ) -> Result<impl Iterator<Item = (&str, Option<f64>)>, String> {
        Ok(self.names.iter().map(String::as_str).zip((self.measure)(folder)?))
    }
}

/// What a registry holds beside the models.
#[derive(Clone, Default)]
pub struct Extras {
    metrics: IndexMap<String, Arc<dyn Fn() -> Box<dyn Metric> + Send + Sync>>,
    table_metrics: Option<TableMetrics>,
    /// In place of what the registry itself can say of its parts.
    described: Option<Vec<OwnPart>>,
}

impl Registry {
    /// Adds the figure `custom.NAME` to every summary. `make` is called for each run.
    #[must_use]
    pub fn metric<M: Metric + 'static>(
        mut self,
        name: &str,
        make: impl Fn() -> M + Send + Sync + 'static,
    ) -> Self {
        self.extras.metrics.insert(name.into(), Arc::new(move || Box::new(make())));
        self
    }

    /// Adds figures that `measure` takes from a run's folder, one for each name. It is for the
    /// Python package, and outside the promise of compatibility.
    #[doc(hidden)]
    #[must_use]
    pub fn table_metrics_from(mut self, names: Vec<String>, measure: Box<Measure>) -> Self {
        self.extras.table_metrics = Some(TableMetrics { names, measure: measure.into() });
        self
    }

    /// Says what result folders are to record of the user's parts. The same holds for it.
    #[doc(hidden)]
    #[must_use]
    pub fn described_as(mut self, parts: Vec<OwnPart>) -> Self {
        self.extras.described = Some(parts);
        self
    }

    pub(crate) fn new_metrics(&self) -> Vec<(String, Box<dyn Metric>)> {
        self.extras.metrics.iter().map(|(name, make)| (name.clone(), make())).collect()
    }

    pub(crate) fn table_metrics(&self) -> Option<&TableMetrics> {
        self.extras.table_metrics.as_ref()
    }

    pub(crate) fn metric_names(&self) -> impl Iterator<Item = &str> {
        let of_tables = self.table_metrics().into_iter().flat_map(|metrics| &metrics.names);
        self.extras.metrics.keys().chain(of_tables).map(String::as_str)
    }

    /// All that it has beside what is shipped.
    pub(crate) fn own_parts(&self) -> Vec<OwnPart> {
        if let Some(parts) = &self.extras.described {
            return parts.clone();
        }
        let frameworks = self.models().filter(|model| model.schemas.is_none());
        let schedulers = self.schedulers().filter(|kind| kind.schema.is_none());
        let parts = (frameworks.map(|model| ("framework", model.name.as_str())))
            .chain(schedulers.map(|kind| ("scheduler", kind.name.as_str())))
            .chain(self.own_allocator_parts())
            .chain(self.metric_names().map(|name| ("metric", name)));
        let part = |(kind, name): (&str, &str)| OwnPart {
            kind: kind.into(),
            name: name.into(),
            ..OwnPart::default()
        };
        parts.map(part).collect()
    }
}
