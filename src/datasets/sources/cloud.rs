//! Scenes that are one labelled file, in any format that `label` reads.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::classes::ClassMap;
use super::files::require;
use super::labelled::Labelled;
use crate::datasets::{DatasetError, Scene, load_cloud};
use crate::formats::{Code, FormatError, Label, PointFile, Purpose, is_valid};

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::datasets) struct Source {
    pub file: String,
    label: Option<String>,
    /// None makes a class of each label.
    classes: Option<ClassMap>,
}

impl Source {
    pub(super) fn locate(&self, data_dir: &Path) -> Result<PathBuf, DatasetError> {
        require(data_dir.join(&self.file))
    }

    pub(super) fn load(&self, name: &str, data_dir: &Path) -> Result<Scene, DatasetError> {
        let path = self.locate(data_dir)?;
        let purpose = Purpose::Labels(self.label.as_deref());
        let contents = load_cloud(&PointFile::open(&path, purpose)?, &|_| ())?;
        let names = Vec::from_iter(contents.labels.iter().map(|label| label.name.clone()));
        let classes = match &self.classes {
            Some(classes) => classes.clone(),
            None => ClassMap::one_for_each(&names)
                .map_err(|fault| FormatError::content(&path, fault))?,
        };
        let class_of = |label: &Label| {
            let by_number = || classes.class_of(&Code::Number(label.number?));
            classes.class_of(&label.name).or_else(by_number)
        };
        let class_of = Vec::from_iter(contents.labels.iter().map(class_of));
        let points = contents
            .labelled()
            .filter_map(|(point, label)| Some((contents.record(point), class_of[label]?)));
        let mut labelled = Labelled::default();
        labelled.extend(points.filter(|(record, _)| is_valid(&record.position)));
        labelled.into_scene(name, &classes, &path)
    }
}
