//! Reads and writes bytes through the scalars of a variable.

use super::Resolver;
use super::parts::{At, Found};
use super::variables::Variable;
use crate::code::Binary::{And, Or, Shl, Sub, UDiv, ULess, UShr, Xor};
use crate::code::{Code, Native, Op, Operand, UNDEF, Value, mask};
use crate::reasons::{WRITES_CONSTANT, WRONG_PART};
use crate::roots::{NO_ROOT, Root};
use crate::source::layout::Shape;
use gpu_kiln_ir::Id;
use spirv::{Op as Spirv, Scope, StorageClass};

/// Some bytes in one word: where that is, how many bits are below them, and which bytes of the access they are.
struct Piece {
    word: At,
    shift: Value,
    first: u32,
    bytes: u32,
}

/// Cuts an access where it may cross from one word to the next.
fn pieces(code: &mut Code, at: At, size: u32) -> Vec<Piece> {
    let (mut all, mut first) = (Vec::new(), 0);
    while first < size {
        let at = at.plus(first.into());
        let (word, shift, room) = if at.modulus().is_multiple_of(4) {
            let inside = at.constant.rem_euclid(4);
            (
                at.plus(-inside),
                code.constant(inside as u32 * 8),
                4 - inside as u32,
            )
        } else {
            let offset = at.units(code, 1);
            let (count, inside) = (
                code.binary(UShr, offset, 2_u32),
                code.binary(And, offset, 3_u32),
            );
            let word = At::new(count, 4, 0, at.lowest - 3);
            let is_even = at.modulus().is_multiple_of(2) && at.constant % 2 == 0;
            (
                word,
                code.binary(Shl, inside, 3_u32),
                1 + u32::from(is_even),
            )
        };
        let bytes = room.min(size - first);
        all.push(Piece {
            word,
            shift,
            first,
            bytes,
        });
        first += bytes;
    }
    all
}

impl<'r> Resolver<'r> {
    /// An access to one root. `args` are those after its pointer.
    pub(super) fn access(
        &mut self,
        code: &mut Code,
        op: &Op,
        root: u32,
        at: At,
        args: &[Value],
    ) -> Vec<Value> {
        let (is_tag, writes) = (
            matches!(op, Op::LoadTag | Op::StoreTag),
            matches!(op, Op::Store(_) | Op::StoreTag),
        );
        let results = match op {
            Op::Native(native) => native.parts.len(),
            _ => 1,
        };
        let variable = match (self.roots.get(root), self.variables.get(root, is_tag)) {
            (Root::Refused(_), _) if is_tag => return vec![code.constant(root)],
            (Root::Refused(reason), _) => {
                return vec![code.refuse(reason, writes || matches!(op, Op::Native(_))); results];
            }
            (_, None) => return vec![code.constant(NO_ROOT); results],
            _ if writes && !self.roots.is_writable(root) => {
                return vec![code.refuse(WRITES_CONSTANT, true)];
            }
            (_, Some(Err(reason))) => return vec![code.refuse(reason, true); results],
            (_, Some(Ok(variable))) => variable,
        };
        match op {
            Op::Load(_) | Op::LoadTag => {
                let size = if let Op::Load(size) = op { *size } else { 4 };
                vec![self.read(code, variable, at, size)]
            }
            Op::Store(_) | Op::StoreTag => {
                let size = if let Op::Store(size) = op { *size } else { 4 };
                for Piece {
                    word,
                    shift,
                    first,
                    bytes,
                } in pieces(code, at, size)
                {
                    let part = code.extract(&args[..1], first, bytes);
                    let changed = code.constant(mask(bytes * 8));
                    let [part, changed] = [part, changed].map(|it| code.binary(Shl, it, shift));
                    self.write_word(code, variable, word, part, changed);
                }
                vec![UNDEF]
            }
            Op::LoadHandle(ty) => self.native(
                code,
                variable,
                at,
                &self.operation(Spirv::Load, *ty, Operand::Pointer(*ty), &[]),
                &[],
            ),
            Op::Native(native) if native.op == Spirv::ArrayLength && variable.is_words => {
                vec![self.length(code, variable, native)]
            }
            Op::Native(native) => self.native(code, variable, at, native, args),
            _ => vec![UNDEF],
        }
    }

    fn operation(&self, op: Spirv, ty: Id, pointer: Operand, others: &[Operand]) -> Native {
        Native {
            op,
            ty,
            operands: [&[pointer], others].concat(),
            parts: self.source.layouts.word_bits(ty),
            is_pure: matches!(op, Spirv::Load | Spirv::ArrayLength),
            original: 0,
        }
    }

    /// Adds an operation on the part `found`. The `others` take the `args`.
    fn apply(
        &self,
        code: &mut Code,
        op: Spirv,
        variable: &Variable,
        found: &Found,
        others: &[Operand],
        args: &[Value],
    ) -> Vec<Value> {
        let ty = if op == Spirv::Store { 0 } else { found.ty };
        let native = self.operation(op, ty, chain(variable, found), others);
        code.native(native, &[&found.path, args].concat())
    }

    fn visit_root(
        &mut self,
        code: &mut Code,
        variable: &Variable,
        at: At,
        is_wanted: &dyn Fn(Id) -> bool,
        action: super::parts::Action<'_, 'r>,
    ) -> Vec<Value> {
        let (ty, path) = (variable.ty, Vec::new());
        // An offset outside a root is in code that never runs, but a constant index there would be invalid.
        match at.modulus() == 0
            && !(0..variable.size.into()).contains(&at.constant)
            && !is_wanted(ty)
        {
            true => action(self, code, None),
            false => self.visit(code, Found { ty, at, path }, is_wanted, action),
        }
    }

    fn read(&mut self, code: &mut Code, variable: &Variable, at: At, size: u32) -> Value {
        let mut result = code.constant(0);
        for Piece {
            word,
            shift,
            first,
            bytes,
        } in pieces(code, at, size)
        {
            let word = self.visit_root(code, variable, word, &|_| false, &|it, code, found| {
                vec![found.map_or(UNDEF, |found| {
                    let words = it.apply(code, Spirv::Load, variable, &found, &[], &[]);
                    let is_first = is_first_word(code, &found, &words);
                    let ends = words.first().zip(words.last());
                    ends.map_or(UNDEF, |(first, last)| code.select(is_first, *first, *last))
                })]
            })[0];
            let part = code.binary(UShr, word, shift);
            let part = code.binary(And, part, mask(bytes * 8));
            let part = code.binary(Shl, part, first * 8);
            result = code.binary(Or, result, part);
        }
        result
    }

    /// Sets the `changed` bits of a word to those of `value`.
    fn write_word(
        &mut self,
        code: &mut Code,
        variable: &Variable,
        at: At,
        value: Value,
        changed: Value,
    ) {
        let kept = code.binary(Xor, changed, u32::MAX);
        let is_whole = code.known(kept) == Some(0);
        let scope = match variable.class {
            StorageClass::StorageBuffer => Some(self.variables.widest_scope),
            StorageClass::Workgroup => Some(Scope::Workgroup),
            _ => None,
        };
        // Another thread may be writing the word's other bytes.
        let atomic = scope
            .filter(|_| !is_whole)
            .map(|scope| [scope as u32, 0].map(|it| Operand::Fixed(self.module.u32_constant(it))));
        self.visit_root(code, variable, at, &|_| false, &|it, code, found| {
            let Some(found) = found else {
                return Vec::new();
            };
            let count = it.source.layouts.words(found.ty);
            let data = Operand::Data(found.ty, count);
            if let Some([scope, order]) = atomic {
                it.apply(
                    code,
                    Spirv::AtomicAnd,
                    variable,
                    &found,
                    &[scope, order, data],
                    &[kept],
                );
                it.apply(
                    code,
                    Spirv::AtomicOr,
                    variable,
                    &found,
                    &[scope, order, data],
                    &[value],
                );
                return Vec::new();
            }
            let mut words = vec![value];
            if count > 1 || !is_whole && it.source.layouts.size(found.ty) == 4 {
                words = it.apply(code, Spirv::Load, variable, &found, &[], &[]);
                let is_first = is_first_word(code, &found, &words);
                for (word, is_it) in words.iter_mut().zip([is_first, code.not(is_first)]) {
                    let rest = code.binary(And, *word, kept);
                    let new = code.binary(Or, rest, value);
                    *word = code.select(is_it, new, *word);
                }
            }
            it.apply(code, Spirv::Store, variable, &found, &[data], &words)
        });
    }

    /// An operation with a pointer to a part of its own type, such as an atomic one.
    fn native(
        &mut self,
        code: &mut Code,
        variable: &Variable,
        at: At,
        native: &Native,
        args: &[Value],
    ) -> Vec<Value> {
        let layouts = &self.source.layouts;
        let pointee = |it: &Operand| {
            if let Operand::Pointer(ty) = it {
                Some(*ty)
            } else {
                None
            }
        };
        let wanted = native.operands.iter().find_map(pointee).unwrap_or_default();
        let is_word = |ty| matches!(layouts.shape(ty), Shape::Integer { bits: 32, .. });
        let is_wanted = |ty| {
            ty == wanted
                || (is_word(ty) && is_word(wanted) && variable.class != StorageClass::Function)
        };
        let is_certain = at.modulus() == 0 || !layouts.has(variable.ty, &is_wanted);
        self.visit_root(code, variable, at, &is_wanted, &|_, code, found| {
            let Some(found) = found.filter(|it| is_wanted(it.ty)) else {
                return vec![
                    if is_certain {
                        code.refuse(WRONG_PART, true)
                    } else {
                        UNDEF
                    };
                    native.parts.len()
                ];
            };
            let own = |ty: Id| if ty == wanted { found.ty } else { ty };
            let operands = native.operands.iter().map(|it| match *it {
                Operand::Pointer(_) => chain(variable, &found),
                Operand::Data(ty, words) => Operand::Data(own(ty), words),
                other => other,
            });
            let native = Native {
                ty: own(native.ty),
                operands: operands.collect(),
                ..native.clone()
            };
            code.native(native, &[&found.path, args].concat())
        })
    }

    /// The length of the slice that ends a buffer which is now one of words.
    fn length(&mut self, code: &mut Code, variable: &Variable, native: &Native) -> Value {
        let layouts = &self.source.layouts;
        let (offset, stride) = match native.operands[..] {
            [Operand::Pointer(block), Operand::Fixed(member)] => {
                match layouts.part(block, member) {
                    Some((offset, ty)) => (offset, layouts.part(ty, 1).map_or(0, |it| it.0)),
                    None => return code.refuse(WRONG_PART, true),
                }
            }
            _ => return code.refuse(WRONG_PART, true),
        };
        let whole = Operand::Chain {
            variable: variable.id,
            ty: variable.ty,
            depth: 0,
        };
        let words = code.native(
            self.operation(Spirv::ArrayLength, native.ty, whole, &[Operand::Fixed(0)]),
            &[],
        )[0];
        let bytes = code.binary(Shl, words, 2_u32);
        let (rest, is_short) = (
            code.binary(Sub, bytes, offset),
            code.binary(ULess, bytes, offset),
        );
        let (length, zero) = (code.binary(UDiv, rest, stride), code.constant(0));
        code.select(is_short, zero, length)
    }
}

fn chain(variable: &Variable, found: &Found) -> Operand {
    Operand::Chain {
        variable: variable.id,
        ty: found.ty,
        depth: found.path.len(),
    }
}

/// Whether an offset is in the first of a scalar's `words`.
fn is_first_word(code: &mut Code, found: &Found, words: &[Value]) -> Value {
    if words.len() < 2 {
        return code.constant(1);
    }
    let offset = found.at.units(code, 1);
    code.binary(ULess, offset, 4_u32)
}
