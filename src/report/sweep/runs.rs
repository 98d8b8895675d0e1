//! The folders of several runs, read as a sweep with one cell of one seed for each.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use serde_json::json;

use super::cells::{Cell, Cells, Estimate};
use super::dimension::Dimension;
use crate::input::Problem;
use crate::metrics::flatten;
use crate::report::run::warmup;
use crate::results::Folder;
use crate::sweep::{CellCurves, RunCurves};

impl Cells {
    pub(super) fn of_runs(folders: &[PathBuf]) -> Result<Self, Problem> {
        let runs = folders.iter().map(Folder::open).collect::<Result<Vec<_>, _>>()?;
        let names = names(folders)?;
        let mut metrics = IndexSet::new();
        let mut cells = Vec::new();
        for (index, run) in runs.iter().enumerate() {
            let mut estimates = vec![[None; 2]; metrics.len()];
            let values = flatten(run.summary()).into_iter();
            for (path, value) in values.filter(|(_, value)| !value.is_string()) {
                let (metric, _) = metrics.insert_full(path);
                estimates.resize(metrics.len(), [None; 2]);
                estimates[metric][0] =
                    value.as_f64().map(|mean| Estimate { runs: 1, mean, interval: None });
            }
            cells.push(Cell { at: vec![index], estimates });
        }
        Ok(Self {
            folder: folders[0].clone(),
            info: json!({ "name": names.join(", ") }),
            dimensions: vec![Dimension::new("run", &[], names)],
            cells,
            metrics,
            runs,
        })
    }
}

pub fn curves(run: &Folder) -> Result<CellCurves, Problem> {
    Ok(CellCurves::of(Vec::new(), &[RunCurves::of(&run.tables()?, warmup(run)?)]))
}

/// The ends of the folders' paths, with as many parts as tell them apart.
fn names(folders: &[PathBuf]) -> Result<Vec<String>, Problem> {
    let whole = |folder: &PathBuf| match folder.file_name() {
        Some(_) => std::path::absolute(folder),
        None => folder.canonicalize(),
    };
    let paths: Vec<PathBuf> = folders.iter().map(|it| whole(it).unwrap_or(it.clone())).collect();
    let end = |path: &Path, parts: usize| {
        let skipped = path.iter().count().saturating_sub(parts);
        path.iter().skip(skipped).collect::<PathBuf>().display().to_string()
    };
    let longest = paths.iter().map(|path| path.iter().count()).max().unwrap_or(1);
    (1..=longest)
        .map(|parts| paths.iter().map(|path| end(path, parts)).collect::<Vec<_>>())
        .find(|names| names.iter().collect::<BTreeSet<_>>().len() == names.len())
        .ok_or_else(|| Problem::new("one folder is given twice").help("give each run once"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_are_named_as_briefly_as_tells_them_apart() {
        let named = |paths: [&str; 2]| names(&paths.map(PathBuf::from)).ok();
        assert_eq!(named(["out/a", "out/b/"]).unwrap(), ["a", "b"]);
        assert_eq!(named(["x/old/run", "x/new/run"]).unwrap(), ["old/run", "new/run"]);
        assert_eq!(named(["out/a", "./out/a"]), None);
    }
}
