//! Each cause on a small case whose task-seconds are worked out beside it.

use super::{load, verdict};
use crate::engine::Time;
use crate::explain::look_at;

const AGENT: &str = "agents.node.resources = 'cpus:4'\n";
const ONE_TASK: &str = "frameworks.a.jobs.work.resources = 'cpus:2'\n";

/// Insists on the causes of framework `a` in a run of 100 s, largest first.
#[track_caller]
fn causes_are(parts: &[&str], expected: &[(&str, f64)]) {
    let text = format!("duration = 100\n{}", parts.join("\n"));
    let verdict = verdict(&load(&text), "a");
    let causes = verdict.findings.iter().map(|finding| (finding.cause, finding.seconds()));
    assert_eq!(causes.collect::<Vec<_>>(), expected, "\n{text}");
}

#[test]
fn a_full_cluster_is_followed_by_the_wait_for_a_cycle() {
    let jobs = "frameworks.a.jobs.work = { tasks = 2, resources = 'cpus:4', duration = 10.25 }";
    causes_are(&[AGENT, jobs], &[("cluster_full", 10.25), ("next_cycle", 0.75)]);
}

#[test]
fn one_free_place_does_not_explain_a_whole_backlog() {
    // Nine tasks wait 10.5 s for a full agent. Then one of four places is free for 0.5 s: the
    // first task is due to get it, and for the other eight it is a quarter of the agent.
    let jobs = "frameworks.a.jobs.short = { resources = 'cpus:1', duration = 10.5 }
        frameworks.a.jobs.long = { tasks = 12, resources = 'cpus:1' }";
    let full = 9.0 * 10.5 + 8.0 * 0.75 * 0.5 + 8.0 * 89.0;
    let verdict = verdict(&load(&format!("duration = 100\n{AGENT}{jobs}")), "a");
    let [first, second] = &verdict.findings[..] else { panic!() };
    assert_eq!((first.cause, second.cause), ("cluster_full", "next_cycle"));
    assert!((first.seconds() - full).abs() < 1e-4 && (second.seconds() - 1.5).abs() < 1e-4);
}

#[test]
fn a_filter_that_ends_between_instants_hands_over_to_the_next_cycle() {
    let parts = [AGENT, ONE_TASK, "frameworks.a.jobs.work.at = 1\nframeworks.a.refuse = 7.25"];
    causes_are(&parts, &[("own_filter", 6.25), ("next_cycle", 0.75)]);
}

#[test]
fn room_spread_over_agents_is_fragmentation() {
    let filler = "agents.node.count = 2
        frameworks.a.jobs.filler = { tasks = 2, resources = 'cpus:3' }";
    causes_are(&[AGENT, filler, ONE_TASK], &[("fragmented", 100.0)]);
}

#[test]
fn a_limit_explains_the_whole_backlog_behind_it() {
    let parts = [
        AGENT,
        "roles.a.limit = 'cpus:3'\nframeworks.a.jobs.work = { tasks = 50, resources = 'cpus:1' }",
    ];
    causes_are(&parts, &[("quota_limit", 4700.0)]);
}

#[test]
fn a_hoarder_explains_the_whole_backlog_and_is_named() {
    let text = "duration = 100\nagents.node.resources = 'cpus:4'\nframeworks.h.decision_time = '1h'
        frameworks.a = { start = 1, jobs.work = { tasks = 50, resources = 'cpus:1' } }";
    let verdict = verdict(&load(text), "a");
    let [held, away] = &verdict.findings[..] else { panic!() };
    assert_eq!(
        (held.cause, &held.culprits[..]),
        ("held_in_offers", &[("h".into(), 4_950_000_000)][..])
    );
    assert_eq!((away.cause, away.seconds()), ("not_subscribed", 50.0));
}

#[test]
fn idle_room_is_put_down_to_what_keeps_it_idle() {
    let cases = [
        ("agents.node.resources = 'cpus(b):4'", "reserved"),
        ("agents.node.resources = 'cpus:1'", "too_large"),
        ("agents.node.resources = 'cpus:4;gpus:1'", "capability"),
        ("agents.node = { resources = 'cpus:4', active = false }", "agents_down"),
    ];
    for (agent, cause) in cases {
        causes_are(&[agent, ONE_TASK], &[(cause, 100.0)]);
    }
    let cases = [
        ("roles.b.guarantee = 'cpus:3'", "quota_headroom"),
        ("allocator.min_allocatable = ['cpus:5']", "below_minimum"),
        (
            "frameworks.a.jobs.work.constraints = [{ on = 'rack', op = 'is', value = 'x' }]",
            "constraints",
        ),
        ("frameworks.a.offer_constraints = { rack = { exists = true } }", "constraints"),
        ("frameworks.a.revocable = 'only'", "no_revocable"),
        ("frameworks.a.executor.resources = 'cpus:3'", "refused"),
        ("[[events]]\naction = 'suppress'\nframework = 'a'", "suppressed"),
    ];
    for (setting, cause) in cases {
        causes_are(&[AGENT, ONE_TASK, setting], &[(cause, 100.0)]);
    }
}

#[test]
fn each_delay_on_the_way_to_running_has_its_cause() {
    let delays = "frameworks.a.decision_time = 7
        latency = { network = 0.25, allocator = 0.125, launch = 2, startup = 3 }";
    // The accept and the status each cross the network once.
    causes_are(
        &[AGENT, ONE_TASK, delays],
        &[("deciding", 7.0), ("launching", 5.5), ("offer_latency", 0.375)],
    );
}

#[test]
fn the_pause_before_a_retry_counts() {
    let job = "frameworks.a.suppress = true
        frameworks.a.jobs.work = { resources = 'cpus:1', time_to_failure = 10, retries = 2, retry_delay = 4 }";
    causes_are(&[AGENT, job], &[("retry_pause", 8.0)]);
}

#[test]
fn an_owner_waits_for_its_tenant_to_be_evicted() {
    let text = "allocator.slack = 'deferred'\nagents.node.resources = 'cpus(a):4'
        frameworks.tenant = { revocable = 'only', jobs.work.resources = 'cpus:4' }
        frameworks.a = { suppress = true, jobs.work = { at = 10, resources = 'cpus:4' } }";
    causes_are(&[text], &[("eviction", 5.0)]);
}

#[test]
fn what_is_unreserved_under_a_tenant_is_held_back() {
    let text = "allocator.slack = 'deferred'\nagents.node.resources = 'cpus:4'
        frameworks.tenant = { start = 1, revocable = 'only', jobs.work.resources = 'cpus:4' }
        frameworks.a = { suppress = true, jobs.work = { at = 20, resources = 'cpus:4' } }
        events = [
            { action = 'reserve', agent = 'node-0', role = 'b', resources = 'cpus:4' },
            { at = 10, action = 'unreserve', agent = 'node-0', role = 'b', resources = 'cpus:4' },
        ]";
    causes_are(&[text], &[("slack_held_back", 80.0)]);
}

#[test]
fn work_of_the_warm_up_is_left_out_as_in_the_summary() {
    let jobs = "warmup = 10\nframeworks.a.jobs.work = { every = 30, resources = 'cpus:5' }";
    causes_are(&[jobs, AGENT], &[("too_large", 70.0 + 40.0 + 10.0)]);
}

#[test]
fn slack_does_not_lift_a_firm_part_over_the_minimum() {
    // The cycle must grant the two firm cpus on their own before slack can travel with them.
    let text = "allocator.slack = 'strict'\nagents.node.resources = 'cpus:2;cpus(owner):2'
        frameworks.a.revocable = 'fallback'";
    for minimum in
        ["frameworks.a.min_allocatable = ['cpus:3']", "allocator.min_allocatable = ['cpus:4']"]
    {
        causes_are(&[text, minimum, ONE_TASK], &[("below_minimum", 100.0)]);
        let scenario = load(&["duration = 100", text, minimum, ONE_TASK].join("\n"));
        let moment = look_at(&scenario, "node-0", Time::from_micros(50_000_000)).unwrap();
        assert_eq!(moment.order[0].status, "what it could be offered is below the minimum");
    }
}

#[test]
fn the_minimum_offer_is_no_cause_under_a_policy() {
    let policy = "allocator = { policy = 'psdsf', min_allocatable = ['cpus:5'] }";
    let jobs = "frameworks.a.jobs.work = { tasks = 2, resources = 'cpus:4', duration = 10.25 }";
    causes_are(&[AGENT, policy, jobs], &[("cluster_full", 10.25), ("next_cycle", 0.75)]);
}

#[test]
fn a_port_that_is_taken_is_not_fragmentation() {
    let agent = "agents.node.resources = 'cpus:4;mem:4096;ports:[80-81];slots:{x,y}'";
    for asked in ["ports:[80-80]", "ports:2", "slots:{y}"] {
        let jobs = format!(
            "frameworks.a.jobs.work = {{ tasks = 2, resources = 'cpus:1;{asked}', duration = 60 }}"
        );
        causes_are(&[agent, &jobs], &[("ports_taken", 60.0)]);
    }
}

#[test]
fn under_a_central_scheduler_a_job_is_queued_behind_a_slow_decision_and_then_decided_on() {
    let parts = [
        "scheduler = 'central'",
        AGENT,
        "frameworks.slow = { job_decision_time = 10, jobs.work.resources = 'cpus:1' }",
        ONE_TASK,
        "frameworks.a.job_decision_time = 2",
    ];
    causes_are(&parts, &[("queued", 10.0), ("deciding", 2.0)]);
}

#[test]
fn a_lost_conflict_counts_only_while_there_is_room() {
    // It decides from 0 to 4 s, and its rival takes the agent at 1 s. It tries again from 5 to 9 s.
    let parts = |rival: &'static str| {
        [
            "scheduler = 'shared-state'\nschedulers.shared-state.conflicts = 'coarse'",
            AGENT,
            rival,
            ONE_TASK,
            "frameworks.a.job_decision_time = 4",
        ]
    };
    let small = "frameworks.rival = { job_decision_time = 1, jobs.work.resources = 'cpus:1' }";
    causes_are(&parts(small), &[("deciding", 8.0), ("conflict", 1.0)]);
    let large = "frameworks.rival = { job_decision_time = 1, jobs.work.resources = 'cpus:3' }";
    causes_are(&parts(large), &[("cluster_full", 99.0), ("deciding", 1.0)]);
}

#[test]
fn in_a_batch_queue_the_first_job_waits_for_room_and_the_next_behind_it() {
    let first = "frameworks.first.jobs.work = { resources = 'cpus:1', duration = 30 }";
    let wide = |name| {
        format!(
            "frameworks.{name}.jobs.wide = {{ at = 1, tasks = 4, resources = 'cpus:1', duration = 5 }}"
        )
    };
    causes_are(&["scheduler = 'batch'", AGENT, first, &wide("a")], &[("cluster_full", 4.0 * 29.0)]);
    let behind = [
        "scheduler = 'batch'",
        AGENT,
        first,
        &wide("b"),
        ONE_TASK,
        "frameworks.a.jobs.work.at = 2",
    ];
    causes_are(&behind, &[("queued", 28.0), ("cluster_full", 5.0)]);
}

#[test]
fn under_fair_share_a_limit_and_a_grace_period_are_causes() {
    let limited = "roles.a.limit = 'cpus:2'\nframeworks.a.jobs.work = { count = 3, every = 0, resources = 'cpus:2' }";
    causes_are(&["scheduler = 'fair-share'", AGENT, limited], &[("quota_limit", 200.0)]);
    let parts = [
        "scheduler = 'fair-share'\nschedulers.fair-share = { fair_share_timeout = 20, threshold = 1 }",
        AGENT,
        "frameworks.hog.jobs.work = { tasks = 2, resources = 'cpus:2' }",
        ONE_TASK,
        "frameworks.a.jobs.work.at = 1",
    ];
    causes_are(&parts, &[("cluster_full", 20.0), ("eviction", 15.0)]);
}
