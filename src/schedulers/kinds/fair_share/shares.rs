//! Fair shares: each resource is split down the tree of roles, whatever the demand.

use std::collections::{BTreeMap, BTreeSet};

use super::roles_above;
use crate::schedulers::{Cluster, Quantities, RoleId, Room, Scalar, TenantId};

/// One of the siblings between which an amount is split.
struct Sibling {
    weight: f64,
    least: f64,
    most: f64,
}

/// Gives each its weight times one ratio, held between its bounds, so that the parts add up.
fn split(amount: f64, siblings: &[Sibling]) -> Vec<f64> {
    let part = |it: &Sibling, ratio: f64| (it.weight * ratio).max(it.least).min(it.most);
    let lightest = siblings.iter().map(|it| it.weight).fold(f64::INFINITY, f64::min);
    let (mut low, mut high) = (0.0, amount / lightest);
    for _ in 0..64 {
        let middle = (low + high) / 2.0;
        let sum: f64 = siblings.iter().map(|it| part(it, middle)).sum();
        *(if sum < amount { &mut low } else { &mut high }) = middle;
    }
    siblings.iter().map(|it| part(it, high)).collect()
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Node {
    Role(RoleId),
    Tenant(TenantId),
}

/// The fair share of each of these tenants, which are those that have jobs.
pub fn fair_shares(cluster: &Cluster<'_>, tenants: &[TenantId]) -> BTreeMap<TenantId, Quantities> {
    // A parent's id is lower than its children's, so its own share is known when its turn comes.
    let mut children: BTreeMap<Option<RoleId>, BTreeSet<Node>> = BTreeMap::new();
    for &tenant in tenants {
        children
            .entry(Some(cluster.tenant(tenant).role()))
            .or_default()
            .insert(Node::Tenant(tenant));
        for role in roles_above(cluster, tenant) {
            children.entry(role.parent()).or_default().insert(Node::Role(role.id()));
        }
    }
    let mut shares: BTreeMap<Node, Quantities> = BTreeMap::new();
    for (parent, nodes) in children {
        let whole = parent.and_then(|role| shares.get(&Node::Role(role)));
        for (name, amount) in whole.unwrap_or(cluster.total(Room::Active)).clone().iter() {
            let sibling = |node: &Node| match *node {
                Node::Tenant(_) => Sibling { weight: 1.0, least: 0.0, most: f64::INFINITY },
                Node::Role(role) => {
                    let role = cluster.role(role);
                    let most = role.limit(name).map_or(f64::INFINITY, Scalar::to_f64);
                    Sibling {
                        weight: role.weight(),
                        least: role.guarantee().get(name).to_f64(),
                        most,
                    }
                }
            };
            let parts = split(amount.to_f64(), &nodes.iter().map(sibling).collect::<Vec<_>>());
            for (&node, part) in nodes.iter().zip(parts) {
                shares.entry(node).or_default().set(name, Scalar::from_f64(part));
            }
        }
        for node in nodes {
            shares.entry(node).or_default();
        }
    }
    let of =
        |&tenant: &TenantId| (tenant, shares.remove(&Node::Tenant(tenant)).unwrap_or_default());
    tenants.iter().map(of).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(amount: f64, siblings: &[(f64, f64, f64)]) -> Vec<f64> {
        let siblings =
            siblings.iter().map(|&(weight, least, most)| Sibling { weight, least, most });
        split(amount, &siblings.collect::<Vec<_>>()).iter().map(|part| part.round()).collect()
    }

    #[test]
    fn shares_follow_weights_between_their_bounds() {
        let free = f64::INFINITY;
        let with_minimum = [(1.0, 40.0, free), (1.0, 0.0, free), (2.0, 0.0, free)];
        assert_eq!(parts(100.0, &with_minimum), [40.0, 20.0, 40.0]);
        assert_eq!(parts(100.0, &[(3.0, 0.0, 10.0), (1.0, 0.0, free)]), [10.0, 90.0]);
        assert_eq!(parts(100.0, &[(1.0, 0.0, 10.0), (1.0, 0.0, 20.0)]), [10.0, 20.0]);
    }
}
