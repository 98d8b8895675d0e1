//! Decides which axis of a sweep goes along x, into series and into panels.

use std::collections::BTreeMap;

use super::cells::{Cell, Cells};
use crate::input::{Problem, split_assignment};
use crate::report::options::SweepView;
use crate::sweep::find_label;

/// The most panels that a figure has.
const MOST_FACETS: usize = 12;

#[derive(Clone)]
pub struct Selection<'a> {
    pub options: &'a SweepView,
    pub sweep: &'a Cells,
    /// Indices of the sweep's dimensions.
    pub x: usize,
    pub series: Option<usize>,
    pub facet: Option<usize>,
    /// The cells that are shown.
    pub cells: Vec<&'a Cell>,
    /// Dimensions that are held at one value, as (dimension, value).
    pub held: Vec<(usize, usize)>,
}

impl<'a> Selection<'a> {
    /// The cells that have the values of `--where`. No dimension has a place yet.
    pub fn new(sweep: &'a Cells, options: &'a SweepView) -> Result<Self, Problem> {
        let mut selection = Self {
            options,
            sweep,
            x: 0,
            series: None,
            facet: None,
            cells: sweep.cells.iter().collect(),
            held: Vec::new(),
        };
        for assignment in &options.held {
            let (dimension, value) = held_value(sweep, assignment)?;
            selection.hold(dimension, value);
        }
        if selection.cells.is_empty() {
            return Err(Problem::new("no cell of the sweep has all the values of `--where`")
                .help("leave one of them out"));
        }
        Ok(selection)
    }

    pub fn hold(&mut self, dimension: usize, value: usize) {
        self.cells.retain(|cell| cell.at[dimension] == value);
        self.held.push((dimension, value));
    }

    /// The dimensions that these flags name, each a different one.
    pub fn named<const N: usize>(
        &self,
        flags: [(&str, &Option<String>); N],
    ) -> Result<[Option<usize>; N], Problem> {
        let mut places = [None; N];
        for (place, (flag, name)) in flags.into_iter().enumerate() {
            let Some(name) = name else { continue };
            let dimension = find_dimension(self.sweep, name, flag)?;
            if let Some(earlier) = places.iter().position(|taken| *taken == Some(dimension)) {
                let message = format!("`{}` and `{flag}` both name `{name}`", flags[earlier].0);
                return Err(Problem::new(message).help("give each a different axis of the sweep"));
            }
            places[place] = Some(dimension);
        }
        Ok(places)
    }

    /// Fills the places of x, series and facet that the user left open, so that no two cells agree
    /// in all three. Cells are never averaged: a dimension that finds no place is held at its first
    /// value.
    pub fn along_x(mut self) -> Result<Self, Problem> {
        let SweepView { x, series, facet, .. } = self.options;
        let mut places = self.named([("--x", x), ("--series", series), ("--facet", facet)])?;
        if places[0].is_none() {
            let rank = |index: &usize| {
                let count = self.values(*index).len();
                (count > 2 && self.sweep.dimensions[*index].numbers.is_some(), count)
            };
            places[0] = (0..self.sweep.dimensions.len())
                .rev()
                .filter(|index| !places.contains(&Some(*index)))
                .max_by_key(rank);
        }
        self.x = places[0].ok_or_else(|| {
            Problem::new("no axis of the sweep is left for `--x`")
                .help("leave out `--series` or `--facet`")
        })?;
        for dimension in 0..self.sweep.dimensions.len() {
            let taken: Vec<usize> = places.iter().flatten().copied().collect();
            if self.follows_from(dimension, &taken) {
                continue;
            }
            match places.iter_mut().find(|place| place.is_none()) {
                Some(place) => *place = Some(dimension),
                None => self.hold(dimension, self.cells[0].at[dimension]),
            }
        }
        [_, self.series, self.facet] = places;
        Ok(self)
    }

    /// The dimensions that tell the cells of one panel apart, with the series first.
    pub fn within_panel(&self) -> Vec<usize> {
        let mut taken = Vec::from_iter(self.facet);
        for dimension in self.series.into_iter().chain(0..self.sweep.dimensions.len()) {
            if !self.follows_from(dimension, &taken) {
                taken.push(dimension);
            }
        }
        taken.split_off(usize::from(self.facet.is_some()))
    }

    /// Whether a cell belongs into the panel of this value of the facet.
    pub fn is_in(&self, cell: &Cell, panel: Option<usize>) -> bool {
        self.facet.map(|facet| cell.at[facet]) == panel
    }

    /// The names of some dimensions, as a list.
    pub fn label(&self, dimensions: &[usize]) -> String {
        let labels = dimensions.iter().map(|it| self.sweep.dimensions[*it].label.as_str());
        labels.collect::<Vec<_>>().join(", ")
    }

    /// A cell's values in them.
    pub fn name(&self, cell: &Cell, dimensions: &[usize]) -> String {
        let names = dimensions.iter().map(|it| self.sweep.dimensions[*it].name(cell.at[*it]));
        names.collect::<Vec<_>>().join(", ")
    }

    /// The title of a panel.
    pub fn title(&self, panel: Option<usize>) -> Vec<String> {
        self.facet.zip(panel).map_or(Vec::new(), |(facet, value)| {
            let dimension = &self.sweep.dimensions[facet];
            vec![dimension.label.clone(), dimension.name(value)]
        })
    }

    /// The start of a caption.
    pub fn statistic(&self) -> &'static str {
        if self.options.difference { "Paired difference from the baseline in" } else { "Mean of" }
    }

    /// The end of a caption's first sentence.
    pub fn where_held(&self) -> String {
        let held = self.held.iter().map(|(dimension, value)| self.setting(*dimension, *value));
        held.map(|setting| format!(", at {setting}")).collect()
    }

    /// Notes of the cells that a figure leaves out unasked, if it shows so many values of a dimension.
    pub fn omissions(&self, shown: Option<(usize, usize)>) -> Vec<String> {
        let panels = self.facet.map(|facet| (facet, self.panels().len()));
        let spread = shown.into_iter().chain(panels).filter_map(|(dimension, count)| {
            let (all, label) = (self.values(dimension).len(), self.label(&[dimension]));
            (count < all).then(|| format!("Only {count} of the {all} values of {label} are shown."))
        });
        let held = self.held[self.options.held.len()..].iter();
        let held = held.map(|(it, value)| format!("Only {} is shown.", self.setting(*it, *value)));
        spread.chain(held).collect()
    }

    /// Whether these dimensions settle the value of that one, as they do when it is zipped to them.
    pub fn follows_from(&self, dimension: usize, others: &[usize]) -> bool {
        let mut seen = BTreeMap::new();
        self.cells.iter().all(|cell| {
            let key: Vec<usize> = others.iter().map(|other| cell.at[*other]).collect();
            *seen.entry(key).or_insert(cell.at[dimension]) == cell.at[dimension]
        })
    }

    /// The values that the shown cells have in a dimension: numbers rising, names as they were given.
    pub fn values(&self, dimension: usize) -> Vec<usize> {
        let mut values: Vec<usize> = self.cells.iter().map(|cell| cell.at[dimension]).collect();
        values.sort_unstable();
        values.dedup();
        if let Some(numbers) = &self.sweep.dimensions[dimension].numbers {
            values.sort_by(|one, other| numbers[*one].total_cmp(&numbers[*other]));
        }
        values
    }

    /// The value of the facet for each panel.
    pub fn panels(&self) -> Vec<Option<usize>> {
        self.spread(self.facet, MOST_FACETS)
    }

    /// At most so many values of a dimension, evenly spaced from the first to the last.
    pub fn spread(&self, dimension: Option<usize>, most: usize) -> Vec<Option<usize>> {
        let Some(values) = dimension.map(|dimension| self.values(dimension)) else {
            return vec![None];
        };
        let count = values.len().min(most);
        (0..count)
            .map(|index| Some(values[index * (values.len() - 1) / (count - 1).max(1)]))
            .collect()
    }

    /// `path = value`
    pub fn setting(&self, dimension: usize, value: usize) -> String {
        let dimension = &self.sweep.dimensions[dimension];
        format!("{} = {}", dimension.label, dimension.name(value))
    }

    pub fn warnings(&self) -> Vec<Problem> {
        let unasked = self.held[self.options.held.len()..].iter();
        let warn = |&(dimension, value): &(usize, usize)| {
            Problem::new(format!(
                "the figures show only the cells with {}",
                self.setting(dimension, value)
            ))
            .help(format!(
                "choose another with `--where {}=VALUE`",
                self.sweep.dimensions[dimension].path
            ))
            .warning()
        };
        unasked.map(warn).collect()
    }
}

/// Finds an axis by its path, or by an end of its path that no other has.
fn find_dimension(sweep: &Cells, name: &str, flag: &str) -> Result<usize, Problem> {
    let paths: Vec<&str> =
        sweep.dimensions.iter().map(|dimension| dimension.path.as_str()).collect();
    let ending: Vec<usize> =
        (0..paths.len()).filter(|index| paths[*index].ends_with(&format!(".{name}"))).collect();
    match (paths.iter().position(|path| *path == name), ending.as_slice()) {
        (Some(index), _) | (None, &[index]) => Ok(index),
        (None, []) if sweep.metrics.contains(name) => Err(Problem::new(format!(
            "`{flag}` takes an axis of the sweep, and `{name}` is a metric"
        ))
        .help("metrics go to `--y`, or to `--x` with `--kind scatter`")),
        (None, matches) => {
            let fault =
                if matches.is_empty() { "is not an axis" } else { "could be more than one axis" };
            Err(Problem::new(format!("`{flag} {name}` {fault} of this sweep"))
                .help(format!("its axes are `{}`", paths.join("`, `"))))
        }
    }
}

fn held_value(sweep: &Cells, assignment: &str) -> Result<(usize, usize), Problem> {
    let (name, value) = split_assignment(assignment).ok_or_else(|| {
        Problem::new(format!("`--where {assignment}` has no value"))
            .help("write `--where PATH=VALUE`")
    })?;
    let dimension = find_dimension(sweep, name, "--where")?;
    let values = &sweep.dimensions[dimension].values;
    let index = find_label(name, &values.iter().map(String::as_str).collect::<Vec<_>>(), value)?;
    Ok((dimension, index))
}
