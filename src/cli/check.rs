//! `offersim check`: validates a scenario without running it.

use super::Status;
use super::scenario_args::{ScenarioArgs, checked};
use super::table::counted;
use crate::input::{Problem, Problems};
use crate::registry::Registry;
use crate::sweep::{Sweep, SweepOptions};

/// Check a scenario, its traces and the cells of its [sweep], without running it
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    scenario: ScenarioArgs,
}

pub fn run(args: Args, registry: &Registry) -> Result<Status, Problems> {
    let document = args.scenario.document()?;
    let scenario = checked(&document, registry)?;
    let catalog = &scenario.catalog;
    let mut parts = vec![
        counted(catalog.agents.len(), "agent"),
        counted(catalog.frameworks.len(), "framework"),
    ];
    let others = [(scenario.events.len(), "event"), (scenario.expectations.len(), "expectation")];
    parts.extend(
        others
            .into_iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, noun)| counted(count, noun)),
    );
    if document.root().has("sweep") {
        let is_shown = |warning: &Problem| {
            scenario.warnings().iter().any(|shown| shown.message() == warning.message())
        };
        let sweep = Sweep::new(&document, &SweepOptions::default(), registry, None)?;
        super::warn(sweep.warnings().iter().filter(|warning| !is_shown(warning)));
        parts.push(format!("a sweep of {}", counted(sweep.cells().len(), "cell")));
    } else {
        super::warn(scenario.redrawn_clusters().iter());
    }
    super::print(format!("{} is valid: {}.", args.scenario.path.display(), parts.join(", ")));
    Ok(Status::Done)
}
