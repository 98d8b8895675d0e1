//! An operator's requests, and the master's answers to them.

use super::{Operation, Unavailability};
use crate::engine::Duration;
use crate::machines::Drain;
use crate::record::{AgentId, FrameworkId, OperationKind, RoleId};
use crate::resources::{Conversion, Limits, Quantities};

pub const OK: u16 = 200;
pub const ACCEPTED: u16 = 202;
pub const BAD_REQUEST: u16 = 400;
pub const NOT_FOUND: u16 = 404;
pub const CONFLICT: u16 = 409;

#[derive(Debug)]
pub enum OperatorCall {
    /// Reserve, unreserve, or create, destroy or resize a volume.
    Convert(Operation),
    SetQuota {
        guarantees: Quantities,
        limits: Limits,
        force: bool,
    },
    SetWeight(f64),
    /// Replaces the whole schedule.
    ScheduleMaintenance(Vec<(AgentId, Unavailability)>),
    MachineDown,
    MachineUp,
    Drain(Drain),
    Deactivate,
    Reactivate,
    MarkGone,
    TearDown(FrameworkId),
    Preempt {
        frameworks: Vec<FrameworkId>,
        agents: Vec<AgentId>,
        count: usize,
    },
}

#[derive(Debug)]
pub struct Request {
    /// The name under which the answer is recorded.
    pub action: &'static str,
    pub call: OperatorCall,
    /// `None` also stands for an agent that does not exist.
    pub agent: Option<AgentId>,
    pub role: Option<RoleId>,
    /// How often to try again after a conflict, and how much later.
    pub retries: (u32, Duration),
    pub attempt: u32,
}

impl Request {
    /// A first attempt that is not repeated.
    pub fn new(
        action: &'static str,
        call: OperatorCall,
        agent: Option<AgentId>,
        role: Option<RoleId>,
    ) -> Self {
        Self { action, call, agent, role, retries: (0, Duration::ZERO), attempt: 1 }
    }
}

/// A conversion on its way to the allocator, after the rescinds.
pub struct PendingConversion {
    pub(super) request: Request,
    pub(super) agent: AgentId,
    /// The agent's count of removals as the request came.
    pub(super) removals: u32,
    pub(super) kind: OperationKind,
    pub(super) conversion: Conversion,
    pub(super) rescinded: u32,
}

/// Why a call did not succeed, with its HTTP status.
pub struct HttpError(pub u16, pub String);

impl HttpError {
    pub fn bad_request(message: impl Into<String>) -> Self {
        Self(BAD_REQUEST, message.into())
    }

    pub fn conflict(message: &str) -> Self {
        Self(CONFLICT, message.into())
    }
}

/// How many offers a call rescinded, or why it did not succeed.
pub type Handled = Result<u32, HttpError>;

/// The answer to a request, which is recorded once all that the request set off has happened.
pub struct Answer {
    pub(super) action: &'static str,
    pub(super) agent: Option<AgentId>,
    pub(super) role: Option<RoleId>,
    pub(super) attempt: u32,
    pub(super) status: u16,
    pub(super) offers_rescinded: u32,
    pub(super) message: String,
}
