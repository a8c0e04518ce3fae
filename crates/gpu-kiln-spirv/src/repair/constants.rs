//! Has values computed at run time that naga or WGSL refuses at compile time.
//!
//! Those are infinities, NaNs, `±f32::MAX`, whose shortest decimal form is out of range, and
//! expressions that a WGSL compiler would evaluate to one of them or to a division by zero. WGSL
//! never evaluates a call of a user's function, so each goes through one that returns its argument.
//! Drivers inline that again.

use crate::{Passes, Result};
use gpu_kiln_ir::ops::MATH_SET;
use gpu_kiln_ir::{Function, Id, Inst, Module, Section};
use spirv::{Op, StorageClass};
use std::collections::HashMap;

pub(crate) fn run(module: &mut Module, _: &Passes) -> Result<()> {
    let mut pass = Pass {
        refused: HashMap::new(),
        identities: HashMap::new(),
        math: module.import(MATH_SET),
        module,
    };
    let initialised = pass.find_refused();
    let mut functions = std::mem::take(&mut pass.module.functions);
    for function in &mut functions {
        pass.initialise(function, &initialised);
        pass.rewrite(function);
    }
    // The identity functions are there already, and callees come first for naga's sake.
    pass.module.functions.extend(functions);
    pass.module.edit(Section::Globals, |all| {
        all.retain(|inst| !pass.refused.contains_key(&inst.id));
        let variables = all.iter_mut().filter(|inst| inst.op == Op::Variable);
        (variables.filter(|it| pass.refused.contains_key(&it.arg(1))))
            .for_each(|variable| variable.args.truncate(1));
    });
    if !pass.refused.is_empty() {
        module.remove_dangling_attachments();
    }
    Ok(())
}

struct Pass<'a> {
    module: &'a mut Module,
    /// The constants that cannot stay.
    refused: HashMap<Id, Inst>,
    /// The function that returns its argument, for each type.
    identities: HashMap<Id, Id>,
    math: Option<Id>,
}

impl Pass<'_> {
    /// Returns the stores that replace the initialisers of the module's variables.
    fn find_refused(&mut self) -> Vec<Inst> {
        let mut stores = Vec::new();
        for inst in self.module.section(Section::Globals) {
            let is_refused = match inst.op {
                Op::Constant => self.as_refused_f32(inst).is_some(),
                Op::ConstantComposite => inst.args.iter().any(|it| self.refused.contains_key(it)),
                _ => false,
            };
            if is_refused {
                self.refused.insert(inst.id, inst.clone());
            } else if inst.op == Op::Variable && self.refused.contains_key(&inst.arg(1)) {
                stores.push(Inst::new(Op::Store, &[inst.id, inst.arg(1)]));
            }
        }
        stores
    }

    /// The value of a float constant of any width, if it is one that is refused.
    fn as_refused_f32(&self, constant: &Inst) -> Option<f32> {
        let ty = self.module.global(constant.ty)?;
        let (low, high) = (constant.arg(0), constant.arg(1));
        match ty.arg(0) {
            _ if ty.op != Op::TypeFloat => None,
            16 => (low & 0x7c00 == 0x7c00)
                .then(|| f32::from_bits((low & 0x8000) << 16 | 0xff << 23 | (low & 0x3ff) << 13)),
            32 => Some(f32::from_bits(low)).filter(|it| it.is_nan() || it.abs() >= f32::MAX),
            _ => Some(f64::from_bits(u64::from(high) << 32 | u64::from(low)))
                .filter(|it| !it.is_finite())
                .map(|it| it as f32),
        }
    }

    /// Replaces refused initialisers with stores: the function's own, and in an entry point those of
    /// the module's variables that it uses.
    fn initialise(&mut self, function: &mut Function, of_module: &[Inst]) {
        let mut entries = self.module.section(Section::EntryPoints).iter();
        let entry = entries.find(|entry| entry.arg(1) == function.def.id);
        // Only from version 1.4 does an entry point list its private variables.
        let lists_all = self.module.version() >= (1, 4);
        let is_used = |store: &&Inst| {
            entry.is_some_and(|it| !lists_all || it.operands().any(|id| id == store.arg(0)))
        };
        let mut stores: Vec<Inst> = of_module.iter().filter(is_used).cloned().collect();
        for variable in function.insts_mut().filter(|inst| inst.op == Op::Variable) {
            if self.refused.contains_key(&variable.arg(1)) {
                stores.push(Inst::new(Op::Store, &[variable.id, variable.arg(1)]));
                variable.args = vec![StorageClass::Function as u32];
            }
        }
        function.prepend(stores);
    }

    fn rewrite(&mut self, function: &mut Function) {
        let (mut computed, mut prologue) = (HashMap::new(), Vec::new());
        for block in &mut function.blocks {
            for mut inst in std::mem::take(&mut block.insts) {
                if inst.args.iter().any(|it| self.refused.contains_key(it)) {
                    inst.map_operands(|id| self.compute(id, &mut computed, &mut prologue));
                }
                if let Some(position) = self.evaluated_operand(&inst) {
                    inst.args[position] = self.hide(inst.args[position], &mut block.insts);
                }
                block.insts.push(inst);
            }
        }
        function.prepend(prologue);
    }

    /// The value that stands for `id` in the current function.
    fn compute(&mut self, id: Id, computed: &mut HashMap<Id, Id>, insts: &mut Vec<Inst>) -> Id {
        if let Some(value) = computed.get(&id) {
            return *value;
        }
        let Some(constant) = self.refused.get(&id).cloned() else {
            return id;
        };
        // A part that names its whole is malformed, and must not recurse for ever.
        computed.insert(id, id);
        let value = match self.as_refused_f32(&constant) {
            Some(value) => {
                let bits = self.module.u32_constant(value.to_bits());
                let (bits, float) = (
                    self.hide(bits, insts),
                    self.module.intern(Op::TypeFloat, 0, &[32]),
                );
                match self.module.emit(insts, Op::Bitcast, float, &[bits]) {
                    value if constant.ty == float => value,
                    value => self.module.emit(insts, Op::FConvert, constant.ty, &[value]),
                }
            }
            None => {
                let parts = constant.args.iter();
                let parts: Vec<Id> = parts.map(|it| self.compute(*it, computed, insts)).collect();
                (self.module).emit(insts, Op::CompositeConstruct, constant.ty, &parts)
            }
        };
        computed.insert(id, value);
        value
    }

    /// The position of a constant operand with which WGSL would evaluate `inst`, and might fail.
    fn evaluated_operand(&self, inst: &Inst) -> Option<usize> {
        let constant = |id: Id| self.module.global(id).filter(|it| it.op != Op::Variable);
        // A vector counts with its worst part, and a null or undefined one as 0.
        let values = |id: Id| -> Vec<u32> {
            let scalar = |it: &Inst| it.arg(0) | it.arg(1).min(1) << 31;
            match constant(id) {
                Some(it) if it.op == Op::ConstantComposite => {
                    (it.args.iter().filter_map(|id| constant(*id).map(scalar))).collect()
                }
                other => Vec::from_iter(other.map(scalar)),
            }
        };
        let integer = self.module.global_of(Op::TypeInt, inst.ty);
        let bits = integer.map_or(32, |it| it.arg(0));
        let first = match inst.op {
            Op::UDiv | Op::SDiv | Op::UMod | Op::SRem | Op::SMod
                if values(inst.arg(1)).contains(&0) =>
            {
                return Some(1);
            }
            op if super::operations::is_shift(op)
                && values(inst.arg(1)).iter().any(|amount| *amount >= bits) =>
            {
                return Some(1);
            }
            Op::ExtInst if Some(inst.arg(0)) == self.math => 2,
            Op::Bitcast | Op::FConvert | Op::ShiftLeftLogical => 0,
            // naga cannot evaluate these for 64 bits.
            Op::UConvert | Op::SConvert if constant(inst.arg(0))?.args.len() == 2 => 0,
            Op::ConvertSToF | Op::ConvertUToF | Op::ConvertFToS | Op::ConvertFToU => 0,
            op if (Op::SNegate as u32..=Op::Dot as u32).contains(&(op as u32)) => 0,
            _ => return None,
        };
        let operands = inst.args_from(first);
        (!operands.is_empty() && operands.iter().all(|id| constant(*id).is_some())).then_some(first)
    }

    /// The same value as `constant`, as the result of a call.
    fn hide(&mut self, constant: Id, insts: &mut Vec<Inst>) -> Id {
        let module = &mut *self.module;
        let ty = module.global(constant).map_or(0, |it| it.ty);
        let identity = *self.identities.entry(ty).or_insert_with(|| {
            module.add_function(ty, &[ty], |mut code, parameters| {
                code.push(Op::ReturnValue, parameters);
                code.blocks
            })
        });
        module.emit(insts, Op::FunctionCall, ty, &[identity, constant])
    }
}
