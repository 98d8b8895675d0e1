//! The reasons for which a client is not offered room on an agent.

use std::fmt;

use crate::engine::Time;

/// Why a client is offered nothing on an agent, or too little for a task. A later variant means
/// that the task is nearer to running, so the greatest obstacle over all agents is why it waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Obstacle {
    /// The first stage skips the role, because the agent has nothing that its guarantee lacks.
    NothingGuaranteed,
    /// The agent is gone or deactivated.
    AgentInactive,
    /// The task would not fit even if the agent were empty.
    TooLarge,
    /// Revocable resources are asked for, and there are too few.
    NoRevocable,
    /// The framework's offer constraints exclude the agent.
    Constraints,
    /// The agent has GPUs, and the framework lacks `GPU_RESOURCES`.
    GpuFiltering,
    /// The agent is in another region, and the framework lacks `REGION_AWARE`.
    RemoteRegion,
    /// Too little is free.
    InUse,
    /// The task's scalars are unused, but not its ports or the members of another range or set.
    PortsTaken,
    /// Enough is unused, but it is reserved for another role.
    Reserved,
    /// Enough is unused, but the framework lacks the capability to be offered it.
    Capability,
    /// The room is no longer reserved, but tasks that borrowed it as slack still occupy it.
    SlackHeldBack,
    /// The room would take the role past its quota limit.
    QuotaLimit,
    /// The room is kept free for quota guarantees.
    QuotaHeadroom,
    /// The room is in outstanding offers.
    HeldInOffers,
    /// The framework is not subscribed, or is disconnected.
    Inactive,
    /// The framework has suppressed offers.
    Suppressed,
    /// The offer would be smaller than the minimum.
    BelowMinimum,
    /// The framework has declined these resources, and its filter lasts until this time.
    Filtered(Time),
}

impl Obstacle {
    /// Whether this obstacle stops a whole offer that the agent and quota have room for.
    pub fn keeps_back_offer(self) -> bool {
        self >= Self::Inactive
    }
}

/// A clause in which "it" is the framework.
impl fmt::Display for Obstacle {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::NothingGuaranteed => "the agent has nothing that its role's guarantee lacks",
            Self::AgentInactive => "the agent is down or deactivated",
            Self::TooLarge => "its task is larger than the agent",
            Self::NoRevocable => "there are too few revocable resources for its task",
            Self::Constraints => "its constraints rule the agent out",
            Self::GpuFiltering => "the agent has GPUs, and it lacks GPU_RESOURCES",
            Self::RemoteRegion => "the agent is in another region, and it lacks REGION_AWARE",
            Self::InUse => "tasks leave too little for its task",
            Self::PortsTaken => "a port or another named resource that its task asks for is taken",
            Self::Reserved => "the room is reserved for another role",
            Self::Capability => "its capabilities hide the room",
            Self::SlackHeldBack => "the room is held back until tenants leave",
            Self::QuotaLimit => "its role is at its quota limit",
            Self::QuotaHeadroom => "the room is kept free for guarantees",
            Self::HeldInOffers => "the room is on offer already",
            Self::Inactive => "it is not subscribed",
            Self::Suppressed => "it has suppressed offers",
            Self::BelowMinimum => "what it could be offered is below the minimum",
            Self::Filtered(until) => return write!(formatter, "its filter stands until {until} s"),
        })
    }
}
