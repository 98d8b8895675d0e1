//! What holds of every scenario, tried on seeded random ones.

use rayon::prelude::*;

use super::random::{Mix, random_scenario, random_scenario_of_any_model};
use super::{Line, Trial};
use crate::simulation::RunOptions;

fn seeds() -> u64 {
    crate::testing::seed_count(24)
}

/// Conservation and the master's audit are checked by `Trial` itself.
#[test]
fn nothing_is_held_twice_or_lost_and_all_work_ends_once_faults_stop() {
    let mut totals = [0.0; 4];
    for seed in 0..seeds() {
        let text = random_scenario(seed, Mix::EVERYTHING);
        let trial = Trial::of(&text);
        assert_eq!(trial.value("ended"), "last_job", "{}\n{text}", trial.outcome.warnings);
        let number = |path| trial.number(path);
        assert_eq!(
            number("jobs.submitted"),
            number("jobs.finished") + number("jobs.cancelled"),
            "{text}"
        );
        assert_eq!(
            number("tasks.submitted"),
            number("tasks.finished") + number("tasks.dropped"),
            "{text}"
        );
        for (total, path) in totals.iter_mut().zip([
            "tasks.lost",
            "tasks.preempted",
            "operator.conflicts",
            "offers.rescinded",
        ]) {
            *total += number(path);
        }
    }
    assert!(
        totals.iter().all(|&total| total > seeds() as f64 / 8.0),
        "the storms are too mild: {totals:?}"
    );
}

/// A seed factor of 25 makes it a thousand scenarios.
#[test]
fn all_work_that_fits_ends_under_every_model_policy_and_sorter() {
    let seeds = crate::testing::seed_count(40);
    let unfinished = (0..seeds).into_par_iter().filter_map(|seed| {
        let text = random_scenario_of_any_model(seed);
        let trial = Trial::unlogged(&text, RunOptions::default());
        let has_ended = trial.value("ended") == "last_job";
        (!has_ended).then(|| format!("seed {seed}: {}\n{text}", trial.outcome.warnings))
    });
    let unfinished: Vec<_> = unfinished.collect();
    assert!(unfinished.is_empty(), "{} of {seeds} are stuck; {}", unfinished.len(), unfinished[0]);
}

#[test]
fn repeats_and_skipping_idle_cycles_change_no_byte() {
    for seed in 0..seeds() / 2 {
        let text = match seed % 2 {
            0 => random_scenario(seed, Mix::EVERYTHING),
            _ => random_scenario_of_any_model(seed),
        };
        let [first, again, unskipped] = [false, false, true].map(|runs_idle_cycles| {
            let outcome =
                Trial::unlogged(&text, RunOptions { runs_idle_cycles, ..RunOptions::default() })
                    .outcome;
            (outcome.digest, outcome.summary.to_string(), format!("{:?}", outcome.tables))
        });
        assert!(first == again && first == unskipped, "{text}");
    }
}

#[test]
fn tenants_delay_an_owner_by_one_grace_at_most_and_each_eviction_has_its_beneficiary() {
    let mut evictions = 0.0;
    for seed in 0..seeds() {
        let slack = Some(["deferred", "strict"][seed as usize % 2]);
        let text = random_scenario(seed, Mix { storms: seed % 3 == 0, tenants: true, slack });
        let trial = Trial::of(&text);
        assert!(
            trial.value("owner_delay_seconds.max").as_f64().is_none_or(|delay| delay <= 5.0),
            "{text}"
        );
        let count = trial.value("preemptions.causes")["slack"].as_f64().unwrap_or(0.0);
        assert!(
            trial.number("preemptions.used") + trial.number("preemptions.wasted") <= count,
            "{text}"
        );
        evictions += count;
    }
    assert!(evictions > seeds() as f64 / 50.0, "only {evictions} evictions were tried");
}

#[test]
fn without_tenants_neither_slack_scheme_changes_an_offer_or_a_status() {
    for seed in 0..seeds() / 3 {
        let log = |slack| -> Vec<Line> {
            Trial::of(&random_scenario(
                seed,
                Mix { storms: true, tenants: false, slack: Some(slack) },
            ))
            .log
        };
        let off = log("off");
        assert!(off == log("deferred") && off == log("strict"), "seed {seed}");
    }
}

#[test]
fn another_framework_or_policy_leaves_a_workloads_draws_as_they_were() {
    let base = "duration = '1h'\ndrain = true\n[agents.node]\ncount = 3\nresources = 'cpus:8'\n[frameworks.f.jobs.j]\nresources = 'cpus:1'\n\
                every = { dist = 'exponential', mean = 20 }\nduration = { dist = 'lognormal', mean = 60, sd = 90 }\n";
    let work = |more: &str| {
        let trial = Trial::of(&format!("{base}{more}"));
        (
            trial.number("frameworks.f.jobs.submitted"),
            trial.number("frameworks.f.task_seconds.cpus"),
        )
    };
    assert_eq!(
        work(""),
        work(
            "[frameworks.a.jobs.j]\nresources = 'cpus:2'\nload = 0.5\nduration = { dist = 'exponential', mean = 9 }"
        )
    );
    assert_eq!(work(""), work("[allocator]\npolicy = 'psdsf'"));
}
