//! Figures in the corners where they are easily wrong. The values are worked out from the rules.

use super::definitions::{Recount, broken_definitions};
use super::random::{Mix, random_scenario};
use super::{Trial, problems_of};
use crate::input::Document;
use crate::registry::Registry;
use crate::results;
use crate::scenario::Scenario;
use crate::simulation::{RunOptions, run};

#[track_caller]
fn check(text: &str, expected: &[(&str, f64)]) {
    let trial = Trial::of(text);
    for &(path, expected) in expected {
        let found = trial.number(path);
        assert!((found - expected).abs() < 1e-9, "{path} is {found}, not {expected}");
    }
}

fn load(text: &str) -> Scenario {
    let document = Document::parse("test.toml", &format!("format = 1\n{text}"), ".").unwrap();
    Scenario::from_document(&document, &Registry::default()).unwrap()
}

/// One column of a table that a run writes.
fn column(text: &str, table: &str, name: &str) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    results::run_into(&load(text), (folder.path(), folder.path()), "", true, &mut |_| true)
        .unwrap();
    let mut reader = csv::Reader::from_path(folder.path().join(table)).unwrap();
    let index = reader.headers().unwrap().iter().position(|header| header == name).unwrap();
    reader.records().map(|row| row.unwrap()[index].to_owned()).collect()
}

const RESIZE: &str =
    "[[events]]\nat = 10\naction = 'resize_agent'\ngroup = 'g'\nresources = 'cpus:1'";

/// From 10 s the agent has one unreserved cpu, and the task still holds the four reserved ones.
#[test]
fn a_reservation_that_is_taken_away_counts_while_it_is_in_use() {
    check(
        &format!(
            "duration = 100\nagents.g.resources = 'cpus(a):4'\nframeworks.a.jobs.j.resources = 'cpus:4'\n{RESIZE}"
        ),
        &[
            ("frameworks.a.dominant_share.final", 0.8),
            ("frameworks.a.dominant_share.mean", 0.1 + 0.9 * 0.8),
            ("cluster.reservation_use.cpus", 1.0),
            ("roles.a.reservation_use.cpus", 1.0),
            ("cluster.goodput.cpus", 400.0 / 490.0),
            ("cluster.capacity.cpus", 1.0),
        ],
    );
}

/// The capacity is 4 until 20 s, 2 until 60 s and then 1.
#[test]
fn a_shrunken_agent_loses_its_capacity_as_its_tasks_end() {
    check(
        &format!(
            "duration = 100\nagents.g.resources = 'cpus:4'\n[frameworks.a.jobs]\n\
             short = {{ resources = 'cpus:2', duration = 20 }}\nlong = {{ resources = 'cpus:2', duration = 60 }}\n{RESIZE}"
        ),
        &[
            ("frameworks.a.dominant_share.mean", 0.6),
            ("cluster.utilisation.cpus", 160.0 / 200.0),
            ("cluster.goodput.cpus", 160.0 / 200.0),
        ],
    );
}

#[test]
fn the_allocated_shares_of_copies_do_not_add_up_to_more_than_the_cluster() {
    let gangs = "agents.g.resources = 'cpus:1;mem:2048;disk:10000;ports:[31000-31099];cpus(c@op):2'\n\
                 [frameworks.f0]\nkind = 'gang'\ncount = 2\n\
                 jobs.j1 = { resources = 'mem:512', duration = 60, load = 1.5, count = 7 }";
    let hoarders = "duration = 600\nagents.g.resources = 'cpus:1;foo:1'\nagents.h.resources = 'cpus:1;bar:1'\n\
                    frameworks.f0 = { kind = 'hoarder', count = 2 }";
    for text in [gangs, hoarders] {
        let trial = Trial::of(text);
        let of_copies = trial.outcome.tables.frameworks.iter();
        assert!(
            of_copies.filter_map(|copy| copy.allocated_share_mean).sum::<f64>() > 1.0,
            "{text}"
        );
        assert_eq!(trial.number("frameworks.f0.allocated_share.mean"), 1.0);
    }
}

/// The peer waits 4 s for its groom, and then needs 10 s times the factor.
#[test]
fn slowdown_is_measured_against_the_supersteps_as_they_were_drawn() {
    for (factor, slowdown) in [(0.5, 1.8), (2.0, 1.2)] {
        let text = format!(
            "agents.g.resources = 'cpus:16;mem:16384;disk:10000;ports:[31000-31099]'\n\
             [frameworks.f]\nkind = 'hama'\nregistration_time = 4\n\
             jobs.j = {{ resources = 'cpus:1;mem:1024', duration = 10, supersteps = 5, superstep_factor = {factor} }}"
        );
        check(&text, &[("slowdown.mean", slowdown)]);
        assert_eq!(column(&text, "jobs.csv", "slowdown"), [slowdown.to_string()]);
    }
}

#[test]
fn a_service_task_that_finishes_and_is_started_anew_is_submitted_anew() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("log.swf");
    let row = |job| format!("{job} 0 0 400 1 -1 -1 -1 500 -1 1 1 1 -1 -1 -1 -1 -1\n");
    std::fs::write(&log, format!("; Version: 2\n{}{}", row(1), row(2))).unwrap();
    let traced = format!("[traces.t]\npath = '{}'\nresources = 'mem:128'", log.display());
    let generated =
        "[frameworks.f.jobs.j]\nresources = 'cpus:1;mem:128'\ntasks = 2\nduration = 400";
    for source in [&traced, generated] {
        // Each of the two instances runs seven times in full.
        check(
            &format!(
                "duration = 3000\n[agents.g]\ncount = 2\nresources = 'cpus:8;mem:16384;disk:10000;ports:[31000-31099]'\n\
                 [frameworks.f]\nkind = 'aurora'\n{source}\nservice = true"
            ),
            &[
                ("tasks.finished", 14.0),
                ("tasks.submitted", 16.0),
                ("completion_seconds.count", 0.0),
            ],
        );
    }
}

#[test]
fn tasks_inside_executors_grooms_and_daemons_are_as_revocable_as_those() {
    for model in ["kind = 'spark'", "kind = 'hama'", "kind = 'gang'\nhoard = 'daemons'"] {
        for (revocable, flag) in [("only", "true"), ("never", "false")] {
            let text = format!(
                "[agents.g]\nresources = 'cpus:8;mem:16384;disk:10000;ports:[31000-31099]'\n\
                 oversubscription = {{ estimator = 'fixed', resources = 'cpus:8' }}\n\
                 [frameworks.f]\n{model}\nrevocable = '{revocable}'\n\
                 jobs.j = {{ at = 20, tasks = 4, resources = 'cpus:1;mem:64', duration = 10 }}"
            );
            assert_eq!(column(&text, "tasks.csv", "revocable"), [flag; 4], "{model}");
            assert_eq!(column(&text, "tasks.csv", "cpus"), ["1"; 4], "{model}");
            check(&text, &[("cluster.task_seconds.cpus", 40.0)]);
        }
    }
}

#[test]
fn an_attempt_is_queued_when_the_one_before_it_ends() {
    let offers_time_out = "master.offer_timeout = 1\nlatency.network = 1";
    let agent_fails_during_start =
        "latency.startup = 10\nevents = [{ at = 5, action = 'fail_agent', group = 'g', for = 9 }]";
    for cause in [offers_time_out, agent_fails_during_start] {
        let text = format!(
            "duration = 100\n{cause}\nagents.g.resources = 'cpus:4;mem:16384'\nframeworks.f.jobs.j.resources = 'mem:512'"
        );
        let [queued, started, ended] =
            ["queued", "started", "ended"].map(|name| column(&text, "tasks.csv", name));
        assert!(queued.len() > 1 && queued[0] == "0" && started[0].is_empty(), "{queued:?}");
        assert_eq!(queued[1..], ended[..ended.len() - 1]);
        // The task's first wait goes on through all of them.
        check(&text, &[("wait_seconds.count", 1.0), ("requeue_wait_seconds.count", 0.0)]);
    }
}

#[test]
fn windows_that_would_exhaust_memory_are_refused() {
    let numbered = |count, line: &dyn Fn(u32) -> String| (0..count).map(line).collect::<String>();
    let base =
        "agents.g.resources = 'cpus:4'\nexpect = [{ metric = 'windows.w0.seconds', min = 0 }]\n";
    let windows = numbered(1000, &|index| format!("[windows.w{index}]\n"));
    for owners in [
        numbered(100, &|index| format!("[frameworks.f{index}]\n")),
        numbered(100, &|index| format!("[roles.r{index}]\n")),
        "[frameworks.f]\ncount = 1000\nrole = 'r'\n".into(),
    ] {
        let problems = problems_of(&format!("{base}{owners}{windows}"));
        assert!(
            problems.contains("there are 1000 windows, and this scenario has room"),
            "{problems}"
        );
    }
    let few_owners = format!("agents.g.resources = 'cpus:4'\n[frameworks.f]\n{windows}");
    assert_eq!(load(&few_owners).metrics.windows.len(), 1000);
}

/// `Trial` holds each of them to its definition.
#[test]
fn figures_hold_in_windows_and_after_a_warm_up_while_agents_shrink() {
    let mut finished_in_windows = 0.0;
    for seed in 0..crate::testing::seed_count(12) {
        let scenario = random_scenario(seed, Mix::EVERYTHING);
        let text = format!(
            "warmup = 30\nduration = 400\n{scenario}\n\
             [windows]\nearly.until = 60\nmiddle = {{ from = 45, until = 200.5 }}\nlate.from = 150\n\
             [[events]]\nat = 50\naction = 'resize_agent'\ngroup = 'node'\nresources = 'cpus:2;mem:2048;cpus(a):1'"
        );
        let trial = Trial::unlogged(&text, RunOptions::default());
        finished_in_windows += trial.number("windows.middle.tasks.finished");
    }
    assert!(finished_in_windows > 20.0);
}

#[test]
fn the_check_of_definitions_names_any_figure_that_is_changed() {
    let scenario = load(
        "duration = 100\nagents.g.resources = 'cpus:2'\nwindows.w = { from = 5, until = 25 }\n\
         frameworks.f.jobs.j = { resources = 'cpus:1', tasks = 3, duration = 10 }",
    );
    let recount = std::rc::Rc::new(std::cell::RefCell::new(Recount::new(&scenario)));
    let options = RunOptions { observer: Some(recount.clone()), ..RunOptions::default() };
    let summary = run(&scenario, options).unwrap().summary;
    assert_eq!(broken_definitions(&summary, &recount.borrow()), [""; 0]);
    for path in [
        "cluster.free.cpus",
        "fairness.jain",
        "frameworks.f.allocated_share.mean",
        "frameworks.f.kinds.j.task_seconds.cpus",
        "offers.made",
        "roles.f.wait_seconds.p50",
        "slowdown.mean",
        "tasks.submitted",
        "windows.w.tasks.running_mean",
    ] {
        let mut changed = summary.clone();
        let figure = changed.pointer_mut(&format!("/{}", path.replace('.', "/"))).unwrap();
        *figure = (figure.as_f64().unwrap() + 1.0).into();
        let faults = broken_definitions(&changed, &recount.borrow()).join("\n");
        assert!(faults.contains(&format!("`{path}`")), "{path}: {faults}");
    }
}

#[test]
fn held_offers_count_in_full_though_together_they_pass_the_largest_amount() {
    let trial = Trial::of(
        "duration = 10
        agents.node = { count = 3, resources = 'cpus:1;disk:9000000000' }
        frameworks.f.decision_time = 100",
    );
    assert_eq!(trial.number("cluster.offered.disk"), 1.0);
}
