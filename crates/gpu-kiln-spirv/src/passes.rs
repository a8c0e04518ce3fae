//! The list of all passes, in the order in which they run.

use crate::module::{self, Module, Section};
use crate::{Error, PanicMessage, Result};
use spirv::Op;
use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

/// Raised whenever a pass changes what it makes. Bundles record it.
pub const REVISION: u32 = 1;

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
    /// Lets a thread go on after a panic, so that it still reaches every barrier. The linked module
    /// then needs [`repair`](Self::repair).
    pub defer_panics: Option<PanicMessage>,
    /// Which debug information a linked module loses.
    pub strip: Strip,
    /// Gives a linked module its [`canonical`](crate::canonical) form, if it has one.
    pub canonical: bool,
    /// If not empty, a module declares exactly these capabilities, in sorted order.
    pub capabilities: BTreeSet<u32>,
    /// In each `OpString`, replaces each first text by the second, in this order.
    pub path_prefixes: Vec<(String, String)>,
    /// Rewrites what wgpu or a browser would refuse, and keeps its meaning.
    pub repair: bool,
    /// Declares each storage image with only the access that the module uses.
    pub narrow_images: bool,
    /// Sends panics and prints to a buffer. It maps an entry point's name, and whether it is a
    /// fragment shader, to that buffer's set and binding.
    pub report_slots: Option<BTreeMap<(String, bool), (u32, u32)>>,
}

struct Pass {
    name: &'static str,
    stage: Stage,
    applies: fn(&Passes) -> bool,
    run: fn(&[u8], &Passes) -> Result<Vec<u8>>,
}

const PASSES: &[Pass] = &[
    Pass {
        name: "overflow-checks",
        stage: Stage::BeforeLink,
        applies: |_| true,
        run: |it, _| Ok(crate::complete_overflow_checks(it)?.unwrap_or_else(|| it.to_vec())),
    },
    Pass {
        name: "mark-lines",
        stage: Stage::BeforeLink,
        applies: |options| options.marked_files.is_some(),
        run: |it, options| {
            crate::mark_lines(it, |file| {
                (options.marked_files.as_ref()).is_some_and(|files| files.contains(file))
            })
        },
    },
    Pass {
        name: "defer-panics",
        stage: Stage::BeforeLink,
        applies: |options| options.defer_panics.is_some(),
        run: |it, options| {
            crate::defer_panics(it, options.defer_panics.unwrap_or(PanicMessage::None))
        },
    },
    Pass {
        name: "strip",
        stage: Stage::AfterLink,
        applies: |options| options.strip != Strip::Nothing,
        run: |it, options| crate::debug_info::strip(it, options.strip),
    },
    Pass {
        name: "canonical",
        stage: Stage::AfterLink,
        applies: |options| options.canonical,
        run: |it, _| match crate::canonical(it) {
            Err(Error::Unsupported(_)) => Ok(it.to_vec()),
            other => other,
        },
    },
    Pass {
        name: "declare-capabilities",
        stage: Stage::Finish,
        applies: |options| !options.capabilities.is_empty(),
        run: |it, options| {
            let module = Module::parse(it)?;
            let mut words = module.header().to_vec();
            for capability in &options.capabilities {
                module::push(&mut words, Op::Capability, &[*capability])?;
            }
            let rest = module.instructions().filter(|it| !it.is(Op::Capability));
            rest.for_each(|it| words.extend_from_slice(it.0));
            Ok(module::to_bytes(&words))
        },
    },
    Pass {
        name: "replace-paths",
        stage: Stage::Finish,
        applies: |options| !options.path_prefixes.is_empty(),
        run: |it, options| {
            crate::replace_strings(it, |text| {
                let prefixes = options.path_prefixes.iter();
                prefixes.fold(text.to_owned(), |text, (old, new)| text.replace(old, new))
            })
        },
    },
    Pass {
        name: "repair",
        stage: Stage::Finish,
        applies: |options| options.repair,
        run: |it, _| crate::repair(it),
    },
    Pass {
        name: "separate-handles",
        stage: Stage::Finish,
        applies: |options| options.repair,
        run: |it, _| crate::separate_handles(it),
    },
    Pass {
        name: "split-varyings",
        stage: Stage::Finish,
        applies: |options| options.repair,
        run: |it, _| crate::split_varyings(it),
    },
    Pass {
        name: "narrow-images",
        stage: Stage::Finish,
        applies: |options| options.narrow_images,
        run: |it, _| {
            let narrowed = gpu_kiln_interface::narrow_image_access(it);
            narrowed.map_err(|_| Error::Malformed("its images cannot be read"))
        },
    },
    Pass {
        name: "report",
        stage: Stage::Report,
        applies: |options| options.report_slots.is_some(),
        run: |it, options| {
            let slot = |name: &str, is_fragment| {
                let slots = options.report_slots.as_ref();
                let slot = slots.and_then(|slots| slots.get(&(name.to_owned(), is_fragment)));
                slot.copied().unwrap_or_default()
            };
            Ok(crate::add_reports(it, slot)?.spirv)
        },
    },
];

impl Passes {
    /// Runs the stage's passes that apply. The result is borrowed if none changed anything.
    pub fn run<'a>(&self, stage: Stage, spirv: &'a [u8]) -> Result<Cow<'a, [u8]>> {
        let mut current = Cow::Borrowed(spirv);
        for pass in PASSES.iter().filter(|it| it.stage == stage) {
            if (pass.applies)(self) {
                let made = (pass.run)(&current, self);
                let made = made.map_err(|error| Error::Pass(pass.name, Box::new(error)))?;
                if made != *current {
                    current = Cow::Owned(made);
                }
            }
        }
        Ok(current)
    }
}

/// The capabilities that a module declares.
pub fn capabilities(spirv: &[u8]) -> Result<BTreeSet<u32>> {
    let module = Module::parse(spirv)?;
    let own = module.instructions().take_while(|it| it.is(Op::Capability));
    Ok(own.map(|it| it.word(1)).collect())
}

/// The text of each `OpString`.
pub fn strings(spirv: &[u8]) -> Result<Vec<String>> {
    let module = Module::parse(spirv)?;
    let head = (module.instructions()).take_while(|it| Section::of(*it) != Section::Functions);
    let strings = head.filter(|it| it.is(Op::String));
    Ok(strings.map(|it| it.string(2)).collect())
}

/// The entry points that can panic or print, but whose stage cannot report. `spirv` has not been
/// through [`Stage::Report`].
pub fn silent_entry_points(spirv: &[u8]) -> Result<Vec<String>> {
    Ok(crate::add_reports(spirv, |_, _| (0, 0))?.silent_entry_points)
}
