//! Names to constructors of models, schedulers, sorters and policies.

mod allocator;
mod own;

use std::fmt;

use indexmap::IndexMap;
use serde::de::DeserializeOwned;

pub use allocator::AllocatorParts;
pub use own::OwnPart;

use crate::schedulers::{Scheduler, SchedulerKind, builtin_schedulers};

use crate::allocator::{Policy, Sorter};
use crate::frameworks::{Framework, Model, NoSettings, builtin_models};
use allocator::Choices;

/// The framework models, schedulers, sorters and policies that a scenario can name.
///
/// The default has the shipped ones. A name that is registered again replaces the earlier one.
///
/// ```
/// use offersim::framework::{Context, Framework, NoSettings, Offer, Plan};
/// use offersim::{Document, Registry, RunOptions, Scenario};
///
/// struct Greedy;
///
/// impl Framework for Greedy {
///     fn offers(&mut self, context: &mut Context<'_>, offers: &[Offer]) {
///         for mut plan in offers.iter().map(Plan::new) {
///             while context.place_next(&mut plan).is_some() {}
///             context.submit(plan);
///         }
///     }
/// }
///
/// let text = r#"
///     format = 1
///     agents.node.resources = "cpus:4"
///     frameworks.batch.kind = "greedy"
///     frameworks.batch.jobs.once = { tasks = 6, resources = "cpus:1", duration = "1m" }"#;
/// let registry = Registry::default().framework("greedy", |_: &NoSettings| Greedy);
/// let scenario = Scenario::from_document(&Document::parse("example", text, ".")?, &registry)?;
/// assert_eq!(scenario.run(RunOptions::default())?.summary["tasks"]["finished"], 6);
/// # Ok::<(), offersim::Problems>(())
/// ```
#[derive(Clone)]
pub struct Registry {
    models: IndexMap<String, Model>,
    schedulers: IndexMap<String, SchedulerKind>,
    sorters: Choices<dyn Sorter>,
    policies: Choices<dyn Policy>,
    extras: own::Extras,
}

impl Default for Registry {
    fn default() -> Self {
        let models =
            builtin_models().into_iter().map(|model| (model.name.clone(), model)).collect();
        let schedulers =
            builtin_schedulers().into_iter().map(|kind| (kind.name.clone(), kind)).collect();
        Self {
            models,
            schedulers,
            sorters: Choices::default(),
            policies: Choices::default(),
            extras: Default::default(),
        }
    }
}

impl Registry {
    /// Adds a value for a framework's `kind`. `S` holds the model's own keys of the framework's
    /// table, or is [`NoSettings`]; `make` is called for each copy in each run.
    #[must_use]
    pub fn framework<S, F>(self, name: &str, make: impl Fn(&S) -> F + Send + Sync + 'static) -> Self
    where
        S: DeserializeOwned + Send + Sync + 'static,
        F: Framework + 'static,
    {
        self.framework_with_job_settings::<S, NoSettings, F>(name, make)
    }

    /// As [`Registry::framework`], for a model that also has keys `J` in each job's table.
    #[must_use]
    pub fn framework_with_job_settings<S, J, F>(
        mut self,
        name: &str,
        make: impl Fn(&S) -> F + Send + Sync + 'static,
    ) -> Self
    where
        S: DeserializeOwned + Send + Sync + 'static,
        J: DeserializeOwned + Send + Sync + 'static,
        F: Framework + 'static,
    {
        self.models.insert(name.into(), Model::custom::<S, J, F>(name, make));
        self
    }

    /// Adds a kind of scheduler, for `scheduler`. `S` holds its keys of `[schedulers.NAME]`, or is
    /// [`NoSettings`]; `make` is called for each run.
    #[must_use]
    pub fn scheduler<S, T>(
        mut self,
        name: &str,
        make: impl Fn(&S) -> T + Send + Sync + 'static,
    ) -> Self
    where
        S: DeserializeOwned + Send + Sync + 'static,
        T: Scheduler + 'static,
    {
        self.schedulers.insert(name.into(), SchedulerKind::new(name, make));
        self
    }

    /// Whether it has nothing but what is shipped.
    pub(crate) fn is_built_in(&self) -> bool {
        self.own_parts().is_empty()
    }

    pub(crate) fn model(&self, name: &str) -> Option<&Model> {
        self.models.get(name)
    }

    pub(crate) fn schedulers(&self) -> impl Iterator<Item = &SchedulerKind> {
        self.schedulers.values()
    }

    pub(crate) fn models(&self) -> impl Iterator<Item = &Model> {
        self.models.values()
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        (formatter.debug_struct("Registry").field("models", &self.models.keys()))
            .field("schedulers", &self.schedulers.keys())
            .field("sorters", &self.sorters.names())
            .field("policies", &self.policies.names())
            .finish()
    }
}
