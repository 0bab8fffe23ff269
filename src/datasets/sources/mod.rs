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
use super::{DatasetError, Scene, street};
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
            Self::Cloud(source) => Path::new(&source.file).parent().unwrap_or(Path::new("")),
            Self::Street => Path::new(""),
        }
    }

    /// The key in which a family of scenes has its `*`.
    pub(super) fn member_key(&mut self) -> Option<&mut String> {
        match self {
            Self::S3dis(source) => Some(&mut source.room),
            Self::Semantic3d(source) => Some(&mut source.scan),
            Self::Cloud(source) => Some(&mut source.file),
            Self::Oakland(_) | Self::Semantickitti(_) | Self::Street => None,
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
        }
    }

    pub(super) fn load(
        &self,
        name: &str,
        data_dir: &Path,
        params: &Params,
    ) -> Result<Scene, DatasetError> {
        match self {
            Self::Oakland(source) => source.load(name, data_dir),
            Self::S3dis(source) => source.load(name, data_dir),
            Self::Semantic3d(source) => source.load(name, data_dir),
            Self::Semantickitti(source) => source.load(name, data_dir),
            Self::Cloud(source) => source.load(name, data_dir),
            Self::Street => {
                let street::StreetConfig { points, seed } = params.config();
                street::simulate(name, points, seed as u64)
            }
        }
    }
}
