//! The entries of a collection that are not held inline: a sorted list and its summary.

use std::cmp::Ordering;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::cache::{Cache, LONGEST_LIST};
use super::entry::Item;
use super::{Quantities, Scalar, Standard, Traits};

#[derive(Clone, Debug, Default)]
pub(super) struct Items {
    list: SmallVec<[Item; 3]>,
    /// Those that any item has, and those that each has.
    traits: Traits,
    common_traits: Traits,
    /// The scalars among the items by name, whatever their reservations and tenure. The sums of
    /// the standard ones may be negative.
    sums: Quantities,
    /// Whether `cpus`, `disk`, `gpus` or `mem` is among the ranges and sets.
    has_discrete_standard: bool,
    hash: u64,
}

/// What makes one list from another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Change<L> {
    Add(L),
    Subtract(L),
    /// Keeps the items that have one of these traits.
    Only(Traits),
    /// Keeps the items that have none of them.
    Without(Traits),
}

impl<L> Change<L> {
    #[inline(always)]
    fn map<'a, M>(&'a self, convert: impl FnOnce(&'a L) -> M) -> Change<M> {
        match self {
            Self::Add(other) => Change::Add(convert(other)),
            Self::Subtract(other) => Change::Subtract(convert(other)),
            Self::Only(traits) => Change::Only(*traits),
            Self::Without(traits) => Change::Without(*traits),
        }
    }
}

type SharedItems = Arc<Items>;

impl Items {
    /// The items must be in canonical order.
    pub fn from_sorted(items: impl Iterator<Item = Item>) -> Self {
        let mut items = Self { list: items.collect(), ..Self::default() };
        items.summarise();
        items
    }

    #[inline]
    pub fn list(&self) -> &[Item] {
        &self.list
    }

    #[inline]
    pub fn traits(&self) -> Traits {
        self.traits
    }

    #[inline]
    pub fn common_traits(&self) -> Traits {
        self.common_traits
    }

    #[inline]
    pub fn standard(&self) -> Standard {
        self.sums.standard
    }

    #[inline]
    pub fn sums(&self) -> &Quantities {
        &self.sums
    }

    #[inline]
    pub fn has_discrete_standard(&self) -> bool {
        self.has_discrete_standard
    }

    /// The list after a change, unless that is empty.
    #[inline(never)]
    pub fn changed(self: &Arc<Self>, change: Change<&SharedItems>) -> Option<SharedItems> {
        type Results = Cache<(SharedItems, Change<SharedItems>), Option<SharedItems>>;
        thread_local!(static RESULTS: Results = const { Cache::new() });
        let other_length = match change {
            Change::Add(other) | Change::Subtract(other) => other.list.len(),
            Change::Only(_) | Change::Without(_) => 0,
        };
        if self.list.len().max(other_length) > LONGEST_LIST {
            return self.apply(change);
        }
        RESULTS.with(|results| {
            results.get_or_insert(
                (self, change),
                |(items, earlier)| items == self && earlier.map(|other| other) == change,
                || ((self.clone(), change.map(|other| Arc::clone(other))), self.apply(change)),
            )
        })
    }

    fn apply(&self, change: Change<&SharedItems>) -> Option<SharedItems> {
        let mut items = Self { list: self.list.clone(), ..Self::default() };
        match change {
            Change::Add(other) => items.insert_all(&other.list),
            Change::Subtract(other) => items.remove_all(&other.list),
            Change::Only(traits) => items.list.retain(|item| item.traits().any(traits)),
            Change::Without(traits) => items.list.retain(|item| !item.traits().any(traits)),
        }
        items.summarise();
        (!items.list.is_empty()).then(|| Arc::new(items))
    }

    /// The items, with each shared volume once however many copies there are.
    pub fn distinct(&self) -> impl Iterator<Item = &Item> {
        let mut previous = None;
        self.list.iter().filter(move |&item| {
            let before = previous.replace(item);
            !(item.key.identity.shared && before == Some(item))
        })
    }

    pub fn add(&mut self, item: Item) {
        self.insert_all(&[item]);
        self.summarise();
    }

    fn insert_all(&mut self, others: &[Item]) {
        for other in others {
            match self.position(other) {
                Ok(index) if !other.is_volume() => self.list[index].value.add(&other.value),
                Ok(index) | Err(index) => self.list.insert(index, other.clone()),
            }
        }
        self.list.retain(|item| !item.value.is_empty());
    }

    fn remove_all(&mut self, others: &[Item]) {
        for other in others {
            let Ok(index) = self.position(other) else {
                continue;
            };
            let value = &mut self.list[index].value;
            if *value != other.value {
                value.subtract(&other.value);
                if !value.is_empty() {
                    continue;
                }
            }
            self.list.remove(index);
        }
    }

    /// Both lists are in order, so one pass pairs them, and uses up each volume once.
    pub fn contains(&self, others: &[Item]) -> bool {
        let mut mine = self.list.iter();
        others.iter().all(|other| {
            let paired = mine.find_map(|item| match item.order(other) {
                Ordering::Less => None,
                Ordering::Equal => Some(item.value.contains(&other.value)),
                Ordering::Greater => Some(false),
            });
            paired == Some(true)
        })
    }

    pub fn overlaps(&self, others: &[Item]) -> bool {
        others.iter().any(|other| {
            self.position(other).is_ok_and(|index| self.list[index].value.overlaps(&other.value))
        })
    }

    fn position(&self, wanted: &Item) -> Result<usize, usize> {
        let index = self.list.partition_point(|item| item.order(wanted).is_lt());
        let is_there = self.list.get(index).is_some_and(|item| item.order(wanted).is_eq());
        if is_there { Ok(index) } else { Err(index) }
    }

    fn summarise(&mut self) {
        let (mut traits, mut sums) = (Traits::NONE, Quantities::default());
        for item in self.distinct() {
            traits = traits | item.traits();
            match (item.value.as_scalar(), item.key.slot) {
                (Some(amount), Some(slot)) => {
                    sums.standard[slot] = (Scalar(sums.standard[slot]) + amount).milli();
                }
                (Some(amount), None) => sums.set(item.name(), sums.get(item.name()) + amount),
                (None, _) => {}
            }
        }
        self.common_traits = self.list.iter().fold(traits, |common, item| common & item.traits());
        self.has_discrete_standard = self
            .list
            .iter()
            .any(|item| item.key.slot.is_some() && item.value.as_scalar().is_none());
        (self.traits, self.sums) = (traits, sums);
        self.hash = FxBuildHasher.hash_one(&self.list);
    }
}

impl PartialEq for Items {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.hash == other.hash && self.list == other.list
    }
}

impl Eq for Items {}

impl Hash for Items {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash);
    }
}
