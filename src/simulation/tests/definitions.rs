//! Holds every figure of a summary to its definition in `docs/metrics.md`.
//!
//! [`Trial`](super::Trial) does this for each run. The bounds and sums here need only the summary;
//! [`Recount`] works the figures of jobs and tasks out a second time, in the plainest way.

mod recount;

use serde_json::Value;

pub use recount::Recount;

const TOLERANCE: f64 = 1e-9;
const STATISTICS: [&str; 6] = [
    "wait_seconds",
    "job_wait_seconds",
    "requeue_wait_seconds",
    "completion_seconds",
    "slowdown",
    "bounded_slowdown",
];

/// The ways in which a run's summary breaks its definitions. `recount` has observed that run.
pub fn broken_definitions(summary: &Value, recount: &Recount) -> Vec<String> {
    let mut faults = Faults::default();
    let run = Figures { path: String::new(), value: summary };
    let seconds = run.get("simulated_seconds").number();
    faults.check_period(&run, seconds);
    faults.check_totals_of_run(&run);
    for window in run.get("windows").children() {
        faults.within(&window.get("seconds"), 0.0, seconds);
        faults.check_period(&window, window.get("seconds").number());
    }
    recount.compare(&run, &mut faults);
    faults.0
}

/// A part of the summary, with the path by which a fault names it.
struct Figures<'a> {
    path: String,
    value: &'a Value,
}

impl<'a> Figures<'a> {
    fn get(&self, key: &str) -> Self {
        let dot = if self.path.is_empty() { "" } else { "." };
        Self { path: format!("{}{dot}{key}", self.path), value: &self.value[key] }
    }

    fn at(&self, keys: &[&str]) -> Self {
        keys[1..].iter().fold(self.get(keys[0]), |figures, key| figures.get(key))
    }

    fn keys(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.value.as_object().into_iter().flatten().map(|(key, _)| key.as_str())
    }

    fn children(&self) -> Vec<Self> {
        self.keys().map(|key| self.get(key)).collect()
    }

    /// An undefined figure adds nothing to a sum.
    fn number(&self) -> f64 {
        self.value.as_f64().unwrap_or(0.0)
    }
}

#[derive(Default)]
struct Faults(Vec<String>);

impl Faults {
    /// An undefined figure is within any bounds.
    fn within(&mut self, figure: &Figures<'_>, low: f64, high: f64) {
        let margin = |bound: f64| TOLERANCE * bound.abs().max(1.0);
        if let Some(found) = figure.value.as_f64()
            && !(low - margin(low) <= found && found <= high + margin(high))
        {
            let bounds = if low == high { low.to_string() } else { format!("{low} to {high}") };
            self.0.push(format!("`{}` is {found}, and should be {bounds}", figure.path));
        }
    }

    fn equal(&mut self, figure: &Figures<'_>, expected: impl Into<Option<f64>>) {
        match (figure.value.as_f64(), expected.into()) {
            (Some(_), Some(expected)) => self.within(figure, expected, expected),
            (None, None) => {}
            (found, expected) => {
                self.0.push(format!("`{}` is {found:?}, and should be {expected:?}", figure.path));
            }
        }
    }

    fn fraction(&mut self, figure: &Figures<'_>) {
        self.within(figure, 0.0, 1.0);
    }

    /// What holds for the whole run and for each window alike.
    fn check_period(&mut self, period: &Figures<'_>, seconds: f64) {
        let (frameworks, roles) = (period.get("frameworks"), period.get("roles"));
        self.check_cluster(period);
        self.check_statistics(period);
        for key in ["jain", "jain_vs_ideal", "contended_fraction"] {
            self.fraction(&period.at(&["fairness", key]));
        }
        let groups = frameworks.children();
        let starved = groups.iter().map(|each| each.get("longest_starvation_seconds").number());
        self.equal(
            &period.at(&["fairness", "longest_starvation_seconds"]),
            starved.fold(0.0, f64::max),
        );
        for owner in groups.iter().chain(&roles.children()) {
            self.check_owner(owner, seconds);
        }
        for framework in &groups {
            let kinds = framework.get("kinds").children();
            kinds.iter().for_each(|kind| self.check_statistics(kind));
            self.check_sums(framework, &kinds, &["jobs", "tasks", "task_seconds", "lost_seconds"]);
        }
        let top_roles = roles.keys().filter(|name| !name.contains('/')).map(|name| roles.get(name));
        for parts in [groups, top_roles.collect()] {
            self.check_sums(period, &parts, &["jobs", "tasks", "offers"]);
            self.check_sums(&period.get("cluster"), &parts, &["task_seconds", "lost_seconds"]);
        }
        let sum = |figures: &[Figures<'_>]| figures.iter().map(Figures::number).sum::<f64>();
        let preemptions = period.get("preemptions");
        self.equal(&preemptions.get("count"), sum(&preemptions.get("causes").children()));
        let answers = ["accepted", "invalid", "conflicts"].map(|key| period.at(&["operator", key]));
        self.equal(&period.at(&["operator", "calls"]), sum(&answers));
        self.within(&period.at(&["operator", "retries"]), 0.0, sum(&answers));
    }

    /// In a window, things may end that began before it.
    fn check_totals_of_run(&mut self, run: &Figures<'_>) {
        let covers = |faults: &mut Self, table: &Figures<'_>, whole: &str, parts: &[&str]| {
            let sum = parts.iter().map(|key| table.get(key).number()).sum();
            faults.within(&table.get(whole), sum, f64::INFINITY);
        };
        for owner in run.get("frameworks").children().iter().chain(&run.get("roles").children()) {
            covers(self, &owner.get("offers"), "made", &["accepted", "declined", "rescinded"]);
            covers(
                self,
                &owner.get("jobs"),
                "submitted",
                &["finished", "failed", "cancelled", "rejected"],
            );
        }
        covers(self, &run.get("preemptions"), "count", &["used", "wasted"]);
        let operations = run.get("operations").value.as_array().map_or(0, Vec::len);
        self.equal(&run.at(&["operator", "calls"]), operations as f64);
    }

    fn check_cluster(&mut self, period: &Figures<'_>) {
        let (cluster, groups) = (period.get("cluster"), period.get("agents").children());
        let agents = groups.iter().map(|group| group.get("agents").number());
        self.equal(&cluster.get("agents"), agents.sum::<f64>());
        for resource in cluster.get("capacity").keys() {
            let figure = |key: &str| cluster.at(&[key, resource]);
            let number = |key: &str| figure(key).number();
            let states = ["utilisation", "staging", "offered", "reserved_idle"];
            let rest = 1.0 - states.map(number).iter().sum::<f64>();
            self.within(&figure("free"), rest, rest);
            let others = [
                "free",
                "fragmentation",
                "reserved",
                "reservation_use",
                "slack_total",
                "slack_lent",
            ];
            states.iter().chain(&others).for_each(|key| self.fraction(&figure(key)));
            self.within(&figure("reserved_idle"), 0.0, number("reserved"));
            let oversubscribed = number("oversubscribed");
            self.within(
                &figure("revocable"),
                oversubscribed,
                oversubscribed + number("utilisation"),
            );
            for key in ["oversubscribed", "slack_held_back", "usage", "offered_load"] {
                self.within(&figure(key), 0.0, f64::INFINITY);
            }
            self.within(&figure("goodput"), 0.0, 1.0 + oversubscribed);
            let lost = number("lost_to_preemption_seconds") + number("lost_to_failure_seconds");
            self.equal(&figure("lost_seconds"), lost);
            let of_groups = groups.iter().map(|group| group.at(&["utilisation", resource]));
            of_groups.clone().for_each(|group| self.fraction(&group));
            let defined = of_groups.filter_map(|group| group.value.as_f64());
            let (low, high) = (defined.clone().fold(1.0, f64::min), defined.fold(0.0, f64::max));
            self.within(&figure("utilisation"), low, high);
        }
    }

    /// A framework or a role.
    fn check_owner(&mut self, owner: &Figures<'_>, seconds: f64) {
        self.check_statistics(owner);
        for part in ["mean", "final"] {
            for share in ["dominant_share", "ideal_share", "allocated_share"] {
                self.fraction(&owner.at(&[share, part]));
            }
            self.within(&owner.at(&["revocable_share", part]), 0.0, f64::INFINITY);
        }
        self.within(&owner.get("longest_starvation_seconds"), 0.0, seconds);
        self.fraction(&owner.get("quota_short_fraction"));
        owner.get("reservation_use").children().iter().for_each(|each| self.fraction(each));
        let most =
            if owner.get("quota_short_fraction").number() > 0.0 { f64::INFINITY } else { 0.0 };
        for shortfall in owner.get("quota_shortfall").children() {
            self.within(&shortfall, 0.0, most);
        }
        for resource in owner.get("task_seconds").keys() {
            let done = owner.at(&["task_seconds", resource]).number();
            self.within(&owner.at(&["lost_seconds", resource]), 0.0, done);
        }
    }

    fn check_statistics(&mut self, owner: &Figures<'_>) {
        for key in STATISTICS.into_iter().chain(["owner_delay_seconds"]) {
            let statistics = owner.get(key);
            let least = if key.ends_with("slowdown") { 1.0 } else { 0.0 };
            let (max, mut low) = (statistics.get("max").number(), least);
            for percentile in ["p50", "p95", "p99"].map(|key| statistics.get(key)) {
                self.within(&percentile, low, max);
                low = percentile.number();
            }
            self.within(&statistics.get("mean"), least, max);
            self.within(&statistics.get("censored"), 0.0, statistics.get("count").number());
        }
    }

    /// Each figure in these tables of `whole` is the sum of the same figure of its parts.
    fn check_sums(&mut self, whole: &Figures<'_>, parts: &[Figures<'_>], tables: &[&str]) {
        for table in tables {
            for key in whole.get(table).keys() {
                let sum = parts.iter().map(|part| part.at(&[table, key]).number()).sum();
                self.within(&whole.at(&[table, key]), sum, sum);
            }
        }
    }
}
