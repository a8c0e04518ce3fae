//! Replaces instructions with expressions that are written with Rust's operators.
//!
//! A [`Value`] is a scalar or a vector, and knows its type, so `a / b` picks the right opcode and
//! `a & 31` makes a constant of the type of `a`.

use gpu_kiln_ir::ops::MATH_SET;
use gpu_kiln_ir::{Id, Inst, Module};
use spirv::{GlslStd450Op as Math, Op};
use std::cell::{RefCell, RefMut};
use std::collections::BTreeMap;

/// The bits of an `f32`: its sign, and the lowest value whose exponent is all ones.
pub(crate) const SIGN: u32 = 1 << 31;
pub(crate) const INFINITY: u32 = f32::INFINITY.to_bits();

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Bool,
    Unsigned,
    Signed,
    Float,
}

/// The type of a scalar, which has one lane, or of a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Type {
    pub kind: Kind,
    pub bits: u32,
    pub lanes: u32,
}

impl Type {
    /// The type `id`, if it is a scalar or a vector.
    pub(crate) fn of(module: &Module, id: Id) -> Option<Self> {
        let (scalar, lanes) = match module.global(id)? {
            vector if vector.op == Op::TypeVector => (module.global(vector.arg(0))?, vector.arg(1)),
            scalar => (scalar, 1),
        };
        let kind = match (scalar.op, scalar.arg(1)) {
            (Op::TypeBool, _) => Kind::Bool,
            (Op::TypeInt, 0) => Kind::Unsigned,
            (Op::TypeInt, _) => Kind::Signed,
            (Op::TypeFloat, _) => Kind::Float,
            _ => return None,
        };
        let bits = scalar.arg(0);
        let widest = if kind == Kind::Float { 64 } else { 128 };
        (bits <= widest && (1..=16).contains(&lanes)).then_some(Self { kind, bits, lanes })
    }

    /// As many lanes of another scalar.
    pub(crate) fn with(self, kind: Kind, bits: u32) -> Self {
        Self { kind, bits, ..self }
    }

    pub(crate) fn is_integer(self) -> bool {
        matches!(self.kind, Kind::Unsigned | Kind::Signed)
    }

    /// Finds or adds it.
    pub(crate) fn declare(self, module: &mut Module) -> Id {
        let scalar = match self.kind {
            Kind::Bool => module.bool_type(),
            Kind::Unsigned => module.intern(Op::TypeInt, 0, &[self.bits, 0]),
            Kind::Signed => module.intern(Op::TypeInt, 0, &[self.bits, 1]),
            Kind::Float => module.intern(Op::TypeFloat, 0, &[self.bits]),
        };
        match self.lanes {
            1 => scalar,
            lanes => module.intern(Op::TypeVector, 0, &[scalar, lanes]),
        }
    }
}

/// A module that is being rewritten, and the instructions that are to replace the current one.
pub(crate) struct Code<'a> {
    module: RefCell<Module>,
    /// The instruction that defines each id in a function.
    definitions: Vec<Option<&'a Inst>>,
    math: Option<Id>,
    added: RefCell<Vec<Inst>>,
}

/// Replaces each instruction for which `rule` returns a value. The result keeps its id.
pub(crate) fn rewrite(
    module: &mut Module,
    rule: impl for<'c> Fn(&'c Code<'c>, &'c Inst) -> Option<Value<'c>>,
) {
    let mut functions = std::mem::take(&mut module.functions);
    let mut definitions = vec![None; module.bound() as usize];
    for function in &functions {
        for inst in function.params.iter().chain(function.insts()) {
            definitions[inst.id as usize] = Some(inst);
        }
    }
    let code = Code {
        math: module.import(MATH_SET),
        module: RefCell::new(std::mem::take(module)),
        definitions,
        added: RefCell::default(),
    };
    let mut replacements = BTreeMap::new();
    let results = (functions.iter().flat_map(|it| it.insts())).filter(|it| it.id != 0);
    for inst in results {
        let (value, mut added) = (rule(&code, inst), code.take());
        let Some(value) = value else { continue };
        match added.last_mut().filter(|last| last.id == value.id) {
            Some(last) => (last.ty, last.id) = (inst.ty, inst.id),
            None => added.push(Inst::with_result(
                Op::CopyObject,
                inst.ty,
                inst.id,
                &[value.id],
            )),
        }
        replacements.insert(inst.id, added);
    }
    *module = code.module.into_inner();

    let blocks = functions.iter_mut().flat_map(|it| &mut it.blocks);
    for block in blocks.filter(|_| !replacements.is_empty()) {
        for inst in std::mem::take(&mut block.insts) {
            match replacements.get(&inst.id) {
                Some(added) => block.insts.extend_from_slice(added),
                None => block.insts.push(inst),
            }
        }
    }
    module.functions.extend(functions);
}

impl<'c> Code<'c> {
    pub(crate) fn module(&self) -> RefMut<'_, Module> {
        self.module.borrow_mut()
    }

    /// The instructions that have been added since the last call.
    pub(crate) fn take(&self) -> Vec<Inst> {
        self.added.take()
    }

    /// The value `id`, if it is a scalar or a vector.
    pub(crate) fn value(&'c self, id: Id) -> Option<Value<'c>> {
        let module = self.module.borrow();
        let definition = (*self.definitions.get(id as usize)?).or(module.global(id))?;
        Some(self.value_of_type(id, Type::of(&module, definition.ty)?))
    }

    /// A value that is yet to be defined, or that is defined outside the original functions.
    pub(crate) fn value_of_type(&'c self, id: Id, ty: Type) -> Value<'c> {
        Value { code: self, id, ty }
    }

    /// The function of `GLSL.std.450` that `inst` calls. Its arguments start at index 2.
    pub(crate) fn math(&self, inst: &Inst) -> Option<Math> {
        let is_math = inst.op == Op::ExtInst && Some(inst.arg(0)) == self.math;
        is_math.then(|| Math::from_u32(inst.arg(1)))?
    }

    /// The arguments of `inst` from `first` on, if there are `N` and all are scalars or vectors.
    pub(crate) fn operands<const N: usize>(
        &'c self,
        inst: &Inst,
        first: usize,
    ) -> Option<[Value<'c>; N]> {
        let values = inst.args_from(first).iter().map(|id| self.value(*id));
        values.collect::<Option<Vec<_>>>()?.try_into().ok()
    }

    pub(crate) fn type_id(&self, ty: Type) -> Id {
        ty.declare(&mut self.module())
    }

    /// Adds an instruction.
    pub(crate) fn emit(&'c self, op: Op, ty: Type, args: &[u32]) -> Value<'c> {
        let type_id = self.type_id(ty);
        let id = (self.module()).emit(&mut self.added.borrow_mut(), op, type_id, args);
        self.value_of_type(id, ty)
    }

    /// The constant `true` or `false`.
    pub(crate) fn boolean(&'c self, value: bool) -> Value<'c> {
        let (kind, op) = (
            Kind::Bool,
            [Op::ConstantFalse, Op::ConstantTrue][usize::from(value)],
        );
        let ty = Type {
            kind,
            bits: 0,
            lanes: 1,
        };
        let type_id = self.type_id(ty);
        self.value_of_type(self.module().intern(op, type_id, &[]), ty)
    }

    /// The constant whose lanes all have these bits.
    pub(crate) fn constant(&'c self, ty: Type, bits: u64) -> Value<'c> {
        let (scalar, whole) = (self.type_id(Type { lanes: 1, ..ty }), self.type_id(ty));
        let words = [bits as u32, (bits >> 32) as u32];
        let words = &words[..1 + usize::from(ty.bits > 32)];
        let mut module = self.module();
        let id = match (module.intern(Op::Constant, scalar, words), ty.lanes) {
            (id, 1) => id,
            (id, lanes) => module.intern(Op::ConstantComposite, whole, &vec![id; lanes as usize]),
        };
        self.value_of_type(id, ty)
    }
}

/// A scalar or a vector. Each of its methods and operators adds the instructions for its result.
#[derive(Clone, Copy)]
pub(crate) struct Value<'c> {
    pub code: &'c Code<'c>,
    pub id: Id,
    pub ty: Type,
}

/// A value, or a number that becomes a constant of the other operand's type.
pub(crate) trait Operand<'c> {
    fn like(self, other: Value<'c>) -> Value<'c>;
}

impl<'c> Operand<'c> for Value<'c> {
    fn like(self, _: Value<'c>) -> Value<'c> {
        self
    }
}

impl<'c> Operand<'c> for u32 {
    fn like(self, other: Value<'c>) -> Value<'c> {
        other.code.constant(other.ty, self.into())
    }
}

/// For an `f32` or an `f64`.
impl<'c> Operand<'c> for f64 {
    fn like(self, other: Value<'c>) -> Value<'c> {
        let bits = match other.ty.bits {
            64 => self.to_bits(),
            _ => (self as f32).to_bits().into(),
        };
        other.code.constant(other.ty, bits)
    }
}

/// Each row has the opcodes for `Bool`, `Unsigned`, `Signed` and `Float`.
macro_rules! operators {
    ($($trait:ident $method:ident: $($op:ident)+;)*) => {$(
        impl<'c, T: Operand<'c>> std::ops::$trait<T> for Value<'c> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.binary([$(Op::$op),+], self.ty, other)
            }
        }
    )*};
}

operators! {
    Add add: Nop IAdd IAdd FAdd;
    Sub sub: Nop ISub ISub FSub;
    Mul mul: Nop IMul IMul FMul;
    Div div: Nop UDiv SDiv FDiv;
    Rem rem: Nop UMod SRem FRem;
    BitAnd bitand: LogicalAnd BitwiseAnd BitwiseAnd Nop;
    BitOr bitor: LogicalOr BitwiseOr BitwiseOr Nop;
    BitXor bitxor: LogicalNotEqual BitwiseXor BitwiseXor Nop;
    Shl shl: Nop ShiftLeftLogical ShiftLeftLogical Nop;
    Shr shr: Nop ShiftRightLogical ShiftRightArithmetic Nop;
}

/// The same for comparisons, which are all false for a NaN.
macro_rules! comparisons {
    ($($method:ident: $($op:ident)+;)*) => {
        impl<'c> Value<'c> {$(
            pub(crate) fn $method(self, other: impl Operand<'c>) -> Self {
                self.binary([$(Op::$op),+], self.ty.with(Kind::Bool, 0), other)
            }
        )*}
    };
}

comparisons! {
    eq: LogicalEqual IEqual IEqual FOrdEqual;
    lt: Nop ULessThan SLessThan FOrdLessThan;
    le: Nop ULessThanEqual SLessThanEqual FOrdLessThanEqual;
    gt: Nop UGreaterThan SGreaterThan FOrdGreaterThan;
    ge: Nop UGreaterThanEqual SGreaterThanEqual FOrdGreaterThanEqual;
}

impl std::ops::Not for Value<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.code.emit(Op::LogicalNot, self.ty, &[self.id])
    }
}

impl<'c> Value<'c> {
    fn binary(self, ops: [Op; 4], ty: Type, other: impl Operand<'c>) -> Self {
        let args = [self.id, other.like(self).id];
        self.code.emit(ops[self.ty.kind as usize], ty, &args)
    }

    /// The instruction in a function that defines it, if its operation is `op`.
    pub(crate) fn made_by(self, op: Op) -> Option<&'c Inst> {
        (*self.code.definitions.get(self.id as usize)?).filter(|it| it.op == op)
    }

    /// The operands of that instruction.
    pub(crate) fn operands_of<const N: usize>(self, op: Op) -> Option<[Self; N]> {
        self.code.operands(self.made_by(op)?, 0)
    }

    /// The arguments of the call of `function` that defines it.
    pub(crate) fn arguments_of<const N: usize>(self, function: Math) -> Option<[Self; N]> {
        let call = self.made_by(Op::ExtInst)?;
        (self.code.math(call) == Some(function)).then(|| self.code.operands(call, 2))?
    }

    /// Whether it is a 32-bit constant whose lanes all have these bits.
    pub(crate) fn is_constant(self, bits: u32) -> bool {
        let module = self.code.module.borrow();
        let has_bits = |id: &Id| {
            (module.global_of(Op::Constant, *id)).is_some_and(|scalar| scalar.args == [bits])
        };
        let vector = module.global_of(Op::ConstantComposite, self.id);
        has_bits(&self.id) || vector.is_some_and(|it| it.args.iter().all(has_bits))
    }

    /// Its value, if it is a constant `f64`.
    pub(crate) fn f64_constant(self) -> Option<f64> {
        let module = self.code.module.borrow();
        let [low, high] = module.global_of(Op::Constant, self.id)?.args[..] else {
            return None;
        };
        Some(f64::from_bits(u64::from(high) << 32 | u64::from(low)))
    }

    /// Itself where `condition` is false, and else `other`.
    pub(crate) fn unless(self, condition: Self, other: impl Operand<'c>) -> Self {
        let args = [condition.id, other.like(self).id, self.id];
        self.code.emit(Op::Select, self.ty, &args)
    }

    /// A function of `GLSL.std.450`, of itself and `others`, whose result has its type.
    pub(crate) fn call(self, function: Math, others: &[Self]) -> Self {
        let set = self.code.module().add_import(MATH_SET);
        let args = [set, function as u32, self.id].into_iter();
        let args = Vec::from_iter(args.chain(others.iter().map(|it| it.id)));
        self.code.emit(Op::ExtInst, self.ty, &args)
    }

    /// The same bits as another kind of number.
    pub(crate) fn cast(self, kind: Kind) -> Self {
        match self.ty.kind == kind {
            true => self,
            false => (self.code).emit(Op::Bitcast, self.ty.with(kind, self.ty.bits), &[self.id]),
        }
    }

    /// The same number with another width.
    pub(crate) fn resize(self, bits: u32) -> Self {
        let op = match self.ty.kind {
            _ if self.ty.bits == bits => return self,
            Kind::Float => Op::FConvert,
            Kind::Signed => Op::SConvert,
            Kind::Unsigned | Kind::Bool => Op::UConvert,
        };
        (self.code).emit(op, self.ty.with(self.ty.kind, bits), &[self.id])
    }

    /// The bits of a float as an `f32`, which keeps the sign and the NaN of any width.
    pub(crate) fn bits(self) -> Self {
        self.resize(32).cast(Kind::Unsigned)
    }

    /// It tests the bits, because a driver may assume that no float is a NaN.
    pub(crate) fn is_nan(self) -> Self {
        (self.bits() & !SIGN).gt(INFINITY)
    }
}
