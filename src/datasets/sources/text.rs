//! Scenes that are one labelled text file.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::classes::{ClassMap, Code};
use super::labelled::Labelled;
use crate::datasets::{Dataset, DatasetError, Scene};
use crate::formats::{FormatError, text};

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::datasets) struct Source {
    pub file: String,
    label: Option<String>,
    /// None makes a class of each label.
    classes: Option<ClassMap>,
}

impl Source {
    pub(super) fn locate(
        &self,
        dataset: &Dataset,
        data_dir: &Path,
    ) -> Result<PathBuf, DatasetError> {
        dataset.require(data_dir.join(&self.file))
    }

    pub(super) fn load(&self, dataset: &Dataset, data_dir: &Path) -> Result<Scene, DatasetError> {
        let path = self.locate(dataset, data_dir)?;
        let text = text::read(&path, self.label.as_deref())?;
        let codes: Vec<_> = text.labels.iter().map(|label| Code::parse(label)).collect();
        let classes = match &self.classes {
            Some(classes) => classes.clone(),
            None => ClassMap::one_for_each(&codes)
                .map_err(|fault| FormatError::content(&path, fault))?,
        };
        let class_of: Vec<_> = codes.iter().map(|code| classes.class_of(code)).collect();
        let mut labelled = Labelled::default();
        labelled.extend(
            (text.points.into_iter())
                .filter_map(|(record, label)| Some((record, class_of[label]?))),
        );
        labelled.into_scene(dataset, &classes, &path)
    }
}
