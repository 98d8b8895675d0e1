//! Waits against queueing theory, each as the mean of ten runs of 200,000 tasks.

use rayon::prelude::*;

use crate::support::Summary;

const EXPONENTIAL: &str = "{ dist = 'exponential', mean = 100 }";

fn queue(
    servers: u32,
    rate: f64,
    service: &str,
    seed: u64,
    tasks: u32,
    warm_tasks: u32,
) -> Summary {
    let text = format!(
        "seed = {seed}\nwarmup = {}\nallocator.interval = 0.1\n[agents.node]\nresources = 'cpus:{servers}'\n\
         [frameworks.f]\nrefuse = 0\nsuppress = true\n[frameworks.f.jobs.j]\nresources = 'cpus:1'\ncount = {}\n\
         every = {{ dist = 'exponential', mean = {} }}\nduration = {service}",
        (f64::from(warm_tasks) / rate).round(),
        tasks + warm_tasks,
        1.0 / rate,
    );
    Summary::of(&text)
}

/// Each figure is a path, its true value and the relative tolerance.
fn check(servers: u32, rate: f64, service: &str, figures: &[(&str, f64, f64)]) {
    let measure = |seed| {
        let summary = queue(servers, rate, service, seed, 200_000, 10_000);
        figures.iter().map(|(path, ..)| summary.number(path)).collect::<Vec<_>>()
    };
    let runs: Vec<_> = (1..=10).into_par_iter().map(measure).collect();
    for (index, (path, expected, tolerance)) in figures.iter().enumerate() {
        let mean = runs.iter().map(|run| run[index]).sum::<f64>() / 10.0;
        println!("{servers} servers, {service}: {path} is {mean:.4} against {expected}");
        assert!(
            (mean / expected - 1.0).abs() <= *tolerance,
            "{path} is {mean}, not {expected}, with {servers} servers and {service}"
        );
    }
}

#[test]
#[ignore = "long; run it with --ignored"]
fn waits_follow_erlang_c() {
    for (servers, rate, wait, length, p95, tolerance) in [
        (1, 0.005, 100.0, 0.5, 460.5, 0.02),
        (2, 0.015, 128.571, 1.9286, 510.8, 0.03),
        (4, 0.03, 50.943, 1.5283, 232.1, 0.04),
        (10, 0.08, 20.459, 1.6367, 105.1, 0.07),
    ] {
        let load = rate * 100.0 / f64::from(servers);
        let figures = [
            ("wait_seconds.mean", wait, tolerance),
            ("tasks.pending_mean", length, tolerance),
            ("wait_seconds.p95", p95, 2.0 * tolerance),
            ("cluster.utilisation.cpus", load, 0.005 / load),
        ];
        check(servers, rate, EXPONENTIAL, &figures);
    }
}

#[test]
#[ignore = "long; run it with --ignored"]
fn waits_follow_pollaczek_and_khinchine() {
    for (service, wait, length) in [
        ("100", 116.667, 0.8167),
        ("{ dist = 'uniform', min = 0, max = 200 }", 155.556, 1.0889),
        (EXPONENTIAL, 233.333, 1.6333),
        ("{ dist = 'choice', values = [50, 550], weights = [9, 1] }", 379.167, 2.6542),
    ] {
        check(
            1,
            0.007,
            service,
            &[("wait_seconds.mean", wait, 0.03), ("tasks.pending_mean", length, 0.03)],
        );
    }
}

#[test]
fn littles_law_is_exact_in_a_run_that_starts_and_ends_empty() {
    for seed in 1..=10 {
        let summary = queue(4, 0.03, EXPONENTIAL, seed, 2000, 0);
        for prefix in ["", "frameworks.f."] {
            let number = |path| summary.number(&format!("{prefix}{path}"));
            let seconds = summary.number("simulated_seconds");
            let queued = number("tasks.pending_mean") * seconds;
            let present = queued + number("tasks.running_mean") * seconds;
            assert!((queued / (2000.0 * number("wait_seconds.mean")) - 1.0).abs() < 1e-9);
            assert!((present / (2000.0 * number("completion_seconds.mean")) - 1.0).abs() < 1e-9);
        }
    }
}
