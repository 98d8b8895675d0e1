//! Figures, tables and the HTML report, made from result folders alone.

mod chart;
mod distribution;
mod goal;
mod labels;
mod numbers;
mod options;
mod ownership;
mod page;
mod precision;
mod renaming;
mod run;
mod sheet;
mod sweep;
mod table;
pub mod terminal;
mod text_table;

use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

pub use chart::{Format, convert};
pub use goal::{Goal, Goals};
pub use labels::Quantity;
pub use options::{Owner, PanelHeight, PlotOptions, RunView, SweepView, Width};
pub use precision::Precision;
pub use run::kinds as run_kinds;
pub use sweep::{Cells, TableOptions, kinds as sweep_kinds, sum_up, tabulate};
pub use text_table::TextTable;

use crate::input::{Problem, Problems};
use crate::results::{self, Folder, Inputs};
use chart::{Figure, Fonts};
use ownership::{File, Ownership};
use renaming::Renaming;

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

/// A figure that is in no file.
#[derive(Debug)]
#[non_exhaustive]
pub struct Drawing {
    /// The stem of its files.
    pub name: String,
    /// What a reader must know to read it.
    pub caption: String,
    /// The picture, for a viewer with fonts of its own.
    pub svg: String,
    /// The picture in the embedded font alone, from which PNG and PDF are made.
    pub svg_for_print: String,
    /// The numbers in the picture.
    pub csv: String,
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

/// Draws the figures of a run, a sweep or several runs, and their report.
pub fn plot(folders: &[PathBuf], options: &PlotOptions) -> Result<Plotted, Problems> {
    let results = Results::open(folders)?;
    let is_among = |out: &Path| {
        folders.iter().any(|folder| out.canonicalize().ok() == folder.canonicalize().ok())
    };
    let out = options.out.as_deref().unwrap_or(&folders[0]);
    if folders.len() > 1 && is_among(out) {
        let problem = Problem::new("the figures of several runs need a folder of their own");
        return Err(problem.help("name one with `--out`").into());
    }
    let (mut figures, mut warnings) = results.figures(options)?;
    let page = match &results {
        Results::Run(folder) => page::of_run(folder, &figures)?,
        Results::Sweep(cells) => page::of_sweep(cells, &figures, options)?,
    };
    let drawn: Vec<_> = figures.par_iter().map(|figure| files_of(figure, options)).collect();
    let mut files: Vec<_> =
        drawn.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect();
    files.push((results::REPORT.into(), page.into_bytes()));
    inputs_in(folders).check(files.iter().map(|(name, _)| out.join(name)))?;
    // In the result folder these names are the run's own.
    let ownership = (!is_among(out)).then(|| Ownership::claim(out, &files)).transpose()?;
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
fn inputs_in(folders: &[PathBuf]) -> Inputs {
    use crate::sweep::{CELLS, CURVES, RUNS, SWEEP};
    let names = results::FILES.iter().chain(&[SWEEP, RUNS, CELLS, CURVES]);
    let names = names.filter(|&&name| name != results::REPORT);
    Inputs::new(names.flat_map(|name| folders.iter().map(move |folder| folder.join(name))))
}

/// The figures that [`plot`] would draw, and its warnings. Writes nothing.
pub fn drawings(
    folders: &[PathBuf],
    options: &PlotOptions,
) -> Result<(Vec<Drawing>, Vec<Problem>), Problems> {
    let (figures, warnings) = Results::open(folders)?.figures(options)?;
    let drawing = |figure: Figure| {
        let [svg, svg_for_print] =
            [Fonts::Viewer, Fonts::Embedded].map(|fonts| figure.svg(options.width.points(), fonts));
        let csv = figure.data.to_csv();
        Drawing { name: figure.name, caption: figure.caption, svg, svg_for_print, csv }
    };
    Ok((figures.into_iter().map(drawing).collect(), warnings))
}

/// Refuses a file where a result folder is wanted.
fn check_is_no_file(folder: &Path) -> Result<(), Problem> {
    if !folder.is_file() {
        return Ok(());
    }
    let message = format!("`{}` is a file, and not a result folder", folder.display());
    Err(Problem::new(message).help("give the folder that `offersim run` or `offersim sweep` wrote"))
}

impl Results {
    fn open(folders: &[PathBuf]) -> Result<Self, Problem> {
        Ok(match folders {
            [folder] if !Cells::is_at(folder) => {
                check_is_no_file(folder)?;
                Self::Run(Box::new(Folder::open(folder)?))
            }
            _ => Self::Sweep(Box::new(Cells::of(folders)?)),
        })
    }

    fn figures(&self, options: &PlotOptions) -> Result<(Vec<Figure>, Vec<Problem>), Problem> {
        let (mut figures, mut warnings) = match self {
            Self::Run(_) if options.sweep != SweepView::default() => Err(Problem::new(
                "this folder holds one run, and the options that choose axes are for a sweep",
            )
            .help("a run takes `--kind`, `--from`, `--until` and `--top`")),
            Self::Sweep(_) if options.run != RunView::default() => Err(Problem::new(
                "`--from`, `--until` and `--top` are for one run",
            )
            .help(
                "a sweep, or several runs, take `--x`, `--y`, `--series`, `--facet` and `--where`",
            )),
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
    let mut renaming = Renaming::new(&options.labels);
    for text in figures.iter_mut().flat_map(Figure::texts) {
        *text = renaming.apply(text);
    }
    renaming.warnings("figure")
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
    files.push((name("csv"), figure.data.to_csv().into_bytes()));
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
