//! The finished runs of a sweep, one small file each.
//!
//! A file's name is a hash of all that decides the run, so two writers of one name write the same
//! bytes, and nothing stale is ever found. A file that was cut short is not valid JSON and counts
//! as absent. That is all that crashes, full disks and shards on a shared file system need.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use super::curves::RunCurves;
use super::record::Record;
use crate::input::Problem;

pub const STORE: &str = "stored-runs";
const SHARD_COUNT: &str = "shards";
const LOCK: &str = "lock";

/// Names the runs of one cell.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CellKey(String);

impl CellKey {
    pub fn of<'a>(parts: impl IntoIterator<Item = &'a str>) -> Self {
        let mut digest = Sha256::new();
        for part in parts {
            digest.update((part.len() as u64).to_le_bytes());
            digest.update(part);
        }
        Self(digest.finalize().iter().take(12).map(|byte| format!("{byte:02x}")).collect())
    }
}

pub struct Store(PathBuf);

impl Store {
    /// Opens the store of a sweep's folder. A folder that holds anything else is refused.
    pub fn open(folder: &Path) -> Result<Self, Problem> {
        let store = Self(folder.join(STORE));
        let is_occupied = fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some());
        if is_occupied && !store.0.is_dir() && !folder.join(super::SWEEP).is_file() {
            let problem = Problem::new(format!(
                "{} is not empty, and is not a sweep's folder",
                folder.display()
            ));
            return Err(problem.help("choose another with `--out`"));
        }
        fs::create_dir_all(&store.0).map_err(|error| Problem::io("make", &store.0, &error))?;
        Ok(store)
    }

    fn path(&self, cell: &CellKey, seed: u64) -> PathBuf {
        self.0.join(&cell.0).join(format!("{seed}.json"))
    }

    /// A run without its curves.
    pub fn get(&self, cell: &CellKey, seed: u64) -> Option<Record> {
        self.read(cell, seed)
    }

    /// `None` also for a run that failed.
    pub fn curves(&self, cell: &CellKey, seed: u64) -> Option<RunCurves> {
        #[derive(Deserialize)]
        struct Stored {
            curves: Option<RunCurves>,
        }
        self.read::<Stored>(cell, seed)?.curves
    }

    fn read<T: DeserializeOwned>(&self, cell: &CellKey, seed: u64) -> Option<T> {
        serde_json::from_slice(&fs::read(self.path(cell, seed)).ok()?).ok()
    }

    /// For each cell, the seeds that have a file. NFS remembers a name that it did not find, and may
    /// then hide a run that another node has stored since. Listing a folder asks for no absent name.
    pub fn list(&self, cells: &[CellKey]) -> Vec<BTreeSet<u64>> {
        let stored: BTreeSet<String> = names_in(&self.0).collect();
        let seeds = |cell: &CellKey| {
            let names =
                stored.get(&cell.0).into_iter().flat_map(|name| names_in(&self.0.join(name)));
            names.filter_map(|name| name.strip_suffix(".json")?.parse().ok()).collect()
        };
        cells.iter().map(seeds).collect()
    }

    pub fn put(&self, cell: &CellKey, seed: u64, record: &Record) -> Result<(), Problem> {
        let path = self.path(cell, seed);
        let write = || {
            fs::create_dir_all(self.0.join(&cell.0))?;
            fs::write(&path, serde_json::to_vec(record)?)
        };
        write().map_err(|error| {
            Problem::io("write", &path, &error)
                .help("the same command resumes where this one stopped")
        })
    }

    /// How many stored cells are none of these.
    pub fn count_other_cells(&self, cells: &[CellKey]) -> usize {
        let wanted: BTreeSet<&str> = cells.iter().map(|cell| cell.0.as_str()).collect();
        let stored = fs::read_dir(&self.0)
            .into_iter()
            .flatten()
            .flatten()
            .filter(|entry| entry.path().is_dir());
        stored.filter(|entry| !wanted.contains(&*entry.file_name().to_string_lossy())).count()
    }

    /// Remembers into how many shards the work was split, so that a merge can name missing ones.
    pub fn set_shard_count(&self, count: Option<usize>) -> Result<(), Problem> {
        let path = self.0.join(SHARD_COUNT);
        let done = match count {
            _ if count.is_some() && count == self.shard_count() => Ok(()),
            Some(count) => fs::write(&path, count.to_string()),
            None => fs::remove_file(&path).or_else(|error| {
                if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) }
            }),
        };
        done.map_err(|error| Problem::io("write", &path, &error))
    }

    pub fn shard_count(&self) -> Option<usize> {
        fs::read_to_string(self.0.join(SHARD_COUNT)).ok()?.parse().ok().filter(|count| *count > 0)
    }

    /// Keeps other processes from writing the tables for as long as the file lives. Some shared
    /// file systems have no locks; there, two writers still write the same bytes.
    pub fn lock(&self) -> Option<File> {
        File::create(self.0.join(LOCK)).ok().filter(|file| file.lock().is_ok())
    }
}

fn names_in(folder: &Path) -> impl Iterator<Item = String> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().into_string().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listing_has_the_seeds_of_each_cell() {
        let folder = tempfile::tempdir().unwrap();
        let (store, cells) =
            (Store::open(folder.path()).unwrap(), ["a", "b"].map(|part| CellKey::of([part])));
        for seed in [3, 10] {
            store.put(&cells[1], seed, &Record::default()).unwrap();
        }
        assert_eq!(store.list(&cells), [BTreeSet::new(), BTreeSet::from([3, 10])]);
    }
}
