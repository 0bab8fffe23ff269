//! Why a function on arrays failed.

use std::io;

use crate::algorithms::geometry::GeometryError;
use crate::algorithms::graph::GraphError;
use crate::datasets::DatasetError;
use crate::engine::{MethodError, ModelError, ParameterError};
use crate::experiment::TooManyLabels;
use crate::formats::FormatError;
use crate::labelling::LabelError;
use crate::nn::DeviceError;
use crate::support::files::FileError;
use crate::support::names::UnknownName;

/// Why a function on arrays failed, in the kinds that a caller treats differently.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ArrayError {
    /// An argument, or the content of a file, is not valid.
    #[error("{0}")]
    Invalid(String),
    /// A file is missing, or cannot be read or written.
    #[error("{1}")]
    File(io::ErrorKind, String),
    /// A method or a device failed.
    #[error("{0}")]
    Failed(String),
}

pub(super) fn ensure(condition: bool, cause: impl FnOnce() -> String) -> Result<(), ArrayError> {
    condition
        .then_some(())
        .ok_or_else(|| ArrayError::Invalid(cause()))
}

macro_rules! invalid_from {
    ($($error:ty),*) => {$(
        impl From<$error> for ArrayError {
            fn from(error: $error) -> Self {
                Self::Invalid(error.to_string())
            }
        }
    )*};
}

invalid_from!(
    GeometryError,
    GraphError,
    ParameterError,
    TooManyLabels,
    UnknownName
);

impl From<DeviceError> for ArrayError {
    fn from(error: DeviceError) -> Self {
        Self::Failed(error.to_string())
    }
}

impl From<FileError> for ArrayError {
    fn from(error: FileError) -> Self {
        Self::File(error.kind(), error.to_string())
    }
}

impl From<FormatError> for ArrayError {
    fn from(error: FormatError) -> Self {
        match error {
            FormatError::File(error) => error.into(),
            other => Self::Invalid(other.to_string()),
        }
    }
}

impl From<ModelError> for ArrayError {
    fn from(error: ModelError) -> Self {
        match error {
            ModelError::File(error) => error.into(),
            other => Self::Invalid(other.to_string()),
        }
    }
}

impl From<DatasetError> for ArrayError {
    fn from(error: DatasetError) -> Self {
        match error {
            DatasetError::Format(error) => error.into(),
            other if other.is_absence() => Self::File(io::ErrorKind::NotFound, other.to_string()),
            other => Self::Invalid(other.to_string()),
        }
    }
}

impl From<LabelError> for ArrayError {
    fn from(error: LabelError) -> Self {
        let message = error.to_string();
        match error {
            LabelError::Format(error) => error.into(),
            LabelError::Model(error) => error.into(),
            LabelError::Setting(method, error) => {
                Self::Invalid(format!("method `{method}`: {error}"))
            }
            LabelError::NoClicks(method) => {
                Self::Invalid(format!("method `{method}` needs a few labelled points"))
            }
            LabelError::Method { cause, .. } => match cause {
                MethodError::Absent(_) => Self::File(io::ErrorKind::NotFound, message),
                MethodError::Failed(_) => Self::Failed(message),
                MethodError::Unsuitable(_) => Self::Invalid(message),
            },
            _ => Self::Invalid(message),
        }
    }
}
