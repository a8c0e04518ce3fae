//! Lets a thread go on after a panic, in an unlinked slice.
//!
//! The backend makes a panic return from the entry point. A barrier after that is no longer reached
//! by every thread, which Vulkan leaves undefined and WGSL refuses. So where an entry point has such
//! an operation, this pass replaces each panic with a marker, and branches back to the path that the
//! failed check guarded. [`repair`](crate::repair) gives the markers their effect after the link, when
//! all is inlined.

mod lines;
mod private;
mod rejoin;

pub use lines::mark_lines;

use crate::edit::{Block, Editor, Function, Id, Inst};
use crate::flow::needs_all_threads;
use crate::module::{Module, Section};
use crate::{Error, Result, markers};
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

/// Whether a module has a barrier, a derivative, or a sample that takes one.
pub fn has_collective_operation(spirv: &[u8]) -> Result<bool> {
    let module = Module::parse(spirv)?;
    let mut ops = module.instructions().filter_map(|it| it.op());
    Ok(ops.any(needs_all_threads))
}

/// Defers the panics of each entry point that has a collective operation, and has all its calls inlined.
pub fn defer_panics(slice: &[u8], message: PanicMessage) -> Result<Vec<u8>> {
    let mut module = Editor::parse(slice)?;
    let entries = module.section(Section::EntryPoints).to_vec();
    let collective: Vec<&Inst> = (entries.iter())
        .filter(|entry| {
            let tree = module.call_tree(entry.arg(1));
            (tree.iter().flat_map(|it| it.insts())).any(|inst| needs_all_threads(inst.op))
        })
        .collect();
    let functions = std::mem::take(&mut module.functions);
    let mut pass = Deferral {
        private: Private::of(&module),
        attachments: Attachments::of(&module),
        originals: functions.iter().map(|it| (it.def.id, it)).collect(),
        module,
        message,
        calls: Vec::new(),
        shared: HashMap::new(),
    };
    for entry in collective {
        pass.calls = vec![(format!("{}()", entry.string(2)), None)];
        let (old, new) = (entry.arg(1), pass.copy(entry.arg(1))?.id);
        for section in [Section::EntryPoints, Section::ExecutionModes] {
            pass.module.edit(section, |all| {
                let renamed = |id| if id == old { new } else { id };
                all.iter_mut().for_each(|inst| inst.map_operands(renamed));
            });
        }
    }

    let mut module = pass.module;
    module.functions.extend(functions);
    let used: HashSet<Id> = (module.section(Section::EntryPoints).iter())
        .flat_map(|entry| module.call_tree(entry.arg(1)))
        .map(|function| function.def.id)
        .collect();
    module.functions.retain(|it| used.contains(&it.def.id));
    module.remove_dangling_attachments();
    module.to_bytes()
}

struct Deferral<'a> {
    /// It has only the copies, since other entry points may call the originals.
    module: Editor,
    originals: HashMap<Id, &'a Function>,
    private: Private,
    attachments: Attachments,
    message: PanicMessage,
    /// Each function that is being copied, outermost first, with where it is called.
    calls: Vec<(String, Option<String>)>,
    /// The copies that do not depend on their caller.
    shared: HashMap<Id, Copied>,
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
        let head = [&mut function.def].into_iter().chain(&mut function.params);
        (self.attachments).renumber(&mut self.module, head.collect(), &mut function.blocks);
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
        let copied = Copied {
            id: function.def.id,
            may_panic: !panicking.is_empty(),
            always_panics: rejoin::run(
                &mut self.module,
                &mut self.attachments,
                &mut function,
                &panicking,
            ),
        };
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
                *inst = markers::new(&mut self.module, markers::PANIC, &text, &values);
                true
            } else {
                let set = self.private.location(&self.module, inst);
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

/// The names and decorations of each id. The backend notes unsupported code in decorations.
struct Attachments(HashMap<Id, Vec<(Section, Inst)>>);

impl Attachments {
    fn of(module: &Editor) -> Self {
        let mut by_target: HashMap<Id, Vec<_>> = HashMap::new();
        for section in [Section::Names, Section::Decorations] {
            for inst in module.section(section).iter().filter(|it| it.arg(0) != 0) {
                let own = by_target.entry(inst.arg(0)).or_default();
                own.push((section, inst.clone()));
            }
        }
        Self(by_target)
    }

    fn name(&self, id: Id) -> String {
        let mut own = self.0.get(&id).into_iter().flatten();
        let name = own.find(|(_, inst)| inst.op == Op::Name);
        name.map_or_else(String::new, |(_, inst)| inst.string(1))
    }

    /// Gives copied code ids of its own, with the attachments of the old ones.
    fn renumber(&mut self, module: &mut Editor, head: Vec<&mut Inst>, blocks: &mut [Block]) {
        let mut new_ids = HashMap::new();
        let mut renew = |id: &mut Id| {
            let new = module.new_id();
            if let Some(mut own) = self.0.get(id).cloned() {
                for (section, inst) in &mut own {
                    inst.args[0] = new;
                    module.push(*section, inst.clone());
                }
                self.0.insert(new, own);
            }
            new_ids.insert(std::mem::replace(id, new), new);
        };
        head.into_iter().for_each(|inst| renew(&mut inst.id));
        for block in blocks.iter_mut() {
            renew(&mut block.label);
            let defining = block.insts.iter_mut().filter(|inst| inst.id != 0);
            defining.for_each(|inst| renew(&mut inst.id));
        }
        for inst in blocks.iter_mut().flat_map(|block| &mut block.insts) {
            inst.map_operands(|id| new_ids.get(&id).copied().unwrap_or(id));
        }
    }
}
