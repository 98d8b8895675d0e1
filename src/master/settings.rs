//! The settings of the master.

use schemars::JsonSchema;
use serde::Deserialize;

use super::VictimOrder;
use crate::engine::Duration;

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
    /// The order in which an agent's offers are rescinded for an operator's reservation or volume.
    /// Default: `oldest`.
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

impl MasterSettings {
    /// How long an agent and the master each wait, from the first ping that is missed.
    pub(crate) fn total_ping_timeout(&self) -> Duration {
        self.agent_ping_timeout.times(self.max_agent_ping_timeouts.into())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RescindOrder {
    /// The offer that was made first.
    Oldest,
    /// The offer that was made last, which is nearest to what Mesos does.
    Newest,
    /// Shuffled by the seed.
    Random,
}

/// How long the allocator takes, as the master sees it.
#[derive(Clone, Copy, Debug, Default)]
pub struct AllocatorLatency {
    /// One way between the master and the allocator.
    pub message: Duration,
    pub cycle: Duration,
    pub cycle_per_agent: Duration,
}

impl AllocatorLatency {
    pub(super) fn are_cycles_instant(&self) -> bool {
        self.cycle.is_zero() && self.cycle_per_agent.is_zero()
    }
}
