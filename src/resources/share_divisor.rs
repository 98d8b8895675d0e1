//! A total that many dominant shares are measured against.

use super::{Quantities, Scalar};

/// Gives the same doubles as [`Quantities::dominant_share`], with the divisors converted once.
#[derive(Clone, Debug)]
pub(crate) struct ShareDivisor {
    total: Quantities,
    /// Infinite where the total has nothing, so that the share of it is zero.
    divisors: [f64; 4],
}

impl ShareDivisor {
    pub fn new(total: Quantities) -> Self {
        let divisor = |milli| {
            if milli > 0 { Scalar(milli).to_f64() } else { f64::INFINITY }
        };
        Self { divisors: total.standard.map(divisor), total }
    }

    pub fn total(&self) -> &Quantities {
        &self.total
    }

    #[inline(always)]
    pub fn share(&self, held: &Quantities) -> f64 {
        let mut share = if held.custom.is_some() { self.share_of_custom(held) } else { 0.0 };
        for (milli, divisor) in held.standard.into_iter().zip(self.divisors) {
            if milli > 0 {
                let part = Scalar(milli).to_f64() / divisor;
                share = if part > share { part } else { share };
            }
        }
        share
    }

    #[inline(never)]
    fn share_of_custom(&self, held: &Quantities) -> f64 {
        let parts = held.custom().iter().filter_map(|(name, amount)| {
            let (_, whole) = self.total.custom().iter().find(|(other, _)| other == name)?;
            Some(amount.to_f64() / whole.to_f64())
        });
        parts.fold(0.0, f64::max)
    }
}
