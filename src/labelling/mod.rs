//! Labelling a user's own cloud: [`label`], [`suggest`] and [`score`].

mod clicks;
mod codes;
mod job;
mod label;
mod scan;
mod score;
mod snap;
mod suggest;

use std::path::{Path, PathBuf};

pub use job::Request;
pub use label::{ClassCount, Counts, Destinations, label};
pub use score::{Comparison, score};
pub use suggest::suggest;

use crate::cloud::MAX_CLASSES;
use crate::formats::FormatError;
use crate::methods::{MethodError, ParameterError};
use crate::report::ReportError;
use crate::support::files::{self, FileError};

/// Why a cloud could not be labelled or scored.
#[derive(Debug, thiserror::Error)]
pub enum LabelError {
    /// A file is unreadable, malformed or unsuitable, or cannot be written.
    #[error(transparent)]
    Format(#[from] FormatError),
    /// The method does not have a key, or not that value.
    #[error("--set, for method `{0}`: {1}")]
    Setting(&'static str, ParameterError),
    /// The method gave no labels.
    #[error("method `{0}`: {1}")]
    Method(&'static str, MethodError),
    /// The method learns from labelled points, and was given none.
    #[error(
        "method `{0}` needs a few labelled points: give --labels a CSV file of `x,y,z,label`, or a cloud in which some points have a class"
    )]
    NoClicks(&'static str),
    /// An output would replace an input or another output.
    #[error("{} is also an input or another output; choose another name", .0.display())]
    Overwrite(PathBuf),
    /// The coordinates are angles.
    #[error(
        "{}: its coordinates are in degrees ({reason}), and shapes are measured in metres; reproject it, for example to UTM",
        file.display()
    )]
    Degrees {
        /// The cloud.
        file: PathBuf,
        /// How that is known.
        reason: String,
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

/// Receives what a user should know and that is no error, a line at a time.
pub type Remarks<'a> = &'a dyn Fn(&str);

/// Checks that `output` can be written, and is none of the `others`.
fn check_output<'a>(
    output: &Path,
    mut others: impl Iterator<Item = &'a Path>,
) -> Result<(), LabelError> {
    if others.any(|other| files::is_same(output, other)) {
        return Err(LabelError::Overwrite(output.to_owned()));
    }
    Ok(files::check_writable(output)?)
}

fn check_class_count(file: &Path, count: usize) -> Result<(), LabelError> {
    if count <= MAX_CLASSES {
        return Ok(());
    }
    Err(LabelError::TooManyClasses {
        file: file.to_owned(),
        count,
    })
}
