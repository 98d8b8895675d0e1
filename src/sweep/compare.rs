//! Paired differences between two sides that share their seeds.

use std::num::NonZero;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use indexmap::IndexSet;
use rayon::prelude::*;

use super::execute::Watcher;
use super::record::{HEADLINES, Record, goodput_beside, matches, matching_metrics, metrics_of};
use super::review::{narrow_seeds, stuck};
use super::settling::unsettled;
use super::simulate::{scenario_with_seed, simulate, threads};
use super::statistics::{Estimate, seeds_change_nothing};
use super::{Side, SweepProgress, tables};
use crate::input::{Problem, Problems};
use crate::registry::Registry;
use crate::scenario::SweepSettings;

/// What a comparison shows after the headlines, unless metrics are asked for.
const USUAL: [&str; 9] = [
    "custom",
    "wait_seconds.p99",
    "slowdown.mean",
    "bounded_slowdown.mean",
    "cluster.utilisation.*",
    "simulated_seconds",
    "tasks.finished",
    "tasks.preempted",
    "offers.declined",
];
const USUAL_FOR_FRAMEWORKS: [&str; 3] = [
    "frameworks.*.wait_seconds.mean",
    "frameworks.*.dominant_share.mean",
    "frameworks.*.revocable_share.mean",
];
/// With more frameworks than this, theirs are shown only on request.
const FRAMEWORKS_SHOWN_MAX: usize = 6;

/// One metric on both sides, over the seeds for which both have it.
pub struct Difference {
    pub metric: String,
    pub a: f64,
    pub b: f64,
    /// Of B minus A, seed by seed.
    pub paired: Estimate,
}

impl Difference {
    /// What the interval says of B.
    pub fn verdict(&self) -> &'static str {
        match self.paired.interval() {
            None if self.paired.count > 1 => "no verdict",
            None => "one run only",
            Some((0.0, 0.0)) => "same",
            Some((low, _)) if low > 0.0 => "higher",
            Some((_, high)) if high < 0.0 => "lower",
            Some(_) => "within noise",
        }
    }

    /// The difference as a part of A.
    pub fn relative(&self) -> Option<f64> {
        (self.a != 0.0).then(|| self.paired.mean / self.a.abs())
    }
}

pub struct Comparison {
    pub seeds: Vec<u64>,
    pub differences: Vec<Difference>,
    pub warnings: Problems,
}

impl Comparison {
    pub fn to_csv(&self) -> String {
        let header = ["metric", "n", "a", "b", "diff", "diff_ci_low", "diff_ci_high", "verdict"];
        let row = |row: &Difference| {
            let front = [
                tables::text(&row.metric),
                row.paired.count.to_string(),
                tables::number(Some(row.a)),
                tables::number(Some(row.b)),
            ];
            tables::line(
                front
                    .into_iter()
                    .chain(tables::mean_and_interval(Some(row.paired)))
                    .chain([row.verdict().into()]),
            )
        };
        tables::line(header.map(String::from))
            + &self.differences.iter().map(row).collect::<String>()
    }
}

/// Runs what the sides lack of the seeds, and compares the metrics that match the patterns.
pub fn compare(
    mut sides: [Side; 2],
    seed_count: Option<NonZero<u16>>,
    patterns: &[String],
    registry: &Registry,
    jobs: Option<NonZero<usize>>,
    watcher: Watcher,
) -> Result<Comparison, Problems> {
    let mut warnings: Problems = sides.iter().flat_map(|side| side.warnings.clone()).collect();
    // The warnings say why a folder has only one seed.
    let seeds = shared_seeds(&sides, seed_count)
        .map_err(|problem| warnings.iter().cloned().chain([problem]).collect::<Problems>())?;
    if sides.iter().all(|side| side.document.is_some())
        && sides[0].first_seed != sides[1].first_seed
    {
        let message = format!(
            "side B's seed {} is not used: both sides count up from side A's",
            sides[1].first_seed
        );
        warnings.push(Problem::new(message).warning());
    }
    warnings.extend(sides.iter_mut().filter_map(|side| side.drop_other_version(&seeds)));
    threads(jobs)?.install(|| fill(&mut sides, &seeds, registry, watcher))?;
    let replays_same_jobs = sides.iter().all(|side| side.replays_same_jobs);
    if seeds.len() > 1 {
        warnings.extend(sides.iter().flat_map(|side| side.redrawn_clusters.clone()));
    }
    let [a, b] = sides.map(|mut side| {
        seeds.iter().filter_map(|seed| side.runs.remove(seed)).collect::<Vec<Record>>()
    });
    // A difference has an interval as long as the seeds change one side.
    let changed = if seeds_change_nothing(&a) { &b } else { &a };
    warnings.extend(narrow_seeds(changed, replays_same_jobs));
    for (name, records) in [("A", &a), ("B", &b)] {
        let doubt = stuck(records).or_else(|| unsettled(records));
        warnings.extend(doubt.map(|problem| {
            let message = format!("on side {name}, {}", problem.message());
            problem.with_message(message)
        }));
    }
    let submitted = |records: &[Record]| {
        records.iter().map(|record| record.number("jobs.submitted")).collect::<Vec<_>>()
    };
    if submitted(&a) != submitted(&b) {
        let problem = Problem::new("the sides submit different numbers of jobs for the same seed");
        warnings.push(problem.help("the intervals hold, but are narrowest when frameworks and jobs keep their names and arrivals").warning());
    }
    let difference = |metric: &str| {
        let pairs: Vec<(f64, f64)> =
            a.iter().zip(&b).filter_map(|(a, b)| a.number(metric).zip(b.number(metric))).collect();
        Some(Difference {
            metric: metric.to_owned(),
            a: Estimate::of(pairs.iter().map(|pair| pair.0))?.mean,
            b: Estimate::of(pairs.iter().map(|pair| pair.1))?.mean,
            paired: Estimate::of_difference(&a, &b, metric)?,
        })
    };
    let mut differences = Vec::new();
    for metric in chosen_metrics(&a.iter().chain(&b).collect::<Vec<_>>(), patterns)? {
        match difference(metric) {
            None if patterns.iter().any(|pattern| pattern == metric) => {
                warnings.push(
                    Problem::new(format!("`{metric}` has a value on both sides for no seed"))
                        .warning(),
                );
            }
            found => differences.extend(found),
        }
    }
    Ok(Comparison { seeds, differences, warnings })
}

/// A side that cannot run settles the seeds; otherwise they count up from A's.
fn shared_seeds(sides: &[Side; 2], count: Option<NonZero<u16>>) -> Result<Vec<u64>, Problem> {
    let count = count.map(|count| u64::from(count.get()));
    let Some(fixed) = sides.iter().find(|side| side.document.is_none()) else {
        let count = count.unwrap_or(SweepSettings::default().seeds);
        return Ok((0..count).map(|index| sides[0].first_seed.wrapping_add(index)).collect());
    };
    let is_shared = |seed: &u64| {
        sides.iter().all(|side| side.document.is_some() || side.runs.contains_key(seed))
    };
    let seeds: Vec<u64> = fixed
        .runs
        .keys()
        .copied()
        .filter(is_shared)
        .take(count.unwrap_or(u64::MAX) as usize)
        .collect();
    if (seeds.len() as u64) < count.unwrap_or(1) {
        let problem =
            Problem::new(format!("the two sides have too few seeds in common: {}", seeds.len()));
        return Err(
            problem.help("ask for fewer `--seeds`, or make both sides again with the same seeds")
        );
    }
    Ok(seeds)
}

fn fill(
    sides: &mut [Side; 2],
    seeds: &[u64],
    registry: &Registry,
    watcher: Watcher,
) -> Result<(), Problems> {
    let lacking = |(index, side): (usize, &'_ Side)| {
        seeds
            .iter()
            .filter(|seed| !side.runs.contains_key(seed))
            .map(|seed| (index, *seed))
            .collect::<Vec<_>>()
    };
    let runs: Vec<(usize, u64)> = sides.iter().enumerate().flat_map(lacking).collect();
    let done = AtomicU64::new(0);
    let go_on = || watcher(SweepProgress { done: done.load(Relaxed), total: runs.len() as u64 });
    let run = |&(index, seed): &(usize, u64)| {
        let document = sides[index].document.as_ref().expect("a side that lacks a seed can run");
        let record = simulate(&scenario_with_seed(document, seed, registry)?, &go_on);
        done.fetch_add(1, Relaxed);
        go_on();
        match &record.failure {
            Some(failure) => Err(Problem::new(failure)
                .note(format!("on side {}, with seed {seed}", ["A", "B"][index]))
                .into()),
            None => Ok(record),
        }
    };
    let records: Vec<Record> =
        runs.par_iter().with_max_len(1).map(run).collect::<Result<_, Problems>>()?;
    for ((index, seed), record) in runs.into_iter().zip(records) {
        sides[index].runs.insert(seed, record);
    }
    Ok(())
}

fn chosen_metrics<'a>(
    records: &[&'a Record],
    patterns: &[String],
) -> Result<IndexSet<&'a str>, Problem> {
    let all = metrics_of(records.iter().copied());
    if !patterns.is_empty() {
        return matching_metrics(&all, patterns);
    }
    let matching = |pattern: &str| {
        all.iter().copied().filter(|metric| matches(pattern, metric)).collect::<Vec<_>>()
    };
    let is_positive = |metric: &str| records.iter().any(|record| record.number(metric) > Some(0.0));
    let with_goodput = |metric: &'a str| {
        let goodput = goodput_beside(metric, is_positive);
        [metric].into_iter().chain(goodput.and_then(|goodput| all.get(goodput.as_str()).copied()))
    };
    let frameworks = matching(USUAL_FOR_FRAMEWORKS[0]).len();
    let own = USUAL_FOR_FRAMEWORKS
        .into_iter()
        .filter(|_| (2..=FRAMEWORKS_SHOWN_MAX).contains(&frameworks));
    let usual = HEADLINES.into_iter().chain(USUAL).chain(own).flat_map(matching);
    let usual =
        usual.filter(|metric| !metric.ends_with(".revocable_share.mean") || is_positive(metric));
    Ok(usual.flat_map(with_goodput).collect())
}
