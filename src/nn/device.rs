//! The processor on which networks run.

use std::fmt;

use burn_flex::FlexDevice;

use super::agreement::{Agreement, Trial};
use super::classifier::PointNet;
use super::cpu::Cpu;
#[cfg(any(feature = "cuda", feature = "wgpu"))]
use super::fcn::OnBurn;
use super::fcn::{Decoder, Encoder, Extractor, Fcn, Loaded, Schedule, TrainingView, finetune};
#[cfg(feature = "cuda")]
use super::gpu::cuda;
#[cfg(feature = "wgpu")]
use super::gpu::wgpu;
use super::{Architecture, Classifier, NetworkSpec};

/// Which device the user asked for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum DeviceChoice {
    /// A GPU if the build and the machine have one, otherwise the CPU. Never a software renderer.
    #[default]
    Auto,
    /// The CPU.
    Cpu,
    /// An NVIDIA GPU.
    Cuda,
    /// A GPU through Vulkan, Metal or DirectX, or else a software renderer.
    Wgpu,
}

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
        let letters: String = text
            .chars()
            .filter(char::is_ascii_alphabetic)
            .collect::<String>()
            .to_lowercase();
        if ["outofmemory", "buffertoobig", "cantallocate"]
            .iter()
            .any(|sign| letters.contains(sign))
        {
            return Self::OutOfMemory;
        }
        Self::Failed(
            text.split_whitespace()
                .take(40)
                .collect::<Vec<_>>()
                .join(" "),
        )
    }
}

/// An open device. It displays as its name.
#[derive(Debug, Clone)]
pub struct Device {
    handle: Handle,
    /// The model of a GPU.
    model: Option<String>,
    passed_over: Option<DeviceError>,
}

#[derive(Debug, Clone)]
enum Handle {
    Cpu,
    #[cfg(feature = "cuda")]
    Cuda(burn_cuda::CudaDevice),
    #[cfg(feature = "wgpu")]
    Wgpu(burn_wgpu::WgpuDevice),
}

impl Device {
    /// Opens the chosen device.
    pub fn open(choice: DeviceChoice) -> Result<Self, DeviceError> {
        match choice {
            DeviceChoice::Cpu => Ok(Self::cpu()),
            DeviceChoice::Cuda => Self::cuda(),
            DeviceChoice::Wgpu => Self::wgpu(true),
            DeviceChoice::Auto => Ok(Self::best()),
        }
    }

    /// The CPU, which is always there.
    pub fn cpu() -> Self {
        Self {
            handle: Handle::Cpu,
            model: None,
            passed_over: None,
        }
    }

    /// Why [`DeviceChoice::Auto`] did not take a GPU that is there.
    pub fn passed_over(&self) -> Option<&DeviceError> {
        self.passed_over.as_ref()
    }

    fn best() -> Self {
        let mut passed_over = None;
        for open in [Self::cuda, || Self::wgpu(false)] {
            match open() {
                Ok(device) => {
                    return Self {
                        passed_over,
                        ..device
                    };
                }
                Err(
                    DeviceError::NotBuilt(_) | DeviceError::NoNvidiaGpu | DeviceError::NoAdapter,
                ) => {}
                Err(error) => passed_over = passed_over.or(Some(error)),
            }
        }
        Self {
            passed_over,
            ..Self::cpu()
        }
    }

    fn cuda() -> Result<Self, DeviceError> {
        #[cfg(feature = "cuda")]
        return cuda::open().map(|(device, model)| Self {
            handle: Handle::Cuda(device),
            model: Some(model),
            passed_over: None,
        });
        #[cfg(not(feature = "cuda"))]
        Err(DeviceError::NotBuilt("cuda"))
    }

    #[cfg_attr(not(feature = "wgpu"), expect(unused_variables))]
    fn wgpu(accepts_software: bool) -> Result<Self, DeviceError> {
        #[cfg(feature = "wgpu")]
        return wgpu::open(accepts_software).map(|(device, model)| Self {
            handle: Handle::Wgpu(device),
            model: Some(model),
            passed_over: None,
        });
        #[cfg(not(feature = "wgpu"))]
        Err(DeviceError::NotBuilt("wgpu"))
    }

    /// `"cpu"`, `"cuda"` or `"wgpu"`.
    pub fn kind(&self) -> &'static str {
        match self.handle {
            Handle::Cpu => "cpu",
            #[cfg(feature = "cuda")]
            Handle::Cuda(_) => "cuda",
            #[cfg(feature = "wgpu")]
            Handle::Wgpu(_) => "wgpu",
        }
    }

    /// How many runs it takes to keep the device busy. One run leaves a GPU idle between its short kernels.
    pub fn concurrent_runs(&self) -> usize {
        if matches!(self.handle, Handle::Cpu) {
            1
        } else {
            3
        }
    }

    /// An untrained network on this device.
    pub fn classifier(&self, blueprint: &NetworkSpec) -> Result<Box<dyn Classifier>, DeviceError> {
        Ok(match &self.handle {
            Handle::Cpu => Box::new(PointNet::<Cpu>::new(blueprint, &FlexDevice)?),
            #[cfg(feature = "cuda")]
            Handle::Cuda(device) => Box::new(PointNet::<cuda::Cuda>::new(blueprint, device)?),
            #[cfg(feature = "wgpu")]
            Handle::Wgpu(device) => Box::new(PointNet::<wgpu::Wgpu>::new(blueprint, device)?),
        })
    }

    /// `encoder` on this device.
    pub fn extractor(&self, encoder: &Encoder) -> Result<Box<dyn Extractor>, DeviceError> {
        Ok(match &self.handle {
            Handle::Cpu => Box::new(Loaded::<Cpu, Cpu>::new(encoder, &FlexDevice)?),
            #[cfg(feature = "cuda")]
            Handle::Cuda(device) => Box::new(OnBurn::<cuda::Cuda>::new(encoder, device)?),
            #[cfg(feature = "wgpu")]
            Handle::Wgpu(device) => Box::new(OnBurn::<wgpu::Wgpu>::new(encoder, device)?),
        })
    }

    /// Trains `encoder` and `decoder` further, together, on the `lesson` for the number of each update.
    pub fn finetune(
        &self,
        encoder: &Encoder,
        decoder: &Decoder,
        schedule: Schedule,
        lesson: &dyn Fn(usize) -> TrainingView,
    ) -> Result<Fcn, DeviceError> {
        match &self.handle {
            Handle::Cpu => finetune::<Cpu>(encoder, decoder, schedule, lesson, &FlexDevice),
            #[cfg(feature = "cuda")]
            Handle::Cuda(device) => {
                finetune::<cuda::Cuda>(encoder, decoder, schedule, lesson, device)
            }
            #[cfg(feature = "wgpu")]
            Handle::Wgpu(device) => {
                finetune::<wgpu::Wgpu>(encoder, decoder, schedule, lesson, device)
            }
        }
    }

    /// Puts one batch through a network here and on the CPU, and compares all that they compute.
    pub fn agreement_with_cpu(
        &self,
        architecture: Architecture,
    ) -> Result<Vec<Agreement>, DeviceError> {
        let trial = Trial::new(architecture);
        let on_cpu = trial.run::<Cpu>(&FlexDevice)?;
        let here = match &self.handle {
            Handle::Cpu => trial.run::<Cpu>(&FlexDevice)?,
            #[cfg(feature = "cuda")]
            Handle::Cuda(device) => trial.run::<cuda::Cuda>(device)?,
            #[cfg(feature = "wgpu")]
            Handle::Wgpu(device) => trial.run::<wgpu::Wgpu>(device)?,
        };
        Ok(here.compare(&on_cpu))
    }
}

impl fmt::Display for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.model {
            Some(model) => write!(formatter, "{} ({model})", self.kind()),
            None => formatter.write_str(self.kind()),
        }
    }
}
