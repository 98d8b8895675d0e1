//! Tasks and executors, as they are handed to an agent.

use std::sync::Arc;

use crate::engine::Duration;
use crate::record::{JobId, TaskId};
use crate::resources::{Quantities, Resources, Scalar};

/// One task of a job, over all its attempts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WorkId {
    pub(crate) job: JobId,
    pub(crate) index: u32,
}

impl WorkId {
    /// Every id that a task of this job can have.
    pub(crate) fn all_of(job: JobId) -> std::ops::RangeInclusive<Self> {
        Self { job, index: 0 }..=Self { job, index: u32::MAX }
    }

    /// Its job.
    pub fn job(self) -> JobId {
        self.job
    }

    /// Its number within the job, from 0.
    pub fn index(self) -> u32 {
        self.index
    }
}

/// A process that hosts a framework's tasks on an agent, and holds resources of its own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Executor {
    pub(super) id: u64,
    pub(super) resources: Resources,
    pub(super) idle_timeout: Option<Duration>,
}

impl Executor {
    /// An executor that starts with its first task and stays until it is shut down. Tasks of one
    /// framework and agent that name the same `id` share it, and must be in its role.
    pub fn new(id: u64, resources: Resources) -> Self {
        Self { id, resources, idle_timeout: None }
    }

    /// Has it exit once it has been without tasks for this long.
    pub fn idle_timeout(mut self, timeout: Duration) -> Self {
        self.idle_timeout = Some(timeout);
        self
    }

    /// Its id among the framework's executors on an agent.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// What it holds.
    pub fn resources(&self) -> &Resources {
        &self.resources
    }

    /// The executor of a task group exits with its last task, unless it was given a timeout.
    pub(crate) fn for_group(self) -> Self {
        Self { idle_timeout: self.idle_timeout.or(Some(Duration::ZERO)), ..self }
    }
}

/// A task to launch, with what it will do once it runs.
#[derive(Debug)]
pub struct Task {
    pub(super) id: TaskId,
    pub(super) work: Option<WorkId>,
    pub(super) resources: Resources,
    pub(super) run_time: Option<Duration>,
    pub(super) fails: bool,
    extras: Option<Box<Extras>>,
}

/// What most tasks leave unset.
#[derive(Debug)]
pub struct Extras {
    pub executor: Option<Executor>,
    pub image: Option<Arc<str>>,
    pub startup: Option<Duration>,
    pub usage: Vec<(Duration, Quantities)>,
    pub memory_limit: Option<Scalar>,
    pub kill_grace: Option<Duration>,
    pub shutdown_time: Duration,
}

const NO_EXTRAS: Extras = Extras {
    executor: None,
    image: None,
    startup: None,
    usage: Vec::new(),
    memory_limit: None,
    kill_grace: None,
    shutdown_time: Duration::ZERO,
};

impl Task {
    pub(crate) fn new(id: TaskId, work: Option<WorkId>, resources: Resources) -> Self {
        Self { id, work, resources, run_time: None, fails: false, extras: None }
    }

    /// The id under which its statuses will come.
    pub fn id(&self) -> TaskId {
        self.id
    }

    /// The job's task that it stands for, if any.
    pub fn work(&self) -> Option<WorkId> {
        self.work
    }

    /// What it asks for.
    pub fn resources(&self) -> &Resources {
        &self.resources
    }

    /// How long it will run; `None` if until it is killed or told to finish.
    pub fn run_time(&self) -> Option<Duration> {
        self.run_time
    }

    /// Has it finish after this long or, with `None`, run until it is killed or told to finish.
    pub fn runs_for(mut self, run_time: Option<Duration>) -> Self {
        self.run_time = run_time;
        self
    }

    /// Has it fail after running this long.
    pub fn fails_after(mut self, run_time: Duration) -> Self {
        self.fails = true;
        self.runs_for(Some(run_time))
    }

    /// Runs it under an executor.
    pub fn executor(self, executor: Executor) -> Self {
        self.with(|extras| extras.executor = Some(executor))
    }

    /// Names an image or URI that each agent must fetch once.
    pub fn image(self, image: Arc<str>) -> Self {
        self.with(|extras| extras.image = Some(image))
    }

    /// Replaces the scenario's start-up latency.
    pub fn startup(self, startup: Duration) -> Self {
        self.with(|extras| extras.startup = Some(startup))
    }

    /// What it really uses from each time after its start. Before the first, it uses its request.
    pub fn usage(self, mut steps: Vec<(Duration, Quantities)>) -> Self {
        steps.sort_by_key(|&(after, _)| after);
        self.with(|extras| extras.usage = steps)
    }

    /// Lets it use this much memory, where it would otherwise be held to its request.
    pub fn memory_limit(self, megabytes: Scalar) -> Self {
        self.with(|extras| extras.memory_limit = Some(megabytes))
    }

    /// How long it takes to exit when it is killed, and the grace period (3 s if `None`) after
    /// which it is stopped by force.
    pub fn shutdown(self, time: Duration, grace: Option<Duration>) -> Self {
        self.with(|extras| (extras.shutdown_time, extras.kill_grace) = (time, grace))
    }

    fn with(mut self, change: impl FnOnce(&mut Extras)) -> Self {
        change(self.extras.get_or_insert_with(|| Box::new(NO_EXTRAS)));
        self
    }

    pub(crate) fn executor_of(&self) -> Option<&Executor> {
        self.extras().executor.as_ref()
    }

    pub(crate) fn stated_memory_limit(&self) -> Option<Scalar> {
        self.extras().memory_limit
    }

    pub(super) fn extras(&self) -> &Extras {
        static NONE: Extras = NO_EXTRAS;
        self.extras.as_deref().unwrap_or(&NONE)
    }
}
