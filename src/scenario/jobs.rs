//! The tables under a framework's `jobs`.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::frameworks::Group;
use super::load::Loader;
use super::resource_names::names_in;
use super::submission::SubmissionSettings;
use crate::allocator::Capabilities;
use crate::frameworks::{Findings, JobKind, JobRules};
use crate::input::Table;
use crate::record::{AgentId, FrameworkId, KindEntry, KindId, RoleId};
use crate::resources::{Resources, Revocable, Scalar};
use crate::workload::{JobSettings, Trace};

/// A stream of jobs of one kind.
pub struct SourcePlan {
    pub kind: Arc<JobKind>,
    /// Who gets its jobs: one framework, or one for each value of a trace's split.
    pub targets: Vec<(FrameworkId, RoleId)>,
    pub supply: Supply,
    pub submission: Arc<SubmissionSettings>,
    pub after: Vec<KindId>,
    /// Where its first job's tasks stand at time 0, and on what.
    pub places: Vec<(AgentId, Resources)>,
}

pub enum Supply {
    Generated(Arc<JobSettings>),
    Traced(Box<Trace>),
}

impl Loader<'_> {
    pub fn read_jobs(
        &mut self,
        group: &Group<'_>,
        copies: &[FrameworkId],
        tables: &[(String, Table<'_>)],
    ) {
        let first_kind = self.catalog.kinds.len();
        let mut waits_for = BTreeMap::new();
        for (index, (name, table)) in tables.iter().enumerate() {
            let settings: Option<JobSettings> = table.read(&mut self.problems);
            let submission: Arc<SubmissionSettings> =
                Arc::new(table.read(&mut self.problems).unwrap_or_default());
            let kind = self.read_kind(group, name, table);
            let after = self.predecessors(table, &submission, tables);
            waits_for.insert(index, after.clone());
            let (Some(settings), Some(kind)) = (settings.map(Arc::new), kind) else {
                continue;
            };
            self.resource_names.note_use(
                table,
                "resources",
                settings.requests().flat_map(names_in),
            );
            let known = self.problems.iter().count();
            self.check_submission(table, &settings, &submission);
            // Only a job that passed its check can be drawn.
            let is_sound = self.problems.iter().skip(known).all(|problem| problem.is_warning());
            let bytes_a_task =
                group.model.as_ref().map_or(0, |model| (model.bytes_a_task)(&kind.model_settings));
            let is_sound = is_sound
                && self.budget_jobs(table, copies.len(), (&settings, &submission), bytes_a_task);
            // One copy shows the remaining faults of a job that will not run.
            let copies = if is_sound { copies } else { &copies[..copies.len().min(1)] };
            for &framework in copies {
                let Some(role) = self.role_of_job(table, framework, &kind.rules) else {
                    break;
                };
                settings
                    .requests()
                    .for_each(|request| self.imply_capabilities(framework, request, &kind.rules));
                let places = if is_sound {
                    self.read_places(table, framework, role, &settings, &submission)
                } else {
                    Vec::new()
                };
                if Some(&framework) == copies.first() && submission.start_on.is_none() {
                    self.warn_of_misfits(table, framework, role, &kind, &settings);
                }
                self.sources.push(SourcePlan {
                    kind: kind.clone(),
                    targets: vec![(framework, role)],
                    supply: Supply::Generated(settings.clone()),
                    submission: submission.clone(),
                    after: after
                        .iter()
                        .map(|earlier| KindId::from_index(first_kind + earlier))
                        .collect(),
                    places,
                });
            }
        }
        self.refuse_circles(tables, waits_for);
    }

    /// Reads the rest of a job's or a trace's table, and finishes it.
    pub fn read_kind(
        &mut self,
        group: &Group<'_>,
        name: &str,
        table: &Table<'_>,
    ) -> Option<Arc<JobKind>> {
        let id = KindId::from_index(self.catalog.kinds.len());
        // Only a trace can repeat a name, and an imported framework may have very many jobs.
        let is_taken = table.has("path")
            && self
                .catalog
                .kinds
                .iter()
                .rev()
                .take_while(|kind| kind.framework_group == group.index)
                .any(|kind| kind.name == name);
        if is_taken {
            self.error(
                table,
                "",
                format!("`{}` has both a job and a trace named `{name}`", group.name),
                "rename one of them",
            );
        }
        self.catalog.kinds.push(KindEntry { name: name.into(), framework_group: group.index });
        let rules: JobRules = table.read(&mut self.problems).unwrap_or_default();
        let model = group.model.as_ref()?;
        let model_settings =
            (model.read_job)(&rules, &mut Findings { table, problems: &mut self.problems });
        table.finish(&mut self.problems);
        if table.has("volume") {
            self.warn_of_policy(table, "volume", "an app with a `volume` never starts");
        }
        let model_settings = model_settings?;
        Some(Arc::new(JobKind { id, name: name.into(), rules, model_settings }))
    }

    pub fn role_of_job(
        &mut self,
        table: &Table<'_>,
        framework: FrameworkId,
        rules: &JobRules,
    ) -> Option<RoleId> {
        let roles = &self.frameworks[framework.index()].subscription.info.roles;
        let Some(name) = &rules.role else {
            return roles.first().copied();
        };
        let role = roles.iter().copied().find(|&role| self.roles.name(role) == name);
        if role.is_none() {
            self.error(
                table,
                "role",
                format!("the framework is not subscribed to `{name}`"),
                "add it to the framework's `roles`",
            );
        }
        role
    }

    pub fn imply_capabilities(
        &mut self,
        framework: FrameworkId,
        request: &Resources,
        rules: &JobRules,
    ) {
        let implied = [
            (request.scalar("gpus") > Scalar::ZERO, Capabilities::GPU_RESOURCES),
            (!request.shared().is_empty(), Capabilities::SHARED_RESOURCES),
            (
                request.entries().any(|entry| entry.reservations.len() > 1),
                Capabilities::RESERVATION_REFINEMENT,
            ),
            (
                !request.revocable().is_empty()
                    || rules.revocable.is_some_and(|use_| use_ != Revocable::Never),
                Capabilities::REVOCABLE_RESOURCES,
            ),
        ];
        let capabilities = &mut self.frameworks[framework.index()].subscription.info.capabilities;
        *capabilities = implied
            .into_iter()
            .filter(|&(is_needed, _)| is_needed)
            .fold(*capabilities, |all, (_, one)| all | one);
    }
}
