//! Finished runs and their keys, in a folder beside the results that git ignores.

mod record;
mod sealed;

use std::fs;
use std::path::{Path, PathBuf};

pub use record::{Manifest, Measurement, Outcome, Run, RunKey, SceneSummary, Settings};
use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use crate::cloud::Class;
use crate::files::{FileError, write_atomically};

const FOLDER: &str = ".store";
const UNCLASSIFIED: u8 = u8::MAX;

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
        let manifest = read_json(&self.path("experiments").join(experiment))?;
        manifest.ok_or_else(|| StoreError::Absent(self.tables_folder(experiment)))
    }

    /// Sets the runs of `experiment`.
    pub fn save_manifest(&self, experiment: &str, manifest: &Manifest) -> Result<(), StoreError> {
        self.save(&self.path("experiments").join(experiment), &json(manifest))
    }

    /// How the run ended, or none if it has not.
    pub fn outcome(&self, key: &RunKey) -> Result<Option<Outcome>, StoreError> {
        let record: Option<(RunKey, Outcome)> = read_json(&self.run_path(key, "run"))?;
        Ok(record.and_then(|(stored, outcome)| (stored == *key).then_some(outcome)))
    }

    /// The label that the run gave each point, or none if it has not finished.
    pub fn labels(&self, key: &RunKey) -> Result<Option<Vec<Option<Class>>>, StoreError> {
        let bytes = sealed::read(&self.run_path(key, "labels"))?;
        Ok(bytes.map(|bytes| {
            bytes
                .into_iter()
                .map(|byte| (byte != UNCLASSIFIED).then_some(byte))
                .collect()
        }))
    }

    /// Whether the run's scores and labels are both here and intact, so that it need not be done again.
    pub fn is_finished(&self, key: &RunKey) -> bool {
        matches!(self.outcome(key), Ok(Some(Outcome::Finished(_))))
            && matches!(self.labels(key), Ok(Some(_)))
    }

    /// Keeps the labels of a run. Call it before [`Store::save_outcome`], which is what ends the run.
    pub fn save_labels(&self, key: &RunKey, labels: &[Option<Class>]) -> Result<(), StoreError> {
        let bytes: Vec<_> = labels
            .iter()
            .map(|label| label.unwrap_or(UNCLASSIFIED))
            .collect();
        self.save(&self.run_path(key, "labels"), &bytes)
    }

    /// Records how a run ended.
    pub fn save_outcome(&self, key: &RunKey, outcome: &Outcome) -> Result<(), StoreError> {
        self.save(&self.run_path(key, "run"), &json(&(key, outcome)))
    }

    fn save(&self, path: &Path, content: &[u8]) -> Result<(), StoreError> {
        let ignore = self.path(".gitignore");
        if !ignore.exists() {
            write_atomically(&ignore, b"*\n")?;
        }
        Ok(sealed::write(path, content)?)
    }

    fn experiments(&self) -> Vec<String> {
        let entries = fs::read_dir(self.path("experiments"))
            .into_iter()
            .flatten()
            .flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        // A killed run can leave a hidden draft.
        let mut names: Vec<_> = names.filter(|name| !name.starts_with('.')).collect();
        names.sort();
        names
    }

    fn run_path(&self, key: &RunKey, extension: &str) -> PathBuf {
        self.path("runs")
            .join(format!("{:032x}.{extension}", xxh3_128(&json(key))))
    }

    fn path(&self, name: &str) -> PathBuf {
        self.results.join(FOLDER).join(name)
    }
}

fn json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("stored types have only text keys")
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, StoreError> {
    let parse = |content: Vec<u8>| {
        serde_json::from_slice(&content).map_err(|_| StoreError::Unusable(path.to_owned()))
    };
    sealed::read(path)?.map(parse).transpose()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::metrics::Confusion;

    fn key() -> RunKey {
        let params = Settings::from([("radius".into(), "1".into())]);
        RunKey {
            scene: "scene".into(),
            method: "method".into(),
            params,
            seed: 0,
            device: "cpu".into(),
            build: "build".into(),
        }
    }

    fn store_with_one_run(folder: &Path) -> Store {
        let confusion = Confusion::count(1, [(0, Some(0))]);
        let measurement = Measurement {
            confusion,
            seconds: 0.1,
            device_name: "cpu".into(),
            threads: 1,
            concurrent_runs: 1,
        };
        let store = Store::new(folder);
        store.save_labels(&key(), &[Some(0), None]).unwrap();
        store
            .save_outcome(&key(), &Outcome::Finished(measurement))
            .unwrap();
        store
    }

    #[test]
    fn a_run_is_found_only_by_its_whole_key() {
        let folder = tempfile::tempdir().unwrap();
        let store = store_with_one_run(folder.path());
        assert!(store.is_finished(&key()));
        assert_eq!(store.labels(&key()).unwrap(), Some(vec![Some(0), None]));
        for other in [
            RunKey {
                scene: "other".into(),
                ..key()
            },
            RunKey {
                method: "other".into(),
                ..key()
            },
            RunKey {
                params: Settings::from([("radius".into(), "2".into())]),
                ..key()
            },
            RunKey { seed: 1, ..key() },
            RunKey {
                device: "cuda".into(),
                ..key()
            },
            RunKey {
                build: "other".into(),
                ..key()
            },
        ] {
            assert!(!store.is_finished(&other), "{other:?}");
        }
    }

    #[test]
    fn a_change_to_any_byte_of_a_run_is_noticed() {
        let folder = tempfile::tempdir().unwrap();
        let store = store_with_one_run(folder.path());
        for path in ["run", "labels"].map(|extension| store.run_path(&key(), extension)) {
            let intact = fs::read(&path).unwrap();
            for position in 0..intact.len() {
                let mut damaged = intact.clone();
                damaged[position] ^= 1;
                fs::write(&path, damaged).unwrap();
                assert!(!store.is_finished(&key()), "byte {position}");
            }
            fs::write(&path, intact).unwrap();
        }
    }
}
