//! Projection of a cloud into images (Ponciano et al. 2021, Section 3.2): where points fall in an image, which of
//! them are hidden, the paper's two filters, and virtual cameras for a cloud that has none.

mod blocks;
mod filters;
mod lens;
mod occlusion;
mod placement;
mod plane;
#[cfg(test)]
mod tests;

pub use super::raster::DepthBuffer;
pub use blocks::{Blocks, ProjectedPoint};
pub use filters::{in_majority_depth, on_street_plane};
pub use lens::Lens;
pub use occlusion::drop_hidden;
pub use placement::{Splats, VirtualView};
