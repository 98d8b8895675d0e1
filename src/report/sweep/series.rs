//! A time series for each cell, in a band over its seeds.

use super::cells::Estimate;
use super::file_stem;
use super::metrics::check_any_is_own;
use super::overlay::{Layer, Overlay};
use super::scale::Scale;
use crate::input::{Problem, near_miss};
use crate::report::chart::{Axis, Figure, Mark, Pen, Unit, palette};
use crate::report::options::{Owner, PlotOptions};
use crate::sweep::SeriesPoint;

/// Drawn unless others are asked for, as far as the whole or the owner has them.
const USUAL: [&str; 3] = ["cluster.utilisation.cpus", "dominant_share", "tasks.pending"];

/// A series also goes by the name of its time average or its last value in the summary.
const ENDINGS: [&str; 4] = ["", "_mean", ".mean", ".final"];

pub fn figures(overlay: &Overlay, options: &PlotOptions) -> Result<Vec<Figure>, Problem> {
    let owner = options.owner.as_ref();
    let paths: Vec<String> = match options.sweep.y.as_slice() {
        [] => USUAL.iter().filter_map(|name| kept(overlay, name, owner)).collect(),
        asked => {
            let found = asked.iter().map(|name| find(overlay, name, owner));
            let found = found.collect::<Result<Vec<_>, _>>()?;
            owner.map_or(Ok(()), |owner| check_any_is_own(&found, owner))?;
            found
        }
    };
    Ok(paths.iter().map(|path| draw(overlay, path)).collect())
}

fn all_paths<'a>(overlay: &'a Overlay) -> impl Iterator<Item = &'a str> {
    overlay.layers.iter().flat_map(|layer| layer.curves.series_paths())
}

/// The path of the owner's series of this name, or of the whole's, if it was kept.
fn kept(overlay: &Overlay, name: &str, owner: Option<&Owner>) -> Option<String> {
    let path = owner.map_or(name.to_owned(), |owner| owner.path_of(name));
    let mut stems = ENDINGS.iter().filter_map(|ending| path.strip_suffix(ending));
    stems.find(|stem| all_paths(overlay).any(|known| known == *stem)).map(String::from)
}

fn find(overlay: &Overlay, name: &str, owner: Option<&Owner>) -> Result<String, Problem> {
    kept(overlay, name, owner).or_else(|| kept(overlay, name, None)).ok_or_else(|| {
        let near = near_miss(name, all_paths(overlay));
        Problem::new(format!("`--y {name}` is not among the time series that are kept")).help(format!(
            "{}there are `cluster.utilisation.RES` and the like, `fairness.jain_vs_ideal`, `tasks.pending`, \
             `tasks.running`, and with `--framework` or `--role` also `dominant_share` and `revocable_share`",
            near.map_or(String::new(), |near| format!("did you mean `{near}`? "))
        ))
    })
}

/// The start and the length of a step, with the estimate in it.
type Step = (f64, f64, Estimate);

/// The stretches of a cell's series between its gaps.
fn stretches(layer: &Layer, path: &str) -> Vec<Vec<Step>> {
    let step = |(index, point): (usize, Option<SeriesPoint>)| {
        let (SeriesPoint(runs, mean, reach), (time, seconds)) =
            (point?, layer.curves.steps.span(index));
        let interval = reach.map(|reach| (mean - reach, mean + reach));
        Some((time, seconds, Estimate { runs, mean, interval }))
    };
    let steps: Vec<_> =
        layer.curves.series(path).into_iter().flatten().enumerate().map(step).collect();
    let stretches = steps.split(Option::is_none).filter(|stretch| !stretch.is_empty());
    stretches.map(|stretch| stretch.iter().flatten().copied().collect()).collect()
}

fn draw(overlay: &Overlay, path: &str) -> Figure {
    let (sweep, view) = (overlay.selection.sweep, overlay.selection.options);
    let series: Vec<_> = overlay.layers.iter().map(|layer| stretches(layer, path)).collect();
    let steps = || series.iter().flatten().flatten();
    let scale = Scale::new(path, false, steps().map(|step| step.2.mean));
    let end = steps().map(|(time, seconds, _)| time + seconds).reduce(f64::max).unwrap_or(1.0);
    let mut figure = Figure::new(
        &format!("{}-series", file_stem(path)),
        &format!("{} over time", scale.quantity.label),
        Axis::new("Time", Unit::Seconds).between(0.0, end),
        sweep.table(&["metric", "time", "seconds", "n", "mean", "ci_low", "ci_high"]),
    );
    let mut marks = Vec::new();
    for (layer, stretches) in overlay.layers.iter().zip(&series) {
        for (time, seconds, Estimate { runs, mean, interval }) in stretches.iter().flatten() {
            let (low, high) = interval.unzip();
            let numbers = [*time, *seconds, *runs as f64, *mean].map(Into::into);
            let row = [path.into()].into_iter().chain(numbers).chain([low.into(), high.into()]);
            figure.data.push(sweep.row(layer.cell, row));
        }
        marks.push(stretches.iter().flat_map(|it| line_in_band(it, &scale, layer.pen)).collect());
    }
    overlay.fill(&mut figure, &scale.axis(view.log_y, false).covering(&[0.0]), &marks);
    let warmups = || overlay.layers.iter().map(|layer| layer.curves.steps.warmup);
    if let Some(longest) = warmups().reduce(f64::max).filter(|longest| *longest > 0.0) {
        let is_shared = warmups().all(|warmup| warmup == longest);
        figure.hatch(if is_shared { "warm-up" } else { "longest warm-up" }, longest);
    }
    figure.caption = format!("Mean of {path} in each step of time, {}.", overlay.scope());
    if steps().any(|step| step.2.interval.is_some()) {
        figure.caption += " Bands are 95% confidence intervals.";
    }
    let is_short = |(layer, stretches): (&Layer, &Vec<Vec<Step>>)| {
        stretches.iter().flatten().any(|step| step.2.runs < layer.curves.runs)
    };
    if overlay.layers.iter().zip(&series).any(is_short) {
        figure.caption +=
            " A seed that has ended, or has no value, is left out; a line needs half of them.";
    }
    figure
}

/// A line through the middles of the steps, which runs level to both ends of the stretch.
fn line_in_band(stretch: &[Step], scale: &Scale, pen: usize) -> [Mark; 2] {
    let (first, last) = (stretch[0], stretch[stretch.len() - 1]);
    let middles = stretch.iter().map(|(time, seconds, estimate)| (time + seconds / 2.0, *estimate));
    let points = [(first.0, first.2)].into_iter().chain(middles).chain([(last.0 + last.1, last.2)]);
    let edge = |(time, estimate): (f64, Estimate)| {
        let (low, high) = scale.cut(estimate).interval.unwrap_or((estimate.mean, estimate.mean));
        (time, low, high)
    };
    [
        Mark::Band {
            edges: points.clone().map(edge).collect(),
            colour: palette::colour(pen),
            opacity: 0.2,
        },
        Mark::Line {
            points: points.map(|(time, estimate)| (time, estimate.mean)).collect(),
            pen: Pen { width: 0.9, ..Pen::series(pen) },
        },
    ]
}
