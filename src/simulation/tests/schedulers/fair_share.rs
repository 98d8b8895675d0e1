//! `fair-share`, on cases worked out from the rules of YARN's Fair Scheduler.

use super::{Trial, starts};

/// On one agent of 20 GB, `a` holds this many endless tasks of 1 GB when `b` comes at 100 s.
fn contend(keys: &str, held: u32, (wanted, size): (u32, u32), roles: &str) -> Trial {
    Trial::of(&format!(
        "duration = 1000\nscheduler = 'fair-share'\nschedulers.fair-share = {{ {keys} }}\n{roles}\n\
         agents.node.resources = 'mem:20480'\n\
         frameworks.a.jobs.j = {{ tasks = {held}, resources = 'mem:1024' }}\n\
         frameworks.b.jobs.j = {{ at = 100, tasks = {wanted}, resources = 'mem:{}' }}",
        size * 1024
    ))
}

#[track_caller]
fn assert_taken(trial: &Trial, count: usize, at: f64) {
    assert_eq!(trial.times("a", "TASK_KILLED"), vec![at; count]);
    assert_eq!(starts(trial, "b"), vec![at; count]);
    assert_eq!(trial.number("preemptions.used"), count as f64);
}

#[test]
fn a_starved_tenant_gets_back_to_the_threshold_of_its_share() {
    assert_taken(&contend("fair_share_timeout = 60", 20, (20, 1), ""), 5, 175.0);
    assert_taken(&contend("fair_share_timeout = 60, threshold = 1", 20, (20, 1), ""), 10, 175.0);
    assert_taken(&contend("", 20, (20, 1), ""), 0, 0.0);
}

#[test]
fn a_role_gets_its_min_share_after_that_timeout() {
    let roles = "roles.b.guarantee = 'mem:8192'";
    assert_taken(&contend("min_share_timeout = 30", 20, (8, 1), roles), 8, 145.0);
}

#[test]
fn nothing_is_killed_for_a_task_larger_than_what_is_owed_or_on_a_cluster_that_is_not_busy() {
    assert_taken(&contend("fair_share_timeout = 60", 20, (2, 8), ""), 0, 0.0);
    let roles = "roles.b.guarantee = 'mem:8192'";
    assert_taken(&contend("min_share_timeout = 30", 16, (1, 8), roles), 0, 0.0);
    assert_eq!(starts(&contend("min_share_timeout = 30", 17, (1, 8), roles), "b"), [145.0]);
}

#[test]
fn a_guarantee_of_one_resource_wins_tasks_that_ask_for_two() {
    let trial = Trial::of(
        "duration = 100\nscheduler = 'fair-share'\nschedulers.fair-share.min_share_timeout = 5\n\
         agents.node.resources = 'cpus:10;mem:10000'\nroles.b.guarantee = 'cpus:8'\n\
         frameworks.a.jobs.j = { tasks = 10, resources = 'cpus:1;mem:100' }\n\
         frameworks.b.jobs.j = { at = 10, tasks = 10, resources = 'cpus:1;mem:100' }",
    );
    assert_taken(&trial, 8, 30.0);
}

/// The example of the DRF paper, and then with a weight and with a limit.
#[test]
fn places_go_by_weighted_dominant_shares_within_limits() {
    let counts = |agent: &str, roles: &str| {
        let trial = Trial::of(&format!(
            "duration = 10\nscheduler = 'fair-share'\n{roles}\nagents.node.resources = '{agent}'\n\
             frameworks.a.jobs.j = {{ tasks = 99, resources = 'cpus:1;mem:4' }}\n\
             frameworks.b.jobs.j = {{ tasks = 99, resources = 'cpus:3;mem:1' }}"
        ));
        ["a", "b"].map(|name| starts(&trial, name).len())
    };
    assert_eq!(counts("cpus:9;mem:18", ""), [3, 2]);
    assert_eq!(counts("cpus:36;mem:9999", "roles.a.weight = 3"), [27, 3]);
    assert_eq!(counts("cpus:36;mem:9999", "roles.a.limit = 'cpus:6'"), [6, 10]);
}
