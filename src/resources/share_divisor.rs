//! A total that many dominant shares are measured against.

use super::{Quantities, Scalar, Standard, combine};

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
        self.share_of(held.standard, held)
    }

    /// Adds to what is held, and gives the new share. That is ready sooner than by `share`, which
    /// would have to read the sums back from memory.
    #[inline(always)]
    pub fn share_after_adding(&self, held: &mut Quantities, more: &Quantities) -> f64 {
        let sums = combine(held.standard, more.standard, i64::wrapping_add);
        held.add_bounded(more);
        self.share_of(sums, held)
    }

    #[inline(always)]
    fn share_of(&self, standard: Standard, held: &Quantities) -> f64 {
        let mut share = if held.custom.is_some() { self.share_of_custom(held) } else { 0.0 };
        for (milli, divisor) in standard.into_iter().zip(self.divisors) {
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
