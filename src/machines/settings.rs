//! The settings of what runs on each agent.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::engine::{Distribution, Duration};
use crate::input::{Fraction, NonNegative};
use crate::resources::Quantities;

/// What all machines have in common.
#[derive(Clone, Debug, Default)]
pub struct MachineSettings {
    /// From a launch until the agent has the task.
    pub launch: Duration,
    /// From the agent's having a task and its image until the task runs.
    pub startup: Option<Distribution<Duration>>,
    /// For an agent to fetch an image the first time.
    pub fetch: Option<Distribution<Duration>>,
    /// Whether to follow what tasks really use. Runs that state no usage skip the work.
    pub follows_usage: bool,
    /// How long an agent that hears no pings waits before it registers again. With `None` no agent
    /// comes back by itself, not even when its machine is brought up.
    pub ping_timeout: Option<Duration>,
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
