//! A framework model as the registry holds it: how to read its settings and make instances.

use std::any::Any;
use std::sync::Arc;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{Footprint, Framework, GrantSize, JobRules, ModelSettings, Site};
use crate::input::{Problems, Table};
use crate::resources::Resources;

type JobSettings = Arc<dyn Any + Send + Sync>;
type ReadJob = dyn Fn(&JobRules, &mut Findings<'_, '_>) -> Option<JobSettings> + Send + Sync;
type OfJob<T> = dyn Fn(&JobSettings) -> T + Send + Sync;
type Prepare = dyn Fn(&mut Findings<'_, '_>) -> Option<Prepared> + Send + Sync;
type Describe = fn(&mut SchemaGenerator) -> Schema;

/// A value of a framework's `kind`.
#[derive(Clone)]
pub struct Model {
    pub name: String,
    pub prepare: Arc<Prepare>,
    /// The schemas of its own keys in a framework's table and in a job's, where they are known.
    pub schemas: Option<(Describe, Describe)>,
}

/// A model with the settings of one `[frameworks.NAME]` table.
pub struct Prepared {
    pub model_settings: ModelSettings,
    /// Whether its tasks use other amounts than they ask for, whatever the jobs say.
    pub states_usage: bool,
    pub footprint: Footprint,
    pub read_job: Box<ReadJob>,
    pub needs_revocable: Box<OfJob<bool>>,
    pub bytes_a_task: Box<OfJob<u64>>,
    pub bytes_an_agent: u64,
    pub make: Box<dyn Fn() -> Box<dyn Framework> + Send + Sync>,
}

/// A table being read, and the place for what is wrong with it.
pub struct Findings<'a, 'document> {
    pub table: &'a Table<'document>,
    pub problems: &'a mut Problems,
}

impl Findings<'_, '_> {
    pub fn error(&mut self, key: &str, message: impl Into<String>, help: impl Into<String>) {
        self.problems.push(self.table.problem(key, message.into()).help(help.into()));
    }

    pub fn warning(&mut self, key: &str, message: impl Into<String>, help: impl Into<String>) {
        self.problems.push(self.table.problem(key, message.into()).help(help.into()).warning());
    }

    pub fn read<T: DeserializeOwned>(&mut self) -> Option<T> {
        self.table.read(self.problems)
    }
}

/// The settings of a model that has no keys of its own.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct NoSettings {}

/// What a shipped model says about itself, beyond what it does.
#[allow(unused_variables, reason = "the names document the checks that do nothing")]
pub trait Builtin: Framework + Sized + 'static {
    const NAME: &'static str;
    const STATES_USAGE: bool = false;
    /// What it keeps of each agent of the scenario, for the memory budget.
    const BYTES_AN_AGENT: u64 = 0;
    /// Its own keys in `[frameworks.NAME]`.
    type Settings: DeserializeOwned + JsonSchema + Send + Sync + 'static;
    /// Its own keys in a job's or a trace's table, which [`Job::settings`](super::Job::settings) returns.
    type JobSettings: DeserializeOwned + JsonSchema + Send + Sync + 'static;

    fn new(settings: &Self::Settings) -> Self;

    fn default_settings(settings: &Self::Settings) -> ModelSettings {
        ModelSettings::default()
    }

    /// The least offer on which it launches a task of this request there, if it would at all.
    fn footprint(
        settings: &Self::Settings,
        request: &Resources,
        site: Site<'_>,
    ) -> Option<GrantSize> {
        Some(request.clone().into())
    }

    /// Whether these keys of a job put its tasks on revocable resources, whatever `revocable` says.
    fn needs_revocable(settings: &Self::Settings, job: &Self::JobSettings) -> bool {
        false
    }

    /// What it keeps of each task of such a job, placed or not, for the memory budget.
    fn bytes_a_task(job: &Self::JobSettings) -> u64 {
        0
    }

    fn check(settings: &Self::Settings, findings: &mut Findings<'_, '_>) {}

    fn check_job(
        settings: &Self::Settings,
        job: &Self::JobSettings,
        rules: &JobRules,
        findings: &mut Findings<'_, '_>,
    ) {
    }
}

impl Model {
    pub fn builtin<M: Builtin>() -> Self {
        let prepare = |findings: &mut Findings<'_, '_>| {
            let settings = Arc::new(findings.read::<M::Settings>()?);
            M::check(&settings, findings);
            let (for_jobs, for_sizes) = (settings.clone(), settings.clone());
            let for_tiers = settings.clone();
            Some(Prepared {
                model_settings: M::default_settings(&settings),
                states_usage: M::STATES_USAGE,
                footprint: Arc::new(move |request, site| M::footprint(&for_sizes, request, site)),
                read_job: Box::new(move |rules, findings| {
                    let job = findings.read::<M::JobSettings>()?;
                    M::check_job(&for_jobs, &job, rules, findings);
                    Some(Arc::new(job))
                }),
                needs_revocable: Box::new(move |job| {
                    job.downcast_ref().is_some_and(|job| M::needs_revocable(&for_tiers, job))
                }),
                bytes_a_task: Box::new(|job| job.downcast_ref().map_or(0, M::bytes_a_task)),
                bytes_an_agent: M::BYTES_AN_AGENT,
                make: Box::new(move || Box::new(M::new(&settings))),
            })
        };
        Self {
            name: M::NAME.into(),
            prepare: Arc::new(prepare),
            schemas: Some((M::Settings::json_schema, M::JobSettings::json_schema)),
        }
    }

    /// A user's model, with its own framework keys `S` and job keys `J`.
    pub fn custom<S, J, F>(name: &str, make: impl Fn(&S) -> F + Send + Sync + 'static) -> Self
    where
        S: DeserializeOwned + Send + Sync + 'static,
        J: DeserializeOwned + Send + Sync + 'static,
        F: Framework + 'static,
    {
        let make = Arc::new(make);
        let prepare = move |findings: &mut Findings<'_, '_>| {
            let (settings, make) = (findings.read::<S>()?, make.clone());
            Some(Prepared {
                model_settings: ModelSettings::default(),
                states_usage: false,
                footprint: Arc::new(|request, _| Some(request.clone().into())),
                read_job: Box::new(|_, findings| Some(Arc::new(findings.read::<J>()?))),
                needs_revocable: Box::new(|_| false),
                bytes_a_task: Box::new(|_| 0),
                bytes_an_agent: 0,
                make: Box::new(move || Box::new(make(&settings))),
            })
        };
        Self { name: name.into(), prepare: Arc::new(prepare), schemas: None }
    }
}
