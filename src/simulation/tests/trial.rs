//! Runs a scenario for a test, and keeps what the test may want to look at.

use std::cell::RefCell;
use std::rc::Rc;

use serde_json::Value;

use super::definitions::{Recount, broken_definitions};
use crate::checks::Conservation;
use crate::engine::Time;
use crate::input::Document;
use crate::metrics::lookup;
use crate::record::{Catalog, Observer, Record};
use crate::registry::Registry;
use crate::scenario::Scenario;
use crate::simulation::{Outcome, RunOptions, run};

/// A line of the event log.
#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    pub at: f64,
    pub event: &'static str,
    pub framework: String,
    pub agent: String,
    pub resources: String,
    pub state: &'static str,
    pub reason: &'static str,
    pub message: String,
}

pub struct Trial {
    pub outcome: Outcome,
    pub log: Vec<Line>,
}

struct Witness {
    catalog: Catalog,
    conservation: Conservation,
    recount: Recount,
    log: Option<Vec<Line>>,
}

impl Observer for Witness {
    fn observe(&mut self, now: Time, record: &Record<'_>) {
        self.conservation.observe(now, record);
        self.recount.observe(now, record);
        if let (Record::Detail(detail), Some(log)) = (record, &mut self.log) {
            let detail = detail.log_line();
            log.push(Line {
                at: now.as_secs_f64(),
                event: detail.event,
                framework: detail
                    .framework
                    .map(|id| self.catalog.frameworks[id.index()].name.clone())
                    .unwrap_or_default(),
                agent: detail
                    .agent
                    .map(|id| self.catalog.agents[id.index()].name.clone())
                    .unwrap_or_default(),
                resources: detail.resources.map(ToString::to_string).unwrap_or_default(),
                state: detail.state,
                reason: detail.reason,
                message: detail.message.into(),
            });
        }
    }

    fn wants_detail(&self) -> bool {
        self.log.is_some()
    }
}

pub fn load(text: &str, registry: &Registry) -> Result<Scenario, String> {
    let document = Document::parse("test.toml", &format!("format = 1\n{text}"), ".")
        .map_err(|problems| problems.to_string())?;
    Scenario::from_document(&document, registry).map_err(|problems| problems.to_string())
}

/// The errors of a scenario that does not load or run, or else its warnings.
pub fn problems_of(text: &str) -> String {
    problems_with(text, &Registry::default())
}

pub fn problems_with(text: &str, registry: &Registry) -> String {
    let outcome = load(text, registry).and_then(|scenario| {
        let outcome =
            run(&scenario, RunOptions::default()).map_err(|problem| problem.to_string())?;
        Ok(format!("{}{}", scenario.warnings(), outcome.warnings))
    });
    outcome.unwrap_or_else(|errors| errors)
}

impl Trial {
    /// Runs a scenario, written without its `format`. Its `[[expect]]` tables must hold.
    #[track_caller]
    pub fn of(text: &str) -> Self {
        Self::with(text, &Registry::default())
    }

    #[track_caller]
    pub fn with(text: &str, registry: &Registry) -> Self {
        let trial = load(text, registry)
            .and_then(|scenario| Self::conduct(&scenario, true, RunOptions::default()));
        trial.unwrap_or_else(|fault| panic!("{fault}\n{text}"))
    }

    /// The same without an event log or an audit, for long runs.
    #[track_caller]
    pub fn unlogged(text: &str, options: RunOptions<'_>) -> Self {
        let trial = load(text, &Registry::default())
            .and_then(|scenario| Self::conduct(&scenario, false, options));
        trial.unwrap_or_else(|fault| panic!("{fault}\n{text}"))
    }

    pub fn conduct(
        scenario: &Scenario,
        keeps_log: bool,
        options: RunOptions<'_>,
    ) -> Result<Self, String> {
        let conservation = Conservation::new(scenario.catalog.clone());
        let witness = Rc::new(RefCell::new(Witness {
            catalog: (*scenario.catalog).clone(),
            conservation,
            recount: Recount::new(scenario),
            log: keeps_log.then(Vec::new),
        }));
        let outcome = run(
            scenario,
            RunOptions {
                observer: Some(witness.clone()),
                check: keeps_log || options.check,
                ..options
            },
        )
        .map_err(|problem| problem.to_string())?;
        let mut witness = witness.borrow_mut();
        let broken = broken_definitions(&outcome.summary, &witness.recount);
        if !broken.is_empty() {
            return Err(broken.join("\n"));
        }
        match witness.conservation.violations() {
            [] if !outcome.failed_checks.is_empty() => Err(outcome.failed_checks.to_string()),
            [] if outcome.failed_expectations.is_empty() => {
                Ok(Self { outcome, log: witness.log.take().unwrap_or_default() })
            }
            [] => Err(outcome.failed_expectations.to_string()),
            violations => Err(violations.join("\n")),
        }
    }

    #[track_caller]
    pub fn value(&self, path: &str) -> &Value {
        lookup(&self.outcome.summary, path).unwrap_or_else(|fault| panic!("{fault}"))
    }

    #[track_caller]
    pub fn number(&self, path: &str) -> f64 {
        self.value(path).as_f64().unwrap_or_else(|| panic!("`{path}` is {}", self.value(path)))
    }

    /// The times and resources of one framework's events of a name, or of its statuses of a state.
    pub fn events(&self, framework: &str, what: &str) -> Vec<(f64, &str)> {
        self.lines(framework, what).map(|line| (line.at, line.resources.as_str())).collect()
    }

    pub fn times(&self, framework: &str, what: &str) -> Vec<f64> {
        self.lines(framework, what).map(|line| line.at).collect()
    }

    pub fn lines(&self, framework: &str, what: &str) -> impl Iterator<Item = &Line> {
        let (framework, what) = (framework.to_owned(), what.to_owned());
        self.log.iter().filter(move |line| {
            line.framework == framework && (line.event == what || line.state == what)
        })
    }

    /// A framework's statuses other than starting and running, as time, state and reason.
    pub fn endings(&self, framework: &str) -> Vec<(f64, &str, &str)> {
        let endings = self
            .lines(framework, "status")
            .filter(|line| !matches!(line.state, "TASK_STARTING" | "TASK_RUNNING"));
        endings.map(|line| (line.at, line.state, line.reason)).collect()
    }
}
