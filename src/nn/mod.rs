//! Neural networks, and the devices on which they run.

mod device;

pub use device::{Device, DeviceChoice, DeviceError};
