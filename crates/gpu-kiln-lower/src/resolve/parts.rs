//! Finds the part of a type that an offset is in.

use super::Resolver;
use crate::code::Binary::{Add, Mul, UDiv, ULess, URem};
use crate::code::{Code, UNDEF, Value};
use crate::optimise::pointers::gcd;
use crate::source::layout::Shape;
use gpu_kiln_ir::Id;

/// The most terms in an offset.
pub(super) const TERMS: usize = 4;

/// An offset: a constant, plus each term's count times its stride. A stride of 0 is no term.
#[derive(Clone, Copy)]
pub(super) struct At {
    pub terms: [(Value, u32); TERMS],
    pub constant: i64,
    /// It is known not to be below this.
    pub lowest: i64,
}

impl At {
    pub(super) fn new(count: Value, stride: u32, constant: i64, lowest: i64) -> Self {
        let mut terms = [(UNDEF, 0); TERMS];
        terms[0] = (count, stride);
        Self {
            terms,
            constant,
            lowest,
        }
    }

    pub(super) fn plus(self, bytes: i64) -> Self {
        Self {
            constant: self.constant + bytes,
            lowest: self.lowest + bytes,
            ..self
        }
    }

    /// The terms are a multiple of this. It is 0 if there are none.
    pub(super) fn modulus(self) -> u32 {
        self.terms.iter().fold(0, |all, it| gcd(all, it.1))
    }

    /// The offset in units that divide the modulus, rounded down.
    pub(super) fn units(self, code: &mut Code, unit: u32) -> Value {
        let mut sum = code.constant(0);
        for (count, stride) in self.terms.into_iter().rev() {
            let scaled = code.binary(Mul, count, stride / unit);
            sum = code.binary(Add, sum, scaled);
        }
        code.binary(Add, sum, self.constant.div_euclid(unit.into()) as u32)
    }

    /// The most that it can be, unless a count may be negative.
    fn highest(self, code: &Code) -> Option<i64> {
        let term = |(count, stride): &(Value, u32)| {
            i32::try_from(code.most(*count).checked_mul(*stride)?).ok()
        };
        self.terms
            .iter()
            .try_fold(self.constant, |sum, it| Some(sum + i64::from(term(it)?)))
    }

    /// The index of the element that it is in, and the offset in that.
    fn divide(self, code: &mut Code, stride: u32) -> (Value, Self) {
        let only = |is_outer: bool| {
            self.terms.map(|it| {
                (
                    it.0,
                    it.1 * u32::from(it.1.is_multiple_of(stride) == is_outer),
                )
            })
        };
        let constant = self.constant.rem_euclid(stride.into());
        let inner = Self {
            terms: only(false),
            constant,
            lowest: constant,
        };
        if inner.highest(code).is_some_and(|it| it < stride.into()) {
            let outer = Self {
                terms: only(true),
                ..self
            };
            return (outer.units(code, stride), inner);
        }
        let unit = gcd(self.modulus(), stride);
        let units = self.units(code, unit);
        let [index, count] = [UDiv, URem].map(|op| code.binary(op, units, stride / unit));
        (index, Self::new(count, unit, constant % i64::from(unit), 0))
    }

    /// Whether it may be from `start` up to `end`.
    fn may_be_in(self, code: &Code, start: u32, end: u32) -> bool {
        let (start, end) = match self.highest(code) {
            Some(highest) => (
                self.constant.max(start.into()),
                (highest + 1).min(end.into()),
            ),
            None => (start.into(), end.into()),
        };
        let start = self.lowest.max(start);
        let first = (self.constant - start).checked_rem_euclid(self.modulus().into());
        (start..end).contains(&first.map_or(self.constant, |it| start + it))
    }
}

/// Where a search has arrived: a type, the offset in it, and the indices that lead to it.
pub(super) struct Found {
    pub ty: Id,
    pub at: At,
    pub path: Vec<Value>,
}

/// What to do with a part. It gets `None` for padding, and must give the same number of words each time.
pub(super) type Action<'a, 'r> =
    &'a dyn Fn(&mut Resolver<'r>, &mut Code, Option<Found>) -> Vec<Value>;

impl<'r> Resolver<'r> {
    /// Runs `action` on the first part around an offset that `is_wanted`, or else on the scalar there.
    /// Where that depends on the offset, the code branches.
    pub(super) fn visit(
        &mut self,
        code: &mut Code,
        Found { ty, at, mut path }: Found,
        is_wanted: &dyn Fn(Id) -> bool,
        action: Action<'_, 'r>,
    ) -> Vec<Value> {
        let layouts = &self.source.layouts;
        let end_of = |start: u32, ty: Id| match layouts.is_unsized(ty) {
            true => u32::MAX,
            false => start.saturating_add(layouts.size(ty)),
        };
        // The parts in their order: the start, the end, the type, and the index if it is a member.
        let (at, parts, size) = match layouts.shape(ty) {
            _ if is_wanted(ty) => return action(self, code, Some(Found { ty, at, path })),
            Shape::Struct(members) => {
                let part = |(index, (start, ty)): (u32, &(u32, Id))| {
                    (*start, end_of(*start, *ty), *ty, Some(index))
                };
                (
                    at,
                    Vec::from_iter((0..).zip(members).map(part)),
                    end_of(0, ty),
                )
            }
            Shape::Array {
                element,
                stride: stride @ 1..,
                ..
            } => {
                let (index, inside) = at.divide(code, *stride);
                path.push(index);
                (
                    inside,
                    vec![(0, end_of(0, *element), *element, None)],
                    *stride,
                )
            }
            Shape::Array { .. } => return action(self, code, None),
            _ => return action(self, code, Some(Found { ty, at, path })),
        };
        let (mut choices, mut reached) = (Vec::new(), 0);
        for (start, end, ty, index) in parts.into_iter().filter(|it| it.0 < it.1) {
            choices.extend([(reached, start, None), (start, end, Some((ty, index)))]);
            reached = end;
        }
        choices.push((reached, size, None));
        choices.retain(|(start, end, _)| at.may_be_in(code, *start, *end));

        let (mut ends, last) = (Vec::new(), choices.len().saturating_sub(1));
        for (number, (start, end, part)) in choices.into_iter().enumerate() {
            let rest = (number < last).then(|| {
                let offset = at.units(code, 1);
                let is_inside = code.binary(ULess, offset, end);
                code.enter_if(is_inside)
            });
            let words = match part {
                Some((ty, index)) => {
                    let path = path
                        .iter()
                        .copied()
                        .chain(index.map(|it| code.constant(it)))
                        .collect();
                    let at = at.plus(-i64::from(start));
                    self.visit(code, Found { ty, at, path }, is_wanted, action)
                }
                None => action(self, code, None),
            };
            ends.push((code.current, words));
            rest.into_iter().for_each(|block| code.current = block);
        }
        match ends.is_empty() {
            true => action(self, code, None),
            false => code.join(ends),
        }
    }
}
