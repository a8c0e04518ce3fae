//! Chooses how each instruction in a block is translated.

use super::{Data, MAX_SMALL_BYTES, Translator, Word};
use crate::code::{self, Binary, Native, Operand, Value};
use crate::roots::Root;
use crate::source::layout::Shape;
use crate::{Result, reasons};
use gpu_kiln_ir::ops::MATH_SET;
use gpu_kiln_ir::{Id, Inst};
use spirv::Op;

/// The mark of the `OpUndef` that stands for the flag of `overflowing_mul`.
pub(super) const PRODUCT_FLAG: &str = "checked mul is not supported yet";

/// How the marks start that lowering makes untrue.
const LOWERED: [&str; 9] = [
    "cannot offset a pointer",
    "cannot cast between pointer",
    "cannot convert ",
    "cannot check pointers",
    // rust-gpu 0.10 has these for the same.
    "OpPtrEqual without",
    "OpPtrNotEqual without",
    "cannot memcpy",
    "indirect calls",
    "saturating_",
];

impl Translator<'_> {
    /// The result of an instruction that neither branches nor calls.
    pub(super) fn operation(&mut self, inst: &Inst) -> Result<Data> {
        let source = self.source;
        let (layouts, mark) = (&source.layouts, source.mark(inst.id));
        if !mark.is_empty() && !LOWERED.iter().any(|it| mark.starts_with(it)) {
            return Ok(self.refused(inst.ty, mark));
        }
        let size_of = |value: Id| layouts.size(source.type_of(value));
        let nothing = Data::Words(Vec::new());
        Ok(match (inst.op, &inst.args[..]) {
            (Op::Variable, _) => self.variable(inst)?,
            (Op::Undef, _) => self.undefined(inst.ty),
            (Op::Load, &[pointer]) => {
                let pointer = self.pointer(pointer)?;
                self.load(pointer, inst.ty)
            }
            (Op::Store, &[pointer, value]) => {
                let (pointer, data) = (self.pointer(pointer)?, self.operand(value)?);
                self.write(pointer, &data, size_of(value));
                nothing
            }
            (Op::CopyMemory | Op::CopyMemorySized, &[to, from, ref size @ ..]) => {
                let size = match (inst.op, size) {
                    (Op::CopyMemory, []) => self.code.constant(layouts.size(source.pointee(to))),
                    (Op::CopyMemorySized, &[size]) => self.bits(size)?[0],
                    _ => return Err(reasons::INSTRUCTION),
                };
                let (to, from) = (self.pointer(to)?, self.pointer(from)?);
                self.copy(to, from, size);
                nothing
            }
            (Op::AccessChain | Op::InBoundsAccessChain, _)
            | (Op::PtrAccessChain | Op::InBoundsPtrAccessChain, _) => self.access_chain(inst)?,
            (Op::CopyObject | Op::Bitcast | Op::ConvertPtrToU | Op::ConvertUToPtr, &[value]) => {
                let data = self.operand(value)?;
                self.extract(&data, 0, inst.ty)
            }
            (Op::CompositeExtract, &[whole, ref path @ ..]) => {
                let ((offset, _), whole) =
                    (self.follow(source.type_of(whole), path)?, self.data(whole)?);
                self.extract(&whole, offset, inst.ty)
            }
            (Op::CompositeInsert, &[part, whole, ref path @ ..]) => {
                let (offset, _) = self.follow(inst.ty, path)?;
                let mut whole = match self.data(whole)? {
                    Data::Large(pointer) => self.read(pointer, layouts.size(inst.ty)),
                    words => words,
                };
                let data = self.operand(part)?;
                self.insert(&mut whole, offset, size_of(part), &data);
                whole
            }
            (Op::CompositeConstruct, parts)
                if layouts.count(inst.ty) == Some(parts.len() as u32) =>
            {
                let mut whole = self.undefined(inst.ty);
                for (index, part) in (0..).zip(parts) {
                    let ((offset, _), data) =
                        (self.follow(inst.ty, &[index])?, self.operand(*part)?);
                    self.insert(&mut whole, offset, size_of(*part), &data);
                }
                whole
            }
            (Op::Select, &[condition, a, b]) if !layouts.is_vector(source.type_of(condition)) => {
                let (condition, a, b) = (self.bits(condition)?[0], self.data(a)?, self.data(b)?);
                let choose = |(a, b): (&Word, &Word)| Word {
                    bits: self.code.select(condition, a.bits, b.bits),
                    tag: self.code.select(condition, a.tag, b.tag),
                };
                match Vec::from_iter(a.words().iter().zip(b.words()).map(choose)) {
                    words if matches!(a, Data::Large(_)) => Data::Large(words[0]),
                    words => Data::Words(words),
                }
            }
            (Op::PtrEqual | Op::PtrNotEqual, &[a, b]) => {
                let (a, b) = (self.pointer(a)?, self.pointer(b)?);
                let equal = self.same_pointer(a, b);
                let result =
                    self.code
                        .binary(Binary::Xor, equal, u32::from(inst.op == Op::PtrNotEqual));
                self.numbers([result])
            }
            _ => match self.on_integers(inst)? {
                Some(result) => result,
                None => self.native(inst)?,
            },
        })
    }

    /// A value that is stored, returned or put into another. That is where the backend leaves a result undefined
    /// which the function's name and parameters give.
    pub(super) fn operand(&mut self, id: Id) -> Result<Data> {
        let is_missing =
            !self.source.mark(id).is_empty() && self.module.global_of(Op::Undef, id).is_some();
        let function = self.frame().function;
        let (name, params) = (
            self.source.name(function),
            &self.source.functions[&function].params,
        );
        let result = match &params[..] {
            [a, b]
                if is_missing
                    && name.ends_with(">::overflowing_mul")
                    && self.source.mark(id) == PRODUCT_FLAG =>
            {
                let (a, b) = (self.integer(a.id)?, self.integer(b.id)?);
                vec![self.product_overflows(&a, &b)]
            }
            [a, b] if is_missing && name.ends_with("num_traits::float::Float>::hypot") => {
                self.hypot(a.ty, [a.id, b.id])?
            }
            _ => return self.data(id),
        };
        Ok(self.numbers(result))
    }

    fn variable(&mut self, inst: &Inst) -> Result<Data> {
        let (layouts, ty) = (&self.source.layouts, self.source.pointee(inst.id));
        let pointer = match self.module.global(ty).map(|it| it.op) {
            Some(Op::TypeRayQueryKHR) => {
                let tag = self.roots.add(Root::RayQuery(ty));
                self.start_of(tag)
            }
            Some(Op::TypeCooperativeMatrixKHR) => return Err(reasons::COOPERATIVE_MATRIX),
            _ => self.local(layouts.size(ty)),
        };
        if let Some(first) = inst.args.get(1) {
            let data = self.data(*first)?;
            self.write(pointer, &data, layouts.size(ty));
        }
        Ok(Data::Words(vec![pointer]))
    }

    pub(super) fn same_pointer(&mut self, a: Word, b: Word) -> Value {
        for (pointer, other) in [(a, b), (b, a)] {
            if self.code.as_constant(other.bits) == Some(0) {
                return self
                    .code
                    .push(code::Op::IsNull, &[pointer.tag, pointer.bits]);
            }
        }
        let is_equal = self.code.binary(Binary::Eq, a.bits, b.bits);
        let is_same = self.code.push(code::Op::SameRoot, &[a.tag, b.tag]);
        self.code.binary(Binary::And, is_equal, is_same)
    }

    /// Keeps `inst`, with its operands and its result as words.
    pub(super) fn native(&mut self, inst: &Inst) -> Result<Data> {
        let layouts = &self.source.layouts;
        // Each id becomes a value that no literal is, so the ids can be told from the literals.
        let mut probe = inst.clone();
        probe.map_operands(|id| !id);
        let (mut operands, mut pointer, mut args) = (Vec::new(), Vec::new(), Vec::new());
        for (word, changed) in inst.args.iter().zip(&probe.args) {
            let ty = self.source.type_of(*word);
            let is_local = self.frame().values.contains_key(word);
            operands.push(match layouts.shape(ty) {
                _ if word == changed || ty == 0 => Operand::Fixed(*word),
                Shape::Pointer(pointee) if pointer.is_empty() => {
                    let Word { bits, tag } = self.pointer(*word)?;
                    pointer = vec![tag, bits];
                    Operand::Pointer(*pointee)
                }
                _ if !is_local && self.source.mark(*word).is_empty() => Operand::Fixed(*word),
                _ if layouts.has(ty, &|it| matches!(layouts.shape(it), Shape::Pointer(_))) => {
                    return Err(reasons::INSTRUCTION);
                }
                _ => {
                    let words = self.bits(*word)?;
                    args.extend(&words);
                    Operand::Data(ty, words.len())
                }
            });
        }
        if layouts.size(inst.ty) > MAX_SMALL_BYTES
            || matches!(layouts.shape(inst.ty), Shape::Pointer(_))
        {
            return Err(reasons::INSTRUCTION);
        }
        let native = Native {
            op: inst.op,
            ty: inst.ty,
            operands,
            parts: layouts.word_bits(inst.ty),
            is_pure: self.is_pure(inst),
            original: inst.id,
        };
        let words = self.code.native(native, &[pointer, args].concat());
        Ok(self.numbers(words))
    }

    /// Whether `inst` can go if its result is unused.
    fn is_pure(&self, inst: &Inst) -> bool {
        let is_between =
            |first: Op, last: Op| (first as u32..=last as u32).contains(&(inst.op as u32));
        match inst.op {
            Op::ExtInst => Some(inst.arg(0)) == self.module.import(MATH_SET),
            Op::ImageWrite => false,
            op => op == Op::ArrayLength || is_between(Op::VectorExtractDynamic, Op::FwidthCoarse),
        }
    }
}
