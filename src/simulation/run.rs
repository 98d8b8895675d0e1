//! A whole run: the simulation with its observers, from time 0 to its summary.

use std::cell::RefCell;
use std::rc::Rc;

use serde_json::Value;

use super::{Ended, Simulation, stuck};
use crate::checks::Checker;
use crate::engine::Time;
use crate::input::{Problem, Problems};
use crate::metrics::{CustomMetrics, Digest, Metrics, Tables};
use crate::record::{HoldChange, Observer, Offer, Record, Sink};
use crate::scenario::{Expectation, Scenario, Supply};
use crate::work::report_unfinished;

const INSTANTS_BETWEEN_PROGRESS: u64 = 128;

/// How far a run has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// The simulated time.
    pub now: Time,
    /// Its `duration` or the span of its traces, where it has one.
    pub expected_end: Option<Time>,
}

type Probe<'a> = &'a mut dyn FnMut(&Simulation<'_>, Time);

#[derive(Default)]
pub struct RunOptions<'a> {
    /// Sees every record after the metrics have, as the writer of streamed tables must.
    pub observer: Option<Rc<RefCell<dyn Observer>>>,
    /// Called now and then; false cancels the run.
    pub progress: Option<&'a mut dyn FnMut(Progress) -> bool>,
    /// Called after each instant, with the time until which things stay as they are.
    pub probe: Option<Probe<'a>>,
    /// Runs the cycles that can offer nothing too. It changes no result, which tests show.
    pub runs_idle_cycles: bool,
    /// Audits the books and conservation after every event.
    pub check: bool,
    /// Keeps the time series to at most so many points, if the scenario allows more.
    pub most_series_points: Option<usize>,
}

pub struct Outcome {
    pub summary: Value,
    pub digest: String,
    pub tables: Tables,
    pub end: Time,
    pub failed_expectations: Problems,
    pub failed_checks: Problems,
    /// That it got stuck, or ended before its events.
    pub warnings: Problems,
}

struct Observers {
    metrics: Option<Metrics>,
    custom: Option<CustomMetrics>,
    digest: Digest,
    operator_calls: u64,
    checker: Option<Rc<RefCell<Checker>>>,
    other: Option<Rc<RefCell<dyn Observer>>>,
}

impl Observer for Observers {
    fn observe(&mut self, now: Time, record: &Record<'_>) {
        if let Some(metrics) = &mut self.metrics {
            metrics.observe(now, record);
        }
        if let Some(custom) = &mut self.custom {
            custom.observe(now, record);
        }
        self.digest.observe(now, record);
        self.operator_calls += u64::from(matches!(record, Record::Operation { .. }));
        if let Some(checker) = &self.checker {
            checker.borrow_mut().observe(now, record);
        }
        if let Some(other) = &self.other {
            other.borrow_mut().observe(now, record);
        }
    }

    fn observe_offers(&mut self, now: Time, change: HoldChange, offers: &[Offer]) {
        if let Some(metrics) = &mut self.metrics {
            metrics.observe_offers(now, change, offers);
        }
        // `custom` is left out, since a metric of the user's own is told of no hold.
        self.digest.observe_offers(now, change, offers);
        if let Some(checker) = &self.checker {
            checker.borrow_mut().observe_offers(now, change, offers);
        }
        if let Some(other) = &self.other {
            other.borrow_mut().observe_offers(now, change, offers);
        }
    }

    fn wants_detail(&self) -> bool {
        self.checker.is_some()
            || self.other.as_ref().is_some_and(|other| other.borrow().wants_detail())
    }
}

/// A simulation with its observers, and the expectations that are yet to be tested.
struct Run<'a> {
    scenario: &'a Scenario,
    simulation: Simulation<'a>,
    observers: Rc<RefCell<Observers>>,
    /// The next one last.
    expectations: Vec<(Time, &'a Expectation)>,
    failed_expectations: Problems,
}

pub fn run(scenario: &Scenario, mut options: RunOptions<'_>) -> Result<Outcome, Problem> {
    let mut run = Run::new(scenario, &mut options)?;
    let expected_end = expected_end(scenario);
    let (mut now, mut instants) = (Time::ZERO, 0u64);
    run.simulation.share_budget(0, now)?;
    loop {
        let next = run.simulation.run_instant(now);
        // Once memory has run out, any other failure of the instant may be a consequence.
        let next = run.simulation.check_placements().and(next)?;
        let ending = run.simulation.end_before(next);
        let until = ending.map_or(next, |(end, _)| end);
        run.simulation.share_budget(run.observers.borrow().operator_calls, until)?;
        if let Some(probe) = &mut options.probe {
            probe(&run.simulation, until);
        }
        run.test_expectations_before(until);
        if let Some((end, ended)) = ending {
            return Ok(run.conclude(end, ended));
        }
        (now, instants) = (next, instants + 1);
        if instants.is_multiple_of(INSTANTS_BETWEEN_PROGRESS)
            && let Some(progress) = &mut options.progress
            && !progress(Progress { now, expected_end })
        {
            return Err(cancelled(now));
        }
    }
}

impl<'a> Run<'a> {
    fn new(scenario: &'a Scenario, options: &mut RunOptions<'_>) -> Result<Self, Problem> {
        let checker =
            options.check.then(|| Rc::new(RefCell::new(Checker::new(scenario.catalog.clone()))));
        let mut settings = scenario.metrics.clone();
        settings.series_points =
            settings.series_points.min(options.most_series_points.unwrap_or(usize::MAX));
        let observers = Rc::new(RefCell::new(Observers {
            metrics: Some(Metrics::new(scenario.catalog.clone(), &settings)),
            custom: CustomMetrics::new(
                scenario.registry.new_metrics(),
                scenario.catalog.clone(),
                scenario.metrics.warmup,
            ),
            digest: Digest::default(),
            operator_calls: 0,
            checker: checker.clone(),
            other: options.observer.take(),
        }));
        let sink = Sink::new(observers.clone());
        let simulation =
            Simulation { checker, ..Simulation::new(scenario, sink, !options.runs_idle_cycles)? };
        let timed = |each: &'a Expectation| (each.settings.at.unwrap_or(Time::NEVER), each);
        let expectations = scenario.expectations.iter().filter(|each| !each.needs_tables);
        let mut expectations: Vec<_> = expectations.map(timed).collect();
        expectations.sort_by_key(|&(at, _)| at);
        expectations.reverse();
        let failed_expectations = Problems::default();
        Ok(Self { scenario, simulation, observers, expectations, failed_expectations })
    }

    fn summary(&mut self, at: Time) -> Value {
        self.simulation.report_counters(at);
        let metrics = &mut self.observers.borrow_mut().metrics;
        metrics
            .as_mut()
            .map(|metrics| metrics.summary(at, self.scenario.seed()))
            .unwrap_or_default()
    }

    fn test_expectations_before(&mut self, until: Time) {
        while let Some(&(at, _)) = self.expectations.last().filter(|&&(at, _)| at < until) {
            let summary = self.summary(at);
            self.test_expectations(at, &summary);
        }
    }

    /// Tests those that are due by then.
    fn test_expectations(&mut self, by: Time, summary: &Value) {
        while let Some((_, expectation)) = self.expectations.pop_if(|(at, _)| *at <= by) {
            self.failed_expectations.extend(expectation.failure(summary));
        }
    }

    fn conclude(mut self, end: Time, ended: Ended) -> Outcome {
        let mut summary = self.summary(end);
        let waiters = self.simulation.waiters(end, ended);
        summary["ended"] = ended.name().into();
        summary["stuck"] = serde_json::to_value(&waiters).unwrap_or_default();
        let mut warnings = Problems::default();
        for (message, help) in std::mem::take(&mut self.simulation.outbox.warnings) {
            warnings.push(Problem::new(message).help(help).warning());
        }
        warnings.extend(stuck::describe(&waiters, end, ended));
        warnings.extend(missed_events(self.scenario, end));
        report_unfinished(self.simulation.books(), self.simulation.master().sink(), end);
        if let Some(custom) = self.observers.borrow_mut().custom.take() {
            custom.finish(end, &mut summary);
        }
        self.test_expectations(Time::NEVER, &summary);
        // The tables can then use its memory.
        drop(self.simulation);
        let mut observers = self.observers.borrow_mut();
        let tables =
            observers.metrics.take().map(|metrics| metrics.finish(end)).unwrap_or_default();
        let (digest, failed_expectations) = (observers.digest.hex(), self.failed_expectations);
        let failed_checks = observers
            .checker
            .take()
            .map(|checker| checker.borrow_mut().finish())
            .unwrap_or_default();
        Outcome { summary, digest, tables, end, failed_expectations, failed_checks, warnings }
    }
}

pub fn cancelled(now: Time) -> Problem {
    Problem::new(format!("the run was cancelled at {now} s"))
}

fn expected_end(scenario: &Scenario) -> Option<Time> {
    let spans = scenario.sources.iter().filter_map(|source| match &source.supply {
        Supply::Traced(trace) => Some(trace.span()),
        Supply::Generated(_) => None,
    });
    scenario.run.duration.or(spans.max()).map(|length| Time::ZERO + length)
}

fn missed_events(scenario: &Scenario, end: Time) -> Option<Problem> {
    let missed = scenario
        .events
        .iter()
        .map(|event| &event.settings)
        .filter(|event| event.at > end)
        .min_by_key(|event| event.at)?;
    let message = format!(
        "the run ended at {end} s, before the `{}` event at {} s",
        missed.action.text(),
        missed.at
    );
    Some(Problem::new(message).help("set a `duration` that covers it").warning())
}
