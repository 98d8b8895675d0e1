//! The keys of a `batch` scheduler.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::schedulers::Duration;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// The order of the queue. Default: `fifo`.
    pub order: Order,
    /// Whether later jobs may start before the first. Default: `none`.
    pub backfill: Backfill,
    /// For `fair-tree`: the weight of the tenant's rank by its usage.
    pub fair_share_weight: u32,
    /// For `fair-tree`: the weight of the job's age.
    pub age_weight: u32,
    /// For `fair-tree`: the weight of the job's size.
    pub size_weight: u32,
    /// For `fair-tree`: the age that counts in full. Default: 7 d.
    pub max_age: Period,
    /// For `fair-tree`: the time in which usage decays to half; 0 for never. Default: 7 d.
    pub half_life: Duration,
    /// For `fair-tree`: how often usage and priorities are renewed. Default: 5 min.
    pub period: Period,
}

impl Default for Settings {
    fn default() -> Self {
        let week = Duration::from_secs(7 * 86_400);
        Self {
            order: Order::Fifo,
            backfill: Backfill::None,
            fair_share_weight: 100_000,
            age_weight: 0,
            size_weight: 0,
            max_age: Period(week),
            half_life: week,
            period: Period(Duration::from_secs(300)),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Order {
    /// First come, first served.
    Fifo,
    /// By the job's estimate if its trace has one, else by its time alone.
    Shortest,
    /// Highest `priority` first.
    Priority,
    /// By Slurm's multifactor priority, with Fair Tree over the roles.
    FairTree,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Backfill {
    /// Jobs start strictly in order.
    None,
    /// Any job may start that, by the estimates, does not delay the first.
    Easy,
}

/// A time above zero.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "Duration")]
#[schemars(with = "Duration", inline)]
pub struct Period(pub Duration);

impl TryFrom<Duration> for Period {
    type Error = &'static str;

    fn try_from(time: Duration) -> Result<Self, Self::Error> {
        if time.is_zero() { Err("this time must be above zero") } else { Ok(Self(time)) }
    }
}
