//! Finding the data that a result folder names, wherever the folder now lies.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};

use indexmap::IndexSet;

use super::{InputFile, Locator};
use crate::input::{Document, Problem, Problems, fingerprint};
use crate::scenario::DataPaths;
use crate::workload::expand_paths;

/// Looks for each path once, and compares what it finds with the recorded hashes.
pub struct Finder {
    folder: PathBuf,
    inputs: Vec<InputFile>,
    /// From the folder, where the paths led that a sweep's cells had of their own.
    cell_paths: BTreeMap<String, String>,
    /// The user's word on where the data now is.
    told: Option<PathBuf>,
    found: BTreeMap<String, String>,
    /// A warning for each path whose files are not those that were read.
    pub changes: Problems,
}

impl Finder {
    pub fn new(
        folder: &Path,
        inputs: Vec<InputFile>,
        cell_paths: BTreeMap<String, String>,
        told: Option<&Path>,
    ) -> Self {
        let (folder, told) = (folder.to_owned(), told.map(Path::to_owned));
        Self {
            folder,
            inputs,
            cell_paths,
            told,
            found: BTreeMap::new(),
            changes: Problems::default(),
        }
    }

    /// Points the paths of a document that was read from the folder at the data as it now lies.
    pub fn mend(&mut self, document: &mut Document) -> Result<(), Problems> {
        for table in DataPaths::of(&document.with_parameters()?.0) {
            let texts = table.paths.iter().map(|(written, _)| self.find(written));
            let texts = texts.collect::<Result<Vec<_>, _>>()?;
            if !texts.iter().eq(table.paths.iter().map(|(written, _)| written)) {
                *document = document.with_parameters()?.0;
                table.replace(document, &texts)?;
            }
        }
        Ok(())
    }

    fn find(&mut self, written: &str) -> Result<String, Problem> {
        if let Some(found) = self.found.get(written) {
            return Ok(found.clone());
        }
        let recorded = self.cell_paths.get(written).map_or(written, String::as_str).to_owned();
        let (usual, locator) = (self.folder.join(&recorded), Locator::new(&self.folder));
        let told: Vec<PathBuf> =
            self.told.iter().flat_map(|told| tails_in(told, &recorded)).collect();
        // What lies in the usual place is used even if it was edited, lest a copy hide the edit.
        let has_files = |path: &&PathBuf| expand_paths(std::slice::from_ref(path)).is_ok();
        let intact = told.iter().find(|path| self.is_intact(path));
        let path = intact.or_else(|| told.iter().chain([&usual]).find(has_files)).cloned();
        let path = path.or_else(|| self.search(&recorded)).ok_or_else(|| {
            Problem::new(format!("the input `{recorded}` is not to be found from this folder"))
                .in_file(&self.folder)
                .help("move the folder together with its inputs, or name their folder with `offersim reproduce --inputs DIR`")
        })?;
        if let Some(file) = self.first_changed(&path) {
            let (name, folder) = (file.file_name().unwrap_or_default(), self.folder.display());
            let message = format!("`{}` has changed since {folder} was run", name.display());
            let problem = Problem::new(message).note("its SHA-256 is not the recorded one");
            let problem = problem.in_file(Locator::new(Path::new(".")).locate(&file));
            self.changes.push(problem.help("restore the file, or run the scenario anew").warning());
        }
        let text = if path == usual { recorded } else { locator.locate(&path) };
        self.found.insert(written.to_owned(), text.clone());
        Ok(text)
    }

    /// Looks around the other inputs, the working folder and the result folder. Only the hashes
    /// can tell that a file there is the one that was meant.
    fn search(&self, recorded: &str) -> Option<PathBuf> {
        let beside = self.inputs.iter().filter_map(|input| Path::new(&input.path).parent());
        let beside: IndexSet<PathBuf> = beside.map(|folder| self.folder.join(folder)).collect();
        let starts = beside.into_iter().chain([".".into(), self.folder.clone()]);
        let starts: Vec<PathBuf> = starts.filter_map(|start| start.canonicalize().ok()).collect();
        let bases: IndexSet<&Path> = starts.iter().flat_map(|start| start.ancestors()).collect();
        bases.iter().flat_map(|base| tails_in(base, recorded)).find(|path| self.is_intact(path))
    }

    fn is_intact(&self, path: &PathBuf) -> bool {
        expand_paths(std::slice::from_ref(path)).is_ok() && self.first_changed(path).is_none()
    }

    fn first_changed(&self, path: &PathBuf) -> Option<PathBuf> {
        let mut hashes: BTreeMap<Option<&OsStr>, BTreeSet<&str>> = BTreeMap::new();
        for InputFile { path, sha256 } in &self.inputs {
            hashes.entry(Path::new(path).file_name()).or_default().insert(sha256);
        }
        let is_recorded = |file: &PathBuf| {
            let known = hashes.get(&file.file_name());
            known.is_some_and(|known| {
                fingerprint(file).is_ok_and(|(_, hash)| known.contains(&*hash))
            })
        };
        expand_paths(std::slice::from_ref(path)).ok()?.into_iter().find(|file| !is_recorded(file))
    }
}

/// `base/a/b/c`, `base/b/c` and `base/c` for the path `../a/b/c`.
fn tails_in(base: &Path, path: &str) -> Vec<PathBuf> {
    let parts = Path::new(path).components().filter(|part| matches!(part, Component::Normal(_)));
    let parts: Vec<_> = parts.collect();
    (0..parts.len()).map(|skipped| base.join(PathBuf::from_iter(&parts[skipped..]))).collect()
}
