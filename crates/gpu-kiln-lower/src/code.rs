//! The form in which an entry point is lowered: one function, in which every value is a 32-bit word.
//!
//! A pointer is two words: an *address*, and a *tag* that names its [root](crate::roots). Every word in
//! memory has a tag beside it, so a pointer keeps its root wherever it is copied.

use crate::bounds::Bounds;
use gpu_kiln_ir::Id;
use std::collections::HashMap;
use std::rc::Rc;

/// An index into [`Code::insts`].
pub(crate) type Value = usize;
/// An index into [`Code::blocks`].
pub(crate) type BlockId = usize;
/// An index into the [places](crate::places).
pub(crate) type PlaceId = usize;

/// The address of the first byte of every root. It is not null, and suits any alignment.
pub(crate) const BASE: u32 = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Binary {
    Add,
    Sub,
    Mul,
    UDiv,
    URem,
    SDiv,
    SRem,
    And,
    Or,
    Xor,
    Shl,
    UShr,
    SShr,
    /// The comparisons give 0 or 1.
    Eq,
    ULess,
    SLess,
}

/// An access has a tag and an address as its first two arguments.
#[derive(Clone, Debug)]
pub(crate) enum Op {
    Const(u32),
    Undef,
    /// A parameter of a block.
    Param,
    Binary(Binary),
    Select,
    /// A number of elements, in bytes. Unlike `Mul`, it does not wrap.
    Scale {
        stride: u32,
        is_signed: bool,
    },
    /// An address, plus a constant or a `Scale`.
    Offset,
    /// Whether a tag and an address are a null pointer.
    IsNull,
    /// Whether two tags name one root.
    SameRoot,
    /// The tag of a number that is computed from numbers with these tags.
    Mixed,
    /// Reads this many bytes, at most 4.
    Load(u32),
    Store(u32),
    LoadTag,
    /// After the tag to store, it has the word that goes with that.
    StoreTag,
    /// Reads an image, a sampler or another handle. The word stands for it until it is used.
    LoadHandle(Id),
    /// Makes the contents of a local root undefined.
    Clear(u32),
    /// An instruction that stays as it is.
    Native(Rc<Native>),
    /// The word with this index in the result of a `Native`, and the bits that it can have.
    Part(usize, u32),
    /// Something that cannot be lowered. It is an error only if it is used, or `is_effect`.
    Refused {
        reason: Rc<str>,
        is_effect: bool,
    },
}

/// A SPIR-V instruction whose operands are made from words.
#[derive(Clone, Debug)]
pub(crate) struct Native {
    pub op: spirv::Op,
    /// The type of its result, or 0.
    pub ty: Id,
    pub operands: Vec<Operand>,
    /// The bits that each word of its result can have.
    pub parts: Vec<u32>,
    pub is_pure: bool,
    /// The instruction whose decorations it takes, or 0.
    pub original: Id,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Operand {
    /// A literal, or the id of a global.
    Fixed(u32),
    /// A value of a type, from this many arguments.
    Data(Id, usize),
    /// A pointer to a type, from a tag and an address. Those are the first two arguments of all.
    Pointer(Id),
    /// A pointer to a part of a variable, from the first `depth` arguments of all.
    Chain { variable: Id, ty: Id, depth: usize },
}

#[derive(Clone, Debug)]
pub(crate) struct Inst {
    pub op: Op,
    pub args: Vec<Value>,
    pub place: PlaceId,
    /// The bits that may be set in its result.
    pub bits: u32,
}

impl Inst {
    /// Whether its first two arguments are a pointer that it goes through.
    pub(crate) fn is_access(&self) -> bool {
        match &self.op {
            Op::Load(_) | Op::Store(_) | Op::LoadTag | Op::StoreTag | Op::LoadHandle(_) => true,
            Op::Native(it) => it
                .operands
                .iter()
                .any(|it| matches!(it, Operand::Pointer(_))),
            _ => false,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Edge {
    pub to: BlockId,
    /// One for each parameter of that block.
    pub args: Vec<Value>,
}

impl Edge {
    pub(crate) fn to(block: BlockId) -> Self {
        Self {
            to: block,
            args: Vec::new(),
        }
    }
}

/// A block with one edge jumps. One with none ends in a `Native` that is a terminator.
#[derive(Clone, Debug, Default)]
pub(crate) struct Block {
    pub params: Vec<Value>,
    pub insts: Vec<Value>,
    /// The value that chooses an edge, if there are several.
    pub selector: Option<Value>,
    /// The selector's value for each edge after the first, which is the default.
    pub cases: Vec<u32>,
    pub edges: Vec<Edge>,
}

impl Block {
    /// The index of the edge that a `selector` takes.
    pub(crate) fn edge_for(&self, selector: u32) -> usize {
        (self.cases.iter().position(|it| *it == selector)).map_or(0, |index| index + 1)
    }
}

/// A function, and the point at which it is being built. It starts in the first block.
pub(crate) struct Code {
    pub insts: Vec<Inst>,
    pub blocks: Vec<Block>,
    pub current: BlockId,
    pub place: PlaceId,
    pub bounds: Bounds,
    constants: HashMap<u32, Value>,
}

/// The value `Undef`. Like a constant, it is in no block.
pub(crate) const UNDEF: Value = 0;

impl Code {
    pub(crate) fn new() -> Self {
        let mut code = Self {
            insts: Vec::new(),
            blocks: vec![Block::default()],
            current: 0,
            place: 0,
            bounds: Bounds::default(),
            constants: HashMap::new(),
        };
        code.define(Op::Undef, Vec::new(), 0);
        code
    }

    /// Adds a value that is in no block.
    pub(crate) fn define(&mut self, op: Op, args: Vec<Value>, bits: u32) -> Value {
        let place = self.place;
        self.insts.push(Inst {
            op,
            args,
            place,
            bits,
        });
        self.insts.len() - 1
    }

    pub(crate) fn constant(&mut self, value: u32) -> Value {
        if let Some(known) = self.constants.get(&value) {
            return *known;
        }
        let new = self.define(Op::Const(value), Vec::new(), value);
        self.constants.insert(value, new);
        new
    }

    pub(crate) fn as_constant(&self, value: Value) -> Option<u32> {
        match self.insts[value].op {
            Op::Const(value) => Some(value),
            _ => None,
        }
    }

    pub(crate) fn add_block(&mut self, params: usize) -> BlockId {
        self.blocks.push(Block::default());
        let block = self.blocks.len() - 1;
        for _ in 0..params {
            self.add_param(block, u32::MAX);
        }
        block
    }

    pub(crate) fn add_param(&mut self, block: BlockId, bits: u32) -> Value {
        let param = self.define(Op::Param, Vec::new(), bits);
        self.blocks[block].params.push(param);
        param
    }

    /// Goes on in `block`, and returns its parameters.
    pub(crate) fn enter(&mut self, block: BlockId) -> Vec<Value> {
        self.current = block;
        self.blocks[block].params.clone()
    }

    pub(crate) fn jump(&mut self, to: BlockId, args: Vec<Value>) {
        self.blocks[self.current].edges = vec![Edge { to, args }];
    }

    /// Ends the block with a choice among `edges`, as in [`Block`].
    pub(crate) fn switch(&mut self, selector: Value, cases: Vec<u32>, edges: Vec<Edge>) {
        let known = self.known(selector);
        let block = &mut self.blocks[self.current];
        (block.selector, block.cases, block.edges) = (Some(selector), cases, edges);
        if known.is_some() || block.edges.len() == 1 {
            let edge = block
                .edges
                .swap_remove(block.edge_for(known.unwrap_or_default()));
            (block.selector, block.cases, block.edges) = (None, Vec::new(), vec![edge]);
        }
    }

    /// Goes on in a new block if `condition` holds. Returns the block for when it does not.
    pub(crate) fn enter_if(&mut self, condition: Value) -> BlockId {
        let (then, otherwise) = (self.add_block(0), self.add_block(0));
        self.switch(
            condition,
            vec![0],
            vec![Edge::to(then), Edge::to(otherwise)],
        );
        self.current = then;
        otherwise
    }

    /// Goes on where the blocks of `ends` meet, and returns the words that each of them gives.
    pub(crate) fn join(&mut self, mut ends: Vec<(BlockId, Vec<Value>)>) -> Vec<Value> {
        if let Some((only, words)) = (ends.len() == 1).then(|| ends.remove(0)) {
            self.current = only;
            return words;
        }
        let join = self.add_block(ends.first().map_or(0, |it| it.1.len()));
        for (block, args) in ends {
            self.blocks[block].edges = vec![Edge { to: join, args }];
        }
        self.enter(join)
    }

    /// Adds a `Native`, and returns the words of its result.
    pub(crate) fn native(&mut self, native: impl Into<Rc<Native>>, args: &[Value]) -> Vec<Value> {
        let native: Rc<Native> = native.into();
        let whole = self.push(Op::Native(native.clone()), args);
        let parts = native.parts.iter().enumerate();
        (parts.map(|(index, bits)| self.push(Op::Part(index, *bits), &[whole]))).collect()
    }

    pub(crate) fn refuse(&mut self, reason: &str, is_effect: bool) -> Value {
        let reason = reason.into();
        self.push(Op::Refused { reason, is_effect }, &[])
    }
}

/// The lowest `count` bits.
pub(crate) fn mask(count: u32) -> u32 {
    u32::MAX.checked_shr(32 - count.min(32)).unwrap_or(0)
}
