//! The offers that Fenzo holds, added up by host, and the hosts grouped by what decides fitness.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::engine::Time;
use crate::frameworks::Plan;
use crate::frameworks::models::support::Meter;
use crate::master::Offer;
use crate::record::{AgentId, OfferId};
use crate::resources::Quantities;

/// A host is an agent's offers in one role. Its id is the agent and the oldest of them.
pub type HostId = (AgentId, OfferId);

/// All that the fitness of a host depends on.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Load {
    /// What the framework's tasks hold on the agent.
    pub running: Quantities,
    pub offered: Quantities,
}

struct Host {
    plan: Plan,
    load: Load,
}

#[derive(Default)]
pub struct Hosts {
    /// Oldest first, each with the time at which it came.
    offers: BTreeMap<OfferId, (Offer, Time)>,
    hosts: BTreeMap<HostId, Host>,
    by_load: IndexMap<Load, BTreeSet<HostId>, FxBuildHasher>,
    running: FxHashMap<AgentId, Quantities>,
    pub meter: Meter,
}

fn hosts_on(agent: AgentId) -> RangeInclusive<HostId> {
    (agent, OfferId(0))..=(agent, OfferId(u64::MAX))
}

impl Hosts {
    pub fn is_empty(&self) -> bool {
        self.offers.is_empty()
    }

    /// Oldest first, each with the time at which it came.
    pub fn offers(&self) -> impl Iterator<Item = &(Offer, Time)> {
        self.offers.values()
    }

    pub fn ids(&self) -> impl Iterator<Item = HostId> {
        self.hosts.keys().copied()
    }

    /// Each load that some host has, with those hosts.
    pub fn by_load(&self) -> impl Iterator<Item = (&Load, &BTreeSet<HostId>)> {
        self.by_load.iter()
    }

    pub fn plan(&self, id: HostId) -> &Plan {
        &self.hosts[&id].plan
    }

    /// [`Hosts::change_running`] must follow a change to the plan.
    pub fn plan_mut(&mut self, id: HostId) -> Option<&mut Plan> {
        self.hosts.get_mut(&id).map(|host| &mut host.plan)
    }

    pub fn hold(&mut self, now: Time, offer: &Offer) {
        self.meter.add(now, offer.resources());
        self.offers.insert(offer.id(), (offer.clone(), now));
        self.add_to_host(offer);
    }

    fn add_to_host(&mut self, offer: &Offer) {
        let mut on_agent = self.hosts.range(hosts_on(offer.agent()));
        let alike = on_agent.find(|(_, host)| host.plan.role() == offer.role()).map(|(id, _)| *id);
        match alike.and_then(|id| Some((id, self.remove(id)?))) {
            Some((id, mut plan)) => {
                plan.merge(offer);
                self.insert(id, plan);
            }
            None => self.insert((offer.agent(), offer.id()), Plan::new(offer)),
        }
    }

    /// Drops an offer that was rescinded.
    pub fn forget(&mut self, now: Time, id: OfferId) {
        let Some((offer, _)) = self.offers.remove(&id) else {
            return;
        };
        self.meter.remove(now, offer.resources());
        let mut on_agent = self.hosts.range(hosts_on(offer.agent()));
        let host = on_agent.find(|(_, host)| host.plan.role() == offer.role()).map(|(id, _)| *id);
        if let Some(plan) = host.and_then(|host| self.remove(host)) {
            for other in plan.offers() {
                if let Some((other, _)) = self.offers.get(other).cloned() {
                    self.add_to_host(&other);
                }
            }
        }
    }

    /// Takes a host out with its offers, which the caller must answer.
    pub fn take(&mut self, now: Time, id: HostId) -> Option<Plan> {
        let plan = self.remove(id)?;
        for (offer, _) in plan.offers().iter().filter_map(|id| self.offers.remove(id)) {
            self.meter.remove(now, offer.resources());
        }
        Some(plan)
    }

    pub fn on(&self, agent: AgentId) -> Vec<HostId> {
        self.hosts.range(hosts_on(agent)).map(|(id, _)| *id).collect()
    }

    pub fn change_running(&mut self, agent: AgentId, change: impl FnOnce(&mut Quantities)) {
        change(self.running.entry(agent).or_default());
        for id in self.on(agent) {
            if let Some(plan) = self.remove(id) {
                self.insert(id, plan);
            }
        }
    }

    fn insert(&mut self, id: HostId, plan: Plan) {
        let running = self.running.get(&id.0).cloned().unwrap_or_default();
        let load = Load { running, offered: plan.remaining().quantities() };
        self.by_load.entry(load.clone()).or_default().insert(id);
        self.hosts.insert(id, Host { plan, load });
    }

    fn remove(&mut self, id: HostId) -> Option<Plan> {
        let Host { plan, load } = self.hosts.remove(&id)?;
        let alike = self.by_load.get_mut(&load)?;
        alike.remove(&id);
        if alike.is_empty() {
            self.by_load.swap_remove(&load);
        }
        Some(plan)
    }
}
