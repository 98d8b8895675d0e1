//! The standard scalars alone, for the arithmetic of the allocator's inner loop.

use std::ops::{AddAssign, Sub};

use super::{Limits, Quantities, Resources, Standard, combine, reaches};

/// Amounts of unreserved firm `cpus`, `disk`, `gpus` and `mem`, whose sums the cluster bounds.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Plain(pub(super) Standard);

impl AddAssign for Plain {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        self.0 = combine(self.0, other.0, i64::wrapping_add);
    }
}

impl Sub for Plain {
    type Output = Self;
    #[inline(always)]
    fn sub(self, part: Self) -> Self {
        Self(combine(self.0, part.0, i64::wrapping_sub))
    }
}

impl Plain {
    #[inline(always)]
    pub fn contains(self, other: Self) -> bool {
        reaches(self.0, other.0)
    }

    #[inline(always)]
    pub fn min(self, other: Self) -> Self {
        Self(combine(self.0, other.0, i64::min))
    }
}

impl From<Plain> for Quantities {
    #[inline(always)]
    fn from(plain: Plain) -> Self {
        Self::from_standard(plain.0)
    }
}

impl Resources {
    #[inline(always)]
    pub(crate) fn plain(&self) -> Plain {
        Plain(self.inline)
    }
}

impl Quantities {
    /// `None` if it has other names too.
    #[inline]
    pub(crate) fn as_plain(&self) -> Option<Plain> {
        self.custom.is_none().then_some(Plain(self.standard))
    }

    #[inline(always)]
    pub(crate) fn add_plain(&mut self, plain: Plain) {
        self.standard = combine(self.standard, plain.0, i64::wrapping_add);
    }
}

impl Limits {
    /// No limit counts as more than any cluster has.
    #[inline(always)]
    pub(crate) fn plain(&self) -> Plain {
        Plain(self.standard)
    }

    #[inline(always)]
    pub(crate) fn admit(&self, plain: Plain) -> bool {
        reaches(self.standard, plain.0)
    }

    #[inline(always)]
    pub(crate) fn lower(&mut self, plain: Plain) {
        *self -= &plain.into();
    }
}
