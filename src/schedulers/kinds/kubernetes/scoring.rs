//! The fit score and the balance score of the nodes that have passed.

use smallvec::SmallVec;

use super::nodes::{NodeId, Nodes, Resource};
use super::pod::Request;
use super::settings::{Profile, Strategy};

/// These count in a score even for a pod that does not request them.
const NATIVE_RESOURCES: [&str; 3] = ["cpus", "mem", "disk"];

pub(super) struct Scorer {
    strategy: Strategy,
    weights: Vec<(Resource, f64)>,
    balanced: Vec<Resource>,
    /// The latest request, and how often that has changed.
    request: Request,
    request_number: u64,
    /// Each node's latest score, with the request number and the node's revision that it holds for.
    /// Alike pods come in a row, and few nodes change between them.
    known: Vec<Option<((u64, u64), Score)>>,
}

/// Each is from 0 to 100.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Score {
    pub fit: u32,
    pub balance: u32,
}

/// One resource that counts in a score.
struct Term<'a> {
    capacity: &'a [i64],
    free: &'a [i64],
    assumed: &'a [i64],
    amount: i64,
    weight: f64,
}

impl Score {
    pub fn total(self) -> u32 {
        self.fit + self.balance
    }
}

impl Scorer {
    pub fn new(profile: &Profile, nodes: &mut Nodes) -> Self {
        let weights = profile.weights.iter();
        let weights = weights.map(|(name, weight)| (nodes.resource(name), f64::from(*weight)));
        let weights = weights.collect();
        let balanced = profile.balanced.iter().map(|name| nodes.resource(name)).collect();
        let (request, known) = (Request::default(), vec![None; nodes.len()]);
        Self { strategy: profile.strategy, weights, balanced, request, request_number: 0, known }
    }

    pub fn score(&mut self, nodes: &Nodes, request: &Request, passed: &[NodeId]) -> Vec<Score> {
        if self.request != *request {
            (self.request, self.request_number) = (request.clone(), self.request_number + 1);
        }
        let term = |resource: Resource, amount: i64, weight: f64| {
            let column = nodes.column(resource);
            let (capacity, free, assumed) = (&*column.capacity, &*column.free, &*column.assumed);
            let counts = amount > 0 || NATIVE_RESOURCES.contains(&column.name.as_str());
            counts.then_some(Term { capacity, free, assumed, amount, weight })
        };
        let fit = self.weights.iter().filter_map(|&(resource, weight)| {
            term(resource, request.amount(resource) + request.assumed(resource), weight)
        });
        let fit: SmallVec<[_; 4]> = fit.collect();
        let balance = self.balanced.iter();
        let balance = balance.filter_map(|&resource| term(resource, request.amount(resource), 1.0));
        let balance: SmallVec<[_; 4]> = balance.collect();
        let is_balanced = balance.iter().any(|term| term.amount > 0);
        let (fit, balance, mut fractions) = (&fit[..], &balance[..], vec![0.0; balance.len()]);
        let score = |&node: &NodeId| {
            let state = (self.request_number, nodes.revision(node));
            if let Some((_, score)) = self.known[node].filter(|(then, _)| *then == state) {
                return score;
            }
            let score = Score {
                fit: fit_score(self.strategy, fit, node),
                balance: if is_balanced { balance_score(balance, node, &mut fractions) } else { 0 },
            };
            self.known[node] = Some((state, score));
            score
        };
        passed.iter().map(score).collect()
    }
}

/// Kubernetes divides integers. Floating point is faster and gives the same whole part, since a
/// hundred times the largest scalar is still exact in it.
#[inline]
fn fit_score(strategy: Strategy, terms: &[Term<'_>], node: NodeId) -> u32 {
    let (mut sum, mut weights) = (0.0, 0.0);
    for term in terms.iter().filter(|term| term.capacity[node] > 0) {
        let left = (term.free[node] - term.assumed[node] - term.amount).max(0);
        let part = match strategy {
            Strategy::LeastAllocated => left,
            Strategy::MostAllocated => term.capacity[node] - left,
        };
        sum += term.weight * f64::from(((100 * part) as f64 / term.capacity[node] as f64) as i32);
        weights += term.weight;
    }
    if weights > 0.0 { (sum / weights) as u32 } else { 0 }
}

/// The operations and their order are those of Kubernetes, since rounding shows in the result.
#[inline]
fn balance_score(terms: &[Term<'_>], node: NodeId, fractions: &mut [f64]) -> u32 {
    let mut count = 0;
    for term in terms.iter().filter(|term| term.capacity[node] > 0) {
        let requested = term.capacity[node] - (term.free[node] - term.amount).max(0);
        fractions[count] = requested as f64 / term.capacity[node] as f64;
        count += 1;
    }
    let deviation = match &fractions[..count] {
        [] | [_] => 0.0,
        [first, second] => ((first - second) / 2.0).abs(),
        all => {
            let mean = all.iter().sum::<f64>() / count as f64;
            let squares = all.iter().map(|fraction| (fraction - mean) * (fraction - mean));
            (squares.sum::<f64>() / count as f64).sqrt()
        }
    };
    ((1.0 - deviation) * 100.0) as u32
}
