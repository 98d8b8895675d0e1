//! The steps of Mesos's protocol, which are recorded only for observers that ask for detail.

use super::{AgentId, FrameworkId, Hold, OfferId, Reason, RoleId, TaskId, TaskState};
use crate::resources::Resources;

#[derive(Clone, Copy, Debug)]
pub enum Detail<'a> {
    Offer {
        event: OfferEvent,
        id: OfferId,
        hold: Hold<'a>,
    },
    InverseOfferMade {
        framework: FrameworkId,
        agent: AgentId,
    },
    InverseOfferRescinded {
        framework: FrameworkId,
        agent: AgentId,
    },
    /// A framework's operation other than a launch, with what it made or why it was dropped.
    Conversion {
        kind: OperationKind,
        framework: FrameworkId,
        role: RoleId,
        agent: AgentId,
        result: Result<&'a Resources, &'a str>,
    },
    /// The master told a framework of a task.
    Status {
        framework: FrameworkId,
        agent: Option<AgentId>,
        task: TaskId,
        resources: &'a Resources,
        state: TaskState,
        reason: Option<Reason>,
        message: &'a str,
    },
    Framework {
        event: FrameworkEvent,
        framework: FrameworkId,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum OfferEvent {
    Made,
    Accepted,
    Declined,
    /// The master took it back, and said so.
    Rescinded,
    /// The master took it back without a word.
    Discarded,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameworkEvent {
    Subscribed,
    Suppressed,
    Revived,
    Removed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OperationKind {
    Launch,
    LaunchGroup,
    Reserve,
    Unreserve,
    Create,
    Destroy,
    Grow,
    Shrink,
}

impl OfferEvent {
    /// As the event log spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Made => "offer",
            Self::Accepted => "accept",
            Self::Declined => "decline",
            Self::Rescinded => "rescind",
            Self::Discarded => "discard",
        }
    }
}

impl FrameworkEvent {
    fn name(self) -> &'static str {
        match self {
            Self::Subscribed => "subscribe",
            Self::Suppressed => "suppress",
            Self::Revived => "revive",
            Self::Removed => "remove_framework",
        }
    }
}

impl OperationKind {
    /// As scenarios and the event log spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Launch => "launch",
            Self::LaunchGroup => "launch_group",
            Self::Reserve => "reserve",
            Self::Unreserve => "unreserve",
            Self::Create => "create_volume",
            Self::Destroy => "destroy_volume",
            Self::Grow => "grow_volume",
            Self::Shrink => "shrink_volume",
        }
    }
}

/// A record as the event log spells it. It is for writing: observers match on the record.
#[derive(Clone, Copy, Debug, Default)]
pub struct LogLine<'a> {
    pub event: &'static str,
    pub framework: Option<FrameworkId>,
    pub role: Option<RoleId>,
    pub agent: Option<AgentId>,
    /// The number of the offer, the launch or the preemption.
    pub id: Option<u64>,
    pub resources: Option<&'a Resources>,
    pub state: &'static str,
    pub reason: &'static str,
    pub message: &'a str,
}

impl<'a> Detail<'a> {
    /// The agent that it concerns, if any.
    pub fn agent(&self) -> Option<AgentId> {
        self.log_line().agent
    }

    pub fn log_line(&self) -> LogLine<'a> {
        let line = |event, framework, agent| LogLine {
            event,
            framework: Some(framework),
            agent,
            ..LogLine::default()
        };
        match *self {
            Self::Offer { event, id, hold } => LogLine {
                role: Some(hold.role),
                id: Some(id.number()),
                resources: Some(hold.resources),
                ..line(event.name(), hold.framework, Some(hold.agent))
            },
            Self::InverseOfferMade { framework, agent } => {
                line("inverse_offer", framework, Some(agent))
            }
            Self::InverseOfferRescinded { framework, agent } => {
                line("rescind_inverse_offer", framework, Some(agent))
            }
            Self::Conversion { kind, framework, role, agent, result } => LogLine {
                role: Some(role),
                resources: result.ok(),
                state: if result.is_ok() { "OPERATION_FINISHED" } else { "OPERATION_ERROR" },
                message: result.err().unwrap_or_default(),
                ..line(kind.name(), framework, Some(agent))
            },
            Self::Status { framework, agent, task, resources, state, reason, message } => LogLine {
                id: Some(task.number()),
                resources: Some(resources),
                state: state.name(),
                reason: reason.map_or("", Reason::name),
                message,
                ..line("status", framework, agent)
            },
            Self::Framework { event, framework } => line(event.name(), framework, None),
        }
    }
}
