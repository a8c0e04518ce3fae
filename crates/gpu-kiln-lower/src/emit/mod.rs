//! Writes [`Code`] without pointers as the blocks of a SPIR-V function.

mod calls;
mod values;

use crate::code::{Binary, BlockId, Code, Edge, Native, Op, Operand, PlaceId, Value};
use crate::optimise::graph::Graph;
use crate::optimise::{self, live, pointers::Pointers};
use crate::places::Places;
use crate::resolve::pointer_to;
use crate::roots::Roots;
use crate::source::Source;
use crate::{Result, reasons};
use gpu_kiln_ir::ops::{ABORT, SET_LOCATION, takes_derivative};
use gpu_kiln_ir::{Block, Builder, Id, Inst, Module, Section};
use spirv::{Decoration, Op as Spirv};
use std::collections::HashMap;

/// A SPIR-V value, and its type.
type Typed = (Id, Id);

struct Emitter<'a> {
    out: Builder<'a>,
    source: &'a Source,
    code: &'a Code,
    places: &'a Places,
    /// What each value has been written as.
    values: Vec<Option<Typed>>,
    /// Whether a parameter or a choice is better an `f32` than a word.
    is_float: Vec<bool>,
    word: Id,
    boolean: Id,
    float: Id,
    /// The place that the current block has last been given.
    place: Option<PlaceId>,
    is_unsupported: bool,
    /// The functions that stand for the calls on the way to a panic or an error.
    calls: HashMap<calls::Key, Id>,
}

/// Returns the blocks, and whether they hold something that only lowering refuses.
pub(crate) fn run(
    module: &mut Module,
    source: &Source,
    mut code: Code,
    places: &Places,
) -> (Vec<Block>, bool) {
    optimise::propagate::run(&mut code);
    separate_edges(&mut code);
    let (code, graph, roots) = (&code, &Graph::of(&code), &Roots::new());
    let is_live = live::values(code, graph, &Pointers::of(code, graph, roots), roots);
    let labels = Vec::from_iter(code.blocks.iter().map(|_| module.new_id()));
    let mut it = Emitter {
        word: module.u32_type(),
        boolean: module.bool_type(),
        float: module.intern(Spirv::TypeFloat, 0, &[32]),
        out: Builder {
            module,
            blocks: Vec::new(),
        },
        is_float: values::floats(code, graph, source),
        values: vec![None; code.insts.len()],
        place: None,
        is_unsupported: false,
        calls: HashMap::new(),
        source,
        code,
        places,
    };
    let params = |block: BlockId| {
        code.blocks[block]
            .params
            .iter()
            .enumerate()
            .filter(|it| is_live[*it.1])
    };
    for (_, param) in graph.order.iter().flat_map(|block| params(*block)) {
        it.values[*param] = Some((it.out.module.new_id(), it.preferred_type(*param)));
    }

    let mut phis = HashMap::<Value, Vec<Id>>::new();
    for id in graph.order.iter().copied() {
        let block = &code.blocks[id];
        it.out.start(labels[id]);
        it.place = None;
        for value in block.insts.iter().copied().filter(|it| is_live[*it]) {
            let written = it.instruction(value);
            it.values[value] =
                written.unwrap_or_else(|reason| Some((it.refuse(reason, it.word), it.word)));
        }
        for edge in &block.edges {
            for (index, param) in params(edge.to) {
                let ty = it.preferred_type(*param);
                let mut arg = (it.scalar(edge.args[index], ty))
                    .unwrap_or_else(|reason| it.refuse(reason, ty));
                // The linker mixes up the phis of a loop if it finds that no round changes one.
                if graph.dominates(edge.to, id)
                    && matches!(code.insts[edge.args[index]].op, Op::Param)
                {
                    arg = it.out.emit(Spirv::CopyObject, ty, &[arg]);
                }
                phis.entry(*param).or_default().extend([arg, labels[id]]);
            }
        }
        if let Err(reason) = it.branch(block, &labels) {
            it.refuse(reason, it.word);
            it.out.push(Spirv::Return, &[]);
        }
    }
    for (id, block) in graph.order.iter().zip(&mut it.out.blocks) {
        let phi = |(_, param): (usize, &Value)| {
            let (id, ty) = it.values[*param]?;
            Some(Inst::with_result(Spirv::Phi, ty, id, phis.get(param)?))
        };
        block.insts.splice(..0, params(*id).filter_map(phi));
    }
    (it.out.blocks, it.is_unsupported)
}

/// Gives each loop one way in, and puts a block on each edge from a branch to a block with parameters. The
/// linker confuses the phis of any other shape.
fn separate_edges(code: &mut Code) {
    let graph = Graph::of(code);
    for to in graph.order.iter().copied() {
        let count = code.blocks[to].params.len();
        let mut incoming = graph.incoming[to].clone();
        for (from, index) in incoming.iter_mut().filter(|_| count > 0) {
            if code.blocks[*from].edges.len() > 1 {
                let between = code.add_block(0);
                let edge =
                    std::mem::replace(&mut code.blocks[*from].edges[*index], Edge::to(between));
                code.blocks[between].edges = vec![edge];
                (*from, *index) = (between, 0);
            }
        }
        let is_forward = Vec::from_iter(
            graph.incoming[to]
                .iter()
                .map(|it| !graph.dominates(to, it.0)),
        );
        let forward = Vec::from_iter(
            incoming
                .iter()
                .zip(&is_forward)
                .filter(|it| *it.1)
                .map(|it| *it.0),
        );
        if forward.len() > 1 && forward.len() < incoming.len() {
            let before = code.add_block(0);
            let bits = Vec::from_iter(code.blocks[to].params.iter().map(|it| code.insts[*it].bits));
            let args = bits
                .into_iter()
                .map(|bits| code.add_param(before, bits))
                .collect();
            code.blocks[before].edges = vec![Edge { to, args }];
            forward
                .into_iter()
                .for_each(|(from, index)| code.blocks[from].edges[index].to = before);
        }
    }
    // The new parameters may each have one value.
    optimise::propagate::run(code);
}

impl Emitter<'_> {
    fn branch(&mut self, block: &crate::code::Block, labels: &[Id]) -> Result<()> {
        let to = Vec::from_iter(block.edges.iter().map(|it| labels[it.to]));
        match (block.selector, &block.cases[..]) {
            (None, _) if to.is_empty() => {}
            (None, _) => self.out.push(Spirv::Branch, &to),
            (Some(selector), &[case]) => {
                let (condition, is_case) = match case {
                    0 => (self.scalar(selector, self.boolean)?, false),
                    _ => {
                        let args = [
                            self.scalar(selector, self.word)?,
                            self.out.module.u32_constant(case),
                        ];
                        (self.out.emit(Spirv::IEqual, self.boolean, &args), true)
                    }
                };
                let [then, otherwise] = [to[usize::from(is_case)], to[usize::from(!is_case)]];
                self.out
                    .push(Spirv::BranchConditional, &[condition, then, otherwise]);
            }
            (Some(selector), cases) => {
                let head = [self.scalar(selector, self.word)?, to[0]];
                let cases = cases
                    .iter()
                    .zip(&to[1..])
                    .flat_map(|(case, to)| [*case, *to]);
                self.out.push(
                    Spirv::Switch,
                    &Vec::from_iter(head.into_iter().chain(cases)),
                );
            }
        }
        Ok(())
    }

    fn instruction(&mut self, value: Value) -> Result<Option<Typed>> {
        let inst = &self.code.insts[value];
        let may_be_refused = matches!(&inst.op, Op::Native(it) if !it.is_pure || reads_image(it.op) || takes_derivative(it.op));
        self.locate(inst.place, may_be_refused);
        let (word, ty) = (self.word, self.preferred_type(value));
        Ok(Some(match (&inst.op, &inst.args[..]) {
            (Op::Binary(op), &[a, b]) => self.binary(*op, [a, b], ty)?,
            (Op::Offset, &[a, b]) => self.binary(Binary::Add, [a, b], word)?,
            (Op::Scale { stride, .. }, &[count]) => {
                let args = [
                    self.scalar(count, word)?,
                    self.out.module.u32_constant(*stride),
                ];
                (self.out.emit(Spirv::IMul, word, &args), word)
            }
            (Op::Select, &[condition, a, b]) => {
                let args = [
                    self.scalar(condition, self.boolean)?,
                    self.scalar(a, ty)?,
                    self.scalar(b, ty)?,
                ];
                (self.out.emit(Spirv::Select, ty, &args), ty)
            }
            (Op::Native(native), args) => return self.native(native, args, inst.place),
            (Op::Part(index, _), &[whole]) => {
                self.word_of(self.values[whole].ok_or(reasons::INSTRUCTION)?, *index)?
            }
            (Op::Refused { reason, .. }, _) => (self.refuse(reason, word), word),
            _ => return Err(reasons::INSTRUCTION),
        }))
    }

    fn binary(&mut self, op: Binary, [a, b]: [Value; 2], ty: Id) -> Result<Typed> {
        let is_logical =
            ty == self.boolean && (self.code.insts[a].bits | self.code.insts[b].bits) <= 1;
        let op = match (op, is_logical) {
            (Binary::Xor, true) if self.code.known(b) == Some(1) => {
                let a = self.scalar(a, ty)?;
                return Ok((self.out.emit(Spirv::LogicalNot, ty, &[a]), ty));
            }
            (Binary::And, true) => Spirv::LogicalAnd,
            (Binary::Or, true) => Spirv::LogicalOr,
            (Binary::Xor, true) => Spirv::LogicalNotEqual,
            (Binary::Add, _) => Spirv::IAdd,
            (Binary::Sub, _) => Spirv::ISub,
            (Binary::Mul, _) => Spirv::IMul,
            (Binary::UDiv, _) => Spirv::UDiv,
            (Binary::URem, _) => Spirv::UMod,
            (Binary::SDiv, _) => Spirv::SDiv,
            (Binary::SRem, _) => Spirv::SRem,
            (Binary::And, _) => Spirv::BitwiseAnd,
            (Binary::Or, _) => Spirv::BitwiseOr,
            (Binary::Xor, _) => Spirv::BitwiseXor,
            (Binary::Shl, _) => Spirv::ShiftLeftLogical,
            (Binary::UShr, _) => Spirv::ShiftRightLogical,
            (Binary::SShr, _) => Spirv::ShiftRightArithmetic,
            (Binary::Eq, _) => Spirv::IEqual,
            (Binary::ULess, _) => Spirv::ULessThan,
            (Binary::SLess, _) => Spirv::SLessThan,
        };
        let (operand, result) = match op {
            Spirv::LogicalAnd | Spirv::LogicalOr | Spirv::LogicalNotEqual => (ty, ty),
            Spirv::IEqual | Spirv::ULessThan | Spirv::SLessThan => (self.word, self.boolean),
            _ => (self.word, self.word),
        };
        let args = [self.scalar(a, operand)?, self.scalar(b, operand)?];
        Ok((self.out.emit(op, result, &args), result))
    }

    fn native(&mut self, native: &Native, args: &[Value], place: PlaceId) -> Result<Option<Typed>> {
        let depth = |it: &Operand| {
            if let Operand::Chain { depth, .. } = it {
                *depth
            } else {
                0
            }
        };
        let (path, mut rest) = args.split_at(native.operands.iter().map(depth).sum());
        let (mut operands, mut data) = (Vec::new(), Vec::new());
        let mut decorated = Vec::new();
        for operand in &native.operands {
            operands.push(match *operand {
                Operand::Fixed(word)
                | Operand::Chain {
                    variable: word,
                    depth: 0,
                    ..
                } => word,
                Operand::Data(ty, words) => {
                    let own = rest.split_off(..words).ok_or(reasons::INSTRUCTION)?;
                    data.push((operands.len(), ty));
                    self.compose(ty, own)?
                }
                Operand::Chain { variable, ty, .. } => {
                    let indices = path.iter().map(|it| self.scalar(*it, self.word));
                    let args = [Ok(variable)]
                        .into_iter()
                        .chain(indices)
                        .collect::<Result<Vec<_>>>()?;
                    let pointer = pointer_to(self.out.module, ty);
                    let chain = self.out.emit(Spirv::InBoundsAccessChain, pointer, &args);
                    let is_chosen = path.iter().any(|it| self.code.known(*it).is_none());
                    decorated.extend(
                        (is_chosen && self.source.is_non_uniform_handle(ty)).then_some(chain),
                    );
                    chain
                }
                Operand::Pointer(_) => return Err(reasons::INSTRUCTION),
            });
        }
        let id = if native.ty == 0 {
            0
        } else {
            self.out.module.new_id()
        };
        let inst = Inst::with_result(native.op, native.ty, id, &operands);
        if inst.is_extended(self.source.private_set, ABORT) {
            self.abort(inst, &data, place);
            return Ok(None);
        }
        self.out.block().insts.push(inst);
        for chain in decorated {
            [chain, id]
                .into_iter()
                .for_each(|it| self.out.module.decorate(it, Decoration::NonUniform, &[]));
        }
        for decoration in self
            .source
            .decorations
            .get(&native.original)
            .into_iter()
            .flatten()
        {
            let args = [&[id], decoration.args_from(1)].concat();
            self.out
                .module
                .push(Section::Decorations, Inst::new(decoration.op, &args));
        }
        Ok(Some((id, native.ty)))
    }

    /// Gives what follows the location of `place`. `with_calls` gives those of its calls first, so that a
    /// later pass can find the user's line of an operation inside a library.
    fn locate(&mut self, place: PlaceId, with_calls: bool) {
        if self.place.replace(place) != Some(place) || with_calls {
            let stack = self
                .places
                .stack(place)
                .take(if with_calls { usize::MAX } else { 1 });
            for place in Vec::from_iter(stack).into_iter().rev() {
                set_location(&mut self.out, self.source, &place.location);
            }
        }
    }
}

fn reads_image(op: Spirv) -> bool {
    (Spirv::ImageSampleImplicitLod as u32..=Spirv::ImageQuerySamples as u32).contains(&(op as u32))
}

fn set_location(out: &mut Builder<'_>, source: &Source, location: &[Id]) {
    if let Some(set) = source.private_set.filter(|_| !location.is_empty()) {
        let void = out.module.intern(Spirv::TypeVoid, 0, &[]);
        out.emit(
            Spirv::ExtInst,
            void,
            &[&[set, SET_LOCATION], location].concat(),
        );
    }
}
