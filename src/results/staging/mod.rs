//! Puts a run's results into their folder, so that a kill at any moment costs no file of the user's.
//!
//! A run writes into a hidden folder. If the result folder is new, the hidden one takes its name.
//! Otherwise the result folder stays where it is, and only the result files in it are exchanged.

mod steps;
mod stranded;
#[cfg(test)]
mod tests;

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use sha2::{Digest, Sha256};
use tempfile::TempDir;

use super::folder::read_json;
use super::{FIGURE_EXTENSIONS, FIGURES, FILES, Inputs, RUN, SCENARIO, outdated_scenario};
use crate::input::{Problem, Problems};
use steps::Step;

/// Folders that begin with this hold a run that is under way, or was killed.
const PARTIAL: &str = ".offersim-partial-";
/// What the name of such a folder begins with once its results could not be put in place.
const UNPUBLISHED: &str = "offersim-unpublished-";
/// While results are exchanged the folder has no `run.json`, and this file lets a run into it.
pub(super) const INCOMPLETE: &str = ".offersim-incomplete";

/// What a run reads and writes, as far as that decides which files of a folder it may replace.
#[derive(Debug, Default)]
pub struct RunFiles {
    /// The name of its scenario.
    pub name: String,
    pub inputs: Inputs,
    /// The text of its `scenario.toml`.
    pub scenario: String,
    /// The figures that a new run makes stale.
    pub figure_kinds: Vec<&'static str>,
}

impl RunFiles {
    /// The files in a folder that runs and their plots have written, in the order of [`FILES`].
    fn results_in(&self, folder: &Path) -> Vec<PathBuf> {
        let figures = self.figure_kinds.iter().flat_map(|name| {
            FIGURE_EXTENSIONS.map(|ending| folder.join(FIGURES).join(format!("{name}.{ending}")))
        });
        let paths = figures.chain(FILES.iter().map(|name| folder.join(name)));
        paths.filter(|path| path.symlink_metadata().is_ok_and(|file| !file.is_dir())).collect()
    }

    /// Those of them that this run replaces or removes.
    fn stale_in(&self, folder: &Path) -> Vec<PathBuf> {
        let outdated = outdated_scenario(folder, &self.scenario);
        let mut paths = self.results_in(folder);
        paths.retain(|path| outdated.is_some() || !path.ends_with(SCENARIO));
        paths
    }
}

/// A hidden folder that a run writes into. It is removed unless it is published.
#[derive(Debug)]
pub struct Staging {
    folder: TempDir,
    /// Tells other runs that the folder is in use. The system releases it if this one is killed.
    _lock: Option<File>,
    /// As the user wrote it.
    out: PathBuf,
    /// Where `out` leads, through any links.
    target: PathBuf,
    files: RunFiles,
    warnings: Problems,
}

impl Staging {
    /// Refuses at once if the results could not be published in `out`.
    pub fn create(out: &Path, files: RunFiles) -> Result<Self, Problem> {
        let failed = |error: io::Error| {
            Problem::io("create", out, &error).help("choose another folder with `--out`")
        };
        let target = resolve(out).map_err(failed)?;
        // Another run may be exchanging the files that are looked at.
        let _turn = lock(&target);
        check_replaceable(out, &target, &files)?;
        let warnings = stranded::recover(&target, &files);
        let (folder, _lock) = create_hidden(&target).map_err(failed)?;
        Ok(Self { folder, _lock, out: out.to_owned(), target, files, warnings })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Puts the new results in the place of the old. Any other file that was there stays untouched.
    /// Gives the warnings of files that were found stranded.
    pub fn publish(self) -> Result<Problems, Problem> {
        let Err(problem) = self.put_in_place() else {
            return Ok(self.warnings);
        };
        // A long run is not thrown away for want of a place, nor left where the next clears up.
        let hidden = self.folder.keep();
        let visible = hidden.with_file_name(name_of(&hidden).replace(PARTIAL, UNPUBLISHED));
        let kept = if fs::rename(&hidden, &visible).is_ok() { visible } else { hidden };
        Err(problem.help(format!("the new results were left in {}", kept.display())))
    }

    fn put_in_place(&self) -> Result<(), Problem> {
        if self.target.symlink_metadata().is_err() && fs::rename(self.path(), &self.target).is_ok()
        {
            return Ok(());
        }
        // Two runs that exchanged files at the same time would mix their results.
        let _lock = lock(&self.target);
        check_replaceable(&self.out, &self.target, &self.files)?;
        let done = self.exchange().and_then(|steps| steps.iter().try_for_each(Step::take));
        done.map_err(|error| Problem::io("write", &self.out, &error))
    }

    /// All old results go before the first new one comes, so the folder never holds files of two
    /// runs. `run.json`, which makes it a result folder, goes first and comes last.
    fn exchange(&self) -> io::Result<Vec<Step>> {
        let (new, target) = (self.path(), &self.target);
        let mut steps = vec![Step::CreateFile(target.join(INCOMPLETE))];
        steps.extend(self.files.stale_in(target).into_iter().rev().map(Step::RemoveFile));
        let mut arrivals = Vec::new();
        if new.join(FIGURES).is_dir() {
            steps.push(Step::CreateFolder(target.join(FIGURES)));
            arrivals = entries(&new.join(FIGURES))?;
        } else {
            steps.push(Step::RemoveFolderIfEmpty(target.join(FIGURES)));
        }
        let is_scenario_outdated = outdated_scenario(target, &self.files.scenario).is_some();
        let names = FILES.iter().filter(|&&name| name != SCENARIO || is_scenario_outdated);
        arrivals.extend(names.map(|name| new.join(name)).filter(|path| path.exists()));
        for from in arrivals {
            let to = target.join(from.strip_prefix(new).map_err(io::Error::other)?);
            steps.push(Step::MoveResult { from, to });
        }
        steps.push(Step::RemoveFile(target.join(INCOMPLETE)));
        Ok(steps)
    }
}

/// Makes the folders above `out`, and gives its path without links.
fn resolve(out: &Path) -> io::Result<PathBuf> {
    let absolute = std::path::absolute(out)?;
    absolute.parent().map_or(Ok(()), fs::create_dir_all)?;
    match absolute.canonicalize() {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(absolute),
        resolved => resolved,
    }
}

fn check_replaceable(out: &Path, target: &Path, files: &RunFiles) -> Result<(), Problem> {
    let refuse = |path: &Path, why: &str| {
        let message = format!("{} {why}, so it is left as it is", path.display());
        Err(Problem::new(message).help("choose a new or empty folder with `--out`"))
    };
    if out.symlink_metadata().is_err() {
        return Ok(());
    }
    if !out.is_dir() {
        return refuse(out, "is not a folder");
    }
    files.inputs.check(files.stale_in(out))?;
    let entries = entries(out).map_err(|error| Problem::io("read", out, &error))?;
    let is_empty = entries.iter().all(|path| name_of(path).starts_with(PARTIAL));
    // Version 0.1.0 set no mark while it exchanged files in place; its hidden folder shows that.
    let was_interrupted = |path: &PathBuf| {
        let name = name_of(path);
        let is_unmarked = name.starts_with(PARTIAL) && !name.starts_with(&hidden_prefix(target));
        name == INCOMPLETE || (is_unmarked && is_result_folder(path))
    };
    if !(is_empty || entries.iter().any(was_interrupted) || is_result_folder(out)) {
        let why = "is neither empty nor the result folder of a run that this version can read";
        return refuse(out, why);
    }
    let mut paths = FILES.iter().map(|name| out.join(name));
    match paths.find(|path| path.symlink_metadata().is_ok_and(|file| file.is_dir())) {
        Some(path) => refuse(&path, "is a folder with the name of a result file"),
        None => Ok(()),
    }
}

fn is_result_folder(folder: &Path) -> bool {
    let run = read_json(&folder.join(RUN));
    run.is_ok_and(|run| run["digest"].is_string() && run["version"].is_string())
}

/// Names the hidden folders of one result folder. It is a hash, as the name may be too long.
fn hidden_prefix(target: &Path) -> String {
    format!("{PARTIAL}{}-", short_hash(&name_of(target)))
}

/// Eight hexadecimal digits that stand for a text in a file's name.
pub fn short_hash(text: &str) -> String {
    Sha256::digest(text).iter().take(4).map(|byte| format!("{byte:02x}")).collect()
}

/// Makes a hidden folder on the target's file system, and removes those that killed runs into the
/// same target have left. Where folders cannot be locked, none is known to be abandoned.
fn create_hidden(target: &Path) -> io::Result<(TempDir, Option<File>)> {
    let (prefix, parent) = (hidden_prefix(target), target.parent().unwrap_or(target));
    let neighbours = [target, parent].into_iter().flat_map(entries).flatten();
    for path in neighbours.filter(|path| name_of(path).starts_with(&prefix)) {
        if let Some(folder) = open_folder(&path)
            && folder.try_lock().is_ok()
        {
            drop(fs::remove_dir_all(&path));
        }
    }
    let place = if target.exists() { target } else { parent };
    loop {
        let folder = tempfile::Builder::new().prefix(&prefix).tempdir_in(place)?;
        let lock = lock(folder.path());
        // Until it was locked, another run could take it for abandoned.
        if folder.path().exists() {
            return Ok((folder, lock));
        }
    }
}

/// Locks a folder, where the system can. A run holds a result folder's lock for milliseconds, so
/// one that is held for seconds is another program's, such as a `flock` around this command.
fn lock(folder: &Path) -> Option<File> {
    let file = open_folder(folder)?;
    for _ in 0..500 {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
            locked => return locked.ok().map(|()| file),
        }
    }
    None
}

/// Opening a named pipe would wait for its writer, so nothing but a folder is opened.
fn open_folder(path: &Path) -> Option<File> {
    path.is_dir().then(|| File::open(path).ok())?
}

fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect()
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
