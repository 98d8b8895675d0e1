//! The cells of a sweep: every combination of its axes, or a sample of them.

use std::collections::BTreeSet;

use super::axes::{self, Axis};
use super::values::CELLS_MAX;
use crate::engine::Stream;
use crate::input::{Document, Problem, excerpt, parse_duration, split_assignment};

/// For each axis, the index of its value.
type Cell = Vec<usize>;

pub struct Grid {
    axes: Vec<Axis>,
    /// Sorted, so the last axis changes fastest.
    cells: Vec<Cell>,
    /// The baseline's values, as (axis, index).
    baseline: Vec<(usize, usize)>,
}

impl Grid {
    pub fn new(
        axes: Vec<Axis>,
        baseline: &[String],
        sample: Option<usize>,
        seed: u64,
    ) -> Result<Self, Problem> {
        let baseline =
            baseline.iter().map(|text| baseline_value(&axes, text)).collect::<Result<_, _>>()?;
        let mut grid = Self { axes, cells: Vec::new(), baseline };
        let sizes: Vec<usize> = grid.axes.iter().map(|axis| axis.choices.len()).collect();
        let all = sizes.iter().fold(1_usize, |product, size| product.saturating_mul(*size));
        let wanted = sample.unwrap_or(all).min(all);
        if !(1..=CELLS_MAX).contains(&wanted) {
            let problem =
                Problem::new(format!("a sweep may have from 1 to {CELLS_MAX} cells, not {wanted}"));
            return Err(
                problem.help("vary less, zip axes, or draw some of the cells with `--sample N`")
            );
        }
        let mut cells: BTreeSet<Cell> = match wanted == all {
            true => (0..all).map(|index| nth_cell(&sizes, index)).collect(),
            false => draw_cells(&sizes, wanted, seed),
        };
        // A sampled cell needs its baseline beside it.
        let partners: Vec<Cell> =
            cells.iter().map(|cell| grid.with_baseline_values(cell)).collect();
        cells.extend(partners);
        grid.cells = cells.into_iter().collect();
        Ok(grid)
    }

    pub fn len(&self) -> usize {
        self.cells.len()
    }

    /// The varied paths, which name the columns of the tables.
    pub fn paths(&self) -> Vec<&str> {
        self.axes.iter().flat_map(|axis| &axis.paths).map(String::as_str).collect()
    }

    /// A cell's value for each path.
    pub fn labels(&self, cell: usize) -> Vec<&str> {
        self.choices(cell).flat_map(|choice| &choice.labels).map(String::as_str).collect()
    }

    /// `path=value, path=value`
    pub fn describe(&self, cell: usize) -> String {
        let pairs = self.paths().into_iter().zip(self.labels(cell));
        pairs.map(|(path, label)| format!("{path}={label}")).collect::<Vec<_>>().join(", ")
    }

    /// The scenario with a cell's changes.
    pub fn document(&self, base: &Document, cell: usize) -> Result<Document, Problem> {
        let mut document = base.clone();
        self.choices(cell).try_for_each(|choice| choice.apply(&mut document))?;
        Ok(document)
    }

    /// The cell that this one is compared with, if there is a baseline.
    pub fn baseline_of(&self, cell: usize) -> Option<usize> {
        self.baseline.first()?;
        self.cells.binary_search(&self.with_baseline_values(&self.cells[cell])).ok()
    }

    /// The baseline as (path, value).
    pub fn baseline(&self) -> impl Iterator<Item = (&String, &String)> {
        self.baseline.iter().flat_map(|&(axis, index)| {
            self.axes[axis].paths.iter().zip(&self.axes[axis].choices[index].labels)
        })
    }

    /// Each path with its values, in the order in which they were given.
    pub fn values(&self) -> impl Iterator<Item = (&String, indexmap::IndexSet<&String>)> {
        self.axes.iter().flat_map(|axis| {
            let values =
                |column: usize| axis.choices.iter().map(|choice| &choice.labels[column]).collect();
            axis.paths.iter().enumerate().map(move |(column, path)| (path, values(column)))
        })
    }

    fn choices(&self, cell: usize) -> impl Iterator<Item = &axes::Choice> {
        self.axes.iter().zip(&self.cells[cell]).map(|(axis, index)| &axis.choices[*index])
    }

    fn with_baseline_values(&self, cell: &Cell) -> Cell {
        let mut cell = cell.clone();
        for &(axis, index) in &self.baseline {
            cell[axis] = index;
        }
        cell
    }
}

fn nth_cell(sizes: &[usize], mut index: usize) -> Cell {
    let digit = |size: &usize| {
        let digit = index % size;
        index /= size;
        digit
    };
    sizes.iter().map(digit).collect()
}

/// A larger sample holds the smaller one, so growing it runs only new cells.
fn draw_cells(sizes: &[usize], count: usize, seed: u64) -> BTreeSet<Cell> {
    let mut stream = Stream::new(seed, &["sweep", "sample"]);
    let mut cells = BTreeSet::new();
    while cells.len() < count {
        cells.insert(sizes.iter().map(|size| stream.below(*size as u64) as usize).collect());
    }
    cells
}

fn baseline_value(axes: &[Axis], text: &str) -> Result<(usize, usize), Problem> {
    let (path, value) = split_assignment(text).ok_or_else(|| {
        Problem::new(format!("the baseline `{}` has no value", excerpt(text)))
            .help("write PATH=VALUE")
    })?;
    let (axis, column) = axes::find(axes, path, "the baseline")?;
    let labels: Vec<&str> =
        axes[axis].choices.iter().map(|choice| choice.labels[column].as_str()).collect();
    Ok((axis, find_label(path, &labels, value)?))
}

/// The first label that is this value, as written or else in another spelling such as `1m` for `60s`.
pub fn find_label(path: &str, labels: &[&str], value: &str) -> Result<usize, Problem> {
    let is_equal = |label: &&str| match (label.parse::<f64>(), value.parse::<f64>()) {
        (Ok(one), Ok(other)) => one == other,
        _ => {
            *label == value.trim_matches(['"', '\''])
                || parse_duration(label).is_ok_and(|micros| parse_duration(value) == Ok(micros))
        }
    };
    let exact = labels.iter().position(|label| *label == value);
    exact.or_else(|| labels.iter().position(is_equal)).ok_or_else(|| {
        Problem::new(format!("`{path}` is never `{}` in this sweep", excerpt(value)))
            .suggest(value, labels.iter().copied())
    })
}
