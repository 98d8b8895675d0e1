//! The actions of `[[events]]` by name, and the keys that each takes.

use schemars::JsonSchema;
use serde::Deserialize;

use super::quota::Bound;
use crate::engine::{Duration, Time};
use crate::machines::Outage;
use crate::resources::{Limits, Quantities, Resources};

macro_rules! action_names {
    ($($(#[$doc:meta])* $variant:ident = $text:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
        pub enum ActionName {
            $($(#[$doc])* #[serde(rename = $text)] $variant,)*
        }

        impl ActionName {
            pub fn text(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }
        }
    };
}

action_names! {
    /// Reserve `resources` for `role` on the selected agents.
    Reserve = "reserve",
    /// Undo such a reservation.
    Unreserve = "unreserve",
    /// Make the persistent `volume` from the reserved disk in `resources`.
    CreateVolume = "create_volume",
    /// Destroy it.
    DestroyVolume = "destroy_volume",
    /// Make it larger `by` an amount.
    GrowVolume = "grow_volume",
    /// Make it smaller `by` an amount.
    ShrinkVolume = "shrink_volume",
    /// Replace the `guarantee` and `limit` of `role`.
    SetQuota = "set_quota",
    /// Give `role` a new `weight`.
    SetWeight = "set_weight",
    /// Replace the maintenance schedule: the selected agents, from `start`, `for` a time.
    ScheduleMaintenance = "schedule_maintenance",
    /// Empty the maintenance schedule.
    ClearMaintenance = "clear_maintenance",
    /// Shut the selected agents down for their scheduled maintenance.
    MachineDown = "machine_down",
    /// Bring them back.
    MachineUp = "machine_up",
    /// Deactivate the selected agents and kill their tasks.
    DrainAgent = "drain_agent",
    /// Stop offering the selected agents; their tasks go on.
    DeactivateAgent = "deactivate_agent",
    /// Offer them again.
    ReactivateAgent = "reactivate_agent",
    /// Remove the selected agents for good.
    MarkAgentGone = "mark_agent_gone",
    /// The selected agents fail in some `mode`, `for` a time or until `recover_agent`.
    FailAgent = "fail_agent",
    /// They come back after a failure or after `remove_agent`.
    RecoverAgent = "recover_agent",
    /// The selected agents shut down in good order.
    RemoveAgent = "remove_agent",
    /// The selected agents get new `resources`.
    ResizeAgent = "resize_agent",
    /// End the `count` youngest tasks of `framework` on the selected agents, as preempted.
    Preempt = "preempt",
    /// `framework` loses its connection, `for` a time or until `reconnect_framework`.
    DisconnectFramework = "disconnect_framework",
    /// It subscribes again.
    ReconnectFramework = "reconnect_framework",
    /// A new scheduler takes over from the connected one.
    FailoverFramework = "failover_framework",
    /// Remove `framework` for good, with its tasks and jobs.
    TeardownFramework = "teardown_framework",
    /// `framework` asks for no more offers.
    Suppress = "suppress",
    /// `framework` asks for offers again, and clears its filters.
    Revive = "revive",
    /// `framework` subscribes to other `roles`.
    SetRoles = "set_roles",
    /// Cancel the unfinished jobs of `framework`, or those of one `job` table.
    CancelJobs = "cancel_jobs",
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct PickKeys {
    /// Act on only this many of the selected agents, drawn afresh each time.
    pub pick: Option<u32>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct ConversionKeys {
    /// The role of the reservation. Without it, `resources` must state their reservations.
    pub role: Option<String>,
    /// The resources, without that reservation.
    pub resources: Resources,
    /// Who makes the reservation. Default: `operator`.
    pub principal: Option<String>,
    /// How often to try again after a 409. Default: 0.
    #[serde(default)]
    pub retries: u32,
    /// The pause before each retry. Default: 1 s.
    pub retry_after: Option<Duration>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct VolumeKeys {
    /// The volume's id. Default: `volume`.
    pub volume: Option<String>,
    /// Whether several tasks may use it at once. Default: false.
    pub shared: bool,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct ResizeVolumeKeys {
    /// The disk to add or take, such as `"disk:512"`.
    pub by: Quantities,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct QuotaKeys {
    /// A top-level role.
    pub role: String,
    /// Its new guarantee. Default: none.
    #[serde(default)]
    pub guarantee: Bound<Quantities>,
    /// Its new limit. Default: none.
    #[serde(default)]
    pub limit: Bound<Limits>,
    /// Allow a limit below its present use, and guarantees beyond the cluster. Default: false.
    #[serde(default)]
    pub force: bool,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct WeightKeys {
    /// The role.
    pub role: String,
    /// Its new weight.
    pub weight: f64,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct MaintenanceKeys {
    /// When the announced window begins. Only `machine_down` takes agents down.
    pub start: Time,
    /// How long it is announced to last. Default: for good.
    #[serde(rename = "for")]
    pub length: Option<Duration>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct DrainKeys {
    /// Caps each task's `kill_grace`, and stands in where it has none.
    pub max_grace_period: Option<Duration>,
    /// Remove the agent for good once it is empty. Default: false.
    pub mark_gone: bool,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct FailKeys {
    /// How the agents fail. Default: `crash`.
    pub mode: Outage,
    /// How long until they are back. Default: they stay away.
    #[serde(rename = "for")]
    pub length: Option<Duration>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct ResizeAgentKeys {
    /// Each agent's new total, reservations included.
    pub resources: Resources,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct PreemptKeys {
    /// Whose tasks. Default: any framework's.
    pub framework: Option<String>,
    /// How many tasks. Default: all.
    pub count: Option<u32>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct FrameworkKeys {
    /// A framework with all its copies, or one copy.
    pub framework: String,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct DisconnectKeys {
    /// How long until it subscribes again. Default: it stays away.
    #[serde(rename = "for")]
    pub length: Option<Duration>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct RolesKeys {
    /// Its new roles.
    pub roles: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct CancelKeys {
    /// The name of a job's table, or of a trace. Default: all its jobs.
    pub job: Option<String>,
}
