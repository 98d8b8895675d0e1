//! Frameworks at the master: subscribing, suppressing, disconnecting and leaving.

use smallvec::SmallVec;

use super::messages::Step;
use super::request::{Handled, HttpError};
use super::{Call, Master, Message, Output, Timer};
use crate::allocator::FrameworkInfo;
use crate::engine::{Duration, Time};
use crate::machines::{Command, Update};
use crate::record::{Detail, FrameworkEvent, FrameworkId, Reason, Record, RoleId, TaskState};

/// What a framework tells the master about itself.
#[derive(Clone)]
pub struct Subscription {
    pub info: FrameworkInfo,
    pub principal: Option<String>,
    /// Whether its tasks outlive a break in their agent's connection.
    pub checkpoint: bool,
    pub failover_timeout: Duration,
    /// Whether the framework is modelled as recovering by itself. It is told at once what a real
    /// framework finds out by reconciliation, and it may subscribe again after a failover timeout.
    pub reconciles: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Session {
    /// It has not subscribed yet, or it was removed and may come back.
    None,
    Connected,
    /// It is removed at that time, unless it subscribes before.
    DisconnectedUntil(Time),
    TornDown,
}

/// A framework as the master knows it.
pub struct Subscriber {
    subscription: Subscription,
    session: Session,
    /// Calls that it sends once it is connected again.
    unsent: Vec<Call>,
    /// Counts its removals from the allocator, so that grants from before one are dropped.
    pub removals: u32,
    pub longest_filter: Duration,
}

impl Subscriber {
    pub fn new(subscription: Subscription) -> Self {
        Self {
            subscription,
            session: Session::None,
            unsent: Vec::new(),
            removals: 0,
            longest_filter: Duration::ZERO,
        }
    }

    pub fn subscription(&self) -> &Subscription {
        &self.subscription
    }

    pub fn is_connected(&self) -> bool {
        self.session == Session::Connected
    }

    /// Whether the allocator knows it.
    fn is_registered(&self) -> bool {
        matches!(self.session, Session::Connected | Session::DisconnectedUntil(_))
    }

    /// Whether messages reach it.
    pub fn hears(&self) -> bool {
        self.is_connected() || self.subscription.reconciles
    }

    pub fn is_subscribed_to(&self, role: RoleId) -> bool {
        self.is_registered() && self.subscription.info.roles.contains(&role)
    }

    pub fn keep_for_later(&mut self, call: Call) {
        self.unsent.push(call);
    }

    /// The roles that a call names, or all the framework's roles if it names none. `None` if the
    /// framework is not subscribed to one of them, in which case the call is ignored.
    fn named_roles(&self, roles: &[RoleId]) -> Option<SmallVec<[RoleId; 2]>> {
        let own = &self.subscription.info.roles;
        let named = if roles.is_empty() { own } else { roles };
        named.iter().all(|role| own.contains(role)).then(|| named.into())
    }
}

impl Master {
    pub fn framework_name(&self, framework: FrameworkId) -> &str {
        &self.frameworks[framework.index()].subscription.info.name
    }

    pub fn longest_filter(&self, framework: FrameworkId) -> Duration {
        self.frameworks[framework.index()].longest_filter
    }

    pub fn is_torn_down(&self, framework: FrameworkId) -> bool {
        self.frameworks[framework.index()].session == Session::TornDown
    }

    /// The framework's present roles, suppression and capabilities.
    pub fn framework_info(&self, framework: FrameworkId) -> &FrameworkInfo {
        &self.frameworks[framework.index()].subscription.info
    }

    pub(super) fn send(&mut self, framework: FrameworkId, message: Message<'static>) {
        if self.frameworks[framework.index()].hears() {
            self.outputs.push_back(Output::Message(framework, message));
        }
    }

    /// Sends a message that Mesos would not send, but only to a framework that `reconciles`.
    pub(super) fn send_if_reconciling(
        &mut self,
        framework: FrameworkId,
        message: Message<'static>,
    ) {
        if self.frameworks[framework.index()].subscription.reconciles {
            self.send(framework, message);
        }
    }

    pub(super) fn subscribe(&mut self, framework: FrameworkId) {
        let subscriber = &mut self.frameworks[framework.index()];
        let (before, info) = (subscriber.session, subscriber.subscription.info.clone());
        match before {
            Session::TornDown => return,
            Session::None => self.allocator.add_framework(framework, info, true),
            Session::Connected | Session::DisconnectedUntil(_) => {
                self.allocator.update_framework(framework, info);
                self.allocator.set_framework_active(framework, true);
            }
        }
        subscriber.session = Session::Connected;
        let unsent = subscriber.unsent.drain(..);
        self.steps.extend(unsent.map(|call| Step::Call(framework, Box::new(call))));
        if before == Session::Connected {
            self.discard_offers_of(framework);
        } else {
            self.cycles.request_all();
        }
        self.log(framework, FrameworkEvent::Subscribed);
        self.send(framework, Message::Subscribed);
        if before != Session::None {
            let agents: Vec<_> = self.registered_agents().collect();
            agents
                .into_iter()
                .for_each(|agent| self.command(agent, Command::ResendUpdates(framework)));
        }
    }

    pub(super) fn disconnect(&mut self, framework: FrameworkId) {
        let subscriber = &mut self.frameworks[framework.index()];
        if !subscriber.is_connected() {
            return;
        }
        let deadline = self.now + subscriber.subscription.failover_timeout;
        subscriber.session = Session::DisconnectedUntil(deadline);
        self.sink.emit(self.now, Record::FrameworkFailed { framework });
        self.allocator.set_framework_active(framework, false);
        self.rescind_everywhere(|offer| offer.framework == framework);
        for agent in self.agent_ids() {
            self.rescind_inverse_offers(agent, |offer| offer.framework == framework);
        }
        self.send_if_reconciling(framework, Message::Disconnected);
        if deadline == self.now {
            self.time_out_framework(framework);
        } else {
            self.set_timer(deadline, Timer::FailoverTimesOut(framework));
        }
    }

    pub(super) fn time_out_framework(&mut self, framework: FrameworkId) {
        let subscriber = &mut self.frameworks[framework.index()];
        if subscriber.session == Session::DisconnectedUntil(self.now) {
            let may_return = subscriber.subscription.reconciles;
            subscriber.session = if may_return { Session::None } else { Session::TornDown };
            self.remove_framework(framework);
        }
    }

    /// Removes the framework for good. One that is not registered is refused, but is barred all the
    /// same, so that a subscription that is under way cannot bring it back.
    pub(super) fn tear_down(&mut self, framework: FrameworkId) -> Handled {
        let subscriber = &mut self.frameworks[framework.index()];
        let was_registered = subscriber.is_registered();
        subscriber.session = Session::TornDown;
        let discarded = self.discard_offers_of(framework);
        if !was_registered {
            return Err(HttpError::bad_request("no such framework is registered"));
        }
        self.remove_framework(framework);
        Ok(discarded)
    }

    pub(super) fn update_roles(
        &mut self,
        framework: FrameworkId,
        roles: Vec<RoleId>,
        suppressed: Vec<RoleId>,
    ) {
        let subscriber = &mut self.frameworks[framework.index()];
        let is_connected = subscriber.is_connected();
        let info = &mut subscriber.subscription.info;
        (info.roles, info.suppressed) = (roles.clone(), suppressed);
        if is_connected {
            self.allocator.update_framework(framework, info.clone());
            self.rescind_everywhere(|offer| {
                offer.framework == framework && !roles.contains(&offer.role)
            });
        }
    }

    /// Suppresses offers in these roles, or in all if none is named. For a framework that is not
    /// connected, the change takes effect when it next subscribes.
    pub(super) fn suppress(&mut self, framework: FrameworkId, roles: &[RoleId]) {
        let subscriber = &mut self.frameworks[framework.index()];
        let Some(named) = subscriber.named_roles(roles) else {
            return;
        };
        let suppressed = &mut subscriber.subscription.info.suppressed;
        suppressed.retain(|role| !named.contains(role));
        suppressed.extend(named);
        if subscriber.is_connected() {
            self.allocator.suppress(framework, roles);
            self.log(framework, FrameworkEvent::Suppressed);
        }
    }

    pub(super) fn revive(&mut self, framework: FrameworkId, roles: &[RoleId]) {
        let subscriber = &mut self.frameworks[framework.index()];
        let Some(named) = subscriber.named_roles(roles) else {
            return;
        };
        subscriber.subscription.info.suppressed.retain(|role| !named.contains(role));
        if subscriber.is_connected() {
            self.allocator.revive(framework, roles);
            self.cycles.request_all();
            self.log(framework, FrameworkEvent::Revived);
        }
    }

    /// Ends the offers and inverse offers of a scheduler that is gone, and counts the offers.
    /// A framework that reconciles is also sent `Disconnected`.
    fn discard_offers_of(&mut self, framework: FrameworkId) -> u32 {
        let mut count = 0;
        for agent in self.agent_ids() {
            for offer in self.offers_on(agent).iter().filter(|offer| offer.framework == framework) {
                self.discard(offer.id);
                count += 1;
            }
            self.answer_inverse_offer(framework, agent, Duration::ZERO);
        }
        self.send_if_reconciling(framework, Message::Disconnected);
        count
    }

    fn remove_framework(&mut self, framework: FrameworkId) {
        let subscriber = &mut self.frameworks[framework.index()];
        subscriber.removals += 1;
        subscriber.unsent.clear();
        for agent in self.agent_ids() {
            let mut own = self.known_on(agent);
            own.retain(|(holder, _)| holder.framework == framework);
            self.end_all(agent, &own, Update(TaskState::Killed, Some(Reason::FrameworkRemoved)));
            if self.agents[agent.index()].is_registered() {
                let containers = own.into_iter().map(|(_, container)| container).collect();
                self.command(agent, Command::ShutDownFramework(framework, containers));
            }
        }
        self.allocator.remove_framework(framework);
        self.log(framework, FrameworkEvent::Removed);
    }

    fn log(&self, framework: FrameworkId, event: FrameworkEvent) {
        self.sink.detail(self.now, || Detail::Framework { event, framework });
    }
}
