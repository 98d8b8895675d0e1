//! The master and its agents.
//!
//! [`Cluster`] owns the clock and the event queue. Within an instant, events act in the order in
//! which they were scheduled, and an allocation cycle comes after all of them.

mod accept;
mod agent;
#[cfg(test)]
mod audit;
mod cycle;
mod eviction;
mod executors;
mod kill;
mod lifecycle;
mod maintenance;
mod membership;
mod messages;
mod offer;
mod offers;
mod operation;
mod operator;
mod quota;
mod settings;
mod sink;
mod status;
mod subscription;
mod task;
mod updates;
mod usage;
mod validation;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use rustc_hash::FxHashMap;

pub use agent::Unavailability;
pub use eviction::VictimOrder;
pub use membership::Outage;
pub use messages::{Alarm, Call, Message, OfferBatch};
pub use offer::Offer;
pub use operation::Operation;
pub use operator::{OperatorCall, Request};
pub use settings::{HostSettings, Latency, MasterSettings};
pub use sink::Sink;
pub use status::{Reason, TaskState, TaskStatus};
pub use subscription::Subscription;
pub use task::{Executor, Task, WorkId};

use crate::allocator::{AgentInfo, Allocator, Demand, SlackScheme};
use crate::engine::{Duration, EventQueue, Stream, Time};
use crate::record::{AgentId, FrameworkId, RoleId, TaskId};
use crate::resources::{Quantities, Resources};
use agent::Agent;
use cycle::CycleClock;
use lifecycle::Launch;
use messages::Event;
use offer::OfferBook;
use subscription::Subscriber;

/// What a cluster is made from, apart from its agents and frameworks.
pub struct ClusterSetup {
    pub allocator: Allocator,
    pub interval: Duration,
    pub slack: SlackScheme,
    pub master: MasterSettings,
    pub latency: Latency,
    pub seed: u64,
    pub skip_idle_cycles: bool,
    pub sink: Sink,
}

pub struct Cluster {
    now: Time,
    queue: EventQueue<Event>,
    allocator: Allocator,
    cycles: CycleClock,
    slack: SlackScheme,
    follows_usage: bool,
    settings: MasterSettings,
    latency: Latency,
    sink: Sink,
    agents: Vec<Agent>,
    frameworks: Vec<Subscriber>,
    offers: OfferBook,
    tasks: FxHashMap<TaskId, Box<Launch>>,
    inbox: VecDeque<(FrameworkId, Message)>,
    guarantees: BTreeMap<RoleId, Quantities>,
    /// Preemptions made for a task that has not been launched yet.
    open_preemptions: BTreeMap<WorkId, Vec<(u64, AgentId)>>,
    preemption_count: u64,
    executor_count: u64,
    /// Agents whose slack books may have moved in this instant.
    slack_touched: Vec<AgentId>,
    busy_until: Time,
    operator_busy_until: Time,
    startup_draws: Stream,
    rescind_draws: Stream,
}

impl Cluster {
    pub fn new(setup: ClusterSetup) -> Self {
        Self {
            now: Time::ZERO,
            queue: EventQueue::default(),
            allocator: setup.allocator,
            cycles: CycleClock::new(setup.interval, &setup.latency, setup.skip_idle_cycles),
            slack: setup.slack,
            follows_usage: false,
            settings: setup.master,
            latency: setup.latency,
            sink: setup.sink,
            agents: Vec::new(),
            frameworks: Vec::new(),
            offers: OfferBook::default(),
            tasks: FxHashMap::default(),
            inbox: VecDeque::new(),
            guarantees: BTreeMap::new(),
            open_preemptions: BTreeMap::new(),
            preemption_count: 0,
            executor_count: 0,
            slack_touched: Vec::new(),
            busy_until: Time::ZERO,
            operator_busy_until: Time::ZERO,
            startup_draws: Stream::new(setup.seed, &["startup"]),
            rescind_draws: Stream::new(setup.seed, &["rescind"]),
        }
    }

    /// Makes an agent known. It has no part in the run until it joins.
    pub fn declare_agent(
        &mut self,
        info: Arc<AgentInfo>,
        total: Resources,
        host: Arc<HostSettings>,
    ) -> AgentId {
        self.agents.push(Agent::new(info, total, host));
        AgentId::from_index(self.agents.len() - 1)
    }

    /// Makes a framework known. It has no part in the run until it subscribes.
    pub fn declare_framework(&mut self, subscription: Subscription) -> FrameworkId {
        self.frameworks.push(Subscriber::new(subscription));
        FrameworkId::from_index(self.frameworks.len() - 1)
    }

    pub fn now(&self) -> Time {
        self.now
    }

    pub fn allocator(&self) -> &Allocator {
        &self.allocator
    }

    pub fn sink(&self) -> &Sink {
        &self.sink
    }

    pub fn agent_count(&self) -> usize {
        self.agents.len()
    }

    pub fn task_count(&self) -> usize {
        self.tasks.len()
    }

    /// The latest instant at which a task is due to start or end.
    pub fn busy_until(&self) -> Time {
        self.busy_until
    }

    pub fn set_demand(&mut self, framework: FrameworkId, demand: Demand) {
        self.allocator.set_demand(framework, demand);
    }

    /// Has [`Cluster::step`] hand the alarm back at that time.
    pub fn set_alarm(&mut self, at: Time, alarm: Alarm) {
        self.queue.push(at.max(self.now), Event::Alarm(alarm));
    }

    /// When the next event or cycle is due.
    pub fn next_time(&mut self) -> Time {
        match self.queue.next_time() {
            Some(event) if event == self.now => event,
            event => event.unwrap_or(Time::NEVER).min(self.next_cycle_time()),
        }
    }

    /// Tells the observers what the present instant leaves behind. Call it before moving on.
    pub fn close_instant(&mut self) {
        self.report_offers();
        self.report_slack();
    }

    /// Moves the clock, no further than [`Cluster::next_time`].
    pub fn advance_to(&mut self, at: Time) {
        if at > self.now {
            self.now = at;
            self.cycles.start_instant();
        }
    }

    /// Does the next of the things that are due now.
    pub fn step(&mut self) -> Option<Alarm> {
        if self.queue.next_time() != Some(self.now) {
            self.run_cycle();
            return None;
        }
        match self.queue.pop()?.1 {
            Event::Alarm(alarm) => return Some(alarm),
            Event::Calls(framework, mut calls) => self.handle_calls(framework, &mut calls),
            Event::Message(framework, message) => self.inbox.push_back((framework, *message)),
            Event::Grants(grants) => self.receive_grants(*grants),
            Event::OfferTimesOut(offer) => self.rescind(offer, None),
            Event::InverseOfferTimesOut(framework, agent, number) => {
                self.time_out_inverse_offer(framework, agent, number)
            }
            Event::TaskStarts(task) => self.start_task(task),
            Event::TaskEnds(task, ending) => self.end_task(task, ending),
            Event::UsageSteps(task, step) => self.step_usage(task, step),
            Event::ExecutorIdles(agent, serial) => self.exit_if_idle(agent, serial),
            Event::VictimExits(agent, container) => {
                self.destroy_container(agent, container, status::PREEMPTED)
            }
            Event::AgentTimesOut(agent, outage) => self.time_out_agent(agent, outage),
            Event::FailoverTimesOut(framework, absence) => {
                self.time_out_framework(framework, absence)
            }
            Event::Estimate(agent) => self.estimate(agent),
            Event::QosCheck(agent) => self.check_qos(agent),
            Event::Operator(request) => self.operate(*request),
            Event::UpdateAvailable(pending) => self.update_available(*pending),
        }
        None
    }

    fn lends_slack(&self) -> bool {
        self.slack != SlackScheme::Off
    }

    fn schedule(&mut self, after: Duration, event: Event) {
        self.queue.push(self.now + after, event);
    }

    /// Schedules an event that a run must wait for before it can be called stuck.
    fn schedule_progress(&mut self, after: Duration, event: Event) {
        self.busy_until = self.busy_until.max(self.now + after);
        self.schedule(after, event);
    }

    fn agent_ids(&self) -> impl Iterator<Item = AgentId> + use<> {
        (0..self.agents.len()).map(AgentId::from_index)
    }
}
