//! The keys of `marathon`, and their checks.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Marathon;
use crate::engine::Duration;
use crate::frameworks::model::Builtin;
use crate::frameworks::models::support::{Megabytes, refuse_keys};
use crate::frameworks::{Findings, JobRules, ModelSettings};
use crate::input::Positive;
use crate::resources::Scalar;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// The most instances that it puts on one offer. Default: 5.
    pub max_tasks_per_offer: u32,
    /// The least time between two revives. Default: 5 s.
    pub revive_interval: Duration,
    /// How many revives new work causes while offers are still wanted. Default: 3.
    pub revive_repetitions: u32,
    /// Each launch takes one of these, and a task that runs gives it back. Default: 100.
    pub launch_tokens: u32,
    /// How often the tokens are refilled. Default: 30 s.
    pub token_refresh: Duration,
    /// A task that does not run this long after its launch is killed and replaced. Default: 300 s.
    pub launch_timeout: Duration,
    /// A reservation that no offer has shown after this long is made again. Default: 20 s.
    pub reservation_timeout: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            max_tasks_per_offer: 5,
            revive_interval: Duration::from_secs(5),
            revive_repetitions: 3,
            launch_tokens: 100,
            token_refresh: Duration::from_secs(30),
            launch_timeout: Duration::from_secs(300),
            reservation_timeout: Duration::from_secs(20),
        }
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct JobSettings {
    /// For how long the app launches nothing after its first failure. Default: 1 s.
    pub backoff: Duration,
    /// The factor by which that grows with each further one. Default: 1.15.
    pub backoff_factor: Positive,
    /// Its limit, and the time with no failure and no start after which it is reset. Default: 1 h.
    pub max_backoff: Duration,
    /// Whether an instance that reaches its `duration` is replaced too. Default: false.
    pub replace_finished: bool,
    /// Makes each instance resident: it reserves its resources, creates a persistent volume of
    /// this size, and runs only there. Default: none.
    pub volume: Option<Megabytes>,
    /// Later, lower numbers of instances. The youngest go first.
    pub scale_down: Vec<ScaleDown>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
pub struct ScaleDown {
    /// How long after the job's submission.
    pub after: Duration,
    /// The instances from then on.
    pub to: u32,
}

impl Default for JobSettings {
    fn default() -> Self {
        Self {
            backoff: Duration::from_secs(1),
            backoff_factor: Positive::new(1.15),
            max_backoff: Duration::from_secs(3600),
            replace_finished: false,
            volume: None,
            scale_down: Vec::new(),
        }
    }
}

impl Builtin for Marathon {
    const NAME: &'static str = "marathon";
    type Settings = Settings;
    type JobSettings = JobSettings;

    fn new(settings: &Settings) -> Self {
        Self { settings: settings.clone(), ..Self::default() }
    }

    fn default_settings(_: &Settings) -> ModelSettings {
        ModelSettings {
            refuse: Duration::from_secs(120),
            refuse_rest: Some(Duration::ZERO),
            suppress: true,
            checkpoint: true,
            failover_timeout: Duration::from_secs(7 * 86_400),
            ..ModelSettings::default()
        }
    }

    fn check(settings: &Settings, findings: &mut Findings<'_, '_>) {
        let zeros = [
            ("max_tasks_per_offer", settings.max_tasks_per_offer == 0),
            ("revive_repetitions", settings.revive_repetitions == 0),
            ("launch_tokens", settings.launch_tokens == 0),
            ("revive_interval", settings.revive_interval.is_zero()),
            ("token_refresh", settings.token_refresh.is_zero()),
            ("launch_timeout", settings.launch_timeout.is_zero()),
            ("reservation_timeout", settings.reservation_timeout.is_zero()),
        ];
        for (key, _) in zeros.into_iter().filter(|&(_, is_zero)| is_zero) {
            findings.error(
                key,
                format!("`{key}` must be above zero"),
                "leave it out for Marathon's default",
            );
        }
    }

    fn check_job(_: &Settings, job: &JobSettings, _: &JobRules, findings: &mut Findings<'_, '_>) {
        refuse_keys(
            findings,
            &["retries", "retry_delay", "retry_backoff"],
            "Marathon always replaces a failed instance, after the app's `backoff`",
        );
        if job.volume.is_some_and(|size| size.0 == Scalar::ZERO) {
            findings.error("volume", "the volume is empty", "write a size such as \"1GiB\"");
        }
        if job.volume.is_some() {
            refuse_keys(
                findings,
                &["revocable", "start_on"],
                "a resident instance runs on a reservation that it makes itself",
            );
        }
    }
}
