//! The files of a trace or a machine table: finding them, knowing their format, reading their rows.

mod files;
mod recognise;
mod settings;
mod tally;
mod unread;

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::columns::{KeptFields, USER};
use super::formats::{Content, Format, Syntax};
use crate::input::delimited::{Columns, Dialect, Fault, Head, Layout, Rows};
use crate::input::{Problem, Table, fingerprint};
pub use files::expand as expand_paths;
pub use settings::FileSettings;
pub use tally::{Counts, Sum, Tally, rounded};
use unread::UnreadColumns;

/// What the user says about how to read the files.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reading {
    /// Recognised by content if absent.
    pub format: Option<String>,
    pub dialect: Dialect,
    /// The seconds in a bare number of a plain CSV's times.
    pub time_unit: Option<f64>,
    /// The megabytes in a bare number of a plain CSV's sizes.
    pub size_unit: Option<f64>,
    /// The column whose values divide the jobs.
    pub split_by: Option<String>,
    /// The columns that jobs carry into the run.
    pub kept: Vec<Arc<str>>,
    /// Whether the scenario did not name `user` among those, so that a file may lack it.
    pub is_user_optional: bool,
    /// Whether jobs wait for the jobs that they name; the format decides if absent.
    pub dependencies: Option<bool>,
    /// Whether work that began before the trace or outlived it is kept, cut to the trace's ends.
    pub keep_partial: bool,
}

impl Reading {
    /// Keeps the column `user` too, in the files that have one.
    pub fn keep_any_user(&mut self) {
        if !self.kept.iter().any(|name| **name == *USER) {
            self.kept.push(USER.into());
            self.is_user_optional = true;
        }
    }

    /// The kept fields of a job in JSON, whose value for a key `field` gives.
    pub fn kept_fields(&self, field: impl Fn(&str) -> String) -> KeptFields {
        KeptFields(self.kept.iter().map(|name| field(name)).collect())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct InputFile {
    pub path: PathBuf,
    bytes: u64,
    sha256: String,
}

/// Files of one format. Equal sources give equal rows.
#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    pub(super) files: Vec<InputFile>,
    pub(super) format: &'static Format,
    pub(super) reading: Reading,
}

/// A row of a table, of the right width.
pub struct Row<'a> {
    rows: &'a Rows,
    split: Option<usize>,
    kept: &'a [Option<usize>],
    is_first: bool,
}

impl Deref for Row<'_> {
    type Target = Rows;

    fn deref(&self) -> &Rows {
        self.rows
    }
}

impl Row<'_> {
    /// Whether it is the first of its file, whose layout may differ from the last file's.
    pub fn is_first(&self) -> bool {
        self.is_first
    }

    /// Its value in the column that divides the jobs, if there is one.
    pub fn split(&self) -> Option<&str> {
        self.split.map(|position| self.rows.field(position))
    }

    pub fn kept(&self) -> KeptFields {
        let field = |position: &Option<usize>| position.map_or("", |at| self.rows.field(at)).into();
        KeptFields(self.kept.iter().map(field).collect())
    }
}

impl Source {
    /// Each path names a file, a folder of parts, or parts by a name with `*`.
    pub fn open(paths: &[PathBuf], reading: Reading) -> Result<Self, Problem> {
        let mut files = Vec::new();
        for path in files::expand(paths)? {
            let (bytes, sha256) = fingerprint(&path)?;
            files.push(InputFile { path, bytes, sha256 });
        }
        let format = recognise::format_of(&files, &reading)?;
        if !format.has_free_units && (reading.time_unit.is_some() || reading.size_unit.is_some()) {
            let problem =
                Problem::new(format!("the format `{}` has units of its own", format.name));
            return Err(problem.help("remove `time_unit` and `size_unit`").in_file(&files[0].path));
        }
        if [reading.time_unit, reading.size_unit].contains(&Some(0.0)) {
            return Err(Problem::new("`time_unit` and `size_unit` must be above zero")
                .in_file(&files[0].path));
        }
        if reading.dependencies == Some(true) && !format.has_dependencies {
            let problem = Problem::new(format!("the format `{}` has no dependencies", format.name));
            return Err(problem.help("remove `dependencies`").in_file(&files[0].path));
        }
        Ok(Self { files, format, reading })
    }

    /// The source that a scenario's table names with `path` and `format`.
    pub(super) fn of_table(
        table: &Table<'_>,
        settings: &FileSettings,
        reading: Reading,
        content: Content,
    ) -> Result<Self, Problem> {
        if let Some(name) = reading.format.as_deref().filter(|name| Format::named(name).is_none()) {
            return Err(table
                .problem("format", format!("there is no format `{name}`"))
                .suggest(name, Format::names()));
        }
        let paths: Vec<_> =
            settings.path.iter().map(|path| table.resolve_path("path", path)).collect();
        let paths =
            files::expand(&paths).map_err(|problem| table.problem("path", problem.message()))?;
        let source = Self::open(&paths, reading)?;
        let (message, help) = match (source.content(), content) {
            (Content::Machines, Content::Jobs) => {
                ("machines, not jobs", "name it as the `path` of an `[agents.NAME]` table")
            }
            (Content::Jobs, Content::Machines) => {
                ("jobs, not machines", "name it as the `path` of a `[traces.NAME]` table")
            }
            _ => return Ok(source),
        };
        Err(table
            .problem("path", format!("this `{}` file lists {message}", source.format.name))
            .help(help))
    }

    /// Whether a file is JSON, but in none of the formats of jobs and machines.
    pub fn is_other_json(path: &Path) -> bool {
        Head::read(path).is_ok_and(|head| recognise::is_other_json(&head))
    }

    /// The name of each format.
    pub fn format_names() -> impl Iterator<Item = &'static str> {
        Format::names()
    }

    pub fn content(&self) -> Content {
        self.format.content()
    }

    /// Places a problem that belongs to no one row.
    pub(super) fn locate(&self, problem: Problem) -> Problem {
        problem.in_file(&self.files[0].path)
    }

    /// The fields that every description starts with.
    pub(super) fn report(&self) -> Map<String, Value> {
        let file = |file: &InputFile| {
            let name = file.path.file_name().unwrap_or_default().to_string_lossy();
            json!({ "name": name, "bytes": file.bytes, "sha256": file.sha256 })
        };
        let mut report = Map::new();
        report.insert("format".into(), self.format.name.into());
        report.insert("files".into(), self.files.iter().map(file).collect());
        report.insert("bytes".into(), self.files.iter().map(|file| file.bytes).sum::<u64>().into());
        if let [file] = &self.files[..] {
            report.insert("sha256".into(), file.sha256.as_str().into());
        }
        report
    }

    /// Hands over each row of a format that is a table, and counts those that give nothing.
    pub(super) fn each_row(
        &self,
        tally: &mut Tally,
        mut take: impl FnMut(&Row<'_>, &mut Tally) -> Result<(), Fault>,
    ) -> Result<(), Problem> {
        let Syntax::Table(shape) = self.format.syntax else {
            return Ok(());
        };
        let mut previous: Option<Layout> = None;
        let mut unread = UnreadColumns::new(self);
        for InputFile { path, .. } in &self.files {
            let head = Head::read_as(path, &self.reading.dialect)?;
            let layout = head.layout(shape, &self.reading.dialect);
            let layout = match layout.or_else(|| head.continuing(previous.as_ref()?)) {
                Some(layout) => layout,
                None if head.is_empty() => continue,
                None => {
                    return Err(
                        recognise::mismatch(&head, self.format, &self.reading).in_file(path)
                    );
                }
            };
            if previous.is_none() {
                tally
                    .warnings
                    .extend(recognise::doubts(&layout, self).map(|doubt| doubt.in_file(path)));
            }
            let is_listed = matches!(self.reading.dialect.columns, Some(Columns::Listed(_)));
            if is_listed || (layout.is_positional() && self.format.order_guessed.is_some()) {
                tally.set_extra("columns", layout.names());
            }
            let split = self.split_position(&layout).map_err(|problem| problem.in_file(path))?;
            let kept = self.kept_positions(&layout).map_err(|problem| problem.in_file(path))?;
            let mut rows = Rows::open(path, layout.clone())?;
            let mut is_first = true;
            unread.begin_file(&layout, |at| split == Some(at) || kept.contains(&Some(at)));
            while rows.advance()? {
                if let Some(warning) = rows.decoration() {
                    tally.warn(warning);
                    continue;
                }
                let outcome = rows.check_width().and_then(|()| {
                    unread.see(&rows);
                    let is_first = std::mem::take(&mut is_first);
                    take(&Row { rows: &rows, split, kept: &kept, is_first }, tally)
                });
                tally.count_row(outcome, |problem| rows.locate(problem))?;
            }
            rows.finish(self.reading.time_unit.is_some())?
                .into_iter()
                .for_each(|doubt| tally.warn(doubt));
            previous = Some(layout);
        }
        tally.warnings.extend(unread.warning().map(|warning| self.locate(warning)));
        Ok(())
    }

    /// Whether the files have a column of this name; for JSON, whether they could.
    pub(super) fn has_column(&self, name: &str) -> bool {
        let Syntax::Table(shape) = self.format.syntax else {
            return true;
        };
        let layout = Head::read_as(&self.files[0].path, &self.reading.dialect)
            .ok()
            .and_then(|head| head.layout(shape, &self.reading.dialect));
        layout.is_some_and(|layout| layout.position(name).is_some())
    }

    fn split_position(&self, layout: &Layout) -> Result<Option<usize>, Problem> {
        let name = self.reading.split_by.as_ref();
        name.map(|name| position_of(layout, name, "to split by")).transpose()
    }

    fn kept_positions(&self, layout: &Layout) -> Result<Vec<Option<usize>>, Problem> {
        let position = |name: &Arc<str>| match self.reading.is_user_optional && **name == *USER {
            true => Ok(layout.position(name)),
            false => position_of(layout, name, "to keep").map(Some),
        };
        self.reading.kept.iter().map(position).collect()
    }
}

fn position_of(layout: &Layout, name: &str, purpose: &str) -> Result<usize, Problem> {
    layout.position(name).ok_or_else(|| {
        Problem::new(format!("there is no column `{name}` {purpose}")).suggest(name, layout.names())
    })
}
