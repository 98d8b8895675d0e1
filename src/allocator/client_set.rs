//! Sets of clients, with a bit for each client.

use std::num::NonZeroU32;

use super::ids::ClientId;

/// A set that can hold only the clients with ids 0 to 127, and so fits in an agent's hot state.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct FirstClients([u64; 2]);

impl FirstClients {
    #[inline(always)]
    pub fn can_hold(client: ClientId) -> bool {
        client.0 < 128
    }

    #[inline(always)]
    pub fn contains(&self, client: ClientId) -> bool {
        let (word, bit) = locate(client);
        self.0.get(word).is_some_and(|word| word & bit != 0)
    }

    /// The set of this client, or the empty set if it cannot be a member.
    #[inline(always)]
    pub fn of(client: ClientId) -> Self {
        let (word, bit) = locate(client);
        Self([0, 1].map(|at| if at == word { bit } else { 0 }))
    }

    #[inline]
    pub fn len(&self) -> u32 {
        self.0[0].count_ones() + self.0[1].count_ones()
    }

    /// A bit for each of the clients 0 to 63.
    #[inline(always)]
    pub fn low_word(&self) -> u64 {
        self.0[0]
    }

    /// Says whether the client can be a member.
    #[inline(always)]
    pub fn insert(&mut self, client: ClientId) -> bool {
        self.add_all(Self::of(client));
        Self::can_hold(client)
    }

    /// Says whether the client can be a member.
    #[inline(always)]
    pub fn remove(&mut self, client: ClientId) -> bool {
        let (word, bit) = locate(client);
        self.0.get_mut(word).map(|word| *word &= !bit).is_some()
    }

    #[inline(always)]
    pub fn add_all(&mut self, other: Self) {
        self.0 = [self.0[0] | other.0[0], self.0[1] | other.0[1]];
    }

    #[inline(always)]
    pub fn is_within(&self, other: &Self) -> bool {
        self.0[0] & !other.0[0] == 0 && self.0[1] & !other.0[1] == 0
    }
}

/// A set of any clients. It needs the heap only for a second client with an id of 128 or more.
#[derive(Default)]
pub(super) struct ClientSet {
    pub first: FirstClients,
    /// One member with an id of 128 or more, kept here to avoid allocating `high`.
    one_high: Option<NonZeroU32>,
    /// How many bits are set in `high`.
    in_high: u32,
    /// The other members' bits, by client id. The first two words, for ids below 128, stay zero.
    high: Box<[u64]>,
}

#[inline(always)]
fn locate(client: ClientId) -> (usize, u64) {
    (client.index() / 64, 1 << (client.0 % 64))
}

impl ClientSet {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.as_first() == Some(FirstClients::default())
    }

    /// This set as `FirstClients`, if all its members have ids below 128.
    #[inline(always)]
    pub fn as_first(&self) -> Option<FirstClients> {
        (self.one_high.is_none() && self.in_high == 0).then_some(self.first)
    }

    #[inline(always)]
    pub fn contains(&self, client: ClientId) -> bool {
        if FirstClients::can_hold(client) {
            return self.first.contains(client);
        }
        let (word, bit) = locate(client);
        self.one_high == NonZeroU32::new(client.0)
            || self.high.get(word).is_some_and(|high| high & bit != 0)
    }

    #[inline(always)]
    pub fn insert(&mut self, client: ClientId) {
        if !self.first.insert(client) && !self.contains(client) {
            self.insert_high(client);
        }
    }

    #[inline]
    fn insert_high(&mut self, client: ClientId) {
        let (word, bit) = locate(client);
        if self.one_high.is_none() && self.high.len() <= word {
            self.one_high = NonZeroU32::new(client.0);
        } else {
            self.grow_high(word + 1);
            self.high[word] |= bit;
            self.in_high += 1;
        }
    }

    /// Grows `high` to at least this many words.
    #[inline]
    fn grow_high(&mut self, words: usize) {
        if self.high.len() < words {
            let mut high = vec![0; words.next_power_of_two().max(16)];
            high[..self.high.len()].copy_from_slice(&self.high);
            self.high = high.into();
        }
    }

    #[inline(always)]
    pub fn remove(&mut self, client: ClientId) {
        let (word, bit) = locate(client);
        if self.first.remove(client) {
            return;
        }
        if self.one_high == NonZeroU32::new(client.0) {
            self.one_high = None;
        } else if let Some(high) = self.high.get_mut(word) {
            self.in_high -= u32::from(*high & bit != 0);
            *high &= !bit;
        }
    }

    #[inline]
    pub fn clear(&mut self) {
        (self.first, self.one_high) = (FirstClients::default(), None);
        if std::mem::take(&mut self.in_high) > 0 {
            self.high.fill(0);
        }
    }

    #[inline(always)]
    pub fn add_all(&mut self, other: &Self) {
        self.first.add_all(other.first);
        if other.as_first().is_none() {
            self.add_high(other);
        }
    }

    fn add_high(&mut self, other: &Self) {
        if other.in_high > 0 {
            self.grow_high(other.high.len());
            self.one_high.take_if(|one_high| other.contains(ClientId(one_high.get())));
            for (mine, theirs) in self.high.iter_mut().zip(&other.high) {
                self.in_high += (theirs & !*mine).count_ones();
                *mine |= theirs;
            }
        }
        if let Some(one_high) = other.one_high {
            self.insert(ClientId(one_high.get()));
        }
    }

    #[inline(always)]
    pub fn is_within(&self, other: &Self) -> bool {
        self.first.is_within(&other.first)
            && (self.as_first().is_some() || self.is_high_within(other))
    }

    fn is_high_within(&self, other: &Self) -> bool {
        let theirs = |word: usize| {
            let one_high = other.one_high.map(|one_high| locate(ClientId(one_high.get())));
            other.high.get(word).unwrap_or(&0)
                | one_high.filter(|(at, _)| *at == word).map_or(0, |(_, bit)| bit)
        };
        self.in_high <= other.in_high + 1
            && self.one_high.is_none_or(|one_high| other.contains(ClientId(one_high.get())))
            && self.high.iter().enumerate().all(|(word, mine)| mine & !theirs(word) == 0)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::engine::Stream;

    #[test]
    fn it_behaves_as_an_ordinary_set() {
        const IDS: [u32; 8] = [0, 64, 127, 128, 129, 511, 512, 5000];
        let mut draws = Stream::new(1, &["sets"]);
        for _ in 0..300 {
            let mut sets = [(); 2].map(|()| (ClientSet::default(), BTreeSet::new()));
            for _ in 0..30 {
                draws.shuffle(&mut sets);
                let [(set, model), (other, other_model)] = &mut sets;
                let id = IDS[draws.below(8) as usize];
                match draws.below(10) {
                    0 => {
                        set.clear();
                        model.clear();
                    }
                    1 | 2 => {
                        set.add_all(other);
                        model.extend(other_model.iter().copied());
                    }
                    3..6 => {
                        set.remove(ClientId(id));
                        model.remove(&id);
                    }
                    _ => {
                        set.insert(ClientId(id));
                        model.insert(id);
                    }
                }
                let members = IDS.into_iter().filter(|id| set.contains(ClientId(*id)));
                assert_eq!(&members.collect::<BTreeSet<_>>(), model);
                assert_eq!(set.is_empty(), model.is_empty());
                assert_eq!(set.is_within(other), model.is_subset(other_model));
            }
        }
    }
}
