//! Networks on burn: the devices, the two PointNets with their fused operations, and the network for images.

mod agreement;
mod architecture;
mod batch;
mod classifier;
mod cpu;
mod device;
pub mod fcn;
mod fused;
#[cfg(any(feature = "cuda", feature = "wgpu"))]
mod gpu;
mod network;
mod noise;
mod plain;
mod source;
#[cfg(test)]
mod tests;

pub use agreement::Agreement;
pub use architecture::Architecture;
pub use batch::{Batch, Example};
pub use classifier::{BATCH_SIZE, Classifier, NetworkSpec, PointNet, Prediction};
pub use device::{Device, DeviceChoice, DeviceError};
pub use fused::{Fused, Gradients, Running};
pub use noise::Augmentation;
pub use plain::Plain;
