//! Finding an NVIDIA GPU.

use burn_cuda::CudaDevice;
use cubecl::cuda::CudaRuntime;
use cudarc::driver::CudaContext;

use super::faults;
use super::tensors::Gpu;
use crate::nn::DeviceError;

pub type Cuda = Gpu<CudaRuntime>;

/// The first GPU that the driver shows, and its name.
pub fn open() -> Result<(CudaDevice, String), DeviceError> {
    // Both cudarc and burn panic where there is no driver.
    let Ok(Ok(name)) = faults::caught(|| CudaContext::new(0)?.name()) else {
        return Err(DeviceError::NoNvidiaGpu);
    };
    let device = CudaDevice::default();
    match faults::smoke_test::<CudaRuntime>(&device) {
        Ok(()) => Ok((device, name)),
        Err(error) => {
            faults::forget();
            Err(if let DeviceError::Failed(cause) = error {
                DeviceError::NoCudaToolkit(cause)
            } else {
                error
            })
        }
    }
}
