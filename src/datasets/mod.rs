//! Scenes with their truth: the catalogue, fetching, loading, the simulated street and label draws.

mod catalogue;
mod dataset;
mod draw;
mod fetch;
mod folders;
mod scene;
mod sources;
mod street;
mod supplies;

use std::path::PathBuf;

pub use catalogue::Catalogue;
pub use dataset::Dataset;
pub use draw::{DRAW, DRAW_KEYS, Draw, LABELS};
pub use fetch::FetchError;
pub use folders::{DataFolders, cache_dir};
pub use scene::Scene;
pub use supplies::SceneSupplies;

use crate::formats::FormatError;
use crate::methods::MethodError;
use crate::support::files::FileError;

/// Why a scene cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum DatasetError {
    /// A catalogue or a file of points is unreadable or malformed.
    #[error(transparent)]
    Format(#[from] FormatError),
    /// A catalogue's entry makes no sense.
    #[error("{file}, scene `{scene}`: {cause}")]
    Entry {
        /// The catalogue.
        file: String,
        /// The entry.
        scene: String,
        /// What is wrong with it.
        cause: String,
    },
    /// The scene's files are not there.
    #[error("scene `{scene}`: there is no {missing}. {remedy}")]
    Missing {
        /// The scene.
        scene: String,
        /// The folder or file that was looked for.
        missing: String,
        /// How to get it.
        remedy: String,
    },
    /// The scene's files are not there, and could not be fetched.
    #[error("scene `{scene}`: {cause}. {remedy}")]
    Fetch {
        /// The scene.
        scene: String,
        /// What went wrong.
        cause: Box<FetchError>,
        /// How to get it by hand.
        remedy: String,
    },
    /// The data folder that the user gave is not there.
    #[error("--data-dir: there is no folder {}", .0.display())]
    NoDataFolder(PathBuf),
    /// Two files could be the same part of a scene.
    #[error("both {} and {} are named as `{part}`: keep one of them", files[0].display(), files[1].display())]
    Ambiguous {
        /// The part.
        part: String,
        /// The candidates.
        files: [PathBuf; 2],
    },
    /// The files do not hold the points that the catalogue promises.
    #[error(
        "{holder} has {found} labelled points but the catalogue expects {expected}: the data is cut off or changed"
    )]
    Count {
        /// The file or class that was counted.
        holder: String,
        /// How many it has.
        found: usize,
        /// How many it should have.
        expected: usize,
    },
    /// No point has any of the scene's classes.
    #[error("scene `{0}` has no point of any of its classes")]
    Empty(String),
    /// A class is too small for the draw.
    #[error(
        "`labels={labels}` is too many for scene `{scene}`: class `{class}` has {points} points, and one must be left to score"
    )]
    TooManyLabels {
        /// The scene.
        scene: String,
        /// Its smallest class.
        class: String,
        /// The size of that class.
        points: usize,
        /// How many labels a class were asked for.
        labels: usize,
    },
    /// The parameters given lack one of [`Dataset::parameters`].
    #[error(transparent)]
    Parameter(#[from] MethodError),
}

impl DatasetError {
    /// Whether the scene is only not there, as opposed to faulty.
    pub fn is_absence(&self) -> bool {
        self.absence().is_some()
    }

    /// If the scene is only not there, how to get it. It names no file of this machine, so it can go into a report.
    pub fn absence(&self) -> Option<String> {
        match self {
            Self::Missing { scene, remedy, .. } => Some(format!(
                "scene `{scene}`: its files are not there. {remedy}"
            )),
            Self::Fetch { scene, remedy, .. } => Some(format!(
                "scene `{scene}`: it could not be fetched. {remedy}"
            )),
            _ => None,
        }
    }
}

impl From<FileError> for DatasetError {
    fn from(error: FileError) -> Self {
        Self::Format(error.into())
    }
}
