//! The stages that have pending tasks, in the order in which their framework serves them.
//!
//! They are grouped by shape, so that an offer is tried against each shape once.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};
use std::ops::Bound::{Excluded, Included, Unbounded};

use rustc_hash::FxHashMap;

use super::Job;
use crate::record::{JobId, RoleId};
use crate::resources::{Resources, Revocable};

/// A stage, ordered as its framework serves it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct StageKey {
    rank: i64,
    pub job: JobId,
    pub stage: u32,
}

/// Stages of one shape fit the same places, so only the first of each needs trying.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    pub request: Resources,
    pub role: RoleId,
    pub revocable: Revocable,
    /// A stage whose fit depends on more than its request has a shape to itself.
    alone: Option<(JobId, u32)>,
}

/// A place in one pass through the queue, which holds while tasks are placed on the way.
#[derive(Default)]
pub struct Cursor {
    last: Option<StageKey>,
    /// For each shape that is still of interest, its next stage.
    followers: BinaryHeap<Reverse<StageKey>>,
}

#[derive(Default)]
pub struct Queue {
    all: BTreeSet<StageKey>,
    by_shape: FxHashMap<Shape, BTreeSet<StageKey>>,
    heads: BTreeMap<StageKey, Shape>,
    fit_depends_on_duration: bool,
}

impl Queue {
    pub fn new(fit_depends_on_duration: bool) -> Self {
        Self { fit_depends_on_duration, ..Self::default() }
    }

    fn describe(&self, job: &Job, stage: usize) -> (StageKey, Shape) {
        let key = StageKey { rank: job.rank, job: job.id, stage: stage as u32 };
        let alone = (self.fit_depends_on_duration || !job.spreads.is_empty())
            .then_some((job.id, key.stage));
        (
            key,
            Shape {
                request: job.stages[stage].spec.resources.clone(),
                role: job.role,
                revocable: job.revocable,
                alone,
            },
        )
    }

    pub fn insert(&mut self, job: &Job, stage: usize) {
        let (key, shape) = self.describe(job, stage);
        self.all.insert(key);
        let alike = self.by_shape.entry(shape.clone()).or_default();
        let head = alike.first().copied();
        alike.insert(key);
        if head.is_none_or(|head| key < head) {
            head.and_then(|head| self.heads.remove(&head));
            self.heads.insert(key, shape);
        }
    }

    pub fn remove(&mut self, job: &Job, stage: usize) {
        let (key, shape) = self.describe(job, stage);
        self.all.remove(&key);
        let Some(alike) = self.by_shape.get_mut(&shape) else {
            return;
        };
        alike.remove(&key);
        if self.heads.remove(&key).is_some() {
            match alike.first() {
                Some(&next) => drop(self.heads.insert(next, shape)),
                None => drop(self.by_shape.remove(&shape)),
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// All stages, or those of one job.
    pub fn keys(&self, job: Option<&Job>) -> impl Iterator<Item = StageKey> + use<'_> {
        let bound = |stage| {
            job.map_or(Unbounded, |job| Included(StageKey { rank: job.rank, job: job.id, stage }))
        };
        self.all.range((bound(0), bound(u32::MAX))).copied()
    }

    /// Moves on to the next stage of this job.
    pub fn advance_within(&self, cursor: &mut Cursor, job: &Job) -> Option<StageKey> {
        let next = self.keys(Some(job)).find(|key| Some(*key) > cursor.last)?;
        cursor.last = Some(next);
        Some(next)
    }

    /// Moves on to the next stage that is the first of its shape, or whose shape is followed.
    pub fn advance(&self, cursor: &mut Cursor) -> Option<StageKey> {
        let later = self.heads.range((cursor.last.map_or(Unbounded, Excluded), Unbounded));
        let follower = cursor.followers.peek().map(|Reverse(key)| *key);
        let next = later.map(|(key, _)| *key).take(1).chain(follower).min()?;
        if follower == Some(next) {
            cursor.followers.pop();
        }
        cursor.last = Some(next);
        Some(next)
    }

    /// Has the cursor come to the next stage of the same shape as this one too.
    pub fn follow(&self, cursor: &mut Cursor, job: &Job, stage: usize) {
        let (key, shape) = self.describe(job, stage);
        let later = self.by_shape.get(&shape).map(|alike| alike.range((Excluded(key), Unbounded)));
        cursor.followers.extend(later.and_then(|mut later| later.next()).copied().map(Reverse));
    }

    pub fn alike(&self, shape: &Shape) -> impl Iterator<Item = StageKey> + use<'_> {
        self.by_shape.get(shape).into_iter().flatten().copied()
    }

    pub fn heads(&self) -> impl Iterator<Item = (&StageKey, &Shape)> {
        self.heads.iter()
    }
}
