//! The accounts of allocation slack: idle reservations that are lent as revocable resources.
//!
//! The *owner* is the role that has the reservation, and a *tenant* runs on the lent resources.

use std::cell::RefCell;

use super::holdings::Held;
use super::{Allocator, SlackScheme};
use crate::record::AgentId;
use crate::resources::{Quantities, Resources, Tenure, Traits};

/// The slack of one agent. Every field is empty if slack is off.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SlackBooks {
    /// The reservations that can be lent: firm scalars that are not volumes.
    pub reserved: Quantities,
    /// The part of them that no task or executor of an owner holds.
    pub idle: Quantities,
    /// The slack in tenants' tasks and in offers. It can exceed `idle` after an owner uses or
    /// unreserves lent resources, until the tenants have left.
    pub lent: Quantities,
    /// The slack total as the scheme reports it.
    pub total: Quantities,
    /// Free unreserved resources that the deferred scheme keeps from offers.
    pub held_back: Quantities,
}

/// What is kept for an agent that has reservations to lend, or loans outstanding.
#[derive(Default)]
pub(super) struct Lending {
    reserved: Quantities,
    /// The idle resources keep their reservations, because a role does not borrow what it could use
    /// directly.
    idle: Resources,
    lent: Quantities,
    unlent: Quantities,
    total: Quantities,
    held_back: Resources,
    /// The latest offer of slack, cached because the next is mostly the same and is slow to build.
    last_offer: RefCell<Resources>,
}

impl Lending {
    #[inline]
    pub fn has_offerable(&self) -> bool {
        !self.unlent.is_empty()
    }

    /// The reservations that no task or executor of an owner holds.
    pub fn idle(&self) -> &Resources {
        &self.idle
    }

    /// How much of what is idle is not lent yet.
    pub fn unlent(&self) -> Quantities {
        self.unlent.clone()
    }

    /// What the deferred scheme keeps from offers, if that much is free.
    #[inline]
    pub fn held_back(&self) -> &Resources {
        &self.held_back
    }

    /// These amounts as revocable resources.
    pub fn as_slack(&self, amounts: &Quantities) -> Resources {
        if amounts.is_empty() {
            return Resources::default();
        }
        let mut last_offer = self.last_offer.borrow_mut();
        if last_offer.quantities() != *amounts {
            *last_offer = Resources::from(amounts).with_tenure(Tenure::Slack);
        }
        last_offer.clone()
    }
}

/// The reservations of an agent that can be lent: firm scalars that are not volumes.
pub(super) fn lendable_part(total: &Resources) -> Resources {
    total.reserved().without(Traits::VOLUME | Traits::DISCRETE | Traits::REVOCABLE)
}

impl Allocator {
    /// The slack books of an agent.
    pub fn slack(&self, id: AgentId) -> SlackBooks {
        let Some((agent, lending)) =
            self.agent(id).and_then(|agent| Some((agent, agent.cold.lending.as_ref()?)))
        else {
            return SlackBooks::default();
        };
        SlackBooks {
            reserved: lending.reserved.clone(),
            idle: lending.idle.quantities(),
            lent: lending.lent.clone(),
            total: lending.total.clone(),
            held_back: lending.held_back.quantities().min(&agent.free().plain_quantities()),
        }
    }

    /// Recomputes an agent's idle reservations. Call it when they, or their use by tasks, change.
    pub(super) fn recount_idle(&mut self, id: AgentId) {
        if self.settings.slack == SlackScheme::Off {
            return;
        }
        let agent = &mut self.agents.write_back(id);
        let lendable = lendable_part(&agent.total);
        if lendable.is_empty() && agent.lending.is_none() {
            return;
        }
        let reserved = lendable.quantities();
        let idle =
            agent.holdings.iter(Held::Allocated).fold(lendable, |idle, (_, used)| idle - used);
        let lending = agent.lending.get_or_insert_default();
        (lending.reserved, lending.idle) = (reserved, idle);
        self.change_lent(id, |_| {});
    }

    pub(super) fn change_lent(&mut self, id: AgentId, change: impl FnOnce(&mut Quantities)) {
        let agent = &mut self.agents.write_back(id);
        let lending = agent.lending.get_or_insert_default();
        change(&mut lending.lent);
        let mut total = lending.idle.quantities();
        lending.unlent = &total - &lending.lent;
        if self.settings.slack == SlackScheme::Deferred {
            let overhang = &lending.lent - &total;
            lending.held_back = Resources::from(&overhang);
            total += &overhang;
        }
        self.slack_shares.change_pool(&lending.total, &total);
        lending.total = total;
    }
}
