//! The stages of a cycle, and the random numbers of each.

use crate::engine::{KeyedRandom, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    /// The first stage serves the roles that are short of their quota guarantee.
    Guarantees,
    /// The second stage serves every role, up to its quota limit.
    FairShares,
    /// Idle reservations are lent to the frameworks that take revocable resources.
    Slack,
}

/// The time of the latest cycle, and the values from which its random numbers are derived.
#[derive(Clone, Copy)]
pub(super) struct Clock {
    seed: u64,
    pub now: Time,
    /// How many cycles at this instant have made offers. Idle cycles are not counted, so that
    /// skipping them leaves the random numbers the same.
    pub run: u64,
}

impl Clock {
    pub fn new(seed: u64) -> Self {
        Self { seed, now: Time::ZERO, run: 0 }
    }

    pub fn at(self, now: Time) -> Self {
        Self { now, run: if now == self.now { self.run } else { 0 }, ..self }
    }

    pub fn random(&self, stage: Stage) -> KeyedRandom {
        KeyedRandom::new(&[self.seed, self.now.as_micros(), self.run, stage as u64])
    }
}
