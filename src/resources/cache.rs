//! Recent results of work on the entries that are not held inline.
//!
//! The same few reservations, ranges and custom amounts are split and joined millions of times as
//! an agent is offered round. Looking the result up spares building it, and equal results then
//! share one allocation, which makes comparing them quick. A miss only costs time.

use std::cell::RefCell;
use std::hash::{BuildHasher, Hash};

use rustc_hash::FxBuildHasher;

const SLOTS: usize = 1024;

/// Longer lists are not kept, so that the caches stay small whatever an agent holds.
pub(super) const LONGEST_LIST: usize = 8;

/// A direct-mapped cache. Each thread has its own, so that the runs of a sweep share no lock.
pub(super) struct Cache<K, V>(RefCell<Vec<Option<(K, V)>>>);

impl<K, V: Clone> Cache<K, V> {
    pub const fn new() -> Self {
        Self(RefCell::new(Vec::new()))
    }

    /// The value of the key that passes `is_key`, or else the one that `make` gives with its key.
    /// Equal keys must have equal fingerprints.
    #[inline]
    pub fn get_or_insert(
        &self,
        fingerprint: impl Hash,
        is_key: impl FnOnce(&K) -> bool,
        make: impl FnOnce() -> (K, V),
    ) -> V {
        let slot = FxBuildHasher.hash_one(fingerprint) as usize % SLOTS;
        if let Some(Some((key, value))) = self.0.borrow().get(slot)
            && is_key(key)
        {
            return value.clone();
        }
        let (key, value) = make();
        let mut slots = self.0.borrow_mut();
        slots.resize_with(SLOTS, || None);
        slots[slot] = Some((key, value.clone()));
        value
    }
}
