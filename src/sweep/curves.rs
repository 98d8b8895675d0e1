//! The distributions and coarse time series that are kept of each run, and what they come to in a cell.
//!
//! Each goes by its path in the summary: the series `roles.a.tasks.pending`, or the distribution
//! `frameworks.b.wait_seconds`.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::statistics::Estimate;
use crate::input::join_path;
use crate::metrics::{ClusterPoint, SharePoint, Tables, coarsen};

/// The most points of a series. The step is a power of two, so a series has at least half as many.
pub const SERIES_POINTS: usize = 96;
const SHORTEST_STEP: f64 = 0.125;

/// How many values a distribution is coarsened towards: in a run, and in a cell.
const RUN_VALUES: usize = 128;
const CELL_VALUES: usize = 256;

/// The name of a series, and its value in a row.
type Column<Row> = (&'static str, fn(&Row) -> f64);

const OF_RESOURCES: [Column<ClusterPoint>; 5] = [
    ("utilisation", |point| point.used),
    ("offered", |point| point.offered),
    ("reserved_idle", |point| point.reserved_idle),
    ("revocable", |point| point.revocable),
    ("slack_lent", |point| point.slack_lent),
];
const OF_TASKS: [Column<SharePoint>; 2] = [
    ("tasks.pending", |point| point.tasks_pending),
    ("tasks.running", |point| point.tasks_running),
];
const OF_SHARES: [Column<SharePoint>; 2] = [
    ("dominant_share", |point| point.dominant_share),
    ("revocable_share", |point| point.revocable_share),
];

/// Equal steps of time from 0, in seconds. The last may be shorter.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Steps {
    pub step: f64,
    pub end: f64,
    pub warmup: f64,
}

impl Steps {
    fn count(self) -> usize {
        (self.end / self.step).ceil() as usize
    }

    /// The start and the length of a step.
    pub fn span(self, index: usize) -> (f64, f64) {
        let start = index as f64 * self.step;
        (start, self.step.min(self.end - start))
    }

    /// The mean in each step of rows of (time, seconds, value); `None` in a step without a row.
    fn means(self, rows: impl Iterator<Item = (f64, f64, f64)>) -> Vec<Option<f64>> {
        let mut sums = vec![(0.0, 0.0); self.count()];
        for (time, seconds, value) in rows {
            if let Some((area, length)) = sums.get_mut((time / self.step) as usize) {
                *area += value * seconds;
                *length += seconds;
            }
        }
        sums.into_iter().map(|(area, length)| (length > 0.0).then(|| area / length)).collect()
    }

    /// The time average in each step of the sum of these rows. Time without a row counts as zero.
    fn totals<'a>(
        self,
        rows: impl Iterator<Item = &'a SharePoint>,
        value: fn(&SharePoint) -> f64,
    ) -> Vec<Option<f64>> {
        let mut areas = vec![0.0; self.count()];
        for row in rows {
            if let Some(area) = areas.get_mut((row.time / self.step) as usize) {
                *area += value(row) * row.seconds;
            }
        }
        areas.iter().enumerate().map(|(index, area)| Some(area / self.span(index).1)).collect()
    }
}

/// What is kept of one run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RunCurves {
    steps: Steps,
    /// One that is zero all along is empty.
    series: IndexMap<String, Vec<Option<f64>>>,
    distributions: Vec<Part>,
}

/// The samples of one framework in one role. Larger distributions are sums of these.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Part {
    framework: String,
    role: String,
    metric: String,
    samples: Vec<(f64, u64)>,
}

impl RunCurves {
    pub fn of(tables: &Tables, warmup: f64) -> Self {
        let rows = &tables.fairness_series;
        let end = rows.last().map_or(0.0, |last| last.time + last.seconds);
        let mut step = SHORTEST_STEP;
        while step * (SERIES_POINTS as f64) < end
            || rows.first().is_some_and(|it| step < it.seconds)
        {
            step *= 2.0;
        }
        let mut curves = Self { steps: Steps { step, end, warmup }, ..Self::default() };
        let groups = tables.frameworks.iter().map(|row| (&*row.framework, &*row.group)).collect();
        curves.add_cluster(tables);
        curves.add_owners(tables, &groups);
        curves.add_distributions(tables, &groups);
        curves
    }

    fn add(&mut self, path: String, values: Vec<Option<f64>>) {
        let is_zero = values.iter().all(|value| *value == Some(0.0));
        let values = values.into_iter().filter(|_| !is_zero).map(|value| value.map(shortened));
        self.series.insert(path, values.collect());
    }

    fn add_cluster(&mut self, tables: &Tables) {
        let mut resources = IndexMap::<&str, Vec<&ClusterPoint>>::new();
        for point in &tables.cluster_series {
            resources.entry(&point.resource).or_default().push(point);
        }
        for (resource, points) in resources {
            for (name, value) in OF_RESOURCES {
                let rows = points.iter().map(|point| (point.time, point.seconds, value(point)));
                self.add(join_path(["cluster", name, resource]), self.steps.means(rows));
            }
        }
        let fairness = tables.fairness_series.iter();
        let rows = fairness.filter_map(|it| Some((it.time, it.seconds, it.jain_vs_ideal?)));
        self.add("fairness.jain_vs_ideal".to_owned(), self.steps.means(rows));
        for (name, value) in OF_TASKS {
            self.add(name.to_owned(), self.steps.totals(tables.framework_series.iter(), value));
        }
    }

    /// `groups` gives each copy's name in the scenario, under which the summary sums the copies.
    fn add_owners(&mut self, tables: &Tables, groups: &BTreeMap<&str, &str>) {
        let mut owners = IndexMap::<[&str; 2], Vec<&SharePoint>>::new();
        for row in &tables.frameworks {
            owners.entry(["frameworks", &row.group]).or_default();
            owners.entry(["roles", &row.role]).or_default();
        }
        for rows in tables.framework_series.chunk_by(|one, next| one.name == next.name) {
            let group = groups.get(&*rows[0].name).copied().unwrap_or(&rows[0].name);
            owners.entry(["frameworks", group]).or_default().extend(rows);
        }
        for rows in tables.role_series.chunk_by(|one, next| one.name == next.name) {
            owners.entry(["roles", &rows[0].name]).or_default().extend(rows);
        }
        for (owner, rows) in owners {
            let owner = join_path(owner);
            for (name, value) in OF_TASKS.into_iter().chain(OF_SHARES) {
                let mut values = self.steps.totals(rows.iter().copied(), value);
                // As in the summary, copies' shares of different resources add up to at most 1.
                if name == "dominant_share" {
                    values.iter_mut().flatten().for_each(|share| *share = share.min(1.0));
                }
                self.add(format!("{owner}.{name}"), values);
            }
        }
    }

    fn add_distributions(&mut self, tables: &Tables, groups: &BTreeMap<&str, &str>) {
        let mut parts = IndexMap::<[&str; 3], Vec<(f64, u64)>>::new();
        for it in &tables.distributions {
            let group = groups.get(&*it.framework).copied().unwrap_or(&it.framework);
            parts.entry([group, &it.role, &it.metric]).or_default().extend(&it.samples);
        }
        for (names, samples) in parts {
            let [framework, role, metric] = names.map(String::from);
            let samples = coarsen(samples, RUN_VALUES);
            self.distributions.push(Part { framework, role, metric, samples });
        }
    }

    /// One of its series on steps that are as long as its own or longer.
    fn resampled(&self, values: &[Option<f64>], steps: Steps) -> Vec<Option<f64>> {
        let row = |index: usize| {
            let (time, seconds) = self.steps.span(index);
            Some((time, seconds, values.get(index).copied().unwrap_or(Some(0.0))?))
        };
        steps.means((0..self.steps.count()).filter_map(row))
    }
}

/// Five decimals are finer than any picture, and keep the files small.
fn shortened(value: f64) -> f64 {
    (value * 1e5).round() / 1e5
}

/// One step of a cell's series: how many runs have a value, their mean, and how far its 95%
/// interval reaches to either side.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SeriesPoint(pub u64, pub f64, pub Option<f64>);

/// The curves of a cell, over its seeds: one line of `curves.jsonl`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CellCurves {
    /// Its value on each axis.
    pub cell: Vec<String>,
    pub runs: u64,
    pub steps: Steps,
    /// One that is zero all along in every run is empty.
    series: IndexMap<String, Vec<Option<SeriesPoint>>>,
    /// The samples of all runs together, as rising values with their counts.
    pub distributions: IndexMap<String, Vec<(f64, u64)>>,
}

impl CellCurves {
    pub fn of(cell: Vec<String>, runs: &[RunCurves]) -> Self {
        let most =
            |of: fn(&Steps) -> f64| runs.iter().map(|run| of(&run.steps)).fold(0.0, f64::max);
        let steps = Steps {
            step: most(|steps| steps.step).max(SHORTEST_STEP),
            end: most(|steps| steps.end),
            warmup: most(|steps| steps.warmup),
        };
        let mut series = IndexMap::<&str, Vec<(&RunCurves, &[Option<f64>])>>::new();
        for run in runs {
            for (path, values) in &run.series {
                series.entry(path).or_default().push((run, values));
            }
        }
        let series = series.into_iter().map(|(path, runs)| (path.to_owned(), band(&runs, steps)));
        let (series, distributions) = (series.collect(), pooled(runs));
        Self { cell, runs: runs.len() as u64, steps, series, distributions }
    }

    pub fn series_paths(&self) -> impl Iterator<Item = &str> {
        self.series.keys().map(String::as_str)
    }

    /// A point for each step, but where fewer than half of the runs have a value.
    pub fn series(&self, path: &str) -> Option<Vec<Option<SeriesPoint>>> {
        let zero = Some(SeriesPoint(self.runs, 0.0, None));
        Some(match self.series.get(path)? {
            points if points.is_empty() => vec![zero; self.steps.count().min(SERIES_POINTS)],
            points => points.clone(),
        })
    }
}

fn band(runs: &[(&RunCurves, &[Option<f64>])], steps: Steps) -> Vec<Option<SeriesPoint>> {
    if runs.iter().all(|(_, values)| values.is_empty()) {
        return Vec::new();
    }
    let runs: Vec<_> = runs.iter().map(|(run, values)| run.resampled(values, steps)).collect();
    // Seeds that change nothing give no interval, rather than one of no width.
    let differ = runs.iter().any(|run| *run != runs[0]);
    let point = |index: usize| {
        let estimate = Estimate::of(runs.iter().filter_map(|run| run[index]))?;
        let reach = estimate.half_width().filter(|_| differ).map(shortened);
        // The few runs that last longest would pass for the whole cell.
        (2 * estimate.count >= runs.len())
            .then(|| SeriesPoint(estimate.count as u64, shortened(estimate.mean), reach))
    };
    (0..steps.count()).map(point).collect()
}

/// The distributions of all work, of each framework, and of each role with its sub-roles.
fn pooled(runs: &[RunCurves]) -> IndexMap<String, Vec<(f64, u64)>> {
    let mut pools = IndexMap::<Vec<&str>, Vec<(f64, u64)>>::new();
    for Part { framework, role, metric, samples } in runs.iter().flat_map(|run| &run.distributions)
    {
        let ancestors = role.match_indices('/').map(|(at, _)| &role[..at]);
        let roles = ancestors.chain([role.as_str()]).filter(|role| !role.is_empty());
        let paths = [vec![metric.as_str()], vec!["frameworks", framework, metric]];
        for path in paths.into_iter().chain(roles.map(|role| vec!["roles", role, metric])) {
            pools.entry(path).or_default().extend(samples);
        }
    }
    pools.into_iter().map(|(path, all)| (join_path(path), coarsen(all, CELL_VALUES))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::metrics::{Distribution, FairnessPoint, FrameworkRow};

    /// Two copies of `f`, in sub-roles of `a`. Each has so many tasks pending all along, and as
    /// many that waited 5 s.
    fn run(seconds: u32, tasks: u32) -> RunCurves {
        let mut tables = Tables::default();
        let times = || (0..seconds).map(f64::from);
        let second = |time| FairnessPoint { time, seconds: 1.0, ..FairnessPoint::default() };
        tables.fairness_series.extend(times().map(second));
        for copy in ["f-0", "f-1"] {
            let (framework, role) = (copy.to_owned(), format!("a/{copy}"));
            tables.framework_series.extend(times().map(|time| SharePoint {
                time,
                seconds: 1.0,
                name: framework.clone(),
                tasks_pending: tasks.into(),
                ..SharePoint::default()
            }));
            tables.distributions.push(Distribution {
                framework: framework.clone(),
                role: role.clone(),
                metric: "wait_seconds".into(),
                samples: vec![(5.0, tasks.into())],
                ..Distribution::default()
            });
            let group = "f".into();
            tables.frameworks.push(FrameworkRow { framework, group, role, ..Default::default() });
        }
        RunCurves::of(&tables, 0.0)
    }

    #[test]
    fn runs_of_different_lengths_share_the_longest_step_while_half_of_them_last() {
        let cell = CellCurves::of(Vec::new(), &[run(50, 1), run(101, 2), run(300, 6)]);
        assert_eq!(cell.steps.step, 4.0);
        let pending = cell.series("frameworks.f.tasks.pending").unwrap();
        // 2, 4 and 12 have the standard deviation √28, and t is 4.302653 for two degrees of freedom.
        let SeriesPoint(runs, mean, reach) = pending[12].unwrap();
        assert_eq!((runs, mean), (3, 6.0));
        assert!((reach.unwrap() - 4.302_653 * (28.0_f64 / 3.0).sqrt()).abs() < 1e-4);
        assert!(matches!(pending[25], Some(SeriesPoint(2, 8.0, Some(_)))));
        assert_eq!(pending[26], None);
        assert_eq!(cell.series("tasks.running").unwrap()[0], Some(SeriesPoint(3, 0.0, None)));
    }

    #[test]
    fn distributions_are_summed_over_seeds_copies_and_sub_roles() {
        let cell = CellCurves::of(Vec::new(), &[run(9, 1), run(9, 2)]);
        for path in ["wait_seconds", "frameworks.f.wait_seconds", "roles.a.wait_seconds"] {
            assert_eq!(cell.distributions[path], [(5.0, 6)], "{path}");
        }
        assert_eq!(cell.distributions[&join_path(["roles", "a/f-1", "wait_seconds"])], [(5.0, 3)]);
    }

    #[test]
    fn equal_runs_give_no_interval() {
        let cell = CellCurves::of(Vec::new(), &[run(9, 1), run(9, 1)]);
        assert_eq!(cell.series("tasks.pending").unwrap()[0], Some(SeriesPoint(2, 2.0, None)));
    }
}
