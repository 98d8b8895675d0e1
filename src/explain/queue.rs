//! The pending tasks of one shape, and the places that the agents have for them.

mod mix;

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::cause::{Blame, Split};
use super::cluster_view::ClusterView;
use super::empty_fit::BestEmptyFit;
use super::overtakers::{Move, Overtakers};
use super::places::{PendingShape, Places, Shape, Snapshot};
use crate::allocator::Obstacle;
use crate::engine::Time;
use crate::frameworks::Job;
use crate::record::AgentId;
use crate::resources::{Quantities, Revocable};

pub struct Queue {
    pub tasks: u64,
    /// The waiting of all its tasks so far.
    pub all: Split,
    /// That of a task which has been there from the start, if any task is followed.
    pub each: Option<Split>,
    /// Set when a change may bear on its places on any agent.
    pub is_stale: bool,
    pub overtakers: Overtakers,
    since: Time,
    counted_until: Time,
    mix: Vec<(Blame, f64)>,

    /// What the request holds of the resources that the cluster has.
    request: Quantities,
    /// The dominant share of one task, and the number of that resource.
    size: (f64, usize),
    absence: Option<Obstacle>,
    most: Option<Quantities>,
    /// How many more tasks its role's limit allows, and how many may be granted now.
    allowed: (u64, u64),

    /// Only the agents that have room.
    places: IndexMap<AgentId, Places, FxBuildHasher>,
    sums: BTreeMap<Blame, u64>,
    exempt: Quantities,
    /// Places in an empty cluster; `None` until it has been surveyed.
    total: Option<u64>,
    empty_fit: BestEmptyFit,
    revisits: BTreeSet<(Time, AgentId)>,
    /// Since when there has been a place that needs only a cycle.
    open_since: Option<Time>,
}

impl Queue {
    pub fn new(shape: &Shape, now: Time, capacity: &Quantities, is_followed: bool) -> Self {
        let request = shape.request.quantities().min(capacity);
        let shares =
            capacity.iter().map(|(name, whole)| request.get(name).to_f64() / whole.to_f64());
        let larger = |best: (f64, usize), next: (f64, usize)| match next.0 > best.0 {
            true => next,
            false => best,
        };
        Self {
            tasks: 0,
            all: Split::default(),
            each: is_followed.then(Split::default),
            is_stale: false,
            overtakers: Overtakers::after(now),
            since: now,
            counted_until: now,
            mix: Vec::new(),
            size: shares.zip(0..).fold((0.0, 0), larger),
            request,
            absence: Some(Obstacle::Inactive),
            most: None,
            allowed: (u64::MAX, u64::MAX),
            places: IndexMap::default(),
            sums: BTreeMap::new(),
            exempt: Quantities::default(),
            total: None,
            empty_fit: BestEmptyFit::default(),
            revisits: BTreeSet::new(),
            open_since: None,
        }
    }

    /// Takes in the tasks that have started and stopped.
    pub fn follow(&mut self, moves: &[Move]) {
        moves.iter().for_each(|each| self.overtakers.follow(each, &self.request));
    }

    /// Takes in what an instant changed.
    pub fn review(&mut self, shape: &Shape, job: Option<&Job>, snapshot: &Snapshot<'_>) {
        let cluster = snapshot.cluster;
        let absence = snapshot.probe.why_inactive(shape.framework, shape.role);
        let was_away = std::mem::replace(&mut self.absence, absence) == Some(Obstacle::Inactive);
        if absence == Some(Obstacle::Inactive) {
            return self.revisits.clear();
        }
        let quota = snapshot.probe.quota_room(shape.role);
        self.cap_offers(quota.grantable.as_ref(), cluster);
        match self.total.filter(|_| !was_away) {
            Some(total) => self.follow_changes(shape, job, snapshot, total),
            None => self.survey(shape, job, snapshot),
        }
        // What is exempt from quota may just have changed. Left to the next instant, the effect
        // of that would depend on whether idle cycles are run.
        self.cap_offers(quota.grantable.as_ref(), cluster);
        self.revisit_if_stale(shape, job, snapshot);
        self.allowed = (
            self.count_allowed(quota.below_limit.as_ref()),
            self.count_allowed(quota.grantable.as_ref()),
        );
    }

    fn cap_offers(&mut self, grantable: Option<&Quantities>, cluster: &ClusterView) {
        let most = grantable.map(|most| most.min(&cluster.largest));
        // Where quota allows no task at all, it does not matter what else would hold one back.
        if most != self.most && self.count_allowed(grantable) > 0 {
            (self.most, self.is_stale) = (most, true);
        }
    }

    fn count_allowed(&self, amounts: Option<&Quantities>) -> u64 {
        amounts.map_or(u64::MAX, |amounts| (amounts + &self.exempt).count_of(&self.request))
    }

    fn survey(&mut self, shape: &Shape, job: Option<&Job>, snapshot: &Snapshot<'_>) {
        let mut total = 0;
        for (index, view) in snapshot.cluster.agents.iter().enumerate() {
            total += shape.count_in_total(&view.total);
            self.visit(shape, job, snapshot, AgentId::from_index(index));
        }
        self.empty_fit = BestEmptyFit::survey(shape, job, snapshot);
        (self.total, self.is_stale) = (Some(total), false);
    }

    fn follow_changes(
        &mut self,
        shape: &Shape,
        job: Option<&Job>,
        snapshot: &Snapshot<'_>,
        mut total: u64,
    ) {
        let cluster = snapshot.cluster;
        for change in &cluster.changes {
            let view = &cluster.agents[change.agent.index()];
            if let Some(former) = &change.former_total {
                total = total + shape.count_in_total(&view.total) - shape.count_in_total(former);
            }
            if change.former_total.is_some() || change.has_come_or_gone {
                self.empty_fit.review(shape, job, snapshot, change.agent);
            }
            if change.has_other_unused || may_have_room(shape, cluster, change.agent) {
                self.visit(shape, job, snapshot, change.agent);
            }
        }
        self.total = Some(total);
        let revived_at = cluster.frameworks[shape.framework.index()].revived_at;
        self.is_stale |= revived_at == Some(snapshot.now);
        self.revisit_if_stale(shape, job, snapshot);
    }

    fn revisit_if_stale(&mut self, shape: &Shape, job: Option<&Job>, snapshot: &Snapshot<'_>) {
        if std::mem::take(&mut self.is_stale) {
            for agent in self.places.keys().copied().collect::<Vec<_>>() {
                self.visit(shape, job, snapshot, agent);
            }
        }
    }

    pub fn next_revisit(&self) -> Time {
        self.revisits.first().map_or(Time::NEVER, |&(at, _)| at)
    }

    /// Revisits the agents on which a filter has ended or an offer has arrived.
    pub fn revisit_due(&mut self, shape: &Shape, job: Option<&Job>, snapshot: &Snapshot<'_>) {
        while let Some(&(_, agent)) = self.revisits.first().filter(|(at, _)| *at <= snapshot.now) {
            self.visit(shape, job, snapshot, agent);
        }
    }

    fn visit(&mut self, shape: &Shape, job: Option<&Job>, snapshot: &Snapshot<'_>, agent: AgentId) {
        let pending =
            PendingShape { shape, since: self.since, constrained: job, most: self.most.as_ref() };
        let places = may_have_room(shape, snapshot.cluster, agent)
            .then(|| snapshot.places(&pending, agent))
            .filter(|places| !places.counts.is_empty());
        if places.as_ref() == self.places.get(&agent) {
            self.revisits.extend(places.and_then(|places| Some((places.changes_at?, agent))));
            return;
        }
        if let Some(former) = self.places.swap_remove(&agent) {
            for (blame, count) in former.counts {
                match self.sums.get_mut(&blame) {
                    Some(sum) if *sum > count => *sum -= count,
                    _ => drop(self.sums.remove(&blame)),
                }
            }
            self.exempt -= &former.exempt;
            if let Some(at) = former.changes_at {
                self.revisits.remove(&(at, agent));
            }
        }
        if let Some(places) = places {
            for &(blame, count) in &places.counts {
                *self.sums.entry(blame).or_default() += count;
            }
            self.exempt += &places.exempt;
            self.revisits.extend(places.changes_at.map(|at| (at, agent)));
            self.places.insert(agent, places);
        }
    }
}

/// A quick test that spares most agents of a full cluster a closer look.
#[inline]
fn may_have_room(shape: &Shape, cluster: &ClusterView, agent: AgentId) -> bool {
    let unused = cluster.agents[agent.index()].unused.as_ref();
    let has_scalars = |unused| {
        let scalars = shape.without_ports(&cluster.agents[agent.index()].total);
        scalars.as_ref().unwrap_or(shape).fits(unused)
    };
    shape.revocable != Revocable::Never || unused.is_none_or(has_scalars)
}
