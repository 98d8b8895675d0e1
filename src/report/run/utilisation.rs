//! What becomes of each resource over time: used, offered, reserved or free.

use super::Run;
use crate::input::Problem;
use crate::report::chart::{Arrangement, Axis, Colour, Figure, Key, Panel, Pen, Unit, palette};
use crate::report::table::Table;
use crate::results::ClusterPoint;

const MOST_RESOURCES: usize = 6;

/// A layer of the stack: its column, its name for a reader, its colour and its value.
pub type Layer = (&'static str, &'static str, Colour, fn(&ClusterPoint) -> f64);

pub fn draw(run: &Run) -> Result<Option<Figure>, Problem> {
    let layers: [Layer; 5] = [
        ("used", "used", palette::colour(0), |point| point.used),
        ("staging", "starting", palette::colour(3), |point| point.staging),
        ("offered", "held in offers", palette::colour(1), |point| point.offered),
        ("reserved_idle", "reserved, idle", palette::colour(2), |point| point.reserved_idle),
        ("free", "free", palette::EMPTY, |point| point.free),
    ];
    let resources = run.resources();
    let mut figure = stacked(run, ("utilisation", "Utilisation"), &resources, &layers);
    figure.caption = "The state of each resource that tasks use, as a part of the cluster's capacity at the time.".to_owned();
    if resources.len() > MOST_RESOURCES {
        let all = resources.len();
        figure.notes.push(format!("Only {MOST_RESOURCES} of the {all} resources are shown."));
    }
    if run.cluster.iter().any(|point| point.revocable > 0.0) {
        add_revocable(run, &resources, &mut figure);
    }
    run.events.mark(&mut figure);
    Ok(Some(figure))
}

/// A panel for each resource, with the layers that are ever there.
pub fn stacked(
    run: &Run,
    (name, title): (&str, &str),
    resources: &[&str],
    layers: &[Layer],
) -> Figure {
    let columns: Vec<&str> = ["time", "seconds", "resource"]
        .into_iter()
        .chain(layers.iter().map(|layer| layer.0))
        .collect();
    let mut figure = run.figure(name, title, Table::new(&columns));
    let axis = Axis::new("Part of capacity", Unit::Fraction).covering(&[0.0]);
    let mut seen = vec![false; layers.len()];
    for resource in resources.iter().take(MOST_RESOURCES) {
        let values: Vec<Vec<f64>> =
            layers.iter().map(|layer| run.cluster_values(resource, layer.3)).collect();
        for step in 0..run.grid.steps() {
            let row = [(*resource).into()]
                .into_iter()
                .chain(values.iter().map(|values| values[step].into()));
            figure.data.push(run.grid.row(step, row));
        }
        for (seen, values) in seen.iter_mut().zip(&values) {
            *seen |= values.iter().any(|value| *value > 0.0);
        }
        let marks = run
            .grid
            .stack(values.iter().zip(layers).map(|(values, layer)| (values.as_slice(), layer.2)));
        figure.panels.push(Panel::new(axis.clone(), marks).titled(*resource));
    }
    if resources.is_empty() {
        figure.panels.push(Panel::new(axis, Vec::new()));
    }
    figure.arrangement = Arrangement::MatchedStack;
    let shown = layers.iter().zip(seen).filter(|(_, seen)| *seen);
    figure.legend.keys = shown.map(|(layer, _)| (layer.1.to_owned(), Key::Area(layer.2))).collect();
    figure
}

/// Oversubscribed resources are no part of the capacity, so they are a line and not a layer.
fn add_revocable(run: &Run, resources: &[&str], figure: &mut Figure) {
    let pen = Pen::solid(palette::colour(5), 1.0);
    let mut rows = figure.data.rows.iter_mut();
    for (resource, panel) in resources.iter().zip(&mut figure.panels) {
        let values = run.cluster_values(resource, |point| point.revocable);
        values.iter().zip(&mut rows).for_each(|(value, row)| row.push((*value).into()));
        panel.marks.extend(run.grid.stairs(values.into_iter().map(Some), pen));
    }
    figure.data.columns.push("revocable".to_owned());
    figure.legend.keys.push(("used as revocable".to_owned(), Key::Line(pen, None)));
}
