//! A first look at a workload: its counts, span, load, sizes, durations and heaviest users.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::input::Problem;
use crate::workload::log::Log;
use crate::workload::source::{Source, Sum, rounded};
use crate::workload::units::{CPUS, GPUS};

const HEAVIEST: usize = 5;

/// Counts of positive values in buckets under 0.5% wide, each with the largest value in it.
#[derive(Default)]
struct Spread {
    buckets: BTreeMap<u64, (u64, f64)>,
    count: u64,
    sum: Sum,
}

impl Spread {
    fn add(&mut self, value: f64) {
        // The exponent and eight bits of the fraction.
        let (count, largest) = self.buckets.entry(value.to_bits() >> 44).or_default();
        (*count, *largest) = (*count + 1, largest.max(value));
        self.count += 1;
        self.sum.add(value);
    }

    fn percentile(&self, percent: u64) -> Option<Value> {
        let mut seen = 0;
        let reached = self.buckets.values().find(|(count, _)| {
            seen += count;
            seen * 100 >= self.count * percent
        });
        reached.map(|(_, largest)| rounded(*largest))
    }

    fn to_json(&self) -> Value {
        json!({
            "mean": (self.count > 0).then(|| rounded(self.sum.get() / self.count as f64)),
            "p50": self.percentile(50),
            "p95": self.percentile(95),
            "p99": self.percentile(99),
            "max": self.percentile(100),
        })
    }
}

/// What a source of jobs holds, in its own units, and warnings about it. Users are the values of
/// the column to split by, which is `user` unless the source names another.
pub fn describe_jobs(source: Source) -> Result<(Value, Vec<Problem>), Problem> {
    let mut by_user = source.clone();
    by_user.reading.split_by = Some("user".into());
    let has_users = source.reading.split_by.is_none() && source.has_column("user");
    // More users than can be split by are no reason to describe nothing.
    let log = has_users.then(|| Log::read(by_user).ok()).flatten();
    let log = log.map_or_else(|| Log::read(source), Ok)?;
    let (mut sizes, mut durations) = (Spread::default(), Spread::default());
    let mut users = vec![(0_u64, Sum::default()); log.split_values.len().max(1)];
    // A table that states GPUs and no CPUs is measured by its GPUs.
    let cpu_seconds = log.facts.cpu_seconds();
    let (measure, work_name) =
        if cpu_seconds.is_some() { (CPUS, "cpu_seconds") } else { (GPUS, "gpu_seconds") };
    for entry in log.entries() {
        let entry = entry?;
        let (rows, work) = &mut users[entry.split as usize];
        for part in &entry.parts {
            let (size, seconds) =
                (part.amounts[measure] * f64::from(part.count), part.duration.as_secs_f64());
            sizes.add(size);
            durations.add(seconds);
            *rows += 1;
            work.add(size * seconds);
        }
    }
    let mut users: Vec<_> =
        log.split_values.iter().zip(users).filter(|(_, (rows, _))| *rows > 0).collect();
    users.sort_by(|left, right| {
        right.1.1.get().total_cmp(&left.1.1.get()).then(left.0.cmp(right.0))
    });
    if matches!(&users[..], [(name, _)] if *name == "unknown") {
        users.clear();
    }
    let heaviest = users.iter().take(HEAVIEST).map(|(name, (rows, work))| {
        json!({ "name": name, "usable": rows, work_name: rounded(work.get()) })
    });
    let span = log.facts.submits.map(|(first, last)| (last - first).as_secs_f64());
    let mean_cpus =
        cpu_seconds.zip(span.filter(|span| *span > 0.0)).map(|(work, span)| work / span);
    let mut report = log.report();
    report.insert("span_seconds".into(), span.map(rounded).into());
    report.insert("offered_cpus".into(), mean_cpus.map(rounded).into());
    report.insert(if measure == CPUS { "size_cpus" } else { "size_gpus" }.into(), sizes.to_json());
    report.insert("duration_seconds".into(), durations.to_json());
    report.insert("users".into(), users.len().into());
    report.insert("heaviest_users".into(), heaviest.collect());
    Ok((report.into(), log.tally.warnings))
}
