//! Turns an entry point, with all that it calls, into [`Code`].

mod branches;
mod constants;
mod floats;
mod integers;
mod memory;
mod messages;
mod operations;
mod wide;

use crate::code::{BlockId, Code, Native, PlaceId, UNDEF, Value};
use crate::optimise::interpret;
use crate::places::{Place, Places};
use crate::roots::{LOST, NO_ROOT, Root, Roots};
use crate::source::Source;
use crate::{Result, reasons};
use gpu_kiln_ir::ops::{ABORT, SET_LOCATION};
use gpu_kiln_ir::{Id, Inst, Module};
use spirv::Op;
use std::collections::HashMap;

/// How deeply calls may nest.
const MAX_DEPTH: usize = 200;
/// The most instructions that an entry point may have once all its calls are inlined.
const MAX_INSTRUCTIONS: usize = 8_000_000;
/// A value of more bytes is kept in memory, and copied by a loop.
const MAX_SMALL_BYTES: u32 = 256;

/// The function through which gpu-kiln's copy of `core` sets bytes. The backend's own code sets them one by one.
const FILL_BYTES: &str = "core::ptr::write_bytes::fill_bytes";

/// Four bytes of a value.
#[derive(Clone, Copy)]
struct Word {
    bits: Value,
    tag: Value,
}

#[derive(Clone)]
enum Data {
    /// The value as it would be in memory. The last word is filled with zeros.
    Words(Vec<Word>),
    /// A pointer to a large value, which nothing changes.
    Large(Word),
}

pub(crate) struct Translator<'a> {
    module: &'a mut Module,
    source: &'a Source,
    code: Code,
    roots: Roots,
    places: Places,
    /// The tag of each variable and large constant of the module.
    tags: HashMap<Id, u32>,
    /// The calls that are being inlined, the innermost last.
    frames: Vec<Frame>,
    /// Whether the code is only to be run by [`Translator::evaluate`].
    is_evaluating: bool,
}

struct Frame {
    function: Id,
    caller: Option<PlaceId>,
    values: HashMap<Id, Data>,
    /// The block that is being translated.
    label: Id,
    /// The blocks that have been branched to.
    blocks: HashMap<Id, BlockId>,
    /// Each block that returns, with its value.
    returns: Vec<(BlockId, Data)>,
}

pub(crate) fn run(module: &mut Module, source: &Source, entry: Id) -> (Code, Roots, Places) {
    let mut it = Translator::new(module, source);
    if !matches!(it.inline(entry, Vec::new()), Ok(None)) {
        it.end_with(Op::Return);
    }
    (it.code, it.roots, it.places)
}

impl<'a> Translator<'a> {
    fn new(module: &'a mut Module, source: &'a Source) -> Self {
        Self {
            module,
            source,
            code: Code::new(),
            roots: Roots::new(),
            places: Places::default(),
            tags: HashMap::new(),
            frames: Vec::new(),
            is_evaluating: false,
        }
    }

    /// Adds the code of a call. Returns its result, unless it never returns.
    fn inline(&mut self, id: Id, args: Vec<Data>) -> Result<Option<Data>> {
        let function = self.source.functions.get(&id).ok_or(reasons::INSTRUCTION)?;
        if self.frames.iter().any(|it| it.function == id) {
            return self.evaluate(id, &args).map(Some).ok_or(reasons::RECURSION);
        } else if self.frames.len() > MAX_DEPTH || self.code.insts.len() > MAX_INSTRUCTIONS {
            return Err(reasons::TOO_LONG);
        }
        let (first, place) = (
            function.blocks.first().ok_or(reasons::INSTRUCTION)?,
            self.code.place,
        );
        self.frames.push(Frame {
            function: id,
            caller: (!self.frames.is_empty()).then_some(place),
            values: function.params.iter().map(|it| it.id).zip(args).collect(),
            label: first.label,
            blocks: [(first.label, self.code.current)].into(),
            returns: Vec::new(),
        });
        for index in branches::in_order(function) {
            let block = &function.blocks[index];
            if let Some(own) = self.frame().blocks.get(&block.label).copied() {
                self.code.current = own;
                self.frame().label = block.label;
                self.locate(&[]);
                let mut results = block.insts.iter().map(|inst| self.instruction(inst));
                if let Some(Err(reason)) = results.find(|it| *it != Ok(true)) {
                    self.code.refuse(reason, true);
                    self.end_with(Op::Return);
                }
            }
        }
        let returns = self.frames.pop().map(|it| it.returns).unwrap_or_default();
        self.code.place = place;
        Ok(self.join(returns))
    }

    /// The result of a recursive call whose arguments are constants, if that does not recurse again. A
    /// random number generator may call itself so to replace a seed of zero.
    fn evaluate(&mut self, id: Id, args: &[Data]) -> Option<Data> {
        let known = |word: &Word| {
            self.code
                .known(word.bits)
                .filter(|_| self.code.known(word.tag) == Some(NO_ROOT))
        };
        let known = |data: &Data| data.words().iter().map(known).collect::<Option<Vec<_>>>();
        let args = args
            .iter()
            .map(known)
            .collect::<Option<Vec<_>>>()
            .filter(|_| !self.is_evaluating)?;
        let mut inner = Translator::new(self.module, self.source);
        inner.is_evaluating = true;
        let args = Vec::from_iter(args.iter().map(|it| inner.constants(it)));
        let Data::Words(result) = inner.inline(id, args).ok()?? else {
            return None;
        };
        let end = inner.code.add_block(result.len() * 2);
        inner.code.jump(
            end,
            result.iter().flat_map(|it| [it.bits, it.tag]).collect(),
        );
        let result = interpret::run(&inner.code, &inner.roots)?;
        let numbers = result
            .as_chunks()
            .0
            .iter()
            .map(|&[bits, tag]| (tag <= LOST).then_some(bits));
        Some(self.constants(&numbers.collect::<Option<Vec<_>>>()?))
    }

    fn constants(&mut self, words: &[u32]) -> Data {
        let bits = Vec::from_iter(words.iter().map(|it| self.code.constant(*it)));
        self.numbers(bits)
    }

    /// Goes on where the `returns` of a function meet.
    fn join(&mut self, returns: Vec<(BlockId, Data)>) -> Option<Data> {
        let is_large = matches!(returns.first()?.1, Data::Large(_));
        let flat = |data: &Data| {
            data.words()
                .iter()
                .flat_map(|it| [it.bits, it.tag])
                .collect()
        };
        let all = self.code.join(
            returns
                .iter()
                .map(|(block, data)| (*block, flat(data)))
                .collect(),
        );
        let mut words = all
            .as_chunks()
            .0
            .iter()
            .map(|&[bits, tag]| Word { bits, tag });
        match is_large {
            true => words.next().map(Data::Large),
            false => Some(Data::Words(words.collect())),
        }
    }

    fn frame(&mut self) -> &mut Frame {
        let last = self.frames.len() - 1;
        &mut self.frames[last]
    }

    fn locate(&mut self, location: &[Id]) {
        let Frame {
            function, caller, ..
        } = *self.frame();
        let location = location.to_vec();
        self.code.place = self.places.add(Place {
            location,
            function,
            caller,
        });
    }

    /// Returns whether the block goes on after `inst`.
    fn instruction(&mut self, inst: &Inst) -> Result<bool> {
        let result = match inst.op {
            _ if inst.is_extended(self.source.private_set, SET_LOCATION) => {
                self.locate(inst.args_from(2));
                return Ok(true);
            }
            _ if self.source.is_debug(inst) => return Ok(true),
            Op::SelectionMerge | Op::LoopMerge | Op::Phi => return Ok(true),
            Op::Branch | Op::BranchConditional | Op::Switch => {
                self.branch(inst)?;
                return Ok(false);
            }
            Op::Return | Op::ReturnValue => {
                let result = match inst.args.first() {
                    Some(value) => self.operand(*value)?,
                    None => Data::Words(Vec::new()),
                };
                let block = self.code.current;
                self.frame().returns.push((block, result));
                return Ok(false);
            }
            Op::FunctionCall if !self.source.functions.contains_key(&inst.arg(0)) => {
                return Err(reasons::INDIRECT_CALL);
            }
            Op::FunctionCall => {
                let args = inst.args_from(1).iter().map(|id| self.data(*id));
                let args = args.collect::<Result<Vec<_>>>()?;
                let result = match (self.source.name(inst.arg(0)), &args[..]) {
                    (FILL_BYTES, [to, byte, count]) => {
                        self.fill(to.words()[0], byte.words()[0].bits, count.words()[0].bits);
                        Some(Data::Words(Vec::new()))
                    }
                    _ => self.inline(inst.arg(0), args)?,
                };
                let Some(result) = result else {
                    return Ok(false);
                };
                result
            }
            _ if inst.is_extended(self.source.private_set, ABORT) => {
                match self.abort_with_message(inst) {
                    Some(nothing) => nothing,
                    None => self.native(inst)?,
                }
            }
            _ => self.operation(inst)?,
        };
        if inst.id != 0 {
            self.frame().values.insert(inst.id, result);
        }
        Ok(true)
    }

    fn end_with(&mut self, op: Op) {
        let native = Native {
            op,
            ty: 0,
            operands: Vec::new(),
            parts: Vec::new(),
            is_pure: false,
            original: 0,
        };
        self.code.native(native, &[]);
    }

    /// The value `id` of the current function, or of the module.
    fn data(&mut self, id: Id) -> Result<Data> {
        match self.frame().values.get(&id) {
            Some(data) => Ok(data.clone()),
            None => self.global(id),
        }
    }

    /// The words of a small value. There is at least one.
    fn words(&mut self, id: Id) -> Result<Vec<Word>> {
        match self.data(id)? {
            Data::Words(words) if !words.is_empty() => Ok(words),
            _ => Err(reasons::INSTRUCTION),
        }
    }

    fn bits(&mut self, id: Id) -> Result<Vec<Value>> {
        Ok(self.words(id)?.iter().map(|it| it.bits).collect())
    }

    /// A word that is no pointer.
    fn number(&mut self, bits: Value) -> Word {
        let tag = self.code.constant(NO_ROOT);
        Word { bits, tag }
    }

    fn numbers(&mut self, bits: impl IntoIterator<Item = Value>) -> Data {
        Data::Words(bits.into_iter().map(|it| self.number(it)).collect())
    }

    /// A pointer to the start of a root.
    fn start_of(&mut self, tag: u32) -> Word {
        let (bits, tag) = (
            self.code.constant(crate::code::BASE),
            self.code.constant(tag),
        );
        Word { bits, tag }
    }

    /// A pointer to new memory of `size` bytes.
    fn local(&mut self, size: u32) -> Word {
        let tag = self.roots.add(Root::Local(size));
        self.code.push(crate::code::Op::Clear(tag), &[]);
        self.start_of(tag)
    }

    fn undefined(&mut self, ty: Id) -> Data {
        self.filled(
            ty,
            Word {
                bits: UNDEF,
                tag: UNDEF,
            },
        )
    }

    /// A value of the type `ty` that is an error to use.
    fn refused(&mut self, ty: Id, reason: &str) -> Data {
        let tag = self.roots.add(Root::Refused(reason.into()));
        let pointer = self.start_of(tag);
        if self.source.layouts.size(ty) > MAX_SMALL_BYTES {
            return Data::Large(pointer);
        }
        let bits = self.code.refuse(reason, false);
        self.filled(ty, Word { bits, ..pointer })
    }

    fn filled(&mut self, ty: Id, word: Word) -> Data {
        match self.source.layouts.size(ty) {
            size if size > MAX_SMALL_BYTES => Data::Large(self.local(size)),
            size => Data::Words(vec![word; size.div_ceil(4) as usize]),
        }
    }
}

impl Data {
    /// Its words, or the pointer to them.
    fn words(&self) -> &[Word] {
        match self {
            Self::Words(words) => words,
            Self::Large(pointer) => std::slice::from_ref(pointer),
        }
    }
}
