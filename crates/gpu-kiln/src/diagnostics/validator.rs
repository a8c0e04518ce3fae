//! Errors of SPIRV-Tools. They come three times, and name an instruction instead of a line.

use super::attributes::parameter;
use super::is_error;
use super::project::Project;
use super::raw::RawError;
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticSpan};
use spirv::Op;

/// The path of the module that a diagnostic of spirv-val or spirv-opt is about.
pub(crate) fn failed_module(diagnostic: &Diagnostic) -> Option<&str> {
    let mut notes = diagnostic.children.iter().map(|child| &child.message);
    notes.find_map(|note| note.strip_prefix("module `")?.strip_suffix('`'))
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
    let printed: Vec<&str> = error
        .message
        .trim()
        .lines()
        .last()?
        .split_whitespace()
        .collect();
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
    let words: Vec<u32> = (project.modules.get(module)?.as_chunks().0.iter())
        .map(|word| u32::from_le_bytes(*word))
        .collect();
    let module = Module::parse(&words);
    let index = module.instructions.iter().position(|(op, words)| {
        let mut pairs = operands.iter().zip(*words);
        opcode.strip_prefix("Op") == Some(&format!("{op:?}"))
            && pairs.all(|(printed, word)| module.may_print_as(*word, printed))
            && (!operands.is_empty() || *op != Op::ExtInst || module.is_printf(words))
    })?;
    let span = module.own_line(index, project)?;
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
    Some(
        project
            .file(&span.file_name)?
            .next_word(span.line_start, names)
            .unwrap_or(span),
    )
}

struct Module<'a> {
    instructions: Vec<(Op, &'a [u32])>,
}

impl<'a> Module<'a> {
    /// Reads as far as the module is well-formed.
    fn parse(words: &'a [u32]) -> Self {
        let (mut instructions, mut rest) = (Vec::new(), words.get(5..).unwrap_or_default());
        while let Some(first) = rest.first()
            && let Some(([_, operands @ ..], after)) = rest.split_at_checked(*first as usize >> 16)
        {
            instructions.extend(Op::from_u32(first & 0xffff).map(|op| (op, operands)));
            rest = after;
        }
        Self { instructions }
    }

    fn has(&self, wanted: Op, is_wanted: impl Fn(&[u32]) -> bool) -> bool {
        (self.instructions.iter()).any(|(op, words)| *op == wanted && is_wanted(words))
    }

    /// Whether the disassembler may print `id` so. Of its names, only those of constants are checked.
    fn may_print_as(&self, id: u32, printed: &str) -> bool {
        let number = |prefix| printed.strip_prefix(prefix)?.parse::<u32>().ok();
        match (number("%"), number("%uint_")) {
            (Some(number), _) => number == id,
            (_, Some(value)) => {
                self.has(Op::Constant, |words| words.get(1..) == Some(&[id, value]))
            }
            _ => true,
        }
    }

    fn is_printf(&self, ext_inst: &[u32]) -> bool {
        let set = ext_inst
            .get(2)
            .and_then(|set| self.text(Op::ExtInstImport, *set));
        set.as_deref() == Some("NonSemantic.DebugPrintf")
    }

    /// The string of the `wanted` instruction that defines `id`.
    fn text(&self, wanted: Op, id: u32) -> Option<String> {
        let (_, words) = (self.instructions.iter())
            .find(|(op, words)| *op == wanted && words.first() == Some(&id))?;
        let bytes = words[1..].iter().flat_map(|word| word.to_le_bytes());
        String::from_utf8(bytes.take_while(|byte| *byte != 0).collect()).ok()
    }

    /// The user's last line before an instruction. Inlined code has the library's lines, and a
    /// function with none of the user's is looked for in its caller.
    fn own_line(&self, mut index: usize, project: &Project) -> Option<DiagnosticSpan> {
        // A module with recursion does not get this far, but the limit keeps a damaged one harmless.
        for _ in 0..64 {
            let before = &self.instructions[..index];
            let start = before.iter().rposition(|(op, _)| *op == Op::Function)?;
            let own = |instruction: &(Op, &[u32])| match instruction {
                // A slice without lines has 1:1 everywhere. Here columns start at 0.
                (Op::Line, [file, line, column]) if (*line, *column) != (1, 1) => {
                    let file = project.file(&self.text(Op::String, *file)?)?;
                    file.span_from(*line as usize, *column as usize + 1)
                }
                _ => None,
            };
            let mut lines = before[start..]
                .iter()
                .rev()
                .filter(|(op, _)| *op == Op::Line);
            // What a library's branches yield is used in the line that follows.
            let mut after = self.instructions[index..]
                .iter()
                .take_while(|(op, _)| *op != Op::FunctionEnd);
            let found = if self.instructions[index].0 == Op::Phi {
                lines.next().and_then(own).or_else(|| after.find_map(own))
            } else {
                lines.find_map(own)
            };
            if found.is_some() {
                return found;
            }
            let function = before[start].1.get(1)?;
            index = (self.instructions.iter()).position(|(op, words)| {
                *op == Op::FunctionCall && words.get(2) == Some(function)
            })?;
        }
        None
    }
}
