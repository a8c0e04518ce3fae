//! Turns each `DebugPrintf` of a linked module into a record in a storage buffer.
//!
//! The backend leaves one such instruction for each panic and each `debug_printf!`. Its text goes into
//! the module's table of sites, and the instruction becomes a call that passes the site's id, the
//! invocation and the values. `gpu-kiln-report` defines the table and the buffer.

mod separate;
mod values;
mod writers;

use crate::Result;
use crate::edit::{Editor, Id, Inst};
use crate::module::{self, Module, Section};
use gpu_kiln_report::Site;
use spirv::{ExecutionModel, Op};
use std::collections::{BTreeSet, HashMap};
use writers::Writers;

/// The only instruction of `NonSemantic.DebugPrintf`.
const PRINTF: u32 = 1;

/// The result of [`add_reports`].
pub struct Reporting {
    /// The module, with no `DebugPrintf` left.
    pub spirv: Vec<u8>,
    /// The entry points that can panic or print, but whose stage cannot report.
    pub silent_entry_points: Vec<String>,
}

/// Makes the compute and fragment shaders of a module report to a buffer. `slot` gives that buffer's
/// set and binding, from an entry point's name and whether it is a fragment shader.
pub fn add_reports(spirv: &[u8], slot: impl Fn(&str, bool) -> (u32, u32)) -> Result<Reporting> {
    let mut editor = Editor::parse(spirv)?;
    let import = editor.import("NonSemantic.DebugPrintf");
    let owned = separate::by_entry_point(&mut editor, import);
    let mut pass = Pass {
        import,
        strings: editor.strings(),
        types: editor.value_types(),
        writers: Writers::default(),
        formats: BTreeSet::new(),
        lines: BTreeSet::new(),
        editor,
    };
    let mut silent_entry_points = Vec::new();
    for (index, functions) in owned.iter().enumerate() {
        let entry = &pass.editor.section(Section::EntryPoints)[index];
        let (model, name) = (ExecutionModel::from_u32(entry.arg(0)), entry.string(2));
        let is_fragment = model == Some(ExecutionModel::Fragment);
        if functions.is_empty() {
            continue;
        } else if is_fragment || model == Some(ExecutionModel::GLCompute) {
            pass.report(index, functions, is_fragment, slot(&name, is_fragment));
        } else {
            pass.replace_prints(functions, |_, _, _| {});
            silent_entry_points.push(name);
        }
    }
    Ok(Reporting {
        spirv: pass.finish().to_bytes()?,
        silent_entry_points,
    })
}

/// The module's table of sites as WGSL comments, which keep it through a translation.
pub fn sites_as_comments(spirv: &[u8]) -> Result<String> {
    let module = Module::parse(spirv)?;
    let strings = module.instructions().filter(|it| it.is(Op::String));
    let lines = (strings.map(|it| it.string(2))).filter(|text| text.starts_with(Site::MARK));
    Ok(lines.map(|line| format!("// {line}\n")).collect())
}

struct Pass {
    editor: Editor,
    import: Option<Id>,
    strings: HashMap<Id, String>,
    types: HashMap<Id, Id>,
    writers: Writers,
    /// The format strings of the replaced instructions, and the lines of their sites.
    formats: BTreeSet<Id>,
    lines: BTreeSet<String>,
}

impl Pass {
    /// Replaces the prints in `functions`, which belong to the entry point at `index`.
    fn report(&mut self, index: usize, functions: &[Id], is_fragment: bool, slot: (u32, u32)) {
        let entry_point = self.editor.section(Section::EntryPoints)[index].string(2);
        let invocation = values::invocation_variable(&mut self.editor, index, is_fragment);
        let buffer = self.writers.buffer(&mut self.editor, slot);
        if self.editor.version() >= (1, 4) {
            (self.editor).edit(Section::EntryPoints, |all| all[index].args.push(buffer));
        }
        self.replace_prints(functions, |pass, print, out| {
            let site = Site {
                entry_point: entry_point.clone(),
                is_fragment,
                format: pass.strings.get(&print.arg(2)).cloned().unwrap_or_default(),
            };
            let editor = &mut pass.editor;
            let mut words = vec![editor.u32_constant(site.id())];
            words.extend(values::invocation(editor, out, invocation));
            for value in print.args_from(3) {
                let ty = pass.types.get(value).copied().unwrap_or_default();
                words.extend(values::words(editor, out, *value, ty));
            }
            (pass.writers).call(editor, out, buffer, site.is_panic(), words);
            pass.lines.insert(site.to_line());
        });
    }

    /// Removes each print in `functions`, and lets `emit` append what takes its place.
    fn replace_prints(
        &mut self,
        functions: &[Id],
        mut emit: impl FnMut(&mut Self, &Inst, &mut Vec<Inst>),
    ) {
        for index in 0..self.editor.functions.len() {
            if !functions.contains(&self.editor.functions[index].def.id) {
                continue;
            }
            let mut blocks = std::mem::take(&mut self.editor.functions[index].blocks);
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
            self.editor.functions[index].blocks = blocks;
        }
    }

    /// Writes the table, and removes what only the prints needed.
    fn finish(self) -> Editor {
        let mut editor = self.editor;
        editor.edit(Section::Sources, |all| {
            all.retain(|inst| !self.formats.contains(&inst.id));
        });
        for line in &self.lines {
            editor.add_string(line);
        }
        editor.edit(Section::Imports, |all| {
            all.retain(|inst| Some(inst.id) != self.import);
        });
        if editor.import("NonSemantic.").is_none() {
            let name = module::string_words("SPV_KHR_non_semantic_info");
            editor.edit(Section::Extensions, |all| all.retain(|it| it.args != name));
        }
        editor.remove_dangling_attachments();
        editor
    }
}
