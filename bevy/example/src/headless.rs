//! Draws the scene with no window.

use crate::{PIXELS, scene};
use bevy::app::TerminalCtrlCHandlerPlugin;
use bevy::camera::RenderTarget;
use bevy::prelude::*;
use bevy::render::gpu_readback::{Readback, ReadbackComplete};
use bevy::render::render_resource::{PipelineCache, TextureFormat, TextureUsages};
use bevy::render::settings::{InstanceFlags, WgpuSettings};
use bevy::render::{RenderApp, RenderPlugin};
use bevy::window::ExitCondition;
use gpu_kiln_bevy::{RustShaderPlugin, RustShaderReload};
use gpu_kiln_runtime::{LiveShader, Reload};
use std::time::Duration;

/// The app, which its caller advances.
pub struct Headless {
    app: App,
    target: Handle<Image>,
}

impl Headless {
    /// Starts Bevy, with `shader` in the scene.
    pub fn new(shader: LiveShader) -> Self {
        let plugins = DefaultPlugins
            .set(WindowPlugin {
                primary_window: None,
                exit_condition: ExitCondition::DontExit,
                ..default()
            })
            .set(RenderPlugin {
                synchronous_pipeline_compilation: true,
                // Older validation layers refuse the debug information in Bevy's own shaders.
                render_creation: WgpuSettings {
                    instance_flags: InstanceFlags::empty().with_env(),
                    ..default()
                }
                .into(),
                ..default()
            })
            .disable::<TerminalCtrlCHandlerPlugin>();
        let mut app = App::new();
        app.add_plugins((plugins, RustShaderPlugin::new(shader), scene::plugin));

        // These rows are a multiple of 256 bytes long, so they are read back without padding.
        let [width, height] = PIXELS;
        let mut image =
            Image::new_target_texture(width, height, TextureFormat::Rgba8UnormSrgb, None);
        image.texture_descriptor.usage |= TextureUsages::COPY_SRC;
        let target = app.world_mut().add_asset(image);
        let render_target = RenderTarget::from(target.clone());
        let aim = move |mut camera: Single<&mut RenderTarget>| **camera = render_target.clone();
        app.add_systems(PostStartup, aim);
        app.finish();
        app.cleanup();
        Self { app, target }
    }

    /// The scene as 8-bit sRGB with alpha, once all its pipelines exist.
    pub fn picture(&mut self) -> Vec<u8> {
        let mut quiet_frames = 0;
        while quiet_frames < 4 {
            self.update();
            let cache: &PipelineCache = self.app.sub_app(RenderApp).world().resource();
            let is_waiting = cache.waiting_pipelines().next().is_some();
            quiet_frames = if is_waiting { 0 } else { quiet_frames + 1 };
        }
        let (sender, pictures) = std::sync::mpsc::channel();
        let readback = Readback::texture(self.target.clone());
        let readback = (self.app.world_mut().spawn(readback))
            .observe(move |read: On<ReadbackComplete>| drop(sender.send(read.data.clone())))
            .id();
        loop {
            self.update();
            if let Ok(picture) = pictures.try_recv() {
                self.app.world_mut().despawn(readback);
                return picture;
            }
        }
    }

    /// Runs until the shader's source is edited, and returns what became of the edit.
    pub fn next_reload(&mut self) -> Reload {
        loop {
            let world = self.app.world_mut();
            if let Some(reload) = world
                .resource_mut::<Messages<RustShaderReload>>()
                .drain()
                .last()
            {
                return reload.outcome;
            }
            std::thread::sleep(Duration::from_millis(200));
            self.update();
        }
    }

    fn update(&mut self) {
        self.app.update();
        assert!(self.app.should_exit().is_none(), "rendering failed");
    }
}
