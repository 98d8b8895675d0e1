//! The schedulers without offers, against the recorded speeds of their peers.

use crate::measure::Machine;
use crate::table;
use crate::whole::Case;

/// The tasks a CPU second of the Omega authors' simulator, and the calibration beside them.
const OMEGA_CENTRAL: f64 = 440_000.0;
const OMEGA_SHARED: f64 = 330_000.0;
const OMEGA_CALIBRATION_SECONDS: f64 = 2.7;

/// The pods that kube-scheduler 1.34 binds in a CPU second, on 1,000 nodes and on 5,000.
const KUBERNETES_PODS_A_SECOND: f64 = 200.0;

pub fn run(machine: &Machine) {
    let omega = |scheduler: &str, recorded: f64| {
        let theirs = 1.0 / machine.carry_over(1.0 / recorded, OMEGA_CALIBRATION_SECONDS);
        (Case::named("omega").with([format!("scheduler={scheduler}")]), theirs)
    };
    let kubernetes = |nodes: u32| {
        let case = Case::named("pack").with(["scheduler=kubernetes", "duration=1h"]);
        (case.with([format!("agents.node.count={nodes}")]), KUBERNETES_PODS_A_SECOND)
    };
    let cases = [
        ("`central`, against Omega's simulator", omega("central", OMEGA_CENTRAL)),
        ("`shared-state`, against Omega's simulator", omega("shared-state", OMEGA_SHARED)),
        ("`kubernetes` on 1,000 nodes, against kube-scheduler", kubernetes(1000)),
        ("`kubernetes` on 5,000 nodes, against kube-scheduler", kubernetes(5000)),
    ];
    let row = |(name, (case, theirs)): (&str, (Case, f64))| {
        let ours = case.run().a_second("tasks.finished");
        vec![
            name.into(),
            format!("{ours:.0}"),
            format!("{theirs:.0}"),
            format!("{:.2}×", ours / theirs),
        ]
    };
    table::print(&["run", "tasks a second", "the peer's", "speed"], &cases.map(row));
}
