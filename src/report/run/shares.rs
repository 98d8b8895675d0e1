//! Dominant shares over time, stacked, above the shares that would be fair.

use std::collections::BTreeSet;

use super::Run;
use super::holders::{Holders, Measure};
use crate::input::Problem;
use crate::report::chart::{Arrangement, Axis, Figure, Panel, Unit};

pub fn of_frameworks(run: &Run) -> Result<Option<Figure>, Problem> {
    Ok(Some(draw(run, &run.frameworks, "shares", "framework")))
}

/// Only if some top-level role holds several frameworks: otherwise it would repeat the other figure.
pub fn of_roles(run: &Run) -> Result<Option<Figure>, Problem> {
    let frameworks = run.folder.frameworks()?;
    let top_level: BTreeSet<&str> =
        frameworks.iter().filter_map(|row| row.role.split('/').next()).collect();
    if run.narrowed.is_some() || top_level.len() < 2 || top_level.len() == frameworks.len() {
        return Ok(None);
    }
    let mut points = run.folder.role_series()?;
    points.retain(|point| !point.name.contains('/'));
    Ok(Some(draw(run, &Holders::new(&points, &run.grid, run.top), "role-shares", "role")))
}

fn draw(run: &Run, holders: &Holders, name: &str, noun: &str) -> Figure {
    let mut measures = vec![Measure::Dominant, Measure::Ideal];
    measures.extend(holders.has_revocable().then_some(Measure::Revocable));
    let mut figure =
        run.figure(name, &format!("Shares by {noun}"), holders.data(&run.grid, noun, &measures));
    let axis = Axis::new("Dominant share", Unit::Fraction).covering(&[0.0]);
    figure.panels = vec![
        Panel::new(axis.clone(), holders.stack_in_use(&run.grid)).titled("In use"),
        Panel::new(axis, holders.stack(&run.grid, Measure::Ideal)).titled("Ideal"),
    ];
    figure.arrangement = Arrangement::MatchedStack;
    figure.legend.keys = holders.keys_in_use();
    figure.caption = format!(
        "The dominant share of each {noun}, stacked, and the share that weighted DRF would give it for its demand. \
         A stack can pass 100%, since shares may be of different resources."
    );
    if holders.has_revocable() {
        figure.caption += " Tints are shares of revocable resources, which the ideal leaves out.";
    }
    run.events.mark(&mut figure);
    figure
}
