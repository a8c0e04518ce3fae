//! Errors of SPIRV-Tools. They come three times, and name an instruction instead of a line.

use super::attributes::parameter;
use super::is_error;
use super::project::Project;
use super::raw::RawError;
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticSpan};
use gpu_kiln_ir::{Function, Id, Inst, Module};
use spirv::Op;

/// The path of the module that a diagnostic of spirv-val or spirv-opt is about.
pub(crate) fn failed_module(diagnostic: &Diagnostic) -> Option<&str> {
    let mut notes = diagnostic.children.iter().map(|child| &child.message);
    notes.find_map(|note| note.strip_prefix("module `")?.strip_suffix('`'))
}

/// Whether the linker refuses an instruction that lowering leaves as it is. Only the error's call stack
/// leads to the user's line.
pub(crate) fn needs_its_calls(diagnostic: &Diagnostic) -> bool {
    let signs = [
        "SPIR-V `Op",
        "cannot be used outside a fragment shader",
        "cannot use `AtomicOrdering::",
    ];
    signs.iter().any(|it| diagnostic.message.contains(it))
}

pub(super) fn without_prefix(message: &str) -> &str {
    message.strip_prefix("error:0:0 - ").unwrap_or(message)
}

/// Whether this is spirv-opt's report of something that spirv-val reports too.
pub(super) fn is_repeat(error: &RawError<'_>, all: &[RawError<'_>]) -> bool {
    let has_note = |error: &RawError<'_>, start: &str| {
        (error.diagnostic.children.iter()).any(|child| child.message.starts_with(start))
    };
    let mut validated = all
        .iter()
        .filter(|error| has_note(error, "spirv-val failed"));
    if has_note(error, "spirv-opt failed") {
        return validated.next().is_some();
    }
    is_error(error.diagnostic)
        && failed_module(error.diagnostic).is_some()
        && !has_note(error, "spirv-val failed")
        && validated.any(|other| other.message.contains(error.message.trim()))
}

/// The user's code behind the instruction that the message ends with.
pub(super) fn locate(error: &RawError<'_>, project: &Project) -> Option<DiagnosticSpan> {
    let module = failed_module(error.diagnostic)?;
    let last_line = error.message.trim().lines().last()?;
    let printed: Vec<&str> = last_line.split_whitespace().collect();
    let (opcode, operands) = match printed[..] {
        // Only an entry point's parameters become global variables, and they keep their names.
        [name, "=", "OpVariable", ..] | ["OpDecorate", name, ..] => {
            return parameter(project, None, name.strip_prefix('%')?)
                .map(|(function, parameter)| parameter.span(function.file));
        }
        [_, "=", "OpExtInstImport", "\"NonSemantic.DebugPrintf\""] => ("OpExtInst", Vec::new()),
        [result, "=", opcode, ty, ..] => (opcode, vec![ty, result]),
        [opcode, ref operands @ ..] => (opcode, operands.to_vec()),
        [] => return None,
    };
    let module = Module::parse(project.modules.get(module)?).ok()?;
    let printf = module.import("NonSemantic.DebugPrintf");
    let is_printed = |inst: &Inst| {
        let head = [&inst.ty, &inst.id].into_iter().filter(|id| **id != 0);
        let mut pairs = operands.iter().zip(head.chain(&inst.args));
        opcode.strip_prefix("Op") == Some(&format!("{:?}", inst.op))
            && pairs.all(|(printed, word)| may_print_as(&module, *word, printed))
            && (!operands.is_empty() || inst.op != Op::ExtInst || Some(inst.arg(0)) == printf)
    };
    let span = own_line(&module, find(&module, is_printed)?, project)?;
    // An inlined call with no arguments to compute leaves no line of its own.
    let names: &[&str] = match opcode {
        "OpControlBarrier" | "OpMemoryBarrier" if error.message.contains("device scope") => {
            &["device_memory_barrier", "all_memory_barrier", "Device"]
        }
        "OpControlBarrier" | "OpMemoryBarrier" => &["barrier"],
        "OpImageWrite" => &["write"],
        "OpExtInst" => &["debug_printf"],
        _ if opcode.starts_with("OpAtomic") => &["atomic_"],
        _ => &[],
    };
    let file = project.file(&span.file_name)?;
    file.next_word(span.line_start, names).or(Some(span))
}

/// An instruction, as its function and its index there.
type Place<'a> = (&'a Function, usize);

fn find(module: &Module, is_wanted: impl Fn(&Inst) -> bool) -> Option<Place<'_>> {
    let mut functions = module.functions.iter();
    functions.find_map(|function| Some((function, function.insts().position(&is_wanted)?)))
}

/// Whether the disassembler may print `id` so. Of its names, only those of constants are checked.
fn may_print_as(module: &Module, id: Id, printed: &str) -> bool {
    let number = |prefix| printed.strip_prefix(prefix)?.parse::<u32>().ok();
    match (number("%"), number("%uint_")) {
        (Some(number), _) => number == id,
        (_, Some(value)) => {
            (module.global_of(Op::Constant, id)).is_some_and(|it| it.args == [value])
        }
        _ => true,
    }
}

/// The user's last line before an instruction. Inlined code has the library's lines, and a function
/// with none of the user's is looked for in its caller.
fn own_line<'a>(
    module: &'a Module,
    mut place: Place<'a>,
    project: &Project,
) -> Option<DiagnosticSpan> {
    let strings = module.strings();
    let own = |inst: &&Inst| match (inst.op, &inst.args[..]) {
        // A slice without lines has 1:1 everywhere. Here columns start at 0.
        (Op::Line, [file, line, column]) if (*line, *column) != (1, 1) => {
            (project.file(strings.get(file)?)?).span_from(*line as usize, *column as usize + 1)
        }
        _ => None,
    };
    // A module with recursion does not get this far, but the limit keeps a damaged one harmless.
    for _ in 0..64 {
        let (function, insts) = (place.0.def.id, Vec::from_iter(place.0.insts()));
        let (before, after) = insts.split_at(place.1);
        let mut lines = before.iter().rev().filter(|inst| inst.op == Op::Line);
        // What a library's branches yield is used in the line that follows.
        let found = match after[0].op {
            Op::Phi => (lines.next().and_then(own)).or_else(|| after.iter().find_map(own)),
            _ => lines.find_map(own),
        };
        if found.is_some() {
            return found;
        }
        place = find(module, |it| {
            it.op == Op::FunctionCall && it.arg(0) == function
        })?;
    }
    None
}
