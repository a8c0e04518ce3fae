//! Gives each instruction of the module that ships the line that its twin has in a link with lines.

use super::Origin;
use gpu_kiln_ir::words::HEADER_WORDS;
use gpu_kiln_ir::{Binary, Function, Inst, Module, Section};
use similar::{Algorithm, DiffTag, capture_diff_slices};
use spirv::Op;
use std::collections::{HashMap, HashSet};

/// The starts of the messages for a range that is out of bounds.
const RANGE_MESSAGES: [&str; 4] = ["range ", "slice index", "slice range", "mid > len"];

/// The instructions of an entry point and all that it calls, each with its line if the module has one.
pub(super) struct Code<'a>(Vec<(&'a Inst, Option<Origin>)>);

fn functions(module: &Module) -> Vec<&Function> {
    let entry = module.section(Section::EntryPoints).first();
    module.call_tree(entry.map_or(0, |it| it.arg(1)))
}

fn is_line(op: Op) -> bool {
    matches!(op, Op::Line | Op::NoLine)
}

/// Whether the instruction does anything when the code runs.
pub(super) fn is_executed(inst: &Inst) -> bool {
    !matches!(
        inst.op,
        Op::Variable | Op::SelectionMerge | Op::LoopMerge | Op::Unreachable
    )
}

fn origin(file: &str, line: u32) -> Option<Origin> {
    let (function, file) = gpu_kiln_spirv::origin_of(file)?;
    Some(Origin {
        function: function.to_owned(),
        file: file.to_owned(),
        line,
    })
}

impl<'a> Code<'a> {
    /// An instruction that the linker has added, such as a branch, gets the line before it.
    pub(super) fn of(module: &'a Module) -> Self {
        let (strings, mut all) = (module.strings(), Vec::new());
        for function in functions(module) {
            let of_line = |inst: &Inst| {
                origin(
                    strings.get(&inst.arg(0)).filter(|_| inst.op == Op::Line)?,
                    inst.arg(1),
                )
            };
            let mut current = function.insts().find_map(of_line);
            for inst in function.insts() {
                current = of_line(inst).or(current);
                all.extend((!is_line(inst.op)).then(|| (inst, current.clone())));
            }
        }
        Self(all)
    }

    /// These instructions, with the lines of `other`. One that has no twin there gets the line before it.
    pub(super) fn with_origins_of(
        self,
        other: &Code<'_>,
        unknown: &Origin,
    ) -> Vec<(&'a Inst, Origin)> {
        let [own, theirs] = [&self.0, &other.0]
            .map(|all| Vec::from_iter(all.iter().map(|(inst, _)| inst.op as u32)));
        let mut origins = vec![None; own.len()];
        for change in capture_diff_slices(Algorithm::Myers, &own, &theirs) {
            if let (DiffTag::Equal | DiffTag::Replace, own, theirs) = change.as_tag_tuple() {
                own.zip(theirs)
                    .for_each(|(own, theirs)| origins[own] = other.0[theirs].1.as_ref());
            }
        }
        let mut current = origins.iter().flatten().next().copied().unwrap_or(unknown);
        Vec::from_iter(self.0.into_iter().zip(origins).map(|((inst, _), origin)| {
            current = origin.unwrap_or(current);
            (inst, current.clone())
        }))
    }
}

/// The byte offset in `spirv` of each instruction of [`Code::of`].
pub(super) fn offsets(spirv: &[u8], module: &Module) -> Vec<usize> {
    let (mut by_function, mut function, mut offset) =
        (HashMap::<u32, Vec<usize>>::new(), 0, HEADER_WORDS * 4);
    for instruction in Binary::parse(spirv).iter().flat_map(Binary::instructions) {
        match instruction.op() {
            Some(Op::Function) => function = instruction.word(2),
            Some(Op::FunctionParameter | Op::Label | Op::FunctionEnd | Op::Line | Op::NoLine) => {}
            _ => by_function.entry(function).or_default().push(offset),
        }
        offset += instruction.0.len() * 4;
    }
    Vec::from_iter(
        functions(module)
            .iter()
            .flat_map(|it| by_function.remove(&it.def.id).unwrap_or_default()),
    )
}

/// A check that can fail.
pub(super) struct Check {
    pub origin: Option<Origin>,
    pub is_of_bounds: bool,
}

/// The checks of a module that prints its panics as `[Rust panicked at FILE:LINE:COLUMN]\n MESSAGE`.
pub(super) fn checks(module: &Module) -> Vec<Check> {
    let (strings, prints) = (module.strings(), module.import("NonSemantic.DebugPrintf"));
    let mut ranges = HashSet::new();
    let check = |inst: &Inst| {
        let text = strings
            .get(&inst.arg(2))
            .filter(|_| inst.is_extended(prints, 1))?;
        let (place, message) = text.strip_prefix("\n[Rust ")?.split_once("]\n ")?;
        // The check of a range has a message for each way in which it can fail.
        let is_of_range = RANGE_MESSAGES.iter().any(|it| message.starts_with(it));
        (!is_of_range || ranges.insert(place)).then_some(())?;
        let of_place = || {
            let mut parts = place.split_once(" at ")?.1.rsplitn(3, ':').skip(1);
            let line = parts.next()?.parse().ok()?;
            origin(&parts.next()?.replace("%%", "%"), line)
        };
        Some(Check {
            origin: of_place(),
            is_of_bounds: is_of_range || message.starts_with("index out of bounds"),
        })
    };
    Vec::from_iter(
        functions(module)
            .into_iter()
            .flat_map(Function::insts)
            .filter_map(check),
    )
}
