//! The `[agents.GROUP]` tables.

use std::sync::Arc;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::load::Loader;
use super::quota::thousandths_of;
use crate::allocator::{AgentInfo, Attributes};
use crate::engine::Time;
use crate::input::{Fraction, Table};
use crate::machines::HostSettings;
use crate::record::{AgentEntry, AgentId};
use crate::resources::{Reservation, Resources, Scalar};

pub const MOST_AGENTS: usize = 500_000;

/// The keys that describe a group of like agents.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct GroupSettings {
    /// How many: `GROUP-0`, `GROUP-1`, …. Default: 1.
    pub count: Option<u32>,
    /// Their names, in place of `count`.
    pub names: Option<Vec<String>>,
    /// What each has, in Mesos's text or as a table.
    pub resources: Resources,
    /// When they join. Default: 0.
    #[serde(default)]
    pub start: Time,
    /// When they leave, in good order. Default: never.
    pub stop: Option<Time>,
}

/// The keys of `[agents.GROUP]` that also apply to agents read from a machine table.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct AgentSettings {
    /// Attributes, for constraints and for selecting agents in events.
    pub attributes: Attributes,
    /// For each role, the fraction of every unreserved scalar that is statically reserved for it.
    pub reserve: IndexMap<String, Fraction>,
    /// False starts them deactivated. Default: true.
    pub active: Option<bool>,
}

pub struct AgentPlan {
    pub info: Arc<AgentInfo>,
    pub total: Resources,
    pub host: Arc<HostSettings>,
    pub active: bool,
    /// When it joins or is resized, and with `None` when it leaves.
    pub changes: Vec<(Time, Option<Resources>)>,
}

impl AgentSettings {
    /// Whole thousandths are rounded down, and GPUs stay whole.
    fn with_reservations(&self, resources: &Resources) -> Resources {
        let mut total = resources.clone();
        let unreserved = resources.firm().unreserved();
        for (role, fraction) in &self.reserve {
            let mut part = Resources::default();
            for (name, amount) in unreserved
                .entries()
                .filter_map(|entry| Some((entry.name, entry.value.as_scalar()?)))
            {
                let unit = if name == "gpus" { 1000 } else { 1 };
                let milli = thousandths_of(amount, *fraction) / unit * unit;
                part.set_scalar(
                    name,
                    Scalar::from_milli(milli).min(total.firm().unreserved().scalar(name)),
                );
            }
            total -= &part;
            total += &part.reserve(Reservation::fixed(role));
        }
        total
    }
}

impl Loader<'_> {
    pub fn read_agents(&mut self, root: &Table<'_>) {
        let groups = root.named("agents", &mut self.problems);
        // An empty `[agents]` table says so on purpose, as the import of an empty cluster does.
        if groups.is_empty() && !root.has("agents") {
            self.error(
                root,
                "agents",
                "the scenario has no agents",
                "add a table such as `[agents.node]` with `resources = \"cpus:4;mem:4096\"`",
            );
        }
        for (name, table) in groups {
            let settings: AgentSettings = table.read(&mut self.problems).unwrap_or_default();
            let host: Arc<HostSettings> =
                Arc::new(table.read(&mut self.problems).unwrap_or_default());
            if let Some((key, message, help)) = host.fault() {
                self.error(&table, key, message, help);
            }
            let settings = self.check_reserve(&table, settings);
            self.catalog.agent_groups.push(name.clone());
            let active = settings.active.unwrap_or(true);
            let members = if table.has("path") {
                self.read_machine_table(&table, &settings)
            } else {
                self.read_group(&table, &name, &settings)
            };
            for (info, total, changes) in members {
                if !self.add_agent(
                    &table,
                    AgentPlan { info: Arc::new(info), total, host: host.clone(), active, changes },
                ) {
                    break;
                }
            }
            table.finish(&mut self.problems);
        }
    }

    fn check_reserve(&mut self, table: &Table<'_>, mut settings: AgentSettings) -> AgentSettings {
        if settings.reserve.values().map(|fraction| fraction.get()).sum::<f64>() > 1.0 + 1e-9 {
            self.error(
                table,
                "reserve",
                "the reserved fractions add up to more than 1",
                "lower them",
            );
        }
        if settings.reserve.contains_key("*") {
            self.error(table, "reserve", "nothing can be reserved for `*`", "name a role");
        }
        settings
            .reserve
            .retain(|role, _| role != "*" && self.role(table, "reserve", role).is_some());
        settings
    }

    fn read_group(
        &mut self,
        table: &Table<'_>,
        group: &str,
        shared: &AgentSettings,
    ) -> Vec<Member> {
        let Some(settings) = table.read::<GroupSettings>(&mut self.problems) else {
            return Vec::new();
        };
        if settings
            .names
            .as_ref()
            .zip(settings.count)
            .is_some_and(|(names, count)| names.len() != count as usize)
        {
            self.error(
                table,
                "count",
                "`count` differs from the number of `names`",
                "leave `count` out",
            );
        }
        if settings.stop.is_some_and(|stop| stop <= settings.start) {
            self.error(
                table,
                "stop",
                "the agents leave before they join",
                "make `stop` later than `start`",
            );
        }
        if !settings.resources.slack().is_empty() {
            self.error(
                table,
                "resources",
                "slack is lent by the allocator, and no agent has it",
                "set `allocator.slack` and reserve resources",
            );
        }
        let count = settings.count.unwrap_or(1) as usize;
        if self.refuse_too_many_agents(table, count)
            || !self.budget_agents(
                table,
                settings.names.as_ref().map_or(count, Vec::len),
                group,
                &shared.attributes,
            )
        {
            return Vec::new();
        }
        let total = shared.with_reservations(&settings.resources);
        let changes: Vec<_> = [(settings.start, Some(total.clone()))]
            .into_iter()
            .chain(settings.stop.map(|stop| (stop, None)))
            .collect();
        let names = settings
            .names
            .unwrap_or_else(|| (0..count).map(|index| format!("{group}-{index}")).collect());
        let member = |name| {
            (
                AgentInfo { name, attributes: shared.attributes.clone() },
                total.clone(),
                changes.clone(),
            )
        };
        names.into_iter().map(member).collect()
    }

    fn read_machine_table(&mut self, table: &Table<'_>, shared: &AgentSettings) -> Vec<Member> {
        let files = table.read(&mut self.problems);
        let Some((files, settings)) = files.zip(table.read(&mut self.problems)) else {
            return Vec::new();
        };
        let machines = match crate::workload::read_machines(&files, &settings, table, self.seed) {
            Ok(machines) => machines,
            Err(problems) => {
                self.problems.extend(problems);
                return Vec::new();
            }
        };
        self.problems.extend(machines.warnings);
        self.reports.push((table.path(), machines.report));
        let member = |machine: crate::workload::Machine| {
            let mut attributes = shared.attributes.clone();
            machine.attributes.into_iter().for_each(|(name, value)| attributes.set(&name, &value));
            let changes = machine.changes.iter().map(|(at, total)| {
                (*at, total.as_ref().map(|total| shared.with_reservations(total)))
            });
            (
                AgentInfo { name: machine.name, attributes },
                shared.with_reservations(&machine.resources),
                changes.collect(),
            )
        };
        machines.agents.into_iter().map(member).collect()
    }

    fn refuse_too_many_agents(&mut self, table: &Table<'_>, more: usize) -> bool {
        let is_too_many = self.agents.len() + more > MOST_AGENTS;
        if is_too_many {
            self.error(
                table,
                "count",
                format!("the scenario has more than {MOST_AGENTS} agents"),
                "use fewer, larger agents",
            );
        }
        is_too_many
    }

    fn add_agent(&mut self, table: &Table<'_>, plan: AgentPlan) -> bool {
        let name = plan.info.name.clone();
        if self.refuse_too_many_agents(table, 1) {
            return false;
        } else if self
            .agent_ids
            .insert(name.clone(), AgentId::from_index(self.agents.len()))
            .is_some()
        {
            self.error(
                table,
                "names",
                format!("there are two agents named `{name}`"),
                "rename one of them or its group",
            );
            return false;
        }
        if !plan.total.is_plain() && self.agents.last().is_none_or(|last| last.total != plan.total)
        {
            for role in plan.total.entries().filter_map(|entry| entry.role()) {
                self.role(table, "resources", role);
            }
        }
        if self.agents.last().is_none_or(|last| last.changes != plan.changes) {
            for total in plan.changes.iter().flat_map(|(_, total)| total) {
                self.note_supply(table, total);
            }
        }
        self.capacity += &plan.total.firm().quantities();
        self.catalog.agents.push(AgentEntry { name, group: self.catalog.agent_groups.len() - 1 });
        self.agents.push(plan);
        true
    }
}

type Member = (AgentInfo, Resources, Vec<(Time, Option<Resources>)>);
