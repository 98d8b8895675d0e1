//! The least that an offer must hold: Mesos's `min_allocatable_resources`.

use crate::resources::{Quantities, Resources};

/// Whether an offer holds one of these minimums in full. An empty list sets no minimum.
#[inline(always)]
pub(super) fn meets_minimum(minimums: &[Quantities], offer: &Resources) -> bool {
    minimums.is_empty() || minimums.iter().any(|minimum| offer.covers(minimum))
}

/// A subset of the entries of `min_allocatable`, with a bit for each. The last bit stands for the
/// 32nd entry and all later ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Minimums(u32);

impl Minimums {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self(u32::MAX);

    #[inline(always)]
    pub fn such_that(minimums: &[Quantities], test: impl Fn(&Quantities) -> bool) -> Self {
        let mut bits = 0;
        for (index, least) in minimums.iter().enumerate() {
            bits |= u32::from(test(least)) << index.min(31);
        }
        Self(bits)
    }

    /// Whether a role whose limit leaves room for these minimums could be offered an agent whose
    /// free resources meet the ones in `covered`.
    #[inline(always)]
    pub fn allow(self, covered: Self) -> bool {
        self == Self::ALL || self.0 & covered.0 != 0
    }
}
