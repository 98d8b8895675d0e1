//! The models and metrics that are written in Python, as a registry.

use std::collections::BTreeMap;
use std::path::Path;

use offersim::Registry;
use offersim::internals::OwnPart;
use pyo3::prelude::*;

use crate::errors::{RAISED_MESSAGE, attempt};
use crate::framework::{Keywords, PythonFramework, Settings};
use crate::policy::PythonPolicy;
use crate::scheduler::PythonScheduler;
use crate::sorter::PythonSorter;

type Models = BTreeMap<String, Py<PyAny>>;

/// All that a caller has added to what is shipped.
#[derive(FromPyObject)]
pub struct Parts {
    frameworks: Models,
    policies: Models,
    sorters: Models,
    schedulers: Models,
    metric_names: Vec<String>,
    /// Gives each metric's value for the run in a folder.
    measure: Py<PyAny>,
    /// The kind, name, source and hash of each part.
    described: Vec<(String, String, String, Option<String>)>,
}

impl Parts {
    pub fn into_registry(self) -> Registry {
        let Self { frameworks, policies, sorters, schedulers, metric_names, measure, described } =
            self;
        let part =
            |(kind, name, source, sha256)| OwnPart { kind, name, python: Some(source), sha256 };
        let registry = registry(frameworks, policies, sorters, schedulers)
            .described_as(described.into_iter().map(part).collect());
        if metric_names.is_empty() {
            return registry;
        }
        let measure = move |folder: &Path| {
            let values = attempt(|py| measure.call1(py, (folder,))?.extract(py), || None);
            values.ok_or_else(|| RAISED_MESSAGE.to_owned())
        };
        registry.table_metrics_from(metric_names, Box::new(measure))
    }
}

fn registry(frameworks: Models, policies: Models, sorters: Models, schedulers: Models) -> Registry {
    let mut registry = Registry::default();
    for (name, class) in frameworks {
        let kind = name.clone();
        let make = move |settings: &Settings| PythonFramework::new(&kind, &class, settings);
        registry = registry.framework_with_job_settings::<_, Settings, _>(&name, make);
    }
    for (name, class) in policies {
        let own = name.clone();
        let make = move |settings: &Keywords| PythonPolicy::new(&own, &class, settings);
        registry = registry.policy_with_settings(&name, make);
    }
    for (name, key) in sorters {
        let own = name.clone();
        let make = move |settings: &Keywords| PythonSorter::new(&own, &key, settings);
        registry = registry.sorter_with_settings(&name, make);
    }
    for (name, class) in schedulers {
        let kind = name.clone();
        let make = move |settings: &Keywords| PythonScheduler::new(&kind, &class, settings);
        registry = registry.scheduler(&name, make);
    }
    registry
}
