//! What the seed does and does not draw in a scenario, which decides what intervals cover.

use super::{Scenario, Supply};
use crate::input::{Fraction, Problems};

impl Scenario {
    /// Whether all its jobs come from traces, and are the same for every seed.
    pub(crate) fn replays_same_jobs(&self) -> bool {
        let is_fixed =
            |supply: &Supply| matches!(supply, Supply::Traced(trace) if !trace.is_drawn());
        !self.sources.is_empty() && self.sources.iter().all(|source| is_fixed(&source.supply))
    }

    /// A warning for each machine table of which another seed would draw other machines.
    pub(crate) fn redrawn_clusters(&self) -> Problems {
        let known = &mut Problems::default();
        let tables = self.document.root().named("agents", known);
        let doubts = tables.into_iter().filter_map(|(name, table)| {
            let is_part = table.get::<Fraction>("sample", known).is_some_and(|part| part.get() < 1.0);
            let key = if is_part { "sample" } else { "count" };
            (table.has("path") && table.has(key) && !table.has("sample_seed")).then(|| {
                let message = format!("each seed draws other machines for `{name}`, so the runs are on different clusters");
                let help = "add `sample_seed = 1` to keep one cluster; `count` in place of `sample` fixes its number of machines";
                table.problem(key, message).help(help).warning()
            })
        });
        doubts.collect()
    }
}
