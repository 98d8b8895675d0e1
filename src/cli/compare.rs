//! `offersim compare`: paired differences with confidence intervals.

use std::num::NonZero;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::progress::Progress;
use super::table::{Format, TextTable, counted};
use super::{Status, print, warn};
use crate::input::{Problem, Problems};
use crate::registry::Registry;
use crate::report::{Goal, Precision, Quantity};
use crate::sweep::{self, Comparison, Difference, Side};

const EXAMPLES: &str = "\
Examples:
  offersim compare before.toml after.toml
  offersim compare s.toml --b allocator.interval=5s --seeds 30
  offersim compare out/s-sweep --a allocator.sorter=drf --b allocator.sorter=random --format latex";

/// Compare two scenarios, result folders or cells, seed by seed
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A scenario, a run's folder, or a sweep's folder
    #[arg(value_name = "A")]
    first: PathBuf,

    /// The same for the other side [default: A]
    #[arg(value_name = "B")]
    second: Option<PathBuf>,

    /// Change a value of side A, or pick its cell of a sweep; may be repeated
    #[arg(long, value_name = "PATH=VALUE")]
    a: Vec<String>,

    /// The same for side B
    #[arg(long, value_name = "PATH=VALUE")]
    b: Vec<String>,

    /// The same for both sides
    #[arg(long, value_name = "PATH=VALUE")]
    set: Vec<String>,

    /// Seeds for each side; a run's folder is run again for those that it lacks [default: 10, or a sweep's]
    #[arg(long, value_name = "N")]
    seeds: Option<NonZero<u16>>,

    /// Show the metrics at or under this path, where * is any name; may be repeated
    #[arg(long, value_name = "PATH")]
    metric: Vec<String>,

    /// How to write the table; LaTeX needs the package booktabs
    #[arg(long, value_enum, default_value = "text")]
    format: Format,

    /// Print JSON in place of a table
    #[arg(long, conflicts_with = "format")]
    json: bool,

    /// Runs at a time [default: one for each core]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZero<usize>>,
}

pub fn run(args: Args, registry: &Registry) -> Result<Status, Problems> {
    if args.second.is_none() && args.a == args.b {
        let problem = Problem::new("there is only one side to compare");
        return Err(problem
            .help("name a second scenario or folder, or change one side with `--b PATH=VALUE`")
            .into());
    }
    let second = args.second.as_ref().unwrap_or(&args.first);
    let open = |path: &Path, own: &[String]| Side::open(path, &[&args.set, own].concat(), registry);
    let sides = match (open(&args.first, &args.a), open(second, &args.b)) {
        (Ok(a), Ok(b)) => [a, b],
        (a, b) => return Err([a.err(), b.err()].into_iter().flatten().flatten().collect()),
    };
    let progress = Progress::new();
    let comparison =
        sweep::compare(sides, args.seeds, &args.metric, registry, args.jobs, &|runs| {
            progress.follow(runs)
        })?;
    progress.finish();

    let name = |path: &Path, own: &[String]| {
        [&[path.display().to_string()], &args.set[..], own].concat().join(" ")
    };
    let (a, b) = (name(&args.first, &args.a), name(second, &args.b));
    print(match args.format {
        _ if args.json => format!("{:#}", as_json(&comparison, &a, &b)),
        Format::Text => {
            let seeds = counted(comparison.seeds.len(), "seed");
            let table = table(&comparison, true);
            let marks = table.key_to_marks("* marks");
            format!(
                "A: {a}\nB: {b}\nMeans over {seeds}, paired by seed.{marks}\n\n{}",
                table.plain()
            )
        }
        Format::Markdown => table(&comparison, false).markdown(),
        Format::Csv => comparison.to_csv(),
        Format::Latex => table(&comparison, false).latex(),
    });
    warn(comparison.warnings.iter());
    Ok(Status::Done)
}

/// Each row has one unit and one precision. The paths are for a terminal, and not for a paper.
fn table(comparison: &Comparison, has_paths: bool) -> TextTable {
    let header = ["metric", "A", "B", "B − A", "95% interval", "change", "B is"];
    let mut table = TextTable::new(header.into_iter().chain(has_paths.then_some("path")));
    let rows = &comparison.differences;
    for row in rows {
        let (quantity, interval) = (Quantity::of(&row.metric), row.paired.interval());
        let reach = interval.map(|(low, high)| (high - low) / 2.0);
        let precision = Precision::fitting(quantity.unit, &[(row.a, reach), (row.b, reach)]);
        let signed = |value| precision.signed(value);
        let fields = [
            precision.heading(&quantity.label),
            precision.number(row.a),
            precision.number(row.b),
            signed(row.paired.mean),
            interval
                .map_or("-".into(), |(low, high)| format!("{} to {}", signed(low), signed(high))),
            row.relative().map_or("-".into(), |part| format!("{:+.1}%", part * 100.0)),
            row.verdict().into(),
        ];
        table.push(fields.into_iter().chain(has_paths.then(|| row.metric.clone())));
        // Where its goodput is shown too, utilisation does not say which side is better.
        let goodput = sweep::goodput_beside(&row.metric, |_| true);
        let has_goodput = goodput.is_some_and(|goodput| rows.iter().any(|it| it.metric == goodput));
        if let Some(goal) = Goal::usual(&row.metric).filter(|_| !has_goodput)
            && interval.is_some_and(|(low, high)| low > 0.0 || high < 0.0)
        {
            table.mark_best(if goal.cost(row.paired.mean) < 0.0 { 2 } else { 1 });
        }
    }
    table
}

fn as_json(comparison: &Comparison, a: &str, b: &str) -> Value {
    let entry = |row: &Difference| {
        let (low, high) = row.paired.interval().unzip();
        let fields = json!({
            "n": row.paired.count, "a": row.a, "b": row.b,
            "diff": row.paired.mean, "diff_ci_low": low, "diff_ci_high": high, "verdict": row.verdict(),
        });
        (row.metric.clone(), fields)
    };
    let metrics: Map<String, Value> = comparison.differences.iter().map(entry).collect();
    let warnings: Vec<&str> = comparison.warnings.iter().map(Problem::message).collect();
    json!({ "a": a, "b": b, "seeds": comparison.seeds, "metrics": metrics, "warnings": warnings })
}
