//! The kinds of `source` that a catalogue's entry can have: how each finds its files and makes a scene of them.

mod classes;
mod cloud;
mod kitti;
mod labelled;
mod oakland;
mod s3dis;
mod semantic3d;

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use serde::Deserialize;
use walkdir::{DirEntry, WalkDir};

use super::{Dataset, DatasetError, Scene, street};
use crate::cloud::MAX_CLASSES;
use crate::methods::Params;
use crate::support::files::FileError;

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

/// Why an entry makes no sense.
#[derive(Debug, thiserror::Error)]
pub(super) enum SourceFault {
    #[error("there are {0} classes, and the limit is {MAX_CLASSES}")]
    TooManyClasses(usize),
    #[error("the {0} `{1}` is listed twice")]
    Repeated(&'static str, String),
    #[error("the download {0} {1}")]
    Download(String, &'static str),
    #[error("a scene with `downloads` must lie within the data folder, and {} does not", .0.display())]
    Outside(PathBuf),
}

impl Source {
    pub(super) fn check(&self, is_downloaded: bool) -> Result<(), SourceFault> {
        let mut steps = self.folder().components();
        if is_downloaded
            && !steps.all(|step| matches!(step, Component::Normal(_) | Component::CurDir))
        {
            return Err(SourceFault::Outside(self.folder().to_owned()));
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
    pub(super) fn locate(&self, dataset: &Dataset, data_dir: &Path) -> Result<(), DatasetError> {
        match self {
            Self::Oakland(source) => source.locate(dataset, data_dir).map(drop),
            Self::S3dis(source) => source.locate(dataset, data_dir).map(drop),
            Self::Semantic3d(source) => source.locate(dataset, data_dir).map(drop),
            Self::Semantickitti(source) => source.locate(dataset, data_dir).map(drop),
            Self::Cloud(source) => source.locate(dataset, data_dir).map(drop),
            Self::Street => Ok(()),
        }
    }

    pub(super) fn load(
        &self,
        dataset: &Dataset,
        data_dir: &Path,
        params: &Params,
    ) -> Result<Scene, DatasetError> {
        match self {
            Self::Oakland(source) => source.load(dataset, data_dir),
            Self::S3dis(source) => source.load(dataset, data_dir),
            Self::Semantic3d(source) => source.load(dataset, data_dir),
            Self::Semantickitti(source) => source.load(dataset, data_dir),
            Self::Cloud(source) => source.load(dataset, data_dir),
            Self::Street => {
                let (points, seed) = (
                    params.integer(street::POINTS)?,
                    params.integer(street::SEED)?,
                );
                street::simulate(&dataset.name, points, seed as u64)
            }
        }
    }
}

/// What lies in `folder` and up to `depth` levels down, in order of name, without what is hidden.
fn walk(dataset: &Dataset, folder: &Path, depth: usize) -> Result<Vec<PathBuf>, DatasetError> {
    if !folder.is_dir() {
        return Err(dataset.lacks(format!("folder {}", folder.display())));
    }
    let entries = WalkDir::new(folder)
        .follow_links(true)
        .min_depth(1)
        .max_depth(depth)
        .sort_by_file_name();
    let entries = entries
        .into_iter()
        .filter_entry(|entry| !is_hidden(&entry.file_name().to_string_lossy()));
    let paths: Result<_, _> = entries
        .map(|entry| entry.map(DirEntry::into_path))
        .collect();
    Ok(paths.map_err(FileError::reading(folder))?)
}

/// macOS adds such names to archives and to foreign disks.
pub(super) fn is_hidden(name: &str) -> bool {
    name.starts_with('.') || name == "__MACOSX"
}

/// The one of `candidates` for `part`, if there is any.
fn at_most_one(
    part: &str,
    mut candidates: impl Iterator<Item = PathBuf>,
) -> Result<Option<PathBuf>, DatasetError> {
    match (candidates.next(), candidates.next()) {
        (Some(first), Some(second)) => Err(DatasetError::Ambiguous {
            part: part.to_owned(),
            files: [first, second],
        }),
        (only, _) => Ok(only),
    }
}

fn file_name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

fn distinct(
    kind: &'static str,
    mut names: impl Iterator<Item = String>,
) -> Result<(), SourceFault> {
    let mut seen = BTreeSet::new();
    names
        .find(|name| !seen.insert(name.clone()))
        .map_or(Ok(()), |name| Err(SourceFault::Repeated(kind, name)))
}
