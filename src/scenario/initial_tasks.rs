//! Tasks that already run at time 0, on the agents that `start_on` names.

use super::load::Loader;
use super::submission::SubmissionSettings;
use crate::engine::Time;
use crate::input::Table;
use crate::record::{AgentId, FrameworkId, RoleId};
use crate::resources::{Resources, Revocable};
use crate::workload::{Generator, JobSettings};

impl Loader<'_> {
    pub fn read_places(
        &mut self,
        table: &Table<'_>,
        framework: FrameworkId,
        role: RoleId,
        settings: &JobSettings,
        submission: &SubmissionSettings,
    ) -> Vec<(AgentId, Resources)> {
        let Some(names) = &submission.start_on else {
            return Vec::new();
        };
        let own = &self.frameworks[framework.index()];
        if settings.at > Time::ZERO || own.settings.start > Time::ZERO || table.has("after") {
            self.error(
                table,
                "start_on",
                "tasks can stand on agents only from time 0",
                "leave out the job's `at` and `after`, and the framework's `start`",
            );
            return Vec::new();
        }
        let stream = [
            own.subscription.info.name.as_str(),
            self.catalog.kinds.last().map_or("", |kind| &kind.name),
        ];
        let job =
            Generator::new(settings, self.seed, &stream, &self.capacity, None).draw(Time::ZERO);
        let stage = &job.stages[0];
        if names.len() != 1 && names.len() != stage.tasks as usize {
            self.error(
                table,
                "start_on",
                format!("{} agents are named for {} tasks", names.len(), stage.tasks),
                "name one agent, or one for each task",
            );
            return Vec::new();
        }
        let role = self.roles.name(role).to_owned();
        let names = names.iter().cycle().take(stage.tasks as usize);
        names.map_while(|name| self.stand_on(table, name, &role, &stage.resources)).collect()
    }

    fn stand_on(
        &mut self,
        table: &Table<'_>,
        name: &str,
        role: &str,
        request: &Resources,
    ) -> Option<(AgentId, Resources)> {
        let Some(&agent) = self.agent_ids.get(name) else {
            let problem = table.problem("start_on", format!("there is no agent named `{name}`"));
            self.problems.push(problem.suggest(name, self.agent_ids.keys().map(String::as_str)));
            return None;
        };
        let plan = &self.agents[agent.index()];
        let held = self.held_at_start.entry(agent).or_default();
        let left = (&plan.total - held).allocatable_to(role);
        // What is free as written is taken so, which leaves reservations to the tasks that name them.
        let as_written = left.contains(request).then(|| request.clone());
        let taken = as_written
            .or_else(|| left.find(request, Revocable::Fallback))
            .filter(|taken| !taken.is_empty() && request.validate().is_ok());
        let Some(taken) = taken else {
            let message = format!(
                "a task of {request} does not fit on `{name}`, which has {left} left for `{role}`"
            );
            self.error(table, "start_on", message, "give the agent more, or move the task");
            return None;
        };
        *held += &(&taken - &taken.shared());
        Some((agent, taken))
    }
}
