//! Scenes that are one labelled file, in any format that `label` reads.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::classes::ClassMap;
use super::files::require;
use super::labelled::Labelled;
use crate::datasets::{DatasetError, Scene, load_cloud};
use crate::formats::{
    Axes, Code, FormatError, Label, PointFile, Purpose, Unit, Up, asprs, is_valid,
};

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::datasets) struct Source {
    pub file: String,
    #[serde(alias = "label", alias = "label-field")]
    label_field: Option<String>,
    units: Option<Unit>,
    up: Option<Up>,
    /// None makes a class of each label.
    classes: Option<ClassMap>,
}

impl Source {
    pub(super) fn locate(&self, data_dir: &Path) -> Result<PathBuf, DatasetError> {
        require(data_dir.join(&self.file))
    }

    pub(super) fn load(&self, name: &str, data_dir: &Path) -> Result<Scene, DatasetError> {
        let path = self.locate(data_dir)?;
        let field = self.label_field.as_deref();
        let file = PointFile::open(&path, Purpose::Labels(field))?;
        PointFile::check_label_field(&[&file], field)?;
        let axes = Axes {
            units: self.units,
            up: self.up,
        };
        let contents = load_cloud(&file, axes, &|_| ())?;
        let names = Vec::from_iter(contents.labels.iter().map(|label| label.name.clone()));
        let classes = match &self.classes {
            Some(classes) => classes.clone(),
            None => ClassMap::one_for_each(&names)
                .map_err(|fault| FormatError::content(&path, fault))?,
        };
        let class_of = |label: &Label| {
            let code = asprs::code_of(label).map(|(code, _)| code);
            let by_code = || classes.class_of(&Code::Number(code?));
            let by_standard_name = || {
                let bare = code.filter(|_| matches!(label.name, Code::Number(_)))?;
                asprs::names(bare)
                    .iter()
                    .find_map(|name| classes.class_of(&Code::parse(name)))
            };
            classes
                .class_of(&label.name)
                .or_else(by_code)
                .or_else(by_standard_name)
        };
        let class_of = Vec::from_iter(contents.labels.iter().map(class_of));
        let points = contents
            .labelled()
            .filter_map(|(point, label)| Some((contents.record(point), class_of[label]?)));
        let mut labelled = Labelled::default();
        labelled.frame = file.frame(axes);
        labelled.extend(points.filter(|(record, _)| is_valid(&record.position)));
        labelled.into_scene(name, &classes, &path)
    }
}
