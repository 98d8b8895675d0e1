//! The top-level keys of a scenario, and the tables about its output.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::engine::{Duration, Time};
use crate::frameworks::Megabytes;

/// The newest scenario format.
pub const FORMAT: u32 = 1;

/// The keys at the top of a scenario.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct RunSettings {
    /// The version of the scenario format: 1.
    #[expect(dead_code, reason = "it is required here, and judged before the other keys")]
    pub format: u32,
    /// Names the result folder and the figures. Default: the file's name.
    pub name: Option<String>,
    /// The seed of all random draws. Default: 1.
    #[serde(default = "one")]
    pub seed: u64,
    /// What places tasks: a kind of scheduler, or the name of a table in `[schedulers]`. Default: `mesos`.
    pub scheduler: Option<String>,
    /// How long to simulate. Default: until the last job ends.
    pub duration: Option<Duration>,
    /// Left out of time averages, as are the waits of work submitted in it. Default: 0.
    #[serde(default)]
    pub warmup: Duration,
    /// In `bounded_slowdown`, a job's time alone counts as at least this. Default: 10 s.
    pub slowdown_bound: Option<Duration>,
    /// At `duration` arrivals stop, and the run goes on until its last job ends. Default: false.
    #[serde(default)]
    pub drain: bool,
    /// A run that waits for its last job is stuck after this long with nothing under way. Default: 1 h.
    pub stuck_after: Option<Duration>,
    /// The most memory, by a fixed estimate, for unfinished work and all that is multiplied. Default: 1 GiB.
    pub memory_budget: Option<Megabytes>,
}

fn one() -> u64 {
    1
}

/// The `[output]` table.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct OutputSettings {
    /// Write `tasks.csv`, a row for each attempt of a task. Default: true.
    pub tasks: bool,
    /// Write `jobs.csv`. Default: true.
    pub jobs: bool,
    /// Write `events.csv`, a row for each offer, answer and status. Default: false.
    pub events: bool,
    /// Draw the figures of shares and utilisation. Default: true.
    pub figures: bool,
    /// The most points in a time series; its step doubles as the run grows. Default: 2000.
    pub series_points: u32,
}

impl Default for OutputSettings {
    fn default() -> Self {
        Self { tasks: true, jobs: true, events: false, figures: true, series_points: 2000 }
    }
}

/// A `[windows.NAME]` table: a stretch of time that gets figures of its own.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct WindowSettings {
    /// Its start. Default: 0.
    pub from: Time,
    /// Its end. Default: the end of the run.
    pub until: Option<Time>,
}
