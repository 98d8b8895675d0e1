//! How a result folder names its inputs: by paths that start from the folder itself, so that they
//! still lead there when the project around it has been moved.

use std::path::{Component, Path, PathBuf};

use super::InputFile;
use crate::input::fingerprint;
use crate::scenario::{DataPaths, Scenario};

/// A result folder, which need not exist yet, as the start of paths.
pub struct Locator(PathBuf);

impl Locator {
    pub fn new(folder: &Path) -> Self {
        Self(spellings(folder).next().unwrap_or_else(|| folder.to_owned()))
    }

    /// The path from the folder to a file, or its full path if they share no folder but the root.
    pub fn locate(&self, path: &Path) -> String {
        // A link inside the project moves with it, so the way that climbs least is the one to keep.
        let ways = spellings(path).map(|full| {
            let shared = full.components().zip(self.0.components()).take_while(|(a, b)| a == b);
            let shared: PathBuf = shared.map(|(part, _)| part).collect();
            match (shared.parent(), self.0.strip_prefix(&shared), full.strip_prefix(&shared)) {
                (Some(_), Ok(up), Ok(down)) => {
                    let up = up.components().map(|_| Component::ParentDir);
                    (up.clone().count(), up.chain(down.components()).collect())
                }
                _ => (usize::MAX, full),
            }
        });
        let way = ways.min_by_key(|(climbs, _)| *climbs).map_or(path.to_owned(), |(_, way)| way);
        match way.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/") {
            text if text.is_empty() => ".".into(),
            text => text,
        }
    }

    /// The same for a path that a scenario has, unless its author wrote it in full.
    pub fn relocate(&self, (written, path): &(String, PathBuf)) -> String {
        if Path::new(written).is_absolute() { written.clone() } else { self.locate(path) }
    }

    /// The scenario's own files and its data. One that came through a pipe is left out, since it
    /// cannot be read again.
    pub fn inputs(&self, scenario: &Scenario) -> Vec<InputFile> {
        let own = scenario.document.files().iter().filter(|path| path.is_file());
        let own = own.filter_map(|path| Some((path.clone(), fingerprint(path).ok()?.1)));
        own.chain(data_files(scenario)).map(|file| self.input(&file)).collect()
    }

    pub fn input(&self, (path, sha256): &(PathBuf, String)) -> InputFile {
        InputFile { path: self.locate(path), sha256: sha256.clone() }
    }
}

/// Every part of a scenario's traces and machine tables, with the hash that it had when it was read.
pub fn data_files(scenario: &Scenario) -> Vec<(PathBuf, String)> {
    let tables = DataPaths::of(&scenario.document);
    let mut files = Vec::new();
    for (place, report) in &scenario.reports {
        let table = tables.iter().find(|paths| paths.table == *place);
        let mut paths = table.map(DataPaths::files).unwrap_or_default().into_iter();
        for file in report["files"].as_array().into_iter().flatten() {
            let [name, sha256] =
                ["name", "sha256"].map(|key| file[key].as_str().unwrap_or_default());
            files.push((paths.next().unwrap_or_else(|| name.into()), sha256.to_owned()));
        }
    }
    files
}

/// The full paths of one file, from that with all links followed to that with the fewest.
fn spellings(path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let full = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let spelling = |start: &Path| {
        let (mut spelt, mut is_new) = (start.canonicalize().ok()?, false);
        for part in full.strip_prefix(start).ok()?.components() {
            // Only a folder that is yet to be made is sure not to be a link.
            match part {
                Component::ParentDir if is_new => drop(spelt.pop()),
                Component::ParentDir => return None,
                _ => spelt.push(part),
            }
            is_new = is_new || spelt.symlink_metadata().is_err();
        }
        Some(spelt)
    };
    full.ancestors().filter_map(spelling).collect::<Vec<_>>().into_iter()
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_path_leads_from_the_folder_and_keeps_links_within_the_project() {
        let top = tempfile::tempdir().unwrap();
        let at = |path: &str| top.path().join(path);
        for folder in ["project/in", "store"] {
            fs::create_dir_all(at(folder)).unwrap();
        }
        std::os::unix::fs::symlink(at("store"), at("project/data")).unwrap();
        let locator = Locator::new(&at("project/out/new/../r"));
        for (path, way) in [
            ("project/in/../log.swf", "../../log.swf"),
            ("project/in/../data/part-*.csv", "../../data/part-*.csv"),
            ("project/data/../other.swf", "../../../other.swf"),
            ("project/out/r", "."),
        ] {
            assert_eq!(locator.locate(&at(path)), way);
        }
        assert_eq!(locator.locate(Path::new("/no-such-folder/x")), "/no-such-folder/x");
    }
}
