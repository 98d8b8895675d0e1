//! What holds under every scheduler, tried on seeded random scenarios.

use rayon::prelude::*;

use super::Trial;
use crate::simulation::RunOptions;
use crate::simulation::tests::random::{Mix, random_scenario, random_scenario_of_any_model};

/// Each kind, in the settings that place tasks differently.
pub const SCHEDULERS: [&str; 9] = [
    "kind = 'central', abandon = false",
    "kind = 'shared-state', abandon = false",
    "kind = 'shared-state', abandon = false, conflicts = 'coarse', transactions = 'all-or-nothing'",
    "kind = 'kubernetes'",
    "kind = 'kubernetes', strategy = 'most-allocated', max_pods = 3, decision_time = 0.1, grace_period = 2",
    "kind = 'batch'",
    "kind = 'batch', order = 'fair-tree', backfill = 'easy', period = 20, age_weight = 9000, size_weight = 9000",
    "kind = 'fair-share'",
    "kind = 'fair-share', fair_share_timeout = 3, min_share_timeout = 1, threshold = 1, wait_before_kill = 2, utilisation_threshold = 0.3",
];

pub fn under(scheduler: &str, text: &str) -> String {
    format!("scheduler = 's'\nschedulers.s = {{ {scheduler} }}\n{text}")
}

/// Conservation, the audit and the definitions of the figures are checked by `Trial` itself.
#[test]
fn all_work_that_fits_ends_and_repeats_to_the_byte() {
    (0..crate::testing::seed_count(12)).into_par_iter().for_each(|seed| {
        let base = match seed % 2 {
            0 => random_scenario(seed, Mix::EVERYTHING),
            _ => random_scenario_of_any_model(seed),
        };
        for scheduler in SCHEDULERS {
            let text = under(scheduler, &base);
            let [first, again] = [true, false].map(|check| {
                let trial = Trial::unlogged(&text, RunOptions { check, ..RunOptions::default() });
                assert_eq!(trial.value("ended"), "last_job", "{}\n{text}", trial.outcome.warnings);
                (trial.outcome.digest, trial.outcome.summary.to_string())
            });
            assert!(first == again, "{text}");
        }
    });
}

#[test]
fn a_seed_gives_the_same_jobs_under_every_scheduler() {
    let text = "duration = 600\ndrain = true\nagents.node = { count = 3, resources = 'cpus:8' }\n\
                [frameworks.f]\ncount = 2\n[frameworks.f.jobs.j]\nresources = 'cpus:1'\nevery = { dist = 'exponential', mean = 20 }\n\
                tasks = { dist = 'exponential', mean = 3 }\nduration = { dist = 'lognormal', mean = 20, sd = 30 }";
    let work = |scheduler| {
        let trial = Trial::unlogged(&under(scheduler, text), RunOptions::default());
        ["jobs.finished", "tasks.finished", "frameworks.f.task_seconds.cpus"]
            .map(|path| trial.number(path))
    };
    let under_mesos = work("kind = 'mesos'");
    SCHEDULERS.iter().for_each(|scheduler| assert_eq!(work(scheduler), under_mesos, "{scheduler}"));
}
