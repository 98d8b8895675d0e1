//! A large task that small ones overtake, against one that meets a full cluster.

use super::{explain, load};
use crate::explain::{Subject, Verdict};
use crate::scenario::Scenario;

/// The task of 4 cpus comes at 10 s, when one cpu is taken until 50 s.
const LARGE: &str = "agents.node.resources = 'cpus:4'
    frameworks.small = { suppress = true, refuse = 0, jobs.first = { resources = 'cpus:1', duration = 50 } }
    frameworks.large = { suppress = true, refuse = 0, jobs.j = { at = 10, resources = 'cpus:4', duration = 5 } }";

/// From 20 s on, tasks of 35 s come every 30 s, so that one could always run until 325 s.
fn overtaken(more: &str) -> Scenario {
    let later = "later = { at = 20, every = 30, count = 10, resources = 'cpus:1', duration = 35 }";
    load(&format!("{more}\n{}", LARGE.replace("jobs.first", &format!("jobs.{later}, jobs.first"))))
}

fn verdict_on_job(scenario: &Scenario) -> Verdict {
    let subject = Subject { job: Some("1".into()), ..Subject::default() };
    let mut explanation = explain(scenario, &subject, &mut |_| true).unwrap();
    explanation.try_hints(scenario, &subject, &mut |_| true).unwrap();
    explanation.verdicts.remove(0)
}

fn causes(verdict: &Verdict) -> Vec<(&str, f64)> {
    verdict.findings.iter().map(|finding| (finding.cause, finding.seconds())).collect()
}

#[test]
fn a_task_is_overtaken_once_only_later_ones_are_in_its_way() {
    assert_eq!(causes(&verdict_on_job(&load(LARGE))), [("cluster_full", 40.0)]);
    // Under Mesos `small` is offered the agent only when it is empty and the shares tie. Its tasks
    // then run from 50 s in eight rounds of 35 s, until 330 s.
    for (scheduler, seconds) in [("", 280.0), ("scheduler = 'kubernetes'", 275.0)] {
        let verdict = verdict_on_job(&overtaken(scheduler));
        assert_eq!(causes(&verdict)[..2], [("overtaken", seconds), ("cluster_full", 40.0)]);
        assert_eq!(verdict.findings[0].culprits[0].0, "small");
    }
}

#[test]
fn each_hint_for_one_job_shortens_its_wait_by_what_it_says() {
    let scenario = overtaken("");
    let verdict = verdict_on_job(&scenario);
    let remedies = &verdict.findings[0].remedies;
    // In order of arrival it starts as the first task ends.
    assert_eq!(remedies[0].tried_task_seconds, Some(40.0));
    for remedy in remedies {
        let mut document = scenario.document.clone();
        document.assign_all(&remedy.set).unwrap();
        let changed = Scenario::from_document(&document, &scenario.registry).unwrap();
        let summary = changed.run(Default::default()).unwrap().summary;
        let wait = summary["frameworks"]["large"]["wait_seconds"]["max"].as_f64();
        assert!(wait == remedy.tried_task_seconds && wait < Some(315.0), "{remedy:?}");
    }
}

#[test]
fn a_hint_that_does_not_help_the_job_is_dropped() {
    // A limit on `small` does not end the task that is in the way.
    let scenario = load(LARGE);
    let untried = super::verdict(&scenario, "large");
    let is_limit = |verdict: &Verdict| verdict.findings[0].remedies[0].text.starts_with("limit");
    assert!(is_limit(&untried) && !is_limit(&verdict_on_job(&scenario)));
}
