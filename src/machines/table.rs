//! A table of tasks that can be read by id and by agent.

use std::ops::Index;

use rustc_hash::FxHashMap;

use crate::record::{AgentId, TaskId};

/// A list of up to this many tasks is not worth clearing.
const SHORT_LIST: usize = 32;

pub struct TaskTable<T> {
    rows: FxHashMap<TaskId, Row<T>>,
    by_agent: Vec<AgentTasks>,
    insertions: u32,
}

struct Row<T> {
    agent: AgentId,
    /// Tells it from an earlier task of the same id, since a transcript may use an id again.
    serial: u32,
    value: Box<T>,
}

/// The tasks of one agent. Those that have left stay listed until they are the majority, so that
/// the end of a task need not read the list, which is seldom in the processor's cache.
#[derive(Default)]
struct AgentTasks {
    listed: Vec<(TaskId, u32)>,
    live: usize,
}

impl<T> Default for TaskTable<T> {
    fn default() -> Self {
        Self { rows: FxHashMap::default(), by_agent: Vec::new(), insertions: 0 }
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
            self.by_agent.resize_with(agent.index() + 1, AgentTasks::default);
        }
        self.insertions = self.insertions.wrapping_add(1);
        let row = Row { agent, serial: self.insertions, value: Box::new(value) };
        let tasks = &mut self.by_agent[agent.index()];
        tasks.listed.push((id, row.serial));
        tasks.live += 1;
        assert!(self.rows.insert(id, row).is_none(), "two live tasks have one id");
    }

    pub fn remove(&mut self, id: TaskId) -> Option<Box<T>> {
        let row = self.rows.remove(&id)?;
        let tasks = &mut self.by_agent[row.agent.index()];
        tasks.live -= 1;
        if tasks.listed.len() >= SHORT_LIST.max(2 * tasks.live) {
            tasks.listed.retain(|&listed| live_row(&self.rows, listed).is_some());
        }
        Some(row.value)
    }

    /// An agent's tasks, in no particular order.
    pub fn on(&self, agent: AgentId) -> impl Iterator<Item = (TaskId, &T)> {
        let listed = self.by_agent.get(agent.index()).into_iter().flat_map(|tasks| &tasks.listed);
        listed.filter_map(|&listed| Some((listed.0, &*live_row(&self.rows, listed)?.value)))
    }

    pub fn count_on(&self, agent: AgentId) -> usize {
        self.by_agent.get(agent.index()).map_or(0, |tasks| tasks.live)
    }

    /// An agent's tasks, in the order in which they were made.
    pub fn ids_by_age(&self, agent: AgentId) -> Vec<TaskId> {
        let mut ids: Vec<_> = self.on(agent).map(|(id, _)| id).collect();
        ids.sort_unstable();
        ids
    }
}

fn live_row<T>(rows: &FxHashMap<TaskId, Row<T>>, (id, serial): (TaskId, u32)) -> Option<&Row<T>> {
    rows.get(&id).filter(|row| row.serial == serial)
}

impl<T> Index<TaskId> for TaskTable<T> {
    type Output = T;

    fn index(&self, id: TaskId) -> &T {
        &self.rows[&id].value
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
            assert_eq!(table.count_on(agent), expected.len());
            assert_eq!(table.ids_by_age(agent), expected);
        }
    }
}
