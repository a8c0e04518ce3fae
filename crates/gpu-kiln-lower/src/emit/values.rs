//! Turns words into SPIR-V values of any type, and back.

use super::{Emitter, Typed};
use crate::code::{Code, Op, UNDEF, Value, mask};
use crate::optimise::graph::Graph;
use crate::source::Source;
use crate::source::layout::Shape;
use crate::{Result, reasons};
use gpu_kiln_ir::Id;
use spirv::{Capability, Op as Spirv};

const F32: Shape = Shape::Float { bits: 32 };

/// Which values are floats on every path, or constants that are ordinary floats.
pub(super) fn floats(code: &Code, graph: &Graph, source: &Source) -> Vec<bool> {
    let (sources, layouts) = (crate::optimise::sources(code, graph), &source.layouts);
    let inputs = |value: Value| match code.insts[value].op {
        Op::Select => &code.insts[value].args[1..],
        _ => &sources[value][..],
    };
    let mut users = vec![Vec::new(); code.insts.len()];
    (0..users.len()).for_each(|value| inputs(value).iter().for_each(|it| users[*it].push(value)));
    let kind = |value: Value| match code.insts[value].op {
        Op::Part(index, _) => match &code.insts[code.insts[value].args[0]].op {
            Op::Native(native) => Some(
                layouts
                    .leaves_in(native.ty, index as u32)
                    .iter()
                    .any(|it| *layouts.shape(it.ty) == F32),
            ),
            _ => Some(false),
        },
        Op::Const(bits) => (bits != 0 && !f32::from_bits(bits).is_normal()).then_some(false),
        Op::Undef | Op::Param | Op::Select => None,
        _ => Some(false),
    };
    let kinds = Vec::from_iter(
        (0..users.len()).map(|it| (!users[it].is_empty()).then(|| kind(it)).flatten()),
    );
    let mut is_float = vec![false; users.len()];
    for own in [true, false] {
        let starts = (0..users.len()).filter(|it| kinds[*it] == Some(own));
        gpu_kiln_ir::reachable(starts, |it| users[it].iter().copied())
            .for_each(|it| is_float[it] = own);
    }
    is_float
}

impl Emitter<'_> {
    /// The type in which to keep a value, where there is a choice.
    pub(super) fn preferred_type(&self, value: Value) -> Id {
        match self.code.insts[value].bits {
            ..=1 => self.boolean,
            _ if self.is_float[value] => self.float,
            _ => self.word,
        }
    }

    fn shape(&self, ty: Id) -> &Shape {
        self.source.layouts.shape(ty)
    }

    /// A word as a scalar of at most 32 bits, or as the handle that it stands for.
    pub(super) fn scalar(&mut self, value: Value, ty: Id) -> Result<Id> {
        match (self.code.known(value), self.values[value]) {
            (Some(_), _) if *self.shape(ty) == Shape::Handle => Err(reasons::CHOSEN_HANDLE),
            (Some(bits), _) => Ok(self.constant(ty, bits.into())),
            (None, Some((id, own))) if own == ty => Ok(id),
            (None, Some(typed)) => {
                let word = self.as_word(typed)?;
                self.of_word(word, ty)
            }
            (None, None) => Err(reasons::INSTRUCTION),
        }
    }

    fn constant(&mut self, ty: Id, bits: u64) -> Id {
        let words = match *self.shape(ty) {
            Shape::Bool => {
                let op = [Spirv::ConstantFalse, Spirv::ConstantTrue][usize::from(bits != 0)];
                return self.out.module.intern(op, ty, &[]);
            }
            Shape::Integer { bits: 64, .. } | Shape::Float { bits: 64 } => {
                vec![bits as u32, (bits >> 32) as u32]
            }
            // SPIR-V extends the sign of a narrow literal.
            Shape::Integer {
                bits: width @ ..32,
                is_signed: true,
            } => {
                vec![((bits as i32) << (32 - width) >> (32 - width)).cast_unsigned()]
            }
            _ => vec![bits as u32 & mask(self.source.layouts.size(ty) * 8)],
        };
        self.out.module.intern(Spirv::Constant, ty, &words)
    }

    fn unsigned(&mut self, bits: u32) -> Id {
        self.out.module.intern(Spirv::TypeInt, 0, &[bits, 0])
    }

    /// The same bits as another type.
    fn cast(&mut self, (id, own): Typed, ty: Id) -> Id {
        if own == ty {
            id
        } else {
            self.out.emit(Spirv::Bitcast, ty, &[id])
        }
    }

    fn as_word(&mut self, (id, ty): Typed) -> Result<Id> {
        let word = self.word;
        Ok(match *self.shape(ty) {
            Shape::Bool => {
                let args = [id, self.constant(word, 1), self.constant(word, 0)];
                self.out.emit(Spirv::Select, word, &args)
            }
            Shape::Integer { bits: 32, .. } | F32 => self.cast((id, ty), word),
            Shape::Integer { bits, .. } | Shape::Float { bits } => {
                let narrow = self.unsigned(bits);
                let narrow = self.cast((id, ty), narrow);
                self.out.emit(Spirv::UConvert, word, &[narrow])
            }
            _ => return Err(reasons::CHOSEN_HANDLE),
        })
    }

    fn of_word(&mut self, id: Id, ty: Id) -> Result<Id> {
        Ok(match *self.shape(ty) {
            Shape::Bool => {
                let zero = self.constant(self.word, 0);
                self.out.emit(Spirv::INotEqual, ty, &[id, zero])
            }
            Shape::Integer { bits: 32, .. } | F32 => self.cast((id, self.word), ty),
            Shape::Integer { bits, .. } | Shape::Float { bits } => {
                let narrow = self.unsigned(bits);
                let narrow = (self.out.emit(Spirv::UConvert, narrow, &[id]), narrow);
                self.cast(narrow, ty)
            }
            _ => return Err(reasons::CHOSEN_HANDLE),
        })
    }

    fn with_constant(&mut self, op: Spirv, (id, ty): Typed, constant: u32) -> Id {
        let constant = self.out.module.u32_constant(constant);
        self.out.emit(op, ty, &[id, constant])
    }

    /// The value of the type `ty` that has these `words`.
    pub(super) fn compose(&mut self, ty: Id, words: &[Value]) -> Result<Id> {
        let whole = self.code.insts[*words.first().ok_or(reasons::INSTRUCTION)?]
            .args
            .first()
            .copied()
            .unwrap_or(UNDEF);
        let is_part = |(index, word): (usize, &Value)| {
            let inst = &self.code.insts[*word];
            matches!(inst.op, Op::Part(own, _) if own == index) && inst.args == [whole]
        };
        match self.values[whole] {
            Some((id, own)) if own == ty && words.iter().enumerate().all(is_part) => Ok(id),
            _ => self.part(ty, words, 0),
        }
    }

    /// The value of the type `ty` at `offset` in the `words`.
    fn part(&mut self, ty: Id, words: &[Value], offset: u32) -> Result<Id> {
        let layouts = &self.source.layouts;
        if let Some(count) = layouts.count(ty) {
            let parts = (0..count).filter_map(|index| layouts.part(ty, index));
            let parts = parts
                .map(|(start, ty)| self.part(ty, words, offset + start))
                .collect::<Result<Vec<_>>>()?;
            return Ok(
                match parts.iter().all(|it| self.out.module.global(*it).is_some()) {
                    true => self.out.module.intern(Spirv::ConstantComposite, ty, &parts),
                    false => self.out.emit(Spirv::CompositeConstruct, ty, &parts),
                },
            );
        }
        let word = |index: u32| {
            words
                .get((offset / 4 + index) as usize)
                .copied()
                .unwrap_or(UNDEF)
        };
        match layouts.size(ty) {
            8 => self.of_halves(ty, [word(0), word(1)]),
            4 => self.scalar(word(0), ty),
            size @ ..4
                if self.code.insts[word(0)].bits <= mask(size * 8) && offset.is_multiple_of(4) =>
            {
                self.scalar(word(0), ty)
            }
            size @ ..4 => {
                let whole = (self.scalar(word(0), self.word)?, self.word);
                let low = (
                    self.with_constant(Spirv::ShiftRightLogical, whole, offset % 4 * 8),
                    self.word,
                );
                let own = self.with_constant(Spirv::BitwiseAnd, low, mask(size * 8));
                self.of_word(own, ty)
            }
            _ => Err(reasons::WIDE_INTEGER),
        }
    }

    fn of_halves(&mut self, ty: Id, halves: [Value; 2]) -> Result<Id> {
        if let [Some(low), Some(high)] = halves.map(|it| self.code.known(it)) {
            return Ok(self.constant(ty, u64::from(high) << 32 | u64::from(low)));
        }
        let halves = [
            self.scalar(halves[0], self.word)?,
            self.scalar(halves[1], self.word)?,
        ];
        let both = if self.source.has(Capability::Int64) {
            let long = self.unsigned(64);
            let [low, high] = halves.map(|it| self.out.emit(Spirv::UConvert, long, &[it]));
            let high = self.with_constant(Spirv::ShiftLeftLogical, (high, long), 32);
            (self.out.emit(Spirv::BitwiseOr, long, &[low, high]), long)
        } else {
            let pair = self
                .out
                .module
                .intern(Spirv::TypeVector, 0, &[self.word, 2]);
            (
                self.out.emit(Spirv::CompositeConstruct, pair, &halves),
                pair,
            )
        };
        Ok(self.cast(both, ty))
    }

    fn half_of(&mut self, whole: Typed, index: u32) -> Id {
        if !self.source.has(Capability::Int64) {
            let pair = self
                .out
                .module
                .intern(Spirv::TypeVector, 0, &[self.word, 2]);
            let pair = self.cast(whole, pair);
            return self
                .out
                .emit(Spirv::CompositeExtract, self.word, &[pair, index]);
        }
        let long = self.unsigned(64);
        let both = (self.cast(whole, long), long);
        let low = self.with_constant(Spirv::ShiftRightLogical, both, index * 32);
        self.out.emit(Spirv::UConvert, self.word, &[low])
    }

    /// The word with this `index` in a value. It keeps the type of a scalar that fills it.
    pub(super) fn word_of(&mut self, (id, ty): Typed, index: usize) -> Result<Typed> {
        let (layouts, word) = (&self.source.layouts, self.word);
        let (leaves, mut result) = (layouts.leaves_in(ty, index as u32), None);
        for leaf in &leaves {
            let own = match leaf.path.is_empty() {
                true => id,
                false => self.out.emit(
                    Spirv::CompositeExtract,
                    leaf.ty,
                    &[&[id], &leaf.path[..]].concat(),
                ),
            };
            match layouts.size(leaf.ty) {
                8 => {
                    return Ok((
                        self.half_of((own, leaf.ty), index as u32 - leaf.offset / 4),
                        word,
                    ));
                }
                ..=4 if leaves.len() == 1 && leaf.offset.is_multiple_of(4) => {
                    return Ok((own, leaf.ty));
                }
                ..4 => {}
                _ => return Err(reasons::WIDE_INTEGER),
            }
            let own = (self.as_word((own, leaf.ty))?, word);
            let own = self.with_constant(Spirv::ShiftLeftLogical, own, leaf.offset % 4 * 8);
            result = Some(result.map_or(own, |rest| {
                self.out.emit(Spirv::BitwiseOr, word, &[rest, own])
            }));
        }
        Ok((result.unwrap_or_else(|| self.constant(word, 0)), word))
    }
}
