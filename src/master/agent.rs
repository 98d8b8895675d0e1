//! An agent as the master knows it.

use std::sync::Arc;

use super::holder::Holder;
use super::liveness::Liveness;
use crate::allocator::AgentInfo;
use crate::engine::{Duration, Time};
use crate::machines::{Drain, Executor, ExecutorKey};
use crate::record::{FrameworkId, HoldState, TaskId};
use crate::resources::Resources;

/// A window of maintenance that an operator has announced for an agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Unavailability {
    /// When it is to begin.
    pub start: Time,
    /// How long it is to last; `None` if for good.
    pub duration: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Membership {
    /// It has not joined, or it left in good order.
    Absent,
    Registered,
    Unreachable,
    /// An operator said that it will never return.
    Gone,
}

/// A drain, which lasts until the agent is reactivated.
#[derive(Clone, Copy, Debug)]
pub struct DrainState {
    pub drain: Drain,
    /// Whether the agent has had no tasks at some time since the drain began.
    pub is_drained: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct InverseOffer {
    pub framework: FrameworkId,
    /// Distinguishes this inverse offer from the agent's earlier ones, whose timers may still fire.
    pub number: u64,
}

pub struct Agent {
    pub info: Arc<AgentInfo>,
    pub total: Resources,
    pub membership: Membership,
    /// How often the agent was removed from the allocator. A grant or a conversion that was under
    /// way across a removal sees the count change, and is not applied.
    pub removals: u32,
    pub liveness: Liveness,
    pub is_deactivated: bool,
    pub drain: Option<DrainState>,
    pub unavailability: Option<Unavailability>,
    pub is_machine_down: bool,
    pub inverse_offers: Vec<InverseOffer>,
    pub inverse_offers_made: u64,
    /// The agent's executors. Those of an unreachable agent are kept for its return, and hold no
    /// resources meanwhile.
    pub executors: Vec<KnownExecutor>,
}

impl Agent {
    pub fn new(info: Arc<AgentInfo>, total: Resources) -> Self {
        Self {
            info,
            total,
            membership: Membership::Absent,
            removals: 0,
            liveness: Liveness::registered_at(Time::ZERO),
            is_deactivated: false,
            drain: None,
            unavailability: None,
            is_machine_down: false,
            inverse_offers: Vec::new(),
            inverse_offers_made: 0,
            executors: Vec::new(),
        }
    }

    pub fn is_registered(&self) -> bool {
        self.membership == Membership::Registered
    }

    /// Whether the master makes offers of it.
    pub fn is_active(&self) -> bool {
        self.is_registered() && self.liveness.is_connected() && !self.is_deactivated
    }
}

pub struct KnownExecutor {
    pub key: ExecutorKey,
    pub executor: Executor,
    pub holder: Holder,
    /// The time and the id of its first task, which order containers by age.
    pub first_launch: (Time, TaskId),
    /// Whether it is being evicted or shut down, so that its id is free for a new one.
    pub is_leaving: bool,
    /// How observers know it to be held.
    pub hold: Option<HoldState>,
}
