//! Finds the agents that have room for a request, without looking at the others.

/// Thousandths of the four standard resources.
pub type Amounts = [i64; 4];

/// Less than any request, even an empty one.
pub const NO_ROOM: Amounts = [-1; 4];

/// A complete binary tree over the agents, each node with the most of each resource below it.
#[derive(Default)]
pub struct RoomIndex {
    /// The root is at 1, and the leaves fill the second half.
    nodes: Vec<Amounts>,
}

impl RoomIndex {
    pub fn new(agents: usize) -> Self {
        Self { nodes: vec![NO_ROOM; 2 * agents.next_power_of_two()] }
    }

    pub fn set(&mut self, agent: usize, room: Amounts) {
        let (mut node, mut most) = (self.nodes.len() / 2 + agent, room);
        while node > 0 && self.nodes[node] != most {
            self.nodes[node] = most;
            let sibling = self.nodes[node ^ 1];
            most = std::array::from_fn(|slot| most[slot].max(sibling[slot]));
            node /= 2;
        }
    }

    /// The agents with at least these amounts, in their order.
    pub fn with_room(&self, wanted: Amounts) -> impl Iterator<Item = usize> {
        let mut node = 1;
        std::iter::from_fn(move || {
            let leaves = self.nodes.len() / 2;
            while node > 0 {
                let (visited, most) = (node, self.nodes[node]);
                let has_room = (0..4).all(|slot| most[slot] >= wanted[slot]);
                if has_room && visited < leaves {
                    node *= 2;
                    continue;
                }
                // The next subtree is the right sibling of the nearest left child on the way up.
                node >>= node.trailing_ones();
                node += usize::from(node > 0);
                if has_room {
                    return Some(visited - leaves);
                }
            }
            None
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::Stream;

    #[test]
    fn it_finds_what_a_scan_finds() {
        let mut draws = Stream::new(1, &["index"]);
        for count in [0, 1, 2, 3, 8, 13] {
            let (mut index, mut rooms) = (RoomIndex::new(count), vec![NO_ROOM; count]);
            for _ in 0..count * 20 {
                let agent = draws.below(count as u64) as usize;
                rooms[agent] = std::array::from_fn(|_| draws.below(6) as i64 - 1);
                index.set(agent, rooms[agent]);
                let wanted: Amounts = std::array::from_fn(|_| draws.below(3) as i64);
                let has_room = |&agent: &usize| (0..4).all(|at| rooms[agent][at] >= wanted[at]);
                assert!(index.with_room(wanted).eq((0..count).filter(has_room)));
            }
            assert_eq!(RoomIndex::new(count).with_room([0; 4]).next(), None);
        }
    }
}
