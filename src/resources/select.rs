//! Parts of a collection, and the same collection under other reservations or tenure.

use std::sync::Arc;

use super::collection::Question;
use super::entry::{Identity, Item};
use super::items::{Change, Items};
use super::{
    Entry, Limits, Reservation, Resources, STANDARD, Scalar, Tenure, Traits, Value, combine,
    reaches,
};

impl Resources {
    /// The entries that pass a test.
    #[must_use]
    pub fn filter(&self, test: impl Fn(&Entry<'_>) -> bool) -> Self {
        let mut kept = self.keep(true, |item| test(&item.view()));
        for slot in 0..STANDARD.len() {
            if self.inline[slot] != 0 && !test(&self.inline_entry(slot)) {
                kept.inline[slot] = 0;
            }
        }
        kept
    }

    /// What cannot be taken back.
    #[must_use]
    #[inline]
    pub fn firm(&self) -> Self {
        self.without(Traits::REVOCABLE | Traits::SLACK)
    }

    /// What can be taken back: usage slack and allocation slack.
    #[must_use]
    #[inline]
    pub fn revocable(&self) -> Self {
        self.only(Traits::REVOCABLE | Traits::SLACK)
    }

    /// Allocation slack alone.
    #[must_use]
    #[inline]
    pub fn slack(&self) -> Self {
        self.only(Traits::SLACK)
    }

    /// What is reserved for any role.
    #[must_use]
    #[inline]
    pub fn reserved(&self) -> Self {
        self.only(Traits::RESERVED)
    }

    /// What is reserved for no role.
    #[must_use]
    #[inline]
    pub fn unreserved(&self) -> Self {
        self.without(Traits::RESERVED)
    }

    /// Persistent volumes, shared or not.
    #[must_use]
    #[inline]
    pub fn volumes(&self) -> Self {
        self.only(Traits::VOLUME)
    }

    /// Shared volumes.
    #[must_use]
    #[inline]
    pub fn shared(&self) -> Self {
        self.only(Traits::SHARED)
    }

    /// What is unreserved, or reserved for this role or one above it.
    #[must_use]
    pub fn allocatable_to(&self, role: &str) -> Self {
        self.keep(true, |item| item.is_allocatable_to(role))
    }

    /// This request without what it asks of an agent's ranges and sets, such as ports.
    pub(crate) fn scalar_part(&self, total: &Self) -> Self {
        if self.is_plain() {
            return self.clone();
        }
        let is_discrete = |name: &str| {
            total.items().iter().any(|item| item.name() == name && item.value.as_scalar().is_none())
        };
        let work_out = || Some(self.filter(|wanted| !is_discrete(wanted.name)));
        self.cached((Question::ScalarPart, total), work_out).unwrap_or_default()
    }

    /// The same with every entry of this tenure.
    #[must_use]
    pub fn with_tenure(&self, tenure: Tenure) -> Self {
        let relabel = || Some(self.relabel(|identity| identity.tenure = tenure));
        self.cached((Question::WithTenure(tenure), &Self::NONE), relabel).unwrap_or_default()
    }

    /// The same with one more reservation on each entry's stack.
    #[must_use]
    pub fn reserve(&self, reservation: Reservation) -> Self {
        self.relabel(|identity| identity.reservations.push(reservation.clone()))
    }

    /// The same with its `disk` as a persistent volume of this id.
    #[must_use]
    pub fn into_volume(self, id: &str, shared: bool) -> Self {
        self.relabel(|identity| {
            if identity.name == "disk" {
                (identity.volume, identity.shared) = (Some(id.into()), shared);
            }
        })
    }

    /// The same amounts as firm resources, without reservations and volumes.
    pub(crate) fn stripped(&self) -> Self {
        if self.is_plain() {
            return self.clone();
        }
        self.relabel(|identity| *identity = Identity::named(&identity.name))
    }

    /// The entries that have none of these traits.
    #[inline]
    pub(crate) fn without(&self, traits: Traits) -> Self {
        let rest = match &self.rest {
            Some(rest) if rest.common_traits().any(traits) => None,
            Some(rest) if rest.traits().any(traits) => rest.changed(Change::Without(traits)),
            rest => rest.clone(),
        };
        Self { inline: self.inline, rest }
    }

    /// The entries that have one of these traits.
    #[inline]
    pub(crate) fn only(&self, traits: Traits) -> Self {
        let rest = match &self.rest {
            Some(rest) if rest.common_traits().any(traits) => Some(rest.clone()),
            Some(rest) if rest.traits().any(traits) => rest.changed(Change::Only(traits)),
            _ => None,
        };
        Self { inline: [0; 4], rest }
    }

    /// Cuts each unreserved firm scalar down to its limit, and says whether any was cut.
    #[inline(always)]
    pub(crate) fn chop(&mut self, limits: &Limits) -> bool {
        let before = self.inline;
        self.inline = combine(before, limits.standard, i64::min);
        let custom_cut = limits.custom.is_some()
            && self.traits().any(Traits::CUSTOM)
            && self.chop_custom(limits);
        custom_cut || !reaches(limits.standard, before)
    }

    #[inline(never)]
    fn chop_custom(&mut self, limits: &Limits) -> bool {
        let mut excess = Self::default();
        for item in self.items().iter().filter(|item| item.traits() == Traits::CUSTOM) {
            if let Some(limit) = limits.get(item.name()) {
                let over = (item.value.measure() - limit).max(Scalar::ZERO);
                excess.push(item.with_value(Value::Scalar(over)));
            }
        }
        *self -= &excess;
        !excess.is_empty()
    }

    /// Shares the list when every item passes.
    pub(super) fn keep(&self, inline: bool, test: impl Fn(&Item) -> bool) -> Self {
        let items = self.items();
        let rest = match items.iter().filter(|item| test(item)).count() {
            0 => None,
            count if count == items.len() => self.rest.clone(),
            _ => {
                Some(Arc::new(Items::from_sorted(items.iter().filter(|item| test(item)).cloned())))
            }
        };
        Self { inline: if inline { self.inline } else { [0; 4] }, rest }
    }

    pub(super) fn relabel(&self, change: impl Fn(&mut Identity)) -> Self {
        let inline = STANDARD.iter().zip(self.inline).filter(|(_, milli)| *milli != 0);
        let inline =
            inline.map(|(name, milli)| (Identity::named(name), Value::Scalar(Scalar(milli))));
        let rest = self.items().iter().map(|item| (item.key.identity.clone(), item.value.clone()));
        let mut changed = Self::default();
        for (mut identity, value) in inline.chain(rest) {
            change(&mut identity);
            changed.push(Item::new(identity, value));
        }
        changed
    }
}
