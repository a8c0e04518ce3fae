//! Moves particles on the GPU, and checks them against the same Rust code on the CPU.

use anyhow::{Result, ensure};
use example_compute_shader::{Particle, World};
use gpu_kiln_runtime::glam::vec3;
use gpu_kiln_runtime::wgpu::Buffer;
use shader::pipelines::simulate;
use wgpu::BufferUsages;

gpu_kiln_runtime::include_shader!(mod shader = "example_compute_shader");

const PARTICLES: u32 = 1000;
const STEPS: u32 = 50;
const SECONDS: f32 = 0.02;

fn main() -> Result<()> {
    let world = World {
        attractor: vec3(0.5, -0.25, 0.0),
        strength: 4.0,
    };
    let mut particles: Vec<_> = (0..PARTICLES).map(particle).collect();
    let from_gpu = on_gpu(&world, &particles)?;

    let mut worst = 0.0_f32;
    for (cpu, gpu) in particles.iter_mut().zip(&from_gpu) {
        (0..STEPS).for_each(|_| cpu.advance(&world, SECONDS));
        let error = cpu.position.distance(gpu.position) + cpu.velocity.distance(gpu.velocity);
        // A GPU may fuse and round operations in its own way.
        ensure!(
            cpu.age == gpu.age && error < 1e-3,
            "CPU: {cpu:?}\nGPU: {gpu:?}"
        );
        worst = worst.max(error);
    }
    println!(
        "{} particles agree after {STEPS} steps, to within {worst:.1e}",
        from_gpu.len()
    );
    Ok(())
}

fn particle(index: u32) -> Particle {
    let along = index as f32 / PARTICLES as f32;
    let (sin, cos) = (along * 40.0).sin_cos();
    Particle {
        position: vec3(cos, sin, along) * (1.0 + along),
        drag: along * 0.5,
        velocity: vec3(-sin, cos, 0.0),
        age: index,
    }
}

fn on_gpu(world: &World, particles: &[Particle]) -> Result<Vec<Particle>> {
    let instance =
        wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    println!("adapter: {}", adapter.get_info().name);
    let needs = shader::SHADER.wgpu_device_descriptor();
    let (device, queue) = pollster::block_on(adapter.request_device(&needs))?;

    let constants = simulate::Constants { steps: Some(STEPS) };
    let pipeline = simulate::create(&device, &shader::SHADER, constants)?;
    let particles = Buffer::from_slice(&device, BufferUsages::STORAGE, particles);
    let resources = simulate::Set0 {
        world: &Buffer::new(&device, BufferUsages::UNIFORM, world),
        particles: &particles,
    };

    let mut encoder = device.create_command_encoder(&Default::default());
    let mut pass = encoder.begin_compute_pass(&Default::default());
    pass.set_pipeline(&pipeline);
    resources.bind_group(&device)?.set(&mut pass);
    simulate::set_push_constants(&mut pass, &SECONDS);
    pipeline.dispatch(&mut pass, [PARTICLES, 1, 1]);
    drop(pass);
    queue.submit([encoder.finish()]);
    Ok(particles.read(&device, &queue)?)
}
