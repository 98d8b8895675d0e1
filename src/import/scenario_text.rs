//! Writing the scenario, for a person to read and go on from.

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use super::cluster::{Agent, Cluster, Framework};
use super::dump::Dump;
use super::flags::Flags;
use super::placement::{Placed, Placement};
use super::roles::{Amounts, Role, Roles};
use super::spelling::{Names, comment, inline, listed, resources_value};
use crate::allocator::Capabilities;
use crate::input::{Problem, toml_key, toml_string};
use crate::resources::Scalar;

/// The longest duration that a scenario takes is 1000 years, and some frameworks ask for more.
const LONGEST_FAILOVER_SECONDS: f64 = 3e10;

/// A scenario's text, and what could not be carried over as it was.
pub struct Imported {
    pub text: String,
    pub notes: Vec<String>,
}

/// The scenario for at most one dump of a cluster and any of its roles; later dumps win.
/// With `has_executors`, each executor's resources are added to its first task.
pub fn scenario(dumps: &[Dump], has_executors: bool) -> Result<Imported, Problem> {
    let mut clusters = dumps.iter().filter_map(|dump| Some((dump, dump.cluster.as_ref()?)));
    let state = clusters.next();
    if let Some((second, _)) = clusters.next() {
        let problem =
            Problem::new("this is a second dump of a cluster's agents").in_file(&second.path);
        return Err(problem.help("give one state, and any dumps of roles, quota and weights"));
    }
    let mut roles = state.map(|(dump, _)| dump.roles.clone()).unwrap_or_default();
    dumps.iter().filter(|dump| dump.cluster.is_none()).for_each(|dump| roles.merge(&dump.roles));
    let mut page = Page::default();
    if let Some((_, cluster)) = state {
        page.text += "duration = \"10m\"\n";
        page.flags(&cluster.flags, &cluster.region);
        let agents = page.agents(cluster);
        page.roles(&roles);
        page.frameworks(cluster, &agents, has_executors);
        page.notes.extend(cluster.omissions.iter().cloned());
        page.questions(&agents);
    } else {
        page.roles(&roles);
        page.notes.push("there are no agents here: give the master's state too, or `include` this in a scenario".into());
    }
    let mut head = String::new();
    for dump in dumps {
        let version = dump.cluster.as_ref().and_then(|cluster| cluster.version.as_ref());
        let of = version.map_or(String::new(), |version| format!(" of Mesos {version}"));
        let name = dump.path.file_name().unwrap_or_default().to_string_lossy();
        head += &comment(&format!("Imported from {name}: {}{of}.", dump.endpoint));
        page.notes.extend(dump.doubt.iter().map(|doubt| format!("{name}: {}", doubt.message())));
    }
    head.extend(page.notes.iter().map(|note| comment(&format!("Note: {note}."))));
    Ok(Imported { text: format!("{head}\nformat = 1\n{}", page.text), notes: page.notes })
}

#[derive(Default)]
struct Page {
    text: String,
    notes: Vec<String>,
}

impl Page {
    /// Writes a table, unless it has no keys. Values are TOML already.
    fn table<'a>(
        &mut self,
        path: &[&str],
        keys: impl IntoIterator<Item = (&'a str, Option<String>)>,
    ) {
        let lines: String = keys
            .into_iter()
            .filter_map(|(key, value)| Some(format!("{key} = {}\n", value?)))
            .collect();
        if !lines.is_empty() {
            let path: Vec<_> = path.iter().map(|part| toml_key(part)).collect();
            self.text += &format!("\n[{}]\n{lines}", path.join("."));
        }
    }

    fn flags(&mut self, flags: &Value, region: &str) {
        let mut flags = Flags::new(flags);
        let region = ("region", (!region.is_empty()).then(|| toml_string(region)));
        self.table(&["allocator"], flags.allocator().into_iter().chain([region]));
        self.table(&["master"], flags.master());
        self.notes.extend(flags.notes);
    }

    /// Writes agents that are alike as one group, and returns each agent's name.
    fn agents(&mut self, cluster: &Cluster) -> Vec<String> {
        let mut taken = Names::default();
        let names: Vec<_> =
            cluster.agents.iter().map(|agent| taken.add(&agent.hostname, "agent")).collect();
        let mut groups = IndexMap::<_, Vec<String>>::new();
        let mut overruled = 0;
        for (agent, name) in cluster.agents.iter().zip(&names) {
            let (attributes, is_overruled) = attributes(agent, &cluster.region);
            overruled += usize::from(is_overruled);
            let traits =
                (agent.resources.firm(), attributes, agent.is_active && !agent.is_deactivated);
            groups.entry(traits).or_default().push(name.clone());
        }
        for (number, ((resources, attributes, is_active), names)) in (1_usize..).zip(groups) {
            let keys = [
                ("names", Some(listed(&names))),
                ("resources", Some(resources_value(&resources))),
                ("attributes", attributes),
                ("active", (!is_active).then(|| "false".into())),
            ];
            self.table(&["agents", &format!("group-{number}")], keys);
        }
        if overruled > 0 {
            self.notes.push(format!("agents whose own attribute `region` or `zone` is left out, as those names stand for the fault domain: {overruled}"));
        }
        if cluster.agents.is_empty() {
            self.text += "\n[agents]\n";
            self.notes.push("this master has no agents".into());
        }
        if cluster.agents.iter().any(|agent| agent.has_vague_reservations) {
            self.notes.push("reservations are written as static, as the dump does not say; `cpus(role@):4` is a dynamic one".into());
        }
        if cluster.agents.iter().any(|agent| !agent.resources.revocable().is_empty()) {
            self.notes.push("the agents' revocable resources are left out".into());
        }
        names
    }

    fn roles(&mut self, roles: &Roles) {
        for (name, role) in &roles.0 {
            let (mut guarantee, mut limit) = quota(role);
            if (name == "*" || name.contains('/')) && (guarantee.is_some() || limit.is_some()) {
                self.notes.push(format!(
                    "the quota of `{name}` is left out, as only named top-level roles can have one"
                ));
                (guarantee, limit) = (None, None);
            }
            let weight =
                role.weight.filter(|weight| *weight != 1.0).map(|weight| format!("{weight:?}"));
            self.table(
                &["roles", name],
                [("weight", weight), ("guarantee", guarantee), ("limit", limit)],
            );
        }
        if roles.0.values().any(|role| role.is_old_quota) {
            self.notes.push(
                "quota in the older form is a limit as well as a guarantee, as on Mesos".into(),
            );
        }
    }

    fn frameworks(&mut self, cluster: &Cluster, agents: &[String], has_executors: bool) {
        let Some(frameworks) = &cluster.frameworks else {
            return self
                .notes
                .push("this endpoint lists no frameworks or tasks; `/state` does".into());
        };
        let (placement, mut taken) = (Placement::new(cluster, has_executors), Names::default());
        for (framework, tasks) in frameworks.iter().zip(&placement.tasks) {
            self.framework(&taken.add(&framework.name, "framework"), framework, tasks, agents);
        }
        self.notes.extend(placement.notes.iter().map(|(what, count)| format!("{what}: {count}")));
        if cluster.tasks.is_none() && !frameworks.is_empty() {
            self.notes.push("a summary names no roles, so they are guessed from reservations; `/state` has tasks and roles".into());
        }
    }

    fn framework(
        &mut self,
        name: &str,
        framework: &Framework,
        tasks: &[Placed],
        agents: &[String],
    ) {
        let mut roles: IndexSet<&str> = framework
            .roles
            .iter()
            .chain(tasks.iter().map(|task| &task.role))
            .map(String::as_str)
            .collect();
        roles.extend(roles.is_empty().then_some("*"));
        let roles = Vec::from_iter(roles);
        let capabilities: Vec<_> = framework
            .capabilities
            .iter()
            .filter(|name| Capabilities::from_name(name).is_some())
            .collect();
        let keys = [
            ("kind", Some(toml_string("pack"))),
            if roles.len() == 1 {
                ("role", Some(toml_string(roles[0])))
            } else {
                ("roles", Some(listed(&roles)))
            },
            ("capabilities", (!capabilities.is_empty()).then(|| listed(&capabilities))),
            (
                "suppress",
                (!framework.is_active)
                    .then(|| "true  # it is not active, so it gets no offers".into()),
            ),
            (
                "principal",
                (!framework.principal.is_empty()).then(|| toml_string(&framework.principal)),
            ),
            ("checkpoint", framework.checkpoint.map(|checkpoint| checkpoint.to_string())),
            (
                "failover_timeout",
                framework.failover_seconds.map(|seconds| {
                    format!("\"{}s\"", seconds.clamp(0.0, LONGEST_FAILOVER_SECONDS).abs())
                }),
            ),
        ];
        let offer_limits = framework.offer_limits.keys(&roles).map(|(key, value)| {
            let note = |why| {
                self.notes.push(format!("`{key}` of the framework `{name}` is left out, as {why}"))
            };
            (key, value.map_err(note).ok().flatten())
        });
        self.table(&["frameworks", name], keys.into_iter().chain(offer_limits));
        let mut jobs = IndexMap::<_, Vec<&str>>::new();
        for task in tasks {
            jobs.entry((&task.name, &task.role, &task.resources))
                .or_default()
                .push(&agents[task.agent]);
        }
        let mut taken = Names::default();
        for ((job, role, resources), hosts) in jobs {
            let keys = [
                ("role", (role != roles[0]).then(|| toml_string(role))),
                ("tasks", (hosts.len() > 1).then(|| hosts.len().to_string())),
                ("resources", Some(resources_value(resources))),
                (
                    "start_on",
                    Some(if hosts.len() > 1 { listed(&hosts) } else { toml_string(hosts[0]) }),
                ),
            ];
            self.table(&["frameworks", name, "jobs", &taken.add(job, "task")], keys);
        }
    }

    fn questions(&mut self, agents: &[String]) {
        let Some(agent) = agents.first() else { return };
        self.text += &format!(
            "
# The tasks above run for ever, and nothing else is submitted. To ask \"what if\", add work and events:
#
# [frameworks.newcomer.jobs.batch]
# tasks = 20
# resources = \"cpus:0.5;mem:256\"
# duration = \"1m\"
#
# [[events]]
# at = \"30s\"
# action = \"reserve\"
# agent = {}
# role = \"newcomer\"
# resources = \"cpus:0.5\"
",
            toml_string(agent)
        );
    }
}

/// An agent's attributes with its fault domain as TOML, and whether that displaces one of its own.
fn attributes(agent: &Agent, home_region: &str) -> (Option<String>, bool) {
    let mut all = agent.attributes.clone();
    // An agent without a domain is never remote, whatever an ordinary attribute says.
    if !home_region.is_empty() && all.get("region").is_some_and(|region| region != home_region) {
        all.remove("region");
    }
    all.extend(agent.domain.clone());
    let is_overruled = agent.attributes.iter().any(|(name, value)| all.get(name) != Some(value));
    ((!all.is_empty()).then(|| inline(&all.into_iter().collect())), is_overruled)
}

/// A role's guarantee and limit as values. A guarantee of zero is none.
fn quota(role: &Role) -> (Option<String>, Option<String>) {
    let written = |amounts: &Amounts, keeps_zero: bool| {
        let amounts = amounts.iter().map(|(name, amount)| (name, Scalar::from_f64(*amount)));
        let entries: Vec<_> = amounts
            .filter(|(_, amount)| keeps_zero || *amount > Scalar::ZERO)
            .map(|(name, amount)| format!("{name}:{amount}"))
            .collect();
        (!entries.is_empty()).then(|| toml_string(&entries.join(";")))
    };
    let guarantee = role.guarantee.as_ref().and_then(|amounts| written(amounts, false));
    let limit = if role.is_old_quota {
        guarantee.clone()
    } else {
        role.limit.as_ref().and_then(|amounts| written(amounts, true))
    };
    (guarantee, limit)
}
