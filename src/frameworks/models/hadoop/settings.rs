//! The keys of `hadoop`, and their checks.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Hadoop;
use crate::engine::Duration;
use crate::frameworks::model::Builtin;
use crate::frameworks::{Findings, JobRules};
use crate::input::{Fraction, OneOrMany, Positive};

pub const USUAL_REPLICAS: u32 = 3;
const MOST_REPLICAS: u32 = 100;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// How long it waits for a host with a map's input before it takes any. Default: 5 s.
    pub locality_wait: Duration,
    /// The most maps on a host; Hadoop's own default is 2. Default: as many as fit.
    pub map_slots: Option<u32>,
    /// The most reduces on a host; Hadoop's own default is 2. Default: as many as fit.
    pub reduce_slots: Option<u32>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { locality_wait: Duration::from_secs(5), map_slots: None, reduce_slots: None }
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct JobSettings {
    /// On how many agents, drawn at random, each map's input lies. Default: 3.
    pub replicas: Option<u32>,
    /// The agents to draw them from. Default: all.
    pub input_on: Option<OneOrMany<String>>,
    /// The factor by which a map runs longer away from its input. Default: 1.
    pub remote_slowdown: Option<Positive>,
    /// The part of the maps that must finish before a reduce with `after = []` starts. Default: 0.05.
    pub slow_start: Option<Fraction>,
}

impl Builtin for Hadoop {
    const NAME: &'static str = "hadoop";
    type Settings = Settings;
    type JobSettings = JobSettings;

    fn new(settings: &Settings) -> Self {
        Self { settings: settings.clone(), ..Self::default() }
    }

    fn bytes_a_task(job: &JobSettings) -> u64 {
        100 + 40 * u64::from(job.replicas.unwrap_or(USUAL_REPLICAS).min(MOST_REPLICAS))
    }

    fn check(settings: &Settings, findings: &mut Findings<'_, '_>) {
        for (key, slots) in
            [("map_slots", settings.map_slots), ("reduce_slots", settings.reduce_slots)]
        {
            if slots == Some(0) {
                findings.error(
                    key,
                    "no host could take such a task",
                    "write 1 or more, or leave the key out",
                );
            }
        }
    }

    fn check_job(_: &Settings, job: &JobSettings, _: &JobRules, findings: &mut Findings<'_, '_>) {
        if job.replicas.is_some_and(|replicas| !(1..=MOST_REPLICAS).contains(&replicas)) {
            findings.error(
                "replicas",
                "the number of copies is out of range",
                format!("write 1 to {MOST_REPLICAS}"),
            );
        }
    }
}
