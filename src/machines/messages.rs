//! What goes into the machines, and what comes out of them.

use super::{Container, ExecutorKey, Outage, Task, Update};
use crate::engine::{Duration, Time};
use crate::record::{AgentId, FrameworkId, OperationKind, TaskId};
use crate::resources::{Conversion, Quantities, Resources};

/// A task for an agent to run.
#[derive(Debug)]
pub struct Launch {
    pub framework: FrameworkId,
    pub task: Task,
    /// The instance of the task's executor. The agent starts it if it is new.
    pub executor: Option<ExecutorKey>,
    /// Whether its executor's other tasks are killed if it does not finish.
    pub is_in_group: bool,
    /// Whether it outlives a restart of the agent's process.
    pub checkpoint: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Drain {
    /// Caps each task's grace period, and stands in for an unset one.
    pub longest_grace: Option<Duration>,
    pub mark_gone: bool,
}

/// What an agent is told to do.
#[derive(Debug)]
pub enum Command {
    Launch(Launch),
    /// Asks a task to exit within its grace period.
    Kill(TaskId),
    /// Ends a task at once.
    End(TaskId, Update),
    /// Ends a container after the grace period. The beneficiary does not start before then.
    Evict {
        victim: Container,
        beneficiary: TaskId,
        grace: Duration,
    },
    ShutDownExecutor(ExecutorKey),
    /// Ends these containers of a removed framework, without an update.
    ShutDownFramework(FrameworkId, Vec<Container>),
    Drain(Drain),
    Apply(OperationKind, Box<Conversion>),
    /// The task's framework has heard of its end, so the agent may forget it.
    Acknowledge(TaskId),
    /// The framework is back, and can hear the updates that it has not acknowledged.
    ResendUpdates(FrameworkId),
    /// The answer to a registration.
    Registered {
        /// Whether the master did not count it as registered before.
        is_new: bool,
        /// What the master believes it to run, and it did not list.
        missing: Vec<Container>,
    },
    /// Not a message but the lack of them: the master has given the agent up.
    PingsStop,
    ShutDown,
    /// Its machine is back from maintenance.
    MachineUp,
}

impl Command {
    /// Whether a failed agent misses it. The others stand for what happens on the machine itself,
    /// or for what is repeated until it arrives.
    pub(super) fn can_be_lost(&self) -> bool {
        !matches!(
            self,
            Self::End(..)
                | Self::Evict { .. }
                | Self::ShutDownExecutor(_)
                | Self::PingsStop
                | Self::ShutDown
                | Self::MachineUp
        )
    }
}

/// What happens to a machine from outside.
#[derive(Debug)]
pub enum Incident {
    /// It comes up and registers: for the first time, after an outage, or after it left.
    Start,
    Fail(Outage),
    /// It is shut down in good order. It may start again.
    Leave,
    /// It gets a new total. What is in use stays, even if it no longer fits.
    Resize(Resources),
    /// Its revocable resources are now these.
    Oversubscribe(Resources),
    TaskEnds(TaskId, Update),
    ExecutorDies(ExecutorKey),
}

/// What an agent says, or what can be seen of it.
#[derive(Debug)]
pub enum Report {
    Register(Box<Registration>),
    Unregistered,
    /// It answers no ping from now until it registers again.
    Failed {
        breaks_connection: bool,
    },
    Resized(Resources),
    /// Its revocable resources have changed to these.
    Estimate(Resources),
    /// The task cannot start until evicted tenants have left.
    Waiting(TaskId),
    Update(TaskId, Update),
    /// The QoS controller is about to end the task.
    Correction(TaskId),
    ExecutorExited(ExecutorKey),
    /// It was asked about an executor that it does not have.
    ExecutorMissing(ExecutorKey),
    /// What its tasks really use now; nothing while it is not registered.
    Usage(Quantities),
}

/// All that an agent has as it registers.
#[derive(Debug)]
pub struct Registration {
    /// With the reservations and volumes that it has heard of, and its latest estimate.
    pub total: Resources,
    /// Its live tasks and executors, and the ended tasks that are not acknowledged.
    pub containers: Vec<(FrameworkId, Container)>,
    /// How those tasks ended.
    pub ended: Vec<(TaskId, Update)>,
}

#[derive(Clone, Copy, Debug)]
pub enum Timer {
    TaskStarts(TaskId),
    TaskEnds(TaskId, Update),
    /// With the index of the step in the task's usage.
    UsageSteps(TaskId, u32),
    ExecutorIdles(AgentId, ExecutorKey),
    VictimExits(AgentId, Container),
    /// With the number of the outage in which it was set.
    PingsTimeOut(AgentId, u32),
    Estimate(AgentId),
    QosCheck(AgentId),
}

impl Timer {
    /// Whether it moves work on, so that a run must wait for it before it can be called stuck.
    pub fn is_progress(&self) -> bool {
        !matches!(self, Self::Estimate(_) | Self::QosCheck(_))
    }
}

#[derive(Debug)]
pub enum Output {
    Report(AgentId, Report),
    /// Asks for [`Machines::fire`](super::Machines::fire) at that time.
    Timer(Time, Timer),
}
