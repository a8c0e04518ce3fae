//! The stages, operations and built-ins that wgpu's SPIR-V front end and WebGPU have.

use super::{Platform, Problem, types};
use crate::markers::Markers;
use gpu_kiln_ir::{Binary, Id, Inst, Module};
use spirv::{BuiltIn, Capability, Decoration, ExecutionModel, Op, Scope};
use std::collections::HashMap;

/// The first version of wgpu that these tables describe.
pub(super) const ALWAYS: u32 = 27;

/// What an optional part of SPIR-V needs: the first wgpu that has it, and whether WebGPU does.
type Support = Option<(u32, bool)>;

fn capability(capability: Capability) -> Support {
    use Capability::*;
    match capability {
        Shader
        | Matrix
        | VulkanMemoryModel
        | ClipDistance
        | SampleRateShading
        | DerivativeControl
        | ImageQuery
        | Sampled1D
        | Image1D
        | SampledCubeArray
        | ImageCubeArray
        | StorageImageExtendedFormats
        | Float16
        | StorageBuffer16BitAccess
        | UniformAndStorageBuffer16BitAccess
        | GroupNonUniform
        | GroupNonUniformVote
        | GroupNonUniformArithmetic
        | GroupNonUniformBallot
        | GroupNonUniformShuffle
        | GroupNonUniformShuffleRelative => Some((ALWAYS, true)),
        CullDistance
        | Int8
        | Int16
        | Int64
        | Int64Atomics
        | AtomicFloat32AddEXT
        | Float64
        | Geometry
        | MultiView
        | RuntimeDescriptorArray
        | StorageImageMultisample
        | UniformBufferArrayDynamicIndexing
        | StorageBufferArrayDynamicIndexing => Some((ALWAYS, false)),
        FragmentBarycentricKHR => Some((29, false)),
        _ => None,
    }
}

fn extension(name: &str) -> Support {
    match name.strip_prefix("SPV_")? {
        "KHR_storage_buffer_storage_class"
        | "KHR_vulkan_memory_model"
        | "KHR_multiview"
        | "KHR_16bit_storage"
        | "EXT_descriptor_indexing"
        | "EXT_shader_atomic_float_add" => Some((ALWAYS, false)),
        "KHR_non_semantic_info" | "KHR_fragment_shader_barycentric" => Some((29, false)),
        _ => None,
    }
}

fn built_in(built_in: BuiltIn) -> Support {
    use BuiltIn::*;
    match built_in {
        Position
        | FragCoord
        | ClipDistance
        | InstanceIndex
        | VertexIndex
        | FragDepth
        | FrontFacing
        | PrimitiveId
        | SampleId
        | SampleMask
        | GlobalInvocationId
        | LocalInvocationId
        | LocalInvocationIndex
        | WorkgroupId
        | NumWorkgroups
        | NumSubgroups
        | SubgroupId
        | SubgroupSize
        | SubgroupLocalInvocationId => Some((ALWAYS, true)),
        ViewIndex | BaseInstance | BaseVertex | CullDistance | PointSize | PointCoord => {
            Some((ALWAYS, false))
        }
        DrawIndex | BaryCoordKHR | BaryCoordNoPerspKHR => Some((29, false)),
        _ => None,
    }
}

/// Instructions that only OpenCL has are not told apart: no valid shader has them.
fn operation(op: Op) -> Support {
    use Op::*;
    let is_among = |first: Op, last: Op| (first as u32..=last as u32).contains(&(op as u32));
    match op {
        GroupNonUniformBallotFindLSB | GroupNonUniformBallotFindMSB => Some((31, false)),
        IsNan | IsInf | AtomicFAddEXT => Some((ALWAYS, false)),
        GroupNonUniformElect | ImageQueryLod => None,
        GroupNonUniformQuadBroadcast | GroupNonUniformQuadSwap => None,
        _ if is_among(GroupNonUniformInverseBallot, GroupNonUniformBallotBitCount) => None,
        _ if is_among(EmitVertex, EndStreamPrimitive) => None,
        TypeForwardPointer | CopyMemorySized | PtrAccessChain | PtrDiff => None,
        ConvertPtrToU | ConvertUToPtr | ImageSparseRead => None,
        _ if is_among(GroupAll, ImageSparseTexelsResident) => None,
        TerminateInvocation | ExtInstWithForwardRefsKHR => Some((ALWAYS, true)),
        // The instructions of extensions have higher numbers.
        _ => is_among(Nop, PtrDiff).then_some((ALWAYS, true)),
    }
}

/// The problem with using `what` on `platform`, if there is one. `help` avoids using it.
pub(super) fn lacks(
    platform: Platform,
    what: &str,
    support: Support,
    help: &str,
) -> Option<Problem> {
    let (reason, upgrade) = match (platform, support) {
        (Platform::Web, Some((_, true))) => return None,
        (Platform::Wgpu(version), Some((first, _))) if version >= first => return None,
        (Platform::Web, _) => (format!("WebGPU does not support {what}"), None),
        (Platform::Wgpu(_), None) => (format!("wgpu does not support {what}"), None),
        (Platform::Wgpu(version), Some((first, _))) => (
            format!("wgpu {version}, which the host uses, does not support {what}"),
            Some(format!("move the host to wgpu {first} or later, or ")),
        ),
    };
    Some((reason, upgrade.unwrap_or_default() + help))
}

/// Judges the instructions of one module for one platform.
pub(super) struct Rules<'a> {
    module: &'a Module,
    platform: Platform,
    markers: Markers,
    built_ins: HashMap<Id, &'a [u32]>,
    /// What has been judged already: opcodes, and the types and variables of the module.
    ops: HashMap<Op, Option<Problem>>,
    globals: HashMap<Id, Option<Problem>>,
}

const ELSEWHERE: &str =
    "put the code that uses it behind a cargo feature, or in a crate of its own";

impl<'a> Rules<'a> {
    pub(super) fn new(module: &'a Module, platform: Platform) -> Self {
        Self {
            module,
            platform,
            markers: Markers::of(module),
            built_ins: module.decorated(Decoration::BuiltIn),
            ops: HashMap::new(),
            globals: HashMap::new(),
        }
    }

    pub(super) fn of_stage(&self, model: u32) -> Option<Problem> {
        use ExecutionModel::*;
        let stage = match ExecutionModel::from_u32(model)? {
            Vertex | Fragment | GLCompute => return None,
            Geometry => "geometry shaders",
            TessellationControl | TessellationEvaluation => "tessellation shaders",
            TaskNV | TaskEXT | MeshNV | MeshEXT => "task and mesh shaders in SPIR-V",
            _ => "ray tracing shaders in SPIR-V",
        };
        let help = "put this entry point behind a cargo feature, or in a crate of its own";
        lacks(self.platform, stage, None, help)
    }

    pub(super) fn of_instruction(&mut self, inst: &Inst) -> Option<Problem> {
        let platform = self.platform;
        if self.markers.is_print(inst) {
            let help = "set `shader-panic-strategy = \"report\"`, which sends prints and panics through a buffer";
            return lacks(platform, "Vulkan's `debug_printf`", Some((31, false)), help);
        }
        let scope = self.module.global(inst.arg(0));
        if inst.op == Op::ControlBarrier
            && scope.is_some_and(|it| it.args == [Scope::Subgroup as u32])
        {
            let help = "use a workgroup barrier";
            return lacks(platform, "subgroup barriers", Some((ALWAYS, false)), help);
        }
        let of_op = self.ops.entry(inst.op).or_insert_with(|| {
            let what = format!("the operation `Op{:?}`", inst.op);
            lacks(platform, &what, operation(inst.op), ELSEWHERE)
        });
        let of_op = of_op.clone();
        of_op.or_else(|| (inst.operands().chain([inst.ty])).find_map(|id| self.of_global(id)))
    }

    /// The problem with a type, constant or variable, or with any that it is made of.
    fn of_global(&mut self, id: Id) -> Option<Problem> {
        let global = self.module.global(id)?;
        if let Some(known) = self.globals.get(&id) {
            return known.clone();
        }
        self.globals.insert(id, None);
        let decoration = self.built_ins.get(&id).and_then(|args| args.first());
        let problem = match decoration.and_then(|it| BuiltIn::from_u32(*it)) {
            Some(it) => {
                let what = format!("the built-in `{it:?}`");
                lacks(self.platform, &what, built_in(it), "remove that parameter")
            }
            None => types::of(self.module, global, self.platform),
        };
        let mut parts = global.operands().chain([global.ty]);
        let problem = problem.or_else(|| parts.find_map(|part| self.of_global(part)));
        self.globals.insert(id, problem.clone());
        problem
    }
}

pub(super) fn of_declarations(module: &Binary<'_>, wgpu: u32) -> Vec<Problem> {
    let problem = |kind: &str, setting: &str, name: &str, support: Support| {
        let help = format!("remove `{name}` from the setting `{setting}`");
        let what = format!("the {kind} `{name}`");
        lacks(Platform::Wgpu(wgpu), &what, support, &help)
    };
    let problems = module.declarations().filter_map(|it| match it.op()? {
        Op::Capability => {
            let it = Capability::from_u32(it.word(1))?;
            let name = format!("{it:?}");
            problem("capability", "capabilities", &name, capability(it))
        }
        Op::Extension => {
            let name = it.string(1);
            problem("extension", "extensions", &name, extension(&name))
        }
        _ => None,
    });
    problems.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_operation_has_the_support_of_its_capability_unless_naga_lacks_it() {
        use Capability::*;
        let opencl = [
            Kernel,
            Addresses,
            Pipes,
            PipeStorage,
            DeviceEnqueue,
            LiteralSampler,
            NamedBarrier,
            SubgroupDispatch,
        ];
        let mut differing = Vec::new();
        for it in rspirv::grammar::INSTRUCTION_TABLE.iter() {
            let expected = match it.capabilities {
                [] => Some((ALWAYS, true)),
                all if all.iter().all(|it| opencl.contains(it)) => continue,
                any => any.iter().find_map(|it| capability(*it)),
            };
            differing.extend((operation(it.opcode) != expected).then_some(it.opname));
        }
        // The last two are no code, so no check sees them.
        assert_eq!(
            differing.join(" "),
            "ImageQueryLod IsNan IsInf EmitVertex EndPrimitive GroupNonUniformElect \
             GroupNonUniformInverseBallot GroupNonUniformBallotBitExtract GroupNonUniformBallotBitCount \
             GroupNonUniformBallotFindLSB GroupNonUniformBallotFindMSB DecorateString MemberDecorateString"
        );
    }
}
