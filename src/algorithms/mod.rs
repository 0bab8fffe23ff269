//! Algorithms on points, graphs and images. They know nothing of methods or files.

mod dijkstra;
pub mod forest;
pub mod geometry;
pub mod graph;
pub mod projection;
pub mod raster;
