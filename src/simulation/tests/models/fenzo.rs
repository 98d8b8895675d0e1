//! Fenzo: fitness, soft constraints and the expiry of leases.

use super::{Trial, run, run_for};

/// The second task meets a host that runs 4 cpus and offers 4, and an empty one of 8.
fn second_host(keys: &str, job: &str) -> String {
    let jobs = format!(
        "jobs.a = {{ resources = 'cpus:4' }}\njobs.b = {{ at = 10, resources = 'cpus:2' {job} }}"
    );
    run(2, "cpus:8", &format!("kind = 'fenzo'\n{keys}\n{jobs}")).starts()
}

#[test]
fn packing_prefers_the_fuller_host_and_spreading_the_emptier() {
    assert_eq!(second_host("fitness = 'pack'", ""), "0@node-0 10@node-0");
    assert_eq!(second_host("fitness = 'spread'", ""), "0@node-0 10@node-1");
}

#[test]
fn the_search_ends_with_the_batch_of_ten_that_has_a_host_good_enough() {
    let host = |wide: u32, good_enough: f64| {
        Trial::of(&format!(
            "agents.wide = {{ count = {wide}, resources = 'cpus:2' }}\nagents.tight.resources = 'cpus:1'
            [frameworks.f]\nkind = 'fenzo'\nfitness = 'pack'\ngood_enough = {good_enough}
            jobs.j = {{ at = 2, resources = 'cpus:1' }}"
        ))
        .starts()
    };
    // A wide host scores 0.35 × 0.5 + 0.5 = 0.675, and the tight one 0.85.
    assert_eq!([host(1, 0.8), host(10, 0.68), host(9, 0.67)], ["2@tight-0"; 3]);
    assert_eq!(host(10, 0.67), "2@wide-0");
}

#[test]
fn a_soft_constraint_outweighs_fitness_and_never_blocks() {
    let prefer = |host| {
        second_host(
            "fitness = 'pack'",
            &format!(", soft_constraints = [{{ on = 'hostname', op = 'is', value = '{host}' }}]"),
        )
    };
    assert_eq!(prefer("node-1"), "0@node-0 10@node-1");
    assert_eq!(prefer("elsewhere"), "0@node-0 10@node-0");
}

#[test]
fn the_spreader_refuses_a_task_that_would_fill_a_host() {
    let trial = run_for(
        9,
        1,
        "cpus:8",
        "kind = 'fenzo'\nfitness = 'spread'\njobs.j = { tasks = 4, resources = 'cpus:2' }",
    );
    assert_eq!(trial.number("tasks.running"), 3.0);
}

#[test]
fn idle_hosts_are_given_back_four_every_two_minutes() {
    let declines = run_for(400, 100, "cpus:1", "kind = 'fenzo'").times("f", "decline");
    assert_eq!(declines, [[120.05; 4], [240.1; 4], [360.15; 4]].concat());
}

#[test]
fn work_waits_for_the_next_round() {
    let trial = run(
        1,
        "cpus:1",
        "kind = 'fenzo'\njobs.j = { at = 1.01, resources = 'cpus:1', duration = 1 }",
    );
    assert_eq!(trial.starts(), "1.05@node-0");
}
