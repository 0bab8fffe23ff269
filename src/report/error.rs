//! The errors of a report.

use crate::experiment::store::StoreError;
use crate::support::files::FileError;

/// Why a report cannot be written.
#[derive(Debug, thiserror::Error)]
pub enum ReportError {
    /// The experiment is not in the store.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// A file cannot be written.
    #[error(transparent)]
    File(#[from] FileError),
    /// A figure cannot be encoded.
    #[error("cannot draw a figure: {0}")]
    Drawing(String),
}

impl ReportError {
    pub(super) fn drawing(cause: impl ToString) -> Self {
        Self::Drawing(cause.to_string())
    }
}
