//! Scenes that are a room of S3DIS.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::Deserialize;

use super::classes::{ClassMap, Code};
use super::labelled::Labelled;
use super::{Dataset, DatasetError, Scene};
use crate::files::FileError;
use crate::formats::s3dis;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Source {
    folder: PathBuf,
    room: String,
    classes: ClassMap,
}

impl Source {
    /// Joins the room's objects in the order of their names. The name of each file starts with its class.
    pub(super) fn load(&self, dataset: &Dataset, data_dir: &Path) -> Result<Scene, DatasetError> {
        let folder = dataset.require(
            data_dir
                .join(&self.folder)
                .join(&self.room)
                .join("Annotations"),
        )?;
        let mut files: Vec<_> = fs::read_dir(&folder)
            .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
            .map_err(FileError::reading(&folder))?;
        files.sort();
        let class_of = |path: &Path| {
            let name = path.file_name()?.to_str()?.strip_suffix(".txt")?;
            self.classes.class_of(&Code::parse(name.split('_').next()?))
        };
        let read = |path: &PathBuf| {
            let class = class_of(path)?;
            let text = File::open(path).map_err(|cause| FileError::reading(path)(cause).into());
            Some((class, text.and_then(|text| s3dis::read(text, path))))
        };
        let mut labelled = Labelled::default();
        for (class, records) in files.par_iter().filter_map(read).collect::<Vec<_>>() {
            labelled.extend(records?.into_iter().map(|record| (record, class)));
        }
        labelled.into_scene(dataset, &self.classes, &folder)
    }
}
