//! Computes `powi` by multiplying, in the order that the CPU does.
//!
//! The backend converts the exponent and calls GLSL's `Pow`, which is undefined for a negative base,
//! and gives 26.999998 for 3 cubed.

use crate::expression::{Code, Kind, Operand, Type, Value};
use gpu_kiln_ir::{Block, Id, Inst};
use spirv::{GlslStd450Op as Math, Op};
use std::cell::RefCell;
use std::collections::HashMap;

/// This many bits of the exponent need no loop, so a small constant leaves only its products.
const UNROLLED_BITS: u32 = 4;

/// The function that has been added for each width of float.
#[derive(Default)]
pub(super) struct Functions(RefCell<HashMap<u32, Id>>);

impl Functions {
    pub(super) fn correct<'c>(&self, code: &'c Code<'c>, inst: &Inst) -> Option<Value<'c>> {
        code.math(inst).filter(|it| *it == Math::Pow)?;
        let [base, exponent] = code.operands(inst, 2)?;
        let [n] = exponent.operands_of(Op::ConvertSToF)?;
        if base.ty.bits < 32 || (n.ty.kind, n.ty.bits, n.ty.lanes) != (Kind::Signed, 32, 1) {
            return None;
        }
        let mut functions = self.0.borrow_mut();
        let function = (functions.entry(base.ty.bits)).or_insert_with(|| add(code, base.ty, n.ty));
        Some(code.emit(Op::FunctionCall, base.ty, &[*function, base.id, n.id]))
    }
}

/// The product so far, the next square of the base, and the bits of the exponent that are left.
type State<'c> = [Value<'c>; 3];

fn step([product, square, bits]: State<'_>) -> State<'_> {
    let product = product.unless((bits & 1).eq(1), product * square);
    [product, square * square, bits >> 1]
}

/// Adds the function. Like all code before the link, it has no merge instructions.
fn add<'c>(code: &'c Code<'c>, float: Type, integer: Type) -> Id {
    let new_value = |ty| code.value_of_type(code.module().new_id(), ty);
    let [start, round, end] = [(); 3].map(|()| code.module().new_id());
    let block = |label, phis: Vec<Inst>, op, args: &[Id]| Block {
        label,
        insts: [phis, code.take(), vec![Inst::new(op, args)]].concat(),
    };

    let (base, n) = (new_value(float), new_value(integer));
    let count = n.unless(n.lt(0), 0.like(n) - n).cast(Kind::Unsigned);
    let first = (0..UNROLLED_BITS).fold([1.0.like(base), base, count], |state, _| step(state));
    let is_done = first[2].eq(0).id;
    let mut blocks = vec![block(
        start,
        Vec::new(),
        Op::BranchConditional,
        &[is_done, end, round],
    )];

    let before = first.map(|it| new_value(it.ty));
    let after = step(before);
    let phi = |result: Value<'_>, index: usize| {
        let sources = [first[index].id, start, after[index].id, round];
        Inst::with_result(Op::Phi, code.type_id(result.ty), result.id, &sources)
    };
    let phis = Vec::from_iter((0..3).map(|index| phi(before[index], index)));
    let args = [after[2].eq(0).id, end, round];
    blocks.push(block(round, phis, Op::BranchConditional, &args));

    let product = new_value(float);
    let result = product.unless(n.lt(0), 1.0.like(product) / product).id;
    blocks.push(block(
        end,
        vec![phi(product, 0)],
        Op::ReturnValue,
        &[result],
    ));

    let types = [float, integer].map(|ty| code.type_id(ty));
    (code.module()).add_function(types[0], &types, |_, parameters| {
        let ids = HashMap::from([(base.id, parameters[0]), (n.id, parameters[1])]);
        (blocks.iter_mut().flat_map(|it| &mut it.insts)).for_each(|it| it.rename(&ids));
        blocks
    })
}
