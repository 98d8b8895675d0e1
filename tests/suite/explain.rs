//! `offersim explain`, `run --explain` and `offersim perfetto`, as a user meets them.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::support::Scratch;

/// `hoarder` has the agent on offer for 30 s; then `batch` runs two tasks at a time for 10 s each.
const SCENARIO: &str = r#"
format = 1
output.figures = false
agents.node.resources = "cpus:2"

[frameworks.hoarder]
decision_time = "30s"
refuse = "1h"

[frameworks.batch]
start = "1s"
jobs.work = { at = "1s", tasks = 4, resources = "cpus:1", duration = "10s" }
"#;

fn scratch() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("s.toml", SCENARIO);
    scratch
}

#[test]
fn json_splits_the_waits_of_the_summary_into_causes() {
    let scratch = scratch();
    let explained = scratch.run_line("explain s.toml --json").succeeds().json();
    let causes = &explained["frameworks"]["batch"]["wait_causes"];
    assert_eq!(causes["held_in_offers"], 4.0 * 29.0);
    assert_eq!(causes["cluster_full"], 2.0 * 10.0);
    assert_eq!(causes["quota_limit"], 0.0);

    let summary = scratch.run_line("run s.toml --json --explain --out r").succeeds().json();
    assert_eq!(summary["wait_seconds"]["mean"], 136.0 / 4.0);
    assert_eq!(scratch.json("r/run.json")["digest"], explained["digest"]);
    assert_eq!(
        scratch.read("r/wait_causes.csv"),
        "framework,cause,task_seconds\nbatch,held_in_offers,116\nbatch,cluster_full,20\n"
    );
}

#[test]
fn the_text_names_the_holder_and_a_setting_that_works() {
    let (scratch, hint) = (scratch(), "--set frameworks.hoarder.suppress=true");
    scratch.run_line("explain s.toml").succeeds().says("offers to `hoarder`").says(hint);
    scratch
        .run_line(&format!("explain s.toml --framework batch --seed 2 {hint}"))
        .succeeds()
        .says("`batch` waited 20 task-seconds");
    scratch.run_line("explain s.toml --job 0 --task 3").succeeds().says("waited 39 task-seconds");
    scratch.run_line("explain s.toml --framework btach").refuses("`batch`");
}

#[test]
fn a_moment_and_a_difference_can_be_shown() {
    let scratch = scratch();
    scratch
        .run_line("explain s.toml --at 5s --agent node-0")
        .succeeds()
        .says("`hoarder` has an offer of cpus:2")
        .says("the room is on offer already");
    scratch.run_line("explain s.toml --at 5s --agent node-1").refuses("no agent `node-1`");
    scratch.run_line("explain s.toml --at 1h --agent node-0").refuses("the run ends at 50 s");
    let line = "explain s.toml --against-set master.offer_timeout=20s --json";
    let difference = scratch.run_line(line).succeeds().json();
    assert_eq!(difference["at"], 20.0);
    assert_eq!(difference["second"][0]["event"], "rescind");
    scratch.run_line("explain s.toml --against s.toml").succeeds().says("the same decisions");
}

/// The Trace Event Format asks for these fields, and that the slices of a thread do not overlap.
#[test]
fn the_timeline_follows_the_trace_event_format() {
    let scratch = scratch();
    scratch.write(
        "s.toml",
        format!("{SCENARIO}[[events]]\nat = 35\naction = 'preempt'\nagent = 'node-0'\ncount = 1"),
    );
    scratch.run_line("perfetto s.toml").succeeds();
    let trace = scratch.json("out/s.perfetto.json");
    let events = trace["traceEvents"].as_array().unwrap();
    let number = |event: &Value, key| event[key].as_u64().unwrap();
    let mut ends = BTreeMap::new();
    for event in events {
        assert!(event["name"].is_string() && event["pid"].is_u64(), "{event}");
        match event["ph"].as_str().unwrap() {
            "M" => assert!(event["args"]["name"].is_string()),
            "X" => {
                let end = number(event, "ts") + number(event, "dur");
                let earlier = ends.insert(number(event, "tid"), end);
                assert!(earlier <= Some(number(event, "ts")), "{event}");
            }
            "i" => assert!(event["s"] == "t" && event["ts"].is_u64() && event["tid"].is_u64()),
            "C" => assert!(event["args"].as_object().unwrap().values().all(Value::is_number)),
            other => panic!("{other}"),
        }
    }
    let of = |key: &'static str, value: &'static str| {
        events.iter().filter(move |event| event[key] == value)
    };
    let task_micros: u64 = of("cat", "task").map(|event| number(event, "dur")).sum();
    assert_eq!(task_micros, 45_000_000, "four tasks of 10 s, and 5 s lost");
    assert_eq!(of("name", "offer to hoarder").next().unwrap()["dur"], 30_000_000);
    assert_eq!(of("cat", "preemption").next().unwrap()["ts"], 35_000_000);
    assert_eq!(of("name", "batch").next().unwrap()["args"]["share"], 1.0);
}

#[test]
fn a_timeline_replaces_only_a_timeline() {
    let scratch = scratch();
    scratch.run_line("perfetto s.toml --out t.json").succeeds();
    scratch.run_line("perfetto s.toml --out t.json --every-offer").succeeds();
    scratch.write("notes.json", "{}");
    scratch.run_line("perfetto s.toml --out notes.json").refuses("is no timeline");
    scratch.run_line("perfetto s.toml --out s.toml").refuses("which is an input");
    assert_eq!(scratch.read("s.toml"), SCENARIO);
}
