//! How cost grows with ten times the work. Ten times the CPU is right, and a hundred is a cliff.

use crate::measure::Machine;
use crate::table;
use crate::whole::Case;

const SUBJECTS: [(&str, &[&str]); 17] = [
    ("`pack`", &[]),
    ("`pack`, deciding", &["frameworks.f.job_decision_time=0.01"]),
    ("`one-per-offer`", &["frameworks.f.kind=one-per-offer"]),
    ("`aurora`", &["frameworks.f.kind=aurora", "frameworks.f.implicit_constraints=false"]),
    ("`fenzo`", &["frameworks.f.kind=fenzo", "frameworks.f.fitness=pack"]),
    ("`gang`", &["frameworks.f.kind=gang", "frameworks.f.backfill=easy"]),
    ("`hadoop`", &["frameworks.f.kind=hadoop"]),
    ("`hama`", &["frameworks.f.kind=hama"]),
    ("`marathon`", &["frameworks.f.kind=marathon"]),
    ("`spark`", &["frameworks.f.kind=spark"]),
    ("`bestfit-drf`", &["allocator.policy=bestfit-drf"]),
    ("`psdsf`", &["allocator.policy=psdsf"]),
    ("`central`", &["scheduler=central"]),
    ("`shared-state`", &["scheduler=shared-state"]),
    ("`kubernetes`", &["scheduler=kubernetes"]),
    ("`batch`", &["scheduler=batch"]),
    ("`fair-share`", &["scheduler=fair-share"]),
];

/// The changes that make a workload of a size, which is 1 or 10.
type Workload = fn(u32) -> Vec<String>;

fn backlog(size: u32) -> Vec<String> {
    vec!["frameworks.f.jobs.j.every=0".into(), format!("frameworks.f.jobs.j.count={}", 500 * size)]
}

fn large_job(size: u32) -> Vec<String> {
    vec![
        "duration=300".into(),
        format!("agents.node.count={}", 200 * size),
        format!("frameworks.f.jobs.j.tasks={}", 1000 * size),
    ]
}

fn steady_load(size: u32) -> Vec<String> {
    vec![
        "duration=300".into(),
        format!("agents.node.count={}", 100 * size),
        "frameworks.f.jobs.j.load=0.7".into(),
        "frameworks.f.jobs.j.tasks=5".into(),
    ]
}

pub fn of_models(_: &Machine) {
    let row = |(name, changes): (&str, &[&str])| {
        let case = Case::named("growth").with(changes.iter().copied());
        let ratios = [backlog, large_job, steady_load].map(|workload: Workload| {
            let [small, large] = [1, 10].map(|size| case.with(workload(size)).run().cpu_seconds);
            format!("{:.0}×", large / small)
        });
        [name.into()].into_iter().chain(ratios).collect()
    };
    table::print(
        &["CPU at ten times the", "queued jobs", "tasks of a job", "agents"],
        &SUBJECTS.map(row),
    );
}

pub fn of_the_plain_run(_: &Machine) {
    let plain = Case::named("pack").with(["duration=2h"]);
    let base = plain.run();
    let frameworks = ["frameworks.batch.count=100", "frameworks.batch.jobs.work.load=0.007"];
    let cases = [
        ("the simulated time", plain.with(["duration=20h"])),
        ("the agents", plain.with(["agents.node.count=10000"])),
        ("the frameworks", plain.with(frameworks)),
    ];
    let row = |(name, case): (&str, Case)| {
        let run = case.run();
        let ratios = [
            run.cpu_seconds / base.cpu_seconds,
            run.nanoseconds_an_offer() / base.nanoseconds_an_offer(),
            run.mebibytes / base.mebibytes,
        ];
        [name.into()].into_iter().chain(ratios.map(|ratio| format!("{ratio:.1}×"))).collect()
    };
    table::print(&["ten times", "CPU", "CPU an offer", "memory"], &cases.map(row));
}
