//! Held offers in the order in which they are tried, in blocks that a search can skip whole.

use std::cmp::Reverse;

use super::need::Amounts;
use super::settings::HostMode;
use crate::engine::Time;
use crate::record::AgentId;

const MOST_IN_A_BLOCK: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    pub mode: HostMode,
    pub unavailable_from: Reverse<Time>,
    /// The values of the `offer_order` keys.
    pub keys: [i64; 5],
    pub arrival: u64,
}

/// What a search asks of an offer; of a block, the most that any of its offers has.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bounds {
    pub firm: Amounts,
    pub any: Amounts,
    /// Higher for an offer that was indexed later.
    pub stamp: u64,
}

impl Bounds {
    fn greatest(self, other: Self) -> Self {
        Self {
            firm: self.firm.greatest(other.firm),
            any: self.any.greatest(other.any),
            stamp: self.stamp.max(other.stamp),
        }
    }
}

struct Item {
    rank: Rank,
    agent: AgentId,
    bounds: Bounds,
}

struct Block {
    /// No lower than its items' ranks, and lower than those of the next block.
    last: Rank,
    /// `None` after a removal, until a search needs it.
    bounds: Option<Bounds>,
    items: Vec<Item>,
}

#[derive(Default)]
pub struct OfferIndex {
    blocks: Vec<Block>,
    /// The stamp of the next offer.
    pub next_stamp: u64,
}

impl OfferIndex {
    pub fn insert(&mut self, rank: Rank, agent: AgentId, firm: Amounts, any: Amounts) {
        let stamp = self.next_stamp;
        self.next_stamp += 1;
        if self.blocks.is_empty() {
            self.blocks.push(Block { last: rank, bounds: None, items: Vec::new() });
        }
        let index = self.block_of(rank);
        let block = &mut self.blocks[index];
        let bounds = Bounds { firm, any, stamp };
        let place = block.items.partition_point(|item| item.rank < rank);
        block.items.insert(place, Item { rank, agent, bounds });
        block.last = block.last.max(rank);
        block.bounds = block.bounds.map(|others| others.greatest(bounds));
        if block.items.len() > MOST_IN_A_BLOCK {
            let items = block.items.split_off(MOST_IN_A_BLOCK / 2);
            let last =
                std::mem::replace(&mut block.last, block.items[MOST_IN_A_BLOCK / 2 - 1].rank);
            block.bounds = None;
            self.blocks.insert(index + 1, Block { last, bounds: None, items });
        }
    }

    /// Removes an offer that is in the index.
    pub fn remove(&mut self, rank: Rank) {
        let index = self.block_of(rank);
        let block = &mut self.blocks[index];
        block.items.remove(block.items.partition_point(|item| item.rank < rank));
        block.bounds = None;
        if block.items.is_empty() {
            self.blocks.remove(index);
        }
    }

    fn block_of(&self, rank: Rank) -> usize {
        let index = self.blocks.partition_point(|block| block.last < rank);
        index.min(self.blocks.len() - 1)
    }

    /// The agents and stamps of the offers that pass a test, in order. What passes the test must
    /// pass it with greater bounds too.
    pub fn search(
        &mut self,
        test: impl Fn(&Bounds) -> bool + Copy,
    ) -> impl Iterator<Item = (AgentId, u64)> {
        let likely = self.blocks.iter_mut().filter_map(move |block| {
            let items = &block.items;
            let greatest = || {
                let all = items.iter().map(|item| item.bounds);
                all.fold(Bounds::default(), Bounds::greatest)
            };
            test(block.bounds.get_or_insert_with(greatest)).then_some(items)
        });
        likely
            .flatten()
            .filter(move |item| test(&item.bounds))
            .map(|item| (item.agent, item.bounds.stamp))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::engine::Stream;

    #[test]
    fn a_search_finds_what_a_walk_over_a_sorted_map_does() {
        let random = &mut Stream::new(1, &["offer_index"]);
        let amounts = |random: &mut Stream| Amounts([0; 5].map(|_| random.below(100) as i64));
        let (mut offer_index, mut plain) = (OfferIndex::default(), BTreeMap::new());
        for arrival in 0..3000 {
            let rank = Rank {
                mode: HostMode::None,
                unavailable_from: Reverse(Time::NEVER),
                keys: [random.below(20) as i64, 0, 0, 0, 0],
                arrival,
            };
            let (agent, room) = (AgentId::from_index(arrival as usize), amounts(random));
            offer_index.insert(rank, agent, room, room);
            plain.insert(rank, (agent, room));
            // It grows to several blocks, and then shrinks to nothing.
            for _ in 0..random.below(if arrival < 1200 { 2 } else { 5 }) {
                let gone = plain.keys().nth(random.below(plain.len() as u64) as usize);
                if let Some(&gone) = gone {
                    plain.remove(&gone);
                    offer_index.remove(gone);
                }
            }
            if arrival % 10 == 0 {
                let need = amounts(random);
                let found = offer_index.search(|bounds| bounds.firm.covers(&need));
                let expected = plain.values().filter(|(_, room)| room.covers(&need));
                assert!(found.map(|found| found.0).eq(expected.map(|item| item.0)));
            }
        }
    }
}
