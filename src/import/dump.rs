//! One file from a Mesos master, and which endpoint it came from.

use std::cell::Cell;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::cluster::Cluster;
use super::json::Pruned;
use super::roles::Roles;
use crate::input::json::list;
use crate::input::{JsonStream, Problem, fingerprint};
use crate::workload::{Content, Reading, Source};

const KIND: &str = "a dump that can be imported";
const WANTED: &str =
    "save the leading master's state: `curl -L http://MASTER:5050/state > state.json`";

#[derive(Debug)]
pub struct Dump {
    pub(super) path: PathBuf,
    pub(super) endpoint: &'static str,
    pub(super) cluster: Option<Cluster>,
    pub(super) roles: Roles,
    /// A warning if its text may not be what was written.
    pub(crate) doubt: Option<Problem>,
}

impl Dump {
    pub fn read(path: &Path) -> Result<Self, Problem> {
        let read = Self::read_json(path);
        let trace =
            read.is_err().then(|| Source::open(&[path.into()], Reading::default()).ok()).flatten();
        let (kind, table) = match trace.map(|source| source.content()) {
            None => return read,
            Some(Content::Jobs) => ("a trace of jobs", "traces"),
            Some(Content::Machines) => ("a table of machines", "agents"),
        };
        let help = format!(
            "describe it with `offersim trace`, or name it as the `path` of a scenario's `[{table}.NAME]`"
        );
        Err(Problem::new(format!("this is {kind}, not the state of a Mesos master"))
            .help(help)
            .in_file(path))
    }

    fn read_json(path: &Path) -> Result<Self, Problem> {
        let (mut stream, count) = (JsonStream::open(path)?, Cell::new(0));
        let mut root = stream.read(Pruned::new(&count), KIND)?;
        // An event stream as the master sends it has a length before each event.
        let is_framed = root.is_u64() && !stream.is_at_end();
        if is_framed {
            root = stream.read(Pruned::new(&count), KIND)?;
        }
        let mut dump = Self::from_value(path, &root).map_err(|problem| problem.in_file(path))?;
        dump.doubt = stream.doubt();
        match &mut dump.cluster {
            Some(cluster) if root.get("subscribed").is_some() => {
                // Whoever saved the stream cut it off somewhere, so a fault only ends it.
                let later =
                    std::iter::from_fn(|| stream.read(PhantomData::<IgnoredAny>, KIND).ok())
                        .count();
                cluster.extras.insert(
                    "later_events".into(),
                    (if is_framed { later / 2 } else { later }).into(),
                );
            }
            _ => stream.finish()?,
        }
        Ok(dump)
    }

    pub(super) fn from_value(path: &Path, root: &Value) -> Result<Self, Problem> {
        let has = |key| root.get(key).is_some();
        let dump = |endpoint, cluster, roles| Self {
            path: path.into(),
            endpoint,
            cluster,
            roles,
            doubt: None,
        };
        let of_roles = |endpoint, roles: Result<Roles, String>| Ok(dump(endpoint, None, roles?));
        let of_cluster = |endpoint, cluster: Result<Cluster, String>| {
            Ok(dump(endpoint, Some(cluster?), Roles::from_flag(&root["flags"]["weights"])?))
        };
        let read: Result<Self, String> = if root["slaves"].is_array() {
            let endpoint = match (has("frameworks"), has("version")) {
                (true, true) => "/state",
                (true, false) => "/state-summary",
                (false, _) => "/slaves",
            };
            of_cluster(endpoint, Cluster::from_state(root))
        } else if has("get_state") {
            of_cluster("v1 GET_STATE", Cluster::from_v1(&root["get_state"], true))
        } else if let Some(state) = root["subscribed"].get("get_state") {
            of_cluster("v1 SUBSCRIBE", Cluster::from_v1(state, true))
        } else if has("get_agents") {
            of_cluster("v1 GET_AGENTS", Cluster::from_v1(root, false))
        } else if root["roles"].is_array() {
            of_roles("/roles", Roles::from_roles(&root["roles"]))
        } else if has("get_roles") {
            of_roles("v1 GET_ROLES", Roles::from_roles(&root["get_roles"]["roles"]))
        } else if has("infos") || has("configs") || *root == json!({}) {
            of_roles("/quota", Roles::from_quota(root))
        } else if has("get_quota") {
            of_roles("v1 GET_QUOTA", Roles::from_quota(&root["get_quota"]["status"]))
        } else if root.is_array() && list(root).iter().all(|item| item.get("weight").is_some()) {
            of_roles("/weights", Roles::from_weights(root))
        } else if has("get_weights") {
            of_roles("v1 GET_WEIGHTS", Roles::from_weights(&root["get_weights"]["weight_infos"]))
        } else {
            return Err(wrong_kind(root));
        };
        if root["get_state"].get("get_agents").is_none()
            && root["get_state"]["get_tasks"].get("launched_tasks").is_some()
        {
            return Err(Problem::new(AGENT_STATE).help(WANTED));
        }
        read.map_err(|fault| Problem::new(fault).help("mend or remove that entry"))
    }

    /// What the dump holds.
    pub fn report(&self) -> Result<Value, Problem> {
        let (bytes, sha256) = fingerprint(&self.path)?;
        let (kind, figures) = match &self.cluster {
            Some(cluster) => ("cluster", cluster.report()),
            None => ("roles", self.roles.report()),
        };
        let start = [
            ("format", json!("mesos")),
            ("bytes", json!(bytes)),
            ("sha256", json!(sha256)),
            ("kind", json!(kind)),
            ("endpoint", json!(self.endpoint)),
        ];
        Ok(start.map(|(name, value)| (name.to_owned(), value)).into_iter().chain(figures).collect())
    }
}

const AGENT_STATE: &str = "this is the state of an agent, not of a master";

fn wrong_kind(root: &Value) -> Problem {
    let has = |key| root.get(key).is_some();
    let message = if has("master_hostname") || (has("resources") && has("frameworks")) {
        AGENT_STATE
    } else if has("frameworks") || has("tasks") || has("get_frameworks") || has("get_tasks") {
        "this dump lists frameworks or tasks, but no agents"
    } else if has("master/cpus_total") || has("get_metrics") {
        "these are a master's metrics, not its state"
    } else if has("apps") {
        "this is a list of Marathon's apps, not the state of a master"
    } else {
        "this JSON is no state, roles, quota or weights of a Mesos master, and no known trace"
    };
    Problem::new(message).help(WANTED)
}
