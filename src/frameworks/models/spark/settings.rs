//! The keys of `spark`, and their checks.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Spark;
use crate::engine::Duration;
use crate::frameworks::model::Builtin;
use crate::frameworks::models::support::{CONTAINER_KEYS, Megabytes, refuse_keys};
use crate::frameworks::{Findings, GrantSize, JobRules, ModelSettings, Site};
use crate::input::OneOrMany;
use crate::resources::Resources;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// What a Mesos task is. Default: `coarse`.
    pub mode: Mode,
    /// The most cpus that all its executors hold. Default: no cap.
    pub max_cores: Option<u32>,
    /// An executor's cpus. Default: all whole ones of the offer; in `fine` mode 1, beside its tasks'.
    pub executor_cores: Option<u32>,
    /// An executor's memory, or in `coarse` mode what its tasks need if that is more. Default: 1408 MB.
    pub executor_memory: Megabytes,
    /// The filter on an offer that breaks a constraint, or that comes at `max_cores`. Default: 120 s.
    pub reject_duration: Duration,
    /// A task that fails or loses its executor this often fails its job. Default: 4.
    pub max_failures: u32,
    /// An agent on which this many executors failed or were lost gets no more. Default: 2.
    pub max_agent_failures: u32,
    /// Whether the application goes on, with its executors, when it has no job. Default: false.
    pub long_lived: bool,
    /// Dynamic allocation, which this table turns on even if it is empty.
    pub dynamic: Option<Dynamic>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            mode: Mode::Coarse,
            max_cores: None,
            executor_cores: None,
            executor_memory: Megabytes::new(1408),
            reject_duration: Duration::from_secs(120),
            max_failures: 4,
            max_agent_failures: 2,
            long_lived: false,
            dynamic: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// An executor, in which Spark's tasks run unseen by Mesos.
    Coarse,
    /// One of Spark's tasks.
    Fine,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Dynamic {
    /// The fewest executors. Default: 0.
    pub min: u32,
    /// How many it asks for at first. Default: `min`.
    pub initial: Option<u32>,
    /// The most. Default: no limit.
    pub max: Option<u32>,
    /// Each time that tasks have waited this long it asks for 1, 2, 4, … more. Default: 1 s.
    pub backlog_timeout: Duration,
    /// An executor with no task for this long is killed. Default: 60 s.
    pub idle_timeout: Duration,
    /// For how long it takes only `preferred_hosts` that have no executor. Default: 3 s.
    pub locality_wait: Duration,
}

impl Default for Dynamic {
    fn default() -> Self {
        Self {
            min: 0,
            initial: None,
            max: None,
            backlog_timeout: Duration::from_secs(1),
            idle_timeout: Duration::from_secs(60),
            locality_wait: Duration::from_secs(3),
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct JobSettings {
    /// The agents on which dynamic allocation tries first to start executors. Default: none.
    pub preferred_hosts: Option<OneOrMany<String>>,
}

impl Builtin for Spark {
    const NAME: &'static str = "spark";
    type Settings = Settings;
    type JobSettings = JobSettings;

    fn new(settings: &Settings) -> Self {
        Self::with(settings)
    }

    fn default_settings(settings: &Settings) -> ModelSettings {
        ModelSettings {
            refuse_rest: (settings.mode == Mode::Fine).then_some(Duration::from_secs(1)),
            ..ModelSettings::default()
        }
    }

    fn footprint(settings: &Settings, request: &Resources, site: Site<'_>) -> Option<GrantSize> {
        Some(super::sizing::footprint(settings, request, site))
    }

    fn check(settings: &Settings, findings: &mut Findings<'_, '_>) {
        refuse_keys(
            findings,
            &["executor"],
            "`executor_cores` and `executor_memory` size Spark's executors",
        );
        if settings.mode == Mode::Fine {
            refuse_keys(
                findings,
                &["max_cores", "max_agent_failures", "dynamic"],
                "it belongs to `mode = \"coarse\"`",
            );
        }
        let counts = [
            ("max_cores", settings.max_cores),
            ("executor_cores", settings.executor_cores.filter(|_| settings.mode == Mode::Coarse)),
            ("max_failures", Some(settings.max_failures)),
            ("max_agent_failures", Some(settings.max_agent_failures)),
            ("dynamic.max", settings.dynamic.and_then(|dynamic| dynamic.max)),
        ];
        for (key, _) in counts.into_iter().filter(|(_, count)| *count == Some(0)) {
            findings.error(
                key,
                "with 0 nothing could run",
                "write 1 or more, or leave the key out",
            );
        }
        if settings.max_cores.is_some_and(|cap| Some(cap) < settings.executor_cores) {
            findings.error(
                "max_cores",
                "not one executor fits under the cap",
                "make it at least `executor_cores`",
            );
        }
        if let Some(dynamic) = settings.dynamic
            && !(dynamic.min..=dynamic.max.unwrap_or(u32::MAX))
                .contains(&dynamic.initial.unwrap_or(dynamic.min))
        {
            findings.error(
                "dynamic",
                "the numbers of executors are out of order",
                "keep `min` ≤ `initial` ≤ `max`",
            );
        }
    }

    fn check_job(
        settings: &Settings,
        _: &JobSettings,
        _: &JobRules,
        findings: &mut Findings<'_, '_>,
    ) {
        refuse_keys(findings, &["retries"], "the framework's `max_failures` decides");
        if settings.mode == Mode::Coarse {
            refuse_keys(findings, &CONTAINER_KEYS, "the tasks run inside executors");
        }
        if settings.dynamic.is_none() {
            refuse_keys(findings, &["preferred_hosts"], "only `dynamic` allocation heeds it");
        }
    }
}
