//! Chooses an adapter.

use anyhow::{Result, bail, ensure};
use pollster::block_on;

/// The adapter that has `wanted` in its description. Of several, a discrete GPU comes first.
pub(super) fn choose_adapter(wanted: Option<&str>) -> Result<wgpu::Adapter> {
    let descriptor = wgpu::InstanceDescriptor::new_without_display_handle_from_env();
    let instance = wgpu::Instance::new(descriptor);
    let mut adapters = block_on(instance.enumerate_adapters(wgpu::Backends::all()));
    ensure!(
        !adapters.is_empty(),
        "no GPU adapter was found, so nothing ran\n\
         help: install a Vulkan, Metal or DirectX 12 driver; on Linux without a GPU, Mesa's \
         software driver will do (`apt install mesa-vulkan-drivers`)"
    );
    adapters.sort_by_key(|adapter| match adapter.get_info().device_type {
        wgpu::DeviceType::DiscreteGpu => 0,
        wgpu::DeviceType::IntegratedGpu => 1,
        wgpu::DeviceType::Cpu => 3,
        _ => 2,
    });
    let wanted = wanted.unwrap_or_default();
    let names: Vec<String> = adapters.iter().map(describe).collect();
    match (names.iter()).position(|name| name.to_lowercase().contains(&wanted.to_lowercase())) {
        Some(index) => Ok(adapters.swap_remove(index)),
        None => bail!(
            "no adapter matches `{wanted}`\nhelp: pass `--adapter` a part of one of these:\n  {}",
            names.join("\n  ")
        ),
    }
}

pub(super) fn describe(adapter: &wgpu::Adapter) -> String {
    let info = adapter.get_info();
    format!("{} ({:?})", info.name, info.backend)
}
