//! What clients hold on one agent.

use smallvec::SmallVec;

use super::ids::ClientId;
use crate::resources::Resources;

/// The two ways of holding resources. Shares do not tell them apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Held {
    Offered,
    Allocated,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Key(u32);

impl Key {
    #[inline]
    fn new(held: Held, client: ClientId) -> Self {
        Self(client.0 << 1 | held as u32)
    }
}

/// What each client has on offer or allocated on one agent. No entry is empty. The keys are in a
/// list of their own, so that a search reads few cache lines.
#[derive(Default)]
pub(super) struct Holdings {
    keys: SmallVec<[Key; 12]>,
    resources: Vec<Resources>,
}

impl Holdings {
    pub fn iter(&self, held: Held) -> impl Iterator<Item = (ClientId, &Resources)> {
        let entries = self.keys.iter().zip(&self.resources);
        let alike = entries.filter(move |(key, _)| key.0 & 1 == held as u32);
        alike.map(|(key, resources)| (ClientId(key.0 >> 1), resources))
    }

    /// Prefetches this struct by reading each of its cache lines. The result means nothing.
    #[inline(always)]
    pub fn touch(&self) -> usize {
        self.keys.len() + self.resources.len()
    }

    /// Prefetches the first few entries. The result means nothing.
    #[inline(always)]
    pub fn touch_entries(&self) -> usize {
        self.resources.iter().take(12).filter(|resources| resources.is_plain()).count()
    }

    /// Makes a new entry, even if the client has one.
    #[inline]
    pub fn push(&mut self, held: Held, client: ClientId, resources: Resources) {
        self.keys.push(Key::new(held, client));
        self.resources.push(resources);
    }

    /// Adds to a client's entry, and counts the entry in `entries` if it is new.
    #[inline]
    pub fn enter(&mut self, held: Held, client: ClientId, resources: Resources, entries: &mut u32) {
        match self.keys.iter().position(|key| *key == Key::new(held, client)) {
            Some(index) => self.resources[index] += &resources,
            None => {
                self.push(held, client, resources);
                *entries += 1;
            }
        }
    }

    /// Takes resources away from a client if it has them all, and says whether it did. `push` may
    /// have left the client several entries, which are merged until one is large enough.
    #[inline]
    pub fn withdraw(
        &mut self,
        held: Held,
        client: ClientId,
        resources: &Resources,
        entries: &mut u32,
    ) -> bool {
        let key = Key::new(held, client);
        while let Some(index) = self.keys.iter().rposition(|other| *other == key) {
            let holding = &mut self.resources[index];
            if !holding.is_same(resources) && holding.contains(resources) {
                *holding -= resources;
                return true;
            }
            let is_all = holding.is_same(resources);
            let earlier = || self.keys[..index].iter().position(|other| *other == key);
            let merges_into = if is_all { None } else { earlier() };
            if !is_all && merges_into.is_none() {
                break;
            }
            self.keys.swap_remove(index);
            let removed = self.resources.swap_remove(index);
            *entries -= 1;
            match merges_into {
                Some(earlier) => self.resources[earlier] += &removed,
                None => return true,
            }
        }
        false
    }
}
