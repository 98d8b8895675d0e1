//! The rows of the streamed tables, as they are read back. Times are seconds.

use serde::Deserialize;

/// One attempt of a task, or a task that was still waiting.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct TaskRow {
    pub framework: String,
    pub kind: String,
    pub job: u64,
    pub task: u32,
    /// Counted from 1.
    pub attempt: u32,
    /// Empty if it never started.
    pub agent: String,
    pub queued: f64,
    pub started: Option<f64>,
    /// `None` if it was running or pending at the end.
    pub ended: Option<f64>,
    /// `finished`, `failed`, `error`, `killed`, `preempted`, `lost`, `dropped`, `running` or `pending`.
    pub outcome: String,
    pub revocable: bool,
    /// What it held, or else asked for, in the order of [`Rows::resource_names`](super::Rows::resource_names).
    #[serde(skip)]
    pub resources: Vec<f64>,
}

/// One value of a [`Distribution`](super::Distribution).
#[derive(Deserialize)]
pub struct DistributionRow {
    pub framework: String,
    pub role: String,
    pub kind: String,
    pub metric: String,
    pub value: f64,
    pub count: u64,
}

/// One job.
#[cfg(test)]
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct JobRow {
    pub framework: String,
    pub kind: String,
    pub job: u64,
    pub label: String,
    pub tasks: u32,
    pub submitted: f64,
    /// When its first task started.
    pub started: Option<f64>,
    pub ended: Option<f64>,
    /// `finished`, `failed`, `cancelled`, `rejected`, `running` or `pending`.
    pub outcome: String,
    pub slowdown: Option<f64>,
}

/// One victim of a preemption.
#[cfg(test)]
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct PreemptionRow {
    pub time: f64,
    pub cause: String,
    pub agent: String,
    pub victim: String,
    pub victim_job: Option<u64>,
    pub victim_task: Option<u32>,
    /// Empty if there is none.
    pub beneficiary: String,
    pub beneficiary_job: Option<u64>,
    pub beneficiary_task: Option<u32>,
    /// `used`, `wasted`, `pending` at the end, or empty without a beneficiary.
    pub outcome: String,
    /// The victim's, in Mesos's text.
    pub resources: String,
}
