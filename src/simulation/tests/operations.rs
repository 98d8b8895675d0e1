//! A framework's operations, chained in one accept, with the master's validation.

use super::Trial;

fn script(jobs: &str, steps: &str) -> Trial {
    Trial::of(&format!(
        "duration = 30\n[agents.node]\nresources = 'cpus:2;mem:1024;disk:1000;ports:[1-4]'\n\
         [frameworks.f]\nkind = 'script'\nrefuse = '1h'\nsteps = [{steps}]\n{jobs}"
    ))
}

const RESERVE_DISK: &str = "{ op = 'reserve', resources = 'disk:300' }";
const CREATE: &str = "{ op = 'create_volume', resources = 'disk:100', volume = 'v' }";

fn failed_operations(trial: &Trial) -> f64 {
    trial.number("frameworks.f.counters.operations_failed")
}

#[test]
fn a_task_just_larger_than_its_offer_is_an_error_and_the_others_still_launch() {
    let jobs = "jobs.big.resources = 'cpus:2.01'\njobs.small.resources = 'cpus:1'";
    let trial = script(
        jobs,
        "{ operations = [{ op = 'launch', job = 'big' }, { op = 'launch', job = 'small' }] }",
    );
    assert_eq!(trial.endings("f"), [(0.0, "TASK_ERROR", "REASON_TASK_INVALID")]);
    assert!(
        trial.lines("f", "TASK_ERROR").all(|line| line.message.contains("more than available"))
    );
    assert_eq!(trial.events("f", "TASK_RUNNING"), [(0.0, "cpus:1")]);
}

#[test]
fn a_negative_amount_is_reported_as_invalid_rather_than_as_too_large() {
    let trial = script(
        "jobs.j.resources = { cpus = -1, mem = 1073741824 }",
        "{ operations = [{ op = 'launch', job = 'j' }] }",
    );
    let message = &trial.lines("f", "TASK_ERROR").next().unwrap().message;
    assert!(
        message.starts_with("Task uses invalid resources")
            && message.contains("Invalid scalar resource"),
        "{message}"
    );
}

#[test]
fn reserve_create_and_launch_chain_in_one_call() {
    let job = "jobs.j.resources = 'cpus:1;disk(f@)[v]:100'";
    let trial = script(
        job,
        &format!("{{ operations = [{RESERVE_DISK}, {CREATE}, {{ op = 'launch', job = 'j' }}] }}"),
    );
    assert_eq!(trial.events("f", "TASK_RUNNING"), [(0.0, "cpus:1;disk(f@)[v]:100")]);
    // What was reserved and not used escapes the hour's filter, and brings the rest along.
    assert_eq!(
        trial.events("f", "offer")[1],
        (1.0, "cpus:1;disk:700;disk(f@):200;mem:1024;ports:[1-4]")
    );
}

#[test]
fn a_failed_operation_changes_nothing_and_spares_the_others() {
    let unreserve = "{ op = 'unreserve', resources = 'cpus:1' }";
    let trial = script(
        "",
        &format!("{{ operations = [{CREATE}, {unreserve}, {RESERVE_DISK}, {CREATE}, {CREATE}] }}"),
    );
    assert_eq!(failed_operations(&trial), 3.0);
    assert_eq!(
        trial.events("f", "offer")[1].1,
        "cpus:2;disk:700;disk(f@):200;disk(f@)[v]:100;mem:1024;ports:[1-4]"
    );
}

#[test]
fn a_resized_volume_is_usable_only_from_the_next_offer() {
    let resize = |op, size| {
        format!("{{ op = '{op}_volume', resources = 'disk:{size}', volume = 'v', by = 'disk:50' }}")
    };
    let (grow, shrink) = (resize("grow", 100), resize("shrink", 150));
    let trial = script(
        "",
        &format!(
            "{{ operations = [{RESERVE_DISK}, {CREATE}, {grow}, {shrink}] }}, {{ at = 5, operations = [{shrink}] }}"
        ),
    );
    assert_eq!(failed_operations(&trial), 1.0);
    let offers = trial.events("f", "offer");
    assert!(offers[1].1.contains("disk(f@):150;disk(f@)[v]:150"), "{offers:?}");
    assert!(offers.last().unwrap().1.contains("disk(f@):200;disk(f@)[v]:100"), "{offers:?}");
}

#[test]
fn many_tasks_share_one_volume_which_cannot_be_destroyed_under_them() {
    let volume = |op| {
        format!("{{ op = '{op}_volume', resources = 'disk:100', volume = 'v', shared = true }}")
    };
    let job =
        "jobs.j = { tasks = 3, resources = 'cpus:0.5;disk(f@)[v]<SHARED>:100', duration = 10 }";
    let first = format!(
        "{{ operations = [{RESERVE_DISK}, {}, {{ op = 'launch', job = 'j' }}] }}",
        volume("create")
    );
    let trial = script(
        job,
        &format!(
            "{first}, {{ at = 5, operations = [{0}] }}, {{ at = 20, operations = [{0}] }}",
            volume("destroy")
        ),
    );
    assert_eq!(trial.number("tasks.finished"), 3.0);
    assert_eq!(failed_operations(&trial), 1.0);
    assert!(trial.events("f", "offer").last().unwrap().1.contains("disk(f@):300"));
}

#[test]
fn a_group_launches_whole_or_not_at_all_and_dies_together() {
    let group = |job: &str, executor| {
        script(
            job,
            &format!(
                "{{ operations = [{{ op = 'launch_group', job = 'j', executor = '{executor}' }}] }}"
            ),
        )
    };
    let invalid = [(0.0, "TASK_ERROR", "REASON_TASK_GROUP_INVALID"); 2];
    assert_eq!(
        group("jobs.j = { tasks = 2, resources = 'cpus:1' }", "cpus:0.1;mem:32;disk:1")
            .endings("f"),
        invalid
    );
    assert_eq!(
        group("jobs.j = { tasks = 2, resources = 'cpus:0.5' }", "cpus:0.1;mem:32").endings("f"),
        invalid
    );

    let jobs = "jobs.j = { tasks = 2, resources = 'cpus:0.5', on_lost = 'drop', shutdown_time = 60 }\n[[events]]\nat = 10\naction = 'preempt'\ncount = 1";
    let trial = group(jobs, "cpus:0.1;mem:32;disk:1");
    assert_eq!(
        trial.endings("f"),
        [(10.0, "TASK_LOST", "REASON_CONTAINER_PREEMPTED"), (13.0, "TASK_KILLED", "")]
    );
    assert_eq!(trial.number("frameworks.f.dominant_share.final"), 0.0);
}

#[test]
fn a_task_whose_executor_died_earlier_in_the_same_accept_is_dropped() {
    let trial = script(
        "jobs.j = { tasks = 2, resources = 'cpus:0.5;mem:64', usage = { mem = 10 }, on_lost = 'drop' }",
        "{ operations = [{ op = 'launch_group', job = 'j', executor = 'cpus:0.1;mem:32;disk:1' }] }",
    );
    assert_eq!(
        trial.endings("f"),
        [
            (0.0, "TASK_FAILED", "REASON_CONTAINER_LIMITATION_MEMORY"),
            (0.0, "TASK_LOST", "REASON_EXECUTOR_TERMINATED")
        ]
    );
}

#[test]
fn several_offers_of_one_agent_are_accepted_together() {
    let trial = Trial::of(
        "[agents.node]\nresources = 'cpus:4'\n\
         [frameworks.small]\nsuppress = true\njobs.a = { resources = 'cpus:2', duration = 10 }\njobs.b = { resources = 'cpus:2', duration = 20 }\n\
         [frameworks.f]\nkind = 'script'\nstart = 1\nhold_offers = true\njobs.j = { resources = 'cpus:4', duration = 1 }\n\
         steps = [{ needs = 'cpus:4', operations = [{ op = 'launch', job = 'j' }] }]",
    );
    assert_eq!(trial.events("f", "accept"), [(20.0, "cpus:2"), (20.0, "cpus:2")]);
    assert_eq!(trial.events("f", "TASK_RUNNING"), [(20.0, "cpus:4")]);
}
