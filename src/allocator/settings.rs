//! The `[allocator]` table of a scenario.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::engine::Duration;
use crate::resources::{Quantities, Scalar};

/// How the allocator decides who is offered what. The defaults are Mesos's.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct AllocatorSettings {
    /// The time between periodic cycles, and the shortest that an offer filter lasts.
    pub interval: Duration,
    /// What runs the cycle: `mesos`, or `bestfit-drf` or `psdsf`, which grant one task at a time.
    /// A policy of your own has its settings in `[policies.NAME]`.
    pub policy: String,
    /// What orders roles and frameworks: `drf`, `random`, `hdrf`, `asset`, `cpu-only`, `mem-only`
    /// or `gpu-only`. A sorter of your own has its settings in `[sorters.NAME]`.
    pub sorter: String,
    /// For a sorter of your own that reads the use so far: the time in which past use loses half
    /// its weight. Default: it never fades.
    pub use_half_life: Option<Duration>,
    /// The order in which a cycle visits agents.
    pub agent_order: AgentOrder,
    /// Whether idle reservations are lent as revocable resources, and how the books are kept.
    pub slack: SlackScheme,
    /// An offer must hold one of these in full; an empty list sets no minimum.
    pub min_allocatable: Vec<Quantities>,
    /// Names of resources that do not count in shares.
    pub fair_sharing_excluded: Vec<String>,
    /// Whether agents with GPUs are kept from frameworks that lack `GPU_RESOURCES`.
    pub filter_gpu_resources: bool,
    /// The master's region. Agents whose `region` attribute differs are offered only to
    /// frameworks with `REGION_AWARE`.
    pub region: Option<String>,
}

impl Default for AllocatorSettings {
    fn default() -> Self {
        let minimum = |name, amount| {
            let mut quantities = Quantities::default();
            quantities.set(name, Scalar::from_f64(amount));
            quantities
        };
        Self {
            interval: Duration::from_secs(1),
            policy: "mesos".into(),
            sorter: "drf".into(),
            use_half_life: None,
            agent_order: AgentOrder::Random,
            slack: SlackScheme::Off,
            min_allocatable: vec![minimum("cpus", 0.01), minimum("mem", 32.0)],
            fair_sharing_excluded: Vec::new(),
            filter_gpu_resources: true,
            region: None,
        }
    }
}

/// The order in which a cycle visits agents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum AgentOrder {
    /// Shuffled for each stage, as in Mesos.
    Random,
    /// In the order in which they were declared.
    Id,
}

/// How lent reservations are accounted for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SlackScheme {
    /// Nothing is lent, as in every release of Mesos.
    Off,
    /// What is unreserved while lent is held back from offers until the tenant leaves.
    Deferred,
    /// What is unreserved is offered at once, and a launch on it evicts.
    Strict,
}
