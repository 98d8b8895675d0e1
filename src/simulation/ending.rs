//! When a run is over.

use super::Simulation;
use crate::engine::{Duration, Time};
use crate::record::{AgentId, FrameworkId, Record};

const DEFAULT_PATIENCE: Duration = Duration::from_secs(3600);
/// Restarts with no task ending for good, beyond a hundred for each live task, that make a run stuck.
const MOST_RESTARTS: u64 = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ended {
    Duration,
    LastJob,
    Stuck,
}

impl Ended {
    pub fn name(self) -> &'static str {
        match self {
            Self::Duration => "duration",
            Self::LastJob => "last_job",
            Self::Stuck => "stuck",
        }
    }
}

impl Simulation<'_> {
    /// The end of the run, if it falls before `next`, the next instant at which anything is due.
    pub fn end_before(&self, next: Time) -> Option<(Time, Ended)> {
        let (run, now) = (&self.scenario.run, self.network.now());
        let duration = Time::ZERO + run.duration.unwrap_or_default();
        let activity = &self.outbox.activity;
        let (end, reason) = if run.duration.is_some() && !run.drain {
            (duration, Ended::Duration)
        } else if !self.arrivals.are_due()
            && activity.finite_jobs() == 0
            && activity.waiting_tasks() == 0
        {
            // With no job to wait for, it is the events that the scenario is about.
            let events = if self.arrivals.has_had_finite_job {
                now
            } else {
                self.scripted_until.max(self.network.operator_busy_until())
            };
            (now.max(duration).max(events), Ended::LastJob)
        } else if self.is_restarting_in_vain() && now >= duration {
            (now, Ended::Stuck)
        } else {
            let since = self.expected_until().max(self.outages.repaired_by).max(duration);
            let soonest = since + self.base_patience();
            let end =
                if next > soonest { soonest + self.longest_pause().times(2) } else { soonest };
            (end.clamp(now, now.max(Time::ZERO + Duration::LONGEST)), Ended::Stuck)
        };
        if end < next && reason == Ended::Stuck {
            self.master().sink().emit(now, Record::Stuck { until: end });
        }
        (end < next).then_some((end, reason))
    }

    pub(super) fn is_restarting_in_vain(&self) -> bool {
        let activity = &self.outbox.activity;
        activity.restarts_since_progress()
            > MOST_RESTARTS + 100 * (activity.waiting_tasks() + self.master().task_count() as u64)
    }

    /// The last progress, or the latest instant at which some is due.
    pub(super) fn expected_until(&self) -> Time {
        self.outbox
            .activity
            .expected_until()
            .max(self.network.busy_until())
            .max(self.arrivals.due_until)
            .max(self.scripted_until)
    }

    pub(super) fn base_patience(&self) -> Duration {
        self.scenario.run.stuck_after.unwrap_or(DEFAULT_PATIENCE)
    }

    /// How long work may wait on things that end by themselves: filters, timers and other
    /// frameworks' turns with an offer.
    pub(super) fn longest_pause(&self) -> Duration {
        let (scenario, latency) = (self.scenario, &self.scenario.latency);
        let turn = latency.network.times(2)
            + latency.allocator
            + latency.cycle
            + latency.cycle_per_agent.times(scenario.agents.len() as u64)
            + scenario.allocator.interval
            + scenario.master.offer_timeout.unwrap_or_default();
        let (mut turns, mut filtered) = (Duration::ZERO, Duration::ZERO);
        for (index, (plan, book)) in scenario.frameworks.iter().zip(self.books()).enumerate() {
            let settings = &plan.settings;
            turns += turn
                + settings.decision_time
                + settings.job_decision_time
                + settings.task_decision_time.times(book.pending_count());
            if book.iter().next().is_some() {
                filtered =
                    filtered.max(self.master().longest_filter(FrameworkId::from_index(index)));
            }
        }
        let events = scenario.events.iter().map(|event| &event.settings);
        let endless = events.filter(|event| event.times.is_none() && event.until.is_none());
        let period = endless.filter_map(|event| event.every).max().unwrap_or_default();
        turns + filtered + period + self.outbox.activity.longest_timer() + self.longest_timeout()
    }

    /// How long the master keeps what a disconnected framework or a failed agent holds. It still
    /// counts once it has passed, so that what it freed has time to be offered.
    fn longest_timeout(&self) -> Duration {
        let (master, settings) = (self.master(), &self.scenario.master);
        let failovers = self.scenario.frameworks.iter().enumerate().filter_map(|(index, plan)| {
            let is_away = master.allocator().is_disconnected(FrameworkId::from_index(index));
            (is_away && self.scheduler.is_none()).then_some(plan.model_settings.failover_timeout)
        });
        let mut agents = (0..master.agent_count()).map(AgentId::from_index);
        let pings = agents.any(|agent| self.network.machines().has_failed(agent)).then(|| {
            settings.agent_ping_timeout.times(u64::from(settings.max_agent_ping_timeouts) + 1)
        });
        failovers.chain(pings).max().unwrap_or_default()
    }
}
