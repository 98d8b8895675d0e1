//! Running scenarios through the public API.

use offersim::policy::{Contender, Pick, Policy, Round, Sorter};
use offersim::{Document, Registry, RunOptions, Scenario};

use crate::support::{QUEUE, Scratch};

#[expect(dead_code, reason = "its `main` is not called")]
#[path = "../../examples/scheduler.rs"]
mod example;

/// Each tenth of the cluster that moves closes the gap between the two shares by two tenths.
#[test]
fn the_example_scheduler_starts_a_latecomer_at_once() {
    for (margin, victims, longest_wait) in [("0", 5, 0.0), ("0.3", 3, 300.0)] {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/latecomer.toml");
        let mut document = Document::load(path).unwrap();
        document.set("scheduler", "preemptive-drf").unwrap();
        document.set("schedulers.preemptive-drf.margin", margin).unwrap();
        let scenario = Scenario::from_document(&document, &example::registry()).unwrap();
        let outcome = scenario.run(RunOptions::default().check(true)).unwrap();
        assert!(outcome.failed_checks.is_empty(), "{}", outcome.failed_checks);
        let summary = outcome.summary;
        assert_eq!(summary["frameworks"]["hog"]["tasks"]["preempted"], victims);
        assert_eq!(summary["frameworks"]["late"]["tasks"]["finished"], 5);
        assert_eq!(summary["frameworks"]["late"]["wait_seconds"]["max"], longest_wait);
    }
}

struct Quitter;

impl Policy for Quitter {
    fn pick(&mut self, round: &Round<'_>) -> Option<Pick> {
        round.abort("enough");
        None
    }
}

impl Sorter for Quitter {
    fn key(&self, contender: &Contender<'_>) -> f64 {
        contender.abort("enough");
        0.0
    }
}

#[test]
fn a_policy_or_a_sorter_can_stop_the_run() {
    let registry = Registry::default().policy("quitter", || Quitter);
    let registry = registry.sorter("quitter", || Quitter);
    let text = r#"format = 1
        agents.node.resources = "cpus:2"
        frameworks.f.count = 2
        frameworks.f.start = "7s"
        frameworks.f.jobs.j = { at = "7s", resources = "cpus:1", duration = "1s" }"#;
    for part in ["policy", "sorter"] {
        let mut document = Document::parse("test", text, ".").unwrap();
        let path = format!("allocator.{part}");
        document.set(&path, "quitter").unwrap();
        let scenario = Scenario::from_document(&document, &registry).unwrap();
        let problem = scenario.run(RunOptions::default()).unwrap_err();
        let expected = format!("the {part} stopped the run at 7 s: enough");
        assert_eq!(problem.message(), expected);
    }
}

#[test]
fn a_run_that_is_cancelled_at_its_end_leaves_nothing() {
    let scratch = Scratch::new();
    let path = scratch.write("queue.toml", QUEUE).path("queue.toml");
    let options = RunOptions::default().folder(scratch.path("o"));
    let options = options.watcher(|at| Some(at.now) != at.expected_end);
    let problem = Scenario::load(path).unwrap().run(options).unwrap_err();
    assert_eq!(problem.message(), "the run was cancelled at 600 s");
    assert_eq!(std::fs::read_dir(scratch.path(".")).unwrap().count(), 1);
}
