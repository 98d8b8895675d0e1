//! A job in the book, and where each of its tasks stands.

use std::any::Any;
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::constraints::Test;
use super::stage::Stage;
use super::{JobKind, JobRules, Spread};
use crate::allocator::AgentInfo;
use crate::engine::{Duration, KeyedRandom, Stream, Time};
use crate::machines::WorkId;
use crate::record::{AgentId, JobId, KindId, RoleId, TaskId, TaskOutcome, Wait};
use crate::resources::{Quantities, Resources, Revocable};
use crate::workload::JobColumns;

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
    pub(super) columns: JobColumns,
    pub(super) time_alone: Option<Duration>,
    /// Its place in the framework's order; lower goes first.
    pub(super) rank: i64,
    /// Keys the draws of its attempts, so that they do not depend on the order of launches.
    pub(super) draw_key: u64,
    /// What it counts against the memory budget.
    pub(super) bytes: u64,
    pub(super) stages: SmallVec<[Stage; 1]>,
    pub(super) tasks: IndexMap<u32, TaskEntry, FxBuildHasher>,
    /// Tasks that were queued and are not over.
    pub(super) live: u32,
    /// One for each of its constraints.
    pub(super) spreads: Vec<Spread>,
}

/// What the book keeps of a task that has been placed at least once and is not over.
#[derive(Default)]
pub struct TaskEntry {
    pub(super) placement: Option<Placement>,
    /// What it runs on, unless that is just what it asked for.
    pub(super) resources: Option<Box<Resources>>,
    /// `None` during its first attempt.
    pub(super) requeued: Option<Box<Requeued>>,
    pub(super) kill_is_wanted: bool,
    /// Whether its launch leaves no room for its executor, which may exit before the master has it.
    pub(super) relies_on_executor: bool,
    /// The running time that earlier attempts saved.
    pub(super) progress: Duration,
    /// The running time up to the last checkpoint that the model took.
    pub(super) saved: Duration,
    pub(super) attempts: u32,
    pub(super) failures: u32,
    pub(super) retries: u32,
}

/// When a task's last attempt ended, and the wait that it has been in since.
pub struct Requeued {
    pub(super) at: Time,
    pub(super) wait: Wait,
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

impl TaskEntry {
    /// The wait that its present attempt is in, or that ended when that started.
    #[inline]
    pub(super) fn wait(&self, stage: &Stage) -> Wait {
        self.requeued.as_ref().map_or(stage.first_wait(), |requeued| requeued.wait)
    }
}

impl Placement {
    pub(super) fn is_only_assigned(&self) -> bool {
        self.task.is_none() && self.running_since.is_none()
    }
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

    /// Its value in a column that its trace's `keep_columns` names, unless the file has nothing
    /// or -1 there. Under a scheduler without offers, `user` is kept unasked.
    pub fn column(&self, name: &str) -> Option<&str> {
        self.columns().find_map(|(own, value)| (own == name).then_some(value))
    }

    /// Each name for which [`Job::column`] has a value, with that value.
    pub fn columns(&self) -> impl Iterator<Item = (&str, &str)> {
        self.columns.iter()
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

    /// What its tasks that could be placed now ask for together.
    pub(crate) fn pending_amounts(&self) -> Quantities {
        let mut sum = Quantities::default();
        for stage in self.stages.iter().filter(|stage| stage.pending_count() > 0) {
            sum += &stage.spec.resources.quantities().times(stage.pending_count().into());
        }
        sum
    }

    /// Its tasks that could be placed now, by number.
    pub fn pending(&self) -> impl Iterator<Item = WorkId> {
        self.stages.iter().flat_map(Stage::pending).map(|index| self.work(index))
    }

    /// The first pending task of each stage that has any, and how many that stage has.
    pub fn pending_by_stage(&self) -> impl Iterator<Item = (WorkId, u32)> {
        self.stages
            .iter()
            .filter_map(|stage| Some((self.work(stage.pending().next()?), stage.pending_count())))
    }

    /// For each runnable stage, the first and the count of its last tasks that were never placed.
    /// They are numbered in a row.
    pub fn never_placed(&self) -> impl Iterator<Item = (WorkId, u32)> {
        let untouched = self.stages.iter().filter(|stage| stage.is_queued()).map(Stage::untouched);
        untouched.filter(|it| !it.is_empty()).map(|it| (self.work(it.start), it.end - it.start))
    }

    /// Its task of this number, if it has so many.
    pub fn task(&self, index: u32) -> Option<WorkId> {
        (index < self.task_count()).then(|| self.work(index))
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

    /// As [`Job::allows`], if its tasks were spread like this.
    pub(crate) fn allows_with(&self, agent: &AgentInfo, spreads: &[Spread]) -> bool {
        self.rules().allow(agent, spreads)
    }

    /// Whether it has any constraint.
    pub fn has_constraints(&self) -> bool {
        !self.spreads.is_empty()
    }

    /// Whether one of its constraints depends on where its other tasks are, as `unique` does.
    pub fn has_spread_constraints(&self) -> bool {
        let constraints = &self.kind.rules.constraints;
        constraints
            .iter()
            .any(|each| !matches!(each.test, Test::Among { .. } | Test::Matches { .. }))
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

    pub(crate) fn kind_id(&self) -> KindId {
        self.kind.id
    }

    pub(crate) fn shared_kind(&self) -> Arc<JobKind> {
        self.kind.clone()
    }

    pub(crate) fn rules(&self) -> &JobRules {
        &self.kind.rules
    }

    /// Its place in its book's order; lower goes first.
    pub(crate) fn rank(&self) -> i64 {
        self.rank
    }

    /// How its placed tasks lie over the values of each of its constraints.
    pub(crate) fn spreads(&self) -> &[Spread] {
        &self.spreads
    }

    /// Whether any task of it is placed, waits for a retry, or has finished.
    pub(crate) fn has_begun(&self) -> bool {
        !self.tasks.is_empty() || self.finished_count() > 0
    }

    /// After how long the present attempt of a task is due to finish or to fail.
    pub(crate) fn fate(&self, work: WorkId) -> Option<(Duration, TaskOutcome)> {
        let attempt = self.tasks.get(&work.index)?.attempts;
        let (run_time, rules) = (self.run_time(work), self.rules());
        (rules.can_fail())
            .then(|| rules.failure(run_time, &mut self.draws(work, attempt)))
            .flatten()
            .map(|age| (age, TaskOutcome::Failed))
            .or(run_time.map(|run_time| (run_time, TaskOutcome::Finished)))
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
