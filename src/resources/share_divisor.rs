//! A total that many dominant shares are measured against.

use super::{Plain, Quantities, Scalar};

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

    #[inline]
    pub fn share(&self, held: &Quantities) -> f64 {
        if held.custom.is_some() {
            return held.dominant_share(&self.total);
        }
        self.share_of_plain(Plain(held.standard))
    }

    #[inline(always)]
    pub fn share_of_plain(&self, held: Plain) -> f64 {
        let mut share = 0.0;
        for (milli, divisor) in held.0.into_iter().zip(self.divisors) {
            if milli > 0 {
                let part = Scalar(milli).to_f64() / divisor;
                share = if part > share { part } else { share };
            }
        }
        share
    }
}
