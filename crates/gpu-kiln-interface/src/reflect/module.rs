//! An index of a module's global section.

use std::collections::{BTreeSet, HashMap, HashSet};

use spirv::{Capability, Decoration, ExecutionModel, Op};

use super::words::{Instruction, Words};
use crate::{Error, Stage, limits};

/// An id, or one member of the struct that has the id.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Target(pub u32, pub Option<u32>);

impl From<u32> for Target {
    fn from(id: u32) -> Self {
        Self(id, None)
    }
}

/// An `OpEntryPoint`.
pub(super) struct Entry<'a> {
    pub stage: Stage,
    pub name: String,
    pub function: u32,
    pub listed: Words<'a>,
}

impl<'a> Entry<'a> {
    pub fn parse(operands: Words<'a>) -> Result<Self, Error> {
        use ExecutionModel as Model;
        let (name, listed) = operands.after(2).string()?;
        let stage = match Model::from_u32(operands.get(0)?) {
            Some(Model::Vertex) => Stage::Vertex,
            Some(Model::TessellationControl) => Stage::TessellationControl,
            Some(Model::TessellationEvaluation) => Stage::TessellationEvaluation,
            Some(Model::Geometry) => Stage::Geometry,
            Some(Model::Fragment) => Stage::Fragment,
            Some(Model::GLCompute) => Stage::Compute,
            Some(Model::TaskNV | Model::TaskEXT) => Stage::Task,
            Some(Model::MeshNV | Model::MeshEXT) => Stage::Mesh,
            Some(Model::RayGenerationKHR) => Stage::RayGeneration,
            Some(Model::IntersectionKHR) => Stage::Intersection,
            Some(Model::AnyHitKHR) => Stage::AnyHit,
            Some(Model::ClosestHitKHR) => Stage::ClosestHit,
            Some(Model::MissKHR) => Stage::Miss,
            Some(Model::CallableKHR) => Stage::Callable,
            _ => {
                let what = format!("entry point {name:?}, which is not of a Vulkan stage");
                return Err(Error::Unsupported(what));
            }
        };
        Ok(Self {
            stage,
            name,
            function: operands.get(1)?,
            listed,
        })
    }
}

/// A module, with its function bodies left undecoded.
#[derive(Default)]
pub(super) struct Module<'a> {
    pub capabilities: BTreeSet<String>,
    pub extensions: BTreeSet<String>,
    /// The id of the instruction set `NonSemantic.DebugPrintf`.
    pub debug_printf: Option<u32>,
    pub entries: Vec<Entry<'a>>,
    /// The operands of each function's execution modes, from the mode on.
    pub modes: HashMap<u32, Vec<Words<'a>>>,
    /// Types, constants and variables.
    pub globals: HashMap<u32, Instruction<'a>>,
    /// The words from the start of each function's body to the end of the module.
    bodies: HashMap<u32, Words<'a>>,
    names: HashMap<Target, Words<'a>>,
    decorations: HashMap<(Target, u32), Words<'a>>,
}

impl<'a> Module<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        let mut words = Words::of_module(bytes)?;
        let mut module = Self::default();
        let mut in_function = false;
        let mut globals = 0;
        while let Some(instruction) = words.next_instruction()? {
            match instruction.op {
                Op::Function if in_function => return Err(Error::spirv("a function has no end")),
                Op::Function => {
                    in_function = true;
                    module.bodies.insert(instruction.operands.get(1)?, words);
                }
                Op::FunctionEnd => in_function = false,
                _ if in_function => continue,
                _ => module.add(instruction)?,
            }
            globals += 1;
            limits::check("the number of declarations", globals, limits::DECLARATIONS)?;
        }
        let defined = |entry: &Entry| module.bodies.contains_key(&entry.function);
        if in_function || !module.entries.iter().all(defined) {
            return Err(Error::spirv("it is cut short"));
        }
        Ok(module)
    }

    fn add(&mut self, instruction: Instruction<'a>) -> Result<(), Error> {
        let operands = instruction.operands;
        let member = || Ok::<_, Error>(Target(operands.get(0)?, Some(operands.get(1)?)));
        match instruction.op {
            Op::Capability => {
                let number = operands.get(0)?;
                self.capabilities.insert(
                    Capability::from_u32(number)
                        .map_or_else(|| number.to_string(), |known| format!("{known:?}")),
                );
            }
            Op::Extension => {
                self.extensions.insert(operands.string()?.0);
            }
            Op::ExtInstImport if operands.after(1).string()?.0 == "NonSemantic.DebugPrintf" => {
                self.debug_printf = Some(operands.get(0)?);
            }
            Op::EntryPoint => {
                self.entries.push(Entry::parse(operands)?);
                let what = "the number of entry points";
                limits::check(what, self.entries.len(), limits::ENTRY_POINTS)?;
            }
            Op::ExecutionMode | Op::ExecutionModeId => {
                let modes = self.modes.entry(operands.get(0)?).or_default();
                modes.push(operands.after(1));
            }
            // A transparent wrapper adds its name to the type that it wraps: keep the first.
            Op::Name => {
                let name = self.names.entry(operands.get(0)?.into());
                name.or_insert(operands.after(1));
            }
            Op::MemberName => {
                self.names.insert(member()?, operands.after(2));
            }
            Op::Decorate => {
                let key = (operands.get(0)?.into(), operands.get(1)?);
                self.decorations.insert(key, operands.after(2));
            }
            Op::MemberDecorate => {
                let key = (member()?, operands.get(2)?);
                self.decorations.insert(key, operands.after(3));
            }
            Op::GroupDecorate | Op::GroupMemberDecorate => {
                let what = "decoration groups; `spirv-opt --flatten-decorations` removes them";
                return Err(Error::Unsupported(what.into()));
            }
            Op::String | Op::Line | Op::ExtInst => {}
            _ => {
                if let Some(id) = instruction.result_id()? {
                    self.globals.insert(id, instruction);
                }
            }
        }
        Ok(())
    }

    pub fn global(&self, id: u32) -> Result<Instruction<'a>, Error> {
        let missing = || Error::spirv(format!("%{id} is used but not defined"));
        self.globals.get(&id).copied().ok_or_else(missing)
    }

    pub fn name(&self, target: impl Into<Target>) -> Result<String, Error> {
        match self.names.get(&target.into()) {
            Some(words) => Ok(words.string()?.0),
            None => Ok(String::new()),
        }
    }

    pub fn has(&self, target: impl Into<Target>, decoration: Decoration) -> bool {
        let key = (target.into(), decoration as u32);
        self.decorations.contains_key(&key)
    }

    /// The operand of a decoration.
    pub fn number(&self, target: impl Into<Target>, decoration: Decoration) -> Option<u32> {
        let key = (target.into(), decoration as u32);
        self.decorations.get(&key)?.get(0).ok()
    }

    /// The value of an integer constant, or the default of a specialisation constant.
    pub fn constant(&self, id: u32) -> Result<u32, Error> {
        let constant = self.global(id)?;
        match constant.op {
            Op::Constant | Op::SpecConstant => constant.operands.get(2),
            _ => Err(Error::Unsupported(
                "a length that is computed from specialisation constants".into(),
            )),
        }
    }

    /// The ids of its functions.
    pub fn functions(&self) -> impl Iterator<Item = u32> {
        self.bodies.keys().copied()
    }

    /// The instructions of a function.
    pub fn body(&self, function: u32) -> impl Iterator<Item = Instruction<'a>> {
        let mut words = self.bodies.get(&function).copied();
        std::iter::from_fn(move || words.as_mut()?.next_instruction().ok()?)
            .take_while(|instruction| instruction.op != Op::FunctionEnd)
    }

    /// For each entry point, the globals that it lists or uses.
    pub fn reach(&self, follow_calls: bool) -> Result<Vec<BTreeSet<u32>>, Error> {
        let mut direct = HashMap::new();
        let mut steps = 0;
        let mut all = Vec::new();
        for entry in &self.entries {
            let mut pending: Vec<u32> = entry.listed.values().collect();
            pending.push(entry.function);
            let mut seen = HashSet::new();
            let mut found = BTreeSet::new();
            while let Some(id) = pending.pop() {
                steps += 1;
                limits::check("the number of references", steps, limits::REFERENCES)?;
                let is_callee = id != entry.function && self.bodies.contains_key(&id);
                if !seen.insert(id) || (is_callee && !follow_calls) {
                    continue;
                }
                if self.is_interface(id) {
                    found.insert(id);
                }
                pending.extend(direct.entry(id).or_insert_with(|| self.uses(id)).iter());
            }
            all.push(found);
        }
        Ok(all)
    }

    /// Whether this is a global variable or a specialisation constant.
    pub fn is_interface(&self, id: u32) -> bool {
        self.globals
            .get(&id)
            .is_some_and(|global| global.op == Op::Variable || self.has(id, Decoration::SpecId))
    }

    /// The functions, variables and specialisation constants that a function or global names.
    fn uses(&self, id: u32) -> Vec<u32> {
        let mut ids = Vec::new();
        for instruction in self.body(id).chain(self.globals.get(&id).copied()) {
            instruction.uses(&mut ids);
        }
        ids.retain(|id| match self.globals.get(id) {
            Some(global) => !matches!(global.op, Op::Constant | Op::Undef),
            None => self.bodies.contains_key(id),
        });
        ids.sort_unstable();
        ids.dedup();
        ids
    }
}
