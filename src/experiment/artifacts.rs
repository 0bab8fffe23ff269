//! Where a run's artifacts, such as the knowledge graph, are saved.

use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

use super::store::Run;
use crate::engine::{Artifact, save_artifacts};
use crate::support::files::FileError;

/// A request for some of a run's artifacts.
pub(super) struct ArtifactRequest {
    pub folder: PathBuf,
    /// None stands for all of them.
    names: Option<Vec<String>>,
}

impl ArtifactRequest {
    /// They go into a folder of `parent` that is named after the row.
    pub fn new(run: &Run, parent: &Path, names: Option<Vec<String>>) -> Self {
        let is_unsafe = |letter: char| !letter.is_alphanumeric() && letter != '_';
        let mut name = format!("{}-{}", run.scene.name, run.key.method).replace(is_unsafe, "-");
        if !run.changed.is_empty() {
            name += &format!(
                "-{:08x}",
                xxh3_64(format!("{:?}", run.changed).as_bytes()) as u32
            );
        }
        Self {
            folder: parent.join(name),
            names,
        }
    }

    /// Whether the files are known to be there already.
    pub fn is_done(&self) -> bool {
        let names = self.names.as_ref();
        names.is_some_and(|names| names.iter().all(|name| self.folder.join(name).is_file()))
    }

    pub fn save(&self, artifacts: &[Artifact]) -> Result<(), FileError> {
        let is_wanted =
            |(name, _): &&Artifact| self.names.as_ref().is_none_or(|names| names.contains(name));
        save_artifacts(artifacts.iter().filter(is_wanted), &self.folder, &[])
    }
}
