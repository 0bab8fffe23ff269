//! The errors of a report.

use plotters::drawing::DrawingAreaErrorKind;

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
    /// The plotting library failed.
    #[error("cannot draw a figure: {0}")]
    Drawing(String),
}

impl<E: std::error::Error + Send + Sync> From<DrawingAreaErrorKind<E>> for ReportError {
    fn from(cause: DrawingAreaErrorKind<E>) -> Self {
        Self::Drawing(cause.to_string())
    }
}
