//! The ramp-up formulas of the Mesos paper, and the decision times of the Omega paper.

use rayon::prelude::*;

use crate::support::Summary;

#[track_caller]
fn assert_near(what: &str, found: f64, expected: f64, tolerance: f64) {
    println!("{what} is {found:.4} against {expected}");
    assert!((found / expected - 1.0).abs() <= tolerance, "{what} is {found}, not {expected}");
}

/// Means over 400 runs of a framework that is owed 50 slots, whose owner's tasks have this long left.
fn ramp_up<const N: usize>(left: &str, kind: &str, job: &str, paths: [&str; N]) -> [f64; N] {
    let measure = |seed| {
        let summary = Summary::of(&format!(
            "seed = {seed}\nagents.node = {{ count = 50, resources = 'cpus:1' }}\n\
             frameworks.owner = {{ suppress = true, jobs.j = {{ tasks = 50, resources = 'cpus:1', duration = {left} }} }}\n\
             frameworks.f = {{ kind = '{kind}', suppress = true, jobs.j = {{ at = '1ms', resources = 'cpus:1', {job} }} }}"
        ));
        paths.map(|path| summary.number(&format!("frameworks.f.{path}")))
    };
    let runs: Vec<_> = (1..=400).into_par_iter().map(measure).collect();
    std::array::from_fn(|index| runs.iter().map(|run| run[index]).sum::<f64>() / 400.0)
}

#[test]
#[ignore = "long; run it with --ignored"]
fn ramp_up_and_completion_follow_the_formulas() {
    // Tasks of a constant 100 s, caught at random phases, have a uniform time left.
    for (left, ramp, elastic, rigid, utilisation) in [
        ("{ dist = 'uniform', min = 0, max = 100 }", 98.0, 1050.0, 1098.0, 0.954),
        ("{ dist = 'exponential', mean = 100 }", 450.0, 1100.0, 1450.0, 0.741),
    ] {
        let [wait] = ramp_up(left, "pack", "tasks = 50", ["job_wait_seconds.mean"]);
        assert_near("elastic ramp-up", wait, ramp, 0.05);
        let [done] =
            ramp_up(left, "pack", "tasks = 2000, duration = 25", ["completion_seconds.mean"]);
        assert_near("elastic completion", done, elastic, 0.05);
        let paths =
            ["job_wait_seconds.mean", "completion_seconds.mean", "counters.hoarded_cpu_seconds"];
        let [wait, done, idle] = ramp_up(left, "gang", "tasks = 50, duration = 1000", paths);
        assert_near("rigid ramp-up", wait, ramp, 0.05);
        assert_near("rigid completion", done, rigid, 0.05);
        assert_near("rigid utilisation", 50_000.0 / (50_000.0 + idle), utilisation, 0.05);
    }
}

fn counter(summary: &Summary, name: &str) -> f64 {
    summary.number(&format!("frameworks.f.counters.{name}"))
}

/// Ten days of Omega's example workload, in a cell that is offered as one.
fn omega(batch: bool, service: Option<f64>) -> Summary {
    let jobs = |name, gap, tasks, length, seconds| {
        let [every, tasks, duration] =
            [gap, tasks, length].map(|mean| format!("{{ dist = 'exponential', mean = {mean} }}"));
        format!(
            "[frameworks.f.jobs.{name}]\nevery = {every}\ntasks = {tasks}\nduration = {duration}\n\
             duration_per = 'job'\nresources = 'cpus:1;mem:2048'\njob_decision_time = {seconds}\n"
        )
    };
    Summary::of(&format!(
        "duration = '10d'\nagents.cell.resources = 'cpus:40000;mem:163840000'\n\
         [frameworks.f]\nsuppress = true\nrefuse = 0\ntask_decision_time = '5ms'\n{}{}",
        if batch { jobs("batch", 10, 100, 100, 0.1) } else { String::new() },
        service.map(|seconds| jobs("service", 20, 10, 500, seconds)).unwrap_or_default(),
    ))
}

#[test]
#[ignore = "long; run it with --ignored"]
fn busyness_and_waits_follow_omegas_arithmetic() {
    let cases = [
        (0.1, 0.0076, 0.0679, 0.0336),
        (1.0, 0.0526, 0.1129, 0.0658),
        (10.0, 0.5026, 0.5629, 5.85),
    ];
    cases.into_par_iter().for_each(|(seconds, alone, both, wait)| {
        let service = omega(false, Some(seconds));
        assert_near("service busyness", counter(&service, "busyness"), alone, 0.03);
        assert_near("service demand", service.number("tasks.running_mean"), 263.0, 0.05);
        let one = omega(true, Some(seconds));
        assert_near("busyness for both", counter(&one, "busyness"), both, 0.03);
        assert_near(
            "batch busyness",
            counter(&one, "busyness") - counter(&service, "busyness"),
            0.0603,
            0.03,
        );
        assert_near(
            "batch demand",
            one.number("frameworks.f.kinds.batch.tasks.running_mean"),
            1005.0,
            0.05,
        );
        assert_near("wait for both", counter(&one, "decision_wait_seconds"), wait, 0.1);
    });
}
