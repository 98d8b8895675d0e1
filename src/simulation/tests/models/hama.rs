//! Hama: grooms, dispatch, barriers and losses.

use super::{Trial, event, run, run_for};

const HOST: &str = "cpus:4;mem:800;disk:100;ports:[31000-31009]";

fn job(name: &str, peers: u32, seconds: u32, more: &str) -> String {
    format!(
        "\n[frameworks.f.jobs.{name}]\ntasks = {peers}\nresources = 'cpus:1;mem:200'\nduration = {seconds}\n{more}\n"
    )
}

fn hama(hosts: u32, keys: &str, jobs: &str) -> Trial {
    run(hosts, HOST, &format!("kind = 'hama'\n{keys}{jobs}"))
}

#[test]
fn a_groom_takes_the_peers_that_fit_beside_its_overhead_and_ends_as_killed() {
    let trial = hama(2, "", &job("j", 4, 10, ""));
    assert_eq!(
        trial.sizes(),
        [
            "cpus:3;disk:10;mem:800;ports:[31000-31001]",
            "cpus:1;disk:10;mem:400;ports:[31000-31001]"
        ]
    );
    assert_eq!(trial.endings("f"), [(10.0, "TASK_KILLED", ""); 2]);
    assert_eq!(trial.number("jobs.finished"), 1.0);
}

#[test]
fn counting_slots_as_upstream_does_asks_for_too_much() {
    let trial = hama(2, "ignore_overhead = true", &job("j", 4, 10, ""));
    let errors: Vec<_> = trial.lines("f", "TASK_ERROR").collect();
    assert!(errors.len() == 1 && errors[0].resources.contains("mem:1000"), "{errors:?}");
    assert_eq!((trial.number("jobs.failed"), trial.starts().as_str()), (1.0, ""));
}

#[test]
fn the_last_port_of_a_range_is_never_taken() {
    let trial =
        run(1, "cpus:1;mem:400;ports:[1-2,5-6]", &format!("kind = 'hama'{}", job("j", 1, 1, "")));
    assert_eq!(trial.sizes(), ["cpus:1;mem:400;ports:[1-1,5-5]"]);
}

#[test]
fn peers_with_preferences_go_first_and_never_elsewhere() {
    let jobs = job("any", 3, 99, "") + &job("picky", 4, 99, "preferred_hosts = 'node-0'");
    let trial = run_for(20, 3, HOST, &format!("kind = 'hama'{jobs}"));
    assert_eq!(trial.starts(), "0@node-0 0@node-1");
    assert_eq!(
        ["any", "picky"]
            .map(|job| trial.number(&format!("frameworks.f.kinds.{job}.tasks.running"))),
        [3.0, 3.0]
    );
}

#[test]
fn peers_wait_for_their_groom_to_register_unless_it_has() {
    let jobs = job("short", 1, 5, "") + &job("long", 2, 50, "") + &job("late", 1, 5, "at = 20");
    let trial = hama(1, "registration_time = 3\nreuse_grooms = true", &jobs);
    let waits = ["short", "long", "late"]
        .map(|job| trial.number(&format!("frameworks.f.kinds.{job}.wait_seconds.max")));
    assert_eq!(waits, [3.0, 3.0, 0.0]);
    assert_eq!(trial.endings("f"), [(53.0, "TASK_KILLED", "")]);
}

#[test]
fn removing_a_job_kills_only_the_grooms_that_it_leaves_empty() {
    let trial = hama(2, "", &(job("stays", 1, 50, "") + &job("goes", 4, 50, "cancel_after = 10")));
    let killed: Vec<_> =
        trial.lines("f", "TASK_KILLED").map(|line| (line.at, line.agent.as_str())).collect();
    assert_eq!(killed, [(10.0, "node-1"), (50.0, "node-0")]);
}

#[test]
fn no_barrier_passes_until_every_peer_runs() {
    let trial = hama(
        2,
        "",
        &(job("first", 3, 30, "") + &job("second", 4, 10, "supersteps = 5\nbarrier_time = 1")),
    );
    assert_eq!(trial.number("frameworks.f.kinds.second.completion_seconds.max"), 45.0);
    assert_eq!(trial.figure("supersteps"), 6.0);
}

/// The greatest of three uniform numbers on [0, 2] has the mean 1.5.
#[test]
fn a_superstep_lasts_as_long_as_its_slowest_peer() {
    let trial = hama(
        1,
        "",
        &job(
            "j",
            3,
            1000,
            "supersteps = 1000\nsuperstep_factor = { dist = 'uniform', min = 0, max = 2 }",
        ),
    );
    assert!((trial.number("completion_seconds.max") - 1500.0).abs() < 40.0);
}

#[test]
fn two_partly_placed_jobs_deadlock() {
    let trial = hama(2, "count = 2", &job("j", 4, 10, ""));
    assert!(trial.outcome.warnings.to_string().contains("deadlock"));
}

#[test]
fn a_lost_groom_stalls_fails_or_recovers_its_job() {
    let jobs = job("j", 4, 100, "supersteps = 10\ncheckpoint_every = 2")
        + &event(35, "remove_agent", "agent = 'node-1'");
    let trial =
        |policy| hama(3, &format!("on_groom_loss = '{policy}'\ndetection_delay = 15"), &jobs);
    assert_eq!(trial("stall").value("ended"), "stuck");
    let failed = trial("fail");
    assert_eq!((failed.number("jobs.failed"), failed.number("simulated_seconds")), (1.0, 50.0));
    // From the checkpoint at 20 s, 80 s remain. Three peers lose 30 s, and the lost one 15 s.
    let recovered = trial("recover");
    assert_eq!(recovered.number("completion_seconds.max"), 130.0);
    assert_eq!(recovered.number("cluster.lost_seconds.cpus"), 105.0);
    assert_eq!(
        [recovered.figure("dispatches"), recovered.figure("recovery_dispatches")],
        [4.0, 4.0]
    );
}

#[test]
fn a_failed_dispatch_is_not_repeated() {
    let trial = hama(1, "dispatch_failure_probability = 1", &job("j", 2, 10, ""));
    assert_eq!((trial.figure("failed_dispatches"), trial.number("tasks.running")), (2.0, 0.0));
    assert_eq!(trial.value("ended"), "stuck");
    let hopeless = hama(
        1,
        "dispatch_failure_probability = 1\non_groom_loss = 'recover'\ndetection_delay = 1",
        &job("j", 3, 10, ""),
    );
    assert_eq!(hopeless.value("ended"), "stuck");
}

/// A groom takes two ports, none of them the last of a range, and each peer two more.
#[test]
fn a_policy_grants_the_ports_that_a_groom_and_all_its_peers_need() {
    for (ports, peers) in [("1-6", 2), ("1-4", 1), ("1-2,4-4,6-7", 1)] {
        let trial = Trial::of(&format!(
            "allocator.policy = 'psdsf'\nagents.node.resources = 'cpus:4;mem:800;ports:[{ports}]'\n\
             frameworks.f.kind = 'hama'\n\
             frameworks.f.jobs.j = {{ tasks = {peers}, resources = 'cpus:1;ports:2', duration = 5 }}"
        ));
        assert_eq!(trial.number("jobs.finished"), 1.0, "{ports}");
        assert_eq!(trial.number("frameworks.f.counters.grooms"), 1.0, "{ports}");
    }
}
