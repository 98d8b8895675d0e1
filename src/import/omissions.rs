//! What a dump holds that would change a run, and that a scenario has no words for.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::input::json::{either, entries, list, number, text};
use crate::resources::json::disk_source;

/// A note for each kind that occurs in the answer of an endpoint, or in the v1 API's `get_state`.
pub fn notes(state: &Value) -> Vec<String> {
    let agents = list(either(&state["slaves"], &state["get_agents"]["agents"]));
    let frameworks = list(either(&state["frameworks"], &state["get_frameworks"]["frameworks"]));
    let tasks = frameworks.iter().flat_map(|framework| list(&framework["tasks"]));
    let tasks: Vec<_> = tasks.chain(list(&state["get_tasks"]["tasks"])).collect();
    let count =
        |items: &[Value], test: fn(&Value) -> bool| items.iter().filter(|item| test(item)).count();
    let whole = |value: &Value| number(value).unwrap_or(0.0) as usize;
    let sources: BTreeSet<String> = agents.iter().flat_map(disk_sources).collect();
    let merged = format!(
        "agents whose {} disks are merged into one `disk`, which a task may use in any part",
        Vec::from_iter(sources).join(" and ")
    );
    let kinds = [
        (merged.as_str(), count(agents, |agent| disk_sources(agent).next().is_some())),
        (
            "agents that are being drained, whose tasks run on here",
            count(agents, |agent| agent["drain_info"].is_object()),
        ),
        (
            "agents too old for frameworks with several roles, which get their offers here",
            count(agents, |agent| {
                let is_multi_role = |item| {
                    text(item) == "MULTI_ROLE"
                        || Value::get(item, "type").is_some_and(|name| name == "MULTI_ROLE")
                };
                agent["capabilities"].as_array().is_some_and(|all| !all.iter().any(is_multi_role))
            }),
        ),
        (
            "agents left out, as they have not registered again since the master failed over",
            list(either(&state["recovered_slaves"], &state["get_agents"]["recovered_agents"]))
                .len(),
        ),
        ("agents left out, as they are unreachable", whole(&state["unreachable_slaves"])),
        (
            "frameworks that are disconnected, and stay here beyond their failover timeout",
            count(frameworks, |framework| framework["connected"] == false),
        ),
        (
            "outstanding offers, whose resources count as free",
            frameworks.iter().map(|framework| whole(&framework["offers"])).sum(),
        ),
        (
            "tasks whose kill policy or resource limits are left out",
            tasks
                .iter()
                .filter(|task| {
                    task["kill_policy"].is_object() || entries(&task["limits"]).next().is_some()
                })
                .count(),
        ),
    ];
    let found = kinds.into_iter().filter(|(_, count)| *count > 0);
    found.map(|(what, count)| format!("{what}: {count}")).collect()
}

fn disk_sources(agent: &Value) -> impl Iterator<Item = String> {
    let reserved = entries(&agent["reserved_resources_full"]).map(|(_, resources)| resources);
    let others = [
        &agent["unreserved_resources_full"],
        &agent["total_resources"],
        &agent["resources"],
        &agent["agent_info"]["resources"],
    ];
    reserved.chain(others).flat_map(list).filter_map(disk_source)
}
