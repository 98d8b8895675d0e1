//! Decides which cells lie over each other as curves, and which go into panels.

use indexmap::IndexSet;

use super::cells::Cell;
use super::seeds;
use super::selection::Selection;
use super::view::MOST_SERIES;
use crate::input::Problem;
use crate::report::chart::{Arrangement, Axis, Figure, Key, Mark, Panel, Pen};
use crate::report::options::SweepView;
use crate::sweep::CellCurves;

/// Values that are names have no order to thin them by, so more of them get a curve.
const MOST_NAMED: usize = 16;

pub struct Overlay<'a> {
    pub selection: Selection<'a>,
    pub layers: Vec<Layer<'a>>,
    /// The dimensions that tell the curves of a panel apart.
    dimensions: Vec<usize>,
    /// For each pen, the values in those dimensions.
    names: Vec<String>,
}

/// A cell that is shown.
pub struct Layer<'a> {
    pub cell: &'a Cell,
    pub curves: CellCurves,
    /// The index of its pen, which is the same in every panel.
    pub pen: usize,
}

impl<'a> Overlay<'a> {
    pub fn new(mut selection: Selection<'a>) -> Result<Self, Problem> {
        if selection.options.difference {
            return Err(Problem::new("distributions and time series have no paired difference")
                .help("leave out `--difference`"));
        }
        let dimensions = arrange(&mut selection)?;
        let (sweep, panels) = (selection.sweep, selection.panels());
        let mut cells = selection.cells.clone();
        cells.retain(|cell| panels.iter().any(|panel| selection.is_in(cell, *panel)));
        for &dimension in dimensions.iter().rev() {
            let is_named = sweep.dimensions[dimension].numbers.is_none();
            let shown =
                selection.spread(Some(dimension), if is_named { MOST_NAMED } else { MOST_SERIES });
            let place = |cell: &&Cell| shown.iter().position(|it| *it == Some(cell.at[dimension]));
            cells.retain(|cell| place(cell).is_some());
            cells.sort_by_key(place);
        }
        let (mut pens, mut names, mut layers) = (IndexSet::new(), Vec::new(), Vec::new());
        for (curves, cell) in sweep.curves(&cells)?.into_iter().zip(cells) {
            let (pen, is_new) = pens.insert_full(values(cell, &dimensions));
            names.extend(is_new.then(|| selection.name(cell, &dimensions)));
            layers.push(Layer { cell, curves, pen });
        }
        Ok(Self { selection, layers, dimensions, names })
    }

    /// Gives a figure its panels, legend and notes. `marks` has those of each layer.
    pub fn fill(&self, figure: &mut Figure, y: &Axis, marks: &[Vec<Mark>]) {
        let selection = &self.selection;
        for panel in selection.panels() {
            let layers = self.layers.iter().zip(marks);
            let marks =
                layers.filter(|(it, _)| selection.is_in(it.cell, panel)).flat_map(|it| it.1);
            let marks = marks.cloned().collect();
            figure
                .panels
                .push(Panel { title: selection.title(panel), ..Panel::new(y.clone(), marks) });
        }
        figure.arrangement = Arrangement::Grid;
        let only = self.dimensions.first().filter(|_| self.dimensions.len() == 1);
        figure.notes = selection.omissions(only.map(|dimension| (*dimension, self.names.len())));
        if !self.dimensions.is_empty() {
            figure.legend.title = Some(selection.label(&self.dimensions));
            let key =
                |(pen, name): (usize, &String)| (name.clone(), Key::Line(Pen::series(pen), None));
            figure.legend.keys = self.names.iter().enumerate().map(key).collect();
        }
    }

    /// For a caption: `over 5 seeds, at load = 0.9`.
    pub fn scope(&self) -> String {
        let seeds = seeds(self.layers.iter().map(|layer| layer.curves.runs));
        format!("over {seeds}{}", self.selection.where_held())
    }
}

fn values(cell: &Cell, dimensions: &[usize]) -> Vec<usize> {
    dimensions.iter().map(|dimension| cell.at[*dimension]).collect()
}

/// Puts all cells into one panel if they are few. Otherwise one dimension gets the panels, and as
/// many as must are held. Returns those that are left.
fn arrange(selection: &mut Selection) -> Result<Vec<usize>, Problem> {
    let SweepView { series, facet, .. } = selection.options;
    [selection.series, selection.facet] =
        selection.named([("--series", series), ("--facet", facet)])?;
    loop {
        let dimensions = selection.within_panel();
        let curves: IndexSet<_> =
            selection.cells.iter().map(|it| values(it, &dimensions)).collect();
        let wants_panels = selection.series.is_some() && selection.facet.is_none();
        let rank = |dimension: &&usize| {
            let is_numeric = selection.sweep.dimensions[**dimension].numbers.is_some();
            (is_numeric, selection.values(**dimension).len())
        };
        let moved = dimensions.iter().filter(|it| Some(**it) != selection.series).max_by_key(rank);
        match moved.filter(|_| dimensions.len() > 1 && (wants_panels || curves.len() > MOST_SERIES))
        {
            None => return Ok(dimensions),
            Some(&moved) if selection.facet.is_none() => selection.facet = Some(moved),
            Some(&moved) => selection.hold(moved, selection.cells[0].at[moved]),
        }
    }
}
