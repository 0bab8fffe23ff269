//! The processor on which networks run.

use std::fmt;

use burn_flex::{Flex, FlexDevice};

use super::error::DeviceError;
use super::fcn::{self, Decoder, DeviceEncoder, Encoder, Extractor, Fcn, Schedule, TrainingView};
#[cfg(feature = "cuda")]
use super::kernels::gpu::cuda;
#[cfg(feature = "wgpu")]
use super::kernels::gpu::wgpu;
#[cfg(feature = "gpu")]
use super::pointnet::batched::{self, Batched, Queue};
use super::pointnet::{
    Agreement, Architecture, Classifier, NetworkSpec, PointNet, Probe, Unbatched, UpdateCost,
};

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

/// An open device. It displays as its name.
#[derive(Debug, Clone)]
pub struct Device {
    handle: Handle,
    /// The model of a GPU.
    model: Option<String>,
    fallback_reason: Option<DeviceError>,
}

#[derive(Debug, Clone)]
enum Handle {
    Cpu,
    #[cfg(feature = "cuda")]
    Cuda(Queue<cubecl::cuda::CudaRuntime>),
    #[cfg(feature = "wgpu")]
    Wgpu(Queue<burn_wgpu::WgpuRuntime>),
}

/// Evaluates `$body` with `$backend` as the burn back end of `$handle`, and `$device` as its device.
macro_rules! on_backend {
    ($handle:expr, |$backend:ident, $device:ident| $body:expr) => {
        match $handle {
            Handle::Cpu => {
                type $backend = Flex;
                let $device = &FlexDevice;
                $body
            }
            #[cfg(feature = "cuda")]
            Handle::Cuda(Queue {
                device: $device, ..
            }) => {
                type $backend = cuda::Cuda;
                $body
            }
            #[cfg(feature = "wgpu")]
            Handle::Wgpu(Queue {
                device: $device, ..
            }) => {
                type $backend = wgpu::Wgpu;
                $body
            }
        }
    };
}

/// Evaluates `$cpu`, or else `$gpu` with `$queue` as the training queue of `$handle`.
macro_rules! on_cpu_or_queue {
    ($handle:expr, $cpu:expr, |$queue:ident| $gpu:expr) => {
        match $handle {
            Handle::Cpu => $cpu,
            #[cfg(feature = "cuda")]
            Handle::Cuda($queue) => $gpu,
            #[cfg(feature = "wgpu")]
            Handle::Wgpu($queue) => $gpu,
        }
    };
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
        Self::new(Handle::Cpu, None)
    }

    fn new(handle: Handle, model: Option<String>) -> Self {
        Self {
            handle,
            model,
            fallback_reason: None,
        }
    }

    /// Why [`DeviceChoice::Auto`] fell back from a GPU that is present.
    pub fn fallback_reason(&self) -> Option<&DeviceError> {
        self.fallback_reason.as_ref()
    }

    fn best() -> Self {
        let mut fallback_reason = None;
        for open in [Self::cuda, || Self::wgpu(false)] {
            match open() {
                Ok(device) => {
                    return Self {
                        fallback_reason,
                        ..device
                    };
                }
                Err(
                    DeviceError::NotBuilt(_) | DeviceError::NoNvidiaGpu | DeviceError::NoAdapter,
                ) => {}
                Err(error) => fallback_reason = fallback_reason.or(Some(error)),
            }
        }
        Self {
            fallback_reason,
            ..Self::cpu()
        }
    }

    fn cuda() -> Result<Self, DeviceError> {
        #[cfg(feature = "cuda")]
        return cuda::open()
            .map(|(device, model)| Self::new(Handle::Cuda(Queue::new(device)), Some(model)));
        #[cfg(not(feature = "cuda"))]
        Err(DeviceError::NotBuilt("cuda"))
    }

    #[cfg_attr(not(feature = "wgpu"), expect(unused_variables))]
    fn wgpu(accepts_software: bool) -> Result<Self, DeviceError> {
        #[cfg(feature = "wgpu")]
        return wgpu::open(accepts_software)
            .map(|(device, model)| Self::new(Handle::Wgpu(Queue::new(device)), Some(model)));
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
        if self.kind() == "cpu" { 1 } else { 3 }
    }

    /// How many PointNets on a cloud of this many `points` should run at once, so that they train as one batch.
    #[cfg_attr(not(feature = "gpu"), expect(unused_variables))]
    pub fn batched_runs(&self, points: usize) -> usize {
        on_cpu_or_queue!(&self.handle, 1, |queue| queue.room_for_runs(points))
            .max(self.concurrent_runs())
    }

    /// An untrained network on this device.
    pub fn classifier(&self, spec: &NetworkSpec) -> Result<Box<dyn Classifier>, DeviceError> {
        Ok(on_cpu_or_queue!(
            &self.handle,
            Box::new(PointNet::<Flex>::new(spec, &FlexDevice, Unbatched)?),
            |queue| Box::new(PointNet::new(
                spec,
                &queue.device,
                Batched::new(queue, spec)
            )?)
        ))
    }

    /// `encoder` on this device.
    pub fn extractor(&self, encoder: &Encoder) -> Result<Box<dyn Extractor>, DeviceError> {
        on_backend!(&self.handle, |B, device| {
            Ok(Box::new(DeviceEncoder::<B>::new(encoder, device)?))
        })
    }

    /// Fine-tunes `encoder` and `decoder` together. `view` gives the training view of each update, by its number.
    pub fn finetune(
        &self,
        encoder: &Encoder,
        decoder: &Decoder,
        schedule: Schedule,
        view: &dyn Fn(usize) -> TrainingView,
    ) -> Result<Fcn, DeviceError> {
        on_backend!(&self.handle, |B, device| {
            fcn::finetune::<B>(encoder, decoder, schedule, view, device)
        })
    }

    /// Puts one batch through a network here and on the CPU, and compares all that they compute.
    pub fn agreement_with_cpu(
        &self,
        architecture: Architecture,
    ) -> Result<Vec<Agreement>, DeviceError> {
        let probe = Probe::new(architecture);
        let on_cpu = || probe.run::<Flex>(&FlexDevice, &Unbatched);
        on_cpu_or_queue!(&self.handle, Ok(on_cpu()?.compare(&on_cpu()?)), |queue| {
            batched::agreements(queue, &probe, &on_cpu()?)
        })
    }

    /// What it takes a GPU to update up to this many `networks` as one batch. The CPU has no such cost.
    #[cfg_attr(not(feature = "gpu"), expect(unused_variables))]
    pub fn update_cost(
        &self,
        architecture: Architecture,
        networks: usize,
    ) -> Result<Option<UpdateCost>, DeviceError> {
        on_cpu_or_queue!(&self.handle, Ok(None), |queue| batched::update_cost(
            queue,
            architecture,
            networks
        )
        .map(Some))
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
