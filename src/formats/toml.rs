//! TOML, for catalogues and experiments.

use std::io::Read;
use std::path::Path;

use serde::de::DeserializeOwned;

use super::{FormatError, rows};
use crate::support::files::FileError;
use crate::support::names::UnknownName;

/// It leaves room for the cameras of 100,000 photographs.
const MAX_BYTES: u64 = 64 << 20;

/// Reads the file at `path`.
pub fn read<T: DeserializeOwned>(path: &Path) -> Result<T, FormatError> {
    if path.metadata().is_ok_and(|found| found.len() > MAX_BYTES) {
        let cause = format!("a TOML file may have {} MiB", MAX_BYTES >> 20);
        return Err(FormatError::content(path, cause));
    }
    let mut text = String::new();
    let read = rows::open_text(path).and_then(|mut file| file.read_to_string(&mut text));
    read.map_err(FileError::reading(path))?;
    parse(&text, &path.display().to_string())
}

/// Parses `text`, which errors call `file`.
pub fn parse<T: DeserializeOwned>(text: &str, file: &str) -> Result<T, FormatError> {
    toml::from_str(text).map_err(|error| {
        let before = text.bytes().take(error.span().map_or(0, |span| span.start));
        FormatError::Line {
            file: file.to_owned(),
            line: 1 + before.filter(|&byte| byte == b'\n').count(),
            cause: with_nearest_key(error.message()),
        }
    })
}

/// Serde quotes an unknown key and then the valid ones, but does not say which is nearest.
fn with_nearest_key(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    match quoted.next() {
        Some(given) if message.starts_with("unknown field") => {
            UnknownName::new("key", given, quoted).to_string()
        }
        _ => message.to_owned(),
    }
}
