//! The errors of a device.

use std::fmt;

use itertools::Itertools;

/// Why a device cannot be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum DeviceError {
    /// The Cargo feature of this name was off.
    #[error(
        "built without the `{0}` feature: rebuild with `--features {0}`, or pass `--device cpu`"
    )]
    NotBuilt(&'static str),
    /// There is no NVIDIA driver, or it shows no GPU.
    #[error(
        "no NVIDIA driver with a GPU was found: install one, so that `nvidia-smi` lists the GPU, or pass `--device cpu`"
    )]
    NoNvidiaGpu,
    /// There is an NVIDIA GPU, but a kernel did not compile, for the reason given.
    #[error(
        "CUDA cannot compile kernels: install the CUDA toolkit and set CUDA_PATH to it, or pass `--device cpu` ({0})"
    )]
    NoCudaToolkit(String),
    /// wgpu shows no adapter.
    #[error(
        "no Vulkan, Metal or DirectX device was found: install the GPU's driver, or pass `--device cpu`"
    )]
    NoAdapter,
    /// An allocation on the GPU failed.
    #[error(
        "the GPU is out of memory: close what else uses it, use a smaller scene, or pass `--device cpu`"
    )]
    OutOfMemory,
    /// The device failed, for the reason given.
    #[error("the device failed: {0}")]
    Failed(String),
}

impl DeviceError {
    /// The libraries report failures as text, of many lines and in several wordings.
    pub(super) fn from_failure(cause: impl fmt::Display) -> Self {
        let text = cause.to_string();
        let letters = text
            .replace(|letter: char| !letter.is_ascii_alphabetic(), "")
            .to_lowercase();
        let markers = ["outofmemory", "buffertoobig", "cantallocate"];
        if markers.iter().any(|marker| letters.contains(marker)) {
            return Self::OutOfMemory;
        }
        Self::Failed(text.split_whitespace().take(40).join(" "))
    }
}
