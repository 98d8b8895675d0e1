//! `batch`, on cases worked out from the rules.

use super::{Trial, starts};

/// One agent of 10 cpus. Each job is a tenant's name, its time, its cpus and more keys.
fn queue(keys: &str, jobs: &[(&str, u32, u32, &str)]) -> Vec<f64> {
    let job = |(name, at, tasks, more): &(&str, u32, u32, &str)| {
        format!(
            "frameworks.{name}.jobs.j = {{ at = {at}, tasks = {tasks}, resources = 'cpus:1', {more} }}\n"
        )
    };
    let tenants: String = jobs.iter().map(job).collect();
    let trial = Trial::of(&format!(
        "scheduler = 'batch'\nschedulers.batch = {{ {keys} }}\nagents.node.resources = 'cpus:10'\n{tenants}"
    ));
    let start = |(name, _, tasks, _): &(&str, u32, u32, &str)| {
        let starts = starts(&trial, name);
        assert_eq!(starts, vec![starts[0]; *tasks as usize], "`{name}` starts whole");
        starts[0]
    };
    jobs.iter().map(start).collect()
}

#[test]
fn each_order_starts_its_own_job_first() {
    let jobs = [
        ("a", 0, 10, "duration = 100"),
        ("b", 1, 10, "duration = 30"),
        ("c", 2, 10, "duration = 20"),
        ("d", 3, 10, "duration = 40, priority = 1"),
    ];
    assert_eq!(queue("", &jobs), [0.0, 100.0, 130.0, 150.0]);
    assert_eq!(queue("order = 'shortest'", &jobs), [0.0, 120.0, 100.0, 150.0]);
    assert_eq!(queue("order = 'priority'", &jobs), [0.0, 140.0, 170.0, 100.0]);
}

/// `b` is promised 100 s, when 2 cpus will be spare.
#[test]
fn easy_backfills_what_ends_in_time_or_takes_only_spare_room() {
    let jobs = [
        ("a", 0, 4, "duration = 100"),
        ("b", 1, 8, "duration = 50"),
        ("too_long", 2, 3, "duration = 10, estimate = 200"),
        ("in_time", 3, 3, "duration = 97"),
        ("spare", 4, 2, "duration = 500"),
        ("none_spare", 5, 1, "duration = 500"),
    ];
    assert_eq!(queue("backfill = 'easy'", &jobs), [0.0, 100.0, 150.0, 3.0, 4.0, 150.0]);
    assert_eq!(queue("", &jobs), [0.0, 100.0, 150.0, 150.0, 150.0, 150.0]);
}

#[test]
fn fair_tree_serves_the_tenant_and_the_account_that_have_used_least() {
    let text = |order: &str| {
        format!(
            "scheduler = 'batch'\nschedulers.batch.order = '{order}'\nagents.node.resources = 'cpus:1'\n\
             [frameworks.heavy]\nrole = 'phys/heavy'\njobs.j = {{ count = 2, every = 1, resources = 'cpus:1', duration = 600 }}\n\
             [frameworks.colleague]\nrole = 'phys/colleague'\njobs.j = {{ at = 2, resources = 'cpus:1', duration = 10 }}\n\
             [frameworks.chemist]\nrole = 'chem'\njobs.j = {{ at = 3, resources = 'cpus:1', duration = 10 }}"
        )
    };
    let last_starts = |order| {
        let trial = Trial::of(&text(order));
        ["heavy", "colleague", "chemist"].map(|name| starts(&trial, name).pop().unwrap())
    };
    assert_eq!(last_starts("fifo"), [600.0, 1200.0, 1210.0]);
    assert_eq!(last_starts("fair-tree"), [620.0, 610.0, 600.0]);
}

#[test]
fn a_job_too_large_for_the_cluster_runs_as_an_array_and_one_that_never_fits_blocks_nobody() {
    let trial = Trial::of(
        "scheduler = 'batch'\nagents.node = { count = 2, resources = 'cpus:2' }\n\
         frameworks.huge.jobs.j = { resources = 'cpus:3', duration = 10 }\n\
         frameworks.mpi = { kind = 'gang', jobs.j = { tasks = 5, resources = 'cpus:1', duration = 10 } }\n\
         frameworks.wide.jobs.j = { at = 1, tasks = 6, resources = 'cpus:1', duration = 10 }",
    );
    assert_eq!(starts(&trial, "wide"), [1.0, 1.0, 1.0, 1.0, 11.0, 11.0]);
    let arrays = |name| trial.number(&format!("frameworks.{name}.counters.jobs_run_as_arrays"));
    assert_eq!(["huge", "mpi", "wide"].map(arrays), [0.0, 0.0, 1.0]);
    let warnings = trial.outcome.warnings.to_string();
    assert!(warnings.contains("fits on no agent") && warnings.contains("whole gang"), "{warnings}");
}

#[test]
fn a_job_that_needs_an_absent_agent_waits_aside_and_still_starts_whole() {
    let trial = Trial::of(
        "scheduler = 'batch'\nagents.early.resources = 'cpus:2'\nagents.late = { start = 50, resources = 'cpus:2' }\n\
         frameworks.wide.jobs.j = { tasks = 4, resources = 'cpus:1', duration = 10 }\n\
         frameworks.small.jobs.j = { at = 1, resources = 'cpus:1', duration = 10 }",
    );
    assert_eq!((starts(&trial, "wide"), starts(&trial, "small")), (vec![50.0; 4], vec![1.0]));
}

#[test]
fn all_tasks_of_a_gang_share_one_fate() {
    let lose_one = |keys: &str| {
        Trial::of(&format!(
            "scheduler = 'batch'\nagents.node = {{ count = 3, resources = 'cpus:1' }}\n\
             events = [{{ at = 5, action = 'remove_agent', agent = 'node-0' }}]\n[frameworks.mpi]\nkind = 'gang'\n\
             jobs.j = {{ tasks = 2, resources = 'cpus:1', duration = 10, shutdown_time = 2, {keys} }}"
        ))
    };
    assert_eq!(lose_one("").number("jobs.failed"), 1.0);
    assert_eq!(starts(&lose_one("on_lost = 'restart'"), "mpi"), [0.0, 0.0, 7.0, 7.0]);
}

#[test]
fn tasks_that_their_own_constraints_keep_apart_take_turns() {
    let trial = Trial::of(
        "scheduler = 'batch'\nagents.node = { count = 2, resources = 'cpus:8' }\n[frameworks.f.jobs.j]\n\
         tasks = 3\nresources = 'cpus:1'\nduration = 10\nconstraints = [{ on = 'hostname', op = 'unique' }]",
    );
    assert_eq!(starts(&trial, "f"), [0.0, 0.0, 10.0]);
}

/// Two agents could start the job whole, so it waits for one that is down, but not for one that
/// has left.
#[test]
fn a_job_runs_as_an_array_once_the_agent_that_it_needs_has_left() {
    let starts_after = |events: &str| {
        let trial = Trial::of(&format!(
            "scheduler = 'batch'\nagents.node = {{ count = 2, resources = 'cpus:1' }}\n\
             frameworks.f.jobs.j = {{ at = 5, tasks = 2, resources = 'cpus:1', duration = 10 }}\n\
             events = [{events}]"
        ));
        starts(&trial, "f")
    };
    let event = |at, action| format!("{{ at = {at}, agent = 'node-0', action = '{action}' }},");
    assert_eq!(starts_after(&event(1, "remove_agent")), [5.0, 15.0]);
    assert_eq!(starts_after(&event(1, "mark_agent_gone")), [5.0, 15.0]);
    let outage = event(1, "fail_agent");
    assert_eq!(starts_after(&(outage.clone() + &event(500, "recover_agent"))), [500.0; 2]);
    assert_eq!(starts_after(&(outage + &event(500, "mark_agent_gone"))), [500.0, 510.0]);
}
