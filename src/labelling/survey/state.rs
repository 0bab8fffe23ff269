//! The hidden folder through which a run resumes, and shards share their work.

use std::fmt::Debug;
use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use crate::support::files::{FileError, write_atomically};

/// Raise it when the same inputs are cut into other pieces, or a stored file changes its layout.
const FORMAT: u32 = 1;

/// Whatever is missing from it or cannot be read is made again.
pub(super) struct State {
    folder: PathBuf,
    is_temporary: bool,
}

impl State {
    /// That of the output `folder`.
    pub fn in_folder(folder: &Path) -> Self {
        Self {
            folder: folder.join(".pointbench"),
            is_temporary: false,
        }
    }

    /// That of one output file. It outlives only a run that is killed.
    pub fn beside(output: &Path) -> Self {
        let name = key(&output.file_name());
        Self {
            folder: output.with_file_name(format!(".pointbench-{name}")),
            is_temporary: true,
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    pub fn read<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_slice(&fs::read(self.path(name)).ok()?).ok()
    }

    pub fn write(&self, name: &str, value: &impl Serialize) -> Result<(), FileError> {
        let path = self.path(name);
        let json = serde_json::to_vec(value).map_err(io::Error::from);
        write_atomically(&path, &json.map_err(FileError::writing(&path))?)
    }
}

impl Drop for State {
    fn drop(&mut self) {
        if self.is_temporary {
            fs::remove_dir_all(&self.folder).ok();
        }
    }
}

/// A hash of all that a stored result depends on.
pub(super) fn key(inputs: &impl Debug) -> String {
    let text = format!("{FORMAT} {} {inputs:?}", env!("CARGO_PKG_VERSION"));
    format!("{:032x}", xxh3_128(text.as_bytes()))
}

/// It changes whenever the file does.
pub(super) fn stamp(path: &Path) -> Option<String> {
    let found = fs::metadata(path).ok()?;
    // A program can set the time of modification back, but not that of the last change of status.
    #[cfg(unix)]
    let changed = {
        use std::os::unix::fs::MetadataExt;
        (found.ctime(), found.ctime_nsec())
    };
    #[cfg(not(unix))]
    let changed = found.created().ok();
    Some(key(&(found.len(), found.modified().ok(), changed)))
}

pub(super) fn hash_file(path: &Path) -> Result<String, FileError> {
    let mut hasher = Xxh3::new();
    let file = File::open(path).map(|file| BufReader::with_capacity(1 << 20, file));
    (file.and_then(|mut file| io::copy(&mut file, &mut hasher)))
        .map_err(FileError::reading(path))?;
    Ok(format!("{:032x}", hasher.digest128()))
}
