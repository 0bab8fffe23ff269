//! Neighbourhoods of points, and the shapes that they have.

mod balls;
mod cells;
mod closest;
mod eigen;
mod entropy;
mod features;
mod kd_tree;
mod nearest;
#[cfg(test)]
pub(crate) mod tests;

pub use balls::{BALL_SIZE, Balls};
pub use cells::Cells;
pub use eigen::{Eigen, Symmetric};
pub use features::{Features, eigen_features};
pub(crate) use kd_tree::in_input_order;
pub use kd_tree::{GeometryError, KdTree};
pub use nearest::Neighbour;
