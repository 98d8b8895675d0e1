//! One metric of the selected cells, and what all kinds of figure make of it alike.

use std::collections::BTreeMap;

use super::cells::{Cell, Estimate};
use super::dimension::Dimension;
use super::scale::Scale;
use super::selection::Selection;
use super::{file_stem, seeds};
use crate::report::chart::{Arrangement, Axis, Figure, Key, Mark, Panel};
use crate::report::table::Table;

/// The most lines, or bars in a group, that can be told apart.
pub const MOST_SERIES: usize = 8;

/// A cell's values in the dimensions of facet, series and x.
type Place = (Option<usize>, Option<usize>, usize);

pub struct View<'a> {
    pub selection: &'a Selection<'a>,
    pub x: &'a Dimension,
    pub series: Option<&'a Dimension>,
    metric: &'a str,
    scale: Scale,
    estimates: BTreeMap<Place, (&'a Cell, Estimate)>,
}

impl<'a> View<'a> {
    pub fn new(selection: &'a Selection<'a>, metric: &'a str) -> Self {
        let entry = |cell: &&'a Cell| {
            let at = |dimension: Option<usize>| dimension.map(|dimension| cell.at[dimension]);
            let estimate = selection.sweep.estimate(cell, metric, selection.options.difference)?;
            Some((
                (at(selection.facet), at(selection.series), cell.at[selection.x]),
                (*cell, estimate),
            ))
        };
        let estimates: BTreeMap<_, _> = selection.cells.iter().filter_map(entry).collect();
        let means = estimates.values().map(|(_, estimate)| estimate.mean);
        let scale = Scale::new(metric, selection.options.difference, means);
        let dimensions = &selection.sweep.dimensions;
        Self {
            selection,
            x: &dimensions[selection.x],
            series: selection.series.map(|series| &dimensions[series]),
            metric,
            scale,
            estimates,
        }
    }

    /// A cell's estimate for drawing.
    pub fn estimate(
        &self,
        facet: Option<usize>,
        series: Option<usize>,
        x: usize,
    ) -> Option<Estimate> {
        let (_, estimate) = self.estimates.get(&(facet, series, x))?;
        Some(self.scale.cut(*estimate))
    }

    pub fn means(&self) -> impl Iterator<Item = f64> {
        self.estimates.values().map(|(_, estimate)| estimate.mean)
    }

    /// The values along x, in order.
    pub fn steps(&self) -> Vec<usize> {
        self.selection.values(self.selection.x)
    }

    pub fn metric_axis(&self, may_be_log: bool) -> Axis {
        self.scale.axis(self.selection.options.log_y, may_be_log)
    }

    /// A figure with a panel for each value of the facet, and the cells of these series as its data.
    pub fn figure(
        &self,
        kind: &str,
        x: Axis,
        series: &[Option<usize>],
        panel: impl Fn(Option<usize>) -> (Axis, Vec<Mark>),
    ) -> Figure {
        let selection = self.selection;
        let facets = selection.panels();
        let suffix = if selection.options.difference { "-difference" } else { "" };
        let name = format!("{}{suffix}-{kind}", file_stem(self.metric));
        let series_label =
            self.series.map_or(String::new(), |series| format!(" and {}", series.label));
        let title = format!("{} by {}{series_label}", self.scale.quantity.label, self.x.label);
        let mut figure = Figure::new(&name, &title, x, self.data(&facets, series));
        figure.arrangement = Arrangement::Grid;
        for facet in &facets {
            let (y, marks) = panel(*facet);
            figure.panels.push(Panel { title: selection.title(*facet), ..Panel::new(y, marks) });
        }
        let seeds = seeds(self.estimates.values().map(|(_, estimate)| estimate.runs));
        figure.caption = format!(
            "{} {} over {seeds}{}.",
            selection.statistic(),
            self.metric,
            selection.where_held()
        );
        figure.notes = selection.omissions(selection.series.map(|it| (it, series.len())));
        figure
    }

    /// Names the series in the figure's legend.
    pub fn add_keys(
        &self,
        figure: &mut Figure,
        series: &[Option<usize>],
        key: impl Fn(usize) -> Key,
    ) {
        if let Some(dimension) = self.series {
            figure.legend.title = Some(dimension.label.clone());
            let named = |(index, value): (usize, &usize)| (dimension.name(*value), key(index));
            figure.legend.keys = series.iter().flatten().enumerate().map(named).collect();
        }
    }

    pub fn has_intervals(&self) -> bool {
        self.estimates.values().any(|(_, estimate)| estimate.interval.is_some())
    }

    fn data(&self, facets: &[Option<usize>], series: &[Option<usize>]) -> Table {
        let sweep = self.selection.sweep;
        let value = if self.selection.options.difference { "diff" } else { "mean" };
        let mut table = sweep.table(&["metric", "n", value, "ci_low", "ci_high"]);
        for (place, (cell, estimate)) in &self.estimates {
            if facets.contains(&place.0) && series.contains(&place.1) {
                let (low, high) = estimate.interval.unzip();
                let numbers = [Some(estimate.runs as f64), Some(estimate.mean), low, high];
                table.push(
                    sweep
                        .row(cell, [self.metric.into()].into_iter().chain(numbers.map(Into::into))),
                );
            }
        }
        table
    }
}
