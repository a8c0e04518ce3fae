//! The ways from a module to a GPU, and the comparison of each one's results with the CPU's.

mod chromium;
mod device;

use crate::batch::{Built, Module};
use crate::case::{Case, Tier};
use crate::types::Scalar;
use anyhow::Result;
use chromium::Chromium;
use device::Device;
use std::sync::{Mutex, PoisonError};

/// The bytes of the input that are also the push constants.
const PUSH_CONSTANT_BYTES: usize = 64;
/// The most bytes of the input that are also the uniform buffer.
const UNIFORM_BYTES: usize = 16_384;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Route {
    /// The Vulkan driver gets the SPIR-V as it is
    Vulkan,
    /// wgpu gets the SPIR-V
    WgpuSpirv,
    /// wgpu gets the WGSL
    WgpuWgsl,
    /// Chromium gets the WGSL, on its software adapter
    Chromium,
}

impl Route {
    fn takes(self, tier: Tier) -> bool {
        match self {
            Self::Vulkan => true,
            Self::WgpuSpirv | Self::WgpuWgsl => tier <= Tier::Wgpu,
            Self::Chromium => tier == Tier::Web,
        }
    }
}

/// One run of a kernel. Its bindings are the input, the output, and the input as a uniform buffer.
struct Dispatch<'a> {
    module: &'a Module,
    entry_point: &'a str,
    workgroups: [u32; 2],
    input: &'a [u32],
    output_words: usize,
}

/// A case that gave something else than on the CPU.
pub struct Difference {
    pub case: Case,
    pub route: Route,
    /// The first input that differs with both results, or why the kernel did not run.
    pub text: String,
}

pub struct Routes {
    pub all: Vec<Route>,
    device: Device,
    chromium: Option<Mutex<Chromium>>,
}

impl Routes {
    pub fn open(all: Vec<Route>) -> Result<Self> {
        let chromium = all.contains(&Route::Chromium).then(Chromium::start);
        Ok(Self {
            device: Device::open()?,
            chromium: chromium.transpose()?.map(Mutex::new),
            all,
        })
    }

    pub fn adapter(&self) -> &str {
        &self.device.name
    }

    /// The routes that run cases of this tier.
    pub fn of(&self, tier: Tier) -> Vec<Route> {
        Vec::from_iter(self.all.iter().copied().filter(|it| it.takes(tier)))
    }

    /// Runs every case on each of `routes`.
    pub fn compare(&self, built: &Built, routes: &[Route]) -> Vec<Difference> {
        let (batch, mut differences) = (&built.batch, Vec::new());
        let (input, strides) = (batch.input(), batch.strides());
        let [input_words, output_words] = strides.map(|stride| stride * batch.threads());
        for (kernel, module) in batch.kernels().into_iter().zip(&built.modules) {
            let (first, count) = (kernel.cases.start, kernel.cases.len());
            let dispatch = Dispatch {
                module,
                entry_point: &kernel.name,
                workgroups: [count as u32, batch.groups as u32],
                input: &input[first * input_words..][..count * input_words],
                output_words: count * output_words,
            };
            for &route in routes {
                let output = self.run(route, &dispatch);
                for (position, case) in batch.cases[kernel.cases.clone()].iter().enumerate() {
                    let input = &dispatch.input[position * input_words..][..input_words];
                    let cpu = &built.expected[(first + position) * output_words..][..output_words];
                    let text = match &output {
                        Ok(all) => describe(
                            case,
                            strides,
                            input,
                            [cpu, &all[position * output_words..][..output_words]],
                        ),
                        Err(error) => Some(format!("its kernel did not run: {error:#}")),
                    };
                    differences.extend(text.map(|text| Difference {
                        case: case.clone(),
                        route,
                        text,
                    }));
                }
            }
        }
        differences
    }

    fn run(&self, route: Route, dispatch: &Dispatch<'_>) -> Result<Vec<u32>> {
        match (route, &self.chromium) {
            (Route::Chromium, Some(chromium)) => {
                (chromium.lock().unwrap_or_else(PoisonError::into_inner)).run(dispatch)
            }
            _ => self.device.run(route, dispatch),
        }
    }
}

/// Each scalar with its bits.
fn values<'a>(scalars: &'a [Scalar], mut words: &'a [u32]) -> impl Iterator<Item = (Scalar, u64)> {
    scalars.iter().map(move |scalar| {
        let own;
        (own, words) = words.split_at(scalar.words());
        (
            *scalar,
            (own.iter().rev()).fold(0, |bits, word| bits << 32 | u64::from(*word)),
        )
    })
}

/// The threads of a case whose `outputs`, on the CPU and on the GPU, differ.
fn describe(
    case: &Case,
    strides: [usize; 2],
    input: &[u32],
    outputs: [&[u32]; 2],
) -> Option<String> {
    (outputs[0] != outputs[1]).then_some(())?;
    let [cpu, gpu] = outputs.map(|words| words.chunks(strides[1]));
    let differs = |(_, (cpu, gpu)): &(&[u32], (&[u32], &[u32]))| {
        let mut pairs = values(&case.outputs, cpu).zip(values(&case.outputs, gpu));
        cpu != gpu
            && !pairs.all(|((scalar, cpu), (_, gpu))| case.precision.accepts(scalar, cpu, gpu))
    };
    let differing = Vec::from_iter(input.chunks(strides[0]).zip(cpu.zip(gpu)).filter(differs));
    let (input, (cpu, gpu)) = differing.first()?;
    let show = |scalars, words| {
        let value = |(scalar, bits): (Scalar, u64)| match bits as u32 {
            crate::case::UNWRITTEN => "_".to_owned(),
            _ => scalar.show(bits),
        };
        Vec::from_iter(values(scalars, words).map(value)).join(", ")
    };
    Some(format!(
        "{} of {} inputs differ. For ({}), the CPU gives ({}) and the GPU ({})",
        differing.len(),
        outputs[0].len() / strides[1],
        show(&case.inputs, input),
        show(&case.outputs, cpu),
        show(&case.outputs, gpu),
    ))
}
