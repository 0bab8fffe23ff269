//! The store's files, each with a format version and a checksum.

use std::io::ErrorKind;
use std::path::Path;

use super::StoreError;
use crate::support::checksum::Envelope;
use crate::support::files::{FileError, write_atomically};

const ENVELOPE: Envelope = Envelope {
    kind: "pointbench",
    format: 1,
};

pub(super) fn write(path: &Path, content: &[u8]) -> Result<(), FileError> {
    write_atomically(path, &ENVELOPE.seal(content))
}

/// The content, or none if there is no such file.
pub(super) fn read(path: &Path) -> Result<Option<Vec<u8>>, StoreError> {
    let file = match std::fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        other => other.map_err(FileError::reading(path))?,
    };
    let content = ENVELOPE
        .open(&file)
        .map_err(|_| StoreError::Unusable(path.to_owned()))?;
    Ok(Some(content.to_vec()))
}
