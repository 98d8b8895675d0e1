//! Keeping back the remedies whose settings the scenario would refuse.

use indexmap::IndexSet;

use crate::explain::Verdict;
use crate::scenario::Scenario;

/// Drops each remedy whose `--set` would be an error, as when a model refuses the key.
pub fn drop_refused(scenario: &Scenario, verdicts: &mut [Verdict]) {
    let findings = verdicts.iter().flat_map(|verdict| &verdict.findings);
    let sets: IndexSet<_> =
        findings.flat_map(|finding| &finding.remedies).map(|remedy| remedy.set.clone()).collect();
    let sets: Vec<_> = sets.into_iter().filter(|set| !set.is_empty()).collect();
    let refused = find_refused(scenario, &sets);
    for finding in verdicts.iter_mut().flat_map(|verdict| &mut verdict.findings) {
        finding.remedies.retain(|remedy| !refused.contains(&remedy.set));
    }
}

/// Loading a scenario may read its traces, so all sets are tried at once, and halved on an error.
fn find_refused(scenario: &Scenario, sets: &[Vec<String>]) -> Vec<Vec<String>> {
    let mut document = scenario.document.clone();
    let are_accepted = sets.is_empty()
        || (document.assign_all(&sets.concat()).is_ok()
            && Scenario::from_document(&document, &scenario.registry).is_ok());
    match sets {
        _ if are_accepted => Vec::new(),
        [only] => vec![only.clone()],
        _ => {
            let halves = sets.chunks(sets.len().div_ceil(2));
            halves.flat_map(|half| find_refused(scenario, half)).collect()
        }
    }
}
