//! The keys that say how to replay a trace.

use std::borrow::Cow;
use std::num::NonZeroU32;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::engine::{Duration, Time};

use crate::input::{Fraction, OneOrMany, Positive};
use crate::resources::Resources;

use crate::workload::units::GpuFractions;

/// What to make of a recorded workload.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct TraceSettings {
    /// A column, such as `user`; each of its values gets a copy of the framework in its own role.
    pub split_by: Option<String>,
    /// Columns, such as `queue`, that a scheduler or a model of your own can read of each job. A scheduler gets `user` unasked.
    #[serde(default)]
    pub keep_columns: Vec<String>,
    /// The time on the file's own clock that `from` and `until` count from; by default its first usable job.
    pub origin: Option<Time>,
    /// Jobs submitted before this are left out, and the run starts here.
    #[serde(default)]
    pub from: Duration,
    /// Jobs submitted at or after this are left out.
    pub until: Option<Duration>,
    /// Replays only a stretch of this length, which the seed draws between `from` and `until`.
    pub window: Option<Duration>,
    /// The fraction of the jobs to keep, drawn by the seed.
    pub sample: Option<Fraction>,
    /// Factors on the arrival rate, the durations and the sizes.
    #[serde(default)]
    pub scale: Scale,
    /// The fraction of the cluster's most needed resource that the jobs should ask for.
    pub load: Option<Positive>,
    /// How `load` is reached.
    #[serde(default)]
    pub load_by: LoadBy,
    /// How a job is cut into tasks: by default one processor each for SWF, GWF, `sacct` and Batsim, else not at all.
    pub cpus_per_task: Option<TaskWidth>,
    /// Cuts a job into tasks of so many GPUs, in place of `cpus_per_task`.
    pub gpus_per_task: Option<NonZeroU32>,
    /// Whether jobs wait for the jobs that their rows name; by default they do, except in SWF.
    pub dependencies: Option<bool>,
    /// Whether work that began before the trace or outlived it is kept, cut to the trace's ends.
    #[serde(default)]
    pub keep_partial: bool,
    /// An attribute, such as `model`; a job that names models of GPU runs only on agents where it is one of them.
    pub gpu_model_attribute: Option<String>,
    /// Which of the file's amounts tasks ask for: only `cpus` for SWF, GWF, `sacct` and Batsim, all but `disk` for Alibaba 2025, else all.
    pub request: Option<OneOrMany<Requested>>,
    /// What each task asks for besides; a name given here replaces the file's amount.
    pub resources: Option<Resources>,
    /// Whether a request for part of a GPU is rounded up (the default) or shares a device.
    pub gpu_fractions: Option<GpuFractions>,
    /// The priority of every job, in place of the file's.
    pub priority: Option<i32>,
    /// Whether every job is production, in place of what the file says.
    pub production: Option<bool>,
}

impl TraceSettings {
    /// Whether `load` is reached by changing the gaps between jobs.
    pub fn scales_gaps_to_load(&self) -> bool {
        self.load.is_some() && self.load_by == LoadBy::Arrivals
    }
}

/// Factors on a trace, each 1 by default.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Scale {
    /// On the arrival rate: 2 halves every gap.
    pub arrivals: Option<Positive>,
    /// On durations and estimates.
    pub durations: Option<Positive>,
    /// On the number of each job's tasks, rounded up.
    pub tasks: Option<Positive>,
    /// On each task's CPUs.
    pub cpus: Option<Positive>,
    /// On each task's memory.
    pub mem: Option<Positive>,
    /// On each task's GPUs.
    pub gpus: Option<Positive>,
    /// On each task's disk.
    pub disk: Option<Positive>,
}

pub(super) fn factor(scale: Option<Positive>) -> f64 {
    scale.map_or(1.0, Positive::get)
}

/// How a trace is brought to a target load.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum LoadBy {
    /// All gaps shrink or grow alike. The load is met exactly.
    #[default]
    Arrivals,
    /// Jobs are dropped or repeated by the seed, and keep their times. The load is met on average.
    Resampling,
}

/// An amount that a file states.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Requested {
    Cpus,
    Mem,
    Gpus,
    Disk,
}

/// How many of a job's processors one task has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TaskWidth {
    Cpus(f64),
    Node,
    All,
}

impl<'de> Deserialize<'de> for TaskWidth {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        match (value.as_f64(), value.as_str()) {
            (Some(cpus), _) if cpus >= 0.001 => Ok(Self::Cpus(cpus)),
            (_, Some("node")) => Ok(Self::Node),
            (_, Some("all")) => Ok(Self::All),
            _ => Err(Error::custom("expected a number above 0, \"node\" or \"all\"")),
        }
    }
}

impl JsonSchema for TaskWidth {
    fn schema_name() -> Cow<'static, str> {
        "TaskWidth".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "A number of processors; \"node\" for a task on each node that the job had; or \"all\" for one task.",
            "anyOf": [{ "type": "number", "minimum": 0.001 }, { "enum": ["node", "all"] }],
        })
    }
}
