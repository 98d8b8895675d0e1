//! The offer filters on one agent: who has refused what. `expiries` knows until when.
//!
//! Frameworks mostly decline the same resources in turn. Their filters share one *refusal*, which
//! holds the resources once and a bit for each client. So the cost of testing an offer depends on
//! the number of refusals and not on the number of filters.

use std::collections::VecDeque;
use std::num::NonZeroU32;

use super::client_set::{ClientSet, FirstClients};
use super::ids::ClientId;
use crate::resources::Resources;

/// How many of the most recent older refusals a new filter tries to join.
const REFUSALS_SEARCHED: usize = 4;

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
    /// Adds a filter, and returns the refusal that holds it, by which `remove` finds it again.
    #[inline]
    pub fn add(&mut self, client: ClientId, refused: &Resources) -> RefusalId {
        let can_join = |refusal: &Refusal| {
            refusal.resources.is_same(refused) && !refusal.clients.contains(client)
        };
        if !can_join(&self.latest) {
            // An agent with reservations is offered in parts, so declines of different resources
            // alternate. The matching refusal is then often a recent one but not the latest.
            if let Some(older) =
                self.older.iter_mut().rev().take(REFUSALS_SEARCHED).find(|it| can_join(it))
            {
                older.clients.insert(client);
                return older.id;
            }
            self.begin_refusal(refused);
        }
        self.join_latest(client)
    }

    /// Adds a client to the latest refusal. The client must not be in it already.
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

    /// Makes sure that the latest refusal is of exactly `free`, and moves its clients with ids
    /// below 128 out, for the agent's hot state to keep.
    #[inline]
    pub fn take_out(&mut self, free: &Resources) -> (RefusalId, FirstClients) {
        if !self.latest.resources.is_same(free) {
            self.begin_refusal(free);
        }
        (self.latest.id, std::mem::take(&mut self.latest.clients.first))
    }

    /// Returns the clients that `take_out` moved out of the latest refusal.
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

    /// Prefetches this struct by reading each of its cache lines. The result means nothing.
    #[inline(always)]
    pub fn touch(&self) -> usize {
        self.latest.id.0.get() as usize
            + usize::from(self.latest.resources.is_plain())
            + self.older.len()
    }

    /// Prefetches the first few older refusals. The result means nothing.
    #[inline(always)]
    pub fn touch_older(&self) -> usize {
        let touch = |refusal: &Refusal| {
            refusal.id.0.get() as usize + usize::from(refusal.resources.is_plain())
        };
        (0..self.older.len().min(6)).map(|index| touch(&self.older[index])).sum()
    }

    /// Empty filters for an agent that is removed. Their ids continue from these, so that the
    /// expiry of an old filter cannot remove a new one after the agent returns.
    pub fn successor(&self) -> Self {
        let mut next = Self::default();
        next.latest.id = self.latest.id.next();
        next
    }

    /// Fills `blocked` with the clients that have refused all of `offer`.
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
    pub fn blocks(&self, client: ClientId, offer: &Resources) -> bool {
        self.latest.blocks(client, offer)
            || self.older.iter().any(|refusal| refusal.blocks(client, offer))
    }

    /// The client's filters that contain `offer`.
    pub fn refusals(&self, client: ClientId, offer: &Resources) -> impl Iterator<Item = RefusalId> {
        let all = self.older.iter().chain([&self.latest]);
        all.filter(move |refusal| refusal.blocks(client, offer)).map(|refusal| refusal.id)
    }
}
