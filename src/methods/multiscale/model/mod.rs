//! `multiscale` for clouds that it was not trained on. docs/models.md describes it.
//!
//! One network classifies each voxel by features of six scales. A second decides each point from the first one's
//! classes around it. Saved models depend on the features, so these are apart from those of a plain run, which may change.

mod attributes;
mod context;
mod features;
mod fitting;
mod network;
mod pyramid;
mod stacking;
mod stages;
mod survey;

pub(super) use fitting::fit;
pub(super) use stages::predict;
