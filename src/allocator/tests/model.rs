//! A plain allocator that is slow and obviously right: its state, and the calls that change it.
//!
//! It keeps lists of what is held and refused, and works out all else from them when asked.

use std::collections::{BTreeMap, BTreeSet};

use crate::allocator::{AllocatorSettings, Capabilities};
use crate::engine::Time;
use crate::resources::{Limits, Quantities, Resources, is_within};

#[derive(Clone, Debug, Default)]
pub struct Framework {
    pub name: String,
    pub active: bool,
    pub roles: Vec<&'static str>,
    pub suppressed: Vec<&'static str>,
    pub capabilities: Capabilities,
    pub minimums: Vec<(&'static str, Vec<Quantities>)>,
    /// A role in which it takes only agents of even number.
    pub picky_in: Option<&'static str>,
}

#[derive(Clone, Default)]
pub struct Agent {
    pub total: Resources,
    pub active: bool,
    pub unavailable: bool,
}

/// A framework in a role on an agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub framework: usize,
    pub role: &'static str,
    pub agent: usize,
}

#[derive(Clone, Default)]
pub struct Holding {
    pub offered: Resources,
    pub allocated: Resources,
}

/// A node of the sorters: a role's path, and a framework in it or `None` for the role itself.
pub type Node = (String, Option<usize>);

#[derive(Clone, Default)]
pub struct Model {
    pub settings: AllocatorSettings,
    pub seed: u64,
    pub now: Time,
    /// The cycles of this instant that have made offers.
    pub runs: u64,
    pub agents: BTreeMap<usize, Agent>,
    pub frameworks: BTreeMap<usize, Framework>,
    pub holdings: BTreeMap<Place, Holding>,
    pub filters: Vec<(Place, Resources, Time)>,
    pub quotas: BTreeMap<&'static str, (Quantities, Limits)>,
    pub weights: BTreeMap<String, f64>,
    pub cached_weights: BTreeMap<String, f64>,
    /// For each node that exists, its counts of firm grants and of slack grants.
    pub grants: BTreeMap<Node, [u64; 2]>,
    /// By framework and agent.
    pub inverse_offers: BTreeSet<(usize, usize)>,
    pub inverse_filters: Vec<(usize, usize, Time)>,
}

/// `a`, `a/b` and `a/b/c` for `a/b/c`.
pub fn lineage(role: &str) -> impl Iterator<Item = &str> {
    role.match_indices('/').map(|(end, _)| &role[..end]).chain([role])
}

impl Holding {
    pub fn all(&self) -> Resources {
        &self.offered + &self.allocated
    }
}

impl Model {
    pub fn free(&self, agent: usize) -> Resources {
        let held = self.holdings.iter().filter(|(place, _)| place.agent == agent);
        held.fold(self.agents[&agent].total.clone(), |free, (_, holding)| {
            free - &holding.all().filter(|entry| !entry.shared)
        })
    }

    pub fn has_frameworks(&self, role: &str) -> bool {
        self.grants.keys().any(|(path, framework)| path == role && framework.is_some())
    }

    /// Makes and drops the sorters' nodes, to fit who subscribes and who holds something.
    pub fn update_nodes(&mut self) {
        self.holdings.retain(|_, holding| !holding.all().is_empty());
        let subscribed = self
            .frameworks
            .iter()
            .flat_map(|(id, known)| known.roles.iter().map(|role| (*role, *id)));
        let holding = self.holdings.keys().map(|place| (place.role, place.framework));
        let clients: Vec<_> =
            subscribed.chain(holding).filter(|(_, id)| self.frameworks.contains_key(id)).collect();
        let mut grants = BTreeMap::new();
        for &(role, framework) in &clients {
            let nodes = lineage(role)
                .map(|path| (path.to_owned(), None))
                .chain([(role.to_owned(), Some(framework))]);
            grants.extend(
                nodes.map(|node| {
                    (node.clone(), self.grants.get(&node).copied().unwrap_or_default())
                }),
            );
            if clients.iter().any(|(other, _)| *other != role && is_within(other, role)) {
                let leaf = (format!("{role}/."), None);
                let copied =
                    self.grants.get(&(role.to_owned(), None)).filter(|_| self.has_frameworks(role));
                grants.insert(
                    leaf.clone(),
                    self.grants.get(&leaf).or(copied).copied().unwrap_or_default(),
                );
            }
        }
        self.cached_weights.retain(|path, _| grants.contains_key(&(path.clone(), None)));
        self.grants = grants;
    }

    pub fn count_grant(&mut self, place: Place, is_slack: bool) {
        let roles = lineage(place.role).map(String::from).chain([format!("{}/.", place.role)]);
        for node in
            roles.map(|path| (path, None)).chain([(place.role.into(), Some(place.framework))])
        {
            self.grants.entry(node).and_modify(|counts| counts[usize::from(is_slack)] += 1);
        }
    }

    pub fn set_weight(&mut self, role: &str, weight: f64) {
        self.weights.insert(role.into(), weight);
        if self.has_frameworks(role) {
            self.cached_weights.insert(role.into(), weight);
        }
    }

    pub fn add_agent(&mut self, id: usize, total: Resources, used: Option<(Place, Resources)>) {
        self.agents.insert(id, Agent { total, active: true, unavailable: false });
        if let Some((place, allocated)) = used {
            self.holdings.insert(place, Holding { allocated, ..Holding::default() });
            self.update_nodes();
            if self.frameworks.contains_key(&place.framework) {
                self.count_grant(place, false);
            }
        }
    }

    pub fn remove_agent(&mut self, id: usize) {
        self.set_unavailable(id, false);
        self.agents.remove(&id);
        self.holdings.retain(|place, _| place.agent != id);
        self.filters.retain(|(place, ..)| place.agent != id);
        self.update_nodes();
    }

    pub fn set_unavailable(&mut self, id: usize, unavailable: bool) {
        self.agents.entry(id).and_modify(|agent| agent.unavailable = unavailable);
        self.inverse_offers.retain(|(_, agent)| *agent != id);
        self.inverse_filters.retain(|(_, agent, _)| *agent != id);
    }

    pub fn add_framework(&mut self, id: usize, framework: Framework) {
        self.frameworks.insert(id, framework);
        self.update_nodes();
        let used: Vec<Place> =
            self.holdings.keys().filter(|place| place.framework == id).copied().collect();
        used.into_iter().for_each(|place| self.count_grant(place, false));
    }

    pub fn update_framework(&mut self, id: usize, new: Framework) {
        let old = self.frameworks[&id].clone();
        let is_revived = |role| old.suppressed.contains(&role) && !new.suppressed.contains(&role);
        self.clear_filters(id, |role| !new.roles.contains(&role) || is_revived(role));
        self.frameworks
            .insert(id, Framework { roles: [&old.roles[..], &new.roles].concat(), ..old });
        self.update_nodes();
        self.frameworks.insert(id, new);
        self.update_nodes();
    }

    pub fn remove_framework(&mut self, id: usize) {
        self.frameworks.remove(&id);
        self.holdings.retain(|place, _| place.framework != id);
        self.clear_filters(id, |_| true);
        self.inverse_offers.retain(|(framework, _)| *framework != id);
        self.update_nodes();
    }

    /// Clears a framework's offer filters in some roles, and all its inverse filters.
    pub fn clear_filters(&mut self, id: usize, in_role: impl Fn(&'static str) -> bool) {
        self.filters.retain(|(place, ..)| place.framework != id || !in_role(place.role));
        self.inverse_filters.retain(|(framework, ..)| *framework != id);
    }
}
