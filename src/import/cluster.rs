//! The agents, frameworks and tasks of a dump, in one shape for every endpoint and version.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use super::offer_limits::OfferLimits;
use super::omissions;
use crate::input::excerpt;
use crate::input::json::{either, entries, list, number, text};
use crate::resources::json::{plain_name, read, read_plain, typed_value};
use crate::resources::{Reservation, Resources, Scalar, validate_role};

#[derive(Debug, Default)]
pub struct Cluster {
    pub version: Option<String>,
    pub flags: Value,
    /// The master's; empty if it has none.
    pub region: String,
    pub agents: Vec<Agent>,
    /// Absent if the endpoint does not list them, and likewise the tasks.
    pub frameworks: Option<Vec<Framework>>,
    pub tasks: Option<Vec<Task>>,
    pub executors: Vec<Task>,
    /// Tasks of frameworks that the master does not know.
    pub orphans: usize,
    /// Figures that only some endpoints have.
    pub extras: Map<String, Value>,
    /// Notes of what else the dump holds that a scenario cannot.
    pub omissions: Vec<String>,
}

#[derive(Debug)]
pub struct Agent {
    pub id: String,
    pub hostname: String,
    pub is_active: bool,
    /// Whether an operator has stopped its offers.
    pub is_deactivated: bool,
    /// Each is text, a number or a list.
    pub attributes: BTreeMap<String, Value>,
    /// Its fault domain, by `region` and `zone`.
    pub domain: BTreeMap<String, Value>,
    pub resources: Resources,
    /// Whether the dump leaves open if its reservations are static or dynamic.
    pub has_vague_reservations: bool,
    pub volumes_in_use: Resources,
}

#[derive(Debug)]
pub struct Framework {
    pub id: String,
    pub name: String,
    /// Empty if the endpoint does not say.
    pub roles: Vec<String>,
    pub capabilities: Vec<String>,
    pub is_active: bool,
    pub checkpoint: Option<bool>,
    pub failover_seconds: Option<f64>,
    /// Empty if it has none.
    pub principal: String,
    pub offer_limits: OfferLimits,
    /// What a summary has in place of tasks: how many run, what they hold together, and where.
    pub running: u64,
    pub used: Resources,
    pub agent_ids: Vec<String>,
}

/// A task, or an executor.
#[derive(Clone, Debug, Default)]
pub struct Task {
    pub name: String,
    pub framework_id: String,
    pub agent_id: String,
    pub executor_id: String,
    pub is_running: bool,
    pub role: Option<String>,
    pub resources: Resources,
    /// Whether `resources` shows reservations and volumes, or only sums.
    pub is_exact: bool,
}

fn role_name(value: &Value) -> Result<Option<String>, String> {
    let role = Some(plain_name(&text(value))).filter(|role| !role.is_empty());
    role.map(|role| validate_role(&role).map(|()| role)).transpose()
}

fn is_false(value: &Value) -> bool {
    text(value).eq_ignore_ascii_case("false")
}

/// Of a repeated name the first value counts, as in Mesos's offer constraints. Those tell text from
/// numbers, and from ranges and sets, which become lists.
fn attributes(stated: impl IntoIterator<Item = (String, Value)>) -> BTreeMap<String, Value> {
    let mut attributes = BTreeMap::new();
    for (name, value) in stated {
        let written = text(&value);
        if name.is_empty() || written.is_empty() {
            continue;
        }
        let inside = |open, close| written.strip_prefix(open)?.strip_suffix(close);
        let value = match inside('[', ']').or_else(|| inside('{', '}')) {
            Some(items) => items.split(',').map(str::trim).collect(),
            None if value.is_number() => value,
            None => written.into(),
        };
        attributes.entry(name).or_insert(value);
    }
    attributes
}

impl Agent {
    fn read(agent: &Value) -> Result<Self, String> {
        let info = either(&agent["agent_info"], agent);
        let (id, hostname) = (text(&info["id"]), text(&info["hostname"]));
        let in_agent = |fault| {
            format!(
                "agent `{}`: {fault}",
                excerpt(if hostname.is_empty() { &id } else { &hostname })
            )
        };
        let typed = list(&info["attributes"])
            .iter()
            .map(|typed| (text(&typed["name"]), typed_value(typed)));
        let mapped =
            entries(&info["attributes"]).map(|(name, value)| (name.clone(), value.clone()));
        let domain = ["region", "zone"]
            .map(|level| (level.into(), info["domain"]["fault_domain"][level]["name"].clone()));
        let (resources, has_vague_reservations) = Self::resources(agent, info).map_err(in_agent)?;
        Ok(Self {
            is_active: !is_false(&agent["active"]),
            is_deactivated: agent["deactivated"] == true,
            attributes: attributes(typed.chain(mapped)),
            domain: attributes(domain),
            resources,
            has_vague_reservations,
            volumes_in_use: read(&agent["used_resources_full"]).unwrap_or_default().volumes(),
            id,
            hostname,
        })
    }

    /// In the map shape the total includes the reservations, which are listed apart.
    fn resources(agent: &Value, info: &Value) -> Result<(Resources, bool), String> {
        let total = either(&agent["total_resources"], &info["resources"]);
        if !total.is_object() && !total.is_array() {
            return Err("it has no `resources`".into());
        }
        let (mut unreserved, mut reserved, mut is_vague) =
            (read(total)?, Resources::default(), false);
        let detailed = &agent["reserved_resources_full"];
        for (role, stated) in
            entries(either(detailed, &agent["reserved_resources"])).filter(|_| total.is_object())
        {
            let plain = read_plain(stated)?;
            // An edited dump may reserve more than there is.
            let within = &plain - &(&plain - &unreserved);
            unreserved -= &within;
            reserved += &match role_name(&role.as_str().into())?.filter(|role| role != "*") {
                Some(_) if stated.is_array() && within == plain => read(stated)?,
                Some(role) => {
                    is_vague |= !within.is_empty();
                    within.reserve(Reservation::fixed(&role))
                }
                None => within,
            };
        }
        Ok((unreserved + &reserved, is_vague))
    }
}

impl Framework {
    fn read(framework: &Value) -> Result<Self, String> {
        let info = either(&framework["framework_info"], framework);
        let name = text(&info["name"]);
        let roles = if list(&info["roles"]).is_empty() {
            std::slice::from_ref(&info["role"])
        } else {
            list(&info["roles"])
        };
        let roles: Result<Vec<_>, _> =
            roles.iter().filter_map(|role| role_name(role).transpose()).collect();
        Ok(Self {
            id: text(&info["id"]),
            roles: roles.map_err(|fault| format!("framework `{}`: {fault}", excerpt(&name)))?,
            capabilities: list(&info["capabilities"])
                .iter()
                .map(|item| text(either(&item["type"], item)))
                .collect(),
            // Mesos offers nothing to a framework that has left all its roles.
            is_active: !is_false(&framework["active"])
                && (info["roles"] != json!([]) || !info["role"].is_null()),
            checkpoint: text(&info["checkpoint"]).to_lowercase().parse().ok(),
            failover_seconds: number(&info["failover_timeout"]),
            principal: text(&info["principal"]),
            offer_limits: OfferLimits::read(framework, info),
            running: number(&framework["TASK_RUNNING"]).unwrap_or(0.0) as u64,
            used: read(&framework["used_resources"]).unwrap_or_default(),
            agent_ids: list(&framework["slave_ids"]).iter().map(text).collect(),
            name,
        })
    }
}

impl Task {
    /// `holder` is the framework that lists it, if any does.
    fn read(task: &Value, holder: &Value) -> Result<Self, String> {
        let info = either(&task["executor_info"], task);
        let name = text(either(&info["name"], either(&info["task_id"], &info["id"])));
        let in_task = |fault| format!("task `{}`: {fault}", excerpt(&name));
        Ok(Self {
            framework_id: text(either(&holder["id"], &info["framework_id"])),
            agent_id: text(either(&task["agent_id"], &task["slave_id"])),
            executor_id: text(&info["executor_id"]),
            is_running: text(&task["state"]).eq_ignore_ascii_case("TASK_RUNNING"),
            role: role_name(either(
                &info["role"],
                &info["resources"][0]["allocation_info"]["role"],
            ))
            .map_err(in_task)?,
            resources: read(&info["resources"]).map_err(in_task)?,
            is_exact: info["resources"].is_array(),
            name,
        })
    }
}

fn read_all<T>(
    items: &Value,
    read: impl Fn(&Value) -> Result<T, String>,
) -> Result<Vec<T>, String> {
    list(items).iter().map(read).collect()
}

impl Cluster {
    /// `/state`, `/state-summary` or `/slaves`.
    pub fn from_state(state: &Value) -> Result<Self, String> {
        let frameworks = state.get("frameworks");
        let listed = |key: &str| {
            let lists = list(&state["frameworks"])
                .iter()
                .map(|holder| read_all(&holder[key], |task| Task::read(task, holder)));
            lists.collect::<Result<Vec<_>, _>>().map(|lists| lists.concat())
        };
        let has_tasks = state.get("version").is_some()
            || list(&state["frameworks"]).iter().any(|holder| holder["tasks"].is_array());
        Ok(Self {
            version: state.get("version").map(text),
            flags: state["flags"].clone(),
            region: text(&state["domain"]["fault_domain"]["region"]["name"]),
            agents: read_all(&state["slaves"], Agent::read)?,
            frameworks: frameworks
                .map(|frameworks| read_all(frameworks, Framework::read))
                .transpose()?,
            tasks: frameworks.filter(|_| has_tasks).map(|_| listed("tasks")).transpose()?,
            executors: listed("executors")?,
            orphans: list(&state["orphan_tasks"]).len(),
            extras: Map::new(),
            omissions: omissions::notes(state),
        })
    }

    /// The v1 API's `get_state`, or with `is_whole` false an answer that has only `get_agents`.
    pub fn from_v1(state: &Value, is_whole: bool) -> Result<Self, String> {
        let tasks = |items| read_all(items, |task| Task::read(task, &Value::Null));
        let agents = read_all(&state["get_agents"]["agents"], Agent::read)?;
        let volumes: usize =
            agents.iter().map(|agent| agent.resources.volumes().entries().count()).sum();
        let recovered = list(&state["get_agents"]["recovered_agents"]).len();
        Ok(Self {
            frameworks: Some(read_all(&state["get_frameworks"]["frameworks"], Framework::read)?)
                .filter(|_| is_whole),
            tasks: Some(tasks(&state["get_tasks"]["tasks"])?).filter(|_| is_whole),
            executors: tasks(&state["get_executors"]["executors"])?,
            orphans: list(&state["get_tasks"]["orphan_tasks"]).len(),
            extras: [
                ("recovered_agents".into(), recovered.into()),
                ("persistent_volumes".into(), volumes.into()),
            ]
            .into_iter()
            .collect(),
            omissions: omissions::notes(state),
            agents,
            ..Self::default()
        })
    }

    pub fn report(&self) -> Map<String, Value> {
        let figure = |amount: Scalar| json!(amount.milli() as f64 / 1000.0);
        let mut report = Map::new();
        let mut put = |name: &str, value: Value| report.insert(name.into(), value);
        put("version", self.version.clone().into());
        put("agents", self.agents.len().into());
        put("inactive_agents", self.agents.iter().filter(|agent| !agent.is_active).count().into());
        for name in ["cpus", "mem", "disk", "gpus"] {
            put(name, figure(total(self.agents.iter().map(|agent| &agent.resources), name)));
        }
        let mut reserved = BTreeMap::<&str, [Scalar; 2]>::new();
        for entry in self.agents.iter().flat_map(|agent| agent.resources.entries()) {
            let Some(sums) = entry.role().map(|role| reserved.entry(role).or_default()) else {
                continue;
            };
            if let Some(slot) = ["cpus", "mem"].iter().position(|name| *name == entry.name) {
                sums[slot] += entry.value.measure();
            }
        }
        let reserved = reserved
            .into_iter()
            .map(|(role, [cpus, mem])| (role, json!({ "cpus": figure(cpus), "mem": figure(mem) })));
        put("reserved", reserved.collect());
        put("frameworks", self.frameworks.as_ref().map(Vec::len).into());
        if let Some(tasks) = &self.tasks {
            let known: BTreeSet<_> = self.agents.iter().map(|agent| &agent.id).collect();
            let running = || tasks.iter().filter(|task| task.is_running);
            put("running_tasks", running().count().into());
            put("running_cpus", figure(total(running().map(|task| &task.resources), "cpus")));
            put("running_mem", figure(total(running().map(|task| &task.resources), "mem")));
            put(
                "running_on_unknown_agent",
                running().filter(|task| !known.contains(&task.agent_id)).count().into(),
            );
            put("other_listed_tasks", (tasks.len() - running().count()).into());
        } else {
            let count = |frameworks: &Vec<Framework>| {
                frameworks
                    .iter()
                    .fold(0_u64, |sum, framework| sum.saturating_add(framework.running))
            };
            put("running_tasks", self.frameworks.as_ref().map(count).into());
        }
        report.extend(self.extras.clone());
        report
    }
}

fn total<'a>(all: impl Iterator<Item = &'a Resources>, name: &str) -> Scalar {
    all.fold(Scalar::ZERO, |sum, resources| sum + resources.scalar(name))
}
