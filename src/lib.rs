//! A benchmark harness for semantic segmentation of sparsely labelled point clouds.

pub mod algorithms;
pub mod cli;
pub mod cloud;
pub mod datasets;
pub mod experiment;
pub mod formats;
pub mod labelling;
pub mod methods;
pub mod metrics;
pub mod nn;
pub mod report;
pub mod support;
