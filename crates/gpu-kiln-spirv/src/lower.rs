//! The pass that runs `gpu-kiln-lower`.

use crate::{Lowering, Passes, Result};
use gpu_kiln_ir::{Binary, Module};

pub(crate) fn applies(options: &Passes, slice: &Binary<'_>) -> bool {
    (options.lower).is_some_and(|scope| scope == Lowering::All || gpu_kiln_lower::has_marks(slice))
}

pub(crate) fn run(module: &mut Module, options: &Passes) -> Result<()> {
    if module.insts().any(|it| it.has_wide_cases()) {
        crate::portable::switches::rewrite(module);
    }
    gpu_kiln_lower::lower(module, options.lower.unwrap_or(Lowering::Refused));
    Ok(())
}
