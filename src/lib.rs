//! A benchmark harness for semantic segmentation of sparsely labelled point clouds.

pub mod cloud;
pub mod forest;
pub mod geometry;
pub mod graph;
pub mod random;
