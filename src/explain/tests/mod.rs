//! Causes against worked cases, their sums on random scenarios, and the known problems of Mesos.

mod causes;
mod hints;
mod known_problems;
mod overtaking;
mod sums;
mod views;

use super::{Explanation, Subject, Verdict, explain};
use crate::input::Document;
use crate::registry::Registry;
use crate::scenario::Scenario;

#[track_caller]
fn load(text: &str) -> Scenario {
    let document = Document::parse("test.toml", &format!("format = 1\n{text}"), ".");
    document
        .and_then(|document| Scenario::from_document(&document, &Registry::default()))
        .unwrap_or_else(|problems| panic!("{problems}\n{text}"))
}

fn explain_all(scenario: &Scenario) -> Explanation {
    explain(scenario, &Subject::default(), &mut |_| true).unwrap()
}

#[track_caller]
fn verdict(scenario: &Scenario, framework: &str) -> Verdict {
    let mut verdicts = explain_all(scenario).verdicts.into_iter();
    verdicts.find(|verdict| verdict.framework == framework).unwrap()
}
