//! Fits a scenario to a scheduler that makes no offers, and names all that is left out for it.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use super::{Action, AgentAction, FrameworkAction, Scenario, Supply, Victims};
use crate::allocator::{AllocatorSettings, SlackScheme};
use crate::engine::Duration;
use crate::frameworks::{FrameworkSettings, OnMaintenance, gang_fails_on_loss};
use crate::input::{Problem, Table};
use crate::machines::HostSettings;
use crate::resources::{Resources, Revocable};
use crate::schedulers::Feature;
use crate::work::{JobKind, Order, Recovery};

/// The kinds of framework that do nothing but answer offers, so that nothing of them is lost.
const PLAIN_KINDS: [&str; 5] = ["pack", "one-per-offer", "gang", "idle", "hoarder"];
const MOST_NAMES: usize = 5;

/// What is left out, each with the names of those that have it.
#[derive(Default)]
struct Omissions(IndexMap<String, IndexSet<String>>);

impl Omissions {
    fn add(&mut self, is_used: bool, what: &str, owner: &str) {
        if is_used {
            let owners = self.0.entry(what.into()).or_default();
            owners.extend((!owner.is_empty()).then(|| format!("`{owner}`")));
        }
    }

    fn into_lines(self) -> impl Iterator<Item = String> {
        self.0.into_iter().map(|(what, owners)| {
            let mut names: Vec<_> = owners.iter().take(MOST_NAMES).cloned().collect();
            names.extend(
                (owners.len() > MOST_NAMES).then(|| format!("{} more", owners.len() - MOST_NAMES)),
            );
            if names.is_empty() {
                format!("\n- {what}")
            } else {
                format!("\n- {what}: {}", names.join(", "))
            }
        })
    }
}

impl Scenario {
    /// Gives the one warning of what the chosen scheduler cannot honour.
    pub(super) fn fit_to_scheduler(&mut self, root: &Table<'_>) -> Option<Problem> {
        let scheduler = self.scheduler.as_ref()?;
        let (name, ignored) = (scheduler.name.clone(), (scheduler.make)().ignores());
        let mut omissions = Omissions::default();
        self.fit_agents(&mut omissions);
        self.fit_frameworks(&ignored, &mut omissions);
        self.fit_sources(&mut omissions);
        self.fit_events(&ignored, &mut omissions);
        self.fit_allocator(&ignored, &mut omissions);
        let lines: String = omissions.into_lines().collect();
        let message = format!(
            "the scheduler `{name}` cannot honour all of the scenario, and leaves out:{lines}"
        );
        let help = "compare its figures with that in mind, or take these out of the scenario";
        (!lines.is_empty()).then(|| root.problem("scheduler", message).help(help).warning())
    }

    fn fit_agents(&mut self, omissions: &mut Omissions) {
        for (agent, entry) in self.agents.iter_mut().zip(&self.catalog.agents) {
            let group = &self.catalog.agent_groups[entry.group];
            let totals = agent.changes.iter_mut().flat_map(|(_, total)| total);
            totals.chain([&mut agent.total]).for_each(|total| strip(total, group, omissions));
            if agent.host.oversubscription.is_some() {
                omissions.add(true, "revocable resources", group);
                agent.host =
                    Arc::new(HostSettings { oversubscription: None, ..(*agent.host).clone() });
            }
        }
    }

    fn fit_frameworks(&mut self, ignored: &[Feature], omissions: &mut Omissions) {
        let ignores = |feature| ignored.contains(&feature);
        for (plan, entry) in self.frameworks.iter_mut().zip(&self.catalog.frameworks) {
            let (settings, name) = (&plan.settings, &self.catalog.framework_groups[entry.group]);
            let kind = settings.kind.as_deref().unwrap_or("pack");
            let model = format!(
                "what a `{kind}` does of its own, such as sizing, placing or restarting tasks"
            );
            omissions.add(!PLAIN_KINDS.contains(&kind), &model, name);
            let takes_time = !(settings.job_decision_time + settings.task_decision_time).is_zero();
            for (is_used, what) in [
                (
                    plan.model_settings.is_gang && ignores(Feature::Gangs),
                    "gangs, whose tasks start one by one",
                ),
                (takes_time && ignores(Feature::DecisionTimes), "decision times"),
                (
                    settings.order != Order::Fifo && ignores(Feature::Order),
                    "a framework's own `order`",
                ),
                (!settings.decision_time.is_zero(), "`decision_time`, for which offers are held"),
                (settings.max_attempts.is_some(), "`max_attempts`"),
                (settings.executor.is_some(), "executors"),
                (settings.offer_constraints.is_some(), "`offer_constraints`"),
                (settings.on_maintenance != OnMaintenance::Ignore, "`on_maintenance`"),
                (settings.revocable != Revocable::Never, REVOCABLE),
            ] {
                omissions.add(is_used, what, name);
            }
            plan.model_settings.is_gang &= !ignores(Feature::Gangs);
            plan.settings =
                Arc::new(FrameworkSettings { revocable: Revocable::Never, ..(**settings).clone() });
        }
        let have_own_time =
            self.sources.iter().filter(|it| it.kind.rules.job_decision_time.is_some());
        for source in have_own_time.filter(|_| ignores(Feature::DecisionTimes)) {
            let group = self.catalog.kinds[source.kind.id.index()].framework_group;
            omissions.add(true, "decision times", &self.catalog.framework_groups[group]);
        }
    }

    fn fit_sources(&mut self, omissions: &mut Omissions) {
        for source in &mut self.sources {
            let JobKind { id, name, rules, model_settings } = &*source.kind;
            let owner =
                &self.catalog.framework_groups[self.catalog.kinds[id.index()].framework_group];
            for (framework, role) in &mut source.targets {
                let first = self.catalog.frameworks[framework.index()].role;
                let is_other = std::mem::replace(role, first) != first;
                omissions.add(is_other, "further roles, whose jobs run in the first", owner);
            }
            if let Supply::Generated(settings) = &source.supply {
                let is_special = settings.requests().any(|request| *request != request.stripped());
                omissions.add(is_special, "requests for reservations, volumes or revocable resources, which take ordinary ones", owner);
            }
            source.places.iter_mut().for_each(|(_, held)| *held = held.stripped());
            let mut rules = rules.clone();
            omissions.add(
                rules.revocable.take().is_some_and(|it| it != Revocable::Never),
                REVOCABLE,
                owner,
            );
            let is_gang = source
                .targets
                .iter()
                .any(|(it, _)| self.frameworks[it.index()].model_settings.is_gang);
            if is_gang && gang_fails_on_loss(model_settings.downcast_ref()) {
                rules.on_lost = Recovery::Drop;
            }
            let (id, name, model_settings) = (*id, name.clone(), model_settings.clone());
            source.kind = Arc::new(JobKind { id, name, rules, model_settings });
        }
    }

    fn fit_events(&mut self, ignored: &[Feature], omissions: &mut Omissions) {
        self.events.retain_mut(|event| {
            let name = event.settings.action.text();
            let (is_kept, is_honoured) = match &mut event.action {
                Action::Agents { action: AgentAction::Resize(total), .. } => {
                    strip(total, name, omissions);
                    (true, true)
                }
                Action::Agents { action: AgentAction::Convert(_), .. } => (false, false),
                Action::Frameworks(
                    _,
                    FrameworkAction::TearDown | FrameworkAction::CancelJobs(_),
                ) => (true, true),
                Action::Frameworks(..) => (false, false),
                // The ideal shares still follow these.
                Action::SetQuota { .. } => (true, !ignored.contains(&Feature::Quota)),
                Action::SetWeight { .. } => (true, !ignored.contains(&Feature::Weights)),
                Action::Agents { .. } | Action::ClearMaintenance => (true, true),
            };
            omissions.add(!is_honoured, "events", name);
            is_kept
        });
        self.failures.retain(|plan| {
            let is_of_framework =
                plan.units.iter().any(|(_, it)| matches!(it, Victims::Framework(_)));
            omissions.add(is_of_framework, "failures of frameworks", &plan.name);
            !is_of_framework
        });
    }

    fn fit_allocator(&mut self, ignored: &[Feature], omissions: &mut Omissions) {
        for plan in &self.roles {
            let (terms, name) = (&plan.settings, &self.catalog.roles[plan.role.index()].name);
            let has_weight = terms.weight.is_some_and(|weight| weight.get() != 1.0);
            let has_quota = !terms.guarantee.is_empty() || !terms.limit.is_empty();
            omissions.add(has_weight && ignored.contains(&Feature::Weights), "weights", name);
            omissions.add(has_quota && ignored.contains(&Feature::Quota), "quota", name);
        }
        let (given, usual) = (std::mem::take(&mut self.allocator), AllocatorSettings::default());
        let latency = &mut self.latency;
        let delays = [
            &mut latency.network,
            &mut latency.allocator,
            &mut latency.cycle,
            &mut latency.cycle_per_agent,
        ];
        let has_delay = delays.map(std::mem::take) != [Duration::ZERO; 4];
        omissions.add(has_delay, "the latencies of messages and cycles", "");
        for (is_used, key) in [
            (given.slack != SlackScheme::Off, "slack"),
            (given.policy != usual.policy, "policy"),
            (given.sorter != usual.sorter, "sorter"),
            (given.region.is_some(), "region"),
            (!given.fair_sharing_excluded.is_empty(), "fair_sharing_excluded"),
        ] {
            omissions.add(is_used, "keys of `[allocator]`", key);
        }
    }
}

const REVOCABLE: &str = "`revocable`, as all tasks run on firm resources";

/// Makes all of an agent's firm resources ordinary ones, and drops the others.
fn strip(total: &mut Resources, owner: &str, omissions: &mut Omissions) {
    if !total.is_plain() {
        omissions.add(
            !total.reserved().is_empty(),
            "reservations, whose resources serve all",
            owner,
        );
        omissions.add(!total.revocable().is_empty(), "revocable resources", owner);
        *total = total.firm().stripped();
    }
}
