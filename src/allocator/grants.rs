//! The outcome of a cycle, and how its grants are merged and grouped.

use super::Allocator;
use super::ids::ClientId;
use crate::record::{AgentId, FrameworkId, RoleId};
use crate::resources::Resources;

/// Resources of one agent, offered to a framework in one of its roles.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grant {
    pub framework: FrameworkId,
    pub role: RoleId,
    pub agent: AgentId,
    pub resources: Resources,
}

/// What one cycle decided. Reusing it saves allocating.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cycle {
    /// One for each framework, role and agent; by framework id, and then as they were granted.
    pub offers: Vec<Grant>,
    /// Sorted.
    pub inverse_offers: Vec<(FrameworkId, AgentId)>,
}

#[derive(Clone, Copy)]
struct Entry {
    client: ClientId,
    /// The id of the agent if its hot state holds the offer, or else the bitwise complement of an
    /// index into `Grants::cold`.
    source: u32,
}

/// A grant that its agent's cold state holds, since the hot state cannot.
struct ColdGrant {
    client: ClientId,
    agent: AgentId,
    resources: Resources,
    /// The serial number of the cold grant before it on the same agent.
    previous: u64,
}

/// The grants of the latest cycle.
#[derive(Default)]
pub(super) struct Grants {
    /// The framework and role of each client, close together.
    owners: Vec<(FrameworkId, RoleId)>,
    list: Vec<Entry>,
    cold: Vec<ColdGrant>,
    /// How many cold grants earlier cycles made. Serial numbers count from 1.
    before: u64,
    /// Scratch space for grouping: where each framework's next grant goes, and the new list.
    places: Vec<u32>,
    grouped: Vec<Entry>,
}

impl Grants {
    pub fn add_client(&mut self, framework: FrameworkId, role: RoleId) {
        self.owners.push((framework, role));
    }

    pub fn clear(&mut self) {
        self.before += self.cold.len() as u64;
        self.cold.clear();
        self.list.clear();
    }

    pub fn len(&self) -> usize {
        self.list.len()
    }

    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// Whether a serial number is of this cycle.
    #[inline(always)]
    pub fn is_current(&self, serial: u64) -> bool {
        serial > self.before
    }

    #[inline]
    fn position(&self, client: ClientId, last_cold_grant: u64) -> Option<usize> {
        let mut serial = last_cold_grant;
        while self.is_current(serial) {
            let index = (serial - self.before - 1) as usize;
            if self.cold[index].client == client {
                return Some(index);
            }
            serial = self.cold[index].previous;
        }
        None
    }

    /// What this cycle has granted the client on the agent whose latest cold grant this is.
    pub fn get(&self, client: ClientId, last_cold_grant: u64) -> Option<&Resources> {
        self.position(client, last_cold_grant).map(|index| &self.cold[index].resources)
    }

    /// The agents of the grants that no hot state holds.
    pub fn agents_with_cold_grants(&self) -> impl Iterator<Item = AgentId> {
        self.cold.iter().map(|grant| grant.agent)
    }

    /// Enters a grant that stays in the agent's hot state, and is its only one in this cycle.
    #[inline(always)]
    pub fn add_hot(&mut self, client: ClientId, agent: AgentId) {
        self.list.push(Entry { client, source: agent.0 });
    }

    #[inline(always)]
    pub fn add_cold(
        &mut self,
        client: ClientId,
        agent: AgentId,
        last_cold_grant: &mut u64,
        resources: &Resources,
    ) {
        if let Some(index) = self.position(client, *last_cold_grant) {
            self.cold[index].resources += resources;
            return;
        }
        self.list.push(Entry { client, source: !(self.cold.len() as u32) });
        self.cold.push(ColdGrant {
            client,
            agent,
            resources: resources.clone(),
            previous: *last_cold_grant,
        });
        *last_cold_grant = self.before + self.cold.len() as u64;
    }

    /// Puts the grants in the order of their frameworks, of which there are this many.
    pub fn group(&mut self, frameworks: usize) {
        let owners = &self.owners[..];
        let framework = |entry: &Entry| owners[entry.client.index()].0.index();
        if self.list.is_sorted_by_key(framework) {
            return;
        }
        if self.list.len() * 8 < frameworks {
            return self.list.sort_by_key(framework);
        }
        self.places.clear();
        self.places.resize(frameworks, 0);
        let places = &mut self.places[..];
        self.list.iter().for_each(|entry| places[framework(entry)] += 1);
        places.iter_mut().fold(0, |start, place| start + std::mem::replace(place, start));
        self.grouped.resize(self.list.len(), self.list[0]);
        let grouped = &mut self.grouped[..];
        for entry in &self.list {
            let place = &mut places[framework(entry)];
            grouped[*place as usize] = *entry;
            *place += 1;
        }
        std::mem::swap(&mut self.list, &mut self.grouped);
    }
}

impl Allocator {
    /// The offers of the cycle that [`decide`](Self::decide) has just run, in the order of a
    /// [`Cycle`]. Most are read from the agents' hot states, which the next call that changes the
    /// allocator may empty; a debug build panics if one has.
    #[inline]
    pub fn granted(&self) -> impl ExactSizeIterator<Item = Grant> {
        let (agents, cold) = (&self.agents.hot_states[..], &self.grants.cold[..]);
        let owners = &self.grants.owners[..];
        self.grants.list.iter().map(move |&Entry { client, source }| {
            let (agent, resources) = match agents.get(source as usize) {
                Some(hot) => {
                    debug_assert!(
                        hot.offeree.client() == Some(client),
                        "a grant was read too late"
                    );
                    (AgentId(source), &hot.free_or_offered)
                }
                None => (cold[!source as usize].agent, &cold[!source as usize].resources),
            };
            let (framework, role) = owners[client.index()];
            Grant { framework, role, agent, resources: resources.clone() }
        })
    }
}
