//! TOML, for catalogues and experiments.

use std::fs;
use std::path::Path;

use serde::de::DeserializeOwned;

use super::FormatError;
use crate::support::files::FileError;
use crate::support::names::UnknownName;

/// Reads the file at `path`.
pub fn read<T: DeserializeOwned>(path: &Path) -> Result<T, FormatError> {
    let text = fs::read_to_string(path).map_err(FileError::reading(path))?;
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
