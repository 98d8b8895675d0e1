//! The `[failures.NAME]` tables: outages drawn at random.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::budget::{Expense, FAILURE_UNIT_BYTES};
use super::load::Loader;
use super::selector::Selector;
use crate::engine::{Distribution, Duration, Time};
use crate::input::Table;
use crate::machines::Outage;
use crate::record::{AgentId, FrameworkId};

/// Each selected agent, or each rack of them, or each copy of a framework, fails on its own.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct FailureSettings {
    /// The time from being up to the next failure; a time or a distribution.
    pub between: Distribution<Duration>,
    /// The time from a failure to being up again; a time or a distribution. Default: never.
    pub repair: Option<Distribution<Duration>>,
    /// How agents fail. Default: `crash`.
    #[serde(default)]
    pub mode: Outage,
    /// An attribute, such as `rack`: agents with the same value fail together.
    pub by: Option<String>,
    /// This framework disconnects, and no agent fails.
    pub framework: Option<String>,
    /// When the first `between` starts. Default: 0.
    #[serde(default)]
    pub from: Time,
    /// No failure begins from this time on.
    pub until: Option<Time>,
}

pub struct FailurePlan {
    pub name: String,
    pub settings: FailureSettings,
    /// What fails together, each under the name that keys its draws.
    pub units: Vec<(String, Victims)>,
}

pub enum Victims {
    Agents(Vec<AgentId>),
    Framework(FrameworkId),
}

impl Loader<'_> {
    pub fn read_failures(&mut self, root: &Table<'_>) -> Vec<FailurePlan> {
        let tables = root.named("failures", &mut self.problems);
        tables.into_iter().filter_map(|(name, table)| self.read_failure(name, &table)).collect()
    }

    fn read_failure(&mut self, name: String, table: &Table<'_>) -> Option<FailurePlan> {
        let settings: Option<FailureSettings> = table.read(&mut self.problems);
        let selector: Option<Selector> = table.read(&mut self.problems);
        table.finish(&mut self.problems);
        let (settings, selector) = (settings?, selector?);
        if settings.between.mean() < 1e-3 {
            self.error(
                table,
                "between",
                "failures come less than a millisecond apart",
                "write a time such as \"24h\"",
            );
        }
        let units: Vec<_> = match &settings.framework {
            Some(_) if !selector.is_empty() || settings.by.is_some() || table.has("mode") => {
                self.error(
                    table,
                    "framework",
                    "this table names both a framework and keys for agents",
                    "make two tables of it",
                );
                return None;
            }
            Some(framework) => (self.frameworks_named(table, "framework", framework).into_iter())
                .map(|id| {
                    (self.catalog.frameworks[id.index()].name.clone(), Victims::Framework(id))
                })
                .collect(),
            None => self.agent_units(table, &selector, settings.by.as_deref()),
        };
        let (count, what) = (units.len() as u64, "things that fail on their own");
        let expense = Expense { key: "between", count, what, bytes_each: FAILURE_UNIT_BYTES };
        self.keep(table, expense).then_some(FailurePlan { name, settings, units })
    }

    fn agent_units(
        &mut self,
        table: &Table<'_>,
        selector: &Selector,
        by: Option<&str>,
    ) -> Vec<(String, Victims)> {
        let mut units = BTreeMap::<String, Vec<AgentId>>::new();
        for agent in self.select(table, selector).into_iter().flatten() {
            let info = &self.agents[agent.index()].info;
            if let Some(name) =
                by.map_or(Some(info.name.as_str()), |attribute| info.attributes.get(attribute))
            {
                units.entry(name.into()).or_default().push(agent);
            }
        }
        if let Some(attribute) = by.filter(|_| units.is_empty()) {
            self.error(
                table,
                "by",
                format!("no selected agent has the attribute `{attribute}`"),
                "set it in the agents' `attributes`",
            );
        }
        units.into_iter().map(|(name, agents)| (name, Victims::Agents(agents))).collect()
    }
}
