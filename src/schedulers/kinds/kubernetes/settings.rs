//! The keys of a `[schedulers.NAME]` table of the kind `kubernetes`.

use std::num::NonZero;

use indexmap::{IndexMap, IndexSet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::schedulers::Duration;

pub(super) const DEFAULT_MAX_PODS: NonZero<u32> = NonZero::new(110).unwrap();

/// The profile of kube-scheduler. The defaults are those of version 1.34.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Profile {
    /// Which agents the fit score prefers.
    pub strategy: Strategy,
    /// The resources of the fit score, each with a weight from 1 to 100. Those left out do not count.
    pub weights: IndexMap<String, UpTo100>,
    /// The resources that the balance score keeps evenly used; an empty list switches it off.
    pub balanced: IndexSet<String>,
    /// The most tasks that one agent holds.
    pub max_pods: NonZero<u32>,
    /// The percentage of agents that must pass before filtering stops, though never fewer than
    /// 100 agents. Default: 50, less one for each 125 agents, and at least 5.
    pub percentage_of_nodes_to_score: Option<UpTo100>,
    /// The time that it takes to bind or nominate one task, on top of its tenant's decision times.
    pub decision_time: Duration,
    /// Whether a task that fits nowhere preempts tasks of lower `priority`.
    pub preemption: bool,
    /// How long a victim keeps its resources.
    pub grace_period: Duration,
    /// The backoff after a task's first failed attempt. It doubles with each further one.
    pub initial_backoff: Duration,
    /// The longest backoff.
    pub max_backoff: Duration,
}

/// Which agents the fit score prefers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Strategy {
    /// The emptiest, which spreads tasks.
    LeastAllocated,
    /// The fullest, which packs them.
    MostAllocated,
}

/// A whole number from 1 to 100.
#[derive(Clone, Copy, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(try_from = "i64")]
#[schemars(inline, with = "u8")]
pub struct UpTo100(u8);

impl TryFrom<i64> for UpTo100 {
    type Error = String;

    fn try_from(number: i64) -> Result<Self, String> {
        match number {
            1..=100 => Ok(Self(number as u8)),
            _ => Err(format!("write a whole number from 1 to 100, not {number}")),
        }
    }
}

impl From<UpTo100> for f64 {
    fn from(number: UpTo100) -> Self {
        number.0.into()
    }
}

impl Default for Profile {
    fn default() -> Self {
        let scored = ["cpus", "mem"].map(String::from);
        Self {
            strategy: Strategy::LeastAllocated,
            weights: scored.iter().map(|name| (name.clone(), UpTo100(1))).collect(),
            balanced: scored.into(),
            max_pods: DEFAULT_MAX_PODS,
            percentage_of_nodes_to_score: None,
            decision_time: Duration::ZERO,
            preemption: true,
            grace_period: Duration::from_secs(30),
            initial_backoff: Duration::from_secs(1),
            max_backoff: Duration::from_secs(10),
        }
    }
}

impl Profile {
    /// How many of so many nodes must pass before filtering stops.
    pub(super) fn sample_size(&self, nodes: usize) -> usize {
        let adaptive = 50usize.saturating_sub(nodes / 125).max(5);
        let percentage = self.percentage_of_nodes_to_score.map_or(adaptive, |set| set.0.into());
        (nodes * percentage / 100).max(100)
    }
}
