//! The master and the machines on one clock, and the messages between them and the frameworks.
//!
//! Within an instant, events act in the order in which they were scheduled, and an allocation
//! cycle comes after all of them. Messages between the master and an agent take no time.

mod latency;

use std::borrow::Cow;
use std::collections::VecDeque;
use std::sync::Arc;

pub use latency::Latency;

use crate::allocator::AgentInfo;
use crate::engine::{Duration, EventQueue, Time};
use crate::machines::{self, Command, HostSettings, Incident, Machines, Task};
use crate::master::{self, Call, Change, Input, Master, Message, Output};
use crate::record::{AgentId, FrameworkId, RoleId, TaskId};
use crate::resources::Resources;

type Listener = Box<dyn FnMut(Time, AgentId, &Command)>;

/// `T` is the type of the timers of whoever drives it.
pub struct Network<T> {
    master: Master,
    machines: Machines,
    queue: EventQueue<Event<T>>,
    /// One way between a framework and the master.
    latency: Duration,
    /// Messages that have reached their frameworks.
    inbox: VecDeque<(FrameworkId, Message<'static>)>,
    /// News for a scheduler that places tasks without offers.
    changes: VecDeque<Change>,
    busy_until: Time,
    operator_busy_until: Time,
    listener: Option<Listener>,
}

enum Event<T> {
    Driver(T),
    Master(master::Timer),
    Machines(machines::Timer),
    #[allow(clippy::box_collection, reason = "the box keeps every event small")]
    Calls(FrameworkId, Box<Vec<Call>>),
    Message(FrameworkId, Box<Message<'static>>),
}

impl<T> Network<T> {
    pub fn new(master: Master, machines: Machines, latency: Duration) -> Self {
        Self {
            master,
            machines,
            queue: EventQueue::default(),
            latency,
            inbox: VecDeque::new(),
            changes: VecDeque::new(),
            busy_until: Time::ZERO,
            operator_busy_until: Time::ZERO,
            listener: None,
        }
    }

    pub fn master(&self) -> &Master {
        &self.master
    }

    /// For declarations and other changes that make the master say nothing.
    pub fn master_mut(&mut self) -> &mut Master {
        &mut self.master
    }

    pub fn machines(&self) -> &Machines {
        &self.machines
    }

    /// Has `listener` shown every command that the master sends, whether it arrives or not.
    pub fn listen(&mut self, listener: impl FnMut(Time, AgentId, &Command) + 'static) {
        self.listener = Some(Box::new(listener));
    }

    pub fn declare_agent(
        &mut self,
        info: Arc<AgentInfo>,
        total: Resources,
        host: Arc<HostSettings>,
    ) -> AgentId {
        self.machines.declare(total.clone(), host);
        self.master.declare_agent(info, total)
    }

    /// Puts a task on an agent that has yet to start. It runs from the moment that one registers.
    pub fn preplace(&mut self, framework: FrameworkId, role: RoleId, agent: AgentId, task: Task) {
        self.machines.preplace(agent, self.master.preplace(framework, role, agent, task));
    }

    pub fn now(&self) -> Time {
        self.master.now()
    }

    /// The latest instant at which a task is due to start or end, or an operator to be answered.
    pub fn busy_until(&self) -> Time {
        self.busy_until.max(self.operator_busy_until)
    }

    /// When the operator's last call so far is answered.
    pub fn operator_busy_until(&self) -> Time {
        self.operator_busy_until
    }

    /// Has [`Network::step`] hand the timer back at that time.
    pub fn set_timer(&mut self, at: Time, timer: T) {
        self.queue.push(at.max(self.now()), Event::Driver(timer));
    }

    /// When the next event or cycle is due.
    #[inline]
    pub fn next_time(&self) -> Time {
        match self.queue.next_time() {
            Some(event) if event == self.now() => event,
            event => event.unwrap_or(Time::NEVER).min(self.master.next_cycle_time()),
        }
    }

    /// Lists the tasks that end among the next `most` events, and gives the time of the event after.
    pub fn upcoming_task_ends(&self, most: usize, tasks: &mut Vec<TaskId>) -> Option<Time> {
        let (events, next) = self.queue.upcoming(most);
        tasks.clear();
        tasks.extend(events.filter_map(|event| match event {
            Event::Machines(machines::Timer::TaskEnds(task, _)) => Some(*task),
            _ => None,
        }));
        next
    }

    /// Moves the clock, no further than [`Network::next_time`].
    pub fn advance_to(&mut self, at: Time) {
        self.master.advance_to(at);
        self.machines.advance_to(self.now());
    }

    /// Does the next of the things that are due now. Take all messages before the next step.
    pub fn step(&mut self) -> Option<T> {
        if self.queue.next_time() != Some(self.now()) {
            self.tell_master(Input::Cycle);
            return None;
        }
        match self.queue.pop()?.1 {
            Event::Driver(timer) => return Some(timer),
            Event::Master(timer) => self.tell_master(Input::Timer(timer)),
            Event::Machines(timer) => {
                self.machines.fire(timer);
                self.exchange();
            }
            Event::Calls(framework, mut calls) => self.hand_over(framework, &mut calls),
            Event::Message(framework, message) => self.inbox.push_back((framework, *message)),
        }
        None
    }

    /// Gives the master an input without delay.
    #[inline]
    pub fn tell_master(&mut self, input: Input) {
        self.master.handle(input);
        self.exchange();
    }

    pub fn undergo(&mut self, agent: AgentId, incident: Incident) {
        self.machines.undergo(agent, incident);
        self.exchange();
    }

    /// Sends a framework's calls, leaving the list empty.
    #[inline]
    pub fn call(&mut self, framework: FrameworkId, calls: &mut Vec<Call>) {
        if self.latency.is_zero() {
            self.hand_over(framework, calls);
        } else if !calls.is_empty() {
            let calls = Box::new(std::mem::take(calls));
            self.queue.push(self.now() + self.latency, Event::Calls(framework, calls));
        }
    }

    fn hand_over(&mut self, framework: FrameworkId, calls: &mut Vec<Call>) {
        self.master.prepare_for_calls(framework, calls);
        calls.drain(..).for_each(|call| self.tell_master(Input::Call(framework, call)));
    }

    /// The next message that has reached a framework, and the master for the framework to read.
    #[inline]
    pub fn next_message(&mut self) -> Option<(FrameworkId, Message<'_>, &Master)> {
        if let Some((framework, message)) = self.inbox.pop_front() {
            return Some((framework, message, &self.master));
        }
        let (framework, offers, master) = self.master.next_offers()?;
        Some((framework, Message::Offers(offers), master))
    }

    /// The next change for a scheduler without offers. Take all of them before the next message.
    pub fn next_change(&mut self) -> Option<Change> {
        self.changes.pop_front()
    }

    /// Passes messages between the master and the agents until neither has more to say.
    fn exchange(&mut self) {
        loop {
            if let Some(output) = self.master.next_output() {
                self.route(output);
            } else if let Some(output) = self.machines.next_output() {
                match output {
                    machines::Output::Report(agent, report) => {
                        self.master.handle(Input::Report(agent, report))
                    }
                    machines::Output::Timer(at, timer) => {
                        if timer.is_progress() {
                            self.busy_until = self.busy_until.max(at);
                        }
                        self.queue.push(at, Event::Machines(timer));
                    }
                }
            } else if !self.master.take_step() {
                return;
            }
        }
    }

    #[inline]
    fn route(&mut self, output: Output) {
        match output {
            Output::Message(framework, message) => self.send(framework, message),
            Output::Command(agent, command) => {
                if let Some(listener) = &mut self.listener {
                    listener(self.master.now(), agent, &command);
                }
                self.machines.receive(agent, command);
            }
            Output::Timer(at, timer) => {
                if timer.is_for_operator() {
                    self.operator_busy_until = self.operator_busy_until.max(at);
                }
                self.queue.push(at, Event::Master(timer));
            }
            Output::Change(change) => self.changes.push_back(change),
            // Offers that take no time are not copied: `next_message` lends them.
            Output::Offers if self.latency.is_zero() => {}
            Output::Offers => {
                while let Some((framework, offers, _)) = self.master.next_offers() {
                    let offers = Cow::Owned(offers.into_owned());
                    self.send(framework, Message::Offers(offers));
                }
            }
        }
    }

    #[inline]
    fn send(&mut self, framework: FrameworkId, message: Message<'static>) {
        if self.latency.is_zero() {
            self.inbox.push_back((framework, message));
        } else {
            let at = self.now() + self.latency;
            self.queue.push(at, Event::Message(framework, Box::new(message)));
        }
    }
}
