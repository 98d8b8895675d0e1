//! One side of a comparison: a scenario, a run's folder, or a cell of a sweep.

use std::collections::BTreeMap;
use std::path::Path;

use indexmap::IndexSet;
use serde_json::Value;

use super::grid::find_label;
use super::record::Record;
use super::{RUNS, SWEEP};
use crate::input::{Document, Problem, Problems, join_path, split_assignment, split_path};
use crate::registry::Registry;
use crate::results::{self, Folder, plain_text};
use crate::scenario::Scenario;

/// Runs that are at hand, and the scenario that gives more.
pub struct Side {
    /// By seed.
    pub(super) runs: BTreeMap<u64, Record>,
    pub(super) document: Option<Document>,
    pub(super) first_seed: u64,
    pub(super) warnings: Problems,
}

impl Side {
    /// Each `PATH=VALUE` of `choices` changes a scenario, or picks a cell of a sweep.
    pub fn open(path: &Path, choices: &[String], registry: &Registry) -> Result<Self, Problems> {
        if path.join(SWEEP).is_file() {
            return Ok(Self::of_cell(path, choices)?);
        }
        if !path.is_dir() {
            return Self::of_scenario(path, choices, registry).map(|(side, _)| side);
        }
        let folder = Folder::open(path)?;
        let again = Self::of_scenario(&path.join(results::SCENARIO), choices, registry);
        let (info, shown) = (folder.info(), path.display());
        let edited = again.as_ref().ok().and_then(|(_, scenario)| {
            let is_edited = |file: &results::InputFile| {
                info.inputs.iter().all(|known| known.sha256 != file.sha256)
            };
            results::data_files(scenario).into_iter().find(is_edited)
        });
        let edited =
            edited.map(|file| format!("`{}` has changed since {shown} was run", file.path));
        if !choices.is_empty() {
            let (mut side, _) = again?;
            // A choice may name another file on purpose.
            let keeps_files = choices.iter().all(|choice| !choice.contains("path"));
            side.warnings.extend(edited.filter(|_| keeps_files).map(|edited| {
                Problem::new(format!("{edited}, and the changed side reads it as it is now"))
                    .warning()
            }));
            return Ok(side);
        }
        let document = match (again, edited) {
            _ if info.version != env!("CARGO_PKG_VERSION") => {
                Err(format!("{shown} was run by offersim {}", info.version))
            }
            (Err(problems), _) => {
                let first = problems.iter().find(|problem| !problem.is_warning());
                let why = first.map_or("", Problem::message);
                Err(format!("the scenario in {shown} no longer loads ({why})"))
            }
            (_, Some(edited)) => Err(edited),
            (Ok((side, _)), None) => Ok(side.document),
        };
        let mut warnings = Problems::default();
        let document = document.unwrap_or_else(|why| {
            let message = format!("{why}, so it gives only its stored run, of seed {}", info.seed);
            let help = "for more seeds, restore what it was run with, or compare scenario files";
            warnings.push(Problem::new(message).help(help).warning());
            None
        });
        let runs = BTreeMap::from([(info.seed, Record::of_summary(folder.summary()))]);
        Ok(Self { runs, document, first_seed: info.seed, warnings })
    }

    fn of_scenario(
        path: &Path,
        changes: &[String],
        registry: &Registry,
    ) -> Result<(Self, Scenario), Problems> {
        let mut document = Document::load(path)?;
        document.assign_all(changes)?;
        let scenario = Scenario::from_document(&document, registry)?;
        let warnings = scenario.warnings().iter().cloned().collect();
        Ok((
            Self {
                runs: BTreeMap::new(),
                document: Some(document),
                first_seed: scenario.seed(),
                warnings,
            },
            scenario,
        ))
    }

    fn of_cell(folder: &Path, choices: &[String]) -> Result<Self, Problem> {
        results::read_json(&folder.join(SWEEP))?;
        let path = folder.join(RUNS);
        let (header, mut rows) =
            read_table(&path).map_err(|error| Problem::io("read", &path, &error))?;
        let damaged = || {
            Problem::new("this table is not as offersim wrote it")
                .in_file(&path)
                .help("run the sweep again")
        };
        let axes = &header[..header.iter().position(|name| name == "seed").ok_or_else(damaged)?];
        for choice in choices {
            keep_matching(&mut rows, axes, choice)?;
        }
        for (column, axis) in axes.iter().enumerate() {
            if let [first, second, ..] = labels(&rows, column)[..] {
                let problem = Problem::new(format!(
                    "{} has several cells, which differ in `{axis}`",
                    folder.display()
                ));
                return Err(problem.help(format!(
                    "pick one for each side, as in `--a {axis}={first} --b {axis}={second}`"
                )));
            }
        }
        let mut runs = BTreeMap::new();
        for row in &rows {
            let value = |field: &str| {
                serde_json::from_str(field)
                    .unwrap_or_else(|_| if field.is_empty() { Value::Null } else { field.into() })
            };
            let values =
                header.iter().cloned().zip(row.iter().map(value)).skip(axes.len() + 1).collect();
            runs.insert(
                row[axes.len()].parse().map_err(|_| damaged())?,
                Record { values, ..Record::default() },
            );
        }
        let first_seed = *runs
            .keys()
            .next()
            .ok_or_else(|| Problem::new("this sweep has no finished run").in_file(&path))?;
        Ok(Self { runs, document: None, first_seed, warnings: Problems::default() })
    }
}

fn read_table(path: &Path) -> Result<(Vec<String>, Vec<csv::StringRecord>), csv::Error> {
    let mut reader = csv::Reader::from_path(path)?;
    let header = reader.headers()?.iter().map(|name| plain_text(name).to_owned()).collect();
    Ok((header, reader.records().collect::<Result<_, _>>()?))
}

fn labels(rows: &[csv::StringRecord], column: usize) -> Vec<&str> {
    rows.iter().map(|row| plain_text(&row[column])).collect::<IndexSet<_>>().into_iter().collect()
}

fn keep_matching(
    rows: &mut Vec<csv::StringRecord>,
    axes: &[String],
    choice: &str,
) -> Result<(), Problem> {
    let (path, value) = split_assignment(choice)
        .ok_or_else(|| Problem::new(format!("`{choice}` has no value")).help("write PATH=VALUE"))?;
    let path = split_path(path).map(join_path).map_err(Problem::new)?;
    let column = axes.iter().position(|axis| *axis == path).ok_or_else(|| {
        Problem::new(format!("`{path}` is not varied in this sweep"))
            .suggest(&path, axes.iter().map(String::as_str))
    })?;
    let labels = labels(rows, column);
    let label = labels[find_label(&path, &labels, value)?].to_owned();
    rows.retain(|row| plain_text(&row[column]) == label);
    Ok(())
}
