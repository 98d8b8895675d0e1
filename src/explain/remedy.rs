//! Changes to a scenario that may shorten a wait, each with the `--set` that makes it.

mod accepted;
mod choice;
mod mismatch;
mod scheduler;

use serde::Serialize;
use serde_json::Value;

pub use accepted::drop_refused;

use super::cause::Split;
use super::places::Shape;
use crate::engine::Duration;
use crate::frameworks::Test;
use crate::input::join_path;
use crate::record::{FrameworkId, RoleId};
use crate::resources::{Quantities, Scalar};
use crate::scenario::{Action, AgentAction, FrameworkAction, Scenario, Scripted};

/// Something to try.
#[derive(Clone, Debug, Serialize)]
pub struct Remedy {
    pub text: String,
    /// Arguments for `--set` that do it; none if it takes the user's judgement.
    pub set: Vec<String>,
    /// The waiting that was left in a run with these settings, if there was one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tried_task_seconds: Option<f64>,
}

fn remedy(text: impl Into<String>, set: impl IntoIterator<Item = String>) -> Option<Remedy> {
    let (text, set) = (text.into(), set.into_iter().collect());
    Some(Remedy { text, set, tried_task_seconds: None })
}

fn setting(text: impl Into<String>, assignment: &str) -> Option<Remedy> {
    remedy(text, [assignment.to_owned()])
}

fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}

/// One cause of one framework's waiting.
pub struct Case<'a> {
    pub scenario: &'a Scenario,
    pub summary: &'a Value,
    pub shape: &'a Shape,
    pub culprits: &'a [(FrameworkId, u128)],
    /// All of that framework's waiting.
    pub split: &'a Split,
}

impl Case<'_> {
    fn group(&self, framework: FrameworkId) -> &str {
        let catalog = &self.scenario.catalog;
        &catalog.framework_groups[catalog.frameworks[framework.index()].group]
    }

    fn key(&self, framework: FrameworkId, assignment: &str) -> String {
        format!("{}.{assignment}", join_path(["frameworks", self.group(framework)]))
    }

    fn role_key(&self, role: RoleId, assignment: &str) -> String {
        format!("{}.{assignment}", join_path(["roles", self.role_name(role)]))
    }

    fn role_name(&self, role: RoleId) -> &str {
        &self.scenario.catalog.roles[role.index()].name
    }

    fn top(&self, role: RoleId) -> RoleId {
        self.scenario.catalog.lineage(role).last().unwrap_or(role)
    }

    fn own(&self, text: &str, assignment: &str) -> Option<Remedy> {
        remedy(text, [self.key(self.shape.framework, assignment)])
    }

    fn others(&self) -> impl Iterator<Item = FrameworkId> {
        let culprits = self.culprits.iter().map(|(culprit, _)| *culprit);
        culprits.filter(|culprit| *culprit != self.shape.framework)
    }

    /// The main culprit, unless that is the framework itself.
    fn other(&self) -> Option<FrameworkId> {
        Some(self.culprits.first()?.0).filter(|culprit| *culprit != self.shape.framework)
    }

    fn for_each(
        &self,
        frameworks: impl Iterator<Item = FrameworkId>,
        text: &str,
        assignment: &str,
    ) -> Option<Remedy> {
        let keys: indexmap::IndexSet<_> = frameworks.map(|id| self.key(id, assignment)).collect();
        remedy(text, keys.into_iter().take(5)).filter(|remedy| !remedy.set.is_empty())
    }

    fn for_culprits(&self, text: &str, assignment: &str) -> Option<Remedy> {
        self.for_each(self.others(), text, assignment)
    }

    fn suppresses(&self, framework: FrameworkId) -> bool {
        self.scenario.frameworks[framework.index()].model_settings.suppress
    }

    fn suppress_culprits(&self) -> Option<Remedy> {
        let others = self.others().filter(|other| !self.suppresses(*other));
        self.for_each(others, "have idle frameworks suppress offers", "suppress=true")
    }

    fn revive_on_work(&self) -> Option<Remedy> {
        self.own(
            "suppress when idle and revive on new work, which clears its filters",
            "suppress=true",
        )
        .filter(|_| !self.suppresses(self.shape.framework))
    }

    fn unfilter_rest(&self) -> Option<Remedy> {
        self.own("set no filter on the rest of an offer that it uses", "refuse_rest=0s")
    }

    fn decide_at_once(&self, framework: FrameworkId) -> Option<Remedy> {
        let settings = &self.scenario.frameworks[framework.index()].settings;
        let times = [
            ("decision_time=0s", settings.decision_time),
            ("job_decision_time=0s", settings.job_decision_time),
            ("task_decision_time=0s", settings.task_decision_time),
        ];
        let slow = times.into_iter().filter(|(_, time)| !time.is_zero());
        let text = format!("have `{}` answer at once", self.group(framework));
        remedy(text, slow.map(|(assignment, _)| self.key(framework, assignment)))
            .filter(|remedy| !remedy.set.is_empty())
    }

    fn time_offers_out(&self) -> Option<Remedy> {
        let (present, other) = (self.scenario.master.offer_timeout, self.other()?);
        let held = self.scenario.frameworks[other.index()].settings.decision_time;
        let timeout = Duration::from_secs(30);
        // A framework that needs longer than the timeout would never launch its own work.
        let mut targets = self.scenario.sources.iter().flat_map(|source| &source.targets);
        let is_idle = targets.all(|(framework, _)| *framework != other);
        let helps = present.is_none_or(|present| present > timeout)
            && (held.is_zero() || (held > timeout && is_idle));
        setting("take back offers that get no answer", "master.offer_timeout=30s").filter(|_| helps)
    }

    fn shuffle(&self) -> Option<Remedy> {
        setting("give every framework a chance to be first", "allocator.sorter=random")
            .filter(|_| self.scenario.allocator.sorter != "random")
    }

    fn shorten_interval(&self) -> Option<Remedy> {
        let interval = self.scenario.allocator.interval.as_micros().div_ceil(2);
        let assignment = format!("allocator.interval={}", Duration::from_micros(interval));
        setting("run cycles more often", &assignment)
    }

    fn raise_weight(&self) -> Option<Remedy> {
        let role = self.top(self.shape.role);
        let plan = self.scenario.roles.iter().find(|plan| plan.role == role);
        let weight = plan.and_then(|plan| plan.settings.weight).map_or(1.0, |weight| weight.get());
        let assignment = self.role_key(role, &format!("weight={}", 2.0 * weight));
        let catalog = &self.scenario.catalog;
        let rival = catalog.frameworks[self.other()?.index()].role;
        setting(format!("give the role `{}` more weight", self.role_name(role)), &assignment)
            .filter(|_| self.top(rival) != role)
    }

    fn lift_limit(&self) -> Option<Remedy> {
        let role = self.top(self.shape.role);
        let plan = self.scenario.roles.iter().find(|plan| plan.role == role);
        let mut higher = Quantities::default();
        for (name, limit) in plan.iter().flat_map(|plan| plan.settings.limit.iter()) {
            higher.set(name, limit + limit.max(self.shape.request.scalar(name)));
        }
        let assignment =
            (!higher.is_empty()).then(|| self.role_key(role, &format!("limit={higher}")));
        remedy(format!("raise the limit of `{}`", self.role_name(role)), assignment)
    }

    fn limit_other(&self) -> Option<Remedy> {
        let role = self.top(self.scenario.catalog.frameworks[self.other()?.index()].role);
        let (capacity, request) = (&self.scenario.capacity, self.shape.request.quantities());
        let share = |(name, whole): &(&str, Scalar)| request.get(name).to_f64() / whole.to_f64();
        let scarce = capacity.iter().reduce(
            |best, next| {
                if share(&next) > share(&best) { next } else { best }
            },
        );
        let (name, half) =
            scarce.map(|(name, whole)| (name, Scalar::from_milli(whole.milli() / 2)))?;
        let has_quota = self.scenario.roles.iter().any(|plan| {
            plan.role == role
                && !(plan.settings.limit.is_empty() && plan.settings.guarantee.is_empty())
        });
        let assignment = (!has_quota).then(|| self.role_key(role, &format!("limit={name}:{half}")));
        remedy(format!("limit the role `{}`", self.role_name(role)), assignment)
            .filter(|_| role != self.top(self.shape.role) && self.role_name(role) != "*")
    }

    fn add_agents(&self) -> Option<Remedy> {
        let (catalog, shape) = (&self.scenario.catalog, self.shape);
        let fitting =
            self.scenario.agents.iter().position(|agent| {
                shape.fits(&agent.total.allocatable_to(self.role_name(shape.role)))
            });
        let assignment = fitting.and_then(|agent| {
            let group = catalog.agents[agent].group;
            let path = join_path(["agents", &catalog.agent_groups[group]]);
            let is_table = self.scenario.reports.iter().any(|(other, _)| *other == path);
            let count = catalog.agents.iter().filter(|agent| agent.group == group).count();
            (!is_table).then(|| format!("{path}.count={}", count + count.div_ceil(2)))
        });
        remedy("add agents", assignment)
    }

    fn offer_whole_tasks(&self) -> Option<Remedy> {
        let request = self.shape.request.quantities().min(&self.scenario.capacity);
        let assignment = format!("allocator.min_allocatable=[{}]", quoted(&request.to_string()));
        setting(
            "let room gather until such a task fits, at the price of idle resources",
            &assignment,
        )
    }

    fn queue_with_backfilling(&self) -> Option<Remedy> {
        remedy(
            "serve jobs in order, and let small ones pass only where they delay nobody",
            ["scheduler=batch".into(), "schedulers.batch.backfill=easy".into()],
        )
        .filter(|_| self.scenario.scheduler.as_ref().is_none_or(|chosen| chosen.name != "batch"))
    }

    fn guarantee_room(&self) -> Option<Remedy> {
        let (role, request) = (self.shape.role, self.shape.request.quantities());
        let assignment = format!("guarantee={}", request.min(&self.scenario.capacity));
        let rival = self.scenario.catalog.frameworks[self.other()?.index()].role;
        let text = format!(
            "keep room free for the role `{}`, also while it is idle",
            self.role_name(role)
        );
        setting(text, &self.role_key(role, &assignment)).filter(|_| self.top(rival) != role)
    }

    /// Leaves out of the shares what the framework's other tasks hold and these do not ask for.
    fn exclude_from_shares(&self) -> Option<Remedy> {
        let names = self.scenario.capacity.iter().map(|(name, _)| name);
        let is_rare = |name: &&str| !matches!(*name, "cpus" | "mem");
        let names =
            names.filter(is_rare).filter(|name| self.shape.request.scalar(name) == Scalar::ZERO);
        let names: Vec<_> = names.map(quoted).collect();
        let assignment = format!("allocator.fair_sharing_excluded=[{}]", names.join(","));
        setting("leave scarce resources out of the shares", &assignment)
            .filter(|_| !names.is_empty())
    }

    fn sort_by_hierarchy(&self) -> Option<Remedy> {
        let is_nested = self.top(self.shape.role) != self.shape.role;
        setting(
            "keep what its sibling roles hold from counting against it",
            "allocator.sorter=hdrf",
        )
        .filter(|_| is_nested && self.scenario.allocator.sorter == "drf" && self.other().is_some())
    }

    fn constrain_offers(&self) -> Option<Remedy> {
        let source =
            self.scenario.sources.iter().find(|source| source.kind.id == self.shape.kind)?;
        let assignment = source.kind.rules.constraints.iter().find_map(|constraint| {
            let Test::Among { values, negated: false } = &constraint.test else {
                return None;
            };
            let (name, value) = (join_path([&constraint.on]), quoted(values.first()?));
            let assignment = format!("offer_constraints={{{name}={{equals={value}}}}}");
            (values.len() == 1).then(|| self.key(self.shape.framework, &assignment))
        });
        remedy("tell the allocator which agents it wants, with `offer_constraints`", assignment)
    }

    fn event(&self, is_wanted: impl Fn(&Scripted) -> bool) -> Option<usize> {
        self.scenario.events.iter().position(is_wanted)
    }

    fn revive_rarely(&self) -> Option<Remedy> {
        let other = self.other()?;
        let event = self.event(|event| {
            let is_revive = matches!(&event.action, Action::Frameworks(all, FrameworkAction::Revive) if all.contains(&other));
            is_revive && event.settings.every.is_some()
        });
        let text = format!("have `{}` revive only when it has new work", self.group(other));
        remedy(text, event.map(|event| format!("events.{event}.times=1")))
    }

    /// An operator's reservation for its role that ended in a conflict.
    fn retry_reservation(&self) -> Option<Remedy> {
        let role = self.shape.role;
        let operations = self.summary["operations"].as_array()?;
        let is_own =
            |call: &&Value| call["action"] == "reserve" && call["role"] == self.role_name(role);
        operations.iter().rfind(is_own).filter(|call| call["status"] == 409)?;
        let event = self.event(|event| {
            matches!(&event.action, Action::Agents { action: AgentAction::Convert(call), .. }
                if call.role == Some(role) && call.keys.retries == 0)
        });
        let text = "the operator's reservation for its role met a conflict; try it again";
        remedy(text, event.map(|event| format!("events.{event}.retries=5")))
    }
}
