//! Why an experiment cannot start.

use super::draw::TooManyLabels;
use crate::cloud::MAX_CLASSES;
use crate::datasets::DatasetError;
use crate::engine::{MethodError, ParameterError};
use crate::formats::FormatError;
use crate::support::files::FileError;
use crate::support::names::UnknownName;

/// The maximum number of runs in one experiment.
pub const MAX_RUNS: usize = 100_000;

/// Why an experiment cannot start.
#[derive(Debug, thiserror::Error)]
pub enum ExperimentError {
    /// `--set` has a key that only methods which were not chosen have.
    #[error("--set: none of the chosen methods has the key `{key}`; `{method}` has it")]
    KeyOfAnother {
        /// The key.
        key: String,
        /// One method that has it.
        method: String,
    },
    /// Its file is unreadable or malformed.
    #[error(transparent)]
    Format(#[from] FormatError),
    /// It is neither built in nor a file.
    #[error("{0}; or give the path of a TOML file")]
    NotFound(UnknownName),
    /// Its name cannot be that of its results folder.
    #[error(
        "`{0}` cannot name a results folder: it must not start with a dot or be that of another experiment"
    )]
    Name(String),
    /// A scene, a method or a key does not exist.
    #[error("{origin}: {cause}")]
    Unknown {
        /// The file or option that names it.
        origin: String,
        /// The name, and the valid ones.
        cause: UnknownName,
    },
    /// A value is not valid.
    #[error("{origin}: {cause}")]
    Value {
        /// The file or option that sets it.
        origin: String,
        /// What is wrong with it.
        cause: ParameterError,
    },
    /// It has no runs, or too many.
    #[error(
        "{0}: an experiment needs from 1 to {MAX_RUNS} runs; check its datasets, methods, seeds and lists of values"
    )]
    Size(String),
    /// A method declares a key twice, or one that the draw or the scene has.
    #[error("method `{method}` declares the key `{key}`, which is already in use")]
    KeyInUse {
        /// The method.
        method: String,
        /// The key.
        key: String,
    },
    /// An outside method has the name of another method.
    #[error("two methods are called `{0}`: rename the file or the command")]
    MethodName(String),
    /// A file that a method would read is not valid.
    #[error(transparent)]
    Input(#[from] MethodError),
    /// A scene is too small for the draw.
    #[error(transparent)]
    Draw(#[from] TooManyLabels),
    /// Suggestions were asked for after a draw that may lack a class, or on training scenes.
    #[error(
        "suggested labels need `labels` as a number per class, and an experiment without `train`"
    )]
    Suggestions,
    /// Points would be both trained on and scored.
    #[error(
        "`{train}` is in `train` and `{test}` is in `datasets`, but they have the same points: a scene cannot be both trained on and scored"
    )]
    Overlap {
        /// The training scene.
        train: String,
        /// The test scene.
        test: String,
    },
    /// The test scenes of a split would have different rows.
    #[error(
        "{0}: a key is swept that only some test scenes have, so their scores cannot be pooled"
    )]
    UnevenSweep(String),
    /// `--dataset` names a scene that no split tests on.
    #[error("--dataset: `{0}` is a test scene of no split of {1}")]
    NotInSplit(String, String),
    /// A test scene and its training scenes have too many classes between them.
    #[error("scene `{0}` and its training scenes have more than {MAX_CLASSES} classes")]
    Classes(String),
    /// A scene cannot be loaded.
    #[error(transparent)]
    Dataset(#[from] DatasetError),
    /// The running program cannot be read to tell its build.
    #[error(transparent)]
    Program(#[from] FileError),
}

impl ExperimentError {
    pub(super) fn unknown(origin: &str, cause: UnknownName) -> Self {
        Self::Unknown {
            origin: origin.to_owned(),
            cause,
        }
    }
}
