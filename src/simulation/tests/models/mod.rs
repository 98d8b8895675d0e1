//! The framework models, against worked examples and published results.

mod decision_time;
mod examples;
mod fenzo;
mod gang;
mod hadoop;
mod hama;
mod marathon;
mod misbehaving;
mod ownership;
mod spark;
mod together;

use super::Trial;

/// Runs a framework `f` with these keys on `node-0`, `node-1`, …, which are offered in that order.
#[track_caller]
fn run(count: u32, resources: &str, keys: &str) -> Trial {
    Trial::of(&scenario(count, resources, keys))
}

/// The same for a fixed time.
#[track_caller]
fn run_for(seconds: u32, count: u32, resources: &str, keys: &str) -> Trial {
    Trial::of(&format!("duration = {seconds}\n{}", scenario(count, resources, keys)))
}

fn scenario(count: u32, resources: &str, keys: &str) -> String {
    format!(
        "allocator.agent_order = 'id'\nagents.node = {{ count = {count}, resources = '{resources}' }}\n[frameworks.f]\n{keys}"
    )
}

fn event(at: u32, action: &str, keys: &str) -> String {
    format!("\n[[events]]\nat = {at}\naction = '{action}'\n{keys}\n")
}

impl Trial {
    #[track_caller]
    fn figure(&self, name: &str) -> f64 {
        self.number(&format!("frameworks.f.counters.{name}"))
    }

    /// When and where the Mesos tasks of `f` began to run, as `0@node-1 5@node-0`.
    fn starts(&self) -> String {
        let starts = self.lines("f", "TASK_RUNNING");
        starts.map(|line| format!("{}@{}", line.at, line.agent)).collect::<Vec<_>>().join(" ")
    }

    fn sizes(&self) -> Vec<&str> {
        self.lines("f", "TASK_RUNNING").map(|line| line.resources.as_str()).collect()
    }
}
