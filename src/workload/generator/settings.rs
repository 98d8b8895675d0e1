//! The keys that describe one kind of job, and their checks.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::rate::RateStep;
use super::request::Request;
use super::stages::{ONE_TASK, StagePlan, StageSettings, Stages, WHOLE_JOB};
use crate::engine::{Distribution, Duration, Time};
use crate::input::{Positive, Problems, Table};
use crate::resources::Resources;
use crate::workload::job::MOST_TASKS;

const MOST_STAGES: usize = 10_000;
const MOST_JOBS_AT_ONCE: u64 = 1_000_000;
const HIGHEST_LOAD: f64 = 1000.0;

/// When jobs of one kind come, and what they ask for.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct JobSettings {
    /// When the first job is submitted.
    #[serde(default)]
    pub at: Time,
    /// The gap between jobs. Without it or `load`, the job comes once.
    pub every: Option<Distribution<Duration>>,
    /// Poisson arrivals that ask for this fraction of the cluster's most needed resource.
    pub load: Option<Positive>,
    /// Steps of the arrival rate, repeated every `rate_period`.
    #[serde(default)]
    pub rate: Vec<RateStep>,
    /// How often the steps of `rate` repeat.
    #[serde(default = "one_day")]
    pub rate_period: Duration,
    /// How many jobs come at most.
    pub count: Option<u64>,
    /// No job comes at or after this time.
    pub until: Option<Time>,
    /// Tasks in each job; 1 by default. A drawn number is rounded up, to at least 1.
    pub tasks: Option<Distribution<f64>>,
    /// What each task asks for; drawn once a job.
    pub resources: Option<Request>,
    /// How long a task runs. Without it, for ever.
    pub duration: Option<Distribution<Duration>>,
    /// Whether a duration is drawn for each task, or once for all tasks of a job or stage.
    #[serde(default)]
    pub duration_per: DurationPer,
    /// Groups of tasks that wait for one another, as a list or as a table by name.
    stages: Option<Stages>,
    /// Higher goes first, in frameworks that preempt.
    #[serde(default)]
    pub priority: i32,
    /// Whether it may preempt jobs that are not production, in frameworks that preempt.
    #[serde(default)]
    pub production: bool,
    /// How long a job's owner expects it to run, for frameworks that plan ahead.
    pub estimate: Option<Duration>,
}

fn one_day() -> Duration {
    Duration::from_secs(86_400)
}

/// How often a duration is drawn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum DurationPer {
    /// For each task.
    #[default]
    Task,
    /// Once for each job, or for each of its stages.
    Job,
}

impl JobSettings {
    /// Whether more jobs follow the first by the clock.
    pub fn repeats(&self) -> bool {
        self.every.is_some() || self.load.is_some()
    }

    /// The large end of what its tasks can ask for.
    pub fn requests(&self) -> impl Iterator<Item = &Resources> {
        self.plans().into_iter().flat_map(|plan| plan.resources.shapes())
    }

    /// The stages of a job, its mean number of tasks, and how many of those draw a duration each.
    pub fn mean_size(&self) -> (u64, u64, u64) {
        let plans = self.plans();
        let tasks = |plan: &StagePlan<'_>| plan.tasks.mean_count(MOST_TASKS) as u64;
        let draws_each = |plan: &&StagePlan<'_>| {
            self.duration_per == DurationPer::Task
                && plan.duration.is_some_and(|duration| duration.as_constant().is_none())
        };
        let durations = plans.iter().filter(draws_each).map(tasks).sum();
        (plans.len() as u64, plans.iter().map(tasks).sum(), durations)
    }

    /// Reports what is wrong with the keys together. `table` is where they were read.
    pub fn check(&self, table: &Table<'_>, scenario_has_duration: bool, problems: &mut Problems) {
        let before = problems.iter().count();
        self.check_stages(table, problems);
        if problems.iter().count() == before {
            self.check_tasks(table, problems);
        }
        self.check_arrivals(table, scenario_has_duration, problems);
        self.check_rate(table, problems);
    }

    fn named_stages(&self) -> Vec<(String, &StageSettings)> {
        match &self.stages {
            None => vec![("1".into(), &WHOLE_JOB)],
            Some(Stages::Named(stages)) => {
                stages.iter().map(|(name, stage)| (name.clone(), stage)).collect()
            }
            Some(Stages::Listed(stages)) => (1_usize..)
                .zip(stages)
                .map(|(number, stage)| {
                    (stage.name.clone().unwrap_or_else(|| number.to_string()), stage)
                })
                .collect(),
        }
    }

    /// A stage that fails the check is left out.
    pub(super) fn plans(&self) -> Vec<StagePlan<'_>> {
        let stages: IndexMap<_, _> = self.named_stages().into_iter().collect();
        let plans = stages.iter().enumerate().filter_map(|(index, (name, stage))| {
            let mut after: Vec<usize> = match &stage.after {
                Some(names) => names.iter().filter_map(|name| stages.get_index_of(name)).collect(),
                None => index.checked_sub(1).into_iter().collect(),
            };
            after.sort_unstable();
            after.dedup();
            Some(StagePlan {
                name: name.clone(),
                tasks: stage.tasks.as_ref().or(self.tasks.as_ref()).unwrap_or(&ONE_TASK),
                resources: stage.resources.as_ref().or(self.resources.as_ref())?,
                duration: stage.duration.as_ref().or(self.duration.as_ref()),
                after: after.into_iter().map(|index| index as u32).collect(),
            })
        });
        plans.collect()
    }

    fn check_stages(&self, table: &Table<'_>, problems: &mut Problems) {
        let stages = self.named_stages();
        if !(1..=MOST_STAGES).contains(&stages.len()) {
            return problems.push(
                table.problem("stages", format!("a job has from 1 to {MOST_STAGES} stages")),
            );
        }
        if self.resources.is_none() && stages.iter().any(|(_, stage)| stage.resources.is_none()) {
            let problem =
                table.problem("resources", "this job does not say what its tasks ask for");
            problems.push(problem.help("add a line such as `resources = \"cpus:1;mem:1024\"`"));
        }
        let mut above = IndexMap::new();
        for (name, stage) in &stages {
            for parent in stage.after.as_deref().unwrap_or_default() {
                if !above.contains_key(parent.as_str()) {
                    let message = format!(
                        "stage `{name}` waits for `{parent}`, which is not a stage above it"
                    );
                    problems.push(
                        table.problem("stages", message).suggest(parent, above.keys().copied()),
                    );
                }
            }
            if above.insert(name.as_str(), ()).is_some() {
                problems.push(table.problem("stages", format!("two stages are called `{name}`")));
            }
        }
    }

    fn check_tasks(&self, table: &Table<'_>, problems: &mut Problems) {
        let plans = self.plans();
        let place = |key| if self.stages.is_some() { "stages" } else { key };
        let typical = |plan: &StagePlan<'_>| {
            plan.tasks.largest().unwrap_or_else(|| plan.tasks.mean_count(MOST_TASKS))
        };
        if plans.iter().map(typical).sum::<f64>() > MOST_TASKS.into() {
            problems.push(
                table.problem(place("tasks"), format!("a job may have at most {MOST_TASKS} tasks")),
            );
        }
        for plan in &plans {
            if plan.tasks.as_constant().is_some_and(|tasks| tasks < 1.0 || tasks.fract() != 0.0) {
                problems.push(
                    table.problem(place("tasks"), "`tasks` must be a whole number of 1 or more"),
                );
            }
            if let Some(parent) = plan
                .after
                .iter()
                .map(|at| &plans[*at as usize])
                .find(|parent| parent.duration.is_none())
            {
                let message =
                    format!("stage `{}` waits for `{}`, which never ends", plan.name, parent.name);
                problems
                    .push(table.problem("stages", message).help("give that stage a `duration`"));
            }
            for shape in plan.resources.shapes() {
                let fault = if shape.is_empty() {
                    Err("they ask for nothing".into())
                } else {
                    shape.validate()
                };
                if let Err(fault) = fault {
                    let message =
                        format!("the master will refuse these tasks with TASK_ERROR: {fault}");
                    problems.push(table.problem(place("resources"), message).warning());
                }
            }
            let has_mean = plan.duration.is_some_and(|duration| duration.mean().is_normal());
            if self.load.is_some() && (!has_mean || plan.resources.lacks_mean()) {
                let problem = table.problem(
                    "load",
                    "`load` needs tasks of a finite mean size and a mean duration above zero",
                );
                problems.push(
                    problem
                        .help("give a `duration`, bound a heavy tail with `max`, or use `every`"),
                );
            }
        }
    }

    fn check_arrivals(
        &self,
        table: &Table<'_>,
        scenario_has_duration: bool,
        problems: &mut Problems,
    ) {
        let mut refuse =
            |key, message: &str, help: &str| problems.push(table.problem(key, message).help(help));
        let gap_key = if self.every.is_some() { "every" } else { "load" };
        if self.every.is_some() && self.load.is_some() {
            refuse(
                "load",
                "both `every` and `load` set the gap between jobs",
                "remove one of them",
            );
        }
        if self.load.is_some_and(|load| load.get() > HIGHEST_LOAD) {
            refuse(
                "load",
                &format!("`load` may be at most {HIGHEST_LOAD}"),
                "it is a fraction: 0.7 is 70%",
            );
        }
        if self.until.is_some_and(|until| until <= self.at) {
            refuse(
                "until",
                "`until` is not after `at`, so no job would come",
                "both count from the start of the run",
            );
        }
        if self.every.as_ref().is_some_and(|every| every.chance_above(0.5e-6) < 0.001) {
            let tasks: f64 =
                self.plans().iter().map(|plan| plan.tasks.mean_count(MOST_TASKS)).sum();
            let most = MOST_JOBS_AT_ONCE.min((10.0 * f64::from(MOST_TASKS) / tasks) as u64);
            if self.count.is_none_or(|count| count > most) {
                let help = format!("give a gap above zero, or a `count` of at most {most}");
                refuse(
                    "every",
                    "with no gap between them, too many jobs would come at one instant",
                    &help,
                );
            }
        } else if self.repeats()
            && self.count.is_none()
            && self.until.is_none()
            && !scenario_has_duration
        {
            refuse(
                gap_key,
                "these jobs would come for ever",
                "give them a `count` or `until`, or the scenario a `duration`",
            );
        }
    }

    fn check_rate(&self, table: &Table<'_>, problems: &mut Problems) {
        let Some(last) = self.rate.last() else { return };
        let factors = || self.rate.iter().map(|step| step.factor.get());
        let fault = if !self.repeats() {
            "`rate` changes the gaps that `every` or `load` sets; give one of them"
        } else if !self.rate.is_sorted_by(|earlier, later| earlier.from < later.from) {
            "each step of `rate` must start after the one before"
        } else if last.from >= self.rate_period {
            "each step of `rate` must start within `rate_period`, which is a day unless set"
        } else if factors().all(|factor| factor == 0.0) {
            "some step of `rate` needs a `factor` above zero"
        } else if factors().any(|factor| factor > 10_000.0) {
            "a `factor` of `rate` may be at most 10000"
        } else {
            return;
        };
        problems.push(table.problem("rate", fault));
    }
}
