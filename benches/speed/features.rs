//! What each feature costs beside the plain run.

use crate::measure::Machine;
use crate::table;
use crate::whole::{Case, Comparison};

/// The jobs of the plain run.
const WORK: &str =
    "tasks = 20, resources = 'cpus:1;mem:2048', duration = { dist = 'exponential', mean = 300 }";

const RESERVE: &str = "agents.node.reserve={ batch-0 = 0.25 }";

const BORROWER: &str = "frameworks.tenant={ revocable = 'only', \
    jobs.work = { load = 0.1, tasks = 20, resources = 'cpus:1;mem:2048', duration = 300 } }";

const AURORA: [&str; 5] = [
    "agents.node.count=10000",
    "frameworks.batch.count=1",
    "frameworks.batch.kind=aurora",
    "frameworks.batch.jobs.work.load=0.1",
    "agents.node.resources=cpus:4;mem:16384;disk:10000",
];

fn cases() -> Vec<(&'static str, Case)> {
    let plain = Case::named("pack").with(["duration=1h"]);
    let quota = |index| {
        format!("roles.batch-{index}={{ guarantee = 'cpus:200;mem:409600', limit = 'cpus:1000' }}")
    };
    let nested = |index| {
        let role = format!("top{}/middle{}/leaf{index}", index % 2, index % 4);
        format!("frameworks.n{index}={{ role = '{role}', jobs.work = {{ load = 0.07, {WORK} }} }}")
    };
    let ports = [
        "agents.node.resources=cpus:4;mem:16384;ports:[31000-32000]",
        "frameworks.batch.jobs.work.resources=cpus:1;mem:2048;ports:2",
    ];
    let custom = [
        "agents.node.resources=cpus:4;mem:16384;gpus:4;licences:8",
        "frameworks.batch.jobs.work.resources=cpus:1;mem:2048;gpus:1;licences:1",
    ];
    let many = ["frameworks.batch.count=500", "frameworks.batch.jobs.work.load=0.0014"];
    vec![
        ("none", plain.clone()),
        ("quota", plain.with((0..10).map(quota))),
        ("reservations", plain.with([RESERVE])),
        ("slack", plain.with(["allocator.slack=strict", RESERVE, BORROWER])),
        ("ports", plain.with(ports)),
        ("GPUs and a custom resource", plain.with(custom)),
        ("minimums", plain.with(["frameworks.batch.min_allocatable=['cpus:0.01', 'mem:32']"])),
        ("nested roles", plain.with(["frameworks={}"]).with((0..10).map(nested))),
        ("network latency", plain.with(["latency.network=0.001"])),
        ("decision time", plain.with(["frameworks.batch.decision_time=0.001"])),
        ("the sorter `hdrf`", plain.with(["allocator.sorter=hdrf"])),
        ("the sorter `random`", plain.with(["allocator.sorter=random"])),
        ("500 frameworks", plain.with(many)),
        ("the policy `bestfit-drf`", plain.with(["allocator.policy=bestfit-drf"])),
        ("the policy `psdsf`", plain.with(["allocator.policy=psdsf"])),
        ("tables of tasks and jobs", plain.with(["output.tasks=true", "output.jobs=true"])),
        ("an Aurora that holds 10,000 offers", plain.with(AURORA)),
    ]
}

pub fn run(machine: &Machine) {
    let cases = cases();
    let (_, plain) = &cases[0];
    let row = |(name, case): &(&str, Case)| {
        let baseline = (!std::ptr::eq(case, plain)).then_some(plain);
        let Comparison { run, baseline, speed_up } =
            case.compare(baseline, machine.other_build.as_ref());
        let price = run.nanoseconds_an_offer();
        vec![
            name.to_string(),
            format!("{:.0}", run.offers_a_task()),
            format!("{price:.0}"),
            format!("{:.1}×", price / baseline.as_ref().unwrap_or(&run).nanoseconds_an_offer()),
            format!("{:.0}", run.a_second("tasks.finished")),
            speed_up,
        ]
    };
    table::print(
        &["feature", "offers a task", "ns an offer", "cost", "tasks a second", "speed-up"],
        &cases.iter().map(row).collect::<Vec<_>>(),
    );
}

pub fn explain(_: &Machine) {
    let pack = Case::named("pack");
    let crowd = Case::named("growth").with([
        "duration=120",
        "agents.node.count=100",
        "frameworks.f.count=500",
        "frameworks.f.jobs.j.tasks=20",
    ]);
    let cases = [
        ("the plain run", pack.with(["duration=1h"])),
        ("with slack", pack.with(["duration=10m", "allocator.slack=strict", RESERVE, BORROWER])),
        ("under `batch`", pack.with(["duration=3h", "scheduler=batch"])),
        ("500 frameworks that wait", crowd),
    ];
    let row = |(name, case): (&str, Case)| {
        vec![name.into(), format!("{:.1}×", case.seconds_to_explain() / case.run().cpu_seconds)]
    };
    table::print(&["run", "`explain` over `run`"], &cases.map(row));
}
