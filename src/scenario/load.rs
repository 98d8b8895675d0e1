//! Reading a whole scenario, table by table, while its faults are collected.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::budget::Budget;
use super::resource_names::ResourceNames;
use super::roles::Roles;
use super::settings::WindowSettings;
use super::{AgentPlan, FORMAT, FrameworkPlan, OutputSettings, RunSettings, Scenario, SourcePlan};
use crate::allocator::AllocatorSettings;
use crate::engine::{Duration, Time};
use crate::input::{Document, Problems, Table};
use crate::master::MasterSettings;
use crate::metrics::MetricsSettings;
use crate::network::Latency;
use crate::record::{AgentId, Catalog};
use crate::registry::Registry;
use crate::resources::{Quantities, Resources};

const MOST_SERIES_POINTS: u32 = 1_000_000;
const MOST_WINDOWS: usize = 1000;

/// What is known so far of the scenario being read.
pub struct Loader<'a> {
    pub registry: &'a Registry,
    pub problems: Problems,
    pub seed: u64,
    /// True also if its value is faulty.
    pub has_duration: bool,
    pub duration: Option<Duration>,
    pub budget: Budget,
    /// The policy, unless it is Mesos's own cycle.
    pub policy: Option<String>,
    /// Whether the scheduler is Mesos. If not, warnings about offers would mislead.
    pub makes_offers: bool,
    pub catalog: Catalog,
    pub roles: Roles,
    pub agents: Vec<AgentPlan>,
    pub agent_ids: BTreeMap<String, AgentId>,
    pub capacity: Quantities,
    pub resource_names: ResourceNames,
    /// What tasks with `start_on` hold of each agent.
    pub held_at_start: BTreeMap<AgentId, Resources>,
    pub frameworks: Vec<FrameworkPlan>,
    pub sources: Vec<SourcePlan>,
    pub reports: Vec<(String, serde_json::Value)>,
}

impl Loader<'_> {
    pub fn error(
        &mut self,
        table: &Table<'_>,
        key: &str,
        message: impl Into<String>,
        help: impl Into<String>,
    ) {
        self.problems.push(table.problem(key, message).help(help));
    }

    pub fn warning(
        &mut self,
        table: &Table<'_>,
        key: &str,
        message: impl Into<String>,
        help: impl Into<String>,
    ) {
        self.problems.push(table.problem(key, message).help(help).warning());
    }

    /// Reads a table that one struct describes whole. A faulty one reads as its defaults.
    fn section<T: serde::de::DeserializeOwned + Default>(
        &mut self,
        root: &Table<'_>,
        key: &str,
    ) -> T {
        let table = root.child(key, &mut self.problems);
        let settings = table.read(&mut self.problems).unwrap_or_default();
        table.finish(&mut self.problems);
        settings
    }

    fn read_windows(&mut self, root: &Table<'_>) -> Vec<(String, Time, Time)> {
        let mut windows = Vec::new();
        for (name, table) in root.named("windows", &mut self.problems) {
            if let Some(WindowSettings { from, until }) = table.read(&mut self.problems) {
                let until = until.unwrap_or(Time::NEVER);
                if until <= from {
                    self.error(
                        &table,
                        "until",
                        "the window ends before it starts",
                        "make `until` later than `from`",
                    );
                }
                windows.push((name, from, until));
            }
            table.finish(&mut self.problems);
        }
        windows
    }

    /// Refuses more windows than memory is allowed for, and drops them so that no check pays for them.
    fn limit_windows(
        &mut self,
        root: &Table<'_>,
        windows: &mut Vec<(String, Time, Time)>,
        resources: usize,
    ) {
        let streams = self.sources.iter().map(|source| source.targets.len()).sum();
        let most =
            MetricsSettings::most_windows(&self.catalog, streams, resources).min(MOST_WINDOWS);
        if windows.len() > most {
            self.error(
                root,
                "windows",
                format!("there are {} windows, and this scenario has room for {most}", windows.len()),
                "each repeats the figures of every framework, role and kind of job; keep fewer, or use the time series",
            );
            windows.clear();
        }
    }

    fn check_run(&mut self, root: &Table<'_>, run: &RunSettings) {
        if run.drain && run.duration.is_none() {
            self.error(
                root,
                "drain",
                "`drain` needs a `duration` at which arrivals stop",
                "add one, such as `duration = \"1h\"`",
            );
        }
        if run
            .duration
            .is_some_and(|duration| !run.drain && !run.warmup.is_zero() && run.warmup >= duration)
        {
            self.error(
                root,
                "warmup",
                "the warm-up takes the whole run",
                "make it shorter than `duration`",
            );
        }
    }

    fn note_allocator_names(&mut self, root: &Table<'_>, allocator: &AllocatorSettings) {
        let least = allocator.min_allocatable.iter().flat_map(Quantities::iter);
        self.resource_names.note_use(
            root,
            "allocator.min_allocatable",
            least.map(|(name, _)| name),
        );
        let excluded = allocator.fair_sharing_excluded.iter().map(String::as_str);
        self.resource_names.note_use(root, "allocator.fair_sharing_excluded", excluded);
    }

    fn check_sections(
        &mut self,
        root: &Table<'_>,
        allocator: &AllocatorSettings,
        master: &MasterSettings,
        output: &OutputSettings,
    ) {
        if allocator.interval.is_zero() {
            self.error(
                root,
                "allocator.interval",
                "the allocation interval is zero",
                "write a time such as \"1s\" or \"1ms\"",
            );
        }
        if master.offer_timeout.is_some_and(Duration::is_zero) {
            self.error(
                root,
                "master.offer_timeout",
                "the offer timeout is zero",
                "leave the key out for no timeout",
            );
        }
        if !(2..=MOST_SERIES_POINTS).contains(&output.series_points) {
            self.error(
                root,
                "output.series_points",
                "the number of points is out of range",
                format!("write 2 to {MOST_SERIES_POINTS}"),
            );
        }
    }
}

pub fn load(document: &Document, registry: &Registry) -> Result<Scenario, Problems> {
    refuse_other_formats(&document.root())?;
    let (ref document, mut problems) = document.with_parameters()?;
    let root = document.root();
    problems.extend(document.warnings());
    root.child("parameters", &mut problems);
    let run: Option<RunSettings> = root.read(&mut problems);
    let mut loader = Loader {
        registry,
        problems,
        seed: run.as_ref().map_or(1, |run| run.seed),
        has_duration: root.has("duration"),
        duration: run.as_ref().and_then(|run| run.duration),
        budget: Budget::new(run.as_ref()),
        policy: None,
        makes_offers: true,
        catalog: Catalog::default(),
        roles: Roles::default(),
        agents: Vec::new(),
        agent_ids: BTreeMap::new(),
        capacity: Quantities::default(),
        resource_names: ResourceNames::default(),
        held_at_start: BTreeMap::new(),
        frameworks: Vec::new(),
        sources: Vec::new(),
        reports: Vec::new(),
    };
    let scheduler =
        loader.read_schedulers(&root, run.as_ref().and_then(|it| it.scheduler.as_deref()));
    loader.makes_offers = scheduler.is_none();
    let allocator: AllocatorSettings = loader.section(&root, "allocator");
    loader.policy =
        Some(allocator.policy.clone()).filter(|policy| policy != "mesos" && scheduler.is_none());
    let master: MasterSettings = loader.section(&root, "master");
    let latency: Latency = loader.section(&root, "latency");
    let output: OutputSettings = loader.section(&root, "output");
    loader.check_sections(&root, &allocator, &master, &output);
    let allocator_parts = registry.read_allocator_parts(&allocator, &root, &mut loader.problems);
    let mut windows = loader.read_windows(&root);
    loader.read_agents(&root);
    loader.note_allocator_names(&root, &allocator);
    loader.read_frameworks(&root);
    let roles = loader.read_roles(&root);
    let events = loader.read_events(&root);
    let resource_count = loader.resource_names.supplied_count();
    loader.problems.extend(std::mem::take(&mut loader.resource_names).into_warnings());
    let failures = loader.read_failures(&root);
    root.get::<super::SweepSettings>("sweep", &mut loader.problems);
    if let Some(run) = &run {
        loader.check_run(&root, run);
    }
    loader.catalog.roles = loader.roles.entries();
    loader.limit_windows(&root, &mut windows, resource_count);
    let series_memory = loader.budget_figures(&root, output.series_points as usize);
    let catalog = Arc::new(std::mem::take(&mut loader.catalog));
    let warmup = run.as_ref().map_or(Duration::ZERO, |run| run.warmup);
    let slowdown_bound = run.as_ref().and_then(|run| run.slowdown_bound);
    let series_points = output.series_points as usize;
    let metrics = MetricsSettings { warmup, windows, series_points, slowdown_bound };
    let expectations = loader.read_expectations(&root, &catalog, &metrics, run.as_ref());
    root.finish(&mut loader.problems);

    let Loader { problems, budget, capacity, agents, frameworks, sources, reports, .. } = loader;
    let Some(run) = run.filter(|_| !problems.has_errors()) else {
        return Err(problems);
    };
    let mut scenario = Scenario {
        name: run.name.clone().unwrap_or_else(|| default_name(document)),
        run,
        scheduler,
        allocator,
        allocator_parts,
        master,
        latency,
        output,
        metrics,
        budget,
        series_memory,
        catalog,
        capacity,
        agents,
        roles,
        frameworks,
        sources,
        events,
        failures,
        expectations,
        reports,
        registry: registry.clone(),
        document: document.clone(),
        warnings: problems,
    };
    let omissions = scenario.fit_to_scheduler(&root);
    scenario.warnings.extend(omissions);
    Ok(scenario)
}

fn default_name(document: &Document) -> String {
    let stem = document.files().first().and_then(|file| file.file_stem());
    stem.map_or("scenario".into(), |stem| stem.to_string_lossy().into_owned())
}

/// The keys of another format may mean anything, so nothing else is reported about it.
fn refuse_other_formats(root: &Table<'_>) -> Result<(), Problems> {
    let problem = match root.get::<u32>("format", &mut Problems::default()) {
        Some(0) => root.problem("format", "there is no format 0").help("write `format = 1`"),
        Some(format) if format > FORMAT => root
            .problem("format", format!("this scenario is of format {format}, and this offersim reads formats up to {FORMAT}"))
            .help("install a newer offersim"),
        _ => return Ok(()),
    };
    Err(problem.into())
}
