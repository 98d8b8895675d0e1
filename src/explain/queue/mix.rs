//! How the time of a queue's tasks is split among causes.
//!
//! The first tasks take the places that are unused, nearest to running first. Any beyond those
//! wait for places to turn over, and share out their time as all places stand, used ones included.

use super::Queue;
use crate::allocator::Obstacle;
use crate::engine::Time;
use crate::explain::cause::{Blame, Reason};
use crate::explain::cluster_view::ClusterView;
use crate::explain::gang::Gang;
use crate::explain::places::Shape;
use crate::resources::{Quantities, Revocable, Scalar};

impl Queue {
    /// Shares out the time since the last call, in whole microseconds that add up to it.
    pub fn count_until(&mut self, now: Time) {
        let span = (now - std::mem::replace(&mut self.counted_until, now)).as_micros();
        if span == 0 {
            return;
        }
        let whole: f64 = self.mix.iter().map(|(_, weight)| weight).sum();
        let (mut weights, mut given) = (0.0, 0);
        for (index, &(blame, weight)) in self.mix.iter().enumerate() {
            weights += weight;
            let due = match index + 1 == self.mix.len() {
                true => span,
                false => ((span as f64 * (weights / whole)).round() as u64).min(span),
            };
            let part = u128::from(due - std::mem::replace(&mut given, due));
            self.all.add(blame, part * u128::from(self.tasks));
            if let Some(each) = &mut self.each {
                each.add(blame, part);
            }
        }
    }

    /// Has all its tasks wait for one reason from now on.
    pub fn wait_for(&mut self, now: Time, reason: Reason, cluster: &ClusterView) {
        let holder = cluster.top_holders.get(self.size.1).copied().flatten();
        let is_full = matches!(reason, Reason::ClusterFull | Reason::AwaitsWholeRoom);
        self.count_until(now);
        self.mix.clear();
        self.mix.push((Blame { reason, culprit: holder.filter(|_| is_full) }, 1.0));
        if reason == Reason::ClusterFull {
            let places =
                self.overtakers.places(&self.request, &(&cluster.capacity - &cluster.used));
            let overtaken = places.min(self.tasks);
            self.mix[0].1 = (self.tasks - overtaken) as f64;
            self.mix.push((self.overtakers.blame(), overtaken as f64));
            self.mix.retain(|(_, tasks)| *tasks > 0.0);
        }
    }

    /// The part of the cluster with which its tasks compete for the room that is within reach.
    pub fn claim(&self) -> f64 {
        let nearest = self.sums.first_key_value();
        let competes = nearest.is_some_and(|(blame, _)| blame.reason.is_within_reach());
        match competes && self.absence.is_none() {
            true => self.tasks.min(self.allowed.1) as f64 * self.size.0,
            false => 0.0,
        }
    }

    /// Works out how time is split from now on. `claims` is the sum over all queues.
    pub fn remix(
        &mut self,
        shape: &Shape,
        (cluster, now): (&ClusterView, Time),
        claims: f64,
        mix: &mut Vec<(Blame, f64)>,
    ) {
        let is_open = self.sums.contains_key(&Reason::NextCycle.into());
        self.open_since = is_open.then(|| self.open_since.unwrap_or(now));
        mix.clear();
        match self.absence {
            _ if shape.gang == Some(Gang::TooLarge) => mix.push((Reason::GangTooLarge.into(), 1.0)),
            Some(Obstacle::Inactive) => mix.push((Reason::NotSubscribed.into(), 1.0)),
            Some(_) if self.sums.keys().any(|blame| blame.reason.is_within_reach()) => {
                mix.push((Reason::Suppressed.into(), 1.0));
            }
            _ => {
                let rest = self.list_places(shape, cluster, mix);
                let rivals = (claims / self.size.0.max(f64::MIN_POSITIVE)).min(1e18).round();
                let has_rivals = self.claim() > 0.0;
                let tasks = (self.tasks as f64).max(if has_rivals { rivals } else { 0.0 });
                weigh(mix, rest, tasks);
            }
        }
        if *mix != self.mix {
            self.count_until(now);
            self.mix.clone_from(mix);
        }
    }

    /// Lists the unused places, nearest first, and gives those that are used.
    fn list_places(
        &self,
        shape: &Shape,
        cluster: &ClusterView,
        list: &mut Vec<(Blame, f64)>,
    ) -> (Blame, f64) {
        let own = &cluster.frameworks[shape.framework.index()];
        let (mut below_limit, mut grantable) = self.allowed;
        let is_limited = below_limit < u64::MAX;
        let within_reach = self
            .sums
            .iter()
            .filter(|(blame, _)| blame.reason.is_within_reach() && !blame.reason.is_in_hand());
        let is_bound = below_limit < within_reach.map(|(_, count)| count).sum::<u64>().max(1);
        let was_in_vain = self.open_since.is_some() && own.declined_at >= self.open_since;
        let mut kept_free = 0;
        for (&blame, &count) in &self.sums {
            let mut count = count;
            if is_bound && !blame.reason.is_in_hand() {
                count = count.min(below_limit);
                below_limit -= count;
            }
            if blame.reason.is_free() {
                let kept = count.saturating_sub(grantable);
                (count, grantable) = (count - kept, grantable - (count - kept));
                kept_free += kept;
            }
            let blame = match blame.reason {
                Reason::NextCycle if is_limited && was_in_vain => {
                    Reason::LimitSpentElsewhere.into()
                }
                _ => blame,
            };
            list.push((blame, count as f64));
        }
        let farther = list.partition_point(|(blame, _)| blame.reason.is_within_reach());
        list.insert(farther, (Reason::QuotaHeadroom.into(), kept_free as f64));

        let total = self.total.unwrap_or(0);
        let unused: u64 = self.sums.values().sum();
        if total == 0 && unused == 0 {
            return (Reason::TooLarge.into(), 1.0);
        }
        if shape.revocable == Revocable::Only {
            return (Reason::NoRevocable.into(), total.saturating_sub(unused) as f64);
        }
        if let Some(obstacle) =
            self.empty_fit.obstacle().filter(|_| shape.revocable == Revocable::Never)
        {
            return (obstacle.into(), total.saturating_sub(unused) as f64);
        }
        if is_bound {
            let used = own.used.count_of(&self.request).min(total);
            return (Reason::QuotaLimit.into(), used as f64);
        }
        let away = self.sums.get(&Reason::AgentsDown.into()).unwrap_or(&0);
        let used = total.saturating_sub(unused);
        let pooled = match shape.request.quantities() == self.request && !self.request.is_empty() {
            true => cluster.pooled.count_of(&self.request),
            false => 0,
        };
        let scattered = pooled.saturating_sub(unused - away).min(used);
        list.push((Reason::Fragmented.into(), scattered as f64));
        let overtaken =
            self.overtakers.places(&self.request, &cluster.pooled).min(used - scattered);
        list.push((self.overtakers.blame(), overtaken as f64));
        (self.blame_holder(shape, cluster), (used - scattered - overtaken) as f64)
    }

    fn blame_holder(&self, shape: &Shape, cluster: &ClusterView) -> Blame {
        let Some(holder) = cluster.top_holders.get(self.size.1).copied().flatten() else {
            return Reason::ClusterFull.into();
        };
        let (own, other) =
            (&cluster.frameworks[shape.framework.index()], &cluster.frameworks[holder.index()]);
        let has_launched = |launched: &Option<(Time, Quantities)>| {
            launched.as_ref().is_some_and(|(at, _)| *at > self.since)
        };
        let is_smaller = |(_, size): &(Time, Quantities)| !size.contains(&self.request);
        let ranks_by_another = || {
            let share = own.used.dominant_share(&cluster.capacity);
            own.used.iter().any(|(name, held)| {
                self.request.get(name) == Scalar::ZERO
                    && held.to_f64() / cluster.capacity.get(name).to_f64() == share
            })
        };
        let reason = if holder == shape.framework || !has_launched(&other.launched) {
            Reason::ClusterFull
        } else if !has_launched(&own.launched) && other.launched.as_ref().is_some_and(is_smaller) {
            Reason::Refilled
        } else if ranks_by_another() {
            Reason::RankedLast
        } else {
            Reason::ClusterFull
        };
        reason.by(holder)
    }
}

/// Turns counts of unused places into the number of tasks that each kind of place accounts for.
fn weigh(mix: &mut Vec<(Blame, f64)>, (blame, used): (Blame, f64), tasks: f64) {
    let unused: f64 = mix.iter().map(|(_, count)| count).sum();
    let (mut ahead, behind) = (tasks.min(unused), (tasks - unused).max(0.0));
    for (_, count) in mix.iter_mut().filter(|(_, count)| *count > 0.0) {
        let taken = count.min(ahead);
        ahead -= taken;
        *count = taken + behind * *count / (unused + used);
    }
    mix.push(match unused > 0.0 {
        true => (blame, behind * used / (unused + used)),
        false => (blame, 1.0),
    });
    mix.retain(|(_, weight)| *weight > 0.0);
    if let [(_, weight)] = &mut mix[..] {
        *weight = 1.0;
    }
}
