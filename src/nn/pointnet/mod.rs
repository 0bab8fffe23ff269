//! PointNet (Qi et al., 2017), which classifies a point from the ball of points around it.

mod agreement;
mod architecture;
mod classifier;
mod input;
mod network;
#[cfg(test)]
mod tests;

pub use agreement::{Agreement, Probe};
pub use architecture::{Architecture, NetworkSpec, ORTHOGONALITY};
pub use classifier::{BATCH_SIZE, Classifier, PointNet};
