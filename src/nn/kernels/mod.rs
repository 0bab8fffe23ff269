//! The operations from which the networks are made, implemented for the CPU and for GPUs.

pub mod adam;
pub mod batch;
pub mod cpu;
pub mod fused;
#[cfg(any(feature = "cuda", feature = "wgpu"))]
pub mod gpu;
pub mod layers;
pub mod noise;
#[cfg(test)]
pub mod reference;
pub mod tensor;
