//! What goes into the master, and what comes out of it.

use std::borrow::Cow;
use std::ops::Range;

use smallvec::SmallVec;

use super::holder::Holder;
use super::request::{Answer, PendingConversion};
use super::{Offer, Operation, Request};
use crate::allocator::Grant;
use crate::engine::{Duration, Time};
use crate::machines::{Command, Report, Task, TaskStatus, WorkId};
use crate::record::{AgentId, FrameworkId, OfferId, Party, RoleId, TaskId};
use crate::resources::{Limits, Quantities};

pub enum Input {
    /// A framework subscribes: for the first time, after a disconnection, or with a new scheduler
    /// in place of one that is still connected.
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
    /// A scheduler without offers has chosen a task to preempt, which it kills later.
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
    /// Nothing more happens at this instant, so the master reports its offers and slack to
    /// observers.
    EndOfInstant,
}

pub enum Output {
    Message(FrameworkId, Message<'static>),
    Command(AgentId, Command),
    /// Asks for [`Input::Timer`] at that time.
    Timer(Time, Timer),
    /// A cycle's offers can be taken from [`Master::next_offers`](super::Master::next_offers).
    Offers,
    /// News for a scheduler without offers. It is never sent when the master makes offers.
    Change(Change),
}

pub enum Timer {
    GrantsArrive(Box<GrantsInFlight>),
    OfferTimesOut(OfferId),
    /// The number tells this inverse offer from the others on its agent.
    InverseOfferTimesOut(AgentId, u64),
    AgentTimesOut(AgentId),
    FailoverTimesOut(FrameworkId),
    OperatorRetries(Box<Request>),
    /// An operator's conversion reaches the allocator.
    ConversionArrives(Box<PendingConversion>),
}

impl Timer {
    /// Whether an operator's request is waiting for this timer.
    pub fn is_for_operator(&self) -> bool {
        matches!(self, Self::OperatorRetries(_) | Self::ConversionArrives(_))
    }
}

/// A part of an input that is left until agents have answered the parts before it.
pub(super) enum Step {
    Launch(AcceptedTask),
    ReportStagingIfUnanswered(TaskId),
    Preempt(TaskId),
    Call(FrameworkId, Box<Call>),
    Answer(Box<Answer>),
}

/// From a framework to the master.
#[derive(Debug)]
pub enum Call {
    /// Declines a range of offer ids, because offers are mostly declined in the order of their ids.
    /// `refuse` is Mesos's `refuse_seconds`.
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
    /// Tells a task that its work is done, so that it finishes. Mesos has no such call.
    Finish(TaskId),
    /// A kill that makes room for another of the framework's tasks.
    Preempt {
        victim: TaskId,
        cause: &'static str,
        beneficiary: WorkId,
    },
    /// Records the preemptions made so far for this pending task as wasted.
    Forfeit(WorkId),
    ShutDownExecutor {
        agent: AgentId,
        executor: u64,
    },
    /// Suppresses offers in all the framework's roles.
    Suppress,
    SuppressRoles(Vec<RoleId>),
    /// Revives offers in all the framework's roles.
    Revive,
    ReviveRoles(Vec<RoleId>),
    /// Replaces the framework's roles. Its tasks in the roles that it leaves keep running.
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
    /// Whether the call is anything other than a decline or a suppression, which only turn offers
    /// away.
    pub fn is_request(&self) -> bool {
        !matches!(self, Self::Decline { .. } | Self::Suppress | Self::SuppressRoles(_))
    }
}

/// From the master to a framework.
#[derive(Debug)]
pub enum Message<'a> {
    Subscribed,
    Disconnected,
    /// The offers are mostly borrowed from the cycle's buffer, which avoids copying them.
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

/// A change that the master reports to a scheduler without offers.
pub enum Change {
    /// The agent's total, its free resources, or whether it is active may have changed.
    Agent(AgentId),
    Weight(RoleId, f64),
    Quota(RoleId, Box<(Quantities, Limits)>),
}

/// Grants on their way from the allocator to the master. Each carries the removal counts of its
/// agent and its framework, so that the master can drop it if either is removed meanwhile.
pub struct GrantsInFlight {
    pub(super) offers: Vec<(Grant, (u32, u32))>,
    pub(super) inverse_offers: Vec<(FrameworkId, AgentId)>,
}

/// A task that has passed validation. The allocator still counts its resources as offered.
pub struct AcceptedTask {
    pub holder: Holder,
    pub task: Task,
    pub is_in_group: bool,
    /// Whether the accept has set the resources of the task's executor aside too.
    pub starts_executor: bool,
}
