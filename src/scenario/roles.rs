//! The roles of a scenario: their ids, and their `[roles.NAME]` tables.

use std::fmt::Write;

use indexmap::{IndexMap, IndexSet};
use schemars::JsonSchema;
use serde::Deserialize;

use super::load::Loader;
use super::quota::{Bound, Quota};
use crate::input::{Positive, Table, near_miss};
use crate::record::{RoleEntry, RoleId};
use crate::resources::{Limits, Quantities, is_within, validate_role};

const DEEPEST_ROLE: usize = 32;

/// A `[roles.NAME]` table.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RoleSettings {
    /// Its weight among its siblings. Default: 1.
    pub weight: Option<Positive>,
    /// Quota that is held back for it even while it is idle. Top-level roles only. A number is that fraction of each of the cluster's scalars.
    pub guarantee: Bound<Quantities>,
    /// The most that it is offered. Top-level roles only. A number is a fraction, as in `guarantee`.
    pub limit: Bound<Limits>,
}

pub struct RolePlan {
    pub role: RoleId,
    pub settings: RoleTerms,
}

/// A role's settings, with its quota in amounts.
pub struct RoleTerms {
    pub weight: Option<Positive>,
    pub guarantee: Quantities,
    pub limit: Limits,
}

/// Role names by id, each after its parent.
#[derive(Default)]
pub struct Roles(IndexMap<String, Option<RoleId>>);

impl Roles {
    pub fn intern(&mut self, name: &str) -> RoleId {
        let index = self.0.get_index_of(name).unwrap_or_else(|| {
            let parent = name.rsplit_once('/').map(|(parent, _)| self.intern(parent));
            self.0.insert_full(name.into(), parent).0
        });
        RoleId::from_index(index)
    }

    pub fn name(&self, role: RoleId) -> &str {
        self.0.get_index(role.index()).map_or("", |(name, _)| name)
    }

    pub fn entries(&self) -> Vec<RoleEntry> {
        self.0.iter().map(|(name, &parent)| RoleEntry { name: name.clone(), parent }).collect()
    }
}

/// Text as one component of a role's name: what that cannot hold is written as `%XX`.
pub fn escape_for_role(text: &str) -> String {
    let is_reserved = matches!(text, "." | ".." | "*");
    let mut escaped = String::new();
    for (index, letter) in text.chars().enumerate() {
        if is_reserved
            || letter.is_ascii_control()
            || matches!(letter, ' ' | '/' | '%' | '\\')
            || (letter == '-' && index == 0)
        {
            let _ = write!(escaped, "%{:02X}", letter as u32);
        } else {
            escaped.push(letter);
        }
    }
    escaped
}

impl Loader<'_> {
    /// The id of the role that a key names, if the name is sound.
    pub fn role(&mut self, table: &Table<'_>, key: &str, name: &str) -> Option<RoleId> {
        if let Err(fault) = validate_role(name) {
            self.error(table, key, fault, "a role is a path such as `eng/ml`, without spaces");
        } else if name.split('/').count() > DEEPEST_ROLE {
            self.error(
                table,
                key,
                format!("the role is nested more than {DEEPEST_ROLE} deep"),
                "use a flatter tree",
            );
        } else {
            return Some(self.roles.intern(name));
        }
        None
    }

    /// The roles that frameworks subscribe to, by name.
    pub fn subscribed_roles(&self) -> impl Iterator<Item = &str> {
        self.frameworks
            .iter()
            .flat_map(|framework| &framework.subscription.info.roles)
            .map(|&role| self.roles.name(role))
    }

    pub fn read_roles(&mut self, root: &Table<'_>) -> Vec<RolePlan> {
        let mut plans = Vec::new();
        for (name, table) in root.named("roles", &mut self.problems) {
            let RoleSettings { weight, guarantee, limit } =
                table.read(&mut self.problems).unwrap_or_default();
            table.finish(&mut self.problems);
            let Some(role) = self.role(&table, "", &name) else {
                continue;
            };
            let quota = self.quota(&table, guarantee, limit);
            let quota_key = if quota.guarantee.is_empty() { "limit" } else { "guarantee" };
            if name.contains('/') && (!quota.guarantee.is_empty() || !quota.limit.is_empty()) {
                self.error(
                    &table,
                    quota_key,
                    format!(
                        "`{name}` is a nested role, and Mesos allows quota on top-level roles only"
                    ),
                    "set it on the top-level role",
                );
            } else if !quota.limit.contains(&quota.guarantee) {
                self.error(
                    &table,
                    "guarantee",
                    "the guarantee is above the limit",
                    "lower it, or raise `limit`",
                );
            } else {
                self.warn_of_quota_over_subroles(&table, &name, &quota);
            }
            if !self.subscribed_roles().any(|used| is_within(used, &name))
                && (table.is_added() || near_miss(&name, self.subscribed_roles()).is_some())
            {
                let problem = table.problem("", format!("no framework uses the role `{name}`"));
                let used: IndexSet<_> = self.subscribed_roles().collect();
                let problem = problem.suggest(&name, used).warning();
                self.problems.push(problem);
            }
            let Quota { guarantee, limit } = quota;
            plans.push(RolePlan { role, settings: RoleTerms { weight, guarantee, limit } });
        }
        plans
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_escapes_to_a_valid_role() {
        assert_eq!(escape_for_role("ann smith/50%"), "ann%20smith%2F50%25");
        for text in ["-1", "..", "*", "a\tb", "<script>", "名前"] {
            assert_eq!(validate_role(&escape_for_role(text)), Ok(()), "{text}");
        }
    }
}
