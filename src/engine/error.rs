//! Why a method gave no labels.

use crate::algorithms::forest::ForestError;
use crate::algorithms::geometry::GeometryError;
use crate::algorithms::graph::GraphError;
use crate::formats::FormatError;
use crate::nn::DeviceError;
use crate::support::files::FileError;

/// Why a method gave no labels.
#[derive(Debug, thiserror::Error)]
pub enum MethodError {
    /// The method cannot work on this scene, for the reason given.
    #[error("{0}")]
    Unsuitable(String),
    /// A file that it needs is not on this machine. The text says how to get it, and names no path.
    #[error("{0}")]
    Absent(String),
    /// The method, or something that it calls, failed.
    #[error(transparent)]
    Failed(Box<dyn std::error::Error + Send + Sync>),
}

impl MethodError {
    /// Wraps the error of something that a method calls: `.map_err(MethodError::failed)`.
    pub fn failed(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Failed(cause.into())
    }
}

macro_rules! failed_from {
    ($($error:ty),*) => {$(
        impl From<$error> for MethodError {
            fn from(error: $error) -> Self {
                Self::failed(error)
            }
        }
    )*};
}

failed_from!(
    DeviceError,
    FileError,
    ForestError,
    FormatError,
    GeometryError,
    GraphError
);
