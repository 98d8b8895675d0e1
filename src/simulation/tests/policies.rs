//! The shipped models under the policies that grant one task's room at a time.

use super::{Trial, problems_of};
use crate::allocator::{Pick, Policy, Round};
use crate::engine::{Duration, Time};
use crate::frameworks::{Context, Framework, NoSettings, Plan};
use crate::master::Offer;
use crate::registry::Registry;

const AGENT: &str = "agents.node.resources = 'cpus:4;mem:4096;disk:100;ports:[1-9]'";

/// The same scenario under each policy.
fn trials(text: &str) -> [Trial; 2] {
    ["bestfit-drf", "psdsf"].map(|name| Trial::of(&format!("allocator.policy = '{name}'\n{text}")))
}

#[test]
fn the_first_grant_has_room_for_the_executor() {
    for (settings, grant) in [
        ("executor.resources = 'cpus:0.5;mem:32'", "cpus:1.5;mem:132"),
        ("kind = 'aurora'", "cpus:1.25;mem:228"),
        ("kind = 'balloon'", "cpus:1;mem:164"),
        ("kind = 'hama'", "cpus:1;disk:10;mem:300;ports:[1-3]"),
        ("kind = 'spark', executor_memory = 512", "cpus:1;mem:512"),
        ("kind = 'spark', executor_memory = 150, executor_cores = 2", "cpus:2;mem:200"),
        ("kind = 'spark', executor_memory = 512, mode = 'fine'", "cpus:2;mem:612"),
        ("kind = 'per-host', hosts.node-0 = 'cpus:3'", "cpus:3;mem:100"),
    ] {
        let job = "jobs.j = { resources = 'cpus:1;mem:100', duration = 10 }";
        for trial in trials(&format!("{AGENT}\nframeworks.f = {{ {settings}, {job} }}")) {
            assert_eq!(trial.events("f", "offer")[0].1, grant, "{settings}");
            assert_eq!(trial.number("jobs.finished"), 1.0, "{settings}");
        }
    }
}

#[test]
fn an_executor_that_stays_is_not_asked_for_again() {
    // The executor keeps 1 of the 4 cpus, so the second task has only the first one's 3.
    let text = "agents.node.resources = 'cpus:4'\nframeworks.f.executor.resources = 'cpus:1'
        frameworks.f.jobs.j = { tasks = 2, resources = 'cpus:3', duration = 10 }";
    for trial in trials(text) {
        assert_eq!(trial.events("f", "offer"), [(0.0, "cpus:4"), (10.0, "cpus:3")]);
    }
}

#[test]
fn one_groom_is_asked_for_with_all_the_peers_that_fit() {
    let text = "agents.node.resources = 'cpus:4;mem:800'\nframeworks.f.kind = 'hama'
        frameworks.f.jobs.j = { tasks = 3, resources = 'cpus:1;mem:200', duration = 10 }";
    for trial in trials(text) {
        assert_eq!(trial.events("f", "offer")[0], (0.0, "cpus:3;mem:800"));
        assert_eq!(trial.number("simulated_seconds"), 10.0);
    }
}

#[test]
fn a_task_without_room_does_not_block_those_behind_it() {
    // A service leaves 3 of the 4 cpus: too few for the first two jobs, and enough for the third.
    let text = "duration = 60\nagents.node.resources = 'cpus:4'
        frameworks.service.jobs.j.resources = 'cpus:1'
        frameworks.f.jobs.huge = { at = 1, resources = 'cpus:9', duration = 10 }
        frameworks.f.jobs.large = { at = 1, resources = 'cpus:4', duration = 10 }
        frameworks.f.jobs.small = { at = 1, resources = 'cpus:1', duration = 10 }";
    for trial in trials(text) {
        assert_eq!(trial.number("frameworks.f.kinds.small.completion_seconds.max"), 10.0);
    }
}

/// Both policies favour the 20 agents of the task's own shape.
const FAVOURED: &str = "agents.favoured = { count = 20, resources = 'cpus:4;mem:400' }
    agents.wanted = { resources = 'cpus:1;mem:900', attributes.rack = 'x' }";

#[test]
fn room_is_made_only_where_the_constraints_allow() {
    let job = "[frameworks.f.jobs.j]\nresources = 'cpus:1;mem:100'\nduration = 10
        constraints = [{ on = 'rack', op = 'is', value = 'x' }]";
    for trial in trials(&format!("{FAVOURED}\n{job}")) {
        assert_eq!(trial.events("f", "offer"), [(0.0, "cpus:1;mem:100")]);
    }
}

#[test]
fn tasks_that_keep_apart_get_room_on_an_agent_each_in_one_cycle() {
    let unique = "jobs.j.constraints = [{ on = 'hostname', op = 'unique' }]";
    for keys in [unique, &format!("kind = 'gang'\n{unique}"), "kind = 'per-host'"] {
        let text = format!(
            "agents.node = {{ count = 5, resources = 'cpus:4' }}\n[frameworks.f]\n{keys}
            jobs.j.tasks = 3\njobs.j.resources = 'cpus:1'\njobs.j.duration = 10"
        );
        for trial in trials(&text) {
            assert_eq!(trial.events("f", "offer"), [(0.0, "cpus:1"); 3], "{keys}");
            assert_eq!(trial.number("simulated_seconds"), 10.0, "{keys}");
        }
    }
}

/// Takes agents of rack `x` only, and tells nobody.
struct Secretive;

impl Framework for Secretive {
    fn offers(&mut self, context: &mut Context<'_>, offers: &[Offer]) {
        for offer in offers {
            let mut plan = Plan::new(offer);
            if context.agent(offer.agent()).attributes.get("rack") == Some("x") {
                context.place_next(&mut plan);
            }
            context.submit(plan);
        }
    }
}

#[test]
fn a_framework_that_declines_the_favoured_agents_comes_to_see_each_other_once() {
    let registry = Registry::default().framework("secretive", |_: &NoSettings| Secretive);
    let text = format!(
        "allocator.policy = 'psdsf'\n{FAVOURED}\n[frameworks.f]\nkind = 'secretive'
        jobs.j = {{ resources = 'cpus:1;mem:100', duration = 10 }}"
    );
    let trial = Trial::with(&text, &registry);
    assert_eq!(trial.times("f", "offer").len(), 21);
    assert_eq!(trial.number("jobs.finished"), 1.0);
}

#[test]
fn work_that_fits_finishes_as_under_mesos() {
    let ported = "agents.g = { count = 2, resources = 'cpus:16;mem:16384;disk:1000;ports:[1-99]' }";
    let reserved = "agents.g.count = 3\nagents.g.attributes.rack = 'g'
        agents.g.resources = 'cpus:8;mem:16384;disk:10000;ports:[31000-31099];cpus(a):2;mem(a):2048'";
    let small = "agents.g.resources = 'cpus:2;mem:1024;disk:100;ports:[1-9]'";
    let cases = [
        // The job that is decided on is not the first, and asks for more.
        (ported, "jobs.a = { resources = 'cpus:1;mem:256', duration = 10, at = 1 }
            jobs.b = { resources = 'cpus:1;mem:256;disk:10', duration = 10, at = 1, job_decision_time = 0.5 }", 2.0),
        (small, "jobs.a = { resources = 'cpus:2', duration = 10 }
            jobs.b = { resources = 'cpus:2;mem:9', duration = 10, job_decision_time = 2 }", 2.0),
        // The room that a gang holds has all that its next job needs but one resource.
        (ported, "kind = 'gang'\njobs.a = { resources = 'cpus:1;mem:512', duration = 10 }
            jobs.b = { resources = 'cpus:1;mem:256;ports:2', duration = 10 }", 2.0),
        (small, "kind = 'gang'\norder = 'priority'\njobs.a = { tasks = 3, resources = 'cpus:1', duration = 10, cancel_after = 8 }
            jobs.b = { at = 5, priority = 9, tasks = 2, resources = 'cpus:1;disk:5', duration = 10 }", 1.0),
        // The work is in a role other than the first that may have the agent.
        (reserved, "kind = 'aurora'\nroles = ['eng/web', 'b']
            jobs.j = { resources = 'cpus:1;mem:256;ports:2', tasks = 4, duration = 20, every = 40, until = 200 }", 5.0),
        (small, "roles = ['a', 'b']\njobs.j = { role = 'b', resources = 'cpus:1', duration = 10 }", 1.0),
        // Fenzo refuses a task that would fill its offer.
        (small, "kind = 'fenzo'\nfitness = 'spread'\njobs.j = { resources = 'cpus:1', duration = 10 }", 1.0),
    ];
    for (agents, keys, finished) in cases {
        let text = format!("{agents}\n[frameworks.f]\n{keys}");
        for trial in trials(&text) {
            assert_eq!(trial.value("ended"), "last_job", "{text}");
            assert_eq!(trial.number("jobs.finished"), finished, "{text}");
        }
    }
}

#[test]
fn three_models_outlast_maintenance_and_failures_under_a_policy() {
    let trial = Trial::unlogged(include_str!("cases/never-ends.toml"), Default::default());
    assert_eq!(trial.value("ended"), "last_job", "{}", trial.outcome.warnings);
}

#[test]
fn a_task_takes_the_tenure_that_has_room_for_its_executor_too() {
    // The task alone fits in the smaller part, but what runs beside it must be of the same tenure.
    let cases = [
        ("prefer", "cpus:8;mem:16384;cpus(other):1"),
        ("prefer", "cpus:8;mem:16384;cpus(other):1;mem(other):1030"),
        ("fallback", "cpus:1;mem:1030;cpus(other):8;mem(other):16384"),
    ];
    for model in
        ["executor.resources = 'cpus:0.1;mem:32'", "kind = 'spark'\nmode = 'fine'", "kind = 'hama'"]
    {
        for (mode, agent) in cases {
            for policy in ["mesos", "psdsf"] {
                let text = format!(
                    "allocator = {{ slack = 'strict', policy = '{policy}' }}
                    agents.g.resources = '{agent}'\n[frameworks.f]\nrevocable = '{mode}'\n{model}
                    jobs.j = {{ resources = 'cpus:1;mem:1024', duration = 20 }}"
                );
                assert_eq!(Trial::of(&text).number("completion_seconds.max"), 20.0, "{text}");
            }
        }
    }
}

#[test]
fn a_task_for_revocable_resources_only_is_granted_those() {
    let usage_slack = "resources = 'cpus:4;mem:900', oversubscription = { estimator = 'fixed', resources = 'cpus:2' }";
    for (agent, keys) in [
        ("resources = 'cpus(other):4;mem:900'", "revocable = 'only'"),
        (usage_slack, "revocable = 'only'"),
        (
            usage_slack,
            "kind = 'aurora'\nreceive_revocable_resources = true\njobs.j.tier = 'revocable'",
        ),
    ] {
        for trial in trials(&format!(
            "allocator.slack = 'strict'\nagents.g = {{ {agent} }}\n[frameworks.f]\n{keys}
            jobs.j.resources = 'cpus:1;mem:100'\njobs.j.duration = 20"
        )) {
            assert_eq!(trial.number("jobs.finished"), 1.0, "{keys} on {agent}");
        }
    }
}

/// Grants nothing until its test passes, which is given the round and how often it was asked.
struct Patient(fn(&Round<'_>, u32) -> bool, u32);

impl Policy for Patient {
    fn pick(&mut self, round: &Round<'_>) -> Option<Pick> {
        self.1 += 1;
        let claim = round.claims().next().filter(|_| self.0(round, self.1))?;
        Some(Pick::new(claim.framework(), round.hosts_for(claim).next()?.agent()))
    }
}

#[test]
fn a_policy_that_holds_work_back_is_asked_again_at_each_interval() {
    let text = "duration = '1h'\nallocator.policy = 'patient'\nagents.node.resources = 'cpus:10'
        frameworks.a.jobs.first = { resources = 'cpus:1', duration = '1m' }
        frameworks.a.jobs.later = { resources = 'cpus:1', duration = '1m', at = '30m' }";
    let starts = |is_due| {
        let registry = Registry::default().policy("patient", move || Patient(is_due, 0));
        Trial::with(text, &registry).times("a", "TASK_RUNNING")
    };
    assert_eq!(
        starts(|round, _| round.now() >= Time::ZERO + Duration::from_secs(100)),
        [100.0, 1800.0]
    );
    // The cycles at 0 s to 6 s ask it seven times.
    assert_eq!(starts(|_, asked| asked > 7), [7.0, 1800.0]);
}

#[test]
fn work_that_no_grant_can_serve_is_warned_of() {
    let app = "frameworks.f = { kind = 'marathon', jobs.j = { resources = 'cpus:1', volume = 5 } }";
    let problems = |policy: &str| {
        problems_of(&format!("duration = 9\nallocator.policy = '{policy}'\n{AGENT}\n{app}"))
    };
    assert!(problems("psdsf").contains("an app with a `volume` never starts"));
    assert_eq!(problems("mesos"), "");
}
