//! Files that know their format version and whether they are intact.
//!
//! The first line is `pointbench FORMAT CHECKSUM`, and the checksum covers all that follows it.

use std::io::ErrorKind;
use std::path::Path;

use xxhash_rust::xxh3::xxh3_128;

use super::StoreError;
use crate::support::files::{FileError, write_atomically};

/// Raise it whenever the content of a stored file changes shape.
const FORMAT: u32 = 1;

fn first_line(content: &[u8]) -> String {
    format!("pointbench {FORMAT} {:032x}\n", xxh3_128(content))
}

pub(super) fn write(path: &Path, content: &[u8]) -> Result<(), FileError> {
    write_atomically(path, &[first_line(content).as_bytes(), content].concat())
}

/// The content, or none if there is no such file.
pub(super) fn read(path: &Path) -> Result<Option<Vec<u8>>, StoreError> {
    let file = match std::fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        other => other.map_err(FileError::reading(path))?,
    };
    match file.split_at_checked(first_line(&[]).len()) {
        Some((line, content)) if line == first_line(content).as_bytes() => {
            Ok(Some(content.to_vec()))
        }
        _ => Err(StoreError::Unusable(path.to_owned())),
    }
}
