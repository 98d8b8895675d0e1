//! A table of tasks that can be read by id and by agent.

use std::ops::Index;

use rustc_hash::FxHashMap;

use crate::record::{AgentId, TaskId};

pub struct TaskTable<T> {
    rows: FxHashMap<TaskId, Row<T>>,
    /// In no particular order, so that a task leaves its list in constant time.
    by_agent: Vec<Vec<TaskId>>,
}

struct Row<T> {
    agent: AgentId,
    /// The task's index in its agent's list.
    position: u32,
    value: Box<T>,
}

impl<T> Default for TaskTable<T> {
    fn default() -> Self {
        Self { rows: FxHashMap::default(), by_agent: Vec::new() }
    }
}

impl<T> TaskTable<T> {
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn get(&self, id: TaskId) -> Option<&T> {
        self.rows.get(&id).map(|row| &*row.value)
    }

    pub fn get_mut(&mut self, id: TaskId) -> Option<&mut T> {
        self.rows.get_mut(&id).map(|row| &mut *row.value)
    }

    pub fn insert(&mut self, id: TaskId, agent: AgentId, value: T) {
        if self.by_agent.len() <= agent.index() {
            self.by_agent.resize_with(agent.index() + 1, Vec::new);
        }
        let ids = &mut self.by_agent[agent.index()];
        let row = Row { agent, position: ids.len() as u32, value: Box::new(value) };
        ids.push(id);
        assert!(self.rows.insert(id, row).is_none(), "a task's id is used once");
    }

    pub fn remove(&mut self, id: TaskId) -> Option<Box<T>> {
        let row = self.rows.remove(&id)?;
        let ids = &mut self.by_agent[row.agent.index()];
        ids.swap_remove(row.position as usize);
        if let Some(moved) = ids.get(row.position as usize).and_then(|id| self.rows.get_mut(id)) {
            moved.position = row.position;
        }
        Some(row.value)
    }

    /// An agent's tasks, in no particular order.
    pub fn on(&self, agent: AgentId) -> impl Iterator<Item = (TaskId, &T)> {
        self.by_agent.get(agent.index()).into_iter().flatten().map(|&id| (id, &self[id]))
    }

    /// An agent's tasks, in the order in which they were made.
    pub fn ids_by_age(&self, agent: AgentId) -> Vec<TaskId> {
        let mut ids = self.by_agent.get(agent.index()).cloned().unwrap_or_default();
        ids.sort_unstable();
        ids
    }
}

impl<T> Index<TaskId> for TaskTable<T> {
    type Output = T;

    fn index(&self, id: TaskId) -> &T {
        &self.rows[&id].value
    }
}
