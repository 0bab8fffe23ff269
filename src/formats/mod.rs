//! File formats, one to a module.

pub mod oakland;
pub mod toml;

use crate::files::FileError;

/// Why a file could not be understood.
#[derive(Debug, thiserror::Error)]
pub enum FormatError {
    /// It could not be read at all.
    #[error(transparent)]
    File(#[from] FileError),
    /// One of its lines is wrong.
    #[error("{file}, line {line}: {cause}")]
    Line {
        /// The file's path, or the name of a built-in one.
        file: String,
        /// The line, counting from 1.
        line: usize,
        /// What is wrong with it.
        cause: String,
    },
}
