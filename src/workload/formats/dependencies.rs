//! The graph of the rows of one job or workflow, each of which may name others that it waits for.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use crate::engine::Time;
use crate::workload::entry::Entry;
use crate::workload::pack::{Pack, Unpacker};
use crate::workload::source::Counts;

/// How many tasks one may inherit from the unusable tasks that it waits for.
const MOST_INHERITED: usize = 1000;

/// One row of a job or a workflow.
pub struct Task {
    /// What others know it by; empty if they cannot name it.
    pub name: String,
    /// The names of the tasks that it waits for.
    pub parents: Vec<String>,
    /// Its place in the file.
    pub row: u64,
    /// A job of this one part, if the row is usable.
    pub entry: Option<Box<Entry>>,
}

impl Task {
    /// Writes what [`Task::unpack`] reads.
    pub fn pack(
        name: &str,
        parents: &[&str],
        row: u64,
        entry: Option<&Entry>,
        bytes: &mut Vec<u8>,
    ) {
        bytes.put_text(name);
        bytes.put_whole(parents.len() as u64);
        parents.iter().for_each(|parent| bytes.put_text(parent));
        bytes.put_whole(row);
        bytes.put_whole(entry.is_some().into());
        if let Some(entry) = entry {
            bytes.put_whole(entry.submit.as_micros());
            entry.pack(bytes);
        }
    }

    pub fn unpack(record: &mut Unpacker<'_>) -> Self {
        Self {
            name: record.text(),
            parents: (0..record.whole()).map(|_| record.text()).collect(),
            row: record.whole(),
            entry: (record.whole() == 1)
                .then(|| Box::new(Entry::unpack(Time::from_micros(record.whole()), record))),
        }
    }
}

/// The usable tasks, parents first and else in file order, each as its place in the file and its
/// job with `after` set.
///
/// A task whose parent is not usable waits for that parent's parents instead.
pub fn in_order(mut tasks: Vec<Task>, altered: &mut Counts) -> Vec<(u64, Entry)> {
    let (parents, lacks_parent) = parents_of(&tasks, altered);
    let mut children = vec![Vec::new(); tasks.len()];
    for (child, parents) in parents.iter().enumerate() {
        parents.iter().for_each(|parent| children[*parent].push(child));
    }
    let mut waiting: Vec<usize> = parents.iter().map(Vec::len).collect();
    let mut ready: BinaryHeap<_> =
        (0..tasks.len()).filter(|task| waiting[*task] == 0).map(Reverse).collect();
    // For each task that is placed, the stages that its children must wait for.
    let mut stands_for: Vec<Option<Vec<u32>>> = vec![None; tasks.len()];
    let (mut stages, mut first_unplaced) = (Vec::new(), 0);
    let is_usable: Vec<bool> = tasks.iter().map(|task| task.entry.is_some()).collect();
    while first_unplaced < tasks.len() {
        // With none ready there is a cycle, which is broken at the first task left.
        let task = ready.pop().map_or(first_unplaced, |Reverse(task)| task);
        if stands_for[task].is_none() {
            let placed = parents[task].iter().filter_map(|parent| stands_for[*parent].as_deref());
            let mut after: Vec<u32> = placed.flatten().copied().collect();
            after.sort_unstable();
            after.dedup();
            if let Some(mut entry) = tasks[task].entry.take() {
                let has_lost =
                    lacks_parent[task] || parents[task].iter().any(|parent| !is_usable[*parent]);
                altered.add("missing_parent", has_lost.into());
                altered.add("dependency_cycle", (waiting[task] > 0).into());
                entry.parts[0].after = std::mem::replace(&mut after, vec![stages.len() as u32]);
                stages.push((tasks[task].row, *entry));
            }
            stands_for[task] = Some(after.split_off(after.len().saturating_sub(MOST_INHERITED)));
            for child in &children[task] {
                waiting[*child] -= 1;
                ready.extend((waiting[*child] == 0).then_some(Reverse(*child)));
            }
        }
        first_unplaced +=
            stands_for[first_unplaced..].iter().take_while(|stages| stages.is_some()).count();
    }
    stages
}

/// Each task's parents by index, and whether it names one that the job lacks.
fn parents_of(tasks: &[Task], altered: &mut Counts) -> (Vec<Vec<usize>>, Vec<bool>) {
    let mut by_name = BTreeMap::new();
    for (index, task) in tasks.iter().enumerate().filter(|(_, task)| !task.name.is_empty()) {
        let first = *by_name.entry(task.name.as_str()).or_insert(index);
        altered.add("repeated_id", (first != index && task.entry.is_some()).into());
    }
    let parents = |task: &Task| {
        let mut found: Vec<Option<usize>> =
            task.parents.iter().map(|parent| by_name.get(parent.as_str()).copied()).collect();
        found.sort_unstable();
        found.dedup();
        (found.iter().flatten().copied().collect(), found.contains(&None))
    };
    tasks.iter().map(parents).unzip()
}
