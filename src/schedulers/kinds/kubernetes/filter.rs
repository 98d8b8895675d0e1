//! Whether one pod fits a node, as it is or once pods of lower priority are taken off.

use std::ops::Range;

use smallvec::SmallVec;

use super::nodes::{BLOCK, BoundPod, NodeId, Nodes, Resource};
use super::pod::{Conditions, PodId, PodSpec};

pub(super) struct Filter<'a> {
    nodes: &'a Nodes,
    pod: PodId,
    spec: &'a PodSpec,
    conditions: &'a dyn Conditions,
    /// For each amount of the request, what is free of it on each node.
    demands: SmallVec<[(&'a [i64], i64); 4]>,
    can_preempt: bool,
}

/// For each amount of a request, what a node would have left. The pod fits if none is negative.
struct Spare(SmallVec<[i64; 4]>);

impl Spare {
    fn suffices(&self) -> bool {
        self.0.iter().all(|spare| *spare >= 0)
    }
}

impl<'a> Filter<'a> {
    pub fn new(
        nodes: &'a Nodes,
        pod: PodId,
        spec: &'a PodSpec,
        conditions: &'a dyn Conditions,
    ) -> Self {
        let amounts = spec.request.amounts.iter();
        let demands = amounts.map(|&(resource, amount)| (&nodes.column(resource).free[..], amount));
        let can_preempt = spec.may_preempt && nodes.has_pods_below(spec.priority);
        Self { nodes, pod, spec, conditions, demands: demands.collect(), can_preempt }
    }

    #[inline]
    pub fn passes(&self, node: NodeId) -> bool {
        self.has_room(node)
            && self.selects(node)
            && self.conditions.can_start(self.pod, self.spec, node)
    }

    /// Adds the nodes of this range that pass, until there are so many.
    pub fn scan(&self, range: Range<NodeId>, most: usize, passed: &mut Vec<NodeId>) {
        let is_plain = self.nodes.nominations().is_empty()
            && self.spec.selector.is_none()
            && !self.conditions.are_any(self.spec);
        for block in range.start / BLOCK..range.end.div_ceil(BLOCK) {
            if passed.len() >= most {
                break;
            }
            let mut amounts = self.spec.request.amounts.iter();
            if amounts.any(|&(of, amount)| self.nodes.column(of).most_free[block] < amount) {
                continue;
            }
            let part = range.start.max(block * BLOCK)..range.end.min((block + 1) * BLOCK);
            // A bit for each node spares the processor a branch that it cannot predict.
            let mut roomy = u32::MAX;
            for (free, amount) in &self.demands {
                let free = free[part.clone()].iter().rev();
                roomy &= free.fold(0, |bits, free| bits << 1 | u32::from(free >= amount));
            }
            while roomy != 0 {
                let node = part.start + roomy.trailing_zeros() as usize;
                if is_plain || self.passes(node) {
                    passed.push(node);
                }
                roomy &= roomy - 1;
            }
        }
        passed.truncate(most);
    }

    #[inline]
    pub fn selects(&self, node: NodeId) -> bool {
        self.spec.selects(node) && (!self.spec.spreads || self.conditions.allows(self.pod, node))
    }

    #[inline]
    fn has_room(&self, node: NodeId) -> bool {
        self.demands.iter().all(|(free, amount)| free[node] >= *amount)
            && (self.nodes.nominations().is_empty()
                || self.nodes.nominees(node).is_empty()
                || self.spare(node).suffices())
    }

    /// Whether the pod may preempt, and there is any pod that it could.
    pub fn can_preempt(&self) -> bool {
        self.can_preempt
    }

    /// Whether the node has too little room, and would pass after a preemption.
    #[inline]
    pub fn is_candidate(&self, node: NodeId) -> bool {
        !self.nodes.pods_below(node, self.spec.priority).is_empty()
            && self.spare_without_lower(node).is_some()
            && !self.has_room(node)
    }

    /// The pods that must leave the node for this one; none if that would be of no use.
    pub fn victims(&self, node: NodeId) -> SmallVec<[&'a BoundPod; 4]> {
        let Some(mut spare) = self.spare_without_lower(node) else {
            return SmallVec::new();
        };
        let stays_off = |other: &&BoundPod| {
            self.add(&mut spare, |of| -other.amount(of));
            let is_victim = !spare.suffices();
            if is_victim {
                self.add(&mut spare, |of| other.amount(of));
            }
            is_victim
        };
        self.nodes.pods_below(node, self.spec.priority).iter().filter(stays_off).collect()
    }

    /// The names of the resources of which the node has too little; the cap on pods has none.
    pub fn shortages(&self, node: NodeId) -> impl Iterator<Item = &'a str> {
        let spare = self.spec.request.amounts.iter().zip(self.spare(node).0);
        let short = spare.filter(|(_, spare)| *spare < 0);
        short.map(|(&(resource, _), _)| self.nodes.column(resource).name.as_str())
    }

    /// Other nominated pods count as bound, unless their priority is lower.
    fn spare(&self, node: NodeId) -> Spare {
        let mut spare =
            Spare(self.demands.iter().map(|(free, amount)| free[node] - amount).collect());
        for (id, other) in self.nodes.nominees(node) {
            if *id != self.pod && other.priority >= self.spec.priority {
                self.add(&mut spare, |of| -other.request.amount(of));
            }
        }
        spare
    }

    /// `None` unless the pod would pass once all pods of lower priority are taken off.
    fn spare_without_lower(&self, node: NodeId) -> Option<Spare> {
        let lower = self.nodes.pods_below(node, self.spec.priority);
        if lower.is_empty() || !self.selects(node) {
            return None;
        }
        let mut spare = self.spare(node);
        lower.iter().for_each(|other| self.add(&mut spare, |of| other.amount(of)));
        spare.suffices().then_some(spare)
    }

    #[inline]
    fn add(&self, spare: &mut Spare, amount: impl Fn(Resource) -> i64) {
        for (spare, &(resource, _)) in spare.0.iter_mut().zip(&self.spec.request.amounts) {
            *spare += amount(resource);
        }
    }
}
