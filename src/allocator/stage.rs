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
    pub cycles_with_offers: u64,
}

impl Clock {
    pub fn new(seed: u64) -> Self {
        Self { seed, now: Time::ZERO, cycles_with_offers: 0 }
    }

    pub fn at(self, now: Time) -> Self {
        let cycles_with_offers = if now == self.now { self.cycles_with_offers } else { 0 };
        Self { now, cycles_with_offers, ..self }
    }

    pub fn random(&self, stage: Stage) -> KeyedRandom {
        KeyedRandom::new(&[self.seed, self.now.as_micros(), self.cycles_with_offers, stage as u64])
    }
}
