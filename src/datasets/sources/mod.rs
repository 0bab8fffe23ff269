//! The kinds of `source` that a catalogue's entry can have: how each finds its files and makes a scene of them.

mod classes;
mod cloud;
mod files;
mod kitti;
mod labelled;
mod oakland;
mod s3dis;
mod semantic3d;

use std::path::{Component, Path};

use serde::Deserialize;

use super::error::{EntryError, distinct};
use super::{DatasetError, Scene, SceneConfig, street};
use crate::engine::Params;

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Source {
    Oakland(oakland::Source),
    S3dis(s3dis::Source),
    Semantic3d(semantic3d::Source),
    Semantickitti(kitti::Source),
    Cloud(cloud::Source),
    Street,
    /// Of a pattern that no scene in the data folder matches.
    #[serde(skip)]
    Nothing,
}

impl Source {
    pub(super) fn check(&self, is_downloaded: bool) -> Result<(), EntryError> {
        let mut steps = self.folder().components();
        if is_downloaded
            && !steps.all(|step| matches!(step, Component::Normal(_) | Component::CurDir))
        {
            return Err(EntryError::Outside(self.folder().to_owned()));
        }
        match self {
            Self::Oakland(source) => source.check(),
            Self::Semantickitti(source) => {
                distinct("frame", source.frames.iter().map(usize::to_string))
            }
            Self::Cloud(source) if source.paths().is_empty() => Err(EntryError::NoFiles),
            Self::Cloud(source) => distinct("file", source.paths().iter().cloned()),
            _ => Ok(()),
        }
    }

    /// Where its files are within a data folder.
    pub(super) fn folder(&self) -> &Path {
        match self {
            Self::Oakland(source) => &source.folder,
            Self::S3dis(source) => &source.folder,
            Self::Semantic3d(source) => &source.folder,
            Self::Semantickitti(source) => &source.folder,
            Self::Cloud(source) => {
                let first = source.paths().first();
                first
                    .and_then(|path| Path::new(path).parent())
                    .unwrap_or(Path::new(""))
            }
            Self::Street | Self::Nothing => Path::new(""),
        }
    }

    /// The values in which a family of scenes has its `*`.
    pub(super) fn member_keys(&mut self) -> &mut [String] {
        match self {
            Self::S3dis(source) => std::slice::from_mut(&mut source.room),
            Self::Semantic3d(source) => std::slice::from_mut(&mut source.scan),
            Self::Cloud(source) => source.paths_mut(),
            _ => &mut [],
        }
    }

    /// What the `*` of a family stands for in the names of the files in `data_dir`.
    pub(super) fn endings(&self, data_dir: &Path) -> Vec<String> {
        match self {
            Self::S3dis(source) => source.endings(data_dir),
            Self::Semantic3d(source) => source.endings(data_dir),
            Self::Cloud(source) => {
                let paths = source.paths().iter();
                paths
                    .flat_map(|path| files::endings(path, data_dir))
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    /// Looks for the files without reading their points.
    pub(super) fn locate(&self, data_dir: &Path) -> Result<(), DatasetError> {
        match self {
            Self::Oakland(source) => source.locate(data_dir).map(drop),
            Self::S3dis(source) => source.locate(data_dir).map(drop),
            Self::Semantic3d(source) => source.locate(data_dir).map(drop),
            Self::Semantickitti(source) => source.locate(data_dir).map(drop),
            Self::Cloud(source) => source.locate(data_dir).map(drop),
            Self::Street => Ok(()),
            Self::Nothing => Err(no_match()),
        }
    }

    pub(super) fn load(
        &self,
        name: &str,
        data_dir: &Path,
        params: &Params,
    ) -> Result<Scene, DatasetError> {
        let SceneConfig { unlabelled } = params.config();
        match self {
            Self::Oakland(source) => source.load(name, data_dir, unlabelled),
            Self::S3dis(source) => source.load(name, data_dir, unlabelled),
            Self::Semantic3d(source) => source.load(name, data_dir, unlabelled),
            Self::Semantickitti(source) => source.load(name, data_dir, unlabelled),
            Self::Cloud(source) => source.load(name, data_dir, unlabelled),
            Self::Street => {
                let street::StreetConfig { points, seed } = params.config();
                street::simulate(name, points, seed as u64)
            }
            Self::Nothing => Err(no_match()),
        }
    }
}

fn no_match() -> DatasetError {
    DatasetError::NotFound("scene of such a name in the data folder".to_owned())
}
