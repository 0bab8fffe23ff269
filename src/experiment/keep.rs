//! Saves the files that a method offers, such as the knowledge graph.

use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

use super::Plan;
use crate::methods::KeptFile;
use crate::support::files::{FileError, write_atomically};

/// Where some of a run's files go.
pub(super) struct Keep {
    folder: PathBuf,
    /// None stands for all of them.
    names: Option<Vec<String>>,
}

impl Keep {
    /// Whether the files are known to be there already.
    pub fn is_done(&self) -> bool {
        let names = self.names.as_ref();
        names.is_some_and(|names| names.iter().all(|name| self.folder.join(name).is_file()))
    }

    pub fn save(&self, files: &[KeptFile]) -> Result<(), FileError> {
        let is_wanted =
            |(name, _): &&KeptFile| self.names.as_ref().is_none_or(|names| names.contains(name));
        let mut wanted = files.iter().filter(is_wanted);
        wanted.try_for_each(|(name, content)| write_atomically(&self.folder.join(name), content))
    }
}

impl Plan<'_> {
    /// Has the first draw of each row save its method's files under `folder`, even if that run is in the store.
    /// Returns the folders of those rows.
    pub fn keep_files(&mut self, folder: &Path) -> Vec<PathBuf> {
        self.keep(folder, None)
    }

    pub(super) fn keep(&mut self, folder: &Path, names: Option<Vec<String>>) -> Vec<PathBuf> {
        let mut folders = Vec::new();
        for (run, job) in self.jobs_mut() {
            if run.key.seed != 0 || !job.method.has_files() {
                continue;
            }
            let is_unsafe = |letter: char| !letter.is_alphanumeric() && letter != '_';
            let mut name = format!("{}-{}", run.scene.name, run.key.method).replace(is_unsafe, "-");
            if !run.changed.is_empty() {
                name += &format!(
                    "-{:08x}",
                    xxh3_64(format!("{:?}", run.changed).as_bytes()) as u32
                );
            }
            let (folder, names) = (folder.join(name), names.clone());
            folders.push(folder.clone());
            job.keeps.push(Keep { folder, names });
        }
        folders
    }
}
