//! `per-host`: one task on each host, sized from a table of host profiles.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::support::{agents_named, refuse_keys};
use crate::frameworks::model::{Builtin, NoSettings};
use crate::frameworks::{Context, Findings, Framework, GrantSize, ModelSettings, Plan, Site};
use crate::machines::{TaskStatus, WorkId};
use crate::master::{Offer, Operation};
use crate::record::{AgentId, TaskId};
use crate::resources::Resources;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// By an agent's name, the amounts that replace those of a job's `resources` there. Other
    /// agents are declined. Default: every agent, with the job's own amounts.
    hosts: Option<BTreeMap<String, Resources>>,
    /// With false it launches on an offer that is too small, and the master refuses. Default: true.
    check_size: Option<bool>,
}

pub struct PerHost {
    settings: Settings,
    busy: BTreeMap<AgentId, TaskId>,
}

/// A request with the amounts of a host's profile in place of its own.
fn resized(request: &Resources, profile: &Resources) -> Resources {
    profile + &request.filter(|entry| profile.entries().all(|own| own.name != entry.name))
}

impl PerHost {
    fn launch(&self, context: &mut Context<'_>, plan: &mut Plan) -> Option<TaskId> {
        let (agent, nothing) = (context.agent(plan.agent()), Resources::default());
        let profile = match &self.settings.hosts {
            Some(hosts) => hosts.get(&agent.name)?,
            None => &nothing,
        };
        let tasks = context.jobs().distinct_tasks();
        let (work, resources) = tasks
            .filter(|(job, _)| job.role() == plan.role() && job.allows(agent))
            .find_map(|(job, work)| {
                let request = resized(job.request(work), profile);
                let found = plan.remaining().find(&request, job.revocable());
                Some((
                    work,
                    found.or((self.settings.check_size == Some(false)).then_some(request))?,
                ))
            })?;
        let task = context.task_for(work, plan.agent(), resources)?;
        let id = task.id();
        context.add(plan, Operation::Launch(task));
        Some(id)
    }
}

impl Framework for PerHost {
    fn subscribed(&mut self, context: &mut Context<'_>) {
        let names: Vec<_> = self.settings.hosts.iter().flat_map(BTreeMap::keys).cloned().collect();
        agents_named(context, "hosts", &names);
    }

    fn offers(&mut self, context: &mut Context<'_>, offers: &[Offer]) {
        for offer in offers {
            let mut plan = Plan::new(offer);
            if !self.busy.contains_key(&offer.agent())
                && let Some(task) = self.launch(context, &mut plan)
            {
                self.busy.insert(offer.agent(), task);
            }
            context.submit(plan);
        }
    }

    fn unsuitable_agents(&self, _: &Context<'_>, _: WorkId) -> Vec<AgentId> {
        self.busy.keys().copied().collect()
    }

    fn status(&mut self, _: &mut Context<'_>, status: &TaskStatus) {
        match status.agent {
            _ if !status.state.is_over() => {}
            Some(agent) if self.busy.get(&agent) == Some(&status.task) => {
                self.busy.remove(&agent);
            }
            Some(_) => {}
            None => self.busy.retain(|_, task| *task != status.task),
        }
    }
}

impl Builtin for PerHost {
    const NAME: &'static str = "per-host";
    type Settings = Settings;
    type JobSettings = NoSettings;

    fn new(settings: &Settings) -> Self {
        Self { settings: settings.clone(), busy: BTreeMap::new() }
    }

    fn default_settings(settings: &Settings) -> ModelSettings {
        ModelSettings { resizes_tasks: settings.hosts.is_some(), ..ModelSettings::default() }
    }

    fn footprint(settings: &Settings, request: &Resources, site: Site<'_>) -> Option<GrantSize> {
        match &settings.hosts {
            _ if site.has_grant => None,
            Some(hosts) => Some(resized(request, hosts.get(&site.agent.name)?).into()),
            None => Some(request.clone().into()),
        }
    }

    fn check(_: &Settings, findings: &mut Findings<'_, '_>) {
        refuse_keys(findings, &["executor"], "each task is a container of its own");
    }
}
