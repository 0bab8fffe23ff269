//! What methods may read besides their scene: annotated images and pretrained weights.

mod codes;
mod folder;
mod scans;

use std::path::{Path, PathBuf};

use super::fetch::FetchError;
use super::sources::Source;
use super::{DataFolders, Dataset, street};
use crate::formats::FormatError;
use crate::methods::{Annotated, HubModel, MethodError, Supplies};

const CAMVID: &str = "camvid";
const KITTI: &str = "kitti";
const STREETS: &str = "streets";

/// The [`Supplies`] for one scene.
#[derive(Debug, Clone)]
pub struct SceneSupplies {
    folders: DataFolders,
    /// None for a cloud that is in no catalogue.
    source: Option<Source>,
}

impl DataFolders {
    /// What these folders offer to methods on `dataset`, or on a user's own cloud.
    pub fn supplies(&self, dataset: Option<&Dataset>) -> SceneSupplies {
        SceneSupplies {
            folders: self.clone(),
            source: dataset.map(|dataset| dataset.source.clone()),
        }
    }
}

impl SceneSupplies {
    /// The folder `name` of the data folder, which has the images of `set`.
    fn require(&self, set: &str, name: &str) -> Result<PathBuf, MethodError> {
        let folder = self.folders.own().join(name);
        folder
            .is_dir()
            .then_some(folder)
            .ok_or_else(|| lacks(set, name))
    }
}

impl Supplies for SceneSupplies {
    fn is_simulated(&self) -> bool {
        matches!(self.source, Some(Source::Street))
    }

    fn images_alike(&self) -> Option<&'static str> {
        match self.source {
            Some(Source::Semantickitti(_)) => Some("kitti+camvid"),
            Some(Source::Street) => Some(STREETS),
            _ => None,
        }
    }

    fn annotated_images(
        &self,
        set: &str,
        classes: &[String],
        most: usize,
    ) -> Result<Vec<Annotated>, MethodError> {
        let found = match set {
            STREETS => Ok(street::annotated_images(classes, most)),
            CAMVID => folder::read(&self.require(set, CAMVID)?, classes, most),
            KITTI => {
                let own = self
                    .source
                    .as_ref()
                    .and_then(|source| source.folder().file_name());
                let found = scans::read(&self.require(set, scans::FOLDER)?, own, classes, most);
                if found.as_ref().is_ok_and(Vec::is_empty) {
                    return Err(lacks(set, scans::FOLDER));
                }
                found
            }
            path if Path::new(path).is_dir() => folder::read(Path::new(path), classes, most),
            path => Err(FormatError::content(
                Path::new(path),
                format!(
                    "`supervision` takes labels, {KITTI}, {CAMVID}, {STREETS} or a folder, and there is no such folder"
                ),
            )),
        };
        found.map_err(MethodError::failed)
    }

    fn pretrained(&self, model: &HubModel) -> Result<PathBuf, MethodError> {
        let absent = |why: &str| {
            format!(
                "the weights `{}` {why}. Give the folder of their model.safetensors with --set weights=DIR, or use --set encoder=small",
                model.name
            )
        };
        let failed = |cause: FetchError| {
            MethodError::failed(absent(&format!("could not be fetched: {cause}")))
        };
        let file = self.folders.pretrained(model).map_err(failed)?;
        file.ok_or_else(|| {
            MethodError::Absent(absent("are not in the cache, and downloads are off"))
        })
    }

    fn model_folder(&self) -> Option<PathBuf> {
        self.folders.trained_models()
    }
}

fn lacks(set: &str, folder: &str) -> MethodError {
    MethodError::Absent(format!(
        "the training images `{set}` are not in the folder `{folder}` of the data folder. \
         docs/methods/multiview.md says how to get them; --set supervision=labels needs none"
    ))
}

/// At most `most` of the `items`, evenly spread, since neighbouring frames of a video are nearly the same.
fn spread<T: Clone>(items: &[T], most: usize) -> Vec<T> {
    let count = most.min(items.len());
    (0..count)
        .map(|index| items[index * items.len() / count].clone())
        .collect()
}

/// The files in `folder` that have one of the `extensions`, in order of name, without what is hidden.
fn files_in(folder: &Path, extensions: &[&str]) -> Result<Vec<PathBuf>, FormatError> {
    let entries = std::fs::read_dir(folder).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let entries = entries.map_err(crate::support::files::FileError::reading(folder))?;
    let visible = entries
        .iter()
        .filter(|entry| !super::sources::is_hidden(&entry.file_name().to_string_lossy()));
    let mut files: Vec<_> = visible.map(|entry| entry.path()).collect();
    files.retain(|file| {
        extensions.iter().any(|wanted| {
            file.extension()
                .is_some_and(|own| own.eq_ignore_ascii_case(wanted))
        })
    });
    files.sort();
    Ok(files)
}
