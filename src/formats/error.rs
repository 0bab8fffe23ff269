//! The errors of readers and writers.

use std::io;
use std::path::Path;

use crate::support::files::FileError;

/// Why a file could not be read or written.
#[derive(Debug, thiserror::Error)]
pub enum FormatError {
    /// An I/O error.
    #[error(transparent)]
    File(#[from] FileError),
    /// One line is invalid.
    #[error("{file}, line {line}: {cause}")]
    Line {
        /// The file's path, or the name of a built-in file.
        file: String,
        /// The line, counting from 1.
        line: usize,
        /// What is wrong with it.
        cause: String,
    },
    /// The file is invalid as a whole.
    #[error("{file}: {cause}")]
    Content {
        /// The file's path.
        file: String,
        /// What is wrong with it.
        cause: String,
    },
}

impl FormatError {
    pub(crate) fn line(path: &Path, line: usize, cause: impl ToString) -> Self {
        let (file, cause) = (path.display().to_string(), cause.to_string());
        Self::Line { file, line, cause }
    }

    pub(crate) fn content(path: &Path, cause: impl ToString) -> Self {
        let (file, cause) = (path.display().to_string(), cause.to_string());
        Self::Content { file, cause }
    }
}

pub(super) type Result<T, E = Cause> = std::result::Result<T, E>;

/// A [`FormatError`] without the file's path, which the public functions add.
#[derive(Debug)]
pub(super) enum Cause {
    Read(io::Error),
    Write(io::Error),
    Line(usize, String),
    Content(String),
}

impl Cause {
    pub fn in_file(self, path: &Path) -> FormatError {
        match self {
            Self::Read(error) => FileError::reading(path)(error).into(),
            Self::Write(error) => FileError::writing(path)(error).into(),
            Self::Line(line, cause) => FormatError::line(path, line, cause),
            Self::Content(cause) => FormatError::content(path, cause),
        }
    }
}

impl From<io::Error> for Cause {
    fn from(error: io::Error) -> Self {
        Self::Read(error)
    }
}

/// A [`Cause::Content`].
pub(super) fn invalid(cause: impl ToString) -> Cause {
    Cause::Content(cause.to_string())
}

/// Fails with `cause` unless the `condition` holds.
pub(super) fn ensure(condition: bool, cause: impl ToString) -> Result<()> {
    condition.then_some(()).ok_or_else(|| invalid(cause))
}
