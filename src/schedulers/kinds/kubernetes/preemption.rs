//! The nodes on which a pod could preempt, and the choice among them.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::filter::Filter;
use super::nodes::{NodeId, Nodes};
use super::pod::PodId;

/// The search goes on until so many candidates are found, or a tenth of the nodes if that is more.
const FEWEST_CANDIDATES: usize = 100;

pub struct Candidate {
    pub node: NodeId,
    /// By descending priority, and then by start. Some may be terminating already.
    pub victims: SmallVec<[PodId; 4]>,
    cost: Cost,
}

/// The fields are compared in this order, and the least is chosen.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Cost {
    highest_priority: i32,
    /// Each is first raised so that none is negative.
    sum_of_priorities: i64,
    victims: usize,
    /// That of the first victim of the highest priority.
    start: Reverse<u64>,
}

/// The best candidate comes first.
pub(super) fn candidates(nodes: &Nodes, filter: &Filter<'_>, draw: u64) -> Vec<Candidate> {
    let selected: Vec<_> = nodes.open_nodes().filter(|node| filter.selects(*node)).collect();
    let (before, after) = selected.split_at((draw % selected.len().max(1) as u64) as usize);
    let found = after.iter().chain(before).filter_map(|&node| {
        let victims = filter.victims(node);
        let first = victims.first()?;
        let raised = victims.iter().map(|pod| i64::from(pod.priority) + (1 << 31));
        let cost = Cost {
            highest_priority: first.priority,
            sum_of_priorities: raised.sum(),
            victims: victims.len(),
            start: Reverse(first.start),
        };
        Some(Candidate { node, victims: victims.iter().map(|pod| pod.id).collect(), cost })
    });
    let mut found: Vec<_> = found.take(FEWEST_CANDIDATES.max(selected.len() / 10)).collect();
    if let Some(best) = (0..found.len()).min_by_key(|index| &found[*index].cost) {
        found.swap(0, best);
    }
    found
}
