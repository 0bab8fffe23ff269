//! Calls into the library without the GIL, and answers Ctrl-C meanwhile.

use std::io;

use pointbench::Progress;
use pointbench::arrays::{ArrayError, interruptibly};
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;

struct Exception(PyErr);

impl From<ArrayError> for Exception {
    fn from(error: ArrayError) -> Self {
        Self(match error {
            ArrayError::Invalid(message) => PyValueError::new_err(message),
            ArrayError::File(kind, message) => io::Error::new(kind, message).into(),
            ArrayError::Failed(message) => PyRuntimeError::new_err(message),
        })
    }
}

/// After Ctrl-C the work outlives this call for a moment, so it owns copies of its arrays.
pub fn call<T: Send + 'static>(
    py: Python,
    work: impl FnOnce(&Progress) -> Result<T, ArrayError> + Send + 'static,
) -> PyResult<T> {
    let check_signals = || {
        Python::try_attach(|py| py.check_signals())
            .unwrap_or(Ok(()))
            .map_err(Exception)
    };
    py.detach(|| interruptibly(work, check_signals))
        .map_err(|exception| exception.0)
}
