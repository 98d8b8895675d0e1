//! Jobs drawn from distributions.

mod rate;
mod request;
mod settings;
mod stages;

use crate::engine::{Distribution, Duration, Stream, Time};
use crate::resources::Quantities;

use super::job::{Durations, Job, MOST_TASKS, Stage};
use rate::Clock;
use request::Request;
use settings::DurationPer;
pub use settings::JobSettings;
use stages::StagePlan;

/// The jobs of one kind, in time order.
///
/// Gaps, task counts, each resource and durations have streams of their own, so changing one
/// leaves the draws of the others as they were.
#[derive(Clone, Debug)]
pub struct Generator {
    stages: Vec<StageDraws>,
    duration_per: DurationPer,
    priority: i32,
    production: bool,
    estimate: Option<Duration>,
    gaps: Gaps,
    gap_stream: Stream,
    clock: Clock,
    remaining: u64,
    /// No job but the first comes at or after this.
    stop: Time,
}

#[derive(Clone, Debug)]
enum Gaps {
    Stated(Distribution<Duration>),
    Poisson { mean_micros: f64 },
}

#[derive(Clone, Debug)]
struct StageDraws {
    tasks: (Distribution<f64>, Stream),
    resources: (Request, Vec<Stream>),
    duration: Option<(Distribution<Duration>, Stream)>,
    after: Vec<u32>,
}

impl Generator {
    /// `settings` must have passed their check. `name` keys the streams, `capacity` is what a
    /// `load` is a fraction of, and no job comes after `end`.
    pub fn new(
        settings: &JobSettings,
        seed: u64,
        name: &[&str],
        capacity: &Quantities,
        end: Option<Time>,
    ) -> Self {
        let stream = |purpose: &[&str]| Stream::new(seed, &[name, purpose].concat());
        let plans = settings.plans();
        let poisson = settings.load.and_then(|load| {
            let seconds = cluster_seconds(&plans, capacity);
            (seconds > 0.0)
                .then(|| Gaps::Poisson { mean_micros: (seconds / load.get() * 1e6).max(1.0) })
        });
        let gaps = settings.every.clone().map(Gaps::Stated).or(poisson);
        let clock = Clock::new(settings.at, &settings.rate, settings.rate_period);
        let end = end.unwrap_or(Time::ZERO + Duration::LONGEST);
        let until = settings.until.unwrap_or(Time::NEVER);
        let most = if gaps.is_some() { u64::MAX } else { 1 };
        let has_jobs = clock.now() <= end && clock.now() < until;
        Self {
            stages: plans.into_iter().map(|plan| StageDraws::new(plan, stream)).collect(),
            duration_per: settings.duration_per,
            priority: settings.priority,
            production: settings.production,
            estimate: settings.estimate,
            gaps: gaps.unwrap_or(Gaps::Stated(Distribution::constant(Duration::ZERO))),
            gap_stream: stream(&["gaps"]),
            remaining: if has_jobs { settings.count.unwrap_or(u64::MAX).min(most) } else { 0 },
            stop: end.min(until),
            clock,
        }
    }

    /// One more job, apart from the arrivals.
    pub fn draw(&mut self, at: Time) -> Job {
        Job {
            at,
            label: None,
            stages: self.stages.iter_mut().map(|stage| stage.draw(self.duration_per)).collect(),
            priority: self.priority,
            production: self.production,
            estimate: self.estimate,
            split: 0,
            columns: Default::default(),
        }
    }
}

impl Iterator for Generator {
    type Item = Job;

    fn next(&mut self) -> Option<Job> {
        self.remaining = self.remaining.checked_sub(1)?;
        let job = self.draw(self.clock.now());
        self.clock.advance(match &self.gaps {
            Gaps::Stated(every) => every.sample(&mut self.gap_stream).as_micros() as f64,
            Gaps::Poisson { mean_micros } => -mean_micros * libm::log1p(-self.gap_stream.unit()),
        });
        if self.clock.now() >= self.stop {
            self.remaining = 0;
        }
        Some(job)
    }
}

/// For how long the mean job would fill the whole of the resource that it needs most of.
fn cluster_seconds(plans: &[StagePlan<'_>], capacity: &Quantities) -> f64 {
    let task_seconds = |plan: &StagePlan<'_>| {
        plan.tasks.mean_count(MOST_TASKS) * plan.duration.map_or(0.0, Distribution::mean)
    };
    let task_seconds: Vec<f64> = plans.iter().map(task_seconds).collect();
    let of_resource = capacity.iter().map(|(name, total)| {
        let work = plans
            .iter()
            .zip(&task_seconds)
            .map(|(plan, seconds)| seconds * plan.resources.mean(name));
        work.sum::<f64>() / total.to_f64()
    });
    of_resource.fold(0.0, f64::max)
}

impl StageDraws {
    fn new(plan: StagePlan<'_>, stream: impl Fn(&[&str]) -> Stream) -> Self {
        let sizes =
            plan.resources.drawn_names().map(|name| stream(&[&plan.name, "resources", name]));
        Self {
            tasks: (plan.tasks.clone(), stream(&[&plan.name, "tasks"])),
            resources: (plan.resources.clone(), sizes.collect()),
            duration: plan
                .duration
                .map(|duration| (duration.clone(), stream(&[&plan.name, "durations"]))),
            after: plan.after,
        }
    }

    fn draw(&mut self, duration_per: DurationPer) -> Stage {
        let tasks = (self.tasks.0.sample(&mut self.tasks.1).ceil() as u32).clamp(1, MOST_TASKS);
        let durations = match &mut self.duration {
            None => Durations::Forever,
            Some((duration, stream)) => {
                if tasks == 1
                    || duration_per == DurationPer::Job
                    || duration.as_constant().is_some()
                {
                    Durations::Same(duration.sample(stream))
                } else {
                    Durations::Each((0..tasks).map(|_| duration.sample(stream)).collect())
                }
            }
        };
        let resources = self.resources.0.draw(&mut self.resources.1);
        Stage { tasks, resources, durations, after: self.after.clone() }
    }
}

#[cfg(test)]
mod tests;
