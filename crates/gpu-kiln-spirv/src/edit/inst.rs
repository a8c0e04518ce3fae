//! An instruction that owns its words.

use crate::module::{self, Instruction};
use crate::{Error, Result, operands};
use spirv::Op;

/// The id of a type, value, block or function. 0 is none.
pub(crate) type Id = u32;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Inst {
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
    pub(crate) fn new(op: Op, args: &[u32]) -> Self {
        Self::with_result(op, 0, 0, args)
    }

    pub(crate) fn with_result(op: Op, ty: Id, id: Id, args: &[u32]) -> Self {
        Self {
            op,
            ty,
            id,
            args: args.to_vec(),
            has_wide_cases: false,
        }
    }

    pub(super) fn read(instruction: Instruction<'_>) -> Result<Self> {
        let op = (instruction.op()).ok_or(Error::Unsupported("an unknown instruction"))?;
        let (id, ty) = operands::result(instruction);
        let args = instruction.from(1 + usize::from(ty != 0) + usize::from(id != 0));
        Ok(Self::with_result(op, ty, id, args))
    }

    pub(super) fn write(&self, words: &mut Vec<u32>) -> Result<()> {
        let head = [self.ty, self.id].into_iter().filter(|id| *id != 0);
        module::push(
            words,
            self.op,
            &Vec::from_iter(head.chain(self.args.iter().copied())),
        )
    }

    /// The argument at `index`, or 0 if there are fewer.
    pub(crate) fn arg(&self, index: usize) -> u32 {
        self.args.get(index).copied().unwrap_or_default()
    }

    /// The arguments from `index` on.
    pub(crate) fn args_from(&self, index: usize) -> &[u32] {
        self.args.get(index..).unwrap_or_default()
    }

    /// The string that starts at the argument `index`.
    pub(crate) fn string(&self, index: usize) -> String {
        Instruction(&self.args).string(index)
    }

    /// Which of its arguments are ids.
    pub(crate) fn id_positions(&self) -> Vec<usize> {
        let (mut words, mut found) = (Vec::new(), Vec::new());
        let case_words = 1 + usize::from(self.has_wide_cases);
        if self.write(&mut words).is_ok() {
            let _ = operands::find_ids(Instruction(&words), case_words, &mut found);
        }
        let first = words.len().saturating_sub(self.args.len());
        found.retain(|index| *index >= first);
        found.iter_mut().for_each(|index| *index -= first);
        found
    }

    /// The ids among its arguments.
    pub(crate) fn operands(&self) -> impl Iterator<Item = Id> {
        (self.id_positions().into_iter()).map(|index| self.args[index])
    }

    /// Passes each id among its arguments through `change`.
    pub(crate) fn map_operands(&mut self, mut change: impl FnMut(Id) -> Id) {
        for index in self.id_positions() {
            self.args[index] = change(self.args[index]);
        }
    }

    /// Whether it is the instruction `number` of the extended set `set`.
    pub(crate) fn is_extended(&self, set: Option<Id>, number: u32) -> bool {
        self.op == Op::ExtInst && Some(self.arg(0)) == set && self.arg(1) == number
    }
}
