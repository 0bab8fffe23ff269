//! The processor on which networks run.

use std::fmt;

/// Which device the user asked for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum DeviceChoice {
    /// A GPU if the build and the machine have one, otherwise the CPU.
    #[default]
    Auto,
    /// The CPU.
    Cpu,
    /// An NVIDIA GPU.
    Cuda,
    /// A GPU through Vulkan, Metal or DirectX.
    Wgpu,
}

/// Why a device cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum DeviceError {
    /// The Cargo feature of this name was off.
    #[error(
        "built without the `{0}` feature: rebuild with `--features {0}`, or pass `--device cpu`"
    )]
    NotBuilt(&'static str),
}

/// An open device. It displays as its name.
#[derive(Debug, Clone)]
pub struct Device(());

impl Device {
    /// Opens the chosen device.
    pub fn open(choice: DeviceChoice) -> Result<Self, DeviceError> {
        match choice {
            DeviceChoice::Auto | DeviceChoice::Cpu => Ok(Self::cpu()),
            DeviceChoice::Cuda => Err(DeviceError::NotBuilt("cuda")),
            DeviceChoice::Wgpu => Err(DeviceError::NotBuilt("wgpu")),
        }
    }

    /// The CPU, which is always there.
    pub fn cpu() -> Self {
        Self(())
    }

    /// `"cpu"`, `"cuda"` or `"wgpu"`.
    pub fn kind(&self) -> &'static str {
        "cpu"
    }

    /// How many runs it takes to keep the device busy.
    pub fn concurrent_runs(&self) -> usize {
        1
    }
}

impl fmt::Display for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.kind())
    }
}
