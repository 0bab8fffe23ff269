//! Scenes made of files in the format of the Oakland data set.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::Deserialize;

use super::classes::{ClassMap, verify};
use super::files::{at_most_one, file_name, walk};
use super::labelled::Labelled;
use crate::datasets::error::{EntryError, distinct};
use crate::datasets::unlabelled::Unlabelled;
use crate::datasets::{DatasetError, Scene};
use crate::formats::oakland;

const EXTENSION: &str = ".xyz_label_conf";

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::datasets) struct Source {
    pub folder: PathBuf,
    parts: Vec<Part>,
    classes: ClassMap,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Part {
    name: String,
    points: Option<usize>,
    /// The classes that a second form of this file has fewer points of.
    #[serde(default)]
    thinned: Vec<String>,
}

impl Source {
    pub(super) fn check(&self) -> Result<(), EntryError> {
        distinct(
            "part",
            self.parts.iter().map(|part| part.name.to_lowercase()),
        )
    }

    /// Joins the parts in the catalogue's order.
    pub(super) fn load(
        &self,
        name: &str,
        data_dir: &Path,
        unlabelled: Unlabelled,
    ) -> Result<Scene, DatasetError> {
        let folder = data_dir.join(&self.folder);
        let paths = self.locate(data_dir)?;
        let files: Vec<_> = paths.par_iter().map(|path| oakland::read(path)).collect();

        let (mut labelled, mut classes, mut notes) =
            (Labelled::new(unlabelled), self.classes.clone(), Vec::new());
        for ((part, path), records) in self.parts.iter().zip(&paths).zip(files) {
            let before = labelled.listed();
            labelled.extend(self.classes.classify(records?, &[]));
            let found = labelled.listed() - before;
            match part.points.filter(|_| !part.thinned.is_empty()) {
                Some(whole) if found < whole => {
                    classes.allow_fewer(&part.thinned);
                    notes.push(format!(
                        "{} is the thinned file, with {found} of {whole} points",
                        part.name
                    ));
                    continue;
                }
                Some(_) => notes.push(format!(
                    "{} is the whole file, not the thinned one",
                    part.name
                )),
                None => {}
            }
            verify(path.display().to_string(), found, part.points)?;
        }
        let mut scene = labelled.into_scene(name, &classes, &folder)?;
        scene.note = (!notes.is_empty()).then(|| notes.join("; "));
        Ok(scene)
    }

    /// The file of each part.
    pub(super) fn locate(&self, data_dir: &Path) -> Result<Vec<PathBuf>, DatasetError> {
        let folder = data_dir.join(&self.folder);
        let paths = walk(&folder, 3)?;
        let find = |Part { name, .. }: &Part| {
            let candidates = paths.iter().filter(|path| is_part(&file_name(path), name));
            at_most_one(name, candidates.cloned())?.ok_or_else(|| {
                DatasetError::NotFound(format!("file *{name}*{EXTENSION} in {}", folder.display()))
            })
        };
        self.parts.iter().map(find).collect()
    }
}

/// The publisher's archives add a suffix to some names, and a folder with a backslash that not every unzip resolves.
fn is_part(file_name: &str, part: &str) -> bool {
    let words = |name: &str| format!("_{}_", name.to_lowercase().replace('\\', "_"));
    let file_name = file_name.to_lowercase();
    let stem = file_name.strip_suffix(EXTENSION);
    stem.is_some_and(|stem| words(stem).contains(&words(part)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_are_found_under_the_publishers_names() {
        for name in [
            "oakland_part3_an",
            "training\\oakland_part3_an_training",
            "OAKLAND_PART3_AN",
            "part3_an",
        ] {
            assert!(is_part(&format!("{name}{EXTENSION}"), "part3_an"), "{name}");
        }
        for name in ["oakland_part3_am", "oakland_part3_and"] {
            assert!(
                !is_part(&format!("{name}{EXTENSION}"), "part3_an"),
                "{name}"
            );
        }
        assert!(!is_part("oakland_part3_an.wrl", "part3_an"));
    }
}
