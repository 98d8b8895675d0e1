//! What each role and framework has used over time, which a sorter of the user's own may read.
//!
//! A sum is updated only when its node's allocation changes, never by a cycle or a query. So
//! skipping idle cycles cannot change how the sum is rounded.

use std::f64::consts::LN_2;

use super::Allocator;
use super::books::Direction;
use super::ids::{ClientId, NodeId};
use crate::engine::{Duration, Time};
use crate::resources::{Quantities, Resources, Traits};

pub(super) struct PastUse {
    now: Time,
    half_life: Option<Duration>,
    /// By node of the tree of shares. A node that has never had a task may be missing.
    nodes: Vec<NodeUse>,
}

#[derive(Default)]
struct NodeUse {
    allocated: Quantities,
    /// When `allocated` last changed.
    since: Time,
    /// For each resource that it has ever had, amount times seconds up to `since`.
    sums: Vec<(Box<str>, f64)>,
}

impl PastUse {
    pub fn new(half_life: Option<Duration>) -> Self {
        Self { now: Time::ZERO, half_life, nodes: Vec::new() }
    }

    /// Amount times seconds of one resource, up to `now`.
    pub fn of(&self, node: NodeId, name: &str, now: Time) -> f64 {
        let Some(node) = self.nodes.get(node.index()) else {
            return 0.0;
        };
        let sum = node.sums.iter().find(|(other, _)| **other == *name).map_or(0.0, |(_, sum)| *sum);
        let (kept, seconds) = decay(self.half_life, now - node.since);
        sum * kept + node.allocated.get(name).to_f64() * seconds
    }

    fn change(&mut self, node: NodeId, direction: Direction, amounts: &Quantities) {
        if self.nodes.len() <= node.index() {
            self.nodes.resize_with(node.index() + 1, NodeUse::default);
        }
        let node = &mut self.nodes[node.index()];
        let (kept, seconds) = decay(self.half_life, self.now - node.since);
        for (name, sum) in &mut node.sums {
            *sum = *sum * kept + node.allocated.get(name).to_f64() * seconds;
        }
        for (name, _) in amounts.iter() {
            if node.sums.iter().all(|(other, _)| **other != *name) {
                node.sums.push((name.into(), 0.0));
            }
        }
        node.since = self.now;
        direction.apply(&mut node.allocated, amounts);
    }
}

/// The part of earlier use that is left after a span, and how many seconds the span counts for.
fn decay(half_life: Option<Duration>, span: Duration) -> (f64, f64) {
    let Some(half_life) = half_life else {
        return (1.0, span.as_secs_f64());
    };
    let mean_life = half_life.as_secs_f64() / LN_2;
    let exponent = -span.as_secs_f64() / mean_life;
    (libm::exp(exponent), -libm::expm1(exponent) * mean_life)
}

impl Allocator {
    /// Sets the time of the calls that follow. Only the sums of past use depend on it.
    #[inline]
    pub fn advance_to(&mut self, now: Time) {
        if let Some(past_use) = &mut self.past_use {
            past_use.now = now;
        }
    }

    /// Notes that a client has begun or ceased to use these resources.
    #[inline]
    pub(super) fn note_use(&mut self, direction: Direction, client: ClientId, used: &Resources) {
        let Some(past_use) = &mut self.past_use else {
            return;
        };
        let amounts = used.without(Traits::SHARED).quantities();
        let mut node = self.clients[client.index()].node;
        while node != NodeId::ROOT {
            past_use.change(node, direction, &amounts);
            node = self.shares.account(node).parent;
        }
    }
}
