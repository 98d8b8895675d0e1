//! The queue, as classes of jobs that fit the same places and never change their order.
//!
//! Only the first job of each class competes with other classes. So a long queue costs no more
//! than its classes do, both to reorder and to search for jobs to backfill.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

use rustc_hash::FxHashMap;

use super::priority::Priorities;
use crate::schedulers::{Cluster, Duration, JobId, Quantities, Resources, TenantId};

/// A job's place in an order; lower goes first.
pub type Position = (i64, JobId);

#[derive(Clone, PartialEq, Eq, Hash)]
struct Likeness {
    /// The size and the number of the tasks that start together.
    tasks: Vec<(Resources, u32)>,
    /// Where tenants' priorities differ.
    tenant: Option<TenantId>,
    /// A job with constraints, or an array, is a class of its own.
    alone: Option<JobId>,
}

pub struct Class {
    likeness: Likeness,
    /// No job of it starts with less than this free.
    pub least: Quantities,
    /// Its jobs in their lasting order, with their estimates.
    jobs: BTreeMap<Position, Duration>,
    estimates: BTreeSet<(Duration, JobId)>,
    /// The position of its first job in the whole queue.
    head: Option<Position>,
}

impl Class {
    /// The first job after this one that is expected to take no longer than this.
    pub fn next_within(&self, after: Position, time: Duration) -> Option<Position> {
        self.estimates.first().filter(|&&(shortest, _)| shortest <= time)?;
        let mut later = self.jobs.range((Bound::Excluded(after), Bound::Unbounded));
        later.find(|&(_, &estimate)| estimate <= time).map(|(&position, _)| position)
    }
}

#[derive(Default)]
pub struct Queue {
    numbers: FxHashMap<Likeness, u64>,
    classes: FxHashMap<u64, Class>,
    classes_made: u64,
    heads: BTreeMap<Position, u64>,
    /// Each job's class, and its position there.
    jobs: FxHashMap<JobId, (u64, Position)>,
    /// The classes whose first job has changed, and whose heads are yet to be entered.
    stale: Vec<u64>,
}

impl Queue {
    pub fn insert(
        &mut self,
        cluster: &Cluster<'_>,
        priorities: &Priorities,
        id: JobId,
        is_array: bool,
    ) {
        let Some((job, owner)) = cluster.job(id).zip(cluster.owner(id)) else {
            return;
        };
        let tasks = job.pending_by_stage().map(|(task, count)| (job.request(task).clone(), count));
        let likeness = Likeness {
            tasks: tasks.collect(),
            tenant: priorities.depend_on_tenant().then(|| owner.id()),
            alone: (is_array || job.has_constraints()).then_some(id),
        };
        let number = *self.numbers.entry(likeness.clone()).or_insert_with(|| {
            self.classes_made += 1;
            self.classes_made
        });
        let class = self.classes.entry(number).or_insert_with(|| Class {
            likeness,
            least: if is_array { Quantities::default() } else { cluster.pending_size(id) },
            jobs: BTreeMap::new(),
            estimates: BTreeSet::new(),
            head: None,
        });
        let position = (priorities.lasting_rank(job), id);
        let estimate = job.estimate().unwrap_or(super::backfill::FOR_EVER);
        class.jobs.insert(position, estimate);
        class.estimates.insert((estimate, id));
        self.jobs.insert(id, (number, position));
        self.stale.push(number);
    }

    pub fn remove(&mut self, job: JobId) {
        if let Some((number, position)) = self.jobs.remove(&job)
            && let Some(class) = self.classes.get_mut(&number)
            && let Some(estimate) = class.jobs.remove(&position)
        {
            class.estimates.remove(&(estimate, job));
            self.stale.push(number);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.jobs.is_empty()
    }

    /// Has the classes compared anew, as the priorities have changed.
    pub fn reorder(&mut self) {
        self.stale.extend(self.heads.values());
    }

    pub fn first(&mut self, cluster: &Cluster<'_>, priorities: &Priorities) -> Option<JobId> {
        for number in &self.stale {
            let head = self.classes.get_mut(number).and_then(|class| class.head.take());
            head.and_then(|head| self.heads.remove(&head));
        }
        for number in self.stale.drain(..) {
            let Some(class) = self.classes.get_mut(&number) else {
                continue;
            };
            class.head =
                class.jobs.keys().next().map(|&(_, job)| priorities.position(cluster, job));
            if let Some(head) = class.head {
                self.heads.insert(head, number);
            } else {
                self.numbers.remove(&class.likeness);
                self.classes.remove(&number);
            }
        }
        self.heads.keys().next().map(|&(_, job)| job)
    }

    /// The first job of each class as of the last [`Queue::first`], with the class.
    pub fn heads(&self) -> impl Iterator<Item = (Position, &Class)> {
        self.heads.iter().map(|(&position, number)| (position, &self.classes[number]))
    }

    /// A queued job's class, and its position there.
    pub fn class_of(&self, job: JobId) -> Option<(&Class, Position)> {
        let (number, position) = self.jobs.get(&job)?;
        Some((&self.classes[number], *position))
    }
}
