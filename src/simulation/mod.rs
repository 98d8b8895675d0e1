//! The loop that wires a scenario together and emits records.

mod arrivals;
mod budget;
mod ending;
mod outages;
mod run;
mod script;
mod setup;
mod stuck;
#[cfg(test)]
pub mod tests;

pub use ending::Ended;
pub use run::{Outcome, Progress, RunOptions, cancelled, run};

use crate::engine::Time;
use crate::frameworks::{Outbox, Scheduler};
use crate::input::Problem;
use crate::master::{Alarm, Cluster};
use crate::record::FrameworkId;
use crate::scenario::Scenario;
use arrivals::Arrivals;
use outages::Outages;

/// Cycles and callbacks in one instant, beyond those that its tasks explain, that make a loop.
const MOST_CYCLES_AN_INSTANT: u64 = 10_000;
const MOST_CALLBACKS_AN_INSTANT: u64 = 2_000_000;

/// A run under way, an instant at a time.
pub struct Simulation<'a> {
    scenario: &'a Scenario,
    cluster: Cluster,
    schedulers: Vec<Scheduler>,
    outbox: Outbox,
    arrivals: Arrivals,
    outages: Outages,
    /// The latest instant for which the scenario itself has something in store.
    scripted_until: Time,
    wants_demand: bool,
    callbacks_this_instant: u64,
    /// The framework that last asked for something, and so is blamed for a loop.
    last_caller: Option<FrameworkId>,
}

/// The kinds of the simulation's own alarms.
#[derive(Clone, Copy)]
enum Cue {
    Subscribe,
    AgentChange,
    Arrival,
    Event,
    Failure,
    Repair,
    AgentReturn,
}

impl Cue {
    const ALL: [Self; 7] = [
        Self::Subscribe,
        Self::AgentChange,
        Self::Arrival,
        Self::Event,
        Self::Failure,
        Self::Repair,
        Self::AgentReturn,
    ];
}

impl Simulation<'_> {
    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    pub fn schedulers(&self) -> &[Scheduler] {
        &self.schedulers
    }

    /// Does all that is due at `at`, which is 0 or what the last call gave, and gives the next
    /// instant at which anything is.
    pub fn run_instant(&mut self, at: Time) -> Result<Time, Problem> {
        self.cluster.advance_to(at);
        self.callbacks_this_instant = 0;
        while self.cluster.next_time() == at {
            if let Some(alarm) = self.cluster.step() {
                self.ring(alarm)?;
            }
            self.deliver()?;
            #[cfg(test)]
            self.cluster.audit();
            self.catch_loop()?;
        }
        if let Some((part, message)) = self.cluster.allocator().failure() {
            let text = format!("the {part} stopped the run at {at} s: {message}");
            return Err(Problem::new(text));
        }
        self.cluster.close_instant();
        Ok(self.cluster.next_time())
    }

    fn cue(&mut self, at: Time, cue: Cue, owner: usize, token: u64) {
        self.cluster.set_alarm(
            at,
            Alarm { kind: Scheduler::ALARM_KINDS + cue as u8, owner: owner as u32, token },
        );
    }

    fn ring(&mut self, alarm: Alarm) -> Result<(), Problem> {
        let owner = alarm.owner as usize;
        let Some(cue) = alarm.kind.checked_sub(Scheduler::ALARM_KINDS) else {
            return self.call_back(FrameworkId::from_index(owner), |scheduler, cluster, outbox| {
                scheduler.ring(cluster, outbox, alarm)
            });
        };
        match Cue::ALL[usize::from(cue)] {
            Cue::Subscribe => self.cluster.subscribe(FrameworkId::from_index(owner)),
            Cue::AgentChange => self.change_agent(owner, alarm.token as usize),
            Cue::Arrival => self.arrive(owner)?,
            Cue::Event => self.play_event(owner, alarm.token)?,
            Cue::Failure => self.begin_failure(owner),
            Cue::Repair => self.end_failure(owner),
            Cue::AgentReturn => self.end_outage(crate::record::AgentId::from_index(owner)),
        }
        Ok(())
    }

    fn deliver(&mut self) -> Result<(), Problem> {
        while let Some((framework, message)) = self.cluster.next_message() {
            self.call_back(framework, |scheduler, cluster, outbox| {
                scheduler.receive(cluster, outbox, &message)
            })?;
            if self.callbacks_this_instant > MOST_CALLBACKS_AN_INSTANT {
                self.catch_loop()?;
            }
        }
        Ok(())
    }

    /// Lets a framework act, and carries out what it asks for.
    #[inline]
    fn call_back<T>(
        &mut self,
        framework: FrameworkId,
        act: impl FnOnce(&mut Scheduler, &Cluster, &mut Outbox) -> T,
    ) -> Result<T, Problem> {
        let result = act(&mut self.schedulers[framework.index()], &self.cluster, &mut self.outbox);
        self.carry_out(framework).map(|()| result)
    }

    fn carry_out(&mut self, framework: FrameworkId) -> Result<(), Problem> {
        self.callbacks_this_instant += 1;
        if let Some(message) = self.outbox.failure.take() {
            let name = &self.scenario.catalog.frameworks[framework.index()].name;
            return Err(Problem::new(format!(
                "the framework `{name}` stopped the run at {} s: {message}",
                self.cluster.now()
            )));
        }
        if !self.outbox.alarms.is_empty()
            || self.outbox.calls.last().is_some_and(|call| call.is_request())
        {
            self.last_caller = Some(framework);
        }
        self.cluster.call(framework, &mut self.outbox.calls);
        for (at, alarm) in self.outbox.alarms.drain(..) {
            self.cluster.set_alarm(at, alarm);
        }
        if self.wants_demand {
            self.cluster.set_demand(framework, self.schedulers[framework.index()].demand());
        }
        while let Some((framework, kind, job)) = self.outbox.ended_jobs.pop() {
            self.note_job_end(framework, kind, job);
        }
        Ok(())
    }

    fn catch_loop(&self) -> Result<(), Problem> {
        let live = self.cluster.task_count() as u64;
        let explained = 10
            * (live + self.outbox.activity.waiting_tasks())
                .max(self.outbox.activity.most_waiting_tasks());
        if self.cluster.cycles_this_instant() <= MOST_CYCLES_AN_INSTANT + 2 * live
            && self.callbacks_this_instant <= MOST_CALLBACKS_AN_INSTANT + explained
        {
            return Ok(());
        }
        let culprit = self.last_caller.map_or("the scenario".into(), |id| {
            format!("the framework `{}`", self.scenario.catalog.frameworks[id.index()].name)
        });
        let message = format!(
            "the clock is stuck at {} s: {culprit} keeps causing more work for that same instant",
            self.cluster.now()
        );
        Err(Problem::new(message).help("give it a `decision_time`, its tasks a `duration` or `retry_delay` above zero, or set `latency.network`"))
    }

    /// Has every model report its counters as they stand at `at`, which is before the next instant.
    pub fn report_counters(&mut self, at: Time) {
        self.cluster.advance_to(at);
        self.schedulers
            .iter_mut()
            .for_each(|scheduler| scheduler.report_counters(&self.cluster, &mut self.outbox));
    }
}
