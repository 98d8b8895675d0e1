//! What the allocator keeps about each agent, and the two ways to reach it.
//!
//! Most offers are of all that is free on an agent, and are declined. Both steps need only the
//! agent's *hot state*, which is one cache line in an array of its own. Everything else about the
//! agent is in its *cold state*. [`Agents::get`] reads both together. Most other changes begin with
//! [`Agents::write_back`], which moves the hot state's offer and filters into the cold state.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::client_set::{ClientSet, FirstClients};
use super::filters::{Filters, RefusalId};
use super::grants::Grants;
use super::holdings::{Held, Holdings};
use super::ids::ClientId;
use super::slack::Lending;
use super::{AgentInfo, Capabilities};
use crate::record::{AgentId, RoleId};
use crate::resources::{Resources, Traits};

/// How many agents are fetched at once.
pub const BATCH: usize = 64;

/// The client to which a hot state's resources are on offer, if any. The lowest bit is set if the
/// offer is only a part of what was free; the rest is then in `Agents::remainders`.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Offeree(u32);

impl Offeree {
    pub const NOBODY: Self = Self(0);

    #[inline(always)]
    pub fn of_whole(client: ClientId) -> Self {
        Self((client.0 + 1) << 1)
    }

    #[inline(always)]
    pub fn of_partial(client: ClientId) -> Self {
        Self(Self::of_whole(client).0 | 1)
    }

    #[inline(always)]
    pub fn client(self) -> Option<ClientId> {
        (self.0 >> 1).checked_sub(1).map(ClientId)
    }
}

/// The part of an agent that an offer and a decline touch. It fills exactly one cache line.
#[derive(Default)]
#[repr(align(64))]
pub(super) struct HotState {
    /// What is free on the agent, or what is on offer if `offeree` is set. Either way, this is the
    /// total less `Agent::holdings` and any remainder. Shared volumes are never subtracted.
    pub free_or_offered: Resources,
    /// Who has all of `free_or_offered` on offer.
    pub offeree: Offeree,
    /// The id of the cold state's latest refusal, while `refused_by` keeps a part of its clients.
    /// That refusal is of exactly `free_or_offered` plus any remainder. The id is always set while
    /// `free_or_offered` is on offer, so that a decline only has to set a bit.
    pub refusal: Option<RefusalId>,
    /// The clients with ids below 128 that have a filter in `refusal`.
    pub refused_by: FirstClients,
}

impl HotState {
    /// Whether a hot state can hold this offer. Reservations, revocable resources and volumes need
    /// accounting that only the slow path does.
    #[inline(always)]
    pub fn can_hold(offer: &Resources) -> bool {
        !offer.traits().any(Traits::SPECIAL)
    }

    /// Whether this hot state can hold an offer of all that is free on the agent.
    #[inline(always)]
    pub fn can_offer_all(&self, cold: &Agent, grants: &Grants) -> bool {
        self.offeree == Offeree::NOBODY
            && Self::can_hold(&self.free_or_offered)
            && cold.suits_fast_paths(grants)
    }

    /// Prepares for an offer: takes over from the cold state the refusal of all that is free.
    #[inline(always)]
    pub fn take_over_refusal(&mut self, cold: &mut Agent) {
        if self.refusal.is_none() {
            let (refusal, refused_by) = cold.filters.take_out(&self.free_or_offered);
            (self.refusal, self.refused_by) = (Some(refusal), refused_by);
        }
    }
}

const _: () = assert!(size_of::<HotState>() == 64);

/// An agent's cold state. The fields that the launch and the end of a task touch come first, so
/// that they share cache lines.
#[derive(Default)]
#[repr(C, align(64))]
pub(super) struct Agent {
    /// The serial number in `Grants` of the agent's latest grant that the hot state did not hold.
    pub last_cold_grant: u64,
    pub present: bool,
    pub active: bool,
    /// Whether clients hold more than the total, so that returned resources may not become free.
    pub overcommitted: bool,
    /// What a framework must declare to be offered anything here.
    pub requires: Capabilities,
    pub lending: Option<Box<Lending>>,
    /// The top-level roles that have reservations here.
    pub owners: SmallVec<[RoleId; 2]>,
    /// What clients hold on the agent, except for an offer that the hot state holds.
    pub holdings: Holdings,
    pub filters: Filters,
    pub total: Resources,
    pub info: Option<Arc<AgentInfo>>,
}

#[derive(Default)]
pub(super) struct Agents {
    pub hot_states: Vec<HotState>,
    pub cold_states: Vec<Agent>,
    /// For each agent, a cached answer of the rules. `Some(required)` means that any unconstrained
    /// client with those capabilities may have all that is free, if quota allows and the client is
    /// not in `refused_by`. `None` means that the rules must be asked.
    pub cached_requirements: Vec<Option<Capabilities>>,
    /// For each agent, what stays free while its hot state holds an offer that was cut from more.
    pub remainders: Vec<Resources>,
    /// The agents written back since the last `take_changed`. It is kept only under a policy.
    changed: Option<IndexSet<AgentId, FxBuildHasher>>,
}

impl Agents {
    pub fn new(tracks_changes: bool) -> Self {
        Self { changed: tracks_changes.then(IndexSet::default), ..Self::default() }
    }

    /// Records every changed agent from now on. Hot states then hold no offers, because the fast
    /// path takes such an offer back without recording a change.
    pub fn track_changes(&mut self) {
        self.changed.get_or_insert_default();
        for id in (0..self.len()).map(AgentId::from_index) {
            self.write_back(id);
        }
    }

    pub fn take_changed(&mut self) -> Vec<AgentId> {
        self.changed.iter_mut().flat_map(|changed| changed.drain(..)).collect()
    }

    #[cold]
    fn note_change(&mut self, id: AgentId) {
        self.changed.get_or_insert_default().insert(id);
    }

    pub fn len(&self) -> usize {
        self.cold_states.len()
    }

    pub fn grow(&mut self, agents: usize) {
        self.hot_states.resize_with(agents, HotState::default);
        self.cold_states.resize_with(agents, Agent::default);
        self.cached_requirements.resize(agents, None);
        self.remainders.resize(agents, Resources::NONE);
    }

    pub fn iter(&self) -> impl Iterator<Item = AgentView<'_>> {
        (0..self.len()).map(|index| self.get(AgentId::from_index(index)))
    }

    #[inline(always)]
    pub fn get(&self, id: AgentId) -> AgentView<'_> {
        let index = id.index();
        AgentView {
            id,
            hot: &self.hot_states[index],
            cold: &self.cold_states[index],
            remainder: &self.remainders[index],
        }
    }

    /// Moves any offer and filters from the agent's hot state into its cold state, forgets the
    /// cached answer of the rules, and gives the agent to be changed.
    #[inline(always)]
    pub fn write_back(&mut self, id: AgentId) -> AgentMut<'_> {
        if self.changed.is_some() {
            self.note_change(id);
        }
        let (hot, cold) = (&mut self.hot_states[id.index()], &mut self.cold_states[id.index()]);
        if hot.refusal.take().is_some() {
            self.cached_requirements[id.index()] = None;
            cold.filters.put_back(std::mem::take(&mut hot.refused_by));
            let offeree = std::mem::take(&mut hot.offeree);
            if let Some(client) = offeree.client() {
                cold.holdings.push(Held::Offered, client, std::mem::take(&mut hot.free_or_offered));
                if offeree == Offeree::of_partial(client) {
                    hot.free_or_offered = std::mem::take(&mut self.remainders[id.index()]);
                }
            }
        }
        AgentMut { free: &mut hot.free_or_offered, cold }
    }

    /// Enters an offer in the agent's hot state, if it is of all that is free and that state can
    /// hold it. Says whether it did.
    #[inline]
    pub fn offer_whole(
        &mut self,
        id: AgentId,
        client: ClientId,
        offer: &Resources,
        grants: &Grants,
    ) -> bool {
        let (hot, cold) = (&mut self.hot_states[id.index()], &mut self.cold_states[id.index()]);
        let is_whole = self.changed.is_none()
            && hot.free_or_offered.is_same(offer)
            && hot.can_offer_all(cold, grants);
        if is_whole {
            hot.take_over_refusal(cold);
            hot.offeree = Offeree::of_whole(client);
        }
        is_whole
    }

    /// Takes `part` out of the client's offer, if the hot state holds that offer whole and
    /// something would be left. The rest stays in the hot state, so that the fast path can take it
    /// back. Returns the cold state, in which the caller must record `part`.
    #[inline]
    pub fn take_from_offer(
        &mut self,
        id: AgentId,
        client: ClientId,
        part: &Resources,
    ) -> Option<&mut Agent> {
        let (hot, cold) = (&mut self.hot_states[id.index()], &mut self.cold_states[id.index()]);
        let can_take = hot.offeree == Offeree::of_whole(client)
            && hot.free_or_offered.contains(part)
            && !hot.free_or_offered.is_same(part);
        if !can_take {
            return None;
        }
        cold.filters.put_back(hot.refused_by);
        hot.free_or_offered -= part;
        (hot.refusal, self.cached_requirements[id.index()]) = (None, None);
        hot.take_over_refusal(cold);
        Some(cold)
    }

    /// Removes a filter from the hot state. False if it must be removed from the cold state.
    #[inline(always)]
    pub fn remove_hot_filter(&mut self, id: AgentId, client: ClientId, refusal: RefusalId) -> bool {
        let hot = &mut self.hot_states[id.index()];
        hot.refusal == Some(refusal) && hot.refused_by.remove(client)
    }

    /// Removes filters from the cold states, and empties the list of them.
    pub fn remove_filters(&mut self, filters: &mut Vec<(AgentId, ClientId, RefusalId)>) {
        for batch in filters.chunks(BATCH) {
            self.prefetch_filters(batch.iter().map(|(id, ..)| *id));
            for &(id, client, refusal) in batch {
                self.cold_states[id.index()].filters.remove(client, refusal);
            }
        }
        filters.clear();
    }
}

#[derive(Clone, Copy)]
pub(super) struct AgentView<'a> {
    pub id: AgentId,
    hot: &'a HotState,
    remainder: &'a Resources,
    pub cold: &'a Agent,
}

impl<'a> AgentView<'a> {
    /// The view of an agent whose hot state holds no offer.
    #[inline(always)]
    pub fn without_hot_offer(id: AgentId, hot: &'a HotState, cold: &'a Agent) -> Self {
        static NOTHING: Resources = Resources::NONE;
        Self { id, hot, cold, remainder: &NOTHING }
    }

    /// The total less what is held, but with every shared volume.
    #[inline(always)]
    pub fn free(self) -> &'a Resources {
        if self.hot.offeree == Offeree::NOBODY { &self.hot.free_or_offered } else { self.remainder }
    }

    /// What no task or executor has.
    pub fn unused(self) -> Resources {
        self.offers().fold(self.free().clone(), |sum, (_, offer)| sum + offer)
    }

    pub fn offers(self) -> impl Iterator<Item = (ClientId, &'a Resources)> {
        let hot = self.hot.offeree.client().map(|client| (client, &self.hot.free_or_offered));
        self.cold.holdings.iter(Held::Offered).chain(hot)
    }

    pub fn holdings(self) -> impl Iterator<Item = (ClientId, &'a Resources)> {
        self.offers().chain(self.cold.holdings.iter(Held::Allocated))
    }

    /// Finds the clients that have refused all of `offer`, which is part of what is free.
    #[inline]
    pub fn gather_blocked(self, offer: &Resources, blocked: &mut ClientSet) {
        self.filters.gather_blocked(offer, blocked);
        blocked.first.add_all(self.hot.refused_by);
    }

    /// Whether one of the client's filters contains `offer`.
    #[inline]
    pub fn is_refused(self, client: ClientId, offer: &Resources) -> bool {
        self.hot_refusal(client, offer).is_some() || self.filters.blocks(client, offer)
    }

    /// The client's filters that contain `offer`.
    pub fn refusals(self, client: ClientId, offer: &Resources) -> impl Iterator<Item = RefusalId> {
        self.cold.filters.refusals(client, offer).chain(self.hot_refusal(client, offer))
    }

    #[inline]
    fn hot_refusal(self, client: ClientId, offer: &Resources) -> Option<RefusalId> {
        let HotState { refusal, refused_by, .. } = self.hot;
        refusal.filter(|_| refused_by.contains(client) && self.filters.latest().contains(offer))
    }
}

impl Agent {
    /// Whether the hot state could hold a grant. It cannot keep the books of slack or of an
    /// overcommitted agent, nor merge with another grant of this cycle.
    #[inline(always)]
    pub fn suits_fast_paths(&self, grants: &Grants) -> bool {
        self.lending.is_none() && !self.overcommitted && !grants.is_current(self.last_cold_grant)
    }
}

impl Deref for AgentView<'_> {
    type Target = Agent;
    #[inline(always)]
    fn deref(&self) -> &Agent {
        self.cold
    }
}

pub(super) struct AgentMut<'a> {
    /// The total less what is held, but with every shared volume.
    pub free: &'a mut Resources,
    cold: &'a mut Agent,
}

impl AgentMut<'_> {
    pub fn recompute_free(&mut self) {
        let mut held = Resources::default();
        let listed = &self.holdings;
        for (_, resources) in listed.iter(Held::Offered).chain(listed.iter(Held::Allocated)) {
            held += &resources.without(Traits::SHARED | Traits::SLACK);
        }
        self.overcommitted = !self.total.contains(&held);
        *self.free = &self.total - &held;
    }
}

impl Deref for AgentMut<'_> {
    type Target = Agent;
    #[inline(always)]
    fn deref(&self) -> &Agent {
        self.cold
    }
}

impl DerefMut for AgentMut<'_> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Agent {
        self.cold
    }
}
