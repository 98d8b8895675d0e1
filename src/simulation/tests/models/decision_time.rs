//! The time that a framework takes to decide on its jobs.

use super::run;

#[test]
fn jobs_are_decided_on_one_at_a_time() {
    let jobs = "jobs.a = { tasks = 4, resources = 'cpus:1', duration = 1 }\n\
                jobs.b = { resources = 'cpus:1', duration = 1, job_decision_time = 0.5 }";
    let trial =
        run(1, "cpus:8", &format!("job_decision_time = 2\ntask_decision_time = 0.25\n{jobs}"));
    assert_eq!(trial.times("f", "TASK_RUNNING"), [3.0, 3.0, 3.0, 3.0, 3.75]);
    assert_eq!(trial.figure("busyness"), 3.75 / 4.75);
    assert_eq!(trial.figure("decision_wait_seconds"), 1.5);
}
