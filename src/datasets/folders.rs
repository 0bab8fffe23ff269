//! Where scenes are looked for, and when they are fetched.

use std::env;
use std::path::{Path, PathBuf};

use super::fetch::{Cache, FetchError};
use super::{Dataset, DatasetError, Scene};
use crate::methods::{HubModel, Params};

/// The folder for downloads and cached work: `POINTBENCH_CACHE_DIR`, or the platform's, if it has one.
pub fn cache_dir() -> Option<PathBuf> {
    let chosen = env::var_os("POINTBENCH_CACHE_DIR").filter(|folder| !folder.is_empty());
    chosen
        .map(PathBuf::from)
        .or_else(|| Some(dirs::cache_dir()?.join("pointbench")))
}

/// The places that may hold a scene's files: the user's data folder, the folder of its catalogue, and the cache.
#[derive(Debug, Clone)]
pub struct DataFolders {
    own: PathBuf,
    cache: Option<Cache>,
    /// The cache, as far as networks may use it.
    model_cache: Option<Cache>,
    /// Told of each download. None forbids them.
    on_fetch: Option<fn(&str)>,
}

impl DataFolders {
    /// The data folder `folder`, which must exist. There is no cache and nothing is downloaded.
    pub fn only(folder: &Path) -> Result<Self, DatasetError> {
        if !folder.is_dir() {
            return Err(DatasetError::NoDataFolder(folder.to_owned()));
        }
        Ok(Self {
            own: folder.to_owned(),
            cache: None,
            model_cache: None,
            on_fetch: None,
        })
    }

    /// `./data`, and then [`cache_dir`]. Nothing is downloaded unless [`DataFolders::fetching`] allows it.
    pub fn standard() -> Self {
        Self {
            own: "data".into(),
            cache: cache_dir().map(Cache),
            model_cache: cache_dir().map(Cache),
            on_fetch: None,
        }
    }

    /// Keeps pretrained weights and trained models in [`cache_dir`], wherever the scenes are.
    #[must_use]
    pub fn caching_models(self) -> Self {
        Self {
            model_cache: cache_dir().map(Cache),
            ..self
        }
    }

    /// Lets missing scenes and weights be downloaded into the cache, if there is one, and has each step passed to `tell`.
    #[must_use]
    pub fn fetching(self, tell: fn(&str)) -> Self {
        Self {
            on_fetch: Some(tell),
            ..self
        }
    }

    /// The first folder that has the files of `dataset`.
    pub fn find(&self, dataset: &Dataset) -> Option<PathBuf> {
        let own = [Some(&self.own), dataset.home.as_ref()]
            .into_iter()
            .flatten()
            .find(|folder| dataset.is_in(folder));
        own.cloned().or_else(|| {
            let cache = self.cache.as_ref().filter(|cache| cache.holds(dataset));
            cache.map(Cache::data_dir)
        })
    }

    /// Reads the scene, after fetching it if that is needed and allowed. `params` must cover [`Dataset::parameters`].
    pub fn load(&self, dataset: &Dataset, params: &Params) -> Result<Scene, DatasetError> {
        let folder = match self.find(dataset) {
            Some(folder) => folder,
            // Where nothing can be fetched, loading says what the user's folder lacks.
            None => (self.fetch(dataset, |cache| !cache.holds(dataset))?)
                .unwrap_or_else(|| self.own.clone()),
        };
        dataset.load(&folder, params)
    }

    /// As [`DataFolders::load`], but a damaged copy in the cache is fetched again.
    pub fn load_mending(&self, dataset: &Dataset, params: &Params) -> Result<Scene, DatasetError> {
        let was_cached = self
            .cache
            .as_ref()
            .is_some_and(|cache| self.find(dataset) == Some(cache.data_dir()));
        match self.load(dataset, params) {
            Err(damage) if was_cached => {
                dataset.load(&self.fetch(dataset, |_| true)?.ok_or(damage)?, params)
            }
            result => result,
        }
    }

    /// The user's data folder.
    pub(super) fn own(&self) -> &Path {
        &self.own
    }

    pub(super) fn trained_models(&self) -> Option<PathBuf> {
        Some(self.model_cache.as_ref()?.0.join("models"))
    }

    /// The file of `model`, or none if it is not in the cache and may not be fetched.
    pub(super) fn pretrained(&self, model: &HubModel) -> Result<Option<PathBuf>, FetchError> {
        let Some(cache) = &self.model_cache else {
            return Ok(None);
        };
        let file = cache.weights(model);
        if let Some(tell) = self.on_fetch.filter(|_| !file.is_file()) {
            cache.fetch_weights(model, tell)?;
        }
        Ok(file.is_file().then_some(file))
    }

    /// Returns the folder that has the files now, or none if they may not be fetched.
    fn fetch(
        &self,
        dataset: &Dataset,
        is_needed: impl Fn(&Cache) -> bool,
    ) -> Result<Option<PathBuf>, DatasetError> {
        let (Some(cache), Some(tell), true) =
            (&self.cache, self.on_fetch, dataset.can_be_fetched())
        else {
            return Ok(None);
        };
        // Another process may have fetched it while this one waited.
        let fetching = cache.lock().and_then(|_lock| {
            if is_needed(cache) {
                cache.fetch(dataset, tell)
            } else {
                Ok(())
            }
        });
        fetching.map_err(|cause| DatasetError::Fetch {
            scene: dataset.name.clone(),
            cause: Box::new(cause),
            remedy: dataset.remedy(),
        })?;
        Ok(Some(cache.data_dir()))
    }
}
