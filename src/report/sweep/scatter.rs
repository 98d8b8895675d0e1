//! One metric against another, with a point for each cell and the Pareto front.

use super::cells::{Cell, Estimate};
use super::scale::Scale;
use super::selection::Selection;
use super::view::MOST_SERIES;
use super::{file_stem, seeds};
use crate::input::Problem;
use crate::report::chart::{
    Arrangement, Colour, Figure, Key, Mark, Marker, Panel, Pen, Point, palette,
};
use crate::report::goal::{Goal, Goals};
use crate::report::options::{PlotOptions, SweepView};
use crate::report::table::Value;

/// In a panel with more points, only those on the front get names and whiskers.
const MOST_IN_FULL: usize = 40;

const FRONT: Pen = Pen::solid(Colour(0xD4, 0xD4, 0xD4), 2.4);

const COLUMNS: [&str; 10] = [
    "x_metric",
    "y_metric",
    "n",
    "x",
    "x_ci_low",
    "x_ci_high",
    "y",
    "y_ci_low",
    "y_ci_high",
    "pareto",
];

/// A cell, with its estimates along x and y.
#[derive(Clone, Copy)]
struct Dot<'a> {
    cell: &'a Cell,
    estimates: [Estimate; 2],
    is_on_front: bool,
}

impl Dot<'_> {
    fn point(&self) -> Point {
        (self.estimates[0].mean, self.estimates[1].mean)
    }
}

struct Scatter<'a> {
    selection: &'a Selection<'a>,
    /// The dimensions that tell the points of one series apart.
    rest: Vec<usize>,
    /// The value of the series for each colour.
    series: Vec<Option<usize>>,
    scales: [Scale; 2],
    goals: [Goal; 2],
}

/// A figure for each metric of `--y`. Unless the kind was asked for, one that sets the usual wait
/// against the work done, if the cells differ in both.
pub fn figures(selection: &Selection, options: &PlotOptions) -> Result<Vec<Figure>, Problem> {
    const UTILISATION: &str = "cluster.utilisation.cpus";
    let (sweep, view, owner) = (selection.sweep, selection.options, options.owner.as_ref());
    let is_asked = !options.kinds.is_empty();
    let work = sweep.goodput_beside(UTILISATION).unwrap_or(UTILISATION.to_owned());
    let x = view.x.as_deref().filter(|_| is_asked).unwrap_or(&work);
    let usual = ["wait_seconds.p95".to_owned()];
    let ys = if view.y.is_empty() { &usual[..] } else { &view.y };
    let asked = [("--x", x)].into_iter().chain(ys.iter().map(|y| ("--y", y.as_str())));
    let metrics = sweep.find_metrics(asked, owner);
    let varies = |metric: &String| {
        let means = selection.cells.iter().filter_map(|cell| sweep.estimate(cell, metric, false));
        let means: Vec<f64> = means.map(|estimate| estimate.mean).collect();
        means.len() > 2 && means.iter().any(|mean| *mean != means[0])
    };
    if !is_asked && !metrics.as_ref().is_ok_and(|metrics| metrics.iter().all(varies)) {
        return Ok(Vec::new());
    }
    let (metrics, goals) = (metrics?, sweep.find_goals(&view.goals, owner)?);
    let selection = arranged(selection.clone())?;
    Ok(metrics[1..].iter().map(|y| draw(&selection, [&metrics[0], y], &goals)).collect())
}

/// Chooses the dimension that gives the colours: one of names rather than numbers, with few values.
fn arranged(mut selection: Selection) -> Result<Selection, Problem> {
    let SweepView { series, facet, .. } = selection.options;
    [selection.series, selection.facet] =
        selection.named([("--series", series), ("--facet", facet)])?;
    let count = |dimension: &usize| selection.values(*dimension).len();
    // Too many values for colours are written beside the points instead.
    let series = selection.series.filter(|series| count(series) <= MOST_SERIES);
    let free = selection.within_panel();
    let is_numeric = |dimension: &usize| selection.sweep.dimensions[*dimension].numbers.is_some();
    let suits = |it: &usize| count(it) <= MOST_SERIES && (free.len() > 1 || !is_numeric(it));
    let chosen = free.iter().copied().filter(suits).min_by_key(|it| (is_numeric(it), count(it)));
    Ok(Selection { series: series.or(chosen), ..selection })
}

fn draw(selection: &Selection, metrics: [&String; 2], goals: &Goals) -> Figure {
    let (sweep, view) = (selection.sweep, selection.options);
    let dot = |cell| {
        let [x, y] = metrics.map(|metric| sweep.estimate(cell, metric, view.difference));
        Some(Dot { cell, estimates: [x?, y?], is_on_front: false })
    };
    let dots: Vec<Dot> = selection.cells.iter().copied().filter_map(dot).collect();
    let means = |axis: usize| dots.iter().map(move |dot| dot.estimates[axis].mean);
    let scatter = Scatter {
        selection,
        rest: selection
            .within_panel()
            .into_iter()
            .filter(|it| Some(*it) != selection.series)
            .collect(),
        series: selection.spread(selection.series, MOST_SERIES),
        scales: [0, 1].map(|axis| Scale::new(metrics[axis], view.difference, means(axis))),
        goals: metrics.map(|metric| goals.of(metric).unwrap_or(Goal::Low)),
    };
    let [x, y] = &scatter.scales;
    let suffix = if view.difference { "-difference" } else { "" };
    let mut figure = Figure::new(
        &format!("{}-by-{}{suffix}-scatter", file_stem(metrics[1]), file_stem(metrics[0])),
        &format!("{} against {}", y.quantity.label, x.quantity.label),
        x.axis(view.log_x, true).padded(),
        sweep.table(&COLUMNS),
    );
    figure.arrangement = Arrangement::Grid;
    figure.notes = selection.omissions(None);
    let mut is_crowded = false;
    for panel in selection.panels() {
        let mut dots: Vec<Dot> =
            dots.iter().filter(|dot| selection.is_in(dot.cell, panel)).copied().collect();
        let costs =
            |dot: &Dot| [0, 1].map(|axis| scatter.goals[axis].cost(dot.estimates[axis].mean));
        let front = pareto_front(&dots.iter().map(costs).collect::<Vec<_>>());
        front.iter().for_each(|index| dots[*index].is_on_front = true);
        figure.data.rows.extend(dots.iter().map(|dot| sweep.row(dot.cell, row(dot, metrics))));
        is_crowded |= dots.len() > MOST_IN_FULL;
        let marks = scatter.marks(&dots, &front);
        let axis = y.axis(view.log_y, true).padded();
        let height = selection.facet.is_none().then_some(150.0);
        figure.panels.push(Panel {
            title: selection.title(panel),
            height,
            ..Panel::new(axis, marks)
        });
    }
    scatter.add_keys(&mut figure, is_crowded);
    for (_, scale) in metrics.iter().zip(&scatter.scales).filter(|it| goals.of(it.0).is_none()) {
        figure.notes.push(format!("Less is taken to be better: {}", scale.quantity.label));
    }
    if let missing @ 1.. = selection.cells.len() - dots.len() {
        figure
            .notes
            .push(format!("{missing} of the {} cells lack a value.", selection.cells.len()));
    }
    figure.caption = format!(
        "{} {} against {} over {}{}. The front holds the cells whose means no other cell beats in both; \
         it takes no account of noise.",
        selection.statistic(),
        metrics[1],
        metrics[0],
        seeds(dots.iter().map(|dot| dot.estimates[1].runs)),
        selection.where_held(),
    );
    if dots.iter().flat_map(|dot| dot.estimates).any(|estimate| estimate.interval.is_some()) {
        figure.caption += " Whiskers are 95% confidence intervals.";
    }
    figure
}

fn row(dot: &Dot, metrics: [&String; 2]) -> Vec<Value> {
    let mut row = metrics.map(|metric| metric.as_str().into()).to_vec();
    row.push((dot.estimates[0].runs.min(dot.estimates[1].runs) as f64).into());
    for estimate in dot.estimates {
        let (low, high) = estimate.interval.unzip();
        row.extend([estimate.mean.into(), low.into(), high.into()]);
    }
    row.push(if dot.is_on_front { "true" } else { "false" }.into());
    row
}

/// The indices of the costs that no others match in one part and beat in the other, by rising first part.
fn pareto_front(costs: &[[f64; 2]]) -> Vec<usize> {
    // Adding zero makes −0 sort with 0.
    let compare = |one: &usize, other: &usize| {
        let [x, y] = [0, 1].map(|it| (costs[*one][it] + 0.0).total_cmp(&(costs[*other][it] + 0.0)));
        x.then(y)
    };
    let mut order: Vec<usize> = (0..costs.len()).collect();
    order.sort_by(compare);
    let mut front: Vec<usize> = Vec::new();
    for index in order {
        let cost = costs[index];
        if front.last().is_none_or(|last| cost[1] < costs[*last][1] || cost == costs[*last]) {
            front.push(index);
        }
    }
    front
}

impl Scatter<'_> {
    fn marks(&self, dots: &[Dot], front: &[usize]) -> Vec<Mark> {
        if dots.is_empty() {
            return Vec::new();
        }
        let front: Vec<Point> = front.iter().map(|index| dots[*index].point()).collect();
        // The stairs bound all that the cells on the front beat.
        let stairs = front.windows(2).flat_map(|pair| [pair[0], (pair[1].0, pair[0].1), pair[1]]);
        let mut marks = vec![
            Mark::Line { points: stairs.collect(), pen: FRONT },
            Mark::Points { points: front, marker: Marker::Halo, colour: FRONT.colour },
        ];
        let is_in_full = |dot: &&Dot| dots.len() <= MOST_IN_FULL || dot.is_on_front;
        let (mut whiskers, mut markers) = (Vec::new(), Vec::new());
        for (index, value) in self.series.iter().enumerate() {
            let mut own: Vec<Dot> = dots.to_vec();
            own.retain(|dot| self.selection.series.map(|series| dot.cell.at[series]) == *value);
            let colour = palette::colour(index);
            whiskers
                .extend(own.iter().filter(is_in_full).flat_map(|dot| self.whiskers(dot, colour)));
            marks.extend(self.path(&mut own, colour).filter(|_| dots.len() <= MOST_IN_FULL));
            let points = own.iter().map(Dot::point).collect();
            markers.push(Mark::Points { points, marker: Marker::series(index), colour });
        }
        let mut named: Vec<&Dot> = dots.iter().collect();
        named.sort_by_key(|dot| !dot.is_on_front);
        let name = |(rank, dot): (usize, &Dot)| {
            let is_named = is_in_full(&dot) && rank < MOST_IN_FULL;
            let dimensions = if is_named { &self.rest[..] } else { &[] };
            let value = self.selection.series.map(|series| dot.cell.at[series]);
            let colour =
                palette::colour(self.series.iter().position(|it| *it == value).unwrap_or(0));
            (dot.point(), self.selection.name(dot.cell, dimensions), palette::deep(colour))
        };
        let names = Mark::Names(named.into_iter().enumerate().map(name).collect());
        whiskers.into_iter().chain(marks).chain(markers).chain([names]).collect()
    }

    /// A thin line through a series, if its points differ in one number alone.
    fn path(&self, dots: &mut [Dot], colour: Colour) -> Option<Mark> {
        let &[along] = self.rest.as_slice() else { return None };
        let numbers = self.selection.sweep.dimensions[along].numbers.as_ref()?;
        dots.sort_by(|one, other| {
            numbers[one.cell.at[along]].total_cmp(&numbers[other.cell.at[along]])
        });
        let pen = Pen { dashes: &[1.2, 1.2], ..Pen::solid(colour, 0.6) };
        Some(Mark::Line { points: dots.iter().map(Dot::point).collect(), pen })
    }

    fn whiskers(&self, dot: &Dot, colour: Colour) -> impl Iterator<Item = Mark> + use<> {
        let (x, y) = dot.point();
        let [across, up] = [0, 1].map(|axis| self.scales[axis].cut(dot.estimates[axis]).interval);
        let ends = [
            across.map(|(low, high)| [(low, y), (high, y)]),
            up.map(|(low, high)| [(x, low), (x, high)]),
        ];
        ends.into_iter().flatten().map(move |ends| Mark::Line {
            points: ends.to_vec(),
            pen: Pen::solid(palette::pale(colour), 0.6),
        })
    }

    fn add_keys(&self, figure: &mut Figure, is_crowded: bool) {
        if let Some(series) = self.selection.series {
            let dimension = &self.selection.sweep.dimensions[series];
            let key = |(index, value): (usize, &usize)| {
                (dimension.name(*value), Key::Point(Marker::series(index), palette::colour(index)))
            };
            figure.legend.keys = self.series.iter().flatten().enumerate().map(key).collect();
            figure.legend.title = Some(dimension.label.clone());
        }
        let front = Key::Line(FRONT, Some(Marker::Halo));
        figure.legend.keys.push(("Pareto front".to_owned(), front));
        if !self.rest.is_empty() {
            let which = if is_crowded { "Labels on the front" } else { "Point labels" };
            figure.notes.insert(0, format!("{which}: {}", self.selection.label(&self.rest)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_front_holds_just_the_points_that_no_other_dominates() {
        // All sets of points on a grid of three by three, each point twice.
        for set in 0..1_u32 << 9 {
            let places = (0..18).map(|place| place % 9).filter(|place| set >> place & 1 == 1);
            let costs: Vec<_> = places.map(|place| [place % 3, place / 3].map(f64::from)).collect();
            let is_beaten = |own: [f64; 2]| {
                costs.iter().any(|other| other[0] <= own[0] && other[1] <= own[1] && *other != own)
            };
            let expected: Vec<usize> =
                (0..costs.len()).filter(|it| !is_beaten(costs[*it])).collect();
            let mut front = pareto_front(&costs);
            front.sort_unstable();
            assert_eq!(front, expected, "{costs:?}");
        }
    }
}
