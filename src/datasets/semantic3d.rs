//! Scenes that are a sample of a Semantic3D scan.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::classes::ClassMap;
use super::labelled::Labelled;
use super::{Dataset, DatasetError, Scene};
use crate::formats::semantic3d;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Source {
    folder: PathBuf,
    scan: String,
    sample: usize,
    #[serde(default)]
    seed: u64,
    classes: ClassMap,
}

impl Source {
    /// Samples first and then drops the points without a class, as Yao et al. do (Section 5.2).
    pub(super) fn load(&self, dataset: &Dataset, data_dir: &Path) -> Result<Scene, DatasetError> {
        let file = |extension| {
            dataset.require(
                data_dir
                    .join(&self.folder)
                    .join(format!("{}.{extension}", self.scan)),
            )
        };
        let (points, labels) = (file("txt")?, file("labels")?);
        let sample = semantic3d::read_sample(&points, &labels, self.sample, self.seed)?;
        let mut labelled = Labelled::default();
        labelled.extend(self.classes.classify(sample));
        labelled.into_scene(dataset, &self.classes, &labels)
    }
}
