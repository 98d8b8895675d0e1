//! Figures and the HTML report, made from result folders alone.

mod chart;
mod labels;
mod numbers;
mod options;
mod ownership;
mod page;
mod run;
mod sheet;
mod sweep;
mod table;

use std::fs;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use rayon::prelude::*;

pub use chart::Format;
pub use options::{PanelHeight, PlotOptions, RunView, SweepView, Width};
pub use run::kinds as run_kinds;
pub use sweep::{Cells, kinds as sweep_kinds};

use crate::input::{Problem, Problems};
use crate::results::{self, Folder, Inputs};
use chart::{Figure, Fonts};
use ownership::{File, Ownership};

/// What [`plot`] wrote.
#[derive(Debug)]
pub struct Plotted {
    /// The folder of the figures.
    pub folder: PathBuf,
    /// The stems of their files.
    pub figures: Vec<String>,
    pub report: PathBuf,
    pub warnings: Vec<Problem>,
}

enum Results {
    Run(Box<Folder>),
    Sweep(Box<Cells>),
}

/// Draws the figures that every run gets, shares and utilisation, as SVG with their data.
/// Returns the paths of the pictures.
pub fn draw_basics(folder: impl AsRef<Path>) -> Result<Vec<PathBuf>, Problems> {
    let kinds = vec!["shares".to_owned(), "utilisation".to_owned()];
    let options = PlotOptions { formats: vec![Format::Svg], kinds, ..PlotOptions::default() };
    let (figures, _) = run::figures(&Folder::open(&folder)?, &options)?;
    let target = create_folder(folder.as_ref().join(results::FIGURES))?;
    for figure in &figures {
        write_all(folder.as_ref(), &files_of(figure, &options)?)?;
    }
    Ok(figures.iter().map(|figure| target.join(format!("{}.svg", figure.name))).collect())
}

/// Draws the figures of a run or a sweep, and its report.
pub fn plot(folder: impl AsRef<Path>, options: &PlotOptions) -> Result<Plotted, Problems> {
    let results = Results::open(folder.as_ref())?;
    let (mut figures, mut warnings) = results.figures(options)?;
    let page = match &results {
        Results::Run(folder) => page::of_run(folder, &figures)?,
        Results::Sweep(cells) => page::of_sweep(cells, &figures, &options.sweep)?,
    };
    let out = options.out.as_deref().unwrap_or(folder.as_ref());
    let drawn: Vec<_> = figures.par_iter().map(|figure| files_of(figure, options)).collect();
    let mut files: Vec<_> =
        drawn.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect();
    files.push((results::REPORT.into(), page.into_bytes()));
    inputs_in(folder.as_ref()).check(files.iter().map(|(name, _)| out.join(name)))?;
    // In the result folder these names are the run's own.
    let is_elsewhere = out.canonicalize().ok() != folder.as_ref().canonicalize().ok();
    let ownership = is_elsewhere.then(|| Ownership::claim(out, &files)).transpose()?;
    let target = create_folder(out.join(results::FIGURES))?;
    write_all(out, &files)?;
    ownership.map(Ownership::record).transpose()?;
    let report = out.join(results::REPORT);
    if options.formats.iter().any(|format| *format != Format::Svg)
        && let Some(name) =
            figures.iter_mut().flat_map(Figure::texts).find(|text| chart::lacks_glyphs(text))
    {
        let message = format!(
            "the embedded font lacks letters of `{name}`, so PNG and PDF show their code points"
        );
        warnings.push(
            Problem::new(message)
                .help(
                    "rename it with `--label OLD=NEW`, or use the SVG, which takes your own fonts",
                )
                .warning(),
        );
    }
    Ok(Plotted {
        folder: target,
        figures: figures.into_iter().map(|figure| figure.name).collect(),
        report,
        warnings,
    })
}

/// The result files that figures are drawn from, which a link could put in a figure's place.
fn inputs_in(folder: &Path) -> Inputs {
    let of_sweep = [crate::sweep::SWEEP, crate::sweep::RUNS, crate::sweep::CELLS];
    let names = results::FILES.iter().chain(&of_sweep).filter(|&&name| name != results::REPORT);
    Inputs::new(names.map(|name| folder.join(name)))
}

/// The figures of a run or a sweep as (name, SVG document). Writes nothing.
pub fn svg_figures(
    folder: impl AsRef<Path>,
    options: &PlotOptions,
) -> Result<Vec<(String, String)>, Problems> {
    let (figures, _) = Results::open(folder.as_ref())?.figures(options)?;
    Ok(figures
        .iter()
        .map(|figure| (figure.name.clone(), figure.svg(options.width.points(), Fonts::Viewer)))
        .collect())
}

impl Results {
    fn open(folder: &Path) -> Result<Self, Problem> {
        if folder.is_file() {
            return Err(Problem::new(format!(
                "`{}` is a file, and figures are drawn from a result folder",
                folder.display()
            ))
            .help("give the folder that `offersim run` or `offersim sweep` wrote"));
        }
        Ok(match Cells::is_at(folder) {
            true => Self::Sweep(Box::new(Cells::open(folder)?)),
            false => Self::Run(Box::new(Folder::open(folder)?)),
        })
    }

    fn figures(&self, options: &PlotOptions) -> Result<(Vec<Figure>, Vec<Problem>), Problem> {
        let (mut figures, mut warnings) = match self {
            Self::Run(_) if options.sweep != SweepView::default() => Err(Problem::new(
                "this folder holds one run, and the options that choose axes are for a sweep",
            )
            .help("a run takes `--kind`, `--from`, `--until` and `--top`")),
            Self::Sweep(_) if options.run != RunView::default() => Err(Problem::new(
                "this folder holds a sweep, and `--from`, `--until` and `--top` are for one run",
            )
            .help("a sweep takes `--x`, `--y`, `--series`, `--facet` and `--where`")),
            Self::Run(folder) => run::figures(folder, options),
            Self::Sweep(cells) => sweep::figures(cells, options),
        }?;
        warnings.extend(restyle(&mut figures, options));
        Ok((figures, warnings))
    }
}

/// Applies the user's height and labels, and warns of each label that no figure has.
fn restyle(figures: &mut [Figure], options: &PlotOptions) -> Vec<Problem> {
    for panel in figures.iter_mut().flat_map(|figure| &mut figure.panels) {
        panel.height = options.panel_height.map(PanelHeight::points).or(panel.height);
    }
    let mut known = IndexSet::new();
    for text in figures.iter_mut().flat_map(Figure::texts) {
        known.insert(text.clone());
        if let Some((_, new)) = options.labels.iter().find(|(old, _)| old == text) {
            text.clone_from(new);
        }
    }
    let unused = options.labels.iter().filter(|(old, _)| !known.contains(old));
    let warn = |(old, _): &(String, String)| {
        Problem::new(format!("no figure has the label `{old}`"))
            .suggest(old, known.iter().map(String::as_str).filter(|text| !text.is_empty()))
            .warning()
    };
    unused.map(warn).collect()
}

/// The kinds that are asked for, or all if none is, in their own order.
fn chosen_kinds<'a, T>(
    kinds: &'a [(&'a str, T)],
    asked: &[String],
    owner: &str,
) -> Result<Vec<&'a (&'a str, T)>, Problem> {
    let names = || kinds.iter().map(|(name, _)| *name);
    if let Some(unknown) = asked.iter().find(|asked| names().all(|name| name != *asked)) {
        return Err(Problem::new(format!("{owner} has no figure of the kind `{unknown}`"))
            .suggest(unknown, names()));
    }
    Ok(kinds
        .iter()
        .filter(|(name, _)| asked.is_empty() || asked.iter().any(|asked| asked == name))
        .collect())
}

/// A figure's pictures and its data.
fn files_of(figure: &Figure, options: &PlotOptions) -> Result<Vec<File>, Problem> {
    let name = |extension: &str| format!("{}/{}.{extension}", results::FIGURES, figure.name);
    let mut files = Vec::new();
    for format in &options.formats {
        let name = name(format.extension());
        let bytes = figure.export(*format, options.width.points());
        files.push((name.clone(), bytes.map_err(|error| Problem::io("draw", name, &error))?));
    }
    let data = figure.data.to_csv().map_err(|error| Problem::io("write", name("csv"), &error))?;
    files.push((name("csv"), data));
    Ok(files)
}

fn write_all(folder: &Path, files: &[File]) -> Result<(), Problem> {
    files.iter().try_for_each(|(name, bytes)| write(&folder.join(name), bytes))
}

fn create_folder(path: PathBuf) -> Result<PathBuf, Problem> {
    fs::create_dir_all(&path).map_err(|error| {
        Problem::io("create", &path, &error).help("`offersim plot --out DIR` draws somewhere else")
    })?;
    Ok(path)
}

fn write(path: &Path, bytes: &[u8]) -> Result<(), Problem> {
    fs::write(path, bytes).map_err(|error| Problem::io("write", path, &error))
}
