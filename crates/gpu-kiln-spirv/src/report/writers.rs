//! The report buffer, and the functions that write a record to it.
//!
//! They use only relaxed atomics on one array, wait for nothing, and have no barrier. So they may be
//! called in any control flow, and naga can translate them.

use crate::edit::{Block, Editor, Function, Id, Inst};
use crate::module::{Section, string_words};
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
    pub(super) fn buffer(&mut self, editor: &mut Editor, slot: (u32, u32)) -> Id {
        *(self.buffers.entry(slot)).or_insert_with(|| declare_buffer(editor, slot))
    }

    /// Appends a call that records `words`: a site's id, an invocation's x, y and z, and the values.
    pub(super) fn call(
        &mut self,
        editor: &mut Editor,
        out: &mut Vec<Inst>,
        buffer: Id,
        is_panic: bool,
        mut words: Vec<Id>,
    ) {
        if is_panic {
            words.truncate(4 + SLOT_VALUES as usize);
        }
        let known = self.functions.entry((buffer, is_panic, words.len()));
        let function = *known.or_insert_with(|| {
            let body = if is_panic { record_panic } else { record_print };
            define(editor, buffer, words.len(), body)
        });
        words.insert(0, function);
        let void = editor.intern(Op::TypeVoid, 0, &[]);
        editor.emit(out, Op::FunctionCall, void, &words);
    }
}

fn declare_buffer(editor: &mut Editor, (set, binding): (u32, u32)) -> Id {
    let extension = Inst::new(
        Op::Extension,
        &string_words("SPV_KHR_storage_buffer_storage_class"),
    );
    if editor.version() < (1, 3) && !editor.section(Section::Extensions).contains(&extension) {
        editor.push(Section::Extensions, extension);
    }
    let word = editor.u32_type();
    let array = editor.add_global(Op::TypeRuntimeArray, 0, &[word]);
    let block = editor.add_global(Op::TypeStruct, 0, &[array]);
    let pointer = editor.add_global(Op::TypePointer, 0, &[STORAGE, block]);
    let variable = editor.add_global(Op::Variable, pointer, &[STORAGE]);
    for (op, args) in [
        (
            Op::Decorate,
            &[array, Decoration::ArrayStride as u32, 4][..],
        ),
        (Op::Decorate, &[block, Decoration::Block as u32]),
        (
            Op::MemberDecorate,
            &[block, 0, Decoration::Offset as u32, 0],
        ),
        (
            Op::Decorate,
            &[variable, Decoration::DescriptorSet as u32, set],
        ),
        (
            Op::Decorate,
            &[variable, Decoration::Binding as u32, binding],
        ),
    ] {
        editor.push(Section::Decorations, Inst::new(op, args));
    }
    let name = [vec![variable], string_words(BINDING_NAME)].concat();
    editor.push(Section::Names, Inst::new(Op::Name, &name));
    variable
}

/// Finds or claims the site's slot by linear probing, and counts the panic there. The first to be
/// counted also writes its invocation and values.
fn record_panic(code: &mut Body<'_>, parameters: &[Id]) {
    let (id, payload) = (parameters[0], &parameters[1..]);
    let [zero, one] = [0, 1].map(|value| code.constant(value));
    let [header, probe, step, done, next] = std::array::from_fn(|_| code.editor.new_id());

    let entry = code.label;
    code.end(Op::Branch, &[header], header);
    let attempt = code.word(Op::Phi, &[zero, entry, next, step]);
    code.insts.push(Inst::new(Op::LoopMerge, &[done, step, 0]));
    code.end(Op::Branch, &[probe], probe);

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
    code.end(Op::BranchConditional, &[stops, done, step], step);

    let word = code.editor.u32_type();
    (code.insts).push(Inst::with_result(Op::IAdd, word, next, &[attempt, one]));
    code.end(Op::Branch, &[header], done);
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

/// Adds a function of `parameters` words that returns nothing.
fn define(
    editor: &mut Editor,
    buffer: Id,
    parameters: usize,
    body: fn(&mut Body<'_>, &[Id]),
) -> Id {
    let (void, word) = (editor.intern(Op::TypeVoid, 0, &[]), editor.u32_type());
    let signature = [vec![void], vec![word; parameters]].concat();
    let signature = editor.intern(Op::TypeFunction, 0, &signature);
    let (id, mut params) = (editor.new_id(), Vec::new());
    let parameter = |_| editor.emit(&mut params, Op::FunctionParameter, word, &[]);
    let parameters: Vec<Id> = (0..parameters).map(parameter).collect();
    let mut code = Body {
        label: editor.new_id(),
        editor,
        buffer,
        blocks: Vec::new(),
        insts: Vec::new(),
    };
    body(&mut code, &parameters);
    code.end(Op::Return, &[], 0);
    let (def, blocks) = (
        Inst::with_result(Op::Function, void, id, &[0, signature]),
        code.blocks,
    );
    editor.functions.push(Function {
        def,
        params,
        blocks,
    });
    id
}

/// A function that is being written. A place in the buffer is a computed `base` plus a fixed `offset`.
struct Body<'a> {
    editor: &'a mut Editor,
    buffer: Id,
    blocks: Vec<Block>,
    /// The open block.
    label: Id,
    insts: Vec<Inst>,
}

impl Body<'_> {
    fn constant(&mut self, value: u32) -> Id {
        self.editor.u32_constant(value)
    }

    fn word(&mut self, op: Op, args: &[u32]) -> Id {
        let ty = self.editor.u32_type();
        self.editor.emit(&mut self.insts, op, ty, args)
    }

    fn with_constant(&mut self, op: Op, value: Id, constant: u32) -> Id {
        let constant = self.constant(constant);
        self.word(op, &[value, constant])
    }

    fn test(&mut self, op: Op, args: &[Id]) -> Id {
        let ty = self.editor.bool_type();
        self.editor.emit(&mut self.insts, op, ty, args)
    }

    /// Ends the open block with a terminator, and opens `next`.
    fn end(&mut self, op: Op, args: &[u32], next: Id) {
        self.insts.push(Inst::new(op, args));
        self.blocks.push(Block {
            label: std::mem::replace(&mut self.label, next),
            insts: std::mem::take(&mut self.insts),
        });
    }

    fn branch(&mut self, condition: Id, then: impl Fn(&mut Self), otherwise: impl Fn(&mut Self)) {
        let [yes, no, merge] = std::array::from_fn(|_| self.editor.new_id());
        self.insts.push(Inst::new(Op::SelectionMerge, &[merge, 0]));
        self.end(Op::BranchConditional, &[condition, yes, no], yes);
        then(self);
        self.end(Op::Branch, &[merge], no);
        otherwise(self);
        self.end(Op::Branch, &[merge], merge);
    }

    /// The pointer, scope and semantics with which the operands of each atomic instruction start.
    fn place(&mut self, base: Id, offset: u32) -> [Id; 3] {
        let model = self.editor.section(Section::MemoryModel).first();
        // Under Vulkan's memory model, the device scope would need a capability.
        let scope = match model.and_then(|model| MemoryModel::from_u32(model.arg(1))) {
            Some(MemoryModel::Vulkan) => Scope::QueueFamily,
            _ => Scope::Device,
        };
        let (zero, word) = (self.constant(0), self.editor.u32_type());
        let path = [
            self.buffer,
            zero,
            self.with_constant(Op::IAdd, base, offset),
        ];
        let ty = self.editor.intern(Op::TypePointer, 0, &[STORAGE, word]);
        let pointer = (self.editor).emit(&mut self.insts, Op::AccessChain, ty, &path);
        [pointer, self.constant(scope as u32), zero]
    }

    fn atomic(&mut self, op: Op, base: Id, offset: u32, operands: &[Id]) -> Id {
        let place = self.place(base, offset);
        self.word(op, &[&place, operands].concat())
    }

    fn store(&mut self, base: Id, offset: u32, values: &[Id]) {
        for (offset, value) in (offset..).zip(values) {
            let args = [&self.place(base, offset)[..], &[*value]].concat();
            self.insts.push(Inst::new(Op::AtomicStore, &args));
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
