//! The folder of the store, and the manifests in it.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

use super::{Manifest, StoreError, checksum};
use crate::support::files::{self, FileError, write_atomically};

const FOLDER: &str = ".store";

/// The store of one results folder. All experiments there share it.
#[derive(Debug, Clone)]
pub struct Store {
    results: PathBuf,
}

impl Store {
    /// The store of the `results` folder. Nothing is made until something is saved.
    pub fn new(results: &Path) -> Self {
        Self {
            results: results.to_owned(),
        }
    }

    /// The store and the experiments that `folder` stands for: all in a results folder, or the one whose folder it is.
    pub fn find(folder: &Path) -> Result<(Self, Vec<String>), StoreError> {
        let store = Self::new(folder);
        let names = store.experiments();
        if !names.is_empty() {
            return Ok((store, names));
        }
        let whole = folder.canonicalize().map_err(FileError::reading(folder))?;
        let store = Self::new(whole.parent().unwrap_or(&whole));
        let name = store
            .experiments()
            .into_iter()
            .find(|name| whole.ends_with(name));
        Ok((
            store,
            vec![name.ok_or_else(|| StoreError::Absent(folder.to_owned()))?],
        ))
    }

    /// Where the tables of `experiment` go.
    pub fn tables_folder(&self, experiment: &str) -> PathBuf {
        self.results.join(experiment)
    }

    /// Where to keep tables of `experiment` that are about to be replaced, told apart by their `scores`.
    pub fn replaced_folder(&self, experiment: &str, scores: &[u8]) -> PathBuf {
        self.path("replaced")
            .join(format!("{experiment}-{:016x}", xxh3_64(scores)))
    }

    /// The runs of `experiment`.
    pub fn manifest(&self, experiment: &str) -> Result<Manifest, StoreError> {
        let path = self.path("experiments").join(experiment);
        let content = checksum::read(&path)?
            .ok_or_else(|| StoreError::Absent(self.tables_folder(experiment)))?;
        serde_json::from_slice(&content).map_err(|_| StoreError::Unusable(path))
    }

    /// Sets the runs of `experiment`.
    pub fn save_manifest(&self, experiment: &str, manifest: &Manifest) -> Result<(), StoreError> {
        self.save(&self.path("experiments").join(experiment), &json(manifest))
    }

    /// Waits until no other process is writing a report here, and keeps them out until the result is dropped.
    ///
    /// It gives none where files cannot be locked, as on some clusters. Each file is still written whole there.
    pub fn lock(&self) -> Option<fs::File> {
        files::lock(&self.path("lock")).ok()
    }

    pub(super) fn save(&self, path: &Path, content: &[u8]) -> Result<(), StoreError> {
        let ignore = self.path(".gitignore");
        if !ignore.exists() {
            write_atomically(&ignore, b"*\n")?;
        }
        Ok(checksum::write(path, content)?)
    }

    fn experiments(&self) -> Vec<String> {
        names_in(&self.path("experiments"))
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.results.join(FOLDER).join(name)
    }
}

pub(super) fn json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("stored types have only text keys")
}

pub(super) fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    // A killed run can leave a hidden draft.
    let mut names: Vec<_> = names.filter(|name| !name.starts_with('.')).collect();
    names.sort();
    names
}
