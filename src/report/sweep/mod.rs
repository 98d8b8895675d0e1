//! The figures and tables of a sweep. A new kind of figure is one file and one line of [`KINDS`].

mod bars;
mod cells;
mod dimension;
mod distributions;
mod heat_map;
mod lines;
mod metrics;
mod overlay;
mod runs;
mod scale;
mod scatter;
mod selection;
mod series;
mod tabulation;
mod view;

use sha2::{Digest, Sha256};

pub use cells::{Cell, Cells};
pub use tabulation::{Column, TableOptions, columns, sum_up, tabulate};

use super::chart::Figure;
use super::distribution::{COMPLETION, Plot, SLOWDOWN, WAIT_TAIL, WAITS};
use super::{PlotOptions, chosen_kinds};
use crate::input::Problem;
use overlay::Overlay;
use selection::Selection;
use view::View;

enum Kind {
    /// A figure for each metric, along an axis of the sweep.
    Along {
        /// Whether it is drawn when no kind is asked for.
        suits: fn(&View) -> bool,
        draw: fn(&View) -> Result<Figure, Problem>,
    },
    Scatter,
    Distribution(&'static Plot),
    Series,
}

const KINDS: &[(&str, Kind)] = &[
    ("lines", Kind::Along { suits: lines::suits, draw: lines::draw }),
    ("bars", Kind::Along { suits: bars::suits, draw: bars::draw }),
    ("heat-map", Kind::Along { suits: heat_map::suits, draw: heat_map::draw }),
    ("scatter", Kind::Scatter),
    (WAITS.kind, Kind::Distribution(&WAITS)),
    (WAIT_TAIL.kind, Kind::Distribution(&WAIT_TAIL)),
    (COMPLETION.kind, Kind::Distribution(&COMPLETION)),
    (SLOWDOWN.kind, Kind::Distribution(&SLOWDOWN)),
    ("series", Kind::Series),
];

/// The names of the kinds, with which those of their files end.
pub fn kinds() -> Vec<&'static str> {
    KINDS.iter().map(|(name, _)| *name).collect()
}

/// The figures, and a warning for each thing that they leave out.
pub fn figures(
    cells: &Cells,
    options: &PlotOptions,
) -> Result<(Vec<Figure>, Vec<Problem>), Problem> {
    let kinds = chosen_kinds(KINDS, &options.kinds, "a sweep")?;
    let kinds: Vec<&Kind> = kinds.into_iter().map(|(_, kind)| kind).collect();
    let (view, is_asked) = (&options.sweep, !options.kinds.is_empty());
    cells.check(options.owner.as_ref(), view.difference)?;
    let selection = Selection::new(cells, view)?;
    let (mut figures, mut warnings) = along(&selection, &kinds, options)?;
    // Whoever names metrics and no kind wants those metrics alone.
    if !is_asked && (!view.y.is_empty() || view.difference) {
        return Ok((figures, warnings));
    }
    if kinds.iter().any(|kind| matches!(kind, Kind::Scatter)) {
        figures.extend(scatter::figures(&selection, options)?);
    }
    if !kinds.iter().any(|kind| matches!(kind, Kind::Distribution(_) | Kind::Series)) {
        return Ok((figures, warnings));
    }
    match cells.lack_of_curves() {
        Some(problem) if is_asked => return Err(problem),
        Some(problem) => warnings.push(problem.warning()),
        None => {
            let overlay = Overlay::new(selection)?;
            for kind in kinds {
                match kind {
                    Kind::Distribution(plot) => figures.extend(distributions::figures(
                        &overlay,
                        plot,
                        options,
                        &mut warnings,
                    )),
                    Kind::Series => figures.extend(series::figures(&overlay, options)?),
                    _ => {}
                }
            }
            // The figures' own notes suffice for those that nobody asked for.
            warnings.extend(overlay.selection.warnings().into_iter().filter(|_| is_asked));
        }
    }
    Ok((figures, warnings))
}

/// The figures of the kinds that show one metric along an axis.
fn along(
    selection: &Selection,
    kinds: &[&Kind],
    options: &PlotOptions,
) -> Result<(Vec<Figure>, Vec<Problem>), Problem> {
    if !kinds.iter().any(|kind| matches!(kind, Kind::Along { .. })) {
        return Ok(Default::default());
    }
    let (sweep, owner) = (selection.sweep, options.owner.as_ref());
    let metrics = match options.sweep.y.as_slice() {
        [] => sweep.usual_figures(owner),
        asked => sweep.find_metrics(asked.iter().map(|name| ("--y", name.as_str())), owner)?,
    };
    let selection = selection.clone().along_x()?;
    let mut figures = Vec::new();
    for metric in &metrics {
        let view = View::new(&selection, metric);
        for kind in kinds {
            if let Kind::Along { suits, draw } = kind
                && (!options.kinds.is_empty() || suits(&view))
            {
                figures.push(draw(&view)?);
            }
        }
    }
    Ok((figures, selection.warnings()))
}

/// `one seed`, `5 seeds` or `3 to 5 seeds`, for cells of so many runs.
fn seeds(runs: impl Iterator<Item = u64> + Clone) -> String {
    match (runs.clone().min(), runs.max()) {
        (Some(1), Some(1)) => "one seed".to_owned(),
        (Some(least), Some(most)) if least < most => format!("{least} to {most} seeds"),
        (_, most) => format!("{} seeds", most.unwrap_or(0)),
    }
}

/// A name that every file system and TeX accept. One that had to lose something gets a digest, so
/// that two metrics never share a file.
fn file_stem(metric: &str) -> String {
    let is_plain = |letter: char| {
        letter.is_ascii_lowercase() || letter.is_ascii_digit() || "_-.".contains(letter)
    };
    let keep = |letter: char| {
        if letter.is_ascii_alphanumeric() || letter == '_' { letter } else { '-' }
    };
    let stem: String = metric.chars().map(keep).take(100).collect();
    if metric.chars().all(is_plain) && metric.len() <= 100 {
        return stem;
    }
    let digest = Sha256::digest(metric);
    format!("{stem}-{:02x}{:02x}{:02x}", digest[0], digest[1], digest[2])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_metric_names_one_file_inside_the_folder() {
        assert_eq!(file_stem("wait_seconds.p95"), "wait_seconds-p95");
        assert!(!file_stem("roles.../../x.tasks").contains(['/', '.']));
        assert_ne!(file_stem("frameworks.日本.tasks"), file_stem("frameworks.中国.tasks"));
    }
}
