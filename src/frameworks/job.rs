//! A job in the book, and where each of its tasks stands.

use std::any::Any;
use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::JobKind;
use super::constraints::Spread;
use crate::allocator::AgentInfo;
use crate::engine::{Duration, KeyedRandom, Stream, Time};
use crate::master::WorkId;
use crate::record::{AgentId, JobId, RoleId, TaskId};
use crate::resources::{Resources, Revocable};
use crate::workload::{self, Durations};

/// A job that was submitted and has not ended.
pub struct Job {
    pub(super) id: JobId,
    pub(super) kind: Arc<JobKind>,
    pub(super) role: RoleId,
    pub(super) revocable: Revocable,
    pub(super) submitted: Time,
    pub(super) priority: i32,
    pub(super) production: bool,
    pub(super) estimate: Option<Duration>,
    pub(super) time_alone: Option<Duration>,
    /// Its place in the framework's order; lower goes first.
    pub(super) rank: i64,
    /// Keys the draws of its attempts, so that they do not depend on the order of launches.
    pub(super) draw_key: u64,
    pub(super) stages: SmallVec<[Stage; 1]>,
    /// The tasks that have been placed at least once and are not over.
    pub(super) tasks: IndexMap<u32, Tracked, FxBuildHasher>,
    /// Tasks that were queued and are not over.
    pub(super) live: u32,
    /// One for each of its constraints.
    pub(super) spreads: Vec<Spread>,
}

pub struct Stage {
    pub spec: workload::Stage,
    /// The number of its first task within the job.
    pub first: u32,
    pub is_queued: bool,
    /// Tasks from this number on were never placed.
    pub untouched: u32,
    /// The pending ones below that.
    pub returned: BTreeSet<u32>,
    pub unfinished: u32,
}

#[derive(Default)]
pub struct Tracked {
    pub placement: Option<Placement>,
    /// Whether it sits out a pause before it is pending again.
    pub is_delayed: bool,
    pub kill_is_wanted: bool,
    /// Whether its launch leaves no room for its executor, which may exit before the master has it.
    pub relies_on_executor: bool,
    /// The running time that earlier attempts saved.
    pub progress: Duration,
    /// The running time up to the last checkpoint that the model took.
    pub saved: Duration,
    pub attempts: u32,
    pub failures: u32,
    pub retries: u32,
}

/// Where a task has been put.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Placement {
    /// The agent.
    pub agent: AgentId,
    /// Its launch; `None` if it runs inside something that the framework launched earlier.
    pub task: Option<TaskId>,
    /// When it began to run; `None` while it is being launched.
    pub running_since: Option<Time>,
}

impl Placement {
    pub(super) fn is_only_assigned(&self) -> bool {
        self.task.is_none() && self.running_since.is_none()
    }
}

impl Stage {
    fn end(&self) -> u32 {
        self.first + self.spec.tasks
    }

    pub fn pending(&self) -> impl Iterator<Item = u32> {
        self.returned.iter().copied().chain(self.untouched..self.end()).filter(|_| self.is_queued)
    }

    pub fn pending_count(&self) -> u32 {
        if self.is_queued { self.returned.len() as u32 + self.end() - self.untouched } else { 0 }
    }

    pub fn is_pending(&self, index: u32) -> bool {
        self.is_queued
            && ((self.untouched..self.end()).contains(&index) || self.returned.contains(&index))
    }

    pub fn take(&mut self, index: u32) {
        if index >= self.untouched {
            self.returned.extend(self.untouched..index);
            self.untouched = index + 1;
        } else {
            self.returned.remove(&index);
        }
    }

    /// The sum and the greatest of its tasks' durations; `None` if they never end.
    pub fn total_and_longest(&self) -> Option<(Duration, Duration)> {
        match &self.spec.durations {
            Durations::Forever => None,
            Durations::Same(each) => Some((each.times(self.spec.tasks.into()), *each)),
            Durations::Each(all) => {
                Some(all.iter().fold(
                    Default::default(),
                    |(total, longest): (Duration, Duration), &each| {
                        (total + each, longest.max(each))
                    },
                ))
            }
        }
    }
}

/// Numbers the tasks of a job's stages, and finds the length of its longest chain.
pub fn lay_out(
    specs: impl IntoIterator<Item = workload::Stage>,
) -> (SmallVec<[Stage; 1]>, Option<Duration>) {
    let mut stages = SmallVec::<[Stage; 1]>::new();
    let mut ends = SmallVec::<[Option<Duration>; 1]>::new();
    for spec in specs {
        let first = stages.last().map_or(0, Stage::end);
        let start = spec
            .after
            .iter()
            .try_fold(Duration::ZERO, |start, &earlier| Some(start.max(ends[earlier as usize]?)));
        let stage = Stage {
            first,
            is_queued: false,
            untouched: first,
            returned: BTreeSet::new(),
            unfinished: spec.tasks,
            spec,
        };
        ends.push(
            start.zip(stage.total_and_longest()).map(|(start, (_, longest))| start + longest),
        );
        stages.push(stage);
    }
    (stages, ends.iter().try_fold(Duration::ZERO, |latest, end| Some(latest.max((*end)?))))
}

impl Job {
    /// Its id. Later jobs have higher ones.
    pub fn id(&self) -> JobId {
        self.id
    }

    /// The name of its table under `jobs`, or of its trace.
    pub fn kind(&self) -> &str {
        &self.kind.name
    }

    /// The model's own keys of that table, if `S` is the type registered for them.
    pub fn settings<S: Any>(&self) -> Option<&S> {
        self.kind.model_settings.downcast_ref()
    }

    /// The role in which its tasks run.
    pub fn role(&self) -> RoleId {
        self.role
    }

    /// Whether its tasks run on revocable resources.
    pub fn revocable(&self) -> Revocable {
        self.revocable
    }

    /// When it was submitted.
    pub fn submitted(&self) -> Time {
        self.submitted
    }

    /// Its priority; higher is more important.
    pub fn priority(&self) -> i32 {
        self.priority
    }

    /// Whether it is production work.
    pub fn is_production(&self) -> bool {
        self.production
    }

    /// How long its user said it would run or, failing that, how long it takes alone. `None` if
    /// it never ends.
    pub fn estimate(&self) -> Option<Duration> {
        self.estimate.or(self.time_alone)
    }

    /// Its tasks, over all stages.
    pub fn task_count(&self) -> u32 {
        self.stages.last().map_or(0, Stage::end)
    }

    /// How many of its tasks have finished.
    pub fn finished_count(&self) -> u32 {
        self.stages.iter().map(|stage| stage.spec.tasks - stage.unfinished).sum()
    }

    /// How many of its tasks could be placed now.
    pub fn pending_count(&self) -> u32 {
        self.stages.iter().map(Stage::pending_count).sum()
    }

    /// Its tasks that could be placed now, by number.
    pub fn pending(&self) -> impl Iterator<Item = WorkId> {
        self.stages
            .iter()
            .filter(|stage| stage.is_queued)
            .flat_map(Stage::pending)
            .map(|index| self.work(index))
    }

    /// The first pending task of each stage that has any, and how many that stage has.
    pub fn pending_by_stage(&self) -> impl Iterator<Item = (WorkId, u32)> {
        self.stages
            .iter()
            .filter(|stage| stage.is_queued)
            .filter_map(|stage| Some((self.work(stage.pending().next()?), stage.pending_count())))
    }

    /// Whether this task of it could be placed now.
    pub fn is_pending(&self, work: WorkId) -> bool {
        work.job == self.id && self.stage(work).is_pending(work.index)
    }

    /// Its tasks that are placed.
    pub fn placed(&self) -> impl Iterator<Item = (WorkId, Placement)> {
        self.tasks.iter().filter_map(|(&index, task)| Some((self.work(index), task.placement?)))
    }

    /// Where this task of it is placed, if it is.
    pub fn placement(&self, work: WorkId) -> Option<Placement> {
        self.tasks.get(&work.index).filter(|_| work.job == self.id)?.placement
    }

    /// The number of the stage to which a task of it belongs.
    pub fn stage_of(&self, work: WorkId) -> usize {
        self.stages.partition_point(|stage| stage.first <= work.index).saturating_sub(1)
    }

    /// What a task of it asks for.
    pub fn request(&self, work: WorkId) -> &Resources {
        &self.stage(work).spec.resources
    }

    /// How long the present or next attempt of a task has to run; `None` if for ever.
    pub fn run_time(&self, work: WorkId) -> Option<Duration> {
        let stage = self.stage(work);
        let saved = self.tasks.get(&work.index).map_or(Duration::ZERO, |task| task.progress);
        Some(
            stage.spec.durations.get((work.index - stage.first).min(stage.spec.tasks - 1))? - saved,
        )
    }

    /// Whether its constraints let one more of its tasks onto this agent.
    pub fn allows(&self, agent: &AgentInfo) -> bool {
        self.allows_with(agent, &self.spreads)
    }

    pub(super) fn allows_with(&self, agent: &AgentInfo, spreads: &[Spread]) -> bool {
        self.kind
            .rules
            .constraints
            .iter()
            .zip(spreads)
            .all(|(constraint, spread)| constraint.allows(agent, spread))
    }

    /// Whether one of its constraints is on this attribute.
    pub fn is_constrained_on(&self, attribute: &str) -> bool {
        let constraints = &self.kind.rules.constraints;
        constraints.iter().any(|each| each.on == attribute)
    }

    /// The constraints that keep one more of its tasks off this agent: each one's attribute, and
    /// whether that is due to where its other tasks are, and so may change.
    pub fn unmet_constraints<'a>(
        &'a self,
        agent: &'a AgentInfo,
    ) -> impl Iterator<Item = (&'a str, bool)> {
        let constraints = self.kind.rules.constraints.iter().zip(&self.spreads);
        constraints.filter(|(constraint, spread)| !constraint.allows(agent, spread)).map(
            |(constraint, _)| {
                let holds_alone = constraint.allows(agent, &Spread::default());
                (constraint.on.as_str(), holds_alone)
            },
        )
    }

    pub(super) fn draws(&self, work: WorkId, attempt: u32) -> Stream {
        let key = KeyedRandom::new(&[self.draw_key, work.index.into(), attempt.into()]).bits();
        Stream::new(key, &["attempt"])
    }

    pub(super) fn stage(&self, work: WorkId) -> &Stage {
        &self.stages[self.stage_of(work)]
    }

    pub(super) fn work(&self, index: u32) -> WorkId {
        WorkId { job: self.id, index }
    }
}
