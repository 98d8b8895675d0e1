//! Which of a sweep's metrics are shown: those that the user names, or the usual ones.

use super::cells::Cells;
use crate::input::{Problem, near_miss, split_path};
use crate::report::goal::Goals;
use crate::report::options::Owner;
use crate::sweep::goodput_beside;

/// The metrics that are shown unless others are asked for, as far as they are ever above zero.
const HEADLINES: [&str; 7] = [
    "wait_seconds.mean",
    "wait_seconds.p95",
    "slowdown.mean",
    "cluster.utilisation.cpus",
    "cluster.utilisation.gpus",
    "fairness.jain_vs_ideal",
    "tasks.preempted",
];

/// What takes the place of the cluster's figures among those of a framework or a role.
const SHARES: [&str; 2] = ["dominant_share.mean", "revocable_share.mean"];

/// With more frameworks than this, each gets figures of its own only on request.
const MOST_DRAWN_APART: usize = 4;

/// The user's own metrics beyond so many are shown only on request.
const MOST_CUSTOM: usize = 6;

impl Cells {
    /// Refuses an owner or a baseline that the sweep does not have.
    pub fn check(&self, owner: Option<&Owner>, difference: bool) -> Result<(), Problem> {
        if difference && !self.has_differences() {
            return Err(Problem::new("there is no baseline to differ from")
                .help("run a sweep with `--baseline PATH=VALUE`"));
        }
        let Some(owner) = owner else { return Ok(()) };
        let names = self.names_under(&format!("{}s", owner.noun()));
        if names.iter().any(|name| name == owner.name()) {
            return Ok(());
        }
        Err(Problem::new(format!("these results have no {} `{}`", owner.noun(), owner.name()))
            .suggest(owner.name(), names.iter().map(String::as_str)))
    }

    fn names_under(&self, table: &str) -> Vec<String> {
        let inside = self.metrics.iter().filter_map(|it| it.strip_prefix(table)?.strip_prefix('.'));
        let names = inside.filter_map(|rest| split_path(rest).ok()?.into_iter().next());
        names.collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    pub fn frameworks(&self) -> Vec<Owner> {
        self.names_under("frameworks").into_iter().map(Owner::Framework).collect()
    }

    /// The frameworks that get figures of their own beside those of all work.
    pub fn frameworks_drawn_apart(&self) -> Vec<Owner> {
        let mut frameworks = self.frameworks();
        frameworks.retain(|it| self.is_ever_positive(&it.path_of("wait_seconds.count")));
        if (2..=MOST_DRAWN_APART).contains(&frameworks.len()) { frameworks } else { Vec::new() }
    }

    pub fn is_ever_positive(&self, metric: &str) -> bool {
        let mut estimates = self.cells.iter().filter_map(|cell| self.estimate(cell, metric, false));
        estimates.any(|estimate| estimate.mean > 0.0)
    }

    /// The goodput that must stand beside this metric, if it is a utilisation that hides lost work.
    pub fn goodput_beside(&self, metric: &str) -> Option<String> {
        goodput_beside(metric, |lost| self.is_ever_positive(lost))
    }

    /// The first few of the user's own metrics.
    pub fn custom_metrics(&self) -> impl Iterator<Item = &str> {
        let metrics = self.metrics.iter().map(String::as_str);
        metrics.filter(|metric| metric.starts_with("custom.")).take(MOST_CUSTOM)
    }

    /// The few metrics that sum up all work, or one owner's. There is at least one.
    pub fn headlines(&self, owner: Option<&Owner>) -> Vec<String> {
        let own = |metric: &str| owner.map_or(metric.to_owned(), |owner| owner.path_of(metric));
        let mut metrics = Vec::new();
        for metric in HEADLINES.into_iter().chain(SHARES).map(own) {
            let goodput = self.goodput_beside(&metric);
            metrics
                .extend([metric].into_iter().filter(|it| self.is_ever_positive(it)).chain(goodput));
        }
        metrics.extend(self.custom_metrics().filter(|_| owner.is_none()).map(String::from));
        if metrics.is_empty() {
            metrics
                .extend(self.metrics.iter().find(|metric| metric.starts_with(&own(""))).cloned());
        }
        metrics
    }

    /// The headlines, and each framework's waits: those of the pool can hide one that suffers.
    pub fn usual_figures(&self, owner: Option<&Owner>) -> Vec<String> {
        let apart = self.frameworks_drawn_apart().into_iter().filter(|_| owner.is_none());
        let waits = apart.map(|framework| framework.path_of("wait_seconds.p95"));
        self.headlines(owner).into_iter().chain(waits).collect()
    }

    /// The owner's own metric of this name, if it has one.
    fn narrowed(&self, metric: &str, owner: Option<&Owner>) -> Option<String> {
        owner.map(|owner| owner.path_of(metric)).filter(|own| self.metrics.contains(own))
    }

    /// The metrics that these flags name, each narrowed to the owner if it can be. One must be.
    pub fn find_metrics<'a>(
        &self,
        asked: impl Iterator<Item = (&'a str, &'a str)>,
        owner: Option<&Owner>,
    ) -> Result<Vec<String>, Problem> {
        let found = asked.map(|(flag, name)| self.find_metric(flag, name, owner));
        let found = found.collect::<Result<Vec<_>, _>>()?;
        owner.map_or(Ok(()), |owner| check_any_is_own(&found, owner))?;
        Ok(found)
    }

    pub fn find_metric(
        &self,
        flag: &str,
        name: &str,
        owner: Option<&Owner>,
    ) -> Result<String, Problem> {
        if let Some(metric) = self.narrowed(name, owner).or(self.metrics.get(name).cloned()) {
            return Ok(metric);
        }
        let all = || self.metrics.iter().map(String::as_str);
        let inside: Vec<&str> = all().filter(|metric| metric.starts_with(name)).take(5).collect();
        let help = match (near_miss(name, all()), inside.is_empty()) {
            (_, false) => format!("did you mean `{}`?", inside.join("`, `")),
            (Some(near), true) => format!("did you mean `{near}`?"),
            (None, true) => {
                "the metrics are the columns of runs.csv, such as `wait_seconds.mean`".to_owned()
            }
        };
        Err(Problem::new(format!("`{flag} {name}` is not a metric of these results")).help(help))
    }

    /// The stated goals, under the metrics that their names come to.
    pub fn find_goals(&self, goals: &Goals, owner: Option<&Owner>) -> Result<Goals, Problem> {
        let mut found = Goals::default();
        for (name, goal) in &goals.0 {
            let metric = self.find_metric(goal.flag(), name, owner)?;
            if found.stated(&metric).is_some_and(|earlier| earlier != *goal) {
                return Err(Problem::new(format!("`{name}` cannot be best both high and low"))
                    .help("give it to `--maximise` or to `--minimise`"));
            }
            found.0.push((metric, *goal));
        }
        Ok(found)
    }
}

/// Refuses an owner who would change nothing.
pub fn check_any_is_own(metrics: &[String], owner: &Owner) -> Result<(), Problem> {
    if metrics.iter().any(|metric| metric.starts_with(&owner.path_of(""))) {
        return Ok(());
    }
    let noun = owner.noun();
    Err(Problem::new(format!("a {noun} has no `{}` of its own", metrics.join("` or `"))).help(
        format!("leave out `--{noun}`, or choose one of its waits, shares or counts of tasks"),
    ))
}
