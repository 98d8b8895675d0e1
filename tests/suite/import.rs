//! `offersim import`, and runs of what it prints.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Scratch, project};

/// A folder with the samples, and `cluster.toml` made by these arguments.
fn imported(arguments: &str) -> Scratch {
    let scratch = Scratch::new();
    for entry in fs::read_dir(project("tests/data/mesos")).unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), scratch.path(entry.file_name().to_str().unwrap())).unwrap();
    }
    scratch.write("empty.json", r#"{"version": "1.11.0", "slaves": [], "frameworks": []}"#);
    scratch
        .write("cluster.toml", scratch.run_line(&format!("import {arguments}")).succeeds().stdout);
    scratch
}

fn summary(scratch: &Scratch, arguments: &str) -> Value {
    scratch
        .run_line(&format!("run {arguments} --json --set output.figures=false"))
        .succeeds()
        .json()
}

#[test]
fn an_imported_cluster_runs_with_the_totals_of_its_dump() {
    for (arguments, agents, cpus, running, held) in [
        ("state.json quota.json weights.json", 3, 16.0, 3, 3.25),
        ("state.json --executors", 3, 16.0, 3, 3.35),
        ("get-state.json", 1, 4.0, 1, 0.5),
        ("summary.json", 2, 8.0, 3, 3.0),
    ] {
        let summary = summary(&imported(arguments), "cluster.toml");
        let cluster = &summary["cluster"];
        assert_eq!(
            [&cluster["agents"], &summary["tasks"]["running"]],
            [agents, running],
            "{arguments}"
        );
        assert_eq!(
            [&cluster["capacity"]["cpus"], &cluster["task_seconds"]["cpus"]],
            [cpus, held * 600.0]
        );
    }
    assert_eq!(summary(&imported("empty.json"), "cluster.toml")["cluster"]["agents"], 0);
}

#[test]
fn the_suggested_question_can_be_asked() {
    let scratch = imported("summary.json");
    let scenario = scratch.read("cluster.toml");
    let (facts, question) = scenario.split_once("events:\n").unwrap();
    scratch.write("question.toml", format!("{facts}\n{}", question.replace('#', "")));
    let summary = summary(&scratch, "question.toml --set frameworks.newcomer.jobs.batch.tasks=2");
    assert_eq!([&summary["operations"][0]["status"], &summary["tasks"]["finished"]], [202, 2]);
}

#[test]
fn a_limit_on_top_of_an_import_holds_new_work_back() {
    let scratch = imported("summary.json");
    let question = "format = 1\ninclude = 'cluster.toml'\nframeworks.new.jobs.j = { tasks = 9, resources = 'cpus:1;mem:32' }";
    scratch.write("question.toml", question);
    let running =
        |arguments| summary(&scratch, arguments)["frameworks"]["new"]["tasks"]["running"].clone();
    assert_eq!(
        [running("question.toml"), running("question.toml --set roles.new.limit=cpus:2")],
        [5, 2]
    );
}

#[test]
fn a_task_on_unreserved_resources_leaves_the_reservation_to_the_task_that_names_it() {
    let scenario = "format = 1
        duration = 1
        agents.node.resources = 'cpus:1;cpus(web):1'
        frameworks.web.jobs.plain = { resources = 'cpus:1', start_on = 'node-0' }
        frameworks.web.jobs.reserved = { resources = 'cpus(web):1', start_on = 'node-0' }";
    assert_eq!(summary(Scratch::new().write("s.toml", scenario), "s.toml")["tasks"]["running"], 2);
}

#[test]
fn a_faulty_job_is_not_stood_on_an_agent() {
    for (keys, words) in [
        ("", "what its tasks ask for"),
        ("resources = 'cpus:1'\nstages = []", "stages"),
        (
            "resources = 'cpus:1'\nevery = 1\ncount = 1\nrate_period = 0\nrate = [{ from = 5, factor = 1 }]",
            "rate_period",
        ),
    ] {
        let scenario = format!(
            "format = 1\nagents.n.resources = 'cpus:1'\n[frameworks.f.jobs.j]\nstart_on = 'n-0'\n{keys}"
        );
        Scratch::new().write("s.toml", scenario).run_line("check s.toml").refuses(words);
    }
}

#[test]
fn a_dump_is_described_and_a_second_state_is_refused() {
    let scratch = imported("state.json");
    let figures = scratch.run_line("trace state.json --json").succeeds().json();
    assert_eq!(
        figures["reserved"],
        json!({ "db": { "cpus": 2.0, "mem": 0.0 }, "web": { "cpus": 1.5, "mem": 0.0 } })
    );
    assert_eq!(
        [&figures["inactive_agents"], &figures["other_listed_tasks"], &figures["frameworks"]],
        [1, 1, 2]
    );
    scratch.run_line("import state.json summary.json").refuses("second dump");
    scratch.run_line("import cluster.toml").refuses("not JSON");
}

#[test]
fn offer_constraints_meet_imported_attributes_as_on_mesos() {
    // Mesos tests the first attribute of a name, and a number passes every test on text.
    for (attributes, finished) in [
        (r#"{"pool": "red", "pool": "blue"}"#, 1),
        (r#"{"pool": 109.0}"#, 1),
        (r#"{"pool": "blue", "pool": "red"}"#, 0),
    ] {
        let scratch = Scratch::new();
        let state = r#"{"version": "1.11.0", "flags": {"max_agent_ping_timeouts": "9", "min_allocatable_resources": ""},
            "slaves": [{"id": "S", "hostname": "h", "attributes": ATTRIBUTES, "resources": {"cpus": 8}}],
            "frameworks": [{"id": "F", "name": "f", "role": "r", "checkpoint": true, "failover_timeout": 1e300, "principal": "p",
                "offer_constraints": {"role_constraints": {"r": {"groups": [{"attribute_constraints": [
                    {"selector": {"attribute_name": "pool"}, "predicate": {"text_equals": {"value": "red"}}}]}]}}}}]}"#;
        scratch.write("state.json", state.replace("ATTRIBUTES", attributes));
        let job = "[frameworks.f.jobs.j]\nresources = 'cpus:1'\nduration = '10s'";
        scratch.write("s.toml", scratch.run_line("import state.json").succeeds().stdout + job);
        assert_eq!(summary(&scratch, "s.toml")["tasks"]["finished"], finished, "{attributes}");
    }
}
