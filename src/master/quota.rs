//! Changes of quota and weight, with the offers that they rescind.

use super::request::{Handled, HttpError};
use super::{Change, Master, Offer};
use crate::record::{Record, RoleId};
use crate::resources::{Limits, Quantities, Resources, is_within};

impl Master {
    /// Sets a quota without the master's checks, as one that was there before the run.
    pub fn set_quota(&mut self, role: RoleId, guarantees: &Quantities, limits: &Limits) {
        self.allocator.set_quota(role, guarantees.clone(), limits.clone());
        self.guarantees.insert(role, guarantees.clone());
        self.sink.emit(self.now, Record::QuotaSet { role, guarantees, limits });
        self.announce(|| Change::Quota(role, Box::new((guarantees.clone(), limits.clone()))));
    }

    pub fn set_weight(&mut self, role: RoleId, weight: f64) {
        self.allocator.set_weight(role, weight);
        self.sink.emit(self.now, Record::WeightSet { role, weight });
        self.announce(|| Change::Weight(role, weight));
    }

    pub(super) fn update_quota(
        &mut self,
        role: RoleId,
        guarantees: &Quantities,
        limits: &Limits,
        force: bool,
    ) -> Handled {
        let name = self.allocator.role_name(role).to_owned();
        if name.contains('/') {
            return Err(HttpError::bad_request("quota can be set on top-level roles only"));
        } else if !limits.contains(guarantees) {
            return Err(HttpError::bad_request("a guarantee is above its limit"));
        }
        let mut have = self.consumption(&name);
        if !force {
            let mut promised = guarantees.clone();
            self.guarantees
                .iter()
                .filter(|&(&other, _)| other != role)
                .for_each(|(_, other)| promised += other);
            let mut capacity = Quantities::default();
            self.agents
                .iter()
                .filter(|agent| agent.is_registered())
                .for_each(|agent| capacity += &agent.total.firm().quantities());
            if !limits.contains(&have) {
                return Err(HttpError::bad_request(
                    "a limit is below what the role consumes; `force = true` overrides this",
                ));
            } else if !capacity.contains(&promised) {
                return Err(HttpError::bad_request(
                    "the guarantees exceed the cluster; `force = true` overrides this",
                ));
            }
        }
        self.set_quota(role, guarantees, limits);

        let offers: Vec<_> = self.agent_ids().flat_map(|agent| self.offers_on(agent)).collect();
        let (mut own, others): (Vec<Offer>, _) = offers
            .into_iter()
            .partition(|offer| is_within(self.allocator.role_name(offer.role), &name));
        own.sort_by_key(|offer| (offer.framework, offer.id));
        own.iter().for_each(|offer| have += &offer.resources.quantities());
        let mut rescinded = Vec::new();
        for offer in &own {
            if !limits.contains(&have) {
                have -= &offer.resources.quantities();
                rescinded.push(offer.id);
            }
        }
        for offer in &others {
            if !have.contains(guarantees) {
                have += &offer.resources.quantities();
                rescinded.push(offer.id);
            }
        }
        rescinded.iter().for_each(|&offer| self.rescind(offer, None));
        Ok(rescinded.len() as u32)
    }

    /// The reservations of a role's subtree, used or not, and all else that its tasks hold.
    fn consumption(&self, role: &str) -> Quantities {
        let mut consumed = Quantities::default();
        let mut add = |resources: Resources| consumed += &resources.quantities();
        for agent in self.registered_agents() {
            add(self.agents[agent.index()]
                .total
                .filter(|entry| entry.role().is_some_and(|owner| is_within(owner, role))));
            for (holder, resources) in self.allocations_on(agent) {
                if is_within(self.allocator.role_name(holder.role), role) {
                    add(&resources.unreserved() - &resources.slack());
                }
            }
        }
        consumed
    }

    pub(super) fn update_weight(&mut self, role: RoleId, weight: f64) -> Handled {
        if weight.is_nan() || weight <= 0.0 {
            return Err(HttpError::bad_request("a weight must be positive"));
        }
        self.set_weight(role, weight);
        // A framework that has left a role is still in it while it has a task or an executor there.
        let has_framework = self.frameworks.iter().any(|each| each.is_subscribed_to(role))
            || (self.registered_agents().flat_map(|agent| self.allocations_on(agent)))
                .any(|(holder, _)| holder.role == role);
        Ok(if has_framework { self.rescind_everywhere(|_| true) } else { 0 })
    }
}
