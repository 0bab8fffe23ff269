//! Finds the scene of a stored run again.

use crate::datasets::{Catalogue, DataFolders, DatasetError, Scene};
use crate::engine::{ParameterError, Params};
use crate::experiment::store::Run;
use crate::support::names::UnknownName;

/// Where renders look for their scenes.
#[derive(Debug, Clone, Copy)]
pub struct Scenes<'a> {
    /// The scenes' entries.
    pub catalogue: &'a Catalogue,
    /// Where their files are.
    pub folders: &'a DataFolders,
}

/// Why the scene of a stored run cannot be loaded.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message says what its variant means")]
pub enum Unavailable {
    #[error("{0}; pass its file with --catalogue")]
    Unknown(#[from] UnknownName),
    #[error(transparent)]
    Parameter(#[from] ParameterError),
    #[error(transparent)]
    Dataset(#[from] DatasetError),
    #[error("its points or classes have changed since it was run")]
    Changed,
}

impl Scenes<'_> {
    /// The scene of `run`, with the content that it had.
    pub fn load(&self, run: &Run) -> Result<Scene, Unavailable> {
        let dataset = self.catalogue.get(&run.scene.name)?;
        let params =
            Params::defaults(&dataset.parameters(), &dataset.defaults()).with(&run.scene.params)?;
        let scene = self.folders.load(&dataset, &params)?;
        if scene.content_hash() == run.key.scene {
            Ok(scene.renumbered(&run.scene.classes))
        } else {
            Err(Unavailable::Changed)
        }
    }
}
