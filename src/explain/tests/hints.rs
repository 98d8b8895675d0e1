//! Small cases with one obvious cause: it comes first, with a hint that fits.

use super::{explain_all, load, verdict};
use crate::scenario::Scenario;
use crate::simulation::tests::random::random_scenario_of_any_model;

const AGENT: &str = "agents.node.resources = 'cpus:4'";
const TASK: &str = "frameworks.a.jobs.work = { at = 10, resources = 'cpus:2' }";
const FILLER: &str =
    "frameworks.b = { capabilities = 'GPU_RESOURCES', jobs.all.resources = 'cpus:4' }";

/// Insists on the largest cause of `a` in a run of 100 s, and on words of its first hint.
#[track_caller]
fn leads(parts: &[&str], (cause, seconds): (&str, f64), hint: &str) {
    let text = format!("duration = 100\n{}", parts.join("\n"));
    let verdict = verdict(&load(&text), "a");
    let first = &verdict.findings[0];
    assert_eq!((first.cause, first.seconds()), (cause, seconds), "\n{text}");
    let said = format!("{} {}", first.remedies[0].text, first.remedies[0].set.join(" "));
    assert!(said.contains(hint), "{said}\n{text}");
}

#[test]
fn a_full_cluster_is_not_blamed_when_an_empty_one_would_not_help() {
    let gpu = "agents.node.resources = 'cpus:4;gpus:1'";
    leads(&[gpu, FILLER, TASK], ("capability", 90.0), "frameworks.a.capabilities=GPU_RESOURCES");
    let reserved = "agents.node.resources = 'cpus(b):4'";
    leads(&[reserved, FILLER, TASK], ("reserved", 90.0), "reserve less");
    let minimum = "frameworks.a.min_allocatable = ['cpus:5']";
    let lower = r#"frameworks.a.min_allocatable=["cpus:2"]"#;
    leads(&[AGENT, FILLER, TASK, minimum], ("below_minimum", 90.0), lower);
    let picky = "[frameworks.a.jobs.work]\nat = 10\nresources = 'cpus:2'
        constraints = [{ on = 'rack', op = 'is', value = 'x' }]";
    leads(&[AGENT, FILLER, picky], ("constraints", 90.0), "of `work` on `rack`");
}

#[test]
fn a_task_that_is_too_large_is_told_in_what() {
    let job = |request| format!("frameworks.a.jobs.work.resources = '{request}'");
    leads(&[AGENT, &job("cpus:5")], ("too_large", 100.0), "cpus:5, and no agent has more than 4");
    leads(&[AGENT, &job("cpus:1;fpgas:1")], ("too_large", 100.0), "`fpgas`, which no agent has");
    let executor = "frameworks.a.executor.resources = 'cpus:3'";
    leads(&[AGENT, &job("cpus:2"), executor], ("refused", 100.0), "needs cpus:5");
}

#[test]
fn each_cause_has_the_hint_for_its_own_tasks() {
    let jobs = "frameworks.a.jobs.many = { tasks = 9, resources = 'cpus:1' }
        frameworks.a.jobs.huge.resources = 'cpus:5'";
    let verdict = verdict(&load(&format!("duration = 100\n{AGENT}\n{jobs}")), "a");
    let second = &verdict.findings[1];
    assert_eq!((second.cause, second.seconds()), ("too_large", 100.0));
    assert!(second.remedies[0].text.starts_with("`huge` asks for cpus:5"));
}

#[test]
fn what_comes_late_is_told_to_come_sooner() {
    leads(&[AGENT, TASK, "agents.node.start = 40"], ("agents_down", 30.0), "agents.node.start=0s");
    let late = "frameworks.a.start = 40";
    leads(&[AGENT, TASK, late], ("not_subscribed", 30.0), "frameworks.a.start=0s");
}

#[test]
fn avoiding_maintenance_is_named() {
    let avoid = "frameworks.a.on_maintenance = 'avoid'
        events = [{ action = 'schedule_maintenance', agent = 'node-0', start = 500 }]";
    leads(&[AGENT, TASK, avoid], ("refused", 90.0), "on_maintenance=ignore");
}

#[test]
fn a_gang_waits_as_a_whole() {
    for hoard in ["offers", "daemons"] {
        let gang = |tasks| {
            format!(
                "frameworks.a = {{ kind = 'gang', hoard = '{hoard}', \
                 jobs.work = {{ at = 10, tasks = {tasks}, resources = 'cpus:1' }} }}"
            )
        };
        leads(&[AGENT, &gang(5)], ("too_large", 5.0 * 90.0), "fewer `tasks`");
        // Three of its four tasks have room beside the service.
        let service = "frameworks.b = { suppress = true, jobs.service.resources = 'cpus:1' }";
        let verdict =
            verdict(&load(&format!("duration = 100\n{AGENT}\n{service}\n{}", gang(4))), "a");
        let first = &verdict.findings[0];
        assert!(
            first.sentence.contains("part of a gang") && first.seconds() >= 3.0 * 90.0,
            "{hoard}"
        );
    }
}

#[test]
fn every_setting_that_a_hint_suggests_is_accepted() {
    let balloon = "duration = 60\nagents.g.resources = 'cpus(a):4;mem(a):4096'
        frameworks.f = { kind = 'balloon', jobs.j = { resources = 'cpus:1;mem:128', duration = 10 } }";
    let reserved = &verdict(&load(balloon), "f").findings[0];
    assert_eq!((reserved.cause, reserved.remedies.len()), ("reserved", 1));

    let random = (0..crate::testing::seed_count(8)).map(random_scenario_of_any_model);
    let mut tried = 0;
    for text in random.chain([balloon.into()]) {
        let scenario = load(&text);
        let findings = explain_all(&scenario).verdicts.into_iter().flat_map(|each| each.findings);
        for remedy in findings.flat_map(|finding| finding.remedies) {
            let mut document = scenario.document.clone();
            document.assign_all(&remedy.set).unwrap();
            let errors = Scenario::from_document(&document, &scenario.registry).err();
            assert!(errors.is_none(), "{:?} in\n{text}", remedy.set);
            tried += remedy.set.len();
        }
    }
    assert!(tried > 20, "only {tried} settings were suggested");
}
