//! The settings that every framework has, whatever its model.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::allocator::{Capabilities, OfferConstraints};
use crate::engine::{Duration, Time};
use crate::resources::{Quantities, Resources, Revocable};
use crate::work::Order;

/// The keys of `[frameworks.NAME]` that all kinds share.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct FrameworkSettings {
    /// The model. Default: `pack`.
    pub kind: Option<String>,
    /// Its role. Default: its own name.
    pub role: Option<String>,
    /// Several roles, in place of `role`. A job runs in the first unless it names another.
    pub roles: Option<Vec<String>>,
    /// More than 1 makes `NAME-0`, `NAME-1`, …, each with its own draws and default role.
    pub count: Option<u32>,
    /// When it subscribes. Default: 0.
    pub start: Time,
    /// The filter on an offer that it declines. Default: 5 s, or the model's own.
    pub refuse: Option<Duration>,
    /// The filter on what is left of an offer that it uses. Default: `refuse`, or the model's own.
    pub refuse_rest: Option<Duration>,
    /// Suppress offers with nothing pending, and revive on new work. Default: false, or the model's own.
    pub suppress: Option<bool>,
    /// Whether its tasks run on revocable resources. Default: `never`.
    pub revocable: Revocable,
    /// Mesos's capabilities, beyond those that its settings and jobs imply.
    pub capabilities: Capabilities,
    /// How long it holds an offer before it answers. Default: 0.
    pub decision_time: Duration,
    /// With `task_decision_time`: it decides on one job at a time, holding its offers meanwhile.
    pub job_decision_time: Duration,
    /// Added to `job_decision_time` for each task of the job that is not yet placed.
    pub task_decision_time: Duration,
    /// Abandon a job after this many decisions on it. Default: never.
    pub max_attempts: Option<u32>,
    /// The order in which it serves its jobs. Default: `fifo`.
    pub order: Order,
    /// An executor that all its tasks on an agent share. Default: none, at no cost.
    pub executor: Option<ExecutorSettings>,
    /// What it does about announced maintenance. Default: `ignore`.
    pub on_maintenance: OnMaintenance,
    /// The least offer that it wants, as alternatives; replaces the allocator's minimum.
    pub min_allocatable: Option<Vec<Quantities>>,
    /// Agents that the allocator may offer it: groups of constraints, of which one must hold whole.
    pub offer_constraints: Option<OfferConstraints>,
    /// The principal that its dynamic reservations name. Default: none.
    pub principal: Option<String>,
    /// Whether its tasks outlive a break in their agent's connection. Default: false, or the model's own.
    pub checkpoint: Option<bool>,
    /// How long the master keeps its tasks after it disconnects. Default: 0, or the model's own.
    pub failover_timeout: Option<Duration>,
}

impl FrameworkSettings {
    pub fn answers_at_once(&self) -> bool {
        (self.decision_time + self.job_decision_time + self.task_decision_time).is_zero()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnMaintenance {
    /// Use the agent as any other.
    #[default]
    Ignore,
    /// Launch only tasks that will have ended when the window begins.
    Avoid,
    /// Avoid, and on an inverse offer kill and requeue the tasks that will not have ended.
    Migrate,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct ExecutorSettings {
    /// What it holds on each agent, on top of its tasks.
    pub resources: Resources,
    /// It exits after this long without a task. Default: it stays.
    pub idle_timeout: Option<Duration>,
}

/// The settings whose defaults differ between models.
#[derive(Clone, Copy, Debug)]
pub struct ModelSettings {
    pub refuse: Duration,
    /// `None` follows `refuse`.
    pub refuse_rest: Option<Duration>,
    pub suppress: bool,
    pub checkpoint: bool,
    pub failover_timeout: Duration,
    pub capabilities: Capabilities,
    /// Whether it gathers room until all tasks of its first job can start.
    pub is_gang: bool,
    /// Whether a task may take less than its job asks for.
    pub resizes_tasks: bool,
}

impl Default for ModelSettings {
    fn default() -> Self {
        Self {
            refuse: Duration::from_secs(5),
            refuse_rest: None,
            suppress: false,
            checkpoint: false,
            failover_timeout: Duration::ZERO,
            capabilities: Capabilities::default(),
            is_gang: false,
            resizes_tasks: false,
        }
    }
}

impl ModelSettings {
    /// A model's defaults, with what the scenario sets laid over them.
    pub fn overridden_by(self, settings: &FrameworkSettings) -> Self {
        Self {
            refuse: settings.refuse.unwrap_or(self.refuse),
            refuse_rest: settings.refuse_rest.or(self.refuse_rest),
            suppress: settings.suppress.unwrap_or(self.suppress),
            checkpoint: settings.checkpoint.unwrap_or(self.checkpoint),
            failover_timeout: settings.failover_timeout.unwrap_or(self.failover_timeout),
            capabilities: settings.capabilities | self.capabilities,
            ..self
        }
    }
}
