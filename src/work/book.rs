//! The job book: a framework's jobs, and which of their tasks are pending.

use std::collections::{BTreeSet, VecDeque};

use schemars::JsonSchema;
use serde::Deserialize;

use super::jobs::Jobs;
use super::queue::{Cursor, Queue, Shape, StageKey};
use super::{Job, Placement};
use crate::engine::{Duration, Time};
use crate::machines::WorkId;
use crate::record::{FrameworkId, JobId, KindId};
use crate::resources::Revocable;

/// A framework's jobs. It changes as their tasks are placed, and as statuses come.
pub struct JobBook {
    pub(super) settings: BookSettings,
    pub(super) jobs: Jobs,
    pub(super) queue: Queue,
    pub(super) pending_count: u64,
    /// Tasks that become pending again at a later time.
    pub(super) delayed: BTreeSet<(Time, WorkId)>,
    pub(super) news: VecDeque<News>,
    focus: Option<JobId>,
}

#[derive(Clone, Copy, Debug)]
pub struct BookSettings {
    pub framework: FrameworkId,
    pub order: Order,
    /// For the jobs that do not say.
    pub revocable: Revocable,
    /// Whether a task's duration decides where it may go.
    pub fit_depends_on_duration: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    /// First come, first served.
    #[default]
    Fifo,
    /// By the job's estimate if its trace has one, else by its time alone.
    Shortest,
    /// Highest `priority` first.
    Priority,
}

impl Order {
    /// Lower goes first, and jobs of one rank go by age.
    pub(super) fn rank(self, estimate: Option<Duration>, priority: i32) -> i64 {
        match self {
            Self::Fifo => 0,
            Self::Shortest => {
                estimate.map_or(i64::MAX, |time| time.min(Duration::LONGEST).as_micros() as i64)
            }
            Self::Priority => -i64::from(priority),
        }
    }
}

/// What has happened in the book that its owner has yet to be told.
#[derive(Clone, Copy)]
pub enum News {
    Submitted(JobId),
    Queued(JobId),
    /// This task is pending again. `Queued` follows.
    Requeued(WorkId),
    Ended(JobId),
}

/// An empty book that belongs to no run.
impl Default for JobBook {
    fn default() -> Self {
        Self::new(BookSettings {
            framework: FrameworkId(0),
            order: Order::default(),
            revocable: Revocable::default(),
            fit_depends_on_duration: false,
        })
    }
}

impl JobBook {
    pub(crate) fn new(settings: BookSettings) -> Self {
        Self {
            settings,
            jobs: Jobs::default(),
            queue: Queue::new(settings.fit_depends_on_duration),
            pending_count: 0,
            delayed: BTreeSet::new(),
            news: VecDeque::new(),
            focus: None,
        }
    }

    /// Whether any task could be placed now.
    pub fn has_pending(&self) -> bool {
        !self.queue.is_empty()
    }

    /// How many tasks could be placed now.
    pub fn pending_count(&self) -> u64 {
        self.pending_count
    }

    /// The next pending task of each job, or of each of its stages, in the framework's `order`.
    pub fn next_tasks(&self) -> impl Iterator<Item = WorkId> {
        let focus = self.focus.map(|job| self.job(job));
        let keys =
            self.queue.keys(focus.flatten()).take_while(move |_| !matches!(focus, Some(None)));
        keys.filter_map(|key| self.next_task(key))
    }

    /// The next of [`JobBook::next_tasks`] that fits. Once a task does not, the cursor passes over
    /// all of its shape, so `fits` must not tell those apart, and room must not grow meanwhile.
    pub(crate) fn next_fitting(
        &self,
        cursor: &mut Cursor,
        fits: impl Fn(&Job, WorkId) -> bool,
    ) -> Option<WorkId> {
        loop {
            let key = match self.focus {
                Some(job) => self.queue.advance_within(cursor, self.job(job)?)?,
                None => self.queue.advance(cursor)?,
            };
            let next = self.job(key.job).zip(self.next_task(key));
            if let Some((job, work)) = next.filter(|(job, work)| fits(job, *work)) {
                self.queue.follow(cursor, job, key.stage as usize);
                return Some(work);
            }
        }
    }

    /// All that [`JobBook::next_fitting`] finds.
    pub(crate) fn fitting_tasks(
        &self,
        fits: impl Fn(&Job, WorkId) -> bool,
    ) -> impl Iterator<Item = WorkId> {
        let mut cursor = Cursor::default();
        std::iter::from_fn(move || self.next_fitting(&mut cursor, &fits))
    }

    /// Those of [`JobBook::next_tasks`] that differ in where they fit, with their jobs. Each is the
    /// first of its shape.
    pub(crate) fn distinct_tasks(&self) -> impl Iterator<Item = (&Job, WorkId)> {
        let of_focus = self.focus.map(|_| self.next_tasks());
        let heads = self.focus.is_none().then(|| self.heads());
        let heads = heads.into_iter().flatten().filter_map(|(key, _)| self.next_task(*key));
        let tasks = of_focus.into_iter().flatten().chain(heads);
        tasks.filter_map(|work| Some((self.job(work.job)?, work)))
    }

    /// A job that has not ended.
    pub fn job(&self, id: JobId) -> Option<&Job> {
        self.jobs.get(id)
    }

    /// The jobs that have not ended, oldest first.
    pub fn iter(&self) -> impl Iterator<Item = &Job> {
        self.jobs.iter()
    }

    /// Where a task is placed, if it is.
    pub fn placement(&self, work: WorkId) -> Option<Placement> {
        self.job(work.job)?.placement(work)
    }

    /// The jobs that have not ended, or those of one kind.
    pub(crate) fn ids_of(&self, kind: Option<KindId>) -> Vec<JobId> {
        let chosen = self.iter().filter(|job| kind.is_none_or(|kind| kind == job.kind_id()));
        chosen.map(Job::id).collect()
    }

    /// For each shape of pending task, the first stage that has it, in the framework's `order`.
    #[inline]
    pub(crate) fn heads(&self) -> impl Iterator<Item = (&StageKey, &Shape)> {
        self.queue.heads()
    }

    /// The next pending task of each stage of one shape, in the framework's `order`.
    pub(crate) fn next_tasks_of(&self, shape: &Shape) -> impl Iterator<Item = WorkId> + use<'_> {
        self.queue.alike(shape).filter_map(|key| self.next_task(key))
    }

    pub(crate) fn next_task(&self, key: StageKey) -> Option<WorkId> {
        let job = self.job(key.job)?;
        job.stages[key.stage as usize].pending().next().map(|index| job.work(index))
    }

    /// The one job that [`JobBook::next_tasks`] shows, while a decision on it is carried out.
    #[inline]
    pub(crate) fn focus(&self) -> Option<JobId> {
        self.focus
    }

    pub(crate) fn set_focus(&mut self, job: Option<JobId>) {
        self.focus = job;
    }

    #[inline]
    pub(crate) fn take_news(&mut self) -> Option<News> {
        self.news.pop_front()
    }
}
