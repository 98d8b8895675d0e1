//! Who holds resources, and where.

use crate::record::{AgentId, FrameworkId, Offer, RoleId};

/// The framework and role that hold an offer, a task or an executor, and the agent that it is on.
#[derive(Clone, Copy, Debug)]
pub struct Holder {
    pub framework: FrameworkId,
    pub role: RoleId,
    pub agent: AgentId,
}

impl Holder {
    pub fn of(offer: &Offer) -> Self {
        Self { framework: offer.framework, role: offer.role, agent: offer.agent }
    }
}
