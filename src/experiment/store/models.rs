//! The models of runs that were trained on other scenes, so that each is fitted once.

use std::path::PathBuf;

use xxhash_rust::xxh3::xxh3_128;

use super::folder::json;
use super::{Run, RunKey, Store, StoreError, checksum};
use crate::engine::Model;

impl Store {
    /// Keeps the model of `run`, which took so many `seconds` to fit.
    pub fn save_model(&self, run: &Run, model: &Model, seconds: f64) -> Result<(), StoreError> {
        let path = self.model_path(run);
        self.save(&path.with_extension("seconds"), &json(&seconds))?;
        Ok(model.write(&path)?)
    }

    /// The model of `run` and the seconds that fitting took, if it is there and intact.
    pub fn model(&self, run: &Run) -> Option<(Model, f64)> {
        let path = self.model_path(run);
        let seconds = checksum::read(&path.with_extension("seconds")).ok()??;
        Some((
            Model::read(&path).ok()?,
            serde_json::from_slice(&seconds).ok()?,
        ))
    }

    /// It is the same for all test scenes.
    pub(in crate::experiment) fn model_path(&self, run: &Run) -> PathBuf {
        let mut key = RunKey {
            scene: String::new(),
            ..run.key.clone()
        };
        key.params
            .retain(|name, _| !run.scene.params.contains_key(name));
        self.path("models")
            .join(format!("{:032x}", xxh3_128(&json(&key))))
    }
}
