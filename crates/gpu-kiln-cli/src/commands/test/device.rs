//! Runs one test's module through wgpu.

use super::worker::{Job, Outcome, Work, words_of};
use anyhow::{Result, bail, ensure};
use gpu_kiln_report::{BUFFER_BYTES, Invocation, Panic, Reports, Sites};
use gpu_kiln_runtime::wgpu::Buffer;
use gpu_kiln_spirv::{LOOP_PROBE, Passes, Stage};
use pollster::block_on;
use std::ops::Range;
use wgpu::BufferUsages;

/// The workgroup size that `#[gpu_test]` gives a test with threads.
const WORKGROUP: u32 = 64;
/// The most ids in one dispatch: every device takes 65,535 workgroups.
const DISPATCH: u32 = WORKGROUP * 65_535;
/// The bindings of a test's state, the words of its calls, the loop probe and the report buffer.
const BINDINGS: [u32; 4] = [0, 1, 998, 999];
const LOOPS_WERE_CUT: &str = "\
    the driver ended a loop early, so the test's result means nothing\n\
    note: Mesa's software driver gives all loops of a thread 65,535 rounds together\n\
    help: spread the work with `#[gpu_test(threads = N)]`, or choose a real GPU with `--adapter`";
/// What `gpu-kiln-test` prints before the values of a failed comparison.
const ASSERTION: &str = "gpu-kiln-test|assertion";

pub struct Gpu {
    pub description: String,
    device: wgpu::Device,
    queue: wgpu::Queue,
    /// `gpu_kiln_test::gpu::State`: first id, count and zero; then all threads, and those that finished.
    state: Buffer<[u32; 5]>,
    probe: Buffer<[u32; 2]>,
    reports: Buffer<[u8]>,
    set: wgpu::BindGroupLayout,
    is_software: bool,
    /// The last module and its pipeline. A comparison runs one many times.
    last: Option<(Vec<u32>, wgpu::ComputePipeline)>,
}

impl Gpu {
    /// `on_lost` gets the reason if the device is lost. wgpu may panic right after that.
    pub fn open(wanted: Option<&str>, on_lost: fn(String)) -> Result<Self> {
        let gpu_kiln_host::device::Gpu {
            description,
            is_software,
            device,
            queue,
            ..
        } = gpu_kiln_host::device::Gpu::open(wanted)?;
        device.set_device_lost_callback(move |reason, message| {
            if reason != wgpu::DeviceLostReason::Destroyed {
                on_lost(message);
            }
        });
        let state = Buffer::new(&device, BufferUsages::STORAGE, &[0; 5]);
        let reports = Buffer::zeroed(&device, BufferUsages::STORAGE, BUFFER_BYTES);
        let probe = Buffer::new(&device, BufferUsages::STORAGE, &LOOP_PROBE);
        let set = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
            label: None,
            entries: &BINDINGS.map(|binding| wgpu::BindGroupLayoutEntry {
                binding,
                visibility: wgpu::ShaderStages::COMPUTE,
                ty: wgpu::BindingType::Buffer {
                    ty: wgpu::BufferBindingType::Storage { read_only: false },
                    has_dynamic_offset: false,
                    min_binding_size: None,
                },
                count: None,
            }),
        });
        Ok(Self {
            description,
            device,
            queue,
            state,
            probe,
            reports,
            set,
            is_software,
            last: None,
        })
    }

    pub fn run(&mut self, job: &Job) -> Result<Outcome> {
        let pipeline = match self.last.take() {
            Some((spirv, pipeline)) if spirv == job.spirv => pipeline,
            _ => self.create_pipeline(job)?,
        };
        self.last = Some((job.spirv.clone(), pipeline.clone()));
        let mut sites = Sites::default();
        sites.add_spirv(&job.spirv);
        let words: &[u32] = match &job.work {
            Work::Calls { words, .. } => words,
            Work::Single | Work::Threads => &[0],
        };
        let words = Buffer::from_slice(&self.device, BufferUsages::STORAGE, words);
        let dispatch = |ids| self.dispatch(&pipeline, &sites, &words, ids);
        match job.work {
            Work::Threads => {}
            Work::Single => return Ok(outcome(job, dispatch(0..1)?.1)),
            Work::Calls { calls, .. } => {
                let output = match outcome(job, dispatch(0..calls)?.1) {
                    Outcome::Panicked { output, .. } => output,
                    _ => String::new(),
                };
                let words = words.read(&self.device, &self.queue)?;
                return Ok(Outcome::Called { words, output });
            }
        }

        // The number of threads may be any constant, so only the module knows it.
        let (threads, _) = dispatch(0..0)?;
        let (mut output, mut failures, mut first_failure) = (String::new(), 0_u64, None);
        for first in (0..threads).step_by(DISPATCH as usize) {
            let (_, reports) = dispatch(first..threads.min(first.saturating_add(DISPATCH)))?;
            let counts = reports.panics.iter().map(|panic| panic.count);
            failures += (counts.chain([reports.dropped_panics]).map(u64::from)).sum::<u64>();
            match reports.panics.iter().min_by_key(|panic| panic.lowest_x) {
                Some(panic) => {
                    first_failure.get_or_insert((first + panic.lowest_x, panic.clone()));
                }
                None => output += &printed(reports),
            }
        }
        let Some((id, seen)) = first_failure else {
            return Ok(Outcome::Returned { output });
        };
        // Alone, that id leaves its own values and prints, and no others.
        let (_, mut alone) = dispatch(id..id + 1)?;
        let mut note =
            format!("note: the first failing id is {id}; {failures} of {threads} failed\n");
        if alone.panics.is_empty() {
            note +=
                "note: that id passes when it runs alone, so the values may be those of another\n";
            alone = Reports::default();
            alone.panics.push(seen);
        }
        let mut outcome = outcome(job, alone);
        if let Outcome::Panicked { output, .. } = &mut outcome {
            *output += &note;
        }
        Ok(outcome)
    }

    fn create_pipeline(&self, job: &Job) -> Result<wgpu::ComputePipeline> {
        let passes = Passes {
            probe_binding: self.is_software.then_some(BINDINGS[2]),
            ..Passes::default()
        };
        let spirv = Vec::from_iter(job.spirv.iter().flat_map(|word| word.to_le_bytes()));
        let spirv = words_of(&passes.run(Stage::Report, &spirv)?);
        let layout = (self.device).create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            bind_group_layouts: &[Some(&self.set)],
            ..Default::default()
        });
        let filters = [wgpu::ErrorFilter::Internal, wgpu::ErrorFilter::Validation];
        let [outer, inner] = filters.map(|filter| self.device.push_error_scope(filter));
        let module = (self.device).create_shader_module(wgpu::ShaderModuleDescriptor {
            label: Some(&job.name),
            source: wgpu::ShaderSource::SpirV(spirv.into()),
        });
        let pipeline = (self.device).create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(&job.name),
            layout: Some(&layout),
            module: &module,
            entry_point: Some(&job.entry_point),
            compilation_options: Default::default(),
            cache: None,
        });
        if let Some(error) = block_on(inner.pop()).or(block_on(outer.pop())) {
            let messages = block_on(module.get_compilation_info()).messages;
            let detail = (messages.into_iter().next()).map_or(error.to_string(), |it| it.message);
            bail!("the device refused the test: {}", detail.trim());
        }
        Ok(pipeline)
    }

    /// Returns the number of threads that the test has in all, and what these ids reported.
    fn dispatch(
        &self,
        pipeline: &wgpu::ComputePipeline,
        sites: &Sites,
        words: &Buffer<[u32]>,
        ids: Range<u32>,
    ) -> Result<(u32, Reports)> {
        let Self { device, queue, .. } = self;
        let count = ids.end - ids.start;
        self.state.write(queue, &[ids.start, count, 0, 0, 0]);
        self.probe.write(queue, &LOOP_PROBE);
        let buffers = [
            self.state.raw(),
            words.raw(),
            self.probe.raw(),
            self.reports.raw(),
        ];
        let entry = |(binding, buffer)| wgpu::BindGroupEntry {
            binding,
            resource: wgpu::Buffer::as_entire_binding(buffer),
        };
        let resources = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &self.set,
            entries: &Vec::from_iter(BINDINGS.into_iter().zip(buffers).map(entry)),
        });
        let mut encoder = device.create_command_encoder(&Default::default());
        encoder.clear_buffer(self.reports.raw(), 0, None);
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, &resources, &[]);
        pass.dispatch_workgroups(count.div_ceil(WORKGROUP).max(1), 1, 1);
        drop(pass);
        queue.submit([encoder.finish()]);

        let is_cut = self.is_software && self.probe.read(device, queue)? != LOOP_PROBE;
        ensure!(!is_cut, LOOPS_WERE_CUT);
        let [.., threads, finished] = self.state.read(device, queue)?;
        let reports = sites.decode(&self.reports.read(device, queue)?);
        ensure!(
            finished == count || !reports.panics.is_empty(),
            "the test neither returned nor panicked; some drivers end an endless loop in this way"
        );
        Ok((threads, reports))
    }
}

/// The outcome of a dispatch of one invocation.
fn outcome(job: &Job, mut reports: Reports) -> Outcome {
    let panic = reports.panics.drain(..).next();
    let output = printed(reports);
    let Some(mut panic) = panic else {
        return Outcome::Returned { output };
    };
    let (printed, comparison) = output.split_once(ASSERTION).unwrap_or((&output, ""));
    if let Some((failure, values)) = comparison.trim_end().split_once('\n') {
        panic.message = match panic.message.as_str() {
            own if own == failure => format!("{failure}\n{values}"),
            own => format!("{failure}: {own}\n{values}"),
        };
    }
    Outcome::Panicked {
        output: format!("{printed}\n{}\n", shown(job, &mut panic)),
        message: panic.message,
    }
}

/// The panic under the test's name, without the frames that `#[gpu_test]` adds.
fn shown(job: &Job, panic: &mut Panic) -> String {
    let path = format!("::{}", job.name);
    let is_test = |function: &str| function.replace("r#", "").ends_with(&path);
    if let Some(own) = (panic.backtrace.iter()).rposition(|frame| is_test(&frame.function)) {
        panic.backtrace.truncate(own + 1);
    }
    panic.count = 1;
    let text = panic.to_string();
    let (_, rest) = text.split_once(" panicked").unwrap_or_default();
    format!("thread '{}' panicked{rest}", job.name)
}

/// What each invocation printed, in the order of their ids.
fn printed(mut reports: Reports) -> String {
    let mut prints = std::mem::take(&mut reports.prints);
    prints.sort_by_key(|print| match print.invocation {
        Invocation::Thread([x, ..]) => x,
        _ => 0,
    });
    let text: String = prints.into_iter().map(|print| print.text).collect();
    text + &reports.to_string()
}
