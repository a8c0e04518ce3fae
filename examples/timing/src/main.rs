//! Times the kernels of `example-timing-shader` on the GPU, in two builds, and compares their results.
//!
//! Its arguments are the two SPIR-V files. They go to the Vulkan driver as they are, without naga.

use anyhow::{Context, Result, ensure};
use example_timing_shader::{SIZE, THREADS};
use gpu_kiln_runtime::report::BUFFER_BYTES;
use gpu_kiln_runtime::wgpu::Buffer;
use std::time::{Duration, Instant};
use wgpu::{BufferUsages, ComputePipeline, Device, Queue};

const KERNELS: [&str; 9] = [
    "reverse",
    "sum",
    "square",
    "normalise",
    "loops::total",
    "loops::zip",
    "loops::windows",
    "loops::tiles",
    "loops::local",
];
const ROUNDS: usize = 15;
/// The binding that a build with `--shader-panic-strategy report` adds.
const REPORTS: u32 = 999;

fn main() -> Result<()> {
    let paths: Vec<String> = std::env::args().skip(1).collect();
    ensure!(paths.len() == 2, "give two SPIR-V files");
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    let (device, queue) = pollster::block_on(adapter.request_device(&wgpu::DeviceDescriptor {
        required_features: wgpu::Features::PASSTHROUGH_SHADERS,
        ..Default::default()
    }))
    .context("the adapter takes no raw SPIR-V")?;
    println!("{}", adapter.get_info().name);

    let values: Vec<f32> = (0..SIZE * SIZE).map(|index| (index % 17) as f32).collect();
    let input = Buffer::from_slice(&device, BufferUsages::STORAGE, &values);
    for kernel in KERNELS {
        let prepare = |path: &String| Run::new(&device, path, kernel, &input);
        let runs = [prepare(&paths[0])?, prepare(&paths[1])?];
        // Enough dispatches that submitting them does not count.
        runs.iter()
            .try_for_each(|run| run.time(&device, &queue, 1).map(drop))?;
        let once = runs[0].time(&device, &queue, 1)?;
        let repeats = (0.1 / once.as_secs_f64()).clamp(1.0, 2000.0) as u32;
        let mut times = [Vec::new(), Vec::new()];
        for _ in 0..ROUNDS {
            for (run, times) in runs.iter().zip(&mut times) {
                times.push(run.time(&device, &queue, repeats)?);
            }
        }
        let [first, second] = times.map(|mut times| *times.select_nth_unstable(ROUNDS / 2).1);
        let [a, b] = runs.map(|run| run.output.read(&device, &queue));
        ensure!(
            a? == b?,
            "the two builds of `{kernel}` give different results"
        );
        let ratio = second.div_duration_f64(first);
        println!("{kernel}: {first:.1?}, {second:.1?}, ratio {ratio:.3}");
    }
    Ok(())
}

/// One build of one kernel.
struct Run {
    pipeline: ComputePipeline,
    bindings: wgpu::BindGroup,
    output: Buffer<[f32]>,
}

impl Run {
    fn new(device: &Device, path: &str, kernel: &str, input: &Buffer<[f32]>) -> Result<Self> {
        let spirv = std::fs::read(path).with_context(|| format!("could not read `{path}`"))?;
        let entry_point = wgpu::PassthroughShaderEntryPoint {
            name: kernel.into(),
            workgroup_size: (THREADS as u32, 1, 1),
        };
        let descriptor = wgpu::ShaderModuleDescriptorPassthrough {
            spirv: Some(wgpu::util::make_spirv_raw(&spirv)),
            entry_points: vec![entry_point].into(),
            ..Default::default()
        };
        // SAFETY: the module is a validated build of the shader, and the layout below is that shader's.
        let module = unsafe { device.create_shader_module_passthrough(descriptor) };
        let set = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
            label: None,
            entries: &[0, 1, REPORTS].map(|binding| wgpu::BindGroupLayoutEntry {
                binding,
                visibility: wgpu::ShaderStages::COMPUTE,
                ty: wgpu::BindingType::Buffer {
                    ty: wgpu::BufferBindingType::Storage {
                        read_only: binding == 0,
                    },
                    has_dynamic_offset: false,
                    min_binding_size: None,
                },
                count: None,
            }),
        });
        let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            bind_group_layouts: &[Some(&set)],
            ..Default::default()
        });
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: Some(&layout),
            module: &module,
            entry_point: Some(kernel),
            compilation_options: Default::default(),
            cache: None,
        });
        let output = Buffer::<[f32]>::zeroed(device, BufferUsages::STORAGE, SIZE * SIZE);
        let reports = Buffer::zeroed(device, BufferUsages::STORAGE, BUFFER_BYTES / 4);
        let bindings = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &set,
            entries: &[(0, input), (1, &output), (REPORTS, &reports)].map(|(binding, buffer)| {
                wgpu::BindGroupEntry {
                    binding,
                    resource: buffer.raw().as_entire_binding(),
                }
            }),
        });
        Ok(Self {
            pipeline,
            bindings,
            output,
        })
    }

    /// The mean time of `repeats` dispatches.
    fn time(&self, device: &Device, queue: &Queue, repeats: u32) -> Result<Duration> {
        let mut encoder = device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.bindings, &[]);
        (0..repeats).for_each(|_| pass.dispatch_workgroups((SIZE * SIZE / THREADS) as u32, 1, 1));
        drop(pass);
        let commands = encoder.finish();
        let began = Instant::now();
        queue.submit([commands]);
        device.poll(wgpu::PollType::wait_indefinitely())?;
        Ok(began.elapsed() / repeats)
    }
}
