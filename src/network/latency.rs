//! The delays between the parts of a cluster.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::engine::{Distribution, Duration};

/// The `[latency]` table. Everything is zero by default.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Latency {
    /// One way between a framework and the master.
    pub network: Duration,
    /// One way between the master and the allocator: for offers, and for an operator's operation.
    pub allocator: Duration,
    /// The fixed cost of an allocation cycle.
    pub cycle: Duration,
    /// What a cycle costs on top for each agent that it covers.
    pub cycle_per_agent: Duration,
    /// From the master's accepting a task until its agent has it.
    pub launch: Duration,
    /// From the agent's having a task and its image until it runs; a time or a distribution.
    pub startup: Option<Distribution<Duration>>,
    /// For an agent to fetch a job's `image` the first time; a time or a distribution.
    pub fetch: Option<Distribution<Duration>>,
}
