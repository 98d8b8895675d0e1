//! Faulty scenarios: every fault is named, with its line, and none gets as far as a run.

use crate::simulation::tests::{Trial, problems_of};

const AGENT: &str = "[agents.node]\nresources = 'cpus:4'\n";

#[track_caller]
fn refuses(text: &str, words: &str) {
    let problems = problems_of(text);
    assert!(problems.contains("error") && problems.contains(words), "{problems}");
}

#[test]
fn all_faults_come_at_once_with_their_lines_and_near_misses() {
    let problems = problems_of(
        "duraton = 5\n[allocator]\nsorter = 'dfr'\n[agents.node]\nresources = 'cpus:x'\n[frameworks.f]\nkind = 'pak'\n\
         [[events]]\naction = 'revive'\nframework = 'g'\n[[expect]]\nmetric = 'frameworks.f.tasks.finishd'\nequals = 1",
    );
    for (line, hint) in [
        (2, "`duration`"),
        (4, "`drf`"),
        (6, "cpus:x"),
        (8, "`pack`"),
        (11, "`g`"),
        (13, "finished"),
    ] {
        assert!(
            problems.contains(&format!("test.toml:{line}:")) && problems.contains(hint),
            "{line}: {problems}"
        );
    }
}

#[test]
fn what_is_past_a_limit_is_refused() {
    refuses("[agents.node]\ncount = 500001\nresources = 'cpus:1'", "more than 500000 agents");
    refuses(&format!("{AGENT}[frameworks.f]\ncount = 4000000000"), "more than 20000 frameworks");
    refuses(&format!("{AGENT}[frameworks.f]\nrole = '{}r'", "r/".repeat(32)), "more than 32 deep");
    refuses(&format!("duration = '1001y'\n{AGENT}"), "duration");
    refuses(&format!("{AGENT}[roles.r]\nweight = inf"), "weight");
}

#[test]
fn what_would_loop_or_contradict_itself_is_refused() {
    refuses(&format!("allocator.interval = 0\n{AGENT}"), "interval is zero");
    refuses(&format!("master.offer_timeout = 0\n{AGENT}"), "timeout is zero");
    refuses(&format!("drain = true\n{AGENT}"), "needs a `duration`");
    refuses(&format!("{AGENT}reserve = {{ a = 0.6, b = 0.6 }}"), "more than 1");
    refuses(&format!("{AGENT}[[events]]\naction = 'fail_agent'"), "on which agents");
    refuses(
        &format!("{AGENT}[frameworks.f]\ncount = 2\n[frameworks.f-1]"),
        "two frameworks named `f-1`",
    );
    let job = |name, other| {
        format!("[frameworks.f.jobs.{name}]\nresources = 'cpus:1'\nafter = '{other}'\n")
    };
    refuses(&format!("{AGENT}{}{}", job("a", "b"), job("b", "a")), "in a circle");
    refuses(
        &format!(
            "{AGENT}[frameworks.f.jobs.j]\ntasks = 5\nresources = 'cpus:1'\nstart_on = 'node-0'"
        ),
        "does not fit on `node-0`",
    );
}

#[test]
fn a_reserved_fraction_is_rounded_down_and_keeps_gpus_whole() {
    let trial = Trial::of(
        "duration = 1\n[agents.node]\nresources = 'cpus:0.01;mem:100;gpus:3;ports:[1-4];mem(other):50'\nreserve.f = 0.55\n\
         [frameworks.f]\ncapabilities = ['GPU_RESOURCES']",
    );
    assert_eq!(
        trial.events("f", "offer")[0].1,
        "cpus:0.005;cpus(f):0.005;gpus:2;gpus(f):1;mem:45;mem(f):55;ports:[1-4]"
    );
}

#[test]
fn an_expectation_that_does_not_hold_is_reported() {
    let text = format!(
        "format = 1\nduration = 9\n{AGENT}[frameworks.f]\n[[expect]]\nmetric = 'offers.made'\nat = 4\nmin = 2\n"
    );
    let document = crate::input::Document::parse("test.toml", &text, ".").unwrap();
    let scenario = super::Scenario::from_document(&document, &Default::default()).unwrap();
    let fault = Trial::conduct(&scenario, false, Default::default()).err().unwrap();
    assert!(fault.contains("`offers.made` is 1 at 4 s, but at least 2 was expected"), "{fault}");
}

#[test]
fn a_misspelt_resource_is_warned_of_wherever_it_stands() {
    let agent = "duration = 1\nagents.node.resources = 'cpus:4;mem:64;fpgas:1'";
    for (setting, wrong, meant) in [
        ("frameworks.f.jobs.j.resources = 'cpu:1'", "cpu", "cpus"),
        ("frameworks.f.jobs.j.resources = 'cpus:1;fgpas:1'", "fgpas", "fpgas"),
        ("frameworks.f.executor.resources = { memory = 1 }", "memory", "mem"),
        ("frameworks.f.min_allocatable = ['RAM:1']", "RAM", "mem"),
        ("frameworks.f = { kind = 'aurora', executor_overhead = 'cpu:1' }", "cpu", "cpus"),
        ("allocator.min_allocatable = ['cores:1']", "cores", "cpus"),
        ("roles.r.guarantee = 'cpu:1'", "cpu", "cpus"),
        ("roles.r.limit = 'memory:1'", "memory", "mem"),
        ("events = [{ action = 'set_quota', role = 'r', limit = 'cpu:1' }]", "cpu", "cpus"),
        (
            "events = [{ action = 'reserve', pick = 1, role = 'r', resources = 'cpu:1' }]",
            "cpu",
            "cpus",
        ),
    ] {
        let problems = problems_of(&format!("{agent}\n{setting}"));
        let words = [&format!("named `{wrong}`"), "test.toml:4:", &format!("mean `{meant}`?")];
        assert!(words.iter().all(|words| problems.contains(words)), "{setting}\n{problems}");
    }
    let problems = problems_of("duration = 1\nagents.node.resources = 'cpu:4'");
    assert!(problems.contains("did you mean `cpus`?"), "{problems}");
    let later = "roles.r.limit = 'tpus:1;disk:1'
        events = [{ action = 'resize_agent', pick = 1, resources = 'cpus:4;tpus:1' }]";
    assert_eq!(problems_of(&format!("{agent}\n{later}")), "");
}

#[test]
fn a_number_as_quota_is_that_fraction_of_each_scalar() {
    let text = "format = 1\nduration = 1\nparameters.part = 0.29
        agents.node = { count = 10, resources = 'cpus:10;mem:7;ports:[1-4]' }
        roles.a = { guarantee = '${part}', limit = 1 }\nroles.b = { guarantee = 0, limit = 0 }";
    let document = crate::input::Document::parse("test.toml", text, ".").unwrap();
    let scenario = super::Scenario::from_document(&document, &Default::default()).unwrap();
    let [a, b] = [0, 1].map(|index| &scenario.roles[index].settings);
    assert_eq!(a.guarantee.to_string(), "cpus:29;mem:20.3");
    assert_eq!(a.limit.to_string(), "cpus:100;mem:70");
    assert!(b.guarantee.is_empty() && b.limit.to_string() == "cpus:0;mem:0");
    refuses(&format!("{AGENT}[roles.r]\nguarantee = 4"), "a fraction of the cluster from 0 to 1");
    refuses(&format!("{AGENT}[roles.r]\nguarantee = 0.5\nlimit = 'cpus:1'"), "above the limit");
}
