//! Small dumps, against the scenario that each should give.

use std::fs;
use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;
use crate::resources::Resources;

fn sample(name: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/mesos").join(name))
        .unwrap()
}

fn dump(text: &str) -> Result<Dump, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(file.path(), text).unwrap();
    Dump::read(file.path()).map_err(|problem| problem.to_string())
}

fn imported(names: &[&str], has_executors: bool) -> Value {
    let dumps: Vec<_> = names.iter().map(|name| dump(&sample(name)).unwrap()).collect();
    toml::from_str(&scenario(&dumps, has_executors).unwrap().text).unwrap()
}

fn resources(table: &Value) -> String {
    table["resources"].as_str().unwrap().parse::<Resources>().unwrap().to_string()
}

#[test]
fn agents_keep_their_reservations_attributes_and_state() {
    let scenario = imported(&["state.json"], false);
    let agents = &scenario["agents"];
    assert_eq!(
        resources(&agents["group-1"]),
        "cpus:6;cpus(db@ops):2;disk:700;disk(db@ops)[data]:300;mem:16384;ports:[31000-31999,33000-33010]"
    );
    assert_eq!(
        agents["group-1"]["attributes"],
        json!({ "labels": "a\"b", "level": 2.0, "rack": "r1" })
    );
    assert_eq!(resources(&agents["group-2"]), "cpus:2.5;cpus(web):1.5;mem:8192");
    assert_eq!(
        agents["group-3"],
        json!({ "names": ["10.0.0.2-2"], "resources": "cpus:4;mem:8192", "active": false })
    );
    assert_eq!(
        scenario["allocator"],
        json!({ "interval": "2secs", "fair_sharing_excluded": ["gpus"] })
    );
}

#[test]
fn tasks_hold_volumes_in_use_then_reservations_then_the_rest() {
    let frameworks = &imported(&["state.json"], false)["frameworks"];
    assert_eq!(
        frameworks["web-apps"]["jobs"],
        json!({
            "front": { "resources": "cpus:0.5;cpus(web):1.5;mem:512", "start_on": "10.0.0.2" },
            "front-2": { "role": "web/canary", "resources": "cpus:0.25;mem:512;ports:[31005-31005]", "start_on": "10.0.0.1" },
        })
    );
    assert_eq!(frameworks["web-apps"]["capabilities"], json!(["MULTI_ROLE"]));
    assert_eq!(
        resources(&frameworks["db"]["jobs"]["primary"]),
        "cpus(db@ops):1;disk(db@ops)[data]:300;mem:4096"
    );
    let with_executor = &imported(&["state.json"], true)["frameworks"]["db"]["jobs"]["primary"];
    assert_eq!(resources(with_executor), "cpus(db@ops):1.1;disk(db@ops)[data]:300;mem:4128");
}

#[test]
fn the_v1_api_gives_stacks_of_reservations() {
    let scenario = imported(&["get-state.json"], false);
    assert_eq!(
        resources(&scenario["agents"]["group-1"]),
        "cpus:3;cpus(eng,eng/ml@ops):1;mem:2048;ports:[80-90]"
    );
    assert_eq!(
        resources(&scenario["frameworks"]["train"]["jobs"]["worker"]),
        "cpus(eng,eng/ml@ops):0.5;mem:256"
    );
}

#[test]
fn a_summary_deals_equal_tasks_to_the_agents_of_their_framework() {
    assert_eq!(
        imported(&["summary.json"], false)["frameworks"]["web"]["jobs"]["estimated"],
        json!({ "tasks": 3, "resources": "cpus:1;mem:256", "start_on": ["node-2", "node-1", "node-2"] })
    );
}

#[test]
fn weights_and_both_forms_of_quota_are_merged() {
    assert_eq!(
        imported(&["weights.json", "state.json", "quota.json"], false)["roles"],
        json!({
            "web": { "weight": 3.0, "guarantee": "cpus:2", "limit": "cpus:6;gpus:0" },
            "db": { "weight": 2.5, "guarantee": "cpus:3", "limit": "cpus:3" },
        })
    );
}

#[test]
fn what_is_left_out_is_noted() {
    let state = sample("state.json")
        .replace("\"cpus\": 2, \"mem\": 512", "\"cpus\": 9, \"mem\": 512")
        .replace("31005-31005", "5-5");
    let notes = scenario(&[dump(&state).unwrap()], false).unwrap().notes.join("\n");
    for words in [
        "not in TASK_RUNNING: 1",
        "more than their agent has free: 1",
        "without their ports",
        "`--executors`: 1",
    ] {
        assert!(notes.contains(words), "{notes}");
    }
}

#[test]
fn only_the_first_event_of_a_stream_counts() {
    let state: Value = serde_json::from_str(&sample("get-state.json")).unwrap();
    let events = [json!({ "subscribed": state }).to_string(), r#"{"type":"HEARTBEAT"}"#.into()];
    let framed: String = events.iter().map(|event| format!("{}\n{event}", event.len())).collect();
    for stream in [events.join("\n"), framed + "90\n{\"ty"] {
        let report = dump(&stream).map(|dump| dump.cluster.unwrap().report()).unwrap();
        assert_eq!([&report["later_events"], &report["running_tasks"]], [1, 1]);
    }
}

#[test]
fn a_file_of_the_wrong_kind_is_named() {
    for (text, words) in [
        (r#"{"master_hostname": "m", "frameworks": []}"#, "of an agent"),
        (r#"{"frameworks": []}"#, "no agents"),
        (r#"{"master/cpus_total": 4}"#, "metrics"),
        (r#"{"slaves": ['a']}"#, "not JSON"),
        (r#"{"slaves": [{"id": "#, "cut short"),
        (r#"{"slaves": []} {"slaves": []}"#, "trailing"),
        (r#"{"slaves": [{"hostname": "h", "resources": {"cpus": -2}}]}"#, "agent `h`"),
        (r#"[{"role": "a", "weight": 0}]"#, "above zero"),
        ("submit,duration\n0,5", "a trace of jobs"),
        (&"[".repeat(500), "recursion"),
    ] {
        let message = dump(text).unwrap_err();
        assert!(message.contains(words), "{text}: {message}");
    }
}

/// The scenario of these dumps, and its notes.
fn scenario_of(dumps: &[String]) -> (Value, String) {
    let dumps: Vec<_> = dumps.iter().map(|text| dump(text).unwrap()).collect();
    let imported = scenario(&dumps, false).unwrap();
    (toml::from_str(&imported.text).unwrap(), imported.notes.join("\n"))
}

/// A state with one agent and one framework of the role `r`, with these fields added.
fn state(flags: Value, agent: Value, framework: Value) -> String {
    let with = |mut base: Value, more: Value| {
        base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        base
    };
    let agent =
        with(json!({ "id": "S", "hostname": "h", "resources": { "cpus": 8, "disk": 90 } }), agent);
    let framework = with(json!({ "id": "F", "name": "f", "role": "r" }), framework);
    json!({ "version": "1.11.0", "flags": flags, "slaves": [agent], "frameworks": [framework] })
        .to_string()
}

#[test]
fn quota_in_the_roles_of_an_older_master_is_also_a_limit() {
    let roles = |quota| {
        scenario_of(&[json!({ "roles": [{ "name": "a", "quota": quota }] }).to_string()]).0["roles"]
            ["a"]
            .clone()
    };
    let amounts = json!({ "cpus": 4.0, "disk": 0, "gpus": 0, "mem": 8192.0 });
    assert_eq!(
        roles(json!({ "guarantee": amounts, "principal": "ops", "role": "a" })),
        json!({ "guarantee": "cpus:4;mem:8192", "limit": "cpus:4;mem:8192" })
    );
    assert_eq!(
        roles(json!({ "guarantee": { "gpus": 2 } })),
        json!({ "guarantee": "gpus:2", "limit": "gpus:2" })
    );
    assert_eq!(
        roles(json!({ "guarantee": amounts, "limit": {} })),
        json!({ "guarantee": "cpus:4;mem:8192" })
    );
}

#[test]
fn flags_carry_over_under_either_name_or_are_noted() {
    let of_flags = |flags| scenario_of(&[state(flags, json!({}), json!({}))]);
    for word in ["agent", "slave"] {
        let (scenario, notes) = of_flags(json!({
            format!("{word}_ping_timeout"): "1mins",
            format!("max_{word}_ping_timeouts"): "10",
            format!("{word}_reregister_timeout"): "30mins",
            "min_allocatable_resources": "",
            "whitelist": "*",
        }));
        assert_eq!(
            scenario["master"],
            json!({ "agent_ping_timeout": "1mins", "max_agent_ping_timeouts": 10, "agent_reregister_timeout": "30mins" })
        );
        assert_eq!((&scenario["allocator"], &*notes), (&json!({ "min_allocatable": [] }), ""));
    }
    for (flag, value, words) in [
        ("slave_removal_rate_limit", "1/20mins", "`agent_removal_rate_limit`"),
        ("whitelist", "file:///etc/hosts", "`whitelist`"),
        ("offer_timeout", "soon", "`soon`"),
        ("min_allocatable_resources", "cpus", "`min_allocatable_resources`"),
        ("role_sorter", "lottery", "`lottery`"),
    ] {
        let (_, notes) = of_flags(json!({ flag: value }));
        assert!(notes.contains(words), "{notes}");
    }
}

#[test]
fn a_framework_keeps_what_it_subscribed_with() {
    let test =
        |selector: Value, predicate: Value| json!({ "selector": selector, "predicate": predicate });
    let rack = |predicate| test(json!({ "attribute_name": "rack" }), predicate);
    let not_on = |host| {
        test(
            json!({ "pseudoattribute_type": "HOSTNAME" }),
            json!({ "text_not_equals": { "value": host } }),
        )
    };
    let constraints = |groups: &[Vec<Value>]| {
        let groups: Value =
            groups.iter().map(|tests| json!({ "attribute_constraints": tests })).collect();
        json!({ "role_constraints": { "r": { "groups": groups } } })
    };
    let of_framework = |fields| scenario_of(&[state(json!({}), json!({}), fields)]);
    let exists = constraints(&[vec![rack(json!({ "exists": {} }))]]);
    let (scenario, notes) = of_framework(
        json!({ "checkpoint": true, "failover_timeout": 604_800.0, "principal": "p", "offer_constraints": exists }),
    );
    assert_eq!(
        (&scenario["frameworks"]["f"], &*notes),
        (
            &json!({ "kind": "pack", "role": "r", "principal": "p", "checkpoint": true, "failover_timeout": "604800s", "offer_constraints": { "rack": { "exists": true } } }),
            ""
        )
    );

    let v1 = json!({ "get_state": { "get_agents": {}, "get_frameworks": { "frameworks": [{
        "framework_info": {
            "name": "f", "roles": ["r"], "checkpoint": false, "failover_timeout": 1e300,
            "offer_filters": { "r": { "min_allocatable_resources": { "quantities": [{ "quantities": { "cpus": { "value": 2 }, "mem": { "value": 64 } } }] } } },
        },
        "offer_constraints": constraints(&[
            vec![not_on("a"), not_on("b.x"), not_on("c")],
            vec![rack(json!({ "text_matches": { "regex": "r[0-9]" } }))],
        ]),
    }] } } });
    assert_eq!(
        scenario_of(&[v1.to_string()]).0["frameworks"]["f"],
        json!({
            "kind": "pack", "role": "r", "checkpoint": false, "failover_timeout": "30000000000s",
            "offer_constraints": [{ "hostname": { "not_equals": "a", "not_matches": "b\\.x|c" } }, { "rack": { "matches": "r[0-9]" } }],
            "min_allocatable": ["cpus:2;mem:64"],
        })
    );

    let unicode_class = constraints(&[vec![rack(json!({ "text_matches": { "regex": "\\pL" } }))]]);
    for fields in [
        json!({ "roles": ["r", "s"], "offer_constraints": exists }),
        json!({ "offer_constraints": unicode_class }),
    ] {
        let (scenario, notes) = of_framework(fields);
        assert!(scenario["frameworks"]["f"]["offer_constraints"].is_null());
        assert!(notes.contains("`offer_constraints` of the framework `f` is left out"), "{notes}");
    }
}

#[test]
fn attributes_keep_their_first_value_and_their_type() {
    let attributes =
        |text: String| scenario_of(&[text]).0["agents"]["group-1"]["attributes"].clone();
    let of_agent = |fields| state(json!({}), fields, json!({}));
    let expected = json!({ "pool": "red", "rack": 109.0, "slots": ["1-3", "7-9"] });
    let mapped = of_agent(
        json!({ "attributes": { "pool": "red", "again": "blue", "rack": 109.0, "slots": "[1-3, 7-9]" } }),
    );
    assert_eq!(attributes(mapped.replace("again", "pool")), expected);
    let typed = of_agent(json!({ "attributes": [
        { "name": "pool", "text": { "value": "red" } },
        { "name": "pool", "text": { "value": "blue" } },
        { "name": "rack", "scalar": { "value": 109.0 } },
        { "name": "slots", "ranges": { "range": [{ "begin": 1, "end": 3 }, { "begin": 7, "end": 9 }] } },
    ] }));
    assert_eq!(attributes(typed), expected);

    let domain = json!({ "fault_domain": { "region": { "name": "east" } } });
    let mut labelled: Value =
        serde_json::from_str(&of_agent(json!({ "attributes": { "region": "emea" } }))).unwrap();
    assert_eq!(attributes(labelled.to_string()), json!({ "region": "emea" }));
    labelled["domain"] = domain.clone();
    assert_eq!(attributes(labelled.to_string()), Value::Null);
    labelled["slaves"][0]["domain"] = domain;
    assert_eq!(attributes(labelled.to_string()), json!({ "region": "east" }));
    assert!(scenario_of(&[labelled.to_string()]).1.contains("the fault domain: 1"));
}

#[test]
fn what_a_scenario_cannot_state_is_noted() {
    let disk = |kind| json!([{ "name": "disk", "scalar": { "value": 40 }, "disk": { "source": { "type": kind } } }]);
    let none = || json!({});
    for (agent, framework, words) in [
        (json!({ "unreserved_resources_full": disk("MOUNT") }), none(), "MOUNT disks are merged"),
        (
            json!({ "reserved_resources_full": { "db": disk("PATH") } }),
            none(),
            "PATH disks are merged",
        ),
        (json!({ "total_resources": disk("MOUNT") }), none(), "MOUNT disks are merged"),
        (json!({ "drain_info": { "state": "DRAINING" } }), none(), "being drained"),
        (json!({ "capabilities": [] }), none(), "too old"),
        (none(), json!({ "connected": false }), "disconnected"),
        (none(), json!({ "offers": [{}, {}] }), "count as free: 2"),
        (none(), json!({ "tasks": [{ "limits": { "cpus": 2 } }] }), "resource limits"),
    ] {
        let (_, notes) = scenario_of(&[state(none(), agent, framework)]);
        assert!(notes.contains(words), "{notes}");
    }
    let plain = json!({ "unreserved_resources_full": [{ "name": "disk" }], "capabilities": ["MULTI_ROLE"] });
    assert_eq!(
        scenario_of(&[state(none(), plain, json!({ "offers": [], "connected": true }))]).1,
        ""
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 100, ..Default::default() })]

    #[test]
    fn any_name_stays_text(name in "[a-b\"'\\\\\n#.=\\[\\]\u{7f}\u{0}名 ]{1,8}") {
        let state = json!({
            "version": name,
            "slaves": [{ "id": "S", "hostname": name, "resources": { "cpus": 1 }, "attributes": { "note": format!("<{name}>") } }],
            "frameworks": [{ "id": "F", "name": name, "tasks": [{ "name": name, "slave_id": "S", "state": "TASK_RUNNING", "resources": { "cpus": 1 } }] }],
        });
        let text = scenario(&[dump(&state.to_string()).unwrap()], false).unwrap().text;
        let scenario: Value = toml::from_str(&text).unwrap();
        prop_assert_eq!(Vec::from_iter(scenario.as_object().unwrap().keys()), ["format", "duration", "agents", "frameworks"]);
        prop_assert_eq!(&scenario["agents"]["group-1"]["attributes"]["note"], &format!("<{name}>"));
    }
}
