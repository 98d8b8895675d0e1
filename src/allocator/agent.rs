//! What the allocator keeps about each agent, and the two ways to reach it.
//!
//! An agent that is offered whole and declined is served from its *hot state*, one cache line in
//! an array of its own. All else about it is its *cold state*. Reading ([`Agents::get`]) sees both
//! together. Any other change begins with [`Agents::write_back`], which moves the offer and the
//! filters that the hot state holds into the cold state's lists.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::client::ClientId;
use super::client_set::{ClientSet, FirstClients};
use super::filters::{Filters, RefusalId};
use super::grants::Grants;
use super::holdings::{Held, Holdings};
use super::slack::Lending;
use super::{Attributes, BATCH, Capabilities};
use crate::record::{AgentId, RoleId};
use crate::resources::{Resources, Traits};

/// What constraints can see of an agent.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AgentInfo {
    pub(crate) name: String,
    pub(crate) attributes: Attributes,
}

/// The client that has a hot state's resources on offer, if any, and whether they were cut from
/// more. It is packed into four bytes.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Taker(u32);

impl Taker {
    pub const NOBODY: Self = Self(0);

    #[inline(always)]
    pub fn of_whole(client: ClientId) -> Self {
        Self((client.0 + 1) << 1)
    }

    #[inline(always)]
    pub fn of_cut(client: ClientId) -> Self {
        Self(Self::of_whole(client).0 | 1)
    }

    #[inline(always)]
    pub fn client(self) -> Option<ClientId> {
        (self.0 >> 1).checked_sub(1).map(ClientId)
    }
}

#[derive(Default)]
#[repr(align(64))]
pub(super) struct HotState {
    /// The total less the listed holdings and any remainder, but with every shared volume.
    pub unlisted: Resources,
    /// Who has all of `unlisted` on offer.
    pub taker: Taker,
    /// The latest refusal, while `refused_by` stands in for its first clients. It is of exactly
    /// `unlisted` and any remainder. There always is one while `unlisted` is on offer.
    pub refusal: Option<RefusalId>,
    pub refused_by: FirstClients,
}

impl HotState {
    /// Whether it can hold an offer of these resources. It keeps no books of reservations, of what
    /// is revocable, or of volumes.
    #[inline(always)]
    pub fn can_hold(offer: &Resources) -> bool {
        !offer.traits().any(Traits::SPECIAL)
    }

    /// Whether it can hold an offer of all that is free.
    #[inline(always)]
    pub fn can_offer_all(&self, cold: &Agent, grants: &Grants) -> bool {
        self.taker == Taker::NOBODY
            && Self::can_hold(&self.unlisted)
            && cold.suits_fast_paths(grants)
    }

    /// Moves the filters on all that is free from the cold state into this one.
    #[inline(always)]
    pub fn open(&mut self, cold: &mut Agent) {
        if self.refusal.is_none() {
            let (refusal, refused_by) = cold.filters.take_out(&self.unlisted);
            (self.refusal, self.refused_by) = (Some(refusal), refused_by);
        }
    }
}

const _: () = assert!(size_of::<HotState>() == 64);

/// An agent's cold state. The fields that a launch and a task's end touch come first, to share cache lines.
#[derive(Default)]
#[repr(C, align(64))]
pub(super) struct Agent {
    /// The serial number of the latest part of it that was granted.
    pub last_part: u64,
    pub present: bool,
    pub active: bool,
    /// Whether more is held than its total has, so that what comes back may not become free.
    pub overcommitted: bool,
    /// What a framework must declare to be offered anything here.
    pub requires: Capabilities,
    pub lending: Option<Box<Lending>>,
    /// The top-level roles that have reservations here.
    pub owners: SmallVec<[RoleId; 2]>,
    pub listed: Holdings,
    pub filters: Filters,
    pub total: Resources,
    pub info: Option<Arc<AgentInfo>>,
}

#[derive(Default)]
pub(super) struct Agents {
    pub hot_states: Vec<HotState>,
    pub cold_states: Vec<Agent>,
    /// For each agent, the cached answer of the rules that any unconstrained client with these
    /// capabilities may have all that is free, within quota and unless the hot state has its
    /// filter. `None` if unknown.
    pub goes_whole_to: Vec<Option<Capabilities>>,
    /// For each agent, what stays free while its hot state holds an offer that was cut from more.
    pub remainders: Vec<Resources>,
    /// The agents that were written back since this was last taken, if that is tracked.
    changed: Option<IndexSet<AgentId, FxBuildHasher>>,
}

impl Agents {
    pub fn new(tracks_changes: bool) -> Self {
        Self { changed: tracks_changes.then(IndexSet::default), ..Self::default() }
    }

    /// Has every change noted from now on. Hot states then hold no offers, as those come back
    /// unseen.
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
        self.goes_whole_to.resize(agents, None);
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

    /// Moves any offer and filters from the agent's hot state into its lists, forgets the cached
    /// answer of the rules, and gives the agent to be changed.
    #[inline(always)]
    pub fn write_back(&mut self, id: AgentId) -> AgentMut<'_> {
        if self.changed.is_some() {
            self.note_change(id);
        }
        let (hot, cold) = (&mut self.hot_states[id.index()], &mut self.cold_states[id.index()]);
        if hot.refusal.take().is_some() {
            self.goes_whole_to[id.index()] = None;
            cold.filters.put_back(std::mem::take(&mut hot.refused_by));
            let taker = std::mem::take(&mut hot.taker);
            if let Some(client) = taker.client() {
                cold.listed.push(Held::Offered, client, std::mem::take(&mut hot.unlisted));
                if taker == Taker::of_cut(client) {
                    hot.unlisted = std::mem::take(&mut self.remainders[id.index()]);
                }
            }
        }
        AgentMut { free: &mut hot.unlisted, cold }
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
            && hot.unlisted.is_same(offer)
            && hot.can_offer_all(cold, grants);
        if is_whole {
            hot.open(cold);
            hot.taker = Taker::of_whole(client);
        }
        is_whole
    }

    /// Takes resources out of an offer that the hot state holds whole, if it has more than
    /// that. What is left stays in the hot state, so that it can come back by the fast path.
    #[inline]
    pub fn take_from_offer(
        &mut self,
        id: AgentId,
        client: ClientId,
        part: &Resources,
    ) -> Option<&mut Agent> {
        let (hot, cold) = (&mut self.hot_states[id.index()], &mut self.cold_states[id.index()]);
        let can_take = hot.taker == Taker::of_whole(client)
            && hot.unlisted.contains(part)
            && !hot.unlisted.is_same(part);
        if !can_take {
            return None;
        }
        cold.filters.put_back(hot.refused_by);
        hot.unlisted -= part;
        (hot.refusal, self.goes_whole_to[id.index()]) = (None, None);
        hot.open(cold);
        Some(cold)
    }

    /// Removes a filter from the hot state, and says whether it was there.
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
        if self.hot.taker == Taker::NOBODY { &self.hot.unlisted } else { self.remainder }
    }

    /// What no task or executor has.
    pub fn unused(self) -> Resources {
        self.offers().fold(self.free().clone(), |sum, (_, offer)| sum + offer)
    }

    pub fn offers(self) -> impl Iterator<Item = (ClientId, &'a Resources)> {
        let hot = self.hot.taker.client().map(|client| (client, &self.hot.unlisted));
        self.cold.listed.iter(Held::Offered).chain(hot)
    }

    pub fn holdings(self) -> impl Iterator<Item = (ClientId, &'a Resources)> {
        self.offers().chain(self.cold.listed.iter(Held::Allocated))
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
        self.hot_refusal(client, offer).is_some() || self.filters.refuse(client, offer)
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
        self.lending.is_none() && !self.overcommitted && !grants.is_current(self.last_part)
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
        let listed = &self.listed;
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
