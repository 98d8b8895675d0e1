//! Which way a metric gets better.

use super::labels::{is_statistic, owners};
use crate::input::split_path;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Goal {
    Low,
    High,
}

impl Goal {
    /// A value turned so that less is better.
    pub fn cost(self, value: f64) -> f64 {
        if self == Self::Low { value } else { -value }
    }

    /// The option that states it.
    pub fn flag(self) -> &'static str {
        if self == Self::Low { "--minimise" } else { "--maximise" }
    }

    /// `None` where it depends on the study, as for a share or a metric of the user's.
    pub fn usual(metric: &str) -> Option<Self> {
        let parts = split_path(metric).ok()?;
        let parts: Vec<&str> = parts.iter().map(String::as_str).collect();
        let (_, parts) = owners(&parts);
        match parts.strip_prefix(&["cluster"]).unwrap_or(parts) {
            parts if is_statistic(parts) => Some(Self::Low),
            ["utilisation" | "goodput" | "reservation_use", _]
            | ["fairness", "jain" | "jain_vs_ideal"]
            | ["tasks" | "jobs", "finished"] => Some(Self::High),
            ["tasks", "pending" | "pending_mean" | "preempted" | "lost" | "dropped" | "error"]
            | ["tasks" | "jobs", "failed" | "rejected"]
            | ["fragmentation" | "reserved_idle" | "quota_shortfall", _]
            | ["lost_seconds" | "lost_to_preemption_seconds" | "lost_to_failure_seconds", _]
            | ["preemptions", "count" | "wasted"]
            | ["operator", "conflicts"]
            | ["counters", "conflict_fraction" | "decision_wait_seconds"]
            | ["quota_short_fraction" | "longest_starvation_seconds"]
            | ["fairness", "longest_starvation_seconds"] => Some(Self::Low),
            _ => None,
        }
    }
}

/// The goals that the user has stated, by metric.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Goals(pub Vec<(String, Goal)>);

impl Goals {
    pub fn stated(&self, metric: &str) -> Option<Goal> {
        self.0.iter().find(|(stated, _)| stated == metric).map(|(_, goal)| *goal)
    }

    pub fn of(&self, metric: &str) -> Option<Goal> {
        self.stated(metric).or_else(|| Goal::usual(metric))
    }
}
