//! A device that has failed stays failed, so this test has a process to itself.

use std::sync::Arc;

use pointbench::internals::algorithms::geometry::Balls;
use pointbench::internals::nn::{
    Architecture, Device, DeviceChoice, DeviceError, NetworkSpec, ORTHOGONALITY,
};

#[test]
#[ignore = "needs a device that cannot allocate 200 MB at once, such as Mesa's software renderer"]
fn running_out_of_memory_is_an_error() {
    let spec = NetworkSpec {
        architecture: Architecture::Compact,
        balls: &Arc::new(Balls::sample(&[[0.0; 3]], 1.0, 0)),
        colours: None,
        classes: 12_500,
        orthogonality: ORTHOGONALITY,
        seed: 0,
    };
    let classifier = Device::open(DeviceChoice::Wgpu)
        .unwrap()
        .classifier(&spec)
        .unwrap();
    // The scores of these take 205 MB.
    assert_eq!(
        classifier.predict(&[0; 4096]),
        Err(DeviceError::OutOfMemory)
    );
}
