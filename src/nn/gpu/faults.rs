//! Turns the panics by which the GPU libraries report a failure into errors.
//!
//! When memory runs out, CubeCL panics on its own thread, catches that, and goes on without the kernel that failed.
//! Only a panic hook sees this, and without it a run could end with labels read from memory that nothing wrote.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Mutex, Once, PoisonError};
use std::thread;

use crate::nn::DeviceError;

/// The first failure of the device's thread. Nothing that it computes afterwards can be trusted, so this stays.
static DEVICE_FAULT: Mutex<Option<String>> = Mutex::new(None);

thread_local! {
    static IS_CATCHING: Cell<bool> = const { Cell::new(false) };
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
                fault.get_or_insert_with(|| {
                    crate::support::panics::message(panic.payload()).to_owned()
                });
            } else if !IS_CATCHING.get() {
                previous(panic);
            }
        }));
    });
    let was_catching = IS_CATCHING.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    IS_CATCHING.set(was_catching);
    outcome.map_err(|payload| crate::support::panics::message(&*payload).to_owned())
}

/// CubeCL names the thread of a device `DSU-…` or `DSD-…`.
fn is_device_thread() -> bool {
    thread::current()
        .name()
        .is_some_and(|name| name.starts_with("DSU-") || name.starts_with("DSD-"))
}
