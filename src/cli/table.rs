//! `offersim table`: the cells of a sweep by metrics, with their intervals.

use std::path::PathBuf;

use super::plot::Choices;
use super::{Status, print, warn};
use crate::input::{Problem, Problems};
use crate::registry::Registry;
pub use crate::report::TextTable;
use crate::report::{self, TableOptions};

const EXAMPLES: &str = "\
Examples:
  offersim table out/loads
  offersim table out/loads --metric 'frameworks.*.wait_seconds.p95' cluster.goodput.cpus --format latex
  offersim table out/before out/after --framework batch";

/// Print the cells of a sweep, or several runs, as a table of metrics with intervals
///
/// A column has one unit and one precision. Its best cell is marked if it beats every other one
/// beyond the noise between seeds.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A sweep's folder, or the folders of one or more runs
    #[arg(value_name = "DIR", required = true)]
    folders: Vec<PathBuf>,

    /// The columns: the metrics at or under these paths, where * is any name [default: waits, slowdown, utilisation and fairness]
    #[arg(long, value_name = "PATH", num_args = 1.., value_delimiter = ',')]
    metric: Vec<String>,

    /// How to write the table; LaTeX needs the package booktabs
    #[arg(long, value_enum, default_value = "text")]
    format: Format,

    #[command(flatten)]
    choices: Choices,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Text,
    Markdown,
    Csv,
    Latex,
}

pub fn run(args: Args, _: &Registry) -> Result<Status, Problems> {
    let (table, warnings) = args.table()?;
    print(table);
    warn(warnings.iter());
    Ok(Status::Done)
}

impl Args {
    pub fn table(self) -> Result<(String, Vec<Problem>), Problems> {
        let options = TableOptions {
            metrics: self.metric,
            owner: self.choices.owner(),
            goals: self.choices.goals(),
            difference: self.choices.difference,
            held: self.choices.held,
            labels: self.choices.label,
        };
        let table = report::tabulate(&self.folders, &options)?;
        let marks = |start: &str| table.cells.key_to_marks(start);
        let (cells, note) = (&table.cells, &table.note);
        let text = match self.format {
            Format::Text => format!("{}\n{note}{}\n", cells.plain(), marks("* marks")),
            Format::Markdown => format!("{}\n{note}{}\n", cells.markdown(), marks("Bold is")),
            Format::Csv => table.csv,
            Format::Latex => format!("{}% {note}{}\n", cells.latex(), marks("Bold is")),
        };
        Ok((text, table.warnings))
    }
}

/// A number to four significant digits, or whole if it has more before the point.
pub fn figure(value: f64) -> String {
    let text = if value.abs() >= 1000.0 { format!("{value:.0}") } else { format!("{value:.3e}") };
    match text.parse::<f64>().unwrap_or(value) + 0.0 {
        tiny if tiny != 0.0 && tiny.abs() < 1e-5 => format!("{tiny:e}"),
        number => number.to_string(),
    }
}

/// `1 run`, `2 runs`.
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_keep_four_digits() {
        assert_eq!(
            [0.123_456, 12.0, 123_456.7, -0.0, 1.5e-9].map(figure),
            ["0.1235", "12", "123457", "0", "1.5e-9"]
        );
    }
}
