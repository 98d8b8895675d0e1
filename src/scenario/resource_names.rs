//! Warnings of resource names that are probably misspelt. Mesos takes any name, so none is an error.

use std::collections::BTreeSet;

use super::load::Loader;
use crate::input::{Problem, Problems, Table, near_miss};
use crate::resources::Resources;

const STANDARD: [&str; 5] = ["cpus", "mem", "disk", "gpus", "ports"];

#[derive(Default)]
pub struct ResourceNames {
    /// Those that some agent has at some time.
    supplied: BTreeSet<String>,
    /// Each with its place. A later event may yet supply it.
    doubted: Vec<(String, Problem)>,
}

/// The standard name that other systems write like this.
fn standard_for(name: &str) -> Option<&'static str> {
    let meant = match name.to_lowercase().as_str() {
        "cpu" | "cpus" | "core" | "cores" | "vcpu" | "vcpus" => "cpus",
        "mem" | "memory" | "ram" => "mem",
        "disk" | "disks" => "disk",
        "gpu" | "gpus" => "gpus",
        "port" | "ports" => "ports",
        _ => return None,
    };
    (meant != name).then_some(meant)
}

pub fn names_in(resources: &Resources) -> impl Iterator<Item = &str> {
    resources.entries().map(|entry| entry.name)
}

impl ResourceNames {
    pub fn supplied_count(&self) -> usize {
        self.supplied.len()
    }

    /// A standard name passes, as a scenario may leave memory, disk or ports out altogether.
    pub fn note_use<'a>(
        &mut self,
        table: &Table<'_>,
        key: &str,
        names: impl Iterator<Item = &'a str>,
    ) {
        self.note_need(table, key, names.filter(|name| !STANDARD.contains(name)));
    }

    /// For names without which nothing can run.
    pub fn note_need<'a>(
        &mut self,
        table: &Table<'_>,
        key: &str,
        names: impl Iterator<Item = &'a str>,
    ) {
        for name in names.filter(|name| !self.supplied.contains(*name)).collect::<BTreeSet<_>>() {
            let problem = table.problem(key, format!("no agent has a resource named `{name}`"));
            self.doubted.push((name.to_owned(), problem));
        }
    }

    pub fn into_warnings(self) -> impl Iterator<Item = Problem> {
        let Self { supplied, doubted } = self;
        doubted.into_iter().filter_map(move |(name, problem)| {
            let known = || supplied.iter().map(String::as_str);
            let near = || near_miss(&name, known()).filter(|_| !STANDARD.contains(&name.as_str()));
            let help = match standard_for(&name).or_else(near) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None => format!("the agents have {}", known().collect::<Vec<_>>().join(", ")),
            };
            (!supplied.is_empty() && !supplied.contains(&name))
                .then(|| problem.help(help).warning())
        })
    }
}

impl Loader<'_> {
    /// Takes note of what an agent has.
    pub fn note_supply(&mut self, table: &Table<'_>, total: &Resources) {
        for name in names_in(total) {
            if !self.resource_names.supplied.contains(name) {
                self.resource_names.supplied.insert(name.to_owned());
                if let Some(meant) = standard_for(name) {
                    let message = format!(
                        "`{name}` is a custom resource, which Mesos does not take for `{meant}`"
                    );
                    self.warning(table, "resources", message, format!("did you mean `{meant}`?"));
                }
            }
        }
    }

    /// For keys that a model or a trace has read already, in a table that is finished.
    pub fn note_use_under(&mut self, table: &Table<'_>, keys: &[&str]) {
        for key in keys {
            if let Some(resources) = table.get::<Resources>(key, &mut Problems::default()) {
                self.resource_names.note_use(table, key, names_in(&resources));
            }
        }
    }
}
