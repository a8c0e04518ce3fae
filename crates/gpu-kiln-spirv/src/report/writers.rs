//! The report buffer, and the functions that write a record to it.
//!
//! They use only relaxed atomics on one array, wait for nothing, and have no barrier. So they may be
//! called in any control flow, and naga can translate them.

use gpu_kiln_ir::words::string_words;
use gpu_kiln_ir::{Builder, Id, Inst, Module, Section};
use gpu_kiln_report::layout::*;
use spirv::{Decoration, MemoryModel, Op, Scope, StorageClass};
use std::collections::HashMap;

const STORAGE: u32 = StorageClass::StorageBuffer as u32;

/// What has been added to the module so far.
#[derive(Default)]
pub(super) struct Writers {
    /// By set and binding.
    buffers: HashMap<(u32, u32), Id>,
    /// By buffer, whether it records a panic, and number of parameters.
    functions: HashMap<(Id, bool, usize), Id>,
}

impl Writers {
    /// The buffer's variable at this set and binding.
    pub(super) fn buffer(&mut self, module: &mut Module, slot: (u32, u32)) -> Id {
        *(self.buffers.entry(slot)).or_insert_with(|| declare_buffer(module, slot))
    }

    /// Appends a call that records `words`: a site's id, an invocation's x, y and z, and the values.
    pub(super) fn call(
        &mut self,
        module: &mut Module,
        out: &mut Vec<Inst>,
        buffer: Id,
        is_panic: bool,
        mut words: Vec<Id>,
    ) {
        if is_panic {
            words.truncate(4 + SLOT_VALUES as usize);
        }
        let (void, word) = (module.intern(Op::TypeVoid, 0, &[]), module.u32_type());
        let known = self.functions.entry((buffer, is_panic, words.len()));
        let function = *known.or_insert_with(|| {
            module.add_function(void, &vec![word; words.len()], |out, parameters| {
                let mut code = Body { out, buffer };
                (if is_panic { record_panic } else { record_print })(&mut code, parameters);
                code.out.push(Op::Return, &[]);
                code.out.blocks
            })
        });
        words.insert(0, function);
        module.emit(out, Op::FunctionCall, void, &words);
    }
}

fn declare_buffer(module: &mut Module, (set, binding): (u32, u32)) -> Id {
    if module.version() < (1, 3) {
        module.add_extension("SPV_KHR_storage_buffer_storage_class");
    }
    let word = module.u32_type();
    let array = module.add_global(Op::TypeRuntimeArray, 0, &[word]);
    let block = module.add_global(Op::TypeStruct, 0, &[array]);
    let pointer = module.add_global(Op::TypePointer, 0, &[STORAGE, block]);
    let variable = module.add_global(Op::Variable, pointer, &[STORAGE]);
    module.decorate(array, Decoration::ArrayStride, &[4]);
    module.decorate(block, Decoration::Block, &[]);
    let offset = Inst::new(
        Op::MemberDecorate,
        &[block, 0, Decoration::Offset as u32, 0],
    );
    module.push(Section::Decorations, offset);
    module.decorate(variable, Decoration::DescriptorSet, &[set]);
    module.decorate(variable, Decoration::Binding, &[binding]);
    let name = [vec![variable], string_words(BINDING_NAME)].concat();
    module.push(Section::Names, Inst::new(Op::Name, &name));
    variable
}

/// Finds or claims the site's slot by linear probing, and counts the panic there. The first to be
/// counted also writes its invocation and values.
fn record_panic(code: &mut Body<'_>, parameters: &[Id]) {
    let (id, payload) = (parameters[0], &parameters[1..]);
    let [zero, one] = [0, 1].map(|value| code.constant(value));
    let [header, probe, step, done, next] = std::array::from_fn(|_| code.out.module.new_id());

    let entry = code.out.block().label;
    code.out.end(Op::Branch, &[header], header);
    let attempt = code.word(Op::Phi, &[zero, entry, next, step]);
    code.out.push(Op::LoopMerge, &[done, step, 0]);
    code.out.end(Op::Branch, &[probe], probe);

    let hash = code.word(Op::IAdd, &[id, attempt]);
    let index = code.with_constant(Op::UMod, hash, SLOTS);
    let offset = code.with_constant(Op::IMul, index, SLOT_WORDS);
    let slot = code.with_constant(Op::IAdd, offset, SLOTS_START);
    code.atomic(Op::AtomicCompareExchange, slot, SLOT_ID, &[zero, id, zero]);
    // In WGSL the exchange may fail although the slot is free, so its result proves nothing.
    let owner = code.atomic(Op::AtomicLoad, slot, SLOT_ID, &[]);
    let last = code.constant(SLOTS - 1);
    let is_ours = code.test(Op::IEqual, &[owner, id]);
    let is_last = code.test(Op::IEqual, &[attempt, last]);

    // This stays inside the loop. After it, Mesa's software driver both recorded and dropped a panic.
    let record = |code: &mut Body<'_>| {
        let complement = code.word(Op::Not, &[payload[0]]);
        code.atomic(Op::AtomicUMax, slot, SLOT_LOWEST, &[complement]);
        let earlier = code.add_below(slot, SLOT_COUNT, 1, COUNT_LIMIT);
        let is_first = code.test(Op::IEqual, &[earlier, zero]);
        code.branch(
            is_first,
            |code| code.store(slot, SLOT_PAYLOAD, payload),
            |_| {},
        );
    };
    let count_as_dropped = |code: &mut Body<'_>| {
        code.add_below(zero, DROPPED_PANICS, 1, COUNT_LIMIT);
    };
    code.branch(is_ours, record, |code| {
        code.branch(is_last, count_as_dropped, |_| {})
    });
    let stops = code.test(Op::LogicalOr, &[is_ours, is_last]);
    code.out
        .end(Op::BranchConditional, &[stops, done, step], step);

    let word = code.out.module.u32_type();
    (code.out.block().insts).push(Inst::with_result(Op::IAdd, word, next, &[attempt, one]));
    code.out.end(Op::Branch, &[header], done);
}

/// Reserves room at the end of the log, and writes the record there.
fn record_print(code: &mut Body<'_>, parameters: &[Id]) {
    let length = parameters.len() as u32 + 1;
    let (zero, count) = (code.constant(0), code.constant(length - PRINT_HEADER));
    let start = code.add_below(zero, LOG_LENGTH, length, LOG_WORDS);
    let limit = code.constant((LOG_WORDS + 1).saturating_sub(length));
    let fits = code.test(Op::ULessThan, &[start, limit]);
    let record = [&[parameters[0], count], &parameters[1..]].concat();
    code.branch(
        fits,
        |code| code.store(start, LOG_START, &record),
        |code| {
            code.add_below(zero, DROPPED_PRINTS, 1, COUNT_LIMIT);
        },
    );
}

/// A function that is being written. A place in the buffer is a computed `base` plus a fixed `offset`.
struct Body<'a> {
    out: Builder<'a>,
    buffer: Id,
}

impl Body<'_> {
    fn constant(&mut self, value: u32) -> Id {
        self.out.module.u32_constant(value)
    }

    fn word(&mut self, op: Op, args: &[u32]) -> Id {
        let ty = self.out.module.u32_type();
        self.out.emit(op, ty, args)
    }

    fn with_constant(&mut self, op: Op, value: Id, constant: u32) -> Id {
        let constant = self.constant(constant);
        self.word(op, &[value, constant])
    }

    fn test(&mut self, op: Op, args: &[Id]) -> Id {
        let ty = self.out.module.bool_type();
        self.out.emit(op, ty, args)
    }

    fn branch(&mut self, condition: Id, then: impl Fn(&mut Self), otherwise: impl Fn(&mut Self)) {
        let [yes, no, merge] = std::array::from_fn(|_| self.out.module.new_id());
        self.out.push(Op::SelectionMerge, &[merge, 0]);
        self.out
            .end(Op::BranchConditional, &[condition, yes, no], yes);
        then(self);
        self.out.end(Op::Branch, &[merge], no);
        otherwise(self);
        self.out.end(Op::Branch, &[merge], merge);
    }

    /// The pointer, scope and semantics with which the operands of each atomic instruction start.
    fn place(&mut self, base: Id, offset: u32) -> [Id; 3] {
        let model = self.out.module.section(Section::MemoryModel).first();
        // Under Vulkan's memory model, the device scope would need a capability.
        let scope = match model.and_then(|model| MemoryModel::from_u32(model.arg(1))) {
            Some(MemoryModel::Vulkan) => Scope::QueueFamily,
            _ => Scope::Device,
        };
        let (zero, word) = (self.constant(0), self.out.module.u32_type());
        let path = [
            self.buffer,
            zero,
            self.with_constant(Op::IAdd, base, offset),
        ];
        let ty = self.out.module.intern(Op::TypePointer, 0, &[STORAGE, word]);
        let pointer = self.out.emit(Op::AccessChain, ty, &path);
        [pointer, self.constant(scope as u32), zero]
    }

    fn atomic(&mut self, op: Op, base: Id, offset: u32, operands: &[Id]) -> Id {
        let place = self.place(base, offset);
        self.word(op, &[&place, operands].concat())
    }

    fn store(&mut self, base: Id, offset: u32, values: &[Id]) {
        for (offset, value) in (offset..).zip(values) {
            let args = [&self.place(base, offset)[..], &[*value]].concat();
            self.out.push(Op::AtomicStore, &args);
        }
    }

    /// Adds `amount` to a counter unless it has reached `limit`. Returns its earlier value.
    fn add_below(&mut self, base: Id, offset: u32, amount: u32, limit: u32) -> Id {
        let [zero, amount, limit] = [0, amount, limit].map(|value| self.constant(value));
        let seen = self.atomic(Op::AtomicLoad, base, offset, &[]);
        let has_room = self.test(Op::ULessThan, &[seen, limit]);
        let step = self.word(Op::Select, &[has_room, amount, zero]);
        self.atomic(Op::AtomicIAdd, base, offset, &[step])
    }
}
