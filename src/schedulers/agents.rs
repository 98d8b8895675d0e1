//! The agents as a scheduler sees them.

use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::index::{NO_ROOM, RoomIndex};
use crate::allocator::AgentInfo;
use crate::machines::WorkId;
use crate::record::AgentId;
use crate::resources::{Quantities, Resources, Scalar};

/// An agent of the scenario, present or not.
pub struct Agent {
    id: AgentId,
    info: Arc<AgentInfo>,
    total: Resources,
    free: Resources,
    is_active: bool,
    has_left: bool,
    tasks: IndexSet<WorkId, FxBuildHasher>,
}

/// How an agent stands with the master.
pub enum Presence {
    Active {
        free: Resources,
    },
    /// It is down, drained or yet to join.
    Inactive,
    /// It was removed, and nothing says that it will return.
    Left,
}

/// The room in which to look for a task's place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Room {
    /// What is free now.
    Free,
    /// All that the active agents have, as if nothing ran.
    Active,
    /// All that the scenario's agents have, those that are down or yet to join included, but not
    /// those that have left the cluster.
    All,
}

const ROOMS: [Room; 3] = [Room::Free, Room::Active, Room::All];

impl Agent {
    /// Its id.
    pub fn id(&self) -> AgentId {
        self.id
    }

    /// Its name and attributes.
    pub fn info(&self) -> &AgentInfo {
        &self.info
    }

    /// All that it has, used or not.
    pub fn total(&self) -> &Resources {
        &self.total
    }

    /// What no task holds; nothing unless it is active.
    pub fn free(&self) -> &Resources {
        &self.free
    }

    /// Whether it takes tasks. An agent that has failed in silence does, until that is noticed.
    pub fn is_active(&self) -> bool {
        self.is_active
    }

    /// The tasks that are placed on it, in an order that repeats but has no meaning.
    pub fn tasks(&self) -> impl ExactSizeIterator<Item = WorkId> {
        self.tasks.iter().copied()
    }

    #[inline]
    pub(super) fn room(&self, room: Room) -> Option<&Resources> {
        match room {
            Room::Free => self.is_active.then_some(&self.free),
            Room::Active => self.is_active.then_some(&self.total),
            Room::All => (!self.has_left).then_some(&self.total),
        }
    }
}

/// All agents, with a sum and an index for each kind of room.
#[derive(Default)]
pub struct Agents {
    list: Vec<Agent>,
    sums: [Quantities; 3],
    indices: [RoomIndex; 3],
}

impl Agents {
    /// Each is inactive until it is updated.
    pub fn new(agents: impl ExactSizeIterator<Item = (Arc<AgentInfo>, Resources)>) -> Self {
        let indices = ROOMS.map(|_| RoomIndex::new(agents.len()));
        let mut all = Self { indices, ..Self::default() };
        for (index, (info, total)) in agents.enumerate() {
            let (id, none) = (AgentId::from_index(index), Resources::default);
            let (is_active, has_left, tasks) = (false, false, IndexSet::default());
            all.list.push(Agent {
                id,
                info,
                total: none(),
                free: none(),
                is_active,
                has_left,
                tasks,
            });
            all.change(id, &[Room::All], |agent| agent.total = total);
        }
        all
    }

    #[inline]
    pub fn list(&self) -> &[Agent] {
        &self.list
    }

    #[inline]
    pub fn sum(&self, room: Room) -> &Quantities {
        &self.sums[room as usize]
    }

    /// Leaves out of a request's amounts those that no agent has as a scalar, such as a number of
    /// ports, so that they can be compared with sums.
    #[inline]
    pub fn scalars_of(&self, mut amounts: Quantities) -> Quantities {
        amounts.retain_custom(|name| self.sum(Room::All).get(name) > Scalar::ZERO);
        amounts
    }

    /// The agents that have enough of the standard resources for the request, in their order.
    pub fn candidates(&self, request: &Resources, room: Room) -> impl Iterator<Item = &Agent> {
        let index = &self.indices[room as usize];
        index.with_room(request.standard_amounts()).map(|agent| &self.list[agent])
    }

    /// Says whether more than what is free has changed.
    pub fn update(&mut self, id: AgentId, total: &Resources, presence: Presence) -> bool {
        let (is_active, has_left, free) = match presence {
            Presence::Active { free } => (true, false, free),
            Presence::Inactive => (false, false, Resources::NONE),
            Presence::Left => (false, true, Resources::NONE),
        };
        let agent = &self.list[id.index()];
        let has_changed =
            agent.total != *total || (agent.is_active, agent.has_left) != (is_active, has_left);
        self.change(id, if has_changed { &ROOMS } else { &[Room::Free] }, |agent| {
            agent.total.clone_from(total);
            (agent.is_active, agent.has_left, agent.free) = (is_active, has_left, free);
        });
        has_changed
    }

    /// What is free grows again only by [`Agents::update`], once the resources are really free.
    pub fn add_task(&mut self, id: AgentId, task: WorkId, resources: &Resources) {
        self.change(id, &[Room::Free], |agent| {
            agent.free -= resources;
            agent.tasks.insert(task);
        });
    }

    pub fn remove_task(&mut self, id: AgentId, task: WorkId) {
        self.list[id.index()].tasks.swap_remove(&task);
    }

    #[inline]
    fn change(&mut self, id: AgentId, rooms: &[Room], change: impl FnOnce(&mut Agent)) {
        let agent = &mut self.list[id.index()];
        for &room in rooms {
            if let Some(before) = agent.room(room) {
                self.sums[room as usize] -= &before.quantities();
            }
        }
        change(agent);
        for &room in rooms {
            let after = agent.room(room);
            if let Some(after) = after {
                self.sums[room as usize] += &after.quantities();
            }
            let amounts = after.map_or(NO_ROOM, Resources::standard_amounts);
            self.indices[room as usize].set(id.index(), amounts);
        }
    }
}
