//! Small things that several models need.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::engine::{Duration, Time};
use crate::frameworks::{Context, Findings, Site};
use crate::input::parse_size;
use crate::machines::TaskStatus;
use crate::record::{AgentId, TaskState};
use crate::resources::{Resources, Revocable, Scalar};

/// Timers that carry a value, and can be cancelled.
pub struct Timers<T> {
    set: BTreeMap<u64, T>,
    count: u64,
}

impl<T> Default for Timers<T> {
    fn default() -> Self {
        Self { set: BTreeMap::new(), count: 0 }
    }
}

impl<T> Timers<T> {
    /// Gives the token that [`Timers::take`] needs.
    pub fn set(&mut self, context: &mut Context<'_>, after: Duration, value: T) -> u64 {
        self.count += 1;
        self.set.insert(self.count, value);
        context.set_timer(after, self.count);
        self.count
    }

    /// The same for a timer that moves work on, so that the run is not called stuck before it.
    pub fn await_progress(&mut self, context: &mut Context<'_>, after: Duration, value: T) -> u64 {
        context.expect_progress(after);
        self.set(context, after, value)
    }

    /// The value of a timer that is due or is to be cancelled. It is given only once.
    pub fn take(&mut self, token: u64) -> Option<T> {
        self.set.remove(&token)
    }

    pub fn cancel(&mut self, token: &mut Option<u64>) {
        token.take().and_then(|token| self.take(token));
    }
}

/// The integral over time of some cpus and memory.
#[derive(Default)]
pub struct Meter {
    cpus: Scalar,
    mem: Scalar,
    since: Time,
    seconds: [f64; 2],
}

impl Meter {
    pub fn add(&mut self, now: Time, resources: &Resources) {
        self.set(now, self.cpus + resources.scalar("cpus"), self.mem + resources.scalar("mem"));
    }

    pub fn remove(&mut self, now: Time, resources: &Resources) {
        self.set(now, self.cpus - resources.scalar("cpus"), self.mem - resources.scalar("mem"));
    }

    fn set(&mut self, now: Time, cpus: Scalar, mem: Scalar) {
        if now != self.since {
            (self.seconds, self.since) = (self.seconds(now), now);
        }
        (self.cpus, self.mem) = (cpus, mem);
    }

    /// The cpus and the memory at present.
    pub fn level(&self) -> [Scalar; 2] {
        [self.cpus, self.mem]
    }

    /// Cpu-seconds and megabyte-seconds.
    pub fn seconds(&self, now: Time) -> [f64; 2] {
        let time = (now - self.since).as_secs_f64();
        [0, 1].map(|index| self.seconds[index] + self.level()[index].to_f64() * time)
    }
}

/// A number of megabytes, or a size such as `"4GiB"`.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "Size")]
#[schemars(with = "Size")]
pub struct Megabytes(pub Scalar);

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a number of megabytes, or a size such as \"4GiB\"")]
enum Size {
    Number(f64),
    Text(String),
}

impl Megabytes {
    pub const fn new(megabytes: i64) -> Self {
        Self(Scalar::from_milli(megabytes * 1000))
    }
}

impl TryFrom<Size> for Megabytes {
    type Error = String;

    fn try_from(size: Size) -> Result<Self, String> {
        let megabytes = match size {
            Size::Number(number) => number,
            Size::Text(text) => parse_size(&text)?,
        };
        if !(0.0..=Scalar::LARGEST.to_f64()).contains(&megabytes) {
            return Err(format!("a size lies between 0 and {} MB", Scalar::LARGEST));
        }
        Ok(Self(Scalar::from_f64(megabytes)))
    }
}

/// A model's overhead without the resources that the agent has none of, so that a scenario can
/// leave memory, disk or ports out altogether.
pub fn overhead_on(context: &Context<'_>, agent: AgentId, overhead: &Resources) -> Resources {
    Site::empty(context.agent(agent), context.agent_total(agent)).present(overhead)
}

/// What of `room` can share a container with a task that takes these resources. One container
/// cannot hold a resource both as firm and as revocable.
pub fn room_beside(task: &Resources, room: &Resources) -> Resources {
    room.filter(|entry| {
        task.entries().all(|own| own.name != entry.name || own.tenure == entry.tenure)
    })
}

/// The part of `room` that an overhead takes in the container of a task that takes these resources.
pub fn find_beside(task: &Resources, overhead: &Resources, room: &Resources) -> Option<Resources> {
    match task.revocable().is_empty() {
        true => room.find(overhead, Revocable::Never),
        false => room_beside(task, room).find(overhead, Revocable::Prefer),
    }
}

/// Kills a worker that came back with its agent after it was given up.
pub fn kill_stray(context: &mut Context<'_>, status: &TaskStatus) {
    if status.work.is_none() && status.state == TaskState::Running {
        context.kill(status.task);
    }
}

/// Stops the run if a setting names a host that the scenario lacks, and else gives the agents.
pub fn agents_named(context: &mut Context<'_>, key: &str, names: &[String]) -> Vec<AgentId> {
    let mut agents = Vec::new();
    for name in names {
        match context.agents().find(|&agent| context.agent(agent).name() == name) {
            Some(agent) => agents.push(agent),
            None => context.abort(format!(
                "`{key}` names `{name}`, which is no agent; those of `[agents.GROUP]` are called `GROUP-0`, `GROUP-1`, …"
            )),
        }
    }
    agents
}

/// Refuses keys that the model would otherwise pass over in silence.
pub fn refuse_keys(findings: &mut Findings<'_, '_>, keys: &[&str], why: &str) {
    for key in keys.iter().filter(|key| findings.table.has(key)) {
        findings.error(key, format!("`{key}` has no effect here: {why}"), "leave it out");
    }
}

/// The job keys that act on a Mesos task of its own.
pub const CONTAINER_KEYS: [&str; 2] = ["usage", "memory_limit"];

/// A uniform time of whole milliseconds below `window`.
pub fn jitter(context: &mut Context<'_>, window: Duration) -> Duration {
    Duration::from_millis(context.random().below(window.as_micros().div_ceil(1000)))
}
