//! Reading and writing whole files, with errors that name them.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// A file or folder could not be read or written.
#[derive(Debug, thiserror::Error)]
#[error("cannot {action} {}: {cause}", path.display())]
pub struct FileError {
    action: &'static str,
    path: PathBuf,
    cause: io::Error,
}

impl FileError {
    /// For `map_err` on an attempt to read `path`.
    pub(crate) fn reading<Cause: Into<io::Error>>(path: &Path) -> impl FnOnce(Cause) -> Self {
        Self::doing("read", path)
    }

    /// For `map_err` on an attempt to write `path`.
    pub(crate) fn writing(path: &Path) -> impl FnOnce(io::Error) -> Self {
        Self::doing("write", path)
    }

    /// For `map_err` on an attempt to unpack the archive at `path`.
    pub(crate) fn unpacking(path: &Path) -> impl FnOnce(io::Error) -> Self {
        Self::doing("unpack", path)
    }

    fn doing<Cause: Into<io::Error>>(
        action: &'static str,
        path: &Path,
    ) -> impl FnOnce(Cause) -> Self {
        move |cause| Self {
            action,
            path: path.to_owned(),
            cause: cause.into(),
        }
    }
}

/// Writes `path`, and its folder if need be, so that a reader finds either the old content or all of the new.
pub(crate) fn write_atomically(path: &Path, content: &[u8]) -> Result<(), FileError> {
    let write = || {
        let folder = path.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        // Opened here because `tempfile` would make the file private to its owner.
        let mut draft =
            tempfile::Builder::new().make_in(folder, |draft| fs::File::create_new(draft))?;
        draft.write_all(content)?;
        draft.as_file().sync_all()?;
        draft.persist(path)?;
        Ok(())
    };
    write().map_err(FileError::writing(path))
}

/// Removes the file at `path`, if it is there.
pub(crate) fn remove(path: &Path) -> Result<(), FileError> {
    match fs::remove_file(path) {
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(FileError {
            action: "remove",
            path: path.to_owned(),
            cause,
        }),
        _ => Ok(()),
    }
}
