//! The observer that enters each record in the books, and recomputes shares when the clock moves on.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::account::Measure;
use super::agents::Agent;
use super::excess::Excess;
use super::fairness::Fairness;
use super::fragmentation::Fragmentation;
use super::histogram::Histogram;
use super::idle_tail::IdleTail;
use super::ledger::Ledger;
use super::period::{Period, Starvation};
use super::piece::{SharedVolumes, Splitter};
use super::series::Series;
use super::summary;
use super::tables::{self, Tables};
use super::work::{Arrival, Books, Stop, Work, WorkKey};
use crate::engine::{Duration, Time};
use crate::record::{Catalog, Combine, FrameworkId, HoldChange, Observer, Offer, Record};

/// Which figures a run keeps.
#[derive(Clone, Debug, Default)]
pub struct MetricsSettings {
    /// Left out of time averages, as are the waits that begin in it.
    pub warmup: Duration,
    /// Each with its name, its start, and the end that is no longer part of it.
    pub windows: Vec<(String, Time, Time)>,
    /// The most points that a time series may have; 0 keeps none.
    pub series_points: usize,
    /// In `bounded_slowdown`, a job's time alone is at least this, or else the usual bound.
    pub slowdown_bound: Option<Duration>,
}

/// The bound that studies of batch logs use, after Feitelson and others.
const USUAL_SLOWDOWN_BOUND: Duration = Duration::from_secs(10);

/// The figures of all windows together may be as large as those of this many frameworks, which
/// keeps them within a gigabyte.
const WINDOW_BUDGET: usize = 20_000;

impl MetricsSettings {
    /// How many windows a scenario has room for. `streams` counts each kind of job once for each
    /// framework copy that gets it, and `resources` counts the names that agents have.
    pub fn most_windows(catalog: &Catalog, streams: usize, resources: usize) -> usize {
        // The sizes are in sixteenths of a framework's table, as measured.
        let tables = 2 + catalog.framework_groups.len() + catalog.roles.len() + catalog.kinds.len();
        let small_parts = catalog.frameworks.len() + streams + catalog.agent_groups.len();
        let window = (16 * tables + small_parts) * (12 + resources.max(4)) / 16;
        (16 * WINDOW_BUDGET / window).max(1)
    }
}

/// Folds the records of a run into its summary and tables.
#[derive(Debug)]
pub struct Metrics {
    pub(super) catalog: Arc<Catalog>,
    pub(super) now: Time,
    pub(super) periods: Vec<Period>,
    pub(super) window_names: Vec<String>,
    pub(super) ledger: Ledger,
    /// The ledger as it stood just before each start or end of a period that has passed.
    pub(super) copies: BTreeMap<Time, Ledger>,
    /// The starts and ends to come, the next one last.
    boundaries: Vec<Time>,
    pub(super) splitter: Splitter,
    pub(super) work: Work,
    pub(super) starvation: Starvation,
    /// By period and by the scenario's framework.
    pub(super) owner_delays: BTreeMap<(usize, usize), Histogram>,
    pub(super) operations: Vec<Value>,
    /// By the scenario's framework and by name, the value of each copy.
    pub(super) counters: BTreeMap<usize, Counters>,
    pub(super) agents: Vec<Agent>,
    /// The catalog's, close together.
    pub(super) agent_groups: Vec<u32>,
    pub(super) shared: SharedVolumes,
    pub(super) excess: Excess,
    pub(super) fairness: Fairness,
    pub(super) fragmentation: Fragmentation,
    pub(super) idle_tail: IdleTail,
    series: Series,
}

pub(super) type Counters = BTreeMap<String, BTreeMap<FrameworkId, (f64, Combine)>>;

impl Metrics {
    pub fn new(catalog: Arc<Catalog>, settings: &MetricsSettings) -> Self {
        let mut periods = vec![Period { start: Time::ZERO + settings.warmup, end: Time::NEVER }];
        periods.extend(
            settings.windows.iter().map(|&(_, start, end)| Period { start, end: end.max(start) }),
        );
        let mut boundaries: Vec<Time> =
            periods.iter().flat_map(|period| [period.start, period.end]).collect();
        boundaries.retain(|&time| time != Time::ZERO && time != Time::NEVER);
        boundaries.sort_unstable_by(|first, second| second.cmp(first));
        boundaries.dedup();
        let accounts = catalog.frameworks.len() + catalog.roles.len();
        Self {
            now: Time::ZERO,
            window_names: settings.windows.iter().map(|(name, ..)| name.clone()).collect(),
            ledger: Ledger::new(&catalog),
            copies: BTreeMap::new(),
            boundaries,
            splitter: Splitter::new(&catalog),
            work: Work::new(settings.slowdown_bound.unwrap_or(USUAL_SLOWDOWN_BOUND)),
            starvation: Starvation::new(accounts, periods.len()),
            owner_delays: BTreeMap::new(),
            operations: Vec::new(),
            counters: BTreeMap::new(),
            agents: catalog.agents.iter().map(|_| Agent::default()).collect(),
            agent_groups: catalog.agents.iter().map(|agent| agent.group as u32).collect(),
            shared: SharedVolumes::default(),
            excess: Excess::default(),
            fairness: Fairness::new(&catalog),
            fragmentation: Fragmentation::new(catalog.agents.len()),
            idle_tail: IdleTail::default(),
            series: Series::new(settings.series_points, accounts),
            periods,
            catalog,
        }
    }

    /// The whole of `summary.json` as it stands at `now`. Asking changes no later figure.
    pub fn summary(&mut self, now: Time, seed: u64) -> Value {
        self.advance(now);
        self.recompute();
        summary::write(self, seed)
    }

    /// The series, the distributions and a row for each framework copy.
    pub fn finish(mut self, now: Time) -> Tables {
        self.advance(now);
        self.recompute();
        let Tables { frameworks, waits, distributions, .. } = tables::rows(&self);
        let series =
            self.series.finish(self.now, &self.ledger, &self.splitter.names, &self.catalog);
        Tables { frameworks, waits, distributions, ..series }
    }

    #[inline]
    fn advance(&mut self, now: Time) {
        if now <= self.now {
            return;
        }
        self.recompute();
        self.series.advance(now, &self.ledger, &self.splitter.names);
        while let Some(boundary) = self.boundaries.pop_if(|boundary| *boundary <= now) {
            self.copies.insert(boundary, self.ledger.clone());
        }
        self.now = now;
    }

    /// Works out what is not a plain sum, once for all changes of the instant. The result depends
    /// on the present state alone, so doing it twice in one instant does no harm.
    fn recompute(&mut self) {
        self.recompute_excess();
        let (now, names) = (self.now, &self.splitter.names);
        let Ledger { cluster, accounts, fairness, .. } = &mut self.ledger;
        if cluster.recompute(now, names) {
            self.fairness.ideal.capacity_changed();
            for index in 0..accounts.list.len() {
                accounts.change(index);
            }
        }
        for index in accounts.stale.drain(..) {
            let account = &mut accounts.list[index];
            account.recompute(now, cluster);
            let is_starving = account.value(Measure::Running) == 0 && account.has_tasks();
            self.starvation.update(now, &self.periods, index, is_starving);
            self.series.wake(index);
            if index < accounts.frameworks {
                self.fairness.update(index, account);
            }
        }
        let frameworks = &mut accounts.list[..accounts.frameworks];
        self.fairness.recompute(now, (&cluster.physical.amounts, names), frameworks, fairness);
        cluster.set_fragmented(now, self.fragmentation.recompute());
    }

    #[inline]
    fn enter_work(&mut self, record: &Record<'_>) {
        let Self { now, periods, ledger, fragmentation, work, splitter, .. } = self;
        let books = Books { now: *now, periods, ledger, fragmentation };
        match *record {
            Record::JobSubmitted { job, framework, role, kind, tasks, time_alone, .. } => {
                work.submit(books, job, WorkKey { framework, role, kind }, tasks, time_alone);
            }
            Record::TasksQueued { job, first, count, resources, firm, work: durations } => {
                let request = splitter.task(resources).all;
                work.queue(
                    books,
                    job,
                    Arrival { first, count, request, is_firm: firm, work: durations },
                );
            }
            Record::TaskStarted { job, task, resources, wait, .. } => {
                work.start(books, (job, task), wait, &splitter.task(resources));
            }
            Record::TaskStopped { attempt, outcome, requeued, lost } => {
                let holding = attempt.run.map(|run| splitter.task(run.resources));
                work.stop(books, attempt, Stop { holding, outcome, requeued, lost });
            }
            Record::JobEnded { job, outcome, time_alone } => {
                work.end(books, job, outcome, time_alone)
            }
            _ => {}
        }
    }
}

impl Observer for Metrics {
    fn observe(&mut self, now: Time, record: &Record<'_>) {
        self.advance(now);
        self.idle_tail.observe(now, record, &self.ledger);
        match record {
            Record::OffersCounted { framework, role, counts } => {
                self.ledger.accounts.count_offers(*framework, *role, *counts);
            }
            Record::Taken(hold) => self.hold(hold, 1),
            Record::Released(hold) => self.hold(hold, -1),
            Record::JobSubmitted { .. }
            | Record::TasksQueued { .. }
            | Record::TaskStarted { .. }
            | Record::TaskStopped { .. }
            | Record::JobEnded { .. } => self.enter_work(record),
            Record::Detail(_)
            | Record::TaskPlaced { .. }
            | Record::TaskPending { .. }
            | Record::WaitNoted { .. }
            | Record::TasksUnfinished { .. } => {}
            _ => self.enter_incident(record),
        }
    }

    fn observe_offers(&mut self, now: Time, change: HoldChange, offers: &[Offer]) {
        let Some(first) = offers.first() else { return };
        self.advance(now);
        // The idle tail notes only that some offer came or went.
        self.idle_tail.observe(now, &change.record(first), &self.ledger);
        self.hold_offers(offers, if change == HoldChange::Taken { 1 } else { -1 });
    }
}
