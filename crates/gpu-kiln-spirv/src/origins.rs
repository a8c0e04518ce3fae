//! Gives each instruction the line of the user's that it is there for.
//!
//! After inlining, an instruction has only the line that it was written at, which is mostly in `core` or
//! glam. So each call from the user's code gets its own copy of the library code, at the line of the call.

use crate::copy::Attachments;
use crate::defer::private::Private;
use crate::{Passes, Result};
use gpu_kiln_ir::{Function, Id, Inst, Module, Section};
use spirv::{FunctionControl, Op};
use std::collections::{BTreeSet, HashMap};

/// In the pass's output, a file's name is this, the function, and the file, with [`SEPARATOR`] between.
const PREFIX: &str = "gpu-kiln:origin";
const SEPARATOR: char = '|';

/// The function and the file that a file name of the pass's output stands for.
pub fn origin_of(file: &str) -> Option<(&str, &str)> {
    (file.strip_prefix(PREFIX)?.strip_prefix(SEPARATOR)?).split_once(SEPARATOR)
}

pub(crate) fn run(module: &mut Module, options: &Passes) -> Result<()> {
    let Some(files) = &options.origin_files else {
        return Ok(());
    };
    // A second link of the result prints its panics, to find those that remain.
    module.add_extension("SPV_KHR_non_semantic_info");
    let mut copier = Copier {
        private: Private::of(module),
        attachments: Attachments::of(module),
        files,
        libraries: HashMap::new(),
        copies: HashMap::new(),
        names: HashMap::new(),
    };
    // A function that stays a function has one body for all its calls. One that only panics never does.
    let is_inlined = |it: &Function| {
        it.def.arg(0) & FunctionControl::DONT_INLINE.bits() == 0
            || !it
                .insts()
                .any(|it| matches!(it.op, Op::Return | Op::ReturnValue))
    };
    let is_library = |it: &&Function| {
        !it.blocks.is_empty() && is_inlined(it) && copier.first_location(module, it).is_none()
    };
    let libraries = module.functions.iter().filter(is_library);
    copier.libraries = HashMap::from_iter(libraries.map(|it| (it.def.id, it.clone())));
    module.edit_functions(|module, function| {
        if !copier.libraries.contains_key(&function.def.id) {
            copier.name_locations(module, function);
        }
    });
    Ok(())
}

struct Copier<'a> {
    private: Private,
    attachments: Attachments,
    files: &'a BTreeSet<String>,
    /// The functions that have no line of the user's.
    libraries: HashMap<Id, Function>,
    /// The copy of each for the arguments of a location.
    copies: HashMap<(Id, Vec<u32>), Id>,
    names: HashMap<String, Id>,
}

impl Copier<'_> {
    fn first_location<'f>(&self, module: &Module, function: &'f Function) -> Option<&'f Inst> {
        function.insts().find(|inst| {
            (self.private.location(module, inst)).is_some_and(|it| self.files.contains(it.file))
        })
    }

    /// Adds the function's name to its locations, and points its calls at copies.
    fn name_locations(&mut self, module: &mut Module, function: &mut Function) {
        // The function that the backend puts around an entry point has no name but that of the entry point.
        let mut entries = module.section(Section::EntryPoints).iter();
        let entry = entries.find(|it| it.arg(1) == function.def.id);
        let name = entry.map_or_else(|| self.attachments.name(function.def.id), |it| it.string(2));
        let is_users = self.first_location(module, function).is_some();
        let mut current: Option<Vec<u32>> = None;
        for inst in function.insts_mut() {
            if let Some(location) = self.private.location(module, inst) {
                // The code of a library's macro counts for the line before.
                if current.is_none() || !is_users || self.files.contains(location.file) {
                    let file = format!("{PREFIX}{SEPARATOR}{name}{SEPARATOR}{}", location.file);
                    let string = self.names.entry(file);
                    inst.args[2] = *string.or_insert_with_key(|file| module.add_string(file));
                    current = Some(inst.args.clone());
                }
                inst.args = current.clone().unwrap_or_default();
            } else if let (Op::FunctionCall, Some(location), [callee, ..]) =
                (inst.op, &current, &mut inst.args[..])
            {
                *callee = self.copy(module, *callee, location);
            }
        }
    }

    /// The function to call in place of `callee`, from `location`.
    fn copy(&mut self, module: &mut Module, callee: Id, location: &[u32]) -> Id {
        let mut pending = Vec::new();
        let first = self.start_copy(module, callee, location, &mut pending);
        while let Some(mut function) = pending.pop() {
            for inst in function.insts_mut() {
                if self.private.location(module, inst).is_some() {
                    inst.args = location.to_vec();
                } else if let (Op::FunctionCall, [callee, ..]) = (inst.op, &mut inst.args[..]) {
                    *callee = self.start_copy(module, *callee, location, &mut pending);
                }
            }
            module.functions.push(function);
        }
        first
    }

    fn start_copy(
        &mut self,
        module: &mut Module,
        callee: Id,
        location: &[u32],
        pending: &mut Vec<Function>,
    ) -> Id {
        let Some(original) = self.libraries.get(&callee) else {
            return callee;
        };
        *self
            .copies
            .entry((callee, location.to_vec()))
            .or_insert_with(|| {
                let mut copy = original.clone();
                let mut new_ids = self.attachments.renumber(module, copy.results_mut());
                // A recursive call finds this copy as any other call does.
                new_ids.remove(&callee);
                copy.insts_mut().for_each(|inst| inst.rename(&new_ids));
                let id = copy.def.id;
                pending.push(copy);
                id
            })
    }
}
