//! Finding a GPU through Vulkan, Metal or DirectX.

use std::sync::OnceLock;

use burn_wgpu::graphics::{Dx12, Metal, Vulkan};
use burn_wgpu::{RuntimeOptions, WgpuDevice, WgpuRuntime, init_setup};
use cubecl::future::block_on;
use wgpu::{AdapterInfo, Backend, Backends, DeviceType, Instance, InstanceDescriptor};

use super::faults;
use super::tensors::Gpu;
use crate::nn::DeviceError;

pub type Wgpu = Gpu<WgpuRuntime>;

/// The best adapter and its name. A software renderer counts only if `accepts_software`.
pub fn open(accepts_software: bool) -> Result<(WgpuDevice, String), DeviceError> {
    let (device, adapter) = best_adapter().ok_or(DeviceError::NoAdapter)?;
    let is_software = adapter.device_type == DeviceType::Cpu;
    if is_software && !accepts_software {
        return Err(DeviceError::NoAdapter);
    }

    // CubeCL lets a process set a device up once.
    static SET_UP: OnceLock<Result<(), String>> = OnceLock::new();
    let set_up = match adapter.backend {
        Backend::Metal => init_setup::<Metal>,
        Backend::Dx12 => init_setup::<Dx12>,
        _ => init_setup::<Vulkan>,
    };
    let outcome =
        SET_UP.get_or_init(|| faults::caught(|| drop(set_up(&device, RuntimeOptions::default()))));
    outcome.as_ref().map_err(DeviceError::from_failure)?;
    faults::smoke_test::<WgpuRuntime>(&device)?;
    let mut name = adapter.name;
    if is_software {
        name += ", a software renderer";
    }
    Ok((device, name))
}

fn best_adapter() -> Option<(WgpuDevice, AdapterInfo)> {
    let backends = Backends::VULKAN | Backends::METAL | Backends::DX12;
    let instance = Instance::new(InstanceDescriptor {
        backends,
        ..InstanceDescriptor::new_without_display_handle()
    });
    let adapters = block_on(instance.enumerate_adapters(backends));
    let preferences = [
        (DeviceType::DiscreteGpu, WgpuDevice::DiscreteGpu(0)),
        (DeviceType::IntegratedGpu, WgpuDevice::IntegratedGpu(0)),
        (DeviceType::VirtualGpu, WgpuDevice::VirtualGpu(0)),
        (DeviceType::Cpu, WgpuDevice::Cpu),
    ];
    preferences.into_iter().find_map(|(kind, device)| {
        let mut infos = adapters.iter().map(wgpu::Adapter::get_info);
        Some((device, infos.find(|info| info.device_type == kind)?))
    })
}
