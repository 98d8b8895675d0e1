//! PS-DSF, from "Per-Server Dominant-Share Fairness" (ICC 2017).

use std::cmp::Reverse;

use super::{Host, Pick, Policy, Round};

/// Takes the framework and agent with the least (tasks + 1) / (weight × the tasks that the empty
/// agent would hold), so that each framework is drawn to the agents that suit it.
pub struct PerServerDominantShares;

impl Policy for PerServerDominantShares {
    fn pick(&mut self, round: &Round<'_>) -> Option<Pick> {
        let pairs = round.claims().filter_map(|claim| {
            // What it holds, in tasks of the shape that it is waiting to run.
            let tasks = claim.held().dominant_share(claim.task());
            let capacity = |host: &Host| host.total().count_of(claim.task());
            let host = round.best_host(claim, |host| Reverse(capacity(host)))?;
            let share = (tasks + 1.0) / (claim.weight() * capacity(host) as f64);
            Some((share, Pick::new(claim.framework(), host.agent())))
        });
        pairs.min_by(|left, right| left.0.total_cmp(&right.0)).map(|(_, pick)| pick)
    }
}
