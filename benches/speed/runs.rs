//! Whole runs under Mesos: against Omega's simulator, and at the size of a cell.

use std::fmt::Write;

use crate::measure::Machine;
use crate::table;
use crate::whole::{Case, Comparison};

const OMEGA_CALIBRATION_SECONDS: f64 = 2.6;
const SUPPRESS: &str = "frameworks.batch.suppress=true";

pub fn omega(machine: &Machine) {
    let cases: [(&str, &[&str], f64); 3] = [
        ("1,000 agents, 24 h", &[], 91_000.0),
        ("10,000 agents, 6 h", &["agents.node.count=10000", "duration=6h"], 51_000.0),
        ("1,000 agents, 24 h, suppressing when idle", &[SUPPRESS], 91_000.0),
    ];
    let row = |(name, changes, recorded): (&str, &[&str], f64)| {
        let case = Case::named("pack").with(changes.iter().copied());
        let Comparison { run, speed_up, .. } = case.compare(None, machine.other_build.as_ref());
        let (ours, theirs) = (
            run.a_second("tasks.finished"),
            1.0 / machine.carry_over(1.0 / recorded, OMEGA_CALIBRATION_SECONDS),
        );
        vec![
            name.into(),
            format!("{:.0}", run.offers_a_task()),
            format!("{:.0}", run.nanoseconds_an_offer()),
            format!("{ours:.0}"),
            format!("{theirs:.0}"),
            format!("{:.2}×", ours / theirs),
            speed_up,
        ]
    };
    table::print(
        &["run", "offers a task", "ns an offer", "tasks a second", "Omega's", "speed", "speed-up"],
        &cases.map(row),
    );
}

/// 12,500 agents at 70% load, and a million tasks a day from 100 frameworks in 30 roles. Each role
/// has a quota, and half of each of 50 agents reserved.
fn cell_scenario() -> String {
    let mut text =
        "format = 1\nduration = '24h'\noutput = { tasks = false, jobs = false, figures = false }\n"
            .to_owned();
    let agent = "resources = 'cpus:4;mem:16384'";
    let _ = writeln!(text, "[agents.open]\ncount = 11000\n{agent}");
    for role in 0..30 {
        let _ = writeln!(text, "[agents.for-r{role}]\ncount = 50\n{agent}\nreserve.r{role} = 0.5");
        let _ = writeln!(
            text,
            "[roles.r{role}]\nguarantee = 'cpus:800;mem:1638400'\nlimit = 'cpus:2500'"
        );
    }
    for index in 0..100 {
        let _ = writeln!(text, "[frameworks.f{index}]\nrole = 'r{}'\nsuppress = true", index % 30);
        let _ = writeln!(
            text,
            "jobs.work = {{ load = 0.007, tasks = 20, resources = 'cpus:1;mem:2048', duration = {{ dist = 'exponential', mean = 3024 }} }}"
        );
    }
    text
}

pub fn cell(_: &Machine) {
    let scenario = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("cell.toml");
    std::fs::write(&scenario, cell_scenario()).expect("the scenario is written");
    let run = Case::at(scenario).run();
    let row = vec![
        "a day of 12,500 agents".into(),
        format!("{:.0}", run.figure("tasks.submitted")),
        format!("{:.0}", run.figure("offers.made") / 1e6),
        format!("{:.0}", run.nanoseconds_an_offer()),
        format!("{:.0}", run.mebibytes),
        format!("{:.0}×", run.a_second("simulated_seconds")),
    ];
    table::print(
        &["run", "tasks", "million offers", "ns an offer", "MiB", "against real time"],
        &[row],
    );
}
