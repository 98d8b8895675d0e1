//! A table of tasks that can be read by id and by agent.

use std::ops::Index;

use rustc_hash::FxHashMap;

use crate::record::{AgentId, TaskId};

/// The rows lie in one list whose slots are used again, which is quicker than a box for each.
pub struct TaskTable<T> {
    slots_by_id: FxHashMap<TaskId, u32>,
    rows: Vec<Option<Row<T>>>,
    free_slots: Vec<u32>,
    /// The slots of each agent's tasks. The last takes the place of one that leaves.
    by_agent: Vec<Vec<u32>>,
    /// For each slot, its index in its agent's list.
    positions: Vec<u32>,
}

struct Row<T> {
    id: TaskId,
    agent: AgentId,
    value: T,
}

impl<T> Default for TaskTable<T> {
    fn default() -> Self {
        Self {
            slots_by_id: FxHashMap::default(),
            rows: Vec::new(),
            free_slots: Vec::new(),
            by_agent: Vec::new(),
            positions: Vec::new(),
        }
    }
}

impl<T> TaskTable<T> {
    pub fn len(&self) -> usize {
        self.slots_by_id.len()
    }

    #[inline]
    pub fn get(&self, id: TaskId) -> Option<&T> {
        Some(&self.rows[*self.slots_by_id.get(&id)? as usize].as_ref()?.value)
    }

    #[inline]
    pub fn get_mut(&mut self, id: TaskId) -> Option<&mut T> {
        Some(&mut self.rows[*self.slots_by_id.get(&id)? as usize].as_mut()?.value)
    }

    #[inline]
    pub fn insert(&mut self, id: TaskId, agent: AgentId, value: T) {
        if self.by_agent.len() <= agent.index() {
            self.by_agent.resize_with(agent.index() + 1, Vec::new);
        }
        let slot = self.free_slots.pop().unwrap_or_else(|| {
            self.rows.push(None);
            self.positions.push(0);
            self.rows.len() as u32 - 1
        });
        self.rows[slot as usize] = Some(Row { id, agent, value });
        let slots = &mut self.by_agent[agent.index()];
        self.positions[slot as usize] = slots.len() as u32;
        slots.push(slot);
        assert!(self.slots_by_id.insert(id, slot).is_none(), "two live tasks have one id");
    }

    #[inline]
    pub fn remove(&mut self, id: TaskId) -> Option<T> {
        let slot = self.slots_by_id.remove(&id)?;
        let row = self.rows[slot as usize].take()?;
        self.free_slots.push(slot);
        let (slots, position) =
            (&mut self.by_agent[row.agent.index()], self.positions[slot as usize]);
        slots.swap_remove(position as usize);
        if let Some(&moved) = slots.get(position as usize) {
            self.positions[moved as usize] = position;
        }
        Some(row.value)
    }

    /// An agent's tasks, in an order that has no meaning. The QoS controller kills in this order,
    /// so a change to it changes digests.
    pub fn on(&self, agent: AgentId) -> impl Iterator<Item = (TaskId, &T)> {
        let slots = self.by_agent.get(agent.index()).into_iter().flatten();
        slots.flat_map(|&slot| &self.rows[slot as usize]).map(|row| (row.id, &row.value))
    }

    /// Prefetches an agent's list. The result means nothing.
    #[inline]
    pub fn touch(&self, agent: AgentId) -> usize {
        self.by_agent.get(agent.index()).and_then(|slots| slots.last()).map_or(0, |&it| it as usize)
    }

    /// An agent's tasks, in the order in which they were made.
    pub fn ids_by_age(&self, agent: AgentId) -> Vec<TaskId> {
        let mut ids: Vec<_> = self.on(agent).map(|(id, _)| id).collect();
        ids.sort_unstable();
        ids
    }
}

impl<T> Index<TaskId> for TaskTable<T> {
    type Output = T;

    fn index(&self, id: TaskId) -> &T {
        self.get(id).expect("the task is in the table")
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::engine::Stream;

    #[test]
    fn an_agent_lists_just_its_live_tasks_though_ids_are_used_again() {
        let mut draws = Stream::new(1, &["table"]);
        let (mut table, mut model) = (TaskTable::default(), BTreeMap::new());
        for _ in 0..3_000 {
            let (id, agent) = (TaskId(draws.below(60)), AgentId(draws.below(3) as u32));
            if model.remove(&id).is_some() {
                table.remove(id);
            } else {
                model.insert(id, agent);
                table.insert(id, agent, ());
            }
            let expected: Vec<_> = model.keys().copied().filter(|id| model[id] == agent).collect();
            assert_eq!(table.ids_by_age(agent), expected);
        }
    }
}
