//! Where scenes are looked for, and when they are fetched.

use std::env;
use std::path::{Path, PathBuf};

use super::cache::Cache;
use super::sources::Source;
use super::{Dataset, DatasetError, Scene, street};
use crate::engine::{Params, Resources};

/// The places that may hold a scene's files: the user's data folder, the folder of its catalogue, and the cache.
#[derive(Debug, Clone)]
pub struct DataFolders {
    /// The folders as methods see them.
    pub resources: Resources,
    /// None where scenes must come from the user's folder.
    cache: Option<Cache>,
}

/// The folder for downloads and trained models: `POINTBENCH_CACHE_DIR`, or the platform's, if it has one.
pub fn cache_dir() -> Option<PathBuf> {
    let chosen = env::var_os("POINTBENCH_CACHE_DIR").filter(|folder| !folder.is_empty());
    chosen
        .map(PathBuf::from)
        .or_else(|| Some(dirs::cache_dir()?.join("pointbench")))
}

impl DataFolders {
    /// The folder `data_dir`, which must exist, or else `./data` and then `cache_dir`. Nothing is downloaded until
    /// [`Resources::on_download`] is set.
    pub fn new(data_dir: Option<&Path>, cache_dir: Option<PathBuf>) -> Result<Self, DatasetError> {
        if let Some(folder) = data_dir.filter(|folder| !folder.is_dir()) {
            return Err(DatasetError::NoDataFolder(folder.to_owned()));
        }
        Ok(Self {
            cache: cache_dir.clone().filter(|_| data_dir.is_none()).map(Cache),
            resources: Resources {
                data_dir: data_dir.unwrap_or(Path::new("data")).to_owned(),
                cache_dir,
                simulator: Some(street::labelled_images),
                ..Resources::default()
            },
        })
    }

    /// The first folder that has the files of `dataset`.
    pub fn find(&self, dataset: &Dataset) -> Option<PathBuf> {
        let mut own = [&self.resources.data_dir].into_iter().chain(&dataset.home);
        own.find(|folder| dataset.is_in(folder))
            .cloned()
            .or_else(|| {
                let cache = self.cache.as_ref().filter(|cache| cache.holds(dataset));
                cache.map(Cache::data_dir)
            })
    }

    /// The file of a scene that is one file.
    pub fn single_file(&self, dataset: &Dataset) -> Option<PathBuf> {
        let Source::Cloud(source) = &dataset.source else {
            return None;
        };
        Some(self.find(dataset)?.join(&source.file))
    }

    /// Reads the scene, after fetching it if that is needed and allowed.
    pub fn load(&self, dataset: &Dataset, params: &Params) -> Result<Scene, DatasetError> {
        let folder = match self.find(dataset) {
            None => self.fetch(dataset, false)?,
            found => found,
        };
        // Where nothing can be fetched, loading says what the user's folder lacks.
        dataset.load(folder.as_ref().unwrap_or(&self.resources.data_dir), params)
    }

    /// As [`DataFolders::load`], but a damaged copy in the cache is fetched again.
    pub fn load_or_repair(
        &self,
        dataset: &Dataset,
        params: &Params,
    ) -> Result<Scene, DatasetError> {
        let cache = self.cache.as_ref();
        let was_cached = cache.is_some_and(|cache| self.find(dataset) == Some(cache.data_dir()));
        match self.load(dataset, params) {
            Err(damage) if was_cached => {
                dataset.load(&self.fetch(dataset, true)?.ok_or(damage)?, params)
            }
            result => result,
        }
    }

    /// Returns the folder that has the files now, or none if they may not be fetched.
    fn fetch(&self, dataset: &Dataset, is_damaged: bool) -> Result<Option<PathBuf>, DatasetError> {
        let (Some(cache), Some(tell), true) = (
            &self.cache,
            self.resources.on_download,
            dataset.can_be_fetched(),
        ) else {
            return Ok(None);
        };
        cache
            .fetch(dataset, is_damaged, tell)
            .map_err(|cause| DatasetError::Fetch {
                scene: dataset.name.clone(),
                cause: Box::new(cause),
                remedy: dataset.remedy(),
            })?;
        Ok(Some(cache.data_dir()))
    }
}
