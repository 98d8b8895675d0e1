//! Spark: executors, filters, dynamic allocation and failures.

use super::{Trial, event, run, run_for};

const HOST: &str = "cpus:8;mem:8192";

fn job(tasks: u32, seconds: u32, more: &str) -> String {
    format!(
        "\n[frameworks.f.jobs.j]\ntasks = {tasks}\nresources = 'cpus:1'\nduration = {seconds}\n{more}\n"
    )
}

fn spark(hosts: u32, keys: &str, job: &str) -> Trial {
    run(hosts, HOST, &format!("kind = 'spark'\n{keys}{job}"))
}

#[test]
fn below_the_cap_it_declines_every_five_seconds_and_at_the_cap_for_two_minutes() {
    let trial = |cap| spark(2, &format!("max_cores = {cap}\nexecutor_cores = 4"), &job(8, 130, ""));
    let below = trial(10);
    assert_eq!(below.starts(), "0@node-0 0@node-1");
    assert_eq!(below.times("f", "decline")[..6], [5.0, 5.0, 10.0, 10.0, 15.0, 15.0]);
    assert_eq!(trial(8).times("f", "decline")[..4], [5.0, 5.0, 125.0, 125.0]);
    assert_eq!(
        spark(2, "max_cores = 8\nsuppress = true", &job(8, 130, "")).number("offers.made"),
        2.0
    );
}

#[test]
fn an_executor_takes_what_is_offered_and_stays_until_the_application_ends() {
    let trial = spark(2, "max_cores = 11", &job(12, 10, ""));
    assert_eq!(trial.sizes(), ["cpus:8;mem:1408", "cpus:3;mem:1408"]);
    assert_eq!(trial.times("f", "TASK_KILLED"), [20.0, 20.0]);
}

#[test]
fn an_executor_holds_all_that_its_tasks_ask_for() {
    let stages = "stages = [{ resources = 'cpus:1;mem:3000' }, { resources = 'cpus:4;mem:8000' }]";
    let trial = spark(1, "", &job(2, 10, stages));
    assert_eq!(trial.sizes(), ["cpus:2;mem:6000", "cpus:4;mem:8000"]);
    assert_eq!(trial.number("jobs.finished"), 1.0);
}

#[test]
fn an_offer_that_breaks_a_constraint_is_declined_for_two_minutes() {
    for mode in ["coarse", "fine"] {
        let only = job(99, 200, "constraints = [{ on = 'hostname', op = 'is', value = 'node-1' }]");
        let trial = run_for(130, 2, HOST, &format!("kind = 'spark'\nmode = '{mode}'{only}"));
        let declines = trial.lines("f", "decline").filter(|line| line.agent == "node-0");
        assert_eq!(declines.map(|line| line.at).collect::<Vec<_>>(), [0.0, 120.0]);
    }
}

#[test]
fn an_agent_that_lost_two_executors_gets_no_third() {
    let outages = [10, 30].map(|at| {
        event(at, "remove_agent", "agent = 'node-0'")
            + &event(at + 5, "recover_agent", "agent = 'node-0'")
    });
    let trial = spark(2, "", &(job(16, 100, "") + &outages.concat()));
    assert_eq!(trial.starts(), "0@node-0 0@node-1 15@node-0");
    assert_eq!(trial.times("f", "revive"), [10.0, 30.0]);
}

#[test]
fn dynamic_allocation_doubles_its_step_up_to_the_need_and_kills_idle_executors() {
    let stages =
        job(1, 1, "stages = [{ tasks = 10, duration = 20 }, { tasks = 1, duration = 100 }]");
    let trial = run(
        1,
        "cpus:16;mem:99999",
        &format!("kind = 'spark'\nrefuse = 0\nexecutor_cores = 1\ndynamic = {{}}{stages}"),
    );
    assert_eq!(
        trial.times("f", "TASK_RUNNING"),
        [1.0, 2.0, 2.0, 3.0, 3.0, 3.0, 3.0, 4.0, 4.0, 4.0]
    );
    // The last stage runs on the executor that finished last. The others idle for a minute.
    assert_eq!(
        trial.times("f", "TASK_KILLED"),
        [81.0, 82.0, 82.0, 83.0, 83.0, 83.0, 83.0, 84.0, 84.0, 124.0]
    );
}

#[test]
fn raising_the_limit_does_not_revive() {
    assert_eq!(spark(1, "dynamic = {}", &job(1, 10, "")).starts(), "5@node-0");
}

#[test]
fn preferred_hosts_are_waited_for() {
    let keys = "refuse = 0\nexecutor_cores = 8\ndynamic.initial = 1";
    assert_eq!(spark(2, keys, &job(1, 10, "preferred_hosts = 'node-1'")).starts(), "0@node-1");
    let away = job(1, 10, "preferred_hosts = 'node-1'")
        + &event(0, "deactivate_agent", "agent = 'node-1'");
    assert_eq!(spark(2, keys, &away).starts(), "3@node-0");
}

#[test]
fn fine_grained_tasks_are_dealt_round_the_agents_beside_one_executor_each() {
    let trial = run_for(
        3,
        2,
        "cpus:4;mem:2048",
        &format!("kind = 'spark'\nmode = 'fine'{}", job(3, 10, "")),
    );
    assert_eq!(trial.starts(), "0@node-0 0@node-0 0@node-1");
    assert_eq!(trial.number("cluster.utilisation.cpus"), 5.0 / 8.0);
    assert_eq!(trial.number("cluster.utilisation.mem"), 1408.0 / 2048.0);
    assert_eq!(trial.times("f", "offer"), [0.0, 0.0, 2.0, 2.0]);
}

#[test]
fn a_task_that_fails_four_times_fails_its_job() {
    for (mode, executors) in [("coarse", 1.0), ("fine", 4.0)] {
        let trial = spark(1, &format!("mode = '{mode}'"), &job(1, 10, "time_to_failure = 1"));
        assert_eq!(
            [
                trial.number("tasks.failed"),
                trial.number("jobs.failed"),
                trial.figure("executors_launched")
            ],
            [4.0, 1.0, executors]
        );
    }
}

#[test]
fn the_fourth_loss_of_a_tasks_executor_fails_its_job() {
    let reactivations = event(70, "reactivate_agent", "agent = 'node-0'\nevery = 60\ntimes = 6");
    let ending = |keys, action, whom, times: u32| {
        let losses = event(60, action, &format!("{whom}\nevery = 60\ntimes = {times}"));
        let trial = spark(1, keys, &(job(1, 600, "") + &losses + &reactivations));
        [trial.number("jobs.finished"), trial.number("jobs.failed")]
    };
    let (finished, failed) = ([1.0, 0.0], [0.0, 1.0]);
    for mode in ["mode = 'coarse'", "mode = 'fine'"] {
        assert_eq!(ending(mode, "preempt", "framework = 'f'", 3), finished, "{mode}");
        assert_eq!(ending(mode, "preempt", "framework = 'f'", 4), failed, "{mode}");
    }
    assert_eq!(ending("max_failures = 7", "preempt", "framework = 'f'", 6), finished);
    // Draining kills an executor in coarse mode, and only a task in fine mode.
    assert_eq!(ending("", "drain_agent", "agent = 'node-0'", 4), failed);
    assert_eq!(ending("mode = 'fine'", "drain_agent", "agent = 'node-0'", 4), finished);
}
