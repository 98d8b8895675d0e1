//! The distribution of waits, completion times or slowdowns, with a curve for each cell.

use super::file_stem;
use super::overlay::Overlay;
use crate::input::Problem;
use crate::report::chart::{Figure, Pen};
use crate::report::distribution::{Curve, Plot, WAITS};
use crate::report::options::{Owner, PlotOptions};

pub fn figures(
    overlay: &Overlay,
    plot: &Plot,
    options: &PlotOptions,
    warnings: &mut Vec<Problem>,
) -> Vec<Figure> {
    let (sweep, owner) = (overlay.selection.sweep, options.owner.as_ref());
    let is_asked = !options.kinds.is_empty();
    let mut figures = Vec::from_iter(draw(overlay, plot, owner, is_asked));
    if !is_asked && owner.is_none() && plot.kind == WAITS.kind {
        let frameworks = sweep.frameworks_drawn_apart();
        figures.extend(frameworks.iter().filter_map(|it| draw(overlay, plot, Some(it), false)));
    }
    let needs_all = plot.metric != WAITS.metric || matches!(owner, Some(Owner::Role(_)));
    let old_runs = sweep.runs.iter().filter(|run| needs_all && !run.has_distributions());
    for run in old_runs.filter(|_| is_asked || !figures.is_empty()) {
        let message = format!(
            "`{}` is missing from `{}`: it has no file of distributions, which version 0.1.0 did not write",
            run.path().display(),
            plot.kind
        );
        let help = format!("run it again: {}", run.info().command);
        warnings.push(Problem::new(message).help(help).warning());
    }
    if is_asked && figures.is_empty() {
        let message = format!("these results have nothing to show as `{}`", plot.kind);
        let help = format!("`{}` has no sample; docs/metrics.md says what gives one", plot.metric);
        warnings.push(Problem::new(message).help(help).warning());
    }
    figures
}

fn draw(overlay: &Overlay, plot: &Plot, owner: Option<&Owner>, is_asked: bool) -> Option<Figure> {
    let (sweep, view) = (overlay.selection.sweep, overlay.selection.options);
    let path = owner.map_or(plot.metric.to_owned(), |owner| owner.path_of(plot.metric));
    let samples = overlay.layers.iter().map(|layer| layer.curves.distributions.get(&path));
    let curves: Vec<Option<Curve>> = samples.map(|it| Curve::of(it?.iter().copied())).collect();
    let all = || curves.iter().flatten();
    if all().next().is_none() || !(is_asked || plot.suits(all())) {
        return None;
    }
    let own = |text: &str| owner.map_or(text.to_owned(), |it| format!("{text}, {}", it.name()));
    let scales = plot.scales(&own(plot.label), all(), [view.log_x, view.log_y]);
    let name = owner.map_or(String::new(), |owner| file_stem(&owner.path()) + "-") + plot.kind;
    let data = sweep.table(&[&["metric"], &plot.columns()[..]].concat());
    let mut figure = Figure::new(&name, &own(plot.title), scales.x.clone(), data);
    let mut marks = Vec::new();
    for (layer, curve) in overlay.layers.iter().zip(&curves) {
        for (value, part) in curve.iter().flat_map(|curve| plot.points(curve)) {
            figure
                .data
                .push(sweep.row(layer.cell, [path.as_str().into(), value.into(), part.into()]));
        }
        marks.push(curve.iter().map(|curve| scales.line(curve, Pen::series(layer.pen))).collect());
    }
    overlay.fill(&mut figure, &scales.y, &marks);
    figure.caption = format!(
        "The part of the {}{} that {}, pooled {}. Those that are unfinished at the end count with their age.",
        plot.noun,
        owner.map_or(String::new(), |owner| format!(" of {}", owner.name())),
        plot.meaning,
        overlay.scope(),
    );
    Some(figure)
}
