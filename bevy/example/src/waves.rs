//! Runs a Rust kernel before the cameras draw.

use crate::PIXELS;
use crate::shader::entry_points::DRAW_WAVES;
use crate::shader::{SHADER, pipelines::draw_waves, types::Waves};
use bevy::core_pipeline::schedule::camera_driver;
use bevy::prelude::*;
use bevy::render::render_asset::RenderAssets;
use bevy::render::render_resource::{
    BufferUsages, CachedComputePipelineId, PipelineCache, TextureFormat, TextureUsages,
};
use bevy::render::renderer::{RenderContext, RenderDevice, RenderGraph};
use bevy::render::texture::GpuImage;
use bevy::render::{RenderApp, RenderStartup};
use gpu_kiln_runtime::wgpu_30::Buffer;

/// The kernel's parameters.
pub const WAVES: Waves = Waves {
    source: [0.95, 0.3],
    frequency: 21.0,
    phase: 0.0,
};

/// The texture that the kernel writes.
#[derive(Resource, Clone)]
pub struct Heights(pub Handle<Image>);

#[derive(Resource)]
struct Kernel {
    pipeline: CachedComputePipelineId,
    waves: Buffer<Waves>,
}

/// Adds [`Heights`], and draws it in each frame.
pub struct WavesPlugin;

impl Plugin for WavesPlugin {
    fn build(&self, app: &mut App) {
        let [width, height] = PIXELS;
        let mut image = Image::new_target_texture(width, height, TextureFormat::Rgba8Unorm, None);
        image.texture_descriptor.usage |= TextureUsages::STORAGE_BINDING;
        let heights = Heights(app.world_mut().add_asset(image));
        app.insert_resource(heights.clone())
            .sub_app_mut(RenderApp)
            .insert_resource(heights)
            .add_systems(RenderStartup, create)
            .add_systems(RenderGraph, dispatch.before(camera_driver));
    }
}

fn create(mut commands: Commands, cache: Res<PipelineCache>, device: Res<RenderDevice>) -> Result {
    let descriptor = gpu_kiln_bevy::compute_pipeline(&SHADER, &draw_waves::LAYOUT, &DRAW_WAVES)?;
    commands.insert_resource(Kernel {
        pipeline: cache.queue_compute_pipeline(descriptor),
        waves: Buffer::new(device.wgpu_device(), BufferUsages::UNIFORM, &WAVES),
    });
    Ok(())
}

fn dispatch(
    mut context: RenderContext,
    kernel: Res<Kernel>,
    cache: Res<PipelineCache>,
    heights: Res<Heights>,
    images: Res<RenderAssets<GpuImage>>,
) -> Result {
    let pipeline = cache.get_compute_pipeline(kernel.pipeline);
    let (Some(pipeline), Some(heights)) = (pipeline, images.get(&heights.0)) else {
        return Ok(());
    };
    let set = draw_waves::Set0 {
        waves: &kernel.waves,
        heights: &heights.texture_view,
    };
    let set = set.bind_group(context.render_device().wgpu_device())?;
    let mut pass = context.command_encoder().begin_compute_pass(&default());
    pass.set_pipeline(pipeline);
    set.set(&mut pass);
    let [x, y, z] = DRAW_WAVES.workgroups([PIXELS[0], PIXELS[1], 1]);
    pass.dispatch_workgroups(x, y, z);
    Ok(())
}
