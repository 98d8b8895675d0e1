//! The `[frameworks.NAME]` tables, and the copies that `count` and `split_by` make of them.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::load::Loader;
use super::resource_names::names_in;
use super::roles::escape_for_role;
use crate::allocator::{Capabilities, FrameworkInfo};
use crate::frameworks::{
    Findings, Footprint, FrameworkSettings, ModelSettings, Prepared, with_executor,
};
use crate::input::Table;
use crate::master::Subscription;
use crate::record::{FrameworkEntry, FrameworkId};
use crate::resources::{Revocable, validate_role};
use crate::work::JobKind;

pub const MOST_FRAMEWORKS: usize = 20_000;
/// The allocator keeps a bit for each pair of an agent and a framework.
const MOST_PAIRS: usize = 2_000_000_000;

pub struct FrameworkPlan {
    pub model: Arc<Prepared>,
    pub settings: Arc<FrameworkSettings>,
    pub model_settings: ModelSettings,
    pub footprint: Footprint,
    pub subscription: Subscription,
}

impl FrameworkPlan {
    /// Whether such jobs may run on revocable resources, which can exceed what an agent has.
    pub(super) fn may_use_revocable(&self, kind: &JobKind) -> bool {
        kind.rules.revocable.unwrap_or(self.settings.revocable) != Revocable::Never
            || (self.model.needs_revocable)(&kind.model_settings)
    }
}

/// One `[frameworks.NAME]` table while it is read.
pub struct Group<'document> {
    pub index: usize,
    pub name: String,
    pub table: Table<'document>,
    pub settings: Arc<FrameworkSettings>,
    /// `None` if the table is faulty; its jobs are still checked.
    pub model: Option<Arc<Prepared>>,
    copies: BTreeMap<String, FrameworkId>,
}

impl Loader<'_> {
    pub fn read_frameworks(&mut self, root: &Table<'_>) {
        let tables = root.named_with_purpose("frameworks", &mut self.problems, |table| {
            table.has("kind") || table.has("jobs")
        });
        let names: Vec<_> = tables.iter().map(|(name, _)| name.clone()).collect();
        let traces = self.assign_traces(root, &names);
        for (index, (name, table)) in tables.into_iter().enumerate() {
            self.catalog.framework_groups.push(name.clone());
            let mut group = self.read_framework(index, name, table);
            let jobs = group.table.named("jobs", &mut self.problems);
            let own_traces: Vec<_> = traces.iter().filter(|(owner, ..)| *owner == index).collect();
            let is_only_split = jobs.is_empty()
                && !own_traces.is_empty()
                && own_traces.iter().all(|(.., table)| table.has("split_by"));
            let copies = if is_only_split { Vec::new() } else { self.numbered_copies(&mut group) };
            self.read_jobs(&group, &copies, &jobs);
            for (_, name, table) in own_traces {
                self.read_trace(&mut group, &copies, name, table);
            }
            if group.model.is_some() {
                group.table.finish(&mut self.problems);
                self.note_use_under(&group.table, &["executor_overhead", "groom_resources"]);
            }
        }
        let mut names: Vec<_> =
            self.catalog.frameworks.iter().map(|entry| entry.name.as_str()).collect();
        names.sort_unstable();
        if let Some(name) =
            names.windows(2).find(|pair| pair[0] == pair[1]).map(|pair| pair[0].to_owned())
        {
            self.error(
                root,
                "frameworks",
                format!("there are two frameworks named `{name}`"),
                "rename the one that is not a copy",
            );
        }
    }

    fn read_framework<'document>(
        &mut self,
        index: usize,
        name: String,
        table: Table<'document>,
    ) -> Group<'document> {
        let settings: Option<FrameworkSettings> = table.read(&mut self.problems);
        let kind =
            table.get::<String>("kind", &mut Default::default()).unwrap_or_else(|| "pack".into());
        let model = match self.registry.model(&kind) {
            Some(model) => {
                (model.prepare)(&mut Findings { table: &table, problems: &mut self.problems })
            }
            None => {
                let problem =
                    table.problem("kind", format!("there is no kind of framework named `{kind}`"));
                self.problems.push(
                    problem.suggest(&kind, self.registry.models().map(|model| model.name.as_str())),
                );
                None
            }
        };
        if kind == "script" {
            self.warn_of_policy(&table, "kind", "the steps of a `script` may never run");
        }
        let settings = settings.unwrap_or_default();
        let executor = settings.executor.iter().flat_map(|executor| names_in(&executor.resources));
        self.resource_names.note_need(&table, "executor.resources", executor);
        let least = settings.min_allocatable.iter().flatten().flat_map(|least| least.iter());
        self.resource_names.note_use(&table, "min_allocatable", least.map(|(name, _)| name));
        if settings.role.is_some() && settings.roles.is_some() {
            self.error(&table, "roles", "both `role` and `roles` are set", "keep one of them");
        } else if settings.roles.as_ref().is_some_and(Vec::is_empty) {
            self.error(
                &table,
                "roles",
                "the list of roles is empty",
                "name a role, or leave the key out",
            );
        } else if name.is_empty() {
            self.error(
                &table,
                "",
                "a framework's name is empty",
                "name it, as in `[frameworks.batch]`",
            );
        }
        if settings.max_attempts.is_some()
            && settings.job_decision_time.is_zero()
            && settings.task_decision_time.is_zero()
        {
            self.warning(
                &table,
                "max_attempts",
                "`max_attempts` counts decisions, and this framework takes none",
                "set `job_decision_time`",
            );
        }
        Group {
            index,
            name,
            table,
            settings: Arc::new(settings),
            model: model.map(Arc::new),
            copies: BTreeMap::new(),
        }
    }

    fn numbered_copies(&mut self, group: &mut Group<'_>) -> Vec<FrameworkId> {
        let count = (group.settings.count.unwrap_or(1) as usize).min(MOST_FRAMEWORKS + 1);
        if !self.budget_copies(group, count) {
            return Vec::new();
        }
        let names = match count {
            1 => vec![group.name.clone()],
            count => (0..count).map(|index| format!("{}-{index}", group.name)).collect(),
        };
        names.into_iter().map_while(|name| self.add_copy(group, name, false)).collect()
    }

    /// The copy for one value of a trace's `split_by`. It has a role of its own, under the
    /// framework's if that names one.
    pub fn split_copy(&mut self, group: &mut Group<'_>, value: &str) -> Option<FrameworkId> {
        let value = if value == "-1" || value.is_empty() { "unknown" } else { value };
        let name = escape_for_role(&format!("{}-{value}", group.name));
        group
            .copies
            .get(&name)
            .copied()
            .or_else(|| self.budget_copies(group, 1).then(|| self.add_copy(group, name, true))?)
    }

    fn add_copy(
        &mut self,
        group: &mut Group<'_>,
        name: String,
        is_split: bool,
    ) -> Option<FrameworkId> {
        let count = self.frameworks.len() + 1;
        if count > MOST_FRAMEWORKS || count * self.agents.len() > MOST_PAIRS {
            let message = format!(
                "the scenario has more than {MOST_FRAMEWORKS} frameworks, or more than {MOST_PAIRS} pairs of a framework and an agent"
            );
            self.error(
                &group.table,
                "count",
                message,
                "make fewer copies, or split by a column with fewer values",
            );
            return None;
        }
        let (settings, model) = (&group.settings, group.model.clone()?);
        let key = if settings.roles.is_some() { "roles" } else { "role" };
        let mut roles = Vec::new();
        for role in &role_names(settings, &name, is_split) {
            let role = self.role(&group.table, key, role)?;
            if !roles.contains(&role) {
                roles.push(role);
            }
        }
        let model_settings = model.model_settings.overridden_by(settings);
        let mut capabilities = model_settings.capabilities | Capabilities::MULTI_ROLE;
        if settings.revocable != Revocable::Never {
            capabilities |= Capabilities::REVOCABLE_RESOURCES;
        }
        self.catalog.frameworks.push(FrameworkEntry {
            name: name.clone(),
            group: group.index,
            role: *roles.first()?,
        });
        let info = FrameworkInfo {
            name: name.clone(),
            suppressed: if model_settings.suppress { roles.clone() } else { Vec::new() },
            capabilities,
            min_allocatable: settings
                .min_allocatable
                .iter()
                .flat_map(|least| roles.iter().map(|&role| (role, least.clone())))
                .collect(),
            constraints: settings
                .offer_constraints
                .iter()
                .flat_map(|groups| roles.iter().map(|&role| (role, groups.clone())))
                .collect(),
            roles,
        };
        let (principal, failover_timeout) =
            (settings.principal.clone(), model_settings.failover_timeout);
        let subscription = Subscription {
            info,
            principal,
            checkpoint: model_settings.checkpoint,
            failover_timeout,
            reconciles: true,
        };
        let id = FrameworkId::from_index(self.frameworks.len());
        let executor = settings.executor.as_ref().map(|executor| executor.resources.clone());
        self.frameworks.push(FrameworkPlan {
            footprint: with_executor(model.footprint.clone(), executor),
            model,
            settings: settings.clone(),
            model_settings,
            subscription,
        });
        group.copies.insert(name, id);
        Some(id)
    }

    /// The frameworks that a key names: all copies of a table, or one copy.
    pub fn frameworks_named(
        &mut self,
        table: &Table<'_>,
        key: &str,
        name: &str,
    ) -> Vec<FrameworkId> {
        let catalog = &self.catalog;
        let is_named = |entry: &FrameworkEntry| {
            entry.name == name || catalog.framework_groups[entry.group] == name
        };
        let ids = catalog.frameworks.iter().enumerate().filter(|(_, entry)| is_named(entry));
        let ids: Vec<_> = ids.map(|(index, _)| FrameworkId::from_index(index)).collect();
        if ids.is_empty() && !catalog.framework_groups.iter().any(|group| group == name) {
            let problem = table.problem(key, format!("there is no framework named `{name}`"));
            self.problems
                .push(problem.suggest(name, catalog.framework_groups.iter().map(String::as_str)));
        }
        ids
    }
}

/// The roles of the copy that has this name.
fn role_names(settings: &FrameworkSettings, name: &str, is_split: bool) -> Vec<String> {
    match settings.roles.clone().or_else(|| settings.role.clone().map(|role| vec![role])) {
        Some(roles) if is_split => roles
            .iter()
            .map(|role| if role == "*" { name.into() } else { format!("{role}/{name}") })
            .collect(),
        Some(roles) => roles,
        None if validate_role(name).is_ok() => vec![name.into()],
        None => vec![escape_for_role(name)],
    }
}
