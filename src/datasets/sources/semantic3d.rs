//! Scenes that are a sample of a Semantic3D scan.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::classes::ClassMap;
use super::files::{at_most_one, file_name, walk};
use super::labelled::Labelled;
use crate::cloud::Class;
use crate::datasets::unlabelled::Unlabelled;
use crate::datasets::{DatasetError, Scene};
use crate::formats::semantic3d;
use crate::support::names::wildcard;

/// The code of a point without a label.
const VOID: [u32; 1] = [0];

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::datasets) struct Source {
    pub folder: PathBuf,
    pub scan: String,
    sample: usize,
    #[serde(default)]
    seed: u64,
    classes: ClassMap,
}

impl Source {
    /// What `*` can stand for in its `scan`.
    pub(super) fn endings(&self, data_dir: &Path) -> Vec<String> {
        let paths = walk(&data_dir.join(&self.folder), 2).unwrap_or_default();
        let pattern = format!("{}.labels", self.scan);
        let ending = |path| Some(wildcard(&pattern, &file_name(path))?.to_owned());
        paths
            .iter()
            .map(PathBuf::as_path)
            .filter_map(ending)
            .collect()
    }

    /// The file of points and the file of labels.
    pub(super) fn locate(&self, data_dir: &Path) -> Result<[PathBuf; 2], DatasetError> {
        let folder = data_dir.join(&self.folder);
        let paths = walk(&folder, 2)?;
        let find = |extension| {
            let name = format!("{}.{extension}", self.scan);
            // The publisher's archive of Neugasse leaves the place out of its file's name.
            let spellings = [name.as_str(), name.trim_start_matches("neugasse_")];
            let is_named = |path: &&PathBuf| {
                spellings
                    .iter()
                    .any(|name| file_name(path).eq_ignore_ascii_case(name))
            };
            at_most_one(&name, paths.iter().filter(is_named).cloned())?.ok_or_else(|| {
                DatasetError::NotFound(format!("file {name} in {}", folder.display()))
            })
        };
        Ok([find("txt")?, find("labels")?])
    }

    /// Samples among all points, with a class or without, as Yao et al. do (Section 5.2).
    pub(super) fn load(
        &self,
        name: &str,
        data_dir: &Path,
        unlabelled: Unlabelled,
    ) -> Result<Scene, DatasetError> {
        let [points, labels] = self.locate(data_dir)?;
        let sample = semantic3d::read_sample(&points, &labels, self.sample, self.seed)?;
        let is_sample = sample.len() == self.sample;
        let mut labelled = Labelled::new(unlabelled);
        labelled.extend(self.classes.classify(sample, &VOID));
        let mut scene = labelled.into_scene(name, &self.classes, &labels)?;
        scene.is_sample = is_sample;
        Ok(scene)
    }

    /// Shows `visit` the points of the whole scan that have a listed class, a block at a time.
    pub(in crate::datasets) fn visit_raw_points(
        &self,
        data_dir: &Path,
        mut visit: impl FnMut(&[([f64; 3], Class)]),
    ) -> Result<(), DatasetError> {
        let [points, labels] = self.locate(data_dir)?;
        let classes = Vec::from_iter(
            (0..=u8::MAX).map(|code| self.classes.truth(code.into(), &VOID).listed()),
        );
        Ok(semantic3d::for_each_block(
            &points,
            &labels,
            |positions, codes| {
                let classify =
                    |(&position, &code): (_, &u8)| Some((position, classes[usize::from(code)]?));
                visit(&Vec::from_iter(
                    positions.iter().zip(codes).filter_map(classify),
                ));
            },
        )?)
    }
}
