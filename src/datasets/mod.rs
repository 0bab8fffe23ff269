//! Scenes with their ground truth: the catalogue, downloading, loading, and the simulated street.

mod cache;
mod catalogue;
mod dataset;
mod download;
mod error;
mod folders;
mod loader;
mod scene;
mod sources;
mod street;
mod unlabelled;

pub use catalogue::Catalogue;
pub use dataset::Dataset;
pub use error::DatasetError;
pub use folders::{DataFolders, cache_dir};
pub use loader::{load_cloud, stream_cloud, summarise_cloud};
pub use scene::{Scene, class_numbers, in_view};
pub use unlabelled::{SceneConfig, UNLABELLED};
