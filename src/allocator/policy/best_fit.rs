//! Best-fit DRFH, from "Dominant Resource Fairness in Cloud Computing Systems with Heterogeneous
//! Servers" (INFOCOM 2014).

use super::{Claim, Pick, Policy, Round};
use crate::resources::Quantities;

/// The framework of lowest dominant share gets the agent whose free resources are nearest in
/// shape to its task.
pub struct BestFitDrf;

impl Policy for BestFitDrf {
    fn pick(&mut self, round: &Round<'_>) -> Option<Pick> {
        let share = |claim: &Claim| claim.held().dominant_share(round.total()) / claim.weight();
        let mut claims: Vec<_> = round.claims().map(|claim| (share(claim), claim)).collect();
        claims.sort_by(|left, right| left.0.total_cmp(&right.0));
        claims.into_iter().find_map(|(_, claim)| {
            let shape = Shape::new(claim.task(), round.total());
            // Doubles that are not negative order as their bits do.
            let host = round.best_host(claim, |host| shape.distance(host.free()).to_bits())?;
            Some(Pick::new(claim.framework(), host.agent()))
        })
    }
}

/// A task's fractions of the cluster, largest first. The paper scales by the first resource;
/// the largest is the one that a task is sure to need.
struct Shape<'a>(Vec<Part<'a>>);

struct Part<'a> {
    name: &'a str,
    total: f64,
    fraction: f64,
}

impl<'a> Shape<'a> {
    fn new(task: &Quantities, total: &'a Quantities) -> Self {
        let parts = total.iter().map(|(name, total)| {
            let total = total.to_f64();
            Part { name, total, fraction: task.get(name).to_f64() / total }
        });
        let mut parts: Vec<_> = parts.collect();
        parts.sort_by(|left, right| right.fraction.total_cmp(&left.fraction));
        Self(parts)
    }

    fn distance(&self, free: &Quantities) -> f64 {
        let spare = |part: &Part<'_>| free.get(part.name).to_f64() / part.total;
        let Some(largest) = self.0.first().filter(|part| part.fraction > 0.0 && spare(part) > 0.0)
        else {
            return f64::INFINITY;
        };
        let unit = spare(largest);
        self.0
            .iter()
            .map(|part| (part.fraction / largest.fraction - spare(part) / unit).abs())
            .sum()
    }
}
