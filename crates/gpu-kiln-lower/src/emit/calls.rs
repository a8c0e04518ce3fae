//! Puts each panic, and each thing that was refused, back inside the calls that led to it.
//!
//! Each call becomes a function of one call, with the name and the line that it had. So the linker and the
//! later passes show the same lines and calls as for code that is not lowered.

use super::{Emitter, set_location};
use crate::code::PlaceId;
use crate::places::Place;
use crate::reasons;
use crate::resolve::pointer_to;
use crate::source::add_mark;
use gpu_kiln_ir::words::string_words;
use gpu_kiln_ir::{Builder, Id, Inst, Section};
use spirv::{Op, StorageClass};

/// A function, a location in it, and what is done there.
pub(super) type Key = (Id, Vec<Id>, Vec<u32>);

/// Adds the end of a call to a function, from its parameters.
type Body<'a> = &'a dyn Fn(&mut Builder<'_>, &[Id]);

impl Emitter<'_> {
    /// `data` has the index and type of each operand of `abort` that is a value.
    pub(super) fn abort(&mut self, abort: Inst, data: &[(usize, Id)], place: PlaceId) {
        let (values, types): (Vec<Id>, Vec<Id>) = data
            .iter()
            .map(|(index, ty)| (abort.args[*index], *ty))
            .unzip();
        let with = |values: &[Id]| {
            let mut args = abort.args.clone();
            data.iter()
                .zip(values)
                .for_each(|((index, _), value)| args[*index] = *value);
            args
        };
        let body = |out: &mut Builder<'_>, values: &[Id]| {
            out.emit(abort.op, abort.ty, &with(values));
        };
        self.inside_calls(
            place,
            with(&types),
            (&values, &types),
            &body,
            Op::Unreachable,
        );
    }

    /// Adds a value with the backend's own mark, which its linker reports. Returns a stand-in of the type `ty`.
    pub(super) fn refuse(&mut self, reason: &str, ty: Id) -> Id {
        self.is_unsupported |= reasons::is_own_limit(reason);
        let body = |out: &mut Builder<'_>, _: &[Id]| {
            let (word, zero) = (out.module.u32_type(), out.module.u32_constant(0));
            let (pointer, variable) = (pointer_to(out.module, word), out.module.new_id());
            let declared = Inst::with_result(
                Op::Variable,
                pointer,
                variable,
                &[StorageClass::Function as u32],
            );
            out.blocks[0].insts.insert(0, declared);
            let marked = out.emit(Op::CopyObject, word, &[zero]);
            out.push(Op::Store, &[variable, marked]);
            add_mark(out.module, marked, reason);
        };
        self.inside_calls(
            self.place.unwrap_or_default(),
            string_words(reason),
            (&[], &[]),
            &body,
            Op::Return,
        );
        self.out.module.intern(Op::Undef, ty, &[])
    }

    /// Runs `body` inside the calls of `place`. Each of them ends with `last`.
    fn inside_calls(
        &mut self,
        place: PlaceId,
        mut what: Vec<u32>,
        (values, types): (&[Id], &[Id]),
        body: Body<'_>,
        last: Op,
    ) {
        let (source, mut stack) = (self.source, Vec::from_iter(self.places.stack(place)));
        // Where no line is kept, each is missing or is line 1.
        let line = |it: &&Place| Some(self.out.module.global(*it.location.get(1)?)?.arg(0));
        if stack.iter().filter_map(line).all(|it| it == 1) {
            stack.drain(..stack.len().saturating_sub(1));
        }
        let (void, mut callee) = (self.out.module.intern(Op::TypeVoid, 0, &[]), None);
        let add = |out: &mut Builder<'_>, place: &Place, callee: Option<Id>, values: &[Id]| {
            set_location(out, source, &place.location);
            match callee {
                Some(callee) => {
                    out.emit(Op::FunctionCall, void, &[&[callee], values].concat());
                }
                None => body(out, values),
            }
        };
        let Some(outermost) = stack.pop() else { return };
        for place in stack {
            let module = &mut *self.out.module;
            let function = *self
                .calls
                .entry((place.function, place.location.clone(), what))
                .or_insert_with(|| {
                    let function = module.add_function(void, types, |mut out, params| {
                        add(&mut out, place, callee, params);
                        out.push(last, &[]);
                        out.blocks
                    });
                    let name = [vec![function], string_words(source.name(place.function))].concat();
                    module.push(Section::Names, Inst::new(Op::Name, &name));
                    function
                });
            (callee, what) = (Some(function), vec![function]);
        }
        add(&mut self.out, outermost, callee, values);
        self.place = None;
    }
}
