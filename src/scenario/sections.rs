//! Which settings make up which table of a scenario. A test holds this to what the loader reads.

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Map, Value};

use super::action_keys as keys;
use super::agents::{AgentSettings, GroupSettings};
use super::events::EventSettings;
use super::expect::ExpectSettings;
use super::failures::FailureSettings;
use super::roles::RoleSettings;
use super::scheduler::SchedulerSettings;
use super::selector::Selector;
use super::settings::WindowSettings;
use super::submission::SubmissionSettings;
use super::{OutputSettings, RunSettings, SweepSettings};
use crate::allocator::AllocatorSettings;
use crate::frameworks::{FrameworkSettings, JobRules};
use crate::input::OneOrMany;
use crate::machines::HostSettings;
use crate::master::MasterSettings;
use crate::network::Latency;
use crate::registry::Registry;
use crate::workload::{FileSettings, JobSettings, MachineSettings, TraceSettings};

type Describe = fn(&mut SchemaGenerator) -> Schema;
type Place = &'static [&'static str];

/// Keys of one table: those that it always has, or those of one case.
pub struct Section {
    /// The path of the table.
    pub place: Place,
    /// When these keys apply, if not always.
    pub case: Option<String>,
    pub about: String,
    pub keys: Map<String, Value>,
    pub required: Vec<Value>,
}

impl Section {
    /// In a place, a name that the user chooses.
    pub const NAME: &str = "NAME";
    /// In a place, an item of a list.
    pub const ITEM: &str = "[]";
}

const SCHEDULERS: Place = &["schedulers", Section::NAME];
const AGENTS: Place = &["agents", Section::NAME];
const FRAMEWORKS: Place = &["frameworks", Section::NAME];
const JOBS: Place = &["frameworks", Section::NAME, "jobs", Section::NAME];
const TRACES: Place = &["traces", Section::NAME];
const EVENTS: Place = &["events", Section::ITEM];

#[derive(JsonSchema)]
#[expect(dead_code, reason = "it only describes a key that is read before the rest")]
struct IncludeKeys {
    /// Scenario files to lay this one over, in order.
    include: Option<OneOrMany<String>>,
    /// Values by name, which stand wherever the scenario writes `${NAME}`.
    parameters: Option<Map<String, Value>>,
}

#[derive(JsonSchema)]
#[expect(dead_code, reason = "it only describes a key that is read before the rest")]
struct OwnerKeys {
    /// The framework that runs its jobs. Default: the only one.
    framework: Option<String>,
}

macro_rules! of {
    ($($settings:ty),*) => { &[$(<$settings>::json_schema as Describe),*] };
}

const ACTION_KEYS: &[(&str, &[Describe])] = &[
    ("Actions on agents", of![Selector, keys::PickKeys]),
    ("`reserve`, `unreserve` and the actions on volumes", of![keys::ConversionKeys]),
    ("Actions on volumes", of![keys::VolumeKeys]),
    ("`grow_volume`, `shrink_volume`", of![keys::ResizeVolumeKeys]),
    ("`set_quota`", of![keys::QuotaKeys]),
    ("`set_weight`", of![keys::WeightKeys]),
    ("`schedule_maintenance`", of![keys::MaintenanceKeys]),
    ("`drain_agent`", of![keys::DrainKeys]),
    ("`fail_agent`", of![keys::FailKeys]),
    ("`resize_agent`", of![keys::ResizeAgentKeys]),
    ("`preempt`", of![keys::PreemptKeys]),
    ("Actions on frameworks", of![keys::FrameworkKeys]),
    ("`disconnect_framework`", of![keys::DisconnectKeys]),
    ("`set_roles`", of![keys::RolesKeys]),
    ("`cancel_jobs`", of![keys::CancelKeys]),
];

/// In the order of the reference page.
pub fn sections(registry: &Registry, generator: &mut SchemaGenerator) -> Vec<Section> {
    let mut list = List { generator, sections: Vec::new() };
    let models = || registry.models().filter_map(|model| Some((&model.name, model.schemas?)));
    list.table(&[], "", of![RunSettings, IncludeKeys]);
    let kinds: Vec<String> = registry.schedulers().map(|kind| format!("`{}`", kind.name)).collect();
    let about = format!(
        "A scheduler's settings. Only the table that `scheduler` names acts. Its `kind` is `mesos`, or one of {}.",
        kinds.join(", ")
    );
    list.table(SCHEDULERS, &about, of![SchedulerSettings]);
    for (name, own) in registry.schedulers().filter_map(|kind| Some((&kind.name, kind.schema?))) {
        list.case(SCHEDULERS, &format!("With `kind = \"{name}\"`"), &[own]);
    }
    list.table(&["allocator"], "How resources are offered.", of![AllocatorSettings]);
    list.table(&["sorters", Section::NAME], "The settings of a sorter of your own.", &[]);
    list.table(&["policies", Section::NAME], "The settings of a policy of your own.", &[]);
    list.table(&["master"], "", of![MasterSettings]);
    list.table(&["latency"], "Delays, all zero unless set.", of![Latency]);
    list.table(AGENTS, "A group of agents.", of![AgentSettings, HostSettings]);
    list.case(AGENTS, "Agents that are alike", of![GroupSettings]);
    list.case(AGENTS, "Agents from a machine table", of![FileSettings, MachineSettings]);
    list.table(
        &["roles", Section::NAME],
        "A nested name is quoted: `[roles.\"eng/ml\"]`.",
        of![RoleSettings],
    );
    let kinds: Vec<String> = registry.models().map(|model| format!("`{}`", model.name)).collect();
    let about = format!(
        "A framework, or several copies of one. Its `kind` is one of {}.",
        kinds.join(", ")
    );
    list.table(FRAMEWORKS, &about, of![FrameworkSettings]);
    for (name, (own, _)) in models() {
        list.case(FRAMEWORKS, &format!("With `kind = \"{name}\"`"), &[own]);
    }
    list.table(JOBS, "A job, or a stream of jobs.", of![JobSettings, SubmissionSettings]);
    list.table(
        TRACES,
        "Jobs from a log. It also takes the keys that jobs and traces share, above.",
        of![OwnerKeys, FileSettings, TraceSettings],
    );
    for place in [JOBS, TRACES] {
        list.case(place, "For jobs and traces", of![JobRules]);
        for (name, (_, own)) in models() {
            list.case(place, &format!("For jobs and traces of `{name}`"), &[own]);
        }
    }
    list.table(
        EVENTS,
        "Something that an operator or a fault does at a set time.",
        of![EventSettings],
    );
    for (case, settings) in ACTION_KEYS {
        list.case(EVENTS, case, settings);
    }
    list.table(
        &["failures", Section::NAME],
        "Failures at random times.",
        of![FailureSettings, Selector],
    );
    list.table(
        &["windows", Section::NAME],
        "A stretch of time that gets figures of its own.",
        of![WindowSettings],
    );
    list.table(
        &["expect", Section::ITEM],
        "A figure that the run must give, or exit with 1.",
        of![ExpectSettings],
    );
    list.table(&["output"], "What the result folder holds.", of![OutputSettings]);
    list.table(
        &["sweep"],
        "What `offersim sweep` varies. Other commands run the scenario as written.",
        of![SweepSettings],
    );
    list.sections
}

struct List<'a> {
    generator: &'a mut SchemaGenerator,
    sections: Vec<Section>,
}

impl List<'_> {
    fn table(&mut self, place: Place, about: &str, settings: &[Describe]) {
        self.add(place, None, about, settings);
    }

    fn case(&mut self, place: Place, case: &str, settings: &[Describe]) {
        self.add(place, Some(case.to_owned()), "", settings);
    }

    fn add(&mut self, place: Place, case: Option<String>, about: &str, settings: &[Describe]) {
        let mut section =
            Section { place, case, about: about.into(), keys: Map::new(), required: Vec::new() };
        for describe in settings {
            let schema = describe(self.generator).to_value();
            section.keys.extend(schema["properties"].as_object().cloned().unwrap_or_default());
            section.required.extend(schema["required"].as_array().cloned().unwrap_or_default());
        }
        self.sections.push(section);
    }
}
