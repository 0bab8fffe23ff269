//! Algorithms on points, graphs and images. They know nothing of methods or files.

pub mod forest;
pub mod geometry;
pub mod graph;
pub mod projection;
