//! The keys by which events and failures choose agents.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::budget::{Expense, SELECTION_BYTES};
use super::load::Loader;
use crate::input::{OneOrMany, Table};
use crate::record::AgentId;

/// The agents that meet all the keys given.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Selector {
    /// An agent's name, or a list of names.
    pub agent: Option<OneOrMany<String>>,
    /// The name of an `[agents.GROUP]` table, or a list of them.
    pub group: Option<OneOrMany<String>>,
    /// Attributes that the agents must have, such as `{ rack = "a" }`.
    pub attributes: Option<IndexMap<String, String>>,
}

impl Selector {
    pub fn is_empty(&self) -> bool {
        self.agent.is_none() && self.group.is_none() && self.attributes.is_none()
    }
}

impl Loader<'_> {
    /// With no key, all agents. `None` stands for a named agent that never exists, which the
    /// simulated master answers as Mesos does.
    pub fn select(&mut self, table: &Table<'_>, selector: &Selector) -> Vec<Option<AgentId>> {
        let groups = &self.catalog.agent_groups;
        for group in selector
            .group
            .iter()
            .flat_map(|groups| groups.iter())
            .filter(|group| !groups.contains(group))
        {
            let problem = table.problem("group", format!("there is no `[agents.{group}]` table"));
            self.problems.push(problem.suggest(group, groups.iter().map(String::as_str)));
        }
        let mut chosen: Vec<_> = match &selector.agent {
            None => (0..self.agents.len()).map(|index| Some(AgentId::from_index(index))).collect(),
            Some(names) => names.iter().map(|name| self.find_agent(table, name)).collect(),
        };
        let is_chosen = |agent: AgentId| {
            let group = &self.catalog.agent_groups[self.catalog.agents[agent.index()].group];
            let attributes = &self.agents[agent.index()].info.attributes;
            selector.group.as_ref().is_none_or(|groups| groups.contains(group))
                && selector
                    .attributes
                    .iter()
                    .flatten()
                    .all(|(name, value)| attributes.values(name).contains(value))
        };
        chosen.retain(|agent| agent.is_none_or(is_chosen));
        if chosen.is_empty() && selector.attributes.is_some() {
            self.warning(
                table,
                "attributes",
                "no agent is selected",
                "compare these with the agents' `attributes`",
            );
        }
        chosen.shrink_to_fit();
        let (count, what) = (chosen.len() as u64, "more selected agents");
        let expense = Expense { key: "", count, what, bytes_each: SELECTION_BYTES };
        if self.keep(table, expense) { chosen } else { Vec::new() }
    }

    fn find_agent(&mut self, table: &Table<'_>, name: &str) -> Option<AgentId> {
        let agent = self.agent_ids.get(name).copied();
        if agent.is_none() {
            let problem =
                table.problem("agent", format!("no agent named `{name}` ever exists")).warning();
            self.problems.push(match self.catalog.agent_groups.iter().any(|group| group == name) {
                true => problem.help(format!(
                    "write `group = \"{name}\"`, or name one agent, such as `{name}-0`"
                )),
                false => problem.suggest(name, self.agent_ids.keys().map(String::as_str)),
            });
        }
        agent
    }
}
