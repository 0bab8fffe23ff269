//! Finished runs and their keys, in a folder beside the results that git ignores.

mod record;
mod runs;
mod sealed;

use std::fs;
use std::path::{Path, PathBuf};

pub use record::{
    Manifest, Measurement, Outcome, RoundScores, Run, RunKey, SceneSummary, Settings,
};
pub use runs::Labelled;
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

use crate::support::files::{FileError, write_atomically};

const FOLDER: &str = ".store";

/// Why the store cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// One of its files cannot be read or written.
    #[error(transparent)]
    File(#[from] FileError),
    /// One of its files fails its checksum or has another format version.
    #[error("{} is damaged or from another version of pointbench: run the experiment again", .0.display())]
    Unusable(PathBuf),
    /// Nothing was run into this folder.
    #[error("there are no stored runs for {}: give a folder that `pointbench run` wrote on this machine", .0.display())]
    Absent(PathBuf),
}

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
        let content = sealed::read(&path)?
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
    pub fn take_turn(&self) -> Option<fs::File> {
        let lock = fs::File::create(self.path("lock")).ok()?;
        lock.lock().is_ok().then_some(lock)
    }

    fn save(&self, path: &Path, content: &[u8]) -> Result<(), StoreError> {
        let ignore = self.path(".gitignore");
        if !ignore.exists() {
            write_atomically(&ignore, b"*\n")?;
        }
        Ok(sealed::write(path, content)?)
    }

    fn experiments(&self) -> Vec<String> {
        names_in(&self.path("experiments"))
    }

    fn path(&self, name: &str) -> PathBuf {
        self.results.join(FOLDER).join(name)
    }
}

fn json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("stored types have only text keys")
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    // A killed run can leave a hidden draft.
    let mut names: Vec<_> = names.filter(|name| !name.starts_with('.')).collect();
    names.sort();
    names
}
