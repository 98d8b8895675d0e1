//! A split of waiting put into words, largest cause first.

use std::cmp::Reverse;
use std::hash::Hash;

use indexmap::IndexMap;
use serde_json::{Map, Value, json};

use super::account::Account;
use super::cause::{Reason, seconds};
use super::remedy::{Case, Remedy};
use crate::record::{Catalog, FrameworkId};
use crate::scenario::Scenario;

const MOST_NAMES: usize = 3;

/// Why the work of one framework waited.
pub struct Verdict {
    pub framework: String,
    /// Task-microseconds.
    pub micros: u128,
    pub findings: Vec<Finding>,
}

/// One cause.
pub struct Finding {
    pub cause: &'static str,
    pub micros: u128,
    pub sentence: String,
    /// The frameworks to which it is owed, the largest part first.
    pub culprits: Vec<(String, u128)>,
    pub remedies: Vec<Remedy>,
}

/// Sums by key, the largest first.
fn ranked<K: Hash + Eq>(parts: impl Iterator<Item = (K, u128)>) -> Vec<(K, u128)> {
    let mut sums = IndexMap::<K, u128>::new();
    parts.for_each(|(key, micros)| *sums.entry(key).or_default() += micros);
    let mut sums: Vec<_> = sums.into_iter().collect();
    sums.sort_by_key(|(_, micros)| Reverse(*micros));
    sums
}

/// The task-microseconds of each cause, the largest first.
pub(super) fn ranked_causes(account: &Account) -> Vec<(&'static str, u128)> {
    ranked(account.split.iter().map(|(blame, part)| (blame.reason.cause(), part)))
}

impl Verdict {
    pub(super) fn new(
        scenario: &Scenario,
        summary: &Value,
        name: String,
        account: &Account,
    ) -> Self {
        let split = &account.split;
        let finding = |(cause, micros)| {
            let parts = || split.iter().filter(|(blame, _)| blame.reason.cause() == cause);
            let (reason, _) = ranked(parts().map(|(blame, part)| (blame.reason, part)))[0];
            let culprits = ranked(parts().filter_map(|(blame, part)| Some((blame.culprit?, part))));
            let case = Case {
                scenario,
                summary,
                shape: account.example(reason)?,
                culprits: &culprits,
                split,
            };
            let named = |&(id, part): &(FrameworkId, u128)| {
                (scenario.catalog.frameworks[id.index()].name.clone(), part)
            };
            Some(Finding {
                cause,
                micros,
                sentence: reason.text().replace("{}", &list(&scenario.catalog, &culprits, &name)),
                culprits: culprits.iter().map(named).collect(),
                remedies: case.remedies(reason),
            })
        };
        let causes = ranked_causes(account);
        Self {
            micros: split.total(),
            findings: causes.into_iter().filter_map(finding).collect(),
            framework: name,
        }
    }

    pub fn seconds(&self) -> f64 {
        seconds(self.micros)
    }

    pub(super) fn to_json(&self) -> Value {
        let mut causes: Map<_, _> = self
            .findings
            .iter()
            .map(|finding| (finding.cause.into(), finding.seconds().into()))
            .collect();
        for reason in Reason::ALL {
            causes.entry(reason.cause()).or_insert(json!(0.0));
        }
        let finding = |finding: &Finding| {
            let culprit = |(name, part): &(String, u128)| (name.clone(), seconds(*part).into());
            json!({
                "cause": finding.cause,
                "task_seconds": finding.seconds(),
                "text": finding.sentence,
                "frameworks": finding.culprits.iter().map(culprit).collect::<Map<_, _>>(),
                "remedies": finding.remedies,
            })
        };
        json!({
            "task_seconds": self.seconds(),
            "wait_causes": causes,
            "findings": self.findings.iter().map(finding).collect::<Vec<_>>(),
        })
    }
}

impl Finding {
    pub fn seconds(&self) -> f64 {
        seconds(self.micros)
    }
}

/// As in "`a` (60%), 3 copies of `b` (30%) and others".
fn list(catalog: &Catalog, culprits: &[(FrameworkId, u128)], subject: &str) -> String {
    let entry = |id: &FrameworkId| &catalog.frameworks[id.index()];
    let groups = ranked(culprits.iter().map(|(id, part)| (entry(id).group, *part)));
    let whole: u128 = groups.iter().map(|(_, part)| part).sum();
    let named = groups.iter().take(MOST_NAMES).enumerate();
    let named: Vec<_> =
        named.filter(|(rank, (_, part))| *rank == 0 || part * 100 >= whole).collect();
    let describe = |(_, (group, part)): &(usize, &(usize, u128))| {
        let copies = culprits.iter().map(|(id, _)| entry(id));
        let name = match copies.filter(|copy| copy.group == *group).collect::<Vec<_>>()[..] {
            [only] if only.name == subject => format!("`{subject}` itself"),
            [only] => format!("`{}`", only.name),
            ref all => format!("{} copies of `{}`", all.len(), catalog.framework_groups[*group]),
        };
        match named.len() {
            1 => name,
            _ => format!("{name} ({:.0}%)", 100.0 * *part as f64 / whole as f64),
        }
    };
    let mut names: Vec<_> = named.iter().map(describe).collect();
    if groups.len() > MOST_NAMES {
        names.push("others".into());
    }
    match names.split_last() {
        None => "no framework".into(),
        Some((only, [])) => only.clone(),
        Some((last, others)) => format!("{} and {last}", others.join(", ")),
    }
}
