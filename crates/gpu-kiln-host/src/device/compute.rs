//! A compute shader that is ready to be dispatched.

use super::pipeline::Parts;
use super::{Gpu, Memory};
use crate::data::Size;
use crate::program::Program;
use anyhow::{Result, ensure};

pub(crate) struct Kernel {
    pipeline: wgpu::ComputePipeline,
    parts: Parts,
    /// The threads that were asked for. Whole workgroups run.
    pub threads: Size,
    workgroups: [u32; 3],
}

impl Kernel {
    /// Without a size from the resources, it is one workgroup.
    pub(crate) fn new(gpu: &Gpu, program: &Program, memory: &Memory) -> Result<Self> {
        let size = program.entry.workgroup_size.unwrap_or([1; 3]);
        let threads = memory.resources.threads().unwrap_or(Size(size));
        let workgroups = std::array::from_fn(|axis| threads.0[axis].div_ceil(size[axis].max(1)));
        let limit = gpu.device.limits().max_compute_workgroups_per_dimension;
        ensure!(
            workgroups.iter().all(|it| *it <= limit),
            "{threads} threads need {} workgroups, but the device allows {limit} on an axis\n\
             help: spread them over rows, as in `--threads {}x{}`, and have the kernel add its row to its index",
            Size(workgroups),
            u64::from(limit) * u64::from(size[0]),
            workgroups[0].div_ceil(limit).max(2) * size[1],
        );
        let parts = Parts::new(gpu, program, memory)?;
        let pipeline = gpu.checked(|| {
            gpu.device
                .create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                    label: Some(&program.entry.name),
                    layout: Some(&parts.layout),
                    module: &parts.module,
                    entry_point: Some(&program.entry.name),
                    compilation_options: Default::default(),
                    cache: None,
                })
        })?;
        Ok(Self {
            pipeline,
            parts,
            threads,
            workgroups,
        })
    }

    /// Records one dispatch, in a pass of its own.
    pub(crate) fn dispatch(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        timestamp_writes: Option<wgpu::ComputePassTimestampWrites<'_>>,
    ) {
        let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
            label: None,
            timestamp_writes,
        });
        pass.set_pipeline(&self.pipeline);
        for (number, group) in &self.parts.groups {
            pass.set_bind_group(*number, group, &[]);
        }
        if !self.parts.immediates.is_empty() {
            pass.set_immediates(0, &self.parts.immediates);
        }
        let [x, y, z] = self.workgroups;
        pass.dispatch_workgroups(x, y, z);
    }
}
