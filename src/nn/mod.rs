//! Neural networks on burn: the devices, the two PointNets, and the network for images.

mod compressed;
mod device;
mod error;
pub mod fcn;
mod kernels;
mod mlp;
mod pointnet;
mod prediction;

pub use compressed::Compressed;
pub use device::{Device, DeviceChoice};
pub use error::DeviceError;
pub use kernels::batch::{BATCH_SIZE, Example};
pub use mlp::Mlp;
pub use pointnet::{Architecture, Classifier, NetworkSpec, ORTHOGONALITY};
pub use prediction::Prediction;
