//! Reading and writing whole files, with errors that name them.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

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

    /// The kind of the system's error.
    pub(crate) fn kind(&self) -> io::ErrorKind {
        self.cause.kind()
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

/// The whole content of a file, on the disk under another name. It is deleted unless it is published.
pub(crate) struct Draft {
    path: PathBuf,
    content: tempfile::TempPath,
}

impl Draft {
    /// A draft of `path`. It makes the folder if need be.
    pub fn new(path: &Path, content: &[u8]) -> Result<Self, FileError> {
        fs::create_dir_all(folder_of(path)).map_err(FileError::writing(path))?;
        Self::filled(path, |file| {
            file.write_all(content).map_err(FileError::writing(path))
        })
    }

    /// Gives it its name, so that a reader finds either the old content or all of the new.
    pub fn publish(self) -> Result<(), FileError> {
        let renamed = self.content.persist(&self.path);
        renamed.map_err(|failure| FileError::writing(&self.path)(failure.error))
    }

    fn filled<Error: From<FileError>>(
        path: &Path,
        fill: impl FnOnce(&mut fs::File) -> Result<(), Error>,
    ) -> Result<Self, Error> {
        let complete = |file: &mut fs::File| {
            fill(file)?;
            Ok::<_, Error>(file.sync_all().map_err(FileError::writing(path))?)
        };
        let draft = |content| Self {
            path: path.to_owned(),
            content,
        };
        #[cfg(target_os = "linux")]
        if let Ok(mut file) = unnamed::create(folder_of(path)) {
            complete(&mut file)?;
            let content = unnamed::link(&file, folder_of(path));
            return Ok(draft(content.map_err(FileError::writing(path))?));
        }
        let (mut file, content) = draft_of(path)?.into_parts();
        complete(&mut file)?;
        Ok(draft(content))
    }
}

/// Files that get a name only when they are complete, so that a kill leaves no part of one behind.
#[cfg(target_os = "linux")]
mod unnamed {
    use std::fs::File;
    use std::io;
    use std::os::fd::AsRawFd;
    use std::path::Path;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags, linkat, open};

    /// It fails where such a file cannot be made or named, as on NFS or without `/proc`.
    pub fn create(folder: &Path) -> io::Result<File> {
        let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
        let new = || open(folder, flags, Mode::from(0o666)).map(File::from);
        link(&new()?, folder)?;
        Ok(new()?)
    }

    pub fn link(file: &File, folder: &Path) -> io::Result<tempfile::TempPath> {
        let handle = format!("/proc/self/fd/{}", file.as_raw_fd());
        let link = |name: &Path| Ok(linkat(CWD, &handle, CWD, name, AtFlags::SYMLINK_FOLLOW)?);
        let named = tempfile::Builder::new().make_in(folder, link)?;
        Ok(named.into_temp_path())
    }
}

/// Writes `path`, and its folder if need be, through a [`Draft`].
pub(crate) fn write_atomically(path: &Path, content: &[u8]) -> Result<(), FileError> {
    Draft::new(path, content)?.publish()
}

/// Like [`write_atomically`], for content that `fill` writes piece by piece into a folder that is there.
pub(crate) fn write_atomically_with<Error: From<FileError>>(
    path: &Path,
    fill: impl FnOnce(&mut fs::File) -> Result<(), Error>,
) -> Result<(), Error> {
    Ok(Draft::filled(path, fill)?.publish()?)
}

/// Checks that a file could be written at `path` now, and that it is none of the `others`. It leaves nothing behind.
pub(crate) fn check_output(path: &Path, others: &[&Path]) -> Result<(), FileError> {
    let refuse = |cause: &str| Err(FileError::writing(path)(io::Error::other(cause)));
    match fs::metadata(path) {
        _ if others.iter().any(|other| is_same(path, other)) => {
            refuse("it is also an input or another output; choose another name")
        }
        Ok(found) if !found.is_file() => refuse("it is a folder or a device"),
        Ok(found) if found.permissions().readonly() => refuse("it is read-only"),
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
            Err(FileError::writing(path)(cause))
        }
        _ if !folder_of(path).is_dir() => refuse("its folder does not exist"),
        _ if path.to_string_lossy().ends_with(std::path::is_separator) => {
            refuse("it names a folder")
        }
        _ => draft_of(path).map(drop),
    }
}

/// Whether two paths lead to one file, which need not exist yet.
fn is_same(one: &Path, other: &Path) -> bool {
    let real = |path: &Path| {
        let in_folder = || Some(folder_of(path).canonicalize().ok()?.join(path.file_name()?));
        path.canonicalize().ok().or_else(in_folder)
    };
    real(one).is_some_and(|one| Some(one) == real(other))
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    let folder = path
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty());
    folder.unwrap_or(Path::new("."))
}

fn draft_of(path: &Path) -> Result<tempfile::NamedTempFile, FileError> {
    // Opened here because `tempfile` would make the file private to its owner.
    let draft =
        tempfile::Builder::new().make_in(folder_of(path), |draft| fs::File::create_new(draft));
    draft.map_err(FileError::writing(path))
}

/// What to call a file where its folder does not matter.
pub(crate) fn file_name(path: &Path) -> String {
    path.file_name()
        .map_or(path, Path::new)
        .display()
        .to_string()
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

/// Waits until no other process holds the lock file at `path`, and holds it until the result is dropped.
pub(crate) fn lock(path: &Path) -> Result<fs::File, FileError> {
    let file = fs::create_dir_all(folder_of(path)).and_then(|()| fs::File::create(path));
    file.and_then(|file| file.lock().map(|()| file))
        .map_err(FileError::writing(path))
}

/// Whether a file of this name is hidden. macOS adds such names to archives and to foreign disks.
pub(crate) fn is_hidden(name: &str) -> bool {
    name.starts_with('.') || name == "__MACOSX"
}

/// What lies in `folder` and up to `depth` levels down, in order of name, without what is hidden.
pub(crate) fn walk(folder: &Path, depth: usize) -> Result<Vec<PathBuf>, FileError> {
    let entries = WalkDir::new(folder)
        .follow_links(true)
        .min_depth(1)
        .max_depth(depth)
        .sort_by_file_name();
    let visible = entries
        .into_iter()
        .filter_entry(|entry| !is_hidden(&entry.file_name().to_string_lossy()));
    let paths = visible.map(|entry| entry.map(DirEntry::into_path));
    paths
        .collect::<Result<_, _>>()
        .map_err(FileError::reading(folder))
}
