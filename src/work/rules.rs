//! How the tasks of a kind of job behave once they are placed, and what follows when they stop.

use std::any::Any;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Constraint, Spread};
use crate::allocator::AgentInfo;
use crate::engine::{Distribution, Duration, Stream};
use crate::input::{Fraction, Positive};
use crate::machines::Task;
use crate::record::KindId;
use crate::resources::{Quantities, Revocable, Scalar};

/// The keys of a job or a trace that the job book reads.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct JobRules {
    /// One of the framework's `roles`. Default: its first.
    pub role: Option<String>,
    /// Replaces the framework's `revocable` for this job.
    pub revocable: Option<Revocable>,
    /// Where its tasks may run, such as `{ on = "rack", op = "unique" }`. All must hold.
    pub constraints: Vec<Constraint>,
    /// Replaces the framework's `job_decision_time` for this job.
    pub job_decision_time: Option<Duration>,
    /// What becomes of a preempted task. Default: `restart`.
    pub on_preempt: Recovery,
    /// What becomes of a task lost with its agent or framework, or drained. Default: `restart`.
    pub on_lost: Recovery,
    /// The running time between checkpoints, for `resume`. Default: no progress is lost.
    pub checkpoint: Option<Duration>,
    /// How often a task that fails is run again. Default: 0.
    pub retries: u32,
    /// The pause before a failed or lost task is pending again. Default: 0.
    pub retry_delay: Duration,
    /// The factor by which that pause grows with each further retry of the task. Default: 1.
    pub retry_backoff: Option<Positive>,
    /// The chance that an attempt fails, at a uniformly random point of its run. Default: 0.
    pub failure_probability: Option<Fraction>,
    /// An attempt that runs this long fails; a time or a distribution.
    pub time_to_failure: Option<Distribution<Duration>>,
    /// A job that is unfinished this long after its submission is cancelled; a time or a distribution.
    pub cancel_after: Option<Distribution<Duration>>,
    /// The image or URI that each agent fetches once, taking `latency.fetch`.
    pub image: Option<Arc<str>>,
    /// Replaces `latency.startup` for this job; a time or a distribution.
    pub startup: Option<Distribution<Duration>>,
    /// How long a task takes to exit when it is killed. Default: 0.
    pub shutdown_time: Duration,
    /// The longest that a killed task is given to exit. Default: 3 s.
    pub kill_grace: Option<Duration>,
    /// What a task really uses, as fractions of its request. Default: all of it.
    pub usage: Option<Usage>,
    /// The memory that a task may use, as a multiple of its request. Default: 1.
    pub memory_limit: Option<Positive>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Recovery {
    /// It runs again from the beginning.
    #[default]
    Restart,
    /// It runs again from its last checkpoint.
    Resume,
    /// It is given up.
    Drop,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Usage {
    /// The fraction of its cpus from the start; a number or a distribution. Default: 1.
    pub cpus: Option<Distribution<f64>>,
    /// The fraction of its memory from the start; a number or a distribution. Default: 1.
    pub mem: Option<Distribution<f64>>,
    /// Later changes.
    pub steps: Vec<UsageStep>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct UsageStep {
    /// How long after the task's start.
    pub after: Duration,
    /// The fraction of its cpus from then on. Default: as before.
    pub cpus: Option<Distribution<f64>>,
    /// The fraction of its memory from then on. Default: as before.
    pub mem: Option<Distribution<f64>>,
}

/// One table under a framework's `jobs`, or a trace.
pub struct JobKind {
    pub id: KindId,
    pub name: String,
    pub rules: JobRules,
    /// The model's own keys of that table.
    pub model_settings: Arc<dyn Any + Send + Sync>,
}

impl JobRules {
    /// Whether the constraints let one more task onto this agent, with a spread for each.
    #[inline]
    pub fn allow(&self, agent: &AgentInfo, spreads: &[Spread]) -> bool {
        let mut constraints = self.constraints.iter().zip(spreads);
        constraints.all(|(constraint, spread)| constraint.allows(agent, spread))
    }

    /// Counts one more task on this agent, in a spread for each constraint.
    #[inline]
    pub fn count_in(&self, agent: &AgentInfo, spreads: &mut [Spread]) {
        for (constraint, spread) in self.constraints.iter().zip(spreads) {
            constraint.count_in(agent, spread);
        }
    }

    #[inline]
    pub fn count_out(&self, agent: &AgentInfo, spreads: &mut [Spread]) {
        for (constraint, spread) in self.constraints.iter().zip(spreads) {
            constraint.count_out(agent, spread);
        }
    }

    /// The part of this much running time that survives a stop.
    pub fn kept(&self, recovery: Recovery, progress: Duration) -> Duration {
        match (recovery, self.checkpoint.filter(|interval| !interval.is_zero())) {
            (Recovery::Resume, Some(interval)) => {
                interval.times(progress.as_micros() / interval.as_micros())
            }
            (Recovery::Resume, None) => progress,
            _ => Duration::ZERO,
        }
    }

    pub fn retry_pause(&self, earlier_retries: u32) -> Duration {
        let factor = self
            .retry_backoff
            .map_or(1.0, |factor| libm::pow(factor.get(), earlier_retries.into()));
        self.retry_delay.scaled(factor)
    }

    pub fn can_fail(&self) -> bool {
        self.failure_probability.is_some() || self.time_to_failure.is_some()
    }

    /// The age at which an attempt of this length fails, if it does.
    pub fn failure(&self, run_time: Option<Duration>, draws: &mut Stream) -> Option<Duration> {
        let is_unlucky = draws.unit() < self.failure_probability.map_or(0.0, Fraction::get);
        let point = draws.unit();
        let by_chance = is_unlucky.then(|| run_time.unwrap_or_default().scaled(point));
        let by_age = self.time_to_failure.as_ref().map(|time| time.sample(draws));
        let by_age = by_age.filter(|&age| run_time.is_none_or(|run_time| age < run_time));
        by_chance.into_iter().chain(by_age).min()
    }

    #[inline]
    fn package(&self, mut task: Task) -> Task {
        if let Some(image) = &self.image {
            task = task.image(image.clone());
        }
        if !self.shutdown_time.is_zero() {
            task = task.shutdown(self.shutdown_time, self.kill_grace);
        }
        task
    }

    /// Has something that hosts the job's tasks start and stop as they would.
    pub fn equip_worker(&self, task: Task, draws: &mut Stream) -> Task {
        let startup = self.startup.iter().map(|startup| startup.sample(draws));
        startup.fold(self.package(task), Task::startup)
    }

    /// Gives an attempt its fate, its start-up and its usage. `draws` is made only if something is random.
    pub fn equip(&self, mut task: Task, draws: impl FnOnce() -> Stream) -> Task {
        task = self.package(task);
        if let Some(factor) = self.memory_limit {
            let limit = scale(task.resources().scalar("mem"), factor.get());
            task = task.memory_limit(limit);
        }
        if !self.can_fail() && self.startup.is_none() && self.usage.is_none() {
            return task;
        }
        let draws = &mut draws();
        if let Some(age) = self.failure(task.run_time(), draws) {
            task = task.fails_after(age);
        }
        if let Some(startup) = &self.startup {
            task = task.startup(startup.sample(draws));
        }
        match &self.usage {
            Some(usage) => {
                let steps = usage.draw(&task.resources().quantities(), draws);
                task.usage(steps)
            }
            None => task,
        }
    }
}

impl Usage {
    fn draw(&self, request: &Quantities, draws: &mut Stream) -> Vec<(Duration, Quantities)> {
        let mut steps: Vec<_> =
            self.steps.iter().map(|step| (step.after, &step.cpus, &step.mem)).collect();
        steps.insert(0, (Duration::ZERO, &self.cpus, &self.mem));
        steps.sort_by_key(|&(after, ..)| after);
        let mut used = request.clone();
        let step = |(after, cpus, mem): (
            Duration,
            &Option<Distribution<f64>>,
            &Option<Distribution<f64>>,
        )| {
            for (name, fraction) in [("cpus", cpus), ("mem", mem)] {
                if let Some(fraction) = fraction {
                    used.set(name, scale(request.get(name), fraction.sample(draws)));
                }
            }
            (after, used.clone())
        };
        steps.into_iter().map(step).collect()
    }
}

fn scale(amount: Scalar, factor: f64) -> Scalar {
    Scalar::from_f64(amount.to_f64() * factor).min(Scalar::LARGEST)
}
