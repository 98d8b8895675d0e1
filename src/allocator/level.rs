//! The active children of one node, kept in DRF order.

use super::ids::{ClientId, NodeId};
use super::minimums::Minimums;

const RANK_BITS: u32 = 24;

/// Up to this many members, moving past them one by one is quicker than a binary search.
const FEW: usize = 16;

/// Share, then count of grants, then rank by name, packed so that one comparison orders them.
/// Doubles that are not negative order as their bits do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct SortKey(u64, u64);

impl SortKey {
    #[inline]
    pub fn new((share, grants): (f64, u64), rank: usize) -> Self {
        Self(share.to_bits(), grants << RANK_BITS | rank as u64)
    }

    #[inline]
    fn rank(self) -> usize {
        (self.1 & ((1 << RANK_BITS) - 1)) as usize
    }

    #[inline]
    pub fn key(self) -> u128 {
        u128::from(self.0) << 64 | u128::from(self.1)
    }
}

/// One active child in a level: a role, a role's `.` node, or a client.
#[derive(Clone, Copy, Debug)]
pub(super) struct Member {
    pub node: NodeId,
    /// Where a walk continues: the child if `node` is a role with just one child, or else `node`.
    pub inner: NodeId,
    /// The only active client at or below the node, if there is just one.
    pub sole: Option<ClientId>,
    /// The `min_allocatable` entries that the member's quota limit leaves room for in this stage.
    pub within_limit: Minimums,
}

#[derive(Default)]
pub(super) struct Level {
    /// In the order of their names.
    members: Vec<Member>,
    /// The members in DRF order, from `head` on. A grant mostly moves the first member to near the
    /// end. Advancing `head` then avoids shifting all the others.
    order: Vec<SortKey>,
    head: usize,
}

impl Level {
    /// Replaces the members, which must then be sorted.
    pub fn fill(&mut self, members: impl Iterator<Item = Member>) {
        self.members.clear();
        self.members.extend(members);
        self.order.clear();
        self.order.extend((0..self.members.len()).map(|rank| SortKey::new((0.0, 0), rank)));
        self.head = 0;
    }

    pub fn sort(&mut self, sort_key: impl Fn(NodeId) -> (f64, u64)) {
        let order = &mut self.order[self.head..];
        if order.len() > 1 {
            for own in order.iter_mut() {
                *own = SortKey::new(sort_key(self.members[own.rank()].node), own.rank());
            }
            order.sort_unstable_by_key(|own| own.key());
        }
    }

    /// The members, in the order of their names.
    pub fn members(&self) -> &[Member] {
        &self.members
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.order.len() - self.head
    }

    /// Whether the level was filled with more than one member, so that their order matters.
    #[inline]
    pub fn is_contested(&self) -> bool {
        self.members.len() > 1
    }

    #[inline]
    pub fn get(&self, position: usize) -> Member {
        self.members[self.order[self.head + position].rank()]
    }

    /// The first member from `start` on that passes the test, and its position.
    #[inline(always)]
    pub fn find(&self, start: usize, test: impl Fn(&Member) -> bool) -> Option<(usize, Member)> {
        let keys = self.order[self.head + start..].iter();
        let mut members = keys.map(|own| self.members[own.rank()]).enumerate();
        members.find(|(_, member)| test(member)).map(|(offset, member)| (start + offset, member))
    }

    /// Moves a member to its later position after a grant. The members behind it must be in order.
    #[inline(always)]
    pub fn demote(&mut self, position: usize, sort_key: (f64, u64)) {
        let behind = &mut self.order[self.head + position..];
        let own = SortKey::new(sort_key, behind[0].rank());
        if behind.len() > FEW {
            return self.demote_among_many(position, own);
        }
        let mut index = 0;
        while let Some(&next) = behind.get(index + 1).filter(|next| next.key() < own.key()) {
            behind[index] = next;
            index += 1;
        }
        behind[index] = own;
    }

    #[inline(never)]
    fn demote_among_many(&mut self, position: usize, own: SortKey) {
        let order = &mut self.order[self.head..];
        let is_ahead = |other: &SortKey| other.key() < own.key();
        if !is_ahead(&order[order.len() - 8]) {
            return self.demote_far(position, own);
        }
        // The member belongs near the end. Shift the members before it into its old position, and
        // insert it from the back.
        for index in (0..position).rev() {
            order[index + 1] = order[index];
        }
        self.head += 1;
        self.order.push(own);
        let order = &mut self.order[self.head + position..];
        let mut index = order.len() - 1;
        while index > 0 && !is_ahead(&order[index - 1]) {
            order[index] = order[index - 1];
            index -= 1;
        }
        order[index] = own;
        self.close_gap();
    }

    #[inline(never)]
    fn demote_far(&mut self, position: usize, own: SortKey) {
        let order = &mut self.order[self.head..];
        let passed = order[position + 1..].partition_point(|other| other.key() < own.key());
        if 2 * passed <= order.len() {
            order.copy_within(position + 1..=position + passed, position);
            order[position + passed] = own;
        } else {
            self.order.insert(self.head + position + passed + 1, own);
            self.remove(position);
            self.close_gap();
        }
    }

    #[inline]
    fn close_gap(&mut self) {
        if self.head > self.len().max(64) {
            self.order.drain(..self.head);
            self.head = 0;
        }
    }

    pub fn narrow(&mut self, position: usize, within_limit: Minimums) {
        self.members[self.order[self.head + position].rank()].within_limit = within_limit;
    }

    pub fn remove(&mut self, position: usize) {
        self.order[self.head..].copy_within(..position, 1);
        self.head += 1;
    }
}
