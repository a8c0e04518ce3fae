//! Questions that a module's words answer. They are cheap: none builds a `Module`.

use crate::Result;
use crate::object::linkage;
use gpu_kiln_ir::words::Instruction;
use gpu_kiln_ir::{Binary, ops};
use gpu_kiln_report::Site;
use spirv::Op;
use std::collections::BTreeSet;

/// The capabilities that a module declares.
pub fn capabilities(spirv: &[u8]) -> Result<BTreeSet<u32>> {
    Ok(declared_capabilities(&Binary::head(spirv)?).collect())
}

pub(crate) fn declared_capabilities(binary: &Binary<'_>) -> impl Iterator<Item = u32> {
    let own = binary.declarations().take_while(|it| it.is(Op::Capability));
    own.map(|it| it.word(1))
}

/// The text of each `OpString`.
pub fn strings(spirv: &[u8]) -> Result<Vec<String>> {
    Ok(Binary::head(spirv)?.strings().collect())
}

/// The module's table of sites as WGSL comments, which keep it through a translation.
pub fn sites_as_comments(spirv: &[u8]) -> Result<String> {
    let lines = (strings(spirv)?.into_iter()).filter(|text| text.starts_with(Site::MARK));
    Ok(lines.map(|line| format!("// {line}\n")).collect())
}

/// The symbols that an unlinked module defines, and that start with `prefix`.
pub fn exported_symbols(spirv: &[u8], prefix: &str) -> Result<Vec<String>> {
    let binary = Binary::head(spirv)?;
    let exports = (binary.declarations().filter_map(linkage)).filter(|(_, is_import)| !is_import);
    let names = exports.map(|(name, _)| Instruction(name).string(0));
    Ok(names.filter(|name| name.starts_with(prefix)).collect())
}

/// Whether a module has a barrier, a derivative, or a sample that takes one.
pub fn has_collective_operation(spirv: &[u8]) -> Result<bool> {
    let is_collective = |it: Instruction<'_>| it.op().is_some_and(ops::needs_all_threads);
    Ok(Binary::parse(spirv)?.instructions().any(is_collective))
}

/// The bytes of a module's declarations that naga reads without counting them. Each of its spans in a function
/// starts that much too early.
pub fn bytes_that_naga_skips(spirv: &[u8]) -> Result<usize> {
    let uncounted = |it: Instruction<'_>| match it.op() {
        Some(Op::EntryPoint) => it.after_string(3).len(),
        Some(Op::ExecutionMode | Op::TypeFunction) => it.from(3).len(),
        _ => 0,
    };
    Ok(4 * Binary::head(spirv)?
        .declarations()
        .map(uncounted)
        .sum::<usize>())
}
