//! What a run tells its observers.

use super::{
    AgentId, Attempt, Combine, Detail, FrameworkId, HoldChange, JobId, KindId, Offer, RoleId,
    TaskId, Wait,
};
use crate::engine::{Duration, Time};
use crate::resources::{Limits, Quantities, Resources};

/// Receives the records of a run, in order of time.
pub trait Observer {
    fn observe(&mut self, now: Time, record: &Record<'_>);

    /// Does as `observe` for the hold of each of these offers, which are made to one framework in
    /// one role.
    fn observe_offers(&mut self, now: Time, change: HoldChange, offers: &[Offer]) {
        offers.iter().for_each(|offer| self.observe(now, &change.record(offer)));
    }

    /// Whether to build [`Record::Detail`], of which every offer makes two.
    fn wants_detail(&self) -> bool {
        false
    }
}

/// One thing that happened.
///
/// There are two levels. *Holds* are the master's view: who has which resources. *Jobs* and their
/// *tasks* are the frameworks' view: a task keeps its number within its job over all attempts, and
/// may run inside a long-lived executor that the master sees as one hold.
#[derive(Clone, Debug)]
pub enum Record<'a> {
    /// An agent joined or its total changed, or with `None` it left, its holds already released.
    AgentChanged {
        agent: AgentId,
        total: Option<&'a Resources>,
    },
    WeightSet {
        role: RoleId,
        weight: f64,
    },
    QuotaSet {
        role: RoleId,
        guarantees: &'a Quantities,
        limits: &'a Limits,
    },
    /// What became of offers since the last such record for this framework and role.
    OffersCounted {
        framework: FrameworkId,
        role: RoleId,
        counts: OfferCounts,
    },
    /// A hold began. An offer that ends in the instant in which it was made never has one.
    Taken(Hold<'a>),
    /// A hold ended; the fields are those with which it was taken.
    Released(Hold<'a>),
    /// Job ids count up from 0 without gaps.
    JobSubmitted {
        job: JobId,
        framework: FrameworkId,
        role: RoleId,
        kind: KindId,
        label: Option<&'a str>,
        /// Over all stages.
        tasks: u32,
        /// How long it would take on an empty cluster without bounds; `None` if it never ends.
        time_alone: Option<Duration>,
    },
    /// Tasks `first..first + count` of a job became runnable, and start to wait.
    TasksQueued {
        job: JobId,
        first: u32,
        count: u32,
        /// What each asks for.
        resources: &'a Resources,
        /// False if they run on revocable resources only, and so are no demand.
        firm: bool,
        /// The sum of their durations; `None` if they never end.
        work: Option<Duration>,
    },
    /// A pending task was given an agent, with this launch if it needs one. Only with detail.
    TaskPlaced {
        job: JobId,
        task: u32,
        launch: Option<TaskId>,
    },
    /// A requeued task is pending again, its pause being over. Only with detail.
    TaskPending {
        job: JobId,
        task: u32,
    },
    /// Why a scheduler keeps a job's pending tasks waiting from now on. Only with detail.
    WaitNoted {
        job: JobId,
        cause: Option<WaitCause>,
    },
    /// A waiting task began to run on these resources.
    TaskStarted {
        job: JobId,
        task: u32,
        agent: AgentId,
        resources: &'a Resources,
        /// The wait that this ends.
        wait: Wait,
    },
    /// An attempt ended: of a running task, or of a waiting one whose launch came to nothing.
    TaskStopped {
        attempt: &'a Attempt<'a>,
        outcome: TaskOutcome,
        /// Whether it waits again. One that never ran goes on with the same wait.
        requeued: bool,
        /// The running time that was thrown away.
        lost: Duration,
    },
    /// Attempts that will have no outcome, as their job or the run is about to end. They come in
    /// the order of their jobs and tasks.
    TasksUnfinished {
        attempt: &'a Attempt<'a>,
        /// The record stands for this many tasks with consecutive numbers, which are alike.
        count: u32,
        /// Whether it is their job that ends, in which case none of them is running.
        dropped: bool,
    },
    /// None of the job's tasks is running any more; those still waiting are dropped.
    JobEnded {
        job: JobId,
        outcome: JobOutcome,
        /// As at its submission, unless its model has corrected that.
        time_alone: Option<Duration>,
    },
    /// A task was chosen as a victim. Ids count up from 0.
    Preempted {
        id: u64,
        cause: &'static str,
        agent: AgentId,
        victim: Party,
        resources: &'a Resources,
        beneficiary: Option<Party>,
    },
    /// The beneficiary got the place, or did not.
    PreemptionSettled {
        id: u64,
        used: bool,
    },
    /// A firm launch waited this long for tenants to leave.
    OwnerDelayed {
        framework: FrameworkId,
        delay: Duration,
    },
    /// An agent's books of allocation slack, as they now stand.
    SlackChanged {
        agent: AgentId,
        total: &'a Quantities,
        lent: &'a Quantities,
        held_back: &'a Quantities,
    },
    /// What the tasks of an agent really use now. Only in runs that state any usage.
    UsageChanged {
        agent: AgentId,
        usage: &'a Quantities,
    },
    /// The master answered an operator's call.
    Operation {
        action: &'static str,
        agent: Option<AgentId>,
        role: Option<RoleId>,
        status: u16,
        offers_rescinded: u32,
        /// 1, or more for a retry.
        attempt: u32,
        /// Why it was refused; empty otherwise.
        message: &'a str,
    },
    AgentFailed {
        agent: AgentId,
    },
    FrameworkFailed {
        framework: FrameworkId,
    },
    /// The present value of a model's own counter; sent before each summary is taken.
    Counter {
        framework: FrameworkId,
        name: &'a str,
        value: f64,
        combine: Combine,
    },
    /// The run is stuck, and stops then.
    Stuck {
        until: Time,
    },
    /// A step of Mesos's protocol. Only with detail.
    Detail(Detail<'a>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OfferCounts {
    pub made: u64,
    /// Answered with at least one operation.
    pub accepted: u64,
    pub declined: u64,
    /// Taken back by the master, whatever the cause.
    pub rescinded: u64,
}

impl std::ops::AddAssign for OfferCounts {
    #[inline]
    fn add_assign(&mut self, more: Self) {
        self.made += more.made;
        self.accepted += more.accepted;
        self.declined += more.declined;
        self.rescinded += more.rescinded;
    }
}

/// Resources that a framework has on an agent.
#[derive(Clone, Copy, Debug)]
pub struct Hold<'a> {
    pub state: HoldState,
    pub framework: FrameworkId,
    pub role: RoleId,
    pub agent: AgentId,
    pub resources: &'a Resources,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum HoldState {
    Offered,
    /// By a task or executor that was accepted and has not started.
    Staging,
    /// By a started task or executor.
    Used,
}

/// How an attempt of a task ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TaskOutcome {
    /// It ran to its end.
    Finished,
    /// Through a fault of its own, such as passing its memory limit.
    Failed,
    /// The master found the launch invalid.
    Error,
    /// By its own framework, or by draining.
    Killed,
    /// To make room for other work.
    Preempted,
    /// With its agent or its framework.
    Lost,
}

/// How a job ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum JobOutcome {
    /// Its work is done.
    Finished,
    /// Some task ended for good without finishing.
    Failed,
    /// Withdrawn before its end.
    Cancelled,
    /// Refused at submission.
    Rejected,
}

impl TaskOutcome {
    /// As result files spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Finished => "finished",
            Self::Failed => "failed",
            Self::Error => "error",
            Self::Killed => "killed",
            Self::Preempted => "preempted",
            Self::Lost => "lost",
        }
    }
}

impl JobOutcome {
    /// As result files spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Finished => "finished",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
            Self::Rejected => "rejected",
        }
    }
}

/// A side of a preemption.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Party {
    pub framework: FrameworkId,
    /// The job and the task's number in it, unless it is a bare executor.
    pub task: Option<(JobId, u32)>,
}

/// Why a scheduler keeps a job waiting, as it tells `explain`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WaitCause {
    /// It is behind others in the queue.
    Queued,
    /// The scheduler is deciding on it.
    Deciding,
    /// Another scheduler took its place first, and it has yet to be tried again.
    Conflict,
    /// It was tried in vain, and sits out a pause.
    Backoff,
    /// It is first in the queue, and waits for room for all its tasks.
    Room,
    /// Its role is at its limit.
    Limit,
}
