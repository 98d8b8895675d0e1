//! The sorters whose key takes a line or two.

use super::{Contender, Sorter};

/// Mesos's default: the largest fraction of any one resource.
pub struct Drf;

impl Sorter for Drf {
    fn key(&self, contender: &Contender<'_>) -> f64 {
        contender.dominant_share() / contender.weight()
    }
}

/// Mesos's other sorter: a weighted shuffle that ignores what is held.
pub struct Random;

impl Sorter for Random {
    /// Draws an exponential number whose rate is the weight. Each contender then has the lowest key
    /// with a probability in proportion to its weight. Among equal weights the uniform number
    /// gives the same order, without the cost of a logarithm.
    fn key(&self, contender: &Contender<'_>) -> f64 {
        if contender.is_framework() || contender.view.tree.have_roles_equal_weights() {
            return contender.random();
        }
        -libm::log1p(-contender.random()) / contender.relative_weight()
    }

    fn is_flat(&self) -> bool {
        true
    }
}

/// Asset fairness: the sum of the fractions of all resources.
pub struct Asset;

impl Sorter for Asset {
    fn key(&self, contender: &Contender<'_>) -> f64 {
        let shares = contender.total().iter().map(|(name, _)| contender.share_of(name));
        shares.sum::<f64>() / contender.weight()
    }
}

/// Max-min fairness on one resource, as in schedulers that count only cpus.
pub struct SingleResource(pub &'static str);

impl Sorter for SingleResource {
    fn key(&self, contender: &Contender<'_>) -> f64 {
        contender.share_of(self.0) / contender.weight()
    }
}
