//! An instruction that owns its words.

use super::grammar::{Operand, find_ids};
use super::tables::operands;
use super::{Error, Result, push};
use crate::words::Instruction;
use spirv::Op;
use std::collections::HashMap;

/// The id of a type, value, block or function. 0 is none.
pub type Id = u32;

const LACKS_OPERAND: Error = Error::Malformed("an instruction lacks an operand");

/// An instruction of a [`Module`](super::Module).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Inst {
    /// Its operation. An unknown one is `Nop`, with all of its words in `args`.
    pub op: Op,
    /// The type of its result, or 0.
    pub ty: Id,
    /// Its result, or 0.
    pub id: Id,
    /// The words after those two.
    pub args: Vec<u32>,
    /// Whether it is an `OpSwitch` on a 64-bit value, whose literals take two words.
    pub(super) has_wide_cases: bool,
}

impl Inst {
    /// An instruction without a result.
    pub fn new(op: Op, args: &[u32]) -> Self {
        Self::with_result(op, 0, 0, args)
    }

    /// An instruction that defines `id`. A type has the `ty` 0.
    pub fn with_result(op: Op, ty: Id, id: Id, args: &[u32]) -> Self {
        Self {
            op,
            ty,
            id,
            args: args.to_vec(),
            has_wide_cases: false,
        }
    }

    pub(super) fn read(instruction: Instruction<'_>) -> Result<Self> {
        let op = instruction.op().unwrap_or(Op::Nop);
        let (ty, id, args) = match (operands(op), instruction.0) {
            ([Operand::Unsupported], all) => return Ok(Self::new(Op::Nop, all)),
            (_, all) if matches!(op, Op::Nop) && all != [1 << 16] => return Ok(Self::new(op, all)),
            ([Operand::ResultType, ..], [_, ty @ (1..), id @ (1..), args @ ..]) => (*ty, *id, args),
            ([Operand::ResultId, ..], [_, id @ (1..), args @ ..]) => (0, *id, args),
            ([Operand::ResultType | Operand::ResultId, ..], _) | (_, []) => {
                return Err(LACKS_OPERAND);
            }
            (_, [_, args @ ..]) => (0, 0, args),
        };
        Ok(Self::with_result(op, ty, id, args))
    }

    pub(super) fn write(&self, words: &mut Vec<u32>) -> Result<()> {
        match (self.ty, self.id) {
            _ if self.is_unknown() => words.extend_from_slice(&self.args),
            (_, 0) => push(words, self.op, &[&self.args])?,
            (0, id) => push(words, self.op, &[&[id], &self.args])?,
            (ty, id) => push(words, self.op, &[&[ty, id], &self.args])?,
        }
        Ok(())
    }

    /// Whether its operation is unknown, and so which of its words are ids.
    pub fn is_unknown(&self) -> bool {
        matches!(self.op, Op::Nop) && !self.args.is_empty()
    }

    /// Whether it is an `OpSwitch` whose literals take two words.
    pub fn has_wide_cases(&self) -> bool {
        self.has_wide_cases
    }

    /// The argument at `index`, or 0 if there are fewer.
    pub fn arg(&self, index: usize) -> u32 {
        self.get(index).unwrap_or_default()
    }

    /// The argument at `index`, which it must have.
    pub fn get(&self, index: usize) -> Result<u32> {
        self.args.get(index).copied().ok_or(LACKS_OPERAND)
    }

    /// The arguments from `index` on.
    pub fn args_from(&self, index: usize) -> &[u32] {
        Instruction(&self.args).from(index)
    }

    /// The string that starts at the argument `index`.
    pub fn string(&self, index: usize) -> String {
        Instruction(&self.args).string(index)
    }

    /// The variables that an `OpEntryPoint` lists. They are its last arguments.
    pub fn interface(&self) -> &[Id] {
        Instruction(&self.args).after_string(2)
    }

    /// Which of its arguments are ids, up to the first that is malformed.
    fn id_positions(&self) -> Vec<usize> {
        let grammar = match operands(self.op) {
            [Operand::ResultType, _, rest @ ..] | [Operand::ResultId, rest @ ..] | rest => rest,
        };
        let (case_words, mut found) = (1 + usize::from(self.has_wide_cases), Vec::new());
        let _ = find_ids(&self.args, 0, grammar, case_words, &mut found);
        found
    }

    /// The ids among its arguments.
    pub fn operands(&self) -> impl Iterator<Item = Id> {
        (self.id_positions().into_iter()).map(|index| self.args[index])
    }

    /// Passes each id among its arguments through `change`.
    pub fn map_operands(&mut self, mut change: impl FnMut(Id) -> Id) {
        for index in self.id_positions() {
            self.args[index] = change(self.args[index]);
        }
    }

    /// Replaces each id among its arguments that `new_ids` has.
    pub fn rename(&mut self, new_ids: &HashMap<Id, Id>) {
        self.map_operands(|id| new_ids.get(&id).copied().unwrap_or(id));
    }

    /// Whether it is the instruction `number` of the extended set `set`.
    pub fn is_extended(&self, set: Option<Id>, number: u32) -> bool {
        self.op == Op::ExtInst && Some(self.arg(0)) == set && self.arg(1) == number
    }

    /// Whether it ends a block.
    pub(super) fn is_terminator(&self) -> bool {
        use Op::*;
        matches!(
            self.op,
            Branch | BranchConditional | Switch | Return | ReturnValue | Unreachable | Kill
        ) || matches!(
            self.op,
            TerminateInvocation | TerminateRayKHR | IgnoreIntersectionKHR | EmitMeshTasksEXT
        )
    }
}
