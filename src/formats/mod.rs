//! File formats, one to a module.

pub mod archive;
pub mod cameras;
pub mod image;
pub mod kitti;
pub mod oakland;
pub mod png;
mod rows;
pub mod s3dis;
pub mod semantic3d;
pub mod text;
pub mod toml;

use std::path::Path;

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
    /// It is wrong as a whole.
    #[error("{file}: {cause}")]
    Content {
        /// The file's path.
        file: String,
        /// What is wrong with it.
        cause: String,
    },
}

impl FormatError {
    pub(crate) fn content(path: &Path, cause: impl ToString) -> Self {
        Self::Content {
            file: path.display().to_string(),
            cause: cause.to_string(),
        }
    }
}

/// A point of a file, with the attributes that its format has.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Record {
    /// In metres.
    pub position: [f64; 3],
    /// Red, green and blue.
    pub colour: Option<[u8; 3]>,
    /// In the scanner's own units.
    pub intensity: Option<f32>,
}
