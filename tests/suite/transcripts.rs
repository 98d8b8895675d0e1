//! The allocator and the master against recordings of real Mesos, and `verify` against recordings that are wrong.

use crate::support::{Output, Scratch, project};

const INIT: &str = r#"{"op":"init","allocation_interval":1,"fair_sharing_excluded":[],"min_allocatable_resources":[],"filter_gpu_resources":true,"sorter":"drf"}"#;

/// Five lines, after which `f1` holds a quarter of `a1` and the rest is free.
const CLUSTER: &str = r#"
{"op":"add_framework","framework":"f1","roles":["a"],"capabilities":[],"suppressed":[],"active":true}
{"op":"add_framework","framework":"f2","roles":["b"],"capabilities":[],"suppressed":[],"active":true}
{"op":"add_agent","agent":"a1","resources":"cpus:4","used":[["f1","a","cpus:1"]]}
{"op":"advance","seconds":1}
"#;

fn verify_recorded(path: &str) -> serde_json::Value {
    let path = project("tests/transcripts").join(path);
    Scratch::new().run(&["verify", "--json", path.to_str().unwrap()]).succeeds().json()
}

fn verify(text: &str) -> Output {
    Scratch::new().write("t.jsonl", text).run_line("verify t.jsonl")
}

fn verify_sixth_line(line: &str) -> Output {
    verify(&format!("{INIT}{CLUSTER}{line}"))
}

#[test]
fn every_recorded_decision_of_mesos_matches() {
    assert_eq!(verify_recorded("allocator")["matched"], 162);
}

#[test]
fn resources_parse_and_add_up_as_in_mesos() {
    assert_eq!(verify_recorded("resources.jsonl.gz")["transcripts"][0]["operations"], 1509);
}

#[test]
fn the_master_is_recognised_and_answers_as_mesos_did() {
    assert_eq!(verify_recorded("master")["matched"], 122);
    let departure = project("tests/departures/operator-09.jsonl.gz");
    (Scratch::new().run(&["verify", departure.to_str().unwrap()]).exits(1))
        .says("line 9: the field `rescinds` differs")
        .says("offersim: [2 o3]");
}

#[test]
fn kubernetes_is_recognised_and_its_attempts_are_counted() {
    let path = project("tests/transcripts/kubernetes");
    (Scratch::new().run(&["verify", path.to_str().unwrap()]).succeeds())
        .says("43 of 43 transcripts match, with 4190 attempts");
}

#[test]
fn bulk_operations_make_the_offers_that_mesos_made() {
    assert_eq!(verify_recorded("bench")["matched"], 6);
}

#[test]
fn a_difference_shows_the_line_both_offers_and_the_shares_before_it() {
    verify_sixth_line(r#"{"op":"allocate","offers":[["f2","b","a1","cpus:3"]]}"#).succeeds();
    verify_sixth_line(r#"{"op":"allocate","offers":[["f1","a","a1","cpus:3"]]}"#)
        .exits(1)
        .says("line 6: the offer of a1 differs")
        .says("Mesos:    f1 a a1 cpus:3")
        .says("offersim: f2 b a1 cpus:3")
        .says("f2         b     0             0          0\n    f1         a     0.25          0.25       1");
}

#[test]
fn every_kind_of_recorded_result_is_checked() {
    for line in [
        r#"{"op":"allocate","offers":[]}"#,
        r#"{"op":"allocate","offers":[["f2","b","a1","cpus:3"]],"inverse_offers":[["f1","a1"]]}"#,
        r#"{"op":"allocate_digest","count":1,"sha256":"00"}"#,
        r#"{"op":"accept_all","resources":"cpus:1","accepted":1}"#,
        r#"{"op":"update_available","agent":"a1","operations":[{"type":"RESERVE","resources":"cpus(a@):4"}],"ok":true}"#,
        r#"{"op":"parse","text":"cpus:1","ok":false}"#,
        r#"{"op":"add","a":"cpus:1","b":"cpus:1","result":"cpus:3"}"#,
        r#"{"op":"contains","a":"cpus:1","b":"cpus:2","result":true}"#,
    ] {
        verify_sixth_line(line).exits(1).says("line 6");
    }
}

#[test]
fn a_malformed_or_inconsistent_line_is_located() {
    for (line, fault) in [
        (r#"{"op":"advance","secon"#, "is not a JSON object"),
        (r#"{"op":"advance","seconds":-1}"#, "0 or more"),
        (r#"{"op":"alocate"}"#, "unknown variant `alocate`"),
        (r#"{"op":"allocate"}"#, "missing field `offers`"),
        (r#"{"op":"remove_agent","agent":"a2"}"#, "`a2` has not been added"),
        (r#"{"op":"add_agent","agent":"a1","resources":""}"#, "already there"),
        (r#"{"op":"update_agent","agent":"a1","resources":"cpus:-1"}"#, "negative"),
        (r#"{"op":"set_weight","role":"a//b","weight":1}"#, "two in a row"),
        (r#"{"op":"set_quota","role":"a/b","guarantees":"","limits":""}"#, "top-level"),
        (
            r#"{"op":"accept","framework":"f1","role":"a","agent":"a1","resources":"cpus:1"}"#,
            "is not offered",
        ),
        (r#"{"op":"add_agents","first":1,"count":4000000000,"resources":""}"#, "at most"),
        (r#"{"op":"finish_oldest","count":1}"#, "0 are running"),
        (INIT, "only once"),
    ] {
        verify_sixth_line(line).refuses(fault).says("t.jsonl:6");
    }
    verify(CLUSTER).refuses("must start with `init`");
    verify("\n").refuses("no operations");
}
