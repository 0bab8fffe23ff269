//! Neighbourhoods of points, and the shapes that they have.

mod balls;
mod cells;
mod closest;
mod clusters;
mod eigen;
mod entropy;
mod features;
mod fit;
mod ground;
mod kd_tree;
mod nearest;
mod regions;
#[cfg(test)]
mod segmentation_tests;
mod surface;
#[cfg(test)]
pub(crate) mod tests;
mod vicinity;
mod voxels;
mod within;

pub use balls::{BallSize, Balls};
pub use cells::Cells;
pub(crate) use cells::floor;
pub use clusters::{Groups, euclidean_clusters, upright_cylinders};
pub use eigen::{Eigen, Symmetric};
pub use features::{Features, eigen_features};
pub use fit::{Fit, distance, footprint, tilt};
pub use ground::{
    Terrain, densify_ground, heights_above_ground, level_scene, measure_from_own_storey,
    slope_filter,
};
pub(crate) use kd_tree::in_input_order;
pub use kd_tree::{GeometryError, KdTree};
pub use nearest::Neighbour;
pub use surface::{Patch, Surface};
pub use voxels::Voxels;
