//! Finds the stores that may give a variable its own value, for [`loops`](super::loops).

use gpu_kiln_ir::ops::is_access_chain;
use gpu_kiln_ir::{Function, Id, Inst, Module, Section, reachable};
use spirv::Op;
use std::collections::{HashMap, HashSet};

/// Makes each such store in the `functions` store a new value, which equals the old.
pub(super) fn renew(module: &mut Module, functions: &HashSet<Id>) {
    let plain = plain_types(module);
    let mut pass = Pass {
        functions: module.functions_by_id(),
        returns_copy: HashMap::new(),
    };
    let mut stores = HashMap::new();
    for function in (module.functions.iter()).filter(|it| functions.contains(&it.def.id)) {
        let origins = pass.origins(function);
        let variables = function.insts().filter(|it| it.op == Op::Variable);
        let pointers = (function.params.iter().chain(variables))
            .filter_map(|it| Some((it.id, module.pointee(it.ty)?.id)));
        let pointers = HashMap::<Id, Id>::from_iter(pointers.filter(|(_, ty)| plain.contains(ty)));
        let is_parameter = |id: Id| function.params.iter().any(|it| it.id == id);
        for store in function
            .insts()
            .filter(|it| matches!(it.op, Op::Store | Op::CopyMemory))
        {
            let target = store.arg(0);
            let Some(ty) = pointers.get(&target) else {
                continue;
            };
            // The caller may have passed a variable and its value.
            if origins
                .of(store.arg(1))
                .any(|it| it == target || is_parameter(it) && is_parameter(target))
            {
                stores.insert((target, store.arg(1)), *ty);
            }
        }
    }
    if stores.is_empty() {
        return;
    }
    module.edit_insts(|module, inst, before| {
        if let (Op::Store | Op::CopyMemory, Some(ty)) =
            (inst.op, stores.get(&(inst.arg(0), inst.arg(1))))
        {
            let value = match inst.op {
                Op::Store => inst.arg(1),
                _ => module.emit(before, Op::Load, *ty, &[inst.arg(1)]),
            };
            let copy = module.emit(before, Op::CopyObject, *ty, &[value]);
            *inst = Inst::new(Op::Store, &[inst.arg(0), copy]);
        }
    });
}

/// The types that hold only numbers. The linker must be able to follow any other value to its source.
fn plain_types(module: &Module) -> HashSet<Id> {
    let mut plain = HashSet::new();
    for ty in module.section(Section::Globals) {
        let is_plain = match ty.op {
            Op::TypeBool | Op::TypeInt | Op::TypeFloat | Op::TypeVector | Op::TypeMatrix => true,
            Op::TypeArray => plain.contains(&ty.arg(0)),
            Op::TypeStruct => ty.args.iter().all(|it| plain.contains(it)),
            _ => false,
        };
        plain.extend(is_plain.then_some(ty.id));
    }
    plain
}

/// For each value and variable of a function, those that it may be copied from, wholly or in part.
struct Origins(HashMap<Id, Vec<Id>>);

impl Origins {
    fn of(&self, id: Id) -> impl Iterator<Item = Id> {
        reachable([id], |id| self.0.get(&id).into_iter().flatten().copied())
    }
}

struct Pass<'a> {
    functions: HashMap<Id, &'a Function>,
    /// Whether a function may return a copy of an argument, or of what that points to.
    returns_copy: HashMap<Id, bool>,
}

impl Pass<'_> {
    fn origins(&mut self, function: &Function) -> Origins {
        let (mut edges, mut roots) = (HashMap::<Id, Vec<Id>>::new(), HashMap::new());
        for chain in function.insts().filter(|it| is_access_chain(it.op)) {
            roots.insert(chain.id, *roots.get(&chain.arg(0)).unwrap_or(&chain.arg(0)));
        }
        for inst in function.insts() {
            let (target, sources) = match inst.op {
                Op::Store | Op::CopyMemory => (
                    *roots.get(&inst.arg(0)).unwrap_or(&inst.arg(0)),
                    inst.args.get(1..2),
                ),
                Op::Load | Op::CompositeExtract => (inst.id, inst.args.get(..1)),
                op if is_access_chain(op) => (inst.id, inst.args.get(..1)),
                Op::CompositeInsert => (inst.id, inst.args.get(..2)),
                Op::CompositeConstruct => (inst.id, inst.args.get(..)),
                Op::FunctionCall if self.returns_copy(inst.arg(0)) => (inst.id, inst.args.get(1..)),
                _ => continue,
            };
            edges
                .entry(target)
                .or_default()
                .extend(sources.into_iter().flatten());
        }
        Origins(edges)
    }

    fn returns_copy(&mut self, id: Id) -> bool {
        if let Some(known) = self.returns_copy.get(&id) {
            return *known;
        }
        // This also ends a recursion.
        self.returns_copy.insert(id, false);
        let Some(function) = self.functions.get(&id).copied() else {
            return false;
        };
        let origins = self.origins(function);
        let returns = function.insts().filter(|it| it.op == Op::ReturnValue);
        let is_copy = (returns.flat_map(|it| origins.of(it.arg(0))))
            .any(|id| function.params.iter().any(|it| it.id == id));
        self.returns_copy.insert(id, is_copy);
        is_copy
    }
}
