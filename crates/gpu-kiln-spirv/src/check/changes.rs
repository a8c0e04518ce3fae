//! Code that naga accepts, and translates to something else.

use super::{Concern, Platform, Problem};
use crate::expression::{Kind, Type};
use crate::flow::Structure;
use crate::layout::{BUFFERS, Layouts, with_parts};
use gpu_kiln_ir::ops::is_atomic;
use gpu_kiln_ir::{Function, Id, Inst, Module, Section};
use gpu_kiln_report::BINDING_NAME;
use spirv::{BuiltIn, Decoration, ExecutionMode, ImageOperands, Op, StorageClass};
use std::collections::{HashMap, HashSet};

const ELSEWHERE: &str = "put this code behind a cargo feature";

/// Judges the instructions of one module for one platform.
pub(super) struct Changes<'a> {
    module: &'a Module,
    /// The buffers that WGSL would lay out in another way.
    misplaced: HashSet<Id>,
    /// The entry functions that have `early_fragment_tests`, which WGSL would drop.
    with_early_tests: HashSet<Id>,
    /// The storage class of each pointer, if there is such a function.
    classes: HashMap<Id, u32>,
    /// The outputs that early tests ignore.
    late_outputs: HashSet<Id>,
    /// The pointers into the report buffer, whose code allows for a compare-exchange that fails.
    in_reports: HashSet<Id>,
}

impl<'a> Changes<'a> {
    pub(super) fn new(module: &'a Module, platform: Platform) -> Self {
        let is_web = platform == Platform::Web;
        let modes = (module.section(Section::ExecutionModes).iter())
            .filter(|it| is_web && it.arg(1) == ExecutionMode::EarlyFragmentTests as u32);
        let with_early_tests = HashSet::from_iter(modes.map(|it| it.arg(0)));
        let class = |it: &Inst| Some((it.id, module.global_of(Op::TypePointer, it.ty)?.arg(0)));
        let late = [BuiltIn::FragDepth, BuiltIn::SampleMask].map(|it| [it as u32]);
        let mut built_ins = module.decorated(Decoration::BuiltIn);
        built_ins.retain(|_, own| late.iter().any(|it| it == own));
        let names = (module.section(Section::Names).iter())
            .filter(|it| it.op == Op::Name && it.string(1) == BINDING_NAME);
        let reports = HashSet::<Id>::from_iter(names.map(|it| it.arg(0)));
        let chains =
            (module.insts()).filter(|it| it.op == Op::AccessChain && reports.contains(&it.arg(0)));
        Self {
            module,
            in_reports: chains.map(|it| it.id).collect(),
            misplaced: if is_web {
                misplaced(module)
            } else {
                HashSet::new()
            },
            classes: match with_early_tests.is_empty() {
                true => HashMap::new(),
                false => module.insts().filter_map(class).collect(),
            },
            with_early_tests,
            late_outputs: built_ins.into_keys().collect(),
        }
    }

    /// The problem with an instruction that the function `entry` reaches.
    pub(super) fn of_instruction(&self, entry: Id, inst: &Inst) -> Option<(Concern, Problem)> {
        if inst.op == Op::AtomicCompareExchange && !self.in_reports.contains(&inst.arg(0)) {
            let reason = "given SPIR-V, wgpu lets a compare-exchange fail although the values are equal, and before version 30 it crashes on one";
            let help = "set `emit = [\"spirv\", \"wgsl\"]`, and give wgpu the WGSL, as gpu-kiln's runtime does";
            return Some((Concern::ChangedWithoutWgsl, (reason.into(), help.into())));
        }
        let (reason, help) = if self.with_early_tests.contains(&entry) && self.is_late(inst) {
            (
                "WGSL has no `early_fragment_tests`, so this would come before the depth and stencil tests",
                "remove `early_fragment_tests`, or give this entry point to wgpu or Vulkan as SPIR-V only",
            )
        } else if !self.misplaced.is_empty()
            && inst.operands().any(|it| self.misplaced.contains(&it))
        {
            (
                "WGSL cannot keep the gaps that `align` leaves in this buffer",
                "fill each gap with fields of your own, such as `_padding: u32`",
            )
        } else {
            self.of_atomic(inst).or_else(|| self.of_image(inst))?
        };
        Some((Concern::Changed, (reason.into(), help.into())))
    }

    /// Whether it matters if `inst` comes before or after the depth and stencil tests.
    fn is_late(&self, inst: &Inst) -> bool {
        let class = self.classes.get(&inst.arg(0));
        match inst.op {
            Op::Store | Op::CopyMemory => {
                class == Some(&(StorageClass::StorageBuffer as u32))
                    || self.late_outputs.contains(&inst.arg(0))
            }
            op => is_atomic(op) || matches!(op, Op::Kill | Op::ImageWrite),
        }
    }

    /// naga goes by the type, and a pointer cannot be cast.
    fn of_atomic(&self, inst: &Inst) -> Option<(&'static str, &'static str)> {
        let kind = match inst.op {
            Op::AtomicSMin | Op::AtomicSMax => Kind::Signed,
            Op::AtomicUMin | Op::AtomicUMax => Kind::Unsigned,
            _ => return None,
        };
        (Type::of(self.module, inst.ty)?.kind != kind).then_some((
            "wgpu takes the sign of an atomic minimum or maximum from the integer's type",
            "use the signed operation on an `i32`, and the unsigned one on a `u32`",
        ))
    }

    fn of_image(&self, inst: &Inst) -> Option<(&'static str, &'static str)> {
        use Op::*;
        const DROPPED: ImageOperands = (ImageOperands::OFFSET)
            .union(ImageOperands::CONST_OFFSETS)
            .union(ImageOperands::MIN_LOD);
        let (position, also_dropped) = match inst.op {
            ImageSampleImplicitLod | ImageSampleExplicitLod => (2, ImageOperands::NONE),
            ImageSampleProjImplicitLod | ImageSampleProjExplicitLod => (2, ImageOperands::NONE),
            ImageSampleDrefImplicitLod | ImageSampleDrefExplicitLod => (3, ImageOperands::NONE),
            ImageSampleProjDrefImplicitLod | ImageSampleProjDrefExplicitLod => {
                (3, ImageOperands::NONE)
            }
            ImageGather | ImageDrefGather => (3, ImageOperands::BIAS | ImageOperands::LOD),
            ImageFetch | ImageRead => (2, ImageOperands::CONST_OFFSET),
            ImageWrite => (3, ImageOperands::LOD | ImageOperands::SAMPLE),
            _ => return None,
        };
        let operands = ImageOperands::from_bits_retain(inst.arg(position));
        let level = self.module.global(inst.arg(position + 1));
        let is_first_level = operands.contains(ImageOperands::LOD)
            && level.is_some_and(|it| it.op != SpecConstant && it.arg(0) << 1 == 0);
        if matches!(
            inst.op,
            ImageSampleDrefExplicitLod | ImageSampleProjDrefExplicitLod
        ) && !is_first_level
        {
            return Some((
                "wgpu and WebGPU compare depths only at level 0, or at the level that they choose",
                "pass the constant level `0.0`, and bind a view that starts at the level you need",
            ));
        }
        (operands.intersects(DROPPED | also_dropped)).then_some((
            "wgpu and WebGPU would ignore the offset, level or sample of this access to an image",
            ELSEWHERE,
        ))
    }
}

pub(super) const MISREAD_SWITCH: [&str; 2] = [
    "naga would not leave the loop from inside this `match`",
    "write the `match` as `if` and `else`",
];

/// The switches that a loop is left from, and that the pass `portable` could not turn into `if`s.
pub(super) fn misread_switches(function: &Function) -> Vec<&Inst> {
    if !function.blocks.iter().any(|it| it.ends_with(Op::Switch)) {
        return Vec::new();
    }
    let headers = Structure::of(function)
        .switches_left_by_loops(function)
        .into_iter();
    headers
        .filter_map(|it| function.blocks[it].insts.last())
        .collect()
}

/// The buffers that have a gap which the pass `pad-structs` could not fill.
fn misplaced(module: &Module) -> HashSet<Id> {
    let layouts = Layouts::of(module);
    let has_gap = |id: &Id| {
        let is_spread = module.global(*id).is_some_and(|ty| layouts.is_spread(ty));
        is_spread || layouts.gaps(*id).next().is_some()
    };
    let buffers = (module.variables())
        .filter(|it| BUFFERS.iter().any(|class| *class as u32 == it.arg(0)))
        .filter(|it| {
            let block = module.pointee(it.ty).map(|ty| ty.id);
            with_parts(module, block.into_iter()).iter().any(has_gap)
        });
    buffers.map(|it| it.id).collect()
}
