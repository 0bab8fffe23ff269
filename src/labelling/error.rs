//! Why a user's cloud could not be labelled or scored.

use std::path::{Path, PathBuf};

use crate::cloud::MAX_CLASSES;
use crate::engine::{MethodError, ModelError, ParameterError};
use crate::formats::FormatError;
use crate::report::ReportError;
use crate::support::files::FileError;

/// Why a cloud could not be labelled or scored.
#[derive(Debug, thiserror::Error)]
pub enum LabelError {
    /// A file is unreadable, malformed or unsuitable, or cannot be written.
    #[error(transparent)]
    Format(#[from] FormatError),
    /// The method does not have a key, or not that value.
    #[error("--set, for method `{0}`: {1}")]
    Setting(String, ParameterError),
    /// The method gave no labels.
    #[error("method `{method}`{}: {cause}", .model.as_ref().map_or(String::new(), |path| format!(" with {}", path.display())))]
    Method {
        /// Its name.
        method: String,
        /// The file of its model.
        model: Option<PathBuf>,
        /// Why.
        cause: MethodError,
    },
    /// The method learns from labelled points, and was given none.
    #[error(
        "method `{0}` needs a few labelled points: give --labels a CSV file of `x,y,z,label`, or a cloud in which some points have a class"
    )]
    NoClicks(String),
    /// `annotate` was given several files of clicks.
    #[error("give --labels once: it names the file that keeps the clicks")]
    OneClicksFile,
    /// The method is asked for a model, and has none.
    #[error("method `{0}` has no model that carries over from one cloud to another; {1}")]
    NoModel(String, &'static str),
    /// A model cannot be read or written.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// Some files of a survey have no output. Each has had its own message.
    #[error("{failed} of the {total} files could not be labelled, as said above")]
    Tiles {
        /// How many failed.
        failed: usize,
        /// How many there are.
        total: usize,
    },

    /// There are more classes than a byte can tell apart.
    #[error("{}: there are {count} classes, and the limit is {MAX_CLASSES}", file.display())]
    TooManyClasses {
        /// The file that has them.
        file: PathBuf,
        /// How many there are.
        count: usize,
    },
    /// The point format of the output has no code for a class.
    #[error(
        "{}: class `{class}` does not fit, as the codes of this point format end at {largest}; give it another code, write PLY or CSV, or convert the input to LAS 1.4 with point format 6 or above",
        file.display()
    )]
    Code {
        /// The output.
        file: PathBuf,
        /// The class.
        class: String,
        /// The largest code that the output can hold.
        largest: u32,
    },
    /// Two files to be scored do not describe the same points or classes.
    #[error("{} cannot be scored against {}: {cause}", predicted.display(), truth.display())]
    Mismatch {
        /// The labels to score.
        predicted: PathBuf,
        /// The true labels.
        truth: PathBuf,
        /// How they differ.
        cause: String,
    },
    /// The preview could not be drawn.
    #[error(transparent)]
    Preview(#[from] ReportError),
}

impl From<FileError> for LabelError {
    fn from(error: FileError) -> Self {
        Self::Format(error.into())
    }
}

pub(super) fn check_class_count(file: &Path, count: usize) -> Result<(), LabelError> {
    if count <= MAX_CLASSES {
        return Ok(());
    }
    Err(LabelError::TooManyClasses {
        file: file.to_owned(),
        count,
    })
}
