//! The editable module.

mod binary;
mod builder;
mod codec;
mod function;
mod grammar;
mod handles;
mod inst;
pub mod ops;
#[rustfmt::skip]
mod tables;

pub use binary::{Binary, MAX_BOUND, push, to_bytes, to_words};
pub use builder::Builder;
pub use function::{Block, Function};
pub use grammar::{Operand, Section};
pub use handles::HandleUses;
pub use inst::{Id, Inst};

use crate::words::{HEADER_WORDS, string_words};
use spirv::{Decoration, Op};
use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::Hash;

/// Why a module cannot be read or written. Each crate words this in its own error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// It is not well-formed SPIR-V, for this reason.
    Malformed(&'static str),
    /// It has this, which gpu-kiln cannot read.
    Unsupported(&'static str),
}

type Result<T> = std::result::Result<T, Error>;

/// A module in a form that passes can change. A *global* is a type, a constant, or a variable
/// outside functions.
#[derive(Default)]
pub struct Module {
    header: [u32; HEADER_WORDS],
    /// All before the functions.
    sections: [Vec<Inst>; Section::Functions as usize],
    /// Its functions, in their order.
    pub functions: Vec<Function>,
    /// The words of the functions, until they are read.
    unread: Vec<u32>,
    /// For each id, one more than the index of its global, or 0.
    positions: Vec<u32>,
    /// The first `interned_count` globals by content. Only [`intern`](Self::intern) fills it.
    interned: HashMap<(Op, Id, Vec<u32>), Id>,
    interned_count: usize,
}

impl Module {
    /// The SPIR-V version, such as `(1, 5)`.
    pub fn version(&self) -> (u32, u32) {
        (self.header[1] >> 16 & 0xff, self.header[1] >> 8 & 0xff)
    }

    /// One more than its highest id.
    pub fn bound(&self) -> Id {
        self.header[3]
    }

    /// An id that nothing has yet.
    pub fn new_id(&mut self) -> Id {
        self.positions.push(0);
        self.header[3] += 1;
        self.header[3] - 1
    }

    /// The instructions of a section other than `Functions`.
    pub fn section(&self, section: Section) -> &[Inst] {
        &self.sections[section as usize]
    }

    /// Every instruction but those that start or end a function or block.
    pub fn insts(&self) -> impl Iterator<Item = &Inst> {
        let local = (self.functions.iter()).flat_map(|it| it.params.iter().chain(it.insts()));
        self.sections.iter().flatten().chain(local)
    }

    /// Changes a section other than `Functions`.
    pub fn edit(&mut self, section: Section, change: impl FnOnce(&mut Vec<Inst>)) {
        change(&mut self.sections[section as usize]);
        if section == Section::Globals {
            (self.positions, self.interned_count) = (vec![0; self.positions.len()], 0);
            self.interned.clear();
            for inst in std::mem::take(&mut self.sections[section as usize]) {
                self.push(section, inst);
            }
        }
    }

    /// Removes from a section other than `Functions` each instruction that `is_unwanted`.
    pub fn remove(&mut self, section: Section, is_unwanted: impl Fn(&Inst) -> bool) {
        self.edit(section, |all| all.retain(|inst| !is_unwanted(inst)));
    }

    /// Appends to a section other than `Functions`.
    pub fn push(&mut self, section: Section, inst: Inst) {
        let all = &mut self.sections[section as usize];
        if matches!(section, Section::Globals) && inst.id != 0 {
            self.positions[inst.id as usize] = all.len() as u32 + 1;
        }
        all.push(inst);
    }

    /// Lets `change` edit each function, and with it the module's declarations. Meanwhile the module
    /// holds only the functions that `change` adds, and those come first afterwards.
    pub fn edit_functions(&mut self, mut change: impl FnMut(&mut Self, &mut Function)) {
        let mut functions = std::mem::take(&mut self.functions);
        functions.iter_mut().for_each(|it| change(self, it));
        self.functions.extend(functions);
    }

    /// Lets `change` edit each instruction in a block, and append others that are to come before it.
    pub fn edit_insts(&mut self, mut change: impl FnMut(&mut Self, &mut Inst, &mut Vec<Inst>)) {
        self.edit_functions(|module, function| {
            for block in &mut function.blocks {
                for mut inst in std::mem::take(&mut block.insts) {
                    change(module, &mut inst, &mut block.insts);
                    block.insts.push(inst);
                }
            }
        });
    }

    /// The global `id`.
    pub fn global(&self, id: Id) -> Option<&Inst> {
        match self.positions.get(id as usize) {
            Some(position @ 1..) => Some(&self.section(Section::Globals)[*position as usize - 1]),
            _ => None,
        }
    }

    /// The global `id`, if its operation is `op`.
    pub fn global_of(&self, op: Op, id: Id) -> Option<&Inst> {
        self.global(id).filter(|it| it.op == op)
    }

    /// The variables outside functions.
    pub fn variables(&self) -> impl Iterator<Item = &Inst> {
        (self.section(Section::Globals).iter()).filter(|it| it.op == Op::Variable)
    }

    /// The type that the type `pointer` points to.
    pub fn pointee(&self, pointer: Id) -> Option<&Inst> {
        self.global(self.global_of(Op::TypePointer, pointer)?.arg(1))
    }

    /// Adds a global, even if an equal one exists. A type has the `ty` 0.
    pub fn add_global(&mut self, op: Op, ty: Id, args: &[u32]) -> Id {
        let id = self.new_id();
        self.push(Section::Globals, Inst::with_result(op, ty, id, args));
        id
    }

    /// Finds or adds a type or constant. It ignores decorations, so it does not suit structs and arrays.
    pub fn intern(&mut self, op: Op, ty: Id, args: &[u32]) -> Id {
        let globals = &self.sections[Section::Globals as usize];
        for inst in &globals[std::mem::replace(&mut self.interned_count, globals.len())..] {
            let content = (inst.op, inst.ty, inst.args.clone());
            self.interned.entry(content).or_insert(inst.id);
        }
        match self.interned.get(&(op, ty, args.to_vec())) {
            Some(id) => *id,
            None => self.add_global(op, ty, args),
        }
    }

    /// Finds or adds the type `bool`.
    pub fn bool_type(&mut self) -> Id {
        self.intern(Op::TypeBool, 0, &[])
    }

    /// Finds or adds the type `u32`.
    pub fn u32_type(&mut self) -> Id {
        self.intern(Op::TypeInt, 0, &[32, 0])
    }

    /// Finds or adds a constant of the type `u32`.
    pub fn u32_constant(&mut self, value: u32) -> Id {
        let ty = self.u32_type();
        self.intern(Op::Constant, ty, &[value])
    }

    /// Appends to `insts` an instruction with a new result, and returns that.
    pub fn emit(&mut self, insts: &mut Vec<Inst>, op: Op, ty: Id, args: &[u32]) -> Id {
        let id = self.new_id();
        insts.push(Inst::with_result(op, ty, id, args));
        id
    }

    /// Adds an `OpDecorate`.
    pub fn decorate(&mut self, id: Id, decoration: Decoration, args: &[u32]) {
        let args = [&[id, decoration as u32], args].concat();
        self.push(Section::Decorations, Inst::new(Op::Decorate, &args));
    }

    /// Adds an `OpExtension`, unless the module has it.
    pub fn add_extension(&mut self, name: &str) {
        let extension = Inst::new(Op::Extension, &string_words(name));
        if !self.section(Section::Extensions).contains(&extension) {
            self.push(Section::Extensions, extension);
        }
    }

    /// Adds an `OpString`.
    pub fn add_string(&mut self, text: &str) -> Id {
        let id = self.new_id();
        let string = Inst::with_result(Op::String, 0, id, &string_words(text));
        self.push(Section::Sources, string);
        id
    }

    /// The text of each `OpString`.
    pub fn strings(&self) -> HashMap<Id, String> {
        let strings = (self.section(Section::Sources).iter()).filter(|it| it.op == Op::String);
        strings.map(|it| (it.id, it.string(0))).collect()
    }

    /// The extended instruction set whose name starts with `prefix`.
    pub fn import(&self, prefix: &str) -> Option<Id> {
        let mut imports = self.section(Section::Imports).iter();
        Some(imports.find(|it| it.string(0).starts_with(prefix))?.id)
    }

    /// Finds or adds the extended instruction set `name`.
    pub fn add_import(&mut self, name: &str) -> Id {
        self.import(name).unwrap_or_else(|| {
            let id = self.new_id();
            let import = Inst::with_result(Op::ExtInstImport, 0, id, &string_words(name));
            self.push(Section::Imports, import);
            id
        })
    }

    /// The arguments of a decoration, for each id that has it.
    pub fn decorated(&self, decoration: Decoration) -> HashMap<Id, &[u32]> {
        let matching = (self.section(Section::Decorations).iter())
            .filter(|it| it.op == Op::Decorate && it.arg(1) == decoration as u32);
        matching.map(|it| (it.arg(0), it.args_from(2))).collect()
    }

    /// The type of each value, in and outside functions.
    pub fn value_types(&self) -> HashMap<Id, Id> {
        let typed = self.insts().filter(|inst| inst.ty != 0);
        typed.map(|inst| (inst.id, inst.ty)).collect()
    }

    /// Each function by its id.
    pub fn functions_by_id(&self) -> HashMap<Id, &Function> {
        self.functions.iter().map(|it| (it.def.id, it)).collect()
    }

    /// The function `id`, and all that it calls directly or not.
    pub fn call_tree(&self, id: Id) -> Vec<&Function> {
        let (mut found, mut unseen) = (Vec::new(), self.functions_by_id());
        let mut stack = Vec::from_iter(unseen.remove(&id));
        while let Some(function) = stack.pop() {
            stack.extend(function.callees().filter_map(|id| unseen.remove(&id)));
            found.push(function);
        }
        found
    }

    /// Removes the names and decorations of ids that are no longer defined.
    pub fn remove_dangling_attachments(&mut self) {
        let mut defined: HashSet<Id> = self.sections.iter().flatten().map(|it| it.id).collect();
        defined.extend((self.functions.iter_mut().flat_map(Function::results_mut)).map(|id| *id));
        for section in [Section::Names, Section::Decorations] {
            self.remove(section, |inst| !defined.contains(&inst.arg(0)));
        }
    }
}

/// `starts`, and all that `next` leads to from them. Each comes once, and the nearest first.
pub fn reachable<T: Copy + Eq + Hash, I: IntoIterator<Item = T>>(
    starts: impl IntoIterator<Item = T>,
    mut next: impl FnMut(T) -> I,
) -> impl Iterator<Item = T> {
    let mut seen = HashSet::new();
    let mut queue = VecDeque::from_iter(starts.into_iter().filter(|it| seen.insert(*it)));
    std::iter::from_fn(move || {
        let first = queue.pop_front()?;
        queue.extend(next(first).into_iter().filter(|it| seen.insert(*it)));
        Some(first)
    })
}
