//! File formats, one to a module.
//!
//! A [`PointFile`] is a cloud in any format. [`Contents`] holds its points, and [`Classified`] writes them with classes.

pub mod archive;
pub mod cameras;
mod classified;
mod columns;
mod contents;
pub mod csv;
mod e57;
pub mod image;
pub mod kitti;
mod label;
mod las;
pub mod oakland;
mod pcd;
mod ply;
pub mod png;
mod point_file;
mod rows;
pub mod s3dis;
pub mod semantic3d;
mod table;
mod text;
pub mod toml;

use std::path::Path;

pub use classified::{Classified, OutputFormat};
pub use contents::{Contents, Ranges, is_valid};
pub use label::{Code, Label};
pub use point_file::{MAX_POINTS, PointFile, Purpose, Units};

use crate::support::files::FileError;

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
    pub(crate) fn line(path: &Path, line: usize, cause: impl ToString) -> Self {
        Self::Line {
            file: path.display().to_string(),
            line,
            cause: cause.to_string(),
        }
    }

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
