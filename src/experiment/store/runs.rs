//! The file of each run: a line of JSON with its key and outcome, and then its labels.
//!
//! It is one file so that a kill, or two shards that do the same run, cannot pair scores with other labels.

use std::cmp::Reverse;
use std::path::PathBuf;

use xxhash_rust::xxh3::xxh3_128;

use super::folder::{json, names_in};
use super::{Measurement, Outcome, RunKey, Store, StoreError, checksum};
use crate::cloud::Class;

const UNCLASSIFIED: u8 = u8::MAX;

/// What a run made of each point of its scene.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Labelled {
    /// Its class, or none.
    pub labels: Vec<Option<Class>>,
    /// If the method reported rounds, how many rounds ended without a label for it. Otherwise empty.
    pub waited: Vec<u16>,
}

impl Store {
    /// Records how a run ended.
    pub fn save_run(
        &self,
        key: &RunKey,
        outcome: &Outcome,
        labelled: &Labelled,
    ) -> Result<(), StoreError> {
        let mut content = json(&(key, outcome, labelled.labels.len()));
        content.push(b'\n');
        content.extend(
            labelled
                .labels
                .iter()
                .map(|label| label.unwrap_or(UNCLASSIFIED)),
        );
        content.extend(
            labelled
                .waited
                .iter()
                .flat_map(|rounds| rounds.to_le_bytes()),
        );
        self.save(&self.run_path(key), &content)
    }

    /// How the run ended and what it labelled, or none if it has not ended.
    pub fn run(&self, key: &RunKey) -> Result<Option<(Outcome, Labelled)>, StoreError> {
        let path = self.run_path(key);
        let parse = |content: Vec<u8>| {
            let mut parts = content.splitn(2, |&byte| byte == b'\n');
            let (stored, outcome, points): (RunKey, _, _) =
                serde_json::from_slice(parts.next()?).ok()?;
            let (labels, waited) = parts.next()?.split_at_checked(points)?;
            let label = |&byte: &u8| (byte != UNCLASSIFIED).then_some(byte);
            let labelled = Labelled {
                labels: labels.iter().map(label).collect(),
                waited: waited
                    .as_chunks()
                    .0
                    .iter()
                    .map(|&bytes| u16::from_le_bytes(bytes))
                    .collect(),
            };
            (stored == *key).then_some((outcome, labelled))
        };
        checksum::read(&path)?
            .map(|content| parse(content).ok_or(StoreError::Unusable(path)))
            .transpose()
    }

    /// The result of the run, if it has finished and is intact.
    pub fn finished(&self, key: &RunKey) -> Option<Measurement> {
        match self.run(key) {
            Ok(Some((Outcome::Finished(measurement), _))) => Some(measurement),
            _ => None,
        }
    }

    /// The keys of the stored runs that differ from `key` in their build at most, the latest first.
    pub fn in_any_build(&self, key: &RunKey) -> Vec<RunKey> {
        let builds = names_in(&self.builds_folder(key)).into_iter();
        let mut keys: Vec<_> = builds
            .map(|build| RunKey {
                build,
                ..key.clone()
            })
            .collect();
        keys.sort_by_cached_key(|key| {
            let written = self
                .run_path(key)
                .metadata()
                .and_then(|file| file.modified());
            Reverse(written.ok())
        });
        keys
    }

    pub(super) fn run_path(&self, key: &RunKey) -> PathBuf {
        self.builds_folder(key).join(&key.build)
    }

    fn builds_folder(&self, key: &RunKey) -> PathBuf {
        let without_build = RunKey {
            build: String::new(),
            ..key.clone()
        };
        self.path("runs")
            .join(format!("{:032x}", xxh3_128(&json(&without_build))))
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use super::*;
    use crate::experiment::store::Settings;
    use crate::metrics::Confusion;

    fn key() -> RunKey {
        RunKey {
            scene: "scene".into(),
            method: "method".into(),
            params: Settings::from([("radius".into(), "1".into())]),
            seed: 0,
            device: "cpu".into(),
            build: "build".into(),
        }
    }

    fn labelled() -> Labelled {
        Labelled {
            labels: vec![Some(b'\n'), None],
            waited: vec![0, 300],
        }
    }

    fn store_with_one_run(folder: &Path) -> Store {
        let measurement = Measurement {
            suggested_draw: None,
            confusion: Confusion::count(1, [(0, Some(0))]),
            in_view: None,
            rounds: Vec::new(),
            seconds: 0.1,
            fit_seconds: None,
            device_name: "cpu".into(),
            threads: 1,
            concurrent_runs: 1,
            version: "1".into(),
        };
        let store = Store::new(folder);
        store
            .save_run(&key(), &Outcome::Finished(measurement), &labelled())
            .unwrap();
        store
    }

    #[test]
    fn a_run_is_found_only_by_its_whole_key() {
        let folder = tempfile::tempdir().unwrap();
        let store = store_with_one_run(folder.path());
        assert_eq!(store.run(&key()).unwrap().unwrap().1, labelled());
        let changes: [fn(&mut RunKey); 6] = [
            |key| key.scene.push('2'),
            |key| key.method.push('2'),
            |key| key.params.clear(),
            |key| key.seed += 1,
            |key| key.device.push('2'),
            |key| key.build.push('2'),
        ];
        for change in changes {
            let mut other = key();
            change(&mut other);
            assert_eq!(store.finished(&other), None, "{other:?}");
            assert_eq!(
                store.in_any_build(&other) == [key()],
                other.build != key().build
            );
        }
    }

    #[test]
    fn a_change_to_any_byte_of_a_run_is_noticed() {
        let folder = tempfile::tempdir().unwrap();
        let store = store_with_one_run(folder.path());
        assert!(store.finished(&key()).is_some());
        let path = store.run_path(&key());
        let intact = fs::read(&path).unwrap();
        for position in 0..intact.len() {
            let mut damaged = intact.clone();
            damaged[position] ^= 1;
            fs::write(&path, damaged).unwrap();
            assert_eq!(store.finished(&key()), None, "byte {position}");
        }
    }
}
