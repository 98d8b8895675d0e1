//! The rows that a finished run leaves beside its summary. Times are seconds.

use serde::Deserialize;

use super::account::Measure;
use super::gauge::MICROS;
use super::histogram::coarsen;
use super::ledger::Count;
use super::observer::Metrics;
use super::period::{MAIN, SampleKind};
use super::view::{Members, View};

/// The statistics of the summary whose whole distributions are kept.
const DISTRIBUTED: [SampleKind; 3] =
    [SampleKind::Wait, SampleKind::Completion, SampleKind::Slowdown];

/// With very many lines of work, their distributions are coarsened towards this many rows in all.
const DISTRIBUTION_ROWS: usize = 100_000;

/// All the rows of one run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tables {
    pub cluster_series: Vec<ClusterPoint>,
    pub framework_series: Vec<SharePoint>,
    pub role_series: Vec<SharePoint>,
    pub fairness_series: Vec<FairnessPoint>,
    pub frameworks: Vec<FrameworkRow>,
    pub waits: Vec<WaitBucket>,
    pub distributions: Vec<Distribution>,
}

/// One resource, averaged over `[time, time + seconds)`.
///
/// `capacity` is an amount, and the rest are fractions of it. Unless the capacity is zero,
/// `used + staging + offered + reserved_idle + free = 1`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct ClusterPoint {
    pub time: f64,
    pub seconds: f64,
    pub resource: String,
    pub capacity: f64,
    pub used: f64,
    /// Launched and not yet started; zero without start-up latency or eviction.
    pub staging: f64,
    pub offered: f64,
    pub reserved_idle: f64,
    pub free: f64,
    /// In use as revocable: lent slack, which is part of `used`, and oversubscription, which is not.
    pub revocable: f64,
    pub slack_total: f64,
    pub slack_lent: f64,
    pub slack_held_back: f64,
}

/// One framework copy or role, averaged over `[time, time + seconds)`. No row means all zero.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct SharePoint {
    pub time: f64,
    pub seconds: f64,
    #[serde(alias = "framework", alias = "role")]
    pub name: String,
    pub dominant_share: f64,
    pub ideal_share: f64,
    pub allocated_share: f64,
    pub revocable_share: f64,
    pub tasks_running: f64,
    pub tasks_pending: f64,
}

/// Fairness over `[time, time + seconds)`; an index is `None` if it was never defined then.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct FairnessPoint {
    pub time: f64,
    pub seconds: f64,
    pub jain: Option<f64>,
    pub jain_vs_ideal: Option<f64>,
    pub contended: f64,
}

/// The main figures of one framework copy.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct FrameworkRow {
    pub framework: String,
    /// The scenario's name, which copies share.
    pub group: String,
    pub role: String,
    pub jobs_submitted: u64,
    pub jobs_finished: u64,
    pub tasks_submitted: u64,
    pub tasks_finished: u64,
    pub tasks_failed: u64,
    pub tasks_preempted: u64,
    pub tasks_lost: u64,
    pub tasks_running: u64,
    pub tasks_pending: u64,
    pub offers_made: u64,
    pub offers_accepted: u64,
    pub offers_declined: u64,
    pub offers_rescinded: u64,
    pub wait_censored: u64,
    pub wait_mean: Option<f64>,
    pub wait_p50: Option<f64>,
    pub wait_p95: Option<f64>,
    pub wait_p99: Option<f64>,
    pub wait_max: Option<f64>,
    pub job_wait_mean: Option<f64>,
    pub slowdown_mean: Option<f64>,
    pub dominant_share_mean: Option<f64>,
    pub ideal_share_mean: Option<f64>,
    pub allocated_share_mean: Option<f64>,
    pub revocable_share_mean: Option<f64>,
    pub dominant_share_final: f64,
    pub longest_starvation_seconds: f64,
}

/// How many tasks waited `seconds`, or up to 0.4% less. A framework's rows rise in `seconds`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct WaitBucket {
    /// The scenario's name, which copies share.
    pub framework: String,
    pub seconds: f64,
    pub count: u64,
}

/// The samples of one statistic, for one kind of job of one framework copy in one role.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Distribution {
    pub framework: String,
    pub role: String,
    pub kind: String,
    /// Its name in the summary, such as `wait_seconds`.
    pub metric: String,
    /// Rising values, each with the number of samples that it stands for.
    pub samples: Vec<(f64, u64)>,
}

/// All the tables but the series.
pub(super) fn rows(metrics: &Metrics) -> Tables {
    let samples = metrics.work.samples(metrics.now, &metrics.periods);
    let (view, members) = (View::new(metrics, &samples, MAIN), Members::new(metrics));
    let frameworks = members.lines_of_framework.iter().enumerate();
    let frameworks = frameworks.map(|(index, lines)| framework_row(&view, index, lines));
    let mut waits = Vec::new();
    for (name, group) in metrics.catalog.framework_groups.iter().zip(&members.groups) {
        let buckets = view.histogram(&group.lines, SampleKind::Wait).buckets();
        waits.extend(buckets.into_iter().map(|bucket| WaitBucket {
            framework: name.clone(),
            seconds: bucket.largest as f64 / MICROS,
            count: bucket.count,
        }));
    }
    let distributions = distributions(&view);
    Tables { frameworks: frameworks.collect(), waits, distributions, ..Tables::default() }
}

fn distributions(view: &View<'_>) -> Vec<Distribution> {
    let (catalog, lines) = (&view.metrics.catalog, &view.metrics.work.lines);
    let most = DISTRIBUTION_ROWS / (DISTRIBUTED.len() * lines.len()).max(1);
    let mut distributions = Vec::new();
    for (index, line) in lines.keys().enumerate() {
        for (kind, metric) in SampleKind::NAMED.iter().filter(|it| DISTRIBUTED.contains(&it.0)) {
            let buckets = view.histogram(&[index], *kind).buckets();
            let samples = buckets.iter().map(|it| (it.largest as f64 / MICROS, it.count));
            distributions.extend((!buckets.is_empty()).then(|| Distribution {
                framework: catalog.frameworks[line.framework.index()].name.clone(),
                role: catalog.roles[line.role.index()].name.clone(),
                kind: catalog.kinds[line.kind.index()].name.clone(),
                metric: (*metric).to_owned(),
                samples: coarsen(samples.collect(), most),
            }));
        }
    }
    distributions
}

fn framework_row(view: &View<'_>, index: usize, lines: &[usize]) -> FrameworkRow {
    let catalog = &view.metrics.catalog;
    let entry = &catalog.frameworks[index];
    let count = |count: Count| view.count(lines, count as usize);
    let statistics = |kind| view.histogram(lines, kind).statistics();
    let share = |measure| view.share(&[index], measure);
    let (offers, wait) = (view.offers(&[index]), statistics(SampleKind::Wait));
    FrameworkRow {
        framework: entry.name.clone(),
        group: catalog.framework_groups[entry.group].clone(),
        role: catalog.roles[entry.role.index()].name.clone(),
        jobs_submitted: count(Count::JobsSubmitted),
        jobs_finished: count(Count::JobsFinished),
        tasks_submitted: count(Count::TasksSubmitted),
        tasks_finished: count(Count::TasksFinished),
        tasks_failed: count(Count::TasksFailed),
        tasks_preempted: count(Count::TasksPreempted),
        tasks_lost: count(Count::TasksLost),
        tasks_running: view.last(lines, |tally| tally.running),
        tasks_pending: view.last(lines, |tally| tally.pending),
        offers_made: offers.made,
        offers_accepted: offers.accepted,
        offers_declined: offers.declined,
        offers_rescinded: offers.rescinded,
        wait_censored: wait.censored,
        wait_mean: wait.mean,
        wait_p50: wait.p50,
        wait_p95: wait.p95,
        wait_p99: wait.p99,
        wait_max: wait.max,
        job_wait_mean: statistics(SampleKind::JobWait).mean,
        slowdown_mean: statistics(SampleKind::Slowdown).mean,
        dominant_share_mean: share(Measure::Dominant).mean,
        ideal_share_mean: share(Measure::Ideal).mean,
        allocated_share_mean: share(Measure::Allocated).mean,
        revocable_share_mean: share(Measure::Revocable).mean,
        dominant_share_final: share(Measure::Dominant).last,
        longest_starvation_seconds: view.starvation(&[index]),
    }
}
