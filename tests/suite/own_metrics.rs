//! A user's metric: what it is told, and sweeps that have one.

use offersim::metric::{AttemptRecord, JobRecord, Metric, RunRecord};
use offersim::{Document, Registry, RunOptions, Scenario, Sweep, SweepOptions};

use crate::support::{QUEUE, Scratch};

/// The cpu-seconds of all attempts, each of which lasts until the end if it has none.
#[derive(Default)]
struct CpuSeconds {
    ended: f64,
    running: Vec<(f64, f64)>,
}

impl Metric for CpuSeconds {
    fn attempt(&mut self, attempt: &AttemptRecord<'_>) {
        let Some(started) = attempt.started else { return };
        let cpus = attempt.resources.scalar("cpus").to_f64();
        match attempt.ended {
            Some(ended) => self.ended += cpus * (ended - started).as_secs_f64(),
            None => self.running.push((cpus, started.as_secs_f64())),
        }
    }

    fn value(&self, run: &RunRecord<'_>) -> Option<f64> {
        let rest = self.running.iter().map(|(cpus, since)| cpus * (run.end.as_secs_f64() - since));
        Some(self.ended + rest.sum::<f64>())
    }
}

/// The part of the jobs that did not end.
#[derive(Default)]
struct Unended(u32, u32);

impl Metric for Unended {
    fn job(&mut self, job: &JobRecord<'_>) {
        assert_eq!((job.framework, job.role, job.kind), ("f", "f", "j"));
        (self.0, self.1) = (self.0 + u32::from(job.ended.is_none()), self.1 + 1);
    }

    fn value(&self, _: &RunRecord<'_>) -> Option<f64> {
        Some(f64::from(self.0) / f64::from(self.1))
    }
}

fn registry() -> Registry {
    Registry::default().metric("cpu", CpuSeconds::default).metric("unended", Unended::default)
}

/// Two cpus run the tasks of 40 s of five jobs: by 100 s four have finished, and one has run 20 s.
#[test]
fn a_metric_is_told_of_all_work_and_can_be_expected() {
    let text = "format = 1\nduration = 100\nagents.a.resources = 'cpus:4'\nframeworks.f.refuse = 0
        frameworks.f.jobs.j = { count = 5, every = 0, resources = 'cpus:2', duration = 40 }
        expect = [{ metric = 'custom.cpu', equals = 360 }, { metric = 'custom.unended', max = 0.1 }]";
    let mut document = Document::parse("s", text, "").unwrap();
    let run = |document: &Document| {
        Scenario::from_document(document, &registry()).unwrap().run(RunOptions::default()).unwrap()
    };
    let outcome = run(&document);
    assert_eq!(outcome.summary["custom"], serde_json::json!({ "cpu": 360.0, "unended": 0.2 }));
    assert_eq!(outcome.failed_expectations.iter().count(), 1);
    document.set("frameworks.f.jobs.j.at", "200").unwrap();
    assert!(run(&document).summary["custom"]["unended"].is_null());
    document.set("expect.0.metric", "custom.cpus").unwrap();
    let problems = Scenario::from_document(&document, &registry()).err().unwrap();
    assert!(problems.to_string().contains("did you mean `custom.cpu`?"), "{problems}");
}

#[test]
fn a_sweep_with_a_metric_resumes_shards_and_repeats_to_the_byte() {
    let (scratch, own, plain) = (Scratch::new(), registry(), Registry::default());
    let document = Document::parse("s", QUEUE, "").unwrap();
    let mut options = SweepOptions::default();
    options.vary.push("allocator.interval=1s,20s".into());
    (options.seeds, options.models_version) = (Some(3), Some("1".into()));
    let plan = |registry, jobs: usize| {
        Sweep::new(&document, &options, registry, jobs.try_into().ok()).unwrap()
    };
    let (alone, parallel) = (plan(&own, 1), plan(&own, 3));
    alone.run(scratch.path("whole"), None, &|_| true).unwrap();
    parallel.run(scratch.path("again"), None, &|_| true).unwrap();
    for shard in ["2/2", "1/2"] {
        parallel.run(scratch.path("shards"), shard.parse().ok(), &|_| true).unwrap();
    }
    // The runs that were stored without the metric must not stand in for those with it.
    plan(&plain, 1).run(scratch.path("resumed"), None, &|_| true).unwrap();
    assert!(alone.run(scratch.path("resumed"), None, &|runs| runs.done < 2).is_err());
    assert_eq!(parallel.run(scratch.path("resumed"), None, &|_| true).unwrap().ran, 4);

    assert!(scratch.read("whole/cells.csv").contains("\n20s,custom.cpu,3,"));
    for folder in ["again", "shards", "resumed"] {
        for file in ["runs.csv", "cells.csv", "sweep.json", "scenario.toml"] {
            let [wanted, found] = ["whole", folder].map(|it| scratch.read(&format!("{it}/{file}")));
            assert!(wanted == found, "{folder}/{file}");
        }
    }
    let sides = "whole --a allocator.interval=1s --b allocator.interval=20s --json";
    let compared = scratch.run_line(&format!("compare {sides}")).succeeds().json();
    assert_eq!(compared["metrics"]["custom.cpu"]["n"], 3);
    scratch.run_line("reproduce shards").succeeds();
}
