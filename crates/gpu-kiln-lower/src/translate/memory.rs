//! Loads, stores and copies, and the parts of a value.

use super::{Data, MAX_SMALL_BYTES, Translator, Word};
use crate::code::Binary::{Add, And, Mul, Sub, ULess, UShr};
use crate::code::{Op, UNDEF, Value};
use crate::source::layout::Shape;
use crate::{Result, reasons};
use gpu_kiln_ir::{Id, Inst};

/// The offset and length of each word's share of `size` bytes.
fn pieces(size: u32) -> impl Iterator<Item = (u32, u32)> {
    (0..size).step_by(4).map(move |at| (at, (size - at).min(4)))
}

impl Translator<'_> {
    pub(super) fn pointer(&mut self, id: Id) -> Result<Word> {
        Ok(self.words(id)?[0])
    }

    pub(super) fn moved(&mut self, pointer: Word, bytes: u32) -> Word {
        let bits = self.code.offset(pointer.bits, bytes);
        Word { bits, ..pointer }
    }

    pub(super) fn step(
        &mut self,
        pointer: Word,
        count: Value,
        stride: u32,
        is_signed: bool,
    ) -> Word {
        let bytes = self.code.push(Op::Scale { stride, is_signed }, &[count]);
        let bits = self.code.offset(pointer.bits, bytes);
        Word { bits, ..pointer }
    }

    pub(super) fn access_chain(&mut self, inst: &Inst) -> Result<Data> {
        let Some(chain) = self.source.chains.get(&inst.id) else {
            return Ok(self.refused(inst.ty, reasons::UNKNOWN_STRIDE));
        };
        let mut pointer = self.pointer(inst.arg(0))?;
        for (index, stride) in &chain.steps {
            let shape = self.source.layouts.shape(self.source.type_of(*index));
            let (count, is_signed) = (
                self.bits(*index)?[0],
                matches!(
                    shape,
                    Shape::Integer {
                        is_signed: true,
                        ..
                    }
                ),
            );
            pointer = self.step(pointer, count, *stride, is_signed);
        }
        Ok(Data::Words(vec![self.moved(pointer, chain.bytes)]))
    }

    pub(super) fn load(&mut self, pointer: Word, ty: Id) -> Data {
        let layouts = &self.source.layouts;
        let Word { tag, bits } = pointer;
        match layouts.shape(ty) {
            Shape::Handle => {
                let handle = self.code.push(Op::LoadHandle(ty), &[tag, bits]);
                self.numbers([handle])
            }
            Shape::Bool => {
                let byte = self.code.push(Op::Load(1), &[tag, bits]);
                let value = self.code.is_not_zero(byte);
                self.numbers([value])
            }
            _ => self.read(pointer, layouts.size(ty)),
        }
    }

    pub(super) fn read(&mut self, pointer: Word, size: u32) -> Data {
        if size > MAX_SMALL_BYTES {
            let copy = self.local(size);
            self.write(copy, &Data::Large(pointer), size);
            return Data::Large(copy);
        }
        let word = |(at, bytes)| {
            let Word { bits, tag } = self.moved(pointer, at);
            Word {
                bits: self.code.push(Op::Load(bytes), &[tag, bits]),
                tag: match bytes {
                    4 => self.code.push(Op::LoadTag, &[tag, bits]),
                    _ => UNDEF,
                },
            }
        };
        Data::Words(pieces(size).map(word).collect())
    }

    pub(super) fn write(&mut self, pointer: Word, data: &Data, size: u32) {
        match data {
            Data::Large(source) => {
                let (words, whole) = (self.code.constant(size / 4), size / 4 * 4);
                self.copy_in_loop(pointer, *source, words, 4, None);
                let (to, from) = (self.moved(pointer, whole), self.moved(*source, whole));
                let rest = self.read(from, size % 4);
                self.write(to, &rest, size % 4);
            }
            Data::Words(words) => {
                for ((at, bytes), word) in pieces(size).zip(words) {
                    let Word { bits, tag } = self.moved(pointer, at);
                    self.code.push(Op::Store(bytes), &[tag, bits, word.bits]);
                    if bytes == 4 {
                        self.code
                            .push(Op::StoreTag, &[tag, bits, word.tag, word.bits]);
                    }
                }
            }
        }
    }

    /// Copies `size` bytes. The two places may overlap, since the backend has one instruction for both cases.
    pub(super) fn copy(&mut self, to: Word, from: Word, size: Value) {
        if let Some(size @ ..=MAX_SMALL_BYTES) = self.code.known(size) {
            let data = self.read(from, size);
            return self.write(to, &data, size);
        }
        let shift = self.code.insts[size].bits.trailing_zeros().min(2);
        let count = self.code.binary(UShr, size, shift);
        let is_later = self.code.binary(ULess, from.bits, to.bits);
        let overlaps = self.code.push(Op::SameRoot, &[from.tag, to.tag]);
        let is_backwards = self.code.binary(And, is_later, overlaps);
        self.copy_in_loop(to, from, count, 1 << shift, Some(is_backwards));
    }

    fn copy_in_loop(
        &mut self,
        to: Word,
        from: Word,
        count: Value,
        unit: u32,
        is_backwards: Option<Value>,
    ) {
        self.repeat(count, |it, done, left| {
            let index =
                is_backwards.map_or(done, |backwards| it.code.select(backwards, left, done));
            let [to, from] = [to, from].map(|pointer| it.step(pointer, index, unit, false));
            let [bits, tag] =
                [Op::Load(unit), Op::LoadTag].map(|op| it.code.push(op, &[from.tag, from.bits]));
            let tag = it.tag_of_piece(tag, unit == 4);
            it.code.push(Op::Store(unit), &[to.tag, to.bits, bits]);
            it.code.push(Op::StoreTag, &[to.tag, to.bits, tag, bits]);
        });
    }

    /// Sets `size` bytes to `byte`.
    pub(super) fn fill(&mut self, to: Word, byte: Value, size: Value) {
        let word = self.code.binary(Mul, byte, 0x0101_0101_u32);
        let data = self.numbers(vec![word; MAX_SMALL_BYTES as usize / 4]);
        if let Some(size @ ..=MAX_SMALL_BYTES) = self.code.known(size) {
            return self.write(to, &data, size);
        }
        let shift = self.code.insts[size].bits.trailing_zeros().min(2);
        let count = self.code.binary(UShr, size, shift);
        self.repeat(count, |it, done, _| {
            let place = it.step(to, done, 1 << shift, false);
            it.write(place, &data, 1 << shift);
        });
    }

    /// Adds a loop of `count` rounds. `body` gets the numbers of the rounds before and after its own.
    fn repeat(&mut self, count: Value, body: impl FnOnce(&mut Self, Value, Value)) {
        let (header, zero) = (self.code.add_block(1), self.code.constant(0));
        self.code.jump(header, vec![zero]);
        let done = self.code.enter(header)[0];
        let goes_on = self.code.binary(ULess, done, count);
        let after = self.code.enter_if(goes_on);
        let next = self.code.binary(Add, done, 1_u32);
        let left = self.code.binary(Sub, count, next);
        body(self, done, left);
        self.code.jump(header, vec![next]);
        self.code.enter(after);
    }

    /// A pointer that is cut in pieces is no longer followed.
    fn tag_of_piece(&mut self, tag: Value, is_whole: bool) -> Value {
        if is_whole {
            tag
        } else {
            self.code.push(Op::Mixed, &[tag, tag])
        }
    }

    /// The offset and type of the part of `ty` that a `path` of literal indices leads to.
    pub(super) fn follow(&self, ty: Id, path: &[u32]) -> Result<(u32, Id)> {
        path.iter().try_fold((0_u32, ty), |(offset, ty), index| {
            let (more, part) = self
                .source
                .layouts
                .part(ty, *index)
                .ok_or(reasons::INSTRUCTION)?;
            Ok((offset.saturating_add(more), part))
        })
    }

    /// The value of the type `ty` at `offset` in `whole`.
    pub(super) fn extract(&mut self, whole: &Data, offset: u32, ty: Id) -> Data {
        let size = self.source.layouts.size(ty);
        let words = match whole {
            Data::Large(pointer) => {
                let part = self.moved(*pointer, offset);
                return match size > MAX_SMALL_BYTES {
                    true => Data::Large(part),
                    false => self.load(part, ty),
                };
            }
            Data::Words(_) if size > MAX_SMALL_BYTES => {
                let copy = self.local(size);
                self.write(copy, whole, size);
                return Data::Large(copy);
            }
            Data::Words(words) => words,
        };
        let bits = Vec::from_iter(words.iter().map(|it| it.bits));
        let is_bool = *self.source.layouts.shape(ty) == Shape::Bool;
        let word = |(at, bytes): (u32, u32)| {
            let value = self.code.extract(&bits, offset + at, bytes);
            let own = words.get((offset + at) as usize / 4).filter(|_| bytes == 4);
            Word {
                bits: if is_bool {
                    self.code.is_not_zero(value)
                } else {
                    value
                },
                tag: own.map_or(UNDEF, |it| {
                    self.tag_of_piece(it.tag, offset.is_multiple_of(4))
                }),
            }
        };
        Data::Words(pieces(size).map(word).collect())
    }

    /// Puts the `size` bytes of `part` at `offset` in `whole`, which nothing else may see.
    pub(super) fn insert(&mut self, whole: &mut Data, offset: u32, size: u32, part: &Data) {
        match whole {
            Data::Large(pointer) => {
                let place = self.moved(*pointer, offset);
                self.write(place, part, size);
            }
            Data::Words(words) => {
                let mut bits = Vec::from_iter(words.iter().map(|it| it.bits));
                for ((at, bytes), word) in pieces(size).zip(part.words()) {
                    self.code.insert(&mut bits, offset + at, bytes, word.bits);
                    if let Some(own) = words
                        .get_mut((offset + at) as usize / 4)
                        .filter(|_| bytes == 4)
                    {
                        own.tag = self.tag_of_piece(word.tag, offset.is_multiple_of(4));
                    }
                }
                words
                    .iter_mut()
                    .zip(bits)
                    .for_each(|(word, bits)| word.bits = bits);
            }
        }
    }
}
