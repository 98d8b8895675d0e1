//! The allocator on the recorded workloads, against the CPU time that real Mesos needed.
//!
//! Both times include setting up, and leave out reading JSON, sorting and hashing offers, and
//! working out what is left of them. Every digest is checked on every run.

use std::path::Path;
use std::time::Duration;

use cpu_time::ThreadTime;
use offersim::internals::{Stopwatch, Transcript};
use serde::Deserialize;

use crate::measure::{Machine, least, shell_cpu_seconds};
use crate::table;

const RUNS: usize = 15;

#[derive(Deserialize)]
struct Baseline {
    workload: String,
    offers: usize,
    mesos_cpu_seconds: f64,
    calibration_cpu_seconds: f64,
}

struct Watch {
    since: ThreadTime,
    total: Duration,
}

impl Stopwatch for Watch {
    fn pause(&mut self) {
        self.total += self.since.elapsed();
    }

    fn resume(&mut self) {
        self.since = ThreadTime::now();
    }
}

pub fn run(machine: &Machine) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/transcripts/bench");
    let mut baselines =
        csv::Reader::from_path(folder.join("baseline.csv")).expect("the baseline is there");
    let (mut rows, mut ratios) = (Vec::new(), Vec::new());
    for baseline in baselines.deserialize() {
        let baseline: Baseline = baseline.expect("the baseline has its columns");
        let path = folder.join(format!("{}.jsonl.gz", baseline.workload));
        let mesos =
            machine.carry_over(baseline.mesos_cpu_seconds, baseline.calibration_cpu_seconds);
        let (ours, process) = (allocator_seconds(&path, baseline.offers), process_seconds(&path));
        ratios.push([mesos / ours, mesos / process]);
        rows.push(vec![
            baseline.workload,
            format!("{mesos:.1}"),
            format!("{:.1}", ours * 1e3),
            format!("{:.0}", ours * 1e9 / baseline.offers as f64),
            format!("{:.0}×", mesos / ours),
            format!("{:.0}×", mesos / process),
        ]);
    }
    let mean = |column: usize| {
        let logarithms: f64 = ratios.iter().map(|ratio| libm::log(ratio[column])).sum();
        format!("{:.0}×", libm::exp(logarithms / ratios.len() as f64))
    };
    rows.push(["geometric mean", "", "", "", &mean(0), &mean(1)].map(String::from).into());
    table::print(
        &["workload", "Mesos, s", "offersim, ms", "ns an offer", "speed", "whole `verify`"],
        &rows,
    );
}

fn allocator_seconds(path: &Path, offers: usize) -> f64 {
    let transcript = Transcript::read(path).expect("the workload is sound");
    least(RUNS, || {
        let mut watch = Watch { since: ThreadTime::now(), total: Duration::ZERO };
        let verdict = transcript.replay(&mut watch).expect("the workload is consistent");
        watch.pause();
        assert_eq!((verdict.difference, verdict.offers), (None, offers));
        watch.total.as_secs_f64()
    })
}

fn process_seconds(path: &Path) -> f64 {
    let script = vec![r#""$1" verify "$2""#; RUNS].join("; ");
    shell_cpu_seconds(&script, &[env!("CARGO_BIN_EXE_offersim"), &path.to_string_lossy()])
        / RUNS as f64
}
