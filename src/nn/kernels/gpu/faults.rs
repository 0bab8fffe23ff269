//! Turns the panics by which the GPU libraries report a failure into errors.
//!
//! When memory runs out, CubeCL panics on its own thread, catches that, and goes on without the kernel that failed.
//! Only a panic hook sees this, and without it a run could end with labels read from memory that nothing wrote.

use std::sync::{Mutex, Once, PoisonError};
use std::{panic, thread};

use burn_cubecl::CubeRuntime;

use super::elementwise::add;
use super::tensors::GpuMatrix;
use crate::nn::DeviceError;
use crate::nn::kernels::tensor::{matrix, read};
use crate::support::panics;

/// The first failure of the device's thread. Nothing that it computes afterwards can be trusted, so this stays.
static DEVICE_FAULT: Mutex<Option<String>> = Mutex::new(None);

/// Compiles and runs one kernel, which fails if anything that the device needs is missing.
pub fn smoke_test<R: CubeRuntime>(device: &R::Device) -> Result<(), DeviceError> {
    guarded(|| {
        let [sum, one] = [(); 2].map(|()| GpuMatrix::<R>::of(&matrix(vec![1.0], 1, device)));
        add(&sum, &one);
        read(sum.matrix()).map(drop)
    })
}

/// Does `work`, and fails if it panics or the device has failed.
pub fn guarded<T>(work: impl FnOnce() -> Result<T, DeviceError>) -> Result<T, DeviceError> {
    let outcome = caught(work);
    match &*DEVICE_FAULT.lock().unwrap_or_else(PoisonError::into_inner) {
        Some(fault) => Err(DeviceError::from_failure(fault)),
        None => outcome.map_err(DeviceError::from_failure)?,
    }
}

/// Forgets the failure of a device that could not be opened, so that another can be.
#[cfg(feature = "cuda")]
pub fn forget() {
    DEVICE_FAULT
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .take();
}

/// Does `work`, and returns the message of its panic instead of printing it.
pub fn caught<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if is_device_thread() {
                let mut fault = DEVICE_FAULT.lock().unwrap_or_else(PoisonError::into_inner);
                fault.get_or_insert_with(|| panics::message(panic.payload()).to_owned());
            } else {
                previous(panic);
            }
        }));
    });
    panics::quietly(work)
}

/// CubeCL names the thread of a device `DSU-…` or `DSD-…`.
fn is_device_thread() -> bool {
    thread::current()
        .name()
        .is_some_and(|name| name.starts_with("DSU-") || name.starts_with("DSD-"))
}
