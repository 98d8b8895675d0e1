//! Placing the running tasks on their agents, so that the scenario starts where the cluster is.

use std::collections::BTreeMap;

use super::cluster::{Cluster, Framework, Task};
use crate::resources::{Resources, Revocable, Scalar};

/// How many tasks a summary's counters may stand for.
const MOST_ESTIMATED: u64 = 1_000_000;

/// A task and exactly what it holds.
pub struct Placed {
    pub name: String,
    pub agent: usize,
    pub role: String,
    pub resources: Resources,
}

pub struct Placement<'a> {
    cluster: &'a Cluster,
    agent_places: BTreeMap<&'a str, usize>,
    free: Vec<Resources>,
    /// For each framework.
    pub tasks: Vec<Vec<Placed>>,
    /// How many tasks were left out or changed, by what happened to them.
    pub notes: BTreeMap<&'static str, u64>,
}

impl<'a> Placement<'a> {
    /// With `has_executors`, each executor's resources are added to its first task.
    pub fn new(cluster: &'a Cluster, has_executors: bool) -> Self {
        let frameworks = cluster.frameworks.as_deref().unwrap_or_default();
        let mut placement = Self {
            cluster,
            agent_places: cluster
                .agents
                .iter()
                .enumerate()
                .map(|(place, agent)| (agent.id.as_str(), place))
                .collect(),
            free: cluster.agents.iter().map(|agent| agent.resources.firm()).collect(),
            tasks: frameworks.iter().map(|_| Vec::new()).collect(),
            notes: BTreeMap::new(),
        };
        match &cluster.tasks {
            Some(tasks) => placement.place_listed(tasks, frameworks, has_executors),
            None => placement.place_counted(frameworks),
        }
        placement
    }

    fn note(&mut self, what: &'static str, count: u64) {
        if count > 0 {
            let noted = self.notes.entry(what).or_default();
            *noted = noted.saturating_add(count);
        }
    }

    fn place_listed(&mut self, tasks: &[Task], frameworks: &[Framework], has_executors: bool) {
        let key = |task: &Task| {
            [&task.framework_id, &task.agent_id, &task.executor_id].map(String::clone)
        };
        let holding =
            self.cluster.executors.iter().filter(|executor| !executor.resources.is_empty());
        let mut executors: BTreeMap<_, _> =
            holding.map(|executor| (key(executor), &executor.resources)).collect();
        let places: BTreeMap<_, _> = frameworks
            .iter()
            .enumerate()
            .map(|(place, framework)| (&framework.id, place))
            .collect();
        const NO_FRAMEWORK: &str = "tasks left out, as the dump does not list their framework";
        self.note(NO_FRAMEWORK, self.cluster.orphans as u64);
        for task in tasks {
            let fault = match (
                places.get(&task.framework_id),
                self.agent_places.get(task.agent_id.as_str()),
            ) {
                _ if !task.is_running => "listed tasks left out, as they are not in TASK_RUNNING",
                _ if !task.resources.revocable().is_empty() => {
                    "tasks left out, as they run on revocable resources"
                }
                (None, _) => NO_FRAMEWORK,
                (_, None) => "tasks left out, as the dump does not list their agent",
                (Some(&framework), Some(&agent)) => {
                    let mut task = task.clone();
                    if let Some(executor) =
                        has_executors.then(|| executors.remove(&key(&task))).flatten()
                    {
                        task.resources += executor;
                    }
                    if self.place(&task, framework, agent) {
                        continue;
                    }
                    task.resources =
                        task.resources.filter(|entry| entry.value.as_scalar().is_some());
                    match self.place(&task, framework, agent) {
                        true => {
                            "tasks placed without their ports, which their agent does not have free"
                        }
                        false => {
                            "tasks left out, as they hold nothing, or more than their agent has free"
                        }
                    }
                }
            };
            self.note(fault, 1);
        }
        let left_out = match has_executors {
            true => "executors left out, as they run no task",
            false => {
                "executors left out, whose resources count as free unless you pass `--executors`"
            }
        };
        self.note(left_out, executors.len() as u64);
    }

    /// A summary has only each framework's count, sum and agents: equal tasks go round those agents.
    fn place_counted(&mut self, frameworks: &[Framework]) {
        let mut allowance = MOST_ESTIMATED;
        for (place, framework) in
            frameworks.iter().enumerate().filter(|(_, framework)| framework.running > 0)
        {
            let mut task = Task { name: "estimated".into(), ..Task::default() };
            for entry in framework.used.firm().entries() {
                let amount = entry
                    .value
                    .as_scalar()
                    .map_or(0, |sum| (sum.milli() as u64 / framework.running) as i64);
                task.resources.set_scalar(
                    entry.name,
                    Scalar::from_milli(if entry.name == "gpus" {
                        amount / 1000 * 1000
                    } else {
                        amount
                    }),
                );
            }
            let own = framework
                .agent_ids
                .iter()
                .filter_map(|id| self.agent_places.get(id.as_str()).copied());
            let (wanted, mut placed) = (framework.running.min(allowance), 0);
            for mut agents in [own.collect::<Vec<_>>(), (0..self.free.len()).collect()] {
                while placed < wanted && !agents.is_empty() {
                    agents.retain(|agent| {
                        let is_placed = placed < wanted && self.place(&task, place, *agent);
                        placed += u64::from(is_placed);
                        is_placed
                    });
                }
            }
            allowance -= placed;
            self.note(
                "tasks given an equal part of what their framework uses, as a summary lists none",
                placed,
            );
            self.note(
                "tasks left out, as their framework's average task fits nowhere",
                framework.running - placed,
            );
        }
    }

    fn place(&mut self, task: &Task, framework: usize, agent: usize) -> bool {
        let own = &self.cluster.frameworks.as_deref().unwrap_or_default()[framework].roles;
        let mut roles: Vec<&str> = task.role.iter().chain(own).map(String::as_str).collect();
        let free = self.free[agent].clone();
        if roles.is_empty() {
            // A summary names no roles, so reservations are the only clue.
            roles.extend(self.tasks[framework].first().map(|placed| placed.role.as_str()));
            roles.extend(free.entries().filter_map(|entry| entry.role()).chain(["*"]));
        }
        let in_use = &self.cluster.agents[agent].volumes_in_use;
        let found = roles.into_iter().find_map(|role| {
            Some((role.to_owned(), take(&free.allocatable_to(role), task, in_use)?))
        });
        let Some((role, resources)) = found else {
            return false;
        };
        self.free[agent] -= &(&resources - &resources.shared());
        self.tasks[framework].push(Placed { name: task.name.clone(), agent, role, resources });
        true
    }
}

/// The part of what is free that a task holds. The older endpoints give only its sums, so it is
/// taken to hold volumes that are in use and fit, then reservations, then the rest.
fn take(free: &Resources, task: &Task, volumes_in_use: &Resources) -> Option<Resources> {
    let stated = &task.resources;
    if stated.is_empty() || stated.validate().is_err() {
        return None;
    } else if task.is_exact {
        return free.contains(stated).then(|| stated.clone());
    }
    let (mut request, mut held) = (stated.clone(), Resources::default());
    let mut volumes: Vec<_> =
        volumes_in_use.entries().map(|entry| (entry.value.measure(), entry.volume)).collect();
    volumes.sort_unstable_by(|left, right| right.cmp(left));
    for (size, id) in volumes {
        let volume = free.filter(|entry| entry.volume == id);
        if !volume.is_empty() && size <= request.scalar("disk") {
            request.set_scalar("disk", request.scalar("disk") - size);
            held += &volume;
        }
    }
    Some((free - &held).find(&request, Revocable::Never)? + &held)
}
