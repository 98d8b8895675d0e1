//! Agents and frameworks that fail, with Mesos's timeouts, states and reasons.

use super::{Trial, problems_of};

const AWARE: &str = "checkpoint = true\ncapabilities = ['PARTITION_AWARE']";

/// One task of 1,000 s on the only agent, and an event at 20 s.
fn story(framework: &str, job: &str, event: &str) -> Trial {
    Trial::of(&format!(
        "duration = 2000\n[agents.node]\nresources = 'cpus:1'\n[frameworks.f]\n{framework}\n\
         [frameworks.f.jobs.j]\nresources = 'cpus:1'\nduration = 1000\n{job}\n[[events]]\nat = 20\n{event}"
    ))
}

fn outage(framework: &str, mode: &str, length: u32) -> Trial {
    story(
        framework,
        "",
        &format!("action = 'fail_agent'\nagent = 'node-0'\nmode = '{mode}'\nfor = {length}"),
    )
}

#[test]
fn a_broken_connection_loses_the_tasks_of_a_framework_that_does_not_checkpoint_at_once() {
    for framework in ["", "capabilities = ['PARTITION_AWARE']"] {
        let trial = outage(framework, "crash", 30);
        assert_eq!(
            trial.endings("f"),
            [(20.0, "TASK_LOST", "REASON_SLAVE_DISCONNECTED"), (1050.0, "TASK_FINISHED", "")]
        );
        assert_eq!(trial.number("cluster.lost_seconds.cpus"), 20.0);
        assert_eq!(trial.number("requeue_wait_seconds.max"), 30.0);
    }
}

#[test]
fn a_silent_agent_is_unreachable_five_pings_after_the_next() {
    // Pings go out at 15 and 30 s; the five from 30 s on have timed out at 105 s.
    assert_eq!(
        outage("", "silent", 5000).endings("f"),
        [(105.0, "TASK_LOST", "REASON_SLAVE_REMOVED")]
    );
    assert_eq!(
        outage(AWARE, "silent", 5000).endings("f"),
        [(105.0, "TASK_UNREACHABLE", "REASON_SLAVE_REMOVED")]
    );
    assert_eq!(outage(AWARE, "crash", 5000).number("cluster.agents"), 0.0);
}

#[test]
fn a_short_outage_goes_unnoticed_by_tasks_that_survive_it() {
    assert_eq!(outage("", "silent", 60).endings("f"), [(1000.0, "TASK_FINISHED", "")]);
    assert_eq!(
        outage("checkpoint = true", "disconnect", 60).endings("f"),
        [(1000.0, "TASK_FINISHED", "")]
    );
    assert_eq!(
        outage(AWARE, "crash", 60).endings("f")[0],
        (80.0, "TASK_DROPPED", "REASON_RECONCILIATION")
    );
}

#[test]
fn a_lost_task_that_comes_back_with_its_agent_is_killed_and_run_again() {
    let trial = outage("", "silent", 200);
    let reasons: Vec<_> =
        trial.lines("f", "TASK_RUNNING").map(|line| (line.at, line.reason)).collect();
    assert_eq!(reasons, [(0.0, ""), (220.0, "REASON_SLAVE_REREGISTERED"), (220.0, "")]);
    assert_eq!(trial.times("f", "TASK_KILLED"), [220.0]);
    assert_eq!(trial.number("tasks.finished"), 1.0);
}

#[test]
fn an_agent_that_returns_after_its_fifth_missed_ping_is_given_up_and_comes_back_by_itself() {
    // The fifth ping goes out at 90 s. The agent's own timeout is five pings, from 105 s.
    assert_eq!(outage("", "silent", 69).endings("f"), [(1000.0, "TASK_FINISHED", "")]);
    let trial = outage("", "silent", 71);
    assert_eq!(
        trial.endings("f"),
        [
            (105.0, "TASK_LOST", "REASON_SLAVE_REMOVED"),
            (180.0, "TASK_KILLED", ""),
            (1180.0, "TASK_FINISHED", "")
        ]
    );
}

#[test]
fn a_task_that_ended_on_an_unreachable_agent_is_reported_on_its_return() {
    let endings = outage(AWARE, "silent", 1100);
    assert_eq!(
        endings.endings("f"),
        [
            (105.0, "TASK_UNREACHABLE", "REASON_SLAVE_REMOVED"),
            (1120.0, "TASK_FINISHED", "REASON_SLAVE_REREGISTERED"),
            (1120.0, "TASK_FINISHED", "")
        ]
    );
    // The framework had given that attempt up, and runs the task again.
    assert_eq!(endings.number("tasks.finished"), 0.0);
}

#[test]
fn an_agent_that_leaves_or_is_marked_gone_has_its_own_states() {
    let ending = |framework, action| {
        story(framework, "", &format!("action = '{action}'\nagent = 'node-0'")).endings("f")[0]
            .1
            .to_owned()
    };
    assert_eq!(ending(AWARE, "remove_agent"), "TASK_LOST");
    assert_eq!(ending(AWARE, "mark_agent_gone"), "TASK_GONE_BY_OPERATOR");
    assert_eq!(ending("", "mark_agent_gone"), "TASK_LOST");
}

#[test]
fn tasks_outlive_their_framework_for_its_failover_timeout() {
    let away = |timeout| {
        story(
            &format!("failover_timeout = {timeout}"),
            "",
            "action = 'disconnect_framework'\nframework = 'f'\nfor = 50",
        )
    };
    assert_eq!(away(60).endings("f"), [(1000.0, "TASK_FINISHED", "")]);
    assert_eq!(
        away(40).endings("f"),
        [(60.0, "TASK_KILLED", "REASON_FRAMEWORK_REMOVED"), (1070.0, "TASK_FINISHED", "")]
    );
}

#[test]
fn preempted_work_restarts_resumes_or_is_dropped() {
    let fate = |job| {
        let trial = story("", job, "action = 'preempt'");
        assert_eq!(trial.endings("f")[0], (20.0, "TASK_LOST", "REASON_CONTAINER_PREEMPTED"));
        (trial.times("f", "TASK_FINISHED"), trial.number("cluster.lost_seconds.cpus"))
    };
    assert_eq!(fate(""), (vec![1020.0], 20.0));
    assert_eq!(fate("on_preempt = 'resume'"), (vec![1000.0], 0.0));
    assert_eq!(fate("on_preempt = 'resume'\ncheckpoint = 15"), (vec![1005.0], 5.0));
    assert_eq!(fate("on_preempt = 'drop'"), (vec![], 20.0));
}

#[test]
fn a_failing_task_is_retried_with_growing_pauses_and_then_fails_its_job() {
    let trial = story(
        "",
        "time_to_failure = 10\nretries = 2\nretry_delay = 5\nretry_backoff = 3",
        "action = 'revive'\nframework = 'f'",
    );
    assert_eq!(trial.times("f", "TASK_RUNNING"), [0.0, 15.0, 40.0]);
    assert_eq!(
        (trial.number("jobs.failed"), trial.number("cluster.lost_seconds.cpus")),
        (1.0, 30.0)
    );
}

#[test]
fn agents_are_down_for_the_part_of_the_time_that_their_distributions_say() {
    let trial = Trial::of(
        "duration = '100d'\n[agents.node]\ncount = 10\nresources = 'cpus:1'\n\
         [failures.disks]\nbetween = { dist = 'exponential', mean = '9h' }\nrepair = '1h'",
    );
    // 24,000 agent-hours, in cycles of 10 h; the standard deviation is 44.
    assert!(
        (trial.number("failures.agents") - 2400.0).abs() < 150.0,
        "{}",
        trial.value("failures")
    );
}

#[test]
fn a_task_that_can_never_outlast_its_failures_stops_the_run() {
    let text = problems_of(
        "[agents.node]\nresources = 'cpus:1'\n[frameworks.f.jobs.j]\nresources = 'cpus:1'\nduration = 100\n\
         [failures.always]\nbetween = 10\nrepair = 1",
    );
    assert!(text.contains("tasks start again and again"), "{text}");
}
