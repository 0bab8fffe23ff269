//! A benchmark harness for semantic segmentation of sparsely labelled point clouds.

pub mod cloud;
pub mod forest;
pub mod geometry;
pub mod graph;
pub mod methods;
pub mod names;
pub mod nn;
pub mod progress;
pub mod random;
