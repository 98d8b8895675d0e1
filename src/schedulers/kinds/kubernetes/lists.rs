//! Lists of waiting pods that are joined, cut and searched in logarithmic time.
//!
//! Each list is a treap: a binary tree in list order that random ranks keep shallow. A subtree
//! remembers its least demanding pods, so that a search passes it over if none of those has room.

use smallvec::SmallVec;

use super::pod::Pods;
use crate::Stream;

/// A subtree with more kinds of pod than this, none less demanding than another, is always searched.
const MOST_KINDS: usize = 24;

/// The index of the root of a tree, unless the list is empty. Operations use up the lists they take.
pub(super) type List = Option<u32>;

pub(super) struct Lists {
    items: Vec<Item>,
    vacant: Vec<u32>,
    ranks: Stream,
}

struct Item {
    pods: Pods,
    rank: u32,
    left: List,
    right: List,
    /// The items of its subtree, with itself.
    len: u32,
    summary: Summary,
}

#[derive(Clone)]
enum Summary {
    /// The subtree has changed. Only a search needs its summary, so only a search renews it.
    Stale,
    /// Items such that each in the subtree needs at least as much as one of them.
    Least(SmallVec<[u32; 4]>),
    /// The subtree has special pods or too many kinds.
    Unknown,
}

impl Lists {
    pub fn new() -> Self {
        Self { items: Vec::new(), vacant: Vec::new(), ranks: Stream::new(0, &[]) }
    }

    pub fn single(&mut self, pods: Pods) -> List {
        let rank = self.ranks.bits() as u32;
        let item = Item { pods, rank, left: None, right: None, len: 1, summary: Summary::Stale };
        let Some(index) = self.vacant.pop() else {
            self.items.push(item);
            return Some(self.items.len() as u32 - 1);
        };
        self.items[index as usize] = item;
        Some(index)
    }

    pub fn len(&self, list: List) -> u32 {
        list.map_or(0, |root| self.item(root).len)
    }

    pub fn join(&mut self, front: List, back: List) -> List {
        let (Some(first), Some(second)) = (front, back) else {
            return front.or(back);
        };
        if self.item(first).rank > self.item(second).rank {
            let right = self.join(self.item(first).right, back);
            self.link(self.item(first).left, first, right)
        } else {
            let left = self.join(front, self.item(second).left);
            self.link(left, second, self.item(second).right)
        }
    }

    /// The first so many items, and the rest.
    pub fn cut(&mut self, list: List, count: u32) -> (List, List) {
        let Some(root) = list.filter(|_| count > 0) else {
            return (None, list);
        };
        let Item { left, right, len, .. } = *self.item(root);
        if count >= len {
            (list, None)
        } else if count <= self.len(left) {
            let (front, back) = self.cut(left, count);
            (front, self.link(back, root, right))
        } else {
            let (front, back) = self.cut(right, count - self.len(left) - 1);
            (self.link(left, root, front), back)
        }
    }

    /// The first item, and the rest.
    pub fn pop(&mut self, list: List) -> Option<(Pods, List)> {
        let (first, rest) = self.cut(list, 1);
        self.vacant.push(first?);
        Some((self.item(first?).pods.clone(), rest))
    }

    pub fn iter(&self, mut list: List) -> impl Iterator<Item = &Pods> {
        let mut above = SmallVec::<[&Item; 32]>::new();
        std::iter::from_fn(move || {
            while let Some(root) = list {
                above.push(self.item(root));
                list = self.item(root).left;
            }
            let item = above.pop()?;
            list = item.right;
            Some(&item.pods)
        })
    }

    /// The position of the first item that passes. Among pods that are not special, the test must
    /// pass those that need no more than one that it passes.
    pub fn find(&mut self, list: List, test: &impl Fn(&Pods) -> bool) -> Option<u32> {
        // While there is room the first item passes, and no summary is needed.
        if self.iter(list).next().is_some_and(test) {
            return Some(0);
        }
        self.summarise(list);
        self.search(list, test)
    }

    fn search(&self, list: List, test: &impl Fn(&Pods) -> bool) -> Option<u32> {
        let item = self.item(list?);
        if let Summary::Least(least) = &item.summary
            && !least.iter().any(|index| test(&self.item(*index).pods))
        {
            return None;
        }
        let before = self.len(item.left);
        (self.search(item.left, test).or_else(|| test(&item.pods).then_some(before)))
            .or_else(|| Some(before + 1 + self.search(item.right, test)?))
    }

    fn summarise(&mut self, list: List) {
        let Some(root) = list.filter(|root| matches!(self.item(*root).summary, Summary::Stale))
        else {
            return;
        };
        self.summarise(self.item(root).left);
        self.summarise(self.item(root).right);
        self.items[root as usize].summary =
            self.least(root).map_or(Summary::Unknown, Summary::Least);
    }

    fn least(&self, root: u32) -> Option<SmallVec<[u32; 4]>> {
        let item = Some(self.item(root)).filter(|item| !item.pods.are_special())?;
        let spec = |index: u32| &self.item(index).pods.spec;
        let mut least = SmallVec::from_slice(&[root]);
        for child in item.left.into_iter().chain(item.right) {
            let Summary::Least(others) = &self.item(child).summary else {
                return None;
            };
            for &other in others {
                if !least.iter().any(|kept| spec(*kept).needs_no_more_than(spec(other))) {
                    least.retain(|kept| !spec(other).needs_no_more_than(spec(*kept)));
                    least.push(other);
                }
            }
        }
        (least.len() <= MOST_KINDS).then_some(least)
    }

    fn item(&self, index: u32) -> &Item {
        &self.items[index as usize]
    }

    fn link(&mut self, left: List, root: u32, right: List) -> List {
        let len = self.len(left) + 1 + self.len(right);
        let item = &mut self.items[root as usize];
        (item.left, item.right, item.len, item.summary) = (left, right, len, Summary::Stale);
        Some(root)
    }
}
