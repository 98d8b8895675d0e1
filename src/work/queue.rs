//! The stages that have pending tasks, in the order in which their framework serves them.

use std::collections::{BTreeMap, BTreeSet};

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

    pub fn keys(&self) -> impl Iterator<Item = StageKey> {
        self.all.iter().copied()
    }

    pub fn alike(&self, shape: &Shape) -> impl Iterator<Item = StageKey> + use<'_> {
        self.by_shape.get(shape).into_iter().flatten().copied()
    }

    pub fn heads(&self) -> impl Iterator<Item = (&StageKey, &Shape)> {
        self.heads.iter()
    }
}
