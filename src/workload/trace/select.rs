//! Which of a trace's jobs are replayed, how often and when.

use crate::engine::{Duration, KeyedRandom, Stream, Time};
use crate::workload::entry::Entry;

/// Draws that depend on the seed and on what is drawn for, but not on what else the file holds.
/// So a smaller sample lies within a larger one, and the order of the rows does not matter.
#[derive(Clone, Copy, Debug)]
pub struct Lottery(u64);

impl Lottery {
    pub fn new(seed: u64, name: &[&str]) -> Self {
        Self(Stream::new(seed, name).bits())
    }

    pub fn draw(self, name: &str, number: u64) -> KeyedRandom {
        let key =
            name.bytes().fold(self.0, |key, byte| KeyedRandom::new(&[key, byte.into()]).bits());
        KeyedRandom::new(&[key, number])
    }
}

#[derive(Clone, Debug)]
pub struct Selection {
    /// The window, on the file's own clock.
    pub start: Time,
    pub end: Time,
    pub sample: f64,
    /// How often a sampled job comes, on average.
    pub repeats: f64,
    /// On the arrival rate.
    pub speed: f64,
    pub lottery: Lottery,
}

impl Selection {
    /// How often a job comes, or why it does not. `index` tells apart jobs that have no label.
    pub fn copies(&self, entry: &Entry, index: u64) -> Result<u32, &'static str> {
        if !(self.start..self.end).contains(&entry.submit) {
            return Err("outside_window");
        } else if self.sample == 1.0 && self.repeats == 1.0 {
            return Ok(1);
        }
        let number = if entry.label.is_empty() { index } else { entry.submit.as_micros() };
        let mut draws = match &entry.links {
            // Jobs that depend on each other are kept, dropped and repeated together.
            Some(links) => self.lottery.draw("", links.family),
            None => self.lottery.draw(&entry.label, number),
        };
        if draws.unit() >= self.sample {
            return Err("not_sampled");
        }
        Some((self.repeats + draws.unit()) as u32)
            .filter(|copies| *copies > 0)
            .ok_or("resampled_away")
    }

    /// The time of the run at which the file's clock shows this.
    pub fn time_of(&self, submit: Time) -> Time {
        Time::ZERO + self.gap(submit - self.start)
    }

    /// How long a gap between submissions on the file's clock lasts in the run.
    pub fn gap(&self, stated: Duration) -> Duration {
        if self.speed == 1.0 { stated } else { stated.scaled(1.0 / self.speed) }
    }

    /// How long the window lasts in the run, given the last submission of the whole trace.
    pub fn length(&self, last_submit: Time) -> Duration {
        self.time_of(self.end.min(last_submit)) - Time::ZERO
    }
}
