//! What goes into the master, and what comes out of it.

use std::borrow::Cow;
use std::ops::Range;

use smallvec::SmallVec;

use super::cycle::GrantsInFlight;
use super::launch::AcceptedTask;
use super::operator::{Answer, PendingConversion};
use super::{Change, Offer, Operation, Request};
use crate::engine::{Duration, Time};
use crate::machines::{Command, Report, Task, TaskStatus, WorkId};
use crate::record::{AgentId, FrameworkId, OfferId, Party, RoleId, TaskId};

pub enum Input {
    /// For the first time, again, or in place of a scheduler that is still connected.
    Subscribe(FrameworkId),
    /// The framework's connection breaks.
    Disconnect(FrameworkId),
    Call(FrameworkId, Call),
    /// A scheduler without offers launches a task on free resources.
    Place {
        framework: FrameworkId,
        role: RoleId,
        agent: AgentId,
        task: Task,
    },
    /// Such a scheduler has chosen a victim, which it kills later.
    MarkVictim {
        victim: TaskId,
        cause: &'static str,
        beneficiary: Party,
    },
    Report(AgentId, Report),
    Operator(Box<Request>),
    Timer(Timer),
    /// Runs the allocation cycle that is due. The last cycle's offers must have been taken.
    Cycle,
    /// Nothing more happens at this instant, so observers can be told what it leaves behind.
    EndOfInstant,
}

pub enum Output {
    Message(FrameworkId, Message<'static>),
    Command(AgentId, Command),
    /// Asks for [`Input::Timer`] at that time.
    Timer(Time, Timer),
    /// A cycle's offers can be taken from [`Master::next_offers`](super::Master::next_offers).
    Offers,
    /// Only where no offers are made.
    Change(Change),
}

pub enum Timer {
    GrantsArrive(Box<GrantsInFlight>),
    OfferTimesOut(OfferId),
    /// With the number of the inverse offer among those of its agent.
    InverseOfferTimesOut(AgentId, u64),
    AgentTimesOut(AgentId),
    FailoverTimesOut(FrameworkId),
    OperatorRetries(Box<Request>),
    /// An operator's conversion reaches the allocator.
    ConversionArrives(Box<PendingConversion>),
}

impl Timer {
    /// Whether an operator waits for it.
    pub fn is_for_operator(&self) -> bool {
        matches!(self, Self::OperatorRetries(_) | Self::ConversionArrives(_))
    }
}

/// A part of an input that is left until agents have answered the parts before it.
pub(super) enum Step {
    Launch(AcceptedTask),
    HoldIfUnanswered(TaskId),
    Preempt(TaskId),
    Call(FrameworkId, Box<Call>),
    Answer(Box<Answer>),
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
    /// In all its roles.
    Suppress,
    SuppressRoles(Vec<RoleId>),
    /// In all its roles.
    Revive,
    ReviveRoles(Vec<RoleId>),
    /// Replaces its roles. Its tasks in the others go on.
    Update {
        roles: Vec<RoleId>,
        suppressed: Vec<RoleId>,
    },
    TearDown,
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
pub enum Message<'a> {
    Subscribed,
    Disconnected,
    /// Offers that are delivered at once are lent from the buffer of the cycle that made them.
    Offers(Cow<'a, [Offer]>),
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
