//! File formats, one per module.
//!
//! A [`PointFile`] is a cloud in any format. [`Contents`] holds its points, and [`Classified`] writes them with classes.

pub mod archive;
mod binary;
pub mod cameras;
mod classified;
mod columns;
mod contents;
pub mod csv;
mod e57;
mod error;
pub mod image;
pub mod kitti;
mod label;
mod las;
mod lzf;
pub mod oakland;
mod output;
mod pcd;
mod ply;
pub mod png;
mod point_file;
mod reader;
mod rows;
pub mod s3dis;
pub mod semantic3d;
mod table;
mod text;
pub mod toml;

pub use classified::Classified;
pub use contents::{Contents, Ranges};
pub use error::FormatError;
pub use label::{Code, Label};
pub use output::OutputFormat;
pub use point_file::PointFile;
pub use reader::{Purpose, Record, Units, is_valid};
