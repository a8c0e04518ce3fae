//! Lets a thread go on after a panic, in an unlinked slice.
//!
//! The backend makes a panic return from the entry point. A barrier after that is no longer reached
//! by every thread, which Vulkan leaves undefined and WGSL refuses. So where an entry point has such
//! an operation, this pass replaces each panic with a marker, and branches back to the path that the
//! failed check guarded. The pass `resolve-panics` gives the markers their effect after the link, when
//! all is inlined.

mod lines;
pub(crate) mod private;
mod rejoin;

pub(crate) use lines::mark_lines;

use crate::copy::Attachments;
use crate::{Error, Passes, Result, markers};
use gpu_kiln_ir::ops::needs_all_threads;
use gpu_kiln_ir::{Block, Function, Id, Inst, Module, Section};
use private::Private;
use spirv::{FunctionControl, Op};
use std::collections::{HashMap, HashSet};

/// How deeply calls may nest. Recursion exceeds this too.
const MAX_DEPTH: usize = 200;

/// What a panic prints.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PanicMessage {
    /// Nothing.
    None,
    /// Its message and location, in the backend's format.
    Short,
    /// The calls that led to it as well.
    WithBacktrace,
}

/// Defers the panics of each entry point that has a collective operation, and has all its calls inlined.
pub(crate) fn run(module: &mut Module, options: &Passes) -> Result<()> {
    let entries = module.section(Section::EntryPoints).to_vec();
    let collective: Vec<&Inst> = (entries.iter())
        .filter(|entry| {
            let tree = module.call_tree(entry.arg(1));
            (tree.iter().flat_map(|it| it.insts())).any(|inst| needs_all_threads(inst.op))
        })
        .collect();
    let functions = std::mem::take(&mut module.functions);
    let mut pass = Deferral {
        private: Private::of(module),
        attachments: Attachments::of(module),
        originals: functions.iter().map(|it| (it.def.id, it)).collect(),
        module,
        message: options.defer_panics.unwrap_or(PanicMessage::None),
        calls: Vec::new(),
        shared: HashMap::new(),
        collective: HashSet::new(),
    };
    for entry in collective {
        pass.calls = vec![(format!("{}()", entry.string(2)), None)];
        let new_ids = HashMap::from([(entry.arg(1), pass.copy(entry.arg(1))?.id)]);
        for section in [Section::EntryPoints, Section::ExecutionModes] {
            (pass.module).edit(section, |all| {
                all.iter_mut().for_each(|it| it.rename(&new_ids))
            });
        }
    }

    module.functions.extend(functions);
    let used: HashSet<Id> = (module.section(Section::EntryPoints).iter())
        .flat_map(|entry| module.call_tree(entry.arg(1)))
        .map(|function| function.def.id)
        .collect();
    module.functions.retain(|it| used.contains(&it.def.id));
    module.remove_dangling_attachments();
    Ok(())
}

struct Deferral<'a> {
    /// It has only the copies, since other entry points may call the originals.
    module: &'a mut Module,
    originals: HashMap<Id, &'a Function>,
    private: Private,
    attachments: Attachments,
    message: PanicMessage,
    /// Each function that is being copied, outermost first, with where it is called.
    calls: Vec<(String, Option<String>)>,
    /// The copies that do not depend on their caller.
    shared: HashMap<Id, Copied>,
    /// The copies that have or call a collective operation.
    collective: HashSet<Id>,
}

#[derive(Clone, Copy)]
struct Copied {
    id: Id,
    may_panic: bool,
    always_panics: bool,
}

impl Deferral<'_> {
    /// Copies a function and all that it calls, with their panics deferred.
    fn copy(&mut self, id: Id) -> Result<Copied> {
        if let Some(copied) = self.shared.get(&id) {
            return Ok(*copied);
        }
        let original = (self.originals.get(&id)).filter(|_| self.calls.len() < MAX_DEPTH);
        let mut function = (*original.ok_or(Error::Unsupported("recursion"))?).clone();
        let new_ids = (self.attachments).renumber(self.module, function.results_mut());
        function.insts_mut().for_each(|inst| inst.rename(&new_ids));
        if let Some(control) = function.def.args.first_mut() {
            *control &= !FunctionControl::DONT_INLINE.bits();
            *control |= FunctionControl::INLINE.bits() * u32::from(self.calls.len() > 1);
        }

        let mut panicking = HashSet::new();
        for block in &mut function.blocks {
            if self.mark_panics(block)? {
                panicking.insert(block.label);
            }
        }
        let collective = &self.collective;
        let is_collective = |inst: &Inst| {
            needs_all_threads(inst.op)
                || inst.op == Op::FunctionCall && collective.contains(&inst.arg(0))
        };
        let has_collective = function.insts().any(is_collective);
        let copied = Copied {
            id: function.def.id,
            may_panic: !panicking.is_empty(),
            always_panics: rejoin::run(
                self.module,
                &mut self.attachments,
                &mut function,
                &panicking,
                is_collective,
            ),
        };
        self.collective.extend(has_collective.then_some(copied.id));
        self.module.functions.push(function);
        if self.calls.len() > 1 && (self.message == PanicMessage::None || !copied.may_panic) {
            self.shared.insert(id, copied);
        }
        Ok(copied)
    }

    /// Redirects the block's calls to copies, and replaces its abort with a marker. Returns whether
    /// it may panic. If it must, it then ends in `OpUnreachable`.
    fn mark_panics(&mut self, block: &mut Block) -> Result<bool> {
        let (mut location, mut may_panic) = (None, false);
        for index in 0..block.insts.len() {
            let inst = &mut block.insts[index];
            let must_panic = if inst.op == Op::FunctionCall && !inst.args.is_empty() {
                let name = self.attachments.name(inst.arg(0));
                self.calls.push((name, location.clone()));
                let callee = self.copy(inst.arg(0))?;
                self.calls.pop();
                inst.args[0] = callee.id;
                may_panic |= callee.may_panic;
                callee.always_panics
            } else if self.private.is_abort(inst) {
                let (text, values) = self.text_of(inst, location.as_deref());
                *inst = markers::new(self.module, markers::PANIC, &text, &values);
                true
            } else {
                let set = self.private.location(self.module, inst);
                location = set.map(|it| it.to_string()).or(location);
                false
            };
            if must_panic {
                block.insts.truncate(index + 1);
                block.insts.push(Inst::new(Op::Unreachable, &[]));
                return Ok(true);
            }
        }
        Ok(may_panic)
    }

    /// What the backend would print for an abort at `location`, and the values in that.
    fn text_of(&self, abort: &Inst, location: Option<&str>) -> (String, Vec<Id>) {
        let shown = match self.message {
            PanicMessage::None => return Default::default(),
            PanicMessage::Short => &self.calls[..1],
            PanicMessage::WithBacktrace => &self.calls[..],
        };
        let escaped = |text: &str| text.replace('%', "%%");
        let (format, values) = self.private.message(abort);
        let at = location.map_or_else(String::new, |it| format!(" at {}", escaped(it)));
        let mut text = format!("\n[Rust panicked{at}]\n {}", format.replace('\n', "\n "));
        let mut lead = "in";
        for (name, location) in shown.iter().rev() {
            text += &format!("\n      {lead} {}", escaped(name));
            lead = location.as_ref().map_or("called by", |location| {
                text += &format!("\n        called at {}", escaped(location));
                "by"
            });
        }
        (text + "\n", values.to_vec())
    }
}
