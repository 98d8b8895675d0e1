//! `offersim plot`: figures and a report from a result folder.

use std::path::PathBuf;

use super::{Status, note, print};
use crate::input::{Problems, parse_duration};
use crate::registry::Registry;
use crate::report::{
    self, Format, Goal, Goals, Owner, PanelHeight, PlotOptions, RunView, SweepView, Width,
};

const RUN: &str = "For a run";
const SWEEP: &str = "For a sweep, or several runs";

/// Draw the figures and report.html of a run, a sweep or several runs
///
/// It reads only the result folder, so a change of style needs no new run. Each figure has its
/// numbers beside it as CSV.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  offersim plot out/drf --width double --format pdf
  offersim plot out/drf --kind timeline --from 10m --until 20m
  offersim plot out/loads --x load --series sorter --y wait_seconds.p95
  offersim plot out/loads --kind scatter --x cluster.goodput.cpus --y wait_seconds.p95
  offersim plot out/loads --kind waits --framework batch
  offersim plot out/loads --kind series --y tasks.pending
  offersim plot out/before out/after --out out/both")]
pub struct Args {
    /// The folder that `offersim run` or `offersim sweep` wrote, or the folders of several runs
    #[arg(value_name = "DIR", required = true)]
    folders: Vec<PathBuf>,
    /// Write figures/ and report.html here instead of in the result folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The printed width: `single` (85mm), `double` (178mm), or a length in mm, cm, in or pt
    #[arg(long, default_value = "single")]
    width: Width,
    /// The printed height of each panel [default: follows the width]
    #[arg(long, value_name = "HEIGHT")]
    panel_height: Option<PanelHeight>,
    /// The kinds of file to write
    #[arg(long, value_delimiter = ',', default_value = "svg,png,pdf")]
    format: Vec<Format>,
    /// Draw only these kinds of figure, such as `shares,waits` or `heat-map`
    #[arg(long, value_delimiter = ',')]
    kind: Vec<String>,
    #[command(flatten)]
    choices: Choices,

    /// Start the time axes here
    #[arg(long, value_name = "TIME", value_parser = seconds, help_heading = RUN)]
    from: Option<f64>,
    /// End the time axes here
    #[arg(long, value_name = "TIME", value_parser = seconds, help_heading = RUN)]
    until: Option<f64>,
    /// Name the N largest frameworks, and show the rest as one [default: 7]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=7), help_heading = RUN)]
    top: Option<u8>,

    /// The varied path along the horizontal axis; its last parts are enough. For a scatter, a metric
    #[arg(long, value_name = "PATH", help_heading = SWEEP)]
    x: Option<String>,
    /// The metrics to draw, a figure each [default: waits, slowdown, utilisation and fairness]
    #[arg(long, value_name = "METRIC", value_delimiter = ',', help_heading = SWEEP)]
    y: Vec<String>,
    /// The varied path that gets a line, a bar or a row for each value
    #[arg(long, value_name = "PATH", help_heading = SWEEP)]
    series: Option<String>,
    /// The varied path that gets a panel for each value
    #[arg(long, value_name = "PATH", help_heading = SWEEP)]
    facet: Option<String>,
    /// The horizontal scale [default: log if its values grow by factors]
    #[arg(long, value_name = "SCALE", help_heading = SWEEP)]
    x_scale: Option<Scale>,
    /// The scale of the metric [default: log if it spans more than a factor of 100]
    #[arg(long, value_name = "SCALE", help_heading = SWEEP)]
    y_scale: Option<Scale>,
}

// What `plot` and `table` both take. A doc comment here would replace the commands' own help.
#[derive(clap::Args)]
pub struct Choices {
    /// Show only this framework, in each metric that a framework has
    #[arg(long, value_name = "NAME", conflicts_with = "role")]
    framework: Option<String>,
    /// The same for a role, with its sub-roles
    #[arg(long, value_name = "NAME")]
    role: Option<String>,
    /// Show another text for a name or a label, given without its unit; may be repeated
    #[arg(long, value_name = "OLD=NEW", value_parser = renaming)]
    pub label: Vec<(String, String)>,
    /// Show only the cells with this value; may be repeated
    #[arg(long = "where", value_name = "PATH=VALUE", help_heading = SWEEP)]
    pub held: Vec<String>,
    /// Show each cell's paired difference from the sweep's baseline instead of its mean
    #[arg(long, help_heading = SWEEP)]
    pub difference: bool,
    /// Count more of this metric as better; may be repeated
    #[arg(long, alias = "maximize", value_name = "METRIC", help_heading = SWEEP)]
    maximise: Vec<String>,
    /// Count less of this metric as better; may be repeated
    #[arg(long, alias = "minimize", value_name = "METRIC", help_heading = SWEEP)]
    minimise: Vec<String>,
}

impl Choices {
    pub fn owner(&self) -> Option<Owner> {
        self.framework.clone().map(Owner::Framework).or(self.role.clone().map(Owner::Role))
    }

    pub fn goals(&self) -> Goals {
        let high = self.maximise.iter().map(|metric| (metric.clone(), Goal::High));
        Goals(high.chain(self.minimise.iter().map(|metric| (metric.clone(), Goal::Low))).collect())
    }
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Scale {
    Linear,
    Log,
}

fn seconds(text: &str) -> Result<f64, String> {
    parse_duration(text).map(|micros| micros as f64 / 1e6)
}

fn renaming(text: &str) -> Result<(String, String), &'static str> {
    let (old, new) = text.rsplit_once('=').ok_or("write it like `drf=DRF`")?;
    Ok((old.to_owned(), new.to_owned()))
}

impl Args {
    pub fn into_options(self) -> (Vec<PathBuf>, PlotOptions) {
        let is_log = |scale: Option<Scale>| scale.map(|scale| scale == Scale::Log);
        let options = PlotOptions {
            out: self.out,
            width: self.width,
            panel_height: self.panel_height,
            formats: self.format,
            kinds: self.kind,
            owner: self.choices.owner(),
            run: RunView { from: self.from, until: self.until, top: self.top.map(usize::from) },
            sweep: SweepView {
                x: self.x,
                y: self.y,
                series: self.series,
                facet: self.facet,
                log_x: is_log(self.x_scale),
                log_y: is_log(self.y_scale),
                goals: self.choices.goals(),
                held: self.choices.held,
                difference: self.choices.difference,
            },
            labels: self.choices.label,
        };
        (self.folders, options)
    }
}

pub fn run(args: Args, _: &Registry) -> Result<Status, Problems> {
    let (folders, options) = args.into_options();
    let plotted = report::plot(&folders, &options)?;
    plotted.warnings.iter().for_each(|warning| note(warning.to_string()));
    let extensions: Vec<&str> = options.formats.iter().map(|format| format.extension()).collect();
    for name in &plotted.figures {
        print(format!("{}.{{{},csv}}", plotted.folder.join(name).display(), extensions.join(",")));
    }
    print(plotted.report.display().to_string());
    Ok(Status::Done)
}
