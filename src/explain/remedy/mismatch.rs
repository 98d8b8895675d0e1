//! Remedies that name the very setting which keeps a task from the agents.

use super::{Case, Remedy, remedy, setting};
use crate::allocator::Capabilities;
use crate::engine::Time;
use crate::frameworks::{FrameworkSettings, JobKind, OnMaintenance, Site};
use crate::input::join_path;
use crate::resources::{Resources, Scalar};
use crate::scenario::AgentPlan;

impl Case<'_> {
    fn settings(&self) -> &FrameworkSettings {
        &self.scenario.frameworks[self.shape.framework.index()].settings
    }

    fn job(&self) -> Option<&JobKind> {
        let mut kinds = self.scenario.sources.iter().map(|source| &*source.kind);
        kinds.find(|kind| kind.id == self.shape.kind)
    }

    /// Says in which resource the task is too large.
    pub(super) fn shrink_task(&self) -> Option<Remedy> {
        let (job, request) = (&self.job()?.name, &self.shape.request);
        let most = |name: &str| {
            let entries = self.scenario.agents.iter().map(|agent| {
                let own = agent.total.entries().filter(|entry| entry.name == name);
                own.fold(Scalar::ZERO, |sum, entry| sum + entry.value.measure())
            });
            entries.max().unwrap_or(Scalar::ZERO)
        };
        let short = request.entries().find(|entry| entry.value.measure() > most(entry.name));
        let text = match short.map(|entry| (entry.name, entry.value.measure(), most(entry.name))) {
            Some((name, _, Scalar::ZERO)) => format!(
                "`{job}` asks for `{name}`, which no agent has: take it out of the job's `resources`, or add it to some agents'"
            ),
            Some((name, asked, most)) => format!(
                "`{job}` asks for {name}:{asked}, and no agent has more than {most}: lower the job's `resources`, or raise those of some agents"
            ),
            None => format!(
                "no one agent has all of {request}: lower the `resources` of `{job}`, or raise those of some agents"
            ),
        };
        remedy(text, [])
    }

    /// If the task fits no agent once its model has added an executor.
    fn shrink_overhead(&self) -> Option<Remedy> {
        let job = self.job()?;
        let needed = |agent: &AgentPlan| -> Option<Resources> {
            let site = Site::empty(&agent.info, &agent.total);
            (self.scenario.frameworks[self.shape.framework.index()].footprint)(
                &self.shape.request,
                site,
            )
            .map(|size| size.resources)
        };
        let agents = || self.scenario.agents.iter();
        let fits = |agent: &AgentPlan| {
            needed(agent).is_some_and(|all| agent.total.find(&all, self.shape.revocable).is_some())
        };
        let all = agents().find_map(needed).filter(|all| *all != self.shape.request)?;
        let text = format!(
            "with what its framework adds, such as an executor, a task of `{}` needs {all}, which no agent has: ask for less, or use larger agents",
            job.name
        );
        remedy(text, []).filter(|_| !agents().any(fits))
    }

    /// What makes a framework of this kind hold or decline room that a task would fit.
    pub(super) fn see_model(&self) -> Option<Remedy> {
        let settings = self.settings();
        let advice = match settings.kind.as_deref().unwrap_or("pack") {
            "idle" | "hoarder" => "this `kind` of framework never runs its jobs: choose another",
            "aurora" => {
                "see Aurora's `implicit_constraints`, `executor_overhead` and `max_schedule_penalty`"
            }
            "spark" => "see Spark's `max_cores`, `dynamic`, `executor_cores` and `executor_memory`",
            "marathon" => "see Marathon's `backoff`, `launch_tokens` and `max_tasks_per_offer`",
            "hadoop" => {
                "see Hadoop's `locality_wait`, `map_slots`, `reduce_slots` and `slow_start`"
            }
            "hama" => "see Hama's `groom_resources` and `preferred_hosts`",
            "fenzo" => "see Fenzo's `loop_pause` and `fitness`",
            "gang" => "a gang starts whole and in order: see `backfill` and `hoard_timeout`",
            "balloon" => "a balloon runs one task at a time",
            "per-host" => "it runs one task on each of its `hosts`",
            "pack" | "one-per-offer" if settings.executor.is_some() => {
                "a task needs room for the framework's `executor` too"
            }
            "pack" | "one-per-offer" => return None,
            _ => "see what its model waits for",
        };
        self.shrink_overhead().or_else(|| remedy(advice, []))
    }

    pub(super) fn ignore_maintenance(&self) -> Option<Remedy> {
        self.own(
            "use agents whose maintenance begins before a task would end",
            "on_maintenance=ignore",
        )
        .filter(|_| self.settings().on_maintenance != OnMaintenance::Ignore)
    }

    pub(super) fn accept_gpus(&self) -> Option<Remedy> {
        let text = "add `GPU_RESOURCES` to its `capabilities`";
        match self.settings().capabilities == Capabilities::default() {
            true => self.own(text, "capabilities=GPU_RESOURCES"),
            false => remedy(text, []),
        }
    }

    pub(super) fn drop_minimum(&self) -> Option<Remedy> {
        let request = self.shape.request.quantities().min(&self.scenario.capacity);
        let assignment = format!("min_allocatable=[{}]", super::quoted(&request.to_string()));
        match self.settings().min_allocatable {
            Some(_) => self.own("lower its own minimum offer to one task", &assignment),
            None => {
                setting("lower the minimum offer to one task", &format!("allocator.{assignment}"))
            }
        }
    }

    pub(super) fn loosen_constraints(&self) -> Option<Remedy> {
        let job = self.job()?;
        let names = job.rules.constraints.iter().map(|constraint| format!("`{}`", constraint.on));
        let names = names.collect::<Vec<_>>().join(", ");
        let own =
            (!names.is_empty()).then(|| format!("the `constraints` of `{}` on {names}", job.name));
        let offers =
            self.settings().offer_constraints.as_ref().map(|_| "its `offer_constraints`".into());
        let keys: Vec<String> = own.into_iter().chain(offers).collect();
        remedy(format!("loosen {}, or add agents that meet them", keys.join(" or ")), [])
    }

    pub(super) fn subscribe_sooner(&self) -> Option<Remedy> {
        let start = self.settings().start;
        self.own(&format!("subscribe at once, not at {start} s"), "start=0s")
            .filter(|_| start > Time::ZERO)
    }

    pub(super) fn join_sooner(&self) -> Option<Remedy> {
        let (scenario, catalog) = (self.scenario, &self.scenario.catalog);
        let is_late = |agent: &AgentPlan| {
            agent.changes.first().is_some_and(|(at, _)| *at > Time::ZERO)
                && self.shape.fits(&agent.total)
        };
        let agent = scenario.agents.iter().position(is_late)?;
        let group = &catalog.agent_groups[catalog.agents[agent].group];
        let path = join_path(["agents", group]);
        let is_table = scenario.reports.iter().any(|(other, _)| *other == path);
        let key = if is_table { "changes=false" } else { "start=0s" };
        setting(format!("have the agents of `{group}` join at once"), &format!("{path}.{key}"))
    }

    /// Advice on events and failures, if the scenario has any.
    pub(super) fn see_events(&self, advice: &str) -> Option<Remedy> {
        remedy(advice, [])
            .filter(|_| !self.scenario.events.is_empty() || !self.scenario.failures.is_empty())
    }
}
