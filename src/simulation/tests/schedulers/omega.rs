//! `central` and `shared-state`, against a case that the Omega authors' simulator gives.

use super::{Trial, starts};

fn two_jobs(scheduler: &str) -> Trial {
    Trial::of(&format!(
        "scheduler = 's'\nschedulers.s = {{ {scheduler} }}\nagents.node.resources = 'cpus:4'\n\
         [frameworks.x]\njob_decision_time = 2\njobs.j = {{ tasks = 3, resources = 'cpus:1', duration = 10 }}\n\
         [frameworks.y]\njob_decision_time = 1\njobs.j = {{ at = 0.5, tasks = 2, resources = 'cpus:1', duration = 10 }}"
    ))
}

#[test]
fn a_central_scheduler_takes_one_job_at_a_time_and_tries_the_rest_again() {
    let trial = two_jobs("kind = 'central'");
    assert_eq!((starts(&trial, "x"), starts(&trial, "y")), (vec![2.0; 3], vec![3.0, 13.0]));
    assert_eq!(trial.number("frameworks.y.counters.decisions"), 6.0);
    assert_eq!(trial.number("frameworks.y.counters.decision_wait_seconds"), 1.5);
    assert_eq!(trial.number("frameworks.y.counters.busyness"), 6.0 / 23.0);
    assert_eq!(trial.number("frameworks.x.counters.conflict_fraction"), 0.0);
}

#[test]
fn under_shared_state_the_slower_scheduler_meets_a_conflict() {
    for (conflicts, transactions, first, clean) in [
        ("fine", "incremental", 2.0, 1.0),
        ("coarse", "incremental", 2.0, 2.0),
        ("fine", "all-or-nothing", 5.0, 2.0),
        ("coarse", "all-or-nothing", 5.0, 2.0),
    ] {
        let keys = format!(
            "kind = 'shared-state', conflicts = '{conflicts}', transactions = '{transactions}'"
        );
        let trial = two_jobs(&keys);
        assert_eq!(starts(&trial, "y"), [1.5, 1.5], "{keys}");
        let x = starts(&trial, "x");
        assert_eq!((x[0], x[2]), (first, 14.0), "{keys}");
        assert_eq!(trial.number("frameworks.x.counters.decisions"), 5.0, "{keys}");
        assert_eq!(trial.number("frameworks.x.counters.conflict_fraction"), 1.0 / clean, "{keys}");
    }
}

#[test]
fn a_job_that_finds_no_room_in_101_attempts_is_abandoned_with_a_warning() {
    let text = "scheduler = 'central'\nagents.node.resources = 'cpus:1'\n\
                frameworks.f.jobs.j = { count = 2, every = 1, resources = 'cpus:1', duration = 500 }\n";
    let trial = Trial::of(text);
    assert_eq!(trial.number("jobs.failed"), 1.0);
    assert_eq!(trial.number("frameworks.f.counters.decisions"), 1.0 + 101.0);
    assert!(trial.outcome.warnings.to_string().contains("abandon = false"));
    let patient = Trial::of(&format!("{text}schedulers.central.abandon = false"));
    assert_eq!(starts(&patient, "f"), [0.0, 500.0]);
}

#[test]
fn agents_with_room_are_drawn_alike_however_few_they_are() {
    let trial = Trial::of(
        "scheduler = 'central'\nagents.small = { count = 200, resources = 'cpus:1' }\n\
         agents.large = { count = 2, resources = 'cpus:2' }\n\
         frameworks.f.jobs.j = { count = 400, every = 2, resources = 'cpus:2', duration = 1 }",
    );
    let on_first = trial.lines("f", "TASK_RUNNING").filter(|line| line.agent == "large-0").count();
    // Four standard deviations of a binomial of 400 and a half.
    assert!((160..=240).contains(&on_first), "{on_first}");
}
