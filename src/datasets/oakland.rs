//! Scenes made of files in the format of the Oakland data set.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::Deserialize;
use walkdir::WalkDir;

use super::classes::{ClassMap, SourceFault, distinct, verify};
use super::labelled::Labelled;
use super::{Dataset, DatasetError, Scene};
use crate::files::FileError;
use crate::formats::oakland;

const EXTENSION: &str = ".xyz_label_conf";

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Source {
    folder: PathBuf,
    parts: Vec<Part>,
    classes: ClassMap,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Part {
    name: String,
    points: Option<usize>,
}

impl Source {
    pub(super) fn check(&self) -> Result<(), SourceFault> {
        distinct(
            "part",
            self.parts.iter().map(|part| part.name.to_lowercase()),
        )
    }

    /// Joins the parts in the catalogue's order.
    pub(super) fn load(&self, dataset: &Dataset, data_dir: &Path) -> Result<Scene, DatasetError> {
        let folder = data_dir.join(&self.folder);
        let paths = self.find_parts(dataset, &folder)?;
        let files: Vec<_> = paths.par_iter().map(|path| oakland::read(path)).collect();

        let mut labelled = Labelled::default();
        for ((part, path), records) in self.parts.iter().zip(&paths).zip(files) {
            let before = labelled.len();
            labelled.extend(self.classes.classify(records?));
            verify(
                path.display().to_string(),
                labelled.len() - before,
                part.points,
            )?;
        }
        labelled.into_scene(dataset, &self.classes, &folder)
    }

    fn find_parts(&self, dataset: &Dataset, folder: &Path) -> Result<Vec<PathBuf>, DatasetError> {
        if !folder.is_dir() {
            return Err(dataset.lacks(format!("folder {}", folder.display())));
        }
        let entries = WalkDir::new(folder)
            .follow_links(true)
            .max_depth(3)
            .sort_by_file_name();
        let entries: Result<Vec<_>, _> = entries.into_iter().collect();
        let entries = entries.map_err(FileError::reading(folder))?;
        let find = |part: &Part| {
            let matches = entries
                .iter()
                .filter(|entry| is_part(&entry.file_name().to_string_lossy(), &part.name));
            let mut matches = matches.map(|entry| entry.path().to_owned());
            match (matches.next(), matches.next()) {
                (Some(only), None) => Ok(only),
                (Some(first), Some(second)) => Err(DatasetError::Ambiguous {
                    part: part.name.clone(),
                    files: [first, second],
                }),
                (None, _) => Err(dataset.lacks(format!(
                    "file *{}*{EXTENSION} in {}",
                    part.name,
                    folder.display()
                ))),
            }
        };
        self.parts.iter().map(find).collect()
    }
}

/// The publisher's archives add a suffix to some names, and a folder with a backslash that not every unzip resolves.
fn is_part(file_name: &str, part: &str) -> bool {
    let words = |name: &str| format!("_{}_", name.to_lowercase().replace('\\', "_"));
    let file_name = file_name.to_lowercase();
    let stem = file_name
        .strip_suffix(EXTENSION)
        .filter(|stem| !stem.starts_with('.'));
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
        for name in [
            "oakland_part3_am",
            "oakland_part3_and",
            "._oakland_part3_an",
        ] {
            assert!(
                !is_part(&format!("{name}{EXTENSION}"), "part3_an"),
                "{name}"
            );
        }
        assert!(!is_part("oakland_part3_an.wrl", "part3_an"));
    }
}
