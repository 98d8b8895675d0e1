//! A collection of resources, and its arithmetic.

use std::fmt;
use std::ops::{Add, AddAssign, Sub, SubAssign};
use std::sync::Arc;

use super::cache::{Cache, LONGEST_LIST};
use super::entry::{Identity, Item};
use super::items::{Change, Items};
use super::quantities::Custom;
use super::{
    Entry, Limits, Quantities, Revocable, STANDARD, Scalar, Standard, Tenure, Traits, Value,
    all_zero, combine, reaches, standard_slot,
};

/// What an agent has, an offer holds or a task takes.
///
/// It parses from Mesos's text, such as `cpus:4;mem:8GiB;cpus(prod):2;ports:[31000-32000]`, and
/// prints in a canonical form. Subtracting too much of an entry removes it. Unreserved firm
/// `cpus`, `mem`, `disk` and `gpus` need no heap, and a clone never allocates.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Resources {
    pub(super) inline: Standard,
    /// Never an empty list.
    pub(super) rest: Option<Arc<Items>>,
}

impl Resources {
    /// Nothing at all.
    pub const NONE: Self = Self { inline: [0; 4], rest: None };

    /// Whether there is nothing at all.
    #[inline]
    pub fn is_empty(&self) -> bool {
        all_zero(self.inline) && self.rest.is_none()
    }

    /// Whether it holds only unreserved firm `cpus`, `mem`, `disk` and `gpus`.
    #[inline]
    pub(crate) fn is_plain(&self) -> bool {
        self.rest.is_none()
    }

    /// The thousandths of `cpus`, `disk`, `gpus` and `mem`, if it is plain.
    #[inline]
    pub(crate) fn plain_amounts(&self) -> Option<[i64; 4]> {
        self.is_plain().then_some(self.inline)
    }

    /// The thousandths of its unreserved firm `cpus`, `disk`, `gpus` and `mem`.
    #[inline]
    pub(crate) fn standard_amounts(&self) -> [i64; 4] {
        self.inline
    }

    /// Whether every entry of `other` fits in the entry of the same kind here. Reserved and
    /// unreserved amounts do not add up for this.
    #[inline(always)]
    pub fn contains(&self, other: &Self) -> bool {
        reaches(self.inline, other.inline)
            && match (&self.rest, &other.rest) {
                (_, None) => true,
                (None, Some(_)) => false,
                (Some(mine), Some(theirs)) => {
                    Arc::ptr_eq(mine, theirs) || mine.contains(theirs.list())
                }
            }
    }

    /// The same as `==`, but quicker where the two mostly are.
    #[inline(always)]
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        let address = |resources: &Self| resources.rest.as_ref().map(Arc::as_ptr);
        all_zero(combine(self.inline, other.inline, |mine, theirs| mine ^ theirs))
            && (address(self) == address(other) || self.rest == other.rest)
    }

    /// Whether subtracting `other` would change anything.
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        !all_zero(combine(self.inline, other.inline, |mine, theirs| mine.min(theirs).max(0)))
            || self.rest.as_ref().is_some_and(|rest| rest.overlaps(other.items()))
    }

    /// The sum of all scalars of this name, reserved or not and of any tenure.
    #[inline(always)]
    pub fn scalar(&self, name: &str) -> Scalar {
        match standard_slot(name) {
            Some(slot) => Scalar(self.standard()[slot]),
            None => self.quantities().get(name),
        }
    }

    /// Sets the unreserved firm scalar of this name. A negative amount is kept, and
    /// [`validate`](Self::validate) then refuses it.
    pub fn set_scalar(&mut self, name: &str, amount: Scalar) {
        if let Some(slot) = standard_slot(name) {
            self.inline[slot] = amount.0;
            return;
        }
        let item = Item::new(Identity::named(name), Value::Scalar(amount));
        *self = self.keep(true, |other| other.order(&item).is_ne());
        self.push(item);
    }

    /// The scalars by name, without reservations or tenure. A shared volume counts once.
    #[inline(always)]
    pub fn quantities(&self) -> Quantities {
        let at_least_zero = |milli: i64| milli & !(milli >> 63);
        Quantities {
            standard: self.standard().map(at_least_zero),
            custom: self.rest.as_ref().and_then(|rest| rest.sums().custom.clone()),
        }
    }

    /// The scalars that quota governs: those that are unreserved and firm.
    #[inline(always)]
    pub(crate) fn plain_quantities(&self) -> Quantities {
        let custom = match &self.rest {
            Some(rest) if rest.traits().any(Traits::CUSTOM) => plain_custom(rest),
            _ => None,
        };
        Quantities { standard: self.inline, custom }
    }

    /// The scalars that have one of these traits.
    #[inline]
    pub(crate) fn quantities_with(&self, traits: Traits) -> Quantities {
        match &self.rest {
            Some(rest) if rest.common_traits().any(traits) => rest.sums().clone(),
            Some(rest) if rest.traits().any(traits) => self.only(traits).quantities(),
            _ => Quantities::default(),
        }
    }

    /// The union of all ranges of this name, as ascending inclusive intervals.
    pub fn ranges(&self, name: &str) -> Vec<(u64, u64)> {
        let mut union = Value::ranges(Vec::new());
        for item in self.items().iter().filter(|item| item.name() == name) {
            union.add(&item.value);
        }
        match union {
            Value::Ranges(intervals) => intervals.to_vec(),
            _ => Vec::new(),
        }
    }

    /// The entries, in canonical order. A shared volume comes once for each copy.
    pub fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        self.in_order().map(|place| match place {
            Place::Inline(slot) => self.inline_entry(slot),
            Place::Rest(item) => item.view(),
        })
    }

    /// Whether its entries together reach each amount, with ranges and sets counted.
    #[inline(always)]
    pub(crate) fn covers(&self, wanted: &Quantities) -> bool {
        match &self.rest {
            None => reaches(self.inline, wanted.standard) && wanted.custom.is_none(),
            Some(rest) if wanted.custom.is_none() && !rest.has_discrete_standard() => {
                reaches(self.standard(), wanted.standard)
            }
            Some(_) => self.covers_by_name(wanted),
        }
    }

    #[inline(never)]
    fn covers_by_name(&self, wanted: &Quantities) -> bool {
        wanted.iter().all(|(name, amount)| {
            let inline = Scalar(standard_slot(name).map_or(0, |slot| self.inline[slot]));
            let items = self.rest.iter().flat_map(|rest| rest.distinct());
            let named = items.filter(|item| item.name() == name);
            named.fold(inline, |sum, item| sum + item.value.measure()) >= amount
        })
    }

    #[inline]
    pub(crate) fn traits(&self) -> Traits {
        self.rest.as_ref().map_or(Traits::NONE, |rest| rest.traits())
    }

    #[inline]
    pub(super) fn items(&self) -> &[Item] {
        self.rest.as_ref().map_or(&[], |rest| rest.list())
    }

    #[inline]
    fn standard(&self) -> Standard {
        match &self.rest {
            None => self.inline,
            Some(rest) if all_zero(rest.standard()) => self.inline,
            Some(rest) => combine(self.inline, rest.standard(), i64::saturating_add),
        }
    }

    pub(super) fn inline_entry(&self, slot: usize) -> Entry<'static> {
        Entry {
            name: STANDARD[slot],
            value: Value::Scalar(Scalar(self.inline[slot])),
            reservations: &[],
            volume: None,
            tenure: Tenure::Firm,
            shared: false,
        }
    }

    fn in_order(&self) -> impl Iterator<Item = Place<'_>> {
        let mut slots = (0..STANDARD.len()).filter(|&slot| self.inline[slot] != 0).peekable();
        let mut items = self.items().iter().peekable();
        std::iter::from_fn(move || {
            let is_next =
                |slot: &usize| items.peek().is_none_or(|item| STANDARD[*slot] <= &*item.key.text);
            slots.next_if(is_next).map(Place::Inline).or_else(|| items.next().map(Place::Rest))
        })
    }

    /// Adds one entry.
    pub(super) fn push(&mut self, item: Item) {
        if let Some((slot, amount)) = item.inline() {
            self.inline[slot] = self.inline[slot].saturating_add(amount.0);
        } else if !item.value.is_empty() {
            Arc::make_mut(self.rest.get_or_insert_default()).add(item);
            self.rest.take_if(|rest| rest.list().is_empty());
        }
    }

    #[inline(never)]
    fn add_rest(&mut self, theirs: &Arc<Items>) {
        self.rest = match &self.rest {
            None => Some(Arc::clone(theirs)),
            Some(mine) => mine.changed(Change::Add(theirs)),
        };
    }

    #[inline(never)]
    fn subtract_rest(&mut self, theirs: &Arc<Items>) {
        let mine = self.rest.as_ref().filter(|mine| *mine != theirs);
        self.rest = mine.and_then(|mine| mine.changed(Change::Subtract(theirs)));
    }

    /// The answer to a question about these resources and others, which `work_out` gives if it
    /// was not asked lately.
    pub(super) fn cached(
        &self,
        (question, other): (Question, &Self),
        work_out: impl FnOnce() -> Option<Self>,
    ) -> Option<Self> {
        type Answers = Cache<(Resources, Question, Resources), Option<Resources>>;
        thread_local!(static ANSWERS: Answers = const { Cache::new() });
        if self.items().len().max(other.items().len()) > LONGEST_LIST {
            return work_out();
        }
        ANSWERS.with(|answers| {
            answers.get_or_insert(
                (self, question, other),
                |key| key.0.is_same(self) && key.1 == question && key.2.is_same(other),
                || ((self.clone(), question, other.clone()), work_out()),
            )
        })
    }
}

/// The functions whose results are cached.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Question {
    Find(Revocable),
    ScalarPart,
    WithTenure(Tenure),
}

impl Quantities {
    /// Adds [`Resources::plain_quantities`] without building them, to a sum that is bounded by the
    /// cluster.
    #[inline(always)]
    pub(crate) fn add_plain_part(&mut self, resources: &Resources) {
        if let Some(rest) = &resources.rest {
            self.add_plain_custom(rest);
        }
        self.standard = combine(self.standard, resources.inline, i64::wrapping_add);
    }

    #[inline(never)]
    fn add_plain_custom(&mut self, items: &Arc<Items>) {
        if items.traits().any(Traits::CUSTOM) {
            self.add_bounded(&Self { standard: [0; 4], custom: plain_custom(items) });
        }
    }
}

impl Limits {
    /// Subtracts [`Resources::plain_quantities`] without building them.
    #[inline(always)]
    pub(crate) fn subtract_plain_part(&mut self, resources: &Resources) {
        self.subtract_standard(resources.inline);
        if let Some(rest) = resources.rest.as_ref().filter(|_| self.custom.is_some()) {
            *self -= &Quantities { standard: [0; 4], custom: plain_custom(rest) };
        }
    }
}

#[inline(never)]
fn plain_custom(items: &Arc<Items>) -> Custom {
    if items.traits().any(Traits::SPECIAL) {
        items.changed(Change::Without(Traits::SPECIAL))?.sums().custom.clone()
    } else {
        items.sums().custom.clone()
    }
}

enum Place<'a> {
    Inline(usize),
    Rest(&'a Item),
}

impl From<&Quantities> for Resources {
    #[inline]
    fn from(quantities: &Quantities) -> Self {
        let mut resources = Self { inline: quantities.standard, rest: None };
        for (name, amount) in quantities.custom() {
            resources.push(Item::new(Identity::named(name), Value::Scalar(*amount)));
        }
        resources
    }
}

impl AddAssign<&Resources> for Resources {
    #[inline]
    fn add_assign(&mut self, other: &Resources) {
        self.inline = combine(self.inline, other.inline, i64::saturating_add);
        if let Some(theirs) = &other.rest {
            self.add_rest(theirs);
        }
    }
}

impl SubAssign<&Resources> for Resources {
    #[inline]
    fn sub_assign(&mut self, other: &Resources) {
        self.inline =
            combine(self.inline, other.inline, |mine, theirs| mine.wrapping_sub(theirs).max(0));
        if let Some(theirs) = &other.rest {
            self.subtract_rest(theirs);
        }
    }
}

impl Add<&Resources> for Resources {
    type Output = Resources;
    #[inline]
    fn add(mut self, other: &Resources) -> Resources {
        self += other;
        self
    }
}

impl Sub<&Resources> for Resources {
    type Output = Resources;
    #[inline]
    fn sub(mut self, other: &Resources) -> Resources {
        self -= other;
        self
    }
}

impl Add<&Resources> for &Resources {
    type Output = Resources;
    #[inline]
    fn add(self, other: &Resources) -> Resources {
        self.clone() + other
    }
}

impl Sub<&Resources> for &Resources {
    type Output = Resources;
    #[inline]
    fn sub(self, other: &Resources) -> Resources {
        self.clone() - other
    }
}

/// The canonical text, which parses back to the same value. Nothing prints as nothing.
impl fmt::Display for Resources {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, place) in self.in_order().enumerate() {
            formatter.write_str(if index == 0 { "" } else { ";" })?;
            let (key, value) = match place {
                Place::Inline(slot) => (STANDARD[slot], &Value::Scalar(Scalar(self.inline[slot]))),
                Place::Rest(item) => (item.key.text.as_str(), &item.value),
            };
            formatter.write_str(key)?;
            formatter.write_str(":")?;
            value.fmt(formatter)?;
        }
        Ok(())
    }
}

impl fmt::Debug for Resources {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "`{self}`")
    }
}
