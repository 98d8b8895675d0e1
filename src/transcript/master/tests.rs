//! The master against recordings of a real one, and the replay against recordings that are wrong.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::input::FIELDS;
use crate::engine::Stream;
use crate::input::{Lines, Problem};
use crate::testing::seed_count;
use crate::transcript::{Transcript, Verdict, parse};

/// Each recording that we depart from on purpose, with its first line that differs, and why.
const DEPARTURES: [(&str, usize, &str); 3] = [
    ("accept-01", 4, "a task of only `cpus:0` uses no resources, and is invalid"),
    ("chain-04", 6, "the disk that a shrunk volume gives up is not lost"),
    ("operator-09", 9, "destroying a shared volume rescinds every offer that holds it"),
];

fn files_in(folder: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

fn lines_of(path: &Path) -> Vec<Value> {
    let (mut file, mut lines) = (Lines::open(path).unwrap(), Vec::new());
    while let Some(line) = file.next_line().unwrap() {
        lines.push(serde_json::from_str(line).unwrap());
    }
    lines
}

fn replay(lines: &[Value]) -> Result<Verdict, Problem> {
    let steps = lines.iter().zip(1..).map(|(line, number)| Ok((number, parse(&line.to_string())?)));
    super::replay(&steps.collect::<Result<Vec<_>, Problem>>()?)
}

#[test]
fn every_recorded_answer_of_the_master_matches() {
    let paths = files_in("tests/transcripts/master");
    assert_eq!(paths.len() + DEPARTURES.len(), 125);
    for path in paths {
        let verdict = Transcript::read(&path).unwrap().replay(&mut ()).unwrap();
        assert_eq!(verdict.difference, None, "{path:?}");
    }
}

#[test]
fn the_departures_differ_only_from_the_line_that_shows_the_oddity() {
    for (path, (name, line, reason)) in files_in("tests/departures").iter().zip(DEPARTURES) {
        assert!(path.ends_with(format!("{name}.jsonl.gz")), "{path:?}");
        let difference = replay(&lines_of(path)).unwrap().difference;
        assert_eq!(difference.map(|difference| difference.line), Some(line), "{name}: {reason}");
    }
}

#[test]
fn one_changed_or_missing_answer_of_any_kind_fails_at_its_line() {
    let recordings: Vec<_> =
        files_in("tests/transcripts/master").iter().map(|path| lines_of(path)).collect();
    for (_, name) in FIELDS {
        let is_filled = |line: &Value| {
            line.get(name).is_some_and(|value| *value != json!([]) && *value != false)
        };
        let found =
            recordings.iter().find_map(|lines| Some((lines, lines.iter().position(is_filled)?)));
        let (lines, index) = found.unwrap();
        let (mut changed, mut missing) = (lines.clone(), lines.clone());
        match &mut changed[index][name] {
            Value::Array(entries) => entries[0][1] = "other".into(),
            value => *value = 418.into(),
        }
        missing[index].as_object_mut().unwrap().remove(name);
        for wrong in [changed, missing] {
            let difference = replay(&wrong).unwrap().difference.unwrap();
            assert_eq!(
                (difference.line, difference.what),
                (index + 1, format!("the field `{name}`"))
            );
        }
    }
}

#[test]
fn a_line_that_cannot_be_replayed_is_named() {
    let start = [
        json!({"op": "init", "allocation_interval": 1}),
        json!({"op": "add_agent", "agent": "a0", "resources": "cpus:1"}),
        json!({"op": "subscribe", "framework": "f0", "roles": []}),
    ];
    for (line, fault) in [
        (json!({"op": "fail_agent", "agent": "a1", "mode": "crash"}), "`a1` has not been added"),
        (json!({"op": "kill", "framework": "f1", "task": "t"}), "`f1` has not subscribed"),
        (json!({"op": "decline", "framework": "f0", "ids": ["o0"]}), "no offer's id"),
        (json!({"op": "advance", "seconds": 1, "offers": 3}), "list of lists"),
        (json!({"op": "advance", "seconds": 1, "ofers": []}), "unknown field `ofers`"),
        (json!({"op": "add_agent", "agent": "a1", "resources": "cpus:x"}), "cpus:x"),
        (start[0].clone(), "only once"),
        (start[1].clone(), "used before"),
    ] {
        let problem = replay(&[&start[..], &[line]].concat()).unwrap_err();
        assert!(problem.message().contains(fault), "{problem}");
    }
}

/// Inputs that are repeated out of turn reach states that no recording does. The master asserts
/// every answer of the allocator on the way.
#[test]
fn inputs_in_any_order_leave_the_books_in_agreement() {
    let mut paths = files_in("tests/transcripts/master");
    paths.retain(|path| path.to_string_lossy().contains("mixed"));
    let mut applied = 0;
    for seed in 0..seed_count(24) {
        let lines = lines_of(&paths[seed as usize % paths.len()]);
        let steps: Vec<super::Step> =
            lines.iter().map(|line| parse(&line.to_string()).unwrap()).collect();
        let super::Input::Init(init) = &steps[0].input else { panic!("no `init`") };
        let mut replay = super::Replay::new(init).ok().unwrap();
        let mut draws = Stream::new(seed, &["disorder"]);
        for (index, step) in steps.iter().enumerate().skip(1) {
            let is_disturbed = index as u64 > seed * 7 % 150 && draws.chance(0.3);
            let stray = is_disturbed.then(|| &steps[draws.below(steps.len() as u64) as usize]);
            for step in stray.into_iter().chain([step]) {
                applied += u64::from(replay.apply(step).is_ok());
                let (master, machines) = (replay.network.master(), replay.network.machines());
                for agent in master.agent_ids() {
                    assert_eq!(
                        crate::checks::audit(master, machines, agent),
                        Ok(()),
                        "seed {seed}, line {index}"
                    );
                }
            }
        }
    }
    assert!(applied > 100 * seed_count(24), "only {applied} inputs were taken");
}
