//! Aurora's keys, under the names of its own flags, and their defaults in each version.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::engine::{Duration, Stream, Time};
use crate::input::{Fraction, OneOrMany, Positive};
use crate::resources::{Limits, Resources, Scalar};

pub const MINUTE: Duration = Duration::from_secs(60);

/// The keys of a framework with `kind = "aurora"`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct AuroraSettings {
    /// `early` (November 2014) or `0.22`. Default: `early`.
    pub version: Version,
    /// How long an unused offer is held. Default: 5 min.
    pub min_offer_hold_time: Duration,
    /// A random time below this is added to each hold. Default: 1 min.
    pub offer_hold_jitter_window: Duration,
    /// The filter on what it declines or leaves, unless `refuse` is set. Default: 5 s.
    pub offer_filter_duration: Duration,
    /// The wait before a group's first attempt, and after a success. Default: 1 ms.
    pub first_schedule_delay: Duration,
    /// The wait after a failed attempt that followed no wait. Default: 1 s.
    pub initial_schedule_penalty: Duration,
    /// The longest wait between a group's attempts. Default: 1 min.
    pub max_schedule_penalty: Duration,
    /// The limit on attempts, over all groups. Default: 20; 40 in 0.22.
    pub max_schedule_attempts_per_sec: Option<Positive>,
    /// Whether it preempts. Default: true.
    pub enable_preemptor: bool,
    /// How long a task must be pending before it may preempt. Default: 10 min; 3 min in 0.22.
    pub preemption_delay: Option<Duration>,
    /// How long an agent is kept for the task that preempted there, cut to whole minutes. Default: 3 min.
    pub offer_reservation_duration: Duration,
    /// Use `offer_reservation_duration` as written, which Aurora does not. Default: false.
    pub exact_reservation_duration: bool,
    /// Whether it keeps that agent at all, as Aurora does. Default: true.
    pub agent_reservation: bool,
    /// What each task's executor holds. Default: `cpus:0.25;mem:128`.
    pub executor_overhead: Resources,
    /// A task that is being launched or killed for this long is lost. Default: 5 min.
    pub transient_task_state_timeout: Duration,
    /// The wait before the kill of a cancelled task is repeated; it doubles. Default: 5 s; 15 s in 0.22.
    pub initial_task_kill_retry_interval: Option<Duration>,
    /// A task that ends sooner than this after its last change of state has flapped. Default: 5 min.
    pub flapping_task_threshold: Duration,
    /// The penalty for one flapped ancestor; it doubles with each more. In 0.22 each ancestor multiplies it by 1 to 2. Default: 30 s.
    pub initial_flapping_task_delay: Duration,
    /// The longest such penalty. Default: 5 min.
    pub max_flapping_task_delay: Duration,
    /// After a failover, each group first waits a random time below this. Default: 30 s.
    pub max_reschedule_task_delay_on_startup: Duration,
    /// One task of a job a host, and of a production service a rack. Default: true; false in 0.22.
    pub implicit_constraints: Option<bool>,
    /// For each owner, the most that its production jobs may ask for. Default: no limit.
    pub quota: BTreeMap<String, Limits>,
    /// The chance that a launch call fails, so that its task is lost and replaced. Default: 0.
    pub launch_failure_probability: Fraction,
    /// The chance that an attempt ends in an internal error. Default: 0.
    pub scheduling_error_probability: Fraction,
    /// Changes of Aurora's own maintenance modes, which Mesos knows nothing of.
    pub host_maintenance: Vec<ModeChange>,
    /// 0.22: the tasks of a group that one attempt covers. Default: 5.
    pub max_tasks_per_schedule_attempt: u32,
    /// 0.22: the time from its start to the first search for slots. Default: 3 min.
    pub preemption_slot_search_initial_delay: Duration,
    /// 0.22: the time between searches. Default: 1 min.
    pub preemption_slot_search_interval: Duration,
    /// 0.22: how long an unused slot is kept. Default: 5 min.
    pub preemption_slot_hold_time: Duration,
    /// 0.22: the searches that a group gets in one turn. Default: 5.
    pub preemption_reservation_max_batch_size: u32,
    /// 0.22: the keys by which offers are tried, smallest first. Default: `RANDOM`.
    pub offer_order: Option<OneOrMany<OfferOrder>>,
    /// 0.22: never decline an offer for its age. Default: false.
    pub hold_offers_forever: bool,
    /// 0.22: ask Mesos for revocable resources. Default: false.
    pub receive_revocable_resources: bool,
    /// 0.22: the `revocable` tier runs on revocable cpus. Default: true.
    pub enable_revocable_cpus: bool,
    /// 0.22: the `revocable` tier runs on revocable memory. Default: false.
    pub enable_revocable_ram: bool,
    /// 0.22: an agent whose announced maintenance is nearer than this counts as draining. Default: 6 min.
    pub unavailability_threshold: Duration,
    /// 0.22: an updated instance waits for the agent that it ran on. Default: false.
    pub enable_update_affinity: bool,
    /// 0.22: how long that agent is kept for it. Default: 3 min.
    pub update_affinity_reservation_hold_time: Duration,
}

impl Default for AuroraSettings {
    fn default() -> Self {
        let mut executor_overhead = Resources::default();
        executor_overhead.set_scalar("cpus", Scalar::from_f64(0.25));
        executor_overhead.set_scalar("mem", Scalar::from_f64(128.0));
        Self {
            version: Version::Early,
            min_offer_hold_time: MINUTE.times(5),
            offer_hold_jitter_window: MINUTE,
            offer_filter_duration: Duration::from_secs(5),
            first_schedule_delay: Duration::from_millis(1),
            initial_schedule_penalty: Duration::from_secs(1),
            max_schedule_penalty: MINUTE,
            max_schedule_attempts_per_sec: None,
            enable_preemptor: true,
            preemption_delay: None,
            offer_reservation_duration: MINUTE.times(3),
            exact_reservation_duration: false,
            agent_reservation: true,
            executor_overhead,
            transient_task_state_timeout: MINUTE.times(5),
            initial_task_kill_retry_interval: None,
            flapping_task_threshold: MINUTE.times(5),
            initial_flapping_task_delay: Duration::from_secs(30),
            max_flapping_task_delay: MINUTE.times(5),
            max_reschedule_task_delay_on_startup: Duration::from_secs(30),
            implicit_constraints: None,
            quota: BTreeMap::new(),
            launch_failure_probability: Fraction::new(0.0),
            scheduling_error_probability: Fraction::new(0.0),
            host_maintenance: Vec::new(),
            max_tasks_per_schedule_attempt: 5,
            preemption_slot_search_initial_delay: MINUTE.times(3),
            preemption_slot_search_interval: MINUTE,
            preemption_slot_hold_time: MINUTE.times(5),
            preemption_reservation_max_batch_size: 5,
            offer_order: None,
            hold_offers_forever: false,
            receive_revocable_resources: false,
            enable_revocable_cpus: true,
            enable_revocable_ram: false,
            unavailability_threshold: MINUTE.times(6),
            enable_update_affinity: false,
            update_affinity_reservation_hold_time: MINUTE.times(3),
        }
    }
}

impl AuroraSettings {
    pub fn is_early(&self) -> bool {
        self.version == Version::Early
    }

    fn by_version<T>(&self, early: T, later: T) -> T {
        if self.is_early() { early } else { later }
    }

    pub fn time_between_attempts(&self) -> Duration {
        let rate = self.max_schedule_attempts_per_sec.map(Positive::get);
        Duration::from_secs_f64(1.0 / rate.unwrap_or(self.by_version(20.0, 40.0)))
    }

    pub fn tasks_per_attempt(&self) -> usize {
        self.by_version(1, self.max_tasks_per_schedule_attempt as usize)
    }

    pub fn preemption_delay(&self) -> Duration {
        let usual = MINUTE.times(self.by_version(10, 3));
        self.preemption_delay.unwrap_or(usual)
    }

    pub fn reservation_duration(&self) -> Duration {
        let written = self.offer_reservation_duration;
        if self.exact_reservation_duration {
            written
        } else {
            MINUTE.times(written.as_micros() / MINUTE.as_micros())
        }
    }

    pub fn first_kill_retry(&self) -> Duration {
        let usual = Duration::from_secs(self.by_version(5, 15));
        self.initial_task_kill_retry_interval.unwrap_or(usual)
    }

    pub fn has_implicit_constraints(&self) -> bool {
        self.implicit_constraints.unwrap_or(self.is_early())
    }

    /// The early scheduler has none, and so tries offers as they arrived.
    pub fn offer_order(&self) -> &[OfferOrder] {
        let written = self.offer_order.as_deref();
        self.by_version(&[], written.unwrap_or(&[OfferOrder::Random]))
    }

    /// A penalty after one more failure: twice as long or, in 0.22, up to that at random.
    pub fn grown(&self, penalty: Duration, random: &mut Stream) -> Duration {
        if self.is_early() {
            return penalty.times(2);
        }
        penalty + Duration::from_micros(random.below(penalty.as_micros() + 1))
    }

    /// The penalty of a task with this many flapped ancestors in a row. It is drawn anew each time.
    pub fn flapping_penalty(&self, ancestors: u32, random: &mut Stream) -> Duration {
        if ancestors == 0 {
            return Duration::ZERO;
        }
        let (mut penalty, most) = (self.initial_flapping_task_delay, self.max_flapping_task_delay);
        // In 0.22 the first penalty has grown already.
        for _ in 0..ancestors - self.by_version(1, 0) {
            if penalty >= most || penalty.is_zero() {
                break;
            }
            penalty = self.grown(penalty, random);
        }
        penalty.min(most)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "WrittenVersion")]
#[schemars(with = "WrittenVersion", rename = "AuroraVersion")]
pub enum Version {
    Early,
    Later,
}

/// `0.22` is a number when it comes without quotes, as it does from `--set`.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "the version is \"early\" or \"0.22\"")]
#[schemars(inline, description = "`early` or `0.22`.")]
enum WrittenVersion {
    Text(String),
    Number(f64),
}

impl TryFrom<WrittenVersion> for Version {
    type Error = String;

    fn try_from(written: WrittenVersion) -> Result<Self, String> {
        let text = match written {
            WrittenVersion::Text(text) => text,
            WrittenVersion::Number(number) => number.to_string(),
        };
        match text.as_str() {
            "early" => Ok(Self::Early),
            "0.22" => Ok(Self::Later),
            _ => Err(format!("there is no model of Aurora `{text}`; write \"early\" or \"0.22\"")),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum OfferOrder {
    /// Fewest firm cpus first.
    Cpu,
    /// Least firm memory first.
    Memory,
    /// Least disk first.
    Disk,
    /// Fewest revocable cpus first, and offers with none last.
    RevocableCpu,
    /// At random.
    Random,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct ModeChange {
    /// When. Default: 0.
    #[serde(default)]
    pub at: Time,
    /// The names of the agents.
    pub hosts: OneOrMany<String>,
    /// Their mode from then on.
    pub mode: HostMode,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum HostMode {
    /// In service.
    #[default]
    None,
    /// Used only when no host in service will do.
    Scheduled,
    /// Not used; its tasks are killed and replaced.
    Draining,
    /// Not used.
    Drained,
}

/// Aurora's keys of a job or a trace.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct AuroraJobSettings {
    /// What Aurora calls the job's role; no Mesos role. Default: the framework's name.
    pub owner: Option<String>,
    /// Replace its tasks when they finish or fail. Default: false.
    pub service: bool,
    /// The failure at which a task is given up; -1 is never. Default: one more than `retries`.
    pub max_task_failures: Option<i32>,
    /// 0.22: its tier. Default: `preferred` for production, else `preemptible`.
    pub tier: Option<Tier>,
    /// Another job of this framework. It is cancelled, and each task waits for its task of the same number to stop.
    pub updates: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Tier {
    /// Preempts the other tiers, and counts against its owner's quota.
    Preferred,
    /// May be preempted.
    Preemptible,
    /// May be preempted, and runs on revocable resources.
    Revocable,
}
