//! An offer, as frameworks and observers see it.

use super::{AgentId, Detail, FrameworkId, Hold, HoldState, OfferEvent, OfferId, Record, RoleId};
use crate::resources::Resources;

/// Resources of one agent that a framework may use in one of its roles.
#[derive(Clone, Debug)]
pub struct Offer {
    pub(crate) id: OfferId,
    pub(crate) framework: FrameworkId,
    pub(crate) role: RoleId,
    pub(crate) agent: AgentId,
    pub(crate) resources: Resources,
}

impl Offer {
    /// Its id. Later offers have higher ones.
    pub fn id(&self) -> OfferId {
        self.id
    }

    /// The role to which the resources are allocated.
    pub fn role(&self) -> RoleId {
        self.role
    }

    /// The agent that has the resources.
    pub fn agent(&self) -> AgentId {
        self.agent
    }

    /// What is offered.
    pub fn resources(&self) -> &Resources {
        &self.resources
    }

    #[inline]
    pub(crate) fn agent_and_resources(&self) -> (AgentId, &Resources) {
        (self.agent, &self.resources)
    }

    pub(crate) fn hold(&self) -> Hold<'_> {
        let Self { framework, role, agent, .. } = *self;
        Hold { state: HoldState::Offered, framework, role, agent, resources: &self.resources }
    }

    pub(crate) fn detail(&self, event: OfferEvent) -> Detail<'_> {
        Detail::Offer { event, id: self.id, hold: self.hold() }
    }
}

/// Whether offers begin or cease to count as held.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HoldChange {
    Taken,
    Released,
}

impl HoldChange {
    #[inline]
    pub fn record(self, offer: &Offer) -> Record<'_> {
        match self {
            Self::Taken => Record::Taken(offer.hold()),
            Self::Released => Record::Released(offer.hold()),
        }
    }
}
