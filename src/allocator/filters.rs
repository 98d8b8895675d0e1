//! The offer filters on one agent: who has refused what. `expiries` knows until when.
//!
//! Frameworks mostly decline one and the same offer in turn. Their filters share a *refusal*, with
//! a bit for each, so that a look costs the same however many there are.

use std::collections::VecDeque;
use std::num::NonZeroU32;

use super::client::ClientId;
use super::client_set::{ClientSet, FirstClients};
use crate::resources::Resources;

/// A new filter may join one of this many of the older refusals.
const PARTS: usize = 4;

/// Tells apart the refusals of one agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct RefusalId(NonZeroU32);

impl RefusalId {
    #[inline]
    fn next(self) -> Self {
        self.0.checked_add(1).map_or_else(Self::default, Self)
    }
}

impl Default for RefusalId {
    fn default() -> Self {
        Self(NonZeroU32::MIN)
    }
}

#[derive(Default)]
struct Refusal {
    id: RefusalId,
    resources: Resources,
    clients: ClientSet,
}

impl Refusal {
    #[inline(always)]
    fn blocks(&self, client: ClientId, offer: &Resources) -> bool {
        self.clients.contains(client) && self.resources.contains(offer)
    }
}

#[derive(Default)]
pub(super) struct Filters {
    latest: Refusal,
    /// Oldest first; each has some client.
    older: VecDeque<Refusal>,
}

impl Filters {
    #[inline]
    pub fn add(&mut self, client: ClientId, refused: &Resources) -> RefusalId {
        let can_join = |refusal: &Refusal| {
            refusal.resources.is_same(refused) && !refusal.clients.contains(client)
        };
        if !can_join(&self.latest) {
            // An agent with reservations is offered in parts, whose refusals take turns.
            if let Some(older) = self.older.iter_mut().rev().take(PARTS).find(|it| can_join(it)) {
                older.clients.insert(client);
                return older.id;
            }
            self.begin_refusal(refused);
        }
        self.join_latest(client)
    }

    /// Adds a client that has no part in the latest refusal.
    #[inline]
    pub fn join_latest(&mut self, client: ClientId) -> RefusalId {
        self.latest.clients.insert(client);
        self.latest.id
    }

    #[inline]
    fn begin_refusal(&mut self, refused: &Resources) {
        let latest = &mut self.latest;
        let resources = std::mem::replace(&mut latest.resources, refused.clone());
        if !latest.clients.is_empty() {
            let clients = std::mem::take(&mut latest.clients);
            self.older.push_back(Refusal { id: latest.id, resources, clients });
            latest.id = latest.id.next();
        }
    }

    /// What was refused last.
    #[inline]
    pub fn latest(&self) -> &Resources {
        &self.latest.resources
    }

    /// Makes the latest refusal one of `free`, and hands over its first clients.
    #[inline]
    pub fn take_out(&mut self, free: &Resources) -> (RefusalId, FirstClients) {
        if !self.latest.resources.is_same(free) {
            self.begin_refusal(free);
        }
        (self.latest.id, std::mem::take(&mut self.latest.clients.first))
    }

    #[inline]
    pub fn put_back(&mut self, first: FirstClients) {
        self.latest.clients.first = first;
    }

    #[inline(never)]
    pub fn remove(&mut self, client: ClientId, refusal: RefusalId) {
        if self.latest.id == refusal {
            self.latest.clients.remove(client);
        } else if let Some(index) = self.older.iter().position(|older| older.id == refusal) {
            self.older[index].clients.remove(client);
            if self.older[index].clients.is_empty() {
                if index == 0 {
                    self.older.pop_front()
                } else {
                    self.older.remove(index)
                };
            }
        }
    }

    /// Reads each of its own cache lines.
    #[inline(always)]
    pub fn touch(&self) -> usize {
        self.latest.id.0.get() as usize
            + usize::from(self.latest.resources.is_plain())
            + self.older.len()
    }

    /// Reads the first few of its older refusals.
    #[inline(always)]
    pub fn touch_older(&self) -> usize {
        let touch = |refusal: &Refusal| {
            refusal.id.0.get() as usize + usize::from(refusal.resources.is_plain())
        };
        (0..self.older.len().min(6)).map(|index| touch(&self.older[index])).sum()
    }

    /// No filters, and none that the expiry of one of these could remove.
    pub fn successor(&self) -> Self {
        let mut next = Self::default();
        next.latest.id = self.latest.id.next();
        next
    }

    /// The clients that have refused all of `offer`. They may be put into `scratch`.
    #[inline(always)]
    pub fn blocked<'a>(&'a self, offer: &Resources, scratch: &'a mut ClientSet) -> &'a ClientSet {
        if self.older.is_empty() && self.latest.resources.contains(offer) {
            return &self.latest.clients;
        }
        self.gather_blocked(offer, scratch);
        scratch
    }

    #[inline(never)]
    pub fn gather_blocked(&self, offer: &Resources, blocked: &mut ClientSet) {
        blocked.clear();
        let (oldest, newer) = self.older.as_slices();
        for refusals in [oldest, newer, std::slice::from_ref(&self.latest)] {
            for refusal in refusals {
                if refusal.resources.contains(offer) {
                    blocked.add_all(&refusal.clients);
                }
            }
        }
    }

    /// Whether the latest refusal alone keeps `offer` from each of these clients.
    #[inline]
    pub fn is_refused_by_all(&self, clients: &ClientSet, offer: &Resources) -> bool {
        clients.is_within(&self.latest.clients) && self.latest.resources.contains(offer)
    }

    /// Whether one of the client's filters contains `offer`.
    #[inline]
    pub fn refuse(&self, client: ClientId, offer: &Resources) -> bool {
        self.latest.blocks(client, offer)
            || self.older.iter().any(|refusal| refusal.blocks(client, offer))
    }

    /// The client's filters that contain `offer`.
    pub fn refusals(&self, client: ClientId, offer: &Resources) -> impl Iterator<Item = RefusalId> {
        let all = self.older.iter().chain([&self.latest]);
        all.filter(move |refusal| refusal.blocks(client, offer)).map(|refusal| refusal.id)
    }
}
