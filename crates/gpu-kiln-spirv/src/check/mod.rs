//! Finds the code in a repaired module that wgpu or a browser refuses, or gives another meaning.

mod changes;
mod features;
mod lines;
mod types;

pub use lines::{line_at, line_of_entry_point};

use crate::Result;
use crate::flow::{Cause, Causes, Structure, Uniformity};
use crate::markers::{LINE, Markers};
use gpu_kiln_ir::ops::{is_barrier, takes_derivative};
use gpu_kiln_ir::{Binary, Function, Inst, Module, Section};
use std::collections::HashSet;

/// What takes a module, other than Vulkan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Platform {
    /// wgpu of this major version, on any of its native backends.
    Wgpu(u32),
    /// WebGPU in a browser.
    Web,
}

/// What a platform does with code that it cannot run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Concern {
    /// It reports an error.
    Refused,
    /// It silently runs something else.
    Changed,
    /// The same if it gets the SPIR-V, but our WGSL keeps the meaning.
    ChangedWithoutWgsl,
}

/// Something that a platform cannot run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// What the platform would do with it.
    pub concern: Concern,
    /// The entry point that has it, unless it is a declaration of the whole module.
    pub entry_point: Option<String>,
    /// The `file:line:column` of the code, if the module has [marked lines](crate::Passes::marked_files).
    pub line: Option<String>,
    /// What is refused, and why.
    pub reason: String,
    /// What to write instead.
    pub help: String,
}

/// A reason and its help.
type Problem = (String, String);

/// What `platform` refuses in the code of a module. Each entry point has each reason once.
pub fn check(spirv: &[u8], platform: Platform) -> Result<Vec<Refusal>> {
    let module = Module::parse(spirv)?;
    let (markers, causes) = (Markers::of(&module), Causes::of(&module));
    let mut rules = features::Rules::new(&module, platform);
    let changes = changes::Changes::new(&module, platform);
    let mut refusals = Vec::new();
    for entry in module.section(Section::EntryPoints) {
        let mut seen = HashSet::new();
        let mut refuse = |line: Option<&str>, concern, (reason, help): Problem| {
            if seen.insert(reason.clone()) {
                refusals.push(Refusal {
                    concern,
                    entry_point: Some(entry.string(2)),
                    line: line.map(str::to_owned),
                    reason,
                    help,
                });
            }
        };
        if let Some(problem) = rules.of_stage(entry.arg(0)) {
            refuse(None, Concern::Refused, problem);
            continue;
        }
        for function in module.call_tree(entry.arg(1)) {
            let barrier = (platform == Platform::Web)
                .then(|| first_non_uniform(function, &causes, is_barrier))
                .flatten();
            let switches = changes::misread_switches(function);
            let mut line = None;
            for inst in function.insts() {
                line = markers.text(inst, LINE).or(line);
                let own = barrier.filter(|(barrier, _)| std::ptr::eq(*barrier, inst));
                let problem = own.map(|(_, cause)| non_uniform_barrier(cause));
                if let Some(problem) = problem.or_else(|| rules.of_instruction(inst)) {
                    refuse(line, Concern::Refused, problem);
                }
                if switches.iter().any(|switch| std::ptr::eq(*switch, inst)) {
                    refuse(
                        line,
                        Concern::Changed,
                        changes::MISREAD_SWITCH.map(String::from).into(),
                    );
                }
                if let Some((concern, problem)) = changes.of_instruction(entry.arg(1), inst) {
                    refuse(line, concern, problem);
                }
            }
        }
    }
    Ok(refusals)
}

/// The capabilities and extensions that make wgpu of this version refuse a SPIR-V module. They matter
/// once [`check`] finds no code that needs them.
pub fn check_declarations(spirv: &[u8], wgpu: u32) -> Result<Vec<Refusal>> {
    let problems = features::of_declarations(&Binary::head(spirv)?, wgpu);
    let refusal = |(reason, help)| Refusal {
        concern: Concern::Refused,
        entry_point: None,
        line: None,
        reason,
        help,
    };
    Ok(problems.into_iter().map(refusal).collect())
}

/// Whether some threads of a quad may take a derivative, or a sample that needs one, without the others.
pub fn has_non_uniform_derivative(spirv: &[u8]) -> Result<bool> {
    let module = Module::parse(spirv)?;
    let causes = Causes::of(&module);
    let mut functions = module.functions.iter();
    Ok(functions.any(|it| first_non_uniform(it, &causes, takes_derivative).is_some()))
}

fn first_non_uniform<'a>(
    function: &'a Function,
    causes: &Causes,
    is_wanted: fn(spirv::Op) -> bool,
) -> Option<(&'a Inst, Cause)> {
    function.insts().find(|inst| is_wanted(inst.op))?;
    let uniformity = Uniformity::of(function, &Structure::of(function), causes);
    let mut blocks = function.blocks.iter();
    blocks.find_map(|block| {
        let varies = !uniformity.is_uniform(block.label);
        let inst = (block.insts.iter()).find(|inst| varies && is_wanted(inst.op))?;
        Some((inst, uniformity.cause(block.label)?))
    })
}

fn non_uniform_barrier(cause: Cause) -> Problem {
    const MOVE: &str = "put the barrier outside the `if` or loop, and replace an early `return` with an `if` around the work";
    let (source, help) = match cause {
        Cause::Input => ("the thread's id", MOVE),
        Cause::WritableBuffer => (
            "a value from a `&mut` buffer, which another thread may change",
            "read that value from a `&` buffer or a uniform, or put the barrier outside the `if` or loop",
        ),
        Cause::WritableImage => ("a texel of a storage image", MOVE),
        Cause::WorkgroupMemory => (
            "workgroup memory, which another thread may change",
            "loop up to a fixed bound and skip the work with an `if`, so that every thread reaches the barrier",
        ),
        Cause::PrivateVariable => (
            "a constant array, of which each thread has its own copy",
            "choose the value with a `match`, or read it from a uniform",
        ),
        Cause::OtherThreads => ("the result of an atomic or subgroup operation", MOVE),
    };
    (
        format!(
            "WebGPU needs every thread to reach a barrier, but whether this one is reached depends on {source}"
        ),
        help.to_owned(),
    )
}
