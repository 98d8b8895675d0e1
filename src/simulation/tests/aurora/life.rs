//! Replacement, timeouts, kills, quota and updates.

use super::{BARE, LATER, Trial, run, scenario};
use crate::simulation::tests::problems_of;

const TWO: &str = "x = { count = 2, resources = 'cpus:4;mem:4096' }";
const SMALL: &str = "resources = 'cpus:1;mem:128'";

#[test]
fn a_task_holds_its_executors_overhead_until_it_ends() {
    let trial = run(
        20.0,
        "x.resources = 'cpus:4;mem:1024'",
        &format!("jobs.j = {{ {SMALL}, duration = 10 }}"),
    );
    let offers: Vec<_> =
        trial.events("a", "offer").into_iter().map(|(_, offered)| offered).collect();
    assert_eq!(
        offers,
        ["cpus:4;mem:1024", "cpus:2.75;mem:768", "cpus:1.25;mem:256", "cpus:4;mem:1024"]
    );
}

#[test]
fn replacements_of_a_flapping_service_wait_longer_and_longer() {
    let trial =
        run(1091.0, TWO, &format!("jobs.j = {{ {SMALL}, service = true, time_to_failure = 10 }}"));
    let starts = trial.times("a", "TASK_RUNNING");
    let waits: Vec<_> = starts.windows(2).map(|pair| (pair[1] - pair[0] - 10.0).floor()).collect();
    assert_eq!(waits, [0.0, 60.0, 120.0, 240.0, 300.0, 300.0]);
}

#[test]
fn in_0_22_each_flap_multiplies_the_wait_by_one_to_two_at_random() {
    let keys = format!(
        "{LATER}\nmin_offer_hold_time = 1\noffer_hold_jitter_window = 0\nrefuse = 0\n\
         jobs.j = {{ {SMALL}, service = true, time_to_failure = 10 }}"
    );
    let waits = |seed: u32| {
        let text = format!("seed = {seed}\n{}", scenario(400.0, TWO, &keys));
        let starts = Trial::of(&text).times("a", "TASK_RUNNING");
        [0, 1, 2].map(|flap| starts[flap + 1] - starts[flap] - 10.0)
    };
    let drawn: Vec<_> = (1..=20).map(waits).collect();
    for [first, second, third] in &drawn {
        assert!(*first < 1.0 && (30.0..121.0).contains(second) && (30.0..241.0).contains(third));
    }
    // Two factors give a mean of 30 × 1.5² = 67.5 s, and the mean of twenty has a deviation of 4.1 s.
    let seconds = || drawn.iter().map(|waits| waits[1]);
    assert!((seconds().sum::<f64>() / 20.0 - 67.5).abs() < 12.5, "{drawn:?}");
    assert!(seconds().any(|wait| wait < 55.0) && seconds().any(|wait| wait > 80.0), "{drawn:?}");
}

#[test]
fn in_0_22_tasks_outlive_a_restart_of_their_agents_process() {
    let lost = |keys| {
        let keys = format!(
            "{keys}\njobs.j = {{ {SMALL} }}\n[[events]]\nat = 120\naction = 'fail_agent'\n\
             mode = 'disconnect'\ngroup = 'x'\nfor = 10"
        );
        run(300.0, TWO, &keys).number("tasks.lost")
    };
    assert_eq!([lost(LATER), lost("checkpoint = true")], [0.0; 2]);
    assert_eq!([lost(""), lost("version = '0.22'\ncheckpoint = false")], [1.0; 2]);
}

#[test]
fn a_task_of_the_revocable_tier_may_ask_for_more_than_an_agents_firm_resources() {
    let text = |tier| {
        let keys = format!(
            "{LATER}\nreceive_revocable_resources = true\n\
             jobs.j = {{ resources = 'cpus:4;mem:128', tier = '{tier}' }}"
        );
        scenario(60.0, "x.resources = 'cpus:1;mem:4096;cpus{REV}:8'", &keys)
    };
    assert_eq!(Trial::of(&text("revocable")).number("tasks.running"), 1.0);
    assert_eq!(problems_of(&text("revocable")), "");
    assert!(problems_of(&text("preemptible")).contains("fits on no agent"));
}

#[test]
fn who_is_replaced_depends_on_the_job_and_the_ending() {
    let launches =
        |job| run(1000.0, TWO, &format!("jobs.j = {{ {SMALL}, {job} }}")).launches().len();
    assert_eq!(launches("duration = 300"), 1);
    assert_eq!(launches("duration = 300, service = true"), 4);
    assert_eq!(launches("time_to_failure = 300"), 1);
    assert_eq!(launches("time_to_failure = 300, retries = 1"), 2);
    assert_eq!(launches("time_to_failure = 300, max_task_failures = 3"), 3);
    assert_eq!(launches("time_to_failure = 300, max_task_failures = -1"), 4);
}

#[test]
fn a_draining_host_sheds_its_tasks() {
    let keys = format!(
        "host_maintenance = [{{ at = 10, hosts = 'x-0', mode = 'draining' }}]\njobs.j = {{ {SMALL} }}"
    );
    assert_eq!(run(60.0, TWO, &keys).launches(), [(0.001, "x-0"), (10.001, "x-1")]);
}

#[test]
fn a_victim_that_will_not_die_is_lost_after_the_timeout() {
    let keys = format!(
        "{BARE}\npreemption_delay = 0\noffer_reservation_duration = '1h'\n\
         jobs.low = {{ resources = 'cpus:4', start_on = 'x-0', shutdown_time = '1h', kill_grace = '1h' }}\n\
         jobs.high = {{ at = 10, {SMALL}, production = true }}"
    );
    let lost = |until| {
        let trial = run(until, "x.resources = 'cpus:4;mem:1024'", &keys);
        (trial.counter("timed_out_tasks"), trial.number("tasks.lost"))
    };
    assert_eq!((lost(310.0), lost(310.001)), ((0.0, 0.0), (1.0, 1.0)));
}

#[test]
fn the_kill_of_a_cancelled_task_is_repeated_at_doubling_gaps() {
    let keys =
        format!("jobs.j = {{ {SMALL}, cancel_after = 10, shutdown_time = 40, kill_grace = 40 }}");
    // After 5, 15 and 35 s; in 0.22, after 15 s.
    assert_eq!(run(200.0, TWO, &keys).counter("task_kill_retries"), 3.0);
    assert_eq!(run(200.0, TWO, &format!("{LATER}\n{keys}")).counter("task_kill_retries"), 1.0);
}

#[test]
fn production_jobs_beyond_their_owners_quota_are_rejected() {
    let job = |name, at, keys| {
        format!("jobs.{name} = {{ at = {at}, tasks = 2, {SMALL}, duration = 10, {keys} }}\n")
    };
    let keys = [
        "quota.alice = 'cpus:2'\n".into(),
        job("exact", 0, "owner = 'alice', production = true"),
        job("beyond", 1, "owner = 'alice', production = true"),
        job("batch", 1, "owner = 'alice'"),
        job("other", 1, "production = true"),
        job("after", 100, "owner = 'alice', production = true"),
    ];
    let trial = run(300.0, TWO, &keys.concat());
    let finished =
        ["exact", "beyond", "batch", "other", "after"].map(|job| trial.tasks_of(job, "finished"));
    assert_eq!((finished, trial.number("jobs.rejected")), ([2.0, 0.0, 2.0, 2.0, 2.0], 1.0));
}

#[test]
fn an_updated_instance_waits_for_the_old_one_and_with_affinity_for_its_agent() {
    let host = |affinity| {
        let keys = format!(
            "{LATER}\noffer_order = 'CPU'\nenable_update_affinity = {affinity}\n\
             jobs.old = {{ resources = 'cpus:8;mem:4096', start_on = 'y-0', shutdown_time = 2 }}\n\
             jobs.new = {{ at = 10, {SMALL}, updates = 'old' }}"
        );
        let trial = run(60.0, &format!("{TWO}\ny.resources = 'cpus:8;mem:4096'"), &keys);
        let &(at, host) = trial.launches().last().unwrap();
        assert!(at > 12.0 && trial.number("jobs.cancelled") == 1.0);
        host.to_owned()
    };
    assert_eq!([host(false), host(true)], ["x-0", "y-0"]);
}
