//! Figures over a trace's usable rows, in the file's own units.

use serde_json::Value;

use super::entry::Entry;
use super::source::{Counts, Sum, rounded};
use super::units::{CPUS, GPUS};
use crate::engine::{Duration, Time};
use crate::input::Problem;

/// A job this long suggests that a plain table's times are not in seconds.
const DOUBTFUL_DURATION: Duration = Duration::from_secs(10 * 365 * 86_400);

#[derive(Clone, Debug, Default)]
pub struct Facts {
    pub usable: u64,
    /// The first and the last.
    pub submits: Option<(Time, Time)>,
    cpus: Demand,
    gpus: Demand,
    has_cpus: bool,
    nodes: u64,
    longest: Duration,
    cut: u64,
    with_gpu_models: u64,
    /// The lowest and the highest.
    priorities: Option<(f64, f64)>,
    /// Whether a priority is no whole number of 32 bits.
    has_odd_priority: bool,
}

/// What the rows ask for of one resource.
#[derive(Clone, Copy, Debug, Default)]
struct Demand {
    seconds: Sum,
    largest: f64,
}

impl Facts {
    pub fn add(&mut self, entry: &Entry) {
        for part in &entry.parts {
            self.usable += 1;
            for (demand, index) in [(&mut self.cpus, CPUS), (&mut self.gpus, GPUS)] {
                let amount = part.amounts[index];
                demand.seconds.add(amount * f64::from(part.count) * part.duration.as_secs_f64());
                demand.largest = demand.largest.max(amount);
            }
            self.has_cpus |= !part.lacks_cpus;
            self.nodes += u64::from(part.nodes);
            self.longest = self.longest.max(part.duration);
            self.cut += u64::from(part.is_cut);
        }
        self.with_gpu_models += u64::from(!entry.gpu_models.is_empty());
        let (lowest, highest) = self.priorities.unwrap_or((entry.priority, entry.priority));
        self.priorities = Some((lowest.min(entry.priority), highest.max(entry.priority)));
        self.has_odd_priority |= f64::from(entry.priority as i32) != entry.priority;
        self.saw_submit(entry.submit);
    }

    pub fn saw_submit(&mut self, submit: Time) {
        let (first, last) = self.submits.unwrap_or((submit, submit));
        self.submits = Some((first.min(submit), last.max(submit)));
    }

    /// Whether the file states CPUs.
    pub fn has_cpus(&self) -> bool {
        self.has_cpus
    }

    /// Whether any row says how many machines it ran on.
    pub fn has_nodes(&self) -> bool {
        self.nodes > 0
    }

    pub fn has_gpus(&self) -> bool {
        self.gpus.largest > 0.0
    }

    pub fn has_gpu_models(&self) -> bool {
        self.with_gpu_models > 0
    }

    /// Nothing for a file that states GPUs and no CPUs.
    pub fn cpu_seconds(&self) -> Option<f64> {
        (self.has_cpus || !self.has_gpus()).then(|| self.cpus.seconds.get())
    }

    /// A job's priority for one that the file states. Where those do not all fit, as Slurm's may
    /// not, they are spread over the whole range in their order.
    pub fn priority(&self, stated: f64) -> i32 {
        match self.priorities.filter(|_| self.has_odd_priority) {
            Some((lowest, highest)) if lowest < highest => {
                let place = (stated - lowest) / (highest - lowest) * f64::from(u32::MAX);
                (place.round() + f64::from(i32::MIN)) as i32
            }
            _ => stated as i32,
        }
    }

    pub fn count_alterations(&self, altered: &mut Counts) {
        altered.add("cut_to_trace", self.cut);
        altered.add("gpu_model_ignored", self.with_gpu_models);
        altered.add("priority_rescaled", if self.has_odd_priority { self.usable } else { 0 });
    }

    /// What suggests that the figures are not those that the user is after.
    pub fn doubts(&self, skipped: &Counts, has_free_units: bool) -> Vec<Problem> {
        let partial = skipped.get("before_trace") + skipped.get("never_ended");
        let at_ends = (partial * 10 > self.usable).then(|| {
            let message = format!(
                "work that began before this trace or outlived it is skipped: {partial} beside {} usable",
                self.usable
            );
            Problem::new(message).note("such work runs long, so it may be most of the load").help(
                "keep it, cut to the trace's ends, with `keep_partial = true` (`--keep-partial`)",
            )
        });
        let unit = (has_free_units && self.longest > DOUBTFUL_DURATION).then(|| {
            Problem::new("a job of this table runs for over ten years")
                .help("if its times are not in seconds, set `time_unit` (`--time-unit`)")
        });
        at_ends.into_iter().chain(unit).collect()
    }

    pub fn figures(&self) -> impl Iterator<Item = (&'static str, Value)> {
        let (submits, cpu_seconds) = (self.submits, self.cpu_seconds());
        let figures = [
            ("cpu_seconds", cpu_seconds.map(rounded).into()),
            ("first_submit", submits.map(|(first, _)| rounded(first.as_secs_f64())).into()),
            ("last_submit", submits.map(|(_, last)| rounded(last.as_secs_f64())).into()),
            ("max_cpus", submits.and(cpu_seconds).map(|_| rounded(self.cpus.largest)).into()),
            ("gpu_seconds", rounded(self.gpus.seconds.get())),
            ("max_gpus", submits.map(|_| rounded(self.gpus.largest)).into()),
        ];
        figures.into_iter().chain(self.has_nodes().then(|| ("nodes", self.nodes.into())))
    }
}
