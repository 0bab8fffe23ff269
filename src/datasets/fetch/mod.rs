//! The cache folder, and filling it from the publishers' addresses.

mod http;
mod hub;

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use indicatif::MultiProgress;
use serde::Deserialize;
use xxhash_rust::xxh3::xxh3_64;

use super::Dataset;
use super::sources::SourceFault;
use crate::formats::{FormatError, archive};
use crate::support::files::FileError;
use crate::support::progress::Progress;

/// One of the `downloads` of a catalogue's entry.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Download {
    pub url: String,
    bytes: Option<u64>,
    sha256: Option<String>,
    /// The one file to take from the archive.
    pub only: Option<String>,
}

#[derive(Debug, thiserror::Error)]
enum Cause {
    #[error("cannot download {0}: {1}")]
    Http(String, http::HttpError),
    #[error(transparent)]
    Format(#[from] FormatError),
    #[error(transparent)]
    File(#[from] FileError),
}

/// Why a scene's files could not be fetched.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct FetchError(Cause);

impl Download {
    pub(super) fn check(&self) -> Result<(), SourceFault> {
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
        Err(SourceFault::Download(self.url.clone(), fault))
    }

    fn file_name(&self) -> &str {
        let path = self.url.split(['?', '#']).next().unwrap_or_default();
        path.rsplit('/').next().unwrap_or_default()
    }
}

/// A data folder that downloads fill, with their unfinished files beside it.
#[derive(Debug, Clone)]
pub(super) struct Cache(pub PathBuf);

impl Cache {
    pub(super) fn data_dir(&self) -> PathBuf {
        self.0.join("data")
    }

    /// A download is deleted only once all of the scene's files are in place, so one that is left means that they may not be.
    pub(super) fn holds(&self, dataset: &Dataset) -> bool {
        let is_left = |download| self.path(dataset, download).exists();
        !dataset.downloads.iter().any(is_left) && dataset.is_in(&self.data_dir())
    }

    /// Waits until no other process is fetching, and keeps them out until the file is dropped.
    pub(super) fn lock(&self) -> Result<File, FetchError> {
        let path = self.0.join("downloads/lock");
        let lock = || {
            fs::create_dir_all(self.0.join("downloads"))?;
            let file = File::create(&path)?;
            file.lock().map(|()| file)
        };
        lock().map_err(|cause| FetchError(FileError::writing(&path)(cause).into()))
    }

    /// Downloads and unpacks the files of `dataset`. The caller holds the lock.
    pub(super) fn fetch(&self, dataset: &Dataset, tell: fn(&str)) -> Result<(), FetchError> {
        let files: Vec<_> = (dataset.downloads.iter())
            .map(|download| (download, self.path(dataset, download)))
            .collect();
        let fetch = || {
            for (download, path) in files.iter().filter(|(_, path)| !path.exists()) {
                tell(&format!("downloading {}", download.url));
                let progress = Progress::on(&MultiProgress::new(), download.file_name().to_owned());
                http::download(download, path, &progress)
                    .map_err(|cause| Cause::Http(download.url.clone(), cause))?;
            }
            let folder = self.data_dir().join(dataset.source.folder());
            for (download, path) in &files {
                tell(&format!(
                    "unpacking {} into {}",
                    download.file_name(),
                    folder.display()
                ));
                self.install(download, path, &folder)?;
            }
            for (_, path) in &files {
                fs::remove_file(path).map_err(FileError::writing(path))?;
            }
            Ok(())
        };
        fetch().map_err(FetchError)
    }

    /// Unpacks beside the data first, so that only whole files reach `folder`.
    fn install(&self, download: &Download, path: &Path, folder: &Path) -> Result<(), Cause> {
        let draft = self.0.join("downloads/unpacking");
        // A killed process leaves its draft.
        fs::remove_dir_all(&draft).ok();
        fs::create_dir(&draft).map_err(FileError::writing(&draft))?;
        let names = if archive::is_archive(path) {
            archive::unpack(path, &draft, download.only.as_deref()).inspect_err(|_| {
                // The next attempt must not meet the same bytes.
                fs::remove_file(path).ok();
                fs::remove_dir_all(&draft).ok();
            })?
        } else {
            fs::copy(path, draft.join(download.file_name())).map_err(FileError::writing(&draft))?;
            vec![download.file_name().into()]
        };
        let place = |name: &PathBuf| -> io::Result<()> {
            let target = folder.join(name);
            fs::create_dir_all(target.parent().unwrap_or(folder))?;
            fs::rename(draft.join(name), target)
        };
        let placing = names
            .iter()
            .try_for_each(place)
            .and_then(|()| fs::remove_dir_all(&draft));
        Ok(placing.map_err(FileError::writing(folder))?)
    }

    fn path(&self, dataset: &Dataset, download: &Download) -> PathBuf {
        let identity = xxh3_64(format!("{} {download:?}", dataset.name).as_bytes());
        self.0
            .join("downloads")
            .join(format!("{identity:016x}-{}", download.file_name()))
    }
}
