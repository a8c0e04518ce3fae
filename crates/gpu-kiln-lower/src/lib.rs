//! Lowers everyday Rust to what a shader may hold. It does no I/O.
//!
//! rust-gpu's backend compiles pointer arithmetic, casts and narrow integers like any other code, and its
//! linker then refuses them. This crate rewrites an unlinked entry point so that it has none:
//!
//! 1. `translate` inlines every call, and turns every value into 32-bit words.
//! 2. `optimise` finds what each pointer points into, and turns most locals into values.
//! 3. `resolve` writes each access that is left as one to a part of a variable.
//! 4. `emit` writes the function as SPIR-V again.
//!
//! What cannot be lowered gets the backend's own mark, so the linker reports it at its line.

mod bounds;
mod code;
mod emit;
mod fold;
mod need;
mod object;
mod optimise;
mod places;
mod reasons;
mod resolve;
mod roots;
mod source;
mod translate;

pub use need::has_marks;
pub use object::annotate;

use gpu_kiln_ir::{Block, Id, Inst, Module, Section};
use source::Source;
use spirv::{Op, StorageClass};
use std::collections::{HashMap, HashSet};

/// Which entry points to lower.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Those that the linker is sure to refuse as they are. No code that links is changed.
    Refused,
    /// All. It is for a module that did not link.
    All,
}

/// The error is one of the [`reasons`].
type Result<T> = std::result::Result<T, &'static str>;

/// Lowers the entry points of an unlinked module, whose functions have been read.
pub fn lower(module: &mut Module, scope: Scope) {
    let refused = need::refused_functions(module);
    let entries = module
        .section(Section::EntryPoints)
        .iter()
        .map(|it| it.arg(1));
    let is_refused = |entry: Id| {
        module
            .call_tree(entry)
            .iter()
            .any(|it| refused.contains(&it.def.id))
    };
    let mut entries = Vec::from_iter(entries.map(|entry| (entry, is_refused(entry))));
    entries.retain(|(_, is_refused)| *is_refused || scope == Scope::All);
    if entries.is_empty() {
        return;
    }
    hoist_declarations(module);
    let mut source = Source::of(module);
    let mut has_changed = false;
    for (entry, is_refused) in entries {
        let variables = Vec::from_iter(module.variables().map(|it| (it.id, it.ty)));
        let (blocks, is_unsupported) = lower_entry_point(module, &mut source, entry);
        // What the linker may take as it is must not get a new error.
        if is_refused || !is_unsupported {
            let own = module.functions.iter_mut().filter(|it| it.def.id == entry);
            own.for_each(|it| it.blocks.clone_from(&blocks));
            has_changed = true;
        } else {
            let types = HashMap::<Id, Id>::from_iter(variables);
            module.edit(Section::Globals, |all| {
                all.iter_mut()
                    .for_each(|it| it.ty = types.get(&it.id).copied().unwrap_or(it.ty));
            });
        }
    }
    if has_changed {
        remove_unused(module);
    }
}

/// Moves the declarations that `asm!` leaves in functions to their sections.
fn hoist_declarations(module: &mut Module) {
    let section = |inst: &Inst| match inst.op {
        Op::ExtInstImport => Some(Section::Imports),
        Op::String => Some(Section::Sources),
        Op::Decorate => Some(Section::Decorations),
        Op::Variable if inst.arg(0) != StorageClass::Function as u32 => Some(Section::Globals),
        op if (Op::ConstantTrue as u32..=Op::SpecConstantOp as u32).contains(&(op as u32)) => {
            Some(Section::Globals)
        }
        _ => None,
    };
    module.edit_functions(|module, function| {
        for block in &mut function.blocks {
            for inst in block.insts.extract_if(.., |it| section(it).is_some()) {
                module.push(section(&inst).unwrap_or(Section::Globals), inst);
            }
        }
    });
}

/// Returns its new blocks, and whether they hold something that only lowering refuses.
fn lower_entry_point(module: &mut Module, source: &mut Source, entry: Id) -> (Vec<Block>, bool) {
    let (code, roots, places) = translate::run(module, source, entry);
    let code = optimise::run(code, &roots);
    let (code, locals) = resolve::run(module, source, &code, &roots);
    let (mut blocks, is_unsupported) = emit::run(module, source, code, &places);
    blocks[0].insts.splice(..0, locals);
    (blocks, is_unsupported)
}

fn remove_unused(module: &mut Module) {
    let entries = module.section(Section::EntryPoints).iter();
    let used = HashSet::<Id>::from_iter(
        entries
            .flat_map(|it| module.call_tree(it.arg(1)))
            .map(|it| it.def.id),
    );
    module.functions.retain(|it| used.contains(&it.def.id));
    module.remove_dangling_attachments();
    // A copy into a variable leaves its mark on that variable.
    let is_stale = |reason: String| reason.starts_with("cannot memcpy");
    let variables = HashSet::<Id>::from_iter(module.variables().map(|it| it.id));
    module.remove(Section::Decorations, |it| {
        variables.contains(&it.arg(0)) && source::reason(it).is_some_and(is_stale)
    });
}
