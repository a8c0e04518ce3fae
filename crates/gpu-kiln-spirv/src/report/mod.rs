//! Turns each `DebugPrintf` of a linked module into a record in a storage buffer.
//!
//! The backend leaves one such instruction for each panic and each `debug_printf!`. Its text goes into
//! the module's table of sites, and the instruction becomes a call that passes the site's id, the
//! invocation and the values. `gpu-kiln-report` defines the table and the buffer.

mod separate;
mod values;
mod writers;

use crate::markers::{self, PRINTF, PRINTF_SET};
use crate::{Passes, Result};
use gpu_kiln_ir::{Binary, Id, Inst, Module, Section};
use gpu_kiln_report::Site;
use spirv::ExecutionModel;
use std::collections::{BTreeSet, HashMap};
use writers::Writers;

/// Makes the compute and fragment shaders of a module report to a buffer. The others lose their prints.
pub(crate) fn run(module: &mut Module, options: &Passes) -> Result<()> {
    let import = module.import(PRINTF_SET);
    let owned = separate::by_entry_point(module, import);
    let mut pass = Pass {
        import,
        strings: module.strings(),
        types: module.value_types(),
        writers: Writers::default(),
        formats: BTreeSet::new(),
        lines: BTreeSet::new(),
        module,
    };
    for (index, functions) in owned.iter().enumerate().filter(|it| !it.1.is_empty()) {
        let entry = &pass.module.section(Section::EntryPoints)[index];
        if can_report(entry) {
            let key = (
                entry.string(2),
                entry.arg(0) == ExecutionModel::Fragment as u32,
            );
            let slot = options.report_slots.as_ref().and_then(|it| it.get(&key));
            pass.report(index, functions, key.1, slot.copied().unwrap_or_default());
        } else {
            pass.replace_prints(functions, |_, _, _| {});
        }
    }
    let Pass { formats, lines, .. } = pass;
    module.remove(Section::Sources, |inst| formats.contains(&inst.id));
    for line in &lines {
        module.add_string(line);
    }
    markers::remove_unused_import(module);
    module.remove_dangling_attachments();
    Ok(())
}

fn can_report(entry: &Inst) -> bool {
    let model = ExecutionModel::from_u32(entry.arg(0));
    matches!(
        model,
        Some(ExecutionModel::Fragment | ExecutionModel::GLCompute)
    )
}

/// The entry points that can panic or print, but whose stage cannot report. `spirv` has not been
/// through [`Stage::Report`](crate::Stage::Report).
pub fn silent_entry_points(spirv: &[u8]) -> Result<Vec<String>> {
    let mut module = Module::of_declarations(&Binary::head(spirv)?)?;
    let mut entries = module.section(Section::EntryPoints).to_vec();
    entries.retain(|entry| !can_report(entry));
    if !entries.is_empty() {
        module.read_functions(|_| true)?;
    }
    let printing = separate::printing(&module, module.import(PRINTF_SET));
    entries.retain(|entry| printing.contains(&entry.arg(1)));
    Ok(entries.iter().map(|entry| entry.string(2)).collect())
}

struct Pass<'a> {
    module: &'a mut Module,
    import: Option<Id>,
    strings: HashMap<Id, String>,
    types: HashMap<Id, Id>,
    writers: Writers,
    /// The format strings of the replaced instructions, and the lines of their sites.
    formats: BTreeSet<Id>,
    lines: BTreeSet<String>,
}

impl Pass<'_> {
    /// Replaces the prints in `functions`, which belong to the entry point at `index`.
    fn report(&mut self, index: usize, functions: &[Id], is_fragment: bool, slot: (u32, u32)) {
        let entry_point = self.module.section(Section::EntryPoints)[index].string(2);
        let invocation = values::invocation_variable(self.module, index, is_fragment);
        let buffer = self.writers.buffer(self.module, slot);
        if self.module.version() >= (1, 4) {
            (self.module).edit(Section::EntryPoints, |all| all[index].args.push(buffer));
        }
        self.replace_prints(functions, |pass, print, out| {
            let site = Site {
                entry_point: entry_point.clone(),
                is_fragment,
                format: pass.strings.get(&print.arg(2)).cloned().unwrap_or_default(),
            };
            let module = &mut *pass.module;
            let mut words = vec![module.u32_constant(site.id())];
            words.extend(values::invocation(module, out, invocation));
            for value in print.args_from(3) {
                let ty = pass.types.get(value).copied().unwrap_or_default();
                words.extend(values::words(module, out, *value, ty));
            }
            (pass.writers).call(module, out, buffer, site.is_panic(), words);
            pass.lines.insert(site.to_line());
        });
    }

    /// Removes each print in `functions`, and lets `emit` append what takes its place.
    fn replace_prints(
        &mut self,
        functions: &[Id],
        mut emit: impl FnMut(&mut Self, &Inst, &mut Vec<Inst>),
    ) {
        for index in 0..self.module.functions.len() {
            if !functions.contains(&self.module.functions[index].def.id) {
                continue;
            }
            let mut blocks = std::mem::take(&mut self.module.functions[index].blocks);
            for block in &mut blocks {
                for inst in std::mem::take(&mut block.insts) {
                    if inst.is_extended(self.import, PRINTF) {
                        self.formats.insert(inst.arg(2));
                        emit(self, &inst, &mut block.insts);
                    } else {
                        block.insts.push(inst);
                    }
                }
            }
            self.module.functions[index].blocks = blocks;
        }
    }
}
