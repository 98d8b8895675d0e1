//! The single changes to a folder of which publishing consists. A kill falls between two of them.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::PathBuf;

#[derive(Debug)]
pub enum Step {
    CreateFile(PathBuf),
    CreateFolder(PathBuf),
    RemoveFile(PathBuf),
    RemoveFolderIfEmpty(PathBuf),
    /// Copies the file where it cannot be renamed: `figures` may be a link to another file system.
    MoveResult {
        from: PathBuf,
        to: PathBuf,
    },
    Rename {
        from: PathBuf,
        to: PathBuf,
    },
}

impl Step {
    pub fn take(&self) -> io::Result<()> {
        match self {
            Self::CreateFile(path) => allow(ErrorKind::AlreadyExists, File::create_new(path)),
            Self::CreateFolder(path) => fs::create_dir_all(path),
            Self::RemoveFile(path) => allow(ErrorKind::NotFound, fs::remove_file(path)),
            Self::RemoveFolderIfEmpty(path) => {
                // This fails, as it should, if the user has files there.
                drop(fs::remove_dir(path));
                Ok(())
            }
            Self::MoveResult { from, to } => match fs::rename(from, to) {
                Err(error) if error.kind() == ErrorKind::CrossesDevices => {
                    fs::copy(from, to).map(drop)
                }
                renamed => renamed,
            },
            Self::Rename { from, to } => fs::rename(from, to),
        }
    }
}

fn allow<T>(harmless: ErrorKind, result: io::Result<T>) -> io::Result<()> {
    match result {
        Err(error) if error.kind() != harmless => Err(error),
        _ => Ok(()),
    }
}
