//! `central` and `shared-state` against the figures of the Omega authors' simulator.
//!
//! Its schedulers ran unchanged on 20 seeds of each set-up. A mean of five runs of ours must lie
//! within two standard deviations of one of its runs.

use rayon::prelude::*;

use crate::support::Summary;

const FIGURES: [&str; 4] = ["conflict_fraction", "busyness", "decision_wait_seconds", "placed"];

/// The set-up, the mode, the jobs, and the mean and deviation of each figure.
const REFERENCE: &str = "
    A1  central               batch    0       0       0.1008  0.0012  0.01491 0.00055 0.2170 0.0013
    A1  central               service  0       0       0.00752 0.00028 0.0151  0.0019  0.1675 0.0025
    A1  fine/incremental      batch    0.00104 0.00035 0.1009  0.0012  0.01407 0.00057 0.2173 0.0013
    A1  fine/incremental      service  0.0082  0.0028  0.00756 0.00028 0.00066 0.00036 0.1621 0.0043
    A2  central               batch    0       0       0.1008  0.0012  0.991   0.058   1.193  0.058
    A2  central               service  0       0       0.2492  0.0087  1.00    0.13    6.05   0.13
    A2  fine/incremental      batch    0.00100 0.00040 0.1009  0.0013  0.01407 0.00057 0.2173 0.0015
    A2  fine/incremental      service  0.161   0.015   0.289   0.011   1.08    0.15    7.40   0.24
    A2  coarse/incremental    batch    0.00275 0.00062 0.1010  0.0012  0.01408 0.00056 0.2192 0.0012
    A2  coarse/incremental    service  0.384   0.022   0.344   0.014   1.47    0.23    9.72   0.47
    A2  fine/all-or-nothing   batch    0.00109 0.00034 0.1010  0.0013  0.01413 0.00057 0.2177 0.0014
    A2  fine/all-or-nothing   service  0.225   0.028   0.306   0.014   1.23    0.23    8.16   0.55
    A2  coarse/all-or-nothing batch    0.00362 0.00038 0.1014  0.0013  0.01423 0.00057 0.2212 0.0014
    A2  coarse/all-or-nothing service  0.708   0.050   0.427   0.021   2.37    0.44    14.3   1.2
    B1  central               batch    0       0       0.9040  0.0087  2.19    0.44    2.64   0.44
    B4  fine/incremental      batch    0.0696  0.0047  0.2400  0.0026  0.0719  0.0019  0.6276 0.0085
    B4  coarse/incremental    batch    0.1425  0.0056  0.2549  0.0029  0.0773  0.0020  0.7419 0.0096
    B4  fine/all-or-nothing   batch    0.0794  0.0056  0.2460  0.0031  0.0758  0.0022  0.654  0.010
    B4  coarse/all-or-nothing batch    0.245   0.015   0.2880  0.0056  0.0961  0.0030  0.944  0.028
    B16 fine/incremental      batch    0.0812  0.0041  0.06054 0.00061 0.01469 0.00047 0.5823 0.0061
    C   central               batch    0       0       0.099   0.017   0.026   0.018   1.09   0.54
    C   fine/incremental      batch    0.057   0.027   0.055   0.012   0.0063  0.0038  1.04   0.48
    C   coarse/all-or-nothing batch    0.058   0.025   0.054   0.011   0.0057  0.0035  0.95   0.43";

/// Copies of a stream with these means of gap, tasks and duration, and this time for a job.
fn stream(name: &str, copies: u32, [gap, tasks, duration, time]: [f64; 4]) -> String {
    let exponential = |mean| format!("{{ dist = 'exponential', mean = {mean} }}");
    let [gap, tasks, duration] = [gap, tasks, duration].map(exponential);
    format!(
        "[frameworks.{name}]\ncount = {copies}\njob_decision_time = {time}\ntask_decision_time = 0.005\n\
         jobs.j = {{ every = {gap}, tasks = {tasks}, duration = {duration}, duration_per = 'job', resources = 'cpus:1;mem:2048' }}\n"
    )
}

fn scenario(setup: &str, mode: &str, seed: u64) -> String {
    let with_service = |time| {
        stream("batch", 1, [2.0, 20.0, 200.0, 0.1])
            + &stream("service", 1, [20.0, 10.0, 500.0, time])
    };
    let (agents, hours, streams) = match setup {
        "A1" => (1000, 6, with_service(0.1)),
        "A2" => (1000, 6, with_service(5.0)),
        "C" => (100, 6, stream("batch", 2, [4.0, 5.0, 110.0, 0.1])),
        _ => {
            let copies: u32 = setup[1..].parse().unwrap();
            (500, 2, stream("batch", copies, [f64::from(copies) * 0.5, 10.0, 60.0, 0.4]))
        }
    };
    let scheduler =
        mode.split_once('/').map_or("kind = 'central'".into(), |(conflicts, transactions)| {
            format!(
                "kind = 'shared-state', conflicts = '{conflicts}', transactions = '{transactions}'"
            )
        });
    format!(
        "seed = {seed}\nduration = '{hours}h'\nscheduler = 's'\nschedulers.s = {{ {scheduler} }}\n\
         agents.node = {{ count = {agents}, resources = 'cpus:4;mem:16384' }}\n{streams}"
    )
}

#[test]
#[ignore = "long; run it with --ignored"]
fn a_mean_of_five_runs_meets_every_figure_of_omegas_simulator() {
    let rows: Vec<Vec<_>> =
        REFERENCE.lines().skip(1).map(|row| row.split_whitespace().collect()).collect();
    let (mut misses, mut worst) = (Vec::new(), 0.0_f64);
    for rows in rows.chunk_by(|one, other| one[..2] == other[..2]) {
        let run = |seed| Summary::of(&scenario(rows[0][0], rows[0][1], seed));
        let summaries: Vec<_> = (1..=5_u64).into_par_iter().map(run).collect();
        for row in rows {
            for (figure, reference) in FIGURES.into_iter().zip(row[3..].chunks(2)) {
                let path = match figure {
                    "placed" => format!("frameworks.{}.job_wait_seconds.mean", row[2]),
                    _ => format!("frameworks.{}.counters.{figure}", row[2]),
                };
                let ours = summaries.iter().map(|summary| summary.number(&path)).sum::<f64>() / 5.0;
                let [mean, deviation] = [0, 1].map(|at| reference[at].parse::<f64>().unwrap());
                worst = worst.max((ours - mean).abs() / deviation);
                if (ours - mean).abs() > 2.0 * deviation {
                    misses.push(format!(
                        "{:?} {figure}: {ours}, not {mean} ± {deviation}",
                        &row[..3]
                    ));
                }
            }
        }
    }
    println!("the largest distance is {worst:.2} deviations");
    assert!(misses.is_empty(), "{}", misses.join("\n"));
}
