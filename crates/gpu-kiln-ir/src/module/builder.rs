//! Writes new code, block by block.

use super::{Block, Function, Id, Inst, Module};
use spirv::Op;

/// Appends instructions to the last of its blocks.
pub struct Builder<'a> {
    /// The module that the code is for.
    pub module: &'a mut Module,
    /// The blocks so far.
    pub blocks: Vec<Block>,
}

impl Builder<'_> {
    /// Opens a block.
    pub fn start(&mut self, label: Id) {
        let insts = Vec::new();
        self.blocks.push(Block { label, insts });
    }

    /// The open block. It panics if none has been started.
    pub fn block(&mut self) -> &mut Block {
        self.blocks.last_mut().expect("a block has been started")
    }

    /// Appends an instruction without a result.
    pub fn push(&mut self, op: Op, args: &[u32]) {
        self.block().insts.push(Inst::new(op, args));
    }

    /// Appends an instruction with a new result, and returns that.
    pub fn emit(&mut self, op: Op, ty: Id, args: &[u32]) -> Id {
        let id = self.module.new_id();
        (self.block().insts).push(Inst::with_result(op, ty, id, args));
        id
    }

    /// Ends the open block with a terminator, and opens `next`.
    pub fn end(&mut self, op: Op, args: &[u32], next: Id) {
        self.push(op, args);
        self.start(next);
    }
}

impl Module {
    /// Adds a function with these types. `body` gets its parameters, and returns its blocks.
    pub fn add_function(
        &mut self,
        result: Id,
        parameters: &[Id],
        body: impl FnOnce(Builder<'_>, &[Id]) -> Vec<Block>,
    ) -> Id {
        let signature = self.intern(Op::TypeFunction, 0, &[&[result], parameters].concat());
        let (id, mut params) = (self.new_id(), Vec::new());
        let parameter = |ty: &Id| self.emit(&mut params, Op::FunctionParameter, *ty, &[]);
        let parameters = Vec::from_iter(parameters.iter().map(parameter));
        let (label, insts) = (self.new_id(), Vec::new());
        let blocks = vec![Block { label, insts }];
        let function = Function {
            def: Inst::with_result(Op::Function, result, id, &[0, signature]),
            blocks: body(
                Builder {
                    module: self,
                    blocks,
                },
                &parameters,
            ),
            params,
        };
        self.functions.push(function);
        id
    }
}
