//! The list of all passes, in the order in which they run.
//!
//! To add one, write its function, give it a line in [`PASSES`] and a snapshot in `tests/passes`, and
//! raise [`REVISION`].

use crate::{Error, Lowering, PanicMessage, Result};
use crate::{
    correct, debug_info, defer, handles, linked, lower, markers, origins, portable, probe, repair,
    report, varyings,
};
use Run::{Code, Declarations};
use Stage::{AfterLink, BeforeLink, Finish, Report};
use gpu_kiln_ir::{Binary, Inst, Module};
use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

/// Raised whenever a pass changes what it makes. Bundles record it.
pub const REVISION: u32 = 3;

/// Each pass's name, stage, condition and function.
#[rustfmt::skip]
pub(crate) const PASSES: &[(&str, Stage, Condition, Run)] = &[
    ("overflow-checks", BeforeLink, correct::overflow::applies, Code(correct::overflow::run)),
    ("correct-operations", BeforeLink, correct::applies, Code(correct::before_link)),
    ("mark-origins", BeforeLink, |it, _| it.origin_files.is_some(), Code(origins::run)),
    ("lower", BeforeLink, lower::applies, Code(lower::run)),
    ("separate-loops", BeforeLink, correct::loops::applies, Code(correct::loops::run)),
    ("pad-structs", BeforeLink, correct::padding::applies, Code(correct::padding::run)),
    ("mark-lines", BeforeLink, |it, _| it.marked_files.is_some(), Code(defer::mark_lines)),
    ("defer-panics", BeforeLink, |it, _| it.defer_panics.is_some(), Code(defer::run)),

    ("correct-linked", AfterLink, |it, _| it.is_uncorrected, Declarations(correct::after_link)),
    ("portable", AfterLink, portable::applies, Declarations(portable::run)),
    ("strip", AfterLink, |it, _| it.strip != Strip::Nothing, Declarations(debug_info::strip)),
    ("canonical", AfterLink, |it, _| it.canonical, Declarations(linked::canonical)),

    ("declare-capabilities", Finish, linked::capabilities_differ, Declarations(linked::declare_capabilities)),
    ("replace-paths", Finish, debug_info::has_paths, Declarations(debug_info::replace_paths)),
    ("clamp-indices", Finish, |it, _| it.repair, Code(repair::indices::run)),
    ("resolve-panics", Finish, |it, _| it.repair, Code(repair::panics::run)),
    ("remove-markers", Finish, |it, _| it.repair, Code(markers::remove)),
    ("rewrite-operations", Finish, |it, _| it.repair, Code(repair::operations::run)),
    ("leave-loops", Finish, |it, _| it.repair, Code(repair::kills::run)),
    ("hide-constants", Finish, |it, _| it.repair, Code(repair::constants::run)),
    ("drop-capabilities", Finish, |it, _| it.repair, Code(repair::capabilities::run)),
    ("separate-handles", Finish, |it, _| it.repair, Code(handles::separate)),
    ("split-varyings", Finish, |it, _| it.repair, Code(varyings::split)),
    ("narrow-images", Finish, |it, _| it.narrow_images, Code(handles::narrow_images)),

    ("report", Report, |it, _| it.report_slots.is_some(), Code(report::run)),
    ("probe-loops", Report, |it, _| it.probe_binding.is_some(), Code(probe::run)),
];

/// When a pass runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// On a slice, before the backend links it.
    BeforeLink,
    /// On each module that the backend linked.
    AfterLink,
    /// On each module, once all of a crate's are linked or merged.
    Finish,
    /// On each module, once the interface is known.
    Report,
}

/// Which debug information to remove.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Strip {
    /// None of it.
    #[default]
    Nothing,
    /// Source text, files and lines. Names stay.
    Sources,
    /// Those, and names.
    All,
}

/// The options that choose the passes. Its `Debug` text is part of cache keys, so it holds only
/// ordered collections.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Passes {
    /// Marks the lines of these source files, named as the slice names them. Once the slice is
    /// linked and repaired, a [`Refusal`](crate::Refusal) has the last such line before its code.
    pub marked_files: Option<BTreeSet<String>>,
    /// Gives each instruction a line in these source files, whose name in the linked module
    /// [`origin_of`](crate::origin_of) reads.
    pub origin_files: Option<BTreeSet<String>>,
    /// Lets a thread go on after a panic, so that it still reaches every barrier. The linked module
    /// then needs [`repair`](Self::repair).
    pub defer_panics: Option<PanicMessage>,
    /// Fills the gaps in the structs of buffers. The validator's errors then name other members.
    pub pad_structs: bool,
    /// Says that no pass ran before the link, so that the corrections are to run after it.
    pub is_uncorrected: bool,
    /// Which debug information a linked module loses.
    pub strip: Strip,
    /// Puts the ids and declarations of a linked module in an order that follows from its code alone.
    /// A module with line information has no such order, and stays as it is.
    pub canonical: bool,
    /// If not empty, a module declares exactly these capabilities, in sorted order.
    pub capabilities: BTreeSet<u32>,
    /// In each `OpString`, replaces each first text by the second, in this order.
    pub path_prefixes: Vec<(String, String)>,
    /// Rewrites what wgpu or a browser would refuse, and keeps its meaning.
    pub repair: bool,
    /// Which entry points have their pointers and narrow integers lowered.
    pub lower: Option<Lowering>,
    /// Declares each storage image with only the access that the module uses.
    pub narrow_images: bool,
    /// Sends panics and prints to a buffer. It maps an entry point's name, and whether it is a
    /// fragment shader, to that buffer's set and binding.
    pub report_slots: Option<BTreeMap<(String, bool), (u32, u32)>>,
    /// Has a compute shader note it if the driver cut its loops short, in a buffer at this binding of
    /// set 0 that starts as [`LOOP_PROBE`](crate::LOOP_PROBE).
    pub probe_binding: Option<u32>,
}

/// Whether a pass applies. It sees the module as the stage got it, and should read only its
/// declarations: a stage in which no pass applies does not build a [`Module`].
type Condition = fn(&Passes, &Binary<'_>) -> bool;

pub(crate) enum Run {
    /// Gets a module whose functions may be unread, or have unknown instructions.
    Declarations(fn(&mut Module, &Passes) -> Result<()>),
    /// Gets a module whose functions are read, and whose instructions are all known.
    Code(fn(&mut Module, &Passes) -> Result<()>),
}

impl Passes {
    /// Runs the stage's passes that apply. The result is borrowed if none changed anything.
    pub fn run<'a>(&self, stage: Stage, spirv: &'a [u8]) -> Result<Cow<'a, [u8]>> {
        self.run_only(|_, own| own == stage, spirv)
    }

    pub(crate) fn run_only<'a>(
        &self,
        is_wanted: impl Fn(&str, Stage) -> bool,
        spirv: &'a [u8],
    ) -> Result<Cow<'a, [u8]>> {
        let binary = Binary::head(spirv)?;
        let mut passes = Vec::from_iter(PASSES.iter().filter(|it| is_wanted(it.0, it.1)));
        passes.retain(|(_, _, applies, _)| applies(self, &binary));
        if passes.is_empty() {
            return Ok(Cow::Borrowed(spirv));
        }
        let (mut module, mut is_checked) = (Module::of_declarations(&binary)?, false);
        for (name, _, _, run @ (Code(function) | Declarations(function))) in passes {
            let failed = |error| Error::Pass(name, Box::new(error));
            if matches!(run, Code(_)) {
                (module.read_functions(|_| true)).map_err(|error| failed(error.into()))?;
                if !std::mem::replace(&mut is_checked, true) && module.insts().any(Inst::is_unknown)
                {
                    return Err(failed(Error::Unsupported("an unknown instruction")));
                }
            }
            function(&mut module, self).map_err(failed)?;
        }
        Ok(match module.to_bytes()? {
            bytes if bytes == spirv => Cow::Borrowed(spirv),
            bytes => Cow::Owned(bytes),
        })
    }
}
