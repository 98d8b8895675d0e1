//! The parts that a path names.

use std::path::{Path, PathBuf};

use crate::input::Problem;

/// The files that the paths name, in order. The parts of a folder or of a name with `*` are
/// sorted by name, with numbers by their value, so that `part-9` comes before `part-10`.
pub fn expand(paths: &[PathBuf]) -> Result<Vec<PathBuf>, Problem> {
    let mut files = Vec::new();
    for path in paths {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let parts = if path.is_dir() {
            tasks_in(path)?
        } else if path.exists() {
            vec![path.clone()]
        } else if name.contains('*') {
            let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
            parts_in(folder.unwrap_or(Path::new(".")), &name)?
        } else {
            Vec::new()
        };
        if parts.is_empty() {
            return Err(Problem::new(format!("there is no file at {}", path.display())));
        }
        files.extend(parts);
    }
    if files.is_empty() {
        return Err(Problem::new("the list of files is empty"));
    }
    Ok(files)
}

/// The parts of a folder. OpenDC and the Workflow Trace Archive keep other tables beside the tasks.
fn tasks_in(folder: &Path) -> Result<Vec<PathBuf>, Problem> {
    let (opendc, archive) = (folder.join("tasks.parquet"), folder.join("tasks/schema-1.0"));
    if opendc.is_file() && folder.join("fragments.parquet").is_file() {
        return Ok(vec![opendc]);
    }
    let parts = parts_in(if archive.is_dir() { &archive } else { folder }, "*")?;
    if parts.is_empty() {
        let folder = folder.display();
        return Err(Problem::new(format!(
            "there is no file at {folder}; folders within it are read only if they are listed"
        )));
    }
    Ok(parts)
}

fn parts_in(folder: &Path, pattern: &str) -> Result<Vec<PathBuf>, Problem> {
    let failed = |error| Problem::io("list", folder, &error);
    let mut parts = Vec::new();
    for entry in folder.read_dir().map_err(failed)? {
        let entry = entry.map_err(failed)?;
        let name = entry.file_name().to_string_lossy().into_owned();
        // Hidden files, and markers such as `_SUCCESS`, are no parts.
        if !name.starts_with(['.', '_']) && matches(pattern, &name) && !entry.path().is_dir() {
            parts.push((with_padded_numbers(&name), entry.path()));
        }
    }
    parts.sort();
    Ok(parts.into_iter().map(|(_, path)| path).collect())
}

fn matches(pattern: &str, name: &str) -> bool {
    let pieces: Vec<&str> = pattern.split('*').collect();
    let [first, middle @ .., last] = &pieces[..] else {
        return pattern == name;
    };
    let inside = name.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    inside
        .and_then(|inside| {
            middle.iter().try_fold(inside, |rest, piece| Some(rest.split_once(piece)?.1))
        })
        .is_some()
}

fn with_padded_numbers(name: &str) -> Vec<u8> {
    let runs =
        name.as_bytes().chunk_by(|left, right| left.is_ascii_digit() == right.is_ascii_digit());
    let padded = runs.flat_map(|run| {
        let zeros = if run[0].is_ascii_digit() { 20_usize.saturating_sub(run.len()) } else { 0 };
        std::iter::repeat_n(b'0', zeros).chain(run.iter().copied())
    });
    padded.collect()
}
