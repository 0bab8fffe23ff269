//! Experiments: their files, the runs that they stand for, and doing those runs.

mod grid;
mod harness;
mod keep;
mod measure;
mod plan;
mod questions;
mod recorder;
mod runner;
mod shard;
mod spec;
pub mod store;

pub use grid::{MAX_RUNS, Overrides};
pub use harness::Harness;
pub use plan::Plan;
pub use runner::{Runner, Tally};
pub use shard::{InvalidShard, Shard};
pub use spec::Experiment;

use crate::datasets::DatasetError;
use crate::formats::FormatError;
use crate::methods::{MethodError, ParameterError};
use crate::support::files::FileError;
use crate::support::names::UnknownName;

/// Why an experiment cannot start.
#[derive(Debug, thiserror::Error)]
pub enum ExperimentError {
    /// `--set` has a key that only methods which were not chosen have.
    #[error("--set: none of the chosen methods has the key `{key}`; `{method}` has it")]
    KeyOfAnother {
        /// The key.
        key: String,
        /// One method that has it.
        method: &'static str,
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
        method: &'static str,
        /// The key.
        key: &'static str,
    },
    /// A file that a method would read is not valid.
    #[error(transparent)]
    Input(#[from] MethodError),
    /// A scene cannot be loaded, or is too small for the draw.
    #[error(transparent)]
    Dataset(#[from] DatasetError),
    /// The running program cannot be read to tell its build.
    #[error(transparent)]
    Program(#[from] FileError),
}
