//! Passes that correct what the backend compiles to something else than the Rust says.
//!
//! They run before the link, where the backend's own sequences are still whole, and where spirv-opt
//! has not yet computed constants with them. A module that had no such pass gets them after the link,
//! as far as they are safe there. Each matches only the faulty code, so a backend that has fixed a
//! fault keeps its own.

mod copies;
mod floats;
pub(crate) mod fmod;
mod integers;
pub(crate) mod loops;
pub(crate) mod overflow;
pub(crate) mod padding;
mod powers;

use crate::expression;
use crate::{Passes, Result};
use gpu_kiln_ir::ops::MATH_SET;
use gpu_kiln_ir::words::Instruction;
use gpu_kiln_ir::{Binary, Module};
use spirv::Op;

/// Whether a module may have a faulty operation.
pub(crate) fn applies(_: &Passes, module: &Binary<'_>) -> bool {
    let is_sign = |it: Instruction<'_>| {
        it.is(Op::ExtInstImport) && it.string(2) == MATH_SET
            || it.is(Op::TypeInt) && it.word(2) != 32
    };
    module.declarations().any(is_sign) || module.instructions().any(|it| it.is(Op::FRem))
}

/// Corrects the operations of a slice.
pub(crate) fn before_link(module: &mut Module, _: &Passes) -> Result<()> {
    let powers = powers::Functions::default();
    expression::rewrite(module, |code, inst| {
        (integers::correct(code, inst))
            .or_else(|| powers.correct(code, inst))
            .or_else(|| floats::correct(code, inst))
    });
    if module.insts().any(|it| it.has_wide_cases()) {
        // spirv-opt crashes on such a switch once it knows the selector.
        crate::portable::switches::rewrite(module);
    }
    Ok(())
}

/// Corrects a linked module whose slice had no passes.
pub(crate) fn after_link(module: &mut Module, options: &Passes) -> Result<()> {
    module.read_functions(|_| true)?;
    expression::rewrite(module, |code, inst| {
        integers::correct(code, inst).or_else(|| floats::correct(code, inst))
    });
    padding::run(module, options)
}
