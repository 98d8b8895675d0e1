//! The jobs of one trace that wait for other jobs of it to end.

use std::collections::BTreeMap;

use crate::engine::{Duration, Time};
use crate::workload::{Job, Links};

/// A job's number in its trace, and which of its repeats it is.
pub type Key = (u64, u32);

#[derive(Default)]
pub struct Dependencies {
    /// The jobs that have not ended, or whose children have not all come.
    parents: BTreeMap<Key, Parent>,
    waiting: BTreeMap<Key, Child>,
    /// The jobs that wait for no parent any more, by when they are due.
    released: BTreeMap<(Time, Key), Job>,
}

struct Parent {
    ended: Option<Time>,
    children_to_come: u32,
    waiting: Vec<Key>,
}

struct Child {
    job: Job,
    pause: Duration,
    unended_parents: usize,
    /// The earliest time at which it may be submitted, as far as is known.
    due: Time,
}

impl Dependencies {
    /// Takes a job whose own time has come, and gives the time at which it is due, if that is known.
    /// Parents come first in a trace, so one that is unknown here was left out of the replay.
    pub fn add(&mut self, job: Job, links: Links, copy: u32, now: Time) -> Option<Time> {
        let key = (links.number, copy);
        let mut child = Child { job, pause: links.pause, unended_parents: 0, due: now };
        for parent_key in links.parents.into_iter().map(|number| (number, copy)) {
            let Some(parent) = self.parents.get_mut(&parent_key) else { continue };
            parent.children_to_come -= 1;
            match parent.ended {
                Some(end) => child.due = child.due.max(end + child.pause),
                None => {
                    parent.waiting.push(key);
                    child.unended_parents += 1;
                }
            }
            self.forget_if_spent(parent_key);
        }
        let parent = Parent { ended: None, children_to_come: links.children, waiting: Vec::new() };
        self.parents.insert(key, parent);
        self.hold_or_release(key, child)
    }

    /// Notes that a job has ended in any way, and gives the time at which each job that this
    /// releases is due.
    pub fn end(&mut self, key: Key, now: Time) -> Vec<Time> {
        let Some(parent) = self.parents.get_mut(&key) else { return Vec::new() };
        parent.ended = Some(now);
        let children = std::mem::take(&mut parent.waiting);
        self.forget_if_spent(key);
        let release = |key| {
            let mut child = self.waiting.remove(&key)?;
            child.unended_parents -= 1;
            child.due = child.due.max(now + child.pause);
            self.hold_or_release(key, child)
        };
        children.into_iter().filter_map(release).collect()
    }

    /// The next job that is due by now.
    pub fn take_due(&mut self, now: Time) -> Option<(Key, Job)> {
        let first = self.released.first_entry().filter(|first| first.key().0 <= now)?;
        let ((_, key), job) = first.remove_entry();
        Some((key, job))
    }

    fn hold_or_release(&mut self, key: Key, child: Child) -> Option<Time> {
        if child.unended_parents > 0 {
            self.waiting.insert(key, child);
            return None;
        }
        self.released.insert((child.due, key), child.job);
        Some(child.due)
    }

    fn forget_if_spent(&mut self, key: Key) {
        let is_spent = |parent: &Parent| parent.ended.is_some() && parent.children_to_come == 0;
        if self.parents.get(&key).is_some_and(is_spent) {
            self.parents.remove(&key);
        }
    }
}
