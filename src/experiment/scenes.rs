//! Loads the scenes of a command, and holds one at a time.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use crate::datasets::{DataFolders, Dataset, DatasetError, Scene, SceneConfig};
use crate::engine::{Parameter, Params, Settings};

/// A scene that can be loaded: its entry, and the values of its keys among others.
#[derive(Clone)]
pub(super) struct SceneSource {
    pub dataset: Arc<Dataset>,
    pub params: Params,
}

impl SceneSource {
    /// Its name and the values that shape it. Those of the keys that every scene has are left out at their defaults.
    pub fn id(&self) -> (String, Settings) {
        let (common, defaults) = (Parameter::all_of::<SceneConfig>(), self.dataset.defaults());
        let own = self.dataset.own_params(&self.params);
        (
            self.dataset.name.clone(),
            own.settings(|parameter, value| {
                !common.contains(parameter) || value != parameter.default_on(&defaults)
            }),
        )
    }
}

/// A scene with the hash of its content.
pub(super) type Loaded = Arc<(Scene, String)>;

/// What planning needs to know of a training scene.
pub(super) struct SceneFacts {
    pub hash: String,
    pub listed: Vec<String>,
    pub classes: Vec<String>,
    pub sizes: Vec<usize>,
}

pub(super) struct SceneLoader<'a> {
    pub folders: &'a DataFolders,
    facts: Mutex<HashMap<(String, Settings), Arc<SceneFacts>>>,
    latest: Mutex<Option<((String, Settings), Loaded)>>,
}

impl<'a> SceneLoader<'a> {
    pub fn new(folders: &'a DataFolders) -> Self {
        Self {
            folders,
            facts: Mutex::default(),
            latest: Mutex::default(),
        }
    }

    /// Frees the scene that was loaded before, unless it is this one.
    pub fn load(&self, source: &SceneSource) -> Result<Loaded, DatasetError> {
        let mut latest = self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        let loaded = match latest.take().filter(|(id, _)| *id == source.id()) {
            Some((_, loaded)) => loaded,
            None => {
                let scene = self.folders.load(&source.dataset, &source.params)?;
                let hash = scene.content_hash();
                Arc::new((scene, hash))
            }
        };
        *latest = Some((source.id(), loaded.clone()));
        Ok(loaded)
    }

    /// Like [`SceneLoader::load`], for a scene that had this `hash` when its runs were planned.
    pub fn load_again(&self, source: &SceneSource, hash: &str) -> Result<Loaded, String> {
        match self.load(source) {
            Ok(loaded) if loaded.1 == hash => Ok(loaded),
            Ok(_) => Err("the scene's files changed after the command started".to_owned()),
            Err(error) => Err(error.to_string()),
        }
    }

    /// Loads the scene only the first time.
    pub fn facts(&self, source: &SceneSource) -> Result<Arc<SceneFacts>, DatasetError> {
        let mut known = self.facts.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(facts) = known.get(&source.id()) {
            return Ok(facts.clone());
        }
        let (scene, hash) = &*self.load(source)?;
        let facts = Arc::new(SceneFacts {
            hash: hash.clone(),
            listed: scene.listed_classes().to_vec(),
            classes: scene.classes().to_vec(),
            sizes: scene.class_sizes(),
        });
        known.insert(source.id(), facts.clone());
        Ok(facts)
    }

    /// Frees the scene that it holds.
    pub fn clear(&self) {
        self.latest
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .take();
    }
}
