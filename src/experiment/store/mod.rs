//! Finished runs and their keys, in a folder beside the results that git ignores.

mod checksum;
mod error;
mod folder;
mod models;
mod record;
mod rows;
mod runs;

pub use error::StoreError;
pub use folder::Store;
pub use record::{
    Manifest, Measurement, Outcome, RoundScores, Run, RunKey, SceneSummary, SplitSummary,
};
pub(super) use rows::remove_twins;
pub use runs::Labelled;

pub use crate::engine::Settings;
