//! Who has been short of its share for too long, and how much it is owed.
//!
//! YARN looks twice a second. Nothing changes between two callbacks, so here a timer is set for
//! when the next timeout passes.

use std::collections::BTreeMap;

use super::order::min_share;
use super::shares::fair_shares;
use super::{FairShare, roles_above};
use crate::input::Fraction;
use crate::schedulers::{
    Cluster, Duration, Mistake, Quantities, RoleId, Room, Scalar, TenantId, Time,
};

/// What YARN adds to the wait before a kill until it examines an application again: four
/// heartbeats of a second, and ten seconds.
const PAUSE_AFTER_KILL: Duration = Duration::from_secs(14);

#[derive(Default)]
pub struct Starvation {
    tenants: BTreeMap<TenantId, Watch>,
    roles: BTreeMap<RoleId, Watch>,
    /// When each tenant that has looked for victims may look again.
    paused_until: BTreeMap<TenantId, Time>,
    /// The earliest timer that is set.
    timer: Time,
}

/// Follows for how long a tenant or a role has been short.
#[derive(Clone, Copy)]
struct Watch {
    /// When it started, or was last found not short.
    since: Time,
    /// Whether it was found not short at the last callback, and so has been until this one.
    was_content: bool,
}

impl Watch {
    /// The watch as of now. `is_short` is `None` while the cluster is too empty to look.
    fn next(before: Option<&Self>, now: Time, is_short: Option<bool>) -> Self {
        let since = before.filter(|watch| !watch.was_content).map_or(now, |watch| watch.since);
        Self { since, was_content: is_short == Some(false) }
    }
}

fn scaled(amounts: &Quantities, factor: f64) -> Quantities {
    let mut scaled = Quantities::default();
    amounts.iter().for_each(|(name, it)| scaled.set(name, Scalar::from_f64(it.to_f64() * factor)));
    scaled
}

impl FairShare {
    pub(super) fn relieve_starvation(&mut self, cluster: &mut Cluster<'_>) -> Result<(), Mistake> {
        let (now, capacity) = (cluster.now(), cluster.total(Room::Active));
        let utilisation = (capacity - cluster.total(Room::Free)).dominant_share(capacity);
        let is_busy = utilisation > self.settings.utilisation_threshold.map_or(0.8, Fraction::get);
        let tenants: Vec<_> = self.applications.keys().copied().collect();
        let is_contended = is_busy && cluster.waiting_tenants().len() > 0;
        let shares = if is_contended { fair_shares(cluster, &tenants) } else { BTreeMap::new() };
        let mut wake = Time::NEVER;
        let mut is_overdue = |watch: &Watch, timeout: Option<Duration>| {
            let due = timeout.map_or(Time::NEVER, |timeout| watch.since + timeout);
            wake = wake.min(if due > now { due } else { Time::NEVER });
            due <= now
        };

        let (mut owed, mut watches) = (BTreeMap::new(), BTreeMap::new());
        for &id in &tenants {
            let (tenant, share) =
                (cluster.tenant(id), shares.get(&id).cloned().unwrap_or_default());
            let target = scaled(&share, self.settings.threshold.map_or(0.5, Fraction::get));
            let lack = (&target - tenant.held()).min(tenant.pending());
            let is_short = is_busy.then(|| !lack.is_empty());
            let watch = Watch::next(self.starvation.tenants.get(&id), now, is_short);
            watches.insert(id, watch);
            if is_short == Some(true) && is_overdue(&watch, self.settings.fair_share_timeout) {
                owed.insert(id, lack);
            }
        }
        self.starvation.tenants = watches;

        let mut members: BTreeMap<RoleId, Vec<TenantId>> = BTreeMap::new();
        for &tenant in &tenants {
            let guaranteed = roles_above(cluster, tenant).filter(|it| !it.guarantee().is_empty());
            guaranteed.for_each(|role| members.entry(role.id()).or_default().push(tenant));
        }
        let mut watches = BTreeMap::new();
        for (id, members) in members {
            let role = cluster.role(id);
            let is_short = is_busy.then(|| !role.held().contains(&min_share(role)));
            let watch = Watch::next(self.starvation.roles.get(&id), now, is_short);
            watches.insert(id, watch);
            if is_short == Some(true) && is_overdue(&watch, self.settings.min_share_timeout) {
                self.share_out_min_share(cluster, id, members, &mut owed);
            }
        }
        self.starvation.roles = watches;

        for (tenant, amount) in owed {
            let paused_until = self.starvation.paused_until.entry(tenant).or_default();
            if *paused_until > now {
                wake = wake.min(*paused_until);
            } else {
                *paused_until = now + self.settings.wait_before_kill + PAUSE_AFTER_KILL;
                self.preempt_for(cluster, tenant, amount, &shares)?;
            }
        }
        if wake != Time::NEVER && (self.starvation.timer <= now || wake < self.starvation.timer) {
            self.starvation.timer = wake;
            cluster.set_timer(wake - now, 0);
        }
        Ok(())
    }

    /// Adds what a role lacks of its min share to what its tenants are owed, in their order.
    fn share_out_min_share(
        &self,
        cluster: &Cluster<'_>,
        role: RoleId,
        mut members: Vec<TenantId>,
        owed: &mut BTreeMap<TenantId, Quantities>,
    ) {
        let role = cluster.role(role);
        let mut lack = &min_share(role) - role.held();
        // A guarantee sets no bound on the resources that it does not name.
        let unnamed =
            role.pending().iter().filter(|(name, _)| role.guarantee().get(name) == Scalar::ZERO);
        unnamed.for_each(|(name, amount)| lack.set(name, amount));
        members.iter().filter_map(|tenant| owed.get(tenant)).for_each(|amount| lack -= amount);
        while let Some(index) = self.first_of(cluster, &members) {
            let tenant = members.swap_remove(index);
            let amount = owed.entry(tenant).or_default();
            let more = (cluster.tenant(tenant).pending() - &*amount).min(&lack);
            lack -= &more;
            *amount += &more;
        }
    }
}
