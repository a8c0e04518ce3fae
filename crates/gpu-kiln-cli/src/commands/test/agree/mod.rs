//! `#[gpu_test(agree)]`: calls a function on the CPU and on the GPU, and compares the results.
//!
//! Both sides take the same words. Each call has its arguments, room for its result, and a word that is
//! set when it returns.

mod domain;
mod search;
mod shape;

use super::process::Process;
use super::worker::{Outcome, Work, Worker};
use anyhow::{Context, Result, bail, ensure};
use domain::Domain;
use gpu_kiln::GpuTest;
use search::Input;
use serde::Deserialize;
use shape::{Kind, Number, Shape};
use std::ops::Bound;
use std::path::Path;
use std::process::Command;

/// The most words that either side gets at once.
const WORDS: usize = 1 << 20;

/// What the CPU's side says first.
#[derive(Deserialize)]
struct Function {
    parameters: Vec<Parameter>,
    result: Shape,
    tolerance: f64,
    inputs: usize,
}

#[derive(Deserialize)]
struct Parameter {
    /// In UTF-8, which the other side can write without escapes.
    name: Vec<u8>,
    shape: Shape,
    range: [Bound<String>; 2],
}

#[derive(Deserialize)]
struct CpuReply {
    words: Vec<u32>,
    /// The last panic, in UTF-8.
    panic: Vec<u8>,
}

/// What one side made of some inputs.
struct Side {
    /// `None` where the call panicked.
    results: Vec<Option<Vec<Number>>>,
    /// What it says about a panic.
    panic: String,
}

struct Comparison<'a> {
    test: &'a GpuTest,
    domains: &'a [Domain],
    /// The numbers of a result.
    result: Vec<Kind>,
    tolerance: f64,
    cpu: Process,
    gpu: &'a mut Worker,
}

/// Runs a test whose CPU side is in `program`. Returns a summary if it passes.
pub fn run(test: &GpuTest, program: &Path, gpu: &mut Worker) -> Result<Result<String, String>> {
    let mut command = Command::new(program);
    command
        .args([&test.name, "--exact", "--ignored", "--nocapture"])
        .env("GPU_KILN_AGREE", "1");
    let mut cpu = Process::spawn("the CPU's test program", &mut command)?;
    let function: Function = (cpu.reply("starting the test", gpu.timeout))
        .context("the test has no side for the CPU; it must be compiled for both")?;
    ensure!(function.inputs > 0, "`inputs` must be at least 1");
    let domains = &function.domains()?;
    let result = function.result.numbers().into_iter();
    let mut comparison = Comparison {
        test,
        domains,
        result: result.map(|kind| kind.unwrap_or(Kind::Bool)).collect(),
        tolerance: function.tolerance,
        cpu,
        gpu,
    };

    let (count, mut returned) = (function.inputs, 0);
    let found = search::find(domains, count, &mut |inputs| {
        let [cpu, gpu] = comparison.call(inputs)?;
        returned += cpu.results.iter().flatten().count();
        Ok(comparison.differences(&cpu, &gpu))
    })?;
    Ok(match found {
        Some((input, total)) => {
            let sides = comparison.call(std::slice::from_ref(&input))?;
            let shown = function.show(input, sides);
            Err(format!(
                "the CPU and the GPU differ on {total} of {count} inputs. The simplest is:\n{shown}"
            ))
        }
        None if returned == 0 => Err(format!(
            "all {count} inputs panic on both sides, so no result was compared\n\
             help: give the parameters a range, as in `#[range(0..16)] index: u32`"
        )),
        None => Ok(format!(
            "{count} inputs agree; {} of them panic on both sides",
            count - returned
        )),
    })
}

impl Function {
    /// One for each number of the arguments.
    fn domains(&self) -> Result<Vec<Domain>> {
        let mut domains = Vec::new();
        for Parameter { name, shape, range } in &self.parameters {
            for kind in shape.numbers() {
                let domain = match kind {
                    Some(kind) => Domain::new(kind, range),
                    None => Domain::new(Kind::Bool, &[Bound::Unbounded, Bound::Unbounded]),
                };
                let name = String::from_utf8_lossy(name);
                domains.push(domain.with_context(|| format!("`{name}` has no values"))?);
            }
        }
        Ok(domains)
    }

    /// The arguments of one call, and what each side made of it.
    fn show(&self, input: Input, sides: [Side; 2]) -> String {
        let (mut numbers, mut lines) = (input.into_iter(), Vec::new());
        for Parameter { name, shape, .. } in &self.parameters {
            let name = String::from_utf8_lossy(name);
            lines.push(format!("  {name} = {}", shape.show(&mut numbers)));
        }
        let mut has_floats = self
            .result
            .numbers()
            .iter()
            .flatten()
            .any(|it| it.integers().is_none());
        for (label, mut side) in ["CPU", "GPU"].into_iter().zip(sides) {
            let result = side.results.pop().flatten();
            has_floats &= result.is_some();
            let shown = result.map_or(side.panic, |it| self.result.show(&mut it.into_iter()));
            lines.push(format!(
                "{label}: {}",
                shown.trim().replace('\n', "\n     ")
            ));
        }
        if has_floats {
            lines.push(format!(
                "note: the `tolerance` is {:e}, and `#[range(a..=b)]` on a parameter limits its values",
                self.tolerance
            ));
        }
        lines.join("\n")
    }
}

impl Comparison<'_> {
    /// Calls the function with each input, on the CPU and on the GPU.
    fn call(&mut self, inputs: &[Input]) -> Result<[Side; 2]> {
        let arguments: usize = self.domains.iter().map(|it| it.kind.words()).sum();
        let stride = arguments + self.result.iter().map(|it| it.words()).sum::<usize>() + 1;
        let mut sides = [(); 2].map(|()| Side {
            results: Vec::new(),
            panic: String::new(),
        });
        for inputs in inputs.chunks(WORDS.div_ceil(stride)) {
            let mut words = Vec::new();
            for (input, calls) in inputs.iter().zip(1..) {
                for (domain, number) in self.domains.iter().zip(input) {
                    domain.kind.write(*number, &mut words);
                }
                words.resize(calls * stride, 0);
            }
            let replies = self.exchange(words, inputs.len() as u32)?;
            for (side, (words, panic)) in sides.iter_mut().zip(replies) {
                side.panic = panic;
                side.results.extend(words.chunks(stride).map(|call| {
                    let mut words = call[arguments..].iter().copied();
                    let result = Vec::from_iter(self.result.iter().map(|it| it.read(&mut words)));
                    (words.next() == Some(1)).then_some(result)
                }));
            }
        }
        Ok(sides)
    }

    /// Each side's words after the `calls`, and its panic.
    fn exchange(&mut self, words: Vec<u32>, calls: u32) -> Result<[(Vec<u32>, String); 2]> {
        // The CPU is first: a loop that never ends is better found there.
        self.cpu.send(&words)?;
        let cpu: CpuReply = self.cpu.reply("the test, on the CPU,", self.gpu.timeout)?;
        let panic = String::from_utf8_lossy(&cpu.panic).into_owned();
        match self.gpu.run(self.test, Work::Calls { words, calls }) {
            Outcome::Called { words, output } => Ok([(cpu.words, panic), (words, output)]),
            Outcome::Broken(problem) => bail!(problem),
            Outcome::Returned { .. } | Outcome::Panicked { .. } => bail!("it gave no results"),
        }
    }

    fn differences(&self, cpu: &Side, gpu: &Side) -> Vec<bool> {
        let differs = |pair: (&Option<Vec<Number>>, &Option<Vec<Number>>)| match pair {
            (Some(cpu), Some(gpu)) => (self.result.iter().zip(cpu.iter().zip(gpu)))
                .any(|(kind, (cpu, gpu))| !kind.agree(*cpu, *gpu, self.tolerance)),
            (cpu, gpu) => cpu.is_some() != gpu.is_some(),
        };
        cpu.results.iter().zip(&gpu.results).map(differs).collect()
    }
}
