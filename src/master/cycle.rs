//! When allocation cycles run, and how their grants reach the master.

use super::holder::Holder;
use super::messages::GrantsInFlight;
use super::{AllocatorLatency, Master, Timer};
use crate::allocator::Grant;
use crate::engine::{Duration, Time};
use crate::record::AgentId;

/// Mesos caps `refuse_seconds` at 365 days.
pub const LONGEST_FILTER: Duration = Duration::from_secs(365 * 86_400);

/// When the next allocation cycle is due, by the periodic timer or by request.
pub struct CycleClock {
    interval: Duration,
    /// The time of the next periodic cycle. It may lie in the past when idle cycles are skipped;
    /// `first_tick_from` then gives the tick that is really next.
    tick: Time,
    skips: bool,
    busy_until: Time,
    all_requested: bool,
    requested: Vec<AgentId>,
    runs_this_instant: u64,
    /// How many cycles' grants have yet to reach the master.
    in_flight: u32,
}

impl CycleClock {
    pub fn new(interval: Duration, latency: &AllocatorLatency, skip_idle_cycles: bool) -> Self {
        Self {
            interval,
            tick: Time::ZERO + interval,
            // An idle cycle that takes time still moves the timer and delays requests.
            skips: skip_idle_cycles && latency.are_cycles_instant(),
            busy_until: Time::ZERO,
            all_requested: false,
            requested: Vec::new(),
            runs_this_instant: 0,
            in_flight: 0,
        }
    }

    pub fn start_instant(&mut self) {
        self.runs_this_instant = 0;
    }

    pub fn has_grants_in_flight(&self) -> bool {
        self.in_flight > 0
    }

    /// Leaves out the idle periodic cycles before this time.
    pub fn skip_ticks_before(&mut self, earliest: Time) {
        self.tick = self.first_tick_from(earliest);
    }

    pub fn request_all(&mut self) {
        self.all_requested = true;
    }

    pub fn request(&mut self, agent: AgentId) {
        self.requested.push(agent);
    }

    /// How long a filter lasts for this `refuse_seconds`. As in Mesos, it lasts at least one
    /// interval. The extra microsecond keeps the filter in force for the cycle exactly one interval
    /// later, because Mesos sets that cycle's timer before the filter's.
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

impl Master {
    /// How many cycles have run since the clock last moved.
    pub fn cycles_this_instant(&self) -> u64 {
        self.cycles.runs_this_instant
    }

    /// When [`Input::Cycle`](super::Input::Cycle) is next due, unless another input comes first.
    #[inline]
    pub fn next_cycle_time(&self) -> Time {
        let cycles = &self.cycles;
        let due = if !self.makes_offers {
            Time::NEVER
        } else if cycles.all_requested || !cycles.requested.is_empty() {
            self.now
        } else if cycles.skips {
            let useful = self.allocator.next_useful_cycle();
            useful.map_or(Time::NEVER, |useful| cycles.first_tick_from(useful.max(self.now)))
        } else {
            cycles.tick
        };
        due.max(cycles.busy_until)
    }

    /// Runs an allocation cycle. Its grants become offers at once, or after the allocator's
    /// latency.
    pub(super) fn run_cycle(&mut self) {
        let cycles = &mut self.cycles;
        cycles.runs_this_instant += 1;
        let periodic = cycles.first_tick_from(self.now) <= self.now;
        cycles.requested.sort_unstable();
        cycles.requested.dedup();
        let agents = (!periodic && !cycles.all_requested).then_some(&cycles.requested[..]);
        let mut inverse_offers = Vec::new();
        self.allocator.decide(self.timers_pending_from, agents, &mut inverse_offers);

        let covered = agents.map_or(self.agents.len(), <[AgentId]>::len);
        let cost = self.latency.cycle + self.latency.cycle_per_agent.times(covered as u64);
        cycles.busy_until = self.now + cost;
        if periodic {
            cycles.tick = cycles.busy_until + cycles.interval;
        }
        cycles.all_requested = false;
        cycles.requested.clear();

        let delay = cost + self.latency.message;
        if delay.is_zero() {
            if self.sorts_offers {
                self.make_offers(self.allocator.granted().collect());
            } else {
                self.offers.add_batch(self.allocator.granted());
            }
            self.announce_offers();
            self.make_inverse_offers(&inverse_offers);
        } else if self.allocator.granted().len() > 0 || !inverse_offers.is_empty() {
            let stamp = |grant: Grant| {
                let removals = self.removals(&grant);
                (grant, removals)
            };
            let offers = self.allocator.granted().map(stamp).collect();
            let grants = Box::new(GrantsInFlight { offers, inverse_offers });
            self.cycles.in_flight += 1;
            self.set_timer(self.now + delay, Timer::GrantsArrive(grants));
        }
    }

    fn make_offers(&mut self, mut grants: Vec<Grant>) {
        if self.sorts_offers {
            grants.sort_by_key(|grant| {
                (grant.framework, self.allocator.role_name(grant.role), grant.agent)
            });
        }
        self.offers.add_batch(grants.into_iter());
    }

    fn removals(&self, grant: &Grant) -> (u32, u32) {
        (
            self.agents[grant.agent.index()].removals,
            self.frameworks[grant.framework.index()].removals,
        )
    }

    /// Turns delayed grants into offers. A grant goes back to the allocator if its framework has
    /// disconnected, its agent is inactive, or its slack is no longer idle.
    pub(super) fn receive_grants(&mut self, grants: GrantsInFlight) {
        self.cycles.in_flight -= 1;
        let mut usable = Vec::with_capacity(grants.offers.len());
        for (grant, removals) in grants.offers {
            // The allocator released these itself when the agent or the framework was removed.
            if removals != self.removals(&grant) {
                continue;
            }
            let Grant { framework, role, agent, ref resources } = grant;
            let wanted = self.frameworks[framework.index()].is_connected()
                && self.agents[agent.index()].is_active();
            if wanted && !self.is_overlent(agent, resources) {
                usable.push(grant);
            } else {
                self.return_offered(Holder { framework, role, agent }, resources, None);
            }
        }
        self.make_offers(usable);
        self.announce_offers();
        self.make_inverse_offers(&grants.inverse_offers);
    }
}
