//! A framework's jobs, by id and by age.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::Job;
use crate::record::JobId;

/// A task's life takes a dozen lookups of its job, which a tree alone would make slow.
#[derive(Default)]
pub struct Jobs {
    by_id: FxHashMap<JobId, Box<Job>>,
    ids: BTreeSet<JobId>,
}

impl Jobs {
    pub fn insert(&mut self, job: Job) {
        self.ids.insert(job.id);
        self.by_id.insert(job.id, Box::new(job));
    }

    pub fn remove(&mut self, id: JobId) -> Option<Box<Job>> {
        self.ids.remove(&id);
        self.by_id.remove(&id)
    }

    #[inline]
    pub fn get(&self, id: JobId) -> Option<&Job> {
        self.by_id.get(&id).map(Box::as_ref)
    }

    #[inline]
    pub fn get_mut(&mut self, id: JobId) -> Option<&mut Job> {
        self.by_id.get_mut(&id).map(Box::as_mut)
    }

    /// Oldest first.
    pub fn iter(&self) -> impl Iterator<Item = &Job> {
        self.ids.iter().filter_map(|id| self.get(*id))
    }
}
