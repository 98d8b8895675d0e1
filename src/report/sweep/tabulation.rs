//! Cells by metrics: one precision for each column, and its best cell where that is beyond the noise.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use super::cells::{Cell, Cells, Estimate, Samples};
use super::metrics::check_any_is_own;
use super::scale::Scale;
use super::seeds;
use super::selection::Selection;
use crate::input::Problem;
use crate::report::goal::{Goal, Goals};
use crate::report::options::{Owner, SweepView};
use crate::report::precision::Precision;
use crate::report::renaming::Renaming;
use crate::report::table::Value;
use crate::report::text_table::TextTable;
use crate::sweep::{self, HEADLINES, matches, matching_metrics};

/// What goes into a table.
#[derive(Clone, Debug, Default)]
pub struct TableOptions {
    /// Paths, in which `*` is any name. None means the usual metrics.
    pub metrics: Vec<String>,
    pub owner: Option<Owner>,
    /// `PATH=VALUE` for each axis that is held at one value.
    pub held: Vec<String>,
    pub difference: bool,
    pub goals: Goals,
    pub labels: Vec<(String, String)>,
}

pub struct Tabulated {
    pub cells: TextTable,
    /// What a reader must know of the numbers.
    pub note: String,
    /// The same numbers unrounded, in seconds and fractions.
    pub csv: String,
    pub warnings: Vec<Problem>,
}

/// One metric of some cells.
pub struct Column {
    pub metric: String,
    /// Without the unit.
    pub name: String,
    pub precision: Precision,
    pub estimates: Vec<Option<Estimate>>,
    pub is_best: Vec<bool>,
    pub is_difference: bool,
}

impl Column {
    /// The mean of a row, and its interval as `± 0.4`.
    pub fn texts(&self, row: usize) -> Option<(String, Option<String>)> {
        let estimate = self.estimates[row]?;
        let show = if self.is_difference { Precision::signed } else { Precision::number };
        let reach = estimate.reach().map(|reach| self.precision.reach(reach));
        Some((show(&self.precision, estimate.mean), reach))
    }
}

pub fn columns(
    sweep: &Cells,
    cells: &[&Cell],
    metrics: &[String],
    goals: &Goals,
    difference: bool,
) -> Result<Vec<Column>, Problem> {
    let samples = sweep.samples(if difference { &[] } else { cells }, metrics)?;
    let column = |(index, metric): (usize, &String)| {
        let estimates: Vec<_> =
            cells.iter().map(|it| sweep.estimate(it, metric, difference)).collect();
        let values: Vec<_> = estimates.iter().flatten().map(|it| (it.mean, it.reach())).collect();
        let quantity = Scale::new(metric, difference, std::iter::empty()).quantity;
        // The busiest cluster is not the best one if its work was thrown away.
        let usual = Goal::usual(metric).filter(|_| sweep.goodput_beside(metric).is_none());
        let is_best = match goals.stated(metric).or(usual).filter(|_| !difference) {
            Some(goal) => {
                best(&estimates, goal, |one, other| paired(&samples[one], &samples[other], index))
            }
            None => vec![false; cells.len()],
        };
        Column {
            metric: metric.clone(),
            name: quantity.label,
            precision: Precision::fitting(quantity.unit, &values),
            estimates,
            is_best,
            is_difference: difference,
        }
    };
    Ok(metrics.iter().enumerate().map(column).collect())
}

/// The interval of one cell's values less another's, seed by seed.
fn paired(one: &Samples, other: &Samples, metric: usize) -> Option<(f64, f64)> {
    let difference =
        |(seed, own): (_, &Vec<Option<f64>>)| Some(own[metric]? - other.get(seed)?[metric]?);
    sweep::Estimate::of(one.iter().filter_map(difference))?.interval()
}

/// Marks the rows that share the best mean, if they beat every other row beyond the noise. Without
/// intervals the noise is unknown, and none is marked.
fn best(
    estimates: &[Option<Estimate>],
    goal: Goal,
    paired: impl Fn(usize, usize) -> Option<(f64, f64)>,
) -> Vec<bool> {
    let rows = || estimates.iter().enumerate().filter_map(|(row, it)| Some((row, (*it)?)));
    let least = rows().map(|(_, it)| goal.cost(it.mean)).fold(f64::MAX, f64::min);
    let (leaders, others): (Vec<_>, Vec<_>) =
        rows().partition(|(_, it)| goal.cost(it.mean) == least);
    let beats = |(row, own): (usize, Estimate), (other_row, other): (usize, Estimate)| {
        own.interval.zip(other.interval).is_some_and(|(own, other)| {
            let is_better = |(low, high): (f64, f64)| goal.cost(low).max(goal.cost(high)) < 0.0;
            is_better((own.0 - other.1, own.1 - other.0))
                || paired(row, other_row).is_some_and(is_better)
        })
    };
    // Leaders have one mean, so the least certain of them stands for all.
    let reach = |it: &&(usize, Estimate)| it.1.reach().unwrap_or(f64::MAX);
    let weakest = leaders.iter().max_by(|one, other| reach(one).total_cmp(&reach(other)));
    let mut is_best = vec![false; estimates.len()];
    if !others.is_empty() && weakest.is_some_and(|it| others.iter().all(|other| beats(*it, *other)))
    {
        leaders.iter().for_each(|(row, _)| is_best[*row] = true);
    }
    is_best
}

/// The table of a sweep's cells, or of some runs.
pub fn tabulate(folders: &[PathBuf], options: &TableOptions) -> Result<Tabulated, Problem> {
    let (sweep, owner) = (&Cells::of(folders)?, options.owner.as_ref());
    sweep.check(owner, options.difference)?;
    let view = SweepView { held: options.held.clone(), ..SweepView::default() };
    let selection = Selection::new(sweep, &view)?;
    let (metrics, goals) = (metrics(sweep, options)?, sweep.find_goals(&options.goals, owner)?);
    let columns = columns(sweep, &selection.cells, &metrics, &goals, options.difference)?;
    let mut renaming = Renaming::new(&options.labels);
    Ok(Tabulated {
        cells: text_table(&selection, &columns, &mut renaming),
        note: note(&columns, options.difference),
        csv: csv(&selection, &columns),
        warnings: renaming.warnings("row or column"),
    })
}

/// A few metrics of a finished sweep's first cells, for a terminal.
pub fn sum_up(folder: &Path, first: Option<&str>, most_rows: usize) -> Result<String, Problem> {
    let (sweep, view) = (&Cells::open(folder)?, SweepView::default());
    let mut selection = Selection::new(sweep, &view)?;
    selection.cells.truncate(most_rows);
    let has_value =
        |metric: &&str| sweep.cells.iter().any(|it| sweep.estimate(it, metric, false).is_some());
    let metrics =
        first.into_iter().chain(HEADLINES).chain(sweep.custom_metrics()).filter(has_value);
    let with_goodput =
        |metric: &str| [metric.to_owned()].into_iter().chain(sweep.goodput_beside(metric));
    let metrics = Vec::from_iter(metrics.flat_map(with_goodput).collect::<IndexSet<_>>());
    let mut tables = Vec::new();
    for difference in [false].into_iter().chain(sweep.has_differences().then_some(true)) {
        let mut columns =
            columns(sweep, &selection.cells, &metrics, &Goals::default(), difference)?;
        let more = sweep.cells.len() - selection.cells.len();
        // The best of the first cells need not be the best of all.
        columns.iter_mut().filter(|_| more > 0).for_each(|column| column.is_best.fill(false));
        let table = text_table(&selection, &columns, &mut Renaming::new(&[]));
        let more = if more > 0 { format!("and {more} more\n") } else { String::new() };
        let (note, marks) = (note(&columns, difference), table.key_to_marks("* marks"));
        tables.push(format!("{note}{marks}\n{}{more}", table.plain()));
    }
    Ok(tables.join("\n"))
}

fn note(columns: &[Column], difference: bool) -> String {
    let estimates = || columns.iter().flat_map(|column| column.estimates.iter().flatten());
    let what = if difference { "Paired differences from the baseline" } else { "Means" };
    let seeds = seeds(estimates().map(|estimate| estimate.runs));
    match estimates().any(|estimate| estimate.interval.is_some()) {
        true => format!("{what} over {seeds}, with 95% intervals."),
        false => format!("{what} over {seeds}, without intervals: the noise is unknown."),
    }
}

fn metrics(sweep: &Cells, options: &TableOptions) -> Result<Vec<String>, Problem> {
    let owner = options.owner.as_ref();
    if options.metrics.is_empty() {
        return Ok(sweep.usual_figures(owner));
    }
    let all: IndexSet<&str> = sweep.metrics.iter().map(String::as_str).collect();
    let narrowed = |pattern: &String| {
        let own = owner.map(|owner| owner.path_of(pattern));
        own.filter(|own| all.iter().any(|metric| matches(own, metric))).unwrap_or(pattern.clone())
    };
    let patterns: Vec<String> = options.metrics.iter().map(narrowed).collect();
    let metrics: Vec<_> =
        matching_metrics(&all, &patterns)?.into_iter().map(String::from).collect();
    owner.map_or(Ok(()), |owner| check_any_is_own(&metrics, owner))?;
    Ok(metrics)
}

fn text_table(selection: &Selection, columns: &[Column], renaming: &mut Renaming) -> TextTable {
    let dimensions = &selection.sweep.dimensions;
    let mut header: Vec<String> = dimensions.iter().map(|it| renaming.apply(&it.label)).collect();
    header.extend(columns.iter().map(|it| it.precision.heading(&renaming.apply(&it.name))));
    let mut table = TextTable::new(header);
    for (row, cell) in selection.cells.iter().enumerate() {
        let names = dimensions.iter().zip(&cell.at).map(|(it, at)| renaming.apply(&it.name(*at)));
        table.push(names.chain(columns.iter().map(|column| match column.texts(row) {
            Some((mean, Some(reach))) => format!("{mean} {reach}"),
            Some((mean, None)) => mean,
            None => "-".to_owned(),
        })));
        for (index, _) in columns.iter().enumerate().filter(|(_, column)| column.is_best[row]) {
            table.mark_best(dimensions.len() + index);
        }
    }
    table
}

fn csv(selection: &Selection, columns: &[Column]) -> String {
    let mut table = selection.sweep.table(&[]);
    for Column { metric, .. } in columns {
        let endings = ["", ".ci_low", ".ci_high", ".n", ".best"];
        table.columns.extend(endings.map(|ending| format!("{metric}{ending}")));
    }
    for (row, cell) in selection.cells.iter().enumerate() {
        let fields = |column: &Column| -> [Value; 5] {
            let estimate = column.estimates[row];
            let (low, high) = estimate.and_then(|estimate| estimate.interval).unzip();
            let runs = estimate.map_or(0, |estimate| estimate.runs) as f64;
            let is_best = if column.is_best[row] { "true" } else { "false" };
            [
                estimate.map(|it| it.mean).into(),
                low.into(),
                high.into(),
                runs.into(),
                is_best.into(),
            ]
        };
        table.push(selection.sweep.row(cell, columns.iter().flat_map(fields)));
    }
    table.to_csv()
}
