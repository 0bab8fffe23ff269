//! File formats, one per module.
//!
//! A [`PointFile`] is a cloud in any format. [`Contents`] holds its points, and [`Classified`] writes them with classes.

pub mod archive;
pub mod array;
pub mod asprs;
mod binary;
pub mod cameras;
mod classified;
mod columns;
mod contents;
mod crs;
pub mod csv;
mod detect;
mod e57;
mod error;
pub mod image;
pub mod kitti;
mod label;
mod las;
mod lzf;
mod memory;
mod npy;
pub mod oakland;
mod output;
mod pcd;
mod ply;
pub mod png;
mod point_file;
mod ptx;
mod ranges;
mod reader;
mod rows;
pub mod s3dis;
pub mod semantic3d;
mod summary;
mod table;
mod text;
pub mod toml;
mod units;
mod velodyne;

pub use classified::{Classified, Predictions, Reference};
pub use contents::Contents;
pub(crate) use detect::{CLOUD_EXTENSIONS, extension};
pub use error::FormatError;
pub use label::{Code, Label};
pub use memory::{PointArrays, PointLabels};
pub use output::OutputFormat;
pub use point_file::PointFile;
pub use ranges::Ranges;
pub use reader::{Purpose, Record, is_valid};
pub use rows::MAX_COORDINATE;
pub use summary::{Summary, Variation};
pub use text::edit::{Changes, class_named, has_labels};
pub use units::{Axes, Transform, Unit, Units, Up, describe_units};
