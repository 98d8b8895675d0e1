//! Keeps a command from replacing or removing a file that it reads.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::input::Problem;

/// The files that a command reads, by their canonical paths, so that no link hides one.
#[derive(Clone, Debug, Default)]
pub struct Inputs(BTreeSet<PathBuf>);

impl Inputs {
    pub fn new(paths: impl IntoIterator<Item = PathBuf>) -> Self {
        Self(paths.into_iter().filter_map(|path| path.canonicalize().ok()).collect())
    }

    pub fn add(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// Refuses if any of the files that the command would replace or remove is one that it reads.
    pub fn check(&self, outputs: impl IntoIterator<Item = PathBuf>) -> Result<(), Problem> {
        let is_input =
            |path: &PathBuf| path.canonicalize().is_ok_and(|path| self.0.contains(&path));
        let Some(path) = outputs.into_iter().find(is_input) else {
            return Ok(());
        };
        let message = format!("the results would replace {}, which is an input", path.display());
        Err(Problem::new(message)
            .help("choose another place with `--out`, or read a copy of the file"))
    }

    pub(super) fn has_any_in(&self, folder: &Path) -> bool {
        folder
            .canonicalize()
            .is_ok_and(|folder| self.0.iter().any(|path| path.starts_with(&folder)))
    }
}

/// The folder's `scenario.toml`, unless it has this text already and so need not be replaced.
/// That lets a result folder's own scenario run into that folder again.
pub fn outdated_scenario(folder: &Path, text: &str) -> Option<PathBuf> {
    let path = folder.join(super::SCENARIO);
    let is_current = fs::read(&path).is_ok_and(|bytes| bytes == text.as_bytes());
    (!is_current).then_some(path)
}
