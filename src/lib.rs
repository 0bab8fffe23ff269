//! A benchmark harness for semantic segmentation of sparsely labelled point clouds.

pub mod bench;
pub mod cli;
pub mod cloud;
pub mod datasets;
pub mod experiment;
pub mod files;
pub mod forest;
pub mod formats;
pub mod geometry;
pub mod graph;
pub mod knowledge;
pub mod labelling;
mod lanes;
pub mod methods;
pub mod metrics;
pub mod names;
pub mod nn;
mod panics;
pub mod progress;
pub mod projection;
pub mod random;
pub mod report;
mod sets;
pub mod store;
