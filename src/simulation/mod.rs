//! The loop that wires a scenario together and emits records.

mod arrivals;
mod budget;
mod ending;
mod outages;
mod placement;
mod prefetch;
mod run;
mod script;
mod setup;
mod stuck;
#[cfg(test)]
pub mod tests;

pub use ending::Ended;
pub use run::{Outcome, Progress, RunOptions, cancelled, run};

use std::cell::RefCell;
use std::rc::Rc;

use crate::checks::Checker;
use crate::engine::Time;
use crate::frameworks::{self, FrameworkDriver, Outbox};
use crate::input::Problem;
use crate::master::{Input, Master, Message};
use crate::network::Network;
use crate::record::{AgentId, FrameworkId};
use crate::scenario::Scenario;
use crate::schedulers::{self, Request, SchedulerDriver};
use crate::work::JobBook;
use arrivals::Arrivals;
use outages::Outages;
use prefetch::Prefetcher;

/// Cycles and callbacks in one instant, beyond those that its tasks explain, that make a loop.
const MOST_CYCLES_AN_INSTANT: u64 = 10_000;
const MOST_CALLBACKS_AN_INSTANT: u64 = 2_000_000;

/// A run under way, an instant at a time.
pub struct Simulation<'a> {
    scenario: &'a Scenario,
    network: Network<Timer>,
    /// Audits the books after every event, if the run is checked.
    checker: Option<Rc<RefCell<Checker>>>,
    /// Under Mesos, and else `scheduler`.
    frameworks: Vec<FrameworkDriver>,
    scheduler: Option<Box<SchedulerDriver>>,
    /// An empty list, kept for its memory.
    spare_requests: Vec<Request>,
    outbox: Outbox,
    arrivals: Arrivals,
    outages: Outages,
    prefetcher: Prefetcher,
    /// The latest instant for which the scenario itself has something in store.
    scripted_until: Time,
    wants_demand: bool,
    callbacks_this_instant: u64,
    /// The framework that last asked for something, and so is blamed for a loop.
    last_caller: Option<FrameworkId>,
}

/// What the simulation is to be woken for. Numbers are indices into the scenario's lists.
#[derive(Clone, Copy)]
pub enum Timer {
    Framework(FrameworkId, frameworks::Timer),
    Scheduler(schedulers::Timer),
    Subscribe(FrameworkId),
    AgentChange { agent: AgentId, change: usize },
    Arrival { source: usize },
    Event { event: usize, occurrence: u64 },
    Failure { unit: usize },
    Repair { unit: usize },
    AgentReturn(AgentId),
}

impl Simulation<'_> {
    pub fn master(&self) -> &Master {
        self.network.master()
    }

    /// The books of the scheduler, unless that is Mesos.
    pub fn scheduler(&self) -> Option<&schedulers::State> {
        self.scheduler.as_deref().map(SchedulerDriver::state)
    }

    pub fn book(&self, framework: FrameworkId) -> &JobBook {
        match self.scheduler() {
            Some(state) => state.book(framework),
            None => self.frameworks[framework.index()].book(),
        }
    }

    fn books(&self) -> impl Iterator<Item = &JobBook> {
        (0..self.scenario.frameworks.len()).map(|index| self.book(FrameworkId::from_index(index)))
    }

    /// Does all that is due at `at`, which is 0 or what the last call gave, and gives the next
    /// instant at which anything is.
    pub fn run_instant(&mut self, at: Time) -> Result<Time, Problem> {
        self.network.advance_to(at);
        self.prefetch_task_ends();
        self.callbacks_this_instant = 0;
        loop {
            if self.network.next_time() == at {
                self.network.step().map_or(Ok(()), |timer| self.fire(timer))?;
            } else if self.scheduler.as_ref().is_some_and(|driver| driver.is_due()) {
                self.call_scheduler(SchedulerDriver::schedule)?;
            } else {
                break;
            }
            self.deliver()?;
            if let Some(checker) = &self.checker {
                checker.borrow_mut().audit(self.network.master(), self.network.machines());
            }
            self.catch_loop()?;
        }
        if let Some((part, message)) = self.master().allocator().failure() {
            let text = format!("the {part} stopped the run at {at} s: {message}");
            return Err(Problem::new(text));
        }
        self.network.tell_master(Input::EndOfInstant);
        Ok(self.network.next_time())
    }

    fn fire(&mut self, timer: Timer) -> Result<(), Problem> {
        match timer {
            Timer::Framework(framework, timer) => self
                .call_back(framework, |driver, master, outbox| {
                    driver.fire(master, outbox, timer)
                })?,
            Timer::Scheduler(timer) => {
                self.call_scheduler(|driver, activity| driver.fire(activity, timer))?;
            }
            Timer::Subscribe(framework) => self.network.tell_master(Input::Subscribe(framework)),
            Timer::AgentChange { agent, change } => self.change_agent(agent, change),
            Timer::Arrival { source } => self.arrive(source)?,
            Timer::Event { event, occurrence } => self.play_event(event, occurrence)?,
            Timer::Failure { unit } => self.begin_failure(unit),
            Timer::Repair { unit } => self.end_failure(unit),
            Timer::AgentReturn(agent) => self.end_outage(agent),
        }
        Ok(())
    }

    fn deliver(&mut self) -> Result<(), Problem> {
        if self.scheduler.is_some() {
            return self.deliver_to_scheduler();
        }
        while let Some((framework, message, master)) = self.network.next_message() {
            self.frameworks[framework.index()].receive(master, &mut self.outbox, &message);
            if self.master().has_deferred_offers() {
                self.deliver_deferred_offers(framework);
            }
            self.carry_out(framework)?;
            if self.callbacks_this_instant > MOST_CALLBACKS_AN_INSTANT {
                self.catch_loop()?;
            }
        }
        Ok(())
    }

    /// Gives a framework the later parts of a cycle's offers, for as long as it has a use for them.
    /// Its calls wait until the last, as they would for a single callback.
    fn deliver_deferred_offers(&mut self, framework: FrameworkId) {
        let (driver, master) = (&mut self.frameworks[framework.index()], self.network.master_mut());
        while master.has_deferred_offers() {
            if let Some(refuse) = driver.declines_further_offers(&self.outbox) {
                return master.decline_deferred_offers(refuse);
            }
            master.make_deferred_offers();
            if let Some((_, offers, master)) = master.next_offers() {
                driver.receive(master, &mut self.outbox, &Message::Offers(offers));
            }
        }
    }

    /// Lets a framework act, and carries out what it asks for.
    #[inline]
    fn call_back<T>(
        &mut self,
        framework: FrameworkId,
        act: impl FnOnce(&mut FrameworkDriver, &Master, &mut Outbox) -> T,
    ) -> Result<T, Problem> {
        let result =
            act(&mut self.frameworks[framework.index()], self.network.master(), &mut self.outbox);
        self.carry_out(framework).map(|()| result)
    }

    fn carry_out(&mut self, framework: FrameworkId) -> Result<(), Problem> {
        self.callbacks_this_instant += 1;
        if let Some(message) = self.outbox.failure.take() {
            let name = &self.scenario.catalog.frameworks[framework.index()].name;
            return Err(Problem::new(format!(
                "the framework `{name}` stopped the run at {} s: {message}",
                self.network.now()
            )));
        }
        if !self.outbox.timers.is_empty()
            || self.outbox.calls.last().is_some_and(|call| call.is_request())
        {
            self.last_caller = Some(framework);
        }
        self.network.call(framework, &mut self.outbox.calls);
        for (at, timer) in self.outbox.timers.drain(..) {
            self.network.set_timer(at, Timer::Framework(framework, timer));
        }
        if self.wants_demand {
            self.network
                .master_mut()
                .set_demand(framework, self.frameworks[framework.index()].demand());
        }
        while let Some((framework, kind, job)) = self.outbox.ended_jobs.pop() {
            self.note_job_end(framework, kind, job);
        }
        Ok(())
    }

    fn catch_loop(&self) -> Result<(), Problem> {
        let live = self.master().task_count() as u64;
        let explained = 10
            * (live + self.outbox.activity.waiting_tasks())
                .max(self.outbox.activity.most_waiting_tasks());
        if self.master().cycles_this_instant() <= MOST_CYCLES_AN_INSTANT + 2 * live
            && self.callbacks_this_instant <= MOST_CALLBACKS_AN_INSTANT + explained
        {
            return Ok(());
        }
        let culprit = self.last_caller.map_or_else(
            || self.scheduler_name(),
            |id| format!("the framework `{}`", self.scenario.catalog.frameworks[id.index()].name),
        );
        let message = format!(
            "the clock is stuck at {} s: {culprit} keeps causing more work for that same instant",
            self.network.now()
        );
        if self.scheduler.is_some() {
            let help = "it may place a victim again at once, or set timers of no time; give tasks a `duration` or `retry_delay` above zero, and preemptions a grace period";
            return Err(Problem::new(message).help(help));
        }
        Err(Problem::new(message).help("give it a `decision_time`, its tasks a `duration` or `retry_delay` above zero, or set `latency.network`"))
    }

    /// Has every model report its counters as they stand at `at`, which is before the next instant.
    pub fn report_counters(&mut self, at: Time) {
        self.network.advance_to(at);
        for driver in &mut self.frameworks {
            driver.report_counters(self.network.master(), &mut self.outbox);
        }
        if let Some(driver) = &mut self.scheduler {
            driver.advance_to(at);
            driver.report_counters(&mut self.outbox.activity);
        }
    }
}
