//! Why a scene, or its entry in a catalogue, cannot be used.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::cloud::MAX_CLASSES;
use crate::engine::ParameterError;
use crate::formats::FormatError;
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
    /// A source did not find this file or folder. Its dataset turns this into [`DatasetError::Missing`].
    #[error("there is no {0}")]
    NotFound(String),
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
        cause: Box<dyn std::error::Error + Send + Sync>,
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

/// Why an entry makes no sense.
#[derive(Debug, thiserror::Error)]
pub(super) enum EntryError {
    #[error("there are {0} classes, and the limit is {MAX_CLASSES}")]
    TooManyClasses(usize),
    #[error("the {0} `{1}` is listed twice")]
    Repeated(&'static str, String),
    #[error("the download {0} {1}")]
    Download(String, &'static str),
    #[error("a scene with `downloads` must lie within the data folder, and {} does not", .0.display())]
    Outside(PathBuf),
    #[error(transparent)]
    Default(#[from] ParameterError),
    #[error("a name that ends in `*` needs a `*` in the `room`, `scan` or `file` of its source")]
    Family,
    #[error("only a name that ends in `*` can have `members`")]
    Members,
    #[error("`labels` must be at least 1")]
    NoLabels,
    #[error("its list of files is empty")]
    NoFiles,
}

/// Checks that no name is listed twice.
pub(super) fn distinct(
    kind: &'static str,
    mut names: impl Iterator<Item = String>,
) -> Result<(), EntryError> {
    let mut seen = BTreeSet::new();
    names
        .find(|name| !seen.insert(name.clone()))
        .map_or(Ok(()), |name| Err(EntryError::Repeated(kind, name)))
}
