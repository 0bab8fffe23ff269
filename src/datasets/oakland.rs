//! Scenes made of files in the format of the Oakland data set.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::Deserialize;
use walkdir::WalkDir;

use super::scene::class_sizes;
use super::{Dataset, DatasetError, Scene};
use crate::cloud::{Class, Cloud};
use crate::files::FileError;
use crate::formats::{FormatError, oakland};

const EXTENSION: &str = ".xyz_label_conf";

/// The store keeps a label in a byte, and needs one value for a point without a class.
const MOST_CLASSES: usize = Class::MAX as usize;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Source {
    folder: PathBuf,
    parts: Vec<Part>,
    classes: Vec<ClassEntry>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Part {
    name: String,
    points: Option<usize>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct ClassEntry {
    name: String,
    codes: Vec<u32>,
    points: Option<usize>,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum SourceFault {
    #[error("`classes` has {0} entries, and the limit is {MOST_CLASSES}")]
    TooManyClasses(usize),
    #[error("the {0} `{1}` is listed twice")]
    Repeated(&'static str, String),
}

impl Source {
    pub(super) fn check(&self) -> Result<(), SourceFault> {
        if self.classes.len() > MOST_CLASSES {
            return Err(SourceFault::TooManyClasses(self.classes.len()));
        }
        distinct(
            "part",
            self.parts.iter().map(|part| part.name.to_lowercase()),
        )?;
        distinct("class", self.classes.iter().map(|class| class.name.clone()))?;
        distinct(
            "code",
            self.classes
                .iter()
                .flat_map(|class| &class.codes)
                .map(u32::to_string),
        )
    }

    /// Joins the parts in the catalogue's order, and drops the points whose code belongs to no class.
    pub(super) fn load(&self, dataset: &Dataset, data_dir: &Path) -> Result<Scene, DatasetError> {
        let folder = data_dir.join(&self.folder);
        let paths = self.find_parts(dataset, &folder)?;
        let files: Vec<_> = paths.par_iter().map(|path| oakland::read(path)).collect();

        let class_of: BTreeMap<u32, Class> = (self.classes.iter().zip(0..=Class::MAX))
            .flat_map(|(entry, class)| entry.codes.iter().map(move |&code| (code, class)))
            .collect();
        let (mut coordinates, mut truth) = (Vec::new(), Vec::new());
        for ((part, path), records) in self.parts.iter().zip(&paths).zip(files) {
            let before = truth.len();
            for record in records? {
                if let Some(&class) = class_of.get(&record.code) {
                    coordinates.push(record.position);
                    truth.push(class);
                }
            }
            verify(
                path.display().to_string(),
                truth.len() - before,
                part.points,
            )?;
        }
        for (class, size) in self
            .classes
            .iter()
            .zip(class_sizes(&truth, self.classes.len()))
        {
            verify(
                format!("class `{}` in {}", class.name, folder.display()),
                size,
                class.points,
            )?;
        }
        let classes: Vec<_> = self
            .classes
            .iter()
            .map(|class| class.name.as_str())
            .collect();
        Scene::new(
            &dataset.name,
            Cloud::from_coordinates(&coordinates),
            &classes,
            truth,
        )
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
        let entries = entries
            .map_err(FileError::reading(folder))
            .map_err(FormatError::from)?;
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

fn verify(holder: String, found: usize, expected: Option<usize>) -> Result<(), DatasetError> {
    match expected {
        Some(expected) if expected != found => Err(DatasetError::Count {
            holder,
            found,
            expected,
        }),
        _ => Ok(()),
    }
}

fn distinct(
    kind: &'static str,
    mut names: impl Iterator<Item = String>,
) -> Result<(), SourceFault> {
    let mut seen = BTreeSet::new();
    names
        .find(|name| !seen.insert(name.clone()))
        .map_or(Ok(()), |name| Err(SourceFault::Repeated(kind, name)))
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
