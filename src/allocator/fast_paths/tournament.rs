//! Finding the client that is first in DRF order: by a scan among few, and by a tournament tree
//! among many. Neither takes a branch that is hard to predict, as keeping a sorted list would.

use crate::allocator::client_set::FirstClients;
use crate::allocator::ids::ClientId;
use crate::allocator::level::SortKey;
use crate::resources::{Quantities, Resources, ShareDivisor};

/// Entries are indexed by their clients' ids, which must be below this.
const IDS: usize = 128;

/// Up to this many entries, a scan is quicker than the tree.
const FEW: u32 = 20;

/// The tree is slow to search when more than this many clients have refused an agent.
const MOST_BLOCKED: u32 = 12;

const NOBODY: u128 = u128::MAX;

#[derive(Default)]
pub(super) struct Entry {
    pub held: Quantities,
    pub grants: u64,
    weight: f64,
    /// The client's rank by name times `IDS`, plus its id, so that the least key names its client.
    tie_break: usize,
}

impl Entry {
    pub fn new(id: ClientId, rank: usize, (held, grants): (Quantities, u64), weight: f64) -> Self {
        Self { held, grants, weight, tie_break: rank * IDS + id.index() }
    }

    #[inline(always)]
    fn key(&self, divisor: &ShareDivisor) -> u128 {
        let share = divisor.share(&self.held);
        let share = if self.weight == 1.0 { share } else { share / self.weight };
        SortKey::new((share, self.grants), self.tie_break).key()
    }
}

pub(super) enum First {
    Is(ClientId),
    AllRefused,
    TooManyRefused,
}

pub(super) struct Tournament {
    members: FirstClients,
    entries: [Entry; IDS],
    /// From `IDS` on, each entry's key. In the tree, key `n` is the lesser of `2n` and `2n + 1`.
    keys: [u128; 2 * IDS],
}

impl Default for Tournament {
    fn default() -> Self {
        let entries = std::array::from_fn(|_| Entry::default());
        Self { members: FirstClients::default(), entries, keys: [NOBODY; 2 * IDS] }
    }
}

#[inline(always)]
fn owner(key: u128) -> ClientId {
    ClientId((key as usize % IDS) as u32)
}

impl Tournament {
    pub fn clear(&mut self) {
        self.members = FirstClients::default();
    }

    pub fn enter(&mut self, id: ClientId, entry: Entry, divisor: &ShareDivisor) {
        self.members.insert(id);
        self.keys[IDS + id.index()] = entry.key(divisor);
        self.entries[id.index()] = entry;
    }

    pub fn entry(&self, id: ClientId) -> &Entry {
        &self.entries[id.index()]
    }

    /// Builds the tree if there are too many entries for a scan, and says whether it did.
    pub fn close(&mut self) -> bool {
        let count = self.members.len();
        if count <= FEW && count == self.members.low_word().count_ones() {
            return false;
        }
        for id in (0..IDS).filter(|id| !self.members.contains(ClientId(*id as u32))) {
            self.keys[IDS + id] = NOBODY;
        }
        (1..IDS).rev().for_each(|at| self.keys[at] = self.keys[2 * at].min(self.keys[2 * at + 1]));
        true
    }

    #[inline(always)]
    pub fn first<const USES_TREE: bool>(&self, blocked: FirstClients) -> First {
        if !USES_TREE {
            let mut open = self.members.low_word() & !blocked.low_word();
            if open == 0 {
                return First::AllRefused;
            }
            let key_of_first = |set: u64| self.keys[IDS + set.trailing_zeros() as usize];
            let mut least = key_of_first(open);
            open &= open - 1;
            while open != 0 {
                least = least.min(key_of_first(open));
                open &= open - 1;
            }
            return First::Is(owner(least));
        }
        if !blocked.contains(owner(self.keys[1])) {
            return First::Is(owner(self.keys[1]));
        }
        if blocked.len() > MOST_BLOCKED {
            return First::TooManyRefused;
        }
        match self.least_below(1, &blocked) {
            NOBODY => First::AllRefused,
            least => First::Is(owner(least)),
        }
    }

    fn least_below(&self, at: usize, blocked: &FirstClients) -> u128 {
        match self.keys[at] {
            key if key == NOBODY || !blocked.contains(owner(key)) => key,
            _ if at >= IDS => NOBODY,
            _ => self.least_below(2 * at, blocked).min(self.least_below(2 * at + 1, blocked)),
        }
    }

    #[inline(always)]
    pub fn grant<const USES_TREE: bool>(
        &mut self,
        id: ClientId,
        offer: &Resources,
        divisor: &ShareDivisor,
    ) {
        let entry = &mut self.entries[id.index() % IDS];
        entry.held.add_plain_part(offer);
        entry.grants += 1;
        let (mut at, mut key) = (IDS + id.index() % IDS, entry.key(divisor));
        self.keys[at] = key;
        if USES_TREE {
            for _ in 0..IDS.ilog2() {
                key = std::hint::select_unpredictable(
                    key < self.keys[at ^ 1],
                    key,
                    self.keys[at ^ 1],
                );
                at /= 2;
                self.keys[at] = key;
            }
        }
    }
}
