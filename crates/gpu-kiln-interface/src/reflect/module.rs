//! A module, with what reflection looks up in it indexed by id.

use std::collections::{BTreeSet, HashMap, HashSet};

use gpu_kiln_ir::words::Instruction;
use gpu_kiln_ir::{Binary, Function, Id, Inst, Module, Section};
use spirv::{Decoration, ExecutionModel, Op};

use crate::{Error, Stage, limits};

/// An id, or one member of the struct that has the id.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Target(pub Id, pub Option<u32>);

impl From<Id> for Target {
    fn from(id: Id) -> Self {
        Self(id, None)
    }
}

/// An `OpEntryPoint`.
pub(super) struct Entry {
    pub stage: Stage,
    pub name: String,
    pub function: Id,
    listed: Vec<Id>,
}

/// Checks a module's size and its declarations, and reads its entry points.
pub(super) fn open(spirv: &[u8]) -> Result<(Binary<'_>, Vec<Entry>), Error> {
    let what = "the module's size in bytes";
    limits::check(what, spirv.len(), limits::MODULE_BYTES)?;
    let binary = Binary::head(spirv)?;
    let head = (binary.declarations()).take_while(|it| Section::of(*it) <= Section::EntryPoints);
    let entries = head.filter(|it| it.is(Op::EntryPoint)).map(Entry::read);
    let entries: Vec<_> = (entries.take(limits::ENTRY_POINTS + 1)).collect::<Result<_, _>>()?;
    let what = "the number of entry points";
    limits::check(what, entries.len(), limits::ENTRY_POINTS)?;
    Ok((binary, entries))
}

/// Reads a module, with the bodies of all its functions or only of its entry points'.
pub(super) fn parse(spirv: &[u8], reads_callees: bool) -> Result<(Module, Vec<Entry>), Error> {
    let (binary, entries) = open(spirv)?;
    if binary.words().len() > limits::DECLARATIONS {
        let functions = binary.instructions().filter(|it| it.is(Op::Function));
        let count = binary.declarations().chain(functions).count();
        limits::check("the number of declarations", count, limits::DECLARATIONS)?;
    }
    let mut module = Module::of_declarations(&binary)?;
    let wanted: BTreeSet<Id> = entries.iter().map(|entry| entry.function).collect();
    module.read_functions(|id| reads_callees || wanted.contains(&id))?;
    let defined = module.functions.iter().map(|function| function.def.id);
    if BTreeSet::from_iter(defined.filter(|id| wanted.contains(id))) != wanted {
        return Err(Error::spirv("it is cut short"));
    }
    if module.section(Section::EntryPoints).len() != entries.len() {
        return Err(Error::spirv("an entry point is declared out of order"));
    }
    Ok((module, entries))
}

/// `name`, if it is within the limit.
pub(super) fn checked(name: String) -> Result<String, Error> {
    limits::check("the length of a name", name.len(), limits::NAME_BYTES).map(|()| name)
}

impl Stage {
    /// The stage of one of SPIR-V's execution models, if Vulkan has it.
    #[doc(hidden)]
    pub fn of_execution_model(model: u32) -> Option<Self> {
        use ExecutionModel as Model;
        Some(match Model::from_u32(model) {
            Some(Model::Vertex) => Self::Vertex,
            Some(Model::TessellationControl) => Self::TessellationControl,
            Some(Model::TessellationEvaluation) => Self::TessellationEvaluation,
            Some(Model::Geometry) => Self::Geometry,
            Some(Model::Fragment) => Self::Fragment,
            Some(Model::GLCompute) => Self::Compute,
            Some(Model::TaskNV | Model::TaskEXT) => Self::Task,
            Some(Model::MeshNV | Model::MeshEXT) => Self::Mesh,
            Some(Model::RayGenerationKHR) => Self::RayGeneration,
            Some(Model::IntersectionKHR) => Self::Intersection,
            Some(Model::AnyHitKHR) => Self::AnyHit,
            Some(Model::ClosestHitKHR) => Self::ClosestHit,
            Some(Model::MissKHR) => Self::Miss,
            Some(Model::CallableKHR) => Self::Callable,
            _ => return None,
        })
    }
}

impl Entry {
    fn read(instruction: Instruction<'_>) -> Result<Self, Error> {
        let name = checked(instruction.string(3))?;
        let stage = Stage::of_execution_model(instruction.word(1)).ok_or_else(|| {
            Error::Unsupported(format!(
                "entry point {name:?}, which is not of a Vulkan stage"
            ))
        })?;
        Ok(Self {
            stage,
            name,
            function: instruction.word(2),
            listed: instruction.after_string(3).to_vec(),
        })
    }
}

pub(super) struct Indexed<'a> {
    pub ir: &'a Module,
    /// The execution modes of each function.
    pub modes: HashMap<Id, Vec<&'a Inst>>,
    pub functions: HashMap<Id, &'a Function>,
    names: HashMap<Target, &'a [u32]>,
    decorations: HashMap<(Target, u32), &'a [u32]>,
}

impl<'a> Indexed<'a> {
    pub fn new(ir: &'a Module) -> Result<Self, Error> {
        let mut it = Self {
            ir,
            modes: HashMap::new(),
            functions: ir.functions_by_id(),
            names: HashMap::new(),
            decorations: HashMap::new(),
        };
        use Section::{Decorations, ExecutionModes, Globals, Names};
        for inst in [ExecutionModes, Names, Decorations, Globals]
            .into_iter()
            .flat_map(|it| ir.section(it))
        {
            match (inst.op, &inst.args[..]) {
                (Op::ExecutionMode | Op::ExecutionModeId, [function, ..]) => {
                    it.modes.entry(*function).or_default().push(inst);
                }
                // A transparent wrapper adds its name to the type that it wraps: keep the first.
                (Op::Name, [id, name @ ..]) => {
                    _ = it.names.entry(Target(*id, None)).or_insert(name)
                }
                (Op::MemberName, [id, member, name @ ..]) => {
                    it.names.insert(Target(*id, Some(*member)), name);
                }
                (Op::Decorate, [id, kind, args @ ..]) => {
                    it.decorations.insert((Target(*id, None), *kind), args);
                }
                (Op::MemberDecorate, [id, member, kind, args @ ..]) => {
                    (it.decorations).insert((Target(*id, Some(*member)), *kind), args);
                }
                (Op::GroupDecorate | Op::GroupMemberDecorate, _) => {
                    let what = "decoration groups; `spirv-opt --flatten-decorations` removes them";
                    return Err(Error::Unsupported(what.into()));
                }
                _ => {}
            }
        }
        Ok(it)
    }

    pub fn global(&self, id: Id) -> Result<&'a Inst, Error> {
        let missing = || Error::spirv(format!("%{id} is used but not defined"));
        self.ir.global(id).ok_or_else(missing)
    }

    pub fn name(&self, target: impl Into<Target>) -> Result<String, Error> {
        let words = self.names.get(&target.into()).copied();
        checked(Instruction(words.unwrap_or_default()).string(0))
    }

    pub fn has(&self, target: impl Into<Target>, decoration: Decoration) -> bool {
        let key = (target.into(), decoration as u32);
        self.decorations.contains_key(&key)
    }

    /// The operand of a decoration.
    pub fn number(&self, target: impl Into<Target>, decoration: Decoration) -> Option<u32> {
        let key = (target.into(), decoration as u32);
        self.decorations.get(&key)?.first().copied()
    }

    /// The value of an integer constant, or the default of a specialisation constant.
    pub fn constant(&self, id: Id) -> Result<u32, Error> {
        let constant = self.global(id)?;
        match constant.op {
            Op::Constant | Op::SpecConstant => Ok(constant.get(0)?),
            _ => Err(Error::Unsupported(
                "a length that is computed from specialisation constants".into(),
            )),
        }
    }

    /// The instructions of a function.
    pub fn body(&self, function: Id) -> impl Iterator<Item = &'a Inst> + use<'a> {
        let function = self.functions.get(&function).copied();
        function.into_iter().flat_map(Function::insts)
    }

    /// For each entry point, the globals that it lists or uses.
    pub fn reach(&self, entries: &[Entry], follow_calls: bool) -> Result<Vec<BTreeSet<Id>>, Error> {
        let mut direct = HashMap::new();
        let mut steps = 0;
        let mut all = Vec::new();
        for entry in entries {
            let mut pending = [&entry.listed[..], &[entry.function]].concat();
            let mut seen = HashSet::new();
            let mut found = BTreeSet::new();
            while let Some(id) = pending.pop() {
                steps += 1;
                limits::check("the number of references", steps, limits::REFERENCES)?;
                let is_callee = id != entry.function && self.functions.contains_key(&id);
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
    pub fn is_interface(&self, id: Id) -> bool {
        (self.ir.global(id))
            .is_some_and(|it| it.op == Op::Variable || self.has(id, Decoration::SpecId))
    }

    /// The functions, variables and specialisation constants that a function or global names.
    fn uses(&self, id: Id) -> Vec<Id> {
        let insts = self.body(id).chain(self.ir.global(id));
        let mut ids = Vec::from_iter(insts.flat_map(Inst::operands));
        ids.retain(|id| match self.ir.global(*id) {
            // An `OpExtInst` outside functions is debug information, which may name any variable.
            Some(global) => !matches!(global.op, Op::Constant | Op::Undef | Op::ExtInst),
            None => self.functions.contains_key(id),
        });
        ids.sort_unstable();
        ids.dedup();
        ids
    }
}
