//! Reading a result folder back into plain rows.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use csv::StringRecord;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::rows::DistributionRow;
use super::{
    ClusterPoint, Distribution, FORMAT, FairnessPoint, FrameworkRow, RunInfo, SharePoint, TaskRow,
    WaitBucket, plain_text,
};
use crate::input::Problem;
use crate::metrics::Tables;

const REMEDY: &str = "the file is not as offersim wrote it; run the scenario again";
/// The last column of `tasks.csv` before those of the resources.
const LAST_TASK_COLUMN: &str = "revocable";

/// Where a word such as `inf` is a name.
const NAME_COLUMNS: [&str; 9] =
    ["framework", "group", "role", "resource", "kind", "label", "agent", "victim", "beneficiary"];

/// The result folder of one run. Tables are read when they are asked for.
#[derive(Clone, Debug)]
pub struct Folder {
    path: PathBuf,
    info: RunInfo,
    summary: Value,
}

impl Folder {
    /// Reads `run.json` and `summary.json`.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Problem> {
        let path = path.as_ref().to_owned();
        let run = path.join(super::RUN);
        if !run.is_file() {
            let why = match path.is_dir() {
                true if path.join(super::staging::INCOMPLETE).exists() => {
                    "a run was interrupted while it replaced the results"
                }
                true => "it has no run.json",
                false => "there is no such folder",
            };
            let message = format!("`{}` is not a result folder: {why}", path.display());
            return Err(Problem::new(message).help("`offersim run SCENARIO --out DIR` writes one"));
        }
        let info = serde_json::from_value(read_json(&run)?);
        let info = info.map_err(|error| damaged(&run, error))?;
        let summary = read_json(&path.join(super::SUMMARY))?;
        Ok(Self { path, info, summary })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn info(&self) -> &RunInfo {
        &self.info
    }

    pub fn summary(&self) -> &Value {
        &self.summary
    }

    /// The resolved scenario's text.
    pub fn scenario(&self) -> Result<String, Problem> {
        let path = self.path.join(super::SCENARIO);
        fs::read_to_string(&path).map_err(|error| damaged(&path, error))
    }

    /// In order of time. Every point has a row for every resource, so these rows give the grid.
    pub fn cluster_series(&self) -> Result<Vec<ClusterPoint>, Problem> {
        self.whole(super::CLUSTER_SERIES)
    }

    /// By framework copy, then by time.
    pub fn framework_series(&self) -> Result<Vec<SharePoint>, Problem> {
        self.whole(super::FRAMEWORK_SERIES)
    }

    /// By role, then by time. A role includes its sub-roles.
    pub fn role_series(&self) -> Result<Vec<SharePoint>, Problem> {
        self.whole(super::ROLE_SERIES)
    }

    /// A row for every point, in order of time.
    pub fn fairness_series(&self) -> Result<Vec<FairnessPoint>, Problem> {
        self.whole(super::FAIRNESS_SERIES)
    }

    pub fn frameworks(&self) -> Result<Vec<FrameworkRow>, Problem> {
        self.whole(super::FRAMEWORKS)
    }

    pub fn waits(&self) -> Result<Vec<WaitBucket>, Problem> {
        self.whole(super::WAITS)
    }

    /// Whether it has the distributions of each copy and role, which version 0.1.0 did not write.
    pub fn has_distributions(&self) -> bool {
        self.path.join(super::DISTRIBUTIONS).exists()
    }

    /// A folder without them gives the waits of each of the scenario's frameworks, in no role.
    pub fn distributions(&self) -> Result<Vec<Distribution>, Problem> {
        let of_wait = |WaitBucket { framework, seconds: value, count }| {
            let (role, kind, metric) = (String::new(), String::new(), "wait_seconds".to_owned());
            DistributionRow { framework, role, kind, metric, value, count }
        };
        let rows: Vec<DistributionRow> = match self.has_distributions() {
            true => self.whole(super::DISTRIBUTIONS)?,
            false => self.waits()?.into_iter().map(of_wait).collect(),
        };
        fn names(row: &DistributionRow) -> [&String; 4] {
            [&row.framework, &row.role, &row.kind, &row.metric]
        }
        let gather = |rows: &[DistributionRow]| {
            let [framework, role, kind, metric] = names(&rows[0]).map(String::clone);
            let samples = rows.iter().map(|row| (row.value, row.count)).collect();
            Distribution { framework, role, kind, metric, samples }
        };
        Ok(rows.chunk_by(|one, next| names(one) == names(next)).map(gather).collect())
    }

    /// All the tables that are not streamed.
    pub fn tables(&self) -> Result<Tables, Problem> {
        Ok(Tables {
            cluster_series: self.cluster_series()?,
            framework_series: self.framework_series()?,
            role_series: self.role_series()?,
            fairness_series: self.fairness_series()?,
            frameworks: self.frameworks()?,
            waits: self.waits()?,
            distributions: self.distributions()?,
        })
    }

    /// Streams the attempts in the order of their ends; `None` if the table was turned off.
    pub fn tasks(&self) -> Result<Option<Rows<TaskRow>>, Problem> {
        self.optional(super::TASKS, |row, amounts| row.resources = amounts)
    }

    /// Streams the jobs in the order of their ends; `None` if the table was turned off.
    #[cfg(test)]
    pub fn jobs(&self) -> Result<Option<Rows<super::rows::JobRow>>, Problem> {
        self.optional(super::JOBS, |_, _| ())
    }

    /// Streams the victims; `None` if no table was streamed.
    #[cfg(test)]
    pub fn preemptions(&self) -> Result<Option<Rows<super::rows::PreemptionRow>>, Problem> {
        self.optional(super::PREEMPTIONS, |_, _| ())
    }

    fn whole<T: DeserializeOwned>(&self, name: &str) -> Result<Vec<T>, Problem> {
        Rows::open(self.path.join(name), |_, _| ())?.collect()
    }

    fn optional<T>(&self, name: &str, attach: Attach<T>) -> Result<Option<Rows<T>>, Problem> {
        let path = self.path.join(name);
        path.exists().then(|| Rows::open(path, attach)).transpose()
    }
}

/// Gives a row the amounts in its resource columns.
type Attach<T> = fn(&mut T, Vec<f64>);

/// The rows of one table, read one at a time.
pub struct Rows<T> {
    path: PathBuf,
    reader: csv::Reader<File>,
    /// Without the resource columns, since a resource may be named like any other column.
    header: StringRecord,
    resource_names: Vec<String>,
    record: StringRecord,
    attach: Attach<T>,
}

impl<T> Rows<T> {
    fn open(path: PathBuf, attach: Attach<T>) -> Result<Self, Problem> {
        let mut reader = csv::Reader::from_path(&path).map_err(|error| damaged(&path, error))?;
        let header = reader.headers().map_err(|error| damaged(&path, error))?;
        let mut header = header.clone();
        if header.is_empty() {
            return Err(damaged(&path, "it is empty"));
        }
        let last = header.iter().position(|name| name == LAST_TASK_COLUMN);
        let last = last.filter(|_| path.ends_with(super::TASKS));
        let fixed = last.map_or(header.len(), |last| last + 1);
        let resource_names = header.iter().skip(fixed).map(plain_text).map(String::from).collect();
        header.truncate(fixed);
        Ok(Self { path, reader, header, resource_names, record: StringRecord::new(), attach })
    }

    /// The resources that have a column; only the tasks have any.
    pub fn resource_names(&self) -> &[String] {
        &self.resource_names
    }
}

impl<T: DeserializeOwned> Rows<T> {
    fn parse(&mut self) -> Result<T, String> {
        let is_not_finite =
            |text: &str| text.ends_with(char::is_alphabetic) && text.parse::<f64>().is_ok();
        let is_name =
            |column| self.header.get(column).is_some_and(|name| NAME_COLUMNS.contains(&name));
        let mut fields = self.record.iter().enumerate();
        if let Some((_, text)) =
            fields.find(|&(column, text)| is_not_finite(text) && !is_name(column))
        {
            return Err(format!("`{text}` is no number"));
        }
        let amounts = self.record.iter().skip(self.header.len());
        let amounts =
            amounts.map(|text| text.parse().map_err(|_| format!("`{text}` is no number")));
        let amounts = amounts.collect::<Result<_, _>>()?;
        self.record.truncate(self.header.len());
        if self.record.as_slice().contains('\'') {
            self.record = self.record.iter().map(plain_text).collect();
        }
        let row = self.record.deserialize(Some(&self.header));
        let mut row = row.map_err(|error| match error.kind() {
            csv::ErrorKind::Deserialize { err, .. } => {
                match err.field().and_then(|field| self.header.get(field as usize)) {
                    Some(column) => format!("column `{column}`: {}", err.kind()),
                    None => err.kind().to_string(),
                }
            }
            _ => error.to_string(),
        })?;
        (self.attach)(&mut row, amounts);
        Ok(row)
    }
}

impl<T: DeserializeOwned> Iterator for Rows<T> {
    type Item = Result<T, Problem>;

    fn next(&mut self) -> Option<Self::Item> {
        let line = self.reader.position().line();
        let row = match self.reader.read_record(&mut self.record) {
            Ok(false) => return None,
            Ok(true) => self.parse(),
            Err(error) => Err(error.to_string()),
        };
        Some(row.map_err(|why| damaged(&self.path, why).at_line(line)))
    }
}

/// Reads a JSON file that states its format, and refuses a newer one before looking further.
pub fn read_json(path: &Path) -> Result<Value, Problem> {
    let text = fs::read_to_string(path).map_err(|error| damaged(path, error))?;
    let value = serde_json::from_str::<Value>(text.trim_start_matches('\u{feff}'));
    let value = value.map_err(|error| damaged(path, &error).at_line(error.line()))?;
    match value.get("format").and_then(Value::as_u64) {
        Some(1..=FORMAT) => Ok(value),
        Some(0) | None => Err(damaged(path, "it states no `format`")),
        Some(newer) => {
            let message = format!(
                "these results have format {newer}; this offersim reads up to format {FORMAT}"
            );
            Err(Problem::new(message).in_file(path).help("open them with a newer offersim"))
        }
    }
}

fn damaged(path: &Path, why: impl std::fmt::Display) -> Problem {
    Problem::new(format!("cannot read this result file: {why}")).in_file(path).help(REMEDY)
}
