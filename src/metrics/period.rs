//! The stretches of a run that get figures: all after the warm-up, and each named window.

use super::amounts::PerResource;
use super::histogram::{Histogram, Sample};
use crate::engine::{Duration, Time};

/// The first period of a run is the one after the warm-up; the windows follow.
pub const MAIN: usize = 0;

#[derive(Clone, Copy, Debug)]
pub struct Period {
    pub start: Time,
    /// No longer part of it.
    pub end: Time,
}

impl Period {
    #[inline]
    pub fn contains(self, time: Time) -> bool {
        self.start <= time && time < self.end
    }

    pub fn overlap(self, start: Time, end: Time) -> Duration {
        end.min(self.end) - start.max(self.start)
    }
}

/// What there are histograms of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SampleKind {
    Wait,
    JobWait,
    RequeueWait,
    Completion,
    Slowdown,
    BoundedSlowdown,
}

impl SampleKind {
    pub const NAMED: [(Self, &str); 6] = [
        (Self::Wait, "wait_seconds"),
        (Self::JobWait, "job_wait_seconds"),
        (Self::RequeueWait, "requeue_wait_seconds"),
        (Self::Completion, "completion_seconds"),
        (Self::Slowdown, "slowdown"),
        (Self::BoundedSlowdown, "bounded_slowdown"),
    ];
}

/// Thousandths times microseconds of work thrown away.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Loss {
    pub preemption: i128,
    pub failure: i128,
}

/// What belongs to a period but is known only later, when a wait ends or work is lost.
#[derive(Clone, Debug, Default)]
pub struct PeriodSamples {
    pub histograms: [Histogram; SampleKind::NAMED.len()],
    pub lost: PerResource<Loss>,
}

/// Enters a sample in each period in which it began; `samples` has a place for each period.
#[inline]
pub fn record(
    periods: &[Period],
    samples: &mut [PeriodSamples],
    kind: SampleKind,
    began: Time,
    sample: Sample,
) {
    for (period, samples) in periods.iter().zip(samples) {
        if period.contains(began) {
            samples.histograms[kind as usize].record(sample);
        }
    }
}

/// The longest that each account had a task pending and none running, in each period.
#[derive(Debug)]
pub struct Starvation {
    /// By account, its present or last spell.
    spells: Vec<Period>,
    /// By period, then by account, of the spells that have ended.
    longest: Vec<Vec<Duration>>,
}

impl Starvation {
    pub fn new(accounts: usize, periods: usize) -> Self {
        Self {
            spells: vec![Period { start: Time::ZERO, end: Time::ZERO }; accounts],
            longest: vec![vec![Duration::ZERO; accounts]; periods],
        }
    }

    #[inline]
    pub fn update(&mut self, now: Time, periods: &[Period], account: usize, is_starving: bool) {
        let spell = &mut self.spells[account];
        if is_starving == (spell.end == Time::NEVER) {
            return;
        }
        if is_starving {
            // A relief that took no time does not break a spell.
            let start = if spell.end == now { spell.start } else { now };
            *spell = Period { start, end: Time::NEVER };
            return;
        }
        spell.end = now;
        for (period, longest) in periods.iter().zip(&mut self.longest) {
            longest[account] = longest[account].max(period.overlap(spell.start, now));
        }
    }

    pub fn longest(&self, now: Time, (index, period): (usize, Period), account: usize) -> Duration {
        let spell = self.spells[account];
        self.longest[index][account].max(period.overlap(spell.start, spell.end.min(now)))
    }
}
