//! Every model against every kind of trouble, alone and in company.

use rayon::prelude::*;

use super::Trial;
use crate::input::Document;
use crate::simulation::RunOptions;
use crate::{Registry, Scenario};

const WORKERS: [&str; 15] = [
    "kind = 'gang'",
    "kind = 'gang'\nbackfill = 'easy'\nhoard_timeout = 20",
    "kind = 'gang'\nhoard = 'daemons'\nhoard_timeout = 20",
    "kind = 'spark'\nmax_agent_failures = 999",
    "kind = 'spark'\nmax_agent_failures = 999\nexecutor_cores = 2\nsuppress = true\ndynamic.idle_timeout = 5",
    "kind = 'spark'\nmode = 'fine'",
    "kind = 'marathon'",
    "kind = 'marathon'\njobs.j.volume = 10",
    "kind = 'hadoop'",
    "kind = 'hadoop'\njobs.j.stages = [{}, { after = [], tasks = 2 }]",
    "kind = 'hama'\non_groom_loss = 'recover'\ndetection_delay = 5\njobs.j.supersteps = 3\njobs.j.checkpoint_every = 1",
    "kind = 'hama'\non_groom_loss = 'fail'\nreuse_grooms = true\nregistration_time = 1",
    "kind = 'fenzo'\nfitness = 'pack'\nlease_expiry = 10",
    "kind = 'balloon'",
    "kind = 'per-host'",
];

#[test]
fn every_model_runs_an_ordinary_job_with_only_its_kind_set() {
    for kind in ["gang", "spark", "marathon", "hadoop", "hama", "fenzo", "balloon", "per-host"] {
        let trial = |agent: &str, task: &str| {
            let job = format!("jobs.j = {{ tasks = 6, resources = '{task}', duration = 10 }}");
            super::run(3, agent, &format!("kind = '{kind}'\n{job}")).number("tasks.finished")
        };
        assert_eq!(trial("cpus:4;mem:8192", "cpus:1;mem:2048"), 6.0, "{kind}");
        assert_eq!(
            trial("cpus:4;mem:8192;gpus:2;ports:[1-9]", "cpus:0.5;gpus:1;ports:1"),
            6.0,
            "{kind}"
        );
        assert_eq!(trial("cpus:4;mem:8192", "cpus:1;disk:1"), 0.0, "{kind}");
    }
}

/// After a stormy ten minutes every job must end, and then nothing may be left in use. The audit
/// finds a lost offer also where a model holds offers by design.
fn weather(keys: &str, seed: u64) {
    let pick =
        |options: &[&'static str], salt: u64| options[(seed / salt) as usize % options.len()];
    let text = format!(
        "seed = {seed}\nduration = '1h'\nlatency = {{ {} }}\n{}\n\
         agents.node = {{ count = 5, resources = 'cpus:4;mem:8192;disk:1000;ports:[1-99]' }}\n\
         failures.agents = {{ between = {{ dist = 'exponential', mean = 300 }}, repair = {{ dist = 'exponential', mean = 60 }}, until = 600, mode = '{}' }}\n\
         failures.link = {{ framework = 'f', between = {{ dist = 'exponential', mean = 150 }}, repair = 7, until = 600 }}\n\
         events = [{{ at = 33, action = 'preempt', count = 2 }}, {{ at = 200, action = 'cancel_jobs', framework = 'f' }}, \
                   {{ at = 251, action = 'failover_framework', framework = 'f' }}, {{ at = 301, action = 'preempt' }}]\n\
         [frameworks.f]\n{keys}\n{}\n{}\njobs.j.every = 30\njobs.j.count = 15\njobs.j.tasks = 5\njobs.j.failure_probability = 0.03\n\
         jobs.j.resources = 'cpus:1;mem:512'\njobs.j.duration = {{ dist = 'uniform', min = 5, max = 40 }}",
        pick(&["", "network = 0.4, startup = 2"], 1),
        pick(&["", "master.offer_timeout = 15", "master.offer_timeout = 60"], 1),
        pick(&["crash", "silent"], 2),
        pick(&["", "failover_timeout = 60\ncapabilities = ['PARTITION_AWARE']"], 4),
        pick(&["", "", "decision_time = 0.3", "", "job_decision_time = 0.2"], 1),
    );
    let trial = Trial::unlogged(&text, RunOptions { check: true, ..Default::default() });
    let ended: f64 = ["finished", "failed", "cancelled"]
        .iter()
        .map(|how| trial.number(&format!("jobs.{how}")))
        .sum();
    assert_eq!(ended, 15.0, "{}\n{text}", trial.outcome.warnings);
    assert!(trial.number("jobs.finished") > 0.0, "{text}");
    assert_eq!(trial.number("frameworks.f.dominant_share.final"), 0.0, "{text}");
    let holds_by_design =
        keys.contains("fenzo") || text.contains("network") || text.contains("decision_time");
    assert!(holds_by_design || trial.number("frameworks.f.allocated_share.final") == 0.0, "{text}");
}

#[test]
fn every_model_survives_failures_and_leaks_nothing() {
    WORKERS.par_iter().for_each(|keys| (0..8).for_each(|seed| weather(keys, seed)));
}

#[test]
fn all_models_run_together_under_any_seed() {
    (2..=6).into_par_iter().for_each(|seed| {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/scenarios/all-models.toml");
        let mut document = Document::load(std::path::Path::new(path)).unwrap();
        document.set("seed", &seed.to_string()).unwrap();
        let scenario = Scenario::from_document(&document, &Registry::default()).unwrap();
        if let Err(fault) = Trial::conduct(&scenario, false, Default::default()) {
            panic!("seed {seed}: {fault}");
        }
    });
}
