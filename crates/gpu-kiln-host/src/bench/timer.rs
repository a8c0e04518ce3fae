//! Takes samples with the device's timestamps.
//!
//! A sample is one dispatch, on inputs that have just been restored. A round has one of each contestant,
//! in a random order.

use crate::device::{Gpu, Kernel, Memory};
use crate::program::Program;
use crate::resources::Resources;
use anyhow::{Result, ensure};
use std::rc::Rc;
use std::time::{Duration, Instant};

/// With fewer, no interval has 99% confidence.
const MIN_ROUNDS: usize = 10;
const MAX_ROUNDS: usize = 5000;
/// About how long one submission takes, so that the device is not idle between rounds.
const BATCH_TIME: Duration = Duration::from_millis(50);
const MAX_BATCH_SAMPLES: usize = 512;

/// A kernel with its inputs.
pub struct Contestant {
    kernel: Kernel,
    /// What it runs on, and an untouched copy of that.
    memory: Rc<[Memory; 2]>,
}

impl Contestant {
    /// It shares the memory of any of the `others` that has equal resources, because a buffer's place can
    /// change a time by some percent.
    pub fn new(
        gpu: &Gpu,
        program: &Program,
        resources: Resources,
        others: &[Self],
    ) -> Result<Self> {
        let memory = match others.iter().find(|it| it.memory[0].resources == resources) {
            Some(other) => Rc::clone(&other.memory),
            None => Rc::new([
                Memory::new(gpu, resources.clone())?,
                Memory::new(gpu, resources)?,
            ]),
        };
        Ok(Self {
            kernel: Kernel::new(gpu, program, &memory[0])?,
            memory,
        })
    }
}

/// Each contestant's samples in seconds, from about `time` of rounds after a quarter as much of warming up.
pub fn measure(gpu: &Gpu, contestants: &[Contestant], time: Duration) -> Result<Vec<Vec<f64>>> {
    let has_timestamps = gpu
        .device
        .features()
        .contains(wgpu::Features::TIMESTAMP_QUERY);
    ensure!(
        has_timestamps,
        "{} has no timestamps\nhelp: choose another with `--adapter`",
        gpu.description
    );
    let (mut batch, began) = (1, Instant::now());
    loop {
        let started = Instant::now();
        rounds(gpu, contestants, batch)?;
        let fitting = BATCH_TIME.div_duration_f64(started.elapsed()) * batch as f64;
        batch = (fitting as usize)
            .min(MAX_BATCH_SAMPLES / contestants.len())
            .max(1);
        if began.elapsed() >= time / 4 {
            break;
        }
    }
    let (mut samples, began) = (vec![Vec::new(); contestants.len()], Instant::now());
    while samples[0].len() < MIN_ROUNDS || (began.elapsed() < time && samples[0].len() < MAX_ROUNDS)
    {
        for (index, seconds) in rounds(gpu, contestants, batch)? {
            samples[index].push(seconds);
        }
    }
    Ok(samples)
}

/// Runs `count` rounds, and returns the index and time of each dispatch.
fn rounds(gpu: &Gpu, contestants: &[Contestant], count: usize) -> Result<Vec<(usize, f64)>> {
    let mut order = Vec::from_iter((0..count).flat_map(|_| 0..contestants.len()));
    order
        .chunks_mut(contestants.len())
        .for_each(fastrand::shuffle);
    let count = 2 * order.len() as u32;
    let query_set = &(gpu.device).create_query_set(&wgpu::QuerySetDescriptor {
        label: None,
        ty: wgpu::QueryType::Timestamp,
        count,
    });
    let resolved = gpu.device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: u64::from(count * wgpu::QUERY_SIZE),
        usage: wgpu::BufferUsages::QUERY_RESOLVE | wgpu::BufferUsages::COPY_SRC,
        mapped_at_creation: false,
    });
    gpu.submit(|encoder| {
        for (first, index) in (0..).step_by(2).zip(&order) {
            let Contestant { kernel, memory } = &contestants[*index];
            memory[0].restore(encoder, &memory[1]);
            let timestamps = wgpu::ComputePassTimestampWrites {
                query_set,
                beginning_of_pass_write_index: Some(first),
                end_of_pass_write_index: Some(first + 1),
            };
            kernel.dispatch(encoder, Some(timestamps));
        }
        encoder.resolve_query_set(query_set, 0..count, &resolved, 0);
    })?;
    let bytes = gpu.read_buffer(&resolved)?;
    let ticks = Vec::from_iter(bytes.as_chunks().0.iter().map(|it| u64::from_le_bytes(*it)));
    let period = f64::from(gpu.queue.get_timestamp_period()) * 1e-9;
    let seconds = ticks
        .chunks(2)
        .map(|pair| pair[1].saturating_sub(pair[0]).max(1) as f64 * period);
    Ok(Vec::from_iter(order.into_iter().zip(seconds)))
}
