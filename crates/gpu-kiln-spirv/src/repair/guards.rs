//! Keeps a thread that has panicked from having any effect, while it still reaches every barrier.
//!
//! Such a thread skips stores to shared memory, atomics, subgroup operations and prints. It takes 0
//! for each index and 1 for each divisor, and leaves each loop that has no collective operation.

use super::panics::Decisions;
use super::watchdog::{Watchdog, when};
use crate::markers::{Markers, PANIC};
use gpu_kiln_ir::ops::{is_access_chain, is_atomic, is_subgroup_operation};
use gpu_kiln_ir::{Block, Builder, Function, Id, Inst, Module};
use spirv::{Op, StorageClass};
use std::collections::{HashMap, HashSet};

pub(super) struct Guards<'a> {
    code: Builder<'a>,
    markers: &'a Markers,
    types: &'a HashMap<Id, Id>,
    decisions: Decisions,
    watchdog: Watchdog,
    boolean: Id,
    /// The variable that is true until the thread panics.
    alive: Id,
    /// Its value, if that has been read in the current block.
    loaded: Option<Id>,
}

impl<'a> Guards<'a> {
    pub(super) fn new(
        module: &'a mut Module,
        markers: &'a Markers,
        types: &'a HashMap<Id, Id>,
        decisions: Decisions,
    ) -> Self {
        Self {
            boolean: module.bool_type(),
            alive: module.new_id(),
            loaded: None,
            watchdog: Watchdog::default(),
            code: Builder {
                module,
                blocks: Vec::new(),
            },
            markers,
            types,
            decisions,
        }
    }

    pub(super) fn rewrite(mut self, function: &mut Function) {
        let kinds = self.decisions.watched.values().copied();
        self.watchdog = Watchdog::new(self.code.module, function.def.id, kinds);
        let structure = &self.decisions.structure;
        let mut ways_in: Vec<usize> = structure.predecessors.iter().map(Vec::len).collect();
        // The block that now ends as each old one did, and those that now return instead.
        let (mut tails, mut returning) = (HashMap::new(), HashSet::new());
        let mut left_loops = HashSet::new();
        for (index, block) in function.blocks.iter().enumerate() {
            let structure = &self.decisions.structure;
            let selection_end = structure.successors[index].first().copied().filter(|to| {
                let header = structure.header_of[*to].map(|it| &function.blocks[it]);
                block.ends_with(Op::Branch)
                    && ways_in[*to] > 1
                    && header.is_some_and(|header| !header.is_loop_header())
            });
            match (
                self.rewrite_block(index, block, selection_end.is_some()),
                selection_end,
            ) {
                (None, Some(to)) => {
                    ways_in[to] -= 1;
                    returning.insert(block.label);
                }
                (Some(true), _) => left_loops.extend(self.leave_loop(function, index)),
                _ => {}
            }
            tails.insert(block.label, self.code.block().label);
        }

        let labels = function.blocks.iter().map(|block| block.label);
        let old: HashSet<Id> = labels.collect();
        function.blocks = std::mem::take(&mut self.code.blocks);
        for block in (function.blocks.iter_mut()).filter(|it| old.contains(&it.label)) {
            block.retain_phi_sources(|from| !returning.contains(&from));
            block.phis_mut().for_each(|phi| phi.rename(&tails));
            if left_loops.contains(&block.label) {
                block.insts = vec![Inst::new(Op::Return, &[])];
            }
        }
        if let Some(first) =
            (function.blocks.first_mut()).filter(|_| !self.decisions.flagging.is_empty())
        {
            let class = StorageClass::Function as u32;
            let pointer = self
                .code
                .module
                .intern(Op::TypePointer, 0, &[class, self.boolean]);
            let args = [class, self.constant(true)];
            (first.insts).insert(
                0,
                Inst::with_result(Op::Variable, pointer, self.alive, &args),
            );
        }
        self.watchdog.begin(self.code.module, function);
    }

    /// Returns whether the thread may have panicked at the block's end, or `None` if the block now
    /// returns in place of its branch. It does that only if it `may_drop_branch`.
    fn rewrite_block(
        &mut self,
        index: usize,
        block: &Block,
        may_drop_branch: bool,
    ) -> Option<bool> {
        let mut may_have_panicked = self.decisions.may_have_panicked.contains(&index);
        self.code.start(block.label);
        self.loaded = None;
        let mut insts = block.insts.clone();
        let watch = self.decisions.watched.get(&index).copied();
        let is_split = watch.is_some() || insts.iter().any(|inst| self.may_split_at(inst));
        if block.is_loop_header() && is_split {
            // The back edge leads to this block, so the loop's declaration must stay in it.
            let (body, mut merge) = (self.code.module.new_id(), insts.remove(insts.len() - 2));
            // In a loop of one block, that block now runs between the rounds, where a check may not.
            let next = if watch.is_some() {
                self.code.module.new_id()
            } else {
                body
            };
            let is_one_block = merge.arg(1) == block.label;
            merge.map_operands(|id| if id == block.label { next } else { id });
            let phis: Vec<Inst> = insts.extract_if(.., |inst| inst.op == Op::Phi).collect();
            (self.code.block().insts).extend(phis.into_iter().chain([merge]));
            self.code.end(Op::Branch, &[body], body);
            if let Some(kind) = watch {
                self.watchdog.check(&mut self.code, kind, self.alive);
                if is_one_block {
                    self.code.end(Op::Branch, &[next], next);
                }
            }
        }
        for mut inst in insts {
            let Some(message) = self.markers.text(&inst, PANIC) else {
                if may_have_panicked && !self.decisions.stays_uniform.contains(&inst.id) {
                    self.replace_unchecked_operands(&mut inst);
                }
                let is_skipped = may_have_panicked && self.has_effect(&inst);
                self.push_unless_panicked(inst, is_skipped);
                continue;
            };
            let sets_flag = self.decisions.flagging.contains(&inst.id);
            if !message.is_empty() {
                inst.args[2] = self.code.module.add_string(message);
                self.push_unless_panicked(inst, may_have_panicked);
            }
            if sets_flag {
                let args = [self.alive, self.constant(false)];
                self.code.push(Op::Store, &args);
                self.watchdog.note_panic(&mut self.code);
                (self.loaded, may_have_panicked) = (Some(args[1]), true);
            } else if may_drop_branch {
                self.code.push(Op::Return, &[]);
                return None;
            } else {
                // The rest of the block may define values that later blocks use, so it stays.
                let always = self.constant(true);
                self.push_if(always, Inst::new(Op::Return, &[]));
            }
        }
        Some(may_have_panicked)
    }

    /// If the block `index` ends with a back edge, makes a thread that has panicked leave the loop.
    /// Returns the merge block of a loop that had no way out before.
    fn leave_loop(&mut self, function: &Function, index: usize) -> Option<Id> {
        let structure = &self.decisions.structure;
        let (header, after) = structure.loop_repeated_by(function, index)?;
        let was_endless = structure.predecessors[after].is_empty();
        let (header, after) = (&function.blocks[header], function.blocks[after].label);
        let last = function.blocks[index].insts.last()?;
        if self.decisions.stays_uniform.contains(&header.label) {
            return None;
        }
        // A loop of one block still has its declaration before the branch.
        let ending = 1 + usize::from(self.code.block().merge().is_some());
        let kept = self.code.block().insts.len() - ending;
        let mut tail = self.code.block().insts.split_off(kept);
        let mut repeats = self.is_alive();
        if last.op == Op::BranchConditional {
            let mut condition = last.arg(0);
            if last.arg(1) != header.label {
                condition = self.code.emit(Op::LogicalNot, self.boolean, &[condition]);
            }
            repeats = self
                .code
                .emit(Op::LogicalAnd, self.boolean, &[condition, repeats]);
        }
        tail[ending - 1] = Inst::new(Op::BranchConditional, &[repeats, header.label, after]);
        self.code.block().insts.extend(tail);
        was_endless.then_some(after)
    }

    fn may_split_at(&self, inst: &Inst) -> bool {
        self.has_effect(inst) || self.markers.is_print(inst)
    }

    fn has_effect(&self, inst: &Inst) -> bool {
        match inst.op {
            Op::Store | Op::CopyMemory => {
                let pointer = self.types.get(&inst.arg(0));
                let class = pointer.and_then(|ty| self.code.module.global(*ty));
                class.is_some_and(|it| it.arg(0) != StorageClass::Function as u32)
            }
            Op::ExtInst => self.markers.is_user_print(inst),
            op => op == Op::ImageWrite || is_atomic(op) || is_subgroup_operation(op),
        }
    }

    /// Gives a thread that has panicked harmless values for the operands that Rust checks.
    fn replace_unchecked_operands(&mut self, inst: &mut Inst) {
        let (positions, harmless) = match inst.op {
            op if is_access_chain(op) => (1..inst.args.len(), 0),
            Op::VectorExtractDynamic => (1..2, 0),
            Op::VectorInsertDynamic => (2..3, 0),
            Op::UDiv | Op::SDiv | Op::UMod | Op::SRem | Op::SMod => (1..2, 1),
            _ => return,
        };
        for operand in inst.args.get_mut(positions).into_iter().flatten() {
            let ty = self.types.get(operand).copied().unwrap_or_default();
            let integer = self.code.module.global_of(Op::TypeInt, ty);
            if let (Some(integer), None) = (integer, self.code.module.global(*operand)) {
                let words = &[harmless, 0][..1 + usize::from(integer.arg(0) > 32)];
                let harmless = self.code.module.intern(Op::Constant, ty, words);
                let alive = self.is_alive();
                *operand = self.code.emit(Op::Select, ty, &[alive, *operand, harmless]);
            }
        }
    }

    fn push_unless_panicked(&mut self, mut inst: Inst, may_have_panicked: bool) {
        if !may_have_panicked {
            return self.code.block().insts.push(inst);
        }
        let (alive, before) = (self.is_alive(), self.code.block().label);
        if inst.id == 0 || inst.op == Op::ExtInst {
            self.push_if(alive, inst);
            return;
        }
        let (ty, result, inner) = (inst.ty, inst.id, self.code.module.new_id());
        inst.id = inner;
        let skipped = self.code.module.intern(Op::ConstantNull, ty, &[]);
        let args = [inner, self.push_if(alive, inst), skipped, before];
        (self.code.block().insts).push(Inst::with_result(Op::Phi, ty, result, &args));
    }

    /// Adds `if condition { inst }`, and returns the label of the block that has `inst`.
    fn push_if(&mut self, condition: Id, inst: Inst) -> Id {
        let mut then = 0;
        when(&mut self.code, condition, |code| {
            then = code.block().label;
            code.block().insts.push(inst);
        });
        then
    }

    fn is_alive(&mut self) -> Id {
        let loaded =
            (self.loaded).unwrap_or_else(|| self.code.emit(Op::Load, self.boolean, &[self.alive]));
        *self.loaded.insert(loaded)
    }

    fn constant(&mut self, value: bool) -> Id {
        let op = [Op::ConstantFalse, Op::ConstantTrue][usize::from(value)];
        self.code.module.intern(op, self.boolean, &[])
    }
}
