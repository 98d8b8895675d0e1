//! Runs under `kubernetes`. The expected values are those of its transcripts, or follow from its rules.

use super::{Trial, starts, under};
use crate::simulation::tests::problems_of;

fn run(settings: &str, text: &str) -> Trial {
    Trial::of(&under(&format!("kind = 'kubernetes', {settings}"), text))
}

fn agents<'a>(trial: &'a Trial, framework: &str) -> Vec<&'a str> {
    trial.lines(framework, "TASK_RUNNING").map(|line| line.agent.as_str()).collect()
}

#[test]
fn the_profile_decides_the_agent() {
    // Fit and balance are 75 + 100 on `a` and 81 + 93 on `b`. When packing, fit is 25 and 18.
    let text = "agents.a.resources = 'cpus:4;mem:8192'\nagents.b.resources = 'cpus:8;mem:8192'
        frameworks.f.jobs.j = { resources = 'cpus:1;mem:2048', duration = 1 }";
    for (settings, agent) in [
        ("", "a-0"),
        ("balanced = []", "b-0"),
        ("weights.cpus = 1", "b-0"),
        ("strategy = 'most-allocated', balanced = []", "a-0"),
    ] {
        assert_eq!(agents(&run(settings, text), "f"), [agent], "{settings}");
    }
}

const LOW_AND_HIGH: &str = "agents.node.resources = 'cpus:4'
    frameworks.low.jobs.j = { tasks = 3, resources = 'cpus:1', duration = 100 }
    frameworks.high.jobs.j = { resources = 'cpus:3', duration = 20, priority = 5, at = 10 }
    frameworks.late.jobs.j = { resources = 'cpus:1', duration = 1, at = 11 }";

#[test]
fn a_nominated_task_keeps_its_room_while_its_victims_linger() {
    let trial = run("", LOW_AND_HIGH);
    assert_eq!(starts(&trial, "high"), [40.0]);
    // One cpu is idle until 40 s, but it is kept for `high`.
    assert_eq!(starts(&trial, "late"), [60.0]);
    assert_eq!(starts(&trial, "low"), [0.0, 0.0, 0.0, 60.0, 60.0]);
    assert_eq!(trial.number("frameworks.high.counters.nominations"), 1.0);
    assert_eq!(starts(&run("grace_period = 0", LOW_AND_HIGH), "high"), [10.0]);
}

#[test]
fn without_preemption_a_task_that_fails_blocks_nobody() {
    let trial = run("preemption = false", LOW_AND_HIGH);
    assert_eq!((starts(&trial, "late"), starts(&trial, "high")), (vec![11.0], vec![100.0]));
}

#[test]
fn a_cancelled_job_gives_up_its_nomination() {
    let text = format!(
        "{LOW_AND_HIGH}\nevents = [{{ at = 15, action = 'cancel_jobs', framework = 'high' }}]"
    );
    assert_eq!(starts(&run("", &text), "late"), [15.0]);
}

#[test]
fn a_task_that_stands_from_the_start_can_be_a_victim() {
    let text = "agents.node.resources = 'cpus:1'
        frameworks.low.jobs.j = { resources = 'cpus:1', duration = 100, start_on = 'node-0' }
        frameworks.high.jobs.j = { resources = 'cpus:1', duration = 5, priority = 1, at = 1 }";
    assert_eq!(starts(&run("", text), "high"), [31.0]);
}

#[test]
fn decision_times_add_up_and_that_of_a_job_counts_once() {
    let text = "agents.node.resources = 'cpus:3'
        [frameworks.f]\njob_decision_time = 4\ntask_decision_time = 1
        jobs.j = { tasks = 4, resources = 'cpus:1', duration = 10 }";
    let trial = run("decision_time = 0.5", text);
    assert_eq!(starts(&trial, "f"), [5.5, 7.0, 8.5, 17.0]);
    assert_eq!(trial.number("frameworks.f.counters.busyness"), 10.0 / 27.0);
}

#[test]
fn the_cap_on_pods_holds_and_the_default_one_is_warned_of() {
    let text = "agents.node.resources = 'cpus:200'
        frameworks.f.jobs.j = { tasks = 111, resources = 'cpus:1', duration = 10 }";
    let capped = run("", text);
    assert_eq!(starts(&capped, "f")[109..], [0.0, 10.0]);
    assert!(capped.outcome.warnings.to_string().contains("set `max_pods`"));
    assert_eq!(starts(&run("max_pods = 111", text), "f")[110], 0.0);
}

#[test]
fn constraints_select_agents_and_spread_tasks() {
    let text = |constraint: &str| {
        format!(
            "agents.a = {{ count = 2, resources = 'cpus:1', attributes.rack = 'x' }}
            agents.b = {{ resources = 'cpus:4', attributes.rack = 'y' }}
            frameworks.f.jobs.j = {{ tasks = 4, resources = 'cpus:1', duration = 10, constraints = [{{ on = 'rack', {constraint} }}] }}"
        )
    };
    for (constraint, expected) in [
        ("op = 'is', value = 'x'", [0.0, 0.0, 10.0, 10.0]),
        ("op = 'unique'", [0.0, 0.0, 10.0, 10.0]),
        ("op = 'max_per', count = 2", [0.0; 4]),
    ] {
        assert_eq!(starts(&run("", &text(constraint)), "f"), expected, "{constraint}");
    }
}

#[test]
fn an_agent_that_returns_with_a_lost_task_has_room_once_that_is_gone() {
    let text = "agents.node.resources = 'cpus:1'
        frameworks.f.jobs.j = { resources = 'cpus:1', duration = 1000, shutdown_time = 20, kill_grace = 20 }
        events = [{ at = 10, action = 'fail_agent', group = 'node', mode = 'silent', for = 200 }]";
    assert_eq!(run("", text).number("completion_seconds.max"), 1230.0);
}

#[test]
fn ports_are_counted_or_named() {
    for (ports, expected) in [("2", [0.0, 0.0, 10.0]), ("[3-3]", [0.0, 10.0, 20.0])] {
        let text = format!(
            "agents.node.resources = 'cpus:9;ports:[1-5]'
            frameworks.f.jobs.j = {{ tasks = 3, resources = 'cpus:1;ports:{ports}', duration = 10 }}"
        );
        assert_eq!(starts(&run("", &text), "f"), expected, "{ports}");
    }
}

#[test]
fn a_task_that_fits_nowhere_ends_the_run_as_stuck() {
    let text = "agents.node.resources = 'cpus:1'
        frameworks.f.jobs.j = { resources = 'cpus:2', duration = 10 }";
    assert_eq!(run("", text).value("ended"), "stuck");
}

#[test]
fn faults_in_the_profile_are_named() {
    for (settings, fault) in [
        ("weights.cpus = 0", "from 1 to 100"),
        ("percentage_of_nodes_to_score = 101", "from 1 to 100"),
        ("max_pods = 0", "max_pods"),
        ("strategy = 'most_alocated'", "most-allocated"),
        ("weights.cpu = 1", "score `cpu`, which no agent has"),
    ] {
        let found = problems_of(&under(&format!("kind = 'kubernetes', {settings}"), LOW_AND_HIGH));
        assert!(found.contains(fault), "{settings}: {found}");
    }
}
