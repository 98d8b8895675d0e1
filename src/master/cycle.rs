//! When allocation cycles run, and how their grants reach the master.

use super::messages::Event;
use super::{Cluster, Latency};
use crate::allocator::Grant;
use crate::engine::{Duration, Time};
use crate::record::{AgentId, FrameworkId};

pub const LONGEST_FILTER: Duration = Duration::from_secs(365 * 86_400);

pub struct CycleClock {
    interval: Duration,
    /// The first tick of the periodic timer that has not run. Skipping leaves it in the past.
    tick: Time,
    skips: bool,
    busy_until: Time,
    all_requested: bool,
    requested: Vec<AgentId>,
    runs_this_instant: u64,
    /// Frameworks whose offer counts changed in this instant.
    pub counted: Vec<FrameworkId>,
}

/// Grants on their way to the master, each with the lives of its agent and its framework.
pub struct GrantsInFlight {
    offers: Vec<(Grant, (u32, u32))>,
    inverse_offers: Vec<(FrameworkId, AgentId)>,
}

impl CycleClock {
    pub fn new(interval: Duration, latency: &Latency, skip_idle_cycles: bool) -> Self {
        Self {
            interval,
            tick: Time::ZERO + interval,
            // An idle cycle that takes time still moves the timer and delays requests.
            skips: skip_idle_cycles && latency.cycle.is_zero() && latency.cycle_per_agent.is_zero(),
            busy_until: Time::ZERO,
            all_requested: false,
            requested: Vec::new(),
            runs_this_instant: 0,
            counted: Vec::new(),
        }
    }

    pub fn start_instant(&mut self) {
        self.runs_this_instant = 0;
    }

    pub fn request_all(&mut self) {
        self.all_requested = true;
    }

    pub fn request(&mut self, agent: AgentId) {
        self.requested.push(agent);
    }

    /// A filter lasts at least one interval, and then outlives the cycle at its very end: in Mesos
    /// that cycle's timer was set first.
    #[inline]
    pub fn filter_length(&self, refuse: Duration) -> Duration {
        if refuse <= self.interval {
            self.interval + Duration::from_micros(1)
        } else {
            refuse.min(LONGEST_FILTER)
        }
    }

    fn first_tick_from(&self, earliest: Time) -> Time {
        if !self.skips || earliest <= self.tick {
            return self.tick;
        }
        self.tick
            + self
                .interval
                .times((earliest - self.tick).as_micros().div_ceil(self.interval.as_micros()))
    }
}

impl Cluster {
    /// How many cycles have run since the clock last moved.
    pub fn cycles_this_instant(&self) -> u64 {
        self.cycles.runs_this_instant
    }

    pub(super) fn next_cycle_time(&mut self) -> Time {
        let cycles = &self.cycles;
        let due = if cycles.all_requested || !cycles.requested.is_empty() {
            self.now
        } else if cycles.skips {
            let useful = self.allocator.next_useful_run();
            useful.map_or(Time::NEVER, |useful| cycles.first_tick_from(useful.max(self.now)))
        } else {
            cycles.tick
        };
        due.max(cycles.busy_until)
    }

    pub(super) fn run_cycle(&mut self) {
        let cycles = &mut self.cycles;
        cycles.runs_this_instant += 1;
        let periodic = cycles.first_tick_from(self.now) <= self.now;
        cycles.requested.sort_unstable();
        cycles.requested.dedup();
        let agents = (!periodic && !cycles.all_requested).then_some(&cycles.requested[..]);
        let mut inverse_offers = Vec::new();
        self.allocator.decide(self.now, agents, &mut inverse_offers);

        let covered = agents.map_or(self.agents.len(), <[AgentId]>::len);
        let cost = self.latency.cycle + self.latency.cycle_per_agent.times(covered as u64);
        cycles.busy_until = self.now + cost;
        if periodic {
            cycles.tick = cycles.busy_until + cycles.interval;
        }
        cycles.all_requested = false;
        cycles.requested.clear();

        let delay = cost + self.latency.allocator;
        if delay.is_zero() {
            self.offers.renew(self.allocator.granted());
            self.announce_offers();
            self.make_inverse_offers(&inverse_offers);
        } else if self.allocator.granted().len() > 0 || !inverse_offers.is_empty() {
            let stamp = |grant: Grant| {
                let lives = self.lives(&grant);
                (grant, lives)
            };
            let offers = self.allocator.granted().map(stamp).collect();
            self.schedule(
                delay,
                Event::Grants(Box::new(GrantsInFlight { offers, inverse_offers })),
            );
        }
    }

    fn lives(&self, grant: &Grant) -> (u32, u32) {
        (self.agents[grant.agent.index()].life, self.frameworks[grant.framework.index()].life)
    }

    pub(super) fn receive_grants(&mut self, grants: GrantsInFlight) {
        let mut usable = Vec::with_capacity(grants.offers.len());
        for (grant, lives) in grants.offers {
            // The allocator released these itself when the agent or the framework was removed.
            if lives != self.lives(&grant) {
                continue;
            }
            let Grant { framework, role, agent, ref resources } = grant;
            let wanted = self.frameworks[framework.index()].connected
                && self.agents[agent.index()].is_active();
            if wanted && !self.is_overlent(agent, resources) {
                usable.push(grant);
            } else {
                self.allocator.recover_offered(framework, role, agent, resources, None);
            }
        }
        self.offers.renew(usable.into_iter());
        self.announce_offers();
        self.make_inverse_offers(&grants.inverse_offers);
    }
}
