//! Who gets the next place: at each level of the tree of roles, the one furthest behind.

use std::cmp::Ordering;

use super::{FairShare, roles_above};
use crate::schedulers::{Cluster, Quantities, Role, Room, TenantId, Time};

/// A role's or a tenant's rank among its siblings; lower goes first.
#[derive(PartialEq, PartialOrd)]
struct Rank<'a> {
    has_min_share: bool,
    /// What it holds, over its min share while it lacks that, and else over its weight.
    share: f64,
    since: Time,
    name: &'a str,
}

/// The part of a role's guarantee that it has work for.
pub fn min_share(role: &Role) -> Quantities {
    role.guarantee().min(&(role.held() + role.pending()))
}

impl FairShare {
    /// The ranks of a tenant's roles from the top down, and then its own.
    fn ranks<'a>(&self, cluster: &'a Cluster<'_>, id: TenantId) -> Vec<Rank<'a>> {
        let (tenant, capacity) = (cluster.tenant(id), cluster.total(Room::Active));
        let own = Rank {
            has_min_share: true,
            share: cluster.dominant_share(id),
            since: self.applications.get(&id).map_or(Time::ZERO, |&(since, _)| since),
            name: tenant.name(),
        };
        let of_role = |role: &'a Role| {
            let least = min_share(role);
            let of_least = role.held().dominant_share(&least);
            let has_min_share = least.is_empty() || of_least >= 1.0;
            let weighted = role.held().dominant_share(capacity) / role.weight();
            let share = if has_min_share { weighted } else { of_least };
            Rank { has_min_share, share, since: Time::ZERO, name: role.name() }
        };
        let mut path: Vec<_> =
            [own].into_iter().chain(roles_above(cluster, id).map(of_role)).collect();
        path.reverse();
        path
    }

    /// The index of the tenant that goes first.
    pub(super) fn first_of(&self, cluster: &Cluster<'_>, tenants: &[TenantId]) -> Option<usize> {
        if tenants.len() == 1 {
            return Some(0);
        }
        let paths = tenants.iter().map(|&tenant| self.ranks(cluster, tenant)).enumerate();
        let first =
            paths.min_by(|one, other| one.1.partial_cmp(&other.1).unwrap_or(Ordering::Equal));
        first.map(|(index, _)| index)
    }
}
