//! Offers that are counted and never built. A checked run builds them all, and is the reference.

use std::fmt::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::Trial;
use super::random::{Mix, random_scenario};
use super::trial::load;
use crate::Registry;
use crate::engine::Stream;
use crate::framework::{Context, Framework, NoSettings, Offer, Plan};
use crate::simulation::RunOptions;

fn pick<'a>(draws: &mut Stream, choices: &[&'a str]) -> &'a str {
    choices[draws.below(choices.len() as u64) as usize]
}

/// Suppressing frameworks on agents that quota, reservations and capabilities cut up.
fn mixed_cluster(seed: u64) -> String {
    let draws = &mut Stream::new(seed, &["deferral"]);
    let mut text = format!(
        "seed = {seed}\nduration = 200\nallocator.sorter = '{}'
        agents.open = {{ count = {}, resources = 'cpus:4;mem:4096' }}
        agents.owned = {{ count = 3, resources = 'cpus:4;mem:4096', reserve.a = 0.5 }}
        agents.special = {{ count = 2, resources = 'cpus:2;mem:1024;{}' }}\n",
        pick(draws, &["drf", "drf", "random"]),
        2 + draws.below(30),
        pick(draws, &["gpus:1", "licences:3", "ports:[1-9]"]),
    );
    for role in ["a", "b", "c"] {
        let quota = pick(
            draws,
            &[
                "",
                "limit = 'cpus:9.5'",
                "limit = 'cpus:12;mem:9000'",
                "guarantee = 'cpus:6;mem:4000'",
            ],
        );
        let own = pick(draws, &["", "", "refuse = 0", "min_allocatable = ['cpus:3']"]);
        let (kind, tasks) = (pick(draws, &["pack", "one-per-offer"]), 1 + draws.below(12));
        writeln!(
            text,
            "[roles.{role}]\n{quota}
            [frameworks.{role}]\nrole = '{role}'\nkind = '{kind}'\nsuppress = true\n{own}
            [frameworks.{role}.jobs.j]\ntasks = {tasks}\nresources = 'cpus:1;mem:300'
            every = {{ dist = 'exponential', mean = 15 }}
            duration = {{ dist = 'exponential', mean = 10 }}"
        )
        .unwrap();
    }
    text
}

#[test]
fn counting_declined_offers_changes_no_byte() {
    for seed in 0..crate::testing::seed_count(32) {
        let text = match seed % 4 {
            0 => random_scenario(seed, Mix { storms: true, tenants: false, slack: Some("off") }),
            _ => mixed_cluster(seed),
        };
        let [counted, built] = [false, true].map(|check| {
            let outcome =
                Trial::unlogged(&text, RunOptions { check, ..RunOptions::default() }).outcome;
            (outcome.digest, outcome.summary.to_string())
        });
        assert!(counted == built, "{text}");
    }
}

/// Launches one task on each offer, and counts the offers that it sees.
struct Counting(Arc<AtomicU64>);

impl Framework for Counting {
    fn offers(&mut self, context: &mut Context<'_>, offers: &[Offer]) {
        self.0.fetch_add(offers.len() as u64, Ordering::Relaxed);
        for offer in offers {
            let mut plan = Plan::new(offer);
            context.place_next(&mut plan);
            context.submit(plan);
        }
    }

    fn takes_offers_in_parts(&self) -> bool {
        true
    }
}

#[test]
fn a_job_of_one_task_is_offered_every_agent_and_sees_few() {
    let seen = Arc::new(AtomicU64::new(0));
    let shared = seen.clone();
    let registry =
        Registry::default().framework("counting", move |_: &NoSettings| Counting(shared.clone()));
    let text = "agents.node = { count = 500, resources = 'cpus:1' }
        frameworks.f.kind = 'counting'
        frameworks.f.suppress = true
        frameworks.f.jobs.j = { resources = 'cpus:1', duration = 10 }";
    let trial = Trial::conduct(&load(text, &registry).unwrap(), false, RunOptions::default());
    let trial = trial.unwrap();
    let counts = ["made", "accepted", "declined"].map(|key| trial.number(&format!("offers.{key}")));
    assert_eq!(counts, [500.0, 1.0, 499.0]);
    assert!(seen.load(Ordering::Relaxed) < 100);
}
