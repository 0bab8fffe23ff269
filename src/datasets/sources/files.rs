//! Finding a scene's files.

use std::path::{Path, PathBuf};

use crate::datasets::error::DatasetError;
use crate::support::files;
use crate::support::names::wildcard;

/// Returns `path` if there is something there.
pub(super) fn require(path: PathBuf) -> Result<PathBuf, DatasetError> {
    if path.exists() {
        Ok(path)
    } else {
        Err(DatasetError::NotFound(path.display().to_string()))
    }
}

/// Like [`files::walk`], for a folder that a scene needs.
pub(super) fn walk(folder: &Path, depth: usize) -> Result<Vec<PathBuf>, DatasetError> {
    if !folder.is_dir() {
        return Err(DatasetError::NotFound(format!(
            "folder {}",
            folder.display()
        )));
    }
    Ok(files::walk(folder, depth)?)
}

/// The one of `candidates` for `part`, if there is any.
pub(super) fn at_most_one(
    part: &str,
    mut candidates: impl Iterator<Item = PathBuf>,
) -> Result<Option<PathBuf>, DatasetError> {
    match (candidates.next(), candidates.next()) {
        (Some(first), Some(second)) => Err(DatasetError::Ambiguous {
            part: part.to_owned(),
            files: [first, second],
        }),
        (only, _) => Ok(only),
    }
}

pub(super) fn file_name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

/// What `*` can stand for in the first step of the path `pattern` that has one.
pub(super) fn endings(pattern: &str, data_dir: &Path) -> Vec<String> {
    let is_open = |path: &&Path| path.to_string_lossy().contains('*');
    let Some(step) = Path::new(pattern).ancestors().take_while(is_open).last() else {
        return Vec::new();
    };
    let paths = walk(&data_dir.join(step).with_file_name(""), 1).unwrap_or_default();
    let ending = |path: &PathBuf| Some(wildcard(&file_name(step), &file_name(path))?.to_owned());
    paths.iter().filter_map(ending).collect()
}
