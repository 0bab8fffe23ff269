//! Why the store cannot be used.

use std::path::PathBuf;

use crate::engine::ModelError;
use crate::support::files::FileError;

/// Why the store cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// One of its files cannot be read or written.
    #[error(transparent)]
    File(#[from] FileError),
    /// A model cannot be written.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// One of its files fails its checksum or has another format version.
    #[error("{} is damaged or from another version of pointbench: run the experiment again", .0.display())]
    Unusable(PathBuf),
    /// Nothing was run into this folder.
    #[error("there are no stored runs for {}: give a folder that `pointbench run` wrote on this machine", .0.display())]
    Absent(PathBuf),
}
