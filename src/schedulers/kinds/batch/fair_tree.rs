//! Slurm's Fair Tree: ranks tenants so that each account's users go before those of any sibling
//! that has used more of its share.

use crate::schedulers::Cluster;

/// An account, or a user in one.
pub struct Node {
    /// The index of its account, which comes earlier in the list; `None` at the root.
    pub parent: Option<usize>,
    pub shares: f64,
    pub usage: f64,
    pub is_user: bool,
}

/// The roles as accounts, and after them each tenant as a user with one share in its role.
pub fn tree_of(cluster: &Cluster<'_>, usage: impl Fn(usize) -> f64) -> Vec<Node> {
    let accounts = cluster.roles().iter().map(|role| Node {
        parent: role.parent().map(|parent| parent.index()),
        shares: role.weight(),
        usage: 0.0,
        is_user: false,
    });
    let users = cluster.tenants().iter().map(|tenant| Node {
        parent: Some(tenant.role().index()),
        shares: 1.0,
        usage: usage(tenant.id().index()),
        is_user: true,
    });
    accounts.chain(users).collect()
}

/// The factor of each user, from 1 for the first down to 1 ÷ the number of users.
pub fn factors(mut nodes: Vec<Node>) -> Vec<f64> {
    for index in (0..nodes.len()).rev() {
        if let Some(parent) = nodes[index].parent {
            nodes[parent].usage += nodes[index].usage;
        }
    }
    // Siblings share the other terms of Slurm's level, so these alone order them.
    let level =
        |node: &Node| if node.usage > 0.0 { node.shares / node.usage } else { f64::INFINITY };
    let mut order: Vec<_> = (0..nodes.len()).collect();
    order.sort_by(|&one, &other| {
        let (one, other) = (&nodes[one], &nodes[other]);
        (one.parent.cmp(&other.parent))
            .then(level(other).total_cmp(&level(one)))
            .then(other.is_user.cmp(&one.is_user))
    });
    let children = |parent: Option<usize>| {
        let start = order.partition_point(|&node| nodes[node].parent < parent);
        start..order.partition_point(|&node| nodes[node].parent <= parent)
    };
    let users = nodes.iter().filter(|node| node.is_user).count();
    let mut factors = vec![0.0; nodes.len()];
    let (mut next_rank, mut last_rank) = (users, users);
    // Each entry is a place in `order`, and whether its account passes a tie on to it.
    let mut stack: Vec<_> = children(None).rev().map(|place| (place, false)).collect();
    while let Some((place, inherits_tie)) = stack.pop() {
        let (index, node) = (order[place], &nodes[order[place]]);
        let before = place.checked_sub(1).map(|before| &nodes[order[before]]);
        let is_tied = inherits_tie
            || before.is_some_and(|it| it.parent == node.parent && level(it) == level(node));
        if node.is_user {
            last_rank = if is_tied { last_rank } else { next_rank };
            factors[index] = last_rank as f64 / users as f64;
            next_rank -= 1;
        } else {
            let below = children(Some(index));
            stack.extend(below.clone().rev().map(|place| (place, is_tied && place == below.start)));
        }
    }
    nodes.iter().zip(factors).filter(|(node, _)| node.is_user).map(|(_, factor)| factor).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn account(parent: Option<usize>, shares: f64) -> Node {
        Node { parent, shares, usage: 0.0, is_user: false }
    }

    fn user(parent: Option<usize>, usage: f64) -> Node {
        Node { parent, shares: 1.0, usage, is_user: true }
    }

    /// From a run of Slurm 22.05. The fourth user has used half as much as the third, and ranks
    /// lower because its account has used more.
    #[test]
    fn factors_are_those_of_a_real_slurm() {
        let mut nodes = vec![account(None, 3.0), account(None, 1.0)];
        nodes.extend([1, 1, 0, 0].map(|parent| account(Some(parent), 1.0)));
        nodes.push(user(None, 0.0));
        nodes.extend(
            [(2, 0.0), (3, 90.0), (4, 45.0), (5, 362.0)].map(|(at, use_)| user(Some(at), use_)),
        );
        assert_eq!(factors(nodes), [1.0, 0.8, 0.6, 0.4, 0.2]);
    }

    #[test]
    fn a_tie_shares_a_rank_and_uses_one_up() {
        let users = [(None, 5.0), (Some(0), 1.0), (Some(0), 4.0), (None, 9.0)];
        let nodes = [account(None, 1.0)].into_iter().chain(users.map(|(at, use_)| user(at, use_)));
        assert_eq!(factors(nodes.collect()), [1.0, 1.0, 0.5, 0.25]);
    }
}
