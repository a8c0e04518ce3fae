//! A module in a form that passes can change.

mod function;
mod inst;

pub(crate) use function::{Block, Function};
pub(crate) use inst::{Id, Inst};

use crate::module::{self, HEADER_WORDS, Module, Section};
use crate::{Error, Result};
use spirv::{Decoration, Op};
use std::collections::{HashMap, HashSet};

/// SPIR-V's own limit on ids.
const MAX_BOUND: u32 = 1 << 22;

pub(crate) struct Editor {
    header: [u32; HEADER_WORDS],
    /// All before the functions.
    sections: [Vec<Inst>; Section::Functions as usize],
    pub functions: Vec<Function>,
    /// The index of each type, constant and variable in its section.
    globals: HashMap<Id, usize>,
    /// The types and constants by content.
    interned: HashMap<(Op, Id, Vec<u32>), Id>,
}

impl Editor {
    pub(crate) fn parse(spirv: &[u8]) -> Result<Self> {
        let module = Module::parse(spirv)?;
        let mut editor = Self {
            header: std::array::from_fn(|index| module.header()[index]),
            sections: Default::default(),
            functions: Vec::new(),
            globals: HashMap::new(),
            interned: HashMap::new(),
        };
        if editor.bound() > MAX_BOUND {
            return Err(Error::Malformed("it has too many ids"));
        }
        let mut types: HashMap<Id, Id> = HashMap::new();
        for instruction in module.instructions() {
            let mut inst = Inst::read(instruction)?;
            if inst.id >= editor.bound() {
                return Err(Error::Malformed("an id is out of bounds"));
            }
            types.insert(inst.id, inst.ty);
            if inst.op == Op::Switch {
                let selector = types.get(&inst.arg(0)).and_then(|ty| editor.global(*ty));
                inst.has_wide_cases = selector.is_some_and(|ty| ty.arg(0) > 32);
            }
            match (inst.op, editor.functions.last_mut()) {
                (Op::Function, _) => editor.functions.push(Function {
                    def: inst,
                    params: Vec::new(),
                    blocks: Vec::new(),
                }),
                (_, None) => editor.sections[Section::of(instruction) as usize].push(inst),
                (Op::FunctionParameter, Some(function)) => function.params.push(inst),
                (Op::Label, Some(function)) => function.blocks.push(Block {
                    label: inst.id,
                    insts: Vec::new(),
                }),
                (Op::FunctionEnd, _) => {}
                (op, Some(function)) => match function.blocks.last_mut() {
                    // A line between two blocks or functions says nothing about any code.
                    Some(block) if !block.insts.last().is_some_and(is_terminator) => {
                        block.insts.push(inst);
                    }
                    _ if matches!(op, Op::Line | Op::NoLine) => {}
                    _ => return Err(Error::Malformed("an instruction is outside any block")),
                },
            }
            if editor.functions.is_empty() && Section::of(instruction) == Section::Globals {
                editor.index_global(editor.section(Section::Globals).len() - 1);
            }
        }
        Ok(editor)
    }

    pub(crate) fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut words = self.header.to_vec();
        for inst in self.sections.iter().flatten() {
            inst.write(&mut words)?;
        }
        for function in &self.functions {
            for inst in [&function.def].into_iter().chain(&function.params) {
                inst.write(&mut words)?;
            }
            for block in &function.blocks {
                module::push(&mut words, Op::Label, &[block.label])?;
                (block.insts.iter()).try_for_each(|inst| inst.write(&mut words))?;
            }
            module::push(&mut words, Op::FunctionEnd, &[])?;
        }
        Ok(module::to_bytes(&words))
    }

    /// The SPIR-V version, such as `(1, 5)`.
    pub(crate) fn version(&self) -> (u32, u32) {
        (self.header[1] >> 16 & 0xff, self.header[1] >> 8 & 0xff)
    }

    /// One more than the highest id.
    pub(crate) fn bound(&self) -> Id {
        self.header[3]
    }

    pub(crate) fn new_id(&mut self) -> Id {
        self.header[3] += 1;
        self.header[3] - 1
    }

    /// The instructions of a section other than `Functions`.
    pub(crate) fn section(&self, section: Section) -> &[Inst] {
        &self.sections[section as usize]
    }

    /// Changes a section other than `Functions`.
    pub(crate) fn edit(&mut self, section: Section, change: impl FnOnce(&mut Vec<Inst>)) {
        change(&mut self.sections[section as usize]);
        if section == Section::Globals {
            self.globals.clear();
            self.interned.clear();
            (0..self.section(section).len()).for_each(|index| self.index_global(index));
        }
    }

    /// Appends to a section other than `Functions`.
    pub(crate) fn push(&mut self, section: Section, inst: Inst) {
        self.sections[section as usize].push(inst);
        if section == Section::Globals {
            self.index_global(self.section(section).len() - 1);
        }
    }

    fn index_global(&mut self, index: usize) {
        let inst = &self.sections[Section::Globals as usize][index];
        if inst.id != 0 {
            self.globals.insert(inst.id, index);
            let content = (inst.op, inst.ty, inst.args.clone());
            self.interned.entry(content).or_insert(inst.id);
        }
    }

    /// The type, constant or module-level variable `id`.
    pub(crate) fn global(&self, id: Id) -> Option<&Inst> {
        Some(&self.section(Section::Globals)[*self.globals.get(&id)?])
    }

    /// The type that the type `pointer` points to.
    pub(crate) fn pointee(&self, pointer: Id) -> Option<&Inst> {
        let pointer = self.global(pointer).filter(|it| it.op == Op::TypePointer)?;
        self.global(pointer.arg(1))
    }

    /// Adds a global, even if an equal one exists. A type has the `ty` 0.
    pub(crate) fn add_global(&mut self, op: Op, ty: Id, args: &[u32]) -> Id {
        let id = self.new_id();
        self.push(Section::Globals, Inst::with_result(op, ty, id, args));
        id
    }

    /// Finds or adds a type or constant. It ignores decorations, so it does not suit structs and arrays.
    pub(crate) fn intern(&mut self, op: Op, ty: Id, args: &[u32]) -> Id {
        match self.interned.get(&(op, ty, args.to_vec())) {
            Some(id) => *id,
            None => self.add_global(op, ty, args),
        }
    }

    pub(crate) fn bool_type(&mut self) -> Id {
        self.intern(Op::TypeBool, 0, &[])
    }

    pub(crate) fn u32_type(&mut self) -> Id {
        self.intern(Op::TypeInt, 0, &[32, 0])
    }

    pub(crate) fn u32_constant(&mut self, value: u32) -> Id {
        let ty = self.u32_type();
        self.intern(Op::Constant, ty, &[value])
    }

    /// Appends to `insts` an instruction with a new result, and returns that.
    pub(crate) fn emit(&mut self, insts: &mut Vec<Inst>, op: Op, ty: Id, args: &[u32]) -> Id {
        let id = self.new_id();
        insts.push(Inst::with_result(op, ty, id, args));
        id
    }

    /// Adds an `OpString`.
    pub(crate) fn add_string(&mut self, text: &str) -> Id {
        let id = self.new_id();
        let string = Inst::with_result(Op::String, 0, id, &module::string_words(text));
        self.push(Section::Sources, string);
        id
    }

    /// The text of each `OpString`.
    pub(crate) fn strings(&self) -> HashMap<Id, String> {
        let strings = (self.section(Section::Sources).iter()).filter(|it| it.op == Op::String);
        strings.map(|it| (it.id, it.string(0))).collect()
    }

    /// The extended instruction set whose name starts with `prefix`.
    pub(crate) fn import(&self, prefix: &str) -> Option<Id> {
        let mut imports = self.section(Section::Imports).iter();
        Some(imports.find(|it| it.string(0).starts_with(prefix))?.id)
    }

    /// The arguments of a decoration, for each id that has it.
    pub(crate) fn decorated(&self, decoration: Decoration) -> HashMap<Id, &[u32]> {
        let matching = (self.section(Section::Decorations).iter())
            .filter(|it| it.op == Op::Decorate && it.arg(1) == decoration as u32);
        matching.map(|it| (it.arg(0), it.args_from(2))).collect()
    }

    /// The type of each value, in and outside functions.
    pub(crate) fn value_types(&self) -> HashMap<Id, Id> {
        let local = (self.functions.iter()).flat_map(|it| it.params.iter().chain(it.insts()));
        let values = self.section(Section::Globals).iter().chain(local);
        let typed = values.filter(|inst| inst.ty != 0);
        typed.map(|inst| (inst.id, inst.ty)).collect()
    }

    pub(crate) fn function(&self, id: Id) -> Option<&Function> {
        self.functions.iter().find(|function| function.def.id == id)
    }

    /// The function `id`, and all that it calls directly or not.
    pub(crate) fn call_tree(&self, id: Id) -> Vec<&Function> {
        let (mut found, mut seen, mut stack) = (Vec::new(), HashSet::from([id]), vec![id]);
        while let Some(id) = stack.pop() {
            if let Some(function) = self.function(id) {
                stack.extend(function.callees().filter(|callee| seen.insert(*callee)));
                found.push(function);
            }
        }
        found
    }

    /// Removes the names and decorations of ids that are no longer defined.
    pub(crate) fn remove_dangling_attachments(&mut self) {
        let mut defined: HashSet<Id> = self.sections.iter().flatten().map(|it| it.id).collect();
        for function in &self.functions {
            let own = [&function.def].into_iter().chain(&function.params);
            defined.extend(own.chain(function.insts()).map(|inst| inst.id));
            defined.extend(function.blocks.iter().map(|block| block.label));
        }
        for section in [Section::Names, Section::Decorations] {
            self.sections[section as usize].retain(|inst| defined.contains(&inst.arg(0)));
        }
    }
}

fn is_terminator(inst: &Inst) -> bool {
    use Op::*;
    matches!(
        inst.op,
        Branch
            | BranchConditional
            | Switch
            | Return
            | ReturnValue
            | Unreachable
            | Kill
            | TerminateInvocation
            | TerminateRayKHR
            | IgnoreIntersectionKHR
            | EmitMeshTasksEXT
    )
}
