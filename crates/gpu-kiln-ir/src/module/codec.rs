//! Reads a [`Module`] from its words, and writes it back.

use super::binary::CUT_SHORT;
use super::{Binary, Block, Error, Function, Id, Inst, Module, Result, Section, push, to_bytes};
use crate::words::{self, Instruction};
use spirv::Op;

impl Module {
    /// Reads a whole module.
    pub fn parse(spirv: &[u8]) -> Result<Self> {
        let mut module = Self::of_declarations(&Binary::head(spirv)?)?;
        module.read_functions(|_| true)?;
        Ok(module)
    }

    /// Reads what comes before the functions. Until [`read_functions`](Self::read_functions), the
    /// module seems to have none, and writes them back as they were.
    pub fn of_declarations(binary: &Binary<'_>) -> Result<Self> {
        let mut module = Self {
            header: std::array::from_fn(|index| binary.words()[index]),
            unread: binary.functions().to_vec(),
            positions: vec![0; binary.bound()?],
            ..Self::default()
        };
        for instruction in binary.declarations() {
            module.push(Section::of(instruction), module.read(instruction)?);
        }
        Ok(module)
    }

    fn read(&self, instruction: Instruction<'_>) -> Result<Inst> {
        match Inst::read(instruction)? {
            inst if inst.id < self.header[3] => Ok(inst),
            _ => Err(Error::Malformed("an id is out of bounds")),
        }
    }

    /// Reads the functions, unless that has been done. One whose id is not `wanted` loses its body.
    pub fn read_functions(&mut self, wanted: impl Fn(Id) -> bool) -> Result<()> {
        let unread = std::mem::take(&mut self.unread);
        // The type of each value, which gives the length of an `OpSwitch`'s literals.
        let mut types = vec![0; self.header[3] as usize];
        let (mut open, mut is_skipped, mut length) = (None::<Function>, false, 0);
        for instruction in words::instructions(&unread) {
            length += instruction.0.len();
            if is_skipped && !instruction.is(Op::FunctionEnd) && !instruction.is(Op::Function) {
                continue;
            }
            let mut inst = self.read(instruction)?;
            types[inst.id as usize] = inst.ty;
            if matches!(inst.op, Op::Switch) {
                let selector = self.global(inst.arg(0)).map(|constant| &constant.ty);
                let ty = selector.or(types.get(inst.arg(0) as usize));
                let ty = ty.and_then(|ty| self.global(*ty));
                inst.has_wide_cases = ty.is_some_and(|ty| ty.arg(0) > 32);
            }
            match (inst.op, &mut open) {
                (Op::Function, Some(_)) => return Err(Error::Malformed("a function has no end")),
                (Op::Function, None) => {
                    is_skipped = !wanted(inst.id);
                    open = Some(Function {
                        def: inst,
                        params: Vec::new(),
                        blocks: Vec::new(),
                    });
                }
                (Op::FunctionEnd, _) => {
                    self.functions.extend(open.take());
                    is_skipped = false;
                }
                (Op::FunctionParameter, Some(function)) => function.params.push(inst),
                (Op::Label, Some(function)) => function.blocks.push(Block {
                    label: inst.id,
                    insts: Vec::new(),
                }),
                (op, function) => match function.as_mut().and_then(|it| it.blocks.last_mut()) {
                    Some(block) if !block.insts.last().is_some_and(Inst::is_terminator) => {
                        block.insts.push(inst);
                    }
                    // Debug information between two blocks or functions says nothing about any code.
                    _ if matches!(op, Op::Line | Op::NoLine | Op::ExtInst) => {}
                    _ => return Err(Error::Malformed("an instruction is outside any block")),
                },
            }
        }
        match open {
            _ if length < unread.len() => Err(CUT_SHORT),
            Some(_) => Err(Error::Malformed("it is cut short")),
            None => Ok(()),
        }
    }

    /// The module as SPIR-V.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut words = self.header.to_vec();
        for inst in self.sections.iter().flatten() {
            inst.write(&mut words)?;
        }
        for function in &self.functions {
            for inst in [&function.def].into_iter().chain(&function.params) {
                inst.write(&mut words)?;
            }
            for block in &function.blocks {
                push(&mut words, Op::Label, &[&[block.label]])?;
                (block.insts.iter()).try_for_each(|inst| inst.write(&mut words))?;
            }
            push(&mut words, Op::FunctionEnd, &[])?;
        }
        words.extend_from_slice(&self.unread);
        Ok(to_bytes(&words))
    }
}
