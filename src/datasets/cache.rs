//! The cache folder, and filling it from the publishers' addresses.

use std::path::{Path, PathBuf};
use std::{fs, io};

use xxhash_rust::xxh3::xxh3_64;

use super::dataset::Dataset;
use super::download::Download;
use crate::formats::{FormatError, archive};
use crate::support::download::{self, DownloadError};
use crate::support::files::{FileError, lock};

/// Why a scene's files could not be fetched.
#[derive(Debug, thiserror::Error)]
pub(super) enum FetchError {
    #[error(transparent)]
    Download(#[from] DownloadError),
    #[error(transparent)]
    Format(#[from] FormatError),
    #[error(transparent)]
    File(#[from] FileError),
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

    /// Downloads and unpacks the files of `dataset`, unless they are there and not `is_damaged`.
    pub(super) fn fetch(
        &self,
        dataset: &Dataset,
        is_damaged: bool,
        tell: fn(&str),
    ) -> Result<(), FetchError> {
        let _lock = lock(&self.0.join("downloads/lock"))?;
        // Another process may have fetched them while this one waited.
        if !is_damaged && self.holds(dataset) {
            return Ok(());
        }
        let files: Vec<_> = (dataset.downloads.iter())
            .map(|download| (download, self.path(dataset, download)))
            .collect();
        for (
            Download {
                url, bytes, sha256, ..
            },
            path,
        ) in files.iter().filter(|(_, path)| !path.exists())
        {
            download::download(
                download::Download {
                    url,
                    bytes: *bytes,
                    sha256: sha256.as_deref(),
                    token: None,
                },
                path,
                tell,
            )?;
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
    }

    /// Unpacks beside the data first, so that only whole files reach `folder`.
    fn install(&self, download: &Download, path: &Path, folder: &Path) -> Result<(), FetchError> {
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
