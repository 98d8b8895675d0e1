//! Sorters and policies of the user's own: their settings, the time and the use so far.

use std::f64::consts::LN_2;
use std::sync::{Arc, Mutex};

use serde::Deserialize;

use super::trial::load;
use super::{Trial, problems_of, problems_with};
use crate::policy::{Contender, Pick, Policy, Round, Sorter};
use crate::simulation::RunOptions;
use crate::{Registry, Time};

/// Two frameworks that each have one task for the only cpu.
const RIVALS: &str = "agents.node.resources = 'cpus:1'
    frameworks.a.jobs.j = { resources = 'cpus:1', duration = 10 }
    frameworks.b.jobs.j = { resources = 'cpus:1', duration = 10 }";

/// Serves the framework of this name first.
#[derive(Clone, Deserialize)]
struct Favour {
    first: String,
}

impl Sorter for Favour {
    fn key(&self, contender: &Contender<'_>) -> f64 {
        f64::from(contender.name() != self.first)
    }
}

impl Policy for Favour {
    fn pick(&mut self, round: &Round<'_>) -> Option<Pick> {
        let claim = round.claims().min_by_key(|claim| claim.name() != self.first)?;
        Some(Pick::new(claim.framework(), round.hosts_for(claim).next()?.agent()))
    }
}

fn favouring() -> Registry {
    (Registry::default().sorter_with_settings("favour", Favour::clone))
        .sorter_with_settings("other", Favour::clone)
        .policy_with_settings("favour", Favour::clone)
}

#[test]
fn only_the_chosen_table_acts() {
    for (key, tables) in [("sorter", "sorters"), ("policy", "policies")] {
        for first in ["a", "b"] {
            let text = format!(
                "allocator.{key} = 'favour'\n{tables}.favour.first = '{first}'
                sorters.other.first = 'a'\n{RIVALS}"
            );
            assert_eq!(Trial::with(&text, &favouring()).times(first, "TASK_RUNNING"), [0.0]);
        }
    }
}

#[test]
fn faults_in_settings_are_named() {
    for (keys, fault) in [
        ("allocator.sorter = 'favour'", "`first`"),
        ("policies.favour = { first = 'a', frist = 'b' }", "frist"),
        ("sorters.favour.first = []", "sorters.favour.first"),
        ("sorters.favor.first = 'a'", "there is no sorter named `favor`"),
        ("sorters.drf.first = 'a'", "`first`"),
        ("policies.favour = 3", "a table"),
        ("allocator.use_half_life = 0", "the half-life is zero"),
    ] {
        let found = load(&format!("{keys}\n{RIVALS}"), &favouring()).err().unwrap_or_default();
        assert!(found.contains(fault), "{keys}: {found}");
    }
    let fading = format!("allocator.use_half_life = 5\n{RIVALS}");
    assert!(problems_of(&fading).contains("no built-in sorter reads the use so far"));
    assert_eq!(problems_with(&fading, &favouring()), "");
}

/// Notes the cpu seconds and the dominant use of the role `team` at 100 s.
struct Meter(Arc<Mutex<Option<(f64, f64)>>>);

impl Sorter for Meter {
    fn key(&self, contender: &Contender<'_>) -> f64 {
        if contender.name() == "team" && contender.now() == Time::from_micros(100_000_000) {
            *self.0.lock().unwrap() = Some((contender.used("cpus"), contender.dominant_use()));
        }
        0.0
    }
}

#[test]
fn the_use_so_far_is_the_integral_of_what_tasks_held() {
    // Sub-roles of `team` hold 2 cpus from 0 s to 50 s, and 1 cpu from 0 s on. With a half-life
    // of 50 s the integrals of 2^((t - 100) / 50) are 0.25 and 0.75 times 50 / ln 2.
    for (key, cpu_seconds) in [("", 200.0), ("use_half_life = 50", 1.25 * 50.0 / LN_2)] {
        let text = format!(
            "duration = 101\nagents.node = {{ count = 2, resources = 'cpus:4;mem:1000' }}
            frameworks.a = {{ role = 'team/a', refuse = 0, jobs.j = {{ resources = 'cpus:2;mem:1', duration = 50 }} }}
            frameworks.b = {{ role = 'team/b', refuse = 0, jobs.j.resources = 'cpus:1;mem:1' }}
            frameworks.c = {{ refuse = 0, start = 60, jobs.j = {{ resources = 'cpus:1', at = 100 }} }}
            [allocator]\nsorter = 'meter'\n{key}"
        );
        let seen = Arc::<Mutex<_>>::default();
        let shared = seen.clone();
        Trial::with(&text, &Registry::default().sorter("meter", move || Meter(shared.clone())));
        let (used, dominant) = seen.lock().unwrap().unwrap();
        assert!((used - cpu_seconds).abs() < 1e-9, "{used} for {cpu_seconds}");
        assert!((dominant - cpu_seconds / 8.0).abs() < 1e-9, "{dominant}");
    }
}

/// The least use goes first, but the order is reversed in every third minute.
struct LeastUsed;

impl Sorter for LeastUsed {
    fn key(&self, contender: &Contender<'_>) -> f64 {
        let is_reversed = contender.now().as_micros() / 60_000_000 % 3 == 2;
        if is_reversed { -contender.dominant_use() } else { contender.dominant_use() }
    }
}

#[test]
fn skipping_idle_cycles_changes_nothing_for_a_sorter_that_reads_time_and_use() {
    let registry = Registry::default().sorter("least-used", || LeastUsed);
    let events = |sorter: &str, runs_idle_cycles| {
        let text = format!(
            "duration = '20m'\nallocator = {{ sorter = '{sorter}', use_half_life = '3m' }}
            agents.node = {{ count = 2, resources = 'cpus:3' }}
            frameworks.a.jobs.j = {{ tasks = 99, resources = 'cpus:1', duration = 47.3 }}
            frameworks.b.jobs.j = {{ tasks = 99, resources = 'cpus:2', duration = 31.9, at = 200 }}"
        );
        let options = RunOptions { runs_idle_cycles, ..RunOptions::default() };
        Trial::conduct(&load(&text, &registry).unwrap(), true, options).unwrap().log
    };
    let skipping = events("least-used", false);
    assert!(skipping == events("least-used", true));
    assert!(skipping != events("drf", false));
}
