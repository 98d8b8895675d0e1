//! Published traces and real dumps, against figures that were worked out apart from this crate.
//!
//! `OFFERSIM_DATA` and `OFFERSIM_MORE_DATA` each name a folder of such files and a `facts.json`,
//! which maps the path of each to the fields that `offersim trace --json` should give. The tests run
//! only with `--ignored`. `.ci/run` knows by the start of a test's name which folder it needs.

use std::path::PathBuf;

use serde_json::{Map, Value};

use crate::support::Scratch;

/// The path and facts of each file of these kinds in `OFFERSIM_DATA`.
fn files(kinds: &[&str]) -> Vec<(String, Value)> {
    files_in("OFFERSIM_DATA", kinds)
}

fn more_files(kinds: &[&str]) -> Vec<(String, Value)> {
    files_in("OFFERSIM_MORE_DATA", kinds)
}

fn files_in(variable: &str, kinds: &[&str]) -> Vec<(String, Value)> {
    let folder = std::env::var_os(variable).filter(|folder| !folder.is_empty());
    let folder = folder.unwrap_or_else(|| panic!("{variable} must name a folder of real files"));
    let folder = PathBuf::from(folder).canonicalize().unwrap();
    let facts: Map<String, Value> =
        serde_json::from_slice(&std::fs::read(folder.join("facts.json")).unwrap()).unwrap();
    let wanted =
        facts.into_iter().filter(|(_, facts)| kinds.iter().any(|kind| facts["kind"] == *kind));
    let path = |name| folder.join(name).to_str().unwrap().to_owned();
    let files: Vec<_> = wanted.map(|(name, facts)| (path(name), facts)).collect();
    assert!(!files.is_empty(), "{variable} has no file of the kinds {kinds:?}");
    files
}

#[track_caller]
fn assert_near(found: &Value, expected: &Value, tolerance: f64, place: &str) {
    match (found, expected) {
        (Value::Object(found), Value::Object(expected)) if found.len() == expected.len() => {
            for (name, expected) in expected {
                assert_near(
                    found.get(name).unwrap_or(&Value::Null),
                    expected,
                    tolerance,
                    &format!("{place}.{name}"),
                );
            }
        }
        (Value::Number(_), Value::Number(_)) => {
            let (found, expected) = (found.as_f64().unwrap(), expected.as_f64().unwrap());
            assert!(
                (found - expected).abs() <= 2e-6 + tolerance * expected,
                "{place}: {found}, not {expected}"
            );
        }
        _ => assert_eq!(found, expected, "{place}"),
    }
}

fn summary(scenario: &str) -> Value {
    let line = "run s.toml --json --set output.figures=false --set output.tasks=false";
    Scratch::new().write("s.toml", scenario).run_line(line).succeeds().json()
}

/// Facts that `offersim trace` does not print, and that replays test.
const REPLAYED_FACTS: [&str; 6] = [
    "makespan_unlimited",
    "makespan_without_dependencies",
    "jobs_over_8_gpus",
    "gpu_seconds_over_8_gpus",
    "jobs_over_36_cpus",
    "max_cpus_a_node",
];

#[test]
#[ignore = "needs OFFERSIM_DATA"]
fn every_file_gives_its_facts() {
    assert_described(files(&["workload", "machines", "cluster", "roles"]));
}

fn assert_described(files: Vec<(String, Value)>) {
    for (path, facts) in files {
        let columns = facts["columns"]
            .as_array()
            .map(|names| names.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(","));
        let mut arguments = vec!["trace", &path, "--json"];
        arguments.extend(columns.iter().flat_map(|columns| ["--columns", columns]));
        let found = Scratch::new().run(&arguments).succeeds().json();
        let facts = facts.as_object().unwrap().iter();
        for (name, expected) in facts.filter(|(name, _)| !REPLAYED_FACTS.contains(&name.as_str())) {
            assert_near(
                found.get(name).unwrap_or(&"absent".into()),
                expected,
                1e-14,
                &format!("{path}: {name}"),
            );
        }
    }
}

#[test]
#[ignore = "needs OFFERSIM_DATA"]
fn every_wrong_file_is_refused_for_its_reason() {
    for (path, facts) in files(&["refuse"]) {
        let reason = facts["reason"].as_str().unwrap();
        let words = if reason.contains("agent") { "state of an agent" } else { reason };
        for command in ["trace", "import"] {
            Scratch::new().run(&[command, &path]).refuses(words);
        }
    }
}

#[test]
#[ignore = "needs OFFERSIM_DATA"]
fn every_trace_with_jobs_replays_all_of_its_work() {
    for (path, facts) in files(&["workload"]).into_iter().filter(|(_, facts)| facts["usable"] != 0)
    {
        let format = facts["format"].as_str().unwrap();
        // A thousand times Google's fractions keeps their digits within Mesos's three decimals.
        let (scale, keys) = match format {
            "google-2011-task-events" => (1000.0, "largest_machine = 'cpus:1000'"),
            _ => (1.0, ""),
        };
        let summary = summary(&format!(
            "format = 1
             agents.node = {{ count = 4, resources = 'cpus:10000;mem:100000000' }}
             agents.accelerated.resources = 'cpus:10000;mem:100000000;gpus:1000'
             frameworks.batch.suppress = true
             [traces.log]
             path = {path:?}
             {keys}"
        ));
        let cpu_seconds = facts["cpu_seconds"].as_f64().unwrap() * scale;
        let tolerance = if scale == 1.0 { 1e-9 } else { 1e-4 };
        assert_near(
            &summary["cluster"]["task_seconds"]["cpus"],
            &cpu_seconds.into(),
            tolerance,
            &path,
        );
        assert_eq!(summary["tasks"]["finished"], summary["tasks"]["submitted"], "{path}");
        let (counted, expected) = match format {
            "alibaba-2017-batch-task" | "alibaba-2018-batch-task" => ("tasks", "instances"),
            "google-2011-task-events" => ("tasks", "usable"),
            _ => ("jobs", "usable"),
        };
        assert_eq!(summary[counted]["finished"], facts[expected], "{path}");
    }
}

#[test]
#[ignore = "needs OFFERSIM_DATA"]
fn every_machine_table_becomes_agents() {
    assert_agents(files(&["machines"]));
}

fn assert_agents(files: Vec<(String, Value)>) {
    for (path, facts) in files {
        let is_normalised = facts["format"].as_str().unwrap().starts_with("google");
        let scenario = format!("format = 1\n[agents.cell]\npath = {path:?}\n");
        let fixed = &summary(&format!("{scenario}changes = false"))["cluster"];
        let cpus = facts["cpus"].as_f64().unwrap() * if is_normalised { 64.0 } else { 1.0 };
        assert_eq!(fixed["agents"], facts["agents"], "{path}");
        assert_near(&fixed["capacity"]["cpus"], &cpus.into(), 1e-4, &path);
        if let Some(at_start) = facts.get("agents_at_time_0") {
            assert_eq!(
                &summary(&format!("duration = 1\n{scenario}"))["cluster"]["agents"],
                at_start,
                "{path}"
            );
            assert!(summary(&scenario)["simulated_seconds"].as_f64().unwrap() > 86_400.0, "{path}");
        }
    }
}

#[test]
#[ignore = "needs OFFERSIM_DATA"]
fn every_imported_state_runs_with_the_totals_of_its_dump() {
    let role_dumps = files(&["roles"]);
    for (path, facts) in files(&["cluster"]) {
        let mut arguments = vec!["import", &path];
        arguments.extend(role_dumps.iter().map(|(path, _)| path.as_str()));
        for arguments in [&arguments[..2], &arguments] {
            let summary = summary(&Scratch::new().run(arguments).succeeds().stdout);
            let (cluster, seconds) =
                (&summary["cluster"], summary["simulated_seconds"].as_f64().unwrap());
            let or_zero = |value: &Value| value.as_f64().unwrap_or(0.0);
            assert_eq!(cluster["agents"], facts["agents"], "{path}");
            assert_eq!(
                or_zero(&summary["tasks"]["running"]),
                or_zero(&facts["running_tasks"]),
                "{path}"
            );
            for name in ["cpus", "mem", "disk", "gpus"] {
                assert_near(&or_zero(&cluster["capacity"][name]).into(), &facts[name], 0.0, &path);
                if let Some(held) = facts.get(format!("running_{name}")) {
                    assert_near(
                        &(or_zero(&cluster["task_seconds"][name]) / seconds).into(),
                        held,
                        0.0,
                        &path,
                    );
                }
            }
        }
    }
}

#[test]
#[ignore = "needs OFFERSIM_MORE_DATA"]
fn more_files_give_their_facts() {
    assert_described(more_files(&["workload", "machines"]));
}

#[test]
#[ignore = "needs OFFERSIM_MORE_DATA"]
fn more_machine_tables_become_agents() {
    assert_agents(more_files(&["machines"]));
}

/// A scenario for a trace on one agent of these resources.
fn on_one_agent(resources: &str, path: &str, keys: &str) -> String {
    format!(
        "format = 1
         agents.node.resources = '{resources}'
         frameworks.batch = {{ suppress = true, capabilities = ['GPU_RESOURCES'] }}
         [traces.log]
         path = {path:?}
         {keys}"
    )
}

const UNLIMITED: &str = "cpus:1000000;mem:4000000000;gpus:100000";

/// Compares the work of a replay with the facts `cpu_seconds` and `gpu_seconds`, with this suffix.
fn assert_work(summary: &Value, facts: &Value, suffix: &str, place: &str) {
    assert_eq!(summary["tasks"]["finished"], summary["tasks"]["submitted"], "{place}");
    for (resource, fact) in [("cpus", "cpu_seconds"), ("gpus", "gpu_seconds")] {
        let work = |name: &str| summary["cluster"]["task_seconds"][name].as_f64();
        let done = work(resource).unwrap_or(0.0)
            + work("gpu_shares").filter(|_| resource == "gpus").unwrap_or(0.0);
        let expected = &facts[format!("{fact}{suffix}")];
        if !expected.is_null() {
            assert_near(&done.into(), expected, 1e-9, &format!("{place}: {resource}"));
        }
    }
}

#[test]
#[ignore = "needs OFFERSIM_MORE_DATA"]
fn more_traces_replay_all_of_their_work() {
    for (path, facts) in more_files(&["workload"]) {
        let keys = "request = ['cpus', 'mem', 'gpus']";
        // Parts of a GPU keep their size only as shares.
        let (resources, keys) = match facts["format"] == "alibaba-spot-2026-jobs" {
            true => (
                UNLIMITED.replace("gpus", "gpu_shares"),
                format!("{keys}\ngpu_fractions = 'share'"),
            ),
            false => (UNLIMITED.into(), keys.into()),
        };
        let whole = summary(&on_one_agent(&resources, &path, &keys));
        assert_work(&whole, &facts, "", &path);
        assert_eq!(whole["jobs"]["finished"], facts["usable"], "{path}");
        if facts.get("cpu_seconds_in_window").is_some() {
            let cut = summary(&on_one_agent(&resources, &path, "keep_partial = true"));
            assert_work(&cut, &facts, "_in_window", &path);
        }
    }
}

#[test]
#[ignore = "needs OFFERSIM_MORE_DATA"]
fn more_workflows_end_at_their_makespans() {
    let workflows = more_files(&["workload"]);
    let workflows = workflows.iter().filter(|(_, facts)| facts.get("makespan_unlimited").is_some());
    let replays = workflows.map(|(path, facts)| {
        for (waits, fact) in
            [(true, "makespan_unlimited"), (false, "makespan_without_dependencies")]
        {
            let scenario = on_one_agent(UNLIMITED, path, &format!("dependencies = {waits}"));
            let summary = summary(&format!("allocator.interval = '1ms'\n{scenario}"));
            // Each job on the longest path may wait a cycle for its offer.
            let late =
                summary["simulated_seconds"].as_f64().unwrap() - facts[fact].as_f64().unwrap();
            assert!((-1e-6..0.02).contains(&late), "{path}: {late} s after {fact}");
        }
    });
    assert!(replays.count() > 0);
}

#[test]
#[ignore = "needs OFFERSIM_MORE_DATA"]
fn more_tables_of_totals_fit_real_nodes_once_they_are_cut() {
    let tables = more_files(&["workload"]);
    let checks =
        tables.iter().filter(|(_, facts)| facts["format"] == "csv").map(|(path, facts)| {
            let (node, too_large) = match facts.get("jobs_over_8_gpus") {
                Some(count) => ("cpus:1;gpus:8", count),
                None => ("cpus:36;gpus:100", &facts["jobs_over_36_cpus"]),
            };
            let check = |resources: &str, keys: &str| {
                let scenario =
                    on_one_agent(resources, path, &format!("request = ['cpus', 'gpus']\n{keys}"));
                Scratch::new().write("s.toml", scenario).run_line("check s.toml").succeeds()
            };
            check(node, "").says(&format!("{too_large} jobs of this trace fit on no agent"));
            let cut = if facts.get("nodes").is_some() {
                "cpus_per_task = 'node'"
            } else {
                "gpus_per_task = 8"
            };
            let node = format!("cpus:{};gpus:8", facts["max_cpus_a_node"].as_u64().unwrap_or(1));
            assert!(!check(&node, cut).stderr.contains("no agent"), "{path}");
            let summary = summary(&on_one_agent(UNLIMITED, path, cut));
            assert_work(&summary, facts, "", path);
            if let Some(nodes) = facts.get("nodes") {
                assert_eq!(&summary["tasks"]["finished"], nodes, "{path}");
            }
            if let Some(lost) = facts["gpu_seconds_over_8_gpus"].as_f64() {
                let whole = on_one_agent("cpus:100;gpus:8", path, "");
                let whole = whole.replace("agents.node.", "agents.node.count = 300\nagents.node.");
                let done = &self::summary(&whole)["cluster"]["task_seconds"]["gpus"];
                assert_near(
                    done,
                    &(facts["gpu_seconds"].as_f64().unwrap() - lost).into(),
                    1e-9,
                    path,
                );
            }
        });
    assert!(checks.count() > 0);
}

/// AccaSim gives the same mean wait as the gang does, 389,901 s.
#[test]
#[ignore = "needs OFFERSIM_DATA"]
fn every_order_of_batch_runs_kth_by_user_and_first_come_waits_as_one_gang_does() {
    let (path, _) =
        files(&["workload"]).into_iter().find(|(path, _)| path.contains("KTH")).unwrap();
    let run = |scheduler: &str, keys: &str| {
        summary(&format!(
            "format = 1\nscheduler = 's'\nschedulers.s = {{ {scheduler} }}\nframeworks.u.kind = 'gang'\n\
             agents.node = {{ count = 100, resources = 'cpus:1' }}\ntraces.log = {{ path = {path:?}{keys} }}"
        ))
    };
    let gang = run("kind = 'mesos'", "");
    for order in ["fifo", "shortest", "priority", "fair-tree"] {
        let [strict, easy] = ["none", "easy"].map(|backfill| {
            let scheduler = format!("kind = 'batch', order = '{order}', backfill = '{backfill}'");
            let batch = run(&scheduler, ", split_by = 'user'");
            assert_eq!(batch["jobs"]["finished"], gang["jobs"]["finished"], "{scheduler}");
            batch["job_wait_seconds"]["mean"].clone()
        });
        assert!(easy.as_f64() < strict.as_f64(), "{order}: {easy} and {strict}");
        if order == "fifo" {
            assert_near(&strict, &gang["job_wait_seconds"]["mean"], 0.001, order);
        }
    }
}
