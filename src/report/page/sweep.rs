//! The report of a sweep, or of several runs.

use indexmap::IndexSet;

use super::{Field, Page};
use crate::input::Problem;
use crate::report::chart::{Figure, Unit};
use crate::report::labels::Quantity;
use crate::report::options::PlotOptions;
use crate::report::sweep::{Cell, Cells, Column, columns};
use crate::sweep::{CELLS, FAILURES};

/// So many frameworks get a table each.
const MOST_FRAMEWORKS: usize = 12;

pub fn of_sweep(
    sweep: &Cells,
    figures: &[Figure],
    options: &PlotOptions,
) -> Result<String, Problem> {
    let text = |key: &str| sweep.info[key].as_str().unwrap_or_default();
    let paths: Vec<&str> =
        sweep.dimensions.iter().map(|dimension| dimension.path.as_str()).collect();
    let subtitle = match sweep.runs.len() {
        0 => format!("A sweep over {}, by offersim {}", paths.join(", "), text("version")),
        runs => format!("{runs} runs side by side"),
    };
    let mut page = Page::new(text("name"), subtitle);
    let asked = options.sweep.x.iter().chain(&options.sweep.y);
    let asked = asked.filter_map(|name| sweep.find_metric("", name, options.owner.as_ref()).ok());
    let metrics = Vec::from_iter(asked.chain(sweep.headlines(None)).collect::<IndexSet<_>>());
    page.headlines(headlines(sweep, &metrics));
    if sweep.folder.join(FAILURES).exists() {
        page.warning(&format!("Some runs failed and are left out; {FAILURES} lists them."));
    }
    if sweep.lack_of_curves().is_some() {
        page.warning("This sweep kept no distributions or time series. For those, run the command at the end again.");
    }
    page.figures(figures);
    tables(&mut page, sweep, &metrics, options)?;
    if sweep.runs.is_empty() {
        page.section("Scenario");
        page.code("scenario", &sweep.scenario()?);
    }
    page.section("Reproduce");
    match sweep.runs.as_slice() {
        [] => page.code("command", text("command")),
        runs => runs.iter().for_each(|run| page.code("command", &run.info().command)),
    }
    Ok(page.finish())
}

/// The table of all work, that of its differences from the baseline, and one for each framework.
fn tables(
    page: &mut Page,
    sweep: &Cells,
    metrics: &[String],
    options: &PlotOptions,
) -> Result<(), Problem> {
    let cells: Vec<&Cell> = sweep.cells.iter().collect();
    let goals = sweep.find_goals(&options.sweep.goals, options.owner.as_ref())?;
    let frameworks = Some(sweep.frameworks()).filter(|all| all.len() > 1).unwrap_or_default();
    let shown = frameworks.iter().take(MOST_FRAMEWORKS);
    let own: Vec<Vec<String>> = shown.map(|it| sweep.headlines(Some(it))).collect();
    // All columns are made at once, since that reads every run.
    let all = columns(sweep, &cells, &[metrics, &own.concat()].concat(), &goals, false)?;
    let (pool, mut rest) = all.split_at(metrics.len());
    page.section(if sweep.runs.is_empty() { "Cells" } else { "Runs" });
    if sweep.runs.is_empty() {
        page.paragraph(
            "Means over the seeds, each with half the width of its 95% confidence interval. \
             Bold is the best of its column, where that is beyond the noise.",
        );
    }
    table(page, sweep, pool, "");
    if sweep.has_differences() {
        page.section("Differences from the baseline");
        page.paragraph("Paired by seed. A difference whose interval holds zero is within noise.");
        table(page, sweep, &columns(sweep, &cells, metrics, &goals, true)?, "");
    }
    if !frameworks.is_empty() {
        page.section("Frameworks");
    }
    for (framework, metrics) in frameworks.iter().zip(&own) {
        let columns;
        (columns, rest) = rest.split_at(metrics.len());
        page.subheading(framework.name());
        table(page, sweep, columns, &format!(", {}", framework.name()));
    }
    if frameworks.len() > MOST_FRAMEWORKS {
        page.paragraph(&format!(
            "These are {MOST_FRAMEWORKS} of the {} frameworks; `offersim table --framework NAME` shows any.",
            frameworks.len()
        ));
    }
    Ok(())
}

/// The size of the sweep, and how far each metric ranges over its cells.
fn headlines(sweep: &Cells, metrics: &[String]) -> Vec<(String, Field)> {
    let estimates =
        |metric| sweep.cells.iter().filter_map(move |cell| sweep.estimate(cell, metric, false));
    let runs = sweep
        .metrics
        .iter()
        .map(|metric| estimates(metric).map(|estimate| estimate.runs).sum::<u64>())
        .max();
    let note = Some(format!("from {} runs", Unit::Count.show(runs.unwrap_or(0) as f64)));
    let size = sweep.runs.is_empty().then(|| {
        let cells = Field::number(Some(sweep.cells.len() as f64), Unit::Count);
        ("Cells".to_owned(), Field { note, ..cells })
    });
    let ranges = metrics.iter().map(|metric| {
        let Quantity { label, unit } = Quantity::of(metric);
        let [least, most] = [f64::min, f64::max].map(|pick| {
            Field::number(estimates(metric).map(|estimate| estimate.mean).reduce(pick), unit).text
        });
        (label, Field::text(if least == most { least } else { format!("{least} to {most}") }))
    });
    size.into_iter().chain(ranges).collect()
}

/// `suffix` is what the columns' names need not repeat.
fn table(page: &mut Page, sweep: &Cells, columns: &[Column], suffix: &str) {
    let labels = sweep.dimensions.iter().map(|dimension| dimension.label.clone());
    let heading =
        |it: &Column| it.precision.heading(it.name.strip_suffix(suffix).unwrap_or(&it.name));
    let headings: Vec<String> = labels.chain(columns.iter().map(heading)).collect();
    let mut rows = Vec::new();
    for (row, cell) in sweep.cells.iter().enumerate() {
        let values = sweep.dimensions.iter().zip(&cell.at).map(|(dimension, at)| {
            let number = dimension.numbers.as_ref().map(|numbers| numbers[*at]);
            Field { is_number: number.is_some(), number, ..Field::text(&dimension.values[*at]) }
        });
        rows.push(values.chain(columns.iter().map(|column| field(column, row))).collect());
    }
    page.table(&headings, &rows, CELLS);
}

fn field(column: &Column, row: usize) -> Field {
    let (Some((mean, reach)), Some(estimate)) = (column.texts(row), column.estimates[row]) else {
        return Field::number(None, Unit::Plain);
    };
    let holds_zero = |(low, high): (f64, f64)| low <= 0.0 && 0.0 <= high && low < high;
    let is_noise = column.is_difference && estimate.interval.is_some_and(holds_zero);
    Field {
        text: mean.replace('-', "−"),
        note: reach.map(|reach| reach + if is_noise { ", within noise" } else { "" }),
        is_number: true,
        number: Some(estimate.mean),
        is_best: column.is_best[row],
    }
}
