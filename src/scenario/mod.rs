//! From TOML to a checked, resolved scenario.

mod action_keys;
mod actions;
mod agents;
mod budget;
mod events;
mod expect;
mod failures;
mod files;
mod frameworks;
mod initial_tasks;
mod jobs;
mod load;
mod quota;
mod reference;
mod resource_names;
mod roles;
mod scheduler;
mod schema;
mod sections;
mod seeds;
mod selector;
mod settings;
mod submission;
mod sweep_settings;
#[cfg(test)]
mod tests;
mod traces;
mod warnings;
mod without_offers;

use std::path::Path;
use std::sync::Arc;

pub use actions::{Action, AgentAction, FrameworkAction};
pub use agents::AgentPlan;
pub use budget::{Budget, OPERATOR_CALL_BYTES};
pub use events::{EventSettings, Scripted};
pub use expect::Expectation;
pub use failures::{FailurePlan, Victims};
pub use files::DataPaths;
pub use frameworks::FrameworkPlan;
pub use jobs::{SourcePlan, Supply};
pub use roles::RolePlan;
pub use scheduler::SchedulerPlan;
pub use schema::Format;
pub use settings::{FORMAT, OutputSettings, RunSettings};
pub use sweep_settings::SweepSettings;

use crate::allocator::AllocatorSettings;
use crate::input::{Document, Problems};
use crate::master::MasterSettings;
use crate::metrics::{MetricsSettings, SeriesMemory};
use crate::network::Latency;
use crate::record::Catalog;
use crate::registry::{AllocatorParts, Registry};
use crate::resources::Quantities;

/// A scenario that has been read and checked, ready to run any number of times.
pub struct Scenario {
    pub(crate) name: String,
    pub(crate) run: RunSettings,
    /// `None` is Mesos.
    pub(crate) scheduler: Option<SchedulerPlan>,
    pub(crate) allocator: AllocatorSettings,
    pub(crate) allocator_parts: AllocatorParts,
    pub(crate) master: MasterSettings,
    pub(crate) latency: Latency,
    pub(crate) output: OutputSettings,
    pub(crate) metrics: MetricsSettings,
    pub(crate) budget: Budget,
    pub(crate) series_memory: SeriesMemory,
    pub(crate) catalog: Arc<Catalog>,
    /// The firm resources of all agents together.
    pub(crate) capacity: Quantities,
    pub(crate) agents: Vec<AgentPlan>,
    pub(crate) roles: Vec<RolePlan>,
    pub(crate) frameworks: Vec<FrameworkPlan>,
    pub(crate) sources: Vec<SourcePlan>,
    pub(crate) events: Vec<Scripted>,
    pub(crate) failures: Vec<FailurePlan>,
    pub(crate) expectations: Vec<Expectation>,
    /// What each trace and machine table held, by its dotted path in the scenario.
    pub(crate) reports: Vec<(String, serde_json::Value)>,
    pub(crate) registry: Registry,
    pub(crate) document: Document,
    warnings: Problems,
}

impl Scenario {
    /// Reads a scenario file that uses the shipped models.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Problems> {
        Self::from_document(&Document::load(path)?, &Registry::default())
    }

    /// Checks a document, and reports all that is wrong with it at once.
    pub fn from_document(document: &Document, registry: &Registry) -> Result<Self, Problems> {
        load::load(document, registry)
    }

    /// Its `name`, or else that of its file.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The seed of all its random draws.
    pub fn seed(&self) -> u64 {
        self.run.seed
    }

    /// What is allowed but probably not meant.
    pub fn warnings(&self) -> &Problems {
        &self.warnings
    }
}
