//! What passes between frameworks and the master, and the events of the cluster's own queue.

use std::ops::Range;

use smallvec::SmallVec;

use super::agent::Container;
use super::cycle::GrantsInFlight;
use super::operator::PendingUpdate;
use super::status::{Ending, FINISHED};
use super::{Cluster, Offer, Operation, Request, TaskStatus, WorkId};
use crate::engine::Duration;
use crate::record::{AgentId, FrameworkId, OfferId, TaskId};

/// A wake-up call for whoever drives the cluster, which gives the fields their meaning.
#[derive(Clone, Copy, Debug)]
pub struct Alarm {
    pub kind: u8,
    pub owner: u32,
    pub token: u64,
}

/// From a framework to the master.
#[derive(Debug)]
pub enum Call {
    /// Offers are mostly declined in the order of their ids, so one call covers a run of them.
    Decline {
        offers: Range<u64>,
        refuse: Duration,
    },
    Accept {
        offers: SmallVec<[OfferId; 2]>,
        operations: Vec<Operation>,
        refuse: Duration,
    },
    Kill(TaskId),
    /// Not Mesos's call: the task's program is told that its work is done.
    Finish(TaskId),
    /// A kill that makes room for another of the framework's tasks.
    Preempt {
        victim: TaskId,
        cause: &'static str,
        beneficiary: WorkId,
    },
    /// The preemptions made for this task so far were in vain.
    Forfeit(WorkId),
    ShutDownExecutor {
        agent: AgentId,
        executor: u64,
    },
    Suppress,
    Revive,
    AnswerInverseOffer {
        agent: AgentId,
        refuse: Duration,
    },
}

impl Call {
    /// Whether it asks for something, as opposed to answering an offer.
    pub fn is_request(&self) -> bool {
        !matches!(self, Self::Decline { .. } | Self::Suppress)
    }
}

/// From the master to a framework.
#[derive(Debug)]
pub enum Message {
    Subscribed,
    Disconnected,
    Offers(OfferBatch),
    Rescinded(OfferId),
    InverseOffer(AgentId),
    Status(TaskStatus),
    /// An operation other than a launch was dropped, for this reason.
    OperationFailed(String),
    AgentLost(AgentId),
    ExecutorExited {
        agent: AgentId,
        executor: u64,
    },
}

#[derive(Debug)]
pub enum OfferBatch {
    /// Still in the buffer of the cycle that made them; valid until the next message is taken.
    Fresh(Range<usize>),
    Mailed(Vec<Offer>),
}

pub enum Event {
    Alarm(Alarm),
    #[allow(clippy::box_collection, reason = "the box keeps every event small")]
    Calls(FrameworkId, Box<Vec<Call>>),
    Message(FrameworkId, Box<Message>),
    Grants(Box<GrantsInFlight>),
    OfferTimesOut(OfferId),
    InverseOfferTimesOut(FrameworkId, AgentId, u64),
    TaskStarts(TaskId),
    TaskEnds(TaskId, Ending),
    UsageSteps(TaskId, u32),
    ExecutorIdles(AgentId, u64),
    VictimExits(AgentId, Container),
    AgentTimesOut(AgentId, u32),
    FailoverTimesOut(FrameworkId, u32),
    Estimate(AgentId),
    QosCheck(AgentId),
    Operator(Box<Request>),
    UpdateAvailable(Box<PendingUpdate>),
}

impl Cluster {
    /// The next message that has reached a framework. Take them all before the next step.
    pub fn next_message(&mut self) -> Option<(FrameworkId, Message)> {
        self.inbox.pop_front().or_else(|| self.next_fresh_batch())
    }

    /// Sends a framework's calls, leaving the list empty.
    pub fn call(&mut self, framework: FrameworkId, calls: &mut Vec<Call>) {
        if self.latency.network.is_zero() {
            self.handle_calls(framework, calls);
        } else if !calls.is_empty() {
            let calls = Box::new(std::mem::take(calls));
            self.schedule(self.latency.network, Event::Calls(framework, calls));
        }
    }

    pub(super) fn send(&mut self, framework: FrameworkId, message: Message) {
        if self.latency.network.is_zero() {
            self.inbox.push_back((framework, message));
        } else {
            self.schedule(self.latency.network, Event::Message(framework, Box::new(message)));
        }
    }

    pub(super) fn handle_calls(&mut self, framework: FrameworkId, calls: &mut Vec<Call>) {
        // No cycle falls between these calls, and the allocator spares a suppressed framework its
        // filters, so it pays to tell it first.
        if matches!(calls.last(), Some(Call::Suppress))
            && self.frameworks[framework.index()].connected
        {
            self.allocator.suppress(framework, &[]);
        }
        if calls.len() > 2 {
            self.allocator.foresee(calls.iter().filter_map(|call| match call {
                Call::Accept { offers, .. } => Some(self.offers.get(*offers.first()?)?.agent),
                _ => None,
            }));
        }
        for call in calls.drain(..) {
            match call {
                // The offers of a disconnected framework are gone, so these two answer themselves.
                Call::Decline { offers, refuse } => self.decline(framework, offers, refuse),
                Call::Accept { offers, operations, refuse } => {
                    self.accept(framework, &offers, operations, refuse)
                }
                call => self.handle_when_connected(framework, call),
            }
        }
    }

    fn handle_when_connected(&mut self, framework: FrameworkId, call: Call) {
        let connected = self.frameworks[framework.index()].connected;
        match call {
            Call::Finish(task) if self.is_owned(task, framework) => self.end_task(task, FINISHED),
            Call::Finish(_) | Call::Decline { .. } | Call::Accept { .. } => {}
            Call::Forfeit(work) => self.settle_preemptions(work, None),
            Call::Suppress => self.suppress(framework),
            Call::Revive => self.revive(framework),
            call if !connected => self.frameworks[framework.index()].unsent.push(call),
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
}
