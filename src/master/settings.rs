//! The settings of the master, of the delays around it, and of what runs on each agent.

use schemars::JsonSchema;
use serde::Deserialize;

use super::VictimOrder;
use crate::engine::{Distribution, Duration};
use crate::input::{Fraction, NonNegative};
use crate::resources::Quantities;

/// The `[master]` table.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct MasterSettings {
    /// Rescind an offer that is still unanswered after this long. Default: never.
    pub offer_timeout: Option<Duration>,
    /// The time between the master's pings of an agent. Default: 15 s.
    pub agent_ping_timeout: Duration,
    /// Unanswered pings in a row that make an agent unreachable. Default: 5.
    pub max_agent_ping_timeouts: u32,
    /// How long a disconnected agent has to register again. Default: 10 min.
    pub agent_reregister_timeout: Duration,
    /// The order in which an operator's call rescinds an agent's offers. Default: `oldest`.
    pub rescind_order: RescindOrder,
    /// Which tenant of allocation slack is evicted first. Default: `youngest`.
    pub victims: VictimOrder,
    /// How long an evicted tenant takes to exit. Default: 5 s.
    pub eviction_grace: Duration,
}

impl Default for MasterSettings {
    fn default() -> Self {
        Self {
            offer_timeout: None,
            agent_ping_timeout: Duration::from_secs(15),
            max_agent_ping_timeouts: 5,
            agent_reregister_timeout: Duration::from_secs(600),
            rescind_order: RescindOrder::Oldest,
            victims: VictimOrder::Youngest,
            eviction_grace: Duration::from_secs(5),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RescindOrder {
    Oldest,
    Random,
}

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

/// The keys of `[agents.GROUP]` that say how each agent treats its containers.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct HostSettings {
    /// Kill a container that really uses more memory than its limit. Default: true.
    pub enforce_memory: bool,
    /// Offer more than the agent has, as revocable resources.
    pub oversubscription: Option<Oversubscription>,
    /// Kill the executors on oversubscribed resources when the agent's load is high.
    pub qos: Option<Qos>,
}

impl Default for HostSettings {
    fn default() -> Self {
        Self { enforce_memory: true, oversubscription: None, qos: None }
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Oversubscription {
    /// `fixed` offers `resources`; `usage` offers what tasks hold and do not use. Default: `usage`.
    pub estimator: Estimator,
    /// The amounts that the fixed estimator offers.
    pub resources: Quantities,
    /// The resources that the usage estimator looks at. Default: `["cpus"]`.
    pub names: Vec<String>,
    /// The part of the unused amount that the usage estimator offers. Default: 1.
    pub fraction: Fraction,
    /// The time between estimates. Default: 15 s.
    pub interval: Duration,
}

impl Default for Oversubscription {
    fn default() -> Self {
        Self {
            estimator: Estimator::Usage,
            resources: Quantities::default(),
            names: vec!["cpus".into()],
            fraction: Fraction::new(1.0),
            interval: Duration::from_secs(15),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Estimator {
    Fixed,
    Usage,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Qos {
    /// The load, as real use over the agent's capacity, above which it kills. Default: 1.
    pub threshold: NonNegative,
    /// The resource whose load it watches. Default: `cpus`.
    pub resource: String,
    /// The time constant of the load average; Mesos has 5 and 15 min. Default: 0, the present load.
    pub window: Duration,
    /// The time between looks. Default: 5 s, at which Linux updates its load averages.
    pub interval: Duration,
}

impl Default for Qos {
    fn default() -> Self {
        Self {
            threshold: NonNegative::new(1.0),
            resource: "cpus".into(),
            window: Duration::ZERO,
            interval: Duration::from_secs(5),
        }
    }
}

impl HostSettings {
    /// The key, message and remedy of the first setting that cannot work.
    pub fn fault(&self) -> Option<(&'static str, &'static str, &'static str)> {
        const POSITIVE: &str = "write a time such as `interval = \"15s\"`";
        if let Some(settings) = &self.oversubscription {
            if settings.interval.is_zero() {
                return Some(("oversubscription", "the estimator's interval is zero", POSITIVE));
            }
            if (settings.estimator == Estimator::Fixed) == settings.resources.is_empty() {
                return Some((
                    "oversubscription",
                    "`resources` and the fixed estimator go together",
                    "write `{ estimator = \"fixed\", resources = \"cpus:4\" }` or `{ estimator = \"usage\" }`",
                ));
            }
        }
        let never_waits = self.qos.as_ref().is_some_and(|qos| qos.interval.is_zero());
        never_waits.then_some(("qos", "the controller's interval is zero", POSITIVE))
    }
}
