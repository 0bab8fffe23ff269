//! Why the viewer could not start, or could not answer a request.

use std::io;

use crate::algorithms::geometry::GeometryError;
use crate::experiment::store::StoreError;
use crate::labelling::{EditError, LabelError};
use crate::report::Unavailable;

/// Why the viewer could not start, or could not answer a request.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message says what its variant means")]
pub enum ViewerError {
    #[error("cannot listen on 127.0.0.1:{0}: {1}; choose another --port, or leave it out")]
    Listen(u16, io::Error),
    #[error(transparent)]
    Label(#[from] LabelError),
    #[error(transparent)]
    Edit(#[from] EditError),
    #[error("cannot start the threads: {0}")]
    Threads(#[from] rayon::ThreadPoolBuildError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Geometry(#[from] GeometryError),
    #[error("cannot load the scene as it was run: {0}")]
    Scene(#[from] Unavailable),
    #[error("{0} has no finished run to show")]
    NoRuns(String),
    /// The user asked for something that cannot be done, and asking again will not help.
    #[error("{0}")]
    Refused(String),
    #[error("the request is malformed: {0}")]
    Malformed(#[from] serde_json::Error),
    #[error("there is nothing at this address")]
    NotFound,
    #[error("the scan could not be opened; the terminal says why")]
    NotLoaded,
}

impl ViewerError {
    /// The HTTP status. The page tries an edit again after one of 500.
    pub(super) fn status(&self) -> u16 {
        match self {
            Self::Refused(_) | Self::Edit(EditError::Invalid(_)) | Self::Malformed(_) => 400,
            Self::NotFound => 404,
            _ => 500,
        }
    }
}
