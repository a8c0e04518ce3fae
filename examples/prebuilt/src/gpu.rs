//! The filter on the GPU. The bindings come out of the bundle as they would out of a compile.

use anyhow::Result;
use example_prebuilt_shader::SIZE;
use gpu_kiln_runtime::wgpu::Buffer;
use shader::pipelines::filter;
use wgpu::BufferUsages;

gpu_kiln_runtime::include_shader!(mod shader = "example_prebuilt_shader");

/// The filtered image, and the adapter that made it.
pub fn filter(image: &[u32]) -> Result<(Vec<u32>, String)> {
    let instance =
        wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    let needs = shader::SHADER.wgpu_device_descriptor();
    let (device, queue) = pollster::block_on(adapter.request_device(&needs))?;

    let pipeline = filter::create(&device, &shader::SHADER)?;
    let filtered = Buffer::zeroed(&device, BufferUsages::STORAGE, image.len());
    let resources = filter::Set0 {
        image: &Buffer::from_slice(&device, BufferUsages::STORAGE, image),
        filtered: &filtered,
    };

    let mut encoder = device.create_command_encoder(&Default::default());
    let mut pass = encoder.begin_compute_pass(&Default::default());
    pass.set_pipeline(&pipeline);
    resources.bind_group(&device)?.set(&mut pass);
    pipeline.dispatch(&mut pass, [SIZE, SIZE, 1]);
    drop(pass);
    queue.submit([encoder.finish()]);

    let info = adapter.get_info();
    let name = format!("{} with {:?}", info.name, info.backend);
    Ok((filtered.read(&device, &queue)?, name))
}
