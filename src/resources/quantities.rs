//! Amounts by name, without reservations or tenure: quantities, and limits on them.

use std::fmt;
use std::ops::{Add, AddAssign, Sub, SubAssign};
use std::sync::Arc;

use super::{STANDARD, Scalar, Standard, all_zero, combine, reaches, standard_slot};

/// Amounts of names that are not standard, sorted by name; never an empty list.
pub(super) type Custom = Option<Arc<Vec<(Arc<str>, Scalar)>>>;

const UNLIMITED: i64 = i64::MAX;

/// A positive amount for each of some names; any other name has zero. Differences stop at zero.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Quantities {
    pub(super) standard: Standard,
    pub(super) custom: Custom,
}

/// An upper bound, which may be zero, for each of some names; any other name is unlimited.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Limits {
    pub(super) standard: Standard,
    pub(super) custom: Custom,
}

impl Quantities {
    #[inline]
    pub(super) fn from_standard(standard: Standard) -> Self {
        Self { standard, custom: None }
    }

    /// The amount of a name.
    #[inline]
    pub fn get(&self, name: &str) -> Scalar {
        match standard_slot(name) {
            Some(slot) => Scalar(self.standard[slot]),
            None => look_up(&self.custom, name).unwrap_or_default(),
        }
    }

    /// Sets the amount of a name. Zero or less removes the name.
    pub fn set(&mut self, name: &str, amount: Scalar) {
        match standard_slot(name) {
            Some(slot) => self.standard[slot] = amount.0.max(0),
            None => store(&mut self.custom, name, (amount.0 > 0).then_some(amount)),
        }
    }

    /// The names that have an amount, in order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, Scalar)> {
        in_order(self.standard, 0, &self.custom)
    }

    /// Whether every amount is zero.
    #[inline]
    pub fn is_empty(&self) -> bool {
        all_zero(self.standard) && self.custom.is_none()
    }

    /// Whether each amount reaches that of `other`.
    #[inline]
    pub fn contains(&self, other: &Self) -> bool {
        reaches(self.standard, other.standard)
            && other.custom().iter().all(|(name, amount)| self.get(name) >= *amount)
    }

    /// Each amount, `count` times over.
    #[must_use]
    #[inline]
    pub fn times(&self, count: u64) -> Self {
        let count = i64::try_from(count).unwrap_or(i64::MAX);
        let mut product =
            Self::from_standard(self.standard.map(|milli| milli.saturating_mul(count)));
        for (name, amount) in self.custom() {
            product.set(name, Scalar(amount.0.saturating_mul(count)));
        }
        product
    }

    /// The lesser amount of each name.
    #[must_use]
    #[inline]
    pub fn min(&self, other: &Self) -> Self {
        let mut least = Self::from_standard(combine(self.standard, other.standard, i64::min));
        for (name, amount) in self.custom() {
            least.set(name, other.get(name).min(*amount));
        }
        least
    }

    /// How many whole times `part` fits in this; `u64::MAX` if `part` is empty.
    pub fn count_of(&self, part: &Self) -> u64 {
        let standard = self.standard.into_iter().zip(part.standard);
        let custom = part.custom().iter().map(|(name, amount)| (self.get(name).0, amount.0));
        let asked = standard.chain(custom).filter(|(_, part)| *part > 0);
        asked.map(|(whole, part)| (whole / part) as u64).min().unwrap_or(u64::MAX)
    }

    /// The largest of the amounts' fractions of `total`, over the names that `total` has.
    pub fn dominant_share(&self, total: &Self) -> f64 {
        let standard = self.standard.map(Scalar).into_iter().zip(total.standard.map(Scalar));
        let custom = self.custom().iter().map(|(name, amount)| (*amount, total.get(name)));
        let present = standard.chain(custom).filter(|(part, whole)| part.0 > 0 && whole.0 > 0);
        present.fold(0.0, |share, (part, whole)| (part.to_f64() / whole.to_f64()).max(share))
    }

    /// Drops the amounts of those names, other than the standard ones, that fail the test.
    #[inline]
    pub(crate) fn retain_custom(&mut self, test: impl Fn(&str) -> bool) {
        if self.custom().iter().any(|(name, _)| !test(name)) {
            let kept: Vec<_> =
                self.custom().iter().filter(|(name, _)| test(name)).cloned().collect();
            self.custom = (!kept.is_empty()).then(|| Arc::new(kept));
        }
    }

    #[inline]
    pub(super) fn custom(&self) -> &[(Arc<str>, Scalar)] {
        self.custom.as_deref().map_or(&[], Vec::as_slice)
    }

    /// Adds without saturating, to a sum that is bounded by the cluster.
    #[inline(always)]
    pub(crate) fn add_bounded(&mut self, other: &Self) {
        self.standard = combine(self.standard, other.standard, i64::wrapping_add);
        if other.custom.is_some() {
            self.combine_custom(other, Scalar::add);
        }
    }

    /// Subtracts what is known to be part of this.
    #[inline(always)]
    pub(crate) fn subtract_part(&mut self, part: &Self) {
        debug_assert!(self.contains(part));
        self.standard = combine(self.standard, part.standard, i64::wrapping_sub);
        if part.custom.is_some() {
            self.combine_custom(part, Scalar::sub);
        }
    }

    #[inline(never)]
    fn combine_custom(&mut self, other: &Self, each: impl Fn(Scalar, Scalar) -> Scalar) {
        let list = Arc::make_mut(self.custom.get_or_insert_default());
        for (name, amount) in other.custom() {
            match list.iter_mut().find(|(own, _)| own == name) {
                Some((_, own)) => *own = each(*own, *amount),
                None => {
                    let index = list.partition_point(|(own, _)| own < name);
                    list.insert(index, (name.clone(), each(Scalar::ZERO, *amount)));
                }
            }
        }
        list.retain(|(_, amount)| amount.0 > 0);
        if list.is_empty() {
            self.custom = None;
        }
    }
}

impl Limits {
    /// The limit of a name, if it has one.
    pub fn get(&self, name: &str) -> Option<Scalar> {
        match standard_slot(name) {
            Some(slot) => Some(Scalar(self.standard[slot])).filter(|limit| limit.0 != UNLIMITED),
            None => look_up(&self.custom, name),
        }
    }

    /// Limits a name.
    pub fn set(&mut self, name: &str, limit: Scalar) {
        let limit = limit.max(Scalar::ZERO);
        match standard_slot(name) {
            Some(slot) => self.standard[slot] = limit.0,
            None => store(&mut self.custom, name, Some(limit)),
        }
    }

    /// The names that have a limit, in order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, Scalar)> {
        in_order(self.standard, UNLIMITED, &self.custom)
    }

    /// Whether nothing is limited.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.standard == [UNLIMITED; 4] && self.custom.is_none()
    }

    /// Whether these amounts are within the limits.
    #[inline]
    pub fn contains(&self, amounts: &Quantities) -> bool {
        let is_within = |(name, amount): &(Arc<str>, Scalar)| {
            self.get(name).is_none_or(|limit| *amount <= limit)
        };
        reaches(self.standard, amounts.standard) && amounts.custom().iter().all(is_within)
    }

    #[inline(always)]
    pub(super) fn subtract_standard(&mut self, used: Standard) {
        let left = |limit: i64, used: i64| {
            if limit == UNLIMITED { limit } else { (limit - used).max(0) }
        };
        self.standard = combine(self.standard, used, left);
    }

    /// The lower limit of each name.
    pub(crate) fn min(&self, other: &Self) -> Self {
        let standard = combine(self.standard, other.standard, i64::min);
        let mut lower = Self { standard, custom: self.custom.clone() };
        for (name, limit) in other.custom.iter().flat_map(|custom| custom.iter()) {
            lower.set(name, self.get(name).map_or(*limit, |own| own.min(*limit)));
        }
        lower
    }

    /// The amounts, each cut down to its limit.
    #[inline]
    pub(crate) fn clamp(&self, amounts: &Quantities) -> Quantities {
        let mut cut = Quantities::from_standard(combine(self.standard, amounts.standard, i64::min));
        for (name, amount) in amounts.custom() {
            cut.set(name, self.get(name).map_or(*amount, |limit| limit.min(*amount)));
        }
        cut
    }

    /// Limits of `amounts` on every name of `names`, and on the standard ones.
    #[inline]
    pub(crate) fn at(amounts: &Quantities, names: &Quantities) -> Self {
        let mut limits = Self { standard: amounts.standard, custom: None };
        for (name, _) in names.custom() {
            limits.set(name, amounts.get(name));
        }
        limits
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self { standard: [UNLIMITED; 4], custom: None }
    }
}

fn look_up(custom: &Custom, name: &str) -> Option<Scalar> {
    custom.as_ref()?.iter().find(|(other, _)| **other == *name).map(|(_, amount)| *amount)
}

fn store(custom: &mut Custom, name: &str, amount: Option<Scalar>) {
    if look_up(custom, name) == amount {
        return;
    }
    let list = Arc::make_mut(custom.get_or_insert_default());
    match (list.binary_search_by(|(other, _)| (**other).cmp(name)), amount) {
        (Ok(index), Some(amount)) => list[index].1 = amount,
        (Ok(index), None) => drop(list.remove(index)),
        (Err(index), Some(amount)) => list.insert(index, (name.into(), amount)),
        (Err(_), None) => {}
    }
    if list.is_empty() {
        *custom = None;
    }
}

fn in_order(
    standard: Standard,
    absent: i64,
    custom: &Custom,
) -> impl Iterator<Item = (&str, Scalar)> {
    let standard = STANDARD.into_iter().zip(standard.map(Scalar));
    let mut standard = standard.filter(move |(_, amount)| amount.0 != absent).peekable();
    let custom = custom.as_deref().map_or(&[][..], Vec::as_slice);
    let mut custom = custom.iter().map(|(name, amount)| (&**name, *amount)).peekable();
    std::iter::from_fn(move || {
        let next =
            standard.next_if(|(name, _)| custom.peek().is_none_or(|(other, _)| name < other));
        next.or_else(|| custom.next())
    })
}

impl AddAssign<&Quantities> for Quantities {
    #[inline]
    fn add_assign(&mut self, other: &Quantities) {
        // Neither is negative, so a sum that overflows has its sign bit set.
        let add = |mine: i64, theirs| {
            let sum = mine.wrapping_add(theirs);
            (sum | (sum >> 63)) & i64::MAX
        };
        self.standard = combine(self.standard, other.standard, add);
        if other.custom.is_some() {
            self.combine_custom(other, Scalar::add);
        }
    }
}

impl SubAssign<&Quantities> for Quantities {
    #[inline]
    fn sub_assign(&mut self, other: &Quantities) {
        let subtract = |mine: i64, theirs: i64| (mine - theirs) & !((mine - theirs) >> 63);
        self.standard = combine(self.standard, other.standard, subtract);
        if other.custom.is_some() {
            self.combine_custom(other, Scalar::sub);
        }
    }
}

impl Add<&Quantities> for &Quantities {
    type Output = Quantities;
    #[inline]
    fn add(self, other: &Quantities) -> Quantities {
        let mut sum = self.clone();
        sum += other;
        sum
    }
}

impl Sub<&Quantities> for &Quantities {
    type Output = Quantities;
    #[inline]
    fn sub(self, other: &Quantities) -> Quantities {
        let mut difference = self.clone();
        difference -= other;
        difference
    }
}

/// What is left of each limit; it stops at zero and stays a limit.
impl SubAssign<&Quantities> for Limits {
    #[inline]
    fn sub_assign(&mut self, used: &Quantities) {
        self.subtract_standard(used.standard);
        for (name, amount) in used.custom() {
            if let Some(limit) = self.get(name) {
                self.set(name, limit - *amount);
            }
        }
    }
}

fn write_amounts<'a>(
    formatter: &mut fmt::Formatter<'_>,
    amounts: impl Iterator<Item = (&'a str, Scalar)>,
) -> fmt::Result {
    amounts.enumerate().try_for_each(|(index, (name, amount))| {
        write!(formatter, "{}{name}:{amount}", if index == 0 { "" } else { ";" })
    })
}

impl fmt::Display for Quantities {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_amounts(formatter, self.iter())
    }
}

impl fmt::Display for Limits {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_amounts(formatter, self.iter())
    }
}

impl fmt::Debug for Quantities {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "`{self}`")
    }
}

impl fmt::Debug for Limits {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "`{self}`")
    }
}
