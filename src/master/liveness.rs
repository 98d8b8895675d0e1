//! When the master gives up on an agent that it does not hear.
//!
//! Pings go out at a fixed interval from the agent's registration. Their times are computed and no
//! message is sent, so a healthy agent causes no events.

use super::MasterSettings;
use crate::engine::{Duration, Time};

pub struct Liveness {
    first_ping: Time,
    /// The first of the latest run of missed pings.
    first_missed: Option<Time>,
    /// The ping that ends that run, known once the agent is back.
    next_answered: Option<Time>,
    disconnected_at: Option<Time>,
}

impl Liveness {
    pub fn registered_at(now: Time) -> Self {
        Self { first_ping: now, first_missed: None, next_answered: None, disconnected_at: None }
    }

    pub fn is_connected(&self) -> bool {
        self.disconnected_at.is_none()
    }

    fn first_ping_from(&self, earliest: Time, settings: &MasterSettings) -> Time {
        let interval = settings.agent_ping_timeout.as_micros().max(1);
        let elapsed = (earliest - self.first_ping).as_micros();
        self.first_ping + Duration::from_micros(interval).times(elapsed.div_ceil(interval))
    }

    /// The agent answers no ping from this instant on.
    pub fn fall_silent(&mut self, from: Time, settings: &MasterSettings) {
        let has_answered = self.next_answered.take().is_some_and(|ping| ping < from);
        if has_answered || self.first_missed.is_none() {
            self.first_missed = Some(self.first_ping_from(from, settings));
        }
    }

    pub fn disconnect(&mut self, now: Time) {
        self.disconnected_at = Some(now);
    }

    /// Notes that the agent has registered again. That does not answer a ping, so the run of missed
    /// pings ends only at the next one.
    pub fn come_back(&mut self, from: Time, settings: &MasterSettings) {
        self.disconnected_at = None;
        self.next_answered = Some(self.first_ping_from(from, settings));
    }

    /// When the agent becomes unreachable unless something changes.
    pub fn deadline(&self, settings: &MasterSettings) -> Option<Time> {
        let by_pings = (self.first_missed.map(|first| first + settings.total_ping_timeout()))
            .filter(|&deadline| self.next_answered.is_none_or(|ping| ping >= deadline));
        let by_connection = self.disconnected_at.map(|at| at + settings.agent_reregister_timeout);
        by_pings.into_iter().chain(by_connection).min()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The deadline, in seconds, after silences that each begin and end at these times.
    fn deadline_after(changes: &[u64]) -> Option<f64> {
        let (mut liveness, settings) = (Liveness::registered_at(Time::ZERO), Default::default());
        for (index, &seconds) in changes.iter().enumerate() {
            let at = Time::ZERO + Duration::from_secs(seconds);
            match index % 2 {
                0 => liveness.fall_silent(at, &settings),
                _ => liveness.come_back(at, &settings),
            }
        }
        liveness.deadline(&settings).map(Time::as_secs_f64)
    }

    #[test]
    fn only_an_answered_ping_ends_a_run_of_missed_ones() {
        // The pings of 15, 30, 45, 60 and 75 s are missed, and the last is overdue at 90 s.
        assert_eq!(deadline_after(&[2]), Some(90.0));
        assert_eq!(deadline_after(&[2, 74]), None);
        assert_eq!(deadline_after(&[2, 76]), Some(90.0));
        assert_eq!(deadline_after(&[2, 31, 44]), Some(90.0));
        assert_eq!(deadline_after(&[2, 31, 46]), Some(135.0));
    }
}
