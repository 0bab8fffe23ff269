//! Scenes that are labelled files, in any format that `label` reads.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::classes::{ClassMap, Truth};
use super::files::{require, walk};
use super::labelled::Labelled;
use crate::cloud::{Class, Frame};
use crate::datasets::unlabelled::Unlabelled;
use crate::datasets::{DatasetError, Scene, load_cloud};

use crate::formats::{
    Axes, CLOUD_EXTENSIONS, Code, FormatError, Label, PointFile, Purpose, Unit, Up, asprs,
    extension, is_valid,
};

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::datasets) struct Source {
    #[serde(alias = "files", alias = "folder")]
    file: Paths,
    #[serde(alias = "label", alias = "label-field")]
    label_field: Option<String>,
    units: Option<Unit>,
    up: Option<Up>,
    /// None makes a class of each label.
    classes: Option<ClassMap>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(
    untagged,
    expecting = "expected the path of a file or a folder, or a list of them"
)]
enum Paths {
    One(String),
    Several(Vec<String>),
}

impl Source {
    /// Its files and folders, within a data folder.
    pub(super) fn paths(&self) -> &[String] {
        match &self.file {
            Paths::One(path) => std::slice::from_ref(path),
            Paths::Several(paths) => paths,
        }
    }

    pub(super) fn paths_mut(&mut self) -> &mut [String] {
        match &mut self.file {
            Paths::One(path) => std::slice::from_mut(path),
            Paths::Several(paths) => paths,
        }
    }

    /// Its files, with those of a folder in the order of their names.
    pub(in crate::datasets) fn locate(
        &self,
        data_dir: &Path,
    ) -> Result<Vec<PathBuf>, DatasetError> {
        let mut files = Vec::new();
        for path in self.paths() {
            let path = require(data_dir.join(path))?;
            if !path.is_dir() {
                files.push(path);
                continue;
            }
            let files_here = walk(&path, 1)?;
            // Beside clouds of another kind, text files are lists and notes.
            let of_kind = |kinds: &&[&str]| {
                Vec::from_iter(
                    files_here
                        .iter()
                        .filter(|file| kinds.contains(&&*extension(file)))
                        .cloned(),
                )
            };
            let kinds: [&[&str]; 3] = [&CLOUD_EXTENSIONS, &["csv"], &["txt"]];
            let mut clouds = kinds
                .iter()
                .map(of_kind)
                .find(|clouds| !clouds.is_empty())
                .unwrap_or_default();
            if clouds.is_empty() {
                let missing = format!("point cloud in {}", path.display());
                return Err(DatasetError::NotFound(missing));
            }
            files.append(&mut clouds);
        }
        Ok(files)
    }

    /// Joins the files, which must have one coordinate system.
    pub(super) fn load(
        &self,
        name: &str,
        data_dir: &Path,
        unlabelled: Unlabelled,
    ) -> Result<Scene, DatasetError> {
        let (field, paths) = (self.label_field.as_deref(), self.locate(data_dir)?);
        let axes = Axes {
            units: self.units,
            up: self.up,
        };
        let (mut frames, mut files) = (Vec::new(), Vec::new());
        for path in &paths {
            let file = PointFile::open(path, Purpose::Labels(field))?;
            PointFile::check_label_field(&[&file], field)?;
            frames.push(file.frame(axes));
            files.push(load_cloud(&file, axes, &|_| ())?);
        }
        let place = match self.paths() {
            [only] => data_dir.join(only),
            _ => paths[0].with_file_name(""),
        };
        let labels = files.iter().flat_map(|contents| &contents.labels);
        let names = Vec::from_iter(labels.map(|label| label.name.clone()));
        let classes = match &self.classes {
            Some(classes) => classes.clone(),
            None => ClassMap::one_for_each(&names)
                .map_err(|fault| FormatError::content(&place, fault))?,
        };
        let mut labelled = Labelled::new(unlabelled);
        labelled.frame = Frame {
            has_known_units: frames.iter().all(|frame| frame.has_known_units),
            has_known_up: frames.iter().all(|frame| frame.has_known_up),
        };
        for contents in files {
            let truth = |label| class_of(label, &classes).map_or(Truth::Unlisted, Truth::Listed);
            let truths = Vec::from_iter(contents.labels.iter().map(truth));
            let points = (0..contents.positions.len()).map(|point| {
                let truth = contents.label_of(point).map(|label| truths[label]);
                (contents.record(point), truth.unwrap_or(Truth::Unknown))
            });
            labelled.extend(points.filter(|(record, _)| is_valid(&record.position)));
        }
        let mut scene = labelled.into_scene(name, &classes, &place)?;
        scene.listed.retain(|_| self.classes.is_some());
        Ok(scene)
    }
}

/// An ASPRS code and its name match each other.
fn class_of(label: &Label, classes: &ClassMap) -> Option<Class> {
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
}
