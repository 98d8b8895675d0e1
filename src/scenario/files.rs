//! The files that a scenario reads.

use std::path::PathBuf;

use super::Scenario;
use crate::input::{OneOrMany, Problems, Table};
use crate::workload::expand_paths;

impl Scenario {
    /// Its own file, its includes, and every part of its traces and machine tables.
    pub(crate) fn files_read(&self) -> Vec<PathBuf> {
        // The scenario has been checked, so reading it again finds no new problem.
        let (root, known) = (self.document.root(), &mut Problems::default());
        let parts = |(_, table): (String, Table<'_>)| {
            let written: OneOrMany<String> = table.get("path", &mut Problems::default())?;
            let paths = written.iter().map(|path| table.resolve_path("path", path));
            expand_paths(&paths.collect::<Vec<_>>()).ok()
        };
        let tables = ["traces", "agents"].map(|key| root.named(key, known));
        let data = tables.into_iter().flatten().filter_map(parts).flatten();
        self.document.files().iter().cloned().chain(data).collect()
    }
}
