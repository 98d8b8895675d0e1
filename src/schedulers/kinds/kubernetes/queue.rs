//! The scheduling queue: pods that are ready, backing off or parked.
//!
//! Kubernetes wakes every parked pod whenever any pod ends, and most fail again. To keep that from
//! costing time for each pod, neighbours in the queue that share their priority, their backoff and
//! the time of their last failure form a *batch*, which is woken and parked as a whole.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};

use super::lists::{List, Lists};
use super::nodes::Version;
use super::pod::{PodId, Pods, Request};
use super::settings::Profile;
use crate::schedulers::{Duration, Time};

/// A pod that has been parked for this long is woken at the next check.
const LONGEST_STAY: Duration = Duration::from_secs(300);
const CHECK_INTERVAL: Duration = Duration::from_secs(30);
const SECOND: Duration = Duration::from_secs(1);

pub(super) struct Queue {
    lists: Lists,
    ready: BTreeMap<Turn, Batch>,
    /// Those that were woken within their backoff, by its end.
    backing_off: BTreeMap<(Time, Turn), Batch>,
    /// Each in the order in which they failed: those that some node refused by fit, and the others.
    parked: [VecDeque<Batch>; 2],
    next_ticket: u64,
    /// The ticket of the item that was last taken.
    last_taken: u64,
    initial_backoff: Duration,
    max_backoff: Duration,
    /// At least what any pod that has been queued requests.
    largest: Request,
}

/// The priority, and then the order of entering the queue.
type Turn = (Reverse<i32>, u64);

#[derive(Clone, Copy)]
struct Batch {
    list: List,
    /// That of its first item. Each further item has the next.
    ticket: u64,
    history: History,
}

/// What the pods of a batch have in common.
#[derive(Clone, Copy)]
pub(super) struct History {
    priority: i32,
    /// The backoff after their last failure; zero before the first.
    backoff: Duration,
    failed_at: Time,
    was_refused_by_fit: bool,
    /// When they last found no room. They need look only at the nodes that have gained some since.
    pub seen: Option<Version>,
}

impl Batch {
    fn turn(&self) -> Turn {
        (Reverse(self.history.priority), self.ticket)
    }
}

impl Queue {
    pub fn new(profile: &Profile) -> Self {
        Self {
            lists: Lists::new(),
            ready: BTreeMap::new(),
            backing_off: BTreeMap::new(),
            parked: Default::default(),
            next_ticket: 0,
            last_taken: 0,
            initial_backoff: profile.initial_backoff,
            max_backoff: profile.max_backoff,
            largest: Request::default(),
        }
    }

    pub fn add(&mut self, pods: Pods) {
        for &(resource, amount) in &pods.spec.request.amounts {
            match self.largest.amounts.iter_mut().find(|(other, _)| *other == resource) {
                Some((_, largest)) => *largest = amount.max(*largest),
                None => self.largest.amounts.push((resource, amount)),
            }
        }
        let history = History {
            priority: pods.spec.priority,
            backoff: Duration::ZERO,
            failed_at: Time::ZERO,
            was_refused_by_fit: true,
            seen: None,
        };
        let batch = Batch { list: self.lists.single(pods), ticket: self.next_ticket, history };
        self.next_ticket += 1;
        self.ready.insert(batch.turn(), batch);
    }

    pub fn end_backoffs(&mut self, now: Time) {
        while let Some(entry) = self.backing_off.first_entry().filter(|it| it.key().0 <= now) {
            let batch = entry.remove();
            self.ready.insert(batch.turn(), batch);
        }
    }

    /// Takes the next pods whose attempt may end otherwise than their last. Those before them fail
    /// again, at `version` of the nodes, and are parked.
    pub fn pop(
        &mut self,
        now: Time,
        version: Version,
        may_differ: impl Fn(&Pods, Version) -> bool,
    ) -> Option<(Pods, History)> {
        loop {
            let ready = self.ready.pop_first().map(|(_, batch)| batch);
            let batch = ready.or_else(|| Some(self.backing_off.pop_first()?.1))?;
            let position = match batch.history.seen {
                Some(seen) => self.lists.find(batch.list, &|pods| may_differ(pods, seen)),
                None => Some(0),
            };
            let (failed, rest) = self.cut(batch, position.unwrap_or(u32::MAX));
            self.park_list(failed.list, batch.history, now, version);
            if let Some(pods) = self.take_first(rest, now) {
                return Some((pods, batch.history));
            }
        }
    }

    fn cut(&mut self, batch: Batch, count: u32) -> (Batch, Batch) {
        let (front, back) = self.lists.cut(batch.list, count);
        let ticket = batch.ticket + u64::from(self.lists.len(front));
        (Batch { list: front, ..batch }, Batch { list: back, ticket, ..batch })
    }

    /// Takes the first item of a woken batch, and leaves the others their turn.
    fn take_first(&mut self, batch: Batch, now: Time) -> Option<Pods> {
        let (pods, list) = self.lists.pop(batch.list)?;
        let rest = Batch { list, ticket: batch.ticket + 1, ..batch };
        self.wake(rest, now);
        self.last_taken = batch.ticket;
        Some(pods)
    }

    /// Gives their turn back to some of the pods that were last taken.
    pub fn put_back(&mut self, pods: Pods, history: History, now: Time) {
        let list = self.lists.single(pods);
        self.wake(Batch { list, ticket: self.last_taken, history }, now);
    }

    /// Parks pods that have failed at `version` of the nodes.
    pub fn park(
        &mut self,
        pods: Pods,
        history: History,
        by_fit: bool,
        now: Time,
        version: Version,
    ) {
        let list = self.lists.single(pods);
        self.park_list(list, History { was_refused_by_fit: by_fit, ..history }, now, version);
    }

    fn park_list(&mut self, list: List, before: History, now: Time, version: Version) {
        if list.is_none() {
            return;
        }
        let backoff = before.backoff.times(2).max(self.initial_backoff).min(self.max_backoff);
        let history = History { backoff, failed_at: now, seen: Some(version), ..before };
        let ticket = self.next_ticket;
        self.next_ticket += u64::from(self.lists.len(list));
        let parked = &mut self.parked[usize::from(!history.was_refused_by_fit)];
        match parked.back_mut() {
            Some(last)
                if last.ticket + u64::from(self.lists.len(last.list)) == ticket
                    && (last.history.priority, last.history.backoff, last.history.failed_at)
                        == (history.priority, backoff, now) =>
            {
                last.list = self.lists.join(last.list, list)
            }
            _ => parked.push_back(Batch { list, ticket, history }),
        }
    }

    fn wake(&mut self, batch: Batch, now: Time) {
        if batch.list.is_none() {
            return;
        }
        let end = (batch.history.failed_at + batch.history.backoff).as_micros();
        let end = Time::from_micros(end - end % SECOND.as_micros());
        if end > now {
            self.backing_off.insert((end, batch.turn()), batch);
        } else {
            self.ready.insert(batch.turn(), batch);
        }
    }

    /// Wakes the pods up to this priority that some node refused by fit.
    pub fn wake_refused_by_fit(&mut self, highest_priority: i32, now: Time) {
        for _ in 0..self.parked[0].len() {
            match self.parked[0].pop_front() {
                Some(batch) if batch.history.priority <= highest_priority => self.wake(batch, now),
                other => self.parked[0].extend(other),
            }
        }
    }

    /// Wakes the pods that a new node may help.
    pub fn wake_for_node(
        &mut self,
        is_large_enough: impl Fn(&Request) -> bool,
        is_selected: impl Fn(&Pods) -> bool,
        now: Time,
    ) {
        if is_large_enough(&self.largest) {
            self.wake_refused_by_fit(i32::MAX, now);
        }
        for (index, by_fit) in [true, false].into_iter().enumerate() {
            let is_helped = |pods: &Pods| {
                by_fit && is_large_enough(&pods.spec.request)
                    || pods.was_refused_by_selector && is_selected(pods)
            };
            for mut batch in std::mem::take(&mut self.parked[index]) {
                let verdicts: Vec<_> = self.lists.iter(batch.list).map(is_helped).collect();
                for run in verdicts.chunk_by(|first, second| first == second) {
                    let mut part;
                    (part, batch) = self.cut(batch, run.len() as u32);
                    if run[0] {
                        // If no node had their labels, only a full attempt tells why they fail now.
                        part.history.seen = part.history.seen.filter(|_| by_fit);
                        self.wake(part, now);
                    } else {
                        self.parked[index].push_back(part);
                    }
                }
            }
        }
    }

    /// When a pod will next be woken for having been parked too long.
    pub fn next_check(&self) -> Option<Time> {
        self.parked.iter().filter_map(|parked| parked.front().map(end_of_stay)).min()
    }

    pub fn wake_overdue(&mut self, now: Time) {
        for index in 0..self.parked.len() {
            while let Some(&batch) = self.parked[index].front().filter(|it| end_of_stay(it) <= now)
            {
                self.parked[index].pop_front();
                self.wake(batch, now);
            }
        }
    }

    /// The first pod of each woken item, in the order in which they would be tried.
    pub fn woken(&self) -> impl Iterator<Item = PodId> {
        let batches = self.ready.values().chain(self.backing_off.values());
        batches.flat_map(|batch| self.lists.iter(batch.list)).map(|pods| pods.first)
    }

    /// Takes the item that starts with this pod, wherever it waits. This looks at every item before it.
    pub fn take(&mut self, pod: PodId, now: Time) -> Option<(Pods, History)> {
        let find = |batch: &Batch| {
            let position = self.lists.iter(batch.list).position(|pods| pods.first == pod)?;
            Some((*batch, position as u32))
        };
        let woken = self.ready.values().chain(self.backing_off.values());
        let (batch, position) = woken.chain(self.parked.iter().flatten()).find_map(find)?;
        let (front, back) = self.cut(batch, position);
        let parked = &mut self.parked[usize::from(!batch.history.was_refused_by_fit)];
        let Ok(place) = parked.binary_search_by_key(&batch.ticket, |other| other.ticket) else {
            self.ready.remove(&batch.turn());
            self.backing_off.retain(|_, other| other.ticket != batch.ticket);
            self.wake(front, now);
            return Some((self.take_first(back, now)?, batch.history));
        };
        let (pods, list) = self.lists.pop(back.list)?;
        parked.remove(place);
        for part in [Batch { list, ticket: back.ticket + 1, ..back }, front] {
            if part.list.is_some() {
                parked.insert(place, part);
            }
        }
        Some((pods, batch.history))
    }
}

fn end_of_stay(batch: &Batch) -> Time {
    let due = (batch.history.failed_at + LONGEST_STAY).as_micros();
    Time::from_micros(due.next_multiple_of(CHECK_INTERVAL.as_micros()))
}
