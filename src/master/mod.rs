//! Mesos's master, as a state machine that is told the time.
//!
//! [`Master::handle`] takes an [`Input`]: a framework's call, an agent's report, an operator's
//! request, one of the master's own timers, or the turn of an allocation cycle. What the master
//! has to say is then read from [`Master::next_output`]. It knows of an agent's tasks only what
//! the agent has reported, and it never looks at a machine.
//!
//! An offer is made in `cycle`, kept in `offer_book`, delivered, declined or rescinded in `offers`,
//! and accepted in `accept`. Its tasks go to their agent in `launch`, and are followed to their end
//! in `updates`.
//!
//! An *instant* is one value of the simulated clock, at which many inputs may arrive. *Observers*
//! read the records that the master sends to its `sink`.

mod accept;
mod agent;
mod books;
mod counts;
mod cycle;
mod deferral;
mod eviction;
mod holder;
mod launch;
mod liveness;
mod maintenance;
mod membership;
mod messages;
mod offer_batch;
mod offer_book;
mod offers;
mod operation;
mod operator;
mod placement;
mod preemption;
mod quota;
mod request;
mod settings;
mod subscription;
mod tasks;
mod updates;
mod validation;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

pub use crate::record::Offer;
pub use agent::Unavailability;
pub use books::AgentMode;
pub use cycle::LONGEST_FILTER;
pub use eviction::VictimOrder;
pub use messages::{Call, Change, Input, Message, Output, Timer};
pub use operation::Operation;
pub use request::{OperatorCall, Request};
pub use settings::{AllocatorLatency, MasterSettings, RescindOrder};
pub use subscription::Subscription;

use crate::allocator::{AgentInfo, Allocator, Demand, SlackScheme};
use crate::engine::{Duration, Stream, Time};
use crate::machines::{Command, Report, TaskTable};
use crate::record::{AgentId, FrameworkId, Record, RoleId, Sink};
use crate::resources::{Quantities, Resources};
use agent::Agent;
use counts::Counts;
use cycle::CycleClock;
use holder::Holder;
use messages::Step;
use offer_book::OfferBook;
use preemption::Preemptions;
use subscription::Subscriber;
use tasks::KnownTask;

/// What a master is made from, apart from its roles, agents and frameworks.
pub struct MasterSetup {
    pub allocator: Allocator,
    pub interval: Duration,
    pub slack: SlackScheme,
    pub settings: MasterSettings,
    pub latency: AllocatorLatency,
    pub seed: u64,
    /// False where a scheduler places tasks without offers.
    pub makes_offers: bool,
    pub skips_idle_cycles: bool,
    /// Whether a framework's offers of one cycle are numbered by role name and agent, and not in
    /// the order of their grants. Mesos leaves that order to a hash.
    pub sorts_offers: bool,
    pub sink: Sink,
}

pub struct Master {
    now: Time,
    /// The earliest instant whose pings and filter expiries have yet to happen. It is `now`, or one
    /// microsecond later after `pass_timers`.
    timers_pending_from: Time,
    allocator: Allocator,
    cycles: CycleClock,
    slack: SlackScheme,
    settings: MasterSettings,
    latency: AllocatorLatency,
    makes_offers: bool,
    sorts_offers: bool,
    sink: Sink,

    agents: Vec<Agent>,
    frameworks: Vec<Subscriber>,
    offers: OfferBook,
    tasks: TaskTable<KnownTask>,
    executors_started: u64,
    guarantees: BTreeMap<RoleId, Quantities>,
    preemptions: Preemptions,
    rescind_draws: Stream,

    counts: Counts,
    /// Agents whose slack may have changed in this instant, to be reported at its end.
    slack_touched: Vec<AgentId>,
    outputs: VecDeque<Output>,
    steps: VecDeque<Step>,
}

impl Master {
    pub fn new(setup: MasterSetup) -> Self {
        Self {
            now: Time::ZERO,
            timers_pending_from: Time::ZERO,
            allocator: setup.allocator,
            cycles: CycleClock::new(setup.interval, &setup.latency, setup.skips_idle_cycles),
            slack: setup.slack,
            settings: setup.settings,
            latency: setup.latency,
            makes_offers: setup.makes_offers,
            sorts_offers: setup.sorts_offers,
            sink: setup.sink,
            agents: Vec::new(),
            frameworks: Vec::new(),
            offers: OfferBook::default(),
            tasks: TaskTable::default(),
            executors_started: 0,
            guarantees: BTreeMap::new(),
            preemptions: Preemptions::default(),
            rescind_draws: Stream::new(setup.seed, &["rescind"]),
            counts: Counts::default(),
            slack_touched: Vec::new(),
            outputs: VecDeque::new(),
            steps: VecDeque::new(),
        }
    }

    /// The id of a role, which is new if its name is.
    pub fn declare_role(&mut self, name: &str) -> RoleId {
        self.allocator.role(name)
    }

    /// Makes an agent known. It has no part in the run until it registers.
    pub fn declare_agent(&mut self, info: Arc<AgentInfo>, total: Resources) -> AgentId {
        self.agents.push(Agent::new(info, total));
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

    pub fn set_demand(&mut self, framework: FrameworkId, demand: Demand) {
        self.allocator.set_demand(framework, demand);
    }

    /// Moves the clock, no further than [`Master::next_cycle_time`] or the next timer.
    pub fn advance_to(&mut self, now: Time) {
        if now > self.now {
            (self.now, self.timers_pending_from) = (now, now);
            self.cycles.start_instant();
            self.allocator.advance_to(now);
        }
    }

    /// Orders the remaining inputs of this instant after its pings, its periodic cycle and its
    /// filter expiries. By default inputs come first. Mesos's threads can take either order.
    pub fn pass_timers(&mut self) {
        self.timers_pending_from = self.now + Duration::from_micros(1);
        self.cycles.skip_ticks_before(self.timers_pending_from);
    }

    #[inline]
    pub fn handle(&mut self, input: Input) {
        match input {
            Input::Call(framework, call) => self.handle_call(framework, call),
            Input::Place { framework, role, agent, task } => {
                self.place(Holder { framework, role, agent }, task)
            }
            Input::MarkVictim { victim, cause, beneficiary } => {
                self.mark_victim(victim, cause, beneficiary)
            }
            Input::Report(agent, report) => self.handle_report(agent, report),
            Input::Timer(timer) => self.handle_timer(timer),
            Input::Cycle => self.run_cycle(),
            Input::Subscribe(framework) => self.subscribe(framework),
            Input::Disconnect(framework) => self.disconnect(framework),
            Input::Operator(request) => self.operate(*request),
            Input::EndOfInstant => {
                self.report_offers();
                self.report_slack();
            }
        }
    }

    /// The next thing that the master has to say, in the order in which it was said.
    #[inline]
    pub fn next_output(&mut self) -> Option<Output> {
        self.outputs.pop_front()
    }

    /// Takes the next step of an input that has several, such as an accept with several tasks, and
    /// says whether there was one. The caller should first deliver the agents' answers to the
    /// previous step.
    #[inline]
    pub fn take_step(&mut self) -> bool {
        let Some(step) = self.steps.pop_front() else {
            return false;
        };
        match step {
            Step::Launch(launch) => self.launch(launch),
            Step::ReportStagingIfUnanswered(task) => self.report_staging_if_unanswered(task),
            Step::Preempt(task) => self.preempt_for_operator(task),
            Step::Call(framework, call) => self.handle_call(framework, *call),
            Step::Answer(answer) => self.record_answer(&answer),
        }
        true
    }

    #[inline]
    fn handle_call(&mut self, framework: FrameworkId, call: Call) {
        let is_connected = self.frameworks[framework.index()].is_connected();
        match call {
            // These two need no test of the connection: a disconnected framework holds no offers,
            // so they find its own offer ids stale.
            Call::Decline { offers, refuse } => self.decline(framework, offers, refuse),
            Call::Accept { offers, operations, refuse } => {
                self.accept(framework, &offers, operations, refuse)
            }
            Call::Finish(task) => self.finish_for(framework, task),
            Call::Forfeit(work) => self.resolve_preemptions(work, None),
            Call::Suppress => self.suppress(framework, &[]),
            Call::SuppressRoles(roles) => self.suppress(framework, &roles),
            Call::Revive => self.revive(framework, &[]),
            Call::ReviveRoles(roles) => self.revive(framework, &roles),
            Call::Update { roles, suppressed } => self.update_roles(framework, roles, suppressed),
            Call::TearDown => drop(self.tear_down(framework)),
            call if !is_connected => self.frameworks[framework.index()].keep_for_later(call),
            Call::Kill(task) => self.kill_for(framework, task),
            Call::Preempt { victim, cause, beneficiary } => {
                self.preempt_for(framework, victim, cause, beneficiary)
            }
            Call::ShutDownExecutor { agent, executor } => {
                self.shut_down_executor(framework, agent, executor)
            }
            Call::AnswerInverseOffer { agent, refuse } => {
                self.answer_inverse_offer(framework, agent, refuse)
            }
        }
    }

    fn handle_report(&mut self, agent: AgentId, report: Report) {
        match report {
            Report::Update(task, update) => self.take_update(agent, task, update),
            Report::Waiting(task) => self.note_waiting(task),
            Report::Correction(task) => drop(self.record_preemption(task, "qos", None)),
            Report::ExecutorExited(key) => self.note_executor_exit(agent, key),
            Report::ExecutorMissing(key) => self.drop_executors(agent, |known| known.key == key),
            Report::Register(registration) => self.register(agent, *registration),
            Report::Unregistered => self.unregister(agent),
            Report::Failed { breaks_connection } => self.note_failure(agent, breaks_connection),
            Report::Resized(total) => self.resize(agent, total),
            Report::Estimate(revocable) => self.take_estimate(agent, &revocable),
            Report::Usage(usage) => {
                self.sink.emit(self.now, Record::UsageChanged { agent, usage: &usage })
            }
        }
    }

    fn handle_timer(&mut self, timer: Timer) {
        match timer {
            Timer::GrantsArrive(grants) => self.receive_grants(*grants),
            Timer::OfferTimesOut(offer) => self.rescind(offer, None),
            Timer::InverseOfferTimesOut(agent, number) => {
                self.rescind_inverse_offers(agent, |offer| offer.number == number)
            }
            Timer::AgentTimesOut(agent) => self.time_out_agent(agent),
            Timer::FailoverTimesOut(framework) => self.time_out_framework(framework),
            Timer::OperatorRetries(request) => self.operate(*request),
            Timer::ConversionArrives(pending) => self.convert_free_resources(*pending),
        }
    }

    fn lends_slack(&self) -> bool {
        self.slack != SlackScheme::Off
    }

    fn set_timer(&mut self, at: Time, timer: Timer) {
        self.outputs.push_back(Output::Timer(at, timer));
    }

    fn command(&mut self, agent: AgentId, command: Command) {
        self.outputs.push_back(Output::Command(agent, command));
    }
}
