//! PointNet (Qi et al., 2017), which classifies a point from the ball of points around it.

mod agreement;
mod architecture;
#[cfg(feature = "gpu")]
pub mod batched;
mod classifier;
mod input;
mod network;
#[cfg(test)]
mod tests;
mod trainee;

pub use agreement::{Agreement, Probe, UpdateCost};
pub use architecture::{Architecture, NetworkSpec, ORTHOGONALITY};
pub use classifier::{Classifier, PointNet};
pub use trainee::Unbatched;
