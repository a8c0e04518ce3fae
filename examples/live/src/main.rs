//! A window that changes as `shader/src/lib.rs` is edited, and shows what is wrong with an edit.

mod overlay;

use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result};
use gpu_kiln_runtime::wgpu::{BindGroup, Buffer, RenderOptions, RenderPipeline, take_reports};
use gpu_kiln_runtime::{LiveShader, Reload};
use overlay::Overlay;
use shader::pipelines::main_fs as hills;
use shader::types::Frame;
use wgpu::CurrentSurfaceTexture::{Suboptimal, Success};
use winit::application::ApplicationHandler;
use winit::dpi::LogicalSize;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::window::{Window, WindowId};

gpu_kiln_runtime::include_shader!(mod shader = "example_live_shader");

fn main() -> Result<()> {
    let mut app = App(Ok(None));
    EventLoop::new()?.run_app(&mut app)?;
    app.0.map(drop)
}

struct View {
    shader: LiveShader,
    pipeline: RenderPipeline,
    frame: Buffer<Frame>,
    resources: BindGroup,
    overlay: Overlay,
    started: Instant,
    device: wgpu::Device,
    queue: wgpu::Queue,
    surface: wgpu::Surface<'static>,
    config: wgpu::SurfaceConfiguration,
    window: Arc<Window>,
}

impl View {
    /// All that hot reload asks of an app.
    fn reload(&mut self) {
        match self.shader.poll() {
            Some(Reload::Updated(_)) => self.report(""),
            Some(problem) => self.report(&problem.to_string()),
            None => {}
        }
        if let Err(error) = self.pipeline.update(self.shader.shader()) {
            self.report(&error.to_string());
        }
    }

    /// Shows what the shader reported in its first bad frame, until the next edit.
    fn show_panics(&mut self) {
        let reports = take_reports(&self.device, &self.queue);
        let text = reports.map_or_else(|error| error.to_string(), |reports| reports.to_string());
        if !text.is_empty() && self.overlay.text.is_empty() {
            self.report(text.trim_end());
        }
    }

    fn report(&mut self, problem: &str) {
        eprintln!(
            "{}",
            if problem.is_empty() {
                "reloaded"
            } else {
                problem
            }
        );
        self.overlay.text = problem.into();
    }

    fn open(events: &ActiveEventLoop) -> Result<Self> {
        let attributes = Window::default_attributes()
            .with_title("Edit examples/live/shader/src/lib.rs")
            .with_inner_size(LogicalSize::new(800, 450));
        let window = Arc::new(events.create_window(attributes)?);
        let instance =
            wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
        let surface = instance.create_surface(window.clone())?;
        let adapter = pollster::block_on(instance.request_adapter(&wgpu::RequestAdapterOptions {
            compatible_surface: Some(&surface),
            ..Default::default()
        }))?;
        let needs = shader::SHADER.wgpu_device_descriptor();
        let (device, queue) = pollster::block_on(adapter.request_device(&needs))?;
        let config = surface.get_default_config(&adapter, 1, 1);
        let config = config.context("the adapter cannot draw to the window")?;

        let shader = shader::live();
        let pipeline = hills::create(
            &device,
            shader.shader(),
            RenderOptions::new([config.format]),
        )?;
        let frame = Buffer::new(&device, wgpu::BufferUsages::UNIFORM, &Frame::default());
        let mut view = Self {
            resources: hills::Set0 { frame: &frame }.bind_group(&device)?,
            overlay: Overlay::new(&device, config.format),
            started: Instant::now(),
            shader,
            pipeline,
            frame,
            device,
            queue,
            surface,
            config,
            window,
        };
        view.resize();
        Ok(view)
    }

    fn resize(&mut self) {
        let size = self.window.inner_size();
        (self.config.width, self.config.height) = (size.width.max(1), size.height.max(1));
        self.surface.configure(&self.device, &self.config);
    }

    fn draw(&mut self) {
        let (Success(target) | Suboptimal(target)) = self.surface.get_current_texture() else {
            return self.resize();
        };
        let size = [self.config.width as f32, self.config.height as f32];
        let frame = Frame::new(size, self.started.elapsed().as_secs_f32());
        self.frame.write(&self.queue, &frame);

        let view = target.texture.create_view(&Default::default());
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: &view,
                depth_slice: None,
                resolve_target: None,
                ops: Default::default(),
            })],
            ..Default::default()
        });
        pass.set_pipeline(&self.pipeline);
        self.resources.set(&mut pass);
        pass.draw(0..3, 0..1);
        drop(pass);
        let scale = self.window.scale_factor();
        self.overlay
            .draw(&self.device, &self.queue, &mut encoder, &view, scale);
        self.queue.submit([encoder.finish()]);
        self.queue.present(target);
    }
}

/// The view once it is open, or why it did not open.
struct App(Result<Option<View>>);

impl ApplicationHandler for App {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        self.0 = View::open(events).map(Some).inspect_err(|_| events.exit());
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let Ok(Some(view)) = &mut self.0 else { return };
        match event {
            WindowEvent::CloseRequested => events.exit(),
            WindowEvent::Resized(_) => view.resize(),
            WindowEvent::RedrawRequested => {
                view.reload();
                view.draw();
                view.show_panics();
                view.window.request_redraw();
            }
            _ => {}
        }
    }
}
