//! The files that a scenario reads.

use std::path::PathBuf;

use super::Scenario;
use crate::input::{Document, OneOrMany, Problem, Problems, Table, toml_string};
use crate::workload::expand_paths;

/// The `path` of one trace or machine table.
pub struct DataPaths {
    /// The table's dotted path, such as `traces.log`.
    pub table: String,
    /// Each as it is written, and as it is reached from the working folder.
    pub paths: Vec<(String, PathBuf)>,
}

impl DataPaths {
    /// Those of a document. What is faulty in it is left for the loader to report.
    pub fn of(document: &Document) -> Vec<Self> {
        let (root, known) = (document.root(), &mut Problems::default());
        let of_table = |(_, table): (String, Table<'_>)| {
            let written: OneOrMany<String> = table.get("path", &mut Problems::default())?;
            let paths = written.iter().map(|text| (text.clone(), table.resolve_path("path", text)));
            Some(Self { table: table.path(), paths: paths.collect() })
        };
        let tables = ["traces", "agents"].map(|key| root.named(key, known));
        tables.into_iter().flatten().filter_map(of_table).collect()
    }

    /// Every part that they name, in the order in which they are read.
    pub fn files(&self) -> Vec<PathBuf> {
        let paths: Vec<_> = self.paths.iter().map(|(_, path)| path.clone()).collect();
        expand_paths(&paths).unwrap_or_default()
    }

    /// The document as TOML, with each path of these tables written anew.
    pub fn rewritten(
        document: &Document,
        tables: &[Self],
        rewrite: impl Fn(&(String, PathBuf)) -> String,
    ) -> String {
        let mut document = document.clone();
        for table in tables {
            // The table has this key already, so it can be set.
            let _ = table.replace(&mut document, &Vec::from_iter(table.paths.iter().map(&rewrite)));
        }
        document.to_toml()
    }

    /// Writes other paths in their place, which start from the folder of the document's own file.
    pub fn replace(&self, document: &mut Document, texts: &[String]) -> Result<(), Problem> {
        let quoted: Vec<String> = texts.iter().map(|text| toml_string(text)).collect();
        let value = match &quoted[..] {
            [only] => only.clone(),
            _ => format!("[{}]", quoted.join(", ")),
        };
        document.set(&format!("{}.path", self.table), &value)
    }
}

impl Scenario {
    /// Its own file, its includes, and every part of its traces and machine tables.
    pub(crate) fn files_read(&self) -> Vec<PathBuf> {
        let data = DataPaths::of(&self.document).into_iter().flat_map(|paths| paths.files());
        self.document.files().iter().cloned().chain(data).collect()
    }
}
