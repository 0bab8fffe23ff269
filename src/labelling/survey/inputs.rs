//! The files that a user's arguments stand for.

use std::collections::HashSet;
use std::fs::{self, DirEntry};
use std::io;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::formats::{CLOUD_EXTENSIONS, FormatError, PointFile, Purpose, extension};
use crate::labelling::{LabelError, Request};
use crate::support::files::{FileError, is_hidden};

/// These may be clouds, or lists and notes that lie beside them.
const TEXTS: [&str; 2] = ["csv", "txt"];

/// Each file of the request, and the clouds directly in each of its folders, once each.
pub(super) fn list(request: &Request) -> Result<Vec<PathBuf>, LabelError> {
    let mut paths = Vec::new();
    for path in request.clouds {
        if path.is_dir() {
            paths.extend(in_folder(path, request)?);
        } else {
            paths.push(path.clone());
        }
    }
    let mut seen = HashSet::new();
    paths.retain(|path| seen.insert(real(path)));
    Ok(paths)
}

fn in_folder(folder: &Path, request: &Request) -> Result<Vec<PathBuf>, LabelError> {
    let has = |path: &Path, extensions: &[&str]| extensions.contains(&&*extension(path));
    let clicks = Vec::from_iter(request.clicks.iter().map(|path| real(path)));
    // A link that leads nowhere is one bad tile.
    let entries = fs::read_dir(folder).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let mut entries = entries.map_err(FileError::reading(folder))?;
    entries.retain(|entry| !is_hidden(&entry.file_name().to_string_lossy()));
    let mut paths = Vec::from_iter(entries.iter().map(DirEntry::path).sorted());
    paths.retain(|path| {
        !path.is_dir()
            && (has(path, &CLOUD_EXTENSIONS) || has(path, &TEXTS) && !clicks.contains(&real(path)))
    });
    for kind in TEXTS {
        // Among tiles of its kind, a file that cannot be read is a bad tile.
        let mut texts = paths.iter().filter(|path| has(path, &[kind]));
        if paths.iter().any(|path| !has(path, &[kind]))
            && !texts.any(|path| PointFile::open(path, Purpose::Points).is_ok())
        {
            for path in paths.extract_if(.., |path| has(path, &[kind])) {
                let line = format!("{} is not a cloud, and is passed over", path.display());
                request.context.note(&line);
            }
        }
    }
    if paths.is_empty() {
        let extensions = CLOUD_EXTENSIONS.iter().chain(&TEXTS).join(", .");
        let cause = format!(
            "the folder has no file that ends in .{extensions}; folders in it are not read"
        );
        return Err(FormatError::content(folder, cause).into());
    }
    Ok(paths)
}

/// The same for all paths to one file.
pub(super) fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}
