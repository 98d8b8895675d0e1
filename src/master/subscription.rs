//! Frameworks at the master: subscribing, suppressing, disconnecting and leaving.

use smallvec::SmallVec;

use super::messages::Event;
use super::status::Ending;
use super::{Call, Cluster, Message, Reason, TaskState};
use crate::allocator::FrameworkInfo;
use crate::engine::Duration;
use crate::record::{Detail, FrameworkId, OfferCounts, Record, RoleId};

/// What a framework tells the master about itself.
#[derive(Clone)]
pub struct Subscription {
    pub info: FrameworkInfo,
    pub principal: Option<String>,
    /// Whether its tasks outlive a break in their agent's connection.
    pub checkpoint: bool,
    pub failover_timeout: Duration,
}

pub struct Subscriber {
    pub subscription: Subscription,
    /// Whether the allocator knows it.
    registered: bool,
    pub connected: bool,
    torn_down: bool,
    /// Counts its removals from the allocator.
    pub life: u32,
    /// Counts its disconnections, so that the timeout of an earlier one is ignored.
    absence: u32,
    /// Calls that it sends once it is connected again.
    pub unsent: Vec<Call>,
    pub counts: SmallVec<[(RoleId, OfferCounts); 1]>,
    pub longest_filter: Duration,
}

impl Subscriber {
    pub fn new(subscription: Subscription) -> Self {
        Self {
            subscription,
            registered: false,
            connected: false,
            torn_down: false,
            life: 0,
            absence: 0,
            unsent: Vec::new(),
            counts: SmallVec::new(),
            longest_filter: Duration::ZERO,
        }
    }

    pub fn is_tracked_under(&self, role: RoleId) -> bool {
        self.registered && self.subscription.info.roles.contains(&role)
    }
}

impl Cluster {
    pub fn longest_filter(&self, framework: FrameworkId) -> Duration {
        self.frameworks[framework.index()].longest_filter
    }

    pub fn is_torn_down(&self, framework: FrameworkId) -> bool {
        self.frameworks[framework.index()].torn_down
    }

    /// Subscribes for the first time, again, or in place of a scheduler that is still connected.
    pub fn subscribe(&mut self, framework: FrameworkId) {
        let subscriber = &mut self.frameworks[framework.index()];
        if subscriber.torn_down {
            return;
        }
        let info = subscriber.subscription.info.clone();
        let was_connected = std::mem::replace(&mut subscriber.connected, true);
        let mut unsent = std::mem::take(&mut subscriber.unsent);
        if std::mem::replace(&mut subscriber.registered, true) {
            self.allocator.update_framework(framework, info);
            self.allocator.set_framework_active(framework, true);
        } else {
            self.allocator.add_framework(framework, info, true);
        }
        if was_connected {
            self.withdraw_offers(framework);
        } else {
            self.cycles.request_all();
        }
        self.log(framework, "subscribe");
        self.send(framework, Message::Subscribed);
        self.handle_calls(framework, &mut unsent);
    }

    pub fn disconnect(&mut self, framework: FrameworkId) {
        let subscriber = &mut self.frameworks[framework.index()];
        if !std::mem::take(&mut subscriber.connected) {
            return;
        }
        subscriber.absence += 1;
        let (absence, timeout) = (subscriber.absence, subscriber.subscription.failover_timeout);
        self.sink.emit(self.now, Record::FrameworkFailed { framework });
        self.allocator.set_framework_active(framework, false);
        self.withdraw_offers(framework);
        if timeout.is_zero() {
            self.remove_framework(framework);
        } else {
            self.schedule(timeout, Event::FailoverTimesOut(framework, absence));
        }
    }

    pub(super) fn time_out_framework(&mut self, framework: FrameworkId, absence: u32) {
        let subscriber = &self.frameworks[framework.index()];
        if !subscriber.connected && subscriber.absence == absence {
            self.remove_framework(framework);
        }
    }

    /// Removes the framework for good.
    pub(super) fn tear_down(&mut self, framework: FrameworkId) {
        let subscriber = &mut self.frameworks[framework.index()];
        (subscriber.connected, subscriber.torn_down) = (false, true);
        self.withdraw_offers(framework);
        self.remove_framework(framework);
    }

    /// Replaces the framework's roles. Its tasks in the others go on.
    pub fn set_roles(&mut self, framework: FrameworkId, roles: Vec<RoleId>) {
        let subscriber = &mut self.frameworks[framework.index()];
        let info = &mut subscriber.subscription.info;
        let all_suppressed =
            info.roles.iter().all(|role| info.suppressed.contains(role)) && !info.roles.is_empty();
        info.suppressed = roles
            .iter()
            .copied()
            .filter(|role| all_suppressed || info.suppressed.contains(role))
            .collect();
        info.roles.clone_from(&roles);
        if subscriber.connected {
            self.allocator.update_framework(framework, info.clone());
            self.rescind_everywhere(|offer| {
                offer.framework == framework && !roles.contains(&offer.role)
            });
        }
    }

    /// A framework that is not connected subscribes that way next time.
    pub(super) fn suppress(&mut self, framework: FrameworkId) {
        let subscriber = &mut self.frameworks[framework.index()];
        let info = &mut subscriber.subscription.info;
        info.suppressed.clone_from(&info.roles);
        if subscriber.connected {
            self.allocator.suppress(framework, &[]);
            self.log(framework, "suppress");
        }
    }

    pub(super) fn revive(&mut self, framework: FrameworkId) {
        let subscriber = &mut self.frameworks[framework.index()];
        subscriber.subscription.info.suppressed.clear();
        if subscriber.connected {
            self.allocator.revive(framework, &[]);
            self.cycles.request_all();
            self.log(framework, "revive");
        }
    }

    /// Takes back its offers and inverse offers. The scheduler that held them is gone.
    fn withdraw_offers(&mut self, framework: FrameworkId) {
        self.rescind_everywhere(|offer| offer.framework == framework);
        for agent in self.agent_ids() {
            self.answer_inverse_offer(framework, agent, Duration::ZERO);
        }
        self.send(framework, Message::Disconnected);
    }

    fn remove_framework(&mut self, framework: FrameworkId) {
        let subscriber = &mut self.frameworks[framework.index()];
        if !std::mem::take(&mut subscriber.registered) {
            return;
        }
        subscriber.life += 1;
        subscriber.unsent.clear();
        for agent in self.agent_ids() {
            for task in self.agents[agent.index()].tasks_by_age() {
                if self.is_owned(task, framework) {
                    self.report(task, Ending(TaskState::Killed, Some(Reason::FrameworkRemoved)));
                    self.forget(task);
                }
            }
            self.remove_executors(agent, |hosted| hosted.place.framework == framework);
            self.after_departure(agent);
        }
        self.allocator.remove_framework(framework);
        self.log(framework, "remove_framework");
    }

    fn log(&self, framework: FrameworkId, event: &'static str) {
        self.sink.detail(self.now, || Detail {
            event,
            framework: Some(framework),
            ..Detail::default()
        });
    }
}
