//! Where scenes are looked for, and when they are fetched.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::cache::Cache;
use super::sources::Source;
use super::{Catalogue, Dataset, DatasetError, Scene, street};
use crate::cloud::Class;
use crate::engine::{Params, Resources};
use crate::support::names::{UnknownName, wildcard};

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

    /// The same with downloads, which `tell` announces, unless `POINTBENCH_OFFLINE` rules them out.
    #[must_use]
    pub fn fetching(mut self, tell: fn(&str)) -> Self {
        let is_offline = env::var_os("POINTBENCH_OFFLINE")
            .is_some_and(|value| !value.is_empty() && value != "0");
        self.resources.on_download = (!is_offline).then_some(tell);
        self
    }

    /// The first folder that has the files of `dataset`.
    pub fn find(&self, dataset: &Dataset) -> Option<PathBuf> {
        self.own_folders(dataset)
            .find(|folder| dataset.is_in(folder))
            .cloned()
            .or_else(|| {
                let cache = self.cache.as_ref().filter(|cache| cache.holds(dataset));
                cache.map(Cache::data_dir)
            })
    }

    /// The files of a scene that is made of a user's clouds.
    pub fn files(&self, dataset: &Dataset) -> Vec<PathBuf> {
        match (&dataset.source, self.find(dataset)) {
            (Source::Cloud(source), Some(folder)) => source.locate(&folder).unwrap_or_default(),
            _ => Vec::new(),
        }
    }

    /// The scene called `name`. With a `*` in it, every scene that matches and is here, or else one that is missing.
    pub fn select(
        &self,
        catalogue: &Catalogue,
        name: &str,
    ) -> Result<Vec<Arc<Dataset>>, UnknownName> {
        let Some((start, _)) = name.split_once('*') else {
            return Ok(vec![catalogue.get(name)?]);
        };
        let matches = |other: &str| wildcard(name, other).is_some();
        let is_related = |family: &&Arc<Dataset>| {
            let prefix = family.family_prefix().unwrap_or_default();
            prefix.starts_with(start) || start.starts_with(prefix)
        };
        let families = || catalogue.families().filter(is_related);
        let entries = || catalogue.iter().filter(|entry| matches(&entry.name));
        let mut scenes =
            BTreeMap::from_iter(entries().map(|entry| (entry.name.clone(), entry.clone())));
        for family in families() {
            let folders = self
                .own_folders(family)
                .cloned()
                .chain(self.cache.as_ref().map(Cache::data_dir));
            let names = folders.flat_map(|folder| family.candidates(&folder));
            let members = names
                .filter(|name| matches(name))
                .filter_map(|name| family.member(&name));
            scenes.extend(members.map(|member| (member.name.clone(), Arc::new(member))));
        }
        scenes.retain(|_, scene| self.find(scene).is_some());
        match entries().chain(families()).next() {
            None => catalogue.get(name).map(|scene| vec![scene]),
            Some(like) if scenes.is_empty() => Ok(vec![Arc::new(like.unmatched(name))]),
            Some(_) => Ok(scenes.into_values().collect()),
        }
    }

    fn own_folders<'a>(&'a self, dataset: &'a Dataset) -> impl Iterator<Item = &'a PathBuf> {
        [&self.resources.data_dir].into_iter().chain(&dataset.home)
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

    /// For a scene that is a sample: shows `visit` all points of its files that have a class, a block at a time. Each
    /// has its coordinates and its number among the [listed classes](Scene::listed_classes).
    pub fn visit_raw_points(
        &self,
        dataset: &Dataset,
        visit: impl FnMut(&[([f64; 3], Class)]),
    ) -> Result<(), DatasetError> {
        let folder = self
            .find(dataset)
            .unwrap_or_else(|| self.resources.data_dir.clone());
        match &dataset.source {
            Source::Semantic3d(source) => source.visit_raw_points(&folder, visit),
            _ => Ok(()),
        }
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
