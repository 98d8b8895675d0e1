//! Brings back the user's files that a killed run of version 0.1.0 left in a hidden folder.
//!
//! That version renamed the result folder to `.offersim-partial-X.old`, gave its name to the new
//! results in `.offersim-partial-X`, and then moved the user's files across.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::steps::Step;
use super::{INCOMPLETE, PARTIAL, RunFiles, entries, is_result_folder, name_of};
use crate::input::{Problem, Problems};
use crate::results::{FIGURES, RUN, read_json};

/// Restores the stranded folders that belong to the target, and warns of each that there is.
pub fn recover(target: &Path, files: &RunFiles) -> Problems {
    let neighbours = target.parent().into_iter().flat_map(entries).flatten();
    let (hidden, visible): (Vec<_>, Vec<_>) =
        neighbours.partition(|path| name_of(path).starts_with(PARTIAL));
    let is_stranded = |path: &&PathBuf| {
        name_of(path).ends_with(".old") && path.symlink_metadata().is_ok_and(|file| file.is_dir())
    };
    let warning = |stranded: &PathBuf| {
        let is_restored = belongs_to(stranded, target, &visible, &files.name)
            && !files.inputs.has_any_in(stranded)
            && restoration(stranded, target, files)
                .is_ok_and(|steps| steps.iter().try_for_each(Step::take).is_ok());
        let (stranded, target) = (stranded.display(), target.display());
        let problem = match is_restored {
            true => Problem::new(format!(
                "the files that a killed run had left in {stranded} are back in {target}"
            )),
            false => Problem::new(format!("a killed run has left a result folder in {stranded}"))
                .help("it may hold files of yours: move them out, or repeat that run"),
        };
        problem.warning()
    };
    hidden.iter().filter(is_stranded).map(warning).collect()
}

/// A stranded folder does not record its former name, so this goes by what the kill left.
fn belongs_to(stranded: &Path, target: &Path, neighbours: &[PathBuf], run_name: &str) -> bool {
    // If the new results are still hidden, the folder is missing, and they name its scenario.
    if let Ok(killed_run) = read_json(&stranded.with_extension("").join(RUN)) {
        return killed_run["name"] == run_name;
    }
    // Otherwise they are in place, and were written just before the stranded folder last changed.
    let distance = |folder: &&PathBuf| {
        let (written, changed) = (changed_at(&folder.join(RUN))?, changed_at(stranded)?);
        Some(written.abs_diff(changed))
    };
    let result_folders = neighbours.iter().filter(|folder| is_result_folder(folder));
    let nearest = result_folders.min_by_key(|folder| (distance(folder), *folder != target));
    nearest.is_none_or(|folder| folder == target)
}

/// In nanoseconds. Unlike the time of modification, it follows a renaming.
#[cfg(unix)]
fn changed_at(path: &Path) -> Option<i128> {
    use std::os::unix::fs::MetadataExt;
    let file = fs::metadata(path).ok()?;
    Some(i128::from(file.ctime()) * 1_000_000_000 + i128::from(file.ctime_nsec()))
}

#[cfg(not(unix))]
fn changed_at(path: &Path) -> Option<i128> {
    let modified = fs::metadata(path).and_then(|file| file.modified()).ok()?;
    modified.duration_since(std::time::UNIX_EPOCH).ok()?.as_nanos().try_into().ok()
}

/// Gives a missing folder its name back. Into one that exists, it moves all but the old results.
pub fn restoration(stranded: &Path, target: &Path, files: &RunFiles) -> io::Result<Vec<Step>> {
    if !target.exists() {
        let rename = Step::Rename { from: stranded.to_owned(), to: target.to_owned() };
        return Ok(vec![Step::CreateFile(stranded.join(INCOMPLETE)), rename]);
    }
    let mut results = files.results_in(stranded);
    // What lies behind a link is not the stranded folder's to remove.
    let figures = stranded.join(FIGURES);
    results.retain(|path| !(figures.is_symlink() && path.starts_with(&figures)));
    results.push(stranded.join(INCOMPLETE));
    let mut steps = vec![Step::CreateFile(target.join(INCOMPLETE))];
    steps.extend(results.iter().cloned().map(Step::RemoveFile));
    merge(stranded, target, &results, &mut steps)?;
    if is_result_folder(target) {
        steps.push(Step::RemoveFile(target.join(INCOMPLETE)));
    }
    Ok(steps)
}

/// Adds the steps that move one folder's contents into another, and replace no file.
fn merge(source: &Path, into: &Path, gone: &[PathBuf], steps: &mut Vec<Step>) -> io::Result<()> {
    for from in entries(source)?.into_iter().filter(|path| !gone.contains(path)) {
        let name = from.file_name().unwrap_or_default();
        let mut to = into.join(name);
        if from.is_dir() && !from.is_symlink() && to.is_dir() {
            merge(&from, &to, gone, steps)?;
            continue;
        }
        if to.symlink_metadata().is_ok() {
            // The other name must not be one that a later step moves a file to.
            let is_taken = |path: &Path| {
                let sibling = source.join(path.file_name().unwrap_or_default());
                path.symlink_metadata().is_ok() || sibling.symlink_metadata().is_ok()
            };
            let is_planned = |path: &Path| {
                steps.iter().any(|step| matches!(step, Step::Rename { to, .. } if to == path))
            };
            while is_taken(&to) || is_planned(&to) {
                to.as_mut_os_string().push(".other");
            }
        }
        steps.push(Step::Rename { from, to });
    }
    steps.push(Step::RemoveFolderIfEmpty(source.to_owned()));
    Ok(())
}
