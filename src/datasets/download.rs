//! The files that a catalogue entry can download.

use std::path::Path;

use serde::Deserialize;

use super::error::EntryError;
use crate::formats::archive;

/// One of the `downloads` of a catalogue's entry.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Download {
    pub url: String,
    pub bytes: Option<u64>,
    pub sha256: Option<String>,
    /// The one file to take from the archive.
    pub only: Option<String>,
}

impl Download {
    pub(super) fn check(&self) -> Result<(), EntryError> {
        let is_sum =
            |sum: &str| sum.len() == 64 && sum.bytes().all(|digit| digit.is_ascii_hexdigit());
        let name = Path::new(self.file_name());
        let is_web = self.url.starts_with("https://") || self.url.starts_with("http://");
        let fault = match &self.sha256 {
            _ if !is_web
                || name.extension().is_none()
                || self.file_name().contains(['\\', ':']) =>
            {
                "must start with https:// or http:// and end in a file's name"
            }
            Some(sum) if !is_sum(sum) => "needs a `sha256` of 64 hexadecimal digits",
            // An archive has checksums of its own. Nothing else would show that a plain file was cut off.
            None if !archive::is_archive(name) => {
                "is not a .zip or .7z file, so it needs a `sha256`"
            }
            _ => return Ok(()),
        };
        Err(EntryError::Download(self.url.clone(), fault))
    }

    pub fn file_name(&self) -> &str {
        let path = self.url.split(['?', '#']).next().unwrap_or_default();
        path.rsplit('/').next().unwrap_or_default()
    }
}
