//! Splits each struct, array or matrix that a stage takes or gives into a variable for each of its
//! locations. wgpu and WGSL have only scalars and vectors there, and glam's `Mat4` is a struct.
//!
//! The original becomes a private variable. The entry function fills it from the new inputs when it
//! starts, and copies it to the new outputs before it returns.

use crate::module::{Instruction, Module, Section, push, to_bytes};
use crate::{Error, Result, operands};
use spirv::{Decoration, ExecutionModel, Op, StorageClass};
use std::collections::{BTreeMap, HashMap, HashSet};

const PRIVATE: u32 = StorageClass::Private as u32;
const TOO_LARGE: Error =
    Error::Unsupported("an input or output that is larger than any device takes");
/// More parts than any device has locations for.
const MAX_PARTS: u32 = 512;
/// From this version on, an entry point lists its private variables too.
const SPIRV_1_4: u32 = 0x0001_0400;

/// A variable that is split, or a part of it.
enum Part {
    Leaf {
        ty: u32,
        variable: u32,
        locations: u32,
    },
    Aggregate {
        ty: u32,
        parts: Vec<Part>,
    },
}

impl Part {
    fn ty(&self) -> u32 {
        let (Self::Leaf { ty, .. } | Self::Aggregate { ty, .. }) = self;
        *ty
    }

    /// The variable of each leaf, and the number of its locations.
    fn leaves(&self) -> Vec<(u32, u32)> {
        match self {
            Self::Leaf {
                variable,
                locations,
                ..
            } => vec![(*variable, *locations)],
            Self::Aggregate { parts, .. } => parts.iter().flat_map(Self::leaves).collect(),
        }
    }
}

struct Splitter<'a> {
    globals: HashMap<u32, Instruction<'a>>,
    bound: u32,
    /// New types and variables.
    declarations: Vec<u32>,
    pointers: HashMap<(u32, u32), u32>,
}

/// Splits the aggregate inputs and outputs of vertex and fragment shaders. Their locations stay.
pub fn split_varyings(spirv: &[u8]) -> Result<Vec<u8>> {
    let module = Module::parse(spirv)?;
    let head = || module.instructions().take_while(|it| !it.is(Op::Function));
    let mut splitter = Splitter {
        globals: head().map(|it| (operands::result(it).0, it)).collect(),
        bound: module.header()[3],
        declarations: Vec::new(),
        pointers: HashMap::new(),
    };
    let is_location =
        |it: Instruction| it.is(Op::Decorate) && it.word(2) == Decoration::Location as u32;
    let located: HashSet<u32> = head()
        .filter(|it| is_location(*it))
        .map(|it| it.word(1))
        .collect();

    // Each split variable, with whether it is an input, and those of each entry function.
    let mut split = BTreeMap::<u32, (bool, Part)>::new();
    let mut of_function = HashMap::<u32, Vec<u32>>::new();
    let stages = [
        ExecutionModel::Vertex as u32,
        ExecutionModel::Fragment as u32,
    ];
    for entry in head().filter(|it| it.is(Op::EntryPoint) && stages.contains(&it.word(1))) {
        for &id in listed(entry).iter().filter(|id| located.contains(id)) {
            if !split.contains_key(&id) {
                split.extend(splitter.variable(id)?.map(|found| (id, found)));
            }
            if split.contains_key(&id) {
                of_function.entry(entry.word(2)).or_default().push(id);
            }
        }
    }
    if split.is_empty() {
        return Ok(spirv.to_vec());
    }

    let mut functions = Vec::new();
    let mut private: HashSet<u32> = split.keys().copied().collect();
    let (mut own, mut has_started) = (&[][..], false);
    for it in module.instructions().skip_while(|it| !it.is(Op::Function)) {
        let variables = own.iter().map(|id| (*id, &split[id]));
        match it.op() {
            Some(Op::Function) => {
                (own, has_started) = (
                    of_function.get(&it.word(2)).map_or(&[][..], Vec::as_slice),
                    false,
                );
            }
            Some(Op::FunctionParameter | Op::Label | Op::Variable | Op::Line | Op::NoLine) => {}
            op => {
                for (id, (is_input, part)) in variables {
                    if *is_input && !has_started {
                        let value = splitter.gather(part, &mut functions)?;
                        push(&mut functions, Op::Store, &[id, value])?;
                    } else if !is_input && op == Some(Op::Return) {
                        let value = splitter.id()?;
                        push(&mut functions, Op::Load, &[part.ty(), value, id])?;
                        splitter.scatter(part, value, &mut functions)?;
                    }
                }
                has_started = true;
            }
        }
        let start = functions.len();
        functions.extend(it.0);
        let is_chain = matches!(
            it.op(),
            Some(Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject)
        );
        if is_chain && private.contains(&it.word(3)) {
            private.insert(it.word(2));
            let pointee = splitter.global(it.word(1))?.word(3);
            functions[start + 1] = splitter.pointer(PRIVATE, pointee)?;
        }
    }

    let mut words = module.header().to_vec();
    words[3] = splitter.bound;
    let lists_private = words[1] >= SPIRV_1_4;
    for it in head() {
        match (Section::of(it), split.get(&it.word(1))) {
            (Section::EntryPoints, _) => {
                let mut all = it.from(1)[..it.0.len() - 1 - listed(it).len()].to_vec();
                for id in listed(it) {
                    let leaves = split.get(id).map(|(_, part)| part.leaves());
                    all.extend(leaves.iter().flatten().map(|(variable, _)| variable));
                    all.extend((leaves.is_none() || lists_private).then_some(id));
                }
                push(&mut words, Op::EntryPoint, &all)?;
            }
            (Section::Decorations, Some((_, part))) if it.0.len() > 2 => {
                let mut decoration = it.0.to_vec();
                for (variable, locations) in part.leaves() {
                    decoration[1] = variable;
                    words.extend(&decoration);
                    if let (true, Some(location)) = (is_location(it), decoration.get_mut(3)) {
                        *location = location.saturating_add(locations);
                    }
                }
            }
            _ if it.is(Op::Variable) && split.contains_key(&it.word(2)) => {}
            _ => words.extend(it.0),
        }
    }
    Ok(to_bytes(
        &[words, splitter.declarations, functions].concat(),
    ))
}

/// The variables that an `OpEntryPoint` lists after its name.
pub(crate) fn listed(entry: Instruction<'_>) -> &[u32] {
    let name_end = entry.from(3).iter().position(|word| word >> 24 == 0);
    name_end.map_or(&[], |last| entry.from(4 + last))
}

impl<'a> Splitter<'a> {
    fn global(&self, id: u32) -> Result<Instruction<'a>> {
        let found = self.globals.get(&id).copied();
        found.ok_or(Error::Malformed("an id is not defined"))
    }

    fn id(&mut self) -> Result<u32> {
        self.bound = self
            .bound
            .checked_add(1)
            .ok_or(Error::Malformed("it has too many ids"))?;
        Ok(self.bound - 1)
    }

    fn pointer(&mut self, class: u32, pointee: u32) -> Result<u32> {
        if let Some(id) = self.pointers.get(&(class, pointee)) {
            return Ok(*id);
        }
        let id = self.id()?;
        push(
            &mut self.declarations,
            Op::TypePointer,
            &[id, class, pointee],
        )?;
        self.pointers.insert((class, pointee), id);
        Ok(id)
    }

    /// Declares an aggregate variable's parts, and declares it again as private.
    fn variable(&mut self, id: u32) -> Result<Option<(bool, Part)>> {
        let variable = self.global(id)?;
        let (class, ty) = (variable.word(3), self.global(variable.word(1))?.word(3));
        if !matches!(
            self.global(ty)?.op(),
            Some(Op::TypeStruct | Op::TypeArray | Op::TypeMatrix)
        ) {
            return Ok(None);
        }
        let part = self.part(class, ty, &mut { MAX_PARTS })?;
        let pointer = self.pointer(PRIVATE, ty)?;
        let operands = [&[pointer, id, PRIVATE], variable.from(4)].concat();
        push(&mut self.declarations, Op::Variable, &operands)?;
        Ok(Some((class == StorageClass::Input as u32, part)))
    }

    fn part(&mut self, class: u32, ty: u32, budget: &mut u32) -> Result<Part> {
        *budget = budget.checked_sub(1).ok_or(TOO_LARGE)?;
        let it = self.global(ty)?;
        let repeated = |count: u32| vec![it.word(2); count.min(MAX_PARTS) as usize];
        let members = match it.op() {
            Some(Op::TypeStruct) => it.from(2).to_vec(),
            Some(Op::TypeArray) => repeated(self.global(it.word(3))?.word(3)),
            Some(Op::TypeMatrix) => repeated(it.word(3)),
            op => {
                // Three or four numbers of 64 bits take two locations.
                let is_wide = op == Some(Op::TypeVector)
                    && it.word(3) > 2
                    && self.global(it.word(2))?.word(2) == 64;
                let (pointer, variable) = (self.pointer(class, ty)?, self.id()?);
                push(
                    &mut self.declarations,
                    Op::Variable,
                    &[pointer, variable, class],
                )?;
                return Ok(Part::Leaf {
                    ty,
                    variable,
                    locations: 1 + u32::from(is_wide),
                });
            }
        };
        let parts = members
            .into_iter()
            .map(|member| self.part(class, member, budget));
        Ok(Part::Aggregate {
            ty,
            parts: parts.collect::<Result<_>>()?,
        })
    }

    /// Loads the leaves, and returns the value that they make up.
    fn gather(&mut self, part: &Part, code: &mut Vec<u32>) -> Result<u32> {
        let mut operands = vec![part.ty(), self.id()?];
        match part {
            Part::Leaf { variable, .. } => {
                push(code, Op::Load, &[operands[0], operands[1], *variable])?
            }
            Part::Aggregate { parts, .. } => {
                for part in parts {
                    operands.push(self.gather(part, code)?);
                }
                push(code, Op::CompositeConstruct, &operands)?;
            }
        }
        Ok(operands[1])
    }

    /// Stores the pieces of `value` in the leaves.
    fn scatter(&mut self, part: &Part, value: u32, code: &mut Vec<u32>) -> Result<()> {
        match part {
            Part::Leaf { variable, .. } => push(code, Op::Store, &[*variable, value]),
            Part::Aggregate { parts, .. } => (0..).zip(parts).try_for_each(|(index, part)| {
                let piece = self.id()?;
                push(
                    code,
                    Op::CompositeExtract,
                    &[part.ty(), piece, value, index],
                )?;
                self.scatter(part, piece, code)
            }),
        }
    }
}
