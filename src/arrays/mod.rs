//! pointbench on arrays in memory. The Python package is a thin layer over this.
//!
//! Each function checks its input, and its results are in the order of that input. An error names an array as the
//! Python package does.

mod clouds;
mod error;
mod geometry;
mod graph;
mod interrupt;
mod labels;
mod scenes;

pub use clouds::{AxisNames, Names, PointCloud, Source, read, write};
pub use error::ArrayError;
pub use geometry::{Positions, features, ground_height, neighbours};
pub use graph::Graph;
pub use interrupt::interruptibly;
pub use labels::{Noted, Options, label, predict, train};
pub use scenes::{LoadedScene, scene_names};

pub use crate::algorithms::geometry::Terrain;
pub use crate::formats::PointArrays;
pub use crate::labelling::{ModelFile, Predicted};
