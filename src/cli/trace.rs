//! `offersim trace`: what a trace, a machine table or a Mesos dump holds.

use std::path::PathBuf;

use serde_json::Value;

use super::{Status, note, print};
use crate::import::Dump;
use crate::input::delimited::{Columns, DateOrder, DecimalMark, Dialect, TimeZone};
use crate::input::{Encoding, Problem, Problems, parse_duration, parse_size};
use crate::registry::Registry;
use crate::workload::{Content, Reading, Source, describe_jobs, describe_machines};

const MESOS: &str = "mesos";
const UNCLEAR: &str = "Where a table cannot speak for itself";

/// Recognise a trace, a machine table or a Mesos dump, and describe it
///
/// Amounts are in the file's own units. Text may be compressed with gzip or zstd, and tables may be Parquet.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  offersim trace log.swf.gz
  offersim trace task_events/ --json
  offersim trace jobs.csv --columns submit=queued_at,duration=wall --time-unit 1ms")]
pub struct Args {
    /// The file; or its parts, or the folder that holds them
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Print the figures as JSON
    #[arg(long)]
    json: bool,
    /// Rank the values of this column, instead of the users
    #[arg(long, value_name = "COLUMN")]
    split_by: Option<String>,
    /// Keep work that began before the trace or outlived it, cut to the trace's ends
    #[arg(long)]
    keep_partial: bool,
    /// Read it as this format
    #[arg(long, value_name = "NAME", help_heading = UNCLEAR)]
    #[arg(value_parser = clap::builder::PossibleValuesParser::new(Source::format_names().chain([MESOS])))]
    format: Option<String>,
    /// The columns of a file without a header (`A,B,C`), or the header's names for ours (`OURS=THEIRS,…`)
    #[arg(long, value_name = "NAMES", value_parser = columns, help_heading = UNCLEAR)]
    columns: Option<Columns>,
    /// Columns to leave unread (`A,B`)
    #[arg(long, value_name = "NAMES", value_delimiter = ',', help_heading = UNCLEAR)]
    ignore_columns: Vec<String>,
    /// The decimal mark
    #[arg(long, value_name = "MARK", help_heading = UNCLEAR)]
    decimal: Option<DecimalMark>,
    /// How to read a date such as 01/02/2024
    #[arg(long, value_name = "ORDER", help_heading = UNCLEAR)]
    dates: Option<DateOrder>,
    /// The zone of dates without an offset, such as Europe/Berlin [default: UTC]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true, help_heading = UNCLEAR)]
    time_zone: Option<TimeZone>,
    /// The encoding of a file without a byte-order mark, such as shift_jis [default: detected]
    #[arg(long, value_name = "NAME", help_heading = UNCLEAR)]
    encoding: Option<Encoding>,
    /// What a bare time in a plain CSV counts in [default: 1s]
    #[arg(long, value_name = "TIME", value_parser = parse_duration, help_heading = UNCLEAR)]
    time_unit: Option<u64>,
    /// What a bare size in a plain CSV counts in [default: 1MB]
    #[arg(long, value_name = "SIZE", value_parser = parse_size, help_heading = UNCLEAR)]
    size_unit: Option<f64>,
}

fn columns(text: &str) -> Result<Columns, &'static str> {
    let names = text.split([',', '|']).map(str::trim);
    if !text.contains('=') {
        return Ok(Columns::Listed(names.map(String::from).collect()));
    }
    let pairs =
        names.map(|pair| pair.split_once('=').map(|(ours, theirs)| (ours.into(), theirs.into())));
    pairs
        .collect::<Option<_>>()
        .map(Columns::Renamed)
        .ok_or("either every name has an `=`, or none has")
}

pub fn run(args: Args, _: &Registry) -> Result<Status, Problems> {
    let is_json = args.json;
    let (report, warnings) = describe(args)?;
    warnings.iter().for_each(|warning| note(warning.to_string()));
    print(if is_json { format!("{report:#}") } else { in_words(&report) });
    Ok(Status::Done)
}

fn describe(args: Args) -> Result<(Value, Vec<Problem>), Problem> {
    if args
        .format
        .as_deref()
        .map_or_else(|| Source::is_other_json(&args.files[0]), |format| format == MESOS)
    {
        if let Some(second) = args.files.get(1) {
            return Err(Problem::new("a Mesos dump has no parts; describe one file at a time")
                .in_file(second));
        }
        let dump = Dump::read(&args.files[0])?;
        return Ok((dump.report()?, Vec::from_iter(dump.doubt)));
    }
    let reading = Reading {
        format: args.format,
        dialect: Dialect {
            columns: args.columns,
            ignored: args.ignore_columns,
            decimal: args.decimal,
            dates: args.dates,
            time_zone: args.time_zone,
            encoding: args.encoding,
        },
        time_unit: args.time_unit.map(|micros| micros as f64 / 1e6),
        size_unit: args.size_unit,
        split_by: args.split_by,
        keep_partial: args.keep_partial,
        ..Reading::default()
    };
    let source = Source::open(&args.files, reading)?;
    match source.content() {
        Content::Jobs => describe_jobs(source),
        Content::Machines => describe_machines(&source),
    }
}

/// A line for each figure that says something, so a format's own figures need no code here.
fn in_words(report: &Value) -> String {
    const UNSHOWN: [&str; 6] =
        ["files", "columns", "bytes", "sha256", "first_submit", "last_submit"];
    let figures = report
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(name, _)| !UNSHOWN.contains(&name.as_str()));
    let mut lines = Vec::new();
    for (name, value) in figures {
        let (label, texts) = match (name.as_str(), value) {
            ("span_seconds", _) => ("span", vec![cell(value, span)]),
            ("offered_cpus", _) => (
                "load",
                vec![cell(value, |cpus| format!("{} CPUs, averaged over the span", number(cpus)))],
            ),
            ("size_cpus", _) => ("CPUs a row", vec![cell(value, number)]),
            ("size_gpus", _) => ("GPUs a row", vec![cell(value, number)]),
            ("duration_seconds", _) => ("duration", vec![cell(value, span)]),
            (_, Value::Array(users)) => {
                ("heaviest", users.iter().map(|user| heavy_user(user, report)).collect())
            }
            ("users" | "gpu_seconds" | "max_gpus", _) if *value == 0 => continue,
            _ => (name.as_str(), vec![cell(value, number)]),
        };
        for (index, text) in texts.into_iter().filter(|text| !text.is_empty()).enumerate() {
            lines.push((
                if index == 0 { label.replace('_', " ") } else { String::new() },
                super::terminal::one_line(&text),
            ));
        }
    }
    let width = lines.iter().map(|(label, _)| label.len()).max().unwrap_or(0);
    lines.iter().map(|(label, text)| format!("{label:width$}  {text}\n")).collect()
}

/// One line on what a scenario made of a trace or a machine table.
pub fn account(report: &Value) -> String {
    let count = |value| cell(value, number);
    let (replayed, rows) = (&report["replayed"], count(&report["rows"]));
    let mut text = format!("{}, rows {rows}; ", count(&report["format"]));
    text += &match replayed.is_null() {
        true => format!("agents {}", count(&report["used"]["agents"])),
        false => format!("jobs {}, tasks {}", count(&replayed["jobs"]), count(&replayed["tasks"])),
    };
    if let Some(seconds) = replayed["window_from_seconds"].as_f64() {
        text += &format!("; window from {}", super::summary::duration(seconds));
    }
    for group in ["skipped", "left_out", "altered", "largest_machine"] {
        let counts = count(&report[group]);
        if !counts.is_empty() {
            text += &format!("; {}: {counts}", group.replace('_', " "));
        }
    }
    text
}

fn heavy_user(user: &Value, report: &Value) -> String {
    let share = ["cpu_seconds", "gpu_seconds"]
        .into_iter()
        .find_map(|work| Some(user[work].as_f64()? / report[work].as_f64()?));
    let share = share.filter(|share| share.is_finite()).unwrap_or(0.0) * 100.0;
    format!(
        "{}: {share:.1}% of the work, in {} {}",
        cell(&user["name"], number),
        cell(&user["usable"], number),
        if user["usable"] == 1 { "row" } else { "rows" }
    )
}

/// Empty for what is null or has no entries.
fn cell(value: &Value, show: fn(f64) -> String) -> String {
    let entry = |(name, value): (&String, &Value)| match cell(value, show) {
        text if text.is_empty() => None,
        text if value.is_object() => Some(format!("{name} ({text})")),
        text => Some(format!("{name} {text}")),
    };
    match value {
        Value::Object(entries) => entries.iter().filter_map(entry).collect::<Vec<_>>().join(", "),
        Value::String(text) => text.clone(),
        other => other.as_f64().map(show).unwrap_or_default(),
    }
}

/// With marks between thousands, and no more decimals than help.
fn number(number: f64) -> String {
    let decimals = if number >= 1000.0 {
        0
    } else if number >= 1.0 {
        2
    } else {
        5
    };
    let mut text = format!("{number:.decimals$}");
    if decimals > 0 {
        return text.trim_end_matches('0').trim_end_matches('.').into();
    }
    for position in (1..text.len()).rev().skip(2).step_by(3) {
        text.insert(position, ',');
    }
    text
}

fn span(seconds: f64) -> String {
    let units = [(86_400.0, "d"), (3600.0, "h"), (60.0, "min")];
    let (length, unit) =
        units.into_iter().find(|(length, _)| seconds >= 2.0 * length).unwrap_or((1.0, "s"));
    let amount = seconds / length;
    format!(
        "{} {unit}",
        number(if amount >= 1.0 { (amount * 10.0).round() / 10.0 } else { amount })
    )
}
